"""X, labels and weights with leading axes, and how those of several arguments pair up."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from typing import Any

import numpy as np

from lda_fast._common import Array, Floats, Indices, Shape, Value, numbered, spans
from lda_fast._input import (
    Codes,
    Names,
    Table,
    as_table,
    check_table,
    encode,
    is_dask,
    join_classes,
    label_vector,
    positions,
    read_weights,
    renumbered,
    sliceable,
)
from lda_fast._kernels.core import StackedSource, is_readable
from lda_fast._kernels.tuning import CONVERTED_VALUES
from lda_fast._runtime.machine import require_memory


def show_index(place: int, shape: Shape) -> str:
    return f"[{', '.join(map(str, np.unravel_index(place, shape)))}]"


@contextmanager
def naming(place: int, shape: Shape) -> Iterator[None]:
    """Start a refusal with the index of this place, counted in C order, in a stack."""
    try:
        yield
    except (ValueError, TypeError) as error:
        if shape:
            error.args = (f"At index {show_index(place, shape)} of the stack: {error}",)
        raise


def broadcast_stacks(**shapes: Shape) -> Shape:
    """The shape that the leading axes of these arguments make together."""
    try:
        return np.broadcast_shapes(*shapes.values())
    except ValueError:
        listed = ", ".join(f"{shape} for {name}" for name, shape in shapes.items() if shape)
        raise ValueError(
            f"The leading axes do not broadcast: they are {listed}. Give them equal lengths, or "
            "add an axis, as in X[:, None], to pair each with each."
        ) from None


def places(own: Shape, shape: Shape) -> Indices:
    """For each place in a stack, the place in an argument whose leading axes broadcast to it."""
    return np.broadcast_to(numbered(math.prod(own)).reshape(own), shape).ravel()


def _refuse_dask(value: object, name: str) -> None:
    if is_dask(value):
        raise TypeError(
            f"{name} is a Dask collection, which many models cannot read at once. Compute it "
            "first, or give partial_fit one computed chunk at a time."
        )


class StackedVectors:
    """Labels or weights of shape (..., n_rows), of which only the vectors asked for are read."""

    def __init__(self, given: Any, n_rows: int, name: str) -> None:
        _refuse_dask(given, name)
        values, shape = sliceable(given, name)
        if shape[-1:] != (n_rows,):
            remedy = "If the axes of X are in another order, put them so with np.moveaxis."
            raise ValueError(
                f"{name} has shape {shape}, but should have shape (..., {n_rows}): its last axis "
                "runs over the rows of X, which has shape (..., rows, features). "
                + (f"Pass {name}.T." if len(shape) == 2 and shape[0] == n_rows else remedy)
            )
        self.shape, self._n_rows, self._name = shape[:-1], n_rows, name
        self._values = np.asanyarray(values) if self.shape else values

    def item(self, place: int) -> Any:
        """One vector of labels, for a splitter. Nested lists of numbers give numbers again."""
        classes, codes = self.labels(np.array([place]))
        return classes[codes[0]]

    def _read(self, read: Callable[[Any], Value], chosen: Indices) -> Value:
        def place(item: int) -> object:
            vector, row = divmod(item, self._n_rows)
            index = show_index(chosen.item(vector), self.shape)
            return f"{row} of {self._name}{index}" if self.shape else row

        with renumbered(place):
            if not self.shape:
                return read(self._values[: self._n_rows])
            return read(np.ravel(self._values[np.unravel_index(chosen, self.shape)]))

    def labels(self, chosen: Indices) -> tuple[Array, Codes]:
        """The sorted classes of these vectors, and codes of shape (vectors, n_rows)."""
        classes, codes = self._read(encode, chosen)
        codes = codes.reshape(len(chosen) if self.shape else 1, self._n_rows)
        return classes, codes if len(codes) == len(chosen) else codes.repeat(len(chosen), axis=0)

    def weights(self, chosen: Indices) -> Floats:
        """Of shape (vectors, n_rows), or (1, n_rows) if there are no leading axes."""
        weights = self._read(lambda values: read_weights(values, range(len(values))), chosen)
        assert weights is not None
        return weights.reshape(len(chosen) if self.shape else 1, self._n_rows)

    def whole(self, dtype: Any) -> tuple[Array, list[Indices]]:
        """Room for all the vectors, and their numbers, in parts between which Ctrl-C is seen."""
        size, n_rows = math.prod(self.shape), self._n_rows
        require_memory(
            size * n_rows * np.dtype(dtype).itemsize // 8,
            lambda: f"Reading {self._name}, of shape {(*self.shape, n_rows)},",
            "Pass fewer vectors at a time.",
        )
        parts = spans(size, max(CONVERTED_VALUES // max(n_rows, 1), 1))
        return np.empty((size, n_rows), dtype), [numbered(each.start, each.stop) for each in parts]


def labels_and_weights(
    y: Any, sample_weight: Any, n_rows: int, **others: Shape
) -> tuple[Array, Codes, Floats | None, Shape]:
    """All of y as its sorted classes and codes, and checked weights; both of shape (..., n_rows).

    Last comes the shape that their leading axes make with those of the other arguments.
    """
    labels = StackedVectors(label_vector(y, n_rows) if y is None else y, n_rows, "y")
    codes, parts = labels.whole(np.intc)
    found = []
    for chosen in parts:
        own, codes[chosen] = labels.labels(chosen)
        found.append(own)
    classes = reduce(join_classes, found, np.zeros(0))
    for chosen, own in zip(parts, found, strict=True):
        if len(own) < len(classes):
            codes[chosen] = positions(own, classes)[codes[chosen]]
    shapes, weights = others | {"y": labels.shape}, None
    if sample_weight is not None:
        vectors = StackedVectors(sample_weight, n_rows, "sample_weight")
        weights, parts = vectors.whole(np.float64)
        for chosen in parts:
            weights[chosen] = vectors.weights(chosen)
        shapes["sample_weight"], weights = vectors.shape, weights.reshape(*vectors.shape, n_rows)
    return classes, codes.reshape(*labels.shape, n_rows), weights, broadcast_stacks(**shapes)


def _full_shape(X: Any) -> Shape:
    """Lists are judged by their first items."""
    if isinstance(X, list | tuple):
        return (len(X), *(_full_shape(X[0]) if X else ()))
    return tuple(getattr(X, "shape", ()))


def _item(X: Any, index: tuple[Any, ...], shape: Shape) -> Any:
    if not index or not isinstance(X, list | tuple):
        return X[index] if index else X
    if len(X) != shape[0]:
        raise ValueError(f"X has lists of {shape[0]} and of {len(X)} tables. Make them equal.")
    return _item(X[index[0]], index[1:], shape[1:])


def _read_in_place(X: Any) -> StackedSource | None:
    """All the tables at once, if the kernels can read them where they lie."""
    if not isinstance(X, np.ndarray) or hasattr(X, "mask") or X.ndim < 2 or not X.size:
        return None
    if X.dtype.kind == "b":
        X = np.asarray(X).view(np.uint8)
        return StackedSource(X) if X.max() <= 1 else None  # any byte but 0 is true
    return StackedSource(np.asarray(X)) if is_readable(X) else None


class StackedRows:
    """X of shape (..., n_rows, n_features): an array, a store, or lists of tables of any kind.

    A single table has the shape (). Tables are numbered in C order.
    """

    def __init__(self, X: Any, fitted: Names = None) -> None:
        _refuse_dask(X, "X")
        self.shape = _full_shape(X)[:-2]
        self.size = math.prod(self.shape)
        if self.shape and not isinstance(getattr(X, "dtype", None), np.dtype):
            X = X if isinstance(X, list | tuple) else np.asanyarray(X)
        self._given, self._fitted = X, fitted
        if self.size:
            with naming(0, self.shape):
                self.first = as_table(_item(X, (0,) * len(self.shape), self.shape), fitted)
        else:
            self.first = as_table(np.broadcast_to(0.0, _full_shape(X)[-2:]))
        self.n_rows, self.n_features = self.first.n_rows, self.first.n_features
        self.source = _read_in_place(X)

    def item(self, place: int) -> Any:
        """One table as the user holds it."""
        index = np.unravel_index(place, self.shape) if self.shape else ()
        return _item(self._given, tuple(map(int, index)), self.shape)

    def table(self, place: int) -> Table:
        if place == 0:
            return self.first
        table = as_table(self.item(place), self._fitted or self.first.names)
        check_table(table, self.n_features, self._fitted or self.first.names, "the stack")
        if table.n_rows != self.n_rows:
            raise ValueError(
                f"X has tables of {self.n_rows} and of {table.n_rows} rows. Pad them to one "
                "length, and give the added rows a sample_weight of 0."
            )
        return table

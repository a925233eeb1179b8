"""Labels and weights with leading axes, and how the leading axes of several arguments pair up."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from typing import Any

import numpy as np

from lda_fast._common import Array, Floats, Indices, Value, spans
from lda_fast._input.classes import check_same_family, join_classes, positions
from lda_fast._input.errors import renumbered
from lda_fast._input.labels import Codes, encode
from lda_fast._input.libraries import is_dask
from lda_fast._input.vectors import label_vector, read_weights, sliceable
from lda_fast._kernels.tuning import CONVERTED_VALUES, SHORT_LIST
from lda_fast._runtime.machine import require_memory

Shape = tuple[int, ...]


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
    return np.broadcast_to(np.arange(math.prod(own)).reshape(own), shape).ravel()


def refuse_dask(value: object, name: str) -> None:
    if is_dask(value):
        raise TypeError(
            f"{name} is a Dask collection, which many models cannot read at once. Compute it "
            "first, or give partial_fit one computed chunk at a time."
        )


def _shaped(given: Any, n_rows: int, name: str) -> tuple[Any, Shape]:
    refuse_dask(given, name)
    values, shape = sliceable(given, name)
    if shape[-1:] != (n_rows,):
        raise ValueError(
            f"{name} has shape {shape}, but should have shape (..., {n_rows}): its last axis runs "
            f"over the rows of X, which has shape (..., rows, features). "
            + (
                f"Pass {name}.T."
                if len(shape) == 2 and shape[0] == n_rows
                else "If the axes of X are in another order, put them so with np.moveaxis."
            )
        )
    return values, shape


class StackedVectors:
    """Labels or weights of shape (..., n_rows), of which only the vectors asked for are read."""

    def __init__(self, given: Any, n_rows: int, name: str) -> None:
        values, shape = _shaped(given, n_rows, name)
        self.shape, self._n_rows, self._name, self._given = shape[:-1], n_rows, name, given
        self._values = np.asanyarray(values) if self.shape else values

    def item(self, place: int) -> Any:
        """One vector of labels, for a splitter. Nested lists of numbers give numbers again."""
        if not self.shape:
            return self._given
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
        return classes, np.resize(codes, (len(chosen), self._n_rows))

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
        return np.empty((size, n_rows), dtype), [np.arange(each.start, each.stop) for each in parts]


def stacked_labels(y: Any, n_rows: int) -> tuple[Array, Codes]:
    """The sorted classes of all of y, and each label's index among them, of shape (..., n_rows)."""
    vectors = StackedVectors(label_vector(y, n_rows) if y is None else y, n_rows, "y")
    codes, parts = vectors.whole(np.intc)
    found = []
    for chosen in parts:
        own, codes[chosen] = vectors.labels(chosen)
        found.append(own)
    classes = reduce(join_classes, found, np.zeros(0))
    for chosen, own in zip(parts, found, strict=True):
        if len(own) < len(classes):
            codes[chosen] = positions(own, classes)[codes[chosen]]
    return classes, codes.reshape(*vectors.shape, n_rows)


def stacked_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    """Checked weights of shape (..., n_rows)."""
    if sample_weight is None:
        return None
    vectors = StackedVectors(sample_weight, n_rows, "sample_weight")
    weights, parts = vectors.whole(np.float64)
    for chosen in parts:
        weights[chosen] = vectors.weights(chosen)
    return weights.reshape(*vectors.shape, n_rows)


def shares_right(predicted: Indices, classes: Array, y: Any, sample_weight: Any) -> Floats:
    """The accuracy of each vector of predictions, which are given as indices into the classes."""
    n_rows = predicted.shape[-1]
    labels, codes = stacked_labels(y, n_rows)
    weights = stacked_weights(sample_weight, n_rows)
    weights = np.ones(n_rows) if weights is None else weights
    shape = broadcast_stacks(
        predictions=predicted.shape[:-1], y=codes.shape[:-1], sample_weight=weights.shape[:-1]
    )
    totals = np.broadcast_to(weights.sum(axis=-1), shape)
    if not totals.all():
        with naming(int(totals.argmin()), shape):
            raise ValueError("There is nothing to score: no row has a weight above zero.")
    if len(labels):
        check_same_family(classes, labels, numbers_alike=True)
    known, right = positions(labels, classes), np.zeros(shape)
    for span in spans(n_rows, max(CONVERTED_VALUES // max(right.size, 1), SHORT_LIST)):
        part = np.s_[..., span.start : span.stop]
        right += np.einsum("...n,...n->...", predicted[part] == known[codes[part]], weights[part])
    shares: Floats = right / totals
    return shares

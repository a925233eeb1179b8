"""Labels, weights and groups that have leading axes, read and split a few vectors at a time."""

import math
from collections.abc import Iterator
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from lda_fast._common import Array, Floats, Indices, Shape, numbered, spans
from lda_fast._input import Codes, join_classes, label_vector, sliceable, weight_vector
from lda_fast._kernels.tuning import LABEL_FOLD_VALUES, MOST_LABEL_VECTORS, MOST_LISTED_MODELS
from lda_fast._stacks.input import StackedRows, StackedVectors, broadcast_stacks, naming
from lda_fast._validation.folds import (
    Fold,
    check_count,
    deal,
    each_tested_once,
    given_folds,
    reads_table,
    times_in,
    times_trained,
)


class Labellings(NamedTuple):
    """Some vectors of labels, each with its weights and its folds."""

    classes: Array
    codes: Codes  # (vectors, rows)
    weights: Floats | None  # (vectors or 1, rows)
    n_folds: int
    folds: list[list[Fold]] | Indices  # as they were given, or the fold that tests each row

    def weights_of(self, vector: int) -> Floats | None:
        return None if self.weights is None else self.weights[vector % len(self.weights)]

    def folds_of(self, vector: int) -> list[Fold]:
        if isinstance(self.folds, list):
            return self.folds[vector]
        fold_of = self.folds[vector]  # rows that no fold tests have -1, and so come first
        ends = np.bincount(fold_of + 1, minlength=self.n_folds + 1).cumsum()
        return list(map(Fold, np.split(fold_of.argsort(kind="stable"), ends[:-1])[1:]))

    def times_used(self) -> tuple[Array, Array]:
        """How many times each row is trained on and tested; shapes (vectors, folds, rows)."""
        if not isinstance(self.folds, list):
            tested = self.folds[:, None] == numbered(self.n_folds)[:, None]
            return (~tested).view(np.uint8), tested.view(np.uint8)
        rows, distinct = numbered(self.codes.shape[1]), {id(own): own for own in self.folds}
        times = {
            key: np.array([(times_trained([f], rows), times_in(f.test, len(rows))) for f in own])
            for key, own in distinct.items()
        }
        train, test = (np.array([times[id(own)][:, use] for own in self.folds]) for use in (0, 1))
        return train, test


class Jobs(NamedTuple):
    """Models that use some labellings; shapes (models,). Those of one matrix adjoin."""

    places: Indices  # in the stack
    matrices: Indices  # in X
    vectors: Indices  # among the labellings


def _places(index: tuple[Indices, ...], own: Shape) -> Indices:
    """From positions in a stack to places in an argument that broadcasts to it."""
    padded = (1,) * (len(index) - len(own)) + own
    return np.ravel_multi_index(index, padded, mode="clip").ravel()


def _lone(vector: Any, n_rows: int, name: str) -> tuple[Any, Shape]:
    if name == "sample_weight":
        return weight_vector(vector, n_rows), (n_rows,)
    return label_vector(vector, n_rows, name, warn=name == "y"), (n_rows,)


class LabelReader:
    """Nothing here is as long as the stack, so permutations of y take no memory."""

    def __init__(self, X: StackedRows, y: Any, weights: Any, groups: Any, cv: Any) -> None:
        given = {"y": y, "sample_weight": weights, "groups": groups}
        given = {name: value for name, value in given.items() if name == "y" or value is not None}
        values = {name: sliceable(value, name) for name, value in given.items()}
        # A column, of shape (n, 1), is one vector. Lone vectors are read as `fit` reads them.
        if not X.shape and all(shape[1:] in ((), (1,)) for _, shape in values.values()):
            values = {name: _lone(value, X.n_rows, name) for name, value in given.items()}
        vectors = {name: StackedVectors(values[name][0], X.n_rows, name) for name in given}
        self._given = y, groups
        shapes = {name: each.shape for name, each in vectors.items()}
        self.shape = broadcast_stacks(X=X.shape, **shapes)
        if not math.prod(self.shape):
            raise ValueError(f"The leading axes are {self.shape}, so there is no model to score.")
        self.X, self.y, self.cv = X, vectors["y"], cv
        self.weights, self.groups = vectors.get("sample_weight"), vectors.get("groups")
        # The stack's axes are of two kinds: those along which the folds or labels vary, and others.
        split_by = [self.y.shape, shapes.get("groups", ()), X.shape if reads_table(cv) else ()]
        self._axes = self.shape or (1,)  # NumPy cannot index the shape () by place
        self._own = np.broadcast_shapes((1,) * len(self._axes), *shapes.values(), *split_by)
        self._others = tuple(np.floor_divide(self._axes, self._own))
        self._splits_alike = not (hasattr(cv, "split") and any(split_by))
        self._first_folds: list[Fold] = []
        if isinstance(cv, int | np.integer):
            check_count(cv, X.n_rows)
        else:
            self._first_weights = None
            if self.weights is not None:
                self._first_weights = self.weights.weights(np.zeros(1, np.intp))[0]
            self._first_folds = self._split(0, self._first_weights)
        self.n_folds = len(self._first_folds) or int(cv)

    def _splits_as_first(self, weights: Floats | None) -> bool:
        first = self._first_weights
        if weights is None or first is None or not hasattr(self.cv, "split"):
            return self._splits_alike
        return self._splits_alike and np.array_equal(weights > 0, first > 0)

    def _split(self, vector: int, weights: Floats | None) -> list[Fold]:
        if self._first_folds and (not vector or self._splits_as_first(weights)):
            return self._first_folds
        index = np.unravel_index([vector], self._own)
        X = self.X.item(int(_places(index, self.X.shape)[0]))
        y, groups = (
            each.item(int(_places(index, each.shape)[0])) if each and each.shape else as_given
            for each, as_given in zip((self.y, self.groups), self._given, strict=True)
        )
        with naming(int(_places(index, self._axes)[0]), self.shape):
            folds = given_folds(self.cv, X, y, groups, weights, self.X.n_rows)
            if vector and len(folds) != self.n_folds:
                raise ValueError(
                    f"cv gives {len(folds)} folds here, but {self.n_folds} for the first model. "
                    "Cross-validate them in separate calls."
                )
        return folds

    def _read(self, vectors: Indices) -> Labellings:
        index = np.unravel_index(vectors, self._own)
        classes, codes = self.y.labels(_places(index, self.y.shape))
        weights = None
        if self.weights is not None:
            weights = self.weights.weights(_places(index, self.weights.shape))
        labellings = Labellings(classes, codes, weights, self.n_folds, [])
        if self._first_folds:
            own = map(labellings.weights_of, range(len(vectors)))
            return labellings._replace(folds=list(map(self._split, vectors.tolist(), own)))
        groups = self._groups(index)
        try:
            return labellings._replace(folds=deal(codes, groups, weights, self.n_folds))
        except ValueError:
            if len(vectors) == 1:
                with naming(int(_places(index, self._axes)[0]), self.shape):
                    raise
            for vector in vectors[:, None]:  # to name the first that is at fault
                self._read(vector)
            raise

    def classes(self) -> Array:
        """Those of all the vectors of labels."""
        parts = spans(math.prod(self.y.shape), max(LABEL_FOLD_VALUES // self.X.n_rows, 1))
        return reduce(join_classes, (self.y.labels(np.array(part))[0] for part in parts))

    def _tested_once(self, labellings: Labellings, vectors: Indices) -> Labellings:
        if not isinstance(labellings.folds, list) and labellings.folds.min() >= 0:
            return labellings
        folds, ones = [], np.ones(self.X.n_rows)
        for at, vector in enumerate(vectors[:, None]):
            index, weights = np.unravel_index(vector, self._own), labellings.weights_of(at)
            with naming(int(_places(index, self._axes)[0]), self.shape):
                groups = partial(self._first_groups, index)
                folds.append(
                    each_tested_once(
                        labellings.folds_of(at), ones if weights is None else weights, groups
                    )
                )
        return labellings._replace(folds=folds)

    def _first_groups(self, index: tuple[Indices, ...]) -> Codes:
        groups = self._groups(index)
        return np.arange(self.X.n_rows, dtype=np.intc) if groups is None else groups[0]

    def _groups(self, index: tuple[Indices, ...]) -> Codes | None:
        if self.groups is None:
            return None
        try:
            return self.groups.labels(_places(index, self.groups.shape))[1]
        except (ValueError, TypeError) as error:  # whose message speaks of y
            raise ValueError(f"groups must hold labels, as y does. {error}") from None

    def _jobs(self, vectors: Indices, others: range) -> Jobs:
        index = np.unravel_index(vectors, self._own)
        offsets = np.unravel_index(numbered(others.start, others.stop), self._others)
        models = tuple(own + other[:, None] for own, other in zip(index, offsets, strict=True))
        used = np.tile(numbered(len(vectors)), len(others))
        return Jobs(_places(models, self._axes), _places(models, self.X.shape), used)

    def parts(self, each_once: bool = False) -> Iterator[tuple[Labellings, Jobs]]:
        """All the models, a few at a time; if asked, with folds that test each row just once."""
        total = math.prod(self._own)
        size = min(max(LABEL_FOLD_VALUES // (self.n_folds * self.X.n_rows), 1), MOST_LABEL_VECTORS)
        for start in range(0, total, size):
            vectors = numbered(start, min(start + size, total))
            labellings = self._read(vectors)
            if each_once:
                labellings = self._tested_once(labellings, vectors)
            for others in spans(math.prod(self._others), MOST_LISTED_MODELS // len(vectors)):
                yield labellings, self._jobs(vectors, others)

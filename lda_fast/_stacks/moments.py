"""The pooled sums of many models, in arrays with a leading axis."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lda_fast import _kernels
from lda_fast._common import Array, Floats, Indices
from lda_fast._input import positions
from lda_fast._kernels.core import StackedSums, add_models, is_moderate
from lda_fast._kernels.tuning import FRESH_VALUE_SECONDS, MERGE_PRODUCT_SECONDS
from lda_fast._runtime.machine import require_memory
from lda_fast._runtime.threads import rounds
from lda_fast._sums.covariance import Dense
from lda_fast._sums.moments import BY_CLASS, Moments

_ARRAYS = ("n_rows", *BY_CLASS, "scatter")
FEWER_MODELS = (
    "Fit fewer models at a time, by slicing the leading axes, or use cross_validate, which keeps "
    "only their scores."
)


def require_room(size: int, k: int, d: int, model_values: int) -> None:
    require_memory(
        size * model_values,
        lambda: f"A stack of {size:,} models, of {k:,} classes and {d:,} features,",
        FEWER_MODELS,
    )


def _require_sums(size: int, k: int, d: int, n_matrices: int) -> None:
    require_room(size, k, d, (d + 1) * (n_matrices * d + 3 * k + 8))  # with the solutions


@dataclass(frozen=True, eq=False)
class StackedMoments:
    """The fields of `Moments` for each model. Only its maker may write to one."""

    classes: Array
    n_rows: Floats  # (models,)
    counts: Floats  # (models, k)
    typical_weights: Floats
    whole_rows: Floats
    shift: Floats  # (models, k, d); zeros for a class without rows
    remainder: Floats
    scatter: Floats  # (models, d, d)
    all_float32: bool

    @staticmethod
    def empty(size: int, classes: Array, d: int, all_float32: bool) -> "StackedMoments":
        k = len(classes)
        _require_sums(size, k, d, 1)
        shapes = [(), (k,), (k,), (k,), (k, d), (k, d), (d, d)]
        arrays = {name: np.zeros((size, *own)) for name, own in zip(_ARRAYS, shapes, strict=True)}
        return StackedMoments(classes, all_float32=all_float32, **arrays)

    def __len__(self) -> int:
        return len(self.n_rows)

    def at(self, place: int) -> Moments:
        """One model's sums, as views."""
        return Moments(
            self.classes,
            n_rows=float(self.n_rows[place]),
            per_class=False,
            within=Dense(self.scatter[place, None]),
            all_float32=self.all_float32,
            **{name: getattr(self, name)[place] for name in BY_CLASS},
        )

    def put(self, place: int, moments: Moments, n_threads: int) -> None:
        """Set one model's sums, which may lack some of the classes."""
        columns = positions(moments.classes, self.classes)
        for name in BY_CLASS:
            getattr(self, name)[place] = 0
            getattr(self, name)[place, columns] = getattr(moments, name)
        self.n_rows[place] = moments.n_rows
        self.scatter[place] = moments.within.matrices(1, n_threads)[0]

    def add(self, added: "StackedMoments", n_threads: int) -> None:
        """Add to each model the sums of its counterpart, which may lack some of the classes."""
        size, k, d = added.shift.shape
        arrays = StackedSums(self), StackedSums(added), positions(added.classes, self.classes)
        seconds = FRESH_VALUE_SECONDS * (d + 4 * k) * d + MERGE_PRODUCT_SECONDS * k * d * d
        for models in rounds(size, seconds, n_threads):
            add_models(*arrays, models, len(models) * seconds, n_threads, _kernels.tables())

    def is_in_range(self) -> bool:
        """True only if no model's sums are anywhere near the limits of float64."""
        squares = np.ascontiguousarray(self.scatter.diagonal(0, 1, 2))
        return all(is_moderate(part, 1e-60, 1e60) for part in (self.counts, self.shift, squares))

    def take(self, models: Indices) -> "StackedMoments":
        _require_sums(len(models), len(self.classes), self.shift.shape[2], 1)
        return replace(self, **{name: getattr(self, name).take(models, 0) for name in _ARRAYS})

    def with_classes(self, classes: Array) -> "StackedMoments":
        """With exactly these. A class that it gains or loses has no rows."""
        if len(classes) == len(self.classes):
            return replace(self, classes=classes)
        size, _, d = self.shift.shape
        _require_sums(size, len(classes), d, 0)
        columns = positions(classes, self.classes)
        parts: dict[str, Any] = {name: getattr(self, name).take(columns, 1) for name in BY_CLASS}
        for part in parts.values():
            part[:, columns < 0] = 0
        return replace(self, classes=classes, **parts)

"""Counts, class means and centred scatter: the immutable sums behind every model."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, cast

import numpy as np

from lda_fast._common import Array, Floats, Indices, Realigned, lazy, quietly
from lda_fast._input import Names, describe_column, join_classes, positions
from lda_fast._kernels.core import ROUNDING, Spread, add_classes, centred_means
from lda_fast._runtime.matrices import stacked
from lda_fast._sums.covariance import (
    Covariance,
    Dense,
    Factored,
    require_factor,
    require_matrices,
    stays_factored,
)

# Squares of values between these, and sums of them, are far from float64's limits.
SMALLEST_VALUE = 1e-125
LARGEST_VALUE = 1e125
# Sums with lighter weights than this would lose their last digits to underflow. Left alone, a
# weight would never decay to 0 either: the least float64 times 0.7 is itself.
_LIGHTEST_WEIGHT = 1e-292
# The fields of `Moments` that have an entry for each class.
BY_CLASS = ("counts", "typical_weights", "whole_rows", "shift", "remainder")


@dataclass(frozen=True, eq=False, repr=False)
class Moments(Realigned):
    """The statistics of n rows, d features and k classes. Nothing changes one once it is made.

    A class's mean is `shift + remainder`: the nearest float64 and the rest, so that a large offset
    costs no digits.
    """

    classes: Array
    counts: Floats  # each class's total weight, which may be 0
    n_rows: float  # rows of positive weight
    shift: Floats
    remainder: Floats
    per_class: bool
    within: Covariance
    _: KW_ONLY
    typical_weights: Floats  # each class's sum of squared weights, over its sum of weights
    whole_rows: Floats  # each class's rows of weight 1 or more
    all_float32: bool  # whether every row came as float32

    @property
    def n_matrices(self) -> int:
        return len(self.classes) if self.per_class else 1

    @property
    def means(self) -> Floats:
        return np.where(self.counts[:, None] > 0, self.shift + self.remainder, np.nan)

    def centred(self, shares: Floats, n_threads: int = 1) -> tuple[Floats, Floats]:
        """The class means' average by these shares, and their offsets from it."""
        return centred_means(self.counts, self.shift, self.remainder, shares, n_threads)

    def between_factor(self) -> Floats:
        """Rows G with B = G'G."""
        offsets = self.centred(self.counts / (self.counts.sum() or 1))[1]
        offsets *= np.sqrt(self.counts)[:, None]
        return offsets

    @lazy
    def spread(self) -> Spread:
        return Spread(self.counts, self.shift, self.remainder, self.within.squares(1), 1)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).copy().items() if name != "spread"}

    def check_range(self, names: Names, n_threads: int = 1) -> None:
        """Refuse sums whose squares have overflowed or vanished."""
        if "spread" not in vars(self):  # this is its first use, and the one that has threads
            squares = self.within.squares(n_threads)
            vars(self)["spread"] = Spread(
                self.counts, self.shift, self.remainder, squares, n_threads
            )
        spread = self.spread
        total = spread.total
        least = 1e-20 * SMALLEST_VALUE * min(self.n_rows, 1)
        if total and not least < total < 1e20 * LARGEST_VALUE:
            raise ValueError(f"The sample weights sum to {total:g}. Rescale them to about 1.")
        if not spread.most * max(total, 1) < 1e300:
            column = int(
                np.nan_to_num(np.maximum(spread.within, spread.between), nan=np.inf).argmax()
            )
            raise ValueError(
                f"X has values too large to square in {describe_column(column, names)}, where "
                f"class means reach {spread.magnitude[column]:g}. Rescale that column."
            )
        # Until there are enough rows to solve, later ones may yet give the column a sound size.
        if len(tiny := self.tiny_features()) and self.n_rows > np.count_nonzero(self.counts):
            column = int(tiny[0])
            raise ValueError(
                f"X has values too small to square in {describe_column(column, names)}, where "
                f"class means reach only {spread.magnitude[column]:g}. Rescale that column."
            )

    def tiny_features(self) -> Indices:
        """Those that vary, but by too little for their squares to keep their digits."""
        spread = self.spread
        # Tiny weights make the sums smaller still. Decay does not count: it shrinks `n_rows` too.
        weight = spread.total / min(self.n_rows, 1) if spread.total and self.n_rows else 1
        floor = (ROUNDING * SMALLEST_VALUE) ** 2 * max(ROUNDING / weight, 1)
        if not spread.least < floor:
            return np.zeros(0, np.intp)
        variance = spread.within + spread.between
        varies = (spread.movement > 0) | (variance > 0)
        tiny = (variance < floor) & (spread.magnitude < floor**0.5 / ROUNDING) & varies
        return np.flatnonzero(tiny)

    def _without_faded(self, *sources: "Moments") -> "Moments":
        """Zero the features that have become tiny here, though they were not so in any source."""
        faded = self.tiny_features()
        for source in sources:
            faded = np.setdiff1d(faded, source.tiny_features()) if len(faded) else faded
        if not len(faded):
            return self
        kept = np.ones(self.within.n_features)
        kept[faded] = 0
        shift, remainder = self.shift * kept, self.remainder * kept
        return replace(self, shift=shift, remainder=remainder, within=self.within.scaled(1, kept))

    def concealed(self) -> "Moments":
        """The same sums, in a form that reveals no row, for a file or another process."""
        within = self.within.concealed(self.per_class)
        return self if within is self.within else replace(self, within=within)

    def repeated(self, times: float) -> "Moments":
        """The sums of this many copies of each row."""
        return replace(
            self,
            counts=self.counts * times,
            n_rows=self.n_rows * times,
            whole_rows=self.whole_rows * times,
            within=self.within.scaled(times),
        )

    @quietly  # overflow is for `check_range`
    def scaled(self, factor: float) -> "Moments":
        """The sums with every weight multiplied by `factor`. What underflows is 0."""
        typical_weights = self.typical_weights * factor
        left = typical_weights >= _LIGHTEST_WEIGHT
        sums = self.repeated(factor if left.any() else 0)
        return replace(
            sums,
            counts=np.where(left, sums.counts, 0),
            typical_weights=np.where(left, typical_weights, 0),
            whole_rows=np.where(left, self.whole_rows * min(factor, 1), 0),
        )._without_faded(self)


def no_rows(n_features: int, per_class: bool, classes: Array | None = None) -> Moments:
    classes = np.zeros(0, np.intp) if classes is None else classes
    k = len(classes)
    return Moments(
        classes,
        np.zeros(k),
        0.0,
        np.zeros((k, n_features)),
        np.zeros((k, n_features)),
        per_class,
        Factored(np.zeros((0, n_features)), np.zeros(0, np.intp)),
        typical_weights=np.zeros(k),
        whole_rows=np.zeros(k),
        all_float32=True,
    )


@quietly  # overflow is for `check_range`
def merge(first: Moments, second: Moments, n_threads: int) -> Moments:
    """The moments of both sets of rows, by Chan's formula. Per class only if both are."""
    classes = join_classes(first.classes, second.classes)
    k, d = len(classes), first.within.n_features
    left, right = positions(first.classes, classes), positions(second.classes, classes)
    sums = no_rows(d, first.per_class and second.per_class, classes)
    add_classes(sums, first, left)
    shared = right[(sums.counts[right] > 0) & (second.counts > 0)]
    gaps = add_classes(sums, second, right)
    parts = first.within, second.within, Factored(gaps, shared)
    places = left, right, np.arange(k)
    n_rows = sum(part.n_rows for part in parts)
    within: Covariance
    if stays_factored(n_rows, d, sums.n_matrices) or not n_rows:
        require_factor(n_rows, d, 1)
        factors = cast(tuple[Factored, ...], parts)
        owners = [own[part.owners] for part, own in zip(factors, places, strict=True)]
        within = Factored(
            stacked([part.factor for part in factors], n_threads), np.concatenate(owners)
        )
    else:
        require_matrices(sums.n_matrices, d, 1)
        within = Dense(scatter := np.zeros((sums.n_matrices, d, d)))
        for part, own in zip(parts, places, strict=True):
            part.add_to(scatter, own, n_threads)
    all_float32 = first.all_float32 and second.all_float32
    sums = replace(
        sums, n_rows=first.n_rows + second.n_rows, within=within, all_float32=all_float32
    )
    return sums._without_faded(first, second)

"""What the solvers of all models start from. docs/mathematics.md has the definitions."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias, cast

import numpy as np

from lda_fast._common import Floats, Indices, Realigned, lazy, quietly
from lda_fast._core.settings import ESTIMATES, Estimate, Rule, Settings, ShrinkTo
from lda_fast._input import show_labels
from lda_fast._kernels.core import (
    class_constants,
    common_units,
    count_rows,
    known_amount,
    tempered_log_priors,
    units_of,
)
from lda_fast._runtime.blas import lapack
from lda_fast._runtime.errors import NotFittedError
from lda_fast._sums.covariance import Covariance, require_matrices
from lda_fast._sums.moments import Moments
from lda_fast._sums.products import symmetric

Base: TypeAlias = tuple[Floats, Floats, Floats]  # the fields of a `BaseSolution`


class RowCounts(NamedTuple):
    """What the rows of some classes count for. Without weights, each counts for 1."""

    weights: Floats  # each class's total
    rows: Floats  # each class's effective rows; 0 for one without weight
    total: float  # of the weights
    n: float  # the total of the effective rows
    freedom: float  # the effective degrees of freedom within classes
    divisors: tuple[float, float, float]  # in the order of `Estimate`
    spread: bool  # whether any class has more than one row to show its spread

    @staticmethod
    def of(moments: Moments, classes: Indices | slice = slice(None)) -> "RowCounts":
        typical, whole = moments.typical_weights[classes], moments.whole_rows[classes]
        return RowCounts(*count_rows(moments.counts[classes], typical, whole))

    def divisor(self, estimate: Estimate) -> float:
        """What the scatter is divided by."""
        return self.divisors[list(ESTIMATES).index(estimate)]


class Units(NamedTuple):
    """What to multiply each feature by."""

    scale: Floats  # 1 / its within-class deviation; 0 if it has none
    whitening: Floats  # the same, but for a separating feature what gives it unit variance
    deviation: Floats  # over all rows; 0 if it has none
    n_ordinary: int  # how many have a scale

    @property
    def separating(self) -> Indices:
        """The features that vary between classes and not within any."""
        features: Indices = (self.scale != self.whitening).nonzero()[0]
        return features


class System(NamedTuple):
    """S = a pooled scatter / divisor, and the class offsets that it will divide."""

    scatter: Covariance
    divisor: float
    units: Units
    counts: RowCounts
    offsets: Floats
    common: Units | None  # one unit for all features, if it is shrunk toward the identity

    def known_amount(self, shrinkage: float | Rule) -> float | None:
        """The amount of shrinkage, if counts alone settle it."""
        return known_amount(shrinkage, self.counts.freedom, self.units.n_ordinary)

    def in_units_for(self, shrinkage: float | Rule) -> "System":
        """In the units where the target of shrinkage is a multiple of the identity.

        Unshrunk, each feature keeps its own unit, in which rounding is judged best.
        """
        if self.common is None or self.known_amount(shrinkage) == 0:
            return self
        counts = self.counts
        if self.common.n_ordinary and not self.units.n_ordinary:  # each class is one row, repeated
            counts = counts._replace(spread=False, freedom=0.0)
        return self._replace(units=self.common, counts=counts, common=None)

    def shrunk(self, amount: float, n_threads: int) -> Floats:
        """S after shrinkage, in the features' own units."""
        require_matrices(1, len(self.units.scale), 3)
        system = self.in_units_for(amount)
        whitening = system.units.whitening
        lengths = np.divide(1, whitening, out=np.zeros(len(whitening)), where=whitening > 0)
        matrix = lapack.shrunk(self.scatter.matrices(1, n_threads)[0], system, amount)
        matrix *= lengths
        matrix *= lengths[:, None]
        return symmetric(matrix)


@dataclass(frozen=True, eq=False, repr=False)
class BaseSolution(Realigned):
    """What every model's solution has. A class scores log likelihood / temperature + log prior."""

    priors: Floats
    log_priors: Floats  # as the temperature leaves them
    temperature: Floats  # shape ()


@dataclass(frozen=True, eq=False, repr=False)
class Solution(BaseSolution):
    """A linear model's scores: (x - centre) weights' + bias, a row for each class or pair."""

    centre: Floats
    deviation: Floats | None  # of the rows from the centre; unknown for imported weights
    weights: Floats
    bias: Floats  # with the priors, without the costs; -inf for a class that is left out
    shrinkage: Floats  # shape (), or one a pair


@quietly
def untempered(priors: Floats) -> Base:
    return priors, np.log(priors), np.array(1.0)


class Problem:
    """Counts, priors, units and class offsets. It refuses sums that no model can be fitted to."""

    def __init__(self, moments: Moments, settings: Settings, n_threads: int = 1) -> None:
        self.moments, self.settings = moments, settings
        self.counts = counts = RowCounts.of(moments)
        self.k = len(moments.counts.nonzero()[0])  # the classes that have rows
        # The rows behind a test: weights count rows, unless they are too light to be counts.
        self.n = max(counts.total, counts.freedom + self.k)
        has_rows = counts.spread or moments.n_rows > self.k
        if self.k < 2 or not (
            has_rows or (settings.has_one_unit and not len(moments.tiny_features()))
        ):
            raise self._too_few_rows()
        settings.check(moments.classes, moments.within.n_features)
        shares = moments.counts / counts.total
        self.priors = shares if settings.priors is None else self._given_priors()
        self.centre, self.offsets = moments.centred(self.priors, n_threads)
        means = moments.shift, moments.remainder
        scale, whitening, deviation = units_of(counts, moments.spread, *means, moments.all_float32)
        self.units = Units(scale, whitening, deviation, len(scale.nonzero()[0]))
        self.deviation = deviation  # of the rows from the centre
        if settings.priors is not None:  # they can put it far from most rows
            away = np.einsum("k,kd->d", shares, self.offsets)
            self.deviation = np.where(deviation > 0, np.hypot(deviation, away), 0)

    def _too_few_rows(self) -> NotFittedError:
        """A stream may pass through these states, in which it is not fitted yet."""
        moments = self.moments
        if self.k == 0:
            return NotFittedError(
                "There is nothing to fit: 0 rows in 0 classes have a weight above zero. "
                "Give rows of at least 2 classes."
            )
        if self.k == 1:
            return NotFittedError(
                f"A model needs at least 2 classes, but has {moments.n_rows:g} rows of 1 class, "
                f"{show_labels(moments.classes[moments.counts > 0])}. Add rows of another class."
            )
        remedy = "if all features have one unit, set shrink_to='identity' and allow shrinkage"
        if self.settings.has_one_unit:
            remedy = "rescale the columns whose values are too small to square"
        return NotFittedError(
            f"A model needs more rows than classes to see the spread within them, but has "
            f"{self.n:g} rows in {self.k} classes. Add rows; or {remedy}."
        )

    def _given_priors(self) -> Floats:
        counts = self.moments.counts
        shares = np.multiply(counts > 0, cast(Floats, self.settings.prior_weights(len(counts))))
        if not np.count_nonzero(shares):
            raise ValueError(
                f"priors are 0 for every class that has rows: {self.settings.priors}. "
                "Give one of them a prior."
            )
        priors: Floats = shares / shares.sum()
        return priors

    @lazy
    def common_units(self) -> Units:
        own = self.units
        scale, whitening = common_units(*own[:3])
        if self.settings.earlier_rules:
            scale[own.separating], whitening[own.separating] = 0, own.whitening[own.separating]
        return Units(scale, whitening, own.deviation, int(np.count_nonzero(scale)))

    @property
    def n_shrunk(self) -> int:
        """How many features count as ordinary once the model is shrunk."""
        return (self.common_units if self.settings.has_one_unit else self.units).n_ordinary

    def is_unshrunk_without_a_row(self) -> bool:
        freedom = self.counts.freedom - 1
        return (
            freedom > 0
            and known_amount(self.settings.shrinkage, freedom, self.units.n_ordinary) == 0
        )

    def system(self, n_threads: int, pair: Indices | None = None) -> System:
        """The covariance that all classes share, or that two of them do."""
        moments, estimate, between = self.moments, self.settings.covariance, None
        within, counts, offsets = moments.within, self.counts, self.offsets
        if pair is not None:
            within, counts = within.of_classes(pair), RowCounts.of(moments, pair)
            offsets, (first, second) = offsets[pair], counts.weights
            if estimate == Estimate.TOTAL:
                between = (offsets[:1] - offsets[1:]) * (first * (second / counts.total)) ** 0.5
        elif estimate == Estimate.TOTAL:
            between = moments.between_factor()
        scatter, divisor = within.pooled(between, n_threads), counts.divisor(estimate)
        common = self.common_units if self.settings.shrink_to is ShrinkTo.IDENTITY else None
        return System(scatter, divisor, self.units, counts, offsets, common)

    def tempered(self, temperature: float) -> Base:
        log_priors = tempered_log_priors(self.counts, self.priors, temperature)
        return self.priors, log_priors, np.array(temperature)

    def solution(
        self, weights: Floats, shrinkage: float, temperature: float, n_threads: int = 1
    ) -> Solution:
        """The pooled model whose weights, untempered, are the offsets times some S^-1."""
        base, weights = (
            self.tempered(temperature),
            weights if temperature == 1 else weights / temperature,
        )
        bias = class_constants(base[1], weights, self.offsets, n_threads)
        return Solution(*base, self.centre, self.deviation, weights, bias, np.array(shrinkage))


def blas_work(moments: Moments) -> float:
    """Roughly the multiply-adds of the largest step in solving."""
    k, d = moments.shift.shape
    side = min(d, moments.within.n_rows + k)
    return float(side * d * (side + k))

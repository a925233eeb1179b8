"""From per-class Moments to a covariance for each class, drawn toward the pooled one."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lda_fast._common import Floats, Indices, spans
from lda_fast._core.problem import BaseSolution, Problem, RowCounts
from lda_fast._core.settings import Estimate, Rule
from lda_fast._core.temperature import effective_counts
from lda_fast._core.whiten import Spectral, whitener_for
from lda_fast._input import show_labels
from lda_fast._kernels.core import (
    ROUNDING,
    SMALLEST_VARIANCE,
    known_amount,
    known_temperature,
    ridge_for,
)
from lda_fast._kernels.tuning import CLASS_TASK_SECONDS
from lda_fast._runtime.blas import lapack
from lda_fast._runtime.errors import NotFittedError
from lda_fast._runtime.threads import run_tasks
from lda_fast._sums.moments import Moments
from lda_fast._sums.products import symmetric

# A class borrows a covariance within this factor of its own size, or nearer if it is shrunk.
_SIZE_LEEWAY = 3


class ClassCovariances(NamedTuple):
    """What the classes' covariances are made of, in coordinates that the pooled model keeps."""

    pooled: Floats  # the upper triangle of the pooled scatter
    fixed: Floats  # every class's standardised variance where the scale is 0
    least: Floats  # a standardised variance up to this is rounding
    scale: Floats  # standardises a scatter
    whitening: Floats  # standardises a row
    axes: Floats | None = None  # the coordinates as rows, if they are not the features


@dataclass(frozen=True, eq=False, repr=False)
class QuadraticSolution(BaseSolution):
    """Class c's squared distance is |factors[c] (x - means[c] - remainders[c])|^2."""

    means: Floats
    remainders: Floats
    factors: Floats  # (k, r, d); zeros for a class without rows
    log_determinants: Floats
    pooling: Floats
    shrinkage: Floats  # shape ()
    counts: Floats


class QuadraticSolver:
    """Solves for any pooling, given the pooled model's features and amount of shrinkage."""

    def __init__(self, problem: Problem, n_threads: int) -> None:
        self.problem, self.moments, settings = problem, problem.moments, problem.settings
        self.adapts = settings.pooling is Rule.AUTO and not settings.earlier_rules
        system, shrinkage = problem.system(n_threads), settings.shrinkage
        own_freedom = problem.counts.freedom / problem.k
        if self.adapts and shrinkage is Rule.IF_NEEDED:
            is_needed = known_amount(shrinkage, own_freedom, problem.units.n_ordinary) is None
            shrinkage = Rule.AUTO if is_needed else 0.0
        self.whitener = whitener = whitener_for(system, shrinkage, n_threads)
        self.pooled = system.scatter.matrices(1, n_threads)[0]
        self.divisor, self.divisors = system.divisor, np.zeros(len(problem.priors))
        for code in np.flatnonzero(self.moments.counts).tolist():
            counts = RowCounts.of(self.moments, slice(code, code + 1))
            if counts.spread or settings.covariance == Estimate.MLE:
                self.divisors[code] = counts.divisor(settings.covariance)
        self.temperature = known_temperature(settings.temperature, whitener.shrinkage)
        self.counts, p = problem.counts, whitener.units.n_ordinary
        if settings.pooling is Rule.AUTO or self.temperature is None:
            self.counts = effective_counts(problem, n_threads, whitener)
        pooling: Floats | float = p / np.maximum(np.maximum(self.counts.rows, 1) - 1 + p, 1)
        if not isinstance(settings.pooling, Rule):
            pooling = settings.pooling or 0.0
        self.pooling = np.where(self.divisors > 0, pooling, 1.0)
        self.shrinkage = whitener.shrinkage
        if self.adapts and isinstance(shrinkage, Rule) and p:  # pooling shrinks too
            self.shrinkage *= (p / (self.counts.freedom / problem.k + p)) ** 0.5
        scale = whitener.units.scale
        self.trace = float((self.pooled.diagonal() * scale * scale).sum()) / self.divisor
        # A standardised variance up to this is rounding. A feature without spread has none.
        self.least = (
            ROUNDING * self.moments.spread.magnitude * scale * (problem.units.scale > 0)
        ) ** 2

    def _sizes(self, part: slice, scatters: Floats) -> Floats:
        """What these classes multiply the covariance that they borrow by."""
        if not (self.adapts and self.whitener.counts.spread):
            return np.ones(len(scatters))
        scale, divisors = self.whitener.units.scale, self.divisors[part, None]
        variances = (
            scatters.diagonal(0, 1, 2) * scale * scale / np.where(divisors, divisors, np.inf)
        )
        has_spread = (variances * (self.problem.units.scale > 0) > self.least).any(axis=1)
        # However tight a class is, what it borrows must stay well above rounding.
        smallest = np.clip(self.least.max() / SMALLEST_VARIANCE, SMALLEST_VARIANCE, 1)
        own = np.where(has_spread, np.maximum(variances.sum(axis=1) / self.trace, smallest), 1)
        own **= 1 - 1 / np.maximum(self.counts.rows[part], 1)
        leeway = _SIZE_LEEWAY ** (1 - self.whitener.shrinkage)
        sizes: Floats = np.clip(1, own / leeway, own * leeway)
        return sizes

    def _shares(self, span: range, scatters: Floats) -> Floats:
        """For each class: what to multiply its scatter by, the pooled one by, and its ridge."""
        part = slice(span.start, span.stop)
        sizes, pooling, divisors = (
            self._sizes(part, scatters),
            self.pooling[part],
            self.divisors[part],
        )
        kept, p = 1 - self.shrinkage, self.whitener.units.n_ordinary
        ridge = ridge_for(self.shrinkage, self.trace, p) if self.whitener.counts.spread else 1
        own = (1 - pooling) / np.where(divisors > 0, divisors, 1)
        return np.column_stack([kept * own, kept * (pooling / self.divisor) * sizes, ridge * sizes])

    def solution(self, n_threads: int) -> QuadraticSolution:
        moments, (k, d) = self.moments, self.problem.offsets.shape
        parts, present = self._class_covariances(), (moments.counts > 0) / self.problem.k
        factors, log_determinants = np.zeros((k, len(parts.scale), d)), np.zeros(k)
        shares, mean_scatter = np.empty((k, 3)), np.zeros((1, *parts.pooled.shape))

        def solve(span: range) -> tuple[int | None, Floats | None]:
            part, axes = slice(span.start, span.stop), parts.axes
            scatters = class_scatters(moments, span)
            shares[part] = self._shares(span, scatters)
            if axes is not None:
                scatters = axes @ symmetric(scatters) @ axes.T
            out = factors[part] if axes is None else np.zeros(scatters.shape)
            singular = lapack.invert_classes(
                parts, scatters, shares[part], out, log_determinants[part]
            )
            if axes is not None:
                np.matmul(out, axes, out=factors[part])
            if self.temperature is not None:
                return singular, None
            return singular, np.tensordot(present[part] * shares[part, 0], scatters, 1)

        def collect(span: range, found: tuple[int | None, Floats | None]) -> None:
            if found[0] is not None:
                raise self._singular(span[found[0]])
            if found[1] is not None:
                np.add(mean_scatter, found[1], out=mean_scatter)

        class_seconds = 1e-6 + 4e-9 * d**2 + 2e-11 * d**3
        tasks = spans(k, max(int(CLASS_TASK_SECONDS / class_seconds), 1))
        run_tasks(solve, tasks, n_threads, k * class_seconds, collect)
        if (temperature := self.temperature) is None:
            mean_shares, of_mean = np.append(1, present @ shares[:, 1:])[None], np.zeros(1)
            lapack.invert_classes(
                parts, mean_scatter, mean_shares, np.zeros(mean_scatter.shape), of_mean
            )
            temperature = self._automatic_temperature(of_mean[0] - present @ log_determinants)
        whitening = self.whitener.units.whitening
        log_determinants -= 2 * np.log(whitening[whitening > 0]).sum()
        factors[moments.counts == 0] = 0
        return QuadraticSolution(
            *self.problem.tempered(temperature),
            moments.shift,
            moments.remainder,
            factors,
            log_determinants,
            self.pooling,
            np.array(self.shrinkage),
            moments.counts,
        )

    def _automatic_temperature(self, unlikeness: float) -> float:
        """Given ln|the mean of the classes' covariances|, less the mean of their logarithms."""
        offsets, p = self.problem.offsets, self.whitener.units.n_ordinary
        weights = self.whitener.solve(offsets)
        return lapack.temperature_of_means(self.counts, p, offsets, weights, 4 * unlikeness)

    def _singular(self, code: int) -> ValueError:
        """Not fitted, since more rows may yet come."""
        return NotFittedError(
            f"The covariance of class {show_labels(self.moments.classes[[code]])[1:-1]} is "
            f"singular: its {self.problem.counts.rows[code]:g} rows do not spread over all "
            f"{self.problem.units.n_ordinary} features that vary. Set pooling='auto', or give "
            "pooling or shrinkage a value above 0."
        )

    def covariances(self) -> Floats:
        """After pooling and shrinkage, in the features' own units; NaN for a class without rows."""
        whitening, ordinary = self.whitener.units.whitening, self.whitener.units.scale > 0
        kept = np.flatnonzero(whitening)
        matrices = np.full((len(self.pooling), *self.pooled.shape), np.nan)
        for code in np.flatnonzero(self.moments.counts).tolist():
            scatters = class_scatters(self.moments, span := range(code, code + 1))
            own, borrowed, ridge = self._shares(span, scatters)[0]
            mixed = own * scatters[0] + borrowed * self.pooled
            matrices[code] = symmetric(mixed * ordinary * ordinary[:, None])
            matrices[code, kept, kept] += np.where(ordinary, ridge, 1)[kept] / whitening[kept] ** 2
        return matrices

    def _class_covariances(self) -> ClassCovariances:
        whitener = self.whitener
        scale, whitening, *_ = whitener.units
        if not isinstance(whitener, Spectral) or whitener.other_gain:
            return ClassCovariances(self.pooled, np.ones(len(scale)), self.least, scale, whitening)

        # The pooled covariance is singular. No class varies in a direction that it drops, and in
        # one that separates classes each takes the variance that the pooled model gave it.
        separating: Indices = whitener.units.separating
        apart = np.zeros((len(separating), len(scale)))
        apart[np.arange(len(separating)), separating] = whitening[separating]
        axes = np.concatenate([*(basis * scale for basis, _ in whitener.bases), apart])
        variances = np.concatenate(
            [*(gains**-2 for _, gains in whitener.bases), np.ones(len(apart))]
        )
        varying = np.arange(len(axes)) < len(whitener.bases[0][0])
        pooled = axes @ symmetric(self.pooled) @ axes.T
        return ClassCovariances(
            pooled, variances, 1e-13 * variances, varying.astype(float), np.ones(len(axes)), axes
        )


def class_scatters(moments: Moments, classes: range) -> Floats:
    within = moments.within.of_classes(np.arange(classes.start, classes.stop))
    return within.matrices(len(classes), 1)

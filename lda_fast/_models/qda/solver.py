"""From per-class Moments to a covariance for each class, drawn toward the pooled one."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lda_fast._common import Floats, Indices, Realigned, spans
from lda_fast._core.problem import Problem, RowCounts, System
from lda_fast._core.settings import Estimate, Rule
from lda_fast._core.whiten import Spectral, Spectrum, whitener_for
from lda_fast._input import show_labels
from lda_fast._kernels.core import ROUNDING, ridge_for
from lda_fast._kernels.tuning import CLASS_TASK_SECONDS
from lda_fast._runtime.blas import lapack
from lda_fast._runtime.errors import NotFittedError
from lda_fast._runtime.threads import run_tasks
from lda_fast._sums.moments import Moments
from lda_fast._sums.products import symmetric


class ClassCovariances(NamedTuple):
    """What the classes' covariances are made of, in coordinates that the pooled model keeps."""

    pooled: Floats  # the upper triangle of the pooled scatter
    ridge: Floats  # added to the diagonal once it is standardised
    least: Floats  # a standardised variance up to this is rounding
    scale: Floats  # standardises a scatter
    whitening: Floats  # standardises a row
    axes: Floats | None = None  # the coordinates as rows, if they are not the features


@dataclass(frozen=True, eq=False, repr=False)
class QuadraticSolution(Realigned):
    """Class c's squared distance is |factors[c] (x - means[c] - remainders[c])|^2."""

    priors: Floats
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
        self.problem, self.moments = problem, problem.moments
        system = problem.system(n_threads)
        self.whitener = whitener_for(system, problem.settings.shrinkage, n_threads)
        self.pooled = system.scatter.matrices(1, n_threads)[0]
        self.divisor, self.divisors = system.divisor, np.zeros(len(problem.priors))
        for code in np.flatnonzero(self.moments.counts).tolist():
            counts = RowCounts.of(self.moments, slice(code, code + 1))
            if counts.spread or problem.settings.covariance == Estimate.MLE:
                self.divisors[code] = counts.divisor(problem.settings.covariance)
        self.pooling = np.where(self.divisors > 0, _pooling(problem, system), 1.0)

    def _shares(self) -> Floats:
        """For each class, what to multiply its own scatter by, and the pooled one."""
        own = (1 - self.pooling) / np.where(self.divisors > 0, self.divisors, 1)
        kept = 1 - self.whitener.shrinkage
        return kept * np.column_stack([own, self.pooling / self.divisor])

    def solution(self, n_threads: int) -> QuadraticSolution:
        moments, (k, d) = self.moments, self.problem.offsets.shape
        parts, shares = self._class_covariances(), self._shares()
        factors, log_determinants = np.zeros((k, len(parts.scale), d)), np.zeros(k)
        singular: list[int] = []

        def solve(span: range) -> None:
            part, axes = slice(span.start, span.stop), parts.axes
            scatters = class_scatters(moments, span)
            if axes is not None:
                scatters = axes @ symmetric(scatters) @ axes.T
            out = factors[part] if axes is None else np.zeros(scatters.shape)
            found = lapack.invert_classes(
                parts, scatters, shares[part], out, log_determinants[part]
            )
            if found is not None:
                singular.append(span[found])
            elif axes is not None:
                np.matmul(out, axes, out=factors[part])

        class_seconds = 1e-6 + 4e-9 * d**2 + 2e-11 * d**3
        tasks = spans(k, max(int(CLASS_TASK_SECONDS / class_seconds), 1))
        run_tasks(solve, tasks, n_threads, k * class_seconds)
        if singular:
            raise self._singular(min(singular))
        whitening = self.whitener.whitening
        log_determinants -= 2 * np.log(whitening[whitening > 0]).sum()
        factors[moments.counts == 0] = 0
        return QuadraticSolution(
            self.problem.priors,
            moments.shift,
            moments.remainder,
            factors,
            log_determinants,
            self.pooling,
            np.array(self.whitener.shrinkage),
            moments.counts,
        )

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
        whitening, ordinary = self.whitener.whitening, self.problem.units.scale > 0
        kept = np.flatnonzero(whitening)
        ridge = np.where(ordinary, self._ridge(), 1)[kept] / whitening[kept] ** 2
        matrices = np.empty((len(self.pooling), *self.pooled.shape))
        for code, (own, borrowed) in enumerate(self._shares()):
            mixed = own * class_scatters(self.moments, range(code, code + 1))[0]
            mixed += borrowed * self.pooled
            matrices[code] = symmetric(mixed * ordinary * ordinary[:, None])
        matrices[:, kept, kept] += ridge
        matrices[self.moments.counts == 0] = np.nan
        return matrices

    def _ridge(self) -> float:
        """What shrinkage adds to the standardised variance of each ordinary feature."""
        problem, whitener = self.problem, self.whitener
        scale = whitener.whitening * (problem.units.scale > 0)
        trace = float((self.pooled.diagonal() * scale * scale).sum()) / self.divisor
        p = problem.units.n_ordinary
        return ridge_for(whitener.shrinkage, trace, p) if problem.counts.spread else 1

    def _class_covariances(self) -> ClassCovariances:
        problem, whitener = self.problem, self.whitener
        ordinary, whitening = problem.units.scale > 0, whitener.whitening
        scale, ridge = whitening * ordinary, self._ridge()
        if not isinstance(whitener, Spectral) or whitener.other_gain:
            least = (ROUNDING * problem.moments.spread.magnitude * scale) ** 2
            return ClassCovariances(
                self.pooled, np.where(ordinary, ridge, 1.0), least, scale, whitening
            )

        # The pooled covariance is singular. No class varies in a direction that it drops, and in
        # one that separates classes each takes the variance that the pooled model gave it.
        separating: Indices = problem.units.separating
        apart = np.zeros((len(separating), len(scale)))
        apart[np.arange(len(separating)), separating] = whitening[separating]
        axes = np.concatenate([*(basis * scale for basis, _ in whitener.bases), apart])
        variances = np.concatenate(
            [*(gains**-2 for _, gains in whitener.bases), np.ones(len(apart))]
        )
        varying = np.arange(len(axes)) < len(whitener.bases[0][0])
        pooled = axes @ symmetric(self.pooled) @ axes.T
        ridges = np.where(varying, ridge, variances)
        return ClassCovariances(
            pooled, ridges, 1e-13 * variances, varying.astype(float), np.ones(len(axes)), axes
        )


def _pooling(problem: Problem, system: System) -> Floats | float:
    pooling, p = problem.settings.pooling, problem.units.n_ordinary
    if pooling is not Rule.AUTO:
        return float(pooling or 0)
    rows = problem.counts.rows
    if problem.counts.spread and problem.counts.freedom < p:  # then repeated rows show in the rank
        rows = Spectrum(system.in_units_for(Rule.OAS)).effective_rows()
    shares: Floats = p / np.maximum(np.maximum(rows, 1) - 1 + p, 1)
    return shares


def class_scatters(moments: Moments, classes: range) -> Floats:
    within = moments.within.of_classes(np.arange(classes.start, classes.stop))
    return within.matrices(len(classes), 1)

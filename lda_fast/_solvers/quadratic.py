"""From per-class Moments to a covariance for each class, drawn toward the pooled one."""

from typing import NamedTuple

import numpy as np

from lda_fast._common import Floats, Indices, spans
from lda_fast._input import show_labels
from lda_fast._kernels.solve.rules import ROUNDING, ridge_for
from lda_fast._kernels.tuning import CLASS_TASK_SECONDS
from lda_fast._runtime.blas import lapack
from lda_fast._runtime.errors import NotFittedError
from lda_fast._runtime.machine import require_memory
from lda_fast._runtime.threads import run_tasks
from lda_fast._solvers.problem import Problem
from lda_fast._solvers.settings import Covariance, Rule
from lda_fast._solvers.solution import QuadraticSolution
from lda_fast._solvers.system import Sample, System
from lda_fast._solvers.whiten import Spectral, Spectrum, Triangular, Whitener, whitener_for
from lda_fast._sums.moments import Moments
from lda_fast._sums.products import add_outer_products, symmetric


class Blend(NamedTuple):
    """What the classes' covariances are made of, in coordinates that the pooled model keeps."""

    pooled: Floats  # the upper triangle of the pooled scatter
    ridge: Floats  # added to the diagonal once it is standardised
    least: Floats  # a standardised variance up to this is rounding
    scale: Floats  # standardises a scatter
    whitening: Floats  # standardises a row
    axes: Floats | None = None  # the coordinates as rows, if they are not the features


def require_classes(k: int, d: int) -> None:
    # The scatters, the factors, and those packed for the kernel and copied for it.
    require_memory(
        3 * k * d * d,
        lambda: f"QDA, with a {d:,} x {d:,} covariance for each of {k:,} classes,",
        "Use fewer features, such as those of LDA's transform, or use LDA.",
    )


class QuadraticSolver:
    """Solves for any pooling, given the pooled model's features and amount of shrinkage."""

    def __init__(self, problem: Problem, n_threads: int) -> None:
        self.problem, self.moments = problem, problem.moments
        require_classes(*problem.offsets.shape)
        system = problem.pooled_system(n_threads)
        self.whitener = whitener_for(system, problem.settings.shrinkage, n_threads)
        self.system = system.as_matrix(n_threads)
        self.seen = np.flatnonzero(self.moments.counts)
        self.divisors = np.zeros(len(problem.priors))
        for code in self.seen:
            sample = Sample.of(self.moments, np.array([code]))
            if sample.spread or problem.settings.covariance == Covariance.MLE:
                self.divisors[code] = sample.divisor(problem.settings.covariance)
        self.pooling = np.where(self.divisors > 0, _pooling(problem, system), 1.0)

    def _shares(self) -> Floats:
        """For each class, what to multiply its own scatter by, and the pooled one."""
        own = (1 - self.pooling) / np.where(self.divisors > 0, self.divisors, 1)
        kept = 1 - self.whitener.shrinkage
        return kept * np.column_stack([own, self.pooling / self.system.divisor])

    def solution(self, n_threads: int) -> QuadraticSolution:
        moments, (k, d) = self.moments, self.problem.offsets.shape
        blend, shares = _blend(self.problem, self.system, self.whitener), self._shares()
        factors, log_determinants = np.zeros((k, len(blend.scale), d)), np.zeros(k)
        singular: list[int] = []

        def solve(span: range) -> None:
            part, axes = slice(span.start, span.stop), blend.axes
            scatters = class_scatters(moments, span)
            if axes is not None:
                scatters = axes @ symmetric(scatters) @ axes.T
            out = factors[part] if axes is None else np.zeros(scatters.shape)
            found = lapack.invert_classes(
                blend, scatters, shares[part], out, log_determinants[part]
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
        whitening = _whitening(self.whitener)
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
            f"singular: its {self.problem.sample.rows[code]:g} rows do not spread over all "
            f"{self.problem.units.n_ordinary} features that vary. Set pooling='auto', or give "
            "pooling or shrinkage a value above 0."
        )

    def covariances(self) -> Floats:
        """After pooling and shrinkage, in the features' own units; NaN for a class without rows."""
        system, whitening = self.system, _whitening(self.whitener)
        assert system.matrix is not None
        ordinary, kept = system.units.scale > 0, np.flatnonzero(whitening)
        ridge = np.where(ordinary, _ridge(system, self.whitener), 1)[kept] / whitening[kept] ** 2
        matrices = np.empty((len(self.pooling), *system.matrix.shape))
        for code, (own, borrowed) in enumerate(self._shares()):
            mixed = own * class_scatters(self.moments, range(code, code + 1))[0]
            mixed += borrowed * system.matrix
            matrices[code] = symmetric(mixed * ordinary * ordinary[:, None])
        matrices[:, kept, kept] += ridge
        matrices[self.moments.counts == 0] = np.nan
        return matrices


def _pooling(problem: Problem, system: System) -> Floats | float:
    pooling, p = problem.settings.pooling, problem.units.n_ordinary
    if pooling is not Rule.AUTO:
        return float(pooling or 0)
    rows = problem.sample.rows
    if problem.sample.spread and problem.sample.freedom < p:  # then repeated rows show in the rank
        rows = Spectrum(system.in_units_for(Rule.OAS)).effective_rows()
    shares: Floats = p / np.maximum(np.maximum(rows, 1) - 1 + p, 1)
    return shares


def class_scatters(moments: Moments, classes: range) -> Floats:
    if moments.gram is not None:
        return moments.gram[classes.start : classes.stop]
    assert moments.factor is not None
    scatters = np.zeros((len(classes), moments.n_features, moments.n_features))
    for scatter, code in zip(scatters, classes, strict=True):
        add_outer_products(scatter, moments.factor[moments.owners == code], 1)
    return scatters


def _whitening(whitener: Whitener) -> Floats:
    if isinstance(whitener, Triangular):
        return whitener.whitening
    assert isinstance(whitener, Spectral)
    return whitener.units.whitening


def _ridge(system: System, whitener: Whitener) -> float:
    """What shrinkage adds to the standardised variance of each ordinary feature."""
    assert system.matrix is not None
    scale = _whitening(whitener) * (system.units.scale > 0)
    trace = float((system.matrix.diagonal() * scale * scale).sum()) / system.divisor
    p = system.units.n_ordinary
    return ridge_for(whitener.shrinkage, trace, p) if system.sample.spread else 1


def _blend(problem: Problem, system: System, whitener: Whitener) -> Blend:
    assert system.matrix is not None
    ordinary, whitening = system.units.scale > 0, _whitening(whitener)
    scale, ridge = whitening * ordinary, _ridge(system, whitener)
    if not isinstance(whitener, Spectral) or whitener.other_gain:
        least = (ROUNDING * problem.moments.spread.magnitude * scale) ** 2
        return Blend(system.matrix, np.where(ordinary, ridge, 1.0), least, scale, whitening)

    # The pooled covariance is singular. No class varies in a direction that it drops, and in one
    # that separates classes each takes the variance that the pooled model gave it.
    separating: Indices = system.units.separating
    apart = np.zeros((len(separating), len(scale)))
    apart[np.arange(len(separating)), separating] = whitening[separating]
    axes = np.concatenate([*(basis * scale for basis, _ in whitener.bases), apart])
    variances = np.concatenate([*(gains**-2 for _, gains in whitener.bases), np.ones(len(apart))])
    varying = np.arange(len(axes)) < len(whitener.bases[0][0])
    pooled = axes @ symmetric(system.matrix) @ axes.T
    ridges = np.where(varying, ridge, variances)
    return Blend(pooled, ridges, 1e-13 * variances, varying.astype(float), np.ones(len(axes)), axes)

"""From per-class Moments to a covariance for each class, drawn toward the pooled one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import call
from typing import NamedTuple

import numpy as np

from lda_fast._common import Floats, Indices, spans
from lda_fast._core.problem import BaseSolution, Problem
from lda_fast._core.temperature import pooled_temperature
from lda_fast._core.whiten import Spectral
from lda_fast._input import show_labels
from lda_fast._kernels.core import (
    known_temperature,
)
from lda_fast._kernels.tuning import CLASS_TASK_SECONDS
from lda_fast._models.qda.mixture import Mixture
from lda_fast._runtime.blas import lapack
from lda_fast._runtime.errors import NotFittedError
from lda_fast._runtime.threads import run_tasks
from lda_fast._sums.moments import Moments
from lda_fast._sums.products import symmetric


class ClassCovariances(NamedTuple):
    """What the classes' covariances are made of, in coordinates that the pooled model keeps."""

    pooled: Floats  # the upper triangle of the pooled scatter
    fixed: Floats  # every class's standardised variance where the scale is 0
    least: Floats  # a standardised variance up to this is rounding
    scale: Floats  # standardises a scatter
    whitening: Floats  # standardises a row
    axes: Floats | None = None  # the coordinates as rows, if they are not the features

    def turned(self, scatters: Floats) -> Floats:
        """From the features into these coordinates."""
        return scatters if self.axes is None else self.axes @ symmetric(scatters) @ self.axes.T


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
    """Inverts the covariances that a mixture describes."""

    def __init__(self, problem: Problem, n_threads: int) -> None:
        self.problem, self.moments, self.mixture = (
            problem,
            problem.moments,
            Mixture(problem, n_threads),
        )
        self.whitener = self.mixture.whitener

    def solution(self, n_threads: int) -> QuadraticSolution:
        problem, moments, (k, d) = self.problem, self.moments, self.problem.offsets.shape
        parts, shares, each = (
            self._class_covariances(),
            self.mixture.shares,
            (moments.counts > 0) / problem.k,
        )
        factors, log_determinants = np.zeros((k, len(parts.scale), d)), np.zeros(k)
        singular, of_mean = list[int](), list[float]()

        def invert(span: range) -> None:
            if singular and min(singular) < span.start:
                return
            part, scatters = (
                slice(span.start, span.stop),
                parts.turned(class_scatters(moments, span)),
            )
            out = factors[part] if parts.axes is None else np.zeros(scatters.shape)
            found = lapack.invert_classes(
                parts, scatters, shares[part], out, log_determinants[part]
            )
            if found is not None:
                singular.append(span[found])
            elif parts.axes is not None:
                np.matmul(out, parts.axes, out=factors[part])

        def measure_mean() -> None:
            scatter = parts.turned(moments.within.mixed(each * shares[:, 0]))
            of_mean.append(
                lapack.log_determinant(parts, scatter, np.append(1, each @ shares[:, 1:]))
            )

        class_seconds = 1e-6 + 4e-9 * d**2 + 2e-11 * d**3
        tasks: list[Callable[[], None]] = [
            partial(invert, span)
            for span in spans(k, max(int(CLASS_TASK_SECONDS / class_seconds), 1))
        ]
        temperature = known_temperature(problem.settings.temperature, self.whitener.shrinkage)
        run_tasks(
            call, [measure_mean] * (temperature is None) + tasks, n_threads, k * class_seconds
        )
        if singular:
            raise self._singular(min(singular))
        if temperature is None:
            # Classes lie the farther apart, the more their covariances differ.
            added, weights = (
                4 * (of_mean[0] - float(each @ log_determinants)),
                self.whitener.solve(problem.offsets),
            )
            temperature = pooled_temperature(problem, self.whitener, weights, n_threads, added)
        whitening = self.whitener.units.whitening
        log_determinants -= 2 * np.log(whitening[whitening > 0]).sum()
        factors[moments.counts == 0] = 0
        return QuadraticSolution(
            *problem.tempered(temperature),
            moments.shift,
            moments.remainder,
            factors,
            log_determinants,
            self.mixture.pooling,
            np.array(self.mixture.shrinkage),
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
        whitening, ordinary = self.whitener.units.whitening, self.whitener.units.scale > 0
        kept = np.flatnonzero(whitening)
        matrices = np.full((len(self.moments.counts), *self.mixture.pooled.shape), np.nan)
        for code in np.flatnonzero(self.moments.counts).tolist():
            own, borrowed, ridge = self.mixture.shares[code]
            mixed = own * class_scatters(self.moments, range(code, code + 1))[0]
            mixed += borrowed * self.mixture.pooled
            matrices[code] = symmetric(mixed * ordinary * ordinary[:, None])
            matrices[code, kept, kept] += np.where(ordinary, ridge, 1)[kept] / whitening[kept] ** 2
        return matrices

    def _class_covariances(self) -> ClassCovariances:
        whitener, pooled, least = self.whitener, self.mixture.pooled, self.mixture.least
        scale, whitening, *_ = whitener.units
        if not isinstance(whitener, Spectral) or whitener.other_gain:
            return ClassCovariances(pooled, np.ones(len(scale)), least, scale, whitening)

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
        pooled = axes @ symmetric(pooled) @ axes.T
        return ClassCovariances(
            pooled, variances, 1e-13 * variances, varying.astype(float), np.ones(len(axes)), axes
        )


def class_scatters(moments: Moments, classes: range) -> Floats:
    within = moments.within.of_classes(np.arange(classes.start, classes.stop))
    return within.matrices(len(classes), 1)

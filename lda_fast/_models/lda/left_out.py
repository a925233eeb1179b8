"""Each row's likelihoods under the model of all the other rows, in closed form."""

from functools import partial
from typing import Any

import numpy as np

from lda_fast._common import Array, Floats
from lda_fast._core.fitted import LEAST_REMAINDER, Fitted
from lda_fast._core.predictor import Method
from lda_fast._core.problem import Problem
from lda_fast._input import Codes, Table, matrix_table
from lda_fast._kernels.core import units_of
from lda_fast._models.lda.solver import LinearSolver
from lda_fast._runtime.blas import with_blas


def has_closed_form(solver: LinearSolver) -> bool:
    """Whether the model is unshrunk and of full rank, also with a row less."""
    problem, settings = solver.problem, solver.problem.settings
    k, d = problem.offsets.shape
    return problem.is_unshrunk_without_a_row() and settings.rank in (None, min(k - 1, d))


def left_out(fit: Fitted[Any], n_threads: int, rows: Table, own: Codes) -> tuple[Floats, Array]:
    """A `LeftOut`.

    Without row x the scatter loses g r r', where r = x - a, a is the mean that the scatter is
    taken about, and g = m / (m - 1) for the m rows in that mean. With f the divisor of S,
    Sherman and Morrison give the squared length of any v under the new covariance:

        (f - 1) / f  (v' S^-1 v + g (r' S^-1 v)^2 / (f - g r' S^-1 r))
    """
    values = rows.values(range(rows.n_rows))
    distances = fit.predictor(Method.MAHALANOBIS, n_threads).apply(
        Method.MAHALANOBIS, matrix_table(values), n_threads
    )

    def downdate(solver: LinearSolver) -> tuple[Floats, Array]:
        problem, counts = solver.problem, solver.problem.moments.counts
        divisor = problem.counts.divisor(fit.settings.covariance)
        growth = counts[own] / (counts[own] - 1)
        if fit.settings.covariance == "total":
            anchors = counts @ problem.offsets / problem.n
            gain = np.full(len(own), problem.n / (problem.n - 1))
        else:
            anchors, gain = problem.offsets[own], growth
        # Separating features have no part in the scatter.
        residuals = (values - problem.centre - anchors) * (problem.units.scale > 0)
        solved = solver.whitener.solve(residuals)
        lengths = np.einsum("nd,nd->n", solved, residuals)
        # r' S^-1 (x - mean), for every class's mean
        products = (lengths + (solved * anchors).sum(axis=1))[:, None] - solved @ problem.offsets.T
        remainder = 1 - gain * lengths / divisor
        squares = distances + products**2 * (gain / (divisor * remainder))[:, None]
        squares[np.arange(len(own)), own] *= growth**2  # its own class's mean moves away
        squares *= (divisor - 1) / divisor
        squares += _separating_change(problem, own, (divisor - 1) / divisor)
        return -squares / 2, ~(remainder >= LEAST_REMAINDER) | (counts[own] == 1)

    moments = fit.stream.settled
    work = values.size * (min(moments.within.n_rows, values.shape[1]) + len(moments.classes))
    return with_blas(partial(fit.solving, downdate, n_threads), work)


def _separating_change(problem: Problem, own: Codes, rescaling: float) -> Floats:
    """What to add to squared distances that were all rescaled, up to a term for each row.

    A separating feature's variance goes by the number of rows, not by the divisor.
    """
    moments, counts = problem.moments, problem.counts._replace(n=problem.counts.n - 1)
    parts = moments.shift, moments.remainder
    fewer = units_of(counts, moments.spread, *parts, moments.all_float32)[1]
    separating = problem.units.separating
    whitening = problem.units.whitening[separating]
    means = problem.offsets[:, separating] * whitening
    weighted = means * ((fewer[separating] / whitening) ** 2 - rescaling)
    change: Floats = (weighted * means).sum(axis=1) - 2 * means[own] @ weighted.T
    return change

"""Each row's likelihoods under the textbook's QDA of all the other rows, in closed form."""

from typing import Any

import numpy as np

from lda_fast._common import Array, Floats, quietly
from lda_fast._core.fitted import LEAST_REMAINDER, Fitted
from lda_fast._core.predictor import Method
from lda_fast._core.settings import Estimate
from lda_fast._core.whiten import Triangular
from lda_fast._input import Codes, Table
from lda_fast._models.qda.solver import QuadraticSolver


def has_closed_form(solver: QuadraticSolver) -> bool:
    """Whether each class's covariance is its own alone, also with a row less."""
    problem = solver.problem
    return (
        problem.settings.pooling == 0
        and problem.is_unshrunk_without_a_row()
        and problem.moments.counts.min() > 2
        and isinstance(solver.whitener, Triangular)
        and not len(problem.units.separating)
    )


@quietly  # the rows that cannot be trusted may have anything
def left_out(
    fit: Fitted[Any], n_threads: int, p: int, rows: Table, own: Codes
) -> tuple[Floats, Array]:
    """A `LeftOut`, for p features that vary. Only the row's own class changes.

    Its scatter loses g r r', where r is the row less the mean of its m rows, and g = m / (m - 1).
    With f the scatter's divisor and D = r' S^-1 r, that leaves 1 - g D / f of its determinant.
    """
    solution, at = fit.result("solution", n_threads), (np.arange(len(own)), own)
    rows.float32 = False
    squares = fit.predictor(Method.MAHALANOBIS, n_threads).apply(
        Method.MAHALANOBIS, rows, n_threads
    )
    divisors = solution.counts - (fit.settings.covariance is not Estimate.MLE)
    growth, rescaling = solution.counts / (solution.counts - 1), (divisors - 1) / divisors
    remainder = 1 - (growth / divisors)[own] * squares[at]
    squares[at] *= (rescaling * growth**2)[own] / remainder
    squares[at] += np.log(remainder) - p * np.log(rescaling)[own]
    squares += solution.log_determinants
    return squares / -2, ~(remainder >= LEAST_REMAINDER)

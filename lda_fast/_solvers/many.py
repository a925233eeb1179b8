"""Solving many pooled models side by side."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lda_fast._common import Array, Floats, Indices
from lda_fast._kernels.input.stacks import StackedLinear, StackedSums
from lda_fast._kernels.tuning import (
    FACTOR_PRODUCT_SECONDS,
    LONGEST_MODEL_SECONDS,
    MODEL_SOLVE_SECONDS,
    SERIAL_BLAS_WORK,
)
from lda_fast._runtime.blas import lapack, with_blas
from lda_fast._runtime.progress import Advance
from lda_fast._runtime.rounds import rounds
from lda_fast._solvers.problem import Problem
from lda_fast._solvers.settings import Settings, Target
from lda_fast._solvers.solution import Solution
from lda_fast._solvers.system import ESTIMATES, rule_of
from lda_fast._sums.stacked import StackedMoments

if TYPE_CHECKING:
    from lda_fast._kernels.many.model_solve import LinearMethod


def linear_method(
    settings: Settings, classes: Array, n_features: int, all_float32: bool
) -> "LinearMethod | None":
    """Check the settings. None if only `LinearSolver` can solve with them."""
    settings.check(classes, n_features)
    if settings.rank is not None:
        return None
    k = len(classes)
    priors = settings.prior_weights(k)
    return lapack.LinearMethod(
        k,
        n_features,
        rule_of(settings.shrinkage),
        ESTIMATES.index(settings.covariance),
        settings.shrink_to == Target.IDENTITY,
        priors,
        all_float32,
    )


class StackedSolution(NamedTuple):
    """Model m scores (x - centre[m]) weights[m]' + bias[m]."""

    centre: Floats  # (models, d); 0 in a feature that has no weight
    weights: Floats  # (models, k, d)
    bias: Floats  # (models, k); -inf for a class that is left out
    shrinkage: Floats  # (models,)

    @staticmethod
    def empty(size: int, k: int, d: int) -> "StackedSolution":
        return StackedSolution._make(np.empty((size, *own)) for own in [(d,), (k, d), (k,), ()])

    def take(self, models: Indices) -> "StackedSolution":
        return StackedSolution._make(part[models] for part in self)

    def at(self, place: int, problem: Problem) -> Solution:
        """The whole solution of one model, whose problem this is."""
        centre, weights, bias, shrinkage = (part[place, ...] for part in self)
        centre = np.where(problem.deviation == 0, problem.centre, centre)
        return Solution(centre, problem.deviation, problem.priors, weights, bias, shrinkage)

    def put(self, place: int, solution: Solution) -> None:
        self.centre[place] = np.where(solution.deviation == 0, 0, solution.centre)
        self.weights[place], self.bias[place] = solution.weights, solution.bias
        self.shrinkage[place] = solution.shrinkage


def model_seconds(k: int, d: int) -> float:
    """Roughly how long a regular model takes to solve on one core."""
    return MODEL_SOLVE_SECONDS + FACTOR_PRODUCT_SECONDS * d * d * (d + 6 * k + 200)


def solve_regular(
    sums: StackedMoments,
    settings: Settings,
    solution: StackedSolution,
    n_threads: int,
    advance: Advance,
) -> Indices:
    """Solve side by side the models that need no Python. Returns the others."""
    size, k, d = solution.weights.shape
    method = linear_method(settings, sums.classes, d, sums.all_float32)
    seconds = model_seconds(k, d)
    if method is None or seconds > LONGEST_MODEL_SECONDS:
        return np.arange(size)
    arrays, others = (StackedSums(sums), StackedLinear(solution)), [np.zeros(0, np.intp)]
    for models in rounds(size, seconds, n_threads):
        solve = partial(lapack.solve_models, method, *arrays, models, len(models) * seconds)
        # However small the models: BLAS would start threads to divide many classes' rows.
        others.append(with_blas(partial(solve, n_threads), SERIAL_BLAS_WORK))
        if advance is not None:
            advance(len(models) - len(others[-1]))
    return np.concatenate(others)

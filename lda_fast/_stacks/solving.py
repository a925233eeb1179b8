"""Solving a stack's models: side by side in a kernel, or else by their ordinary solver."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lda_fast._common import Array, Floats, Indices, numbered
from lda_fast._core.problem import Problem, Solution
from lda_fast._core.settings import Settings
from lda_fast._kernels.core import StackedLinear, StackedSums
from lda_fast._kernels.tuning import (
    FACTOR_PRODUCT_SECONDS,
    LONGEST_MODEL_SECONDS,
    MODEL_SOLVE_SECONDS,
    SERIAL_BLAS_WORK,
    SHORTEST_SHARED_SECONDS,
)
from lda_fast._runtime.blas import lapack, with_blas
from lda_fast._runtime.progress import Advance, progress
from lda_fast._runtime.threads import rounds, run_tasks
from lda_fast._stacks.fitting import Stacked, model_at
from lda_fast._stacks.input import naming
from lda_fast._stacks.moments import StackedMoments

if TYPE_CHECKING:
    from lda_fast._kernels.lapack import LinearSettings

# What the kernel applies, or has no need of. Any other setting leaves the models to Python.
_KNOWN = (
    *("priors", "prior_labels", "costs", "cost_labels"),
    *("shrinkage", "shrink_to", "covariance", "n_components", "temperature"),
)


def kernel_settings(
    settings: Settings, classes: Array, d: int, all_float32: bool
) -> "LinearSettings | None":
    """Check the settings. None if the kernel cannot solve with them."""
    settings.check(classes, d)
    if settings.differs_beyond(Settings(), *_KNOWN):
        return None
    k = len(classes)
    return lapack.LinearSettings(settings, k, d, settings.prior_weights(k), all_float32)


class StackedSolution(NamedTuple):
    """Model m scores (x - centre[m]) weights[m]' + bias[m]."""

    centre: Floats  # (models, d); 0 in a feature that has no weight
    weights: Floats  # (models, k, d)
    bias: Floats  # (models, k); -inf for a class that is left out
    shrinkage: Floats  # (models,)
    temperature: Floats  # the same

    @staticmethod
    def empty(size: int, k: int, d: int) -> "StackedSolution":
        return StackedSolution._make(np.empty((size, *own)) for own in [(d,), (k, d), (k,), (), ()])

    def take(self, models: Indices) -> "StackedSolution":
        return StackedSolution._make(part[models] for part in self)

    def at(self, place: int, problem: Problem) -> Solution:
        """The whole solution of one model, whose problem this is."""
        centre, weights, bias, shrinkage, temperature = (part[place, ...] for part in self)
        centre = np.where(problem.deviation == 0, problem.centre, centre)
        base = problem.tempered(float(temperature))
        return Solution(*base, centre, problem.deviation, weights, bias, shrinkage)

    def put(self, place: int, solution: Solution) -> None:
        self.centre[place] = np.where(solution.deviation == 0, 0, solution.centre)
        self.weights[place], self.bias[place] = solution.weights, solution.bias
        self.shrinkage[place], self.temperature[place] = solution.shrinkage, solution.temperature


def model_seconds(k: int, d: int) -> float:
    """Roughly how long a regular model takes to solve on one core."""
    return MODEL_SOLVE_SECONDS + FACTOR_PRODUCT_SECONDS * d * d * (d + 6 * k + 200)


def _solve_regular(
    sums: StackedMoments,
    settings: Settings,
    solution: StackedSolution,
    n_threads: int,
    advance: Advance,
) -> Indices:
    """Solve side by side the models that need no Python. Returns the others."""
    size, k, d = solution.weights.shape
    kernel = kernel_settings(settings, sums.classes, d, sums.all_float32)
    seconds = model_seconds(k, d)
    if kernel is None or seconds > LONGEST_MODEL_SECONDS:
        return numbered(size)
    arrays, others = (StackedSums(sums), StackedLinear(solution)), [np.zeros(0, np.intp)]
    for models in rounds(size, seconds, n_threads):
        solve = partial(lapack.solve_models, kernel, *arrays, models, len(models) * seconds)
        # However small the models: BLAS would start threads to divide many classes' rows.
        others.append(with_blas(partial(solve, n_threads), SERIAL_BLAS_WORK))
        if advance is not None:
            advance(len(models) - len(others[-1]))
    return np.concatenate(others)


def _solve_each(
    stack: Stacked, models: list[int], out: StackedSolution | None, n_threads: int, advance: Advance
) -> None:
    """By the ordinary solver: side by side if that pays, or else each on all the threads."""
    k, d = len(stack.classes), stack.features.n_features
    seconds = model_seconds(k, d)
    side_by_side = (
        out is not None
        and len(models) >= n_threads
        and SHORTEST_SHARED_SECONDS < seconds < LONGEST_MODEL_SECONDS
    )

    def solve(place: int) -> ValueError | None:
        try:
            solution = model_at(stack, place).result("solution", 1 if side_by_side else n_threads)
        except ValueError as error:
            return error
        if out is not None:
            out.put(place, solution)
        return None

    def collect(place: int, error: ValueError | None) -> None:
        """It sees the models in order, so the same one is refused on any number of threads."""
        if error is not None:
            with naming(place, stack.shape):
                raise ValueError(*error.args)
        if advance is not None:
            advance(1)

    if side_by_side:
        run = partial(run_tasks, solve, models, n_threads, len(models) * seconds, collect)
        with_blas(run, d * d * (d + k))
    else:
        run_tasks(solve, models, 1, 0, collect)


def solve_stack(stack: Stacked, n_threads: int, verbose: bool = False) -> StackedSolution | None:
    """Solve every model, or refuse the first that cannot be. Only linear ones have a result."""
    if "solution" not in stack.results:
        size, k, d = len(stack.sums), len(stack.classes), stack.features.n_features
        solution = StackedSolution.empty(size, k, d) if stack.description.side_by_side else None
        with progress(size, verbose, "models") as advance:
            others = numbered(size)
            if isinstance(stack.sums, StackedMoments) and solution is not None:
                others = _solve_regular(stack.sums, stack.settings, solution, n_threads, advance)
            _solve_each(stack, others.tolist(), solution, n_threads, advance)
        stack.results.setdefault("solution", solution)
    found: StackedSolution | None = stack.results["solution"]
    return found

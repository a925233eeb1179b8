"""From per-class Moments to the weights of every two-class model."""

from dataclasses import dataclass

import numpy as np

from lda_fast._common import Floats, Indices, spans
from lda_fast._core.problem import Problem, Solution
from lda_fast._core.settings import Rule, ShrinkTo
from lda_fast._core.temperature import effective_counts
from lda_fast._core.whiten import whitener_for
from lda_fast._kernels.core import known_temperature
from lda_fast._kernels.tuning import (
    GUESSING_CLASSES,
    LEAST_SHARED_PRODUCTS,
    PAIR_TASK_SECONDS,
    SEARCH_COST,
)
from lda_fast._runtime.blas import lapack
from lda_fast._runtime.threads import run_tasks
from lda_fast._sums.covariance import Dense


@dataclass(frozen=True, eq=False, repr=False)
class PairSolution(Solution):
    """One row for each pair of the classes whose prior is not 0."""

    centers: Floats  # (pairs, 2): the two means times the weights
    guess_weights: Floats | None  # a pooled model of those classes, for early-exit voting
    guess_bias: Floats | None


def all_pairs(k: int) -> Indices:
    """(0, 1), (0, 2), ... (k - 2, k - 1)."""
    classes = np.arange(k)
    return np.argwhere(classes[:, None] < classes).copy()


class PairwiseSolver:
    """Solves the pairs of the classes that have a prior."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.active = problem, np.flatnonzero(problem.priors)
        self.kernel, moments = None, problem.moments
        if isinstance(within := moments.within, Dense):
            is_diagonal = problem.settings.shrink_to is ShrinkTo.DIAGONAL
            shrinking = problem.units if is_diagonal else problem.common_units
            parts = moments, problem.offsets, problem.units, shrinking, problem.settings
            self.kernel = lapack.PairSolver(within.scatter, *parts)

    def solve(self, pairs: Indices, weights: Floats, amounts: Floats, centres: Floats) -> None:
        """Fill in each pair's weights, its shrinkage, and its two offsets times those weights."""
        offsets = self.problem.offsets[pairs]
        np.subtract(offsets[:, 0], offsets[:, 1], out=weights)
        if self.kernel is None:
            left = dict.fromkeys(range(len(pairs)), self.problem.settings.shrinkage)
        else:  # it leaves those that are singular
            left = {index: amounts[index] for index in self.kernel.solve(pairs, weights, amounts)}
        for index, shrinkage in left.items():
            whitener = whitener_for(self.problem.system(1, pairs[index]), shrinkage, 1)
            weights[index] = whitener.solve(weights[index][None])
            amounts[index] = whitener.shrinkage
        np.einsum("pd,pcd->pc", weights, offsets, out=centres)

    def solution(self, n_threads: int) -> PairSolution:
        problem, active = self.problem, self.active
        pairs, k, d = active[all_pairs(len(active))], len(active), problem.offsets.shape[1]
        n_pairs = len(pairs)
        weights, amounts, centres = (np.empty((n_pairs, *own)) for own in [(d,), (), (2,)])
        pair_seconds = 1e-6 + 2e-9 * d**2 + 6e-12 * d**3
        if problem.settings.shrinkage in (Rule.AUTO, Rule.IF_NEEDED):
            pair_seconds *= SEARCH_COST

        def solve(span: range) -> None:
            part = slice(span.start, span.stop)
            self.solve(pairs[part], weights[part], amounts[part], centres[part])

        tasks = spans(n_pairs, max(int(PAIR_TASK_SECONDS / pair_seconds), 1))
        holds_gil = (2 * problem.moments.within.n_rows / k) ** 2 * d < LEAST_SHARED_PRODUCTS
        run_tasks(solve, tasks, 1 if holds_gil else n_threads, n_pairs * pair_seconds)

        log_priors = np.log(problem.priors)[pairs]
        bias = log_priors[:, 0] - log_priors[:, 1] - centres.mean(axis=1)
        guess_weights = guess_bias = pooled = None
        if k >= GUESSING_CLASSES:
            pooled = whitener_for(problem.system(n_threads), Rule.OAS, n_threads)
            guess = problem.solution(pooled.solve(problem.offsets), pooled.shrinkage, 1)
            guess_weights, guess_bias = guess.weights[active], guess.bias[active]
        temperature = known_temperature(problem.settings.temperature, amounts.max(initial=0))
        if temperature is None:
            counts, distances = (
                effective_counts(problem, n_threads, pooled),
                centres[:, 0] - centres[:, 1],
            )
            temperature = lapack.temperature_of_pairs(
                counts, problem.n_shrunk, problem.priors, pairs, distances
            )
        return PairSolution(
            *problem.tempered(temperature),
            problem.centre,
            problem.deviation,
            weights,
            bias,
            amounts,
            centres + (weights @ problem.centre)[:, None],
            guess_weights,
            guess_bias,
        )

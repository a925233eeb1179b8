"""All that follows from one inverse of the pooled covariance."""

import copy

import numpy as np

from lda_fast._common import Floats
from lda_fast._core.problem import Problem, Solution, untempered
from lda_fast._core.settings import Settings
from lda_fast._core.temperature import pooled_temperature
from lda_fast._core.whiten import Spectrum, Triangular, Whitener
from lda_fast._models.lda.projection import Projection, SolvedOffsets, gains_from_weights, project
from lda_fast._runtime.matrices import product


class LinearSolver:
    """A problem with its covariance inverted. No result depends on the threads that compute it."""

    def __init__(self, problem: Problem, whitener: Whitener) -> None:
        self.problem, self.whitener = problem, whitener
        self._projection: Projection | None = None
        # The solution and the projection share these, where that is worth keeping them.
        self._solved: SolvedOffsets | None = None
        self._shares_work = isinstance(whitener, Triangular) and gains_from_weights(problem)

    def _solved_offsets(self) -> SolvedOffsets:
        if self._solved is None:
            whitened = self.whitener.whiten(self.problem.offsets)
            self._solved = SolvedOffsets(whitened, self.whitener.lift(whitened))
        return self._solved

    def projection(self, n_threads: int) -> Projection:
        if self._projection is None:
            solved = self._solved_offsets() if self._shares_work else None
            self._projection = project(self.problem, self.whitener, solved)
        return self._projection

    def _times_inverse(self, rows: Floats, n_threads: int) -> Floats:
        """rows S^-1, on the first `rank` axes alone if that is set."""
        if (rank := self.problem.settings.rank) is None:
            return self.whitener.solve(rows)
        axes = self.projection(n_threads).axes[:rank]
        return product(product(rows, axes.T), axes)

    def solution(self, n_threads: int, weights: Floats | None = None) -> Solution:
        """The weights, if they are at hand, are the offsets times S^-1."""
        problem = self.problem
        if weights is None and problem.settings.rank is not None:
            weights = self._times_inverse(problem.offsets, n_threads)
        elif weights is None and self._shares_work:
            weights = self._solved_offsets().weights
        elif weights is None:
            weights = self.whitener.solve(problem.offsets)
        temperature = pooled_temperature(problem, self.whitener, weights, n_threads)
        return problem.solution(weights, self.whitener.shrinkage, temperature, n_threads)

    def discriminants(self, solution: Solution, n_threads: int) -> Floats:
        moments = self.problem.moments
        means = np.where(moments.counts[:, None] > 0, moments.means, 0)
        weights = self._times_inverse(means, n_threads) / solution.temperature
        constants = solution.log_priors - np.einsum("kd,kd->k", weights, means) / 2
        return np.column_stack([constants, weights])

    def covariance(self, n_threads: int) -> Floats:
        """S after shrinkage, in the features' own units."""
        return self.problem.system(n_threads).shrunk(self.whitener.shrinkage, n_threads)


def solve_each(problem: Problem, candidates: list[Settings]) -> list[tuple[LinearSolver, Solution]]:
    """From one eigendecomposition, for settings that are solved in the units of the problem's."""
    spectrum, solvers = Spectrum(problem.system(1).in_units_for(problem.settings.shrinkage)), []
    whiteners = [spectrum.whitener(settings.shrinkage) for settings in candidates]
    for settings, whitener in zip(candidates, whiteners, strict=True):
        own = copy.copy(problem)
        own.settings = settings
        solvers.append(LinearSolver(own, whitener))
    if problem.settings.rank is not None:
        return [(solver, solver.solution(1)) for solver in solvers]
    weights = spectrum.solve_each(problem.offsets, whiteners)
    return [(solver, solver.solution(1, own)) for solver, own in zip(solvers, weights, strict=True)]


def given_solution(weights: Floats, bias: Floats) -> Solution:
    """The model X weights' + bias, solved elsewhere. A bias of -inf leaves a class out."""
    predicted = np.isfinite(bias)
    base = untempered(predicted / predicted.sum())
    return Solution(*base, np.zeros(weights.shape[1]), None, weights, bias, np.array(0.0))

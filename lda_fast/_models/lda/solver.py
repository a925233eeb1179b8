"""All that follows from one inverse of the pooled covariance."""

import numpy as np

from lda_fast._common import Floats
from lda_fast._core.problem import Problem, Solution
from lda_fast._core.settings import Rule, ShrinkTo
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

    def solution(self, n_threads: int) -> Solution:
        problem = self.problem
        if self._shares_work and problem.settings.rank is None:
            weights = self._solved_offsets().weights
        else:
            weights = self._times_inverse(problem.offsets, n_threads)
        return problem.solution(weights, self.whitener.shrinkage, n_threads)

    def discriminants(self, n_threads: int) -> Floats:
        moments = self.problem.moments
        means = np.where(moments.counts[:, None] > 0, moments.means, 0)
        weights = self._times_inverse(means, n_threads)
        constants = np.log(self.problem.priors) - np.einsum("kd,kd->k", weights, means) / 2
        return np.column_stack([constants, weights])

    def covariance(self, n_threads: int) -> Floats:
        """S after shrinkage, in the features' own units."""
        return self.problem.system(n_threads).shrunk(self.whitener.shrinkage, n_threads)


def solve_each(
    problem: Problem, shrinkages: list[float | Rule]
) -> list[tuple[LinearSolver, Solution]]:
    """A solution for each amount of shrinkage, from one eigendecomposition."""
    system = problem.system(1)
    if system.shrink_to == ShrinkTo.IDENTITY:
        unshrunk = [system.known_amount(each) == 0 for each in shrinkages]
        if any(unshrunk) and not all(unshrunk):  # in other units, so from a second decomposition
            without_shrinkage = solve_each(problem, [0.0])[0]
            others = [each for each, none in zip(shrinkages, unshrunk, strict=True) if not none]
            shrunk = iter(solve_each(problem, others))
            return [without_shrinkage if none else next(shrunk) for none in unshrunk]
    spectrum = Spectrum(system.in_units_for(shrinkages[0]))
    whiteners = [spectrum.whitener(shrinkage) for shrinkage in shrinkages]
    solvers = [LinearSolver(problem, whitener) for whitener in whiteners]
    if problem.settings.rank is not None:
        return [(solver, solver.solution(1)) for solver in solvers]
    weights = spectrum.solve_each(problem.offsets, whiteners)
    return [
        (solver, problem.solution(own, solver.whitener.shrinkage))
        for solver, own in zip(solvers, weights, strict=True)
    ]


def given_solution(weights: Floats, bias: Floats) -> Solution:
    """The model X weights' + bias, solved elsewhere. A bias of -inf leaves a class out."""
    predicted = np.isfinite(bias)
    origin = np.zeros(weights.shape[1])
    return Solution(origin, None, predicted / predicted.sum(), weights, bias, np.array(0.0))

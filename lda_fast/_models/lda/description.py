"""What the rest of the package needs to know of LDA."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from lda_fast._common import Array, Floats
from lda_fast._core.fitted import Description, Fitted, no_closed_form
from lda_fast._core.predictor import Method, Predictor
from lda_fast._core.problem import Problem, Solution
from lda_fast._core.whiten import whitener_for
from lda_fast._files.record import Record, checked_range
from lda_fast._models.lda.predictors import (
    Distances,
    LinearPredictor,
    Projector,
    WideDistances,
    needs_distances,
)
from lda_fast._models.lda.projection import Projection
from lda_fast._models.lda.solver import LinearSolver, solve_each
from lda_fast._sums.covariance import Dense
from lda_fast._sums.stream import Stream


class LinearDescription(Description):
    name = "LDA"
    per_class = False
    remedy = "Use fewer classes or features."
    results = ("solution", "projection")
    side_by_side = True

    def n_values(self, k: int, d: int) -> int:
        # The means in two parts, the offsets, the weights as solved and packed, and a temporary.
        return 6 * k * d

    def solver(self, problem: Problem, n_threads: int) -> LinearSolver:
        whitener = whitener_for(problem.system(n_threads), problem.settings.shrinkage, n_threads)
        return LinearSolver(problem, whitener)

    def solve_together(self, fits: list[Fitted[Any]], n_threads: int) -> None:
        """Amounts of shrinkage share an eigendecomposition."""
        amounts, first = [fit.settings.shrinkage for fit in fits], fits[0].settings
        if len(fits) == 1 or any(fit.settings.differs_beyond(first, "shrinkage") for fit in fits):
            return
        problem = Problem(fits[0].stream.moments(n_threads), first, n_threads)
        for fit, (solver, solution) in zip(fits, solve_each(problem, amounts), strict=True):
            fit.results["solution"] = solution
            if needs_distances(solution):
                fit.results["projection"] = solver.projection(n_threads)

    def first_served(self, method: Method) -> Method:
        if method in (Method.TRANSFORM, Method.RECONSTRUCT):
            return Method.TRANSFORM
        return method if method is Method.MAHALANOBIS else Method.PREDICT

    def predictor(self, fitted: Fitted[Any], method: Method, n_threads: int) -> Predictor:
        features, settings = fitted.features, fitted.settings
        solution = fitted.result("solution", n_threads)
        if method is Method.PREDICT:
            axes = fitted.result("projection", n_threads) if needs_distances(solution) else None
            classes, costs = fitted.classes, settings.costs
            return LinearPredictor(features, classes, solution, costs, axes, settings.rank)
        if method is Method.TRANSFORM:
            projection = fitted.result("projection", n_threads)
            return Projector(features, solution, projection, n_axes(fitted))
        if isinstance(fitted.stream.moments(n_threads).within, Dense):
            return fitted.solving(partial(Distances, features), n_threads)
        # From the sums as they are stored, so that a stored copy gives the same bits.
        stored = fitted.changed(
            settings=settings._replace(shrinkage=float(solution.shrinkage)),
            sums=Stream(fitted.stream.concealed(n_threads), None),
        )
        return stored.solving(partial(WideDistances, features), n_threads)

    def read_results(self, record: Record, priors: Floats, d: int, compact: bool) -> dict[str, Any]:
        k, imported = len(priors), compact and "solution.deviation" not in record
        centre = record.reals("solution.centre", d)
        deviation = None if imported else record.reals("solution.deviation", d, least=0)
        bias = record.take("solution.bias", "f", (k,))
        checked_range(bias[priors > 0], "solution.bias")
        if (bias[priors == 0] != -np.inf).any():
            raise ValueError("solution.bias is not -inf for a class whose prior is 0")
        weights = record.reals("solution.weights", k, d)
        shrinkage = record.reals("solution.shrinkage", least=0, most=1)
        solution = Solution(centre, deviation, priors, weights, bias, shrinkage)
        if imported or ((record.pickled or not compact) and "projection.axes" not in record):
            return {"solution": solution}
        width = min(k - 1, d)
        projection = Projection(
            record.reals("projection.axes", width, d),
            record.reals("projection.centres", k, width),
            record.reals("projection.stretch", width, least=0),
            record.reals("projection.eigenvalues", width, least=0),
        )
        return {"solution": solution, "projection": projection}

    def left_out(self, fitted: Fitted[Any], n_threads: int) -> Callable[..., tuple[Floats, Array]]:
        from lda_fast._models.lda.left_out import left_out

        rank, (k, d) = fitted.settings.rank, fitted.stream.settled.shift.shape
        if amount := float(fitted.result("solution", n_threads).shrinkage):
            raise no_closed_form(f"this fit has shrinkage {amount:.3g}", "Set shrinkage=None")
        if rank not in (None, min(k - 1, d)):
            raise no_closed_form(f"rank is {rank}", "Set rank=None")
        return partial(left_out, fitted, n_threads)


LINEAR = LinearDescription()


def n_axes(fitted: Fitted[Any]) -> int:
    """The number of columns that `transform` gives."""
    return fitted.settings.n_components or min(len(fitted.classes) - 1, fitted.features.n_features)

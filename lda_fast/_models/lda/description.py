"""What the rest of the package needs to know of LDA."""

from functools import partial
from typing import Any

from lda_fast._core.fitted import Description, Fitted, LeftOut
from lda_fast._core.predictor import Method, Predictor
from lda_fast._core.problem import Base, Problem, Solution
from lda_fast._core.records import read_by_prior
from lda_fast._core.whiten import whitener_for
from lda_fast._files.record import Record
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
        """Amounts of shrinkage share an eigendecomposition, if they are enough to pay for it."""
        candidates, known = (
            [fit.settings for fit in fits],
            ("shrinkage", "shrink_to", "temperature"),
        )
        if len(fits) < 4 or any(each.differs_beyond(candidates[0], *known) for each in candidates):
            return
        problem = Problem(fits[0].stream.moments(n_threads), candidates[0], n_threads)
        for fit, (solver, solution) in zip(fits, solve_each(problem, candidates), strict=True):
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

    def read_results(self, record: Record, base: Base, d: int, compact: bool) -> dict[str, Any]:
        k, imported = len(base[0]), compact and "solution.deviation" not in record
        centre = record.reals("solution.centre", d)
        deviation = None if imported else record.reals("solution.deviation", d, least=0)
        bias = read_by_prior(record, "solution.bias", base[0])
        weights = record.reals("solution.weights", k, d)
        shrinkage = record.reals("solution.shrinkage", least=0, most=1)
        solution = Solution(*base, centre, deviation, weights, bias, shrinkage)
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

    def left_out(self, fitted: Fitted[Any], n_threads: int) -> LeftOut | None:
        from lda_fast._models.lda.left_out import has_closed_form, left_out

        is_exact = fitted.solving(has_closed_form, n_threads)
        return partial(left_out, fitted, n_threads) if is_exact else None


LINEAR = LinearDescription()


def n_axes(fitted: Fitted[Any]) -> int:
    """The number of columns that `transform` gives."""
    return fitted.settings.n_components or min(len(fitted.classes) - 1, fitted.features.n_features)

"""Running an LDA over rows: its scores, its projection, and distances to its class means."""

from importlib import import_module
from typing import Any

import numpy as np

from lda_fast._common import Array, Floats, lazy
from lda_fast._core.predictor import ByScore, LinearClassifier, Method, Predictor
from lda_fast._core.problem import Solution, blas_work
from lda_fast._core.scoring import ScreenMaker, fill_in, flatten, make_scorer, score_table
from lda_fast._input import Features, Table
from lda_fast._kernels.core import LARGEST_LINEAR_SCORE, Finish, Recipe, Scorer, is_moderate
from lda_fast._models.lda.projection import Projection
from lda_fast._models.lda.screening import screen_maker
from lda_fast._models.lda.solver import LinearSolver
from lda_fast._runtime.blas import with_blas
from lda_fast._runtime.progress import Advance
from lda_fast._sums.covariance import require_matrices


def needs_distances(solution: Solution) -> bool:
    """Whether the classes lie so far apart that a LinearPredictor must be given their axes."""
    bias = solution.bias[solution.priors > 0]
    return (
        solution.deviation is not None
        and len(bias) > 2
        and not is_moderate(bias, 0, LARGEST_LINEAR_SCORE / max(float(solution.temperature), 1))
    )


class LinearPredictor(LinearClassifier, ByScore):
    """Labels, probabilities and decision values. With `axes`, the first two go by distances."""

    def __init__(
        self,
        features: Features,
        classes: Array,
        solution: Solution,
        costs: Floats | None = None,
        axes: Projection | None = None,
        rank: int | None = None,
    ) -> None:
        super().__init__(features, classes, solution, costs)
        self.axes, self.rank = axes, rank

    def margin(self, first: int, second: int) -> tuple[Floats, float]:
        solution = self.solution
        # Python's floats subtract two infinities without a warning.
        constant = float(solution.bias[first]) - float(solution.bias[second])
        if self.axes is not None and np.isfinite(constant):
            one, other = self.axes.centres[[first, second], : self.rank]
            odds = solution.log_priors[first] - solution.log_priors[second]
            gap = (one - other) / solution.temperature
            weights = np.einsum("r,rd->d", gap, self.axes.axes[: self.rank])
            return weights, odds - np.einsum("r,r", gap, one + other) / 2
        weights = solution.weights[first] - solution.weights[second]
        return weights, 0.0 if np.isnan(constant) else constant

    @lazy
    def linear_terms(self) -> tuple[Floats, Floats]:
        """The centred weights and bias of `decision_function`."""
        if len(self.classes) > 2:
            return self.solution.weights, self.solution.bias
        weights, constant = self.margin(1, 0)
        return weights[None], np.array([constant])

    def _class_recipe(self, finish: Finish, **options: Any) -> Recipe:
        solution, active = self.solution, self.active
        if self.axes is not None:
            axes = self.axes.axes[: self.rank]
            options["centres"] = np.ascontiguousarray(self.axes.centres[active, : self.rank])
            options["centre_bias"] = solution.log_priors[active]
            options["curvature"] = -0.5 / self.temperature
            return Recipe(finish, solution.centre, None, axes, np.zeros(len(axes)), **options)
        weights = solution.weights if len(active) == len(self.classes) else solution.weights[active]
        options["relative"] = len(active) > 1 and finish is not Finish.TOP
        return self._recipe(
            finish, weights, solution.bias[active], temperature=self.temperature, **options
        )

    @property
    def shared_term(self) -> Scorer | None:
        """Half the squared distance from the centre, which turns distances into linear scores."""
        if self.axes is None:
            return None
        axes = self.axes.axes[None, : self.rank]
        centre, half = self.solution.centre[None], 0.5 / self.temperature
        return make_scorer(
            Recipe.quadratic(Finish.VALUES, axes, centre, 0 * centre, np.zeros(1), curvature=half)
        )

    def _build_scorer(self, method: Method) -> Scorer:
        if method is Method.DECISION_FUNCTION:
            return self._decision_scorer(*self.linear_terms)
        return self._class_scorer(method)

    def _screen_maker(self, recipe: Recipe) -> ScreenMaker:
        return screen_maker(recipe) if self.axes is None else None

    def _decision_scorer(self, weights: Floats, bias: Floats) -> Scorer:
        finite = np.isfinite(bias)
        recipe = self._recipe(Finish.VALUES, weights, np.where(finite, bias, 0))

        def complete(scores: Array) -> Array:
            scores[:, ~finite] = bias[~finite]
            return scores if len(bias) > 1 else flatten(scores)

        return make_scorer(
            recipe, (None if len(bias) > 1 else flatten) if finite.all() else complete
        )


# Float32 can reconstruct a feature whose centre is at most this many of its largest weight from 0.
_FARTHEST_FLOAT32_CENTRE = 1e3


def _pseudo_inverse(rows: Floats) -> Floats:
    try:
        left, sizes, right = np.linalg.svd(rows, full_matrices=False)
    except np.linalg.LinAlgError:  # only then, since a model that is served need not import SciPy
        left, sizes, right = import_module("scipy.linalg").svd(rows, False, lapack_driver="gesvd")
    kept = sizes > 1e-15 * sizes[0]
    inverse: Floats = right[kept].T @ (left[:, kept] / sizes[kept]).T
    return inverse


class Projector(Predictor):
    """`transform` and `reconstruct`, on the first `width` axes or on all."""

    def __init__(
        self, features: Features, solution: Solution, projection: Projection, width: int | None
    ) -> None:
        super().__init__(features)
        self.centre, self.deviation = solution.centre, solution.deviation
        self.scalings: Floats = projection.axes[:width] * projection.stretch[:width, None]
        self.projected_means: Floats = (projection.centres * projection.stretch)[:, :width]
        self.width = len(self.scalings)

    def _build_scorer(self, method: Method) -> Scorer:
        origin = np.zeros(self.width)
        if method is Method.TRANSFORM:
            return make_scorer(
                Recipe(Finish.VALUES, self.centre, self.deviation, self.scalings, origin)
            )
        # Equal lengths first, so that a short axis is not taken for rounding.
        lengths = np.linalg.norm(self.scalings, axis=1)
        lengths[lengths == 0] = 1
        inverse = with_blas(
            lambda: _pseudo_inverse(self.scalings / lengths[:, None]),
            self.scalings.size * self.width,
        )
        weights = np.divide(inverse, lengths, order="C")
        spread = np.hypot(1, np.abs(self.projected_means).max(axis=0))
        reach = np.abs(weights).max(axis=1)
        float32 = (
            (np.abs(self.centre) <= _FARTHEST_FLOAT32_CENTRE * reach) & (reach > 1e-20)
        ).all()
        return make_scorer(
            Recipe(Finish.VALUES, origin, spread if float32 else None, weights, self.centre)
        )

    def apply(self, method: Method, table: Table, n_threads: int, advance: Advance = None) -> Array:
        if method is Method.TRANSFORM:
            return super().apply(method, table, n_threads, advance)
        if table.n_features != self.width:
            raise ValueError(
                f"Z has shape {(table.n_rows, table.n_features)}, but should have shape "
                f"{(table.n_rows, self.width)}. Pass what transform returned."
            )
        return score_table(self.scorer(method), table, n_threads, advance)


class Distances(Predictor):
    """Whitens rows in the kernel, by a (d, d) matrix."""

    def __init__(self, features: Features, solver: LinearSolver) -> None:
        super().__init__(features)
        problem = solver.problem
        self.whitener, self.work = solver.whitener, blas_work(problem.moments)
        self.centre, self.deviation = problem.centre, problem.deviation
        self.seen = np.flatnonzero(problem.moments.counts)
        self.n_classes = len(problem.offsets)
        self.centres = self._whiten(problem.offsets[self.seen])

    def _whiten(self, rows: Floats) -> Floats:
        return with_blas(lambda: self.whitener.whiten(rows), self.work)

    def _recipe(self) -> Recipe:
        d = self.features.n_features
        require_matrices(1, d, 4)
        return Recipe(
            Finish.VALUES,
            self.centre,
            self.deviation,
            self._whiten(np.eye(d)).T.copy(),
            np.zeros(d),
            centres=self.centres,
            centre_bias=np.zeros(len(self.seen)),
            curvature=1,
        )

    def _build_scorer(self, method: Method) -> Scorer:
        return make_scorer(self._recipe(), fill_in(self.seen, self.n_classes, np.inf))


class WideDistances(Distances):
    """For data too wide for that matrix: whitens each block of rows before the kernel gets it."""

    def _recipe(self) -> Recipe:
        origin, zeros = np.zeros(self.features.n_features), np.zeros(len(self.seen))
        return Recipe(Finish.VALUES, origin, None, self.centres, zeros, curvature=1)

    def quick_scorer(self, method: Method) -> None:
        return None

    def apply(self, method: Method, table: Table, n_threads: int, advance: Advance = None) -> Array:
        def read(start: int, stop: int) -> Floats:
            rows = table.values(range(start, stop))
            if not np.isfinite(rows).all():
                raise table.refuse_block(range(start, stop))
            return self._whiten(rows - self.centre)

        self.features.check(table)
        shape = (table.n_rows, table.n_features)
        whitened = Table(shape, read, [table.dtype], shape[1], table.names)
        return score_table(self.scorer(method), whitened, n_threads, advance)

"""Classifying by each class's own Mahalanobis distance."""

from typing import Any

import numpy as np

from lda_fast._common import Array, Floats, Indices
from lda_fast._core.predictor import ByScore, Method
from lda_fast._core.scoring import fill_in, make_scorer
from lda_fast._input import Features
from lda_fast._kernels.core import Finish, Recipe, Scorer
from lda_fast._models.qda.solver import QuadraticSolution
from lda_fast._runtime.machine import require_memory


class QuadraticPredictor(ByScore):
    def __init__(
        self, features: Features, classes: Array, solution: QuadraticSolution, costs: Floats | None
    ) -> None:
        super().__init__(features, classes, solution, costs)
        self.solution = solution
        self._parts: dict[bytes, tuple[Floats, Floats, Floats, dict[int, object]]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_parts": {}}

    def _recipe(self, finish: Finish, classes: Indices, bias: Floats, **options: Any) -> Recipe:
        """Recipes over the same classes share one packed copy of their factors."""
        if (key := classes.tobytes()) not in self._parts:
            solution, is_whole = self.solution, len(classes) == len(self.classes)
            require_memory(
                (1 if is_whole else 2) * len(classes) * solution.factors[0].size,
                lambda: f"Preparing the covariances of {len(classes):,} classes for scoring",
                "Use fewer features, or use LDA.",
            )
            own = slice(None) if is_whole else classes
            factors = solution.factors[own]
            # A feature without weight is not centred, so that no finite value of it overflows.
            means = np.where(factors.any(axis=(0, 1)), solution.means[own], 0)
            self._parts.setdefault(key, (factors, means, solution.remainders[own], {}))
        factors, means, remainders, packings = self._parts[key]
        return Recipe.quadratic(
            finish, factors, means, remainders, bias, packings=packings, **options
        )

    def _class_recipe(self, finish: Finish, **options: Any) -> Recipe:
        solution, active = self.solution, self.active
        bias = solution.log_priors[active] - solution.log_determinants[active] / (
            2 * self.temperature
        )
        return self._recipe(finish, active, bias, curvature=-0.5 / self.temperature, **options)

    def _build_scorer(self, method: Method) -> Scorer:
        k, active = len(self.classes), self.active
        if method is Method.MAHALANOBIS:
            seen = np.flatnonzero(self.solution.counts)
            recipe = self._recipe(Finish.VALUES, seen, np.zeros(len(seen)), curvature=1)
            return make_scorer(recipe, fill_in(seen, k, np.inf))
        if method is not Method.DECISION_FUNCTION:
            return self._class_scorer(method)
        widen = fill_in(active, k, -np.inf)
        if k > 2:
            return make_scorer(self._class_recipe(Finish.VALUES), widen)

        def log_odds(logarithms: Array) -> Array:
            first, second = (logarithms if widen is None else widen(logarithms)).T
            odds: Array = second - first
            return odds

        # One of the two logarithms is near 0, so their difference loses nothing in float32.
        return make_scorer(self._class_recipe(Finish.LOG_PROBABILITY), log_odds)

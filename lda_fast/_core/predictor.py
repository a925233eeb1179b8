"""A solution, packed for the kernels and run over rows.

A predictor is made from a solver's result, and never solves anything. For each `Method` that it
serves it builds a `Recipe`: weights, and the last step that turns their scores into the result.
"""

from abc import ABC, abstractmethod
from enum import IntEnum, auto
from typing import Any

import numpy as np

from lda_fast._common import Array, Floats, Indices, quietly
from lda_fast._core.problem import BaseSolution, Solution
from lda_fast._core.scoring import ScreenMaker, fill_in, label_table, make_scorer, score_table
from lda_fast._input import Features, Table, find_labels, show_labels
from lda_fast._kernels.core import Finish, Recipe, Scorer
from lda_fast._runtime.progress import Advance


class Method(IntEnum):
    """The models' methods that give a result for each row."""

    PREDICT = auto()
    PREDICT_PROBA = auto()
    PREDICT_LOG_PROBA = auto()
    DECISION_FUNCTION = auto()
    VOTES = auto()
    MARGINS = auto()
    TRANSFORM = auto()
    RECONSTRUCT = auto()
    MAHALANOBIS = auto()
    PREDICT_TOP = auto()  # a TOP recipe over the active classes, which top.py runs


class Predictor(ABC):
    """Serves some of a model's methods. Nothing changes one but its cache of scorers."""

    def __init__(self, features: Features) -> None:
        self.features = features
        self._scorers: dict[Method, Scorer] = {}

    def __getstate__(self) -> dict[str, Any]:
        # Dask sends predictors to its workers, whose processors may differ.
        return vars(self) | {"_scorers": {}}

    @abstractmethod
    def _build_scorer(self, method: Method) -> Scorer: ...

    def scorer(self, method: Method) -> Scorer:
        if method not in self._scorers:
            self._add_scorer(method)
        return self._scorers[method]

    @quietly
    def _add_scorer(self, method: Method) -> None:
        self._scorers.setdefault(method, self._build_scorer(method))

    def quick_scorer(self, method: Method) -> Scorer | None:
        """The scorer, if it takes the user's rows as they are."""
        return self.scorer(method)

    def apply(self, method: Method, table: Table, n_threads: int, advance: Advance = None) -> Array:
        self.features.check(table)
        return score_table(self.scorer(method), table, n_threads, advance)


class Classifier(Predictor):
    """A predictor of labels."""

    def __init__(
        self, features: Features, classes: Array, solution: BaseSolution, costs: Floats | None
    ) -> None:
        super().__init__(features)
        self.classes, self.costs, self.temperature = classes, costs, float(solution.temperature)
        self.active: Indices = solution.priors.nonzero()[0]  # the classes that can be predicted

    @property
    def shared_term(self) -> Scorer | None:
        """The part of every class's decision value that PREDICT_TOP's scores leave out, if any."""
        return None


class LinearClassifier(Classifier):
    """A predictor whose classes are separated by planes."""

    def __init__(
        self, features: Features, classes: Array, solution: Solution, costs: Floats | None
    ) -> None:
        super().__init__(features, classes, solution, costs)
        self.solution = solution

    @abstractmethod
    def margin(self, first: int, second: int) -> tuple[Floats, float]:
        """(w, c) with w . (x - centre) + c > 0 on the first class's side, without costs."""

    def _recipe(self, finish: Finish, weights: Floats, bias: Floats, **options: Any) -> Recipe:
        solution = self.solution
        return Recipe(finish, solution.centre, solution.deviation, weights, bias, **options)

    def boundary(self, a: object, b: object) -> tuple[Floats, float]:
        first, second = find_labels(np.array([a, b], dtype=object), self.classes)
        if min(first, second) < 0 or first == second:
            raise ValueError(
                f"A boundary lies between two different classes, and {a!r} and {b!r} are not. "
                f"Choose from {show_labels(self.classes)}."
            )
        weights, constant = self.margin(first, second)
        if (costs := self.costs) is not None:
            constant += np.log(costs[first, second]) - np.log(costs[second, first])
        return weights, float(constant - np.einsum("d,d", weights, self.solution.centre))


class ByScore(Classifier):
    """A predictor that gives each class a score of its own."""

    @abstractmethod
    def _class_recipe(self, finish: Finish, **options: Any) -> Recipe:
        """Scores of the active classes, up to a term that they all share."""

    def _screen_maker(self, recipe: Recipe) -> ScreenMaker:
        return None

    def _class_scorer(self, method: Method) -> Scorer:
        """For labels, the best few labels, probabilities or their logarithms."""
        k, active = len(self.classes), self.active
        if method is Method.PREDICT:
            labels, complete = label_table(self.classes[active])
            costs = None if self.costs is None else self.costs[np.ix_(active, active)]
            recipe = self._class_recipe(Finish.LABEL, labels=labels, costs=costs)
            return make_scorer(
                recipe, complete, self._screen_maker(recipe) if costs is None else None
            )
        if method is Method.PREDICT_TOP:
            recipe = self._class_recipe(Finish.TOP)
            return make_scorer(recipe, None, self._screen_maker(recipe))
        if method is Method.PREDICT_PROBA:
            return make_scorer(self._class_recipe(Finish.PROBABILITY), fill_in(active, k, 0))
        assert method is Method.PREDICT_LOG_PROBA, f"_build_scorer must serve {method.name} itself"
        return make_scorer(self._class_recipe(Finish.LOG_PROBABILITY), fill_in(active, k, -np.inf))

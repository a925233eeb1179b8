"""Classifying by the votes of a two-class model for each pair of classes."""

from typing import Any

import numpy as np

from lda_fast._common import Array, Floats, Indices, lazy
from lda_fast._core.predictor import LinearClassifier, Method
from lda_fast._core.scoring import Complete, fill_in, flatten, label_table, make_scorer
from lda_fast._kernels.core import Finish, Recipe, Scorer, pair_position
from lda_fast._models.pairwise.solver import PairSolution, all_pairs

# For each method over votes or probabilities: its last step, what a class gets that stands alone
# and has no pair, and what a class gets that is left out.
_FINISHES = {
    Method.PREDICT_PROBA: (Finish.COUPLED_PROBABILITY, 1.0, 0.0),
    Method.PREDICT_LOG_PROBA: (Finish.COUPLED_LOG_PROBABILITY, 0.0, -np.inf),
    Method.VOTES: (Finish.VOTES, 0.0, 0.0),
    Method.DECISION_FUNCTION: (Finish.VOTE_SCORES, 0.5, 0.0),
}


class VotingPredictor(LinearClassifier):
    solution: PairSolution

    @lazy
    def pairs(self) -> Indices:
        return all_pairs(len(self.classes))

    @lazy
    def solved_pairs(self) -> Indices:
        """The pairs whose classes both have a prior: those that the solution has a row for."""
        return np.flatnonzero((self.solution.priors > 0)[self.pairs].all(axis=1))

    def for_all_pairs(self, values: Floats) -> Floats:
        if len(self.solved_pairs) == len(self.pairs):
            return values
        whole = np.zeros((len(self.pairs), *values.shape[1:]))
        whole[self.solved_pairs] = values
        return whole

    @lazy
    def unsolved_margins(self) -> Floats:
        """The margin of a pair that was not solved: infinite, toward the class that has a prior."""
        first, second = (self.solution.priors > 0)[self.pairs.T]
        return np.where(first == second, 0, np.where(first, np.inf, -np.inf))

    @lazy
    def cost_odds(self) -> Floats | None:
        """What costs add to each played pair's margin."""
        if self.costs is None:
            return None
        first, second = self.pairs[self.solved_pairs].T
        odds: Floats = np.log(self.costs[first, second]) - np.log(self.costs[second, first])
        return odds

    @lazy
    def costed_bias(self) -> Floats:
        return self.solution.bias if self.cost_odds is None else self.solution.bias + self.cost_odds

    def margin(self, first: int, second: int) -> tuple[Floats, float]:
        low, high = sorted((first, second))
        pair = pair_position(low, high, len(self.classes))
        row = int(self.solved_pairs.searchsorted(pair))
        sign = 1 if first < second else -1
        if pair not in self.solved_pairs[row : row + 1]:
            return np.zeros(self.features.n_features), sign * self.unsolved_margins[pair]
        return sign * self.solution.weights[row], sign * self.solution.bias[row]

    def _constant(self, value: float, finish: Finish = Finish.VALUES, **options: Any) -> Recipe:
        """For a class that stands alone. The rows are still read, so that bad ones are refused."""
        zeros = np.zeros((1, self.features.n_features))
        return self._recipe(finish, zeros, np.array([value], float), **options)

    def _over_pairs(self, finish: Finish, **options: Any) -> Recipe:
        solution = self.solution
        if finish not in (Finish.VALUES, Finish.VOTES):
            options["temperature"] = self.temperature
        if finish in (Finish.COUPLED_PROBABILITY, Finish.COUPLED_LOG_PROBABILITY):
            return self._recipe(finish, solution.weights, solution.bias, **options)
        if finish in (Finish.VOTE_LABEL, Finish.VOTE_SCORES):
            options["cost_odds"] = self.cost_odds
        return self._recipe(finish, solution.weights, self.costed_bias, **options)

    def _label_scorer(self) -> Scorer:
        labels, complete = label_table(self.classes[self.active])
        if len(self.active) == 1:
            return make_scorer(self._constant(0, Finish.LABEL, labels=labels), complete)
        weights, bias, guess = self.solution.guess_weights, self.solution.guess_bias, None
        if weights is not None and bias is not None:
            guess = self._recipe(Finish.LABEL, weights, bias, relative=True)
        recipe = self._over_pairs(Finish.VOTE_LABEL, labels=labels, guess=guess)
        return make_scorer(recipe, complete)

    def _build_scorer(self, method: Method) -> Scorer:
        k, alone = len(self.classes), len(self.active) == 1
        if method is Method.PREDICT:
            return self._label_scorer()
        if method is Method.MARGINS:
            if alone:
                return make_scorer(self._constant(0), _then_add(self.unsolved_margins, None))
            complete = fill_in(self.solved_pairs, len(self.pairs), self.unsolved_margins)
            return make_scorer(self._over_pairs(Finish.VALUES), complete)
        if method is Method.DECISION_FUNCTION and k == 2:
            if alone:
                return make_scorer(self._constant(0), _then_add(-self.unsolved_margins, flatten))
            weights, bias = (
                self.solution.weights / self.temperature,
                self.costed_bias / self.temperature,
            )
            recipe = self._recipe(Finish.VALUES, -weights, -bias, temperature=self.temperature)
            return make_scorer(recipe, flatten)
        finish, lone_value, filling = _FINISHES[method]
        recipe = self._constant(lone_value) if alone else self._over_pairs(finish)
        complete = fill_in(self.active, k, filling)
        return make_scorer(recipe, _then_count(complete) if method is Method.VOTES else complete)


def _then_add(margins: Floats, then: Complete) -> Complete:
    def complete(zeros: Array) -> Array:
        result: Array = zeros + margins.astype(zeros.dtype)
        return result if then is None else then(result)

    return complete


def _then_count(first: Complete) -> Complete:
    return lambda votes: (votes if first is None else first(votes)).astype(np.int32)

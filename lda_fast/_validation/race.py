"""Scoring candidates on the first few folds, and only the promising ones on the others."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lda_fast._common import Floats
from lda_fast._core.model import Model
from lda_fast._core.settings import Settings
from lda_fast._kernels.core import Metric
from lda_fast._runtime.progress import Advance
from lda_fast._stacks.scores import Scoring, method_for
from lda_fast._validation.cross_validation import fold_means
from lda_fast._validation.held_out import Training
from lda_fast._validation.trials import Candidates, Trials

# Five folds of this many rows know an accuracy to a tenth of a point.
_MOST_TESTED = 20_000
# A candidate that is this many standard errors behind has clearly lost.
_CLEAR_LOSS = 2
# Candidates are first tried on this share of the folds, or on the fewest that have so many rows.
_FIRST_SHARE, _FIRST_ROWS = 0.4, 1000


@dataclass(eq=False)
class Entry:
    """A candidate: changes to a model's parameters, and how it has done."""

    model: Model
    changes: dict[str, Any]
    settings: Settings
    scores: Floats = field(default_factory=lambda: np.zeros(0))  # of the first folds
    refusal: str = ""
    solved: dict[str, float] = field(default_factory=dict)  # its mean shrinkage and pooling
    score: float = math.nan  # their mean
    first_score: float = math.nan  # that over the folds that every candidate is tried on


def enough_folds(trainings: list[Training], n_rows: int) -> list[Training]:
    """The first few, which test so many rows; or all."""
    return trainings[: np.cumsum([len(each.test) for each in trainings]).searchsorted(n_rows) + 1]


def sampled(trials: Trials, trainings: list[Training], size: int) -> tuple[list[Training], Floats]:
    """With about so many rows or up to twice that in each test set, and weights for all rows.

    Rare classes keep more of their rows, and the weights make up for that.
    """
    weights, smaller, random = trials.counts, [], np.random.default_rng(0)
    if all(len(each.test) <= 2 * size for each in trainings):
        return trainings, weights
    counts, longest = np.bincount(trials.codes), max(len(each.test) for each in trainings)
    evenness = len(weights) / np.count_nonzero(counts) / np.maximum(counts, 1)
    chances = np.minimum(size / longest * np.maximum(evenness, 1), 1)[trials.codes]
    is_kept = random.random(len(weights)) < chances
    for each in trainings:
        smaller.append(
            each._replace(test=each.test[is_kept[each.test]]) if is_kept[each.test].any() else each
        )
    return smaller, weights / chances


class Race:
    """With `odds`, each class's rows count so many times in the quick scores."""

    def __init__(
        self,
        trials: Trials,
        trainings: list[Training],
        scoring: Scoring,
        odds: Floats | None,
        advance: Advance,
    ) -> None:
        self.trials, self.scoring, self.advance = trials, scoring, advance
        self.trainings, self.weights = trainings, trials.counts
        if isinstance(scoring, Metric):  # a function may not take weights
            self.trainings, self.weights = sampled(trials, trainings, _MOST_TESTED // 2)
            if odds is not None:
                self.weights = self.weights * np.append(odds, 0)[trials.codes]
        # Such a score's error follows from the number of rows, and so is known after one fold.
        self.is_share = isinstance(scoring, Metric) and scoring is not Metric.NEG_LOG_LOSS
        self.n_first = len(trainings)
        if self.is_share:
            n_folds = len(enough_folds(trainings, _FIRST_ROWS))
            self.n_first = min(math.ceil(_FIRST_SHARE * len(trainings)), n_folds)
        self.n_rows = {each: self._effective_rows(each) for each in (self.n_first, len(trainings))}
        self.finished: list[Entry] = []
        self.started: list[Entry] = []

    def _effective_rows(self, n_folds: int) -> float:
        rows = np.concatenate([each.test for each in self.trainings[:n_folds]])
        if self.scoring not in (Metric.ACCURACY, Metric.COHEN_KAPPA):  # each class counts alike
            codes = self.trials.codes[rows]
            weights = (
                self.weights[rows]
                / np.maximum(np.bincount(codes, self.weights[rows]), 1e-300)[codes]
            )
        else:
            weights = self.weights[rows] / (self.weights[rows].max() or 1)
        # A row that several folds test is no new evidence.
        return min(float(weights.sum() ** 2 / (weights @ weights or 1)), len(self.weights))

    def _chance_error(self, score: float, n_folds: int) -> float:
        n = self.n_rows[n_folds]
        share = (min(max(score, 0), 1) * n + 1) / (n + 2)
        return math.sqrt(share * (1 - share) / (n + 2)) if self.is_share else 0

    def is_beaten(self, entry: Entry, other: Entry) -> bool:
        """By more than a standard error. Both have finished."""
        gaps = other.scores - entry.scores
        gaps = gaps[~np.isnan(gaps)]
        # Folds differ by more than chance where the rows come in groups.
        error = float(gaps.std(ddof=1)) / len(gaps) ** 0.5 if len(gaps) > 1 else 0
        error = max(error, self._chance_error(other.score, len(self.trainings)))
        return other.score - entry.score > error + 1e-12

    def leader(self, entries: list[Entry]) -> Entry:
        """Of those that are about as good as the first, the most shrunk, and in one unit.

        The entries are ranked, and the first has a score.
        """
        first = entries[0]
        least = first.score - self._chance_error(first.score, len(first.scores)) / 2 - 1e-12
        equals = [
            each
            for each in entries
            if len(each.scores) == len(first.scores) and each.score >= least
        ]
        return min(
            equals,
            key=lambda each: (
                -each.solved.get("shrinkage", 0),
                not each.settings.has_one_unit,
            ),
        )

    def is_unbeatable(self, entry: Entry) -> bool:
        """Whether even a perfect score in its folds would be within a standard error of it."""
        return self.is_share and 1 - entry.score <= self._chance_error(1, len(entry.scores))

    def is_ahead(self, entry: Entry, score: float) -> bool:
        """Of this score on the first folds, by more than `leader` would overlook."""
        return entry.first_score > score + self._chance_error(entry.first_score, self.n_first) / 2

    def has_lost(self, entry: Entry) -> bool:
        """Whether it is clearly behind another on the first folds."""
        error = self._chance_error(entry.first_score, self.n_first)
        least = entry.first_score + _CLEAR_LOSS * error
        return self.is_share and any(
            each.first_score > least and not each.refusal for each in self.started
        )

    def start(self, entries: list[Entry]) -> None:
        """Score entries of one model on the first folds."""
        self._score(entries, self.trainings[: self.n_first])
        for entry in entries:
            entry.first_score = entry.score
        self.started += entries

    def finish(self, entries: list[Entry]) -> None:
        new = [each for each in entries if len(each.scores) < len(self.trainings)]
        self._score(new, self.trainings[self.n_first :])
        self.finished += [each for each in entries if not math.isnan(each.score)]

    def _score(self, entries: list[Entry], trainings: list[Training]) -> None:
        if not (entries and trainings):
            return
        entries = sorted(entries, key=lambda each: each.settings.has_one_unit)  # to share work
        changes, settings = [each.changes for each in entries], [each.settings for each in entries]
        candidates, scores = (
            Candidates(entries[0].model, changes, settings),
            np.empty((len(entries), len(trainings))),
        )
        places = {each.fold: place for place, each in enumerate(trainings)}
        try:
            for outcome in self.trials.outcomes(candidates, trainings, method_for(self.scoring)):
                entry, at = (
                    entries[outcome.candidate],
                    (outcome.candidate, places[outcome.training.fold]),
                )
                if isinstance(outcome.result, Exception):
                    entry.refusal = entry.refusal or str(outcome.result)
                else:
                    scores[at] = self.trials.score(self.scoring, candidates, outcome, self.weights)
                    entry.solved = entry.solved or _amounts(outcome.fit.results["solution"])
                if self.advance is not None:
                    self.advance(1)
        except MemoryError as error:
            for entry in entries:
                entry.refusal = str(error)
        scores = np.hstack([[each.scores for each in entries], scores])
        for entry, own, mean in zip(entries, scores, fold_means(scores).tolist(), strict=True):
            entry.scores, entry.score = (own[:0], math.nan) if entry.refusal else (own, mean)


def _amounts(solution: Any) -> dict[str, float]:
    fields = {
        name: vars(solution)[name] for name in ("shrinkage", "pooling") if name in vars(solution)
    }
    return {name: float(each.sum()) / max(each.size, 1) for name, each in fields.items()}

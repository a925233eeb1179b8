"""Trying a model's candidate settings on one table, with one vector of labels and its folds."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, cast

import numpy as np

from lda_fast._common import Array, Floats
from lda_fast._core.fitted import Description
from lda_fast._core.model import Model
from lda_fast._core.predictor import Method
from lda_fast._core.protocol import PREDICTING, refuse_overridden
from lda_fast._core.settings import Settings
from lda_fast._input import Codes, is_dask, positions
from lda_fast._kernels.core import Metric
from lda_fast._stacks.input import StackedRows
from lda_fast._stacks.scores import (
    ModelScore,
    Scoring,
    check_classes,
    may_be_defined,
    measured,
    method_for,
    no_score,
)
from lda_fast._validation.fold_sums import LabelledRows
from lda_fast._validation.folds import Fold, ever_trained, some_rows
from lda_fast._validation.held_out import Outcome, Training, held_out
from lda_fast._validation.labellings import Labellings


def check_arguments(caller: str, model: Any, X: Any, y: Any, *methods: str) -> None:
    """For a caller that would bypass these methods, besides those that fit and predict."""
    if not isinstance(model, Model):
        raise TypeError(
            f"model is {model!r:.60}. Give a model of lda_fast, such as lda_fast.LDA()."
        )
    remedy = "Use scikit-learn's model_selection"
    refuse_overridden(model, caller, remedy, "fit", *PREDICTING, *methods)
    if is_dask(X) or is_dask(y):
        raise TypeError(
            f"{caller} picks rows by number, which Dask collections are not made for. Call "
            "compute() on the whole frame, and take X and y from the result; or pass an array on "
            "disk."
        )


class Candidates(NamedTuple):
    """A model, and some changes to its parameters."""

    model: Model
    changes: list[dict[str, Any]]
    settings: list[Settings]

    @staticmethod
    def of(model: Model, *changes: dict[str, Any]) -> "Candidates":
        return Candidates(model, list(changes), [model._settings(**each) for each in changes])

    @property
    def description(self) -> Description:
        return self.model._description


def _trained_first(
    labels: Array, codes: Codes, counts: Floats, folds: list[Fold]
) -> tuple[Array, Codes]:
    """The classes that some fold trains on, and the labels numbered with those first."""
    used = ever_trained(folds, len(codes)) & (counts > 0)
    trained = np.bincount(codes[used], minlength=len(labels)) > 0
    return labels[trained], (~trained).argsort(kind="stable").argsort().astype(np.intc)


class Trials:
    """The models have the given classes, or else those that some fold trains on."""

    def __init__(
        self,
        X: StackedRows,
        matrix: int,
        labellings: Labellings,
        vector: int,
        n_threads: int,
        classes: Array | None = None,
    ) -> None:
        self.X, self.matrix, self.folds = X, matrix, labellings.folds_of(vector)
        self.labels, self.label_codes = labellings.classes, labellings.codes[vector]
        weights = labellings.weights_of(vector)
        self.counts = np.ones(X.n_rows) if weights is None else weights
        if classes is None:
            classes, numbers = _trained_first(
                self.labels, self.label_codes, self.counts, self.folds
            )
        else:
            numbers = positions(self.labels, classes).astype(np.intc)
            numbers[numbers < 0] = len(classes)
        self.codes = numbers[self.label_codes]
        trained = np.where(self.codes < len(classes), self.codes, -1)
        self.rows = LabelledRows(X.table(matrix), classes, trained, weights, n_threads)

    def check_scoring(self, scoring: Scoring) -> None:
        check_classes(scoring, self.rows.classes)
        k = len(self.rows.classes)
        if isinstance(scoring, Metric) and not any(
            k < 2 or may_be_defined(scoring, self.codes[test], self.counts[test], k)
            for test, _ in self.folds
        ):
            raise no_score(scoring)

    def trainings(self, per_class: bool, verbose: bool, every: bool = False) -> Iterator[Training]:
        """Unless every one is wanted, only the folds that have two classes to train on."""
        for fold, sums in enumerate(self.rows.training_streams(self.folds, per_class, verbose)):
            if every or len(self.rows.classes) < 2 or np.count_nonzero(sums.settled.counts) > 1:
                yield Training(fold, sums, self.folds[fold].test)

    def outcomes(
        self, candidates: Candidates, trainings: Iterable[Training], method: Method | None
    ) -> Iterator[Outcome]:
        description, rows = candidates.description, self.rows
        description.admit(len(rows.classes), rows.table.n_features)
        tested = trainings if isinstance(trainings, list) else self.folds
        most_tested = max((len(each.test) for each in tested), default=0)
        return held_out(description, candidates.settings, rows, trainings, method, most_tested)

    def score(
        self, scoring: Scoring, candidates: Candidates, outcome: Outcome, weights: Floats
    ) -> float:
        """Of an outcome that is no refusal. The weights are those of all rows."""
        (_, sums, test), k = outcome.training, len(self.rows.classes)
        if isinstance(scoring, Metric):
            own = self.codes[test]
            if scoring is Metric.NEG_LOG_LOSS:  # a class that only other folds train on is unknown
                own = np.where(sums.settled.counts.take(own, mode="clip") > 0, own, np.intc(k))
            return measured(scoring, cast(Array, outcome.result), own, weights[test], k)
        y = self.labels[self.label_codes[test]]
        if not isinstance(scoring, ModelScore):
            return scoring(y, cast(Array, outcome.result))
        state = outcome.fit.changed(classes=self.rows.classes, results=outcome.fit.results)
        model = candidates.model._holding(state, **candidates.changes[outcome.candidate])
        X = some_rows(self.X.item(self.matrix), test)
        return scoring.of(model, X, y, None if self.rows.weights is None else weights[test])

    def scores(self, candidates: Candidates, scoring: Scoring, verbose: bool) -> Floats:
        """Of shape (candidates, folds), with NaN where a score is undefined."""
        self.check_scoring(scoring)
        scores = np.full((len(candidates.settings), len(self.folds)), np.nan)
        trainings = self.trainings(candidates.description.per_class, verbose)
        for outcome in map(accepted, self.outcomes(candidates, trainings, method_for(scoring))):
            score = self.score(scoring, candidates, outcome, self.counts)
            scores[outcome.candidate, outcome.training.fold] = score
        if np.isnan(scores).all():
            raise no_score(scoring)
        return scores

    def predict(self, candidates: Candidates, method: Method, out: Array, verbose: bool) -> None:
        """Write the result of each row that is tested, with labels as indices."""
        trainings = self.trainings(candidates.description.per_class, verbose, every=True)
        for outcome in map(accepted, self.outcomes(candidates, trainings, method)):
            out[outcome.training.test] = outcome.result


def accepted(outcome: Outcome) -> Outcome:
    """Raise its refusal, if it is one."""
    if isinstance(outcome.result, MemoryError):
        raise outcome.result
    if isinstance(outcome.result, ValueError):
        (fold, _, test), tried = outcome.training, outcome.fit.settings
        row = f", which leaves out row {test[0]}" * (len(test) == 1)
        values = f" with pooling {tried.pooling} and shrinkage {tried.shrinkage}"
        raise ValueError(
            f"Cannot fit the training set of fold {fold}{row}"
            f"{'' if tried.pooling is None else values}. {outcome.result}"
        )
    return outcome

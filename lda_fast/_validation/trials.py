"""Cross-validating one set of rows, for each of the candidate settings."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from operator import call
from typing import Any

import numpy as np

from lda_fast._common import Array, Floats, Indices
from lda_fast._core.fitted import Description, Fitted
from lda_fast._core.predictor import Method, Predictor
from lda_fast._core.settings import Settings
from lda_fast._input import Codes, Features, Table, is_dask, renumbered, subsets
from lda_fast._kernels.core import Metric, score_results
from lda_fast._kernels.tuning import FOLD_ROUND_VALUES, STATE_VALUES
from lda_fast._runtime.blas import with_blas
from lda_fast._runtime.machine import require_memory
from lda_fast._runtime.threads import run_tasks
from lda_fast._validation.fold_sums import LabelledRows
from lda_fast._validation.folds import Fold, ever_trained
from lda_fast._validation.labellings import Labellings
from lda_fast._validation.scoring import Scoring, check_classes, is_defined, method_for, no_score


def require_in_memory(X: Any, y: Any, caller: str) -> None:
    if is_dask(X) or is_dask(y):
        raise TypeError(
            f"{caller} picks rows by number, which Dask collections are not made for. Call "
            "compute() on the whole frame, and take X and y from the result; or pass an array on "
            "disk."
        )


@dataclass(frozen=True)
class Trials:
    """What is tried and how it is judged, whatever the rows."""

    description: Description
    settings: list[Settings]
    scoring: Scoring
    n_threads: int

    def scores(self, table: Table, labellings: Labellings, vector: int, verbose: bool) -> Floats:
        """Of shape (settings, folds), with NaN where a score is undefined."""
        description, scoring = self.description, self.scoring
        labels, label_codes = labellings.classes, labellings.codes[vector]
        weights, folds = labellings.weights_of(vector), labellings.folds_of(vector)
        counts = np.ones(len(label_codes)) if weights is None else weights
        classes, codes = _trained_first(labels, label_codes, counts, folds)
        k = len(classes)
        description.admit(k, table.n_features)
        check_classes(scoring, classes)
        if isinstance(scoring, Metric) and not any(
            k < 2 or is_defined(scoring, codes[test], counts[test], k) for test, _ in folds
        ):
            raise no_score(scoring)
        trained = np.where(codes < k, codes, -1)
        rows = LabelledRows(
            table, classes, trained, weights, description.per_class, self.n_threads, verbose
        )

        scores = np.full((len(self.settings), len(folds)), np.nan)
        results = _fold_results(description, self.settings, rows, folds, method_for(scoring))
        for position, (number, result, trained_counts) in enumerate(results):
            candidate, test = position % len(self.settings), folds[number].test
            if not isinstance(scoring, Metric):
                scores[candidate, number] = scoring(labels[label_codes[test]], result)
                continue
            own = codes[test]
            if scoring is Metric.NEG_LOG_LOSS:  # a class that only other folds train on is unknown
                own = np.where(trained_counts.take(own, mode="clip") > 0, own, np.intc(k))
            scores[candidate, number] = score_results(scoring, result, own, counts[test], k)
        if np.isnan(scores).all():
            raise no_score(scoring)
        return scores


def _trained_first(
    labels: Array, codes: Codes, counts: Floats, folds: list[Fold]
) -> tuple[Array, Codes]:
    """The classes that some fold trains on, and the rows' labels numbered with those first."""
    used = ever_trained(folds, len(codes)) & (counts > 0)
    trained = np.bincount(codes[used], minlength=len(labels)) > 0
    return labels[trained], (~trained).argsort(kind="stable").argsort().astype(np.intc)[codes]


def _predictors(
    fits: list[Fitted[Any]], method: Method, fold: int, n_threads: int
) -> list[Predictor]:
    """For the candidates of one fold."""
    predictors: list[Predictor] = []
    try:
        fits[0].description.solve_together(fits, n_threads)
        for fit in fits:
            predictors.append(fit.predictor(method, n_threads))
    except ValueError as error:
        tried = fits[len(predictors)].settings
        values = f" with pooling {tried.pooling} and shrinkage {tried.shrinkage}"
        raise ValueError(
            f"Cannot fit the training set of fold {fold}"
            f"{'' if tried.pooling is None else values}. {error}"
        ) from None
    return predictors


def _on_test_rows(
    fits: list[Predictor], method: Method, rows: LabelledRows, test: Indices
) -> list[Array]:
    """Each fit's result, from one reading of the rows."""
    order = test.argsort(kind="stable")
    parts: list[list[Array]] = [[] for _ in fits]
    for _, numbers, subset in subsets(rows.table, [test[order]]):
        with renumbered(numbers.item):
            for fit, own in zip(fits, parts, strict=True):
                own.append(fit.apply(method, subset, rows.n_threads))
    places = order.argsort()
    return [np.concatenate(own)[places] for own in parts]


def _fold_results(
    description: Description,
    settings: list[Settings],
    rows: LabelledRows,
    folds: list[Fold],
    method: Method,
) -> Iterator[tuple[int, Array, Floats]]:
    """A fold's number, the result on its test rows, and each class's weight in its training set.

    They come under each of the settings, for each fold that has two classes to train on.
    """
    k, d = len(rows.classes), rows.table.n_features
    # Candidates of one covariance may share its factorisation. Others are tasks of their own.
    together = [settings] if description.n_systems(k) == 1 else [[each] for each in settings]
    n_results = len(together[0]) * max(len(fold.test) for fold in folds)
    result_values = n_results * (1 if method is Method.PREDICT else k)
    require_memory(
        2 * result_values,
        lambda: "Holding a fold's results",
        "Use more folds, or fewer shrinkage values.",
    )
    model_values = description.n_values(k, d)
    sum_values = d * d * (k if description.per_class else 2)
    task_values = result_values + len(together[0]) * (model_values + STATE_VALUES) + sum_values
    round_size = max(FOLD_ROUND_VALUES // task_values, rows.n_threads)
    indices = np.arange(k, dtype=np.intc)  # which compare more quickly than labels
    features = Features(d, rows.table.names, description.name)
    tasks = (
        (fold, [Fitted(description, each, indices, features, stream) for each in own])
        for fold, stream in enumerate(rows.training_streams(folds))
        if k < 2 or np.count_nonzero(stream.settled.counts) > 1
        for own in together
    )
    while batch := list(islice(tasks, round_size)):
        solving = description.n_systems(k) * description.work(batch[0][1][0].stream.settled)
        work = len(batch) * (solving + n_results * model_values / 4)
        # Yield outside `with_blas`, on the caller's thread, since `scoring` is the user's code.
        done = _run_round(batch, rows, folds, method, work)
        for (fold, fits), results in zip(batch, done, strict=True):
            yield from ((fold, result, fits[0].stream.settled.counts) for result in results)


def _run_round(
    tasks: list[tuple[int, list[Fitted[Any]]]],
    rows: LabelledRows,
    folds: list[Fold],
    method: Method,
    work: float,
) -> list[list[Array]]:
    locks = [threading.Lock() for _ in tasks]
    solved: dict[int, list[Predictor]] = {}
    results: list[list[Array]] = [[] for _ in tasks]

    def solve(index: int) -> list[Predictor]:
        with locks[index]:
            if index not in solved:
                fold, fits = tasks[index]
                solved[index] = _predictors(fits, method, fold, rows.n_threads)
            return solved[index]

    def evaluate(index: int) -> None:
        results[index] = _on_test_rows(solve(index), method, rows, folds[tasks[index][0]].test)

    # The short steps come last, so that threads end together though the tasks are odd in number.
    steps = [partial(step, index) for step in (solve, evaluate) for index in range(len(tasks))]
    with_blas(lambda: run_tasks(call, steps, rows.n_threads, 1e-10 * work), work)
    return results

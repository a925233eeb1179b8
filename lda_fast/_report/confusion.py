"""Counting predictions against true labels, in parts that can be joined."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lda_fast._common import Array, Floats
from lda_fast._core.batches import computed
from lda_fast._core.fitted import Fitted
from lda_fast._core.predictor import Classifier, Method
from lda_fast._core.protocol import refuse_overridden
from lda_fast._input import (
    Table,
    as_table,
    check_same_family,
    encode,
    encoded_labels,
    is_dask,
    positions,
    read_weights,
    weight_vector,
)
from lda_fast._runtime.machine import require_memory


class Confusion(NamedTuple):
    labels: Array  # the true labels that occur, sorted
    counts: Floats  # a row for each of them, and a column for each of the model's classes


def _zeros(n_labels: int, k: int) -> Floats:
    require_memory(
        2 * n_labels * k,
        lambda: f"A confusion table of {n_labels:,} true labels by {k:,} classes",
        "Call summary() without rows, and score(X, y) for the accuracy.",
    )
    return np.zeros((n_labels, k))


def _count(
    predictor: Classifier, table: Table, y: Any, sample_weight: Any, n_threads: int = 1
) -> Confusion:
    classes, predicted = predictor.classes, predictor.apply(Method.PREDICT, table, n_threads)
    n_rows = len(predicted)
    labels, truths = encoded_labels(y, n_rows)
    weights = read_weights(weight_vector(sample_weight, n_rows), range(n_rows))
    if n_rows:
        check_same_family(classes, labels, numbers_alike=True)
    counts, (guesses, codes) = _zeros(len(labels), len(classes)), encode(predicted)
    places = truths, positions(guesses, classes)[codes]
    np.add.at(counts, places, 1.0 if weights is None else weights)
    return Confusion(labels, counts)


def _join(parts: list[Confusion]) -> Confusion:
    labels, codes = encode(np.concatenate([part.labels for part in parts]))
    counts = _zeros(len(labels), parts[0].counts.shape[1])
    np.add.at(counts, codes, np.concatenate([part.counts for part in parts]))
    return Confusion(labels, counts)


def _as_fields(classes: Array, confusion: Confusion | None) -> dict[str, Any]:
    """A summary's fields. Labels that the model has not seen come after its own."""
    if confusion is None or not confusion.counts.any():
        raise ValueError(
            "There is nothing to count: no row has a weight above zero. Pass rows, or call "
            "summary() without any."
        )
    k, places = len(classes), positions(confusion.labels, classes)
    unseen = confusion.labels[places < 0]
    places[places < 0] = k + np.arange(len(unseen))
    counts = _zeros(k + len(unseen), k)
    counts[places] = confusion.counts
    return {
        "confusion": counts,
        "confusion_labels": np.concatenate([classes, unseen]) if len(unseen) else classes,
        "accuracy": float(counts.trace() / counts.sum()),
    }


def confusion_fields(
    model: Any, state: Fitted[Any], X: Any, y: Any, weights: Any, n_threads: int
) -> dict[str, Any]:
    """What these rows add to a summary: nothing, if there are none."""
    if X is None and y is None and weights is None:
        return {}
    if X is None or y is None:
        raise ValueError(
            f"A confusion table needs rows and their labels, but {'X' if X is None else 'y'} is "
            "None. Call summary(X, y), or summary() for a report without that table."
        )
    refuse_overridden(model, "a confusion table", "Use scikit-learn's confusion_matrix", "predict")
    predictor = state.predictor(Method.PREDICT, n_threads)
    if is_dask(X):
        from lda_fast._dask.chunks import no_rows_of, reduce_chunks

        state.features.check(no_rows_of(X))
        counted = reduce_chunks(partial(_count, predictor), _join, X, y, weights, model.verbose)
    else:
        _, y, weights = computed(X, y, weights)
        counted = _count(predictor, as_table(X, state.features.names), y, weights, n_threads)
    return _as_fields(state.classes, counted)

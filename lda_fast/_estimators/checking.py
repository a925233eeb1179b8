"""Checking a model against labelled rows of any kind, for its summary."""

from functools import partial
from typing import Any

from lda_fast._estimators.batches import computed
from lda_fast._estimators.protocol import refuse_overridden
from lda_fast._estimators.state import State
from lda_fast._input import Table, as_table, is_dask
from lda_fast._predictors.predictor import Classifier, Method
from lda_fast._report import confusion


def _count(
    predictor: Classifier, table: Table, y: Any, weights: Any, n_threads: int = 1
) -> confusion.Confusion:
    predicted = predictor.apply(Method.PREDICT, table, n_threads)
    return confusion.count(predictor.classes, predicted, y, weights)


def confusion_fields(
    model: Any, state: State, X: Any, y: Any, weights: Any, n_threads: int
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

        state.columns.check(no_rows_of(X))
        counted = reduce_chunks(
            partial(_count, predictor), confusion.join, X, y, weights, model.verbose
        )
    else:
        _, y, weights = computed(X, y, weights)
        counted = _count(predictor, as_table(X, state.columns.names), y, weights, n_threads)
    return confusion.as_fields(state.classes, counted)

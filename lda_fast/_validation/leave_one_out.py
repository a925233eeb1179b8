"""Leave-one-out posteriors in closed form."""

from typing import Any

import numpy as np

from lda_fast._common import Array, Indices
from lda_fast._core.fitted import Fitted, no_closed_form
from lda_fast._core.model import Model
from lda_fast._core.predictor import Method
from lda_fast._core.protocol import PREDICTING, refuse_overridden
from lda_fast._input import as_table, encoded_labels, show_labels, subsets
from lda_fast._runtime.machine import require_memory
from lda_fast._runtime.progress import progress
from lda_fast._sums.accumulate import accumulate
from lda_fast._sums.stream import Stream
from lda_fast._validation.fold_sums import LabelledRows
from lda_fast._validation.folds import Fold
from lda_fast._validation.trials import require_in_memory


def leave_one_out(model: Model, X: Any, y: Any) -> Array:
    """Return each row's posteriors under the model fitted to all the other rows.

    This takes two passes over the data in place of n fits. Like ``lda(CV=TRUE)`` in R, it keeps
    the priors of the full data.

    Parameters
    ----------
    model : LDA
        Only its parameters are used. It must come out unshrunk, and must not lower ``rank``.
    X : array-like of shape (n, d)
        Anything that ``fit`` takes, but for Dask collections.
    y : array-like of shape (n,)
        With two rows or more of each class.

    Returns
    -------
    ndarray of shape (n, k)
        One column for each class, in sorted order.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lda_fast import LDA, leave_one_out
    >>> X, y = load_iris(return_X_y=True)
    >>> int((leave_one_out(LDA(), X, y).argmax(axis=1) != y).sum())  # the errors
    3
    """
    if not isinstance(model, Model):
        raise TypeError(f"leave_one_out takes an LDA, not {model!r}. Use cross_validate.")
    remedy = "Use scikit-learn's cross_val_predict"
    refuse_overridden(model, "leave_one_out", remedy, "fit", *PREDICTING)
    settings, n_threads = model._settings(), model._threads()
    require_in_memory(X, y, "leave_one_out")
    table = as_table(X)
    classes, codes = encoded_labels(y, table.n_rows)
    n, d, k = table.n_rows, table.n_features, len(classes)
    if (lone := np.bincount(codes, minlength=k) == 1).any():
        raise no_closed_form(f"the classes {show_labels(classes[lone])} have one row", "Drop them")
    require_memory(n * k, lambda: f"A result of {n:,} rows x {k:,} classes", "Use cross_validate.")
    with progress(2 * n, model.verbose) as advance:
        description = model._description
        moments = accumulate(table, classes[codes], None, description.per_class, n_threads, advance)
        fit = Fitted.of(description, settings, Stream.checked(moments, table.names, n_threads))
        left_out = description.left_out(fit, n_threads)
        posteriors = np.empty((n, k), np.float32 if table.float32 else np.float64)
        alone = np.empty(n, bool)
        for block in table.blocks(4 * (d + k)):
            part = slice(block.start, block.stop)
            values = table.values(block)
            posteriors[part], alone[part] = left_out(values, codes[part])
            if advance is not None:
                advance(len(block))
    if alone.any():
        rows = LabelledRows(table, classes, codes, None, description.per_class, n_threads)
        _refit_without(np.flatnonzero(alone), fit, rows, posteriors)
    return posteriors


def _refit_without(
    numbers: Indices, fit: Fitted[Any], rows: LabelledRows, posteriors: Array
) -> None:
    priors = fit.result("solution", rows.n_threads).priors
    settings = fit.settings._replace(priors=priors, shrinkage=0.0)
    tests, method = list(numbers[:, None]), Method.PREDICT_PROBA
    streams = rows.training_streams(list(map(Fold, tests)))
    for (_, row, table), stream in zip(subsets(rows.table, tests), streams, strict=True):
        refit = fit.changed(settings=settings, sums=stream)
        posteriors[row] = refit.predictor(method, rows.n_threads).apply(method, table, 1)

"""Leave-one-out posteriors: in closed form where a model has one, and otherwise from sums."""

from typing import Any

import numpy as np

from lda_fast._common import Array, Floats, Indices, quietly
from lda_fast._core.fitted import Fitted
from lda_fast._core.model import Model
from lda_fast._core.predictor import Method
from lda_fast._core.problem import BaseSolution
from lda_fast._core.protocol import PREDICTING, refuse_overridden
from lda_fast._core.settings import Rule
from lda_fast._input import Codes, as_table, encoded_labels, subsets, table_like
from lda_fast._kernels.core import count_rows, tempered_log_priors
from lda_fast._runtime.machine import require_memory
from lda_fast._runtime.progress import progress
from lda_fast._sums.accumulate import accumulate
from lda_fast._sums.stream import Stream
from lda_fast._validation.fold_sums import LabelledRows
from lda_fast._validation.folds import Fold
from lda_fast._validation.trials import require_in_memory


def leave_one_out(model: Model, X: Any, y: Any) -> Array:
    """Return each row's posteriors under the model fitted to all the other rows.

    Like ``lda(CV=TRUE)`` in R, it keeps the priors of the full data. An unshrunk ``LDA`` takes two
    passes over the rows. Any other model is solved again for each row, from sums.

    Parameters
    ----------
    model : LDA, PairwiseLDA or QDA
        Only its parameters are used.
    X : array-like of shape (n, d)
        Anything that ``fit`` takes, but for Dask collections.
    y : array-like of shape (n,)
        A row that is the only one of its class gives that class probability 0.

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
        raise TypeError(f"model is {model!r}. Give a model of lda_fast, such as LDA().")
    remedy = "Use scikit-learn's cross_val_predict"
    refuse_overridden(model, "leave_one_out", remedy, "fit", *PREDICTING)
    settings, n_threads = model._settings(), model._threads()
    require_in_memory(X, y, "leave_one_out")
    table = as_table(X)
    classes, codes = encoded_labels(y, table.n_rows)
    n, d, k = table.n_rows, table.n_features, len(classes)
    require_memory(n * k, lambda: f"A result of {n:,} rows x {k:,} classes", "Use cross_validate.")
    with progress(2 * n, model.verbose) as advance:
        description = model._description
        moments = accumulate(table, classes[codes], None, description.per_class, n_threads, advance)
        fit = Fitted.of(description, settings, Stream.checked(moments, table.names, n_threads))
        solution = fit.result("solution", n_threads)
        posteriors = np.empty((n, k), np.float32 if table.float32 else np.float64)
        alone = np.ones(n, bool)
        left_out = (
            None if settings.temperature is Rule.AUTO else description.left_out(fit, n_threads)
        )
        for block in table.blocks(4 * (d + k)):
            if left_out is None:
                break
            part = slice(block.start, block.stop)
            rows = table_like(table, table.read(block.start, block.stop), len(block))
            likelihoods, alone[part] = left_out(rows, codes[part])
            posteriors[part] = _posteriors(likelihoods, codes[part], solution, moments.counts)
            if advance is not None:
                advance(len(block))
    if alone.any():
        labelled = LabelledRows(table, classes, codes, None, description.per_class, n_threads)
        _refit_without(np.flatnonzero(alone), fit, labelled, posteriors)
    return posteriors


@quietly  # the rows that cannot be trusted may have anything
def _posteriors(
    log_likelihoods: Floats, own: Codes, solution: BaseSolution, counts: Floats
) -> Floats:
    """Leaving a row out keeps the priors, but lowers its class's share."""
    temperature, (present, places) = (
        float(solution.temperature),
        np.unique(own, return_inverse=True),
    )
    log_priors = np.empty((len(present), len(counts)))
    for code, out in zip(present, log_priors, strict=True):
        fewer = counts - (np.arange(len(counts)) == code)
        without = count_rows(fewer, np.ones(len(counts)), fewer)
        out[:] = tempered_log_priors(without, solution.priors, temperature)
    scores = log_likelihoods / temperature + log_priors[places]
    odds: Floats = np.exp(scores - scores.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


def _refit_without(
    numbers: Indices, fit: Fitted[Any], rows: LabelledRows, posteriors: Array
) -> None:
    priors = fit.result("solution", rows.n_threads).priors
    settings = fit.settings._replace(priors=priors)
    tests, method = list(numbers[:, None]), Method.PREDICT_PROBA
    streams = rows.training_streams(list(map(Fold, tests)))
    for (_, row, table), stream in zip(subsets(rows.table, tests), streams, strict=True):
        refit = fit.changed(settings=settings, sums=stream)
        posteriors[row] = refit.predictor(method, rows.n_threads).apply(method, table, 1)

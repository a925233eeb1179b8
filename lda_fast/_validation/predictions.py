"""Each row's prediction by a model that was fitted without it."""

from typing import Any

import numpy as np

from lda_fast._common import Array, Floats, quietly
from lda_fast._core.fitted import Fitted
from lda_fast._core.model import Model
from lda_fast._core.predictor import Method
from lda_fast._core.problem import BaseSolution
from lda_fast._core.settings import Rule, chosen
from lda_fast._input import Codes, as_table, encoded_labels, table_like
from lda_fast._kernels.core import count_rows, tempered_log_priors
from lda_fast._runtime.machine import require_memory
from lda_fast._runtime.progress import progress
from lda_fast._stacks.input import StackedRows
from lda_fast._sums.accumulate import accumulate
from lda_fast._sums.stream import Stream
from lda_fast._validation.labellings import Jobs, Labellings, LabelReader
from lda_fast._validation.side_by_side import stacked_results
from lda_fast._validation.trials import Candidates, check_arguments

_METHODS = ("predict", "predict_proba", "predict_log_proba", "decision_function", "mahalanobis")


def cross_val_predict(
    model: Model,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
    method: str = "predict",
    sample_weight: Any = None,
) -> Array:
    """Return each row's result under the model of the fold that holds it out.

    The results are those of refitting on each fold, but the rows are summed only once. The
    arguments may have leading axes, as in ``cross_validate``.

    Parameters
    ----------
    model : LDA, PairwiseLDA or QDA
        Only its parameters are used. It is not changed.
    X : array-like of shape (..., n, d)
        Anything that ``fit`` takes, but for Dask collections.
    y : array-like of shape (..., n)
    cv, groups
        As in ``cross_validate``. The folds must test each row just once.
    method : str, default "predict"
        "predict", "predict_proba", "predict_log_proba", "decision_function" or "mahalanobis".
    sample_weight : array-like of shape (..., n), optional
        For fitting. A row of weight 0 is in no training set, and gets a result like any other.

    Returns
    -------
    ndarray of shape (..., n) or (..., n, k)
        What the method gives. There is a column for each label in ``y``, in sorted order. A fold
        that lacks a class never predicts it, and gives it probability 0.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lda_fast import LDA, cross_val_predict
    >>> X, y = load_iris(return_X_y=True)
    >>> int((cross_val_predict(LDA(), X, y) != y).sum())
    3
    >>> cross_val_predict(LDA(), X, y, method="predict_proba").shape
    (150, 3)
    """
    check_arguments("cross_val_predict", model, X, y)
    offered = {name: Method[name.upper()] for name in _METHODS if hasattr(model, name)}
    wanted = chosen(offered, method, "method")
    check_arguments("cross_val_predict", model, X, y, method)
    candidates = Candidates.of(model, {})
    reader = LabelReader(StackedRows(X), y, sample_weight, groups, cv)
    classes, parts = reader.classes(), reader.parts(each_once=True)
    results = stacked_results(candidates, wanted, reader.X, reader.shape, parts, classes)
    return classes[results] if wanted is Method.PREDICT else results


def leave_one_out(model: Model, X: Any, y: Any) -> Array:
    """Return each row's posteriors under the model fitted to all the other rows.

    Like ``lda(CV=TRUE)`` in R, it keeps the priors of the full data. An unshrunk ``LDA`` and the
    textbook's ``QDA`` take two passes over the rows. Any other model is solved again for each row,
    from sums.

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
    check_arguments("leave_one_out", model, X, y)
    description, settings, n_threads = model._description, model._settings(), model._threads()
    table = as_table(X)
    classes, codes = encoded_labels(y, table.n_rows)
    n, d, k = table.n_rows, table.n_features, len(classes)
    require_memory(
        2 * n * k, lambda: f"A result of {n:,} rows x {k:,} classes", "Use cross_validate."
    )
    posteriors, refit = (
        np.empty((n, k), np.float32 if table.float32 else np.float64),
        np.ones(n, bool),
    )
    with progress(2 * n, model.verbose) as advance:
        moments = accumulate(table, classes[codes], None, description.per_class, n_threads, advance)
        fit = Fitted.of(description, settings, Stream.checked(moments, table.names, n_threads))
        solution = fit.final_solution(n_threads)
        if settings.temperature is not Rule.AUTO and (
            left_out := description.left_out(fit, n_threads)
        ):
            for block in table.blocks(4 * (d + k)):
                part = slice(block.start, block.stop)
                rows = table_like(table, table.read(block.start, block.stop), len(block))
                likelihoods, refit[part] = left_out(rows, codes[part])
                posteriors[part] = _posteriors(likelihoods, codes[part], solution, moments.counts)
                if advance is not None:
                    advance(len(block))
    if n_folds := int(refit.sum()):
        fold_of = np.where(refit, refit.cumsum() - 1, -1)
        folds = Labellings(classes, codes[None], None, n_folds, fold_of[None])
        candidates, parts = (
            Candidates.of(model, {"priors": solution.priors}),
            [(folds, Jobs(*np.zeros((3, 1), np.intp)))],
        )
        found = stacked_results(
            candidates, Method.PREDICT_PROBA, StackedRows(X), (), parts, classes
        )
        np.copyto(posteriors, found, where=refit[:, None])
    return posteriors


@quietly  # the rows that cannot be trusted may have anything
def _posteriors(
    log_likelihoods: Floats, own: Codes, solution: BaseSolution, counts: Floats
) -> Floats:
    """Leaving a row out keeps the priors, but lowers its class's share."""
    temperature, k = float(solution.temperature), len(counts)
    present = np.bincount(own, minlength=k) > 0
    log_priors = np.empty((k, np.count_nonzero(present)))
    for column, code in enumerate(np.flatnonzero(present)):
        fewer = counts - (np.arange(k) == code)
        without = count_rows(fewer, np.ones(k), fewer)
        log_priors[:, column] = tempered_log_priors(without, solution.priors, temperature)
    # With a row for each class, since NumPy is slow to sum along a short last axis.
    scores = log_priors.take((present.cumsum() - 1)[own], axis=1)
    scores += log_likelihoods.T / temperature
    scores -= scores.max(axis=0)
    odds: Floats = np.exp(scores, out=scores)
    odds /= odds.sum(axis=0)
    return odds.T

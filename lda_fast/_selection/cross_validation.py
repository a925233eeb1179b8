"""Cross-validation that sums the rows once, however many folds and settings there are."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from lda_fast._common import Array
from lda_fast._estimators.model import Model
from lda_fast._estimators.protocol import PREDICTING, refuse_overridden
from lda_fast._input import StackedRows, encoded_labels, read_weights, sliceable, weight_vector
from lda_fast._runtime.threads import count_threads
from lda_fast._selection.folds import make_folds
from lda_fast._selection.labellings import LabelReader
from lda_fast._selection.many_searches import stacked_scores
from lda_fast._selection.result import CrossValidation
from lda_fast._selection.scoring import checked_scoring, warn_of_undefined
from lda_fast._selection.search import Search, require_in_memory
from lda_fast._solvers.settings import Settings, checked_pooling, checked_shrinkage


def cross_validate(
    model: Model[Any],
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
    shrinkage: Iterable[float | str | None] | None = None,
    pooling: Iterable[float | str] | None = None,
    scoring: str | Callable[[Array, Array], float] | None = None,
    sample_weight: Any = None,
) -> CrossValidation:
    """Score a model on held-out rows, for each of several amounts of shrinkage and pooling.

    The scores are those of refitting on each fold, but the rows are summed only once.

    ``X``, ``y``, ``groups`` and ``sample_weight`` may have leading axes, which broadcast against
    each other as in ``fit_many``. Each place along them is cross-validated as a separate call
    would be, so each ``y`` is split on its own.

    Parameters
    ----------
    model : LDA, PairwiseLDA or QDA
        Only its parameters are used. It is not changed. A subclass that overrides fitting or
        predicting is refused.
    X : array-like of shape (..., n, d)
        Anything that ``fit`` takes, but for Dask collections. A strided view is read in place.
    y : array-like of shape (..., n)
    cv : int, splitter or iterable of (train, test), default 5
        A number of stratified folds, unshuffled as in scikit-learn; an object with
        ``split(X, y)``; or pairs of row numbers, which may overlap, repeat or leave rows out.
    groups : array-like of shape (..., n), optional
        Each row's group, such as its subject. A number of folds then keeps each group whole, as
        scikit-learn's ``StratifiedGroupKFold`` does. A splitter gets ``split(X, y, groups)``, and
        pairs of row numbers are used as they are.
    shrinkage : sequence of length s, optional
        Values for the model's parameter; by default its own.
    pooling : sequence of length p, optional
        Values for that parameter of ``QDA``. Each is tried with each shrinkage.
    scoring : str or callable, default "accuracy"
        "accuracy", "balanced_accuracy", "roc_auc" (for two classes) or "neg_log_loss", as in
        scikit-learn. A fold's score is NaN, with one warning, where it is undefined: balanced
        accuracy and AUC on a single class, log loss on a class that the fold does not train on, or
        any score if it trains on a single class. A model with no score in any fold is refused.
        Or ``scoring(y, decision_values)`` on a fold's test rows, where higher is better. The values
        are ``decision_function``'s, over the classes of all training sets: one that this fold's
        lacks is treated as declared but not seen.
    sample_weight : array-like of shape (..., n), optional
        Weights for fitting and for the named scores. A callable does not get them. Rows of weight
        0 are left out before folds are made, unless the splitter holds row numbers of its own.

    Returns
    -------
    CrossValidation
        With ``scores`` of shape (..., s, folds), ``mean_scores`` and ``best_shrinkage``. If
        ``pooling`` is given, the shape is (..., p, s, folds) and there is a ``best_pooling``.

    Examples
    --------
    >>> from lda_fast import LDA, cross_validate
    >>> X, y = [[0], [1], [2], [8], [7], [8], [9], [10]], [0, 0, 0, 0, 1, 1, 1, 1]
    >>> cross_validate(LDA(), X, y, cv=4).scores
    array([[1. , 1. , 1. , 0.5]])
    """
    if not isinstance(model, Model):
        raise TypeError(f"model is {model!r}. Give an LDA, a PairwiseLDA or a QDA.")
    remedy = "Use scikit-learn's cross_validate"
    refuse_overridden(model, "cross_validate", remedy, "fit", "score", *PREDICTING)
    if shrinkage is None:
        shrinkage = [model._parameters()["shrinkage"]]
    shrinkage = _candidates(shrinkage, "shrinkage")
    pooling = None if pooling is None else _candidates(pooling, "pooling")
    settings = _settings(model, shrinkage, pooling)
    search = Search(
        model._state_type, settings, checked_scoring(scoring), count_threads(model.n_threads)
    )
    require_in_memory(X, y, "cross_validate")
    rows = StackedRows(X)
    vectors = {"y": y, "sample_weight": sample_weight, "groups": groups}
    if rows.shape or any(map(_has_leading_axes, vectors.values(), vectors)):
        reader = LabelReader(rows, y, sample_weight, groups, cv)
        scores = stacked_scores(search, reader, model.verbose)
    else:
        table = rows.first
        labels, codes = encoded_labels(y, table.n_rows)
        weights = read_weights(weight_vector(sample_weight, table.n_rows), range(table.n_rows))
        folds = make_folds(cv, X, y, groups, codes, weights)
        scores = search.scores(table, labels, codes, weights, folds, model.verbose)
    warn_of_undefined(search.scoring, scores)
    return CrossValidation._of(scores, shrinkage, pooling)


def _has_leading_axes(vectors: Any, name: str) -> bool:
    """A column, of shape (n, 1), is one vector."""
    return sliceable(vectors, name)[1][1:] not in ((), (1,))


def _candidates(given: Any, name: str) -> tuple[Any, ...]:
    values = tuple(given) if np.iterable(given) and not isinstance(given, str) else (given,)
    if not values:
        raise ValueError(f"{name} is empty. Give values to try, or None for the model's own.")
    return values


def _settings(
    model: Model[Any], shrinkage: tuple[Any, ...], pooling: tuple[Any, ...] | None
) -> list[Settings]:
    own = model._settings()
    if pooling is not None and own.pooling is None:
        raise ValueError(
            f"pooling is {list(pooling)!r:.60}, but {type(model).__name__} has no such parameter. "
            "Use QDA, or leave pooling out."
        )
    return [
        own._replace(pooling=share, shrinkage=checked_shrinkage(amount))
        for share in ([own.pooling] if pooling is None else map(checked_pooling, pooling))
        for amount in shrinkage
    ]

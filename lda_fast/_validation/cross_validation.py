"""Cross-validation that sums the rows once, however many folds and settings there are."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from lda_fast._common import Floats, quietly
from lda_fast._core.model import Model
from lda_fast._stacks.input import StackedRows
from lda_fast._stacks.scores import checked_scoring, warn_of_undefined
from lda_fast._validation.labellings import LabelReader
from lda_fast._validation.side_by_side import stacked_scores
from lda_fast._validation.trials import Candidates, check_arguments


class _Fields(NamedTuple):
    shrinkage: tuple[Any, ...]
    scores: Floats
    best_shrinkage: Any


@quietly
def fold_means(scores: Floats) -> Floats:
    defined = ~np.isnan(scores)
    means: Floats = scores.sum(axis=-1, where=defined) / defined.sum(axis=-1)
    return means


class CrossValidation(_Fields):
    """What ``cross_validate`` found. It unpacks as ``shrinkage, scores, best_shrinkage``.

    Attributes
    ----------
    shrinkage : tuple of length s
        The values that were tried, as they were given.
    scores : ndarray of shape (..., s, folds), or (..., p, s, folds) if ``pooling`` was given
        The leading axes are those of the input. A score that its fold cannot define is NaN.
    mean_scores : ndarray of shape (..., s), or (..., p, s)
        The mean over the folds that have a score.
    best_shrinkage : float, str or None
        The first of the values with the highest of ``mean_scores``. With leading axes, an array
        of objects that holds each model's own best.
    pooling : tuple of length p, or None if ``pooling`` was not given
    best_pooling : float, str or None
        The value that goes with ``best_shrinkage``; an array where that is one.

    Examples
    --------
    >>> from lda_fast import LDA, cross_validate
    >>> X, y = [[0], [1], [2], [3], [7], [8], [9], [10]], [0, 0, 0, 0, 1, 1, 1, 1]
    >>> shrinkage, scores, best = cross_validate(LDA(), X, y, cv=2, shrinkage=[None, 0.5])
    >>> scores.shape
    (2, 2)
    """

    __module__ = "lda_fast"
    # Not fields, since programs unpack the tuple into three names.
    pooling: tuple[Any, ...] | None = None
    best_pooling: Any = None

    @property
    def mean_scores(self) -> Floats:
        return fold_means(self.scores)

    def __repr__(self) -> str:
        others = "".join(f", {name}={value!r}" for name, value in vars(self).items())
        return f"{super().__repr__()[:-1]}{others})"

    @classmethod
    def _of(
        cls, scores: Floats, shrinkage: tuple[Any, ...], pooling: tuple[Any, ...] | None
    ) -> Self:
        """From scores of shape (..., candidates, folds), in which shrinkage varies fastest."""
        best = np.fmax(fold_means(scores), -np.inf).argmax(axis=-1)  # NaN counts as the least
        if pooling is not None:
            scores = scores.reshape(*scores.shape[:-2], len(pooling), len(shrinkage), -1)
        result = cls(shrinkage, scores, np.array(shrinkage, object).take(best, mode="wrap"))
        if pooling is not None:
            result.pooling = pooling
            result.best_pooling = np.array(pooling, object).repeat(len(shrinkage))[best]
        return result


def cross_validate(
    model: Model,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
    shrinkage: Iterable[float | str | None] | None = None,
    pooling: Iterable[float | str] | None = None,
    scoring: str | Callable[..., float] | None = None,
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
        Higher is better. "accuracy", "balanced_accuracy", "f1_macro", "cohen_kappa", "roc_auc" (for
        two classes), "roc_auc_ovr" and "neg_log_loss" are quick, and mean what they do in
        scikit-learn. Its other names and its scorers work too, more slowly.
        A fold's score is NaN, with one warning, where it is undefined: balanced accuracy or kappa
        on one class, AUC without every class, log loss on a class that the fold does not train on,
        or any score if it trains on one class. A model with no score in any fold is refused.
        Or give a function, which gets a fold's test rows: ``scoring(y, decision_values)`` or
        ``scoring(model, X, y)``. The model has the classes of all training sets; one that this
        fold's lacks is treated as declared but not seen.
    sample_weight : array-like of shape (..., n), optional
        Weights for fitting and for the scores, but not for a function of your own. Rows of weight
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
    check_arguments("cross_validate", model, X, y, "score")
    shrinkage = values_to_try(shrinkage, "shrinkage", model) or (getattr(model, "shrinkage", None),)
    pooling = values_to_try(pooling, "pooling", model)
    poolings = [{}] if pooling is None else [{"pooling": share} for share in pooling]
    candidates = Candidates.of(
        model, *[own | {"shrinkage": each} for own in poolings for each in shrinkage]
    )
    checked = checked_scoring(scoring)
    scores = stacked_scores(
        candidates, checked, LabelReader(StackedRows(X), y, sample_weight, groups, cv)
    )
    warn_of_undefined(checked, scores)
    return CrossValidation._of(scores, shrinkage, pooling)


def values_to_try(given: Any, name: str, *models: Model) -> tuple[Any, ...] | None:
    if given is None:
        return None
    values = tuple(given) if np.iterable(given) and not isinstance(given, str) else (given,)
    if not values:
        raise ValueError(f"{name} is empty. Give values to try, or leave it out.")
    if not any(name in model._SETTINGS for model in models):
        raise ValueError(
            f"{name} is {list(values)!r:.60}, but {type(models[0]).__name__} has no such "
            f"parameter. Use a model that has it, or leave {name} out."
        )
    return values

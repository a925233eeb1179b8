"""What cross-validation returns."""

from typing import Any, NamedTuple, Self

import numpy as np

from lda_fast._common import Floats, quietly


class _Fields(NamedTuple):
    shrinkage: tuple[Any, ...]
    scores: Floats
    best_shrinkage: Any


@quietly
def _means(scores: Floats) -> Floats:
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
        return _means(self.scores)

    def __repr__(self) -> str:
        others = "".join(f", {name}={value!r}" for name, value in vars(self).items())
        return f"{super().__repr__()[:-1]}{others})"

    @classmethod
    def _of(
        cls, scores: Floats, shrinkage: tuple[Any, ...], pooling: tuple[Any, ...] | None
    ) -> Self:
        """From scores of shape (..., candidates, folds), in which shrinkage varies fastest."""
        best = np.fmax(_means(scores), -np.inf).argmax(axis=-1)  # NaN counts as the least
        if pooling is not None:
            scores = scores.reshape(*scores.shape[:-2], len(pooling), len(shrinkage), -1)
        result = cls(shrinkage, scores, np.array(shrinkage, object).take(best, mode="wrap"))
        if pooling is not None:
            result.pooling = pooling
            result.best_pooling = np.array(pooling, object).repeat(len(shrinkage))[best]
        return result

"""Prepares the screen with which `predict` and `predict_top` skip most of many classes.

The screen's bound grows with the lengths of a row and of a class's weights, so the weights are
whitened over the classes, and the rows take the inverse change. That needs only the weights, and so
serves a compact or an imported model too. No answer depends on anything computed here.
"""

from functools import partial

import numpy as np

from lda_fast import _kernels
from lda_fast._core.scoring import ScreenMaker
from lda_fast._kernels.core import Recipe, Screen
from lda_fast._kernels.tuning import (
    FEWEST_SCREENED_CLASSES_A_FEATURE,
    FEWEST_SCREENED_FEATURES,
    FEWEST_SCREENED_WEIGHTS,
    SAMPLED_CLASSES_A_FEATURE,
)
from lda_fast._runtime.blas import with_blas
from lda_fast._runtime.matrices import product

_MOST_FEATURES = 30_000  # sums of products of bytes then stay within 32 bits
_SMALLEST_VARIANCE = 1e-6  # as a share of the largest, so that rounding is not blown up
_WEIGHT_RANGE = 1e20  # weights within this factor of 1 are far from float32's limits


def _whitened_screen(recipe: Recipe, table: object) -> Screen | None:
    weights = recipe.weights
    k, d = weights.shape
    used = weights.any(axis=0)
    scale = np.sqrt(np.einsum("kd,kd->d", weights, weights) / k)
    if not ((scale[used] > 1 / _WEIGHT_RANGE) & (scale[used] < _WEIGHT_RANGE)).all():
        return None
    inverse = np.where(used, 1 / scale, 0)
    sample = weights[:: max(k // (SAMPLED_CLASSES_A_FEATURE * d), 1)]
    middle = sample.mean(axis=0)
    sample = (sample - middle) * inverse
    variances, axes = np.linalg.eigh(sample.T @ sample / len(sample))
    roots = np.sqrt(np.maximum(variances, _SMALLEST_VARIANCE * max(variances[-1], 1e-6)))
    # A cosine transform spreads each axis over all coordinates, so that rounding wastes no range.
    halves = np.arange(d) + 0.5
    turn = np.cos(np.outer(halves, halves) * (np.pi / d)) * np.sqrt(2 / d)
    forward, back = (turn * roots) @ axes.T, (axes / roots) @ turn
    rounding = 4 * d * np.finfo(float).eps * np.linalg.norm(back) * np.linalg.norm(forward)
    drift = np.linalg.norm(back @ forward - np.eye(d)) + rounding
    back *= inverse[:, None]
    whitened = product(weights, back)
    whitened -= middle @ back
    return Screen(recipe, table, whitened, forward * scale, scale, float(drift))


def screen_maker(recipe: Recipe) -> ScreenMaker:
    """What makes a linear LABEL or TOP recipe's screen on so many threads, if one could pay."""
    k, d = recipe.weights.shape
    many = k >= FEWEST_SCREENED_CLASSES_A_FEATURE * d and k * d >= FEWEST_SCREENED_WEIGHTS
    pays = many and FEWEST_SCREENED_FEATURES <= d <= _MOST_FEATURES
    if not pays or (table := _kernels.integer_table()) is None:
        return None
    return partial(with_blas, partial(_whitened_screen, recipe, table), k * d * d)

"""The discriminant axes: the directions in which the whitened class means lie farthest apart."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lda_fast._common import Floats, Realigned
from lda_fast._core.problem import Problem
from lda_fast._core.settings import Estimate
from lda_fast._core.whiten import Whitener
from lda_fast._kernels.core import SMALLEST_VARIANCE
from lda_fast._kernels.tuning import SMALL_SVD_WORK
from lda_fast._models.lda.axes import principal_axes, split_off_strong
from lda_fast._runtime.matrices import for_rows, product, scaled


@dataclass(frozen=True, eq=False, repr=False)
class Projection(Realigned):
    """All min(k - 1, d) discriminant axes, strongest first."""

    axes: Floats  # (r, d), of unit variance under S; zero beyond the rank of B
    centres: Floats  # (k, r), the class offsets on them
    stretch: Floats  # (r,), what gives each unit within-class variance; 1 unless S is "total"
    eigenvalues: Floats  # (r,), of W^-1 B


class SolvedOffsets(NamedTuple):
    """The class offsets after each half of the solve."""

    whitened: Floats
    weights: Floats


def gains_from_weights(problem: Problem) -> bool:
    """Whether `project` is quicker given the solved offsets, and can use them."""
    k, d = problem.offsets.shape
    return k <= d and k * k * d >= SMALL_SVD_WORK and bool(problem.priors.all())


def between_rows(whitened: Floats, priors: Floats) -> tuple[Floats, Floats]:
    """Rows G with G'G the covariance between classes, and the mean that was taken from them."""
    mean, roots = product(priors[None], whitened)[0], np.sqrt(priors)[:, None]
    weighted = np.empty(whitened.shape)

    def fill(part: slice) -> None:
        np.subtract(whitened[part], mean, out=weighted[part])
        weighted[part] *= roots[part]

    for_rows(fill, weighted)
    return weighted, mean


def _signs(centres: Floats, counts: Floats) -> Floats:
    """Each axis points from the first class to the last one that differs from it."""
    seen, signs = np.flatnonzero(counts), np.empty(centres.shape[1])

    def choose(part: slice) -> None:
        gaps = centres[seen, part]
        gaps -= gaps[0].copy()
        distances = np.abs(gaps)
        last = len(gaps) - 1 - (distances > 1e-9 * distances.max(axis=0))[::-1].argmax(axis=0)
        signs[part] = np.where(gaps[last, np.arange(len(last))] < 0, -1.0, 1.0)

    for_rows(choose, centres.T)
    return signs


def _joined(parts: tuple[Floats, ...], width: int, axis: int = 0) -> Floats:
    """Arrays side by side, cut or filled with zeros to this width."""
    if parts[0].shape[axis] == width:
        return parts[0]
    shape = list(parts[0].shape)
    shape[axis] = max(width - sum(part.shape[axis] for part in parts), 0)
    whole = np.concatenate([*parts, np.zeros(shape)], axis)
    return np.ascontiguousarray(whole[:, :width] if axis else whole[:width])


def _axes(
    problem: Problem, whitener: Whitener, solved: SolvedOffsets | None
) -> list[tuple[Floats, Floats, Floats]]:
    """Groups of axes, strongest first, as sizes, weights and the class centres on them."""
    whitened = whitener.whiten(problem.offsets) if solved is None else solved.whitened
    (weighted, mean), groups = between_rows(whitened, problem.priors), []
    rest, smallest = weighted, 0.0
    if solved is not None:
        # A strong direction is a combination of the whitened offsets, so its axis is the same
        # combination of the weights. That spares a triangular solve and two large products.
        split, roots = split_off_strong(weighted), np.sqrt(problem.priors)
        mixture = split.strong / split.sizes[:, None]
        centres = product(split.products / roots[:, None], mixture.T)
        centres += product(mixture, product(weighted, mean[:, None]))[:, 0]
        mixture *= roots
        mixture -= mixture.sum(axis=1, keepdims=True) * problem.priors
        signs = _signs(centres, problem.moments.counts)
        mixture *= signs[:, None]
        groups.append((split.sizes, product(mixture, solved.weights), centres * signs))
        rest, smallest = split.rest, split.smallest
    sizes, directions = principal_axes(rest, smallest)
    centres = product(whitened, directions.T)
    signs = _signs(centres, problem.moments.counts)
    axes = whitener.lift(scaled(directions, signs[:, None]))
    return [*groups, (sizes, axes, scaled(centres, signs, centres))]


def project(
    problem: Problem, whitener: Whitener, solved: SolvedOffsets | None = None
) -> Projection:
    k, d = problem.offsets.shape
    width = min(k - 1, d)
    all_sizes, all_axes, all_centres = zip(*_axes(problem, whitener, solved), strict=True)
    sizes, axes = _joined(all_sizes, width), _joined(all_axes, width)
    covariance, counts = problem.settings.covariance, problem.counts
    within_scatter = np.full(width, counts.divisor(covariance))
    stretch = np.ones(width)
    if not whitener.counts.spread:  # S has then come from the spread between classes
        within_scatter[:] = counts.total
    elif covariance == Estimate.TOTAL:
        # Take out the part of S that is between classes. Separating features have none in S.
        ordinary = axes * (whitener.units.scale > 0)
        between = product(problem.moments.between_factor(), ordinary.T)
        within_scatter -= (1 - whitener.shrinkage) * (between**2).sum(axis=0)
        divisor = counts.divisor(Estimate.POOLED)
        within_scatter = np.maximum(within_scatter, SMALLEST_VARIANCE * divisor)
        stretch = np.sqrt(divisor / within_scatter)
    eigenvalues = sizes**2 * (counts.total / within_scatter)
    return Projection(axes, _joined(all_centres, width, 1), stretch, eigenvalues)

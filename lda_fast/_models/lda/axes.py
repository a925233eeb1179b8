"""Singular values and directions of a matrix, mostly from its product with itself.

That product is small and is made on every thread, but it squares the rounding error, so it tells
only the strong directions. What they leave of the matrix is then treated in the same way.
"""

from typing import NamedTuple

import numpy as np

from lda_fast._common import Floats
from lda_fast._kernels.tuning import SMALL_SVD_WORK
from lda_fast._runtime.blas import lapack
from lda_fast._runtime.matrices import product
from lda_fast._sums.products import symmetric

# A direction has no size if it is under the first, or under this share of the largest.
_SMALLEST_SIZE = 1e-9
_SMALLEST_SHARE = 1e-13
# A direction with this share of the largest size has lost at most two more digits than in an SVD.
_STRONG_SHARE = 1e-2


class Split(NamedTuple):
    """The strong directions of some rows, as combinations of them, and what the others span."""

    products: Floats  # of the rows with each other
    sizes: Floats  # of the strong directions, largest first
    strong: Floats  # orthonormal: strong @ rows has rows of those sizes
    others: Floats  # the rest of that basis
    rest: Floats  # others @ rows
    smallest: float  # the size at which a direction is only rounding


def is_quick_to_decompose(rows: Floats) -> bool:
    return bool(rows.size * min(rows.shape) < SMALL_SVD_WORK)


def _smallest_size(largest: float) -> float:
    return max(_SMALLEST_SIZE, _SMALLEST_SHARE * largest)


def split_off_strong(rows: Floats, smallest: float = 0) -> Split:
    """For rows that are no more in number than they are long."""
    products = symmetric(product(rows, rows.T, upper=True))
    squares, vectors = lapack.eigen(products.copy())
    sizes, vectors = np.sqrt(np.maximum(squares[::-1], 0)), vectors[::-1].copy()
    smallest = smallest or _smallest_size(sizes[0])
    count = np.count_nonzero(sizes > max(_STRONG_SHARE * sizes[0], smallest))
    sizes, strong, others = sizes[:count], vectors[:count], vectors[count:]
    rest = product(others, rows) if count else rows[:0]
    # Rounding has let some of the strong directions into the rest, where they would pass for weak.
    overlap = product(product(rest, rows.T), strong.T) / sizes**2
    rest = rest - product(product(overlap, strong), rows)
    return Split(products, sizes, strong, others, rest, smallest)


def principal_axes(rows: Floats, smallest: float = 0) -> tuple[Floats, Floats]:
    """The singular values that are more than rounding, largest first, and their right vectors.

    `smallest` is the size of that rounding, where these rows are what is left of larger ones.
    """
    if not rows.size:
        return np.zeros(0), rows[:0]
    if is_quick_to_decompose(rows):
        sizes, directions = lapack.singular_directions(rows)
        count = np.count_nonzero(sizes > (smallest or _smallest_size(sizes[0])))
        return sizes[:count], directions[:count]
    tall = len(rows) > rows.shape[1]
    split = split_off_strong(rows.T if tall else rows, smallest)
    weak_sizes, weak = principal_axes(split.rest.T if tall else split.rest, split.smallest)
    if tall:
        parts = [split.strong, product(weak, split.others) if len(weak) else split.strong[:0]]
    else:
        parts = [product(split.strong / split.sizes[:, None], rows), weak]
    return np.concatenate([split.sizes, weak_sizes]), np.concatenate(parts)

"""All d axes of the "eigen" solver, which cost more than the fit and are seldom wanted.

LAPACK's generalised solver takes the same steps as these classes, so the signs are its signs.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lda_fast._common import Floats, lazy
from lda_fast._core.whiten import Spectral, Triangular, Whitener
from lda_fast._models.lda.axes import principal_axes
from lda_fast._runtime.blas import lapack, with_blas
from lda_fast._sums.covariance import require_matrices
from lda_fast._sums.products import symmetric


def shares(variances: Floats) -> Floats:
    return variances / (variances.sum() or 1)


def leading_axes(weighted: Floats, width: int) -> tuple[Floats, Floats]:
    """So many singular values and their directions, with zeros beyond the rank."""
    sizes, directions = np.zeros(width), np.zeros((width, weighted.shape[1]))
    for whole, found in zip((sizes, directions), principal_axes(weighted), strict=True):
        whole[: len(found)] = found[:width]
    return sizes, directions


def _axes(whitener: Whitener, between: Floats) -> tuple[Floats, Floats]:
    """Descending eigenvalues of a whitened covariance between classes, and their axes."""
    values, vectors = lapack.eigen(between)
    return values[::-1], whitener.lift(vectors[::-1]).T


def _dropped(whitener: Whitener) -> Floats | float:
    """The projection onto the whitened directions in which nothing varies."""
    if isinstance(whitener, Triangular):
        return np.diag(whitener.units.whitening == 0).astype(np.float64)
    if not isinstance(whitener, Spectral):  # from a pickle of version 0.1.0
        return 0.0
    units = whitener.units
    if whitener.other_gain:
        return np.diag(units.whitening == 0).astype(np.float64)
    outside = np.diag(units.scale == units.whitening).astype(np.float64)
    for basis, _ in whitener.bases:
        outside -= basis.T @ basis
    return outside


@dataclass
class Eigenvectors:
    """Of the covariance of the class means."""

    whitener: Whitener
    weighted: Floats  # rows G with G'G the whitened covariance between classes
    width: int

    @lazy
    def scalings(self) -> Floats:
        d = self.weighted.shape[1]
        require_matrices(1, d, 5)

        def compute() -> Floats:
            # An exact 0 would send LAPACK another way. scikit-learn's rounding seldom leaves one.
            between = self.weighted.T @ self.weighted
            between.flat[:: d + 1] += np.linspace(0, 1e-13 * between.trace(), d)
            between -= _dropped(self.whitener)  # these come last, and mix with no other axis
            return _axes(self.whitener, between)[1]

        return with_blas(compute, float(d) ** 3)

    @lazy
    def explained_variance_ratio(self) -> Floats:
        work = self.weighted.size * len(self.weighted)
        sizes = with_blas(lambda: leading_axes(self.weighted, min(self.weighted.shape)), work)[0]
        return shares(sizes**2)[: self.width]


@dataclass
class TotalEigenvectors:
    """Of the total covariance less that within classes, as scikit-learn defines them.

    With priors or shrinkage that difference has full rank, and may have negative eigenvalues.
    """

    whitener: Whitener
    total: Callable[[], Floats]  # gives the upper triangle of the total covariance
    width: int

    @lazy
    def _spectrum(self) -> tuple[Floats, Floats]:
        total = self.total()
        require_matrices(1, len(total), 5)

        def compute() -> tuple[Floats, Floats]:
            whiten = self.whitener.whiten
            between = np.ascontiguousarray(whiten(whiten(symmetric(total)).T))
            between.flat[:: len(between) + 1] -= 1
            return _axes(self.whitener, between)

        return with_blas(compute, float(len(total)) ** 3)

    @property
    def scalings(self) -> Floats:
        return self._spectrum[1]

    @lazy
    def explained_variance_ratio(self) -> Floats:
        values = self._spectrum[0]
        # A direction in which nothing varies has come out as -1, and explains nothing.
        values = np.where(values + 1 > 1e-13 * (values[0] + 1), values, 0)
        return -np.sort(-shares(values))[: self.width]

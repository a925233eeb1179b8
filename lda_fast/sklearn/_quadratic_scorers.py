"""The scorers behind the quadratic drop-in's attributes."""

from typing import Any, NamedTuple, Self

import numpy as np

from lda_fast._common import Array, Floats, lazy
from lda_fast._kernels.runtime.snapshot import Snapshot
from lda_fast._kernels.score.scorer import Scorer
from lda_fast._predictors.predictor import Columns, Method
from lda_fast._predictors.quadratic import QuadraticPredictor
from lda_fast._runtime.blas import lapack, with_blas
from lda_fast._solvers.solution import QuadraticSolution
from lda_fast.sklearn._scorers import Scorers, are_real


class _Spectra(NamedTuple):
    """Lists that the user may edit, and what their arrays held at first."""

    rotations: list[Array]
    scalings: list[Array]
    snapshots: list[Snapshot]

    @staticmethod
    def of(rotations: list[Array], scalings: list[Array]) -> "_Spectra":
        return _Spectra(rotations, scalings, list(map(Snapshot, rotations, scalings)))


class Precisions:
    """Each class's inverse covariance F'F, which stands for `rotations_` and `scalings_`.

    A fit needs only triangular factors. Those attributes take ten times as long, so they are
    computed when first read.
    """

    def __init__(
        self, factors: Floats, log_determinants: Floats, dtype: Any, given: _Spectra | None = None
    ) -> None:
        self.factors, self.log_determinants, self.dtype = factors, log_determinants, dtype
        self._given = given

    @classmethod
    def of(cls, rotations: list[Array], scalings: list[Array]) -> Self | None:
        """None unless these are attributes that a fit could have given."""
        shapes = {
            (axes.shape, sizes.shape) for axes, sizes in zip(rotations, scalings, strict=True)
        }
        if len(shapes) != 1 or not are_real(*rotations, *scalings):
            return None
        axes, variances = np.array(rotations, np.float64), np.array(scalings, np.float64)
        if axes.ndim != 3 or axes.shape[2:] != variances.shape[1:]:
            return None
        if not (np.isfinite(axes).all() and 0 < variances.min() <= variances.max() < np.inf):
            return None
        factors = np.divide(axes.swapaxes(1, 2), np.sqrt(variances)[:, :, None], order="C")
        logarithms = np.log(variances).sum(axis=1)
        return cls(factors, logarithms, np.float64, _Spectra.of(rotations, scalings))

    @lazy
    def _spectra(self) -> _Spectra:
        def decompose() -> _Spectra:
            # A factor keeps twice as many digits of the extreme variances as its square would.
            parts = [lapack.singular_directions(factor) for factor in self.factors]
            rotations = [np.array(axes[::-1].T, self.dtype) for _, axes in parts]
            scalings = [np.array(sizes[::-1] ** -2, self.dtype) for sizes, _ in parts]
            return _Spectra.of(rotations, scalings)

        return self._given or with_blas(decompose, 10.0 * self.factors.size * self.factors.shape[2])

    @property
    def rotations(self) -> list[Array]:
        return self._spectra.rotations

    @property
    def scalings(self) -> list[Array]:
        return self._spectra.scalings

    @property
    def have_been_read(self) -> bool:
        return "_spectra" in vars(self)

    def match(self, rotations: list[Array], scalings: list[Array]) -> bool:
        snapshots = self._spectra.snapshots
        same = map(Snapshot.matches, snapshots, rotations, scalings)
        return len(snapshots) == len(rotations) and all(same)


class Means(NamedTuple):
    """As in Moments: the nearest float64, and the rest."""

    shift: Floats
    remainder: Floats


class QuadraticScorers(Scorers):
    """For `means_` and `priors_`, with given Precisions. It predicts the classes' indices."""

    def __init__(self, means: Array, priors: Array, precisions: Precisions, exact: Means) -> None:
        super().__init__(means, priors)
        k, d = means.shape
        self.precisions, self.float32, self.n_features = precisions, False, d
        solution = QuadraticSolution(
            priors.astype(np.float64),
            exact.shift,
            exact.remainder,
            precisions.factors,
            precisions.log_determinants,
            pooling=np.zeros(k),
            shrinkage=np.zeros(()),
            counts=np.ones(k),
        )
        self.predictor = QuadraticPredictor(Columns(d), np.arange(k), solution, None)

    @classmethod
    def of(
        cls, means: Array, priors: Array, precisions: Precisions, fitted: Means | None
    ) -> Self | None:
        """None unless these are attributes that a fit could have given."""
        k, _, d = precisions.factors.shape
        if not (are_real(means, priors) and (means.shape, priors.shape) == ((k, d), (k,))):
            return None
        if not (np.isfinite(means).all() and priors.min() >= 0 and 0 < priors.max() < np.inf):
            return None
        if fitted is None or not np.array_equal(fitted.shift.astype(means.dtype), means):
            fitted = Means(np.array(means, np.float64, order="C"), np.zeros((k, d)))
        return cls(means, priors, precisions, fitted)

    def _build(self, method: Method) -> Scorer:
        return self.predictor.scorer(method)

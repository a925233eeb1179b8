"""What the drop-ins predict with, and how they notice that their attributes have been edited."""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from lda_fast._common import Array, Floats, lazy
from lda_fast._core.fitted import Fitted
from lda_fast._core.predictor import Method, Predictor
from lda_fast._core.problem import Solution, untempered
from lda_fast._core.records import fitted_record, read_fitted
from lda_fast._core.scoring import make_scorer
from lda_fast._core.settings import Settings
from lda_fast._files.migrations import migrate
from lda_fast._files.record import Record, RecordData
from lda_fast._input import Features, Names
from lda_fast._kernels.core import Finish, Recipe, Scorer, Snapshot
from lda_fast._models.lda.description import LINEAR
from lda_fast._models.lda.predictors import LinearPredictor, needs_distances
from lda_fast._models.lda.projection import Projection
from lda_fast._models.lda.solver import given_solution
from lda_fast._models.qda.predictor import QuadraticPredictor
from lda_fast._models.qda.solver import QuadraticSolution
from lda_fast._runtime.blas import lapack, with_blas


class Scorers(Predictor):
    """Stands for two of an estimator's attributes, for as long as those match the snapshot.

    Where it predicts classes, it gives their indices, since `classes_` may be edited too.
    """

    _names: tuple[Snapshot, Names] | None = None

    def _stand_for(self, matrix: Array, vector: Array) -> None:
        self.snapshot = Snapshot(matrix, vector)
        self.float32 = np.result_type(matrix, vector) == np.float32  # whether those attributes are

    def names_in(self, names: Any) -> Names:
        """`feature_names_in_` as a tuple, which is quick to compare."""
        seen = self._names
        if seen is None or not seen[0].matches(names):
            names = np.asarray(names, object)
            seen = self._names = Snapshot(names), tuple(names.tolist())
        return seen[1]


def _are_real(*arrays: Array) -> bool:
    return all(each.size and each.dtype.kind in "biuf" and each.itemsize <= 8 for each in arrays)


class LinearScorers(Scorers, LinearPredictor):
    """The solution behind a `coef_` and an `intercept_`, which keeps digits that those lose."""

    def __init__(
        self,
        coef: Array,
        intercept: Array,
        solution: Solution,
        axes: Projection | None = None,
        terms: tuple[Floats, Floats] | None = None,
    ) -> None:
        self._stand_for(coef, intercept)
        k, d = solution.weights.shape
        self.with_spread = solution
        # Without the features' spread the kernels keep to float64, as scikit-learn does unless its
        # weights are float32.
        scored = solution if self.float32 else replace(solution, deviation=None)
        super().__init__(Features(d), np.arange(k), scored, None, axes)
        if terms is not None:  # decision values may differ from the scores by a shared term
            self.linear_terms = terms

    def as_record(self) -> RecordData:
        """For a pickle: a compact LDA's record, with the attributes that it stands for."""
        results = {"solution": self.with_spread, "projection": self.axes}
        fitted = Fitted(LINEAR, Settings(), self.classes, self.features, None, results=results)
        return fitted_record(fitted, None, True, 1) | {
            "terms": self.linear_terms,
            "attributes": (self.snapshot.first, self.snapshot.second),
        }

    @classmethod
    def from_record(cls, stored: RecordData) -> Self:
        migrate(record := Record(stored, pickled=True))
        results = read_fitted(record, LINEAR).results
        coef, intercept = map(np.asarray, stored["attributes"])
        weights, bias = (np.require(term, None, ["C", "A", "E"]) for term in stored["terms"])
        solution = results["solution"]
        axes = results.get("projection") if needs_distances(solution) else None
        return cls(coef, intercept, solution, axes, (weights, bias))

    @classmethod
    def of(cls, coef: Array, intercept: Array) -> Self | None:
        """The model X coef' + intercept; None unless it is one that a fit could have given."""
        if not (_are_real(coef, intercept) and coef.ndim in (1, 2)):
            return None
        weights = np.array(coef, np.float64, order="C", ndmin=2)
        k, d = weights.shape
        if k == 2 or intercept.shape not in ((), (1,), (k,)):
            return None
        bias = np.full(k, intercept, np.float64)
        if k == 1:
            # Split like this, an infinite intercept leaves one class out.
            weights = np.vstack([np.zeros(d), weights])
            bias = np.minimum(np.append(-bias, bias), 0)
        if not (np.isfinite(weights).all() and np.isfinite(bias.max())):
            return None
        return cls(coef, intercept, given_solution(weights, bias))


def _spread_from(origin: Floats, fitted: Solution) -> Floats | None:
    """How far the fitted rows lie from this point, if that is known for each of its features."""
    if fitted.deviation is None or fitted.deviation.shape != origin.shape:
        return None
    spread = np.hypot(fitted.deviation, fitted.centre - origin)
    return np.where(spread > 0, spread, np.abs(origin))


class ProjectionScorers(Scorers):
    """The projection (X - centre) scalings."""

    def __init__(self, scalings: Array, centre: Array, fitted: LinearScorers | None) -> None:
        d, width = scalings.shape
        super().__init__(Features(d))
        self._stand_for(scalings, centre)
        origin = np.full(d, centre, np.float64)
        weights = np.array(scalings.T, np.float64, order="C")
        spread = _spread_from(origin, fitted.with_spread) if self.float32 and fitted else None
        self.recipe = Recipe(Finish.VALUES, origin, spread, weights, np.zeros(width))

    def _build_scorer(self, method: Method) -> Scorer:
        return make_scorer(self.recipe)

    @classmethod
    def of(cls, scalings: Array, centre: Array, fitted: LinearScorers | None) -> Self | None:
        """None unless these are attributes that a fit could have given."""
        sound = _are_real(scalings, centre) and centre.shape in ((), scalings.shape[:1])
        finite = sound and np.isfinite(scalings).all() and np.isfinite(centre).all()
        return cls(scalings, centre, fitted) if finite else None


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
        if len(shapes) != 1 or not _are_real(*rotations, *scalings):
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


class QuadraticScorers(Scorers, QuadraticPredictor):
    """For `means_` and `priors_`, with given Precisions."""

    def __init__(self, means: Array, priors: Array, precisions: Precisions, exact: Means) -> None:
        self._stand_for(means, priors)
        k, d = means.shape
        self.precisions, self.float32 = precisions, False
        solution = QuadraticSolution(
            *untempered(priors.astype(np.float64)),
            exact.shift,
            exact.remainder,
            precisions.factors,
            precisions.log_determinants,
            pooling=np.zeros(k),
            shrinkage=np.zeros(()),
            counts=np.ones(k),
        )
        super().__init__(Features(d), np.arange(k), solution, None)

    @classmethod
    def of(
        cls, means: Array, priors: Array, precisions: Precisions, fitted: Means | None
    ) -> Self | None:
        """None unless these are attributes that a fit could have given."""
        k, _, d = precisions.factors.shape
        if not (_are_real(means, priors) and (means.shape, priors.shape) == ((k, d), (k,))):
            return None
        if not (np.isfinite(means).all() and priors.min() >= 0 and 0 < priors.max() < np.inf):
            return None
        if fitted is None or not np.array_equal(fitted.shift.astype(means.dtype), means):
            fitted = Means(np.array(means, np.float64, order="C"), np.zeros((k, d)))
        return cls(means, priors, precisions, fitted)

"""A drop-in for scikit-learn's ``QuadraticDiscriminantAnalysis``; see docs/scikit-learn.md."""

from functools import cache
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.linalg import LinAlgError
from scipy.linalg.lapack import dpotrf, dtrtri
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis as _Parent
from sklearn.utils.multiclass import check_classification_targets

from lda_fast._common import Floats
from lda_fast._core.predictor import Method
from lda_fast._files.record import Record
from lda_fast._input import Table, encode, label_vector
from lda_fast._runtime.blas import with_blas
from lda_fast._sums.covariance import require_matrices
from lda_fast._sums.products import symmetric
from lda_fast.sklearn._base import RECORD, Attributes, Deferred, DropIn
from lda_fast.sklearn._class_rows import ClassRows, Group, Shrinkage, fixed_shrinkage
from lda_fast.sklearn._reading import label_array, read
from lda_fast.sklearn._scorers import Means, Precisions, QuadraticScorers

_PICKLE_VERSION = 1
_SPECTRA = ("rotations_", "scalings_")
# Where other features explain all but this share of one's variance, sums of products keep only
# six digits of the rest. scikit-learn's decomposition of the rows keeps more.
_SMALLEST_PIVOT = 1e-10


@cache
def _rows_lost_to_the_mean() -> int:
    """The installed scikit-learn divides a class's scatter by n in 1.9, but by n - 1 in 1.6."""
    probe = _Parent().fit([[0.0], [2.0], [4.0], [6.0]], [0, 0, 1, 1])
    return int(probe.scalings_[0][0] > 1.5)


class _Inverse(NamedTuple):
    factor: Floats  # lower-triangular F, with F'F the inverse of the covariance
    log_determinant: float  # of the covariance


def _invert(covariance: Floats, tol: float) -> _Inverse | None:
    """From an upper triangle. None if an eigenvalue is at most `tol`, or too small to trust."""
    # This has a factor exactly when every eigenvalue is above `tol`.
    lessened = Shrinkage(0, np.full(len(covariance), -tol)).applied(covariance)
    if dpotrf(lessened.T, lower=True, clean=False, overwrite_a=True)[1]:
        return None
    lower = dpotrf(covariance.T, lower=True)[0]
    pivots = lower.diagonal() ** 2
    if not (pivots > _SMALLEST_PIVOT * covariance.diagonal()).all():
        return None
    return _Inverse(dtrtri(lower, lower=True, overwrite_c=True)[0], np.log(pivots).sum())


class QuadraticDiscriminantAnalysis(DropIn, _Parent):  # type: ignore[misc]
    """scikit-learn's class, with its parameters, attributes and errors, on lda_fast's kernels.

    Like scikit-learn's, it does not fit a class whose covariance is singular; ``lda_fast.QDA``
    does. A fit with a ``covariance_estimator`` is scikit-learn's own. Changes to ``means_``,
    ``priors_``, ``classes_``, ``rotations_`` and ``scalings_`` take effect at the next call.

    Parameters
    ----------
    solver : {"svd", "eigen"}, default "svd"
        This, ``shrinkage`` and ``covariance_estimator`` exist only if the installed scikit-learn
        has them, as 1.9 does and 1.6 does not.
    shrinkage : "auto" or float, optional
        For "eigen". "auto" is Ledoit and Wolf's amount, class by class.
    priors : array-like of shape (k,), optional
        By default the class frequencies.
    reg_param : float, default 0
        For "svd", takes each covariance S to ``(1 - reg_param) S + reg_param I``.
    store_covariance : bool, default False
        Set ``covariance_``, a list with a matrix for each class.
    tol : float, default 1e-4
        A covariance with an eigenvalue up to this counts as singular.
    covariance_estimator : estimator, optional
        For "eigen", in place of ``shrinkage``.

    Examples
    --------
    >>> from lda_fast.sklearn import QuadraticDiscriminantAnalysis
    >>> X, y = [[-1], [0], [1], [-9], [0], [9]], [0, 0, 0, 1, 1, 1]
    >>> QuadraticDiscriminantAnalysis().fit(X, y).predict([[-6], [0.5], [6]])
    array([1, 0, 1])
    """

    __module__ = "lda_fast.sklearn"

    _PARENT, _SOLVER_NAMES = _Parent, ("svd", "eigen")
    _OPTIONAL = ("covariance_", *_SPECTRA)
    _PARENT_CALLS: ClassVar = {
        Method.DECISION_FUNCTION: (_Parent._decision_function,),
        Method.PREDICT: (_Parent._decision_function,),
        Method.PREDICT_LOG_PROBA: (_Parent._decision_function,),
        Method.PREDICT_PROBA: (DropIn.predict_log_proba, _Parent._decision_function),
    }
    _check_targets = staticmethod(check_classification_targets)

    rotations_: Any = Deferred()
    scalings_: Any = Deferred()

    @property
    def _is_svd(self) -> bool:
        return bool(getattr(self, "solver", "svd") == "svd")

    def _fit_in_place(self, X: Any, y: Any) -> None:
        try:
            super()._fit_in_place(X, y)
        except LinAlgError as error:
            if "not full rank" in str(error):
                error.args = (f"{error} Or use lda_fast.QDA, which fits such classes by default.",)
            raise

    def _covariance(self, rows: ClassRows, group: Group, n_threads: int) -> Floats:
        """The upper triangle of one class's."""
        scatter, divisor = group.scatter, group.n_rows
        if self._is_svd:
            divisor -= _rows_lost_to_the_mean()
            amount = float(self.reg_param)
            shrinkage = Shrinkage(amount, np.full(len(scatter), amount * divisor))
        elif self.shrinkage == "auto":
            shrinkage = rows.ledoit_wolf(group, n_threads)
        else:
            shrinkage = fixed_shrinkage(float(self.shrinkage or 0), scatter, divisor, group.shift)
        covariance = shrinkage.applied(scatter)
        covariance /= divisor
        return covariance

    def _shapes(self, rows: ClassRows) -> Attributes:
        """What follows from the classes' covariances; nothing if one of them is singular."""
        k, d = rows.shift.shape
        require_matrices(k, d, 3 if self.store_covariance else 2)
        factors, logarithms, pooled = np.empty((k, d, d)), np.full(k, np.nan), np.zeros((d, d))
        dtype = np.float32 if rows.table.float32 and self._is_svd else np.float64
        covariances = []

        def solve(group: Group, n_threads: int) -> tuple[Floats, Floats, _Inverse | None]:
            covariance = self._covariance(rows, group, n_threads)
            return group.scatter, covariance, _invert(covariance, float(self.tol))

        def keep(code: int, solved: tuple[Floats, Floats, _Inverse | None]) -> None:
            scatter, covariance, inverse = solved
            np.add(pooled, scatter, out=pooled)
            if inverse is not None:
                factors[code], logarithms[code] = inverse
            if self.store_covariance:
                covariances.append(symmetric(covariance).astype(dtype))

        with_blas(lambda: rows.for_each(solve, keep), float(d) ** 3)
        rows.moments(pooled)  # refuses values whose squares overflow or vanish
        if not np.isfinite(logarithms).all():
            return {}
        found = {"_deferred": Precisions(factors, logarithms, dtype)}
        return found | ({"covariance_": covariances} if self.store_covariance else {})

    def _fit_on_kernels(self, X: Any, y: Any, priors: Floats | None) -> Attributes:
        def solve(table: Table, y: Any) -> Attributes:
            y = label_array(y)
            if not table.n_rows:
                return {}
            rows = ClassRows(table, *encode(label_vector(y, table.n_rows)))
            classes, counts, d = rows.classes, rows.counts, table.n_features
            # With fewer rows, "svd" finds too few variances, whatever `reg_param` is.
            if len(classes) < 2 or counts.min() < max(d if self._is_svd else 0, 2):
                return {}
            if priors is not None and len(priors) != len(classes):
                return {}
            if classes.dtype != y.dtype or not (y.dtype.kind in "biufU" or type(y[0]) is str):
                check_classification_targets(y)
                classes = np.unique(y)
            if not (found := self._shapes(rows)):
                return {}
            return found | {
                "classes_": classes,
                "n_features_in_": d,
                "priors_": counts / len(y) if priors is None else np.array(self.priors),
                "means_": rows.shift.astype(np.float32 if table.float32 else np.float64),
                "_unrounded": Means(rows.shift, rows.remainder),
            }

        return read(self, solve, X, y, True)

    def _precisions(self) -> Precisions | None:
        """For `rotations_` and `scalings_` as they are now."""
        fitted: Precisions | None = self._deferred
        if fitted and not fitted.have_been_read and self.__dict__.keys().isdisjoint(_SPECTRA):
            return fitted
        rotations, scalings = (list(map(np.asarray, getattr(self, name, ()))) for name in _SPECTRA)
        if len(rotations) != len(scalings):
            return None
        for known in (fitted, self._latest.get(Precisions)):
            if known is not None and known.match(rotations, scalings):
                return known
        made = self._latest[Precisions] = Precisions.of(rotations, scalings)
        return made

    def _current(self) -> Any:
        if not (hasattr(self, "means_") and hasattr(self, "priors_")):
            return None
        if (precisions := self._precisions()) is None:
            return None
        means, priors = np.asarray(self.means_), np.asarray(self.priors_)
        known = self._latest.get(QuadraticScorers)
        if not (known and known.precisions is precisions and known.snapshot.matches(means, priors)):
            known = QuadraticScorers.of(means, priors, precisions, self._unrounded)
            self._latest[QuadraticScorers] = known
        return known

    def _stored(self, state: Attributes) -> Attributes:
        means, precisions = state.pop("_unrounded", None), state.pop("_deferred", None)
        if precisions is None:
            return state
        if precisions.have_been_read and self._precisions() is not precisions:  # edited
            state |= {name: getattr(self, name) for name in _SPECTRA}
        arrays = {"factors": precisions.factors, "log_determinants": precisions.log_determinants}
        state[RECORD] = {
            "version": _PICKLE_VERSION,
            "float32": precisions.dtype is np.float32,
            "arrays": arrays | means._asdict(),
        }
        return state

    def _restored(self, state: Attributes) -> Attributes:
        if (stored := state.pop(RECORD, None)) is None:
            return state
        record = Record(stored, pickled=True)
        if (version := record.field("version", int)) > _PICKLE_VERSION:
            raise ValueError(
                f"its format {version} is that of a newer lda_fast; upgrade to open it"
            )
        k, d = (shift := record.reals("shift", None, None)).shape
        factors, logarithms = record.reals("factors", k, d, d), record.reals("log_determinants", k)
        dtype = np.float32 if record.field("float32", bool) else np.float64
        return state | {
            "_unrounded": Means(shift, record.reals("remainder", k, d)),
            "_deferred": Precisions(factors, logarithms, dtype),
        }

"""A drop-in for scikit-learn's ``LinearDiscriminantAnalysis``; see docs/scikit-learn.md."""

import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, ClassVar

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as _Parent
from sklearn.utils.multiclass import unique_labels

from lda_fast._common import Array, Floats
from lda_fast._core.predictor import Method
from lda_fast._input import Table
from lda_fast.sklearn._base import RECORD, Attributes, Deferred, DropIn, is_foreign
from lda_fast.sklearn._covariances import PooledEstimate, estimate_pooled
from lda_fast.sklearn._reading import label_array, read
from lda_fast.sklearn._scorers import LinearScorers, ProjectionScorers
from lda_fast.sklearn._solvers import fitted_attributes

_ORIGIN = np.zeros(())
# scikit-learn takes priors as they are if their sum is this close to 1.
_PRIORS_SLACK = 1e-5


def _as_the_parent_lists(classes: Array, y: Array) -> Array:
    """scikit-learn refuses or converts some types of label, and may warn of so many classes."""
    if 2 * len(classes) > len(y) or classes.dtype != y.dtype:
        classes = unique_labels(y)
    elif type(classes[0]) is str:
        classes = np.array(classes.tolist())
    elif y.dtype.kind not in "biufU":
        classes = unique_labels(classes)
    return classes


class LinearDiscriminantAnalysis(DropIn, _Parent):  # type: ignore[misc]
    """scikit-learn's class, with its parameters, attributes and errors, on lda_fast's kernels.

    A fit with a ``covariance_estimator`` is scikit-learn's own. Changes to ``coef_``,
    ``intercept_``, ``classes_``, ``scalings_`` and ``xbar_`` take effect at the next call.

    Parameters
    ----------
    solver : {"svd", "lsqr", "eigen"}, default "svd"
        Whose attributes to give. "lsqr" has no ``transform``.
    shrinkage : "auto" or float, optional
        For "lsqr" and "eigen". "auto" is Ledoit and Wolf's amount, class by class.
    priors : array-like of shape (k,), optional
        By default the class frequencies.
    n_components : int, optional
        The number of columns that ``transform`` gives; by default min(k - 1, d).
    store_covariance : bool, default False
        Set ``covariance_`` for "svd" too.
    tol : float, default 1e-4
        For "svd", the singular value up to which a direction is dropped.
    covariance_estimator : estimator, optional
        For "lsqr" and "eigen", in place of ``shrinkage``.

    Examples
    --------
    >>> from lda_fast.sklearn import LinearDiscriminantAnalysis
    >>> X, y = [[1, 2], [2, 1], [2, 3], [7, 6], [8, 8], [9, 7]], [0, 0, 0, 1, 1, 1]
    >>> LinearDiscriminantAnalysis("lsqr", shrinkage="auto").fit(X, y).predict([[3, 2], [8, 6]])
    array([0, 1])
    """

    __module__ = "lda_fast.sklearn"

    _PARENT, _SOLVER_NAMES = _Parent, ("svd", "lsqr", "eigen")
    _OPTIONAL = ("covariance_", "explained_variance_ratio_", "scalings_", "xbar_")
    _PARENT_CALLS: ClassVar = {
        Method.DECISION_FUNCTION: (),
        Method.PREDICT: (DropIn.decision_function,),
        Method.PREDICT_PROBA: (DropIn.decision_function,),
        Method.PREDICT_LOG_PROBA: (DropIn.predict_proba, DropIn.decision_function),
    }
    _SPARSE_METHODS = frozenset(_PARENT_CALLS)
    _check_targets = staticmethod(unique_labels)

    scalings_: Any = Deferred()
    explained_variance_ratio_: Any = Deferred()

    def _fit_on_kernels(self, X: Any, y: Any, priors: Floats | None) -> Attributes:
        total = 1 if priors is None else sum(priors.tolist())
        rescaled = abs(total - 1) > _PRIORS_SLACK
        if priors is not None and rescaled:
            priors /= total

        def add_up(table: Table, y: Any) -> tuple[PooledEstimate | None, bool, Array]:
            y = label_array(y)
            return estimate_pooled(table, y, self, priors), table.float32, y

        estimate, float32, y = read(self, add_up, X, y, True, dtype=[np.float64, np.float32])
        if estimate is None:
            return {}
        k, d = estimate.unshrunk.shift.shape
        if not 1 < k < len(y) or (self.n_components or 0) > min(k - 1, d):
            return {}
        classes = _as_the_parent_lists(estimate.unshrunk.classes, y)
        if rescaled:
            warnings.warn("The priors do not sum to 1. Renormalizing", UserWarning, stacklevel=4)
        dtype = np.float32 if float32 else np.float64
        found = fitted_attributes(estimate, self, dtype)
        if priors is not None:
            found["priors_"] = priors.astype(dtype)
        return found | {"classes_": classes, "n_features_in_": d}

    def _stored(self, state: Attributes) -> Attributes:
        fitted = state.pop("_unrounded", None)
        state[RECORD] = None if fitted is None else fitted.as_record()
        if state.pop("_deferred", None) is not None:
            for name in ("scalings_", "explained_variance_ratio_"):
                state[name] = getattr(self, name)
        return state

    def _restored(self, state: Attributes) -> Attributes:
        name = RECORD if RECORD in state else "_weights"  # as version 0.1.0 called it
        if (record := state.pop(name, None)) is not None:
            state["_unrounded"] = LinearScorers.from_record(record)
        if (eigenvectors := state.pop("_eigenvectors", None)) is not None:  # of version 0.1.0
            state["_deferred"] = eigenvectors
        return state

    def _scorers_for(self, kind: Any, matrix: Any, vector: Any, *more: Any) -> Any:
        """Scorers of this kind for these attributes as they are now, or None."""
        if not isinstance(matrix, np.ndarray) or vector is None:
            return None
        matrix, vector = np.asarray(matrix), np.asarray(vector)  # a mapped array is no edit
        for known in (self._unrounded, self._latest.get(kind)):
            if known and type(known) is kind and known.snapshot.matches(matrix, vector):
                return known
        made = self._latest[kind] = kind.of(matrix, vector, *more)
        return made

    def _current(self) -> Any:
        coef, intercept = getattr(self, "coef_", None), getattr(self, "intercept_", None)
        if (fitted := self._unrounded) is not None and fitted.snapshot.matches(coef, intercept):
            return fitted
        return self._scorers_for(LinearScorers, coef, intercept)

    def transform(self, X: Any) -> Any:
        """Project rows onto ``scalings_``, from ``xbar_`` for "svd" and from 0 for "eigen".

        Parameters
        ----------
        X : array-like of shape (n, d)

        Returns
        -------
        ndarray of shape (n, n_components)
        """
        scalings = None if self.solver == "lsqr" else getattr(self, "scalings_", None)
        if isinstance(scalings, np.ndarray) and scalings.ndim == 2 and not is_foreign(X):
            centre = getattr(self, "xbar_", None) if self.solver == "svd" else _ORIGIN
            axes = scalings[:, : self._max_components]
            if scorers := self._scorers_for(ProjectionScorers, axes, centre, self._unrounded):
                return self._run(scorers, Method.TRANSFORM, X)
        return super().transform(X)


def _on_a_view(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def call(self: DropIn, *arguments: Any, **options: Any) -> Any:
        return method(self._view(), *arguments, **options)

    return call


# scikit-learn has by now wrapped `transform` to name a frame's columns, which reads the state too.
LinearDiscriminantAnalysis.transform = _on_a_view(LinearDiscriminantAnalysis.transform)  # type: ignore[method-assign]

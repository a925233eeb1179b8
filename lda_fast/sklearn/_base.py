"""What the drop-ins share: how they hold their state, read rows, predict and are pickled.

A drop-in's state is its `__dict__`. A fit works on a copy, and then puts that in its place. Every
other call works on a view that keeps the `__dict__` it began with, and so sees one fit, whole.
"""

import warnings
from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
import sklearn
from sklearn import get_config
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from lda_fast._common import Array, Floats
from lda_fast._core.batches import computed
from lda_fast._core.predictor import Method
from lda_fast._core.protocol import Exportable
from lda_fast._core.scoring import require_result, score_table
from lda_fast._input import Container, Table, container_of, count_right, decoded, quick_rows
from lda_fast._runtime.threads import DEFAULT_THREADS
from lda_fast.sklearn._reading import NO_LABELS, fit_converted, read, refuse_gaps
from lda_fast.sklearn._scorers import Scorers

Attributes = dict[str, Any]
# The key, in a pickled state, of the record that stands for the private objects.
RECORD = "_lda_fast_record"


class Deferred:
    """A fitted attribute that costs more than the fit, and is computed when it is first read.

    It gives way to an instance's own attribute of that name, since it has no `__set__`.
    """

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, estimator: Any, owner: type) -> Any:
        source = getattr(estimator, "_deferred", None)
        if (value := getattr(source, self.name.removesuffix("_"), None)) is None:
            raise AttributeError(f"{owner.__name__!r} object has no attribute {self.name!r}")
        return value


def is_foreign(X: Any) -> bool:
    """Whether X may belong to another array library, in which the parent would compute."""
    known = type(X) is np.ndarray or container_of(X) is not Container.OTHER
    return not known and get_config()["array_api_dispatch"]


@cache
def _solvers_of(parent: type) -> tuple[Callable[..., Any], ...]:
    """The methods through which it fits, which depend on the version of scikit-learn."""
    return tuple(method for name, method in vars(parent).items() if name.startswith("_solve_"))


def _is_share(value: Any) -> bool:
    return type(value) is float and 0 <= value <= 1


def _usable_priors(priors: Any) -> Floats | None:
    """A copy of the priors; None for none, and for any that scikit-learn must refuse or explain."""
    try:
        values = np.array(priors, np.float64)
    except (TypeError, ValueError):
        return None
    listed = values.tolist() if values.ndim == 1 else []  # NumPy is slower on so few
    return values if 0 < sum(listed) < np.inf and min(listed) >= 0 else None


@cache
def _without_finaliser(kind: type) -> type:
    return type(kind.__name__, (kind,), {"__del__": lambda _: None})


class DropIn(Exportable):
    """Comes before scikit-learn's class, the parent, among a drop-in's bases.

    Its private attributes avoid names that a subclass is likely to choose, such as `_fitted`.
    """

    _PARENT: ClassVar[Any]
    _SOLVER_NAMES: ClassVar[tuple[str, ...]]
    # What only some fits set, and so must not outlive the next.
    _OPTIONAL: ClassVar[tuple[str, ...]]
    # The methods through which the parent computes each method, and which a subclass may override.
    _PARENT_CALLS: ClassVar[dict[Method, tuple[Callable[..., Any], ...]]]
    _SPARSE_METHODS: ClassVar[frozenset[Method]] = frozenset()

    priors: Any
    classes_: Any
    _unrounded: Any = None  # from a fit on the kernels: the digits that the attributes lose
    _deferred: Any = None  # where the Deferred attributes come from

    def _fit_on_kernels(self, X: Any, y: Any, priors: Floats | None) -> Attributes:
        """The fitted attributes; none where the parent has an answer or an error of its own."""
        raise NotImplementedError

    def _current(self) -> Any:
        """The Scorers for the attributes as they are now; None if only the parent can use those."""
        raise NotImplementedError

    def _view(self) -> Self:
        kind: Any = type(self)
        # A subclass's `__del__` would release what the estimator still uses when the view ends.
        view: Self = object.__new__(_without_finaliser(kind) if hasattr(self, "__del__") else kind)
        view.__dict__ = self.__dict__
        return view

    @property
    def _latest(self) -> dict[type, Any]:
        """The last object of each kind that was made from the attributes."""
        latest: dict[type, Any] = self.__dict__.setdefault("_latest_by_kind", {})
        return latest

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to these rows. If this fails or is interrupted, the estimator is unchanged.

        Parameters
        ----------
        X : array-like of shape (n, d)
        y : array-like of shape (n,)

        Returns
        -------
        self
        """
        X, y = computed(X, y)
        before, draft = self.__dict__.copy(), self._view()
        # With the cache in place, predicting adds no attribute, which scikit-learn forbids.
        draft.__dict__ = before | {"_latest_by_kind": {}}
        draft._fit_in_place(X, y)
        set_meanwhile = {
            name: value
            for name, value in self.__dict__.copy().items()
            if value is not before.get(name) and name == name.strip("_")
        }
        self.__dict__ = draft.__dict__ | set_meanwhile
        return self

    def _fit_in_place(self, X: Any, y: Any) -> None:
        for name in ("_unrounded", "_deferred", *self._OPTIONAL):
            self.__dict__.pop(name, None)
        parent: Any = super()
        if is_foreign(X):
            parent.fit(X, y)
            return
        priors = _usable_priors(self.priors)
        if self._suits_kernels(priors) and (found := self._fit_on_kernels(X, y, priors)):
            self.__dict__.update(found)
        else:
            fit_converted(self, parent.fit, X, y)

    def _suits_kernels(self: Any, priors: Floats | None) -> bool:
        """Which of the parameters exist depends on the parent, and on its version."""
        if self._overrides(_solvers_of(self._PARENT)):
            return False
        solver, shrinkage = getattr(self, "solver", "svd"), getattr(self, "shrinkage", None)
        width = getattr(self, "n_components", None)
        is_auto = type(shrinkage) is str and shrinkage == "auto"
        # scikit-learn's check takes longer than a small fit, so it sees only doubtful cases.
        if not (
            self._parameter_constraints is self._PARENT._parameter_constraints
            and (type(solver) is str and solver in self._SOLVER_NAMES)
            and (shrinkage is None or is_auto or _is_share(shrinkage))
            and (width is None or (type(width) is int and width > 0))
            and _is_share(getattr(self, "reg_param", 0.0))
            and (type(self.tol) is float and 0 <= self.tol < np.inf)
            and type(self.store_covariance) is bool
            and (self.priors is None or type(self.priors) in (list, tuple, np.ndarray))
        ):
            self._validate_params()
        return (
            getattr(self, "covariance_estimator", None) is None
            and (shrinkage is None or solver != "svd")
            and (priors is not None or self.priors is None)
        )

    def _stored(self, state: Attributes) -> Attributes:
        """The state with a record in place of `_unrounded` and `_deferred`."""
        raise NotImplementedError

    def _restored(self, state: Attributes) -> Attributes:
        raise NotImplementedError

    def __getstate__(self) -> Attributes:
        view = self._view()
        state = dict(super(DropIn, view).__getstate__())  # type: ignore[call-overload]
        state.pop("_latest_by_kind", None)
        return view._stored(state) | {"_sklearn_version": sklearn.__version__}

    def __setstate__(self, state: Attributes) -> None:
        # The parent keeps the version, and warns of another one, only for its own module's classes.
        state = dict(state, _latest_by_kind={})
        if (version := state.pop("_sklearn_version", sklearn.__version__)) != sklearn.__version__:
            warning = InconsistentVersionWarning(
                estimator_name=type(self).__name__,
                current_sklearn_version=sklearn.__version__,
                original_sklearn_version=version,
            )
            warnings.warn(warning, stacklevel=2)
        try:
            state = self._restored(state)
        except ValueError as fault:
            raise ValueError(f"Cannot unpickle this {type(self).__name__}: {fault}.") from None
        super().__setstate__(state)  # type: ignore[misc]

    def _run(self, scorers: Scorers, method: Method, X: Any) -> Array:
        scorer, names = scorers.scorer(method), getattr(self, "feature_names_in_", None)
        if names is None:
            rows = X if type(X) is np.ndarray else quick_rows(X, None)
        elif container_of(X) is Container.OTHER:
            rows = None  # scikit-learn warns of rows without names
        else:
            rows = quick_rows(X, scorers.names_in(names))
        # Results have the type that NumPy gives a product of the rows and the weights.
        if (result := scorer.quick(rows, None, scorers.float32)) is not None:
            return result
        return self._run_in_full(scorers, method, X)

    def _run_in_full(self, scorers: Scorers, method: Method, X: Any) -> Array:
        X, _ = computed(X, [])  # [] makes it refuse a Dask X whose row order may vary

        def score(table: Table, _: Any) -> Array:
            if table.n_features != (d := scorers.features.n_features) or not table.n_rows:
                raise ValueError(
                    f"X has shape {(table.n_rows, table.n_features)}, but the model is for rows "
                    f"of {d} features."
                )
            table.float32 = scorers.float32 and np.can_cast(table.dtype, np.float32)
            return score_table(scorers.scorer(method), table, DEFAULT_THREADS)

        return read(self, score, X, NO_LABELS, False, accept_sparse=method in self._SPARSE_METHODS)

    def _overrides(self, methods: tuple[Callable[..., Any], ...]) -> bool:
        """Whether the user has replaced any of these, so that only the parent would call theirs."""
        for usual in methods:
            if getattr(getattr(self, usual.__name__), "__func__", None) is not usual:
                return True
        return False

    def _exported(self) -> tuple[Any, Array]:
        view = self._view()
        check_is_fitted(view)
        scorers, classes = view._current(), np.asarray(view.classes_)
        if scorers is None or len(scorers.classes) != len(classes):
            raise ValueError(
                f"This {type(self).__name__} has {len(classes)} classes, and attributes that are "
                "not those of a finite model of so many. Fit it again, to two classes or more."
            )
        return scorers, classes

    def _apply(self, method: Method, X: Any) -> Any:
        view = self._view()
        is_theirs = view._overrides(view._PARENT_CALLS[method]) or is_foreign(X)
        if is_theirs or (scorers := view._current()) is None:
            return getattr(super(DropIn, view), method.name.lower())(X)
        if method is Method.DECISION_FUNCTION:
            return view._run(scorers, method, X)
        if len(classes := getattr(view, "classes_", ())) == 1:
            # One row of weights usually parts two classes, but here there is no second one.
            scores = view._run(scorers, Method.DECISION_FUNCTION, X)
            if method is Method.PREDICT:
                return np.repeat(classes, len(scores))
            return np.full((len(scores), 1), method is Method.PREDICT_PROBA, scores.dtype)
        result = view._run(scorers, method, X)
        if method is not Method.PREDICT:
            return result
        if (labels := np.asarray(view.classes_)).itemsize > result.itemsize:
            require_result(len(result), 1, labels.itemsize)
        return labels.take(result, 0)

    def predict(self, X: Any) -> Any:
        """Return each row's most probable label.

        Parameters
        ----------
        X : array-like of shape (n, d)

        Returns
        -------
        ndarray of shape (n,)
        """
        return self._apply(Method.PREDICT, X)

    def predict_proba(self, X: Any) -> Any:
        """Return each class's probability, in the order of ``classes_``.

        Parameters
        ----------
        X : array-like of shape (n, d)

        Returns
        -------
        ndarray of shape (n, k)
        """
        return self._apply(Method.PREDICT_PROBA, X)

    def predict_log_proba(self, X: Any) -> Any:
        """Return the logarithms of the probabilities, exact even where those underflow.

        Parameters
        ----------
        X : array-like of shape (n, d)

        Returns
        -------
        ndarray of shape (n, k)
        """
        return self._apply(Method.PREDICT_LOG_PROBA, X)

    def decision_function(self, X: Any) -> Any:
        """Return each class's log probability, up to a term that a row's classes share.

        Parameters
        ----------
        X : array-like of shape (n, d)

        Returns
        -------
        ndarray of shape (n, k), or (n,) for two classes
            With two classes, the log odds of ``classes_[1]``.
        """
        return self._apply(Method.DECISION_FUNCTION, X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of rows that are predicted rightly.

        Parameters
        ----------
        X : array-like of shape (n, d)
        y : array-like of shape (n,)
        sample_weight : array-like of shape (n,), optional

        Returns
        -------
        float
        """
        X, y, sample_weight = computed(X, y, sample_weight)
        predicted = self.predict(X)
        vector = (
            y.ndim == 1
            if type(y) is np.ndarray
            else container_of(y) in (Container.PANDAS_COLUMN, Container.POLARS_COLUMN)
        )
        if vector and sample_weight is None and type(predicted) is np.ndarray:
            try:
                right, total = count_right(predicted, y, None)
                return right / total
            except (TypeError, ValueError):
                pass  # scikit-learn raises its own error below
        refuse_gaps(y, sample_weight)
        return float(accuracy_score(decoded(y), predicted, sample_weight=sample_weight))

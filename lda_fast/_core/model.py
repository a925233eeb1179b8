"""What the models share: fitting, predicting and the fitted attributes."""

import copy
from functools import lru_cache, partial
from operator import attrgetter
from typing import Any, ClassVar, Self

import numpy as np

from lda_fast._common import Array, Floats, read_only
from lda_fast._core.batches import (
    computed,
    declare,
    extend,
    read_classes,
    read_rows,
    refuse_undeclared,
)
from lda_fast._core.fitted import Description, Fitted
from lda_fast._core.predictor import Method, Predictor
from lda_fast._core.protocol import Estimator, refuse_overridden
from lda_fast._core.records import fitted_record, read_fitted, write_file
from lda_fast._core.scatter import Scatter
from lda_fast._core.settings import Settings, checked_settings
from lda_fast._core.stored import Stored
from lda_fast._core.top import check_top, quick_top, top, top_part
from lda_fast._files.archive import File
from lda_fast._files.record import Record, RecordData
from lda_fast._input import as_table, count_right, is_dask, quick_rows
from lda_fast._runtime.errors import NotFittedError
from lda_fast._runtime.progress import progress
from lda_fast._runtime.threads import count_threads
from lda_fast._sums.covariance import Factored
from lda_fast._sums.stream import Stream

# Looking these up in their class would add a fifth to the time for one row.
_PREDICT, _PREDICT_PROBA, _PREDICT_LOG_PROBA, _DECISION_FUNCTION, *_ = Method


# Parameters of these types cannot change, so every batch of a stream need not check them again.
_IMMUTABLE = frozenset({type(None), str, int, float, bool})


@lru_cache(maxsize=64, typed=True)
def _checked(description: Description, names: tuple[str, ...], *values: Any) -> Settings:
    return checked_settings(dict(zip(names, values, strict=True)), description.estimates)


class Model(Estimator, Stored[Fitted[Stream | None]]):
    """A model's class gives its `_description`, and an `__init__` that only keeps its arguments.

    Those are `n_threads`, `verbose`, and fields of `Settings`.
    """

    _description: ClassVar[Description]
    _SETTINGS: ClassVar[tuple[str, ...]]
    # For the pickles of versions that had no such parameters.
    shrink_to = "diagonal"
    temperature: float | str = 1
    n_threads: int | None
    verbose: bool

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "_description" in vars(cls):
            cls._SAVED_PARAMETERS = names = tuple(cls._defaults())
            cls._SETTINGS = tuple(name for name in names if name not in ("n_threads", "verbose"))

    def _settings(self, **changes: Any) -> Settings:
        values = attrgetter(*self._SETTINGS)(self)
        if changes:
            values = tuple(map(changes.get, self._SETTINGS, values))
        check = _checked if _IMMUTABLE.issuperset(map(type, values)) else _checked.__wrapped__
        return check(self._description, self._SETTINGS, *values)

    def _holding(self, state: Fitted[Any] | None, **changes: Any) -> Self:
        """A model with this state, and parameters of its own that equal ours but for these."""
        twin = copy.copy(self)
        for name, value in (vars(self) | changes | {"_state": None}).items():
            twin.__dict__[name] = value if type(value) in _IMMUTABLE else copy.deepcopy(value)
        twin._state = state
        return twin

    def _fitted(self) -> Fitted[Stream | None]:
        if (state := self._state) is None:
            raise NotFittedError(
                f"This {type(self).__name__} is not fitted yet. Call fit(X, y) or "
                "partial_fit(X, y) first."
            )
        return state

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None

    def _threads(self) -> int:
        return count_threads(self.n_threads)

    def _predictor(self, method: Method = Method.PREDICT) -> Any:
        return self._fitted().predictor(method, self._threads())

    def _exported(self) -> tuple[Any, Array]:
        predictor = self._predictor()
        return predictor, predictor.classes

    def _solution(self) -> Any:
        return self._fitted().result("solution", self._threads())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, classes: Any = None) -> Self:
        """Fit to these rows alone. If this fails or is interrupted, the model is unchanged.

        Parameters
        ----------
        X : array-like of shape (n, d)
            Real numbers: an array of any layout, a pandas or Polars frame, a SciPy sparse matrix,
            a Dask array or frame, or anything with ``shape``, ``dtype`` and row slices.
        y : array-like of shape (n,)
            Labels of one type.
        sample_weight : array-like of shape (n,), optional
            How many rows each row counts as.
        classes : array-like, optional
            Every label that may ever come; others are then refused. A class that ``y`` lacks keeps
            its column in the results, and is never predicted.

        Returns
        -------
        self
        """
        kind, settings, n_threads = self._description, self._settings(), self._threads()
        allowed = None if classes is None else read_classes(classes)
        options = kind.per_class, kind.name, n_threads, self.verbose, kind.admit
        batch = read_rows(X, y, sample_weight, None, *options, more_may_come=False)
        stream = extend(None, batch, kind.per_class, n_threads)
        if allowed is not None:
            kind.admit(len(allowed), stream.n_features)
            stream = declare(stream, allowed, y, n_threads)
        fitted = Fitted.of(kind, settings, stream, allowed is not None)
        fitted.final_solution(n_threads)  # a refusal must come before the old fit is let go
        self._change(lambda _: fitted)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add rows to those seen so far. The model is solved when it is next used.

        Parameters
        ----------
        X : array-like of shape (n, d)
        y : array-like of shape (n,)
        classes : array-like, optional
            Every label that may ever come; others are then refused. Without it, new classes are
            taken as they arrive.
        sample_weight : array-like of shape (n,), optional

        Returns
        -------
        self
        """
        kind, settings, n_threads = self._description, self._settings(), self._threads()
        seen = self._state
        options = kind.per_class, kind.name, n_threads, self.verbose, kind.admit
        batch = read_rows(X, y, sample_weight, seen.stream if seen else None, *options)

        # Quoted, since Python would otherwise build these types for every batch.
        def add_batch(old: "Fitted[Stream | None] | None") -> "Fitted[Stream | None]":
            stream = extend(old.stream if old else None, batch, kind.per_class, n_threads)
            closed = old.classes if old is not None and old.declared else None
            if closed is not None:
                refuse_undeclared(stream.classes, closed)
            repeated = closed is not None and type(classes) is np.ndarray
            if classes is not None and not (repeated and np.array_equal(classes, stream.classes)):
                allowed = read_classes(classes)
                if closed is not None:
                    refuse_undeclared(allowed, closed)
                stream = declare(stream, allowed, y, n_threads)
            if old is None or stream.classes is not old.classes:
                kind.admit(len(stream.classes), stream.n_features)
            declared = classes is not None or closed is not None
            settings.check(stream.classes, stream.n_features, not declared)
            return Fitted.of(kind, settings, stream, declared)

        self._change(add_batch)
        return self

    def fit_scatter(self, scatter: Scatter) -> Self:
        """Fit to the rows that a ``Scatter`` has summed. Later changes to it do not count.

        Parameters
        ----------
        scatter : Scatter
            For ``PairwiseLDA`` and ``QDA``, one made with ``per_class=True``.

        Returns
        -------
        self
        """
        if not isinstance(scatter, Scatter):
            raise TypeError(
                f"fit_scatter takes a Scatter, not {type(scatter).__name__}. For rows, use fit."
            )
        if self._description.per_class and not scatter.per_class:
            raise ValueError(
                f"{type(self).__name__} needs each class's own scatter, and this Scatter has "
                "pooled them. Fill a Scatter(per_class=True)."
            )
        stream, n_threads = scatter._filled(), self._threads()
        stream = Stream.checked(stream.moments(n_threads), stream.names)
        fitted = Fitted.of(self._description, self._settings(), stream)
        fitted.final_solution(n_threads)
        self._change(lambda _: fitted)
        return self

    def _apply(self, method: Method, X: Any) -> Array:
        state = self._state or self._fitted()
        scorer = state.quick_scorers.get(method)
        if scorer is not None and not self.verbose:
            rows = X if type(X) is np.ndarray else quick_rows(X, state.features.names)
            if (result := scorer.quick(rows, self.n_threads)) is not None:
                return result
        return self._apply_in_full(state, method, X)

    def _apply_in_full(self, state: Fitted[Any], method: Method, X: Any) -> Array:
        n_threads = self._threads()
        predictor: Predictor = state.predictor(method, n_threads)
        state.quick_scorers[method] = predictor.quick_scorer(method)
        if is_dask(X):
            from lda_fast._dask.tasks import map_lazily

            lazy: Array = map_lazily(partial(predictor.apply, method, n_threads=1), X)
            return lazy
        table = as_table(X, state.features.names)
        with progress(table.n_rows, self.verbose) as advance:
            return predictor.apply(method, table, n_threads, advance)

    def predict(self, X: Any) -> Array:
        """Return each row's label: the one of least expected cost, or with the most votes.

        Parameters
        ----------
        X : array-like of shape (n, d)

        Returns
        -------
        ndarray of shape (n,)
        """
        return self._apply(_PREDICT, X)

    def predict_proba(self, X: Any) -> Array:
        """Return each class's probability, in the order of ``classes_``. Costs do not change it.

        Parameters
        ----------
        X : array-like of shape (n, d)

        Returns
        -------
        ndarray of shape (n, k)
        """
        return self._apply(_PREDICT_PROBA, X)

    def predict_log_proba(self, X: Any) -> Array:
        """Return the logarithms of the probabilities, exact even where those underflow.

        Parameters
        ----------
        X : array-like of shape (n, d)

        Returns
        -------
        ndarray of shape (n, k)
        """
        return self._apply(_PREDICT_LOG_PROBA, X)

    def decision_function(self, X: Any) -> Array:
        """Return each class's score; for ``PairwiseLDA``, its votes plus half its probability.

        Parameters
        ----------
        X : array-like of shape (n, d)

        Returns
        -------
        ndarray of shape (n, k), or (n,) for two classes
            With two classes, a margin that is positive on the side of ``classes_[1]``.
        """
        return self._apply(_DECISION_FUNCTION, X)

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
        if is_dask(X):
            from lda_fast._dask.tasks import tally

            refuse_overridden(self, "score on Dask input", "Compute X and y first", "predict")
            predict = partial(self._predictor().apply, Method.PREDICT, n_threads=1)
            right, total = tally(predict, X, y, sample_weight, self.verbose)
        else:
            _, y, sample_weight = computed(X, y, sample_weight)
            right, total = count_right(self.predict(X), y, sample_weight)
        if not total:
            raise ValueError("There is nothing to score: no row has a weight above zero.")
        return right / total

    def save(self, path: File, compact: bool = False) -> None:
        """Write the model to one ``.npz`` file, without pickle, for ``lda_fast.load``.

        The model is solved first where it can be. If saving fails or the process is killed, a file
        that was at ``path`` stays whole.

        Parameters
        ----------
        path : str, path-like or binary file object
            A path is used exactly as given: no suffix is added.
        compact : bool, default False
            Keep only what prediction and ``transform`` need. Such a model cannot go on learning.
        """
        state, n_threads = self._fitted(), self._threads()
        state.solve_all(n_threads, must=compact)
        stored = fitted_record(state, None if compact else state.sums, False, n_threads)
        write_file(path, stored, self._parameters())

    def _record(self, state: Fitted[Stream | None], pickled: bool, n_threads: int) -> RecordData:
        # A factor changes by rounding when it is concealed, and so would what is solved from it.
        if state.sums is not None and isinstance(state.sums.moments(n_threads).within, Factored):
            state.solve_all(n_threads, must=False)
        return fitted_record(state, state.sums, pickled, n_threads)

    def _restore(self, record: Record) -> None:
        self._state = read_fitted(record, self._description)

    @property
    def classes_(self) -> Array:
        """The labels, sorted; shape (k,)."""
        return read_only(self._fitted().classes)

    @property
    def priors_(self) -> Floats:
        """The priors in use, summing to 1; shape (k,)."""
        return read_only(self._solution().priors)

    @property
    def temperature_(self) -> float:
        """The temperature that was used: 1 is the plain model, and more is softer."""
        return float(self._solution().temperature)

    @property
    def means_(self) -> Floats:
        """The class means, NaN for a class without rows; shape (k, d)."""
        return self.scatter_.means

    @property
    def scatter_(self) -> Scatter:
        """The sums of the rows seen so far. Changing it does not change the model."""
        return Scatter._of(self._fitted().stream, self.n_threads)

    @property
    def n_features_in_(self) -> int:
        """The number of features, d."""
        return self._fitted().features.n_features

    @property
    def feature_names_in_(self) -> Array:
        """The column names, if fitted on a frame that had them; shape (d,)."""
        if (names := self._fitted().features.names) is None:
            raise AttributeError("feature_names_in_ is set only by a frame with named columns.")
        return read_only(np.array(names, dtype=object))


# A model that has one of the methods below names it in its class, as in `boundary = boundary`.


def boundary(self: Model, a: Any, b: Any) -> tuple[Floats, float]:
    """Return the plane between two classes, with priors and costs.

    Parameters
    ----------
    a, b : labels

    Returns
    -------
    w : ndarray of shape (d,)
    c : float
        ``w @ x + c`` is positive on the side of ``a``.
    """
    plane: tuple[Floats, float] = self._predictor().boundary(a, b)
    return plane


def predict_top(self: Model, X: Any, n: int) -> tuple[Array, Array]:
    """Return each row's ``n`` best labels and their scores, best first.

    It never holds a score for every row and class, so it suits models with very many classes.
    Costs are ignored. Of classes with equal scores, the earlier in ``classes_`` comes first.

    Parameters
    ----------
    X : array-like of shape (rows, d)
    n : int
        From 1 to the number of classes.

    Returns
    -------
    labels : ndarray of shape (rows, n)
    scores : ndarray of shape (rows, n)
        Those of ``decision_function``, and minus infinity for a class with prior 0. With two
        classes, each has a score, and ``decision_function`` is their difference.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lda_fast import LDA
    >>> X, y = load_iris(return_X_y=True)
    >>> labels, scores = LDA().fit(X, y).predict_top(X[[0, 70]], 2)
    >>> labels
    array([[0, 1],
           [2, 1]])
    """
    refuse_overridden(self, "predict_top", "Sort its scores", "decision_function")
    classifier = self._predictor()
    n = check_top(n, len(classifier.classes))
    if not self.verbose and (result := quick_top(classifier, n, X, self.n_threads)):
        return result
    if is_dask(X):
        from lda_fast._dask.tasks import map_lazily

        labels, scores = (map_lazily(partial(top_part, classifier, n, at), X) for at in (0, 1))
        return labels, scores
    table = as_table(X, classifier.features.names)
    with progress(table.n_rows, self.verbose) as advance:
        return top(classifier, n, table, self._threads(), advance)


def mahalanobis(self: Model, X: Any) -> Array:
    """Return squared distances to the class means, for rejecting rows that are like no class.

    Each is measured by the covariance that the model gives that class.

    Parameters
    ----------
    X : array-like of shape (n, d)

    Returns
    -------
    ndarray of shape (n, k)
    """
    return self._apply(Method.MAHALANOBIS, X)

"""What the models share: fitting, predicting and the fitted attributes."""

from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from lda_fast._common import Array, Floats, read_only
from lda_fast._estimators.batches import (
    computed,
    declare,
    extend,
    read_classes,
    read_rows,
    refuse_undeclared,
)
from lda_fast._estimators.exportable import Exportable
from lda_fast._estimators.protocol import Estimator, refuse_overridden
from lda_fast._estimators.scatter import Scatter
from lda_fast._estimators.state import State
from lda_fast._estimators.stored import Stored
from lda_fast._files.archive import File
from lda_fast._files.contents import Contents
from lda_fast._input import as_table, count_right, is_dask, quick_rows
from lda_fast._predictors.predictor import Method
from lda_fast._runtime.errors import NotFittedError
from lda_fast._runtime.progress import progress
from lda_fast._runtime.threads import count_threads
from lda_fast._solvers.settings import Settings
from lda_fast._sums.stream import NewRows, Stream

Fitted = TypeVar("Fitted", bound=State)

# Looking these up in their class would add a fifth to the time for one row.
_PREDICT, _PREDICT_PROBA, _PREDICT_LOG_PROBA, _DECISION_FUNCTION, *_ = Method


class Model(Estimator, Exportable, Stored[Fitted]):
    _state_type: ClassVar[Any]
    _SAVED_PARAMETERS: ClassVar[tuple[str, ...]] = (
        *("priors", "costs", "shrinkage", "shrink_to", "covariance", "n_threads", "verbose"),
    )
    shrink_to = "diagonal"  # for pickles of version 0.1.0, which had no such parameter
    verbose: bool

    def _settings(self) -> Settings:
        raise NotImplementedError

    def _fitted(self) -> Fitted:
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
        return self._fitted().solution(self._threads())

    def _read(
        self, X: Any, y: Any, weights: Any, earlier: Stream | None, more_may_come: bool
    ) -> NewRows:
        kind = self._state_type
        return read_rows(
            X,
            y,
            weights,
            earlier,
            kind.PER_CLASS,
            kind.KIND,
            self._threads(),
            self.verbose,
            kind.admit,
            more_may_come,
        )

    def _adopt(self, settings: Settings, stream: Stream, declared: bool = False) -> None:
        state = self._state_type.of(settings, stream, declared)
        try:
            state.solution(self._threads())  # any refusal must come before the old model is let go
        except NotFittedError as error:  # too little data, and here no more will come
            raise ValueError(*error.args) from None
        self._change(lambda _: state)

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
        settings, n_threads = self._settings(), self._threads()
        allowed = None if classes is None else read_classes(classes)
        batch = self._read(X, y, sample_weight, None, False)
        stream = Stream.starting_with(batch, self._state_type.PER_CLASS, n_threads)
        if allowed is not None:
            self._state_type.admit(len(allowed), stream.n_features)
            stream = declare(stream, allowed, y, n_threads)
        self._adopt(settings, stream, allowed is not None)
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
        kind, settings, n_threads = self._state_type, self._settings(), self._threads()
        seen = self._state
        batch = self._read(X, y, sample_weight, seen.full_stream() if seen else None, True)

        def add_batch(old: Fitted | None) -> Fitted:
            stream = extend(old.full_stream() if old else None, batch, kind.PER_CLASS, n_threads)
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
            state: Fitted = kind.of(settings, stream, declared)
            return state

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
        if self._state_type.PER_CLASS and not scatter.per_class:
            raise ValueError(
                f"{type(self).__name__} needs each class's own scatter, and this Scatter has "
                "pooled them. Fill a Scatter(per_class=True)."
            )
        stream = scatter._filled()
        self._adopt(self._settings(), Stream.checked(stream.moments(self._threads()), stream.names))
        return self

    def _apply(self, method: Method, X: Any) -> Array:
        state = self._state or self._fitted()
        scorer = state.quick_scorers.get(method)
        if scorer is not None and not self.verbose:
            rows = X if type(X) is np.ndarray else quick_rows(X, state.columns.names)
            if (result := scorer.quick(rows, self.n_threads)) is not None:
                return result
        return self._apply_in_full(state, method, X)

    def _apply_in_full(self, state: Fitted, method: Method, X: Any) -> Array:
        n_threads = self._threads()
        predictor = state.prepared(method, n_threads)
        if is_dask(X):
            from lda_fast._dask.tasks import apply_lazily

            lazy: Array = apply_lazily(predictor, method, X)
            return lazy
        table = as_table(X, state.columns.names)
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
            right, total = tally(self._predictor(), X, y, sample_weight, self.verbose)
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
        self._write(path, state.KIND, state.contents(n_threads, True, compact), n_threads)

    def _contents(self, state: Fitted, n_threads: int) -> Contents:
        return state.contents(n_threads, solved=False)

    def _restore(self, contents: Contents | None) -> None:
        self._state = self._state_type.restored(contents)

    @property
    def classes_(self) -> Array:
        """The labels, sorted; shape (k,)."""
        return read_only(self._fitted().classes)

    @property
    def priors_(self) -> Floats:
        """The priors in use, summing to 1; shape (k,)."""
        return read_only(self._solution().priors)

    @property
    def means_(self) -> Floats:
        """The class means, NaN for a class without rows; shape (k, d)."""
        return self.scatter_.means

    @property
    def scatter_(self) -> Scatter:
        """The sums of the rows seen so far. Changing it does not change the model."""
        return Scatter._of(self._fitted().full_stream(), self.n_threads)

    @property
    def n_features_in_(self) -> int:
        """The number of features, d."""
        return self._fitted().columns.n_features

    @property
    def feature_names_in_(self) -> Array:
        """The column names, if fitted on a frame that had them; shape (d,)."""
        if (names := self._fitted().columns.names) is None:
            raise AttributeError("feature_names_in_ is set only by a frame with named columns.")
        return read_only(np.array(names, dtype=object))


class PlaneModel(Model[Fitted]):
    """A model that separates each pair of classes by a plane."""

    def boundary(self, a: Any, b: Any) -> tuple[Floats, float]:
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

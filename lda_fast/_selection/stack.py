"""Many models, fitted and applied in one call."""

import copy
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from lda_fast._common import Array, Floats, read_only
from lda_fast._estimators.batches import read_classes
from lda_fast._estimators.holder import Holder
from lda_fast._estimators.model import Model
from lda_fast._estimators.protocol import PREDICTING, refuse_overridden
from lda_fast._files.archive import File
from lda_fast._files.read import read_kind
from lda_fast._files.record import Record
from lda_fast._files.stacks import StackContents, read_stack, stack_record
from lda_fast._files.write import write_record
from lda_fast._input import Shape, shares_right
from lda_fast._predictors.predictor import Method
from lda_fast._runtime.progress import progress
from lda_fast._selection.stack_kinds import first_members, restored_members
from lda_fast._selection.stack_members import Members
from lda_fast._selection.stack_results import linear_terms, results
from lda_fast._sums.many import StackedBatch


def fit_many(
    model: Model[Any], X: Any, y: Any, sample_weight: Any = None, *, classes: Any = None
) -> "Stack":
    """Fit one model for each place along the leading axes of X, y and the weights.

    Those axes broadcast as in NumPy. Each model equals the one that ``model.fit`` would give.

    Parameters
    ----------
    model : LDA, PairwiseLDA or QDA
        Gives the settings, and is not changed. ``LDA`` is much the quickest. A subclass that
        overrides fitting or predicting is refused.
    X : array-like of shape (..., n, d)
        Any view of an array, which is not copied; a list of tables; or one table of any kind.
    y : array-like of shape (..., n)
        Labels of one type. A class that some ``y`` lacks keeps its column in that model's
        results, and is never predicted.
    sample_weight : array-like of shape (..., n), optional
    classes : array-like, optional
        Every label that may ever come; others are then refused. Each has its column in the
        results, even if no ``y`` has it.

    Returns
    -------
    Stack

    Examples
    --------
    >>> import numpy as np
    >>> from lda_fast import LDA, fit_many
    >>> y = np.arange(100) % 2
    >>> epochs = np.random.default_rng(0).normal(size=(100, 8, 30))  # rows, channels, times
    >>> epochs[y == 1, :, 20:] += 3
    >>> X = epochs.transpose(2, 0, 1)
    >>> stack = fit_many(LDA(), X, y)
    >>> stack.shape
    (30,)
    >>> stack.score(X, y)[20:].tolist() == [1.0] * 10
    True
    """
    if not isinstance(model, Model):
        raise TypeError(
            f"fit_many takes an LDA, a PairwiseLDA or a QDA, not {model!r:.60}. Pass one such as "
            "lda_fast.LDA(), and then X and y."
        )
    methods = "fit", "partial_fit", "score", *PREDICTING
    refuse_overridden(model, "fit_many", "Fit each model in a loop", *methods)
    settings, n_threads = model._settings(), model._threads()
    declared = None if classes is None else read_classes(classes)
    batch = StackedBatch(X, y, sample_weight)
    if not batch.size:
        raise ValueError(f"The leading axes have shape {batch.shape}. Give at least one model.")
    with progress(batch.size * batch.rows.n_rows, model.verbose) as advance:
        members = first_members(model._state_type, settings, batch, declared, n_threads, advance)
    members.solution(n_threads, model.verbose)
    return Stack._of(_holding(model, None), members)


def _holding(model: Model[Any], state: Any) -> Any:
    """A model with parameters of its own, equal to this one's, and this state."""
    twin = copy.copy(model)
    twin._state = None
    twin = copy.deepcopy(twin)
    twin._state = state
    return twin


class Stack(Holder[Members]):
    """An array of fitted models, which ``fit_many`` makes.

    An index gives an ordinary model, and a slice a smaller stack; both are copies. In the methods,
    the stack's axes broadcast against the leading axes of X, and come first in the result.

    Attributes
    ----------
    model : LDA, PairwiseLDA or QDA
        An unfitted copy of the model that was given. The stack uses its ``n_threads`` and
        ``verbose``.

    Examples
    --------
    >>> import numpy as np
    >>> from lda_fast import LDA, fit_many
    >>> X, y = np.random.default_rng(0).normal(size=(5, 40, 3)), np.arange(40) % 2
    >>> stack = fit_many(LDA(), X, y)
    >>> stack[2]
    LDA()
    >>> stack.predict(X).shape  # each model on its own rows
    (5, 40)
    >>> stack.score(X[:, None], y).shape  # [i, j] is model j on X[i]
    (5, 5)
    """

    __module__ = "lda_fast"
    model: Any

    def __init__(self) -> None:
        raise TypeError("A Stack is made by fit_many(model, X, y), or read by load(path).")

    @classmethod
    def _of(cls, model: Model[Any], members: Members) -> Self:
        stack = cls.__new__(cls)
        stack.model, stack._state = model, members
        return stack

    @classmethod
    def _restored(cls, model: Model[Any], contents: StackContents) -> Self:
        return cls._of(model, restored_members(model._state_type, contents))

    @property
    def _members(self) -> Members:
        assert self._state is not None
        return self._state

    @property
    def shape(self) -> Shape:
        """The leading axes."""
        return self._members.common.shape

    @property
    def classes_(self) -> Array:
        """The labels of all the models, sorted; shape (k,)."""
        return read_only(self._members.common.classes)

    @property
    def n_features_in_(self) -> int:
        """The number of features, d."""
        return self._members.common.columns.n_features

    @property
    def coef_(self) -> Floats:
        """Each model's ``coef_``, after the stack's axes. A stack of ``QDA`` has none."""
        return self._terms("coef_")

    @property
    def intercept_(self) -> Floats:
        """Each model's ``intercept_``, after the stack's axes."""
        return self._terms("intercept_")

    def _terms(self, name: str) -> Floats:
        members = self._members
        if (solution := members.solution(self.model._threads())) is not None:
            terms = linear_terms(solution)[name == "intercept_"]
        else:
            models = (_holding(self.model, members.state(at)) for at in range(members.size))
            terms = np.array([getattr(model, name) for model in models])
        return read_only(terms.reshape(self.shape + terms.shape[1:]))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("This stack has shape (), and so no length. Its model is stack[()].")
        return self.shape[0]

    def __getitem__(self, index: Any) -> Any:
        members = self._members
        chosen = members.places[index]
        if isinstance(chosen, np.ndarray):
            return self._of(_holding(self.model, None), members.take(chosen))
        # From a copy, so that one model does not keep the whole stack in memory.
        return _holding(self.model, members.take(np.array(chosen)).state(0))

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"Stack({self.model!r}, shape={self.shape})"

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add rows to every model. They are solved when next used. If this fails, none is changed.

        Parameters
        ----------
        X : array-like of shape (..., n, d)
        y : array-like of shape (..., n)
            New classes are taken as they arrive, unless ``fit_many`` was given ``classes``.
        sample_weight : array-like of shape (..., n), optional
            The leading axes of all three must broadcast to the stack's shape.

        Returns
        -------
        self
        """
        n_threads, columns = self.model._threads(), self._members.common.columns
        batch = StackedBatch(X, y, sample_weight, columns.names, self.shape)
        columns.check(batch.rows.first)
        if batch.shape != self.shape:
            raise ValueError(
                f"These rows are for models of shape {batch.shape}, but the stack has shape "
                f"{self.shape}. Give leading axes that broadcast to it."
            )
        if batch.size and batch.rows.n_rows:
            with progress(batch.size * batch.rows.n_rows, self.model.verbose) as advance:
                added = self._members.sums_of(batch, n_threads, advance)
            self._change(lambda _: self._members.extended(added, n_threads))
        return self

    def _apply(self, members: Members, method: Method, X: Any) -> Array:
        return results(members, method, X, self.model._threads(), self.model.verbose)

    def predict(self, X: Any) -> Array:
        """Return each model's label for each row.

        Parameters
        ----------
        X : array-like of shape (..., n, d)

        Returns
        -------
        ndarray of shape (..., n)
        """
        members = self._members
        return members.common.classes[self._apply(members, Method.PREDICT, X)]

    def predict_proba(self, X: Any) -> Array:
        """Return each model's probabilities, in the order of ``classes_``.

        Parameters
        ----------
        X : array-like of shape (..., n, d)

        Returns
        -------
        ndarray of shape (..., n, k)
        """
        return self._apply(self._members, Method.PREDICT_PROBA, X)

    def predict_log_proba(self, X: Any) -> Array:
        """Return the logarithms of the probabilities, exact even where those underflow.

        Parameters
        ----------
        X : array-like of shape (..., n, d)

        Returns
        -------
        ndarray of shape (..., n, k)
        """
        return self._apply(self._members, Method.PREDICT_LOG_PROBA, X)

    def decision_function(self, X: Any) -> Array:
        """Return each model's ``decision_function``.

        Parameters
        ----------
        X : array-like of shape (..., n, d)

        Returns
        -------
        ndarray of shape (..., n, k), or (..., n) for two classes
        """
        return self._apply(self._members, Method.DECISION_FUNCTION, X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> Floats:
        """Return the share of rows that each model predicts rightly.

        Parameters
        ----------
        X : array-like of shape (..., n, d)
        y : array-like of shape (..., n)
        sample_weight : array-like of shape (..., n), optional

        Returns
        -------
        ndarray of shape (...)
        """
        members = self._members
        predicted = self._apply(members, Method.PREDICT, X)
        return shares_right(predicted, members.common.classes, y, sample_weight)

    def save(self, path: File) -> None:
        """Write the stack to one ``.npz`` file, without pickle, for ``lda_fast.load``.

        Parameters
        ----------
        path : str, path-like or binary file object
        """
        n_threads = self.model._threads()
        stored = stack_record(self._members.contents(n_threads), False, n_threads)
        write_record(path, stored, self.model._parameters())

    def __getstate__(self) -> dict[str, Any]:
        n_threads = self.model._threads()
        stored = stack_record(self._members.contents(n_threads), True, n_threads)
        return vars(self) | {"_state": stored}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        try:
            read_kind(record := Record(attributes["_state"], pickled=True))
            self._state = restored_members(self.model._state_type, read_stack(record))
        except ValueError as fault:
            raise ValueError(f"Cannot unpickle this Stack: {fault}.") from None

    def __copy__(self) -> Self:
        return self._of(_holding(self.model, None), self._members)

"""Many models, fitted and applied in one call."""

import math
import warnings
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from lda_fast._common import Array, Floats, Indices, Shape, lazy, numbered, read_only
from lda_fast._core.batches import read_classes
from lda_fast._core.model import Model
from lda_fast._core.predictor import Method
from lda_fast._core.protocol import PREDICTING, refuse_overridden
from lda_fast._core.records import write_file
from lda_fast._core.stored import Stored
from lda_fast._files.archive import File
from lda_fast._files.record import Record, RecordData
from lda_fast._runtime.progress import progress
from lda_fast._runtime.threads import count_threads
from lda_fast._stacks.fitting import Stacked, extended, first_models, model_at, some_models, sums_of
from lda_fast._stacks.input import StackedRows, show_index
from lda_fast._stacks.predicting import linear_terms, stack_results, stack_scores
from lda_fast._stacks.records import read_stack, stack_record
from lda_fast._stacks.scores import cause_of_nan, checked_scoring
from lda_fast._stacks.solving import solve_stack
from lda_fast._stacks.sums import StackedBatch


def fit_many(
    model: Model, X: Any, y: Any, sample_weight: Any = None, *, classes: Any = None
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
            f"fit_many takes a model of lda_fast, not {model!r:.60}. Pass one such as "
            "lda_fast.LDA(), and then X and y."
        )
    methods = "fit", "partial_fit", "score", *PREDICTING
    refuse_overridden(model, "fit_many", "Fit each model in a loop", *methods)
    settings, n_threads = model._settings(), model._threads()
    declared = None if classes is None else read_classes(classes)
    batch = StackedBatch(X, y, sample_weight)
    if not batch.size:
        raise ValueError(f"The leading axes have shape {batch.shape}. Give at least one model.")
    stack = Stack._of(model, first_models(model._description, settings, batch, declared))
    stack._add(batch)
    solve_stack(stack._fitted, n_threads, model.verbose)
    return stack


class Stack(Stored[Stacked]):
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
    def _of(cls, model: Model, state: Stacked | None) -> Self:
        stack = cls.__new__(cls)
        stack.model, stack._state = model._holding(None), state
        return stack

    def _threads(self) -> int:
        return count_threads(self.model.n_threads)

    @property
    def _fitted(self) -> Stacked:
        assert self._state is not None
        return self._state

    @property
    def shape(self) -> Shape:
        """The leading axes."""
        return self._fitted.shape

    @property
    def classes_(self) -> Array:
        """The labels of all the models, sorted; shape (k,)."""
        return read_only(self._fitted.classes)

    @property
    def n_features_in_(self) -> int:
        """The number of features, d."""
        return self._fitted.features.n_features

    @property
    def coef_(self) -> Floats:
        """Each model's ``coef_``, after the stack's axes. A stack of ``QDA`` has none."""
        return self._terms("coef_")

    @property
    def intercept_(self) -> Floats:
        """Each model's ``intercept_``, after the stack's axes."""
        return self._terms("intercept_")

    def _terms(self, name: str) -> Floats:
        stack = self._fitted
        if (solution := solve_stack(stack, self._threads())) is not None:
            terms = linear_terms(solution)[name == "intercept_"]
        else:
            models = (self.model._holding(model_at(stack, at)) for at in range(len(stack.sums)))
            terms = np.array([getattr(model, name) for model in models])
        return read_only(terms.reshape(self.shape + terms.shape[1:]))

    @lazy
    def _places(self) -> Indices:
        """Each model's place in the flat sequence, in the stack's shape."""
        return numbered(math.prod(self.shape)).reshape(self.shape)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("This stack has shape (), and so no length. Its model is stack[()].")
        return self.shape[0]

    def __getitem__(self, index: Any) -> Any:
        stack = self._fitted
        chosen = self._places[index]
        if isinstance(chosen, np.ndarray):
            return self._of(self.model, some_models(stack, chosen))
        # From a copy, so that one model does not keep the whole stack in memory.
        return self.model._holding(model_at(some_models(stack, np.array(chosen)), 0))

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
        features = self._fitted.features
        batch = StackedBatch(X, y, sample_weight, features.names, self.shape)
        features.check(batch.rows.first)
        if batch.shape != self.shape:
            raise ValueError(
                f"These rows are for models of shape {batch.shape}, but the stack has shape "
                f"{self.shape}. Give leading axes that broadcast to it."
            )
        if batch.size and batch.rows.n_rows:
            self._add(batch)
        return self

    def _add(self, batch: StackedBatch) -> None:
        n_threads = self._threads()
        with progress(batch.size * batch.rows.n_rows, self.model.verbose) as advance:
            added = sums_of(self._fitted, batch, n_threads, advance)
        self._change(lambda _: extended(self._fitted, added, n_threads))

    def _apply(self, stack: Stacked, method: Method, X: Any) -> Array:
        rows = StackedRows(X, stack.features.names)
        return stack_results(stack, method, rows, self._threads(), self.model.verbose)

    def predict(self, X: Any) -> Array:
        """Return each model's label for each row.

        Parameters
        ----------
        X : array-like of shape (..., n, d)

        Returns
        -------
        ndarray of shape (..., n)
        """
        stack = self._fitted
        return stack.classes[self._apply(stack, Method.PREDICT, X)]

    def predict_proba(self, X: Any) -> Array:
        """Return each model's probabilities, in the order of ``classes_``.

        Parameters
        ----------
        X : array-like of shape (..., n, d)

        Returns
        -------
        ndarray of shape (..., n, k)
        """
        return self._apply(self._fitted, Method.PREDICT_PROBA, X)

    def predict_log_proba(self, X: Any) -> Array:
        """Return the logarithms of the probabilities, exact even where those underflow.

        Parameters
        ----------
        X : array-like of shape (..., n, d)

        Returns
        -------
        ndarray of shape (..., n, k)
        """
        return self._apply(self._fitted, Method.PREDICT_LOG_PROBA, X)

    def decision_function(self, X: Any) -> Array:
        """Return each model's ``decision_function``.

        Parameters
        ----------
        X : array-like of shape (..., n, d)

        Returns
        -------
        ndarray of shape (..., n, k), or (..., n) for two classes
        """
        return self._apply(self._fitted, Method.DECISION_FUNCTION, X)

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, scoring: Any = "accuracy"
    ) -> Floats:
        """Return each model's score: by default, the share of rows that it predicts rightly.

        Parameters
        ----------
        X : array-like of shape (..., n, d)
        y : array-like of shape (..., n)
        sample_weight : array-like of shape (..., n), optional
        scoring : str or callable, default "accuracy"
            As in ``cross_validate``. A score that is undefined is NaN, with one warning.

        Returns
        -------
        ndarray of shape (...)
        """
        checked = checked_scoring(scoring)
        scores = stack_scores(self._fitted, self.model, checked, X, y, sample_weight)
        if count := np.count_nonzero(undefined := np.isnan(scores)):
            warnings.warn(
                f"{count:,} of {scores.size:,} scores are NaN, such as the one at index "
                f"{show_index(int(undefined.argmax()), scores.shape)}: "
                f"{cause_of_nan(checked, in_folds=False)}.",
                stacklevel=2,
            )
        return scores

    def save(self, path: File) -> None:
        """Write the stack to one ``.npz`` file, without pickle, for ``lda_fast.load``.

        Parameters
        ----------
        path : str, path-like or binary file object
        """
        write_file(
            path, self._record(self._fitted, False, self._threads()), self.model._parameters()
        )

    def _record(self, state: Stacked, pickled: bool, n_threads: int) -> RecordData:
        return stack_record(state, pickled, n_threads)

    def _restore(self, record: Record) -> None:
        self._state = read_stack(record, self.model._description)

    def __getstate__(self) -> dict[str, Any]:
        return {name: each for name, each in super().__getstate__().items() if name != "_places"}

    def __copy__(self) -> Self:
        return self._of(self.model, self._fitted)

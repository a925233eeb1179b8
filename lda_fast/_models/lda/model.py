"""Linear discriminant analysis with one pooled covariance."""

from dataclasses import replace
from operator import methodcaller
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from lda_fast._common import Array, Floats, read_only
from lda_fast._core.fitted import Fitted
from lda_fast._core.model import Model, boundary, mahalanobis, predict_top
from lda_fast._core.predictor import Method
from lda_fast._input import Features, distinct_classes, real_array
from lda_fast._models.lda.description import LINEAR, n_axes
from lda_fast._models.lda.output import NamedOutput
from lda_fast._models.lda.solver import LinearSolver, given_solution

if TYPE_CHECKING:
    from lda_fast._models.lda.summary import Summary


class LDA(Model, NamedOutput):
    """Linear discriminant analysis: a classifier and a supervised projection.

    Parameters
    ----------
    n_components : int, optional
        The number of columns that ``transform`` gives; by default min(k - 1, d).
    rank : int, optional
        Classify on this many leading axes alone, like ``dimen`` in R.
    priors : array-like of shape (k,), dict, Series or "uniform", optional
        By label, or in the order of the sorted labels; by default the class frequencies. They are
        scaled to sum to 1. A class with prior 0 is never predicted.
    costs : array-like of shape (k, k), DataFrame or dict, optional
        ``costs[i][j]`` is the cost of predicting j when the truth is i: 0 on the diagonal and
        positive elsewhere. A frame has the truths as its index, and a dict has (truth, prediction)
        pairs as its keys. ``predict`` then minimises the expected cost.
    shrinkage : {"if_needed", "auto", "oas"}, float or None, default "if_needed"
        How far to shrink the covariance toward ``shrink_to``. "oas" estimates the amount, and
        "auto" takes less where that would erase the signal. "if_needed" is "auto" where rows are
        too few for the textbook answer, and otherwise none.
    shrink_to : {"diagonal", "identity"}, default "diagonal"
        "diagonal" keeps each feature's variance, so units do not matter. "identity" measures all
        features in one unit, which suits pixels and embeddings. Then "if_needed" always shrinks,
        and one row a class is enough.
    covariance : {"pooled", "mle", "total"}, default "pooled"
        W / (n - k), W / n, or T / (n - 1).
    temperature : {"if_needed", "auto"} or float, default "if_needed"
        Above 1 it softens the probabilities, and 1 is the plain model. "auto" allows for few rows
        and for tails heavier than a Gaussian's. "if_needed" is "auto" where the shrinkage is
        estimated, and otherwise 1. Under the default priors and without costs, no label changes.
    n_threads : int, optional
        By default, every CPU available. Results do not depend on it.
    verbose : bool, default False
        Show a progress bar over rows (needs tqdm).

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lda_fast import LDA
    >>> X, y = load_iris(return_X_y=True)
    >>> model = LDA().fit(X, y)
    >>> model.score(X, y)
    0.98
    >>> model.transform(X).shape
    (150, 2)
    """

    __module__ = "lda_fast"
    _description = LINEAR

    def __init__(
        self,
        n_components: int | None = None,
        *,
        rank: int | None = None,
        priors: Any = None,
        costs: Any = None,
        shrinkage: float | str | None = "if_needed",
        shrink_to: str = "diagonal",
        covariance: str = "pooled",
        temperature: float | str = "if_needed",
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.rank = rank
        self.priors = priors
        self.costs = costs
        self.shrinkage = shrinkage
        self.shrink_to = shrink_to
        self.covariance = covariance
        self.temperature = temperature
        self.n_threads = n_threads
        self.verbose = verbose

    boundary = boundary
    mahalanobis = mahalanobis
    predict_top = predict_top

    @classmethod
    def from_weights(cls, coef: Any, intercept: Any, classes: Any) -> Self:
        """Serve a linear model that was trained elsewhere. It predicts, and does nothing else.

        Parameters
        ----------
        coef : array-like of shape (k, d), or (1, d) for two classes
            In scikit-learn's layout: a single row is positive on the side of ``classes[1]``.
        intercept : array-like of shape (k,) or (1,)
            Minus infinity marks a class that is never predicted.
        classes : array-like of shape (k,)
            The label of each row. ``classes_`` and all results have them sorted.

        Returns
        -------
        LDA
        """
        labels, order = distinct_classes(classes, 2)
        k = len(labels)
        coef = np.atleast_2d(coef)
        n_rows = 1 if k == 2 and len(coef) == 1 else k
        weights = real_array(coef, "coef", (n_rows, coef.shape[-1] or 1))
        constants = np.atleast_1d(intercept)
        left_out = (constants == -np.inf) & (constants != -np.inf).any()
        bias = real_array(np.where(left_out, 0, constants), "intercept", (n_rows,))
        bias[left_out] = -np.inf
        if n_rows == 1:
            weights, bias = np.vstack([0 * weights, weights]), np.append(0.0, bias)
        model = cls()
        results = {"solution": given_solution(weights[order], bias[order])}
        features = Features(weights.shape[1])
        model._state = Fitted(LINEAR, model._settings(), labels, features, None, results=results)
        return model

    def transform(self, X: Any) -> Any:
        """Project rows onto the discriminant axes, which have unit within-class variance.

        Parameters
        ----------
        X : array-like of shape (n, d)

        Returns
        -------
        ndarray of shape (n, n_components)
            Or a frame, after ``set_output``.
        """
        return self._contained(self._apply(Method.TRANSFORM, X), X)

    def _columns(self) -> tuple[int, tuple[str, ...] | None, int]:
        state = self._fitted()
        return state.features.n_features, state.features.names, n_axes(state)

    def fit_transform(
        self, X: Any, y: Any, sample_weight: Any = None, *, classes: Any = None
    ) -> Any:
        """Call ``fit``, then ``transform`` on the same rows."""
        declared = {} if classes is None else {"classes": classes}  # a subclass may not take it
        return self.fit(X, y, sample_weight, **declared).transform(X)

    def reconstruct(self, Z: Any) -> Array:
        """Return the points nearest ``xbar_`` that have these projections.

        ``reconstruct(transform(X))`` drops each row perpendicularly onto the discriminant
        subspace. That is Euclidean, so it depends on the features' units.

        Parameters
        ----------
        Z : array-like of shape (n, n_components)

        Returns
        -------
        ndarray of shape (n, d)
        """
        return self._apply(Method.RECONSTRUCT, Z)

    def discriminants(self) -> Floats:
        """Return the textbook's discriminant functions, one a class, with the constant first.

        They are tempered, so their softmax is ``predict_proba``.

        Returns
        -------
        ndarray of shape (k, 1 + d)
        """
        state, n_threads = self._fitted(), self._threads()
        solution = state.result("solution", n_threads)
        return state.solving(
            lambda own: LinearSolver.discriminants(own, solution, n_threads), n_threads
        )

    def summary(self, X: Any = None, y: Any = None, sample_weight: Any = None) -> "Summary":
        """Report on the classes, the axes with their tests, and what each feature contributes.

        Parameters
        ----------
        X : array-like of shape (n, d), optional
        y : array-like of shape (n,), optional
        sample_weight : array-like of shape (n,), optional
            Rows for a confusion table, as ``score`` takes them. The rest of the report is about
            the rows that were fitted.

        Returns
        -------
        Summary
            It prints as tables in a terminal or a notebook, and has its figures as attributes.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from lda_fast import LDA
        >>> X, y = load_iris(return_X_y=True)
        >>> LDA().fit(X, y).summary().chi_square.round(2).tolist()
        [546.12, 36.53]
        """
        # Seldom needed where models are only served, and slow to import.
        from lda_fast._models.lda.summary import summarise
        from lda_fast._report.confusion import confusion_fields

        state, n_threads = self._fitted(), self._threads()
        projection, names = state.result("projection", n_threads), state.features.names
        summary = state.solving(lambda own: summarise(own, projection, names, n_threads), n_threads)
        checked = confusion_fields(self, state, X, y, sample_weight, n_threads)
        return replace(
            summary, temperature=float(state.result("solution", n_threads).temperature), **checked
        )

    def _trained(self) -> Any:
        """The solution, for what a model made from weights cannot know."""
        state = self._fitted()
        solution = state.result("solution", self._threads())
        if solution.deviation is None:
            state.stream  # noqa: B018  (it refuses)
        return solution

    def _eigenvalues(self) -> tuple[Floats, int]:
        """All of them, and how many are shown."""
        state = self._fitted()
        return state.result("projection", self._threads()).eigenvalues, n_axes(state)

    @property
    def priors_(self) -> Floats:
        """The priors in use, summing to 1; shape (k,)."""
        return read_only(self._trained().priors)

    @property
    def coef_(self) -> Floats:
        """The weights of ``decision_function``; shape (k, d), or (1, d) for two classes."""
        return read_only(self._predictor().linear_terms[0])

    @property
    def intercept_(self) -> Floats:
        """The constants of ``decision_function``; shape (k,), or (1,) for two classes."""
        predictor = self._predictor()
        weights, bias = predictor.linear_terms
        return read_only(bias - np.einsum("kd,d->k", weights, predictor.solution.centre))

    @property
    def shrinkage_(self) -> float:
        """The amount of shrinkage that was used."""
        return float(self._trained().shrinkage)

    @property
    def xbar_(self) -> Floats:
        """The prior-weighted mean of the class means; shape (d,)."""
        return read_only(self._trained().centre)

    @property
    def covariance_(self) -> Floats:
        """The covariance S, after shrinkage; shape (d, d)."""
        n_threads = self._threads()
        return read_only(self._fitted().solving(methodcaller("covariance", n_threads), n_threads))

    @property
    def scalings_(self) -> Floats:
        """The axes: ``transform`` is ``(X - xbar_) @ scalings_``; shape (d, n_components)."""
        return read_only(self._predictor(Method.TRANSFORM).scalings.T)

    @property
    def centers_(self) -> Floats:
        """The projected class means; shape (k, n_components)."""
        return read_only(self._predictor(Method.TRANSFORM).projected_means)

    @property
    def eigenvalues_(self) -> Floats:
        """The leading eigenvalues of W^-1 B; shape (n_components,)."""
        eigenvalues, width = self._eigenvalues()
        return read_only(eigenvalues[:width])

    @property
    def explained_variance_ratio_(self) -> Floats:
        """Each axis's share of the sum of all the eigenvalues; shape (n_components,)."""
        eigenvalues, width = self._eigenvalues()
        return read_only(eigenvalues[:width] / (eigenvalues.sum() or 1))

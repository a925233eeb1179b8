"""Quadratic discriminant analysis."""

from dataclasses import replace
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from lda_fast._common import Array, Floats, read_only
from lda_fast._estimators.model import Model
from lda_fast._estimators.quadratic_state import QuadraticState
from lda_fast._estimators.ranking import RankingModel
from lda_fast._predictors.predictor import Method
from lda_fast._runtime.blas import with_blas
from lda_fast._solvers.settings import Settings, checked_pooling, chosen

if TYPE_CHECKING:
    from lda_fast._report.summary import QuadraticSummary


class _Divisor(StrEnum):
    UNBIASED = "unbiased"
    MLE = "mle"


class QDA(RankingModel[QuadraticState]):
    """Quadratic discriminant analysis: each class has its own covariance.

    By default each is drawn toward the pooled covariance of ``LDA``, the more so the fewer rows the
    class has, so the model fits even where a class alone is singular.

    Parameters
    ----------
    priors, costs
        As for ``LDA``.
    pooling : "auto" or float, default "auto"
        The share of the pooled covariance in each class's: 0 is the textbook's QDA, and 1 is
        ``LDA``. "auto" is p / (n - 1 + p), for a class of n rows and p features that vary.
    shrinkage : {"if_needed", "auto", "oas"}, float or None, default "if_needed"
        As for ``LDA``, and applied after pooling. An estimated amount is that of ``LDA``.
    shrink_to : {"diagonal", "identity"}, default "diagonal"
        As for ``LDA``.
    covariance : {"unbiased", "mle"}, default "unbiased"
        Divide a class's scatter by n - 1, or by n.
    n_threads : int, optional
        By default, every CPU available. Results do not depend on it.
    verbose : bool, default False
        Show a progress bar over rows (needs tqdm).

    Examples
    --------
    Two classes with one mean differ only in their spread, which ``LDA`` cannot see.

    >>> from lda_fast import QDA
    >>> X, y = [[-1], [0], [1], [-9], [0], [9]], ["narrow"] * 3 + ["broad"] * 3
    >>> QDA().fit(X, y).predict([[0.5], [12]]).tolist()
    ['narrow', 'broad']
    """

    __module__ = "lda_fast"
    _SAVED_PARAMETERS = ("pooling", *Model._SAVED_PARAMETERS)
    _state_type = QuadraticState

    def __init__(
        self,
        *,
        priors: Any = None,
        costs: Any = None,
        pooling: float | str = "auto",
        shrinkage: float | str | None = "if_needed",
        shrink_to: str = "diagonal",
        covariance: str = "unbiased",
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.priors = priors
        self.costs = costs
        self.pooling = pooling
        self.shrinkage = shrinkage
        self.shrink_to = shrink_to
        self.covariance = covariance
        self.n_threads = n_threads
        self.verbose = verbose

    def _settings(self) -> Settings:
        is_mle = chosen(_Divisor, self.covariance, "covariance") is _Divisor.MLE
        settings = Settings.checked(
            self.priors, self.costs, self.shrinkage, self.shrink_to, "mle" if is_mle else "pooled"
        )
        return settings._replace(pooling=checked_pooling(self.pooling))

    def mahalanobis(self, X: Any) -> Array:
        """Return squared distances to the class means, each under that class's covariance.

        Parameters
        ----------
        X : array-like of shape (n, d)

        Returns
        -------
        ndarray of shape (n, k)
        """
        return self._apply(Method.MAHALANOBIS, X)

    def summary(
        self, X: Any = None, y: Any = None, sample_weight: Any = None
    ) -> "QuadraticSummary":
        """Report on the classes, with Box's test of whether their covariances differ.

        Parameters
        ----------
        X, y, sample_weight : optional
            Rows for a confusion table, as for ``LDA.summary``.

        Returns
        -------
        QuadraticSummary
            It prints as tables in a terminal or a notebook, and has its figures as attributes.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from lda_fast import QDA
        >>> X, y = load_iris(return_X_y=True)
        >>> QDA().fit(X, y).summary().p_value < 0.001
        True
        """
        # Seldom needed where models are only served, and slow to import.
        from lda_fast._estimators.checking import confusion_fields
        from lda_fast._report.quadratic import summarise

        state, n_threads = self._fitted(), self._threads()
        problem, solution = state.problem(n_threads), state.solution(n_threads)
        checked = confusion_fields(self, state, X, y, sample_weight, n_threads)
        summary = with_blas(
            lambda: summarise(problem, solution, state.columns.names, n_threads),
            float(state.columns.n_features) ** 3,
        )
        return replace(summary, **checked)

    @property
    def covariances_(self) -> Floats:
        """Each class's covariance, after pooling and shrinkage; shape (k, d, d)."""
        state = self._fitted()
        return read_only(state.with_solver(lambda solver: solver.covariances(), self._threads()))

    @property
    def pooling_(self) -> Floats:
        """The pooling that was used for each class; shape (k,)."""
        return read_only(self._solution().pooling)

    @property
    def shrinkage_(self) -> float:
        """The amount of shrinkage that was used."""
        return float(self._solution().shrinkage)

"""Quadratic discriminant analysis."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from lda_fast._common import Floats, read_only
from lda_fast._core.fitted import Description, Fitted, LeftOut
from lda_fast._core.model import Model, mahalanobis, predict_top
from lda_fast._core.predictor import Method, Predictor
from lda_fast._core.problem import Base, Problem
from lda_fast._core.settings import Estimate
from lda_fast._files.record import Record
from lda_fast._models.qda.predictor import QuadraticPredictor
from lda_fast._models.qda.solver import QuadraticSolution, QuadraticSolver
from lda_fast._sums.moments import Moments

if TYPE_CHECKING:
    from lda_fast._models.qda.summary import QuadraticSummary


class QuadraticDescription(Description):
    name = "QDA"
    per_class = True
    remedy = "Each class has a covariance. Use fewer features, such as LDA's transform, or use LDA."
    estimates: ClassVar = {"unbiased": Estimate.POOLED, "mle": Estimate.MLE}

    def n_values(self, k: int, d: int) -> int:
        # The scatters, the factors, and those packed for the kernel and copied for it.
        return 3 * k * d * d

    def n_systems(self, k: int) -> int:
        return k

    @staticmethod
    def work(moments: Moments) -> float:
        return float(moments.within.n_features) ** 3  # each matrix is formed, however few the rows

    def solver(self, problem: Problem, n_threads: int) -> QuadraticSolver:
        self.admit(*problem.offsets.shape)
        return QuadraticSolver(problem, n_threads)

    def predictor(self, fitted: Fitted[Any], method: Method, n_threads: int) -> Predictor:
        solution = fitted.result("solution", n_threads)
        return QuadraticPredictor(fitted.features, fitted.classes, solution, fitted.settings.costs)

    def left_out(self, fitted: Fitted[Any], n_threads: int) -> LeftOut | None:
        from lda_fast._models.qda.left_out import has_closed_form, left_out

        p = fitted.solving(lambda solver: solver.problem.units.n_ordinary, n_threads)
        return (
            partial(left_out, fitted, n_threads, p)
            if fitted.solving(has_closed_form, n_threads)
            else None
        )

    def read_results(self, record: Record, base: Base, d: int, compact: bool) -> dict[str, Any]:
        k = len(priors := base[0])
        counts = record.reals("solution.counts", k, least=0)
        if priors[counts == 0].any():
            raise ValueError("solution.priors gives a prior to a class without rows")
        solution = QuadraticSolution(
            *base,
            record.reals("solution.means", k, d),
            record.reals("solution.remainders", k, d),
            record.reals("solution.factors", k, None, d),
            record.reals("solution.log_determinants", k),
            record.reals("solution.pooling", k, least=0, most=1),
            record.reals("solution.shrinkage", least=0, most=1),
            counts,
        )
        return {"solution": solution}


class QDA(Model):
    """Quadratic discriminant analysis: each class has its own covariance.

    By default each is drawn toward the pooled covariance of ``LDA``, the more so the fewer rows the
    class has, so the model fits even where a class alone is singular.

    Parameters
    ----------
    priors, costs
        As for ``LDA``.
    pooling : "auto" or float, default "auto"
        The share of the pooled covariance in each class's: 0 is the textbook's QDA, and 1 is
        ``LDA``. "auto" is p / (n - 1 + p), for a class of n rows and p features that vary. It
        also scales what a class borrows to about that class's own size.
    shrinkage : {"if_needed", "auto", "oas"}, float or None, default "if_needed"
        As for ``LDA``, and applied after pooling. Under automatic pooling, "if_needed" goes by the
        rows of the average class, and an estimate is lowered for what pooling has done already.
    shrink_to : {"diagonal", "identity"}, default "diagonal"
        As for ``LDA``.
    covariance : {"unbiased", "mle"}, default "unbiased"
        Divide a class's scatter by n - 1, or by n.
    temperature : {"if_needed", "auto"} or float, default "if_needed"
        As for ``LDA``.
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
    _description = QuadraticDescription()

    def __init__(
        self,
        *,
        priors: Any = None,
        costs: Any = None,
        pooling: float | str = "auto",
        shrinkage: float | str | None = "if_needed",
        shrink_to: str = "diagonal",
        covariance: str = "unbiased",
        temperature: float | str = "if_needed",
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.priors = priors
        self.costs = costs
        self.pooling = pooling
        self.shrinkage = shrinkage
        self.shrink_to = shrink_to
        self.covariance = covariance
        self.temperature = temperature
        self.n_threads = n_threads
        self.verbose = verbose

    mahalanobis = mahalanobis
    predict_top = predict_top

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
        from lda_fast._models.qda.summary import summarise
        from lda_fast._report.confusion import confusion_fields

        state, n_threads = self._fitted(), self._threads()
        solution, names = state.result("solution", n_threads), state.features.names
        summary = state.solving(
            lambda solver: summarise(solver.problem, solution, names, n_threads), n_threads
        )
        checked = confusion_fields(self, state, X, y, sample_weight, n_threads)
        return replace(summary, **checked)

    @property
    def covariances_(self) -> Floats:
        """Each class's covariance, after pooling and shrinkage; shape (k, d, d)."""
        return read_only(self._fitted().solving(QuadraticSolver.covariances, self._threads()))

    @property
    def pooling_(self) -> Floats:
        """The pooling that was used for each class; shape (k,)."""
        return read_only(self._solution().pooling)

    @property
    def shrinkage_(self) -> float:
        """The amount of shrinkage that was used."""
        return float(self._solution().shrinkage)

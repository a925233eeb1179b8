"""One-against-one linear discriminant analysis."""

from typing import Any

import numpy as np

from lda_fast._common import Array, Floats, Indices, read_only
from lda_fast._core.fitted import Description, Fitted
from lda_fast._core.model import Model, boundary
from lda_fast._core.predictor import Method, Predictor
from lda_fast._core.problem import Base, Problem
from lda_fast._files.record import Record
from lda_fast._models.pairwise.predictor import VotingPredictor
from lda_fast._models.pairwise.solver import PairSolution, PairwiseSolver, all_pairs


class PairwiseDescription(Description):
    name = "PairwiseLDA"
    per_class = True
    tempers_priors = True
    remedy = "It has a model for each pair of classes. Use LDA, which grows only with their number."

    def n_values(self, k: int, d: int) -> int:
        # The weights are held once as solved, and up to three times packed for the kernels.
        return self.n_systems(k) * (4 * d + 16)

    def n_systems(self, k: int) -> int:
        return k * (k - 1) // 2

    def solver(self, problem: Problem, n_threads: int) -> PairwiseSolver:
        self.admit(int(np.count_nonzero(problem.priors)), problem.offsets.shape[1])
        return PairwiseSolver(problem)

    def predictor(self, fitted: Fitted[Any], method: Method, n_threads: int) -> Predictor:
        solution = fitted.result("solution", n_threads)
        return VotingPredictor(fitted.features, fitted.classes, solution, fitted.settings.costs)

    def read_results(self, record: Record, base: Base, d: int, compact: bool) -> dict[str, Any]:
        k = int(np.count_nonzero(base[0]))
        n_pairs, guesses = self.n_systems(k), k > 1 and "solution.guess_weights" in record
        solution = PairSolution(
            *base,
            record.reals("solution.centre", d),
            record.reals("solution.deviation", d, least=0),
            record.reals("solution.weights", n_pairs, d),
            record.reals("solution.bias", n_pairs),
            record.reals("solution.shrinkage", n_pairs, least=0, most=1),
            record.reals("solution.centers", n_pairs, 2),
            record.reals("solution.guess_weights", k, d) if guesses else None,
            record.reals("solution.guess_bias", k) if guesses else None,
        )
        return {"solution": solution}


class PairwiseLDA(Model):
    """A two-class LDA for each pair of classes, with its own covariance, and a vote among them.

    The class with the most votes wins, and a tie goes to the most probable of the tied.
    Probabilities couple the margins, so where votes are close their argmax can differ.

    Parameters
    ----------
    priors : "uniform", array-like of shape (k,), dict, Series or None, default "uniform"
        As for ``LDA``; None for the class frequencies.
    costs : array-like of shape (k, k), DataFrame or dict, optional
        As for ``LDA``. Each pair's vote minimises the expected cost.
    shrinkage : {"auto", "oas", "if_needed"}, float or None, default "auto"
        As for ``LDA``, for each pair.
    shrink_to : {"diagonal", "identity"}, default "diagonal"
        As for ``LDA``.
    covariance : {"pooled", "mle", "total"}, default "pooled"
        As for ``LDA``, over each pair's own rows.
    temperature : {"if_needed", "auto"} or float, default "if_needed"
        As for ``LDA``. It softens the coupled probabilities, and changes no margin, vote or label.
    n_threads : int, optional
        By default, every CPU available. Results do not depend on it.
    verbose : bool, default False
        Show a progress bar over rows (needs tqdm).

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lda_fast import PairwiseLDA
    >>> X, y = load_iris(return_X_y=True)
    >>> PairwiseLDA().fit(X, y).votes(X[:1]).tolist()
    [[2, 1, 0]]
    """

    __module__ = "lda_fast"
    _description = PairwiseDescription()

    def __init__(
        self,
        *,
        priors: Any = "uniform",
        costs: Any = None,
        shrinkage: float | str | None = "auto",
        shrink_to: str = "diagonal",
        covariance: str = "pooled",
        temperature: float | str = "if_needed",
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.priors = priors
        self.costs = costs
        self.shrinkage = shrinkage
        self.shrink_to = shrink_to
        self.covariance = covariance
        self.temperature = temperature
        self.n_threads = n_threads
        self.verbose = verbose

    boundary = boundary

    def votes(self, X: Any) -> Array:
        """Return the number of pairwise votes that each class wins.

        Parameters
        ----------
        X : array-like of shape (n, d)

        Returns
        -------
        ndarray of int32, shape (n, k)
        """
        return self._apply(Method.VOTES, X)

    def margins(self, X: Any) -> Array:
        """Return each pair's margin: above 0 is a vote for the pair's first class.

        That is ``X @ coef_.T + intercept_``, or minus that with two classes.

        Parameters
        ----------
        X : array-like of shape (n, d)

        Returns
        -------
        ndarray of shape (n, pairs)
        """
        return self._apply(Method.MARGINS, X)

    @property
    def pairs_(self) -> Indices:
        """Class indices (0, 1), (0, 2), ... (k - 2, k - 1); shape (pairs, 2)."""
        return read_only(all_pairs(len(self._fitted().classes)))

    @property
    def coef_(self) -> Floats:
        """The weights of the margins, 0 where a class has no prior; shape (pairs, d).

        With two classes, this and ``intercept_`` have the sign of ``decision_function``, which
        is their margin over ``temperature_``.
        """
        voter = self._predictor()
        return _signed(voter.for_all_pairs(voter.solution.weights))

    @property
    def intercept_(self) -> Floats:
        """The constants of the margins, infinite where a class has no prior; shape (pairs,)."""
        voter = self._predictor()
        shift = np.einsum("pd,d->p", voter.solution.weights, voter.solution.centre)
        return _signed(voter.for_all_pairs(voter.costed_bias - shift) + voter.unsolved_margins)

    @property
    def centers_(self) -> Floats:
        """Each pair's two class means times the weights of its margin; shape (pairs, 2)."""
        voter = self._predictor()
        return read_only(voter.for_all_pairs(voter.solution.centers))

    @property
    def shrinkage_(self) -> Floats:
        """The amount of shrinkage used for each pair; shape (pairs,)."""
        voter = self._predictor()
        return read_only(voter.for_all_pairs(voter.solution.shrinkage))


def _signed(terms: Floats) -> Floats:
    """A lone pair's terms point to its second class, as scikit-learn's tools expect."""
    return read_only(-terms if len(terms) == 1 else terms)

from typing import Any

from lda_fast._common import Array, Floats, Indices
from lda_fast._kernels.core import Metric, ModelScorer, StackedLinear, StackedSource, StackedSums

# A `shrinkage` is an amount, or "oas", "auto" or "if_needed". `settings` has such a `shrinkage`, a
# `covariance` ("pooled", "mle" or "total"), `shrink_to` ("diagonal" or "identity") and a
# `temperature` (a number, "auto" or "if_needed").
# A `system` holds its `units` (with `scale` and `whitening`), `divisor`, `offsets` and `counts`.

def cholesky(
    matrix: Floats, system: Any, shrinkage: float | str, most_threads: int = 1
) -> tuple[Floats | None, float, Any]:
    """U with U'U the standardised, shrunk covariance, or None if singular; the amount; and counts.

    Those allow for repeated rows if the amount was estimated.
    """

def shrunk(matrix: Floats, system: Any, amount: float) -> Floats:
    """The upper triangle of the standardised, shrunk covariance."""

def solve(rows: Floats, factor: Floats, whitening: Floats, most_threads: int = 1) -> None:
    """rows <- rows S^-1 in place, given the factor of `cholesky` and the system's whitening."""

def spectral_amount(
    shrinkage: float | str,
    given_counts: Any,
    shape: tuple[float, float, int],
    values: Floats,
    points: Floats,
    n_ordinary: int,
) -> tuple[float, Any]:
    """The automatic amount from eigenvalues, and the counts behind it.

    See Reduced in solve/amounts.pxi for the arguments.
    """

def temperature_of_means(
    given_counts: Any, p: int, offsets: Floats, weights: Floats, added: float
) -> float:
    """The automatic one, for weights = offsets S^-1. `added` goes to every squared distance."""

def temperature_of_pairs(
    given_counts: Any, p: int, priors: Floats, pairs: Indices, distances: Floats
) -> float:
    """The same, from the squared distance of each of these pairs of classes."""

def divide(rows: Floats, factor: Floats, transposed: bool, most_threads: int = 1) -> None:
    """rows <- rows U^-1, or rows U^-T, in place."""

class PairSolver:
    """The two-class models of (k, d, d) scatters. `moments` gives only their classes' counts."""

    def __init__(
        self,
        scatters: Floats,
        moments: Any,
        offsets: Floats,
        units: Any,
        shrinking: Any,
        settings: Any,
    ) -> None: ...
    def solve(self, pairs: Indices, gaps: Floats, amounts: Floats) -> Indices:
        """Write each pair's amount, and turn its gap into its weights, in place.

        Returns the singular pairs, whose gaps are untouched.
        """

def eigen(matrix: Floats) -> tuple[Floats, Floats]:
    """Ascending eigenvalues, and the matrix overwritten with their vectors as rows."""

def singular_directions(matrix: Floats) -> tuple[Floats, Floats]:
    """Descending singular values, and the right vectors as rows."""

def log_determinant(given: Any, scatter: Floats, shares: Floats) -> float:
    """Of one regular covariance, made as in `invert_classes`."""

def invert_classes(
    given: Any, scatters: Floats, shares: Floats, factors: Floats, log_determinants: Floats
) -> int | None:
    """Write each class's factor and add to its log determinant; return a class that is singular.

    given: what the covariances are made of: `pooled`, `fixed`, `least`, `scale` and `whitening`.
    shares: (k, 3), what to multiply a class's scatter by, and the pooled one; and its ridge.
    """

class LinearSettings:
    """The settings of many models of k classes and d features."""

    def __init__(
        self, settings: Any, k: int, d: int, priors: Floats | None, all_float32: bool
    ) -> None: ...

def solve_models(
    settings: LinearSettings,
    sums: StackedSums,
    solution: StackedLinear,
    models: range,
    seconds: float,
    most_threads: int,
) -> Indices:
    """Solve these models, which takes about so long on one thread. Returns those it declines."""

class FoldLoop:
    """Cross-validates linear models on any of several vectors of labels.

    metric: None to keep each tested row's result, under the last of the settings.
    codes: (vectors, rows), as intc.
    weights: None, or of shape (vectors or 1, rows).
    train, test: (vectors, folds, rows), as uint8: how many times each row is used.
    float32: whether a user would get probabilities as float32.
    """

    def __init__(
        self,
        settings: list[LinearSettings],
        scorer: ModelScorer,
        metric: Metric | None,
        float32: bool,
        codes: Array,
        weights: Floats | None,
        train: Array,
        test: Array,
        tables: Any,
        integer_table: object,
    ) -> None: ...
    def run(
        self, source: StackedSource, jobs: Indices, seconds: float, most_threads: int
    ) -> tuple[Floats, Indices]:
        """A row for each job, a pair (matrix, vector); and the jobs that are left to Python.

        A row holds (settings, folds) scores, or else the results, with labels as the bytes of intp.
        BLAS must be held to one thread, and jobs of one matrix are quickest side by side.
        """

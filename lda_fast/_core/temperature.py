"""The temperature of a model's probabilities. The rule is in _kernels/solve/temperature.pxi."""

from lda_fast._common import Floats
from lda_fast._core.problem import Problem, RowCounts
from lda_fast._core.settings import Rule
from lda_fast._core.whiten import Whitener, whitener_for
from lda_fast._kernels.core import known_temperature
from lda_fast._runtime.blas import lapack


def effective_counts(problem: Problem, n_threads: int, pooled: Whitener | None = None) -> RowCounts:
    """The counts that automatic shrinkage goes by, with its allowance for repeated rows."""
    if pooled is not None and isinstance(problem.settings.shrinkage, Rule):
        return pooled.counts
    if problem.units.n_ordinary and problem.counts.freedom >= problem.n_shrunk:
        return problem.counts
    return whitener_for(problem.system(n_threads), Rule.OAS, n_threads).counts


def pooled_temperature(
    problem: Problem, whitener: Whitener, weights: Floats, n_threads: int, added: float = 0
) -> float:
    """Of the model whose weights are the offsets times the whitener's S^-1.

    Its squared distances between classes count as so much more.
    """
    known = known_temperature(problem.settings.temperature, whitener.shrinkage)
    if known is not None:
        return known
    counts, p = effective_counts(problem, n_threads, whitener), whitener.units.n_ordinary
    return lapack.temperature_of_means(counts, p, problem.offsets, weights, added)

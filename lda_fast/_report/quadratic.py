"""The figures of QDA's report: Box's test that all classes have one covariance."""

from typing import Any

import numpy as np

from lda_fast._common import Floats
from lda_fast._input import Names, show_labels
from lda_fast._kernels.solve.rules import ROUNDING
from lda_fast._report.study import Study
from lda_fast._report.summary import QuadraticSummary
from lda_fast._solvers.problem import Problem
from lda_fast._solvers.quadratic import class_scatters
from lda_fast._solvers.settings import Covariance
from lda_fast._solvers.solution import QuadraticSolution
from lda_fast._solvers.system import Sample
from lda_fast._sums.products import symmetric

# An eigenvalue of a correlation matrix up to this is rounding, and its logarithm means nothing.
_SINGULAR = 1e-12
# Beyond this, a class's terms in M's mean and variance have converged, and only gather rounding.
_MOST_FREEDOM = 1e8


def _log_determinant(covariance: Floats) -> float:
    """Minus infinity if it is singular. Going by correlations makes that free of units."""
    variances = covariance.diagonal()
    scale = variances**-0.5
    eigenvalues = np.linalg.eigvalsh(covariance * scale * scale[:, None])
    if eigenvalues[0] <= _SINGULAR:
        return -np.inf
    return float(np.log(eigenvalues).sum() + np.log(variances).sum())


def _p_value(m: float, freedoms: Floats, p: int) -> float:
    """The tail of the gamma distribution that has M's exact mean and variance under the null."""
    from scipy.special import digamma, gammaincc, polygamma

    f = np.minimum(np.append(freedoms, freedoms.sum()), _MOST_FREEDOM)[:, None]
    halves, signs = (f - np.arange(p)) / 2, np.append(np.ones(len(freedoms)), -1)
    mean = signs @ (f * (np.log(f / 2) - digamma(halves))).sum(axis=1)
    variance = signs @ (f * (f * polygamma(1, halves) - 2)).sum(axis=1)
    return float(gammaincc(mean**2 / variance, m * mean / variance))


def _box(study: Study) -> dict[str, Any]:
    """The test's fields of the summary, or only why it does not apply."""
    if reason := study.why_no_tests():
        return {"why_no_tests": reason}
    moments, features, k = study.problem.moments, study.independent, study.problem.k
    p, seen = len(features), np.flatnonzero(moments.counts)
    samples = [Sample.of(moments, np.array([code])) for code in seen]
    # Weights count rows, unless they are too light to be counts.
    freedoms = np.array([max(sample.total - 1, sample.freedom) for sample in samples])
    rounding = (ROUNDING * moments.spread.magnitude[features]) ** 2
    logarithms, pooled = np.full(len(moments.counts), np.nan), np.zeros((p, p))

    def singular(code: int, cause: str) -> dict[str, Any]:
        label = show_labels(moments.classes[[code]])[1:-1]
        return {"why_no_tests": f"in class {label}, {cause}, so its covariance is singular"}

    for code, sample, freedom in zip(seen.tolist(), samples, freedoms, strict=True):
        if not sample.spread:
            return singular(code, "there is only one row")
        scatter = symmetric(class_scatters(moments, range(code, code + 1)))[0]
        covariance = scatter[np.ix_(features, features)] / sample.divisor(Covariance.POOLED)
        if freedom < p - 1e-9:
            return singular(code, f"{freedom + 1:.6g} rows are too few for {p:,} features")
        if (flat := covariance.diagonal() <= rounding).any():
            return singular(code, f"{study.names[features[flat.argmax()]]!r} does not vary")
        logarithms[code] = _log_determinant(covariance)
        if logarithms[code] == -np.inf:
            return singular(code, "some features are combinations of others")
        pooled += covariance * (freedom / freedoms.sum())

    pooled_logarithm = _log_determinant(pooled)
    m = max(float(freedoms @ (pooled_logarithm - logarithms[seen])), 0.0)
    smallness = (1 / freedoms).sum() - 1 / freedoms.sum()
    chi_square = m * float(1 - smallness * (2 * p**2 + 3 * p - 1) / (6 * (p + 1) * (k - 1)))
    return {
        "why_no_tests": None,
        "box_m": m,
        "chi_square": chi_square,
        "degrees_of_freedom": p * (p + 1) * (k - 1) // 2,
        "p_value": _p_value(m, freedoms, p),
        "log_determinants": logarithms,
        "pooled_log_determinant": pooled_logarithm,
    }


def summarise(
    problem: Problem, solution: QuadraticSolution, names: Names, n_threads: int
) -> QuadraticSummary:
    """Call it inside `with_blas`."""
    study = Study(problem, names, n_threads)
    return QuadraticSummary(
        **study.description(),
        **_box(study),
        shrinkage=float(solution.shrinkage),
        pooling=solution.pooling,
    )

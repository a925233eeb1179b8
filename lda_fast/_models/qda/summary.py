"""QDA's report: Box's test that all classes have one covariance, and how it is printed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from lda_fast._common import Floats
from lda_fast._core.problem import Problem, RowCounts
from lda_fast._core.settings import Estimate
from lda_fast._input import Names, show_labels
from lda_fast._kernels.core import ROUNDING
from lda_fast._models.qda.solver import QuadraticSolution, class_scatters
from lda_fast._report.pooled_rows import PooledRows
from lda_fast._report.report import Report, shown_classes
from lda_fast._report.text import Block, TextTable, p_value_column
from lda_fast._sums.products import symmetric

# An eigenvalue of a correlation matrix up to this is rounding, and its logarithm means nothing.
_SINGULAR = 1e-12
# Beyond this, a class's terms in M's mean and variance have converged, and only gather rounding.
_MOST_FREEDOM = 1e8


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class QuadraticSummary(Report):
    """What ``QDA.summary()`` returns. Print it, show it in a notebook, or read its attributes.

    Attributes
    ----------
    classes, counts, priors, means, feature_names, shrinkage, temperature
        As in ``Summary``.
    pooling : ndarray of shape (k,)
        The pooling that was used for each class.
    box_m, chi_square, degrees_of_freedom, p_value : float, float, int, float; or None
        Box's test that all classes have one covariance. It takes each class's own covariance,
        without pooling or shrinkage. None where it does not apply. The chi-square is Box's
        approximation; the p-value comes from M's exact mean and variance, so it holds with few
        rows too.
    log_determinants : ndarray of shape (k,), or None
    pooled_log_determinant : float or None
        The natural logarithms of the determinants in that test; NaN for a class without rows.
        Constant and redundant features are left out.
    why_no_tests : str or None
        Why Box's test does not apply.
    constant_features, separating_features, redundant_features, jointly_separating_features
        As in ``Summary``.
    confusion, confusion_labels, accuracy
        As in ``Summary``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lda_fast import QDA
    >>> summary = QDA().fit(*load_iris(return_X_y=True)).summary()
    >>> round(summary.box_m, 2), round(summary.chi_square, 2), summary.degrees_of_freedom
    (146.66, 140.94, 20)
    """

    __module__ = "lda_fast"

    pooling: Floats
    box_m: float | None = None
    chi_square: float | None = None
    degrees_of_freedom: int | None = None
    p_value: float | None = None
    log_determinants: Floats | None = None
    pooled_log_determinant: float | None = None

    def _blocks(self) -> Iterator[Block]:
        yield self._heading("Quadratic")
        yield self._class_table(None, pooling=self.pooling)
        if self.log_determinants is None or self.p_value is None:
            yield (
                f"Box's test of equal covariances does not apply: {self.why_no_tests}. To choose "
                "between LDA and QDA, compare them with cross_validate."
            )
            return
        rows = shown_classes(self.classes, self.counts).and_last("(pooled)")
        logarithms = np.array([*self.log_determinants, self.pooled_log_determinant])
        column = rows.column("log determinant", logarithms, "z.4f")
        yield rows.table("Covariances, without pooling or shrinkage", [column])
        yield TextTable(
            "Box's test of equal covariances",
            [
                ["Box's M", f"{self.box_m:.2f}"],
                ["rough chi-square", f"{self.chi_square:.2f}"],
                ["df", f"{self.degrees_of_freedom:,}"],
                p_value_column([self.p_value]),
            ],
        )
        yield from self._counted_features()
        yield (
            "A small p-value says that the covariances differ, which favours QDA over LDA. Rows "
            "that are not Gaussian give one too, so also compare the two with cross_validate."
        )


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


def _box(pooled: PooledRows) -> dict[str, Any]:
    """The test's fields of the summary, or only why it does not apply."""
    if reason := pooled.why_no_tests():
        return {"why_no_tests": reason}
    moments, features, k = pooled.problem.moments, pooled.independent, pooled.problem.k
    p, seen = len(features), np.flatnonzero(moments.counts)
    own_counts = [RowCounts.of(moments, np.array([code])) for code in seen]
    # Weights count rows, unless they are too light to be counts.
    freedoms = np.array([max(counts.total - 1, counts.freedom) for counts in own_counts])
    rounding = (ROUNDING * moments.spread.magnitude[features]) ** 2
    logarithms, average = np.full(len(moments.counts), np.nan), np.zeros((p, p))

    def singular(code: int, cause: str) -> dict[str, Any]:
        label = show_labels(moments.classes[[code]])[1:-1]
        return {"why_no_tests": f"in class {label}, {cause}, so its covariance is singular"}

    for code, counts, freedom in zip(seen.tolist(), own_counts, freedoms, strict=True):
        if not counts.spread:
            return singular(code, "there is only one row")
        scatter = symmetric(class_scatters(moments, range(code, code + 1)))[0]
        covariance = scatter[np.ix_(features, features)] / counts.divisor(Estimate.POOLED)
        if freedom < p - 1e-9:
            return singular(code, f"{freedom + 1:.6g} rows are too few for {p:,} features")
        if (flat := covariance.diagonal() <= rounding).any():
            return singular(code, f"{pooled.names[features[flat.argmax()]]!r} does not vary")
        logarithms[code] = _log_determinant(covariance)
        if logarithms[code] == -np.inf:
            return singular(code, "some features are combinations of others")
        average += covariance * (freedom / freedoms.sum())

    pooled_logarithm = _log_determinant(average)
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
    """Call it within `Fitted.solving`."""
    pooled = PooledRows(problem, names, n_threads)
    return QuadraticSummary(
        **pooled.shared_fields(),
        **_box(pooled),
        shrinkage=float(solution.shrinkage),
        temperature=float(solution.temperature),
        pooling=solution.pooling,
    )

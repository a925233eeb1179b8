"""How far to shrink R, the covariance of the ordinary features in standard units."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

LEAST_AMOUNT = 1e-12


class Evidence(NamedTuple):
    """What an amount is chosen from."""

    correlation: np.ndarray  # R
    means: np.ndarray  # Of the ordinary features, in the units of R.
    separating_means: np.ndarray  # Of the separating features, each in its own deviation.
    rows: np.ndarray  # n_c
    freedom: float  # f


def needs_shrinkage(freedom, size):
    return freedom * (1 + 1e-9) < size * min(size, 10)  # Rounding in weights must not decide.


def shrinkage_amount(shrinkage, evidence):
    if shrinkage == "if_needed":
        shrinkage = needs_shrinkage(evidence.freedom, len(evidence.correlation)) and "auto"
    if shrinkage == "oas":
        return oas_amount(evidence.correlation, evidence.freedom)
    if shrinkage == "auto":
        return auto_amount(evidence)
    return float(shrinkage or 0)


def oas_amount(correlation, freedom):
    size = len(correlation)
    trace, trace_of_square = np.trace(correlation), np.sum(correlation**2)
    denominator = (freedom + 1) * (trace_of_square - trace**2 / size) if size else 0.0
    return min(1.0, (trace_of_square + trace**2) / denominator) if denominator > 0 else 1.0


def auto_amount(evidence):
    """Return OAS's amount, unless a smaller one is clearly expected to make fewer errors."""
    oas = oas_amount(evidence.correlation, evidence.freedom)
    if np.trace(evidence.correlation) == 0 or evidence.freedom <= 0:
        return oas
    amounts = oas / 10 ** (np.arange(25) / 2)
    amounts = amounts[amounts >= LEAST_AMOUNT * (1 - 1e-9)]
    is_wide = len(evidence.correlation) >= 3 * evidence.freedom
    errors = expected_errors(evidence, amounts, most_inflation=np.inf if is_wide else 3)
    if len(errors) < 2:
        return oas

    n_rows, least = evidence.rows.sum(), errors.min()

    def standard_error(error):
        error = min(error, 0.5)  # A sum over many pairs can pass 1.
        return np.sqrt(error * (1 - error) / n_rows)

    is_much_lower = least < (0.1 if is_wide else 0.7) * errors[0]
    if not is_much_lower or errors[0] - least <= 2 * standard_error(errors[0]):
        return oas
    return amounts[np.argmax(errors <= least + max(standard_error(least) / 2, 1 / n_rows))]


def expected_errors(evidence, amounts, most_inflation):
    """Return E for the falling amounts, up to the first whose inflation g is too large."""
    variances, directions = np.linalg.eigh(evidence.correlation)  # l
    variances[variances < len(variances) * np.finfo(float).eps * variances.max()] = 0
    precisions = 1 / (np.outer(1 - amounts, variances) + amounts[:, None] * variances.mean())  # h
    spare = 1 - (1 - amounts) * (precisions @ variances) / evidence.freedom  # 1 / g
    tried = np.logical_and.accumulate((spare > 0) & (spare >= 1 / most_inflation))
    precisions, inflation = precisions[tried], 1 / spare[tried]

    rows, errors = evidence.rows, np.zeros(tried.sum())
    centres, separating = evidence.means @ directions, evidence.separating_means
    for first in range(len(rows) - 1):
        # Each array below has a line for each later class, and a column for each amount.
        later = slice(first + 1, None)
        gaps = (centres[later] - centres[first]) ** 2  # G
        certain = np.sum((separating[later] - separating[first]) ** 2, axis=1, keepdims=True)
        noise = 1 / rows[later, None] + 1 / rows[first]  # v
        signal = gaps @ precisions.T - noise * inflation * (precisions @ variances) + certain
        spread = inflation * np.sqrt(gaps @ (precisions**2 * variances).T + certain / inflation**2)
        distance = signal / np.maximum(spread, 1e-150)  # z
        errors += (rows[later] + rows[first]) / rows.sum() @ ndtr(-distance / 2)
    return errors

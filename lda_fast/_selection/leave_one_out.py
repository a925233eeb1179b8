"""Leave-one-out posteriors in closed form."""

from typing import Any

import numpy as np

from lda_fast._common import Array, Floats, Indices
from lda_fast._estimators.lda import LDA
from lda_fast._estimators.linear_state import LinearState
from lda_fast._estimators.protocol import PREDICTING, refuse_overridden
from lda_fast._input import Codes, as_table, encoded_labels, matrix_table, show_labels, subsets
from lda_fast._predictors.predictor import Method
from lda_fast._runtime.blas import with_blas
from lda_fast._runtime.machine import require_memory
from lda_fast._runtime.progress import progress
from lda_fast._runtime.threads import count_threads
from lda_fast._selection.fold_sums import LabelledRows
from lda_fast._selection.folds import Fold
from lda_fast._selection.search import require_in_memory
from lda_fast._solvers.problem import Problem
from lda_fast._solvers.system import Units
from lda_fast._sums.stream import Stream, read_batch

# A row that leaves less than this share of some direction's scatter behind is all that supports
# it, and the formula would divide by rounding. There can hardly be more such rows than features.
_LEAST_REMAINDER = 1e-4


def leave_one_out(model: LDA, X: Any, y: Any) -> Array:
    """Return each row's posteriors under the model fitted to all the other rows.

    This takes two passes over the data in place of n fits. Like ``lda(CV=TRUE)`` in R, it keeps
    the priors of the full data.

    Parameters
    ----------
    model : LDA
        Only its parameters are used. It must come out unshrunk, and must not lower ``rank``.
    X : array-like of shape (n, d)
        Anything that ``fit`` takes, but for Dask collections.
    y : array-like of shape (n,)
        With two rows or more of each class.

    Returns
    -------
    ndarray of shape (n, k)
        One column for each class, in sorted order.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lda_fast import LDA, leave_one_out
    >>> X, y = load_iris(return_X_y=True)
    >>> int((leave_one_out(LDA(), X, y).argmax(axis=1) != y).sum())  # the errors
    3
    """
    if not isinstance(model, LDA):
        raise TypeError(f"leave_one_out takes an LDA, not {model!r}. Use cross_validate.")
    remedy = "Use scikit-learn's cross_val_predict"
    refuse_overridden(model, "leave_one_out", remedy, "fit", *PREDICTING)
    settings, n_threads = model._settings(), count_threads(model.n_threads)
    require_in_memory(X, y, "leave_one_out")
    table = as_table(X)
    classes, codes = encoded_labels(y, table.n_rows)
    n, d, k = table.n_rows, table.n_features, len(classes)
    if (lone := np.bincount(codes, minlength=k) == 1).any():
        raise _no_closed_form(f"the classes {show_labels(classes[lone])} have one row", "Drop them")
    require_memory(n * k, lambda: f"A result of {n:,} rows x {k:,} classes", "Use cross_validate.")
    with progress(2 * n, model.verbose) as advance:
        batch = read_batch(table, classes[codes], None, False, n_threads, advance)
        fit = LinearState.of(settings, Stream.starting_with(batch, False, n_threads))
        if amount := float(fit.solution(n_threads).shrinkage):
            raise _no_closed_form(f"this fit has shrinkage {amount:.3g}", "Set shrinkage=None")
        if settings.rank not in (None, min(k - 1, d)):
            raise _no_closed_form(f"rank is {settings.rank}", "Set rank=None")

        posteriors = np.empty((n, k), np.float32 if table.float32 else np.float64)
        alone = np.empty(n, bool)
        for block in table.blocks(4 * (d + k)):
            part = slice(block.start, block.stop)
            values = table.rows(block).take(slice(None))
            posteriors[part], alone[part] = _downdated(fit, values, codes[part], n_threads)
            if advance is not None:
                advance(len(block))
    if alone.any():
        rows = LabelledRows(table, classes, codes, None, False, n_threads)
        _refit_without(np.flatnonzero(alone), fit, rows, posteriors)
    return posteriors


def _no_closed_form(cause: str, remedy: str) -> ValueError:
    return ValueError(
        f"leave_one_out has no closed form here: {cause}. {remedy}, or use cross_validate."
    )


def _downdated(
    fit: LinearState, values: Floats, own: Codes, n_threads: int
) -> tuple[Floats, Array]:
    """The rows' posteriors, and a mask of the rows for which they cannot be trusted.

    Without row x the scatter loses g r r', where r = x - a, a is the mean that the scatter is
    taken about, and g = m / (m - 1) for the m rows in that mean. With f the divisor of S,
    Sherman and Morrison give the squared length of any v under the new covariance:

        (f - 1) / f  (v' S^-1 v + g (r' S^-1 v)^2 / (f - g r' S^-1 r))
    """
    solver = fit.solver(n_threads)
    problem, counts = solver.problem, solver.problem.moments.counts
    divisor = problem.sample.divisor(fit.settings.covariance)
    distances = fit.predictor(Method.MAHALANOBIS, n_threads).apply(
        Method.MAHALANOBIS, matrix_table(values), n_threads
    )
    growth = counts[own] / (counts[own] - 1)

    def downdate() -> tuple[Floats, Array]:
        if fit.settings.covariance == "total":
            anchors = counts @ problem.offsets / problem.n
            gain = np.full(len(own), problem.n / (problem.n - 1))
        else:
            anchors, gain = problem.offsets[own], growth
        # Separating features have no part in the scatter.
        residuals = (values - problem.centre - anchors) * (problem.units.scale > 0)
        solved = solver.whitener.solve(residuals)
        lengths = np.einsum("nd,nd->n", solved, residuals)
        # r' S^-1 (x - mean), for every class's mean
        products = (lengths + (solved * anchors).sum(axis=1))[:, None] - solved @ problem.offsets.T
        remainder = 1 - gain * lengths / divisor
        squares = distances + products**2 * (gain / (divisor * remainder))[:, None]
        squares[np.arange(len(own)), own] *= growth**2  # its own class's mean moves away
        scores = np.log(problem.priors) - (divisor - 1) / (2 * divisor) * squares
        scores -= _separating_change(problem, own, (divisor - 1) / divisor) / 2
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True), remainder < _LEAST_REMAINDER

    side = values.shape[1] if problem.moments.factor is None else len(problem.moments.factor)
    return with_blas(downdate, values.size * (side + problem.k))


def _separating_change(problem: Problem, own: Codes, rescaling: float) -> Floats:
    """What to add to squared distances that were all rescaled, up to a term for each row.

    A separating feature's variance goes by the number of rows, not by the divisor.
    """
    fewer = Units.of(problem.moments, problem.sample._replace(n=problem.sample.n - 1))
    separating = problem.units.separating
    whitening = problem.units.whitening[separating]
    means = problem.offsets[:, separating] * whitening
    weighted = means * ((fewer.whitening[separating] / whitening) ** 2 - rescaling)
    change: Floats = (weighted * means).sum(axis=1) - 2 * means[own] @ weighted.T
    return change


def _refit_without(
    numbers: Indices, fit: LinearState, rows: LabelledRows, posteriors: Array
) -> None:
    settings = fit.settings._replace(priors=fit.solution(rows.n_threads).priors, shrinkage=0.0)
    tests = list(numbers[:, None])
    streams = rows.training_streams(list(map(Fold, tests)))
    for (_, row, table), stream in zip(subsets(rows.table, tests), streams, strict=True):
        refit = LinearState.of(settings, stream).predictor(Method.PREDICT_PROBA, rows.n_threads)
        posteriors[row] = refit.apply(Method.PREDICT_PROBA, table, 1)

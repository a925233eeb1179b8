"""The covariance within classes as scikit-learn estimates it, for given priors and shrinkage.

It is the average, by the priors, of each class's own shrunk covariance. With a given amount, that
follows from one pooled scatter, in which the priors are weights. "auto" goes class by class.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lda_fast._common import Array, Floats, quietly
from lda_fast._input import Table, encode, label_vector
from lda_fast._runtime.threads import DEFAULT_THREADS
from lda_fast._sums.accumulate import accumulate
from lda_fast._sums.covariance import Dense
from lda_fast._sums.moments import Moments
from lda_fast.sklearn._class_rows import ClassRows, Group, Shrinkage, fixed_shrinkage

# Rows whose weight is 0, or so small that their sums underflow, would lose their class's mean.
_LIGHTEST_PRIOR = 1e-12


class PooledEstimate(NamedTuple):
    unshrunk: Moments  # for "lsqr", its rows may be weighted by the priors
    weighted: Moments  # the same, but for a scatter that is the estimate times the number of rows
    priors: Floats | None = None  # None if they are the shares of the moments' counts
    is_shrunk: bool = False
    # Gives the shrunk total covariance, unless that is just the sum of within and between.
    total: Callable[[], Floats] | None = None


def _with_scatter(moments: Moments, scatter: Floats) -> Moments:
    return replace(moments, within=Dense(scatter[None]))


def _total_scatter(moments: Moments) -> Floats:
    total = Dense(moments.within.matrices(1, DEFAULT_THREADS))
    scatter: Floats = total.pooled(moments.between_factor(), DEFAULT_THREADS).matrices(1, 1)[0]
    return scatter


def _total_covariance(moments: Moments, amount: float) -> Floats:
    scatter, n = _total_scatter(moments), moments.n_rows
    return fixed_shrinkage(amount, scatter, n, moments.spread.magnitude).applied(scatter) / n


def _with_amount(
    unshrunk: Moments, scatter: Floats, priors: Floats | None, amount: float
) -> PooledEstimate:
    is_shrunk = False
    if amount:
        shrinkage = fixed_shrinkage(amount, scatter, unshrunk.n_rows, unshrunk.spread.magnitude)
        scatter, is_shrunk = shrinkage.applied(scatter), bool(shrinkage.ridge[0])
    total = partial(_total_covariance, unshrunk, amount)
    return PooledEstimate(unshrunk, _with_scatter(unshrunk, scatter), priors, is_shrunk, total)


@quietly  # overflow is for `check_range`
def _class_by_class(rows: ClassRows, estimator: Any, priors: Floats | None) -> PooledEstimate:
    n, d, automatic = rows.table.n_rows, rows.table.n_features, estimator.shrinkage == "auto"
    weights = np.ones(len(rows.counts)) if priors is None else priors * n / rows.counts
    unweighted, weighted, ridge = np.zeros((d, d)), np.zeros((d, d)), np.zeros(d)

    def measure(group: Group, n_threads: int) -> tuple[Floats, Shrinkage | None]:
        return group.scatter, rows.ledoit_wolf(group, n_threads) if automatic else None

    def add(code: int, measured: tuple[Floats, Shrinkage | None]) -> None:
        scatter, shrinkage = measured
        np.add(unweighted, scatter, out=unweighted)
        scatter *= weights[code] * (1 - shrinkage.amount if shrinkage else 1)
        np.add(weighted, scatter, out=weighted)
        if shrinkage:
            np.add(ridge, weights[code] * shrinkage.ridge, out=ridge)

    rows.for_each(measure, add)
    unshrunk = rows.moments(unweighted)
    if not automatic:
        return _with_amount(unshrunk, weighted, priors, float(estimator.shrinkage or 0))
    weighted.flat[:: d + 1] += ridge
    estimate = PooledEstimate(
        unshrunk, _with_scatter(unshrunk, weighted), priors, bool(ridge.any())
    )
    if estimator.solver != "eigen":
        return estimate
    # This cannot wait until the axes are wanted, since by then the rows may have changed.
    shares = rows.counts / n
    centre, offsets = unshrunk.centred(shares)
    everyone = Group(
        None, n, centre, np.einsum("k,kd->d", shares, offsets), _total_scatter(unshrunk)
    )
    total = partial(rows.ledoit_wolf(everyone, DEFAULT_THREADS).applied, everyone.scatter)
    return estimate._replace(total=lambda: total() / n)


def estimate_pooled(
    table: Table, y: Array, estimator: Any, priors: Floats | None
) -> PooledEstimate | None:
    """For the estimator's solver and shrinkage. None without rows, or without a prior a class."""
    if not table.n_rows:
        return None
    automatic, weights, solver = estimator.shrinkage == "auto", None, estimator.solver
    y = label_vector(y, table.n_rows)
    if automatic or (priors is not None and (solver != "svd" or estimator.store_covariance)):
        classes, codes = encode(y)
        if priors is not None and len(priors) != len(classes):
            return None
        # Only "lsqr" has no use for the unweighted scatter.
        if automatic or priors is None or solver != "lsqr" or min(priors) < _LIGHTEST_PRIOR:
            return _class_by_class(ClassRows(table, classes, codes), estimator, priors)
        weights = (priors * len(codes) / np.bincount(codes)).take(codes)
    moments = accumulate(table, y, weights, False, DEFAULT_THREADS)
    moments.check_range(table.names, DEFAULT_THREADS)
    if priors is not None and len(priors) != len(moments.classes):
        return None
    priors = priors if weights is None else None  # the counts now carry them
    if not estimator.shrinkage:
        return PooledEstimate(moments, moments, priors)
    scatter = moments.within.matrices(1, DEFAULT_THREADS)[0]
    return _with_amount(moments, scatter, priors, float(estimator.shrinkage))

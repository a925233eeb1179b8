"""A table's rows class by class, for the estimates that need each class's own scatter."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lda_fast import _kernels
from lda_fast._common import Array, Floats, Indices, Value, quietly
from lda_fast._input import Table
from lda_fast._kernels.core import (
    ROUNDING,
    Batch,
    is_moderate,
    sum_fourth_powers,
    sum_scaled_squares,
)
from lda_fast._kernels.tuning import (
    MOST_FEATURES_A_THREAD,
    SCATTER_PRODUCT_SECONDS,
    SHORTEST_CLASS_SECONDS,
)
from lda_fast._runtime.threads import DEFAULT_THREADS, run_tasks
from lda_fast._sums.covariance import Dense, require_matrices
from lda_fast._sums.moments import Moments
from lda_fast._sums.products import workers_for

# Two rows call for no shrinkage at all, but rounding leaves a trace of it.
_SMALLEST_AMOUNT = 1e-12


class Group(NamedTuple):
    """Some rows, with their mean as in Moments and the upper triangle of their scatter."""

    chosen: Indices | None  # None for all rows
    n_rows: int
    shift: Floats
    remainder: Floats
    scatter: Floats


class Shrinkage(NamedTuple):
    """Takes a scatter W to (1 - amount) W + diag(ridge)."""

    amount: float
    ridge: Floats

    def applied(self, scatter: Floats) -> Floats:
        shrunk = scatter * (1 - self.amount)
        shrunk.flat[:: len(shrunk) + 1] += self.ridge
        return shrunk


def _real_squares(scatter: Floats, n_rows: float, sizes: Floats) -> Floats:
    """The diagonal, with 0 for a feature whose spread is only the rounding of values this large."""
    squares = scatter.diagonal()
    return np.where(squares > n_rows * (ROUNDING * sizes) ** 2, squares, 0)


@quietly  # a constant may be too large to square
def fixed_shrinkage(amount: float, scatter: Floats, n_rows: float, sizes: Floats) -> Shrinkage:
    """Toward the features' mean variance, in their own units."""
    d = len(scatter)
    return Shrinkage(amount, np.full(d, amount * _real_squares(scatter, n_rows, sizes).sum() / d))


class ClassRows:
    """Reads an array or a frame in place. What the kernels cannot read is converted whole."""

    def __init__(self, table: Table, classes: Array, codes: Array) -> None:
        self.table, self.rows = table, table.rows(range(table.n_rows))
        self.classes = classes
        # NumPy sorts codes of up to 16 bits by counting.
        self.order = codes.astype(np.min_scalar_type(len(self.classes))).argsort(kind="stable")
        counts = np.bincount(codes)
        self.counts: Floats = counts.astype(np.float64)
        self.bounds = [0, *counts.cumsum().tolist()]
        self.shift, self.remainder = np.zeros((2, len(self.classes), table.n_features))

    def _sum(self, code: int, n_threads: int) -> Group:
        chosen, d = self.order[self.bounds[code] : self.bounds[code + 1]], self.table.n_features
        scatter = np.zeros((d, d))
        batch = Batch(self.rows, None, 1, None, chosen)
        (shift,), (remainder,) = batch.sum(scatter, False, workers_for(self.rows, n_threads))
        if not is_moderate(remainder, 0, np.inf):
            raise self.table.refuse_block(range(self.table.n_rows))
        self.shift[code], self.remainder[code] = shift, remainder
        return Group(chosen, len(chosen), shift, remainder, scatter)

    def for_each(
        self, work: Callable[[Group, int], Value], collect: Callable[[int, Value], None]
    ) -> None:
        """`collect(code, work(group, n_threads))` for each class in order, with few matrices held.

        This also fills in `shift` and `remainder`.
        """
        k, n, d = len(self.classes), self.table.n_rows, self.table.n_features
        require_matrices(1, d, 5)
        seconds = n * d * d * SCATTER_PRODUCT_SECONDS
        by_class = (
            d <= MOST_FEATURES_A_THREAD
            and seconds > k * SHORTEST_CLASS_SECONDS
            and self.counts.max() * DEFAULT_THREADS * 2 <= n
        )
        outer, inner = (DEFAULT_THREADS, 1) if by_class else (1, DEFAULT_THREADS)
        run_tasks(
            lambda code: work(self._sum(code, inner), inner), range(k), outer, seconds, collect
        )

    def moments(self, scatter: Floats) -> Moments:
        """With this pooled scatter. Refuses values that are out of range."""
        moments = Moments(
            self.classes,
            self.counts,
            self.table.n_rows,
            self.shift,
            self.remainder,
            False,
            Dense(scatter[None]),
            typical_weights=np.ones(len(self.classes)),
            whole_rows=self.counts,
            all_float32=self.table.float32,
        )
        moments.check_range(self.table.names, DEFAULT_THREADS)
        return moments

    def ledoit_wolf(self, group: Group, n_threads: int) -> Shrinkage:
        """scikit-learn's "auto", which standardises the rows and gives a constant the unit 1."""
        chosen, n, shift, remainder, scatter = group
        squares = _real_squares(scatter, n, shift)
        varies = squares > 0
        squares[~varies] = n
        scale, p = np.sqrt(n / squares) * varies, np.count_nonzero(varies)
        mean_variance = p / len(scale)
        correlations = sum_scaled_squares(scatter, scale) / n**2
        fourth_powers = sum_fourth_powers(
            self.rows, chosen, shift, remainder, scale, _kernels.tables()[0], n_threads
        )
        # The squared error of the correlations, and their squared distance from the target.
        error, distance = (fourth_powers / n - correlations) / n, correlations - p * mean_variance
        amount = min(error / distance, 1) if distance > 0 else 0
        amount = amount if amount > _SMALLEST_AMOUNT else 0
        return Shrinkage(amount, amount * mean_variance * squares)

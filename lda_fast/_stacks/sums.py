"""From rows, labels and weights with leading axes to the sums of many models.

Each model takes the first of these ways that suits it. The choice rests on shapes alone.

1. Models that share their rows and weights share the total scatter too, unless taking the
   scatter of the class means from it would cost digits.
2. Small models whose rows lie in one array are summed side by side, each on one thread.
3. Any other goes through `accumulate`, as in a single fit. So does one that the first two ways
   leave undone, which is how a bad value gets its message.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from lda_fast import _kernels
from lda_fast._common import Floats, Indices, Shape
from lda_fast._input import Names
from lda_fast._kernels.core import Batch, StackedSource, StackedSums, Summer, is_moderate
from lda_fast._kernels.tuning import CLASS_SUM_WORK, LONGEST_MODEL_SECONDS, WORK_WORTH_SHARING
from lda_fast._runtime.blas import with_blas
from lda_fast._runtime.machine import require_memory
from lda_fast._runtime.progress import Advance
from lda_fast._runtime.threads import rounds
from lda_fast._stacks.input import StackedRows, labels_and_weights, naming, places
from lda_fast._stacks.moments import FEWER_MODELS, StackedMoments
from lda_fast._sums.accumulate import accumulate
from lda_fast._sums.moments import Moments, merge
from lda_fast._sums.products import workers_for

_MODEL, _TABLE, _LABELS, _WEIGHTS = range(4)
_LEAST_SHARE_LEFT = 1e-3


class StackedBatch:
    """A call's X, y and weights, checked, and which of them belong to each model."""

    def __init__(
        self, X: Any, y: Any, sample_weight: Any, names: Names = None, stack: Shape = ()
    ) -> None:
        self.rows = rows = StackedRows(X, names)
        self.classes, codes, weights, self.shape = labels_and_weights(
            y, sample_weight, rows.n_rows, stack=stack, X=rows.shape
        )
        own = rows.shape, codes.shape[:-1], () if weights is None else weights.shape[:-1]
        self.size = size = math.prod(self.shape)
        require_memory(16 * size, lambda: f"A stack of {size:,} models", FEWER_MODELS)
        self.codes = codes.reshape(math.prod(own[1]), rows.n_rows)
        self.weights = None if weights is None else weights.reshape(math.prod(own[2]), rows.n_rows)
        # For each model: its own place, and those of its table, its labels and its weights.
        self.jobs = np.column_stack([places(each, self.shape) for each in (self.shape, *own)])

    def moments(self, place: int, per_class: bool, n_threads: int, advance: Advance) -> Moments:
        """One model's sums, with only the classes that it has rows of."""
        _, table, labels, vector = self.jobs[place]
        weights = None if self.weights is None else self.weights[vector]
        with naming(place, self.shape):
            moments = accumulate(
                self.rows.table(table), self.codes[labels], weights, per_class, n_threads, advance
            )
        return replace(moments, classes=self.classes[moments.classes])

    def pooled_sums(self, n_threads: int, advance: Advance) -> StackedMoments:
        rows = self.rows
        sums = self._empty_sums(self.size)
        undone = np.ones(self.size, bool)
        # A number for each model that stands for its table and its weights.
        pairs = self.jobs[:, _WEIGHTS] * rows.size + self.jobs[:, _TABLE]
        n_pairs = len(np.unique(pairs))
        n_others = self.size // n_pairs - 1
        saved = n_others * rows.n_rows * (rows.n_features**2 / 2 - CLASS_SUM_WORK)
        if saved > WORK_WORTH_SHARING or (rows.source is None and n_others):
            for group in pairs.argsort(kind="stable").reshape(n_pairs, -1):
                with naming(group[0], self.shape):
                    undone[group] = self._share_total(self.jobs[group], sums, n_threads, advance)
            advance = None
        elif rows.source is not None:
            summer = self._summer(rows.source, 0, sums, None)
            if summer.model_seconds < LONGEST_MODEL_SECONDS:
                undone = _run(summer, self.jobs, rows.n_rows, n_threads, advance)
        for place in undone.nonzero()[0].tolist():
            moments = self.moments(place, False, n_threads, advance)
            sums.put(place, moments, n_threads)
            sums = replace(sums, all_float32=sums.all_float32 and moments.all_float32)
        # A row of weight 0 is no row, so it brings no class.
        counted = sums.counts.any(axis=0)
        return sums.with_classes(self.classes[counted])

    def _empty_sums(self, size: int) -> StackedMoments:
        first = self.rows.first
        return StackedMoments.empty(size, self.classes, first.n_features, first.float32)

    def _summer(
        self, source: StackedSource, start: int, sums: StackedMoments, total: StackedSums | None
    ) -> Summer:
        tables = _kernels.tables(), _kernels.integer_table()
        return Summer(source, start, self.codes, self.weights, StackedSums(sums), total, *tables)

    def _total(
        self, source: StackedSource, block: range, vector: int, n_threads: int
    ) -> StackedMoments:
        """The sums of a block as one class."""
        weights = None if self.weights is None else self.weights[vector, block.start : block.stop]
        batch = Batch(source.first, None, 1, weights)
        total = StackedMoments.empty(1, self.classes[:1], self.rows.n_features, False)
        total.shift[0], total.remainder[0] = batch.sum(
            total.scatter, False, workers_for(batch.rows, n_threads)
        )
        return total

    def _share_total(
        self, jobs: Indices, sums: StackedMoments, n_threads: int, advance: Advance
    ) -> Any:
        """Sum models that have one table and one vector of weights. Returns which are undone."""
        table, vector = self.rows.table(jobs[0, _TABLE]), jobs[0, _WEIGHTS]
        models, undone = jobs[:, _MODEL].copy(), np.zeros(len(jobs), bool)
        jobs[:, _TABLE] = 0
        for block in table.blocks(table.n_features if table.sparse else 0):
            source = StackedSource(table.rows(block))
            total = self._total(source, block, vector, n_threads)
            if not is_moderate(total.remainder, 0, np.inf):
                raise table.refuse_block(block)
            part = sums
            if block.start:
                part = self._empty_sums(len(jobs))
                jobs[:, _MODEL] = range(len(jobs))
            summer = self._summer(source, block.start, part, StackedSums(total))
            for own in _run(summer, jobs, len(block), n_threads, advance).nonzero()[0].tolist():
                within = part.scatter[jobs[own, _MODEL]]
                undone[own] |= not _keeps_digits(within, total.scatter[0])
            for own in (~undone).nonzero()[0].tolist() if block.start else ():
                both = merge(sums.at(models[own]), part.at(own), n_threads)
                sums.put(models[own], both, n_threads)
        return undone


def _keeps_digits(within: Floats, total: Floats) -> bool:
    """Whether a scatter that was taken from this total is exact to 12 digits in every direction.

    Its errors are roundings of the total's diagonal. The features' own variances do not tell:
    start and end times each keep their digits, while the gap between them loses all.
    """
    squares = total.diagonal()
    margin = within + np.diag(np.where(squares > 0, -_LEAST_SHARE_LEFT * squares, 1))
    try:
        factor = with_blas(lambda: np.linalg.cholesky(margin.T), len(total) ** 3)
    except np.linalg.LinAlgError:
        return False
    return bool(np.isfinite(factor.diagonal()).all())


def _run(summer: Summer, jobs: Indices, n_rows: int, n_threads: int, advance: Advance) -> Any:
    """Returns which jobs are undone."""
    undone = np.zeros(len(jobs), bool)
    for some in rounds(len(jobs), summer.model_seconds, n_threads):
        undone[some.start + summer.run(jobs[some.start : some.stop], n_threads)] = True
        if advance is not None:
            advance(len(some) * n_rows)
    return undone

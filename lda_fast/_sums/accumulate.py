"""From rows to Moments."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from lda_fast._input import Table, encode, read_weights
from lda_fast._kernels.core import Batch, is_moderate
from lda_fast._kernels.tuning import MERGE_ROWS_A_CLASS, MERGE_ROWS_A_MATRIX
from lda_fast._runtime.progress import Advance
from lda_fast._sums.covariance import (
    Covariance,
    Dense,
    Factored,
    require_factor,
    require_matrices,
    stays_factored,
)
from lda_fast._sums.moments import BY_CLASS, Moments, merge, no_rows
from lda_fast._sums.products import workers_for

# Given the numbers of classes and features before any sum is taken, so that it can refuse quickly.
Admit = Callable[[int, int], None] | None


def _without_empty_classes(moments: Moments) -> Moments:
    """A row of weight 0 is no row, so it brings no class."""
    kept = moments.counts > 0
    if not kept.any():
        return no_rows(moments.within.n_features, moments.per_class, moments.classes[:0])
    within = moments.within
    if moments.per_class or isinstance(within, Factored):
        within = within.of_classes(kept.nonzero()[0])
    parts = {name: getattr(moments, name)[kept] for name in ("classes", *BY_CLASS)}
    return replace(moments, within=within, **parts)


def _is_worth_a_merge(n_rows: int, total: Moments | None, d: int) -> bool:
    """Each block's merge passes over all the sums, so a block must outweigh them."""
    n_matrices, k = (1, 1) if total is None else (total.n_matrices, len(total.classes))
    return n_rows >= (d + MERGE_ROWS_A_MATRIX) * n_matrices + MERGE_ROWS_A_CLASS * k


def accumulate(
    table: Table,
    y: Any,
    weights: Any,
    per_class: bool,
    n_threads: int,
    advance: Advance = None,
    admit: Admit = None,
) -> Moments:
    """The moments of a table, given vectors from `label_vector` and `weight_vector`."""
    total, start, d = None, 0, table.n_features
    for part in table.blocks(d if table.sparse else 0):
        block = range(start, part.stop)
        if block.stop < table.n_rows and not _is_worth_a_merge(len(block), total, d):
            continue
        classes, codes = encode(y[block.start : block.stop], block.start, n_threads)
        if admit is not None:
            admit(len(classes), d)
        # Refuse before the block is read, since that may copy it.
        n_matrices = len(classes) if per_class else 1
        if is_wide := stays_factored(table.n_rows, d, n_matrices):
            require_factor(len(block), d, 3)
        else:
            copies = len(block) // (n_matrices * d) if table.sparse or table.copied_width else 0
            require_matrices(n_matrices, d, 1 + max(copies, 1))
        counts = None if weights is None else read_weights(weights, block)
        batch = Batch(table.rows(block), codes, len(classes), counts)
        workers = workers_for(batch.rows, n_threads, advance)
        within: Covariance
        if is_wide:
            shift, remainder, factor, owners = batch.factor(workers)
            within = Factored(factor, owners)
        else:
            within = Dense(scatter := np.zeros((n_matrices, d, d)))
            shift, remainder = batch.sum(scatter, per_class, workers)
        moments = Moments(
            classes,
            batch.counts,
            batch.n_counted,
            shift,
            remainder,
            per_class,
            within,
            typical_weights=batch.typical_weights,
            whole_rows=batch.whole_rows,
            all_float32=table.float32,
        )
        del batch  # the merge needs the room that a copied block takes
        # Whatever is not finite reaches its class's sums. Overflow is for `check_range`.
        if not is_moderate(remainder, 0, np.inf):
            raise table.refuse_block(block)
        if weights is not None and not moments.counts.all():
            moments = _without_empty_classes(moments)
        total, start = moments if total is None else merge(total, moments, n_threads), block.stop
    return no_rows(d, per_class) if total is None else total

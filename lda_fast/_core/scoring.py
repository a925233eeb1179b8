"""Scorers: building them, and running them over a table."""

from collections.abc import Callable
from functools import partial

import numpy as np

from lda_fast import _kernels
from lda_fast._common import Array, Indices, spans
from lda_fast._input import Table
from lda_fast._kernels.core import Recipe, Scorer, Screen
from lda_fast._runtime.machine import require_memory
from lda_fast._runtime.progress import Advance
from lda_fast._runtime.threads import DEFAULT_THREADS, stop_if_abandoned

Complete = Callable[[Array], Array] | None
# Given a number of threads, makes the screen that skips most of many classes, if it can.
ScreenMaker = Callable[[int], Screen | None] | None


def make_scorer(
    recipe: Recipe, complete: Complete = None, make_screen: ScreenMaker = None
) -> Scorer:
    return Scorer(recipe, _kernels.tables(), DEFAULT_THREADS, complete, make_screen)


def label_table(classes: Array) -> tuple[Array, Complete]:
    """What the kernel writes for each class, and how to turn that into labels."""
    if classes.dtype.kind == "O":
        return np.arange(len(classes)), classes.take
    return classes, None


def require_result(n_rows: int, width: int, item_bytes: int) -> None:
    require_memory(
        n_rows * width * item_bytes // 8,
        lambda: f"A result of {n_rows:,} rows x {width:,} columns",
        "Pass fewer rows at a time.",
    )


def _widen(result: Array, kept: Indices, filling: Array) -> Array:
    require_result(len(result), len(filling), result.itemsize)
    whole = np.empty((len(result), len(filling)), result.dtype)
    whole[:] = filling
    whole[:, kept] = result
    return whole


def fill_in(kept: Indices, n_columns: int, filling: float | Array) -> Complete:
    """How to widen a result that has only the kept columns."""
    if len(kept) == n_columns:
        return None
    return partial(_widen, kept=kept, filling=np.broadcast_to(filling, n_columns))


def flatten(result: Array) -> Array:
    return result.reshape(-1)


def score_table(scorer: Scorer, table: Table, n_threads: int, advance: Advance = None) -> Array:
    if (labels := scorer.recipe.labels) is None:
        require_result(table.n_rows, scorer.width, 4 if table.float32 else 8)
    else:
        require_result(table.n_rows, 1, labels.itemsize * (1 if scorer.complete is None else 2))
    out = scorer.allocate(table.n_rows, table.float32)
    sparse = scorer.recipe.factors is None  # whether the kernel can take sparse rows as they are
    for block in table.blocks(table.n_features if table.sparse and not sparse else 0):
        rows, part = table.rows(block, sparse=sparse), out[block.start : block.stop]
        for piece in spans(len(block), scorer.most_rows(rows, n_threads)):
            stop_if_abandoned()
            if not scorer.run(rows, piece.start, piece.stop, part, n_threads):
                raise table.refuse_block(block[piece.start : piece.stop])
            if advance is not None:
                advance(len(piece))
    return out if scorer.complete is None else scorer.complete(out)

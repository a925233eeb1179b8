"""Fitting and predicting over Dask's chunks. Only sums travel to the client.

Every task runs on one thread, since Dask already runs as many tasks as a worker has cores.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from operator import call
from typing import Any
from uuid import uuid4

import dask.array
import numpy as np
from dask import delayed

from lda_fast._common import Array
from lda_fast._dask.alignment import aligned, length
from lda_fast._dask.chunks import Chunk, Portable, constant, no_rows_of, places_of, reduce_chunks
from lda_fast._input import Table, as_table, count_right, family_of, renumbered
from lda_fast._sums.accumulate import Admit, accumulate
from lda_fast._sums.moments import Moments, merge, no_rows


def _merge(first: Moments, second: Moments) -> Moments:
    parts = [first, second]
    # A column of objects may mix 1 and 2.0, and a chunk may hold only the one kind.
    if {family_of(part.classes) for part in parts if len(part.classes)} == {"integer", "float"}:
        first, second = (replace(part, classes=part.classes.astype(float)) for part in parts)
    return merge(first, second, 1)


def _sendable(moments: Moments) -> Moments:
    """Without the rows that the sums of wide data hold."""
    with suppress(ValueError):  # the client refuses such sums, and knows the columns' names
        moments.check_range(None)
        return moments.concealed()
    return moments


def _sum_chunk(per_class: bool, admit: Admit, table: Table, y: Any, weights: Any) -> Moments:
    return _sendable(accumulate(table, y, weights, per_class, 1, admit=admit))


def _sum_parts(parts: list[Moments]) -> Moments:
    return _sendable(reduce(_merge, parts)) if len(parts) > 1 else parts[0]


def gather(
    X: Any, y: Any, weights: Any, n_features: int, per_class: bool, verbose: bool, admit: Admit
) -> Moments:
    """The moments of a Dask collection's rows."""
    total = reduce_chunks(partial(_sum_chunk, per_class, admit), _sum_parts, X, y, weights, verbose)
    return total or no_rows(n_features, per_class)


def _count_right(predict: Callable[[Table], Array], table: Table, y: Any, weights: Any) -> Array:
    return np.array(count_right(predict(table), y, weights))


def tally(
    predict: Callable[[Table], Array], X: Any, y: Any, weights: Any, verbose: bool
) -> tuple[float, float]:
    """The weight of the rows that are predicted rightly, and of all rows."""
    predict(no_rows_of(X))  # so that refusals come at once
    work = partial(_count_right, predict)
    counts = reduce_chunks(work, partial(np.sum, axis=0), X, y, weights, verbose)
    return (0.0, 0.0) if counts is None else (float(counts[0]), float(counts[1]))


def _on_chunk(work: Callable[[Table], Array], blank: Array, chunk: Chunk, X: Any) -> Array:
    if not length(X):
        return blank
    with renumbered(chunk.place):
        return work(as_table(X)).astype(blank.dtype, copy=False)


def _with_index(result: Array, index: Any) -> Any:
    import pandas as pd

    return (pd.Series if result.ndim == 1 else pd.DataFrame)(result, index=index, copy=False)


class _OnPartition:
    """A function of a chunk as one of a frame's partition, which keeps the partition's index."""

    def __init__(self, on_chunk: Callable[[Chunk, Any], Array]) -> None:
        self.on_chunk, self.token = on_chunk, uuid4().hex

    def __dask_tokenize__(self) -> str:
        return self.token  # or Dask would hash the whole model at each step of its optimiser

    def __call__(self, X: Any, partition_info: Any) -> Any:
        return _with_index(self.on_chunk(Chunk(partition_info["number"], None), X), X.index)


def map_lazily(work: Callable[[Table], Array], X: Any) -> Any:
    """`work(table)` for each of X's chunks, lazily.

    A frame gives a series or frame, which Dask keeps in step with its other columns. An array
    gives an array, which only its order ties to the rows.
    """
    blank = work(no_rows_of(X))  # with no rows first, so that refusals come at once
    on_chunk = partial(_on_chunk, Portable(work), blank)
    if not isinstance(X, dask.array.Array):
        from dask.dataframe.utils import make_meta  # arrays need no pandas

        meta = _with_index(blank, make_meta(X).index)
        return X.map_partitions(_OnPartition(on_chunk), meta=meta, enforce_metadata=False)
    (rows, _), _ = aligned(X, [])  # [] stands for what the results will be matched with
    shared = constant(on_chunk)
    sizes: Sequence[float] = rows.sizes or [np.nan for _ in rows.parts]
    results = [
        dask.array.from_delayed(
            delayed(call)(shared, chunk, part), (size, *blank.shape[1:]), meta=blank
        )
        for chunk, part, size in zip(places_of(rows), rows.parts, sizes, strict=True)
    ]
    return dask.array.concatenate(results)

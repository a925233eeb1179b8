"""Lazy results with a row for each row of a Dask collection."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import call
from typing import Any
from uuid import uuid4

import dask.array
import numpy as np
from dask import delayed

from lda_fast._common import Array
from lda_fast._dask.alignment import aligned, length
from lda_fast._dask.chunks import Chunk, Portable, constant, places_of
from lda_fast._input import Table, as_table, renumbered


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


def map_chunks(work: Callable[[Table], Array], blank: Array, X: Any) -> Any:
    """`work(table)` for each of X's chunks, lazily. `blank` is the result for no rows.

    A frame gives a series or frame, which Dask keeps in step with its other columns. An array
    gives an array, which only its order ties to the rows.
    """
    on_chunk = partial(_on_chunk, Portable(work), blank)
    if not isinstance(X, dask.array.Array):
        from dask.dataframe.utils import make_meta  # arrays need no pandas

        meta = _with_index(blank, make_meta(X).index)
        return X.map_partitions(_OnPartition(on_chunk), meta=meta, enforce_metadata=False)
    (rows, _), _ = aligned(X, [])  # [] stands for what the results will be matched with
    shared = constant(on_chunk)
    sizes: Sequence[float] = rows.sizes or [np.nan for _ in rows.parts]
    return dask.array.concatenate(
        [
            dask.array.from_delayed(
                delayed(call)(shared, chunk, part), (size, *blank.shape[1:]), meta=blank
            )
            for chunk, part, size in zip(places_of(rows), rows.parts, sizes, strict=True)
        ]
    )

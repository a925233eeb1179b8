"""Dask collections as chunks of rows, each with its own labels and weights, reduced in a tree."""

import pickle
from bisect import bisect_right
from collections.abc import Callable
from itertools import pairwise
from math import isnan
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from dask import compute, delayed
from dask.array import Array as DaskArray
from dask.base import get_scheduler
from dask.callbacks import Callback
from dask.delayed import Delayed

from lda_fast._common import Value
from lda_fast._dask.alignment import Chunked, aligned, bounds_of, count_rows, has_rows, length
from lda_fast._input import Table, as_table, check_shape, label_vector, renumbered, weight_vector
from lda_fast._kernels.tuning import DASK_FAN_IN
from lda_fast._runtime.progress import Advance, progress

_WRONG_LENGTHS = (
    "The chunks of X, y or sample_weight do not have the lengths that Dask reports for them. "
    "Call compute_chunk_sizes() on each array, or persist() if it is random."
)


class Chunk(NamedTuple):
    """Where a chunk lies among the rows."""

    number: int
    first_row: int | None

    def place(self, row: int) -> object:
        return f"{row} of chunk {self.number}" if self.first_row is None else self.first_row + row


def places_of(rows: Chunked) -> list[Chunk]:
    starts = [None] * len(rows.parts) if rows.sizes is None else bounds_of(rows.sizes)[:-1]
    return [Chunk(number, start) for number, start in enumerate(starts)]


def no_rows_of(X: Any) -> Table:
    """An empty table with a collection's columns, which shows faults without computing anything."""
    if isinstance(X, Delayed):
        raise TypeError(
            "X is a Dask Delayed, whose shape is not known. Pass X.compute(), or make an array of "
            "it with dask.array.from_delayed."
        )
    if not isinstance(X, DaskArray):
        if not hasattr(X, "columns"):
            check_shape((0,) * getattr(X, "ndim", 1))
        from dask.dataframe.utils import make_meta  # arrays need no pandas

        return as_table(make_meta(X))
    if X.ndim == 2 and isnan(X.shape[1]):
        raise ValueError("X has an unknown number of columns. Call X.compute_chunk_sizes() first.")
    check_shape(X.shape)
    return as_table(np.empty((0, X.shape[1]), X.dtype))


class Portable:
    """A function that reaches a worker with its arrays aligned, as the kernels need them.

    Dask would send them apart from the pickle, as slices of one buffer.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (cloudpickle.dumps(self.function, protocol=4),)


def _unpickled(pickled: bytes) -> Portable:
    return Portable(pickle.loads(pickled))  # it may travel on, from the scheduler to a worker


def constant(value: object) -> Any:
    """A value as one node of the graph, which Dask neither searches nor hashes."""
    return delayed(value, pure=False, traverse=False)


def _joined(parts: list[Any], sizes: list[int], ranges: list[tuple[int, int]]) -> Any:
    if list(map(length, parts)) != sizes:
        raise ValueError(_WRONG_LENGTHS)
    pieces = [getattr(part, "iloc", part)[a:b] for part, (a, b) in zip(parts, ranges, strict=True)]
    if len(pieces) == 1:
        return pieces[0]
    masked = any(isinstance(piece, np.ma.MaskedArray) for piece in pieces)
    library: Any = np.ma if masked else np
    return library.concatenate(list(map(np.asanyarray, pieces)))


def _cut(vector: Any, bounds: list[int], check: Callable[[Any, int], Any]) -> list[Any]:
    """Labels or weights, lazy or not, in the pieces that lie between these rows."""
    if not isinstance(vector, Chunked):
        checked = check(vector, bounds[-1])
        return [checked if checked is None else constant(checked[a:b]) for a, b in pairwise(bounds)]
    own = bounds_of(vector.sizes)
    check(np.broadcast_to(0, own[-1]), bounds[-1])
    if own == bounds:
        return vector.parts
    pieces = []
    for start, stop in pairwise(bounds):
        near = range(bisect_right(own, start) - 1, bisect_right(own, stop - 1))
        used = [at for at in near if max(start, own[at]) < min(stop, own[at + 1])]
        ranges = [(max(start - own[at], 0), stop - own[at]) for at in used]
        parts = [vector.parts[at] for at in used]
        sizes = [own[at + 1] - own[at] for at in used]
        pieces.append(delayed(_joined)(parts, sizes, ranges) if used else np.zeros(0))
    return pieces


class _Partial:
    """A result over some chunks. It has no value if they are empty."""

    def __init__(self, n_rows: int, value: Any = None, matched: bool = True) -> None:
        self.n_rows, self.value, self.matched = n_rows, value, matched

    def __sizeof__(self) -> int:
        # Dask weighs results by this, to place tasks and to spill to disk.
        parts = getattr(self.value, "__dict__", {}).values()
        return sum(getattr(part, "nbytes", 0) for part in parts)


def _leaf(work: Callable[..., Any], chunk: Chunk, X: Any, y: Any, weights: Any) -> _Partial:
    n_rows = length(X)
    if any(length(vector) != n_rows for vector in (y, weights) if vector is not None):
        return _Partial(0, matched=False)
    if not n_rows:  # its dtypes need not be those of the others
        return _Partial(0)
    with renumbered(chunk.place):
        value = work(as_table(X), label_vector(y, n_rows), weight_vector(weights, n_rows))
    return _Partial(n_rows, value)


def _branch(join: Callable[[list[Any]], Any], *children: _Partial) -> _Partial:
    if not all(child.matched for child in children):
        return _Partial(0, matched=False)
    values = [child.value for child in children if child.n_rows]
    return _Partial(sum(child.n_rows for child in children), join(values) if values else None)


def _compute(root: Any, leaves: list[Any], advance: Advance) -> Any:
    if advance is None:
        return root.compute()
    client: Any = getattr(get_scheduler(), "__self__", None)
    if not hasattr(client, "compute"):  # one of Dask's local schedulers
        keys = {leaf.key for leaf in leaves}
        with Callback(posttask=lambda key, value, *_: key in keys and advance(value.n_rows)):
            return root.compute()
    from distributed import as_completed

    future, *counts = client.compute([root, *(leaf.n_rows for leaf in leaves)])
    try:
        for count in as_completed(counts, loop=client.loop):
            advance(count.result())
        return future.result()
    finally:
        client.cancel([future, *counts])


def reduce_chunks(
    work: Callable[[Table, Any, Any], Value],
    join: Callable[[list[Value]], Value],
    X: Any,
    y: Any,
    weights: Any,
    verbose: bool,
) -> Value | None:
    """Join `work(table, labels, weights)` over X's chunks, in a tree; None if there are no rows.

    The tree is fixed, so the result does not depend on the workers, or on one of them dying.
    """
    for vector, check in ((y, label_vector), (weights, weight_vector)):
        if has_rows(vector) and vector.ndim == 2:
            check(np.empty((0, vector.shape[1])), 0)
    (rows, y, weights), index_check = aligned(X, y, weights)
    shared = constant(Portable(work))

    def reduce(labels: list[Any], weights: list[Any]) -> Any:
        chunks = zip(places_of(rows), rows.parts, labels, weights, strict=True)
        level = leaves = [delayed(_leaf)(shared, *arguments) for arguments in chunks]
        while len(level) > 1:
            groups = (level[at : at + DASK_FAN_IN] for at in range(0, len(level), DASK_FAN_IN))
            level = [delayed(_branch)(join, *group) for group in groups]
        with progress(sum(rows.sizes) if rows.sizes else None, verbose) as advance:
            return _compute(delayed([level[0], index_check]), leaves, advance)[0]

    # Columns of one frame have unknown lengths, yet nearly always match: try before counting.
    total = None
    given = [y] if weights is None else [y, weights]
    if all(
        isinstance(each, Chunked) and len(each.parts) == len(rows.parts) for each in given
    ) and any(each.sizes is None for each in (rows, *given)):
        total = reduce(y.parts, [None] * len(y.parts) if weights is None else weights.parts)
    if total is None or not total.matched:
        count_rows(rows, y, weights)
        bounds = bounds_of(rows.sizes)
        total = reduce(_cut(y, bounds, label_vector), _cut(weights, bounds, weight_vector))
    if not total.matched:
        raise ValueError(_WRONG_LENGTHS)
    value: Value | None = total.value
    return value


def collect(*values: Any) -> list[Any]:
    """The values in this process's memory, with the rows of Dask collections still matched."""
    chunked, index_check = aligned(*values)
    lazy = {at: each.parts for at, each in enumerate(chunked) if isinstance(each, Chunked)}
    for at, parts in compute(lazy, index_check)[0].items():
        join, arguments = values[at].__dask_postcompute__()
        # An array's chunks are joined from nested lists, one level for each axis.
        nested = isinstance(values[at], DaskArray) and values[at].ndim == 2
        chunked[at] = join([[part] for part in parts] if nested else parts, *arguments)
    return chunked

"""Noticing frames and series whose indexes show that their rows are in different orders."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from dask import delayed
from dask.dataframe.dask_expr._expr import are_co_aligned
from pandas import RangeIndex
from pandas.util import hash_pandas_object

_ODD, _WORD = 0x9E3779B97F4A7C15, 2**64


class _Trace(NamedTuple):
    """Two hashes of an index, of which only the second depends on its order."""

    n_rows: int
    values: int
    order: int
    from_zero: bool


def _trace(part: Any) -> _Trace:
    hashes = hash_pandas_object(part.index).to_numpy()
    powers = np.full(len(hashes), _ODD, np.uint64).cumprod()
    from_zero = part.index.equals(RangeIndex(len(hashes)))
    return _Trace(len(hashes), int(hashes.sum()), int(hashes @ powers), from_zero)


def _joined(parts: list[_Trace]) -> _Trace:
    """The trace of the whole, which is the same wherever it was cut."""
    n_rows = values = order = 0
    for part in parts:
        values += part.values
        order += part.order * pow(_ODD, n_rows, _WORD)
        n_rows += part.n_rows
    return _Trace(n_rows, values % _WORD, order % _WORD, all(part.from_zero for part in parts))


def _compare(traces: dict[str, list[_Trace]]) -> None:
    for names in combinations(traces, 2):
        first, second = (_joined(traces[name]) for name in names)
        # Numbers that start again in each partition, as those of CSV files do, name no row.
        named = not (first.from_zero and second.from_zero)
        if named and first.values == second.values and first.order != second.order:
            raise ValueError(
                f"{names[0]} and {names[1]} have the same index values in different orders, but "
                "rows are paired by position. Take both from one frame, and call persist() on "
                "that whole frame, not on each part of it. If the positions are right, call "
                f"reset_index(drop=True) on {names[0]} and {names[1]}."
            )


def index_check(frames: dict[str, Any], parts: dict[str, list[Any]]) -> Any:
    """A lazy value that raises if two of these disagree; None if they share one index."""
    if are_co_aligned(*(frame.expr for frame in frames.values())):
        return None
    return delayed(_compare)({name: list(map(delayed(_trace), parts[name])) for name in frames})

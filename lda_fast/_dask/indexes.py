"""Noticing frames and series whose indexes show that their rows are in different orders."""

from itertools import accumulate, combinations
from operator import mul
from typing import Any

import numpy as np
from dask import delayed
from dask.dataframe.dask_expr._expr import are_co_aligned
from pandas import RangeIndex
from pandas.util import hash_pandas_object

_ODD, _WORD = 0x9E3779B97F4A7C15, 2**64


def _trace(part: Any) -> tuple[int, int, int, bool]:
    """An index's length, hashes of its values and of their order, and whether it counts from 0."""
    index = getattr(part, "index", part)
    hashes = hash_pandas_object(index).to_numpy()
    powers = np.full(len(part), _ODD, np.uint64).cumprod()
    return len(part), int(hashes.sum()), int(hashes @ powers), index.equals(RangeIndex(len(part)))


def _joined(traces: list[Any]) -> tuple[int, int, bool]:
    """The last three for the whole index, whose hashes are the same wherever it was cut."""
    sizes, values, orders, counts = zip(*traces, strict=True)
    shifts = (pow(_ODD, start, _WORD) for start in accumulate(sizes, initial=0))
    return sum(values) % _WORD, sum(map(mul, orders, shifts)) % _WORD, all(counts)


def _compare(traces: dict[str, list[Any]]) -> None:
    for first, second in combinations(traces, 2):
        values, orders, counts = zip(_joined(traces[first]), _joined(traces[second]), strict=True)
        # Numbers that start again in each partition, as those of CSV files do, name no row.
        if values[0] == values[1] and orders[0] != orders[1] and not all(counts):
            raise ValueError(
                f"{first} and {second} have the same index values in different orders, but "
                "rows are paired by position. Take both from one frame, and call persist() on "
                "that whole frame, not on each part of it. If the positions are right, call "
                f"reset_index(drop=True) on {first} and {second}."
            )


def index_check(frames: dict[str, Any], parts: dict[str, list[Any]]) -> Any:
    """A lazy value that raises if two of these disagree; None if they share one index."""
    if are_co_aligned(*(frame.expr for frame in frames.values())):
        return None
    return delayed(_compare)({name: list(map(delayed(_trace), parts[name])) for name in frames})

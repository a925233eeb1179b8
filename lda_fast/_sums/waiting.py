"""Copies of small batches that wait to be summed together.

A merge costs as much as some hundreds of rows. Only batches that are sure to be accepted wait, so
that every refusal still comes from the call that brought the batch.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from lda_fast._common import Array, Floats
from lda_fast._kernels.core import is_moderate
from lda_fast._kernels.tuning import (
    LEAST_WAITING_BYTES,
    MOST_WAITING_BATCHES,
    MOST_WAITING_BYTES,
    MOST_WAITING_ROWS,
)
from lda_fast._sums.moments import LARGEST_VALUE, SMALLEST_VALUE


class Waiting(NamedTuple):
    """A batch, and through `earlier` all those before it."""

    rows: Array
    labels: Array
    weights: Floats | None
    earlier: "Waiting | None"
    n_rows: int
    n_batches: int


@cache
def _room_for(n_features: int, item_size: int) -> int:
    """How many rows may wait: 8 MB of them, or as much as two scatter matrices up to 256 MB."""
    n_bytes = min(max(LEAST_WAITING_BYTES, 16 * n_features**2), MOST_WAITING_BYTES)
    return min(n_bytes // (n_features * item_size), MOST_WAITING_ROWS)


def is_small(n_rows: int, n_features: int, item_size: int) -> bool:
    return 0 < 2 * n_rows <= _room_for(n_features, item_size)


def waiting_batch(rows: Array, labels: Array, weights: Floats | None) -> Waiting | None:
    """Takes over these arrays. None where only the sums can tell whether the batch is sound."""
    if not is_moderate(rows, SMALLEST_VALUE, LARGEST_VALUE):
        return None
    if weights is not None and not (
        is_moderate(weights, 1e-20, 1e20) and weights[weights.argmin()] > 0
    ):
        return None
    return Waiting(rows, labels, weights, None, len(rows), 1)


def queued(earlier: Waiting | None, batch: Waiting) -> Waiting:
    if earlier is None:
        return batch
    return Waiting(*batch[:3], earlier, earlier.n_rows + batch.n_rows, earlier.n_batches + 1)


def is_full(waiting: Waiting) -> bool:
    rows = waiting.rows
    return (
        waiting.n_rows >= _room_for(rows.shape[1], rows.itemsize)
        or waiting.n_batches >= MOST_WAITING_BATCHES
    )


def joined_batches(last: Waiting, label_type: DTypeLike) -> tuple[Array, Array, Floats | None]:
    batches = [last]
    while (earlier := batches[-1].earlier) is not None:
        batches.append(earlier)
    batches.reverse()
    weights = None
    if any(batch.weights is not None for batch in batches):
        weights = np.concatenate(
            [np.ones(len(each.rows)) if each.weights is None else each.weights for each in batches]
        )
    return (
        np.concatenate([batch.rows for batch in batches]),
        np.concatenate([batch.labels for batch in batches], dtype=label_type, casting="unsafe"),
        weights,
    )

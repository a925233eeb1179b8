"""From a call's X, y and weights to rows that a stream can take."""

from collections.abc import Sequence, Set
from typing import Any

import numpy as np

from lda_fast._common import Array
from lda_fast._input import (
    as_table,
    check_table,
    encode,
    find_labels,
    is_dask,
    label_vector,
    show_labels,
    typed_like,
    weight_vector,
)
from lda_fast._runtime.progress import progress
from lda_fast._sums.accumulate import Admit, accumulate
from lda_fast._sums.moments import no_rows
from lda_fast._sums.stream import SmallBatch, Stream, small_batch


def computed(*values: Any) -> Sequence[Any]:
    """X, y and any weights in this process's memory, even if Dask holds some of them."""
    if any(map(is_dask, values)):
        from lda_fast._dask.chunks import collect

        return collect(*values)
    return values


def read_rows(
    X: Any,
    y: Any,
    weights: Any,
    earlier: Stream | None,
    per_class: bool,
    owner: str,
    n_threads: int,
    verbose: bool = False,
    admit: Admit = None,
    more_may_come: bool = True,
) -> Stream | SmallBatch:
    """Read any kind of input, whose columns must be those of the earlier rows."""
    if earlier is not None:
        per_class = earlier.per_class
        if not verbose and (quick := earlier.quick_batch(X, y, weights)):
            return quick
    if lazy := is_dask(X):
        from lda_fast._dask.chunks import no_rows_of
        from lda_fast._dask.tasks import gather
    table = no_rows_of(X) if lazy else as_table(X, None if earlier is None else earlier.names)
    if earlier is not None:
        check_table(table, earlier.n_features, earlier.names, owner, "n" if lazy else None)
    if lazy:
        moments = gather(X, y, weights, table.n_features, per_class, verbose, admit)
    else:
        if weights is not None or type(y) is not np.ndarray:
            _, y, weights = computed(X, y, weights)
        y, weights = label_vector(y, table.n_rows), weight_vector(weights, table.n_rows)
        with progress(table.n_rows, verbose) as advance:
            if more_may_come and (small := small_batch(table, y, weights)):
                if advance is not None:
                    advance(table.n_rows)
                return small
            moments = accumulate(table, y, weights, per_class, n_threads, advance, admit)
    return Stream(moments, table.names)


def extend(
    stream: Stream | None, batch: Stream | SmallBatch, per_class: bool, n_threads: int
) -> Stream:
    """Sums that have overflowed or vanished are refused here."""
    if stream is None and isinstance(batch, Stream):
        batch.settled.check_range(batch.names, n_threads)
        return batch
    stream = stream or Stream(no_rows(batch.n_features, per_class), batch.names)
    return stream.extended(batch, n_threads)


def read_classes(classes: Any) -> Array:
    """The sorted labels of a `classes=` argument."""
    (listed,) = computed(list(classes) if isinstance(classes, Set) else classes)
    return encode(label_vector(listed, None, "classes"))[0]


def refuse_undeclared(labels: Array, declared: Array) -> None:
    if labels is declared:
        return
    declared = typed_like(declared, labels)
    if (strangers := find_labels(labels, declared) < 0).any():
        raise ValueError(
            f"The labels {show_labels(labels[strangers])} are not among the declared classes, "
            f"{show_labels(declared)}. Declare every class in the first call, or none."
        )


def declare(stream: Stream, classes: Array, y: Any, n_threads: int) -> Stream:
    """The stream with all of these classes, which must include its own."""
    refuse_undeclared(stream.classes, classes)
    if len(classes) == len(stream.classes):
        return stream
    if len(stream.classes):
        classes = typed_like(classes, stream.classes)
    elif isinstance(getattr(y, "dtype", None), np.dtype):  # all that an empty batch shows
        classes = typed_like(classes, np.zeros(0, y.dtype))
    return stream.with_classes(classes, n_threads)

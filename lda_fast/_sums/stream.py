"""Everything that a Scatter or a model has been given, as an immutable value.

Adding a batch has two steps. Reading it gives a stream of its own, or a `SmallBatch`, and needs no
earlier one. `Stream.extended` then merges, and only that has to wait its turn among threads.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lda_fast._common import Array
from lda_fast._input import (
    Names,
    Table,
    check_columns,
    encode,
    join_classes,
    matrix_table,
    membership,
    positions,
    quick_labels,
    quick_rows,
    read_weights,
)
from lda_fast._kernels.core import is_readable
from lda_fast._sums.accumulate import accumulate
from lda_fast._sums.covariance import Factored, require_factor, require_matrices, stays_factored
from lda_fast._sums.moments import Moments, merge, no_rows
from lda_fast._sums.waiting import Waiting, is_full, is_small, joined_batches, queued, waiting_batch


class SmallBatch(NamedTuple):
    """A copy of a batch that has passed its own checks, and is to wait."""

    waiting: Waiting
    classes: Array  # its own, or all those of the stream that it was read for
    n_features: int
    names: Names


def small_batch(table: Table, y: Any, weights: Any) -> SmallBatch | None:
    """For vectors from `label_vector` and `weight_vector`; None if it is to be summed at once."""
    if not is_small(n_rows := table.n_rows, table.n_features, 8):
        return None
    classes, codes = encode(y[:n_rows])
    counts = read_weights(weights, range(n_rows))
    rows, counts = table.rows(range(n_rows)).copy(), None if counts is None else counts.copy()
    waiting = waiting_batch(rows, classes[codes], counts)
    return waiting and SmallBatch(waiting, classes, table.n_features, table.names)


class Stream:
    """Moments, and the batches that wait to be added to them."""

    def __init__(
        self,
        settled: Moments,
        names: Names,
        waiting: Waiting | None = None,
        classes: Array | None = None,  # of the waiting rows too
        knows: Callable[[Array], bool] | None = None,  # whether labels are among those classes
        is_concealed: bool = False,
    ) -> None:
        self.settled, self.names, self.waiting = settled, names, waiting
        self.classes = settled.classes if classes is None else classes
        self.n_features: int = settled.shift.shape[1]
        self.per_class = settled.per_class
        self._knows = knows
        # Caches. Two threads may both fill one, with equal values.
        self._summed = None if waiting else settled
        self._concealed = settled if is_concealed else None

    @staticmethod
    def checked(moments: Moments, names: Names, n_threads: int = 1) -> "Stream":
        moments.check_range(names, n_threads)
        return Stream(moments, names)

    def moments(self, n_threads: int) -> Moments:
        """The sums of all rows. Once they have been stored, they are those of the stored copy."""
        if self._summed is None:
            assert self.waiting is not None
            rows, labels, weights = joined_batches(self.waiting, self.classes.dtype)
            added = accumulate(matrix_table(rows), labels, weights, self.per_class, n_threads)
            self._summed = _added(self.settled, added, n_threads)
        return self._concealed or self._summed

    def concealed(self, n_threads: int) -> Moments:
        """The same sums, in a form that reveals no row, for a file or a pickle."""
        if self._concealed is None:
            self._concealed = self.moments(n_threads).concealed()
        return self._concealed

    def quick_batch(self, X: Any, y: Any, weights: Any) -> SmallBatch | None:
        """A small batch of arrays, of this stream's columns and classes; None for any other."""
        rows = quick_rows(X, self.names)
        labels = quick_labels(y)
        if self._knows is None:
            self._knows = membership(self.classes)
        if not (
            rows is not None
            and labels is not None
            and labels.ndim == 1
            and rows.shape == (n_rows := len(labels), self.n_features)
            and is_small(n_rows, self.n_features, rows.itemsize)
            and is_readable(rows)
            and (weights is None or (type(weights) is np.ndarray and weights.shape == (n_rows,)))
            and (weights is None or weights.dtype.kind in "iuf")
            and self._knows(labels)
        ):
            return None
        weights = None if weights is None else weights.astype(np.float64)
        waiting = waiting_batch(rows.copy(), labels.copy(), weights)
        names = None if rows is X or isinstance(X, list | tuple) else self.names
        return waiting and SmallBatch(waiting, self.classes, self.n_features, names)

    def extended(self, batch: "Stream | SmallBatch", n_threads: int) -> "Stream":
        """This stream with one more batch, or with another stream."""
        if batch.n_features != self.n_features or batch.names is not self.names:
            check_columns(
                batch.n_features, batch.names, self.n_features, self.names, "Scatter", "n"
            )
        names = self.names or batch.names
        if isinstance(batch, Stream):
            moments = _added(self.moments(n_threads), batch.moments(n_threads), n_threads)
            return Stream.checked(moments, names, n_threads)
        content, classes, _, _ = batch
        if classes is not self.classes:  # they may be those of a stream that a fit has replaced
            own, codes = encode(content.labels)
            classes = join_classes(self.classes, own)
            if own.dtype.kind == "O":  # a cast to text would give an enum member's name
                content = content._replace(labels=classes[positions(own, classes)[codes]])
        # If the waiting rows have been summed for some other use, go on from there.
        if self._summed is None:
            settled, waiting = self.settled, queued(self.waiting, content)
        else:
            settled, waiting = self.moments(n_threads), content
        knows = self._knows if classes is self.classes else None
        longer = Stream(settled, names, waiting, classes, knows)
        if classes is not self.classes or isinstance(settled.within, Factored):
            longer._require_room(waiting.n_rows)
        return Stream.checked(longer.moments(n_threads), names) if is_full(waiting) else longer

    def _require_room(self, n_waiting: int) -> None:
        """Refuse now what could not be summed later."""
        k, d = len(self.classes), self.n_features
        n_rows, n_matrices = self.settled.within.n_rows + n_waiting + k, k if self.per_class else 1
        if stays_factored(n_rows, d, n_matrices):
            require_factor(n_rows, d, 4)
        else:
            require_matrices(n_matrices, d, 3)

    def with_classes(self, classes: Array, n_threads: int) -> "Stream":
        """This stream, with classes that may have no rows yet."""
        blank = no_rows(self.n_features, self.per_class, classes)
        return self.extended(Stream(blank, self.names), n_threads)


def _added(before: Moments, added: Moments, n_threads: int) -> Moments:
    if not len(before.classes) and before.per_class == added.per_class:
        return added
    return merge(before, added, n_threads)

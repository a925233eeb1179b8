"""Sums of outer products on threads. The kernels cut them up and add them in a fixed order."""

from mmap import mmap

import numpy as np

from lda_fast import _kernels
from lda_fast._common import Floats
from lda_fast._kernels.core import Batch, Rows, Workers, fill_lower_triangles
from lda_fast._runtime.progress import Advance
from lda_fast._runtime.threads import stop_if_abandoned


def workers_for(rows: Rows, n_threads: int, advance: Advance = None) -> Workers:
    def report(n_rows: int) -> None:
        """Python code, so that Ctrl-C is seen here too."""
        stop_if_abandoned()
        if advance is not None and n_rows:
            advance(n_rows)

    owner: object = rows.owner
    while isinstance(owner, np.ndarray):
        owner = owner.base
    may_reorder = not isinstance(owner, mmap)  # a file may not fit in memory
    return Workers(_kernels.tables(), _kernels.integer_table(), n_threads, may_reorder, report)


def add_outer_products(scatter: Floats, vectors: Floats, n_threads: int) -> None:
    """scatter += vectors' vectors, in the upper triangle."""
    if vectors.size:
        batch = Batch(Rows.of_matrix(vectors), None, 1, None)
        batch.add_outer_products(scatter, workers_for(batch.rows, n_threads))


def symmetric(upper: Floats) -> Floats:
    """Whole matrices from their upper triangles."""
    whole = np.array(upper, np.float64, order="C")
    fill_lower_triangles(whole)
    return whole

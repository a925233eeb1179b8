"""A row's few best classes and their scores, without a column for every class."""

from numbers import Integral

import numpy as np

from lda_fast._common import Array
from lda_fast._core.predictor import Classifier, Method
from lda_fast._core.scoring import score_table
from lda_fast._input import Table, renumbered, table_like
from lda_fast._kernels.core import LARGEST_FLOAT32_INDEX
from lda_fast._kernels.tuning import UNCHECKED_BYTES
from lda_fast._runtime.machine import require_memory
from lda_fast._runtime.progress import Advance


def check_top(n: object, n_classes: int) -> int:
    if isinstance(n, bool) or not isinstance(n, Integral):
        raise TypeError(f"n is {n!r}. Give a whole number of classes, from 1 to {n_classes}.")
    if not 1 <= int(n) <= n_classes:
        raise ValueError(f"n is {n}, and the model has {n_classes} classes. Give 1 to {n_classes}.")
    return int(n)


def _split(classifier: Classifier, n: int, ranked: Array) -> tuple[Array, Array]:
    """From the kernel's scores and columns to n labels and scores a row."""
    n_ranked = ranked.shape[1] // 2
    indices, scores = np.empty((len(ranked), n), np.intp), np.empty((len(ranked), n), ranked.dtype)
    indices[:, :n_ranked] = classifier.active[ranked[:, n_ranked:].astype(np.intp)]
    scores[:, :n_ranked] = ranked[:, :n_ranked]
    if n > n_ranked:  # the classes without a prior come last
        left_out = np.delete(np.arange(len(classifier.classes)), classifier.active)
        indices[:, n_ranked:], scores[:, n_ranked:] = left_out[: n - n_ranked], -np.inf
    return classifier.classes[indices], scores


def _split_bytes(classifier: Classifier, n: int) -> int:
    """What a row takes while it is split: the kernel's two numbers, an index, and the results."""
    return n * (32 + classifier.classes.itemsize)


def _needs_float64(classifier: Classifier) -> bool:
    # A shared term nearly cancels an outlying row's scores, so only their sum may be rounded.
    return len(classifier.active) > LARGEST_FLOAT32_INDEX or classifier.shared_term is not None


def quick_top(
    classifier: Classifier, n: int, X: object, n_threads: object
) -> tuple[Array, Array] | None:
    """As `Scorer.quick`: the result for a sound ndarray that is not large, and otherwise None."""
    if type(X) is not np.ndarray or _needs_float64(classifier):
        return None
    if X.size * _split_bytes(classifier, n) > UNCHECKED_BYTES * classifier.features.n_features:
        return None
    scorer = classifier.scorer(Method.PREDICT_TOP).keeping(min(n, len(classifier.active)))
    ranked = scorer.quick(X, n_threads)
    return None if ranked is None else _split(classifier, n, ranked)


def top(
    classifier: Classifier, n: int, table: Table, n_threads: int, advance: Advance = None
) -> tuple[Array, Array]:
    classifier.features.check(table)
    scorer = classifier.scorer(Method.PREDICT_TOP).keeping(min(n, len(classifier.active)))
    shared_term, shape = classifier.shared_term, (table.n_rows, n)
    dtypes = classifier.classes.dtype, np.dtype(np.float32 if table.float32 else np.float64)
    blocks = table.blocks(_split_bytes(classifier, n) / 8)
    held = max(map(len, blocks), default=0)
    # Each thread that has rows keeps two numbers a place, for a tile of up to 64 rows.
    temporary = held * _split_bytes(classifier, n) + min(n_threads, held // 8 + 1) * 1024 * n
    require_memory(
        (table.n_rows * n * sum(dtype.itemsize for dtype in dtypes) + temporary) // 8,
        lambda: f"A result of the best {n:,} classes for each of {table.n_rows:,} rows",
        "Pass fewer rows at a time, or a smaller n.",
    )
    labels, scores = (np.empty(shape, dtype) for dtype in dtypes)
    for block in blocks:
        part = table_like(table, table.read(block.start, block.stop), len(block))
        part.float32 = table.float32 and not _needs_float64(classifier)
        with renumbered(block.__getitem__):
            ranked = score_table(scorer, part, n_threads, advance)
            if shared_term is not None:
                ranked[:, : scorer.width // 2] += score_table(shared_term, part, n_threads)
        rows = slice(block.start, block.stop)
        labels[rows], scores[rows] = _split(classifier, n, ranked)
    return labels, scores


def top_part(classifier: Classifier, n: int, part: int, table: Table) -> Array:
    """The labels (0) or the scores (1) of one of Dask's chunks."""
    return top(classifier, n, table, 1)[part]

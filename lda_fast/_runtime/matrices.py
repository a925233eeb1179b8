"""Large matrix work in parts, which threads share and between which Ctrl-C is seen.

The shapes alone fix the parts and the order in which they are added, so the results are the same
on any number of threads. Functions that take no number of threads use what `with_blas` allows.
"""

from collections.abc import Callable

import numpy as np

from lda_fast._common import Floats, spans
from lda_fast._kernels.tuning import (
    ENOUGH_PRODUCT_BLOCKS,
    MULTIPLY_ADD_SECONDS,
    NUMPY_PART_VALUES,
    NUMPY_VALUE_SECONDS,
    PRODUCT_DEPTH,
    PRODUCT_SIDE,
)
from lda_fast._runtime.threads import allowed_threads, run_tasks


def _slices(total: int, size: int) -> list[slice]:
    return [slice(part.start, part.stop) for part in spans(total, size)]


def _in_parts(work: Callable[[slice], object], count: int, size: int, n_threads: int) -> None:
    """Call `work` on slices that cover `count` rows or columns, each of `size` values."""
    if count * size <= 2 * NUMPY_PART_VALUES:
        work(slice(0, count))
    else:
        parts = _slices(count, max(NUMPY_PART_VALUES // size, 1))
        run_tasks(work, parts, n_threads, count * size * NUMPY_VALUE_SECONDS)


def _in_strips(work: Callable[[slice], object], matrix: Floats, n_threads: int) -> None:
    """Strips of columns are 4 kB wide or more, however tall: memory serves narrow ones slowly."""
    _in_parts(work, matrix.shape[1], min(len(matrix), NUMPY_PART_VALUES // 512), n_threads)


def add_to(total: Floats, term: Floats, n_threads: int) -> None:
    def add(part: slice) -> None:
        np.add(total[part], term[part], out=total[part])

    _in_parts(add, len(total), total.shape[1], n_threads)


def stacked(matrices: list[Floats], n_threads: int) -> Floats:
    """One under another."""
    result = np.empty((sum(map(len, matrices)), matrices[0].shape[1]))

    def copy(part: slice) -> None:
        np.concatenate([matrix[:, part] for matrix in matrices], out=result[:, part])

    _in_strips(copy, result, n_threads)
    return result


def column_squares(matrix: Floats, n_threads: int) -> Floats:
    """Each column's sum of squares."""
    squares = np.empty(matrix.shape[1])

    def add_up(part: slice) -> None:
        np.einsum("rd,rd->d", matrix[:, part], matrix[:, part], out=squares[part])

    _in_strips(add_up, matrix, n_threads)
    return squares


def for_rows(work: Callable[[slice], object], matrix: Floats) -> None:
    """Call `work` on slices that cover the rows of a matrix."""
    _in_parts(work, len(matrix), matrix.shape[1], allowed_threads.get())


def scaled(rows: Floats, factors: Floats | float, out: Floats | None = None) -> Floats:
    """rows * factors in C order, given a factor for each column, or an (n, 1) for the rows."""
    if rows.size <= 2 * NUMPY_PART_VALUES:
        return np.multiply(rows, factors, out=out, order="C")
    result = np.empty(rows.shape) if out is None else out
    spread = np.broadcast_to(factors, rows.shape)
    for_rows(lambda part: np.multiply(rows[part], spread[part], out=result[part]), rows)
    return result


def product(left: Floats, right: Floats, upper: bool = False) -> Floats:
    """left @ right. With `upper`, only the upper triangle of the result is sure to be filled in."""
    (n_rows, depth), n_columns = left.shape, right.shape[1]
    # With few rows, reading the right side takes as long as 16 rows would.
    work = max(n_rows, 16) * depth * max(n_columns, 16)
    if work <= 2 * PRODUCT_SIDE**3 or not n_rows * n_columns:
        return left @ right
    height = min(max(n_rows, 16), PRODUCT_SIDE)
    width = PRODUCT_SIDE if upper else max(PRODUCT_SIDE**3 // (height * depth), PRODUCT_SIDE)
    blocks = [
        (down, across)
        for down in _slices(n_rows, PRODUCT_SIDE)
        for across in _slices(n_columns, width)
        if not upper or across.start >= down.start
    ]
    inner = _slices(depth, depth if len(blocks) >= ENOUGH_PRODUCT_BLOCKS else PRODUCT_DEPTH)
    result = np.zeros((n_rows, n_columns))

    def multiply(task: tuple[slice, slice, slice]) -> Floats:
        down, across, span = task
        out = None if span.start else result[down, across]
        return np.matmul(left[down, span], right[span, across], out=out)

    def add(task: tuple[slice, slice, slice], term: Floats) -> None:
        if task[2].start:
            result[task[:2]] += term

    tasks = [(*block, span) for span in inner for block in blocks]
    seconds = work * MULTIPLY_ADD_SECONDS
    run_tasks(multiply, tasks, allowed_threads.get(), seconds, add if len(inner) > 1 else None)
    return result

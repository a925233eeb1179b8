"""What a stack's models make of rows with leading axes."""

import math
from typing import Any

import numpy as np

from lda_fast._common import Array, Floats, quietly
from lda_fast._input import StackedRows, broadcast_stacks, naming, places, positions
from lda_fast._predictors.many import has_short_tables, score_tables_by_models
from lda_fast._predictors.predictor import Method
from lda_fast._runtime.machine import require_memory
from lda_fast._runtime.progress import progress
from lda_fast._selection.stack_members import Members
from lda_fast._solvers.many import StackedSolution


def _allocate(method: Method, size: int, rows: StackedRows, classes: Array) -> Array:
    k = len(classes)
    one_a_row = method is Method.PREDICT or (method is Method.DECISION_FUNCTION and k == 2)
    shape = (size, rows.n_rows) if one_a_row else (size, rows.n_rows, k)
    dtype = np.intp if method is Method.PREDICT else np.float32 if rows.first.float32 else float
    # Indices are then turned into labels, or compared with them.
    item_bytes = np.dtype(dtype).itemsize + max(classes.itemsize, 9) * (method is Method.PREDICT)
    require_memory(
        8 * size + math.prod(shape) * item_bytes // 8,
        lambda: f"A result for {size:,} pairs of a model and {rows.n_rows:,} rows",
        "Pass fewer rows at a time, or slice the stack.",
    )
    return np.empty(shape, dtype)


def results(members: Members, method: Method, X: Any, n_threads: int, verbose: bool) -> Array:
    """The method's results, with labels as indices into the classes."""
    _, settings, classes, columns, own_shape, _ = members.common
    rows = StackedRows(X, columns.names)
    columns.check(rows.first)
    shape = broadcast_stacks(stack=own_shape, X=rows.shape)
    out = _allocate(method, math.prod(shape), rows, classes)
    solution = members.solution(n_threads, verbose)
    models, tables = places(own_shape, shape), places(rows.shape, shape)
    with progress(len(out) * rows.n_rows, verbose) as advance:
        left = np.arange(len(out) if out.size else 0)
        if solution is not None and out.size and has_short_tables(rows, len(classes)):
            pairs = models, tables, shape
            left = score_tables_by_models(
                solution, settings.costs, method, rows, pairs, out, n_threads, advance
            )
        for pair in left.tolist():
            with naming(pair, shape):
                predictor = members.predictor(models[pair], method, n_threads)
                result = predictor.apply(method, rows.table(tables[pair]), n_threads, advance)
            out[pair] = positions(result, classes) if method is Method.PREDICT else result
    return out.reshape(shape + out.shape[1:])


@quietly
def linear_terms(solution: StackedSolution) -> tuple[Floats, Floats]:
    """Each model's `coef_` and `intercept_`."""
    centre, weights, bias, _ = solution
    if bias.shape[1] == 2:
        weights, bias = np.diff(weights, axis=1), np.diff(bias, axis=1)
    return weights, bias - np.einsum("mkd,md->mk", weights, centre)

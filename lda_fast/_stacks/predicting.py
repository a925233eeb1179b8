"""What a stack's models make of rows with leading axes, and how well they do."""

import math
from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from lda_fast import _kernels
from lda_fast._common import Array, Floats, Indices, Shape, numbered, quietly, spans
from lda_fast._core.model import Model
from lda_fast._core.predictor import Method, Predictor
from lda_fast._input import check_same_family, positions
from lda_fast._kernels.core import (
    Finish,
    Metric,
    ModelScorer,
    Rows,
    StackedLinear,
    StackedSource,
    score_models,
    score_results,
)
from lda_fast._kernels.tuning import (
    CONVERTED_VALUES,
    MOST_SCATTERED_VALUES,
    MOST_STACKED_PRODUCTS,
    PACKING_ROWS,
)
from lda_fast._runtime.machine import require_memory
from lda_fast._runtime.progress import Advance, progress
from lda_fast._runtime.threads import rounds
from lda_fast._stacks.fitting import Stacked, model_at
from lda_fast._stacks.input import StackedRows, broadcast_stacks, labels_and_weights, naming, places
from lda_fast._stacks.scores import ModelScore, Scoring, check_classes, method_for
from lda_fast._stacks.solving import StackedSolution, solve_stack

FINISHES = {
    Method.PREDICT: Finish.LABEL,
    Method.PREDICT_PROBA: Finish.PROBABILITY,
    Method.PREDICT_LOG_PROBA: Finish.LOG_PROBABILITY,
    Method.DECISION_FUNCTION: Finish.VALUES,
}


def room_for_results(method: Method, size: int, rows: StackedRows, classes: Array) -> Array:
    """For so many models' results on as many rows as these, with labels as indices."""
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


def _predictor(stack: Stacked, place: int, n_threads: int) -> Predictor:
    if place not in stack.predictors:
        predictor = model_at(stack, place).predictor(Method.PREDICT, n_threads)
        stack.predictors.setdefault(place, predictor)
    return stack.predictors[place]


def stack_results(
    stack: Stacked, method: Method, rows: StackedRows, n_threads: int, verbose: bool
) -> Array:
    """The method's results, with labels as indices into the classes."""
    classes, features, own_shape = stack.classes, stack.features, stack.shape
    features.check(rows.first)
    shape = broadcast_stacks(stack=own_shape, X=rows.shape)
    out = room_for_results(method, math.prod(shape), rows, classes)
    solution = solve_stack(stack, n_threads, verbose)
    models, tables = places(own_shape, shape), places(rows.shape, shape)
    with progress(len(out) * rows.n_rows, verbose) as advance:
        left = numbered(len(out) if out.size else 0)
        is_short = rows.n_rows * rows.n_features * (len(classes) + 8) < MOST_STACKED_PRODUCTS
        if solution is not None and out.size and is_short:
            pairs = models, tables, shape
            left = _score_side_by_side(
                solution, stack.settings.costs, method, rows, pairs, out, n_threads, advance
            )
        for pair in left.tolist():
            with naming(pair, shape):
                predictor = _predictor(stack, models.item(pair), n_threads)
                result = predictor.apply(method, rows.table(tables[pair]), n_threads, advance)
            out[pair] = positions(result, classes) if method is Method.PREDICT else result
    return out.reshape(shape + out.shape[1:])


@quietly
def linear_terms(solution: StackedSolution) -> tuple[Floats, Floats]:
    """Each model's `coef_` and `intercept_`."""
    centre, weights, bias, *_ = solution
    if bias.shape[1] == 2:
        weights, bias = np.diff(weights, axis=1), np.diff(bias, axis=1)
    return weights, bias - np.einsum("mkd,md->mk", weights, centre)


def _groups(
    tables: Indices, rows: StackedRows, shape: Shape
) -> Iterator[tuple[Indices, StackedSource, Indices]]:
    """Some of the pairs, their matrices as the kernels read them, and which is each one's."""
    n_readers, first = len(tables) // rows.size, rows.first
    if rows.source is not None and not (
        rows.source.is_scattered
        and (n_readers - 1) * first.n_rows * first.n_features > MOST_SCATTERED_VALUES
    ):
        yield numbered(len(tables)), rows.source, tables
        return
    if rows.source is not None and rows.size * first.n_rows * first.n_features < CONVERTED_VALUES:
        yield numbered(len(tables)), rows.source.copy(), tables
        return
    for table, pairs in enumerate(tables.argsort(kind="stable").reshape(rows.size, -1)):
        with naming(pairs[0], shape):
            matrix = rows.table(table).rows(range(first.n_rows))
        yield pairs, StackedSource(Rows.of_matrix(matrix.copy())), 0 * pairs


def _score_side_by_side(
    solution: StackedSolution,
    costs: Floats | None,
    method: Method,
    rows: StackedRows,
    pairs: tuple[Indices, Indices, Shape],
    out: Array,
    n_threads: int,
    advance: Advance,
) -> Indices:
    """Fill `out` for pairs of a model and a table, with labels as indices into the classes.

    Returns the pairs that are left to an ordinary predictor, to score or to refuse.
    """
    models, tables, shape = pairs
    linear, k, kernels = StackedLinear(solution), solution.bias.shape[1], _kernels.tables()[0]
    costs, scorer, undone = costs if method is Method.PREDICT else None, None, []
    for group, source, matrices in _groups(tables, rows, shape):
        scorer = scorer or ModelScorer(
            FINISHES[method], k, source.first, kernels, costs, out.dtype == np.float32
        )
        seconds = (rows.n_rows + PACKING_ROWS) * scorer.row_seconds
        for some in rounds(len(group), seconds, n_threads):
            own = group[some.start : some.stop]
            jobs = np.column_stack(
                [models[own], matrices[some.start : some.stop], own * rows.n_rows]
            )
            left = score_models(scorer, linear, source, jobs, out, len(own) * seconds, n_threads)
            undone.append(own[left])
            if advance is not None:
                advance((len(own) - len(left)) * rows.n_rows)
    return np.sort(np.concatenate(undone))


def stack_scores(
    stack: Stacked, model: Model, scoring: Scoring, X: Any, y: Any, sample_weight: Any
) -> Floats:
    """In the shape that the leading axes of all the arguments make with the stack's."""
    classes, rows, n_threads = stack.classes, StackedRows(X, stack.features.names), model._threads()
    check_classes(scoring, classes)
    own_shape, n = broadcast_stacks(stack=stack.shape, X=rows.shape), rows.n_rows
    labels, codes, given, shape = labels_and_weights(y, sample_weight, n, predictions=own_shape)
    weights = np.ones(n) if given is None else given
    if not (totals := np.broadcast_to(weights.sum(axis=-1), shape)).all():
        with naming(int(totals.argmin()), shape):
            raise ValueError("There is nothing to score: no row has a weight above zero.")
    if len(labels):
        check_same_family(classes, labels, numbers_alike=True)
    require_memory(5 * totals.size, lambda: f"Scoring {totals.size:,} times", "Slice the stack.")
    shapes, scores = (own_shape, codes.shape[:-1], weights.shape[:-1]), np.empty(totals.size)
    if not scores.size:
        return scores.reshape(shape)
    jobs = np.column_stack([places(each, shape) for each in shapes])
    codes, weights = codes.reshape(-1, n), weights.reshape(-1, n)
    if isinstance(scoring, ModelScore):
        solve_stack(stack, n_threads, model.verbose)
        models, tables = places(stack.shape, shape).tolist(), places(rows.shape, shape).tolist()
        for place, (_, vector, weighting) in enumerate(jobs.tolist()):
            with naming(place, shape):
                one, own = (
                    model._holding(model_at(stack, models[place])),
                    None if given is None else weights[weighting],
                )
                scores[place] = scoring.of(
                    one, rows.item(tables[place]), labels[codes[vector]], own
                )
        return scores.reshape(shape)[()]
    method = cast(Method, method_for(scoring))
    results = stack_results(stack, method, rows, n_threads, model.verbose)
    results = results.reshape(-1, *results.shape[len(own_shape) :])
    if isinstance(scoring, Metric):
        known = positions(labels, classes)
        known[known < 0] = len(classes) + np.arange(np.count_nonzero(known < 0))
        codes = known.astype(np.intc)[codes]
        for span in spans(len(jobs), max(CONVERTED_VALUES // results[0].size, n_threads)):
            part = slice(span.start, span.stop)
            used, jobs[part, 0] = np.unique(jobs[part, 0], return_inverse=True)
            scores[part] = score_results(
                scoring, results[used], codes, weights, len(classes), jobs[part], n_threads
            )
    else:
        scores[:] = [scoring(labels[codes[vector]], results[pair]) for pair, vector, _ in jobs]
    return scores.reshape(shape)[()]

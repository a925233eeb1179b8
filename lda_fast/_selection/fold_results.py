"""Solving each fold's training set for each candidate, and predicting its test rows."""

import threading
from collections.abc import Iterator
from functools import partial
from itertools import islice
from operator import call
from typing import NamedTuple

import numpy as np

from lda_fast._common import Array, Floats, Indices
from lda_fast._estimators.state import State
from lda_fast._files.contents import Kind, Results
from lda_fast._input import renumbered, subsets
from lda_fast._kernels.tuning import FOLD_ROUND_VALUES, STATE_VALUES
from lda_fast._predictors.linear import needs_distances
from lda_fast._predictors.predictor import Columns, Method, Predictor
from lda_fast._runtime.blas import with_blas
from lda_fast._runtime.machine import require_memory
from lda_fast._runtime.threads import run_tasks
from lda_fast._selection.fold_sums import LabelledRows
from lda_fast._selection.folds import Fold
from lda_fast._solvers.linear import solve_each
from lda_fast._solvers.problem import blas_work
from lda_fast._solvers.settings import Settings
from lda_fast._sums.stream import Stream


class _Task(NamedTuple):
    """The candidates that are solved together on one fold."""

    fold: int
    stream: Stream
    settings: list[Settings]


class _Size(NamedTuple):
    """Of one candidate's model."""

    n_factorisations: int
    n_weights: int


def _size(kind: Kind, k: int, d: int) -> _Size:
    if kind is Kind.QDA:
        return _Size(k, k * d * d)
    n_pairs = k * (k - 1) // 2
    return _Size(n_pairs, n_pairs * d) if kind is Kind.PAIRWISE else _Size(1, k * d)


def _solved(kind: type[State], task: _Task, n_threads: int) -> list[Predictor]:
    """One for each candidate. They predict class indices, which compare quickly."""
    _, stream, settings = task
    results = [Results()]
    if len(settings) > 1:
        problem = kind.of(settings[0], stream).problem(n_threads)
        results = [
            Results(solution, solver.projection(n_threads) if needs_distances(solution) else None)
            for solver, solution in solve_each(
                problem, [each.shrinkage for each in settings], n_threads
            )
        ]
    indices = np.arange(len(stream.classes), dtype=np.intc)
    columns = Columns(stream.n_features, stream.names, kind.KIND)
    return [
        kind(each, indices, columns, stream, results=own).predictor(Method.PREDICT, n_threads)
        for each, own in zip(settings, results, strict=True)
    ]


def _unsolvable(task: _Task, error: ValueError) -> ValueError:
    tried = task.settings[0]
    values = f" with pooling {tried.pooling} and shrinkage {tried.shrinkage}"
    return ValueError(
        f"Cannot fit the training set of fold {task.fold}"
        f"{'' if tried.pooling is None else values}. {error}"
    )


def _on_test_rows(
    fits: list[Predictor], method: Method, rows: LabelledRows, test: Indices
) -> list[Array]:
    """Each fit's result, from one reading of the rows."""
    order = test.argsort(kind="stable")
    parts: list[list[Array]] = [[] for _ in fits]
    for _, numbers, subset in subsets(rows.table, [test[order]]):
        with renumbered(numbers.item):
            for fit, own in zip(fits, parts, strict=True):
                own.append(fit.apply(method, subset, rows.n_threads))
    places = order.argsort()
    return [np.concatenate(own)[places] for own in parts]


def fold_results(
    kind: type[State],
    settings: list[Settings],
    rows: LabelledRows,
    folds: list[Fold],
    method: Method,
) -> Iterator[tuple[int, Array, Floats]]:
    """A fold's number, the result on its test rows, and each class's weight in its training set.

    They come under each of the settings, for each fold that has two classes to train on.
    """
    k, d = len(rows.classes), rows.table.n_features
    # Only LDA's amounts of shrinkage share a factorisation.
    together = [settings] if kind.KIND is Kind.LDA else [[each] for each in settings]
    n_results = len(together[0]) * max(len(fold.test) for fold in folds)
    result_values = n_results * (1 if method is Method.PREDICT else k)
    require_memory(
        2 * result_values,
        lambda: "Holding a fold's results",
        "Use more folds, or fewer shrinkage values.",
    )
    size = _size(kind.KIND, k, d)
    sum_values = d * d * (k if kind.PER_CLASS else 2)
    task_values = (
        result_values + len(together[0]) * (3 * size.n_weights + STATE_VALUES) + sum_values
    )
    round_size = max(FOLD_ROUND_VALUES // task_values, rows.n_threads)
    streams = enumerate(rows.training_streams(folds))
    tasks = (
        _Task(number, stream, own)
        for number, stream in streams
        if k < 2 or np.count_nonzero(stream.settled.counts) > 1
        for own in together
    )
    while batch := list(islice(tasks, round_size)):
        solving = size.n_factorisations * blas_work(batch[0].stream.settled)
        work = len(batch) * (solving + n_results * size.n_weights)
        # Yield outside `with_blas`, on the caller's thread, since `scoring` is the user's code.
        done = _run_round(kind, batch, rows, folds, method, work)
        for task, results in zip(batch, done, strict=True):
            yield from ((task.fold, result, task.stream.settled.counts) for result in results)


def _run_round(
    kind: type[State],
    tasks: list[_Task],
    rows: LabelledRows,
    folds: list[Fold],
    method: Method,
    work: float,
) -> list[list[Array]]:
    locks = [threading.Lock() for _ in tasks]
    solved: dict[int, list[Predictor]] = {}
    results: list[list[Array]] = [[] for _ in tasks]

    def solve(index: int) -> list[Predictor]:
        with locks[index]:
            if index not in solved:
                try:
                    solved[index] = _solved(kind, tasks[index], rows.n_threads)
                except ValueError as error:
                    raise _unsolvable(tasks[index], error) from None
            return solved[index]

    def evaluate(index: int) -> None:
        results[index] = _on_test_rows(solve(index), method, rows, folds[tasks[index].fold].test)

    # The short steps come last, so that threads end together though the tasks are odd in number.
    steps = [partial(step, index) for step in (solve, evaluate) for index in range(len(tasks))]
    with_blas(lambda: run_tasks(call, steps, rows.n_threads, 1e-10 * work), work)
    return results

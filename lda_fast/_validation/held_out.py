"""The loop over folds: it solves each candidate on each training set, and runs it on the rest."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import groupby, islice
from operator import call
from typing import Any, NamedTuple

import numpy as np

from lda_fast._common import Array, Indices
from lda_fast._core.fitted import Description, Fitted
from lda_fast._core.predictor import Method, Predictor
from lda_fast._core.settings import Settings
from lda_fast._input import Features, renumbered, subsets
from lda_fast._kernels.tuning import FOLD_ROUND_VALUES, NUMPY_PART_VALUES, STATE_VALUES
from lda_fast._runtime.blas import with_blas
from lda_fast._runtime.machine import available_memory, require_memory
from lda_fast._runtime.threads import run_tasks
from lda_fast._sums.stream import Stream
from lda_fast._validation.fold_sums import LabelledRows

Refusal = ValueError | MemoryError


class Training(NamedTuple):
    """A fold's sums, and the rows to try its models on."""

    fold: int
    sums: Stream
    test: Indices


class Outcome(NamedTuple):
    """Of one candidate in one fold. Its classes are the indices of the real ones."""

    candidate: int
    training: Training
    fit: Fitted[Any]
    result: Array | Refusal | None


def held_out(
    description: Description,
    settings: list[Settings],
    rows: LabelledRows,
    trainings: Iterable[Training],
    method: Method | None,
    most_tested: int,
) -> Iterator[Outcome]:
    """In the order of the folds, and within each in that of the settings."""
    k, d = len(rows.classes), rows.table.n_features
    # Candidates of one covariance may share its factorisation. Others are tasks of their own.
    # Small ones at least share the reading of the rows.
    shares = description.n_systems(k) == 1 or description.n_values(k, d) < NUMPY_PART_VALUES
    key = (lambda at: settings[at].has_one_unit) if shares else None
    together = [list(group) for _, group in groupby(range(len(settings)), key)]
    size = max(map(len, together))
    n_results = size * most_tested
    result_values = n_results * (1 if method is Method.PREDICT else k)
    require_memory(
        2 * result_values,
        lambda: "Holding a fold's results",
        "Use more folds, or fewer shrinkage values.",
    )
    model_values = description.n_values(k, d)
    sum_values = d * d * (k if description.per_class else 2)
    task_values = result_values + size * (model_values + STATE_VALUES) + sum_values
    round_size = FOLD_ROUND_VALUES // task_values
    if round_size < rows.n_threads:
        round_size = max(int(min(rows.n_threads, available_memory() / 8 / task_values)), 1)
    indices = np.arange(k, dtype=np.intc)  # which compare more quickly than labels
    features = Features(d, rows.table.names, description.name)
    tasks = (
        [
            Outcome(at, own, Fitted(description, settings[at], indices, features, own.sums), None)
            for at in group
        ]
        for own in trainings
        for group in together
    )
    while batch := list(islice(tasks, round_size)):
        solving = description.n_systems(k) * description.work(batch[0][0].training.sums.settled)
        work = len(batch) * (solving + n_results * model_values / 4)
        _run_round(batch, rows, method, work)
        # Outside `with_blas`, and on the caller's thread, since the user's code may score them.
        while batch:
            yield from batch.pop(0)


def _solved(task: list[Outcome], method: Method | None, n_threads: int) -> dict[int, Predictor]:
    """By place in the task. One that cannot be solved gets its refusal as its result."""
    predictors = {}
    with suppress(ValueError, MemoryError):  # each then finds its own
        task[0].fit.description.solve_together([each.fit for each in task], n_threads)
    for place, each in enumerate(task):
        try:
            predictors[place] = each.fit.predictor(method or Method.PREDICT, n_threads)
        except (ValueError, MemoryError) as refusal:
            task[place] = each._replace(result=refusal.with_traceback(None))
    return predictors


def _predict(
    task: list[Outcome], predictors: dict[int, Predictor], method: Method, rows: LabelledRows
) -> None:
    """Fill in the results, from one reading of the rows."""
    test = task[0].training.test
    order = test.argsort(kind="stable")
    parts: dict[int, list[Array]] = {place: [] for place in predictors}
    for _, numbers, subset in subsets(rows.table, [test[order]]):
        with renumbered(numbers.item):
            for place, predictor in predictors.items():
                parts[place].append(predictor.apply(method, subset, rows.n_threads))
    places = order.argsort()
    for place in predictors:
        task[place] = task[place]._replace(result=np.concatenate(parts.pop(place))[places])


def _run_round(
    tasks: list[list[Outcome]], rows: LabelledRows, method: Method | None, work: float
) -> None:
    locks = [threading.Lock() for _ in tasks]
    solved: dict[int, dict[int, Predictor]] = {}

    def solve(index: int) -> dict[int, Predictor]:
        with locks[index]:
            if index not in solved:
                solved[index] = _solved(tasks[index], method, rows.n_threads)
            return solved[index]

    def predict(index: int) -> None:
        if method is not None and (predictors := solve(index)):
            _predict(tasks[index], predictors, method, rows)

    # The short steps come last, so that threads end together though the tasks are odd in number.
    steps = [partial(step, index) for step in (solve, predict) for index in range(len(tasks))]
    with_blas(lambda: run_tasks(call, steps, rows.n_threads, 1e-10 * work), work)

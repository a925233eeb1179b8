"""Cross-validating each model of a stack: side by side in a kernel, or else one by one."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from lda_fast import _kernels
from lda_fast._common import Array, Floats, Indices, Shape, numbered
from lda_fast._core.predictor import Method
from lda_fast._kernels.core import Finish, Metric, ModelScorer, Rows, StackedSource
from lda_fast._kernels.tuning import (
    COPIED_SEARCH_VALUES,
    FOLD_PRODUCT_SECONDS,
    FOLD_VALUE_SECONDS,
    LABEL_FOLD_VALUES,
    LONGEST_MODEL_SECONDS,
    SERIAL_BLAS_WORK,
)
from lda_fast._runtime.blas import lapack, with_blas
from lda_fast._runtime.machine import require_memory
from lda_fast._runtime.progress import progress
from lda_fast._runtime.threads import rounds
from lda_fast._stacks.input import StackedRows, naming
from lda_fast._stacks.predicting import FINISHES, room_for_results
from lda_fast._stacks.scores import Scoring, method_for
from lda_fast._stacks.solving import kernel_settings, model_seconds
from lda_fast._sums.covariance import stays_factored
from lda_fast._validation.labellings import Jobs, Labellings, LabelReader
from lda_fast._validation.trials import Candidates, Trials

if TYPE_CHECKING:
    from lda_fast._kernels.lapack import FoldLoop

Parts = Iterable[tuple[Labellings, Jobs]]


def stacked_scores(candidates: Candidates, scoring: Scoring, reader: LabelReader) -> Floats:
    """Of shape (..., candidates, folds)."""
    size, n_settings = math.prod(reader.shape), len(candidates.settings)
    require_memory(
        size * (n_settings * (3 * reader.n_folds // 2 + 3) + 3),  # with their means and the best
        lambda: f"Scoring {size:,} models on {reader.n_folds:,} folds",
        "Cross-validate fewer at a time, by slicing the leading axes.",
    )
    scores = np.empty((size, n_settings, reader.n_folds))
    _fill(scores, candidates, scoring, reader.X, reader.shape, reader.parts(), None)
    return scores.reshape(*reader.shape, *scores.shape[1:])


def stacked_results(
    candidates: Candidates,
    method: Method,
    X: StackedRows,
    shape: Shape,
    parts: Parts,
    classes: Array,
) -> Array:
    """Of the tested rows, in shape (..., rows) or (..., rows, k), with labels as indices."""
    results = room_for_results(method, math.prod(shape), X, classes)
    _fill(results, candidates, method, X, shape, parts, classes)
    return results.reshape(shape + results.shape[1:])


def _fill(
    out: Array,
    candidates: Candidates,
    wanted: Scoring | Method,
    X: StackedRows,
    shape: Shape,
    parts: Parts,
    classes: Array | None,
) -> None:
    n_threads, verbose = candidates.model._threads(), candidates.model.verbose
    is_lone = not shape  # which shows its progress by rows
    with progress(len(out), verbose and not is_lone, "models") as advance:
        for labellings, jobs in parts:
            left = np.ones(len(jobs.places), bool)
            has_all = classes is None or len(classes) == len(labellings.classes)
            for models, found in (
                _side_by_side(candidates, wanted, X, labellings, jobs) if has_all else ()
            ):
                out[jobs.places[models]], left[models] = found.reshape(-1, *out.shape[1:]), False
                if advance is not None:
                    advance(len(models))
            for place, matrix, vector in sorted(np.column_stack(jobs)[left].tolist()):
                with naming(place, shape):
                    trials = Trials(X, matrix, labellings, vector, n_threads, classes)
                    if isinstance(wanted, Method):
                        trials.predict(candidates, wanted, out[place], verbose and is_lone)
                    else:
                        out[place] = trials.scores(candidates, wanted, verbose and is_lone)
                if advance is not None:
                    advance(1)


def _side_by_side(
    candidates: Candidates,
    wanted: Scoring | Method,
    X: StackedRows,
    labellings: Labellings,
    jobs: Jobs,
) -> Iterator[tuple[Indices, Array]]:
    """The models that the kernel can do, and a row of scores or results for each."""
    n_folds, n, k, d = labellings.n_folds, X.n_rows, len(labellings.classes), X.n_features
    candidate_seconds = model_seconds(k, d) + FOLD_VALUE_SECONDS * n * k / n_folds
    seconds = n_folds * (
        len(candidates.settings) * candidate_seconds
        + n * d * (FOLD_VALUE_SECONDS + FOLD_PRODUCT_SECONDS * d)
    )
    is_large = n * d > COPIED_SEARCH_VALUES or n * n_folds > LABEL_FOLD_VALUES
    if seconds > LONGEST_MODEL_SECONDS or is_large or stays_factored(n, d, 1):
        return
    if (loop := _fold_loop(candidates, wanted, labellings, d, X.first.float32)) is None:
        return
    n_threads = candidates.model._threads()
    for source, models, matrices in _sources(X, jobs.matrices):
        pairs = np.column_stack([matrices, jobs.vectors[models]])
        for span in rounds(len(pairs), seconds, n_threads):
            part = slice(span.start, span.stop)
            run = partial(loop.run, source, pairs[part], len(span) * seconds, n_threads)
            found, undone = with_blas(run, SERIAL_BLAS_WORK)
            # Python refuses a model that has no score in any fold.
            done = np.count_nonzero(~np.isnan(found), axis=1) > 0
            done[undone] = False
            yield (
                models[part][done],
                found[done].view(np.intp if wanted is Method.PREDICT else float),
            )


def _sources(X: StackedRows, matrices: Indices) -> Iterator[tuple[StackedSource, Indices, Indices]]:
    """What the kernel can read, the models that use it, and each one's matrix in it."""
    if X.source is not None:
        yield X.source, numbered(len(matrices)), matrices
        return
    for models in np.split(numbered(len(matrices)), np.flatnonzero(np.diff(matrices)) + 1):
        with suppress(ValueError, TypeError):  # the model is then refused with its index
            table = X.table(matrices.item(models[0]))
            if table.float32 == X.first.float32:
                yield StackedSource(table.rows(range(X.n_rows))), models, np.zeros_like(models)


def _fold_loop(
    candidates: Candidates, wanted: Scoring | Method, labellings: Labellings, d: int, float32: bool
) -> "FoldLoop | None":
    """None if the kernel cannot score these models."""
    classes, codes, weights, *_ = labellings
    metric, k = wanted if isinstance(wanted, Metric) else None, len(classes)
    method = wanted if metric is None else method_for(metric)
    if not (
        candidates.description.side_by_side and isinstance(method, Method) and method in FINISHES
    ):
        return None
    train, test = labellings.times_used()
    if k < 2 or (metric is Metric.ROC_AUC and k > 2) or not train.dtype == test.dtype == np.uint8:
        return None
    try:
        settings = [kernel_settings(each, classes, d, float32) for each in candidates.settings]
    except ValueError:  # priors and costs may yet suit the classes that each model trains on
        return None
    if not all(settings):
        return None
    finish, tables = FINISHES[method], _kernels.tables()
    like = Rows.of_matrix(np.empty((int(test[0, 0].sum()), d)))
    costs = candidates.settings[0].costs if finish is Finish.LABEL else None
    scorer = ModelScorer(finish, k, like, tables[0], costs)
    return lapack.FoldLoop(
        list(filter(None, settings)),
        scorer,
        metric,
        float32,
        *(codes, weights, train, test, tables, _kernels.integer_table()),
    )

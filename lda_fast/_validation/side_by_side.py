"""Cross-validating each model of a stack: side by side in a kernel, or else one by one."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from lda_fast import _kernels
from lda_fast._common import Floats, Indices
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
from lda_fast._stacks.solving import kernel_settings, model_seconds
from lda_fast._sums.covariance import stays_factored
from lda_fast._validation.labellings import Jobs, Labellings, LabelReader
from lda_fast._validation.trials import Trials

if TYPE_CHECKING:
    from lda_fast._kernels.lapack import FoldLoop


_FINISHES = {Metric.ROC_AUC: Finish.VALUES, Metric.NEG_LOG_LOSS: Finish.PROBABILITY}


def stacked_scores(trials: Trials, reader: LabelReader, verbose: bool) -> Floats:
    """Of shape (..., settings, folds)."""
    size, n_settings = math.prod(reader.shape), len(trials.settings)
    require_memory(
        size * (n_settings * (3 * reader.n_folds // 2 + 3) + 3),  # with their means and the best
        lambda: f"Scoring {size:,} models on {reader.n_folds:,} folds",
        "Cross-validate fewer at a time, by slicing the leading axes.",
    )
    scores = np.empty((size, n_settings, reader.n_folds))
    is_lone = not reader.shape  # which shows its progress by rows
    with progress(size, verbose and not is_lone, "models") as advance:
        for labellings, jobs in reader:
            left = np.ones(len(jobs.places), bool)
            for models, found in _side_by_side(trials, reader.X, labellings, jobs):
                scores[jobs.places[models]] = found
                left[models] = np.isnan(found).all(axis=(1, 2))
                if advance is not None:
                    advance(len(models) - int(left[models].sum()))
            for place, matrix, vector in sorted(np.column_stack(jobs)[left].tolist()):
                with naming(place, reader.shape):
                    scores[place] = trials.scores(
                        reader.X.table(matrix), labellings, vector, verbose and is_lone
                    )
                if advance is not None:
                    advance(1)
    return scores.reshape(*reader.shape, *scores.shape[1:])


def _side_by_side(
    trials: Trials, X: StackedRows, labellings: Labellings, jobs: Jobs
) -> Iterator[tuple[Indices, Floats]]:
    """Some models and their scores. One that has only NaN is left to Python."""
    n_folds, n, k, d = labellings.n_folds, X.n_rows, len(labellings.classes), X.n_features
    candidate_seconds = model_seconds(k, d) + FOLD_VALUE_SECONDS * n * k / n_folds
    seconds = n_folds * (
        len(trials.settings) * candidate_seconds
        + n * d * (FOLD_VALUE_SECONDS + FOLD_PRODUCT_SECONDS * d)
    )
    is_large = n * d > COPIED_SEARCH_VALUES or n * n_folds > LABEL_FOLD_VALUES
    if seconds > LONGEST_MODEL_SECONDS or is_large or stays_factored(n, d, 1):
        return
    if (loop := _fold_loop(trials, labellings, d, X.first.float32)) is None:
        return
    for source, models, matrices in _sources(X, jobs.matrices):
        pairs = np.column_stack([matrices, jobs.vectors[models]])
        for span in rounds(len(pairs), seconds, trials.n_threads):
            part = slice(span.start, span.stop)
            run = partial(loop.run, source, pairs[part], len(span) * seconds, trials.n_threads)
            yield models[part], with_blas(run, SERIAL_BLAS_WORK)


def _sources(X: StackedRows, matrices: Indices) -> Iterator[tuple[StackedSource, Indices, Indices]]:
    """What the kernel can read, the models that use it, and each one's matrix in it."""
    if X.source is not None:
        yield X.source, np.arange(len(matrices)), matrices
        return
    for models in np.split(np.arange(len(matrices)), np.flatnonzero(np.diff(matrices)) + 1):
        with suppress(ValueError, TypeError):  # the model is then refused with its index
            table = X.table(matrices.item(models[0]))
            if table.float32 == X.first.float32:
                yield StackedSource(table.rows(range(X.n_rows))), models, np.zeros_like(models)


def _fold_loop(trials: Trials, labellings: Labellings, d: int, float32: bool) -> "FoldLoop | None":
    """None if the kernel cannot score these models."""
    classes, codes, weights, *_ = labellings
    metric, k = trials.scoring, len(classes)
    if not (trials.description.side_by_side and isinstance(metric, Metric)):
        return None
    train, test = labellings.times_used()
    if k < 2 or (metric is Metric.ROC_AUC and k > 2) or not train.dtype == test.dtype == np.uint8:
        return None
    try:
        candidates = [kernel_settings(each, classes, d, float32) for each in trials.settings]
    except ValueError:  # priors and costs may yet suit the classes that each model trains on
        return None
    if not all(candidates):
        return None
    finish, tables = _FINISHES.get(metric, Finish.LABEL), _kernels.tables()
    like = Rows.of_matrix(np.empty((int(test[0, 0].sum()), d)))
    costs = trials.settings[0].costs if finish is Finish.LABEL else None
    scorer = ModelScorer(finish, k, like, tables[0], costs)
    return lapack.FoldLoop(
        list(filter(None, candidates)),
        scorer,
        metric,
        float32,
        *(codes, weights, train, test, tables, _kernels.integer_table()),
    )

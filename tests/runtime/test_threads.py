"""When helper threads take part, and that they change nothing."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from agreement import answers, assert_identical
from datasets import clouds
from patience import HANG_SECONDS

from lda_fast import LDA, PairwiseLDA
from lda_fast._kernels import core
from lda_fast._runtime.threads import _Job, run_tasks


def until_helped(call):
    """Repeat a call until a helper has done part of one. On a busy machine it may come too late."""
    before, deadline = core.count_helped_ranges(), time.monotonic() + HANG_SECONDS
    while core.count_helped_ranges() == before:
        assert time.monotonic() < deadline, "no helper took part"
        call()


def assert_answers(model, rows, expected):
    assert_identical(answers(model, rows), expected)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(
    ("make", "n_features", "n_classes"),
    [
        (LDA, 700, 530),
        (lambda **options: LDA(costs=1 + np.tri(300) - 2 * np.eye(300), **options), 900, 300),
        (PairwiseLDA, 150, 65),
    ],
)
def test_few_rows_against_large_weights_get_the_bits_of_one_thread(
    instruction_set, make, n_features, n_classes, dtype
):
    X, y = clouds(3 * n_classes, n_features, n_classes)
    X = (X / 8).astype(dtype)
    model = make(n_threads=1, shrinkage=0.9).fit(X, y)
    whole = answers(model, X[:130])
    for n_threads in (2, 3):
        model.set_params(n_threads=n_threads)
        for n_rows in (2, 19, 47, 130):
            expected = {name: result[:n_rows] for name, result in whole.items()}
            for rows in (X[:n_rows], np.asfortranarray(X[:n_rows])):
                assert_answers(model, rows, expected)
        until_helped(partial(assert_answers, model, X[:130], whole))


@pytest.mark.parametrize("n_rows", [40, 30_000])
def test_the_first_bad_value_is_named_whichever_thread_meets_it(n_rows):
    n_features = 600 if n_rows == 40 else 20
    X, y = clouds(1500, n_features, 500)
    model, rows = LDA(n_threads=3).fit(X, y), np.resize(X, (n_rows, n_features))

    def refuse():
        with pytest.raises(ValueError, match=f"row {row}, column 7"):
            model.predict(rows)

    for row in (n_rows - 1, n_rows // 2, 0):
        rows[row, 7] = np.nan
        until_helped(refuse)


def test_callers_that_compete_for_the_helpers_get_their_own_answers():
    X, y = clouds(6000, 40, 9)
    model = LDA(n_threads=1).fit(X, y)
    expected = model.predict_proba(X)
    model.set_params(n_threads=3)

    def call_often(seed):
        for start, count in np.random.default_rng(seed).integers(1, 3000, (300, 2)):
            rows = slice(start, start + count)
            assert np.array_equal(model.predict_proba(X[rows]), expected[rows])

    with ThreadPoolExecutor(4) as callers:
        until_helped(lambda: list(callers.map(call_often, range(4))))


def test_one_thread_means_no_helper():
    X, y = clouds(30_000, 40, 9)
    before = core.count_helped_ranges()
    answers(LDA(n_threads=1).fit(X, y), X)
    assert core.count_helped_ranges() == before


@pytest.mark.parametrize("n_threads", [2, 5])
def test_tasks_run_side_by_side_and_are_collected_in_order(n_threads):
    everyone, collected, lead = threading.Barrier(n_threads, timeout=HANG_SECONDS), [], []

    def work(task):
        if task < n_threads:
            everyone.wait()  # passes only if each of these has a thread of its own
        lead.append(task - len(collected))
        time.sleep(0.002 * (task % 37 == 0))  # lets the others get as far ahead as they may
        return -task

    run_tasks(work, range(500), n_threads, 1.0, lambda *pair: collected.append(pair))
    assert collected == [(task, -task) for task in range(500)]
    assert max(lead) < 2 * n_threads  # or results would pile up behind a slow task


@pytest.mark.parametrize("collect", [None, lambda task, result: None], ids=["plain", "collected"])
def test_an_error_on_a_helper_stops_the_job_and_reaches_the_caller(collect, monkeypatch):
    caller, both, begun = threading.get_ident(), threading.Barrier(2, timeout=HANG_SECONDS), []
    stop, stopped = _Job.stop, threading.Event()
    monkeypatch.setattr(_Job, "stop", lambda job: (stop(job), stopped.set()))

    def work(task):
        begun.append(task)
        if task < 2:
            both.wait()
        if threading.get_ident() != caller:
            raise OSError("unreadable")
        assert stopped.wait(HANG_SECONDS)

    with pytest.raises(OSError, match="unreadable"):
        run_tasks(work, range(1000), 2, 1.0, collect)
    assert sorted(begun) == [0, 1]

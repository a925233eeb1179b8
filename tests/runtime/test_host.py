"""Good manners inside another program: nothing half done, nothing shared, nothing left behind."""

import gc
import os
import sys
import threading
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from types import SimpleNamespace

import numpy as np
import pytest
from agreement import answers, assert_identical, fitted_arrays, row_methods
from datasets import clouds
from models import MODELS
from threadpoolctl import threadpool_info, threadpool_limits

from lda_fast import Scatter
from lda_fast._core.problem import Problem
from lda_fast._core.settings import Rule, Settings
from lda_fast._core.whiten import whitener_for
from lda_fast._input import as_table
from lda_fast._runtime import threads
from lda_fast._sums.accumulate import accumulate
from lda_fast._sums.moments import merge

X, y = clouds(300, 6, 4)
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX signals")


@pytest.fixture(scope="module", autouse=True)
def blas_threads():
    """Lift the suite's limit on BLAS, which would hide what these tests look for."""


# Nothing half done


class FailingStore:
    """Many rows, of which the last cannot be read."""

    shape, dtype = (3_000_000, 6), np.dtype(np.float64)

    def __init__(self, error):
        self.error = error

    def __getitem__(self, key):
        rows = range(self.shape[0])[key]
        if rows.stop == self.shape[0]:
            raise self.error
        return np.resize(X, (len(rows), 6))


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_a_read_that_fails_late_leaves_the_object_as_it_was(model_class, error):
    labels = np.resize(np.uint8([0, 1, 9]), FailingStore.shape[0])
    model, scatter = model_class().fit(X, y), Scatter(per_class=True).update(X, y)
    for train in (model.fit, model.partial_fit, scatter.update):
        with pytest.raises(error):
            train(FailingStore(error), labels)
    # Learning more brings out damage that a cached solution would hide.
    expected = answers(model_class().fit(X, y).partial_fit(X + 1, y), X)
    assert_identical(answers(model.partial_fit(X + 1, y), X), expected)
    untouched = Scatter(per_class=True).update(X, y)
    untouched.update(X + 1, y)
    assert np.array_equal(scatter.update(X + 1, y).class_scatter, untouched.class_scatter)


@posix_only
@pytest.mark.parametrize("n_threads", [1, 2])
def test_ctrl_c_stops_a_long_call_and_changes_nothing(run_script, n_threads):
    printed = run_script(f"""
        import signal
        from contextlib import nullcontext
        from types import SimpleNamespace
        from threadpoolctl import threadpool_info
        from lda_fast._input import as_table
        from lda_fast._runtime import progress, threads

        signal.signal(signal.SIGINT, signal.default_int_handler)
        rows, labels = np.random.default_rng(0).normal(size=(900, 512)), np.arange(900) % 12
        endless = np.broadcast_to(rows[0], (5_000_000, 512))
        endless_labels = np.resize(np.uint8([0, 1, 2]), len(endless))
        models = [kind(shrinkage=0.5, n_threads={n_threads}).fit(rows, labels) for kind in MODELS]
        scatter = Scatter(n_threads={n_threads}).update(rows, labels)

        def state():
            return (
                [model.predict(rows[:40]).tobytes() for model in models],
                [model.predict_proba(rows[:40]).tobytes() for model in models],
                [model.scatter_.within.tobytes() for model in models],
                scatter.within.tobytes(),
                [library["num_threads"] for library in threadpool_info()],
            )

        def press_once_rows_are_done():
            if done:
                pressed_after.append(sum(done))
                signal.raise_signal(signal.SIGINT)

        # A call tells its progress bar of the rows that it has done, and looks at this flag
        # wherever it can see a signal.
        before, done, pressed_after = state(), [], []
        progress._SILENT = nullcontext(done.append)
        threads.abandoned.set(SimpleNamespace(is_set=press_once_rows_are_done))

        def interrupt(method, *arguments):
            try:
                method(endless, *arguments)
            except KeyboardInterrupt:
                assert pressed_after == [sum(done)], (method, pressed_after, done)
                assert sum(done) < len(endless) / 5, (method, done)
                n_rows = sum(done)
                done.clear(), pressed_after.clear()
                print("stopped")
                return n_rows

        interrupt(scatter.update, endless_labels)
        for model in models:
            interrupt(model.fit, endless_labels)
            interrupt(model.partial_fit, endless_labels)
            n_rows = interrupt(model.predict)
            if hasattr(type(model), "covariances_"):  # A whole block of its rows takes too long.
                assert n_rows < len(as_table(endless).blocks()[0]), (model, n_rows)
        threads.abandoned.set(None)
        print(state() == before)
    """)
    assert printed == ["stopped"] * (1 + 3 * len(MODELS)) + ["True"]


@posix_only
@pytest.mark.parametrize("n_threads", [1, 2])
@pytest.mark.parametrize("aside", [False, True], ids=["by_the_caller", "aside"])
def test_ctrl_c_stops_a_long_solve_and_changes_nothing(run_script, n_threads, aside):
    printed = run_script(f"""
        import os, signal
        from threadpoolctl import threadpool_info
        from lda_fast._runtime import blas
        from lda_fast._runtime.threads import _Job, abandoned
        from lda_fast._models.pairwise.solver import PairwiseSolver

        signal.signal(signal.SIGINT, signal.default_int_handler)
        model = PairwiseLDA(n_threads={n_threads}).fit(X[:500], y[:500])

        def state():
            blas_threads = [library["num_threads"] for library in threadpool_info()]
            return model.predict_proba(X[:500]).tobytes(), blas_threads

        def stall_until_the_caller_gives_up(_, pairs, *results):
            begun.append(pairs)
            if pairs is begun[0]:
                os.kill(os.getpid(), signal.SIGINT)
            assert (abandoned.get() if {aside} else stopped).wait(HANG_SECONDS)

        before, begun, stop, stopped = state(), [], _Job.stop, threading.Event()
        _Job.stop = lambda job: (stop(job), stopped.set())
        PairwiseSolver.solve = stall_until_the_caller_gives_up
        if {aside}:
            blas.SERIAL_BLAS_WORK = blas.LONG_BLAS_WORK = 0
        try:
            model.fit(X, np.arange(len(X)) % 300)
        except KeyboardInterrupt:
            join_solves()
            print(state() == before, len(begun), sum(map(len, begun)))
    """)
    unchanged, n_tasks, n_pairs = printed
    assert unchanged == "True"
    assert 1 <= int(n_tasks) <= n_threads
    assert int(n_pairs) < 450  # A hundredth of them all.


@pytest.mark.parametrize("step", ["accumulate", "spread", "merge", "solve"])
def test_each_step_of_a_wide_fit_can_be_interrupted_midway(step):
    rows, labels = np.tile(X[:100], (1, 20_000)), y[:100]
    moments = accumulate(as_table(rows), labels, None, False, 1)
    if step != "spread":
        moments.check_range(None)
    call = {
        "accumulate": lambda: accumulate(as_table(rows), labels, None, False, 1),
        "spread": lambda: moments.check_range(None),
        "merge": lambda: merge(moments, moments, 1),
        "solve": lambda: whitener_for(Problem(moments, Settings()).system(1), Rule.IF_NEEDED, 1),
    }[step]
    # Ctrl-C is seen wherever this flag is looked at. It goes up at the third look.
    context, looks = copy_context(), iter([False, False, True])
    context.run(threads.abandoned.set, SimpleNamespace(is_set=lambda: next(looks)))
    with pytest.raises(KeyboardInterrupt):
        context.run(call)


# Nothing shared


def test_fitted_attributes_are_read_only(model_class, learn):
    model, scatter = learn(model_class(), X, y), Scatter(per_class=True).update(X, y)
    moments = ("classes", "counts", "means", "within", "between", "total", "class_scatter")
    assert {"classes_", "priors_", "means_"} <= fitted_arrays(model).keys()
    for subject, names in [(model, fitted_arrays(model)), (scatter, moments)]:
        for name in names:
            assert not getattr(subject, name).flags.writeable, name
            with pytest.raises(AttributeError):
                setattr(subject, name, getattr(subject, name).copy())


@pytest.mark.parametrize("shape", [(300, 6), (20, 400)], ids=["tall", "wide"])
def test_changing_the_callers_arrays_does_not_change_the_model(model_class, learn, shape):
    def arguments():
        rows, labels = clouds(*shape, 4)
        return rows, labels, np.linspace(1, 2, len(rows)), np.arange(1, 5) / 10, 1 - np.eye(4)

    def fitted(rows, labels, weights, priors, costs):
        return learn(model_class(priors=priors, costs=costs), rows, labels, weights)

    given, rows = arguments(), arguments()[0]
    model = fitted(*given)
    for array, original in zip(given, arguments(), strict=True):
        assert np.array_equal(array, original)
        array[...] = array[::-1] * 2  # Before anything that is solved lazily has been asked for.
    assert_identical(answers(model, rows), answers(fitted(*arguments()), rows))


def test_changing_a_scatter_does_not_change_the_model_or_the_reverse(model_class):
    scatter = Scatter(per_class=True).update(X, y)
    model, other = model_class().fit_scatter(scatter), model_class().fit_scatter(scatter)
    other.partial_fit(X + 3, y)
    assert scatter.counts.sum() == 300
    scatter.update(X + 3, y)
    model.scatter_.update(X + 3, y)
    assert model.scatter_.counts.sum() == 300
    untouched = model_class().fit_scatter(Scatter(per_class=True).update(X, y))
    assert_identical(answers(model, X), answers(untouched, X))


@pytest.mark.parametrize("n_rows", [1, 300])
def test_results_belong_to_the_caller(model_class, n_rows):
    model = model_class().fit(X, y)
    expected = {name: result.copy() for name, result in answers(model, X[:n_rows]).items()}
    held = answers(model, X[:n_rows])
    answers(model, X[:n_rows] + 1)
    assert_identical(held, expected)
    for result in held.values():
        result[...] = 3
    if hasattr(model, "boundary"):
        with suppress(ValueError):  # Read-only is as good as a copy.
            model.boundary(0, 1)[0][...] = 3
    assert_identical(answers(model, X[:n_rows]), expected)
    assert_identical(fitted_arrays(model), fitted_arrays(model_class().fit(X, y)))


def test_predicting_leaves_the_estimator_alone(model_class, learn):
    model = learn(model_class(), X, y)
    before = dict(vars(model))
    answers(model, X), fitted_arrays(model)
    assert vars(model).keys() == before.keys()
    assert all(vars(model)[name] is value for name, value in before.items())


def test_the_input_is_not_kept_alive(model_class):
    rows, labels = np.tile(X, (200, 10)), np.tile(y, 200)
    model = model_class(n_threads=3).fit(rows, labels)
    model.predict(rows)
    watched = weakref.ref(rows), weakref.ref(labels)
    del rows, labels
    gc.collect()
    assert all(reference() is None for reference in watched)


# Threads and processes


@pytest.fixture
def eager_switching():
    """Make threads take turns far more often, so that a race shows in a short test."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def test_threads_see_the_old_model_or_the_new_during_refits(model_class, eager_switching):
    versions = [(X, y), (2 - X, np.array(["a", "b", "c"])[y % 3])]
    expected = [answers(model_class().fit(*version), X) for version in versions]
    model, done = model_class().fit(X, y), threading.Event()

    def predict_until_done(n_rows):
        while not done.is_set():
            for name in row_methods(model):
                result = getattr(model, name)(X[:n_rows])
                assert any(np.array_equal(result, whole[name][:n_rows]) for whole in expected)

    with ThreadPoolExecutor(3) as pool:
        readers = [pool.submit(predict_until_done, n_rows) for n_rows in (1, 40, 300)]
        try:
            for turn in range(60):
                model.fit(*versions[turn % 2])
        finally:
            done.set()
        for reader in readers:
            reader.result()


def test_threads_may_all_ask_first_for_what_is_solved_lazily(model_class, eager_switching):
    expected = answers(model_class().partial_fit(X, y), X)
    with ThreadPoolExecutor(4) as pool:
        for _ in range(10):
            for result in pool.map(answers, [model_class().partial_fit(X, y)] * 4, [X] * 4):
                assert_identical(result, expected)


def test_threads_that_fit_at_once_agree_and_leave_blas_as_it_was(model_class):
    rows, labels = clouds(6000, 130, 4)

    def fit_and_predict(_):
        return answers(model_class(n_threads=2).fit(rows, labels), rows)

    expected, before = fit_and_predict(None), threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(fit_and_predict, range(8)):
            assert_identical(result, expected)
    assert threadpool_info() == before


def blas_thread_counts():
    return {item["num_threads"] for item in threadpool_info() if item["user_api"] == "blas"}


def test_the_host_can_still_limit_blas_from_any_thread(model_class):
    # threadpoolctl obeys only the first thread that sets a limit, until that thread lets go.
    rows, labels = clouds(600, 130, 4)

    def fit_under_a_limit():
        with threadpool_limits(3, user_api="blas"):
            model_class().fit(rows, labels)
            return blas_thread_counts()

    model_class().fit(rows, labels)
    before = blas_thread_counts()
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(fit_under_a_limit).result() <= {3}
    assert fit_under_a_limit() <= {3}
    assert blas_thread_counts() == before


@posix_only
def test_a_child_forked_while_other_threads_work(run_script):
    printed = run_script("""
        import os, signal, threading, time
        from threadpoolctl import threadpool_info

        expected, done = work(), threading.Event()
        blas_threads = [library["num_threads"] for library in threadpool_info()]

        def fit_until_done():
            while not done.is_set():
                PairwiseLDA(n_threads=2).fit(X[:500], y[:500]).predict(X[:1])

        thread = threading.Thread(target=fit_until_done)
        thread.start()
        for _ in range(4):
            time.sleep(0.01)  # Only to vary the moment: any must do.
            child = os.fork()
            if child == 0:
                signal.alarm(HANG_SECONDS)  # A hung child must not outlive the test.
                right = work() == expected
                kept = [library["num_threads"] for library in threadpool_info()] == blas_threads
                os._exit((not right) + 2 * (not kept))
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        done.set()
        thread.join()
    """)
    assert printed == ["0"] * 4


@pytest.mark.parametrize("method", [pytest.param("fork", marks=posix_only), "spawn"])
def test_multiprocessing(run_script, method):
    printed = run_script(f"""
        import multiprocessing

        if __name__ == "__main__":
            expected = work()
            with multiprocessing.get_context("{method}").Pool(2) as pool:
                print(pool.map_async(work, range(2)).get(HANG_SECONDS) == [expected] * 2)
    """)
    assert printed == ["True"]


def test_joblib(run_script):
    pytest.importorskip("joblib")
    printed = run_script("""
        from joblib import Parallel, delayed

        expected = work()
        for backend in ("threading", "loky"):
            results = Parallel(2, backend=backend)(delayed(work)() for _ in range(2))
            print(np.allclose(results, [expected] * 2, rtol=1e-12))
    """)
    assert printed == ["True"] * 2


@pytest.mark.parametrize("warm", [True, False], ids=["pool_running", "first_use"])
def test_at_interpreter_exit(run_script, warm):
    printed = run_script(f"""
        import atexit

        atexit.register(lambda: print(work() == work()))
        if {warm}:
            work()
    """)
    assert printed == ["True"]


def test_threads_that_outlive_the_main_one(run_script):
    printed = run_script("""
        import threading

        expected, model = work(), LDA(n_threads=3).fit(X, y)

        def work_after_the_main_thread():
            threading.main_thread().join()
            print(work() == expected)

        def predict_forever():
            while True:
                model.predict(X)

        threading.Thread(target=work_after_the_main_thread).start()
        threading.Thread(target=predict_forever, daemon=True).start()
    """)
    assert printed == ["True"]


# Nothing left behind


def use_awkward_data(model_class):
    """Take the paths on which logarithms, divisions and exponentials leave their range."""
    awkward = np.column_stack([X, np.zeros(300), y, X[:, 0]])
    for options in ({}, {"shrinkage": None}, {"priors": [0, 0, 0.5, 0.5], "costs": 1 - np.eye(4)}):
        model = model_class(**options).fit(awkward, y)
        answers(model, awkward * 100), answers(model, awkward.astype(np.float32))
        fitted_arrays(model)
    for model in (
        model_class().partial_fit(X, y, classes=range(6)),
        model_class().fit(np.zeros((300, 6)), y),
        model_class().fit(X, np.r_[7, 8, y[2:]]),
    ):
        answers(model, X), fitted_arrays(model)
    with pytest.raises(ValueError, match="row"):
        model.partial_fit(X + np.inf, y)


def test_silence(model_class, capfd):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        use_awkward_data(model_class)
    assert capfd.readouterr() == ("", "")


def test_a_host_that_traps_floating_point_errors(model_class):
    with np.errstate(all="raise"):
        use_awkward_data(model_class)
        assert set(np.geterr().values()) == {"raise"}


def test_subnormal_numbers_and_rounding_are_left_alone(model_class, instruction_set):
    use_awkward_data(model_class)
    smallest_normal, half_step = sys.float_info.min, sys.float_info.epsilon / 2
    assert smallest_normal / 4 * 4 == smallest_normal
    assert (1 + half_step, 1 + 1.5 * half_step) == (1, 1 + 2 * half_step)


def test_the_global_random_state_is_left_alone(model_class):
    before = np.random.get_state()
    use_awkward_data(model_class)
    np.testing.assert_equal(np.random.get_state(), before)


@pytest.mark.parametrize("n_calls", [5_000, pytest.param(100_000, marks=pytest.mark.slow)])
def test_many_calls_leak_neither_memory_nor_threads(run_script, n_calls):
    pytest.importorskip("psutil")
    printed = run_script(f"""
        import gc, sys
        import psutil

        rows, labels = X[:40, :5].copy(), y[:40]
        bad = np.where(np.arange(5) == 3, np.nan, rows)
        pooled, pairwise = LDA().fit(rows, labels), PairwiseLDA().fit(rows, labels)
        calls = [
            lambda: pooled.predict(rows[:1]),
            lambda: pooled.predict_proba(rows),
            lambda: pooled.transform(rows),
            lambda: pairwise.predict(rows),
            lambda: pooled.fit(rows, labels),
            lambda: pairwise.partial_fit(rows, labels),
            lambda: pooled.predict(bad),
            lambda: pairwise.votes(bad[:1]),
            lambda: pooled.partial_fit(bad, labels),
            lambda: pooled.predict(rows[:, :4]),
        ]

        def usage_after(n_calls):
            for index in range(n_calls):
                if index % 2500 == 0:
                    work()
                try:
                    calls[index % len(calls)]()
                except ValueError:
                    pass
            gc.collect()
            process = psutil.Process()
            return np.array([
                process.memory_info().rss,
                sys.getallocatedblocks(),
                sys.getrefcount(rows) + sys.getrefcount(bad),
                process.num_threads(),
            ])

        before = usage_after(2501)
        print(*usage_after({n_calls}) - before)
    """)
    resident_bytes, objects, references, threads = map(int, printed)
    # The address sanitizer holds freed memory back on purpose.
    assert resident_bytes < 10e6 or "asan" in os.environ.get("LD_PRELOAD", "")
    assert objects < 400
    assert (references, threads) == (0, 0)


def test_lone_rows_and_small_batches_start_no_thread(run_script):
    printed = run_script("""
        import threading

        rows = np.random.default_rng(0).random((600, 256))
        models = [
            kind(n_threads=1).fit(rows, np.arange(600) % 10).set_params(n_threads=4)
            for kind in MODELS
            if hasattr(kind, "boundary")  # For the others, 32 rows are enough work to share.
        ]
        join_solves()
        huge = LDA.from_weights(np.resize(rows, (9000, 256)), np.zeros(9000), np.arange(9000))
        huge.set_params(n_threads=4)
        for _ in range(300):
            huge.predict(rows[:1])
            for model in models:
                for n_rows in (1, 8, 32):
                    model.predict(rows[:n_rows])
                    model.predict_proba(rows[:n_rows])
                    model.decision_function(rows[:n_rows])
        print(threading.active_count())
        huge.predict(rows)
        print(threading.active_count())
    """)
    assert printed == ["1", "4"]


def test_threads_that_are_not_real_are_done_without(run_script):
    printed = run_script("""
        import threading

        serial = [kind(n_threads=1) for kind in MODELS]
        expected = [float(model.fit(X, y).predict_proba(X)[:, 0].sum()) for model in serial]
        threading.Thread.start = threading.Thread.run  # on the caller's own, as under gevent
        print(work() == expected)
    """)
    assert printed == ["True"]

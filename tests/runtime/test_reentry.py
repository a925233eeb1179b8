"""Calls at awkward moments: from signal handlers and finalisers, or at a fork, exit or refit."""

import os

import pytest
from models import MODELS

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX signals")


@posix_only
def test_a_signal_handler_may_solve_and_save_in_the_middle_of_any_call(run_script, tmp_path):
    printed = run_script(f"""
        import signal

        model, other = LDA(n_threads=3).fit(X, y), LDA(n_threads=3)
        expected, agreed = other.fit(X[:5000], y[:5000]).coef_, []

        def checkpoint(*_):
            model.save({str(tmp_path / "model.npz")!r})
            agreed.append(np.array_equal(other.fit(X[:5000], y[:5000]).coef_, expected))
            # The timer only varies the moment. Unending, it would starve a slow machine.
            if len(agreed) < 100:
                signal.setitimer(signal.ITIMER_REAL, 0.001)

        signal.signal(signal.SIGALRM, checkpoint)
        signal.setitimer(signal.ITIMER_REAL, 0.001)
        n_rows = len(X)
        while len(agreed) < 100:
            for size in (10, 10, 10, 9000):
                model.partial_fit(X[:size], y[:size]).predict(X[:size])
                n_rows += size
        print(all(agreed), model.scatter_.counts.sum() == n_rows)
    """)
    assert printed == ["True"] * 2


def test_a_finaliser_may_fit_on_whichever_thread_collects_it(run_script):
    printed = run_script("""
        import gc

        def fit(n_rows):
            return LDA(n_threads=3).fit(X[:n_rows], y[:n_rows]).coef_

        expected, agreed = {n_rows: fit(n_rows) for n_rows in (3000, 9000)}, []

        class Garbage:
            def __init__(self):
                self.cycle = self

            def __del__(self):
                if len(agreed) < 150:
                    agreed.append(np.array_equal(fit(3000), expected[3000]))
                    Garbage()

        gc.collect()
        gc.freeze()  # so that a full collection is quick
        gc.set_threshold(7, 1, 1)
        Garbage()
        while len(agreed) < 150:
            assert np.array_equal(fit(9000), expected[9000])
            gc.collect()
        print(all(agreed))
    """)
    assert printed == ["True"]


@pytest.mark.parametrize("n_threads", [1, 3], ids=["first_use", "pool_running"])
def test_a_finaliser_may_use_threads_and_solve_while_the_interpreter_exits(run_script, n_threads):
    printed = run_script(f"""
        import os, threading, time
        from lda_fast._runtime.blas import with_blas

        def serve(n_threads):
            model = LDA(n_threads=n_threads).fit(X, y)
            return with_blas(lambda: model.predict_proba(X).sum(axis=0).tolist(), 1e12)

        class Service:
            def __del__(self):
                os.write(1, str(serve(3) == expected).encode())

        # A daemon thread is ended wherever it is, even in a solve.
        expected, service, meeting = serve({n_threads}), Service(), threading.Barrier(2)
        threading.Thread(target=with_blas, args=(meeting.wait, 1e6), daemon=True).start()
        while not meeting.n_waiting:
            time.sleep(0.001)
    """)
    assert printed == ["True"]


@posix_only
def test_a_child_forked_while_the_first_solve_imports_scipy(run_script):
    printed = run_script("""
        import os, signal, sys, threading

        importing, forking = threading.Event(), threading.Event()

        def hold_the_import(event, arguments):
            if event == "import" and arguments[0].startswith("scipy."):
                importing.set()
                forking.wait()

        sys.addaudithook(hold_the_import)
        threading.Thread(target=work).start()
        importing.wait()
        os.register_at_fork(before=forking.set)  # The last to be registered runs first.
        if (child := os.fork()) == 0:
            signal.alarm(HANG_SECONDS)  # A hung child must not outlive the test.
            work()
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """)
    assert printed == ["0"]


@posix_only
def test_a_child_forked_in_the_middle_of_its_own_call_is_told_to_repeat_it(run_script):
    printed = run_script("""
        import os, signal, threading
        from lda_fast._runtime.threads import run_tasks

        expected, both, children = work(), threading.Barrier(2), []
        forked = threading.Event()

        def task(_):
            both.wait()
            if threading.current_thread() is not threading.main_thread():
                forked.wait()
            elif child := os.fork():
                children.append(child)
                forked.set()
            else:
                signal.alarm(HANG_SECONDS)

        try:
            run_tasks(task, range(2), 2, 1.0)
        except RuntimeError as error:
            os._exit(not ("forked" in str(error) and work() == expected))
        print(os.waitstatus_to_exitcode(os.waitpid(children[0], 0)[1]))
    """)
    assert printed == ["0"]


def test_a_helper_never_waits_for_the_progress_bar(run_script):
    pytest.importorskip("tqdm")
    printed = run_script("""
        import contextlib, io, os, threading
        os.environ["TQDM_MININTERVAL"] = "0"
        from tqdm.auto import tqdm
        from lda_fast._runtime.progress import progress
        from lda_fast._runtime.threads import run_tasks

        both = threading.Barrier(2)
        # The lock is held as when a signal handler runs while another bar is being drawn.
        with contextlib.redirect_stderr(io.StringIO()) as drawn, tqdm.get_lock():
            with progress(2, True) as advance:
                run_tasks(lambda _: (both.wait(), advance(1)), range(2), 2, 1.0)
        print("100%" in drawn.getvalue())
    """)
    assert printed == ["True"]


# Calls that meet a refit


def test_small_batches_from_one_thread_do_not_starve_a_large_one(run_script):
    printed = run_script("""
        import threading

        model, n_fed = LDA().fit(X, y), []

        def feed():
            model.partial_fit(X[:1], y[:1])
            n_fed.append(1)

        class Rows:
            "Each read lets another thread add a row, so the sums always meet a changed model."
            shape, dtype = X.shape, X.dtype

            def __getitem__(self, key):
                (thread := threading.Thread(target=feed)).start()
                thread.join()
                assert len(n_fed) < 100, "the rows are being read again and again"
                return X[key]

        model.partial_fit(Rows(), y)
        print(len(n_fed) > 0, model.scatter_.counts.sum() == 2 * len(X) + len(n_fed))
    """)
    assert printed == ["True"] * 2


@pytest.mark.parametrize(
    ("library", "make", "method"),
    [
        ("pandas", "LDA().set_output(transform='pandas')", "transform"),
        *(("numpy", f"lda_fast.{kind.__name__}()", "predict") for kind in MODELS),
        ("sklearn", "lda_fast.sklearn.LinearDiscriminantAnalysis()", "predict"),
    ],
)
def test_a_refit_at_any_point_of_a_call_mixes_no_models(run_script, library, make, method):
    pytest.importorskip(library)
    printed = run_script(f"""
        import itertools, sys
        {"import lda_fast.sklearn" if library == "sklearn" else ""}

        fits = [(X[:100, :9], y[:100]), (X[:100, :9], 13 - y[:100] % 3)]
        rows, model = X[:40, :9].astype(np.float16), {make}
        answers = [np.array(model.fit(*fit).{method}(rows)).tolist() for fit in fits]

        def refit_in_turn(frame, event, _):
            global countdown
            if "lda_fast" in frame.f_globals.get("__name__", ""):
                countdown -= 1
                if countdown == 0:
                    model.fit(*fits[1])

        seen = set()
        for turn in itertools.count(1):
            countdown = turn
            model.fit(*fits[0]).{method}(rows)
            sys.setprofile(refit_in_turn)
            result = model.{method}(rows)
            sys.setprofile(None)
            seen.add(answers.index(np.array(result).tolist()))
            if countdown > 0:
                break
        print(len(seen))
    """)
    assert printed == ["2"]

"""BLAS has one thread wherever we call it, and the host's number everywhere else.

MKL and OpenMP builds of OpenBLAS count threads for each thread, so run this file with those too.
"""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import scipy.linalg  # noqa: F401  (SciPy may bring a BLAS of its own)
from datasets import clouds
from patience import HANG_SECONDS
from threadpoolctl import ThreadpoolController

from lda_fast import LDA
from lda_fast._runtime.blas import with_blas
from lda_fast._runtime.threads import run_tasks

BLAS = ThreadpoolController().select(user_api="blas")
MODERATE, LONG = 1e6, 1e12


def counts():
    return {library.num_threads for library in BLAS.lib_controllers}


@pytest.fixture(scope="module", autouse=True)
def blas_threads():
    """In place of the suite's limit of one thread, which would hide what these tests look for."""
    with BLAS.limit(limits=2):
        if counts() != {2}:
            pytest.skip("needs a BLAS with threads")
        yield


@pytest.mark.parametrize("work", [MODERATE, LONG])
def test_the_limit_holds_under_one_of_the_hosts_and_is_lifted_after_an_error(work):
    assert with_blas(counts, work) == {1}
    with pytest.raises(ZeroDivisionError):
        with_blas(lambda: 1 / 0, work)
    assert counts() == {2}


def test_helpers_are_limited_too():
    both, seen = threading.Barrier(2, timeout=HANG_SECONDS), []

    def look(_):
        both.wait()
        seen.append(counts())

    with_blas(lambda: run_tasks(look, range(2), 2, 1.0), MODERATE)
    assert seen == [{1}, {1}]
    assert counts() == {2}


def test_the_limit_lasts_until_the_last_user_leaves():
    entered, may_leave = threading.Event(), threading.Event()

    def first_user():
        before = counts()
        with_blas(lambda: (entered.set(), may_leave.wait(HANG_SECONDS)), MODERATE)
        return before

    def outlast_the_first():
        may_leave.set()
        first.result()
        return counts()

    with ThreadPoolExecutor(1) as other:
        first = other.submit(first_user)
        assert entered.wait(HANG_SECONDS)
        assert with_blas(outlast_the_first, MODERATE) == {1}
        assert (counts(), other.submit(counts).result()) == ({2}, first.result())


@pytest.mark.parametrize("work", [MODERATE, LONG])
def test_a_small_solve_does_not_wait_for_a_long_one(work):
    X, y = clouds(600, 130, 4)
    entered, solved = threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as other:
        long = other.submit(with_blas, lambda: entered.set() or solved.wait(HANG_SECONDS), work)
        assert entered.wait(HANG_SECONDS)
        LDA().fit(X, y).predict(X)
        solved.set()
        assert long.result()

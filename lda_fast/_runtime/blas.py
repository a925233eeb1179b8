"""Runs LAPACK and BLAS work on one BLAS thread, in a way that Ctrl-C can interrupt.

OpenBLAS's threads spin for about 100 ms after a call, which starves our pool's threads, and its
results change with their number.
"""

# SciPy 1.18 imports this, which is refused once the interpreter is exiting: a first fit in an
# atexit handler would fail. It also brings in `logging`, whose fork hooks go wrong if they are
# registered while a fork waits for SciPy.
import concurrent.futures.thread  # noqa: F401
import ctypes
import os
import sys
import threading
from collections.abc import Callable
from contextvars import ContextVar, copy_context
from functools import cache, partial
from importlib import import_module
from queue import SimpleQueue
from types import ModuleType
from typing import TYPE_CHECKING, Any

from lda_fast._common import Value, quietly, silenced
from lda_fast._kernels.core import add_library, call_limited, forget_users, start_thread
from lda_fast._kernels.tuning import LONG_BLAS_WORK, SERIAL_BLAS_WORK
from lda_fast._runtime.threads import abandoned, after_fork, allowed_threads, wait_for


def _import_lapack() -> ModuleType:
    import threadpoolctl  # noqa: F401

    return import_module("lda_fast._kernels.lapack")


@cache
def _load_lapack() -> ModuleType:
    # A child that was forked during the import would wait for ever for the module's lock. So a
    # fork first asks for the module too, and thereby waits until it is there.
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_import_lapack)
    return _import_lapack()


if TYPE_CHECKING:
    from lda_fast._kernels import lapack
else:

    class _Deferred:
        """Stands for the LAPACK module, so that SciPy is imported by the first solve."""

        def __getattr__(self, name):
            setattr(self, name, value := getattr(_load_lapack(), name))
            return value

    lapack = _Deferred()

__all__ = ["lapack", "with_blas"]


_held: ContextVar[bool] = ContextVar("held", default=False)


def _thread_functions(library: Any) -> tuple[str, str, bool]:
    """The functions that get and set a library's thread count, and whether it is a thread's own.

    threadpoolctl's own setters will not do. They take a lock, and ignore every thread but the
    first, so the last user to leave could not lift a limit that another had set.
    """
    if library.internal_api == "mkl":
        return "", "MKL_Set_Num_Threads_Local", True
    openmp = library.internal_api == "openblas" and library.threading_layer == "openmp"
    if openmp and sys.platform != "win32":  # Microsoft's OpenMP has one count for the process
        return "omp_get_max_threads", "omp_set_num_threads", True
    # Each library is recognised by its getter, whose name may have a prefix and a suffix.
    getters = [name for name in library.check_symbols if "get_num_threads" in name]
    getter = next((name for name in getters if hasattr(library.dynlib, name)), "")
    return getter, getter.replace("get_num", "set_num"), False


@cache
def _find_libraries() -> None:
    _load_lapack()  # the controller sees only what is loaded
    from threadpoolctl import ThreadpoolController

    for library in ThreadpoolController().select(user_api="blas").lib_controllers:
        *names, per_thread = _thread_functions(library)
        getter, setter = (
            ctypes.cast(getattr(library.dynlib, name, 0), ctypes.c_void_p).value or 0
            for name in names
        )
        if setter:
            add_library(getter, setter, per_thread)


after_fork(forget_users)


@quietly  # which also keeps these variables to a context of their own
def _run_holding(compute: Callable[[], Value], n_threads: int) -> Value:
    _held.set(True)
    allowed_threads.set(n_threads)
    return compute()


def _run_limited(compute: Callable[[], Value], n_threads: int) -> Value:
    _find_libraries()
    return call_limited(partial(_run_holding, compute, n_threads))


def _run_aside(compute: Callable[[], Value], n_threads: int) -> Value:
    """Compute on another thread. If interrupted, leave it to end its current LAPACK call."""
    outcome: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()
    given_up, process = threading.Event(), os.getpid()

    def run() -> None:
        abandoned.set(given_up)
        try:
            outcome.put((_run_limited(compute, n_threads), None))
        except BaseException as error:
            outcome.put((None, error))

    result: Value
    try:
        # Not a daemon, unless its caller is: BLAS frees its buffers when the process exits.
        if not start_thread(partial(copy_context().run, run), "lda_fast-lapack"):
            return _run_limited(compute, n_threads)
        result, error = wait_for(outcome, process)
    finally:
        given_up.set()
    if error is not None:
        raise error
    return result


def with_blas(compute: Callable[[], Value], work: float, n_threads: int = 1) -> Value:
    """Call `compute`, whose largest step does about `work` multiply-adds.

    Of nested calls, the outermost sets the number of threads.
    """
    if _held.get():
        return compute()
    if work < SERIAL_BLAS_WORK:
        return copy_context().run(silenced, compute)
    return (_run_limited if work < LONG_BLAS_WORK else _run_aside)(compute, n_threads)

"""Python tasks on the pool's threads, for work that spends its time outside the GIL."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar, copy_context
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeVar

import numpy as np

from lda_fast._common import Value, spans
from lda_fast._kernels.core import THREAD_LIMIT, count_helpers, forget_helpers, submit
from lda_fast._kernels.tuning import POLL_SECONDS, ROUND_SECONDS
from lda_fast._runtime.machine import available_cpus

Task = TypeVar("Task")

# Read once: starting a Dask cluster rewrites OMP_NUM_THREADS in the client.
DEFAULT_THREADS = available_cpus()
# Set when whoever waited for this work has been interrupted.
abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)
# How many of our own threads a factorisation or a product may use in place of BLAS's.
allowed_threads: ContextVar[int] = ContextVar("allowed_threads", default=1)


def count_threads(n_threads: object) -> int:
    if n_threads is None:
        return DEFAULT_THREADS
    if isinstance(n_threads, bool) or not isinstance(n_threads, int | np.integer) or n_threads < 1:
        raise ValueError(
            f"n_threads is {n_threads!r}. Give a positive integer, or None for every CPU available."
        )
    return min(int(n_threads), THREAD_LIMIT)


def after_fork(renew: Callable[[], None]) -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=renew)


after_fork(forget_helpers)


def wait_for(queue: SimpleQueue[Value], process: int) -> Value:
    """The next item that another thread of that process puts in the queue."""
    while True:
        try:
            return queue.get(timeout=POLL_SECONDS)
        except Empty:
            pass
        if os.getpid() != process:
            raise RuntimeError(
                "This process was forked in the middle of a call to lda_fast, whose threads stayed "
                "with the parent. Nothing has changed: make the call again."
            )


class _Job(Generic[Task, Value]):
    """Tasks that threads claim one at a time, and whose results are collected in order.

    It shares no lock with any other job, and waits only on queues. Those are written in C and are
    safe without the GIL, and Ctrl-C cannot leave one half taken, as it can a Condition.
    """

    def __init__(
        self,
        work: Callable[[Task], Value],
        tasks: Sequence[Task],
        collect: Callable[[Task, Value], None] | None,
        n_helpers: int,
    ) -> None:
        self.parts: Any = (work, tasks, collect, copy_context())
        self.parts[-1].run(allowed_threads.set, 1)  # a task has one thread
        self.process, self.n_tasks, self.n_helpers = os.getpid(), len(tasks), n_helpers
        self.stopped = False
        # A helper joins by taking a vacancy, and then always reports how it ended.
        self.vacancies = [None] * n_helpers
        self.endings: SimpleQueue[BaseException | None] = SimpleQueue()
        self.results: dict[int, Value] = {}
        self.collecting, self.n_collected = threading.Lock(), 0
        # The numbers of the tasks that may start; one beyond the last means that none is left.
        # Results that wait for an earlier one take memory, so only a few may be under way.
        self.ready: SimpleQueue[int] = SimpleQueue()
        self.window = 2 * (n_helpers + 1) if collect else len(tasks) + 1
        for index in range(self.window):
            self.ready.put(index)

    def take_part(self) -> None:
        work, tasks, collect, _ = self.parts
        while (index := wait_for(self.ready, self.process)) < self.n_tasks and not self.stopped:
            stop_if_abandoned()
            if collect:
                self.results[index] = work(tasks[index])
                self.collect_in_order(tasks, collect)
            else:
                work(tasks[index])
        self.ready.put(self.n_tasks)  # for the next thread that asks

    def collect_in_order(
        self, tasks: Sequence[Task], collect: Callable[[Task, Value], None]
    ) -> None:
        """A thread that finds another collecting goes on: that one looks again before it leaves."""
        while self.n_collected in self.results and self.collecting.acquire(blocking=False):
            try:
                if (index := self.n_collected) in self.results:
                    collect(tasks[index], self.results.pop(index))
                    self.n_collected += 1
                    self.ready.put(index + self.window)
            finally:
                self.collecting.release()

    def stop(self) -> None:
        """Let no more tasks start."""
        self.stopped = True
        self.ready.put(self.n_tasks)

    def take_vacancy(self) -> bool:
        try:
            self.vacancies.pop()
        except IndexError:
            return False
        return True

    def help(self) -> None:
        if not self.take_vacancy():
            return
        try:
            self.parts[-1].copy().run(self.take_part)
        except BaseException as error:
            self.stop()
            self.endings.put(error)
        else:
            self.endings.put(None)

    def close(self) -> list[BaseException]:
        """Wait for the helpers that joined, never for one to wake, and return their errors."""
        n_joined = self.n_helpers - sum(self.take_vacancy() for _ in range(self.n_helpers))
        endings = [wait_for(self.endings, self.process) for _ in range(n_joined)]
        self.parts = None  # the pool's queue of callbacks may hold this job a while longer
        return [error for error in endings if error is not None]


def stop_if_abandoned() -> None:
    event = abandoned.get()
    if event is not None and event.is_set():
        raise KeyboardInterrupt


def run_tasks(
    work: Callable[[Task], Value],
    tasks: Sequence[Task],
    n_threads: int,
    seconds: float,
    collect: Callable[[Task, Value], None] | None = None,
) -> None:
    """Run `work` on each task, and pass the results to `collect` in the tasks' order.

    `seconds` is roughly how long all take on one core. The caller takes a share, and sees Ctrl-C
    between tasks, so each should be short.
    """
    n_helpers = count_helpers(seconds, min(n_threads, len(tasks)))
    if not n_helpers:
        for task in tasks:
            stop_if_abandoned()
            result = work(task)
            if collect:
                collect(task, result)
        return
    job = _Job(work, tasks, collect, n_helpers)
    try:
        submit(job.help, n_helpers)
        job.parts[-1].copy().run(job.take_part)
    except BaseException:
        job.stop()
        raise
    finally:
        errors = job.close()
    if errors:
        try:
            raise errors[0]
        finally:
            errors.clear()  # or the traceback's cycle would keep the input alive


def rounds(n_jobs: int, job_seconds: float, n_threads: int) -> Iterator[range]:
    """Ranges of jobs that keep the threads busy for a moment each."""
    for jobs in spans(n_jobs, n_threads * max(int(ROUND_SECONDS / job_seconds), 2)):
        stop_if_abandoned()
        yield jobs

"""How much of a long call cannot be shared, and what that implies for machines with more cores.

Each call is told that it has 64 threads, but no helper is started. The caller then does every
piece of the work itself, cut as it would be for 64, and each shared loop is timed.
"""

import ctypes
import threading
import time
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import lda_fast
from lda_fast._core import scoring
from lda_fast._kernels import core
from lda_fast._runtime import threads
from lda_fast._runtime.blas import lapack

from . import data
from .processes import in_new_process
from .report import duration, progress, say, table, times, verdict
from .rows import solving
from .timing import fit_and_predict
from .work import Shape

THREADS = 64
MOST_SERIAL, FEWEST_PIECES = 0.03, 64
Call = Callable[[], Any]


class Loop(NamedTuple):
    seconds: float
    pieces: int


class Trace(NamedTuple):
    seconds: float
    eigen_seconds: float
    loops: list[Loop]

    def on(self, cores: int) -> float:
        """The time if each loop's pieces were alike, and cores did not slow each other down."""
        saved = (loop.seconds * (1 - 1 / min(cores, loop.pieces)) for loop in self.loops)
        return self.seconds - sum(saved)


def _fit(kind: str, shape: Shape, dtype: type = np.float64) -> Call:
    X, y = data.clouds(shape, dtype)
    return partial(
        fit_and_predict, partial(getattr(lda_fast, kind), n_threads=THREADS), X, y, X[:1]
    )


def _predict(kind: str, method: str, shape: Shape) -> Call:
    training = data.clouds(shape._replace(rows=max(20_000, 3 * shape.classes)), seed=1)
    model = getattr(lda_fast, kind)(n_threads=THREADS).fit(*training)
    return partial(getattr(model, method), data.clouds(shape)[0])


def _solve(method: str, shape: Shape) -> Call:
    scatter, row = solving.sums(shape)
    return lambda: getattr(lda_fast.LDA(n_threads=THREADS).fit_scatter(scatter), method)(row)


CALLS: list[tuple[str, Shape, Callable[[Shape], Call]]] = [
    ("LDA.fit", Shape(200_000, 256, 10), partial(_fit, "LDA")),
    ("LDA.fit", Shape(6_000_000, 16, 26), partial(_fit, "LDA")),
    ("LDA.fit, uint8", Shape(60_000, 784, 10), partial(_fit, "LDA", dtype=np.uint8)),
    ("LDA.fit", Shape(100_000, 256, 20_000), partial(_fit, "LDA")),
    ("LDA.fit", Shape(200, 100_000, 4), partial(_fit, "LDA")),
    ("PairwiseLDA.fit", Shape(60_000, 256, 20), partial(_fit, "PairwiseLDA")),
    ("LDA.fit_scatter and predict", solving.SHAPE, partial(_solve, "predict")),
    ("LDA.fit_scatter and transform", solving.SHAPE, partial(_solve, "transform")),
    ("LDA.predict", Shape(200_000, 256, 100), partial(_predict, "LDA", "predict")),
    ("LDA.predict_proba", Shape(2_000_000, 16, 26), partial(_predict, "LDA", "predict_proba")),
    ("LDA.predict", Shape(2000, 256, 20_000), partial(_predict, "LDA", "predict")),
    ("PairwiseLDA.predict", Shape(200_000, 64, 100), partial(_predict, "PairwiseLDA", "predict")),
]


class _Recorder:
    """Takes over the pool of this process for good."""

    def __init__(self) -> None:
        self.loops: list[Loop] = []
        self.eigen_seconds = self.collecting_seconds = 0.0
        start = threading.Thread.start
        threading.Thread.start = lambda thread: thread.name == "lda_fast" or start(thread)
        scoring.DEFAULT_THREADS = THREADS
        self.observer = ctypes.CFUNCTYPE(None, ctypes.c_double, ctypes.c_ssize_t)(
            lambda seconds, pieces: self.loops.append(Loop(seconds, pieces))
        )
        core.observe_loops(ctypes.cast(self.observer, ctypes.c_void_p).value)
        lapack.eigen = self._counted(lapack.eigen, "eigen_seconds")
        job = threads._Job
        job.collect_in_order = self._counted(job.collect_in_order, "collecting_seconds")
        take_part = job.take_part
        job.take_part = lambda own: self._run_tasks(take_part, own)

    def _counted(self, function: Callable[..., Any], total: str) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            start = time.perf_counter()
            result = function(*arguments)
            setattr(self, total, getattr(self, total) + time.perf_counter() - start)
            return result

        return call

    def _run_tasks(self, take_part: Callable[[Any], None], job: Any) -> None:
        """Results are collected by one thread at a time, which counts as serial."""
        n_loops, eigen_seconds = len(self.loops), self.eigen_seconds
        start = time.perf_counter() - self.collecting_seconds
        take_part(job)
        seconds = time.perf_counter() - self.collecting_seconds - start
        self.loops[n_loops:], self.eigen_seconds = [Loop(seconds, job.n_tasks)], eigen_seconds

    def trace(self, call: Call) -> Trace:
        self.loops, self.eigen_seconds, start = [], 0.0, time.perf_counter()
        call()
        return Trace(time.perf_counter() - start, self.eigen_seconds, self.loops)


def _measure(index: int) -> Trace:
    recorder, (_, shape, prepare) = _Recorder(), CALLS[index]
    call = prepare(shape)
    return min((recorder.trace(call) for _ in range(3)), key=lambda trace: trace.seconds)


def run(options: Namespace) -> bool:
    say("## More cores")
    say(
        "The time, the serial share and the pieces are measured on one core. The serial share "
        "leaves eigendecompositions aside. The speed-ups include them, and are **projections**: "
        "upper bounds that take no account of memory bandwidth, of waking threads, or of the order "
        "in which a shared loop adds up its pieces."
    )
    lines = []
    for index, (name, shape, _) in enumerate(CALLS):
        if options.match not in f"{name} {shape}":
            continue
        progress(f"{name}, {shape}")
        trace = in_new_process(_measure, index)
        shareable = trace.seconds - trace.eigen_seconds
        serial = 1 - sum(loop.seconds for loop in trace.loops) / shareable
        pieces = sum(loop.pieces for loop in trace.loops)
        met = verdict(serial < MOST_SERIAL and pieces >= FEWEST_PIECES)
        projected = [times(trace.seconds / trace.on(cores)) for cores in (16, THREADS)]
        lines.append(
            [name, shape, duration(trace.seconds), f"{serial:.1%}", pieces, met, *projected]
        )
    goal = f"under {MOST_SERIAL:.0%}, with {FEWEST_PIECES} pieces"
    header = ["work", "shape", "one core", "serial", "pieces", goal]
    table([*header, "projected for 16 cores", f"projected for {THREADS}"], lines)
    return True

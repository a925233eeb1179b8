"""Time contenders against each other."""

import math
import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from timeit import Timer
from typing import Any

from threadpoolctl import ThreadpoolController

OURS = "lda_fast"
CORES = len(os.sched_getaffinity(0))

# Short calls are timed in loops this long, so that reading the clock costs nothing.
LOOP_SECONDS = 1e-3
# A setting this much slower than the same peer's best is not timed again, once its calls have
# taken long enough in all for that not to be chance.
HOPELESS, ENOUGH_SECONDS = 2.0, 0.5


@dataclass(eq=False)
class Contender:
    """One library in one setting. What is timed is ``build()(*arguments)``, without `build`."""

    name: str
    build: Callable[[], Callable[..., Any]]
    arguments: tuple[Any, ...] = ()
    setting: str = ""
    blas_threads: int | None = None
    seconds: float = field(default=math.inf, init=False)
    function: Any = field(default=None, init=False)
    answer: Any = field(default=None, init=False)

    def prepare(self) -> None:
        self.function = self.function or self.build()

    def take_turn(self, seconds: float) -> None:
        """Call for about `seconds`, and at least once; keep the best time and one answer."""
        self.prepare()
        call = partial(self.function, *self.arguments)
        self.answer = None
        with ThreadpoolController().limit(limits=self.blas_threads, user_api="blas"):
            start = time.perf_counter()
            self.answer = call()
            best = time.perf_counter() - start
            while time.perf_counter() + best < start + seconds:
                calls = math.ceil(LOOP_SECONDS / best)
                best = min(best, Timer(call).timeit(calls) / calls)
        self.seconds = min(self.seconds, best)


def ready(name: str, function: Callable[..., Any], *arguments: Any) -> Contender:
    """A contender that needs no building."""
    return Contender(name, lambda: function, arguments)


def fit_and_predict(make: Callable[[], Any], X: Any, y: Any, row: Any) -> Any:
    """The timed fit of anything with scikit-learn's interface, lda_fast included."""
    model = make().fit(X, y)
    model.predict(row)
    return model.predict


def wait_until_idle() -> None:
    """Wait for thread pools to stop spinning: OpenBLAS's go on for about 100 ms after a call."""
    for _ in range(50):
        used = time.process_time()
        time.sleep(0.01)
        if time.process_time() - used < 0.001:
            return


def best_settings(contenders: Iterable[Contender]) -> dict[str, Contender]:
    """The fastest setting of each name."""
    best: dict[str, Contender] = {}
    for contender in contenders:
        if contender.name not in best or contender.seconds < best[contender.name].seconds:
            best[contender.name] = contender
    return best


def race(
    contenders: list[Contender], rounds: int = 7, turn: float = 0.06, budget: float = 5.0
) -> dict[str, Contender]:
    """Interleave the contenders, and return the fastest setting of each name.

    A contender sits out the remaining rounds once its calls have taken `budget` seconds.
    """

    def allowance(contender: Contender) -> float:
        best = best_settings(contenders)[contender.name]
        return ENOUGH_SECONDS if contender.seconds > HOPELESS * best.seconds else budget

    running = contenders
    for finished in range(1, rounds + 1):
        for contender in running:
            contender.prepare()
            wait_until_idle()
            contender.take_turn(turn)
        running = [one for one in running if one.seconds * finished < allowance(one)]
    return best_settings(contenders)


def best_time(function: Callable[..., Any], *arguments: Any) -> float:
    """The best time of a call that has no rival.

    A turn's first call is cold, so each turn has room for several, or long calls would look worse
    than short ones.
    """
    contender = ready(OURS, function, *arguments)
    contender.take_turn(0)
    turn = max(min(5 * contender.seconds, 1.0), 0.06)
    return race([contender], rounds=5, turn=turn, budget=2.0)[OURS].seconds

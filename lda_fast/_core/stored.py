"""An object whose whole state is one immutable value, which any thread may replace or store."""

import threading
from collections.abc import Callable
from typing import Any, ClassVar, Generic, Self

from lda_fast._common import Value
from lda_fast._files.migrations import migrate
from lda_fast._files.record import Record, RecordData
from lda_fast._runtime.threads import after_fork

# Objects share these by address, so that none has a lock to be pickled or left held by a fork.
# They are re-entrant, since a signal handler may use an object in the middle of its own update.
_locks = [threading.RLock() for _ in range(61)]


def _renew_locks() -> None:
    _locks[:] = [threading.RLock() for _ in _locks]


after_fork(_renew_locks)


class Stored(Generic[Value]):
    """Readers take `_state` once a call, and need no lock. Writers take turns.

    A pickle holds the attributes as they are, but for the state, which it holds as a record.
    """

    # A subclass's own parameters are not among them: a file of it loads as its base.
    _SAVED_PARAMETERS: ClassVar[tuple[str, ...]]
    _state: Value | None = None

    def _change(self, change: Callable[[Value | None], Value]) -> None:
        """Replace the state by a function of it. Do long work first: other writers wait."""
        with _locks[id(self) % len(_locks)]:
            while True:
                old = self._state
                new = change(old)
                # Only a signal handler can have come between, and none runs inside these two lines.
                if self._state is old:
                    self._state = new
                    return

    def _record(self, state: Value, pickled: bool, n_threads: int) -> RecordData:
        raise NotImplementedError

    def _restore(self, record: Record) -> None:
        """Take the state from a record of the present version."""
        raise NotImplementedError

    def _threads(self) -> int:
        raise NotImplementedError

    def _parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._SAVED_PARAMETERS}

    def __getstate__(self) -> dict[str, Any]:
        attributes = vars(self).copy()
        if (state := attributes.get("_state")) is not None:
            try:
                n_threads = self._threads()
            except ValueError:  # that is for the next fit to refuse
                n_threads = 1
            attributes["_state"] = self._record(state, True, n_threads)
        return attributes

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        stored = attributes.get("_state")
        vars(self).update(attributes, _state=None)
        if stored is None:
            del self._state
            return
        try:
            migrate(record := Record(stored, pickled=True))
            self._restore(record)
        except ValueError as fault:
            raise ValueError(f"Cannot unpickle this {type(self).__name__}: {fault}.") from None

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__ = vars(self).copy()
        return twin

from collections.abc import Callable

def invite(errand: Callable[[], None], count: int) -> None:
    """Have up to `count` helpers call `errand`, whenever they are free."""

def forget_helpers() -> None:
    """For the child of a fork, which has none of the threads."""

"""Types and small tools that every layer uses."""

from collections.abc import Callable
from contextvars import copy_context
from functools import wraps
from typing import Any, Generic, ParamSpec, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Shape: TypeAlias = tuple[int, ...]
Value = TypeVar("Value")
Arguments = ParamSpec("Arguments")


def silenced(function: Callable[..., Value], /, *args: Any, **kwargs: Any) -> Value:
    """Call a function with NumPy's floating-point warnings off. Run it in a copy of the context.

    Python 3.11 crashes if a finaliser sets a context variable while the code that it interrupted
    is setting one.
    """
    with np.errstate(all="ignore"):
        return function(*args, **kwargs)


def quietly(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """The function, with those warnings off."""

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        return copy_context().run(silenced, function, *args, **kwargs)

    return call


def read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


def numbered(*limits: int) -> Indices:
    """As `np.arange`, whose own integers have only 32 bits on Windows before NumPy 2."""
    return np.arange(*limits, dtype=np.intp)


def spans(total: int, size: int) -> list[range]:
    """Cut range(total) into nearly equal parts of at most `size`."""
    count = -(-total // size)
    if count == 1:
        return [range(total)]
    return [range(total * part // count, total * (part + 1) // count) for part in range(count)]


class Realigned:
    """Dask and Ray unpickle arrays as slices of one buffer, and the kernels need them aligned."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            vars(self)[name] = (
                np.require(value, None, ["A"]) if type(value) is np.ndarray else value
            )


class lazy(Generic[Value]):
    """A property that is computed once.

    functools.cached_property takes a class-wide lock on Python 3.11, which a fork can leave held.
    Here two threads may both compute the value, and the first to finish sets it.
    """

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self.compute = compute

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: type | None = None) -> Value:
        value: Value = vars(instance).setdefault(self.name, self.compute(instance))
        return value

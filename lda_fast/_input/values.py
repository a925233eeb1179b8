"""What counts as a real number and as a missing value, in NumPy arrays of any dtype."""

from contextlib import suppress
from typing import Any

import numpy as np

from lda_fast._common import Array, Floats, quietly
from lda_fast._kernels.core import is_readable

# float() takes these, but would parse them, or drop their imaginary part, mask or unit.
_NOT_NUMBERS = str | bytes | np.complexfloating | np.ndarray | np.datetime64 | np.timedelta64


class NotANumberError(Exception):
    """Its arguments are the first such object in an array, its row and its column."""


def is_real(dtype: np.dtype[Any]) -> bool:
    """True for NumPy's own real types, and for those that others add, such as bfloat16."""
    return dtype.kind in "biuf" or (dtype.kind == "V" and np.can_cast(dtype, np.float32))


def is_missing(item: Any) -> bool:
    if isinstance(item, np.ndarray):
        return bool(np.ma.is_masked(item))
    # Only pandas's NA compares to something that is not a truth value.
    unequal = item != item
    return item is None or not isinstance(unequal, bool | np.bool_) or bool(unequal)


def first_masked(array: Array) -> tuple[int, ...] | None:
    if not np.any(mask := getattr(array, "mask", False)):
        return None
    return tuple(map(int, np.unravel_index(np.argmax(mask), array.shape)))


def zeros_and_ones(flags: Array) -> Array:
    """Booleans as uint8. Any byte but 0 is true: Pillow's 1-bit images hold 255."""
    stored = flags.view(np.uint8)
    return stored if stored.max(initial=0) <= 1 else np.minimum(stored, 1)


def as_numbers(array: Array) -> Array:
    """An array of reals or objects, in a dtype that the kernels read."""
    dtype = array.dtype
    if is_readable(array):
        return array
    if dtype.kind == "b":
        return zeros_and_ones(array)
    if dtype.kind == "O":
        return _floats_of(array)
    if dtype.kind in "iu":
        return array.astype(dtype.newbyteorder("="))
    return _as_native_floats(array)


@quietly  # a long double may overflow
def _as_native_floats(array: Array) -> Array:
    return array.astype(np.float32 if array.itemsize <= 4 else np.float64)


def _floats_of(objects: Array) -> Array:
    if (floats := _try_floats(objects)) is not None:
        return floats
    row = next(row for row in range(len(objects)) if _try_floats(objects[row : row + 1]) is None)
    items = objects[row : row + 1].ravel()
    column = next(at for at in range(len(items)) if _try_floats(items[at : at + 1]) is None)
    raise NotANumberError(items[column], row, column)


def _try_floats(objects: Array) -> Array | None:
    kinds = set(map(type, objects.flat))
    if all(hasattr(kind, "__float__") and not issubclass(kind, _NOT_NUMBERS) for kind in kinds):
        with suppress(TypeError, ValueError, OverflowError):
            return objects.astype(np.float64)
    return None


def as_floats(values: Any, name: str, remedy: str) -> Floats:
    """A float64 copy."""
    with suppress(TypeError, ValueError):
        array = np.array(values, order="C")
        if array.dtype.kind in "biufO":
            return array.astype(np.float64, copy=False)
    raise ValueError(f"{name} is {values!r}. {remedy}")


def real_array(
    values: Any, name: str, shape: tuple[int, ...], least: float = -np.inf, wanted: str = ""
) -> Floats:
    """A float64 copy of an argument that must be finite numbers of this shape."""
    wanted = wanted or f"shape {shape}"
    remedy = f"Give {wanted} of finite numbers{' that are not negative' * (least == 0)}."
    array = as_floats(values, name, remedy)
    if array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}. {remedy}")
    sound = np.isfinite(array) & (array >= least)
    if np.count_nonzero(sound) < sound.size:
        raise ValueError(f"{name} contains {array[~sound].flat[0]}. {remedy}")
    return array

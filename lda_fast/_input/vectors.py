"""The entry points for labels and weights, which have one entry for each row."""

import sys
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from lda_fast._common import Array, Floats
from lda_fast._input.errors import MissingValueError, RowValueError
from lda_fast._input.frames import column_labels, column_numbers, columns_of, type_of, unwrapped
from lda_fast._input.libraries import COLUMNS, FRAMES, container_of, is_dask, refuse_lazy
from lda_fast._input.values import NotANumberError, as_numbers, first_masked, is_missing
from lda_fast._kernels.tuning import SHORT_COLUMN, SHORT_LIST

_HEAVIEST = 1e145


def _list_vector(items: Any, name: str) -> Array:
    kinds = set(map(type, items))
    if kinds and all(hasattr(kind, "shape") and hasattr(kind, "__len__") for kind in kinds):
        shapes = sorted({np.shape(item) for item in items})
        if len(shapes) > 1:
            raise ValueError(
                f"{name} holds arrays of shapes {shapes[0]} and {shapes[-1]}. Pad them to one "
                "length, and give the added rows a sample_weight of 0."
            )
        # By way of objects, times in nanoseconds would become integers.
        if kinds == {np.ndarray} and len({item.dtype for item in items}) == 1:
            return np.stack(items)
    if any(issubclass(kind, np.ndarray) and hasattr(kind, "mask") for kind in kinds):
        return np.ma.stack(items)
    if kinds and kinds <= {list, tuple} and len(items[0]) > SHORT_LIST:
        vectors = [_list_vector(item, name) for item in items]  # so that Ctrl-C is seen
        if len({(vector.shape, vector.dtype.kind) for vector in vectors}) == 1:
            return np.stack(vectors)
    # NumPy would turn [1, "a"] into text, and [-1, 2**63] into floats, silently.
    exact = np.array(items, dtype=object)
    kinds = kinds if exact.ndim == 1 else set(map(type, exact.flat))
    if len(kinds) != 1 or not kinds.isdisjoint((int, list, tuple)):
        return exact
    # Its text drops trailing zeros, and holds an enum member's name in place of its value.
    array = np.array(items)
    return exact if array.dtype.kind in "US" and array.tolist() != exact.tolist() else array


def sliceable(given: Any, name: str) -> tuple[Any, tuple[int, ...]]:
    """Something that is sliced by position, and its shape."""
    if type(given) is np.ndarray:
        return given, given.shape
    if container_of(given) in COLUMNS:
        return unwrapped(given), (len(given),)
    if is_dask(given) and not (hasattr(type(given), "chunks") and np.isfinite(given.size)):
        raise TypeError(
            f"{name} is a Dask {type(given).__name__} of unknown length, and this call picks rows "
            "by number. Call compute() on the whole frame, and take every column from the result."
        )
    if isinstance(given, Sequence) and not isinstance(given, str | bytes):
        given = _list_vector(given, name)
    elif not (hasattr(given, "shape") and hasattr(given, "__getitem__")):
        refuse_lazy(given, name)
        given = np.asanyarray(given)
    return given, tuple(given.shape)


def label_vector(y: Any, n_rows: int | None, name: str = "y", warn: bool = True) -> Any:
    """`y` as something one-dimensional whose slices `encode` takes."""
    if y is None:
        raise ValueError(
            "This call requires y to be passed, but the target y is None. Give one label a row."
        )
    y, shape = sliceable(y, name)
    if shape[1:] == (1,):
        if warn:
            warnings.warn(
                "A column-vector y was passed when a 1d array was expected. Pass y.ravel().",
                getattr(
                    sys.modules.get("sklearn.exceptions"), "DataConversionWarning", UserWarning
                ),
                stacklevel=4,
            )
        if (container := container_of(y)) in FRAMES:
            y = columns_of(y, container)[0]
        else:
            y = np.ravel(np.asanyarray(y[: shape[0]]))
        y, shape = sliceable(y, name)
    if len(shape) != 1 or n_rows not in (None, shape[0]):
        raise ValueError(
            f"{name} has shape {shape}, but should be a 1d array of "
            + ("labels." if n_rows is None else f"shape ({n_rows},): one label for each row of X.")
        )
    return y


def quick_labels(y: Any) -> Array | None:
    """`y` as an array, if that is quick. It refuses nothing, and may hold gaps."""
    labels = y if type(y) is np.ndarray else unwrapped(y)
    if type(labels) is np.ndarray:
        return labels
    if container_of(labels) in COLUMNS and len(labels) <= SHORT_COLUMN:
        return column_labels(labels)[0]
    if type(y) is list and len(y) <= SHORT_COLUMN and set(map(type, y)) in ({int}, {str}):
        # NumPy's text drops trailing zeros, and it makes floats of [-1, 2**63].
        labels = np.array(y)
        return labels if labels.dtype.kind != "f" and labels.tolist() == y else None
    return None


def weight_vector(sample_weight: Any, n_rows: int) -> Any:
    """The weights as something that `read_weights` takes, or None."""
    if sample_weight is None:
        return None
    weights, shape = sliceable(sample_weight, "sample_weight")
    if shape != (n_rows,):
        raise ValueError(
            f"sample_weight has shape {shape}, but should have shape ({n_rows},): "
            "one weight for each row of X."
        )
    return weights


def _wrong_weight(weight: Any, row: int) -> ValueError:
    advice = ". Give finite numbers that are not negative."
    if is_missing(weight):
        return MissingValueError(f"sample_weight is missing ({weight!r}) in row ", row, advice)
    if isinstance(weight, float) and _HEAVIEST <= weight < np.inf:
        advice = ". Sums of such weights overflow: rescale them."
    return RowValueError(f"sample_weight is {weight!r:.60} in row ", row, advice)


def read_weights(weights: Any, rows: range) -> Floats | None:
    if weights is None:
        return None
    if (part := column_numbers(weights[rows.start : rows.stop])) is None:
        raise ValueError(
            f"sample_weight is not numeric: it has dtype {type_of(weights)}. Give finite numbers "
            "that are not negative."
        )
    if type(part) is not np.ndarray and (place := first_masked(part)):
        raise _wrong_weight(np.ma.masked, rows.start + place[0])
    try:
        values = np.ascontiguousarray(as_numbers(np.asarray(part)), np.float64)
    except NotANumberError as error:
        raise _wrong_weight(error.args[0], rows.start + error.args[1]) from None
    if len(values) and not (values[values.argmin()] >= 0 and values[values.argmax()] < _HEAVIEST):
        row = int((~((values >= 0) & (values < _HEAVIEST))).argmax())
        raise _wrong_weight(float(values[row]), rows.start + row)
    return values if values.flags.aligned else values.copy()

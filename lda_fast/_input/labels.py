"""Labels: checking them, and numbering the classes."""

from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lda_fast._common import Array, Indices
from lda_fast._input.errors import MissingValueError, RowValueError
from lda_fast._input.frames import column_labels
from lda_fast._input.values import as_numbers, first_masked, is_missing, is_real, zeros_and_ones
from lda_fast._kernels.core import Numbered, number_objects, renumber
from lda_fast._kernels.tuning import LABEL_SAMPLE_STEP, SAMPLED_LABELS

Codes = NDArray[np.intc]

_DTYPE_FAMILIES = {
    "b": "boolean",
    "i": "integer",
    "u": "integer",
    "f": "float",
    "U": "text",
    "S": "bytes",
    "M": "date",
    "m": "duration",
}
_TYPE_FAMILIES: dict[str, Any] = {
    "boolean": bool | np.bool_,
    "integer": int | np.integer,
    "float": float | np.floating,
    "text": str,
    "bytes": bytes,
    "datetime": datetime,  # pandas's Timestamp too, which a file gives back as a datetime
}
NUMBERS = {"integer", "float"}


def _family(label: object) -> str:
    known = (name for name, kind in _TYPE_FAMILIES.items() if isinstance(label, kind))
    return next(known, type(label).__name__)


def family_of(classes: Array) -> str:
    return _DTYPE_FAMILIES.get(classes.dtype.kind) or _family(classes[0])


def show_labels(labels: Array) -> str:
    first = labels[:6].astype(str) if labels.dtype.kind in "Mm" else labels[:6]
    shown = ", ".join(map(repr, first.tolist()))
    return f"[{shown}, ...]" if len(labels) > 6 else f"[{shown}]"


def _missing(label: object, row: int) -> ValueError:
    return MissingValueError(
        f"y has a missing label ({label}) in row ", int(row), ". Label that row, or drop it."
    )


def _of_one_type(labels: Array, rows: Array) -> Array:
    """Check that distinct objects are of one type, and give numbers a numeric dtype."""
    if set(map(type, labels)) == {str}:
        return labels
    families = {}
    for label, row in zip(labels, rows, strict=True):
        if is_missing(label):
            raise _missing("NaN" if isinstance(label, float) else repr(label), row)
        families[_family(label)] = (label, int(row))
    if len(families) > 1 and families.keys() != NUMBERS:
        odd = next(family for family in families if family not in NUMBERS)
        (last, last_row), (first, first_row) = families.pop(odd), families.popitem()[1]
        raise RowValueError(
            f"y has labels of mixed types: {first!r} in row ",
            first_row,
            f" and {last!r} in row ",
            last_row,
            ". Convert them to one type.",
        )
    if "float" in families:
        return labels.astype(np.float64)
    if "integer" in families:
        low, high = int(labels.min()), int(labels.max())
        if low >= -(2**63) and high < 2**63:
            return labels.astype(np.int64)
        return labels.astype(np.uint64) if low >= 0 and high < 2**64 else labels
    return labels.astype(bool) if "boolean" in families else labels


def _check_distinct(labels: Array, rows: Array) -> None:
    kind = labels.dtype.kind
    if kind not in _DTYPE_FAMILIES and kind != "O":
        raise ValueError(
            f"Unknown label type: y has {labels.dtype} labels such as {show_labels(labels)}. "
            "Use integers, text or booleans."
        )
    if kind in "fMm" and (absent := np.isnan(labels)).any():
        raise _missing("NaN" if kind == "f" else "NaT", rows[absent.argmax()])
    if kind == "f" and (broken := np.isinf(labels) | (labels != np.floor(labels))).any():
        raise RowValueError(
            f"Unknown label type: y is continuous, with {labels[broken.argmax()]} in row ",
            int(rows[broken.argmax()]),
            ". Classes need whole numbers or text: bin the values, or use a regression.",
        )


def number_items(items: Array) -> tuple[Codes, Indices]:
    numbered = Numbered(items)
    return numbered.codes, numbered.first_rows


def _distinct(y: Any, first_row: int) -> tuple[Array, Codes, Indices]:
    """The labels that differ as stored, each row's index among them, and the first row of each."""
    items, numbers = (y, None) if type(y) is np.ndarray else column_labels(y)
    if numbers is not None:
        codes, rows = number_items(numbers)
        return items[numbers[rows]], codes, rows
    if type(items) is not np.ndarray and (place := first_masked(items)):
        raise _missing("masked", first_row + place[0])
    items = np.asarray(items)
    if items.ndim != 1:
        raise ValueError(f"y holds {items.shape[1]} values in each row. Give one label a row.")
    if items.dtype.kind == "b":
        items = zeros_and_ones(items).view(bool)
    elif items.dtype.kind == "V" and is_real(items.dtype):
        items = as_numbers(items)
    if items.dtype.kind in "OT":
        items = np.ascontiguousarray(items, dtype=object)
        codes, rows = number_objects(items)
    else:
        codes, rows = number_items(items)
    labels = items[rows]
    if not labels.dtype.isnative:
        labels = labels.astype(labels.dtype.newbyteorder("="))
    return labels, codes, rows


def _order_of_objects(labels: Array) -> Indices:
    try:  # Python sorts its own objects sooner than NumPy does
        hash(labels[0] if len(labels) else None)
        return np.array(sorted(range(len(labels)), key=labels.tolist().__getitem__), np.intp)
    except TypeError:
        raise TypeError(
            f"Unknown label type: y has labels such as {show_labels(labels)}, which cannot be "
            "sorted or looked up. Use integers, text or booleans."
        ) from None


def encode(y: Any, first_row: int = 0, n_threads: int = 1) -> tuple[Array, Codes]:
    """The sorted classes in a slice of a `label_vector`, and each row's index among them."""
    if type(y) is np.ndarray and y.dtype.kind in "iuUS" and len(y) > SAMPLED_LABELS:
        # A sample mostly has every class, and threads can share looking the others up.
        classes = encode(y[::LABEL_SAMPLE_STEP])[0]
        if (found := Numbered(classes).codes_of(y, n_threads)) is not None:
            return classes, found
    labels, codes, rows = _distinct(y, first_row)
    surely_distinct = labels.dtype.kind in "iuUS"
    if labels.dtype.kind == "O" and len(labels):
        labels = _of_one_type(labels, rows + first_row)
    if not surely_distinct:
        _check_distinct(labels, rows + first_row)
    order = _order_of_objects(labels) if labels.dtype.kind == "O" else labels.argsort()
    classes, ranks = labels[order], np.empty(len(order), np.intp)
    ranks[order] = np.arange(len(order))
    # Not all distinct after all: 0.0 and -0.0, or 1 and 1.0.
    if not surely_distinct and np.count_nonzero(classes[1:] == classes[:-1]):
        classes, ranks = np.unique(labels, return_inverse=True)
    renumber(codes, ranks)
    return classes, codes

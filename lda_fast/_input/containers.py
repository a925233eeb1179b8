"""The entry points for X: any container becomes a Table, and a small one may become an array."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from lda_fast._common import Array
from lda_fast._input.errors import MissingValueError, RowValueError, wrong_dtype
from lda_fast._input.frames import columns_table, frame_names, frame_table, short_matrix
from lda_fast._input.libraries import COLUMNS, FRAMES, Container, container_of, refuse_lazy
from lda_fast._input.names import Names, names_from
from lda_fast._input.table import Order, Table, check_shape, matrix_table
from lda_fast._input.values import is_real
from lda_fast._input.vectors import sliceable
from lda_fast._kernels.tuning import SHORT_LIST

# Rows of these types carry neither names nor masks.
_BARE_ROWS = {list, tuple, np.ndarray}


def as_table(X: Any, fitted: Names = None) -> Table:
    """Any X. The `fitted` names order dicts and pick Arrow's columns; `check_table` checks them."""
    if isinstance(X, np.ndarray):
        if X.ndim == 1 and (fields := X.dtype.names):
            return columns_table([X[field] for field in fields], len(X), fields)
        return matrix_table(X)
    container = container_of(X)
    if container in FRAMES:
        return frame_table(X, container, fitted)
    if container is Container.SPARSE:
        return _sparse_table(X)
    if container in COLUMNS:
        raise ValueError(
            f"X is a 1-D {type(X).__name__} of shape ({len(X)},), but should be 2-D: (rows, "
            "features). Reshape your data: select a list of columns or of rows, as in "
            "frame[[name]] and frame.iloc[[row]], or use np.stack(X) if each entry is a vector."
        )
    if isinstance(X, Mapping):
        return _dict_table(X, fitted)
    if isinstance(getattr(X, "dtype", None), np.dtype) and hasattr(X, "__getitem__"):
        return matrix_table(X)  # a store, such as HDF5's or Zarr's
    if isinstance(X, Sequence) and not isinstance(X, str | bytes | memoryview):
        return _list_table(X, fitted)
    refuse_lazy(X, "X")
    array = np.asanyarray(X)
    if array.ndim == 0:
        raise ValueError(
            f"X is {X!r:.60}, of shape (), but should be 2-D: (rows, features). Pass an array, a "
            "frame or a list of rows."
        )
    # The frames of other libraries have their names checked too.
    labels = list(getattr(X, "columns", ()))
    return matrix_table(array, names_from(labels) if array.shape[1:] == (len(labels),) else None)


def quick_rows(X: Any, fitted: Names) -> Array | None:
    """X as an array, if that is quick and X has the fitted names or none. It refuses nothing.

    The array may have any shape, dtype and values. Whoever cannot use it turns to `as_table`.
    """
    kind = type(X)
    if kind is np.ndarray:
        return X  # type: ignore[no-any-return]
    if kind is list or kind is tuple:
        if len(X) <= SHORT_LIST and _BARE_ROWS.issuperset(map(type, X)):
            with suppress(ValueError):  # rows of unequal lengths
                return np.array(X)
        return None
    container = container_of(X)
    if container in FRAMES and frame_names(X, container) == fitted:
        return short_matrix(X, container)
    return None


def _is_record(row: Any) -> bool:
    """A dict, or a series of named values. A window of a series over time is just a row."""
    return isinstance(row, Mapping) or (
        hasattr(row, "keys") and all(isinstance(key, str) for key in list(row.keys()))
    )


def _list_table(rows: Sequence[Any], fitted: Names) -> Table:
    first = rows[0] if len(rows) else None
    # Named tuples cannot bear every name, so they go by position unless a fitted name has moved.
    fields = enumerate(getattr(first, "_fields", ()))
    if fitted and any(name in fitted for at, name in fields if fitted[at : at + 1] != (name,)):
        return _records_table([row._asdict() for row in rows], fitted)
    if _is_record(first):
        return _records_table(rows, fitted)
    return matrix_table(_stacked(rows))


def _stacked(rows: Sequence[Any]) -> Array:
    masked = any(
        issubclass(kind, np.ndarray) and hasattr(kind, "mask") for kind in {*map(type, rows)}
    )
    try:
        array: Array = np.ma.array(rows) if masked else np.asarray(rows)
    except ValueError:
        for row, values in enumerate(rows):
            if np.shape(values) != np.shape(rows[0]):
                raise RowValueError(
                    f"X has an inhomogeneous shape: {np.shape(values)} in row ",
                    row,
                    f", but {np.shape(rows[0])} in the first. Give every row the same features.",
                ) from None
        raise
    # As objects, the entry that is no number can still be told from the others.
    return array if is_real(array.dtype) or array.dtype.kind in "Oc" else np.array(rows, object)


def _keys_in_order(record: Any, fitted: Names) -> list[Any]:
    """In the fitted order, if these are the fitted names. `check_table` refuses other names."""
    keys = list(record.keys())
    by_name = {str(key): key for key in keys}
    wanted = fitted or tuple(map(str, range(len(keys))))
    if len(keys) == len(wanted) and by_name.keys() == set(wanted):
        return [by_name[name] for name in wanted]
    return keys


def _records_table(records: Sequence[Any], fitted: Names) -> Table:
    """Rows that are dicts, or like them, as pandas's series are."""
    keys = _keys_in_order(records[0], fitted)
    expected, rows = set(keys), []
    for row, record in enumerate(records):
        present = set(record.keys()) if hasattr(record, "keys") else set()
        if present != expected:
            odd = ", ".join(sorted(map(repr, present ^ expected))[:5])
            raise (MissingValueError if present < expected else RowValueError)(
                "X has other keys in row ",
                row,
                f" than in the first: {odd} is in only one of them. Give every row the same keys.",
            )
        ordered = not isinstance(record, Mapping) and list(record.keys()) == keys
        rows.append(list(record) if ordered else [record[key] for key in keys])
    table = matrix_table(_stacked(rows), names_from(keys))
    if table.names is None:
        table.order = Order.NUMBERED
    elif isinstance(records[0], Mapping):
        table.order = Order.KEYS
    return table


def _dict_table(X: Mapping[Any, Any], fitted: Names) -> Table:
    """A dict of columns."""
    keys = _keys_in_order(X, fitted)
    columns = [sliceable(X[key], f"X[{key!r}]") for key in keys]
    shapes = {shape for _, shape in columns}
    if len(shapes) != 1 or len(shape := shapes.pop()) != 1:
        raise ValueError(
            "X is a dict, but its values are not columns of one length. For one row, pass [X]."
        )
    table = columns_table([column for column, _ in columns], shape[0], names_from(keys))
    table.order = Order.NUMBERED if table.names is None else Order.KEYS
    return table


def _all_below(indices: Array, limit: int) -> bool:
    return not len(indices) or bool(indices.min() >= 0 and indices.max() < limit)


def _is_sound(X: Any) -> bool:
    """Whether every index lies inside. SciPy's conversions and our kernels both trust them."""
    if X.format == "coo":
        axes = zip(X.coords, X.shape, strict=True)
        return all(len(each) == len(X.data) and _all_below(each, size) for each, size in axes)
    n_lines, length = X.shape[::-1] if X.format == "csc" else X.shape
    if X.format == "bsr":
        n_lines, length = n_lines // X.blocksize[0], length // X.blocksize[1]
    starts = X.indptr
    return (
        len(starts) == n_lines + 1
        and starts[0] == 0
        and starts[-1] <= len(X.indices) == len(X.data)
        and not np.count_nonzero(starts[1:] < starts[:-1])
        and _all_below(X.indices[: starts[-1]], length)
    )


def _sparse_table(X: Any) -> Table:
    check_shape(X.shape)
    if X.dtype.kind not in "biuf":
        raise wrong_dtype(X.dtype, "every column of X")
    indexed = X if X.format in ("csr", "csc", "bsr", "coo") else X.tocsr()
    if not _is_sound(indexed):
        raise ValueError(
            "X is a sparse matrix whose indices point outside it. Build the matrix again."
        )
    matrix = indexed.tocsr()
    return Table(
        X.shape,
        lambda start, stop: matrix if stop - start == X.shape[0] else matrix[start:stop],
        [X.dtype],
        copied_width=matrix.nnz / max(X.shape[0], 1),
        sparse=True,
    )

"""The frames and columns of pandas, Polars and Arrow. Columns are read where they lie."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from lda_fast._common import Array, quietly
from lda_fast._input.errors import missing_value, wrong_dtype
from lda_fast._input.libraries import COLUMNS, Container, container_of
from lda_fast._input.names import Names, describe_column, names_from
from lda_fast._input.table import Order, Table, check_shape, matrix_table
from lda_fast._input.values import first_masked, is_real
from lda_fast._kernels.core import is_readable
from lda_fast._kernels.tuning import (
    FEW_FRAME_VALUES,
    FEW_POLARS_ROWS,
    MOST_COPIED_FRAME_VALUES,
    SHORT_COLUMN,
)

# The last pandas column index that was seen, and its names. Listing 64 names takes 12 us, and an
# index is immutable.
_last_names: tuple[Any, Names] = (None, None)


def frame_names(frame: Any, container: Container) -> Names:
    global _last_names
    if container is Container.POLARS_FRAME:
        return tuple(frame.columns)
    if container is Container.ARROW_FRAME:
        return tuple(frame.schema.names)
    columns, (seen, names) = frame.columns, _last_names
    if not columns.is_(seen):  # slices of one frame have views of one index
        names = names_from(columns.tolist())
        _last_names = (columns, names)
    return names


def text_names(X: Any) -> Names:
    """A frame's column names, if they are all distinct strings."""
    container = container_of(X)
    if container is Container.PANDAS_FRAME:
        distinct = X.columns.inferred_type == "string" and X.columns.is_unique
        return frame_names(X, container) if distinct else None
    return frame_names(X, container) if container is Container.POLARS_FRAME else None


def _without_index(arrow_frame: Any, fitted: Names) -> Any:
    """Arrow turns a pandas index into columns. They are features only to a model that has them."""
    names = arrow_frame.schema.names
    index = (arrow_frame.schema.pandas_metadata or {}).get("index_columns", ())
    stored = {name for name in names if name in index or name.startswith("__index_level_")}
    stored.difference_update(fitted or ())
    return arrow_frame.select([at for at, name in enumerate(names) if name not in stored])


def columns_of(frame: Any, container: Container) -> list[Any]:
    if container is Container.PANDAS_FRAME:
        return [series for _, series in frame.items()]
    if container is Container.POLARS_FRAME:
        return list(frame.get_columns())
    return list(frame.columns)


def frame_table(frame: Any, container: Container, fitted: Names) -> Table:
    if container is Container.ARROW_FRAME:
        frame = _without_index(frame, fitted)
    names = frame_names(frame, container)
    matrix = short_matrix(frame, container)
    if matrix is None and container is Container.PANDAS_FRAME and _is_one_block(frame.iloc[:1]):
        matrix = frame.to_numpy()
    if matrix is not None and is_real(matrix.dtype):
        table = matrix_table(matrix, names)
    else:
        table = columns_table(columns_of(frame, container), len(frame), names)
    table.order = Order.NUMBERED if names is None else Order.GIVEN
    return table


def short_matrix(frame: Any, container: Container) -> Array | None:
    """A frame's values, if its library converts them quickly and without changing any."""
    n_rows, n_features = frame.shape
    short = n_rows <= SHORT_COLUMN and n_rows * n_features <= MOST_COPIED_FRAME_VALUES
    if container is Container.PANDAS_FRAME:
        return _pandas_matrix(frame) if short or n_rows * n_features <= FEW_FRAME_VALUES else None
    if container is Container.POLARS_FRAME and short and _converts_as_numpy(frame):
        return np.asarray(frame.to_numpy(order="c" if n_rows <= FEW_POLARS_ROWS else "fortran"))
    return None


@quietly
def _is_one_block(frame: Any) -> bool:
    return bool(np.may_share_memory(frame.to_numpy(), frame.to_numpy()))


@quietly
def _pandas_matrix(frame: Any) -> Array | None:
    matrix: Array = frame.to_numpy()
    # pandas casts the gaps in categorical and sparse columns to the common type, and only a float
    # still shows them. A view has been through no cast.
    kind = matrix.dtype.kind
    if kind == "f" or (kind in "biu" and np.may_share_memory(matrix, frame.to_numpy())):
        return matrix
    dtypes = set(frame.dtypes)
    if not all(isinstance(dtype, np.dtype) and is_real(dtype) for dtype in dtypes):
        return None
    return np.asarray(frame.to_numpy(np.result_type(*dtypes))) if kind == "O" else matrix


def _is_in_numpy(polars_type: type) -> bool:
    name = polars_type.__name__
    return name.startswith(("Float", "Int", "UInt")) and "128" not in name


def _converts_as_numpy(polars_frame: Any) -> bool:
    # Polars turns dates into numbers silently. It promotes mixed types in the order of the
    # columns, which float64 alone makes harmless.
    polars_types = set(map(type, polars_frame.dtypes))
    harmless = len(polars_types) == 1 or any(kind.__name__ == "Float64" for kind in polars_types)
    return harmless and all(map(_is_in_numpy, polars_types))


def unwrapped(column: Any) -> Any:
    """A column as an array if that takes no copy; otherwise as something sliced by position."""
    container = container_of(column)
    if container is Container.PANDAS_COLUMN:
        if isinstance(column.dtype, np.dtype):
            return column.to_numpy()
        column = getattr(column, "array", column)
        if hasattr(column.dtype, "pyarrow_dtype") and column.dtype.kind not in "Mm":
            return unwrapped(sys.modules["pyarrow"].array(column))
    elif container is Container.POLARS_COLUMN:
        if _is_in_numpy(type(column.dtype)) and column.n_chunks() == 1 and not column.null_count():
            return column.to_numpy()
    elif container is Container.ARROW_COLUMN:
        types = sys.modules["pyarrow"].types
        number = types.is_integer(column.type) or types.is_floating(column.type)
        if number and getattr(column, "num_chunks", 1) == 1 and not column.null_count:
            return column.to_numpy()
    return column


def decoded(column: Any) -> Any:
    """Without any Arrow dictionary, whose nulls Arrow would hand to NumPy as values."""
    inner, arrow = unwrapped(column), sys.modules.get("pyarrow")
    if not (arrow and isinstance(getattr(inner, "type", None), arrow.DictionaryType)):
        return column
    # Arrow cannot look values up in a dictionary of views.
    plain = {"string_view": arrow.large_string(), "binary_view": arrow.large_binary()}
    values = plain.get(str(inner.type.value_type), inner.type.value_type)
    return inner.cast(arrow.dictionary(inner.type.index_type, values)).cast(values)


def _numpy_type(pandas_type: Any) -> Any:
    """What a pandas column's values are, be they nullable, sparse or categories."""
    dtype = getattr(getattr(pandas_type, "categories", None), "dtype", pandas_type)
    return dtype.subtype if hasattr(dtype, "fill_value") else getattr(dtype, "numpy_dtype", dtype)


def column_numbers(column: Any) -> Array | None:
    """An unwrapped column as reals or objects, with gaps kept. None if its type is no number."""
    container = container_of(column)
    if container is Container.PANDAS_COLUMN:
        dtype = _numpy_type(column.dtype)
        if not (isinstance(dtype, np.dtype) and dtype.kind in "biufO"):
            return None
        column = column.astype(object) if column.isna().any() else column.to_numpy(dtype)
    elif container is Container.POLARS_COLUMN:
        kind = type(column.dtype)
        if not (column.dtype.is_numeric() or kind.__name__ in ("Boolean", "Null")):
            return None
        exact = _is_in_numpy(kind) or kind.__name__ == "Boolean"
        column = (column if exact else column.cast(float)).to_numpy()
    elif container is Container.ARROW_COLUMN:
        column, types = decoded(column), sys.modules["pyarrow"].types
        if types.is_decimal(column.type) or types.is_null(column.type):
            column = column.cast("float64")
        if not (types.is_primitive(column.type) and not types.is_temporal(column.type)):
            return None
        column = column.to_numpy(zero_copy_only=False)
    array = np.asanyarray(column)
    return array if array.ndim == 1 and (is_real(array.dtype) or array.dtype.kind == "O") else None


def type_of(column: Any) -> Any:
    return column.type if container_of(column) is Container.ARROW_COLUMN else column.dtype


def _is_ready(column: Any) -> bool:
    return type(column) is np.ndarray and column.ndim == 1 and is_readable(column)


def columns_table(given: Sequence[Any], n_rows: int, names: Names) -> Table:
    """A table over columns of this length, each an array or some library's column."""
    check_shape((n_rows, len(given)))
    columns = list(map(unwrapped, given))
    converted = [at for at, column in enumerate(columns) if not _is_ready(column)]

    def numbers(at: int, start: int, stop: int) -> Array:
        if (array := column_numbers(columns[at][start:stop])) is None:
            raise wrong_dtype(type_of(given[at]), f"X's {describe_column(at, names)}")
        if (place := first_masked(array)) is not None:
            raise missing_value("a masked entry", start + place[0], describe_column(at, names))
        return np.asarray(array)

    def read(start: int, stop: int) -> tuple[Array, ...]:
        parts = columns.copy()
        if stop - start < n_rows:
            parts = [each[start:stop] if type(each) is np.ndarray else each for each in columns]
        for at in converted:
            parts[at] = numbers(at, start, stop)
        return tuple(parts)

    types = {at: type_of(columns[at]) for at in converted}
    samples = {each: at for at, each in reversed(types.items())}
    dtypes = {each.dtype for each in columns if type(each) is np.ndarray}
    dtypes |= {numbers(at, 0, 0).dtype for at in sorted(samples.values())}
    copied = sum(1 / 8 if each is np.dtype(bool) else 1 for each in types.values())
    return Table((n_rows, len(columns)), read, dtypes, copied, names)


def column_labels(column: Any) -> tuple[Array, Array | None]:
    """An unwrapped column's labels, with gaps kept.

    Where its library can number a long one without making an object for each row, these are the
    distinct labels, and come with each row's index among them.
    """
    container = container_of(column)
    long = container in COLUMNS and len(column) > SHORT_COLUMN
    if container is Container.PANDAS_COLUMN and long and column.dtype.kind == "O":
        numbers, distinct = column.factorize(use_na_sentinel=False)
        return np.asarray(distinct), numbers
    if container is Container.POLARS_COLUMN:
        wide = column.dtype.is_integer() and not _is_in_numpy(type(column.dtype))
        return np.array(column.to_list(), object) if wide else column.to_numpy(), None
    if container is Container.ARROW_COLUMN:
        column = decoded(column)
        if not (long and str(column.type).endswith("string")):
            return column.to_numpy(zero_copy_only=False), None
        coded = column.dictionary_encode(null_encoding="encode")
        coded = coded.combine_chunks() if hasattr(coded, "chunks") else coded
        return coded.dictionary.to_numpy(zero_copy_only=False), coded.indices.to_numpy()
    return np.asanyarray(column), None

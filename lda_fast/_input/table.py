"""Input rows in any container, read one block at a time."""

from collections.abc import Callable, Collection, Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from lda_fast._common import Array, Floats, Indices, spans
from lda_fast._input.errors import RowTypeError, RowValueError, missing_value, wrong_dtype
from lda_fast._input.names import Names, as_places, check_columns, describe_column
from lda_fast._input.values import NotANumberError, as_numbers, first_masked, is_missing, is_real
from lda_fast._kernels.core import Rows, is_readable
from lda_fast._kernels.tuning import (
    CONVERTED_VALUES,
    FEWEST_BLOCK_ROWS,
    MOST_BLOCK_ROWS,
    MOST_BLOCK_VALUES,
)


class Order(Enum):
    """What the order of a table's columns rests on."""

    GIVEN = auto()  # the user's own arrangement
    NUMBERED = auto()  # the same, under the labels 0, 1, 2, ...
    KEYS = auto()  # nothing but the names, as in a dict


class Table:
    """A matrix with n_rows x n_features real values.

    `read(start, stop)` gives those rows as a matrix, a tuple of columns, or a CSR matrix whose
    indices have been checked. `dtypes` are those of its columns, and `copied_width` the number of
    values a row that reading copies.
    """

    def __init__(
        self,
        shape: tuple[int, ...],
        read: Callable[[int, int], Any],
        dtypes: Collection[Any],
        copied_width: float = 0,
        names: Names = None,
        sparse: bool = False,
    ) -> None:
        self.n_rows, self.n_features = shape
        self.read, self.copied_width, self.names, self.sparse = read, copied_width, names, sparse
        # NumPy cannot promote bfloat16 and its like with every type. They count as float16 does.
        self.dtype = np.result_type(*[np.half if each.kind == "V" else each for each in dtypes])
        self.float32 = self.dtype.type is np.float32  # whether results are float32
        self.order = Order.GIVEN

    def blocks(self, copied_width: float = 0) -> list[range]:
        """Ranges of rows to read at once, if the caller copies this many values a row too."""
        size = min(MOST_BLOCK_ROWS, int(CONVERTED_VALUES / max(self.copied_width, copied_width, 1)))
        if not self.sparse:
            size = min(size, MOST_BLOCK_VALUES // self.n_features)
        return spans(self.n_rows, max(size, FEWEST_BLOCK_ROWS))

    def rows(self, block: range, sparse: bool = False) -> Rows:
        """A block for the kernels. Sparse rows stay so only if `sparse`."""
        part = self.read(block.start, block.stop)
        if isinstance(part, tuple):
            return Rows.of_columns(
                tuple(
                    column if is_readable(column) else self._numbers(column, block.start, at)
                    for at, column in enumerate(part)
                )
            )
        if isinstance(part, np.ndarray):
            return Rows.of_matrix(
                part if is_readable(part) else self._numbers(part, block.start, 0)
            )
        if not sparse:
            return Rows.of_matrix(part.astype(np.float64).toarray())
        return Rows.of_sparse(
            np.require(part.indptr, np.intp, ("C", "A")),
            np.require(part.indices, np.intc, ("C", "A")),
            np.require(part.data, np.float64, ("C", "A")),
            self.n_features,
        )

    def values(self, block: range) -> Floats:
        """A block as a matrix, for NumPy."""
        return self.rows(block).take(slice(None))

    def _numbers(self, part: Array, first_row: int, first_column: int) -> Array:
        try:
            return as_numbers(part)
        except NotANumberError as error:
            item, row, column = error.args
        row, where = first_row + row, describe_column(first_column + column, self.names)
        if is_missing(item):
            raise missing_value(f"a missing value ({item!r}, like NaN)", row, where)
        raise (RowValueError if isinstance(item, str | bytes | complex | int) else RowTypeError)(
            f"X has {item!r:.60} in row ",
            row,
            f", {where}. Each argument must be a string-free real number that float64 can hold: "
            "encode that column as such numbers, or drop it.",
        )

    def refuse_block(self, block: range) -> ValueError:
        """The error for a block that gave the kernels a result that is not finite."""
        largest = (-1.0, 0, 0, 0.0)
        for part in spans(len(block), max(CONVERTED_VALUES // 8 // self.n_features, 1)):
            start = block.start + part.start
            values = self.values(range(start, start + len(part)))
            sizes = np.abs(values)
            place = (sizes if np.isfinite(sizes).all() else ~np.isfinite(sizes)).argmax()
            row, column = divmod(int(place), self.n_features)
            value = float(values[row, column])
            if not np.isfinite(value):
                name = "NaN (a missing value)" if np.isnan(value) else f"infinity ({value})"
                return missing_value(name, start + row, describe_column(column, self.names))
            largest = max(largest, (abs(value), start + row, column, value))
        _, row, column, value = largest
        return RowValueError(
            f"X has values too large to compute with, such as {value:g} in row ",
            row,
            f", {describe_column(column, self.names)}. Check that value, or rescale the column.",
        )


def check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"X has shape {tuple(shape)}, but should be 2-D: (rows, features). Reshape your data "
            "with X.reshape(1, -1) for one row, X.reshape(-1, 1) for one feature, or "
            "X.reshape(len(X), -1) for images."
        )
    if not 0 < shape[1] < 2**31:
        raise ValueError(
            f"X has {shape[1]} feature(s) (shape={tuple(shape)}) while a minimum of 1 is required, "
            "and the maximum is 2**31 - 1."
        )


def check_table(
    table: Table, expected: int, expected_names: Names, owner: str, n_rows: object = None
) -> None:
    """Refuse a table whose columns are not those that `owner` has seen."""
    names = table.names
    if table.order is Order.NUMBERED and table.n_features == expected:
        names = as_places(expected_names)
    if table.order is Order.KEYS and expected_names is None:
        raise ValueError(
            f"X holds dicts, which are read by name, but this {owner} was fitted on columns "
            "without names. Pass each row as a list in the fitted order, or fit on named columns."
        )
    check_columns(table.n_features, names, expected, expected_names, owner, n_rows or table.n_rows)


class Features(NamedTuple):
    """The columns that a model was fitted on."""

    n_features: int
    names: Names = None
    owner: str = "LDA"  # what messages call the model

    def check(self, table: Table) -> None:
        check_table(table, self.n_features, self.names, self.owner)


def matrix_table(X: Any, names: Names = None) -> Table:
    """A table over an array, or anything else with a shape, a NumPy dtype and row slices."""
    check_shape(X.shape)
    copied_width = X.shape[1]
    if isinstance(X, np.ndarray) and is_readable(X):
        copied_width = 0
    elif isinstance(X, np.ndarray) and X.dtype.kind == "b":
        copied_width /= 8  # a byte for each, if any
    elif not (is_real(X.dtype) or X.dtype.kind == "O"):
        raise wrong_dtype(X.dtype, "every column of X")

    def read(start: int, stop: int) -> Array:
        part = np.asanyarray(X[start:stop])
        if type(part) is not np.ndarray and (place := first_masked(part)):
            raise missing_value(
                "a masked entry", start + place[0], describe_column(place[1], names)
            )
        return np.asarray(part)

    return Table(X.shape, read, [X.dtype], copied_width, names)


def _take(part: Any, index: Indices | slice) -> Any:
    return tuple(column[index] for column in part) if isinstance(part, tuple) else part[index]


def table_like(table: Table, chosen: Any, n_rows: int) -> Table:
    """A table over some rows that were read from another."""
    return Table(
        (n_rows, table.n_features),
        lambda start, stop: chosen if stop - start == n_rows else _take(chosen, slice(start, stop)),
        [table.dtype],
        copied_width=table.copied_width,
        names=table.names,
        sparse=table.sparse,
    )


def subsets(table: Table, groups: list[Indices]) -> Iterator[tuple[int, Indices, Table]]:
    """Share out one pass over a table among groups, each of ascending row numbers.

    Yields a group's position, a block's worth of its rows, and a table with a copy of those.
    """
    width = table.copied_width + 1 if table.sparse else table.n_features
    size = max(int(CONVERTED_VALUES / width), FEWEST_BLOCK_ROWS)
    for block in table.blocks():
        part = None
        for position, group in enumerate(groups):
            inside = group[group.searchsorted(block.start) : group.searchsorted(block.stop)]
            for span in spans(len(inside), size):
                part = table.read(block.start, block.stop) if part is None else part
                rows = inside[span.start : span.stop]
                yield position, rows, table_like(table, _take(part, rows - block.start), len(rows))

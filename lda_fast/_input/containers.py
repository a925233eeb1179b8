"""The entry points for X: any container becomes a Table, and a small one may become an array."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from lda_fast._common import Array
from lda_fast._input.frames import columns_table, frame_names, frame_table, short_matrix
from lda_fast._input.libraries import COLUMNS, FRAMES, Container, container_of, refuse_lazy
from lda_fast._input.names import Names, names_from
from lda_fast._input.records import dict_table, list_table
from lda_fast._input.sparse import sparse_table
from lda_fast._input.table import Table, matrix_table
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
        return sparse_table(X)
    if container in COLUMNS:
        raise ValueError(
            f"X is a 1-D {type(X).__name__} of shape ({len(X)},), but should be 2-D: (rows, "
            "features). Reshape your data: select a list of columns or of rows, as in "
            "frame[[name]] and frame.iloc[[row]], or use np.stack(X) if each entry is a vector."
        )
    if isinstance(X, Mapping):
        return dict_table(X, fitted)
    if isinstance(getattr(X, "dtype", None), np.dtype) and hasattr(X, "__getitem__"):
        return matrix_table(X)  # a store, such as HDF5's or Zarr's
    if isinstance(X, Sequence) and not isinstance(X, str | bytes | memoryview):
        return list_table(X, fitted)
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

"""Reading all input: any X, y or weights in; a Table, labels and weights out.

The rest of the package imports only the names below.

    X        as_table --> Table --> check_table --> table.rows(block), for the kernels
             quick_rows --> an array, for a small call; or None, and then as_table
    y        label_vector --> encode(a block) --> sorted classes, and a code for each row
    weights  weight_vector --> read_weights(a block)

Nothing long is converted whole. A missing value stays a NaN, an object or a mask until its block
is read, and is then refused with its row and column.

`containers` chooses X's reader: `table` for arrays and stores, `frames`, `sparse`, or `records` for
lists and dicts. `vectors` does the same for labels and weights. `values` says what a number is,
`names` checks columns, `labels` and `classes` check and number labels, and `errors` holds the
refusals that point at a row. `stacked_rows` and `stacks` read X, y and weights that have leading
axes, one entry for each of many models. `row_groups` makes tables of some of the rows, and
`accuracy` counts correct predictions. A "store" is an array-like that is read by slices, such as an
HDF5 data set.

To add a container, list its class in `libraries`, write a function that makes a Table of it
(`matrix_table` or `columns_table` does most of that), and call it from `as_table`. A new kind of
frame or column needs only its branches in `frames`. Then add it to the lists in
tests/input/test_every_container.py.
"""

from lda_fast._input.accuracy import count_right
from lda_fast._input.classes import (
    check_same_family,
    distinct_classes,
    encoded_labels,
    find_labels,
    join_classes,
    membership,
    positions,
    typed_like,
)
from lda_fast._input.containers import as_table, quick_rows
from lda_fast._input.errors import MissingValueError, renumbered
from lda_fast._input.frames import decoded, text_names
from lda_fast._input.labels import Codes, encode, family_of, number_items, show_labels
from lda_fast._input.libraries import Container, container_of, is_dask
from lda_fast._input.names import Names, check_columns, describe_column
from lda_fast._input.row_groups import subsets, table_like
from lda_fast._input.stacked_rows import StackedRows
from lda_fast._input.stacks import (
    Shape,
    StackedVectors,
    broadcast_stacks,
    naming,
    places,
    shares_right,
    show_index,
    stacked_labels,
    stacked_weights,
)
from lda_fast._input.table import Table, check_shape, check_table, matrix_table
from lda_fast._input.vectors import (
    label_vector,
    quick_labels,
    read_weights,
    sliceable,
    weight_vector,
)

__all__ = [
    "Codes",
    "Container",
    "MissingValueError",
    "Names",
    "Shape",
    "StackedRows",
    "StackedVectors",
    "Table",
    "as_table",
    "broadcast_stacks",
    "check_columns",
    "check_same_family",
    "check_shape",
    "check_table",
    "container_of",
    "count_right",
    "decoded",
    "describe_column",
    "distinct_classes",
    "encode",
    "encoded_labels",
    "family_of",
    "find_labels",
    "is_dask",
    "join_classes",
    "label_vector",
    "matrix_table",
    "membership",
    "naming",
    "number_items",
    "places",
    "positions",
    "quick_labels",
    "quick_rows",
    "read_weights",
    "renumbered",
    "shares_right",
    "show_index",
    "show_labels",
    "sliceable",
    "stacked_labels",
    "stacked_weights",
    "subsets",
    "table_like",
    "text_names",
    "typed_like",
    "weight_vector",
]

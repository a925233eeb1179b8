"""Reading all input: any X, y or weights in; a Table, labels and weights out.

The rest of the package imports only the names below.

    X        as_table --> Table --> check_table --> table.rows(block), for the kernels
             quick_rows --> an array, for a small call; or None, and then as_table
    y        label_vector --> encode(a block) --> sorted classes, and a code for each row
    weights  weight_vector --> read_weights(a block)

Nothing long is converted whole. A missing value stays a NaN, an object or a mask until its block
is read, and is then refused with its row and column.

`containers` makes a `table` of any X, and leaves pandas, Polars and Arrow to `frames`. `vectors`
reads labels and weights. `values` says what a number is, `names` checks columns, `labels` and
`classes` check, number and match labels, and `errors` holds the refusals that point at a row. A
"store" is an array-like that is read by slices, such as an HDF5 data set.

To add a container, list its class in `libraries`, write a function that makes a Table of it
(`matrix_table` or `columns_table` does most of that), and call it from `as_table`. A new kind of
frame or column needs only its branches in `frames`. Then add it to the lists in
tests/input/test_every_container.py.
"""

from lda_fast._input.classes import (
    check_same_family,
    count_right,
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
from lda_fast._input.table import (
    Features,
    Table,
    check_shape,
    check_table,
    matrix_table,
    subsets,
    table_like,
)
from lda_fast._input.values import as_floats, real_array
from lda_fast._input.vectors import (
    label_vector,
    quick_labels,
    read_weights,
    sliceable,
    weight_vector,
)

"""Tables of some of the input's rows."""

from collections.abc import Iterator
from typing import Any

from lda_fast._common import Indices, spans
from lda_fast._input.table import Table
from lda_fast._kernels.tuning import CONVERTED_VALUES, FEWEST_BLOCK_ROWS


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

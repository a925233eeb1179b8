"""Refusals that point at a row, which a caller that holds only some of the rows can renumber."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


class RowError(Exception):
    """Its message is given in parts: text, a row, text, and perhaps another row and more text."""

    def __init__(self, *parts: Any) -> None:
        super().__init__("".join(map(str, parts)))
        self.parts = parts

    @property
    def row(self) -> Any:
        return self.parts[1]


class RowValueError(RowError, ValueError):
    pass


class RowTypeError(RowError, TypeError):
    pass


class MissingValueError(RowValueError):
    pass


@contextmanager
def renumbered(place: Callable[[int], object]) -> Iterator[None]:
    """Give refusals the places of their rows in the whole input, and not in the part at hand."""
    try:
        yield
    except RowError as error:
        parts = list(error.parts)
        parts[1::2] = map(place, parts[1::2])
        RowError.__init__(error, *parts)
        raise


def missing_value(value: str, row: int, column: str) -> MissingValueError:
    return MissingValueError(
        f"X contains {value} in row ", row, f", {column}. Fill it in, or drop the row."
    )


def wrong_dtype(dtype: object, where: str) -> ValueError:
    lead = "Complex data not supported: " if "complex" in str(dtype).lower() else ""
    return ValueError(
        f"{lead}{where} has dtype {dtype}, but features must be real numbers. Encode text, "
        "categories and dates as numbers, and split complex values into two columns."
    )

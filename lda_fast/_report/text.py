"""Tables and notes, cut to size and written for a terminal or a notebook."""

from collections.abc import Iterable, Iterator
from html import escape
from textwrap import fill
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lda_fast._common import Array, Floats, Indices

_LONGEST_NAME = 32
_LINE_WIDTH = 88
_GAP = "  "


class TextTable(NamedTuple):
    title: str
    columns: list[list[str]]  # each with its heading first; the first column names the rows


Block: TypeAlias = TextTable | str


def name(label: object) -> str:
    """A user's text on one line, without codes that a terminal would act on."""
    text = "".join(each if each.isprintable() else repr(each)[1:-1] for each in str(label))
    half = (_LONGEST_NAME - 3) // 2
    return text if len(text) <= _LONGEST_NAME else f"{text[:half]}...{text[-half:]}"


def _cells(values: Iterable[Any], form: str) -> list[str]:
    return ["-" if np.isnan(value) else format(value, form) for value in values]


def count_cells(values: Floats) -> list[str]:
    """Whole numbers in full, and other weights to six digits."""
    return _cells(values, ",.12g" if (values == values.round()).all() else ",.6g")


def p_value_column(values: Iterable[float]) -> list[str]:
    return ["p-value", *("<1e-300" if cell == "0" else cell for cell in _cells(values, ".3g"))]


class Shown(NamedTuple):
    """The classes, features or axes that a table has room for. It takes the values of all."""

    heading: str
    places: Indices
    names: list[str]
    cut: str  # what a title says of the choice; nothing if all are shown

    @staticmethod
    def largest(heading: str, names: Any, sizes: Floats | None, most: int, words: str) -> "Shown":
        """All in their own order. Of too many, the largest first, or without sizes the first."""
        places, cut = np.arange(len(names)), ""
        if len(names) > most:
            places = (places if sizes is None else np.argsort(-sizes, kind="stable"))[:most]
            cut = words.format(f"{most} of {len(names):,}")
        return Shown(heading, places, [name(names[place]) for place in places], cut)

    def and_last(self, last: str) -> "Shown":
        """With one more row, for a value that follows all the others."""
        return self._replace(places=np.append(self.places, -1), names=[*self.names, last])

    def column(self, heading: str, values: Array, form: str) -> list[str]:
        return [heading, *_cells(values[self.places], form)]

    def counts(self, heading: str, values: Floats) -> list[str]:
        return [heading, *count_cells(values[self.places])]

    def columns(self, across: "Shown", values: Floats, form: str) -> list[list[str]]:
        headed = zip(across.names, across.places, strict=True)
        return [self.column(heading, values[:, place], form) for heading, place in headed]

    def table(self, title: str, columns: list[list[str]], *across: "Shown") -> TextTable:
        cuts = "; ".join(each.cut for each in (self, *across) if each.cut)
        names = [self.heading, *self.names]
        return TextTable(f"{title} ({cuts})" if cuts else title, [names, *columns])


def _panels(table: TextTable) -> Iterator[list[list[str]]]:
    """The padded columns, in groups that fit a line. Each group starts with the rows' names."""
    names, *others = table.columns
    width = max(map(len, names))
    panel = [[cell.ljust(width) for cell in names]]
    for column in others:
        width = max(map(len, column))
        used = sum(len(_GAP + each[0]) for each in panel)
        if len(panel) > 1 and used + len(_GAP) + width > _LINE_WIDTH:
            yield panel
            panel = panel[:1]
        panel.append([cell.rjust(width) for cell in column])
    yield panel


def _text_table(table: TextTable) -> str:
    panels = (
        "\n".join(_GAP + _GAP.join(row) for row in zip(*panel, strict=True))
        for panel in _panels(table)
    )
    return fill(table.title, _LINE_WIDTH) + "\n" + "\n\n".join(panels)


def _html_table(table: TextTable) -> str:
    headings, *rows = zip(*table.columns, strict=True)

    def cells(tag: str, texts: Iterable[str]) -> str:
        return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

    body = "".join(f"<tr>{cells('th', row[:1])}{cells('td', row[1:])}</tr>" for row in rows)
    return (
        f"<p>{cells('b', [table.title])}</p><table><thead><tr>{cells('th', headings)}</tr></thead>"
        f"<tbody>{body}</tbody></table>"
    )


def as_text(blocks: Iterable[Block]) -> str:
    return "\n\n".join(
        fill(block, _LINE_WIDTH) if isinstance(block, str) else _text_table(block)
        for block in blocks
    )


def as_html(blocks: Iterable[Block]) -> str:
    body = "\n".join(
        f"<p>{escape(block)}</p>" if isinstance(block, str) else _html_table(block)
        for block in blocks
    )
    # The classes keep MathJax from reading dollar signs in names as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">\n{body}\n</div>'

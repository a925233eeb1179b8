"""What every picture shares: each class's name, colour and marker, its points, and the legend."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle

from lda_fast._common import Array, Floats, Indices
from lda_fast._input import encoded_labels, positions, show_labels
from lda_fast.plot._notes import Box, write

Names: TypeAlias = Sequence[str] | Array | None
ClassNames: TypeAlias = Names | Mapping[Any, str]

# Okabe and Ito's colours for colour-blind readers, without the yellow that is lost on white.
COLOURS = to_rgba_array(
    ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333"]
)
# Eight markers against seven colours give 56 different pairs.
_MARKERS = "os^DvPX*"
_MOST_NAMED = len(COLOURS) * len(_MARKERS)
INK = "0.2"
# Users' names are text: neither Matplotlib nor TeX may read them as mathematics.
LITERAL_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}

# More points than this only hide each other, and make vector files heavy.
_MOST_POINTS = 5000
_FEWEST_OF_A_CLASS = 50
_LEGEND_ROWS = 16


def listed(names: Any, count: int, argument: str) -> list[str]:
    if isinstance(names, str) or len(names) != count:
        raise ValueError(f"{argument} is {names!r}. Give {count} names.")
    return [str(name) for name in names]


class Canvas:
    """Classes are numbered as in the model, so that each looks the same in every picture."""

    def __init__(self, classes: Array, class_names: Any, ax: Axes | None) -> None:
        self.classes, self._ax = classes, ax
        self._renamed = class_names if isinstance(class_names, Mapping) else {}
        if class_names is None or isinstance(class_names, Mapping):
            self.names = self._names_of(classes)
        else:
            self.names = listed(class_names, len(classes), "class_names")
        self.shown: set[int] = set()
        self.keys: list[tuple[Artist, str]] = []
        self.written: list[Box] = []
        self._n_given = self._n_drawn = 0

    @property
    def ax(self) -> Axes:
        """Made when first drawn on, so that a refused call leaves no empty figure behind."""
        if self._ax is None:
            from matplotlib import pyplot

            self._ax = pyplot.subplots(figsize=(7, 4.6), layout="constrained")[1]
            self._ax.spines[["top", "right"]].set_visible(False)
        return self._ax

    def _names_of(self, labels: Array) -> list[str]:
        return [str(self._renamed.get(label, label)) for label in labels]

    def number(self, y: Any, n_rows: int) -> Indices:
        """Each row's class. Labels that the model has not seen are numbered after its own."""
        labels, codes = encoded_labels(y, n_rows)
        unseen = labels[positions(labels, self.classes) < 0]
        if len(unseen):
            self.names += self._names_of(unseen)
            self.classes = np.concatenate([self.classes.astype(object), unseen.astype(object)])
        return positions(labels, self.classes)[codes]

    def number_known(self, y: Any, n_rows: int) -> Indices:
        known, codes = self.classes, self.number(y, n_rows)
        if len(self.classes) > len(known):
            raise ValueError(
                f"The labels {show_labels(self.classes[len(known) :])} have no posterior: they are "
                f"not among the model's classes, {show_labels(known)}. Leave those rows out."
            )
        return codes

    def colour(self, codes: Any, alpha: float = 1) -> Any:
        return COLOURS[codes % len(COLOURS)] * [1, 1, 1, alpha]

    def sample(self, codes: Indices) -> Indices:
        """The rows to draw, with rare classes kept, shuffled so that no class covers another."""
        generator, counts = np.random.default_rng(0), np.bincount(codes).clip(1)
        fewest = min(_FEWEST_OF_A_CLASS, _MOST_POINTS / max(len(counts), 1))
        chances = np.maximum(_MOST_POINTS / max(len(codes), 1), fewest / counts)
        rows = np.flatnonzero(generator.random(len(codes)) < chances[codes])
        self._n_given += len(codes)
        self._n_drawn += len(rows)
        return generator.permutation(rows)

    def points(self, points: Floats, codes: Indices, hollow: bool = False, size: float = 1) -> None:
        crowd = max(len(points), 1)
        area = size * float(np.clip(500 / crowd**0.5, 8, 36))
        colours = self.colour(codes, 0.9 if crowd < 500 else 0.65)
        collection = self.ax.scatter(
            points[:, 0],
            points[:, 1],
            s=area,
            facecolors="none" if hollow else colours,
            edgecolors=colours if hollow else "none",
            linewidths=area**0.5 / 6,
            zorder=3,
        )
        # One collection with a marker for each point keeps the shuffled order.
        styles = map(MarkerStyle, _MARKERS)
        paths = [style.get_path().transformed(style.get_transform()) for style in styles]
        collection.set_paths([paths[code % len(paths)] for code in codes])
        self.shown.update(codes.tolist())

    def arrow(self, tail: Floats, head: Floats, width: float, zorder: float) -> None:
        style = {"arrowstyle": "-|>", "color": INK, "lw": width, "shrinkA": 0, "shrinkB": 0}
        self.ax.annotate("", tuple(head), tuple(tail), arrowprops=style, zorder=zorder)

    def name_clouds(self, points: Floats, codes: Indices) -> None:
        """Once colours repeat, write each class's name at its median."""
        present = np.unique(codes)
        if len(COLOURS) < len(present) <= _MOST_NAMED:
            medians = np.array([np.median(points[codes == code], axis=0) for code in present])
            names = [self.names[code] for code in present]
            notes = write(
                self.ax, self.written, medians, names, "small", beside=False, **LITERAL_TEXT
            )
            for code, note in zip(present, notes, strict=True):
                note.set_bbox({"boxstyle": "round,pad=0.18", "fc": "w", "ec": self.colour(code)})

    def marker(self, code: int) -> Artist:
        shape = _MARKERS[code % len(_MARKERS)]
        return Line2D([], [], ls="", marker=shape, color=self.colour(code), mew=0, ms=7)

    def key(self, text: str, **style: Any) -> None:
        """Explain a kind of mark in the legend, below the classes."""
        self.keys.append((Line2D([], [], color=INK, **style), text))

    def finish(self, x_label: str, y_label: str, handle: Any = None, title: str = "") -> Axes:
        self.ax.set_xlabel(x_label, **LITERAL_TEXT)
        self.ax.set_ylabel(y_label, **LITERAL_TEXT)
        codes, notes = sorted(self.shown), [title] if title else []
        if len(codes) > _MOST_NAMED:
            notes.append(f"{_MOST_NAMED} of {len(codes):,} classes")
        if self._n_drawn < self._n_given:
            notes.append(f"{self._n_drawn:,} of\n{self._n_given:,} rows")
        entries = [
            ((handle or self.marker)(code), self.names[code]) for code in codes[:_MOST_NAMED]
        ]
        for code, (artist, _) in zip(codes, entries, strict=False):
            artist.set_label(f"{type(artist).__name__} {code}")  # which settles how it looks
        entries += self.keys
        if not entries:
            return self.ax
        if (earlier := self.ax.get_legend()) is not None:  # its marks are still in the picture
            names = [text.get_text() for text in earlier.get_texts()]
            entries[:0] = zip(filter(None, earlier.legend_handles), names, strict=False)
            distinct = {(artist.get_label(), name): (artist, name) for artist, name in entries}
            entries = sorted(distinct.values(), key=lambda entry: not entry[0].get_label())
            if said := earlier.get_title().get_text():
                notes = [said, *(note for note in notes if note not in said)]
        # The names go in afterwards, since Matplotlib drops those that start with an underscore.
        legend = self.ax.legend(
            [artist for artist, _ in entries],
            ["name"] * len(entries),
            title="\n".join(notes),
            title_fontsize="small",
            alignment="left",
            loc="upper left",
            bbox_to_anchor=(1.01, 1),
            ncols=max(-(-len(entries) // _LEGEND_ROWS), 1),
            frameon=False,
            borderaxespad=0,
            handlelength=1.3,
            handletextpad=0.5,
            columnspacing=1,
        )
        for text, (_, name) in zip(legend.get_texts(), entries, strict=True):
            text.set(text=name, **LITERAL_TEXT)
        return self.ax

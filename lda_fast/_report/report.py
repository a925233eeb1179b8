"""What every printed summary has: its fields, tables and notes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from lda_fast._common import Array, Floats, read_only
from lda_fast._report.text import Block, Shown, TextTable, as_html, as_text, count_cells, name

# A report on up to this many features is shown whole. A larger one is shown by its strongest.
_MOST_FEATURES = 50
_MOST_CLASSES = 30
MOST_ROWS = 12
MOST_COLUMNS = 4


def shown_classes(labels: Any, counts: Floats) -> Shown:
    return Shown.largest("class", labels, counts, _MOST_CLASSES, "largest {} classes")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Report:
    """What the summaries of all models have in common."""

    classes: Array
    counts: Floats
    priors: Floats
    means: Floats
    feature_names: tuple[str, ...]
    shrinkage: float
    temperature: float = 1.0
    constant_features: tuple[str, ...]
    separating_features: tuple[str, ...]
    redundant_features: tuple[str, ...] | None
    jointly_separating_features: tuple[str, ...] | None
    why_no_tests: str | None
    confusion: Floats | None = None
    confusion_labels: Array | None = None
    accuracy: float | None = None

    def __post_init__(self) -> None:
        # Some are the model's own arrays.
        for field, value in vars(self).items():
            if isinstance(value, np.ndarray):
                vars(self)[field] = read_only(value)

    def _blocks(self) -> Iterator[Block]:
        """The model's own tables and notes."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text([*self._blocks(), *self._confusion_table(), *self._findings()])

    def _repr_html_(self) -> str:
        return as_html([*self._blocks(), *self._confusion_table(), *self._findings()])

    def _has_few_features(self) -> bool:
        return len(self.feature_names) <= _MOST_FEATURES

    def _features(self, strength: Floats | None, most: int = MOST_ROWS) -> Shown:
        words = "first {} features" if strength is None else "strongest {} features"
        most = _MOST_FEATURES if self._has_few_features() else most
        return Shown.largest("feature", self.feature_names, strength, most, words)

    def _heading(self, kind: str) -> str:
        (k, d), (rows,) = self.means.shape, count_cells(self.counts.sum(keepdims=True))
        features = f"{d:,} feature{'s' * (d > 1)}"
        shrinkage = f"shrinkage {self.shrinkage:.4g}" if self.shrinkage else "no shrinkage"
        fitting = shrinkage + f", temperature {self.temperature:.3g}" * (self.temperature != 1)
        return f"{kind} discriminant analysis: {rows} rows, {k:,} classes, {features}, {fitting}"

    def _class_table(self, strength: Floats | None, **more: Floats) -> TextTable:
        rows = shown_classes(self.classes, self.counts)
        features = self._features(strength, MOST_COLUMNS)
        columns = [rows.counts("count", self.counts), rows.column("prior", self.priors, ".4f")]
        columns += [rows.column(heading, shares, ".4f") for heading, shares in more.items()]
        columns += rows.columns(features, self.means, ".6g")
        return rows.table("Classes and means", columns, features)

    def _counted_features(self) -> Iterator[str]:
        if self.redundant_features:
            p = len(self.feature_names) - len(self.constant_features + self.redundant_features)
            yield f"Redundant features add no degrees of freedom: the test counts {p:,} in all."

    def _confusion_table(self) -> Iterator[Block]:
        if (counts := self.confusion) is None:
            return
        totals, k = counts.sum(axis=1), counts.shape[1]
        rows = shown_classes(self.confusion_labels, totals)
        right = np.append(counts.diagonal(), np.zeros(len(counts) - k))
        columns = [
            rows.counts(heading, counts[:, place])
            for place, heading in zip(rows.places, rows.names, strict=True)
            if place < k
        ]
        columns.append(rows.counts("(total)", totals))
        columns.append(rows.column("(right)", right / np.where(totals > 0, totals, np.nan), ".1%"))
        yield rows.table("Confusion table: true classes down, predictions across", columns)
        n_right, n_rows = count_cells(np.array([right.sum(), totals.sum()]))
        yield (
            f"{n_right} of {n_rows} rows are predicted rightly ({self.accuracy:.2%}). If the model "
            "was fitted on these rows, expect it to do worse on new ones."
        )

    def _findings(self) -> Iterator[str]:
        findings = {
            "Constant features, ignored": self.constant_features,
            "Redundant features, combinations of earlier ones": self.redundant_features,
            "Features that separate classes perfectly": self.separating_features,
            "Features that together separate classes perfectly": self.jointly_separating_features,
        }
        most = _MOST_FEATURES if self._has_few_features() else MOST_ROWS
        for finding, names in findings.items():
            if names:
                more = f" and {len(names) - most:,} more" * (len(names) > most)
                yield f"{finding}: {', '.join(map(name, names[:most]))}{more}."
        if self.redundant_features is None:
            yield "There are too few rows to tell which features are redundant."
        elif not any(findings.values()):
            yield "No feature is constant, redundant or perfectly separating."

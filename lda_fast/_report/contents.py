"""The tables and notes that a printed summary has, and which rows of a long table are shown."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from lda_fast._common import Floats, Indices
from lda_fast._report.summary import QuadraticSummary, Report, Summary
from lda_fast._report.text import Block, Table, name

# A study of up to this many features is shown whole. A larger one is shown by its strongest.
_MOST_FEATURES = 50
_MOST_CLASSES = 30
_MOST_ROWS = 12
_MOST_COLUMNS = 4


class _Shown(NamedTuple):
    """Some of the classes, features or axes."""

    places: Indices
    names: list[str]
    cut: str  # what a title says of the choice; nothing if all are shown


def _largest(names: Any, sizes: Floats, most: int, words: str) -> _Shown:
    """All in their own order, or if they are too many, the largest first."""
    places, cut = np.arange(len(sizes)), ""
    if len(sizes) > most:
        places = np.argsort(-sizes, kind="stable")[:most]
        cut = words.format(f"{most} of {len(sizes):,}")
    return _Shown(places, [name(names[place]) for place in places], cut)


def _is_small(report: Report) -> bool:
    return len(report.feature_names) <= _MOST_FEATURES


def _classes(labels: Any, counts: Floats) -> _Shown:
    return _largest(labels, counts, _MOST_CLASSES, "largest {} classes")


def _features(report: Report, strength: Floats | None, most: int = _MOST_ROWS) -> _Shown:
    words = "first {} features" if strength is None else "strongest {} features"
    sizes = np.zeros(len(report.feature_names)) if strength is None else strength
    return _largest(
        report.feature_names, sizes, _MOST_FEATURES if _is_small(report) else most, words
    )


def _axes(summary: Summary, most: int) -> _Shown:
    names = [f"LD{axis + 1}" for axis in range(len(summary.eigenvalues))]
    return _largest(names, np.zeros(len(names)), most, "first {} axes")


def _title(title: str, *shown: _Shown) -> str:
    cuts = "; ".join(each.cut for each in shown if each.cut)
    return f"{title} ({cuts})" if cuts else title


def _column(heading: str, values: Iterable[float], form: str) -> list[str]:
    return [heading, *("-" if np.isnan(value) else format(value, form) for value in values)]


def _counts(heading: str, values: Floats) -> list[str]:
    """Whole numbers in full, and other weights to six digits."""
    return _column(heading, values, ",.12g" if (values == values.round()).all() else ",.6g")


def _p_values(values: Iterable[float]) -> list[str]:
    return ["<1e-300" if cell == "0" else cell for cell in _column("p-value", values, ".3g")]


def _columns(values: Floats, rows: _Shown, columns: _Shown, form: str) -> list[list[str]]:
    return [
        _column(heading, values[rows.places, place], form)
        for place, heading in zip(columns.places, columns.names, strict=True)
    ]


def _heading(kind: str, report: Report) -> str:
    (k, d), (_, rows) = report.means.shape, _counts("", report.counts.sum(keepdims=True))
    return (
        f"{kind} discriminant analysis: {rows} rows, {k:,} classes, {d:,} feature{'s' * (d > 1)}, "
        + (f"shrinkage {report.shrinkage:.4g}" if report.shrinkage else "no shrinkage")
    )


def _class_table(report: Report, strength: Floats | None, **more: Floats) -> Table:
    rows = _classes(report.classes, report.counts)
    features = _features(report, strength, _MOST_COLUMNS)
    shares = {"prior": report.priors} | more
    return Table(
        _title("Classes and means", rows, features),
        [
            ["class", *rows.names],
            _counts("count", report.counts[rows.places]),
            *(_column(heading, values[rows.places], ".4f") for heading, values in shares.items()),
            *_columns(report.means, rows, features, ".6g"),
        ],
    )


def _feature_tests(summary: Summary) -> Iterator[Table]:
    f, wilks, p_values = summary.feature_f, summary.feature_wilks_lambda, summary.feature_p_values
    if f is None or wilks is None or p_values is None or not summary.feature_degrees_of_freedom:
        return
    rows, (between, within) = _features(summary, f), summary.feature_degrees_of_freedom
    freedom = f"{between:,} and {round(within, 2):,.12g} degrees of freedom"
    yield Table(
        _title(f"Tests of equal class means, on {freedom}", rows),
        [
            ["feature", *rows.names],
            _column("Wilks' lambda", wilks[rows.places], ".4g"),
            _column("F", f[rows.places], ".6g"),
            _p_values(p_values[rows.places]),
        ],
    )


def _axis_table(summary: Summary) -> Table:
    rows = _axes(summary, _MOST_ROWS)
    figures = [
        ("eigenvalue", summary.eigenvalues, ".6g"),
        ("share", summary.shares, ".2%"),
        ("canonical r", summary.canonical_correlations, ".4f"),
        ("Wilks' lambda", summary.wilks_lambda, ".4g"),
        ("chi-square", summary.chi_square, ".2f"),
        ("df", summary.degrees_of_freedom, "d"),
    ]
    columns = [
        _column(heading, values[rows.places], form)
        for heading, values, form in figures
        if values is not None
    ]
    if summary.p_values is not None:
        columns.append(_p_values(summary.p_values[rows.places]))
    return Table(_title("Axes", rows), [["axis", *rows.names], *columns])


def _counted_features(report: Report) -> Iterator[str]:
    if report.redundant_features:
        p = len(report.feature_names) - len(report.constant_features + report.redundant_features)
        yield f"Redundant features add no degrees of freedom: the test counts {p:,} in all."


def _test_notes(summary: Summary) -> Iterator[str]:
    if summary.transform_differs:
        yield (
            "This report weights classes by their counts. The model's transform weights them by "
            "their priors, so its scores differ from these."
        )
    elif summary.transform_differs is None and not np.allclose(
        summary.priors, summary.counts / summary.counts.sum()
    ):  # from a pickle of version 0.2.0 or earlier
        yield "The axes weight classes by their priors. Call summary() again to go by their counts."
    if summary.why_no_tests:
        yield f"Wilks' lambda and Bartlett's test do not apply: {summary.why_no_tests}."
    else:
        yield from _counted_features(summary)
    if not summary.shrinkage:
        return
    separated = summary.separating_features or summary.jointly_separating_features
    if summary.redundant_features is None:
        remedy = "use fewer features or more rows, and fit"
    else:
        remedy = "drop the features that separate classes, and fit" if separated else "fit"
    yield (
        "Shrinkage changes the axes. For the textbook's figures and tests, as R and SPSS give "
        f"them, {remedy} LDA(shrinkage=None)."
    )


def _axis_figures(summary: Summary, strength: Floats) -> Iterator[Table]:
    axes = _axes(summary, _MOST_ROWS if _is_small(summary) else _MOST_COLUMNS)

    def table(title: str, heading: str, rows: _Shown, values: Floats, form: str) -> Table:
        columns = [[heading, *rows.names], *_columns(values, rows, axes, form)]
        return Table(_title(title, rows, axes), columns)

    rows = _features(summary, strength)
    if summary.raw_coefficients is not None and summary.constants is not None:
        values = np.vstack([summary.raw_coefficients, summary.constants])
        terms = _Shown(np.append(rows.places, -1), [*rows.names, "(constant)"], rows.cut)
        yield table("Raw coefficients", "feature", terms, values, "z#.6g")
    standardised, correlations = summary.standardised_coefficients, summary.structure_correlations
    yield table("Standardised coefficients", "feature", rows, standardised, "z.4f")
    rows = _features(summary, np.nansum(correlations**2 * summary.shares, axis=1))
    yield table("Structure correlations", "feature", rows, correlations, "z.4f")
    if summary.centroids is not None:
        rows = _classes(summary.classes, summary.counts)
        yield table("Class centroids", "class", rows, summary.centroids, "z.4f")


def _linear(summary: Summary) -> Iterator[Block]:
    coefficients = summary.standardised_coefficients
    strength = np.einsum("dr,dr,r->d", coefficients, coefficients, summary.shares)
    yield _heading("Linear", summary)
    yield _class_table(summary, strength)
    yield from _feature_tests(summary)
    if len(summary.eigenvalues):
        yield _axis_table(summary)
    yield from _test_notes(summary)
    if len(summary.eigenvalues):
        yield from _axis_figures(summary, strength)


def _quadratic(summary: QuadraticSummary) -> Iterator[Block]:
    yield _heading("Quadratic", summary)
    yield _class_table(summary, None, pooling=summary.pooling)
    if summary.log_determinants is None or summary.p_value is None:
        yield (
            f"Box's test of equal covariances does not apply: {summary.why_no_tests}. To choose "
            "between LDA and QDA, compare them with cross_validate."
        )
        return
    rows = _classes(summary.classes, summary.counts)
    logarithms: list[Any] = [*summary.log_determinants[rows.places], summary.pooled_log_determinant]
    yield Table(
        _title("Covariances, without pooling or shrinkage", rows),
        [["class", *rows.names, "(pooled)"], _column("log determinant", logarithms, "z.4f")],
    )
    yield Table(
        "Box's test of equal covariances",
        [
            ["Box's M", f"{summary.box_m:.2f}"],
            ["rough chi-square", f"{summary.chi_square:.2f}"],
            ["df", f"{summary.degrees_of_freedom:,}"],
            _p_values([summary.p_value]),
        ],
    )
    yield from _counted_features(summary)
    yield (
        "A small p-value says that the covariances differ, which favours QDA over LDA. Rows that "
        "are not Gaussian give one too, so also compare the two with cross_validate."
    )


def _confusion(report: Report) -> Iterator[Block]:
    if (counts := report.confusion) is None:
        return
    totals, k = counts.sum(axis=1), counts.shape[1]
    rows = _classes(report.confusion_labels, totals)
    right = np.append(counts.diagonal(), np.zeros(len(counts) - k))
    shares = right / np.where(totals > 0, totals, np.nan)
    yield Table(
        _title("Confusion table: true classes down, predictions across", rows),
        [
            ["class", *rows.names],
            *(
                _counts(heading, counts[rows.places, place])
                for place, heading in zip(rows.places, rows.names, strict=True)
                if place < k
            ),
            _counts("(total)", totals[rows.places]),
            _column("(right)", shares[rows.places], ".1%"),
        ],
    )
    _, n_right, n_rows = _counts("", np.array([right.sum(), totals.sum()]))
    yield (
        f"{n_right} of {n_rows} rows are predicted rightly ({report.accuracy:.2%}). If the model "
        "was fitted on these rows, expect it to do worse on new ones."
    )


def _findings(report: Report) -> Iterator[str]:
    findings = {
        "Constant features, ignored": report.constant_features,
        "Redundant features, combinations of earlier ones": report.redundant_features,
        "Features that separate classes perfectly": report.separating_features,
        "Features that together separate classes perfectly": report.jointly_separating_features,
    }
    most = _MOST_FEATURES if _is_small(report) else _MOST_ROWS
    for finding, names in findings.items():
        if names:
            more = f" and {len(names) - most:,} more" * (len(names) > most)
            yield f"{finding}: {', '.join(map(name, names[:most]))}{more}."
    if report.redundant_features is None:
        yield "There are too few rows to tell which features are redundant."
    elif not any(findings.values()):
        yield "No feature is constant, redundant or perfectly separating."


def blocks(report: Report) -> Iterator[Block]:
    if isinstance(report, Summary):
        yield from _linear(report)
    elif isinstance(report, QuadraticSummary):
        yield from _quadratic(report)
    yield from _confusion(report)
    yield from _findings(report)

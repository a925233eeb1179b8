"""Rows on the discriminant axes, or on the margin between two classes."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from lda_fast._common import Array, Indices
from lda_fast._core.batches import computed
from lda_fast._input import is_dask
from lda_fast.plot._canvas import COLOURS, INK, LITERAL_TEXT, Canvas, ClassNames, Names
from lda_fast.plot._overlays import correlations, draw_arrows, draw_ellipses
from lda_fast.plot._subject import Subject, of_pair

_MOST_TICKS = 40
_USUAL_SHARE = 0.95
# More names than this cover each other.
_USUAL_ARROWS = 10


def _histograms(canvas: Canvas, values: Array, codes: Indices, label: str, title: str) -> Axes:
    """Overlaid while each class has a colour of its own, and otherwise one above another."""
    extent = max(float(np.ptp(values)), 1e-6 * float(np.abs(values).max())) or 1
    step = extent / float(np.clip(3 * len(values) ** (1 / 3), 10, 150))
    # Edges are multiples of the step, so that no bar straddles a boundary at 0.
    bins = np.floor(values.astype(np.float64) / step).astype(np.intp)
    edges = np.arange(bins.min(), bins.max() + 2) * step
    bins, n_bins = bins - bins.min(), len(edges) - 1
    table = np.bincount(codes * n_bins + bins, minlength=len(canvas.names) * n_bins)
    counts = table.reshape(-1, n_bins)
    present = np.flatnonzero(counts.any(axis=1))
    stacked = len(set(present % len(COLOURS))) < len(present)

    def style(code: Any) -> dict[str, Any]:
        return {"facecolor": canvas.colour(code, 0.3), "edgecolor": canvas.colour(code), "lw": 1}

    floors = np.arange(len(present))[::-1] * stacked
    for code, floor in zip(present, floors, strict=True):
        first, last = np.flatnonzero(counts[code])[[0, -1]]
        heights, span = counts[code, first : last + 1], edges[first : last + 2]
        if stacked:
            heights = floor + 0.9 * heights / heights.max()
        canvas.ax.stairs(heights, span, baseline=floor, fill=True, **style(code))
    if not stacked:
        canvas.shown.update(present.tolist())
        return canvas.finish(label, "rows", lambda code: Patch(**style(code)), title)
    ticks = slice(None, None, -(-len(present) // _MOST_TICKS))
    names = [canvas.names[code] for code in present[ticks]]
    canvas.ax.set_yticks(floors[ticks], names, size="small", va="bottom", **LITERAL_TEXT)
    return canvas.finish(label, f"{title} class (each scaled to its peak)".strip())


def _chosen_axes(axes: Any, model: Any) -> list[int]:
    """Their columns in the result of `transform`."""
    shares = model.explained_variance_ratio_[: model.scalings_.shape[1]]  # `tol` can drop axes
    count = max(int(np.count_nonzero(shares)), 1)
    if axes is None:
        return [0, 1][:count]
    chosen = list(axes) if np.iterable(axes) else [axes]
    known = all(isinstance(axis, Integral) and 1 <= int(axis) <= count for axis in chosen)
    if not (known and len(set(chosen)) == len(chosen) in (1, 2)):
        raise ValueError(
            f"axes is {axes!r}. Give one number, or two different ones, from 1 to {count}: axes "
            "count from 1, as LD1 does, and n_components limits how many there are."
        )
    return [int(axis) - 1 for axis in chosen]


def _overlays(ellipses: Any, arrows: Any) -> tuple[float, int]:
    """The share of a class in its ellipse, and the most arrows; 0 for none."""
    if isinstance(ellipses, bool | np.bool_):
        ellipses = _USUAL_SHARE * ellipses
    if not (isinstance(ellipses, Real) and 0 <= float(ellipses) < 1):
        raise ValueError(f"ellipses is {ellipses!r}. Give True, or a share such as 0.95.")
    if isinstance(arrows, bool | np.bool_):
        arrows = _USUAL_ARROWS * arrows
    if not (isinstance(arrows, Integral) and int(arrows) >= 0):
        raise ValueError(f"arrows is {arrows!r}. Give True, or how many features to draw.")
    return float(ellipses), int(arrows)


def projection(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    axes: int | tuple[int, int] | None = None,
    ellipses: bool | float = False,
    arrows: bool | int = False,
    between: tuple[Any, Any] | None = None,
    class_names: ClassNames = None,
    feature_names: Names = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw rows on two discriminant axes, or as histograms where there is one axis.

    Histograms count every row; where colours would repeat, each class gets a line of its own.
    A scatter plot of many rows draws a fixed random sample of about 5,000 that keeps rare classes,
    and its legend says so. Ellipses and arrows come from all the rows given.

    Parameters
    ----------
    model : LDA, PairwiseLDA, QDA, a class of ``lda_fast.sklearn``, or a pipeline that ends in one
    X : array-like of shape (n, d)
    y : array-like of shape (n,), optional
        Labels, which the model need not have seen; by default its predictions.
    axes : (int, int) or int, optional
        The axes to draw across and up, counted from 1: ``(1, 3)`` is LD1 and LD3. One number gives
        histograms. By default the first two.
    ellipses : bool or float, default False
        Draw around each class of three rows or more the ellipse that would hold this share of it,
        if it were Gaussian. True is 0.95.
    arrows : bool or int, default False
        Draw each feature's within-class correlations with the two axes as an arrow, all stretched
        by one factor. Only this many of the longest are drawn; True is 10. In a pipeline, the
        features are those that reach the last step.
    between : (label, label), optional
        Draw histograms of these two classes' margin, which is 0 on their boundary. A model without
        axes (``PairwiseLDA``, ``QDA``, the solver "lsqr") needs it unless it has two classes.
    feature_names : sequence of d str, optional
        For the arrows; by default ``feature_names_in_``.
    class_names, ax : optional
        As for ``boundaries``.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lda_fast import LDA, plot
    >>> X, y = load_iris(return_X_y=True)
    >>> ax = plot.projection(LDA().fit(X, y), X, y, ellipses=True, arrows=True)
    >>> ax.get_xlabel()
    'LD1 (99.1% of between-class variance)'
    """
    subject, (share, most_arrows) = Subject(model), _overlays(ellipses, arrows)
    canvas, pair = Canvas(subject.classes, class_names, ax), subject.pair(between)
    names, model = subject.feature_names(feature_names), subject.model
    if pair is not None and axes is not None:
        raise ValueError(f"axes is {axes!r}, but two classes' margin has no axes. Leave it out.")
    chosen = [] if pair is not None else _chosen_axes(axes, model)
    if len(chosen) < 2 and (share or most_arrows):
        raise ValueError(
            "Ellipses and arrows need two axes, and this picture has one. Leave them out, or draw "
            "two axes of an LDA, which needs three classes or more."
        )
    # Rows are read more than once, so those of unknown number or order are fetched first.
    if is_dask(X) and (subject.steps or not isinstance(X.shape[0], int)):
        X, y = (computed(X, [])[0], None) if y is None else computed(X, y)
    rows = subject.prepared(X)
    if not (table := subject.table(rows)).n_rows:
        raise ValueError("projection was given no rows to draw. Pass at least one.")
    labels = np.asarray(model.predict(rows)) if y is None else computed([], y)[1]
    codes, title = canvas.number(labels, table.n_rows), "predicted" if y is None else ""
    if pair is not None:
        margins, codes = of_pair(subject.margins(rows, pair), codes, pair)
        canvas.ax.axvline(0, color=INK, lw=0.9)
        canvas.key("boundary", lw=0.9)
        label = f"margin of {canvas.names[pair[1]]} over {canvas.names[pair[0]]}"
        return _histograms(canvas, margins, codes, label, title)

    points = np.asarray(model.transform(rows))[:, chosen].astype(np.float64)
    shares = model.explained_variance_ratio_
    titles = [f"LD{axis + 1} ({shares[axis]:.1%} of between-class variance)" for axis in chosen]
    if len(chosen) < 2:
        return _histograms(canvas, points[:, 0], codes, titles[0], title)
    drawn = canvas.sample(codes)
    canvas.points(points[drawn], codes[drawn])
    if share:
        draw_ellipses(canvas, points, codes, share)
    if most_arrows:
        draw_arrows(canvas, points[drawn], correlations(table, points, codes), names, most_arrows)
    canvas.name_clouds(points[drawn], codes[drawn])
    return canvas.finish(titles[0], titles[1], title=title)

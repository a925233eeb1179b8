"""Fisher's line in the plane of two features."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from lda_fast._common import Floats
from lda_fast._core.batches import computed
from lda_fast.plot._canvas import Canvas, ClassNames, Names
from lda_fast.plot._subject import Plane, Subject, of_pair

# On one scale, features whose spreads differ by more than this would be drawn as a stripe.
_MOST_UNEQUAL = 3


def _scales(points: Floats) -> Floats:
    """How much of each feature has the same length on the page."""
    spreads: Floats = (points - points[0]).std(axis=0)
    return spreads if spreads.max() > _MOST_UNEQUAL * spreads.min() > 0 else np.ones(2)


def direction(
    model: Any,
    X: Any,
    y: Any,
    *,
    between: tuple[Any, Any] | None = None,
    class_names: ClassNames = None,
    feature_names: Names = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw Fisher's line through the rows' mean, and each row's foot on it.

    Both features have one scale, unless one spreads over three times as widely as the other. Each
    is then scaled by its standard deviation, the line is the one that is perpendicular to the
    boundary on those scales, and the legend says so. Either way a foot has its row's score.

    Parameters
    ----------
    model : a linear model, or a pipeline that ends in one
        Fitted on two features. The line follows ``LDA``'s first axis. A pipeline is drawn in the
        features that reach its last step.
    X : array-like of shape (n, 2)
    y : array-like of shape (n,)
    between : (label, label), optional
        Draw these two classes alone, and the direction from the first to the second that tells
        them apart. A model without axes needs it unless it has two classes.
    class_names, feature_names, ax : optional
        As for ``boundaries``.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from lda_fast import LDA, plot
    >>> X, y = [[1, 2], [2, 1], [2, 3], [7, 6], [8, 8], [9, 7]], [0, 0, 0, 1, 1, 1]
    >>> ax = plot.direction(LDA().fit(X, y), X, y)
    """
    subject = Subject(model)
    if subject.is_quadratic:
        raise ValueError(
            f"{subject.name} parts classes by curves, so it has no one direction to draw. Draw "
            "its boundaries, or the direction of an LDA."
        )
    plane = Plane(subject, "direction", given_first=False)
    canvas, names = Canvas(subject.classes, class_names, ax), plane.names(feature_names)
    X, y = computed(X, y)
    points = plane.points(X)
    codes, pair = canvas.number(y, len(points)), subject.pair(between)
    if pair is None:
        weights = subject.model.scalings_[:, :1].sum(axis=1)  # a drop-in may have no axis at all
    else:
        weights = subject.plane(pair)[0]
        points, codes = of_pair(points, codes, pair)
    if not weights.any():
        raise ValueError(
            "There is no direction to draw: the model cannot tell these classes apart."
        )

    scales, centre = _scales(points), points.mean(axis=0)
    unit = weights * scales / np.hypot(*weights * scales)  # on the page
    drawn = canvas.sample(codes)
    points, codes = points[drawn], codes[drawn]
    along = np.einsum("nd,d->n", (points - centre) / scales, unit)
    feet = centre + np.outer(along, unit * scales)
    colours = canvas.colour(codes, float(np.clip(4 / len(points) ** 0.5, 0.08, 0.7)))
    drops = LineCollection(list(np.stack([points, feet], axis=1)), colors=colours, lw=0.7)
    canvas.ax.add_collection(drops)
    canvas.points(points, codes)
    canvas.points(feet, codes, hollow=True, size=0.5)

    beyond = 0.12 * np.ptp(points / scales, axis=0).max()
    tail, head = centre + np.outer([along.min() - beyond, along.max() + beyond], unit * scales)
    canvas.arrow(tail, head, 1.1, zorder=2.5)
    canvas.ax.update_datalim([tail, head])
    canvas.ax.set_aspect(scales[0] / scales[1], adjustable="datalim")
    canvas.name_clouds(points, codes)
    canvas.key("Fisher's line" + "\n(standardised)" * bool(np.ptp(scales)), lw=1.1)
    canvas.key("foot", ls="", marker="o", mfc="white", ms=4.5)
    return canvas.finish(*names)

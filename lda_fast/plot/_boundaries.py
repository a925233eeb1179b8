"""The regions that a model of two features predicts."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from contourpy import contour_generator
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from lda_fast._common import Array, Floats
from lda_fast._core.batches import computed
from lda_fast.plot._canvas import INK, Canvas, ClassNames, Names
from lda_fast.plot._notes import write
from lda_fast.plot._subject import Plane, Subject

_CELLS = 500
# Cells beyond each side of the view, where the outlines close unseen.
_BORDER = 6
_HALVINGS = 12


def _outlines(
    predict: Callable[[Floats], Array], low: Floats, high: Floats
) -> Iterator[tuple[Any, Path]]:
    """Each label that is predicted between two corners, and the path around its region.

    Costs bend the boundaries and votes break them up, so the pairwise lines would not do.
    """

    def place(nodes: Array) -> Floats:
        points: Floats = low + (nodes - _BORDER) * ((high - low) / _CELLS)
        return points

    side = _CELLS + 2 * _BORDER + 1
    grid = predict(place(np.indices((side, side))[::-1].reshape(2, -1).T)).reshape(side, side)
    inner = grid[1:-1, 1:-1]
    for label in np.unique(inner):
        region = np.pad(inner == label, 1)
        loops: Any = contour_generator(z=region, line_type="Separate").lines(0.5)
        path = Path.make_compound_path(*(Path(loop, closed=True) for loop in loops))
        # Each vertex lies between a node inside the region and one outside. Bisecting moves it
        # onto the boundary, which would otherwise be a staircase.
        vertices = np.asarray(path.vertices).round(1)
        below, above = np.floor(vertices), np.ceil(vertices)
        below_inside = region[below[:, 1].astype(int), below[:, 0].astype(int)]
        for _ in range(_HALVINGS):
            middle = (below + above) / 2
            like_below = ((predict(place(middle)) == label) == below_inside)[:, None]
            below, above = np.where(like_below, middle, below), np.where(like_below, above, middle)
        yield label, Path(place((below + above) / 2), path.codes)


def boundaries(
    model: Any,
    X: Any,
    y: Any,
    X_test: Any = None,
    y_test: Any = None,
    *,
    posteriors: bool = False,
    class_names: ClassNames = None,
    feature_names: Names = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the regions that a model of two features predicts, their boundaries, and the rows.

    Parameters
    ----------
    model : LDA, PairwiseLDA, QDA, a class of ``lda_fast.sklearn``, or a pipeline that ends in one
        Fitted on two features. The regions follow ``predict``, so priors, costs and votes count.
        A pipeline is drawn in the columns of ``X`` if there are two, and otherwise in the two
        features that reach its last step.
    X : array-like of shape (n, 2)
    y : array-like of shape (n,)
        The training rows, drawn filled. Of very many, a sample is drawn.
    X_test : array-like of shape (m, 2), optional
    y_test : array-like of shape (m,), optional
        The test rows, drawn hollow.
    posteriors : bool, default False
        Write beside each point the posterior of its own class.
    class_names : sequence of k str, or mapping from label to str, optional
        In the order of ``classes_``; by default the labels.
    feature_names : sequence of 2 str, optional
        By default ``feature_names_in_``.
    ax : matplotlib.axes.Axes, optional
        By default those of a new figure. The legend goes to their right, so give your own figure
        ``layout="constrained"``.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lda_fast import QDA, plot
    >>> X, y = load_iris(return_X_y=True)
    >>> ax = plot.boundaries(QDA().fit(X[:, :2], y), X[:, :2], y)
    """
    if (X_test is None) != (y_test is None):
        raise ValueError("X_test and y_test go together, but only one was given. Pass both.")
    subject = Subject(model)
    plane = Plane(subject, "boundaries", given_first=True)
    canvas, names = Canvas(subject.classes, class_names, ax), plane.names(feature_names)
    parts = []
    for rows, labels in [(X, y)] if X_test is None else [(X, y), (X_test, y_test)]:
        rows, labels = computed(rows, labels)
        points = plane.points(rows)
        codes = (canvas.number_known if posteriors else canvas.number)(labels, len(points))
        drawn = canvas.sample(codes)
        parts.append((points[drawn], codes[drawn]))

    for position, part in enumerate(parts):
        canvas.points(*part, hollow=position > 0)
    points, codes = map(np.concatenate, zip(*parts, strict=True))
    canvas.ax.margins(0.07)
    x_limits, y_limits = canvas.ax.get_xlim(), canvas.ax.get_ylim()
    canvas.ax.set(xlim=x_limits, ylim=y_limits)
    try:
        regions = list(_outlines(plane.predict, *np.transpose([x_limits, y_limits])))
    except ValueError as error:
        if not (subject.steps and plane.is_given):
            raise
        raise ValueError(
            "boundaries predicts every point between and around the rows, and this pipeline "
            "refuses some of them. Draw its last step: pass model[-1] and model[:-1].transform(X)."
        ) from error
    for label, path in regions:
        code = int(np.argmax(subject.classes == label))
        canvas.ax.add_artist(PathPatch(path, fc=canvas.colour(code, 0.11), ec=INK, lw=0.7))
        canvas.shown.add(code)
    canvas.name_clouds(points, codes)
    if posteriors:
        own = plane.predict_proba(points)[np.arange(len(points)), codes]
        texts = [f"{each:.2f}" for each in own]
        write(canvas.ax, canvas.written, points, texts, "x-small", beside=True, color=INK)
    if X_test is not None:
        canvas.key("training", ls="", marker="o")
        canvas.key("test", ls="", marker="o", mfc="white")
    return canvas.finish(*names)

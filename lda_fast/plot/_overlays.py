"""What a projection can show over its points: each class's ellipse, and each feature's arrow."""

import numpy as np
from matplotlib.patches import Ellipse
from matplotlib.patheffects import withStroke
from scipy.sparse import csr_array

from lda_fast._common import Floats, Indices
from lda_fast._input import Table
from lda_fast.plot._canvas import LITERAL_TEXT, Canvas
from lda_fast.plot._notes import write

# The longest arrow goes this far toward the farthest point.
_ARROW_REACH = 0.8
# On one scale, axes whose lengths differ by more than this would be drawn as a stripe.
_MOST_UNEQUAL = 8


def draw_ellipses(canvas: Canvas, points: Floats, codes: Indices, share: float) -> None:
    """Around each class, the ellipse that would hold this share of it if it were Gaussian."""
    radius = np.sqrt(-2 * np.log1p(-share))
    classes = np.split(points[codes.argsort()], np.bincount(codes).cumsum())
    for code, own in enumerate(classes):
        if len(own) < 3:  # too few to spread in two directions
            continue
        variances, directions = np.linalg.eigh(np.cov(own.T))
        width, height = 2 * radius * np.sqrt(variances.clip(0))
        angle = np.degrees(np.arctan2(directions[1, 0], directions[0, 0]))
        colours = {"facecolor": canvas.colour(code, 0.08), "edgecolor": canvas.colour(code)}
        centre = tuple(own.mean(axis=0))
        canvas.ax.add_patch(Ellipse(centre, width, height, angle=angle, lw=1.1, **colours))
    canvas.key(f"{100 * share:g}% ellipse", ls="", marker="o", mfc="none", ms=11)


def correlations(table: Table, points: Floats, codes: Indices) -> Floats:
    """Each feature's within-class correlation with the two axes; 0 if it has no such spread."""
    counts, blocks = np.bincount(codes).clip(1)[:, None], table.blocks(3 * table.n_features)
    members = csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))
    # Without its first row, a constant feature is exactly 0, and an offset costs no digits.
    origin = table.values(range(1))

    def read(block: range) -> tuple[slice, Floats]:
        return slice(block.start, block.stop), table.values(block) - origin

    means = sum(members[part].T @ rows for part, rows in map(read, blocks)) / counts
    scores = points - (members.T @ points / counts)[codes]
    products, squares = np.zeros((table.n_features, 2)), np.zeros(table.n_features)
    for part, rows in map(read, blocks):
        rows -= means[codes[part]]
        products += rows.T @ scores[part]
        squares += np.einsum("nd,nd->d", rows, rows)
    lengths = np.outer(np.sqrt(squares), np.linalg.norm(scores, axis=0))
    result: Floats = products / np.where(lengths > 0, lengths, np.inf)
    return result


def draw_arrows(
    canvas: Canvas, points: Floats, arrows: Floats, names: list[str], most: int
) -> None:
    """The longest arrows, from the points' mean and all stretched by one factor."""
    ax, lengths, centre = canvas.ax, np.hypot(*arrows.T), points.mean(axis=0)
    shown = np.argsort(-lengths, kind="stable")[: min(most, np.count_nonzero(lengths > 1e-9))]
    if not len(shown):
        return
    room = np.abs(points - centre).max(axis=0)
    if room.max() < _MOST_UNEQUAL * room.min():
        ax.set_aspect("equal", adjustable="datalim")  # so that angles are true
        room = np.maximum(room, 0.75 * room.max())
    steps = arrows[shown] / (np.abs(arrows).max(axis=0) / np.where(room > 0, room, 1)).max()
    tips = centre + _ARROW_REACH * steps
    for tip in tips:
        canvas.arrow(centre, tip, 0.9, zorder=3.5)
    ax.update_datalim(centre + steps)
    texts = [names[feature] for feature in shown]
    notes = write(
        ax, canvas.written, tips, texts, "small", beside=True, away_from=centre, **LITERAL_TEXT
    )
    for note in notes:
        note.set_path_effects([withStroke(linewidth=2.5, foreground="w")])
    some = f"{len(shown)} of {len(names):,} features" if len(shown) < len(names) else "feature"
    canvas.key(some, lw=0.9, marker=">", ms=4)

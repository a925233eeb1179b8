"""Projecting rows onto the discriminant axes, and back."""

import numpy as np

from lda_fast._common import Array, Floats
from lda_fast._input import Table
from lda_fast._kernels.score.finish import Finish
from lda_fast._kernels.score.plan import Recipe
from lda_fast._kernels.score.scorer import Scorer
from lda_fast._predictors.predictor import Columns, Method, Predictor
from lda_fast._predictors.scoring import make_scorer, score_table
from lda_fast._runtime.blas import svd, with_blas
from lda_fast._runtime.progress import Advance
from lda_fast._solvers.solution import Projection, Solution

# Float32 can reconstruct a feature whose centre is at most this many of its largest weight from 0.
_FARTHEST_FLOAT32_CENTRE = 1e3


def _pseudo_inverse(rows: Floats) -> Floats:
    left, sizes, right = svd(rows)
    kept = sizes > 1e-15 * sizes[0]
    inverse: Floats = right[kept].T @ (left[:, kept] / sizes[kept]).T
    return inverse


class Projector(Predictor):
    """`transform` and `reconstruct`, on the first `width` axes or on all."""

    def __init__(
        self, columns: Columns, solution: Solution, projection: Projection, width: int | None
    ) -> None:
        super().__init__(columns)
        self.centre, self.deviation = solution.centre, solution.deviation
        self.scalings: Floats = projection.axes[:width] * projection.stretch[:width, None]
        self.projected_means: Floats = (projection.centres * projection.stretch)[:, :width]
        self.width = len(self.scalings)

    def _build_scorer(self, method: Method) -> Scorer:
        origin = np.zeros(self.width)
        if method is Method.TRANSFORM:
            return make_scorer(
                Recipe(Finish.VALUES, self.centre, self.deviation, self.scalings, origin)
            )
        # Equal lengths first, so that a short axis is not taken for rounding.
        lengths = np.linalg.norm(self.scalings, axis=1)
        lengths[lengths == 0] = 1
        inverse = with_blas(
            lambda: _pseudo_inverse(self.scalings / lengths[:, None]),
            self.scalings.size * self.width,
        )
        weights = np.divide(inverse, lengths, order="C")
        spread = np.hypot(1, np.abs(self.projected_means).max(axis=0))
        reach = np.abs(weights).max(axis=1)
        float32 = (
            (np.abs(self.centre) <= _FARTHEST_FLOAT32_CENTRE * reach) & (reach > 1e-20)
        ).all()
        return make_scorer(
            Recipe(Finish.VALUES, origin, spread if float32 else None, weights, self.centre)
        )

    def apply(self, method: Method, table: Table, n_threads: int, advance: Advance = None) -> Array:
        if method is Method.TRANSFORM:
            return super().apply(method, table, n_threads, advance)
        if table.n_features != self.width:
            raise ValueError(
                f"Z has shape {(table.n_rows, table.n_features)}, but should have shape "
                f"{(table.n_rows, self.width)}. Pass what transform returned."
            )
        return score_table(self.scorer(method), table, n_threads, advance)

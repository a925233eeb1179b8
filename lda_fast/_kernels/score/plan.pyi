from lda_fast._common import Array, Floats
from lda_fast._kernels.score.finish import Finish

LARGEST_FLOAT32_INDEX: int

class Recipe:
    """Scores (x - centre) weights' + bias, and what to make of them.

    finish: the last step.
    spread: each feature's deviation, which tells whether float32 will do; None for float64 always.
    relative: subtract the first score from all, which saves a column.
    centres, centre_bias: a second stage, centre_bias + curvature |scores - centres|^2.
    curvature: without `centres`, makes the first stage a squared distance in the same way.
    costs: choose the label of least expected cost.
    labels: what to write for each class.
    cost_odds: the part of each pair's bias that is due to costs, which probabilities leave out.
    guess: a LABEL recipe that guesses the winner of the vote.
    """

    centre: Floats
    weights: Floats
    bias: Floats
    relative: bool
    curvature: float
    centres: Floats | None
    centre_bias: Floats | None
    costs: Floats | None
    cost_odds: Floats | None
    remainders: Floats | None
    labels: Array | None
    factors: Floats | None
    n_outputs: int
    def suits_float32(self) -> bool:
        """Whether input that float32 holds is scored in float32."""

    def __init__(
        self,
        finish: Finish,
        centre: Floats,
        spread: Floats | None,
        weights: Floats,
        bias: Floats,
        *,
        relative: bool = False,
        centres: Floats | None = None,
        centre_bias: Floats | None = None,
        curvature: float = 0,
        costs: Floats | None = None,
        labels: Array | None = None,
        cost_odds: Floats | None = None,
        guess: Recipe | None = None,
    ) -> None: ...
    @staticmethod
    def quadratic(
        finish: Finish,
        factors: Floats,
        means: Floats,
        remainders: Floats,
        bias: Floats,
        *,
        curvature: float = -0.5,
        costs: Floats | None = None,
        labels: Array | None = None,
        packings: dict[int, object] | None = None,
    ) -> Recipe:
        """Scores bias[c] + curvature |factors[c] (x - means[c] - remainders[c])|^2, in float64.

        factors: (k, r, d). Zeros at the ends of rows are skipped, as in a lower triangle.
        packings: a cache, empty at first, for all recipes of these factors and remainders.
        """

def pair_position(first: int, second: int, k: int) -> int:
    """Where this pair stands among (0, 1), (0, 2), ... (k - 2, k - 1)."""

from lda_fast._common import Array, Floats

class Recipe:
    """Scores (x - centre) weights' + bias, and what to make of them.

    finish: the last step; a key of FINISHES in plan.pyx.
    spread: each feature's deviation, which tells whether float32 will do; None for float64 always.
    relative: subtract the first score from all, which saves a column.
    centres, centre_bias: a second stage, centre_bias + curvature |scores - centres|^2.
    curvature: without `centres`, makes the first stage a squared distance in the same way.
    costs: choose the label of least expected cost.
    labels: what to write for each class.
    guess: a "label" recipe that guesses the winner of the vote.
    """

    labels: Array | None
    n_outputs: int
    def __init__(
        self,
        finish: str,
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
        guess: Recipe | None = None,
    ) -> None: ...

def pair_position(first: int, second: int, k: int) -> int:
    """Where this pair stands among (0, 1), (0, 2), ... (k - 2, k - 1)."""

"""The temperature that suits a model's held-out probabilities best."""

import numpy as np

from lda_fast._common import Floats, quietly
from lda_fast._input import Codes

# No row costs more than a probability of 1e-15 would. Otherwise one outlier, or one class far from
# the rest, would flatten the probabilities of all.
_GREATEST_LOSS = 15 * np.log(10)
# As logarithms of temperatures.
_LOWEST_TRIED, _HIGHEST_TRIED = -4.0, 40.0


@quietly  # a class may have probability 0
def fitted_temperature(
    log_probabilities: Floats, codes: Codes, weights: Floats, odds: Floats
) -> float:
    """From the plain model's, of shape (n, k). Once tempered, each is multiplied by its `odds`.

    A row's own class is to have (n + 1) / (n + 2), rather than 1. Otherwise the best temperature
    would be 0 wherever no row is wrong.
    """
    at, weights = (codes, np.arange(len(codes))), weights * odds[codes]
    gaps = np.array(log_probabilities.T, np.float64, order="C")
    gaps -= gaps[at].copy()
    gaps[at] = gaps[odds == 0] = -np.inf
    nearest = gaps.max(axis=0)
    kept = np.isfinite(nearest) & (weights > 0)  # without the rows of a class that a fold lacked
    if not kept.any():
        return 1.0
    nearest, weights, doubt = (
        nearest[kept],
        weights[kept] / weights[kept].max(),
        1 / (kept.sum() + 2),
    )
    others, own_odds = (
        np.maximum(gaps[:, kept] - nearest, -1e30).astype(np.float32),
        odds[codes[kept]],
    )

    def loss(log_temperature: float) -> float:
        inverse = np.exp(-log_temperature)
        rivals = np.exp(np.maximum(others * np.float32(inverse), -_GREATEST_LOSS, dtype=np.float32))
        # The log odds against each row's own class.
        against = nearest * inverse + np.log(
            np.einsum("k,kn->n", odds.astype(np.float32), rivals) / own_odds
        )
        either = np.log1p(np.exp(-np.minimum(np.abs(against), _GREATEST_LOSS)))
        against = against.clip(-_GREATEST_LOSS, _GREATEST_LOSS)
        return float(np.einsum("n,n", weights, either + np.maximum(against, 0) - doubt * against))

    # Beyond the largest gap, every temperature gives much the same.
    tried = np.arange(_LOWEST_TRIED, min(np.log(np.abs(nearest).max() + 1) + 5, _HIGHEST_TRIED))
    least, best = min((loss(each), each) for each in tried)
    for step in 0.5 ** np.arange(1, 6):
        least, best = min(
            (least, best), *((loss(each), each) for each in (best - step, best + step))
        )
    return float(f"{np.exp(best):.3g}")

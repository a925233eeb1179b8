"""How much to soften a model's probabilities."""

import numpy as np

MOST_JUDGED = 256


def temperature_of(wanted, is_estimated, distances, shares, rows, freedom, size, sampled):
    """`distances` is the (k, k) table of J, infinite where two classes are no rivals."""
    if wanted == "if_needed":
        wanted = "auto" if is_estimated else 1
    if wanted != "auto":
        return float(wanted)
    freedom = max(freedom or len(rows) - 1, 1)
    judged = np.isfinite(distances).any(axis=1)
    if sampled and len(rows) > MOST_JUDGED:  # Evenly spread, by their distance from the centre.
        order = np.argsort(distances @ rows)
        places = (2 * np.arange(MOST_JUDGED) + 1) * len(rows) // (2 * MOST_JUDGED)
        judged = np.isin(np.arange(len(rows)), order[places])
    distances = np.maximum(distances + np.diag(np.full(len(rows), np.inf)), 0)
    inverses, weights = [], []
    for own in np.flatnonzero(judged):
        nearest = distances[own].min()
        rival_share = shares[distances[own] <= nearest * (1 + 1e-9)].max()
        plain = 1 / (np.sqrt((1 + nearest / 4) * (1 + size / freedom)) * (1 + 15 / freedom))
        variance, odds = nearest * (1 + nearest / 4), np.log(shares[own] / rival_share) ** 2
        is_defined = variance + odds > 1e-16
        inverses.append((plain * variance + odds) / (variance + odds) if is_defined else plain)
        weights.append(rows[own] / (1 + nearest / 4))
    return 1 / np.average(inverses, weights=weights) if weights else 1.0


def squared_distances(centres):
    return np.array([np.sum((centres - centre) ** 2, axis=1) for centre in centres])

"""A table whose labels and weights follow from its features, so that any mismatch shows."""

import dask.dataframe as dd
import numpy as np
import pandas as pd

from lda_fast import LDA

generator = np.random.default_rng(0)
USERS = generator.integers(0, 200, 600)
LABELS = USERS % 3
TABLE = pd.DataFrame(
    {
        "id": generator.permutation(600),
        "user": USERS,
        "a": 10 * LABELS + generator.random(600),
        "b": generator.random(600),
        "y": LABELS,
        "w": USERS % 2 * (1.0 + LABELS),
        "noisy": np.where(USERS % 2, LABELS, (LABELS + 1) % 3),  # wrong where the weight is 0
    }
)
FEATURES = ["a", "b"]
MODEL = LDA().fit(TABLE[FEATURES].to_numpy(), LABELS)


def lazy(columns=TABLE.columns, count=4):
    return dd.from_pandas(TABLE[columns], count)


def merged():
    labels = lazy(["id", "y", "w", "noisy"], 3)
    return lazy(["id", "user", *FEATURES]).merge(labels, on="id", broadcast=False)

"""The guide's advice holds on other data than its own."""

from pathlib import Path

import numpy as np

from lda_fast import LDA


def test_the_limit_for_rejecting_rows_keeps_genuine_ones_after_a_small_fit():
    guide = (Path(__file__).parent.parent / "docs" / "guide.md").read_text()
    (recipe,) = (block for block in guide.split("```python")[1:] if "limit =" in block)
    X, y = np.random.default_rng(0).normal(size=(3000, 64)), np.arange(80) % 2
    model = LDA(shrinkage=None).fit(X[:80], y)
    names = {"np": np, "model": model, "X_train": X[:80], "X_test": X[80:2000]}
    exec(recipe.partition("```")[0], names)
    assert (model.mahalanobis(X[2000:]).min(axis=1) > names["limit"]).mean() < 0.03

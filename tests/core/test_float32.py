"""Float32 scoring keeps posteriors to 1e-4, and ordinary models still get it."""

import datasets
import numpy as np
import pytest

from lda_fast import LDA, PairwiseLDA
from lda_fast._core.predictor import Method
from lda_fast.sklearn import LinearDiscriminantAnalysis


def in_float32(model, method):
    return model._predictor(method).scorer(method).recipe.suits_float32()


def hard_rows(kind, size, generator):
    """Return classes that overlap, and whose scores are small sums of terms that grow with size."""
    d = int(generator.choice([2, 6, 16, 64, 200]))
    shares = [0.97, 0.015, 0.015] if kind == "rare" else [0.5, 0.25, 0.25]
    y = generator.choice(3, 4000, p=shares)
    X = generator.normal(size=(len(y), d))
    halves = np.where(np.arange(d) < d / 2, 1, -1) / np.sqrt(d)
    X += np.outer(y == 2, halves)  # The partial sums rise through one half and fall in the other.
    if kind == "common":
        X += size**2 / 4 / np.sqrt(d) * generator.normal(size=(len(y), 1))
    else:
        X += size / np.sqrt(d) * (y > 0)[:, None]
    return X.astype(np.float32), y


@pytest.mark.parametrize("kind", ["far", "rare", "common"])
@pytest.mark.parametrize(
    "make",
    [LDA, lambda: PairwiseLDA(shrinkage=None), LinearDiscriminantAnalysis],
    ids=["LDA", "PairwiseLDA", "drop-in"],
)
def test_posteriors_of_hard_models_keep_their_bound(make, kind):
    generator, errors = np.random.default_rng(0), []
    for size in np.geomspace(5, 200, 40):
        X, y = hard_rows(kind, size, generator)
        model, wide = make().fit(X, y), X.astype(np.float64)
        expected = model.predict_proba(wide)
        errors.append(np.abs(model.predict_proba(X) - expected).max())
        assert np.abs(np.exp(model.predict_log_proba(X)) - expected).max() < 1e-4
        if not hasattr(model, "votes"):
            chosen = expected[np.arange(len(X)), model.predict(X)]
            assert (expected.max(axis=1) - chosen).max() < 2e-3
    # The lower limit shows that some of them were scored in float32.
    assert 2e-7 < max(errors) < 1e-4


@pytest.mark.real_data
@pytest.mark.parametrize("name", ["usps", "vowel", "letter", "satimage"])
def test_ordinary_models_are_scored_in_float32(name):
    X, y, *_ = datasets.load(name)
    model, pairs = LDA().fit(X, y), PairwiseLDA().fit(X, y)
    for method in (Method.PREDICT, Method.PREDICT_PROBA, Method.TRANSFORM):
        assert in_float32(model, method)
    assert in_float32(pairs, Method.PREDICT)

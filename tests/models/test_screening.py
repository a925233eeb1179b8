"""Screening many classes in integers changes no answer."""

import numpy as np
import pytest
from agreement import LAYOUTS
from numpy.testing import assert_array_equal

from lda_fast import LDA, _kernels
from lda_fast._core.scoring import make_scorer, score_table
from lda_fast._input.table import matrix_table
from lda_fast._kernels.core import Finish, Recipe
from lda_fast._models.lda import screening

N_CLASSES, N_ROWS = 1701, 650
KINDS = (
    *("plain", "correlated", "near_ties", "duplicates", "outliers", "rising", "far_class"),
    *("units", "low_rank", "offset", "all_equal", "boundaries", "common_weights"),
)


@pytest.fixture(autouse=True)
def screen_small_models(integer_set, monkeypatch):
    if _kernels.integer_table() is None:
        pytest.skip("this instruction set has no integer products")
    monkeypatch.setattr(screening, "FEWEST_SCREENED_FEATURES", 1)
    monkeypatch.setattr(screening, "FEWEST_SCREENED_WEIGHTS", 1)


def drawn(kind, seed):
    """Return rows, and the (centre, spread, weights, bias) of a Gaussian model of their classes."""
    generator = np.random.default_rng(seed)
    d = int(generator.integers(3, 20))
    means = generator.normal(size=(N_CLASSES, d))
    if kind in ("near_ties", "duplicates"):  # Groups of eight, from far above rounding to below it.
        gaps = 10 ** generator.uniform(-17, -2, (N_CLASSES, 1)) * (kind == "near_ties")
        means = means[generator.permutation(N_CLASSES) // 8] + gaps * means
    elif kind == "rising":  # For rows far along that axis, each class beats all before it.
        means[:, 0] = np.linspace(-3, 3, N_CLASSES)
    elif kind == "far_class":
        means[0] *= 12
    elif kind == "low_rank":
        means[:, 2:] = 0
    elif kind == "all_equal":
        means[:] = means[0]
    X = means[generator.integers(0, N_CLASSES, N_ROWS)] + generator.normal(size=(N_ROWS, d))
    if kind == "outliers":
        X *= 10 ** generator.uniform(-25, 25, (N_ROWS, 1))
        X[::3, 0] *= 1e4
        X[7] = 0
    elif kind == "rising":
        X[::2, 0] += 1e3
    elif kind == "boundaries":  # Midway between a class and its nearest.
        squares = np.square(means[:N_ROWS, None] - means).sum(axis=2)
        X = (means[:N_ROWS] + means[squares.argsort(axis=1)[:, 1]]) / 2
    mixing = np.eye(d)
    if kind == "correlated":
        mixing = np.linalg.qr(generator.normal(size=(d, d)))[0] * np.geomspace(1, 0.03, d)[:, None]
    elif kind == "units":
        mixing = np.diag(10 ** generator.uniform(-12, 12, d))
    centre = np.full(d, 1e4 + 0.1 if kind == "offset" else 0.0)
    weights, bias = means @ np.linalg.inv(mixing).T, -np.square(means).sum(axis=1) / 2
    if kind == "common_weights":  # Full scoring's own rounding then exceeds that of the integers.
        weights, bias = 1e-4 * weights + 30, 1e-4 * bias
    return X @ mixing + centre, (centre, np.linalg.norm(mixing, axis=0), weights, bias)


def scorers(model, n_top):
    """Return a screened and a full scorer: of labels, or of the best n_top."""
    recipe = Recipe(Finish.LABEL, *model, relative=True, labels=np.arange(N_CLASSES))
    if n_top is not None:
        recipe = Recipe(Finish.TOP, *model)
    pair = [
        make_scorer(recipe, make_screen=each) for each in (screening.screen_maker(recipe), None)
    ]
    return pair if n_top is None else [scorer.keeping(n_top) for scorer in pair]


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("kind", KINDS)
def test_screened_answers_are_those_of_full_scoring(kind, dtype):
    for seed in range(4):
        X, model = drawn(kind, seed)
        table = matrix_table(X.astype(dtype))
        for n_top in (None, 1, 5):
            screened, full = scorers(model, n_top)
            assert_array_equal(score_table(screened, table, 1 + seed), score_table(full, table, 1))


@pytest.mark.parametrize("layout", ["fortran", "strided", "reversed_rows"])
@pytest.mark.parametrize("dtype", ["float64", "int16"])
def test_screening_reads_any_layout(layout, dtype):
    X, model = drawn("plain", 0)
    X = (3 * X).astype(dtype)
    screened, full = scorers(model, 3)
    expected = score_table(full, matrix_table(X), 1)
    assert_array_equal(score_table(screened, matrix_table(LAYOUTS[layout](X)), 1), expected)


def test_the_screen_is_what_chooses_the_candidates(monkeypatch):
    """With its weights in the wrong order, the answers must go wrong."""
    make = screening.Screen

    def shuffled(recipe, table, whitened, *rest):
        return make(recipe, table, whitened[::-1].copy(), *rest)

    monkeypatch.setattr(screening, "Screen", shuffled)
    X, model = drawn("correlated", 0)
    screened, full = (score_table(each, matrix_table(X), 1) for each in scorers(model, None))
    assert (screened != full).mean() > 0.9


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e308])
def test_screening_refuses_what_full_scoring_does(value):
    X, model = drawn("low_rank", 0)
    X[333, 0 if value == 1e308 else -1] = value  # The last feature has no weight.
    with pytest.raises(ValueError, match="row 333"):
        score_table(scorers(model, None)[0], matrix_table(X), 1)


def test_a_model_screens_once_that_pays_and_answers_as_before(monkeypatch):
    made, make = [], screening.Screen
    monkeypatch.setattr(screening, "Screen", lambda *parts: made.append(make(*parts)) or made[-1])
    X, (_, _, weights, bias) = drawn("correlated", 0)
    bias[::9] = -np.inf
    model = LDA.from_weights(weights, bias, [f"class {at:04}" for at in range(N_CLASSES)])
    labels, (best, scores) = model.predict(X[:20]), model.predict_top(X[:20], 3)
    assert not made
    for _ in range(10):
        assert_array_equal(model.predict(X[:20]), labels)
        again = model.predict_top(X[:20], 3)
        assert_array_equal(again[0], best)
        assert_array_equal(again[1], scores)
    assert len(made) == 2

"""What only QDA has: pooling, a covariance for each class, and classes that are singular."""

import pickle

import datasets
import numpy as np
import pytest
import reference
from agreement import SINGLE, as_dtype, assert_close, assert_predicts_like
from datasets import clouds

from lda_fast import LDA, QDA, NotFittedError
from lda_fast._runtime import machine

X, Y = clouds(240, 6, 4)
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, 240)
COSTS = (1 - np.eye(4)) * np.arange(1, 17).reshape(4, 4)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"pooling": 0, "shrinkage": None},
        {"pooling": 0.3, "shrinkage": 0.2, "covariance": "mle"},
        {"pooling": 0, "shrinkage": 0.3, "shrink_to": "identity"},
        {"shrinkage": "auto", "priors": [1, 0, 2, 5], "costs": COSTS},
        {"shrinkage": "oas", "priors": "uniform"},
    ],
)
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["unweighted", "weighted"])
def test_options_match_the_reference(learn, options, weights):
    model, oracle = (
        learn(QDA(**options), X, Y, weights),
        reference.QDA(**options).fit(X, Y, weights),
    )
    assert_predicts_like(model, oracle, X)
    for name in ("covariances_", "pooling_", "shrinkage_", "priors_", "means_"):
        assert_close(getattr(model, name), getattr(oracle, name), name=name)


HARD = datasets.degenerate() | {"two classes": (X, Y % 2)}


@pytest.mark.parametrize("case", HARD)
def test_full_pooling_is_lda(case):
    rows, y = HARD[case]
    model, linear = QDA(pooling=1).fit(rows, y), LDA().fit(rows, y)
    assert_close(model.predict_proba(rows), linear.predict_proba(rows), 1e-7)
    assert_close(model.mahalanobis(rows), linear.mahalanobis(rows), 1e-7)
    assert_close(model.covariances_[0], linear.covariance_)


@pytest.mark.parametrize("options", [{"pooling": 0.2}, {"pooling": 0, "shrinkage": None}])
def test_offsets_units_and_repeats_change_nothing(options):
    rows = np.round(X * 1024) / 1024  # so that adding the offset is exact
    expected = QDA(**options).fit(rows, Y).predict_proba(rows)
    for changed in (rows + 1e9, rows * np.logspace(-50, 50, 6), np.c_[rows, rows[:, 2], 0 * Y]):
        assert_close(QDA(**options).fit(changed, Y).predict_proba(changed), expected, 1e-8)


def test_automatic_pooling_takes_a_weight_of_two_for_one_row():
    counts = np.bincount(Y)
    weighted = QDA(shrinkage=None).fit(X, Y, np.full(240, 2))
    repeated = QDA(shrinkage=None).fit(X.repeat(2, axis=0), Y.repeat(2))
    assert_close(weighted.pooling_, 6 / (counts - 1 + 6))
    assert_close(repeated.pooling_, 6 / (2 * counts - 1 + 6))


def test_automatic_pooling_counts_a_repeated_column():
    assert_close(QDA().fit(np.c_[X, X[:, 0]], Y).pooling_, 7 / (np.bincount(Y) - 1 + 7))


def test_a_tight_class_keeps_its_digits():
    rows = np.where((Y == 0)[:, None], 1e-7 * X, X)
    model = QDA(pooling=0, shrinkage=None).fit(rows, Y)
    gaps = rows[Y == 0] - rows[Y == 0].mean(axis=0)
    expected = np.sum(gaps @ np.linalg.inv(np.cov(gaps.T)) * gaps, axis=1)
    assert_close(model.mahalanobis(rows[Y == 0])[:, 0], expected)


@pytest.mark.parametrize(
    "column", [X[:, 0] * (Y != 3), np.where(Y == 3, X[:, 1] / 3 - X[:, 2], X[:, 0] ** 2)]
)
@pytest.mark.parametrize("n_repeated", [0, 1])
def test_a_singular_class_is_refused_with_the_remedy(column, n_repeated):
    rows = np.c_[X[:, 1:], column, X[:, 4 : 4 + n_repeated]]
    with pytest.raises(ValueError, match=r"class 3 is singular.*pooling='auto'"):
        QDA(pooling=0).fit(rows, Y)
    assert QDA(pooling=0, shrinkage=0.01).fit(rows, Y).score(rows, Y) > 0.5


def test_a_stream_may_be_singular_at_first():
    model = QDA(pooling=0, shrinkage=None).partial_fit(X[:16], Y[:16])
    with pytest.raises(NotFittedError, match="singular"):
        model.predict(X)
    model = pickle.loads(pickle.dumps(model)).partial_fit(X[16:], Y[16:])
    assert_predicts_like(model, reference.QDA(pooling=0, shrinkage=None).fit(X, Y), X)


def test_a_declared_class_without_rows():
    model = QDA(pooling=0).fit(X, Y, classes=range(-1, 4))
    assert_close(model.predict_proba(X), np.c_[0 * Y, QDA(pooling=0).fit(X, Y).predict_proba(X)])
    assert np.isinf(model.mahalanobis(X)[:, 0]).all() and np.isnan(model.covariances_[0]).all()


def test_refusals(monkeypatch):
    for options in ({"pooling": 2}, {"pooling": None}, {"covariance": "pooled"}):
        with pytest.raises(ValueError, match=f"{next(iter(options))} is"):
            QDA(**options).fit(X, Y)
    monkeypatch.setattr(machine, "available_memory", lambda: 1e8)
    with pytest.raises(MemoryError, match=r"QDA.*4 classes of 2,000 features.*Use fewer features"):
        QDA().fit(*clouds(8, 2000, 4))


@pytest.mark.parametrize("dtype", ["float32", "uint8", "int16"])
def test_narrow_rows_are_scored_in_float64(dtype):
    rows = as_dtype(X, dtype)
    assert_predicts_like(QDA().fit(rows, Y), reference.QDA().fit(rows, Y), rows, SINGLE / 100)


@pytest.mark.real_data
def test_shrinkage_in_place_of_pooling_on_pixels():
    rows, y, test_rows, test_y = datasets.load("usps")
    model = QDA(pooling=0, shrinkage=0.3, shrink_to="identity").fit(rows, y)
    assert np.count_nonzero(model.predict(test_rows) != test_y) == 112

"""The defaults on the data that misleads plain discriminant analysis."""

import datasets
import numpy as np
import pytest
from agreement import assert_close, assert_predicts_like, twin
from numpy.testing import assert_array_equal
from scipy.stats import multivariate_normal

from lda_fast import LDA, QDA, cross_validate, fit_many


def log_loss(model, X, y):
    return -model.predict_log_proba(X)[y[:, None] == model.classes_].mean()


@pytest.mark.real_data
@pytest.mark.parametrize(("name", "n", "limit"), [("usps", 25, 1.1), ("sections", 20, 2.3)])
def test_probabilities_from_few_rows(model_class, name, n, limit):
    X, y, X_test, y_test = datasets.load(name)
    few = np.concatenate([np.flatnonzero(y == label)[:n] for label in np.unique(y)])
    tempered, plain = (
        model_class().fit(X[few], y[few]),
        model_class(temperature=1).fit(X[few], y[few]),
    )
    assert log_loss(tempered, X_test, y_test) < limit < log_loss(plain, X_test, y_test)


def test_noise_gives_no_certainty(model_class):
    X, y = np.random.default_rng(1).normal(size=(640, 150)), np.arange(640) % 4
    assert log_loss(model_class().fit(X[:40], y[:40]), X[40:], y[40:]) < 1.2 * np.log(4)


def test_a_rare_class_stays_rare():
    X, y = np.random.default_rng(1).normal(size=(2400, 40)), np.arange(2400) % 20 == 0
    assert LDA().fit(X[:400], y[:400]).predict_proba(X[400:])[:, 1].mean() < 0.1


# QDA


def sized(seed, n, deviations, d=9):
    """Classes whose means lie as close as the tightest is wide."""
    y = np.repeat(np.arange(len(deviations)), n)
    means = np.random.default_rng(0).normal(size=(len(deviations), d)) * min(deviations)
    noise = np.random.default_rng(seed).normal(size=(len(y), d)).cumsum(axis=1) / 2
    return means[y] + np.array(deviations)[y, None] * noise, y


@pytest.mark.parametrize("n", [40, 100, 1000])
@pytest.mark.parametrize("deviations", [(1, 2, 4, 300), (1, 1.6)])
def test_qda_keeps_up_with_the_textbook(n, deviations):
    (X, y), (X_test, y_test) = sized(1, n, deviations), sized(2, 500, deviations)
    classes = [X[y == label] for label in np.unique(y)]
    scores = [
        multivariate_normal(each.mean(axis=0), np.cov(each.T)).logpdf(X_test) for each in classes
    ]
    assert (
        QDA().fit(X, y).score(X_test, y_test) > np.mean(np.argmax(scores, axis=0) == y_test) - 0.04
    )


@pytest.mark.parametrize("shrink_to", ["diagonal", "identity"])
@pytest.mark.parametrize("shrinkage", ["if_needed", "oas", None, 0.2])
@pytest.mark.parametrize("covariance", ["unbiased", "mle"])
def test_each_class_borrows_at_its_own_size(shrinkage, shrink_to, covariance):
    X, y = sized(1, 25, (0.01, 1, 30))
    X, y = np.r_[X, np.ones((5, 9)), X[:1]], np.r_[y, [3] * 5, 4]  # No spread, and one row.
    options = {"shrinkage": shrinkage, "shrink_to": shrink_to, "covariance": covariance}
    model, oracle = QDA(**options).fit(X, y), twin(QDA, **options).fit(X, y)
    assert model.shrinkage_ == pytest.approx(oracle.shrinkage_)
    for own, expected in zip(model.covariances_, oracle.covariances_, strict=True):
        assert_close(own / expected.max(), expected / expected.max())
    assert_predicts_like(model, oracle, X, 1e-6)


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("deviation", [1e-6, 1e-12, 1e-30])
def test_a_class_may_be_tight_beyond_measure(deviation, offset):
    X, y = sized(1, 30, (1, 1, 1))
    X[y == 0] = deviation * X[y == 0] * (np.arange(9) < 2)
    assert_array_equal(QDA().fit(X + offset, y).predict(X[:30] + offset), 0)


# One unit


def embeddings(seed, y, d):
    centres = np.random.default_rng(0).normal(size=(8, d))
    return np.maximum(centres[y] + 2 * np.random.default_rng(seed).normal(size=(len(y), d)), 0)


@pytest.mark.parametrize("d", [20, 200])
@pytest.mark.parametrize(("n", "weight"), [(8, 1), (8, 3), (9, 1), (16, 1)])
def test_full_shrinkage_in_one_unit_is_the_nearest_mean(n, weight, d):
    y = np.arange(n) % 8
    X, rows = embeddings(1, y, d), embeddings(2, np.arange(200) % 8, d)
    means = np.array([X[y == label].mean(axis=0) for label in range(8)])
    nearest = ((rows[:, None] - means) ** 2).sum(axis=2).argmin(axis=1)
    model, weights = LDA(shrinkage=1, shrink_to="identity", priors="uniform"), np.full(n, weight)
    assert_array_equal(model.fit(X, y, weights).predict(rows), nearest)
    assert_array_equal(fit_many(model, X, y, weights).predict(rows), nearest)


@pytest.mark.parametrize("d", [20, 200])
@pytest.mark.parametrize("copies", [1, 2])
def test_one_row_a_class_is_enough(model_class, learn, d, copies):
    y = np.arange(8)
    X, rows = embeddings(1, y, d), embeddings(2, y.repeat(10), d)
    model = learn(model_class(shrink_to="identity"), np.tile(X, (copies, 1)), np.tile(y, copies))
    assert_array_equal(model.predict(rows), ((rows[:, None] - X) ** 2).sum(axis=2).argmin(axis=1))
    assert_predicts_like(model, twin(model_class, shrink_to="identity").fit(X, y), rows)
    if hasattr(model, "summary"):
        assert "8 classes" in repr(model.summary())
    if hasattr(model, "eigenvalues_"):  # The features' mean variance is 1 in their unit.
        assert model.eigenvalues_.sum() == pytest.approx(np.count_nonzero(X.var(axis=0)))


def test_one_row_a_class_needs_shrinkage_in_one_unit(model_class):
    X, y = embeddings(1, np.arange(8), 20), np.arange(8)
    for options in {}, {"shrink_to": "identity", "shrinkage": None}:
        with pytest.raises(ValueError, match=r"more rows than classes.*identity"):
            model_class(**options).fit(X, y)
    with pytest.raises(ValueError, match="more rows than classes"):
        cross_validate(
            model_class(shrink_to="identity"), np.r_[X, X], np.r_[y, y], cv=2, shrinkage=[0.5, None]
        )


def test_a_dead_feature_in_one_unit_has_no_say(model_class):
    random, y = np.random.default_rng(1), np.arange(3000) % 4
    X = random.normal(size=(3000, 12)) + random.normal(size=(4, 12))[y]
    X[:, 0], X[:, 1] = 1e-7 * X[:, 0], 1e-7 * y
    model, moved = model_class(shrink_to="identity").fit(X, y), X + random.normal(0, 1e-4, X.shape)
    assert np.mean(model.predict(moved) == model.predict(X)) > 0.99
    assert_predicts_like(model, twin(model_class, shrink_to="identity").fit(X, y), moved[:50])

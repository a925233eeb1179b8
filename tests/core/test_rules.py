"""The solver's rules at their limits: many classes, faded sums, and routes that must agree."""

import numpy as np
import pytest
from agreement import assert_close
from datasets import clouds
from models import scatter_for
from numpy.testing import assert_allclose, assert_array_equal

from lda_fast import LDA, Scatter, cross_validate, leave_one_out


def assert_finite(model, X):
    """Classes without rows have no score, and so are left out."""
    if hasattr(model, "coef_"):
        assert np.isfinite(model.coef_).all()
    assert np.isfinite(model.predict_log_proba(X)[:, model.priors_ > 0]).all()


def drifting(n_rows, n_features, n_classes, seed=0):
    """Return rows whose classes differ by little beside a large drift that all features share."""
    random = np.random.default_rng(seed)
    y = np.arange(n_rows) % n_classes
    means = random.normal(size=(n_classes, n_features))
    drift = 100 * random.normal(size=(n_rows, 3)) @ random.normal(size=(3, n_features))
    return means[y] + random.normal(size=(n_rows, n_features)) + drift, y


@pytest.mark.parametrize("k", [33, 300, 20_000])
def test_many_classes_get_the_smaller_amount_whatever_their_names(k):
    X, y = drifting(3 * k + 500, 24, k)
    # A few heavy classes keep the effective rows few, so that OAS erases the signal.
    weights = np.where(y < 20, 1e4, 1.0)[:-500]
    oas, auto = (LDA(shrinkage=rule).fit(X[:-500], y[:-500], weights) for rule in ("oas", "auto"))
    assert auto.shrinkage_ < oas.shrinkage_ / 10
    unshrunk = LDA(shrinkage=None).fit(X[:-500], y[:-500], weights)
    scores = [model.score(X[-500:], y[-500:]) for model in (oas, auto, unshrunk)]
    assert scores[1] > max(1.5 * scores[0], 0.9 * scores[2])
    renamed = np.random.default_rng(0).permutation(k)[y[:-500]]
    other = LDA(shrinkage="auto").fit(X[:-500] * np.logspace(-3, 3, 24) + 9, renamed, weights)
    assert other.shrinkage_ == pytest.approx(auto.shrinkage_)


@pytest.mark.parametrize("shrink_to", ["diagonal", "identity"])
@pytest.mark.parametrize("shape", [(24, 160), (30, 100), (70, 100), (90, 30), (200, 8)], ids=str)
def test_one_decomposition_serves_every_amount(shape, shrink_to):
    X, y = drifting(*shape, 3)
    X = np.c_[X * np.logspace(-4, 4, shape[1]), y == 1, np.ones(len(y))]
    amounts = ["auto", "oas", "if_needed", 0.2] + [None] * (shape[0] > shape[1])
    rows, found = np.arange(len(y)), []
    cross_validate(
        LDA(shrink_to=shrink_to),
        X,
        y,
        cv=[(rows, rows)],
        shrinkage=amounts,
        scoring=lambda _, values: found.append(values) or 0,
    )
    for amount, values in zip(amounts, found, strict=True):
        alone = LDA(shrinkage=amount, shrink_to=shrink_to).fit(X, y)
        assert_close(values, alone.decision_function(X), 1e-6, str(amount))


@pytest.mark.parametrize("shrink_to", ["diagonal", "identity"])
@pytest.mark.parametrize("covariance", ["pooled", "mle", "total"])
def test_covariance_is_what_the_model_inverted(covariance, shrink_to):
    X, y = drifting(40, 12, 3)
    X = np.c_[X * np.logspace(-1, 1, 12), y == 1]
    model = LDA(covariance=covariance, shrink_to=shrink_to).fit(X, y)
    assert_close(
        model.temperature_ * model.coef_ @ model.covariance_, model.means_ - model.xbar_, 1e-7
    )


@pytest.mark.parametrize("covariance", ["pooled", "mle", "total"])
def test_leaving_one_out_counts_a_separating_feature_by_the_other_rows(covariance):
    X, y = clouds(18, 2, 3)
    X = np.c_[X, y == 1, y]
    model = LDA(shrinkage=None, covariance=covariance, priors="uniform")
    expected = [
        model.fit(np.delete(X, row, 0), np.delete(y, row)).predict_proba(X[[row]])[0]
        for row in range(len(y))
    ]
    assert_allclose(leave_one_out(model, X, y), expected, rtol=1e-8)


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
@pytest.mark.parametrize("n_features", [3, 200])
def test_classes_and_sensors_fade_to_nothing(model_class, unit, n_features):
    random, recent = np.random.default_rng(0), scatter_for(model_class)
    for step in range(50):
        y = np.arange(12) % 2 + 2 * (step > 0)
        X = unit * (random.normal(size=(12, n_features)) + 9 * y[:, None])
        X[:, 0] *= step < 2
        recent = (recent * 1e-8).update(X, y)
        model = model_class().fit_scatter(recent)
        assert_finite(model, X)
        assert model.score(X, y) == 1
    assert_array_equal(recent.counts[:2], 0)
    assert_array_equal(recent.within[0], 0)


def test_sums_that_get_no_rows_fade_to_none():
    X, y = clouds(60, 3, 2)
    recent, expected = Scatter().update(X, y), LDA().fit(X, y).predict_proba(X)
    for _ in range(14):
        recent *= 1e-20
        assert_close(LDA().fit_scatter(recent).predict_proba(X), expected)
    recent = recent * 1e-20 * 1e-20
    assert_array_equal(recent.counts, 0)
    assert_close(LDA().fit_scatter(recent.update(X, y)).predict_proba(X), expected)


def test_light_weights_do_not_pass_for_repeated_rows(correlating_class):
    random, y = np.random.default_rng(0), np.arange(3000) % 3
    shared = random.normal(size=3000)
    X = np.c_[shared, shared + 0.5 * y]
    light = correlating_class().fit(X, y, np.full(3000, 1 / 3000))
    assert_allclose(light.shrinkage_, correlating_class().fit(X, y).shrinkage_)
    assert light.score(X, y) == 1


def test_one_heavy_row_a_class_is_no_reason_to_refuse(model_class):
    X, y = clouds(40, 3, 2, separation=8)
    weights = np.full(40, 1e-30)
    weights[[y.argmin(), y.argmax()]] = 1
    model = model_class().fit(X, y, weights)
    assert_finite(model, X)
    assert model.score(X, y, weights) == 1

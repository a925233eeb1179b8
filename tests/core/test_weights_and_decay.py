"""Weights count rows in the covariance, and only effective rows decide how much to shrink."""

import numpy as np
import pytest
import reference
from agreement import assert_close, assert_predicts_like, twin
from datasets import clouds
from models import ESTIMATES
from routes import ROUTES

from lda_fast import LDA, Scatter

X, y = clouds(120, 14, 3)
UNEVEN = np.random.default_rng(0).lognormal(size=120)
WEIGHTS = {
    "around_one": UNEVEN,
    "heavy": UNEVEN * 1e6,
    "summing_to_one": UNEVEN / UNEVEN.sum(),
    "squares_underflow": np.where(y == 1, 1e-200, 1) * UNEVEN,
    "one_light_class": np.where(y == 1, 1e-6, 1) * UNEVEN,
    "one_heavy_row": np.r_[1e4, UNEVEN[1:]],
    "whole_and_zero": np.arange(120) % 4,
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("kind", WEIGHTS)
def test_weights_by_every_route(model_class, kind, route):
    expected = twin(model_class).fit(X, y, WEIGHTS[kind]).decision_function(X)
    assert_close(route(model_class(), X, y, WEIGHTS[kind], X), expected)


@pytest.mark.parametrize("kind", WEIGHTS)
@pytest.mark.parametrize(
    ("model_class", "covariance"),
    [(kind, name) for kind, name in ESTIMATES if name != kind().covariance],
)
def test_weights_under_the_other_covariances(model_class, kind, covariance):
    model = model_class(covariance=covariance).fit(X, y, WEIGHTS[kind])
    assert_predicts_like(
        model, twin(model_class, covariance=covariance).fit(X, y, WEIGHTS[kind]), X
    )


@pytest.mark.parametrize("make", [LDA, reference.LDA], ids=["package", "reference"])
def test_the_total_covariance_is_numpys_for_counts_and_for_light_weights(make):
    counts, light = WEIGHTS["whole_and_zero"], WEIGHTS["summing_to_one"]
    model = make(covariance="total", shrinkage=None)
    assert_close(model.fit(X, y, counts).covariance_, np.cov(X.T, fweights=counts))
    assert_close(model.fit(X, y, light).covariance_, np.cov(X.T, aweights=light))


@pytest.mark.parametrize("weight", [1e-100, 0.01, 10, 1e9])
def test_equal_weights_do_not_change_the_amount_of_shrinkage(correlating_class, learn, weight):
    expected = correlating_class().fit(X, y).shrinkage_
    assert np.all(expected > 0)
    assert_close(learn(correlating_class(), X, y, np.full(120, weight)).shrinkage_, expected)


def test_rows_of_negligible_weight_are_no_rows(model_class, learn):
    model = learn(model_class(), X, y, np.where(np.arange(120) < 30, 1, 1e-14))
    assert_predicts_like(model, twin(model_class).fit(X[:30], y[:30]), X)


def test_one_effective_row_a_class_is_no_reason_to_refuse(model_class):
    leaders = np.unique(y, return_index=True)[1]
    weights = np.where(np.isin(np.arange(120), leaders), 1, 1e-9)
    assert model_class().fit(X, y, weights).score(X[leaders], y[leaders]) == 1


@pytest.mark.parametrize("route", ROUTES)
def test_a_table_of_counts_is_its_rows(route):
    generator = np.random.default_rng(1)
    labels = generator.integers(3, size=20_000)
    trait = generator.normal(size=(20_000, 1)) + labels[:, None] / 2
    answers = trait + generator.normal(size=(20_000, 4)) > 2
    table, counts = np.unique(np.c_[answers, labels], axis=0, return_counts=True)
    cells = table[:, :4].astype(float)
    expected = reference.LDA().fit(answers, labels).decision_function(cells)
    assert_close(route(LDA(), cells, table[:, 4], counts, cells), expected)


@pytest.mark.parametrize("n_features", [40, 600])
def test_few_repeated_rows_equal_their_weights(model_class, learn, n_features):
    rows, labels = clouds(15, n_features, 3)
    counts, unseen = np.arange(15) % 3 + 1, clouds(20, n_features, 3, seed=1)[0]
    oracle = twin(model_class).fit(rows, labels, counts)
    repeated = rows.repeat(counts, axis=0), labels.repeat(counts)
    assert_predicts_like(learn(model_class(), rows, labels, counts), oracle, unseen)
    assert_predicts_like(learn(model_class(), *repeated), oracle, unseen)


@pytest.mark.parametrize("factor", [0.3, 0.9, 4])
@pytest.mark.parametrize("weights", [np.ones(120), UNEVEN], ids=["plain", "weighted"])
def test_a_factor_on_a_stream(model_class, factor, weights):
    scatter = Scatter(per_class=True)
    for rows in np.split(np.arange(120), 4):
        scatter = (scatter * factor).update(X[rows], y[rows], weights[rows])
    moments = reference.Moments(X, y, weights, np.repeat(factor ** np.arange(3.0, -1, -1), 30))
    assert_predicts_like(
        model_class().fit_scatter(scatter), twin(model_class).fit_scatter(moments), X
    )


@pytest.mark.parametrize("n_steps", [*range(100, 112), 200])
def test_a_column_that_stops_varying_fades_to_a_constant(model_class, n_steps):
    # Its scatter falls through the subnormal numbers to zero between steps 100 and 111.
    scatter, dead = Scatter(per_class=True).update(X, y), np.c_[X[:, :-1], np.zeros(120)]
    for _ in range(n_steps):
        scatter = (scatter * 1e-3).update(dead, y)
    alone = model_class().fit(dead, y).predict(dead)
    assert np.mean(model_class().fit_scatter(scatter).predict(dead) == alone) > 0.97


@pytest.mark.parametrize("n_steps", [30, 200])
def test_classes_that_have_faded_take_no_degrees_of_freedom(n_steps):
    scatter = Scatter()
    for step in range(n_steps):
        scatter = (scatter * 1e-3).update(X, y + 3 * step)
    model, alone = LDA(shrinkage=None).fit_scatter(scatter), LDA(shrinkage=None).fit(X, y)
    assert_close(model.covariance_, alone.covariance_)
    assert np.mean(model.predict(X) == alone.predict(X) + 3 * step) > 0.97

"""Tied votes go to the most probable of the tied classes, however the votes are counted."""

from functools import cache

import numpy as np
import pytest
from agreement import LAYOUTS
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import logsumexp

from lda_fast import PairwiseLDA


@cache
def quarrelsome(n_features, n_classes, with_costs):
    """Return rows, labels and costs for classes whose own covariances make their votes go round."""
    generator = np.random.default_rng(n_classes)
    y = np.arange(30 * n_classes) % n_classes
    means = generator.normal(size=(n_classes, n_features)) * 1.5 / np.sqrt(n_features)
    spreads = np.exp(generator.normal(size=(n_classes, n_features)) * 0.7)
    X = means[y] + spreads[y] * generator.normal(size=(len(y), n_features))
    costs = generator.uniform(0.5, 2, (n_classes, n_classes)) * (1 - np.eye(n_classes))
    return X, y, costs if with_costs else None


def by_the_rule(model, X, costs):
    """Return each row's winner, and whether it was tied, from the model's margins alone."""
    k, (first, second) = len(model.classes_), model.pairs_.T
    margins = model.margins(X).astype(np.float64)
    table = np.zeros((len(margins), k, k))
    table[:, first, second], table[:, second, first] = margins > 0, margins <= 0
    votes = table.sum(axis=2)
    if costs is not None:
        margins -= np.log(costs[first, second] / costs[second, first])
    table[:, first, second], table[:, second, first] = margins, -margins
    leading = votes == votes.max(axis=1, keepdims=True)
    winners = np.where(leading, -logsumexp(-table, axis=2), -np.inf).argmax(axis=1)
    return winners, winners != votes.argmax(axis=1)


@pytest.mark.parametrize("with_costs", [False, True])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
# Few pairs, in place; full voting; early exit; and early exit with the pairs in several chunks.
@pytest.mark.parametrize(("n_features", "n_classes"), [(70, 4), (5, 7), (24, 12), (16, 40)])
def test_a_tie_goes_to_the_most_probable(instruction_set, n_features, n_classes, dtype, with_costs):
    X, y, costs = quarrelsome(n_features, n_classes, with_costs)
    model = PairwiseLDA(costs=costs, shrinkage=0.1).fit(X, y)
    X = np.random.default_rng(0).permuted(np.resize(X, (1200, n_features)), axis=0).astype(dtype)
    expected, not_first = by_the_rule(model, X, costs)
    assert not_first.sum() >= 3
    assert_array_equal(model.predict(X), expected)
    assert_array_equal(model.predict(sparse.csr_array(X)), expected)
    for row in np.flatnonzero(not_first)[:10]:
        assert model.predict(X[[row]]) == expected[row]
    # More tied rows than a block holds.
    rows = np.resize(np.flatnonzero(not_first), 2500)
    for arrange in (LAYOUTS["c"], LAYOUTS["fortran"], LAYOUTS["strided"]):
        assert_array_equal(model.predict(arrange(X[rows])), expected[rows])


def test_ties_when_threads_share_the_pairs():
    X, y, _ = quarrelsome(600, 7, False)
    model = PairwiseLDA(shrinkage=0.5).fit(X, y)
    X = np.random.default_rng(0).permuted(np.tile(X, (10, 1)), axis=0)
    expected, not_first = by_the_rule(model, X, None)
    assert not_first.any()
    for n_threads in (1, 4):
        assert_array_equal(model.set_params(n_threads=n_threads).predict(X), expected)


@pytest.mark.parametrize("with_costs", [False, True])
@pytest.mark.parametrize("n_classes", [3, 40])
def test_the_decision_is_the_votes_plus_half_the_probability(
    instruction_set, n_classes, with_costs
):
    X, y, costs = quarrelsome(16, n_classes, with_costs)
    model = PairwiseLDA(costs=costs).fit(X, y)
    decision, votes = model.decision_function(X), model.votes(X)
    assert (votes.sum(axis=1) == len(model.pairs_)).all()
    assert_allclose(decision, votes + model.predict_proba(X) / 2, rtol=0, atol=1e-12)
    assert_array_equal(decision.argmax(axis=1), model.predict(X))


def test_the_decision_of_a_class_that_stands_alone():
    X, y, _ = quarrelsome(16, 3, False)
    model = PairwiseLDA(priors=[0, 1, 0]).fit(X, y)
    assert_array_equal(model.decision_function(X[:2]), [[0, 0.5, 0]] * 2)


def test_the_names_of_the_classes_decide_no_tie():
    X, y, _ = quarrelsome(24, 12, False)
    one, other = (PairwiseLDA(shrinkage=0.1).fit(X, labels) for labels in (y, 11 - y))
    assert_array_equal(one.predict(X), 11 - other.predict(X))

"""``PairwiseLDA`` against its definitions, and early-exit voting against the full count."""

from itertools import combinations

import numpy as np
import pytest
import reference
from agreement import assert_close, assert_predicts_like, full_vote, peak_bytes
from datasets import clouds
from numpy.testing import assert_array_equal

from lda_fast import LDA, PairwiseLDA

X, y = clouds(600, 6, 4)
ROWS = clouds(200, 6, 4, seed=1)[0]
PRIORS = [0.1, 0.2, 0.3, 0.4]
COSTS = np.random.default_rng(2).uniform(0.2, 5, (4, 4)) * (1 - np.eye(4))

OPTIONS = [
    {},
    {"priors": None},
    {"priors": PRIORS},
    {"costs": COSTS},
    {"covariance": "mle"},
    {"covariance": "total"},
    {"shrinkage": None},
    {"shrinkage": 0.3},
    {"shrinkage": 1},
    {"shrinkage": "if_needed"},
    {"shrinkage": "oas"},
    {"shrink_to": "identity"},
    {"priors": PRIORS, "costs": COSTS, "shrinkage": 0.2, "covariance": "total"},
]


@pytest.mark.parametrize("options", OPTIONS, ids=lambda options: "-".join(options) or "default")
def test_options_match_the_reference(options, learn):
    model = learn(PairwiseLDA(**options), X, y)
    oracle = reference.PairwiseLDA(**options).fit(X, y)
    assert_predicts_like(model, oracle, ROWS)
    for name in ("priors_", "means_", "coef_", "intercept_", "centers_", "shrinkage_"):
        assert_close(getattr(model, name), getattr(oracle, name), name=name)
    for a, b in [(0, 1), (3, 1)]:
        assert_close(np.r_[model.boundary(a, b)], np.r_[oracle.boundary(a, b)])


def test_pairs_are_in_lexical_order():
    assert PairwiseLDA().fit(X, y).pairs_.tolist() == [*map(list, combinations(range(4), 2))]


@pytest.mark.parametrize("covariance", ["pooled", "mle", "total"])
def test_each_pair_is_its_own_two_class_model(covariance):
    model = PairwiseLDA(shrinkage=None, priors=None, covariance=covariance).fit(X, y)
    for margins, pair in zip(model.margins(ROWS).T, model.pairs_, strict=True):
        members = np.isin(y, pair)
        alone = LDA(shrinkage=None, covariance=covariance).fit(X[members], y[members])
        assert_close(margins, -alone.decision_function(ROWS))


def test_shrinkage_is_needed_pair_by_pair():
    rows = np.vstack([X[y == label][:size] for label, size in enumerate([30, 8, 7, 2])])
    labels = np.repeat(range(4), [30, 8, 7, 2])
    model = PairwiseLDA(shrinkage="if_needed").fit(rows, labels)
    assert_array_equal(model.shrinkage_ == 0, [True, False, False, False, False, False])
    assert_predicts_like(
        model, reference.PairwiseLDA(shrinkage="if_needed").fit(rows, labels), ROWS
    )


def test_margins_votes_and_decisions_are_consistent():
    model = PairwiseLDA(costs=COSTS).fit(X, y)
    margins = model.margins(ROWS)
    assert_close(margins, ROWS @ model.coef_.T + model.intercept_)
    winners = np.where(margins > 0, *model.pairs_.T)
    assert_array_equal(model.votes(ROWS), [np.bincount(row, minlength=4) for row in winners])
    assert_close(model.decision_function(ROWS), model.votes(ROWS) + model.predict_proba(ROWS) / 2)


def test_by_default_the_nearer_projected_mean_wins():
    model = PairwiseLDA().fit(X, y)
    distances = np.abs((ROWS @ model.coef_.T)[:, :, None] - model.centers_)
    assert_array_equal(model.margins(ROWS) > 0, distances[..., 0] < distances[..., 1])


def test_two_classes_decide_by_minus_the_margin():
    model = PairwiseLDA(shrinkage=None, priors=None).fit(X, y % 2)
    assert_array_equal(model.decision_function(ROWS), -model.margins(ROWS)[:, 0], strict=True)
    assert_close(model.predict_proba(ROWS), LDA().fit(X, y % 2).predict_proba(ROWS))


def test_only_the_coefficients_of_two_classes_take_the_sign_of_the_decision():
    model = PairwiseLDA(priors=[0.3, 0.7]).fit(X, y % 2)
    oracle = reference.PairwiseLDA(priors=[0.3, 0.7]).fit(X, y % 2)
    assert_close(
        ROWS @ model.coef_[0] + model.intercept_, model.temperature_ * model.decision_function(ROWS)
    )
    assert_close(np.r_[model.boundary(0, 1)], -np.r_[model.coef_[0], model.intercept_])
    assert_close(model.margins(ROWS), oracle.margins(ROWS))
    assert_close(model.centers_, oracle.centers_)


def test_costs_are_weighed_duel_by_duel_and_leave_probabilities_alone():
    model, plain = PairwiseLDA(costs=COSTS).fit(X, y), PairwiseLDA().fit(X, y)
    votes = np.zeros((len(ROWS), 4))
    for margins, (first, second) in zip(plain.margins(ROWS).T, plain.pairs_, strict=True):
        chance_of_first = 1 / (1 + np.exp(-margins))
        risk_of_first = (1 - chance_of_first) * COSTS[second, first]
        risk_of_second = chance_of_first * COSTS[first, second]
        votes[:, first] += risk_of_first < risk_of_second
        votes[:, second] += risk_of_first >= risk_of_second
    assert_array_equal(model.votes(ROWS), votes)
    assert_array_equal(model.predict(ROWS), (votes + plain.predict_proba(ROWS) / 2).argmax(axis=1))
    assert (model.predict(ROWS) != plain.predict(ROWS)).any()
    assert_close(model.predict_proba(ROWS), plain.predict_proba(ROWS), 1e-13)


def test_a_margin_of_zero_is_a_vote_for_the_second_class(instruction_set):
    model = PairwiseLDA().fit([[-3], [-1], [1], [3]], [0, 0, 1, 1])
    for n_rows in (1, 70):
        assert_array_equal(model.margins(np.zeros((n_rows, 1))), 0)
        assert_array_equal(model.votes(np.zeros((n_rows, 1))), [[0, 1]] * n_rows)
        assert_array_equal(model.predict(np.zeros((n_rows, 1))), 1)


def test_a_cycle_goes_to_the_lowest_class(instruction_set):
    # With nothing to tell the classes apart, costs decide: 0 beats 1, 1 beats 2 and 2 beats 0.
    model = PairwiseLDA(costs=[[0, 2, 1], [1, 0, 2], [2, 1, 0]])
    model.fit(np.zeros((6, 1)), [0, 0, 1, 1, 2, 2])
    for n_rows in (1, 300):
        assert_array_equal(model.votes(np.zeros((n_rows, 1))), 1)
        assert_array_equal(model.predict(np.zeros((n_rows, 1))), 0)


@pytest.mark.parametrize("n_classes", [3, 10, 33, 100])
@pytest.mark.parametrize("separation", [0, 3, 30])
def test_predict_is_the_winner_of_the_full_vote(n_classes, separation, instruction_set):
    rows, labels = clouds(3000, 12, n_classes, separation=separation)
    model = PairwiseLDA().fit(rows, labels)
    for batch in (rows, rows.astype(np.float32)):
        votes = model.votes(batch)
        assert_array_equal(model.predict(batch), full_vote(model, batch))
    if separation == 0:
        assert (votes.max(axis=1) < n_classes - 1).any(), "no row lacks an outright winner"


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_predict_is_the_full_vote_where_rounding_decides_a_duel(dtype, instruction_set):
    rows, labels = clouds(2000, 24, 40, separation=8)
    model = PairwiseLDA().fit(rows, labels)
    midpoints = np.tile(model.means_[model.pairs_].mean(axis=1).astype(dtype), (3, 1))
    assert_array_equal(model.predict(midpoints), full_vote(model, midpoints))


def test_predict_holds_no_array_of_rows_by_pairs():
    rows, labels = clouds(50_000, 8, 40)
    model = PairwiseLDA(n_threads=2).fit(rows, labels)
    model.predict(rows[:5000])
    assert peak_bytes(lambda: model.predict(rows)) < len(rows) * len(model.pairs_) / 8

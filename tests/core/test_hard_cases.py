"""Data on which LDA libraries fail silently: offsets, units, singular scatter, odd labels."""

import datasets
import numpy as np
import pandas as pd
import pytest
import reference
from agreement import (
    SINGLE,
    answers,
    assert_close,
    assert_decides_like,
    assert_predicts_like,
    assert_same_moments,
    ignores,
    row_methods,
    twin,
)
from datasets import clouds
from models import ESTIMATES, fixed_pooling
from numpy.testing import assert_allclose, assert_array_equal
from routes import ROUTES

from lda_fast import LDA, PairwiseLDA, Scatter

X, y = clouds(400, 5, 4)
SHRINKAGES = ["if_needed", None, 0.3, "oas", "auto"]


def posteriors(model, rows, labels=y):
    return model.fit(rows, labels).predict_proba(rows)


# Offsets and units


@pytest.mark.parametrize("offset", [1e8, -1e8, [1e8, 0, -1e6, 1e4]])
def test_a_large_offset(model_class, learn, offset):
    rows, labels = datasets.iris()
    model, expected = learn(model_class(), rows + offset, labels), twin(model_class)
    assert_close(model.predict_proba(rows + offset), posteriors(expected, rows, labels), 1e-6)
    assert_array_equal(model.predict(rows + offset), expected.predict(rows))


@pytest.mark.parametrize("dtype", ["float64", "int64"])
def test_a_column_of_millisecond_timestamps(model_class, learn, dtype):
    whole = np.round(X * 1000)
    stamped = (whole + np.array([1_700_000_000_000, 0, 0, 0, 0])).astype(dtype)
    model = learn(model_class(), stamped, y)
    assert_close(model.predict_proba(stamped), posteriors(twin(model_class), whole), 1e-6)


def test_many_float32_rows_with_an_offset(model_class, learn):
    rows, labels = clouds(300_000, 4, 3)
    rows = (rows + 1e4).astype(np.float32)
    centred = rows.astype(np.float64) - 1e4
    expected = twin(model_class).fit(centred, labels).predict_proba(centred[:3000])
    assert_close(learn(model_class(), rows, labels).predict_proba(rows[:3000]), expected, SINGLE)


@pytest.mark.parametrize("shrinkage", SHRINKAGES)
@pytest.mark.parametrize("units", [np.logspace(-8, 8, 5), 1e-6, -1e100, 1e-100], ids=str)
def test_units_do_not_matter(model_class, learn, shrinkage, units):
    model = learn(model_class(shrinkage=shrinkage), X * units, y)
    oracle = twin(model_class, shrinkage=shrinkage).fit(X, y)
    log_volume = np.log(np.abs(units * np.ones(5))).sum()
    assert_predicts_like(model, oracle, X, given=X * units, log_volume=log_volume)


@pytest.mark.parametrize("units", [np.logspace(-8, 8, 5), 1e-39, 3e37], ids=str)
def test_units_do_not_matter_up_to_the_ends_of_float32(model_class, learn, units):
    rows = (X * units).astype(np.float32)
    expected = posteriors(twin(model_class), rows.astype(np.float64) / units)
    assert_close(learn(model_class(), rows, y).predict_proba(rows), expected, SINGLE)


# Columns that say nothing, or nothing new


@pytest.mark.parametrize("constant", [0, 0.1, -1e15])
@pytest.mark.parametrize("shrinkage", SHRINKAGES)
def test_a_constant_column_is_ignored(model_class, learn, constant, shrinkage):
    model = learn(model_class(shrinkage=shrinkage), np.insert(X, 2, constant, axis=1), y)
    oracle = twin(model_class, shrinkage=shrinkage).fit(X, y)
    assert ignores(model, np.insert(X, 2, constant, axis=1), 2)
    for value in (constant, 7, -1e308):
        assert_predicts_like(model, oracle, X, given=np.insert(X, 2, value, axis=1))


@pytest.mark.parametrize(("dtype", "value"), [("float32", 3e38), ("float64", 1.7e308)])
def test_a_constant_column_is_ignored_where_centring_would_overflow(model_class, dtype, value):
    rows = X.astype(dtype)
    model = model_class().fit(np.insert(rows, 2, value, axis=1), y)
    actual = model.predict_proba(np.insert(rows, 2, -value, axis=1))
    assert_close(actual, posteriors(twin(model_class), rows), SINGLE)


def test_a_column_that_differs_by_rounding_is_constant(model_class, learn):
    rows = [[0, 0.1 + 0.2], [1, 0.3], [2, 0.3], [4, 0.3], [5, 0.3], [6, 0.3]]
    model = learn(model_class(), rows, [0, 0, 0, 1, 1, 1])
    assert_array_equal(model.predict([[0, 0.31], [0, 0.29], [6, 0.31], [6, 0.29]]), [0, 0, 1, 1])
    assert ignores(model, rows, 1)


def test_class_means_that_differ_by_rounding_separate_nothing(model_class, learn):
    rows = np.column_stack([X, np.where(y == 0, 0.1 + 0.2, 0.3)])
    assert ignores(learn(model_class(), rows, y), rows, -1)


@pytest.mark.parametrize("shrinkage", SHRINKAGES)
def test_every_column_constant_gives_the_priors(model_class, learn, shrinkage):
    model = model_class(priors=None, shrinkage=shrinkage)
    learn(model, np.full((4, 3), 0.1), [0, 1, 1, 1])
    rows = np.array([[0.1, 0.1, 0.1], [5, -2, 0]])
    assert_close(model.predict_proba(rows), [[0.25, 0.75]] * 2)
    assert_array_equal(model.predict(rows), 1)
    assert all(np.isfinite(result).all() for result in answers(model, rows).values())


LEVELS = np.eye(3)[(y + np.random.default_rng(1).binomial(3, 0.5, len(y))) % 3]
SUM = X[:, 0] + X[:, 1]
# (without the redundant column, with it, tolerance)
REDUNDANT = {
    "repeated": (X, np.column_stack([X[:, 3], X]), 1e-9),
    "sum": (X, np.column_stack([X, SUM]), 1e-9),
    "rounded_sum": (X, np.column_stack([X, SUM.astype(np.float32)]), 1e-6),
    "float32_sum": (X, np.column_stack([X, SUM]).astype(np.float32), SINGLE),
    "one_hot": (np.column_stack([X, LEVELS[:, 1:]]), np.column_stack([X, LEVELS]), 1e-9),
}


@pytest.mark.parametrize("kind", REDUNDANT)
def test_a_redundant_column_changes_nothing_unshrunk(correlating_class, learn, kind):
    plain, redundant, tolerance = REDUNDANT[kind]
    options = {"shrinkage": None, **fixed_pooling(correlating_class)}
    model = learn(correlating_class(**options), redundant, y)
    oracle, wider = (twin(correlating_class, **options).fit(rows, y) for rows in (plain, redundant))
    log_volume = np.mean(oracle.decision_function(plain) - wider.decision_function(redundant))
    assert_predicts_like(model, oracle, plain, tolerance, given=redundant, log_volume=log_volume)


@pytest.mark.parametrize("kind", REDUNDANT)
@pytest.mark.parametrize("shrinkage", ["if_needed", 0.3, "oas"])
def test_a_redundant_column_matches_the_reference(model_class, learn, kind, shrinkage):
    _, rows, tolerance = REDUNDANT[kind]
    model = learn(model_class(shrinkage=shrinkage), rows, y)
    assert_predicts_like(
        model, twin(model_class, shrinkage=shrinkage).fit(rows, y), rows, tolerance
    )


# Classes that can be told apart perfectly


@pytest.mark.parametrize("n_classes", [2, 26])
@pytest.mark.parametrize("shrinkage", ["if_needed", None, 1, "oas"])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_column_that_equals_the_label(model_class, learn, n_classes, shrinkage, dtype):
    noise, labels = clouds(1000, 6, n_classes, separation=0)
    rows = np.insert(noise, 3, labels, axis=1).astype(dtype)
    model = learn(model_class(shrinkage=shrinkage), rows[:700], labels[:700])
    assert model.score(rows, labels) == 1
    assert_close(model.predict_proba(rows), np.eye(n_classes)[labels])
    assert all(np.isfinite(result).all() for result in answers(model, rows).values())


@pytest.mark.parametrize("dtype", ["float64", "float32", "int16"])
def test_a_separating_column_leaves_the_other_classes_to_the_other_columns(model_class, dtype):
    # Its weight grows with the rows, until scores in float32 would blur everything else.
    rows = np.column_stack([np.round(X * 100), y >= 2]).astype(dtype)
    many = np.tile(rows, (100, 1)), np.tile(y, 100)
    expected = twin(model_class).fit(*many).predict_proba(rows)
    assert_close(model_class().fit(*many).predict_proba(rows), expected, 1e-6)


def test_a_combination_of_columns_that_equals_the_label(correlating_class, learn):
    rows = np.column_stack([X, X[:, 0] + 0.01 * y])
    model = learn(correlating_class(shrinkage=None), rows, y)
    assert model.score(rows, y) == 1
    oracle = twin(correlating_class, shrinkage=None).fit(rows, y)
    assert_decides_like(model.decision_function(rows), oracle, rows, 1e-6)
    if hasattr(model, "coef_"):
        assert_close(model.coef_, oracle.coef_, 1e-6)


def test_only_the_separating_part_of_a_null_space_is_kept(model_class, learn):
    rows = np.column_stack([X, X[:, 0] + 0.01 * y, X[:, 1]])
    model = learn(model_class(shrinkage=None), rows, y)
    oracle = twin(model_class, shrinkage=None).fit(rows, y)
    rows[:, -1] += 1  # Off the training data, along the direction that should be dropped.
    assert_predicts_like(model, oracle, rows, 1e-6)


def test_no_spread_within_any_class(model_class, learn):
    model = learn(model_class(priors="uniform", temperature=1), [[0], [1], [1]], [0, 1, 1])
    assert_array_equal(model.predict([[0], [0.4], [0.6], [1]]), [0, 0, 1, 1])
    # Three rows give the feature a variance of 1/3, so the log odds are 3 (x - 1/2).
    assert_close(model.decision_function([[0], [1]]), [-1.5, 1.5])


def test_a_pair_without_spread_among_classes_with_it(learn):
    rows = np.where(y[:, None] < 2, y[:, None], X)
    model, oracle = learn(PairwiseLDA(), rows, y), reference.PairwiseLDA().fit(rows, y)
    assert_close(model.coef_[0], oracle.coef_[0])
    assert_array_equal(model.predict(rows), oracle.predict(rows))


@pytest.mark.parametrize("case", datasets.degenerate())
def test_degenerate_data_by_every_route(model_class, case):
    rows, labels = datasets.degenerate()[case]
    oracle = twin(model_class).fit(rows, labels)
    for route in ROUTES:  # The reference takes longer than all of them together.
        assert_decides_like(route(model_class(), rows, labels, None, rows), oracle, rows, 1e-7)


# Few rows

DIGIT_ACCURACIES = {"LDA": 0.77, "PairwiseLDA": 0.79, "QDA": 0.79}


def test_six_rows_a_digit(model_class, learn):
    rows, labels = datasets.digits()
    train = np.zeros(len(labels), dtype=bool)
    for digit in range(10):
        train[np.flatnonzero(labels == digit)[:6]] = True
    model = learn(model_class(), rows[train], labels[train])
    if expected := DIGIT_ACCURACIES.get(model_class.__name__):
        assert round(model.score(rows[~train], labels[~train]), 2) == expected
    assert_predicts_like(model, twin(model_class).fit(rows[train], labels[train]), rows)


@pytest.mark.parametrize(("model_class", "covariance"), ESTIMATES)
def test_classes_of_one_row(model_class, learn, covariance):
    labels = np.r_[4, y[1:-1], 5]
    model = learn(model_class(covariance=covariance), X, labels)
    assert_predicts_like(model, twin(model_class, covariance=covariance).fit(X, labels), X)


@pytest.mark.parametrize("weight", [1, 1 / 400, 0.1, 0.7])
def test_a_pair_of_one_row_classes_takes_the_nearer_mean(learn, weight):
    labels = np.r_[4, y[1:-1], 5]
    model = learn(PairwiseLDA(), X, labels, np.full(400, weight))
    variances = np.diag(reference.Moments(X, labels).within) / (400 - 6)
    to_first, to_second = (np.sum((X - mean) ** 2 / variances, axis=1) for mean in X[[0, -1]])
    assert_close(model.margins(X)[:, -1], (to_second - to_first) / 2)


# Means in fewer dimensions than there are axes


def with_means(means):
    labels = y % 3
    return X - reference.Moments(X, labels).means[labels] + np.array(means)[labels], labels


@pytest.mark.parametrize(
    ("steps", "rank"), [((0, 1, 3), 1), ((0, 0, 1), 1), ((0, 1, 0), 1), ((1, 1, 1), 0)], ids=str
)
def test_collinear_or_equal_means(model_class, learn, steps, rank):
    rows, labels = with_means(np.outer(steps, [1, 2, 0, -1, 0.5]))
    model = learn(model_class(), rows, labels)
    assert_predicts_like(model, twin(model_class).fit(rows, labels), rows)
    if hasattr(model, "transform"):
        assert model.transform(rows).shape == (400, 2)
        assert not model.transform(rows)[:, rank:].any()
        assert np.isfinite(model.explained_variance_ratio_).all()
        assert np.isfinite(model.reconstruct(model.transform(rows))).all()
        reduced = learn(model_class(rank=2), rows, labels)
        assert_predicts_like(reduced, twin(model_class, rank=2).fit(rows, labels), rows)


# Rows far from every class


def test_log_posteriors_are_not_cut_off(learn):
    rows, labels = datasets.iris()
    actual = learn(LDA(), rows, labels).predict_log_proba(rows[:1] * 100)
    assert_allclose(actual, [[0, -6261.81, -7786.95]], rtol=0, atol=0.005)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("factor", [100, -1e6, 1e15])
def test_far_rows_keep_finite_log_posteriors(model_class, dtype, factor, instruction_set):
    rows, labels = datasets.iris()
    far = (rows * factor).astype(dtype)
    model, oracle = model_class().fit(rows, labels), twin(model_class).fit(rows, labels)
    assert_close(model.predict_log_proba(far), oracle.predict_log_proba(far), SINGLE)
    assert_close(model.predict_proba(far).sum(axis=1), np.ones(150), 1e-6)
    assert_array_equal(model.predict(far), oracle.predict(far))


def test_tiny_posteriors_keep_their_digits(model_class, instruction_set):
    rows, labels = datasets.iris()
    far = rows * np.linspace(1, 8, 150)[:, None]
    expected = twin(model_class).fit(rows, labels).predict_proba(far)
    actual = model_class().fit(rows, labels).predict_proba(far)
    assert_allclose(actual, expected, rtol=1e-9, atol=1e-300)


# Classes that take no part


@pytest.mark.parametrize("priors", [(0, 0.2, 0.3, 0.5), (0.5, 0.5, 0, 0), (0, 0, 1, 0)], ids=str)
@pytest.mark.parametrize("costs", [None, 1 - np.eye(4)], ids=["plain", "costs"])
def test_a_prior_of_zero(model_class, learn, priors, costs):
    absent = np.array(priors) == 0
    if costs is not None:
        costs = np.where(absent, 0.01 * costs, costs)  # The cheapest answer, were it allowed.
    model = learn(model_class(priors=priors, costs=costs), X, y)
    oracle = twin(model_class, priors=priors, costs=costs).fit(X, y)
    assert_array_equal(model.predict_proba(X)[:, absent], 0)
    assert_close(model.predict_proba(X), oracle.predict_proba(X))
    assert_close(model.predict_log_proba(X), oracle.predict_log_proba(X), least_scale=1)
    assert_close(model.decision_function(X), oracle.decision_function(X), least_scale=1)
    assert_array_equal(model.predict(X), oracle.predict(X))
    assert_array_equal(model.predict(X[:1]), oracle.predict(X[:1]))
    assert not any(np.isnan(result).any() for result in answers(model, X).values())


@pytest.mark.parametrize("priors", [(0, 1), (1, 0)], ids=str)
def test_a_prior_of_zero_with_two_classes(model_class, priors):
    model = model_class(priors=priors).fit(X, y % 2)
    assert_array_equal(model.predict(X), priors[1])
    assert_array_equal(model.predict_proba(X), [priors] * 400)
    assert_array_equal(model.decision_function(X), np.inf if priors[1] else -np.inf)


@pytest.mark.parametrize("unseen", [[0], [2], [0, 3]], ids=str)
@pytest.mark.parametrize("priors", [None, "uniform"])
def test_a_class_declared_but_not_yet_seen(model_class, unseen, priors):
    early, seen = ~np.isin(y, unseen), ~np.isin(range(4), unseen)
    model = model_class(priors=priors).partial_fit(X[early], y[early], classes=[3, 1, 0, 2])
    oracle = twin(model_class, priors=priors).fit(X[early], y[early])
    assert_array_equal(model.classes_, range(4))
    assert np.isnan(model.means_[unseen]).all()
    assert_array_equal(model.predict_proba(X)[:, unseen], 0)
    assert_close(model.predict_proba(X)[:, seen], oracle.predict_proba(X))
    assert_array_equal(model.predict(X), oracle.predict(X))
    if hasattr(model, "transform"):
        width = seen.sum() - 1
        assert model.transform(X).shape == (400, 3)
        assert_close(model.transform(X)[:, :width], oracle.transform(X))
    if hasattr(model, "mahalanobis"):
        assert_close(model.mahalanobis(X)[:, seen], oracle.mahalanobis(X))
    if hasattr(model, "votes"):
        assert_array_equal(model.votes(X)[:, seen], oracle.votes(X))
        assert_array_equal(model.votes(X)[:, unseen], 0)

    model.partial_fit(X[~early], y[~early])
    assert_predicts_like(model, twin(model_class, priors=priors).fit(X, y), X)


# Streams

STREAMS = {
    "sorted_by_label": np.array_split(np.argsort(y), 7),
    "one_class_a_batch": [np.flatnonzero(y == label) for label in (3, 1, 2, 0)],
    "one_row_a_batch": np.arange(400).reshape(-1, 1),
    "empty_batches": np.split(np.arange(400), [0, 0, 150, 150, 400]),
    "late_first_class": [np.flatnonzero(y > 0), np.flatnonzero(y == 0)],
}


@pytest.mark.parametrize("stream", STREAMS)
@pytest.mark.parametrize("labels", [y, np.array(["a", "bbb", "cc", "d"])[y]], ids=["int", "text"])
def test_any_stream_equals_one_fit(model_class, stream, labels):
    model = model_class()
    for rows in STREAMS[stream]:
        # A list makes each batch find its own dtype: narrower strings, or floats when empty.
        model.partial_fit(X[rows], labels[rows].tolist())
    assert_same_moments(model.scatter_, reference.Moments(X, labels))
    assert_predicts_like(model, twin(model_class).fit(X, labels), X)
    assert model.classes_.dtype.kind == labels.dtype.kind


def test_priors_and_costs_may_wait_for_a_late_class(model_class):
    options = {"priors": [0.1, 0.2, 0.3, 0.4], "costs": 1 - np.eye(4)}
    model = model_class(**options)
    for rows in STREAMS["one_class_a_batch"]:
        model.partial_fit(X[rows], y[rows])
    assert_predicts_like(model, twin(model_class, **options).fit(X, y), X)


def test_batches_may_differ_in_dtype(model_class):
    whole = np.round(X * 10)
    model = model_class().partial_fit(whole[:200].astype(np.int8), y[:200].astype(np.uint8))
    model.partial_fit(whole[200:], y[200:] * 300)
    labels = np.r_[y[:200], y[200:] * 300]
    assert_predicts_like(model, twin(model_class).fit(whole, labels), whole)


# Labels

LABELS = {
    "strings": np.array(["pear", "apple", "fig"]),
    "strings_that_look_like_numbers": np.array(["3", "10", "2.5"]),
    "unicode_and_empty": np.array(["ß", "", "數"]),
    "objects": np.array(["pear", "apple", "fig"], dtype=object),
    "integer_objects": np.array([30, 4, 200], dtype=object),
    "bytes": np.array([b"pear", b"apple", b"fig"]),
    "booleans": np.array([True, False, False]),
    "three_one_two": np.array([3, 1, 2]),
    "negative": np.array([-1, -700, 5]),
    "ends_of_int8": np.array([127, -128, 0], dtype=np.int8),
    "ends_of_int64": np.array([2**63 - 1, -(2**63), 2**63 - 2]),
    "ends_of_uint64": np.array([2**64 - 1, 0, 2**64 - 2], dtype=np.uint64),
    "huge_and_close": np.array([2**64 - 1, 2**64 - 3, 2**64 - 2], dtype=np.uint64),
    "beyond_64_bits": np.array([10**30, -(10**30), 10**30 + 1], dtype=object),
    "big_endian": np.array([3, 1, 2], dtype=">i4"),
    "whole_floats": np.array([3.0, -1.0, 1e18]),
    "whole_float32": np.array([3, 1, 2], dtype=np.float32),
}
CODES = np.r_[0, 1, 2, y[3:] % 3]


@pytest.mark.parametrize("kind", LABELS)
def test_the_same_labels_come_back(model_class, learn, kind):
    labels = LABELS[kind][CODES]
    classes, codes = np.unique(labels, return_inverse=True)
    model = learn(model_class(), X, labels)
    expected = classes[twin(model_class).fit(X, codes).predict(X)].tolist()
    assert model.classes_.tolist() == classes.tolist()
    assert model.predict(X).tolist() == expected
    assert model.predict(X[:1]).tolist() == expected[:1]
    assert type(model.predict(X).tolist()[0]) is type(expected[0])
    assert model.score(X, np.array(expected, labels.dtype)) == 1
    if hasattr(model, "boundary"):
        assert np.isfinite(model.boundary(*classes[:2])[1])


@pytest.mark.parametrize(
    "container",
    [
        list,
        tuple,
        pd.Series,
        lambda labels: pd.Series(labels, dtype="string", index=np.arange(400)[::-1]),
        lambda labels: pd.Categorical(labels, categories=["pear", "unused", "fig", "apple"]),
        lambda labels: pd.Series(labels, dtype="category"),
        lambda labels: pytest.importorskip("polars").Series(labels),
    ],
    ids=["list", "tuple", "series", "nullable", "categorical", "category_series", "polars"],
)
def test_labels_in_any_container(model_class, learn, container):
    labels = LABELS["strings"][CODES]
    model = learn(model_class(), X, container(labels.tolist()))
    assert model.classes_.tolist() == ["apple", "fig", "pear"]
    assert model.predict(X).tolist() == twin(model_class).fit(X, labels).predict(X).tolist()


@pytest.mark.parametrize("dtype", ["category", "Int64"])
def test_integer_labels_in_pandas_types_stay_integers(model_class, learn, dtype):
    model = learn(model_class(), X, pd.Series(y * 10, dtype=dtype))
    assert repr(model.classes_.tolist()) == "[0, 10, 20, 30]"


# Weights


def test_equal_weights_that_sum_to_one_are_no_weights(model_class, learn):
    model = learn(model_class(), X, y, np.full(400, 1 / 400))
    assert_predicts_like(model, twin(model_class).fit(X, y), X)


@pytest.mark.parametrize("n_features", [3, 4, 5, 6, 7])
def test_rounding_in_the_sum_of_weights_does_not_switch_shrinkage_on(learn, n_features):
    n_rows = n_features**2 + 3
    for seed in range(5):
        rows, labels = clouds(n_rows, n_features, 3, seed=seed)
        assert learn(LDA(), rows, labels, np.full(n_rows, 1 / n_rows)).shrinkage_ == 0


@pytest.mark.parametrize("total", [1, 1e-30])
def test_the_scale_of_light_weights_does_not_matter(model_class, learn, total):
    weights = np.random.default_rng(0).uniform(0, 1, 400) * (np.arange(400) % 5 > 0)
    model = learn(model_class(), X, y, weights / weights.sum() * total)
    assert_predicts_like(model, twin(model_class).fit(X, y, weights), X)


def test_light_weights_are_judged_over_all_batches(model_class, learn):
    weights = np.repeat([0.01, 3], 200)  # The first batch alone averages less than 1.
    model = learn(model_class(), X, y, weights)
    assert_predicts_like(model, twin(model_class).fit(X, y, weights), X)


@pytest.mark.parametrize("shrinkage", [None, 0.3])
def test_integer_weights_repeat_rows_and_zero_drops_them(model_class, learn, shrinkage):
    weights = np.random.default_rng(0).integers(0, 4, 400)
    weights[:20] = 0
    rows = np.where(weights[:, None] == 0, 1e300, X)  # Ruinous as a shift, or if squared.
    options = {"shrinkage": shrinkage, **fixed_pooling(model_class)}
    oracle = twin(model_class, **options).fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_predicts_like(learn(model_class(**options), rows, y, weights), oracle, X)


def test_a_class_with_no_weight_is_absent(model_class, learn):
    model = learn(model_class(), X, y, y != 1)
    assert_predicts_like(model, twin(model_class).fit(X[y != 1], y[y != 1]), X)
    assert_array_equal(Scatter().update(X, y, y != 1).classes, [0, 2, 3])


def test_a_batch_with_no_weight_changes_nothing(model_class, learn):
    model = learn(model_class(), X, y, np.repeat([0, 1], 200))
    assert_predicts_like(model, twin(model_class).fit(X[200:], y[200:]), X)


# Nothing to predict


@pytest.mark.parametrize("labels", [y, y % 2, y.astype(str)], ids=["4", "2", "text"])
@pytest.mark.parametrize("dtype", ["float64", "float32", "uint8"])
def test_no_rows_give_an_empty_result(model_class, learn, labels, dtype):
    model = learn(model_class(), X, labels)
    for name in row_methods(model):
        method = getattr(model, name)
        assert_array_equal(
            method(np.empty((0, 5), dtype)), method(np.ones((3, 5), dtype))[:0], strict=True
        )

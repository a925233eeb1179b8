"""The temperature: what it changes, what it must leave alone, and that every route agrees on it."""

import io
import pickle

import numpy as np
import pytest
from agreement import assert_close, assert_predicts_like, twin
from datasets import clouds, digits
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from routes import ROUTES
from scipy.special import log_softmax, softmax

from lda_fast import LDA, QDA, PairwiseLDA, cross_validate, fit_many, leave_one_out, load, to_onnx
from lda_fast.sklearn import LinearDiscriminantAnalysis


def sample(seed, n, d, k):
    """Rows of unequal classes, each with two rows or more, and other rows to predict."""
    random = np.random.default_rng(seed)
    y = np.r_[np.arange(2 * k) % k, random.choice(k, n, p=random.dirichlet(np.ones(k)))]
    centres, mixing = random.normal(size=(k, d)), np.eye(d) + random.normal(size=(d, d)) / d
    return (
        (centres[y] + random.normal(size=(len(y), d))) @ mixing,
        y,
        2 * random.normal(size=(40, d)),
    )


SAMPLES = st.builds(
    sample,
    st.integers(0, 999),
    st.integers(0, 60),
    st.sampled_from([1, 3, 12, 50, 140]),
    st.integers(2, 5),
)
X, y, ROWS = sample(0, 30, 8, 4)
COSTS = (1 - np.eye(4)) * [1, 2, 5, 9]


@given(
    SAMPLES, st.sampled_from([1e-90, 1e-4, 0.3, 7, 1e4, 1e12, 1e90, "auto"]), st.sampled_from("fd")
)
def test_no_temperature_changes_a_label(model_class, rows, temperature, dtype):
    X, y, tested = rows
    plain, tempered = (model_class(temperature=each).fit(X, y) for each in (1, temperature))
    assert_array_equal(tempered.predict(tested.astype(dtype)), plain.predict(tested.astype(dtype)))
    assert_close(tempered.predict_proba(tested.astype(dtype)).sum(axis=1), np.ones(40), 1e-5)


@given(
    SAMPLES,
    st.booleans(),
    st.sampled_from(["auto", 0.2]),
    st.sampled_from(["diagonal", "identity"]),
)
def test_every_route_gives_the_same_temperature(model_class, rows, weighted, shrinkage, shrink_to):
    X, y, tested = rows
    weights = 1.0 + np.arange(len(y)) % 3 if weighted else None
    options = {"shrinkage": shrinkage, "shrink_to": shrink_to, "temperature": "auto"}
    oracle = twin(model_class, **options).fit(X, y, weights)
    for route in ROUTES:
        model = model_class(**options)
        assert_close(route(model, X, y, weights, tested), oracle.decision_function(tested), 1e-6)
        if model.__sklearn_is_fitted__():
            assert model.temperature_ == pytest.approx(oracle.temperature_, 1e-7)
    stack = fit_many(model_class(**options), X[None], y, weights)
    assert stack[0].temperature_ == pytest.approx(oracle.temperature_, 1e-7)
    assert_close(stack.predict_proba(tested)[0], oracle.predict_proba(tested), 1e-6)


@pytest.mark.parametrize("temperature", [0.5, 4, "auto"])
@pytest.mark.parametrize("options", [{}, {"priors": [1, 0, 5, 2], "costs": COSTS}])
def test_every_method_is_the_references(model_class, options, temperature):
    model = model_class(temperature=temperature, **options).fit(X, y)
    oracle = twin(model_class, temperature=temperature, **options).fit(X, y)
    assert_predicts_like(model, oracle, ROWS)
    assert_close(
        model.predict_proba(ROWS.astype("f")), oracle.predict_proba(ROWS.astype("f")), 1e-4
    )
    if hasattr(model, "boundary"):
        assert_close(np.r_[model.boundary(0, 2)], np.r_[oracle.boundary(0, 2)])


@pytest.mark.parametrize("model_class", [LDA, QDA])
def test_given_priors_keep_their_force(model_class):
    priors, shares = np.array([0.7, 0.1, 0.15, 0.05]), np.bincount(y) / len(y)
    plain = model_class(temperature=1).fit(X, y).predict_log_proba(ROWS)
    actual = model_class(priors=priors, temperature=3).fit(X, y).predict_log_proba(ROWS)
    assert_close(actual, log_softmax(plain / 3 + np.log(priors / shares), axis=1))


@pytest.mark.parametrize(
    "options", [{}, {"priors": "uniform"}, {"shrinkage": None, "temperature": 50}]
)
def test_leaving_a_row_out_does_not_give_its_class_away(model_class, options):
    noise, labels = (
        np.random.default_rng(0).normal(size=(20, 12, 3 if len(options) > 1 else 100)),
        np.arange(12) % 2,
    )
    for rows in noise:
        plain = leave_one_out(model_class(**options | {"temperature": 1}), rows, labels)
        tempered = leave_one_out(model_class(**options), rows, labels)
        assert_array_equal(tempered.argmax(axis=1), plain.argmax(axis=1))


@pytest.mark.parametrize("weight", [1e-2, 1e-6, 1e-200])
def test_a_faded_class_with_a_given_prior_does_not_take_over(model_class, weight):
    rows, labels = (each[:300] for each in digits())
    weights = np.where(labels == 9, weight, 1)
    model = model_class(priors="uniform").fit(rows, labels, weights)
    assert np.mean(model.predict(digits()[0][300:]) == 9) < 0.2
    assert_close(
        model.predict_proba(rows),
        twin(model_class, priors="uniform").fit(rows, labels, weights).predict_proba(rows),
        1e-6,
    )


def test_scores_and_probabilities_are_one_thing():
    model = LDA(priors="uniform", rank=2).fit(X, y)
    assert model.temperature_ > 1.5
    for scores in (
        ROWS @ model.coef_.T + model.intercept_,
        np.c_[np.ones(40), ROWS] @ model.discriminants().T,
    ):
        assert_close(softmax(scores, axis=1), model.predict_proba(ROWS))


def test_it_leaves_distances_axes_and_votes_alone(model_class):
    plain, tempered = (model_class(temperature=each).fit(X, y) for each in (1, 5))
    for name in ("transform", "mahalanobis", "margins", "votes"):
        if hasattr(plain, name):
            assert_array_equal(getattr(tempered, name)(ROWS), getattr(plain, name)(ROWS))
    for name in ("covariance_", "covariances_", "shrinkage_"):
        assert_array_equal(getattr(tempered, name, 0), getattr(plain, name, 0))


@pytest.mark.parametrize(
    ("model", "n_rows", "is_tempered"),
    [
        (LDA(), 30, True),
        (LDA(), 300, False),
        (LDA(temperature="auto"), 300, True),
        (LDA(shrinkage="oas"), 300, True),
        (LDA(shrink_to="identity"), 300, True),
        (LDA(shrinkage=0.3), 30, False),
        (LDA(shrinkage=None), 30, False),
        (LDA(covariance="total"), 30, False),
        (PairwiseLDA(), 300, True),
        (PairwiseLDA(shrinkage="if_needed"), 30, True),
        (PairwiseLDA(shrinkage="if_needed"), 300, False),
        (QDA(), 150, True),
        (QDA(pooling=0.5), 150, False),
        (QDA(), 300, False),
    ],
    ids=str,
)
def test_by_default_it_goes_with_estimated_shrinkage(model, n_rows, is_tempered):
    assert (model.fit(*clouds(n_rows, 8, 3)).temperature_ != 1) == is_tempered


@pytest.mark.parametrize("scoring", ["neg_log_loss", lambda y, values: np.abs(values).mean()])
def test_each_candidate_of_a_search_has_its_own(model_class, scoring):
    rows, labels = clouds(60, 8, 3)
    amounts = [None, "auto", 0.3, "if_needed"]
    together = cross_validate(model_class(), rows, labels, cv=2, shrinkage=amounts, scoring=scoring)
    for amount, scores in zip(amounts, together.scores, strict=True):
        alone = cross_validate(model_class(shrinkage=amount), rows, labels, cv=2, scoring=scoring)
        assert_close(scores, alone.scores[0])


def test_the_kernel_of_folds_tempers_as_a_fit_does():
    rows, labels = clouds(60, 8, 3)
    train, test = np.arange(40), np.arange(40, 60)
    found = cross_validate(LDA(), rows, labels, cv=[(train, test)], scoring="neg_log_loss")
    oracle = twin(LDA).fit(rows[train], labels[train])
    assert_close(
        found.scores[0, 0], oracle.predict_log_proba(rows[test])[range(20), labels[test]].mean()
    )


def test_repeated_wide_rows_count_once(model_class):
    rows, labels = clouds(12, 60, 3)
    for shrinkage in "auto", 0.5:
        model = model_class(shrinkage=shrinkage, temperature="auto")
        repeated = model.fit(np.tile(rows, (3, 1)), np.tile(labels, 3)).temperature_
        assert model.fit(rows, labels, np.full(12, 3)).temperature_ == pytest.approx(repeated)


def test_the_names_of_equally_near_classes_do_not_matter(model_class):
    labels = np.repeat([0, 1, 2], [8, 4, 16])
    rows = np.array([0, -3, 3])[labels, None] + np.resize([-1.0, 1], (28, 1))
    model = model_class(temperature="auto", priors=None)
    found = [
        model.fit(rows, np.array(names)[labels]).temperature_ for names in ([0, 1, 2], [0, 2, 1])
    ]
    assert found[0] == pytest.approx(found[1], 1e-12)


@pytest.mark.parametrize("k", [40, 300])
def test_many_classes(k):
    rows, labels = clouds(4 * k, 6, k)
    model, oracle = LDA(temperature="auto"), twin(LDA, temperature="auto")
    assert model.fit(rows, labels).temperature_ == pytest.approx(
        oracle.fit(rows, labels).temperature_
    )


@pytest.mark.parametrize("temperature", ["auto", 1e9])
def test_a_class_far_away_neither_flattens_nor_blurs_the_others(temperature):
    options = {"temperature": temperature, "shrinkage": None}
    near, far = (X + distance * (y == 3)[:, None] for distance in (1e4, 1e9))
    expected, model = LDA(**options).fit(near, y), LDA(**options).fit(far, y)
    assert model.temperature_ == pytest.approx(expected.temperature_, 1e-3)
    labels = LDA(temperature=1, shrinkage=None).fit(far, y).predict(far)
    for fitted in model, fit_many(LDA(**options), far, y):
        assert_array_equal(fitted.predict(far), labels)
        if temperature == "auto":
            assert_close(fitted.predict_proba(far), expected.predict_proba(near), 1e-3)
    w, c = model.boundary(0, 1)
    logarithms = model.predict_log_proba(X)
    assert_close(X @ w + c, logarithms[:, 0] - logarithms[:, 1], 1e-5)
    assert_close(model.predict_top(far, 1)[1][:, 0], model.decision_function(far).max(axis=1), 1e-9)


@pytest.mark.parametrize("compact", [False, True])
def test_it_is_stored(model_class, compact):
    model = model_class(priors=[1, 0, 5, 2]).fit(X + 1e9 * (y == 3)[:, None], y)
    model.save(file := io.BytesIO(), compact)
    for copy in load(io.BytesIO(file.getvalue())), pickle.loads(pickle.dumps(model)):
        assert (copy.temperature, copy.temperature_) == ("if_needed", model.temperature_)
        assert_array_equal(copy.predict_proba(ROWS), model.predict_proba(ROWS))


@pytest.mark.parametrize("distance", [0, 1e7])
def test_it_is_exported(model_class, distance):
    from onnx.reference import ReferenceEvaluator

    model = model_class(costs=COSTS, temperature=4).fit(X + distance * (y == 3)[:, None], y)
    labels, probabilities = ReferenceEvaluator(to_onnx(model, dtype=np.float64)).run(
        None, {"X": ROWS}
    )
    assert_array_equal(labels, model.predict(ROWS))
    assert_close(probabilities, model.predict_proba(ROWS), 1e-6)


@pytest.mark.parametrize("model_class", [LDA, QDA])
def test_the_report_shows_it(model_class):
    summary = model_class(temperature=2.5).fit(X, y).summary()
    assert summary.temperature == 2.5
    assert "temperature 2.5" in repr(summary)
    assert "temperature" not in repr(model_class(temperature=1).fit(X, y).summary())


@pytest.mark.parametrize("solver", ["svd", "lsqr", "eigen"])
def test_the_drop_in_is_tempered_where_it_shrinks_unasked(solver):
    rows, labels, tested = sample(1, 10, 50, 3)
    model = LinearDiscriminantAnalysis(solver).fit(rows, labels)
    expected = twin(LDA, covariance="mle").fit(rows, labels)
    assert expected.temperature_ > 2
    assert_close(model.predict_proba(tested), expected.predict_proba(tested), 1e-6)
    assert_close(
        softmax(tested @ model.coef_.T + model.intercept_, axis=1), model.predict_proba(tested)
    )


@pytest.mark.parametrize(
    "value",
    [0, -1, np.inf, np.nan, 1e-200, 10**400, True, None, "oas", [2]],
    ids=lambda v: repr(v)[:8],
)
def test_a_bad_value_is_refused(model_class, value):
    with pytest.raises(ValueError, match=r"temperature is .*positive, finite"):
        model_class(temperature=value).fit(X, y)

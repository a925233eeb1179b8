"""Properties that hold for any shape, dtype and layout, on examples that Hypothesis draws."""

import numpy as np
from agreement import (
    DTYPES,
    LAYOUTS,
    answers,
    as_dtype,
    assert_close,
    assert_predicts_like,
    assert_same_moments,
    clear_rows,
    full_vote,
    tolerance_for,
    twin,
)
from datasets import clouds
from hypothesis import given, settings
from hypothesis import strategies as st
from models import estimates_of, fixed_pooling
from numpy.testing import assert_array_equal

from lda_fast import PairwiseLDA, Scatter

seeds = st.integers(0, 2**32 - 1)
generators = seeds.map(np.random.default_rng)


@st.composite
def problems(draw, model_class):
    """Draw (X, y, options), with shrinkage wherever rows are too few for a stable inverse."""
    n_features, n_classes = draw(st.integers(1, 40)), draw(st.integers(2, 9))
    n_rows = 2 * n_classes + draw(st.integers(0, 400))
    X, y = clouds(n_rows, n_features, n_classes, seed=draw(seeds))
    shrinkages = ["oas", "auto", 0.05, 1]
    if np.bincount(y).min() > 2 * n_features + 5:
        shrinkages += [None, "if_needed"]
    options = {
        "shrinkage": draw(st.sampled_from(shrinkages)),
        "covariance": draw(st.sampled_from(estimates_of(model_class))),
        "priors": draw(st.sampled_from([None, "uniform"])),
    }
    return X, y, options


def random_costs(generator, n_classes, spread=1.0):
    return generator.lognormal(0, spread, (n_classes, n_classes)) * (1 - np.eye(n_classes))


@settings(max_examples=120)
@given(st.data(), st.sampled_from(DTYPES), st.sampled_from(list(LAYOUTS)), generators)
def test_agreement_with_the_reference(model_class, data, dtype, layout, generator):
    X, y, options = data.draw(problems(model_class))
    if dtype == "bool" and np.bincount(y).min() < 20:
        dtype = "uint8"  # So few flags separate classes by chance, which has its own tests.
    if generator.random() < 0.5:
        options = options | {"costs": random_costs(generator, y.max() + 1)}
    if generator.random() < 0.3:
        options = options | {"shrink_to": "identity"}
    weights = generator.uniform(0.2, 3, len(y)) if generator.random() < 0.5 else None
    X = as_dtype(X, dtype)
    arranged = LAYOUTS[layout](X)
    model = model_class(**options).fit(arranged, y, weights)
    oracle = twin(model_class, **options).fit(X, y, weights)
    assert_predicts_like(model, oracle, X, tolerance_for(dtype), given=arranged)


@settings(max_examples=150)
@given(
    shape=st.tuples(st.integers(2, 6), st.integers(1, 24), st.sampled_from([1, 2, 3, 6, 20, 90])),
    flaws=st.lists(st.sampled_from(["constant", "separating", "repeated", "flag"]), max_size=4),
    shrinkage=st.sampled_from(["if_needed", "auto", "oas", None, 0.2]),
    data=st.data(),
    generator=generators,
)
def test_small_singular_data(model_class, shape, flaws, shrinkage, data, generator):
    covariance = data.draw(st.sampled_from(estimates_of(model_class)))
    n_classes, n_spare_rows, n_features = shape
    y = np.r_[np.arange(n_classes), generator.integers(0, n_classes, n_spare_rows)]
    X = generator.normal(size=(len(y), n_features))
    X += generator.normal(size=(n_classes, n_features))[y]
    for column, flaw in enumerate(flaws[:n_features]):
        X[:, column] = {
            "constant": 0.1,
            "separating": generator.integers(0, 2, n_classes)[y],
            "repeated": 2 * X[:, -1],
            "flag": generator.integers(0, 2, len(y)),
        }[flaw]
    model = model_class(shrinkage=shrinkage, covariance=covariance).fit(X, y)
    oracle = twin(model_class, shrinkage=shrinkage, covariance=covariance).fit(X, y)
    assert all(np.isfinite(result).all() for result in answers(model, X).values())
    # Variances go down to 1e-8, which takes about half the digits from either side.
    if hasattr(model, "coef_"):
        assert_close(model.coef_, oracle.coef_, 1e-5, least_scale=1e-6)
    else:
        assert_close(
            model.decision_function(X), oracle.decision_function(X), 1e-5, least_scale=1e-6
        )
    assert_close(model.predict_proba(X), oracle.predict_proba(X), 1e-5)


@given(st.data(), generators)
def test_units_offsets_and_column_order_do_not_matter(model_class, data, generator):
    X, y, options = data.draw(problems(model_class))
    n_features = X.shape[1]
    units = 10 ** generator.uniform(-8, 8, n_features) * generator.choice([-1, 1], n_features)
    moved = (X + generator.normal(0, 1000, n_features)) * units
    moved = moved[:, generator.permutation(n_features)]
    expected = model_class(**options).fit(X, y).predict_proba(X)
    assert_close(model_class(**options).fit(moved, y).predict_proba(moved), expected)


@given(st.data(), generators)
def test_row_order_and_batches_do_not_matter(model_class, data, generator):
    X, y, options = data.draw(problems(model_class))
    model = model_class(**options)
    for rows in np.split(generator.permutation(len(y)), np.sort(generator.integers(0, len(y), 4))):
        model.partial_fit(X[rows], y[rows])
    assert_same_moments(model.scatter_, Scatter().update(X, y))
    assert_close(model.predict_proba(X), model_class(**options).fit(X, y).predict_proba(X))


@given(st.data())
def test_label_names_do_not_matter(model_class, data):
    X, y, options = data.draw(problems(model_class))
    kind = data.draw(st.sampled_from([st.integers(-(2**63), 2**63 - 1), st.text("abé 1")]))
    size = int(y.max()) + 1
    names = np.array(data.draw(st.lists(kind, min_size=size, max_size=size, unique=True)))
    model, renamed = model_class(**options).fit(X, y), model_class(**options).fit(X, names[y])
    assert_close(renamed.predict_proba(X), model.predict_proba(X)[:, np.argsort(names)])

    untied = clear_rows(twin(model_class, **options).fit(X, y), X, 1e-9)
    if hasattr(model, "transform"):
        assert_close(np.abs(renamed.transform(X)), np.abs(model.transform(X)))
    assert_array_equal(renamed.predict(X)[untied], names[model.predict(X)][untied])


@given(st.data(), generators)
def test_weights_equal_repeated_rows(model_class, data, generator):
    X, y, options = data.draw(problems(model_class))
    # Automatic amounts, of pooling and of shrinkage, go by the effective rows.
    options = options | fixed_pooling(model_class)
    if isinstance(options["shrinkage"], str):
        options = options | {"shrinkage": 0.3}
    weights = generator.integers(0, 4, len(y))
    for label in np.unique(y):
        weights[np.flatnonzero(y == label)[:2]] += 1  # Every class keeps some spread.
    weighted = model_class(**options).fit(X, y, weights)
    repeated = model_class(**options).fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_same_moments(weighted.scatter_, repeated.scatter_)
    assert_close(weighted.predict_proba(X), repeated.predict_proba(X))


@settings(max_examples=30)
@given(
    n_classes=st.integers(2, 70),
    n_features=st.integers(1, 40),
    n_rows=st.integers(1, 1500),
    spread=st.sampled_from([0, 1, 30]),
    dtype=st.sampled_from(["float64", "float32", "int8"]),
    seed=seeds,
)
def test_early_exit_equals_full_voting_on_random_weights(
    instruction_set, n_classes, n_features, n_rows, spread, dtype, seed
):
    # Two rows a class make each pair's direction random, and costs scramble its constant.
    generator = np.random.default_rng(seed)
    X, y = clouds(2 * n_classes, n_features, n_classes, seed=seed)
    priors = generator.random(n_classes) < 0.9
    priors[generator.integers(n_classes, size=2)] = True
    costs = random_costs(generator, n_classes, spread)
    model = PairwiseLDA(costs=costs, priors=priors / priors.sum(), shrinkage=0.05).fit(X, y)
    rows = generator.normal(0, 3, (n_rows, n_features)).astype(dtype)
    assert_array_equal(model.predict(rows), full_vote(model, rows))


@settings(max_examples=30)
@given(n_classes=st.integers(2, 41), regular=st.booleans(), generator=generators)
def test_early_exit_equals_full_voting_on_cycles_and_ties(
    instruction_set, n_classes, regular, generator
):
    # Every class has the same rows, so costs alone decide each duel, and equal costs draw it.
    if regular:  # Each class beats the half of the circle that follows it.
        places = generator.permutation(n_classes)
        costs = 1.0 + ((places - places[:, None]) % n_classes <= n_classes // 2)
    else:
        costs = generator.integers(1, 3, (n_classes, n_classes)).astype(float)
    np.fill_diagonal(costs, 0)
    X, y = np.tile([np.ones(16), -np.ones(16)], (n_classes, 1)), np.arange(2 * n_classes) // 2
    model = PairwiseLDA(costs=costs).fit(X, y)
    rows = generator.normal(size=(700, 16))
    # A draw is a vote for the later class.
    wins = (costs > costs.T) | ((costs == costs.T) & np.tri(n_classes, k=-1, dtype=bool))
    votes = np.tile(wins.sum(axis=1), (700, 1))
    assert_array_equal(model.votes(rows), votes)
    # Nor do probabilities differ, so a tie goes to the first class.
    assert_array_equal(model.predict(rows), votes.argmax(axis=1))
    assert_array_equal(model.predict(rows[:1]), votes[:1].argmax(axis=1))

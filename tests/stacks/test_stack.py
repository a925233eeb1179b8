"""Each model of a stack equals its own fit."""

import numpy as np
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st
from models import MODELS

from lda_fast import LDA, Stack, fit_many
from lda_fast._stacks import sums

METHODS = ("predict", "predict_proba", "predict_log_proba", "decision_function")
# The leading axes of X, y and the weights.
BROADCASTS = [
    ((4,), (), None),
    ((), (4,), None),
    ((), (4,), ()),
    ((4,), (4,), (4,)),
    ((), (), (3,)),
    ((2, 1), (3,), None),
    ((3,), (2, 1), (2, 1)),
    ((), (3,), (2, 1)),
    ((), (), None),
]
LAYOUTS = {
    "rows": lambda X: X,
    "columns": lambda X: X.swapaxes(-1, -2).copy().swapaxes(-1, -2),
    "models last": lambda X: np.moveaxis(np.moveaxis(X, 0, -1).copy(), -1, 0),
    "reversed": lambda X: np.flip(np.flip(X).copy()),
    "every other": lambda X: X.repeat(2, axis=-1)[..., ::2],
}
DTYPES = ["f8", "f4", "f2", ">f8", "i8", "i4", "i2", "u2", "i1", "u1", "?", "O"]


def close(actual, expected, tolerance=1e-9):
    """Relative to the largest finite value."""
    size = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * size)


def own_fits(model, X, y, weights, classes):
    shape = np.broadcast_shapes(X.shape[:-2], y.shape[:-1], np.shape(weights)[:-1])
    X, y = np.broadcast_to(X, shape + X.shape[-2:]), np.broadcast_to(y, shape + y.shape[-1:])
    for index in np.ndindex(shape):
        own = None if weights is None else np.broadcast_to(weights, y.shape)[index]
        alone = type(model)(**model.get_params())
        yield index, alone.fit(X[index], y[index], own, classes=classes)


def check_equal(stack, model, X, y, weights=None):
    """On float64 rows, which no model scores in float32."""
    new = X[..., :9, :].astype(float)
    results = {name: getattr(stack, name)(new) for name in METHODS}
    new = np.broadcast_to(new, stack.shape + new.shape[-2:])
    for index, alone in own_fits(model, X, y, weights, stack.classes_):
        scores = alone.decision_function(new[index])
        largest = max(np.abs(scores[np.isfinite(scores)]).max(initial=0), 1)
        close(results["decision_function"][index], scores)
        close(stack[index].decision_function(new[index]), scores)
        close(results["predict_log_proba"][index], alone.predict_log_proba(new[index]))
        # An error in a score is a relative one in a probability.
        chances = alone.predict_proba(new[index])
        close(results["predict_proba"][index], chances, max(1e-9, 1e-14 * largest))
        clear = np.diff(np.sort(chances)[:, -2:])[:, 0] > 1e-6
        assert (results["predict"][index] == alone.predict(new[index]))[clear].all()
        close(stack[index].means_, alone.means_, 1e-13)
        if hasattr(type(model), "coef_"):
            close(stack.coef_[index], alone.coef_)
            close(stack.intercept_[index], alone.intercept_)


def draw_data(rng, leading, n, d, k):
    """Whole numbers below 120. Some tables have a constant, a repeated or a separating feature."""
    y = rng.permuted(np.broadcast_to(np.arange(n) % k, (*leading[1], n)), axis=-1)
    first = y.reshape(-1, n)[0]
    X = rng.integers(0, 80, (*leading[0], n, d)) + 4 * first[:, None]
    for table in X.reshape(-1, n, d):
        odd = rng.permutation(5)[: rng.integers(3)] if d > 3 else []
        if 0 in odd:
            table[:, 0] = 7
        if 1 in odd:
            table[:, 1] = 3 * first
        if 2 in odd:
            table[:, 2] = table[:, 3]
    if k > 2 and y.ndim > 1 and rng.random() < 0.3:
        last = y.reshape(-1, n)[-1]
        last[last == rng.integers(k)] = rng.integers(k)
    weights = None
    if leading[2] is not None:
        weights = rng.choice([0, 0.5, 1, 3], (*leading[2], n), p=[0.05, 0.35, 0.4, 0.2])
    return X, y, weights


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 2**32),
    leading=st.sampled_from(BROADCASTS),
    layout=st.sampled_from(list(LAYOUTS)),
    dtype=st.sampled_from(DTYPES),
    size=st.sampled_from([(40, 1), (60, 5), (300, 9), (45, 20), (36, 50), (32, 130)]),
    k=st.sampled_from([2, 3, 7]),
    shares_total=st.booleans(),
)
def test_each_model_equals_its_own_fit(seed, leading, layout, dtype, size, k, shares_total):
    rng = np.random.default_rng(seed)
    X, y, weights = draw_data(rng, leading, *size, k)
    X = LAYOUTS[layout]((X % 2 if dtype == "?" else X).astype(dtype))

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    model = LDA(
        shrinkage=pick("if_needed", "if_needed", "auto", "oas", None, 0.2, 1),
        shrink_to=pick("diagonal", "identity"),
        covariance=pick("pooled", "mle", "total"),
        priors=pick(None, "uniform", np.arange(k) + 1, {c: c + (k == 2) for c in range(k)}),
        costs=pick(None, rng.uniform(1, 5, (k, k)) * (1 - np.eye(k))),
        rank=pick(None, None, None, 1),
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sums, "WORK_WORTH_SHARING", -np.inf if shares_total else np.inf)
        stack = fit_many(model, X, y, weights)
    assert isinstance(stack, Stack)
    check_equal(stack, model, X, y, weights)


def test_a_stack_agrees_with_the_textbook():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 6, (3, 3000))
    X = rng.normal(size=(3000, 70)) + 1e6 + y[0, :, None] * rng.normal(size=70)
    chances = fit_many(LDA(), X, y).predict_proba(X[:50])
    for own, labels in zip(chances, y, strict=True):
        close(own, reference.LDA().fit(X, labels).predict_proba(X[:50]), 1e-7)


@pytest.mark.parametrize("gap", [1, 30, 1e3, 1e7])
def test_a_shared_total_costs_no_digits_however_far_apart_the_classes_lie(gap):
    rng = np.random.default_rng(1)
    y = rng.integers(0, 5, (4, 2000))
    X = rng.normal(size=(2000, 64))
    X[:, 0] += gap * y[1]
    X[:, 1], X[:, 2] = 0.1 * y[2], 0.3
    stack = fit_many(LDA(), X, y)
    check_equal(stack, LDA(), X, y)
    for index, alone in own_fits(LDA(), X, y, None, None):
        np.testing.assert_allclose(
            np.diag(stack[index].covariance_), np.diag(alone.covariance_), rtol=1e-12
        )


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("leading", BROADCASTS[:6:2])
def test_every_kind_of_model_is_stacked(kind, leading):
    X, y, weights = draw_data(np.random.default_rng(2), leading, 90, 5, 3)
    check_equal(fit_many(kind(), X, y, weights), kind(), X, y, weights)


@pytest.mark.parametrize("kind", MODELS)
def test_a_class_that_one_y_lacks_keeps_its_column(kind):
    X = np.random.default_rng(3).normal(size=(60, 3))
    y = np.array([["a", "b", "c"] * 20, ["c", "b"] * 30])
    stack = fit_many(kind(), X, y)
    assert stack.classes_.tolist() == stack[1].classes_.tolist() == ["a", "b", "c"]
    assert not stack.predict_proba(X)[1, :, 0].any()
    assert set(stack.predict(X)[1]) == {"b", "c"}
    check_equal(stack, kind(), X, y)


@pytest.mark.parametrize("kind", MODELS)
def test_rows_of_weight_zero_bring_no_class(kind):
    X, y = np.random.default_rng(4).normal(size=(2, 60, 3)), np.arange(60) % 3
    assert fit_many(kind(), X, y, y != 1).classes_.tolist() == [0, 2]


@pytest.mark.parametrize(("kind", "d"), [(LDA, 200), *((kind, 6) for kind in MODELS)])
@pytest.mark.parametrize("leading", BROADCASTS[:4])
def test_batches_give_the_fit_to_all_rows(kind, d, leading):
    X, y, weights = draw_data(np.random.default_rng(5), leading, 120, d, 3)
    y[..., :40] = y[..., :40].clip(1)  # class 0 comes later

    def batch(rows):
        return X[..., rows, :], y[..., rows], None if weights is None else weights[..., rows]

    stack = fit_many(kind(), *batch(slice(40)))
    assert stack.classes_.tolist() == [1, 2]
    for rows in (slice(40, 41), slice(41, 41), slice(41, None)):
        assert stack.partial_fit(*batch(rows)) is stack
    check_equal(stack, kind(), X, y, weights)


@pytest.mark.parametrize("leading", BROADCASTS[:3])
def test_no_bit_depends_on_the_threads(leading):
    leading = [shape and (40,) for shape in leading]
    X, y, weights = draw_data(np.random.default_rng(6), leading, 700, 48, 6)
    X = X + np.random.default_rng(7).normal(size=X.shape[-2:]) * (X.std(axis=-2, keepdims=True) > 9)
    one, three = (fit_many(LDA(n_threads=count), X, y, weights) for count in (1, 3))
    assert np.array_equal(one.coef_, three.coef_)
    assert np.array_equal(one.predict_proba(X), three.predict_proba(X))

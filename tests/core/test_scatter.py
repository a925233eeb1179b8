"""The accumulator: its moments, and that batches, merging and scaling leave them right."""

from functools import reduce
from operator import add

import numpy as np
import pytest
import reference
from agreement import (
    answers,
    assert_close,
    assert_identical,
    assert_predicts_like,
    assert_same_moments,
    twin,
)
from datasets import clouds
from models import MODELS, scatter_for
from numpy.testing import assert_array_equal

from lda_fast import LDA, Scatter

X, y = clouds(900, 7, 5)
WEIGHTS = np.random.default_rng(1).uniform(0.5, 3, len(y))


@pytest.fixture(params=[False, True], ids=["pooled", "per_class"])
def per_class(request):
    return request.param


def assert_right(scatter, expected, per_class):
    assert_same_moments(scatter, expected)
    if per_class:
        assert_close(scatter.class_scatter, expected.class_scatter, 1e-10)


def moments_of(scatter):
    return {name: np.array(getattr(scatter, name)) for name in ("counts", "means", "within")}


def random_batches(seed, n_batches=12):
    generator = np.random.default_rng(seed)
    cuts = np.sort(generator.integers(0, len(y), n_batches - 1))
    return np.split(generator.permutation(len(y)), cuts)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["unweighted", "weighted"])
def test_moments(per_class, weights):
    scatter = Scatter(per_class=per_class)
    assert scatter.update(X, y, sample_weight=weights) is scatter
    assert_right(scatter, reference.Moments(X, y, weights), per_class)
    assert_close(scatter.total, np.cov(X.T, aweights=weights, ddof=0) * scatter.counts.sum())
    assert_array_equal(scatter.within, scatter.within.T)


def test_class_scatter_needs_per_class():
    with pytest.raises((AttributeError, ValueError), match="per_class"):
        _ = Scatter().update(X, y).class_scatter


@pytest.mark.parametrize("seed", range(3))
def test_any_batches_give_one_update(per_class, seed):
    scatter = Scatter(per_class=per_class)
    for rows in random_batches(seed):
        scatter.update(X[rows], y[rows], WEIGHTS[rows])
    assert_right(scatter, reference.Moments(X, y, WEIGHTS), per_class)


def test_weighted_and_unweighted_batches_mix(per_class):
    scatter = Scatter(per_class=per_class).update(X[:400], y[:400])
    scatter.update(X[400:], y[400:], WEIGHTS[400:])
    assert_right(scatter, reference.Moments(X, y, np.r_[np.ones(400), WEIGHTS[400:]]), per_class)


@pytest.mark.parametrize("seed", range(3))
def test_any_order_of_merging_gives_one_update(per_class, seed):
    parts = [Scatter(per_class=per_class).update(X[rows], y[rows]) for rows in random_batches(seed)]
    generator = np.random.default_rng(seed)
    while len(parts) > 1:
        left = parts.pop(generator.integers(len(parts)))
        parts.append(left + parts.pop(generator.integers(len(parts))))
    assert_right(parts[0], reference.Moments(X, y), per_class)


def test_merging_parts_with_no_class_in_common(per_class):
    parts = [Scatter(per_class=per_class).update(X[y == c], y[y == c]) for c in (3, 1, 4, 0, 2)]
    assert_right(reduce(add, parts), reference.Moments(X, y), per_class)


def test_an_empty_scatter_adds_nothing(per_class):
    full, empty = Scatter(per_class=per_class).update(X, y), Scatter(per_class=per_class)
    for merged in (full + empty, empty + full, (empty + empty) + full):
        assert_right(merged, reference.Moments(X, y), per_class)


def test_results_of_arithmetic_share_nothing_with_the_operands(per_class):
    left = Scatter(per_class=per_class).update(X[:500], y[:500])
    right = Scatter(per_class=per_class).update(X[500:], y[500:])
    before = moments_of(left), moments_of(right)
    for result in (left + right, left + Scatter(per_class=per_class), left * 1, right * 0.5):
        result.update(X + 5, y)
    assert_identical(moments_of(left), before[0])
    assert_identical(moments_of(right), before[1])


def test_moments_read_earlier_do_not_change_with_an_update(per_class):
    scatter = Scatter(per_class=per_class).update(X, y)
    held = {name: getattr(scatter, name) for name in ("counts", "means", "within")}
    before = moments_of(scatter)
    scatter.update(X + 5, y)
    assert_identical(held, before)


def test_a_large_offset_costs_no_digits_in_batches_or_merges(per_class):
    whole = np.round(X * 100)  # Exact at the offset too, so any error is the accumulator's.
    streamed, parts = Scatter(per_class=per_class), []
    for rows in random_batches(0, 40):
        streamed.update(whole[rows] + 1e12, y[rows])
        parts.append(Scatter(per_class=per_class).update(whole[rows] + 1e12, y[rows]))
    expected = reference.Moments(whole, y)
    for scatter in (streamed, reduce(add, parts)):
        assert_close(scatter.within, expected.within, 1e-10)
        assert_close(scatter.between, expected.between, 1e-10)


def test_a_far_first_row_of_little_weight_costs_no_digits(per_class):
    far, weights = X.copy(), np.ones(len(y))
    far[0], weights[0] = 1e6, 1e-12
    scatter = Scatter(per_class=per_class).update(far, y, weights)
    assert_right(scatter, reference.Moments(far[::-1], y[::-1], weights[::-1]), per_class)


def test_a_constant_column_has_exactly_no_scatter(per_class):
    constant = np.column_stack([np.full(len(y), 0.1), X])
    scatter = Scatter(per_class=per_class)
    for rows in random_batches(0):
        scatter += Scatter(per_class=per_class).update(constant[rows], y[rows], WEIGHTS[rows])
    assert not scatter.within[0].any()
    assert_array_equal(scatter.means[:, 0], 0.1)


def test_float32_rows_are_accumulated_in_float64(per_class):
    narrow = X.astype(np.float32)
    scatter = Scatter(per_class=per_class).update(narrow, y)
    assert_right(scatter, reference.Moments(narrow, y), per_class)


@pytest.mark.parametrize("factor", [0.25, 1, 3])
def test_a_factor_scales_every_weight(per_class, factor):
    scaled = Scatter(per_class=per_class).update(X, y, WEIGHTS) * factor
    assert_right(scaled, reference.Moments(X, y, WEIGHTS * factor), per_class)


def test_a_stream_forgets_old_rows(per_class):
    scatter = Scatter(per_class=per_class)
    for rows in np.split(np.arange(900), 3):
        scatter = (scatter * 0.5).update(X[rows], y[rows])
    assert_right(scatter, reference.Moments(X, y, np.repeat([0.25, 0.5, 1], 300)), per_class)


@pytest.mark.parametrize(("factor", "divisor"), [(0.1, 90 - 0.5), (3, 2700 - 5)])
def test_a_factor_takes_at_most_one_row_a_class_from_the_divisor(factor, divisor):
    scatter = Scatter().update(X, y)
    model = LDA(shrinkage=None).fit_scatter(scatter * factor)
    assert_close(model.covariance_, factor * scatter.within / divisor)


def test_fit_scatter_equals_fit(model_class):
    model = model_class()
    assert model.fit_scatter(Scatter(per_class=True).update(X, y, WEIGHTS)) is model
    assert_predicts_like(model, twin(model_class).fit(X, y, WEIGHTS), X)


def test_a_model_goes_on_learning_from_a_scatter(model_class):
    model = model_class().fit_scatter(Scatter(per_class=True).update(X[:300], y[:300]))
    assert_predicts_like(model.partial_fit(X[300:], y[300:]), twin(model_class).fit(X, y), X)


def test_the_scatters_of_two_models_merge(model_class):
    merged = model_class().fit(X[:300], y[:300]).scatter_
    merged = merged + model_class().fit(X[300:], y[300:]).scatter_
    assert_predicts_like(model_class().fit_scatter(merged), twin(model_class).fit(X, y), X)


@pytest.mark.parametrize("kind", [kind for kind in MODELS if scatter_for(kind).per_class])
def test_a_model_that_needs_scatter_by_class_says_so(kind):
    with pytest.raises(ValueError, match="per_class=True"):
        kind().fit_scatter(Scatter().update(X, y))


def from_reference(moments, order=slice(None)):
    return Scatter.from_moments(
        moments.classes[order], moments.counts[order], moments.means[order], moments.within
    )


@pytest.mark.parametrize("order", [slice(None), [3, 1, 4, 0, 2]], ids=["sorted", "unsorted"])
def test_from_moments_gives_the_model_of_the_rows(order):
    scatter = from_reference(reference.Moments(X, y), order)
    assert_same_moments(scatter, reference.Moments(X, y))
    assert_predicts_like(LDA().fit_scatter(scatter), reference.LDA().fit(X, y), X)


def test_from_moments_goes_on_accumulating():
    scatter = from_reference(reference.Moments(X[:300], y[:300])).update(X[300:600], y[300:600])
    assert_same_moments(scatter + Scatter().update(X[600:], y[600:]), reference.Moments(X, y))


def test_from_moments_takes_an_edited_covariance():
    moments = reference.Moments(X, y)
    moments.within = np.diag(np.diag(moments.within))
    model = LDA().fit_scatter(from_reference(moments))
    assert_close(model.coef_, (moments.means - model.xbar_) * 895 / np.diag(moments.within))


def test_from_moments_copies_its_arguments():
    moments = reference.Moments(X, y)
    scatter = from_reference(moments)
    before = answers(LDA().fit_scatter(scatter), X)
    for array in (moments.classes, moments.counts, moments.means, moments.within):
        array *= 2
    assert_identical(answers(LDA().fit_scatter(scatter), X), before)

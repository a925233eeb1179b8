"""Rows of narrow types, where scoring in their own precision would overflow or lose digits."""

import datasets
import numpy as np
import pytest

from lda_fast import LDA

X, y = datasets.iris()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_rows", [1, 3, 150])
def test_a_constant_column_may_hold_the_largest_value(model_class, instruction_set, dtype, n_rows):
    rows = np.c_[np.zeros(150), X].astype(dtype)
    model = model_class().fit(rows, y)
    expected = model.predict_proba(rows)[:n_rows]
    rows[:, 0] = np.finfo(dtype).max
    np.testing.assert_array_equal(model.predict_proba(rows[:n_rows]), expected)


def assert_float32_is_close(model, rows):
    rows = rows.astype(np.float32)
    exact = model.predict_proba(rows.astype(np.float64))
    np.testing.assert_allclose(model.predict_proba(rows), exact, rtol=0, atol=1e-4)


@pytest.mark.parametrize("distance", [3e3, 3e5, 999_999])
def test_float32_where_priors_pull_the_centre_toward_a_rare_far_class(model_class, distance):
    generator = np.random.default_rng(0)
    labels = np.r_[generator.integers(0, 2, 20_000), 2]
    rows = generator.normal(size=(len(labels), 3)) + 1.5 * (labels == 1)[:, None]
    rows[-1, 0] = distance
    assert_float32_is_close(model_class(priors="uniform").fit(rows, labels), rows)


@pytest.mark.parametrize("gap", [3e-4, 1e-3, 3e-3, 1e-2])
def test_float32_where_two_large_terms_cancel(model_class, gap):
    generator = np.random.default_rng(0)
    labels = generator.integers(0, 2, 20_000)
    shared, own = generator.normal(size=(2, len(labels)))
    rows = np.c_[shared, shared + gap * (own + labels)]
    assert_float32_is_close(model_class(shrinkage=None).fit(rows, labels), rows)


@pytest.mark.parametrize("offset", [0, 50, 1e6])
@pytest.mark.parametrize("unit", [1e-40, 1, 1e20])
def test_reconstructing_from_narrow_integers_keeps_the_spread(offset, unit):
    model = LDA().fit((X + offset) * unit, y)
    Z = np.rint(model.transform((X + offset) * unit)).astype(np.int16)
    error = model.reconstruct(Z) - model.reconstruct(Z.astype(float))
    assert np.abs(error).max() < 1e-4 * unit

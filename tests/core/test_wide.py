"""Far more features than rows, and very many classes: the same answers, in little memory."""

import numpy as np
import pytest
import reference
from agreement import (
    SINGLE,
    assert_close,
    assert_predicts_like,
    assert_same_moments,
    fit_in_batches,
    peak_bytes,
    twin,
)
from datasets import clouds
from numpy.testing import assert_array_equal
from scipy import sparse

from lda_fast import LDA, Scatter

TALL, TALL_LABELS = clouds(900, 600, 4, separation=8)
X, y, ROWS = TALL[:40], TALL_LABELS[:40], TALL[-50:]
WEIGHTS = np.arange(40) % 4 * 0.9


@pytest.fixture(scope="module")
def oracle():
    return reference.LDA().fit(X, y)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"shrinkage": 0.01},
        {"shrinkage": 1},
        {"shrinkage": None},
        {"covariance": "mle", "priors": [0.1, 0.2, 0.3, 0.4]},
        {"covariance": "total"},
        {"rank": 2, "n_components": 1, "costs": 1 - np.eye(4)},
    ],
    ids=lambda options: "-".join(options) or "default",
)
def test_options_match_the_reference(options):
    model, oracle = LDA(**options).fit(X, y), reference.LDA(**options).fit(X, y)
    # Unshrunk, variances run from 1e-8 to 10, and the reference keeps only seven digits.
    tolerance = 1e-6 if options == {"shrinkage": None} else 1e-9
    assert_predicts_like(model, oracle, ROWS, tolerance)
    for name in ("coef_", "intercept_", "shrinkage_", "scalings_", "explained_variance_ratio_"):
        assert_close(getattr(model, name), getattr(oracle, name), tolerance, name)
    assert_close(model.discriminants(), oracle.discriminants(), tolerance)


def test_unshrunk_total_covariance():
    # Its eigenvalues are all equal, so the axes are arbitrary up to a rotation.
    options = {"covariance": "total", "shrinkage": None}
    model, oracle = LDA(**options).fit(X, y), reference.LDA(**options).fit(X, y)
    assert_close(model.predict_proba(ROWS), oracle.predict_proba(ROWS))
    assert_close(model.mahalanobis(ROWS), oracle.mahalanobis(ROWS))
    assert_close(model.scalings_ @ model.scalings_.T, oracle.scalings_ @ oracle.scalings_.T)


def test_weights_and_batches(model_class, learn):
    model = learn(model_class(), X, y, WEIGHTS)
    assert_same_moments(model.scatter_, reference.Moments(X, y, WEIGHTS))
    assert_predicts_like(model, twin(model_class).fit(X, y, WEIGHTS), ROWS)


def test_batches_of_one_row(oracle):
    assert_predicts_like(fit_in_batches(LDA(), X, y, n_batches=40), oracle, ROWS)


def test_units_and_offsets(oracle, learn):
    units = np.logspace(-8, 8, 600)
    model = learn(LDA(), (X + 1e3) * units, y)
    assert_predicts_like(model, oracle, ROWS, given=(ROWS + 1e3) * units)


def test_constant_columns(oracle, learn):
    model = learn(LDA(), np.insert(X, [0, 300], 0.1, axis=1), y)
    assert_predicts_like(model, oracle, ROWS, given=np.insert(ROWS, [0, 300], 7, axis=1))


def test_a_column_that_equals_the_label(learn):
    rows = np.column_stack([TALL, TALL_LABELS])
    # Forty rows make it likely, and not certain, that the column never strays.
    model = learn(LDA(), rows[:40], y)
    assert_predicts_like(model, reference.LDA().fit(rows[:40], y), rows[-50:])
    assert model.score(rows, TALL_LABELS) > 0.99
    assert learn(LDA(), rows[:100], TALL_LABELS[:100]).score(rows, TALL_LABELS) == 1


def test_repeated_rows(learn):
    rows, labels = np.vstack([X, X[:10]]), np.r_[y, y[:10]]
    assert_predicts_like(learn(LDA(), rows, labels), reference.LDA().fit(rows, labels), ROWS)


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_float32_in_other_forms(oracle, form):
    model = LDA().fit(form(X.astype(np.float32)), y)
    assert_predicts_like(model, oracle, ROWS, SINGLE, given=form(ROWS.astype(np.float32)))


def test_the_covariance_is_formed_when_asked_for():
    expected = reference.Moments(X, y).within / (40 - 4)
    assert_close(LDA(shrinkage=None).fit(X, y).covariance_, expected)


def test_a_stream_grows_from_wide_to_tall():
    model = fit_in_batches(LDA(), TALL, TALL_LABELS, n_batches=20)
    assert_same_moments(model.scatter_, reference.Moments(TALL, TALL_LABELS))
    assert_predicts_like(model, reference.LDA().fit(TALL, TALL_LABELS), ROWS)


@pytest.mark.parametrize("n_rows", [70, 900], ids=["with_wide", "with_tall"])
def test_merging_and_scaling(n_rows):
    wide, other = Scatter().update(X, y), Scatter().update(TALL[40:n_rows], TALL_LABELS[40:n_rows])
    weights = np.where(np.arange(n_rows) < 40, 0.5, 1)
    expected = reference.Moments(TALL[:n_rows], TALL_LABELS[:n_rows], weights)
    assert_same_moments(wide * 0.5 + other, expected)
    assert_same_moments(other + wide * 0.5, expected)


def test_a_missing_value_is_named():
    rows = X.copy()
    rows[17, 555] = np.nan
    with pytest.raises(ValueError, match=r"row\D*17\D+555"):
        LDA().fit(rows, y)


def test_no_matrix_of_features_by_features_is_formed(learn):
    rows, labels = clouds(30, 40_000, 3, separation=100)  # Such a matrix would take 12.8 GB.

    def use():
        model = learn(LDA(), rows, labels)
        assert_array_equal(model.predict(rows), labels)
        assert_array_equal(model.mahalanobis(rows).argmin(axis=1), labels)
        assert model.reconstruct(model.transform(rows)).shape == rows.shape
        assert model.discriminants().shape == (3, 40_001)

    assert peak_bytes(use) < 15 * rows.nbytes


def test_many_classes_need_no_table_of_classes_by_classes_or_rows():
    rows, labels = clouds(40_000, 8, 20_000, separation=30)
    model, oracle = LDA(n_threads=2), reference.LDA().fit(rows, labels)

    def use():
        model.fit(rows, labels).predict(rows[:5000])
        model.transform(rows)

    assert peak_bytes(use) < 60e6  # Either table would take 400 MB or more.
    assert_array_equal(model.predict(rows[:100]), oracle.predict(rows[:100]))
    assert_close(model.predict_proba(rows[:100]), oracle.predict_proba(rows[:100]))

"""Sums that are taken from larger ones are as exact as those of a separate fit."""

import numpy as np
import pytest
from agreement import assert_close
from numpy.testing import assert_allclose

from lda_fast import LDA, QDA, cross_validate, fit_many
from lda_fast._stacks import sums


def intervals(seed, spacing, seconds, n=3000):
    """Start and end times, and the same rows with durations, which lose no digits."""
    generator, y = np.random.default_rng(seed), np.arange(n) % 6
    rows = generator.normal(size=(n, 40))
    rows[:, 0] = 1e7 * (rows[:, 0] + spacing * y)
    rows[:, 1] = rows[:, 0] + seconds * (rows[:, 1] + y)
    return rows, np.c_[rows[:, 0], rows[:, 1] - rows[:, 0], rows[:, 2:]], y


def variance_of_durations(model):
    within = model.scatter_.within
    return (within[0, 0] - within[0, 1]) + (within[1, 1] - within[0, 1])


@pytest.mark.parametrize("spacing", [1, 2, 4])
def test_a_shared_total_is_as_exact_as_a_fit_in_a_direction_of_tiny_variance(spacing):
    own, shared = [], []
    for seed in range(6):
        rows, durations, y = intervals(seed, spacing, 8)
        right = LDA().fit(durations, y).scatter_.within[1, 1]
        own.append(variance_of_durations(LDA().fit(rows, y)) / right - 1)
        shared.append(variance_of_durations(fit_many(LDA(), rows, [y] * 4)[2]) / right - 1)
    assert np.linalg.norm(shared) <= 1.5 * np.linalg.norm(own)


def test_classes_that_lie_apart_still_share_a_total_that_keeps_its_digits(monkeypatch):
    generator = np.random.default_rng(0)
    y = generator.integers(0, 6, (4, 3000))
    rows = generator.normal(size=(3000, 40))
    rows[:, :4], rows[:, 4] = rows[:, :4] + 3 * y.T, 7
    monkeypatch.setattr(sums, "accumulate", None)
    assert_close(fit_many(LDA(), rows, y).coef_[3], LDA().fit(rows, y[3]).coef_, 1e-12)


@pytest.mark.parametrize("change", ["classes apart", "outlier"])
def test_folds_are_as_exact_as_refitting_where_features_nearly_agree(change):
    shared, own = [], []
    for seed in range(20):
        rows, durations, y = intervals(seed, 2 * (change != "outlier"), 3000, 600)
        if change == "outlier":
            rows[0, :2] += 1.2e9
            durations[0, 0] += 1.2e9
        options = {"scoring": "neg_log_loss", "cv": 3}
        right = cross_validate(LDA(shrinkage=None), durations, y, **options).scores
        shared.append(cross_validate(LDA(shrinkage=None), rows[None], y, **options)[1][0] - right)
        refits = [
            cross_validate(LDA(shrinkage=None), rows, y, scoring="neg_log_loss", cv=[pair]).scores
            for test in np.arange(600) // 200 == np.c_[:3]
            for pair in [(~test, test)]
        ]
        own.append(np.hstack(refits) - right)
    assert np.linalg.norm(np.array(shared)[..., 0]) <= 2 * np.linalg.norm(np.array(own)[..., 0])


def test_a_tight_class_keeps_its_covariance_beside_a_broad_one():
    y = np.arange(80) % 2
    rows = np.random.default_rng(0).normal(size=(80, 3)) * np.where(y, 1e4, 1e-5)[:, None]
    covariances = QDA(pooling=0, shrinkage=None).fit(rows, y).covariances_
    assert_allclose(covariances, [np.cov(rows[y == code].T) for code in (0, 1)], 1e-12)

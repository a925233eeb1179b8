"""Singular directions against an SVD, and large projections against the reference."""

import numpy as np
import pytest
import reference
from agreement import answers, assert_close, assert_identical
from datasets import clouds

from lda_fast import LDA
from lda_fast._models.lda.axes import is_quick_to_decompose, principal_axes

SPECTRA = {
    "flat": np.linspace(2, 1, 80),
    "steep": np.geomspace(1e6, 1e-5, 80),
    "two giants": np.r_[1e11, 3e7, np.linspace(2, 1, 78)],
    "low rank": np.geomspace(1e9, 2e7, 30),
    "repeated": np.repeat([1e3, 10.0, 1e-3], 20),
    "nothing": np.zeros(0),
}


@pytest.mark.parametrize("shape", [(80, 300), (300, 80), (80, 80)])
@pytest.mark.parametrize("name", SPECTRA)
def test_sizes_and_directions(name, shape):
    expected, generator = SPECTRA[name], np.random.default_rng(0)
    left, right = (np.linalg.qr(generator.normal(size=(n, 80)))[0] for n in shape)
    rows = (left[:, : len(expected)] * expected) @ right.T[: len(expected)]
    assert not is_quick_to_decompose(rows)
    sizes, directions = principal_axes(rows)
    # Rounding the rows has already moved each size by 1e-16 of the largest.
    rounding = 1e-13 * expected.max(initial=0)
    np.testing.assert_allclose(sizes, expected, rtol=1e-11, atol=rounding / 100)
    np.testing.assert_allclose(directions @ directions.T, np.eye(len(sizes)), rtol=0, atol=1e-10)
    along = rows @ directions.T
    np.testing.assert_allclose(along @ directions, rows, rtol=0, atol=10 * rounding)
    np.testing.assert_allclose(np.linalg.norm(along, axis=0), sizes, rtol=1e-11, atol=rounding)


def classes_like(case, n_features, n_classes):
    X, y = clouds(3000, n_features, n_classes)
    if case == "steep":
        means = np.random.default_rng(1).normal(size=(n_classes, n_features))
        X += (means * np.geomspace(1e3, 0.1, n_features))[y]
    elif case == "separating":
        X[:, 3] = y % 3
    elif case == "offset":
        X += 1e6
    return X, y


@pytest.mark.parametrize(("n_features", "n_classes"), [(70, 50), (50, 70)])
@pytest.mark.parametrize("case", ["plain", "steep", "separating", "offset"])
@pytest.mark.parametrize(
    "options", [{}, {"covariance": "total"}, {"shrinkage": 0.3, "rank": 9}, {"priors": 1e-6},
                {"priors": 0}], ids=str
)  # fmt: skip
def test_projections_of_many_classes(n_features, n_classes, case, options):
    X, y = classes_like(case, n_features, n_classes)
    if "priors" in options:
        options = {"priors": np.r_[options["priors"], np.ones(n_classes - 1)]}
        options["priors"] /= options["priors"].sum()
    model, expected = LDA(**options).fit(X, y), reference.LDA(**options).fit(X, y)
    assert_close(model.eigenvalues_, expected.eigenvalues_, 1e-8)
    assert_close(model.transform(X[:99]), expected.transform(X[:99]), 1e-7)
    assert_close(model.predict_proba(X[:99]), expected.predict_proba(X[:99]), 1e-6)


@pytest.mark.parametrize(("n_features", "n_classes"), [(70, 50), (50, 70)])
def test_far_classes_leave_the_near_ones_their_probabilities(n_features, n_classes):
    X, y = clouds(3000, n_features, n_classes)
    X, near = np.round(X / 4 * 1024) / 1024, y >= 2  # so that the shifts below are exact
    shifts = np.zeros((n_classes, n_features))
    shifts[0, 0], shifts[1, :9] = 1, 2.0**-9
    expected = reference.LDA().fit(X + 2.0**13 * shifts[y], y).predict_proba(X[near])
    model = LDA().fit(X + 2.0**28 * shifts[y], y)
    assert_close(model.predict_proba(X[near])[:, 2:], expected[:, 2:], 1e-6)


@pytest.mark.parametrize(
    ("shape", "shrinkage"),
    [((900, 530, 270), 0.1), ((900, 300, 420), "auto"), ((300, 2500, 5), "auto")],
)
def test_large_solves_have_the_same_bits_on_any_threads(shape, shrinkage):
    X, y = clouds(*shape)
    serial = answers(LDA(shrinkage=shrinkage, n_threads=1).fit(X, y), X[:9])
    assert_identical(answers(LDA(shrinkage=shrinkage, n_threads=3).fit(X, y), X[:9]), serial)


def test_loops_over_many_class_means_have_the_same_bits_on_any_threads():
    X, y = clouds(4000, 150, 1300)
    one, several = (LDA(n_threads=n_threads).fit(X, y) for n_threads in (1, 3))
    assert_identical(answers(several, X[:9]), answers(one, X[:9]))
    assert_close(several.intercept_, reference.LDA().fit(X, y).intercept_, 1e-9)

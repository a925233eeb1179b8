"""QDA.summary(), against Box's formula on the rows themselves."""

import datasets
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from lda_fast import QDA, NotFittedError, QuadraticSummary

X, y = datasets.iris()


def figures(summary):
    return summary.box_m, summary.chi_square, summary.degrees_of_freedom, summary.p_value


def box(X, y):
    groups = [X[y == label] for label in np.unique(y)]
    p, k, f = X.shape[1], len(groups), np.array([len(group) - 1 for group in groups])
    own = np.array([np.atleast_2d(np.cov(group.T)) for group in groups])
    pooled = np.average(own, axis=0, weights=f)
    m = f.sum() * np.log(np.linalg.det(pooled)) - f @ np.log(np.linalg.det(own))
    c = (sum(1 / f) - 1 / f.sum()) * (2 * p * p + 3 * p - 1) / (6 * (p + 1) * (k - 1))
    freedom = (k - 1) * p * (p + 1) / 2
    return m, m * (1 - c), freedom, gamma_tail(m, f, p)


def gamma_tail(m, f, p):
    """A Wishart determinant is a product of chi-squares, whose logarithms are log-gamma."""

    def moments(f):
        mean, variance = stats.loggamma.stats((f - np.arange(p)) / 2)
        return np.array([-f * (mean + np.log(2 / f)).sum(), f**2 * variance.sum()])

    mean, variance = sum(map(moments, f)) - moments(f.sum())
    return stats.gamma.sf(m, mean**2 / variance, scale=variance / mean)


def test_iris_has_the_textbook_figures():
    summary = QDA().fit(X, y).summary()
    assert isinstance(summary, QuadraticSummary)
    assert_allclose(figures(summary)[:3], [146.66, 140.94, 20], atol=5e-3, rtol=0)
    for shown in str(summary), summary._repr_html_():
        assert all(part in shown for part in ("146.66", "140.94", "-13.0674", "0.0755"))


def test_unequal_classes_have_the_figures_of_r():
    """From MASS::qda."""
    rows = np.r_[:20, 50:135]
    summary = QDA(pooling=0).fit(X[rows], y[rows]).summary(X[rows], y[rows])
    assert_allclose(summary.log_determinants, [-14.7219806928, -10.8743250402, -8.9156450395])
    assert_allclose(summary.pooled_log_determinant, -9.867659085)
    assert summary.confusion.tolist() == [[20, 0, 0], [0, 48, 2], [0, 1, 34]]


@pytest.mark.parametrize(("d", "k"), [(6, 4), (2, 5), (1, 2)])
@pytest.mark.parametrize(
    "settings", [{}, {"pooling": 1, "shrinkage": 0.5, "covariance": "mle", "priors": "uniform"}]
)
def test_it_follows_the_rows_whatever_the_settings(learn, settings, d, k):
    X, y = datasets.clouds(300, d, k)
    assert_allclose(figures(learn(QDA(**settings), X, y).summary()), box(X, y))


@pytest.mark.parametrize(
    "other",
    [
        (X + 1000) * [1e-50, 1, 1e3, 1e50],
        np.c_[X, X[:, 0] - X[:, 1], np.full(150, 0.1)],
        np.c_[X, np.zeros((150, 400))],
    ],
    ids=["units", "redundant", "factored"],
)
def test_units_idle_features_and_unseen_classes_change_nothing(other):
    summary = QDA().fit(other, y, classes=range(4)).summary()
    assert_allclose(figures(summary), box(X, y))
    assert np.isnan(summary.log_determinants[3])
    assert "146.66" in str(summary)


@pytest.mark.parametrize(("counts", "d"), [((14, 14, 14), 12), ((11, 60), 10)])
def test_p_values_are_uniform_where_classes_have_few_rows(counts, d):
    generator, y = np.random.default_rng(0), np.repeat(range(len(counts)), counts)
    p_values = [QDA().fit(X, y).summary().p_value for X in generator.normal(size=(200, len(y), d))]
    assert stats.kstest(p_values, "uniform").pvalue > 0.01


@pytest.mark.parametrize("weight", [1e6, 1e10, 1e14])
def test_very_many_rows_give_the_chi_square_tail(weight):
    rows = np.r_[X, X * (1 + 0.1 / weight**0.5)]
    summary = QDA().fit(rows, np.arange(300) // 150, np.full(300, weight)).summary()
    assert summary.p_value == pytest.approx(stats.chi2.sf(summary.chi_square, 10), abs=1e-5)


def test_weights_count_as_rows():
    weights = np.arange(150) % 4
    repeated = box(X.repeat(weights, axis=0), y.repeat(weights))
    assert_allclose(figures(QDA().fit(X, y, weights).summary()), repeated)
    assert_allclose(figures(QDA().fit(X, y, np.full(150, 1 / 150)).summary()), box(X, y))


NOISE = np.random.default_rng(0).normal(size=150)
OBSTACLES = {
    "class 2, there is only one row": (X[:101], y[:101]),
    "class 2, 4 rows are too few for 4 features": (X[:104], y[:104]),
    "class 1, 'x4' does not vary": (np.c_[X, np.where(y == 1, 0.1, NOISE)], y),
    "class 1, some features are combinations": (np.c_[X, np.where(y == 1, X.sum(1), NOISE)], y),
    "separated perfectly": (np.c_[X, y], y),
    "too few rows": (X[::25], y[::25]),
    "no feature varies": (0 * X, y),
}


@pytest.mark.parametrize("cause", OBSTACLES)
def test_it_says_why_the_test_does_not_apply(cause):
    summary = QDA().fit(*OBSTACLES[cause]).summary()
    assert figures(summary) == (None,) * 4
    assert cause in summary.why_no_tests
    assert summary.why_no_tests in " ".join(str(summary).split())


def test_a_model_without_its_sums_says_so():
    with pytest.raises(NotFittedError, match="not fitted"):
        QDA().summary()

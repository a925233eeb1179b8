"""Ordinary data that defeats a fixed threshold or plain OAS, by every route to a model.

Each case has an accuracy that its construction allows, and a simpler rule misses.
"""

from functools import cache
from typing import NamedTuple

import datasets
import numpy as np
import pytest
import reference
from agreement import DOUBLE, SINGLE, assert_close, assert_decides_like, ignores, twin
from models import sees_correlations
from routes import ROUTES

from lda_fast import LDA
from lda_fast.sklearn import LinearDiscriminantAnalysis

WIDE = 600  # Enough features for a few dozen rows to be held as a factor.


class Case(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    accuracy: float
    weights: np.ndarray | None = None
    # Solving loses as many digits as the smallest variance has zeros.
    tolerance: float = DOUBLE


def split(X, y, n_rows, accuracy, **rest):
    return Case(X[:n_rows], y[:n_rows], X[-300:], y[-300:], accuracy, **rest)


def gaussians(random, n_rows, n_features, distance, n_classes=3):
    """Return spherical classes whose means lie about ``distance`` apart, with 300 rows to test."""
    y = np.arange(n_rows + 300) % n_classes
    means = random.normal(size=(n_classes, n_features)) * distance / np.sqrt(2 * n_features)
    return means[y] + random.normal(size=(len(y), n_features)), y


def faint_peak_under_drift(random, n_rows=90, n_features=60, height=0.03):
    y, grid = np.arange(n_rows + 300) % 3, np.linspace(-1, 1, n_features)
    drift = random.normal(size=(len(y), 4)) @ np.vander(grid, 4).T
    peaks = np.exp(-(((grid - np.array([[-0.4], [0.1], [0.5]])) / 0.08) ** 2))
    X = drift + height * peaks[y] + 0.004 * random.normal(size=drift.shape)
    return split(X, y, n_rows, 0.97, tolerance=1e-7)


def wide_faint_peak_under_drift(random):
    return faint_peak_under_drift(random, 45, WIDE, height=0.02)


def signal_in_a_difference(random):
    X, y = gaussians(random, 120, 14, distance=0)
    X[:, 3] *= 60
    X[:, 9] += X[:, 3] + 6 * y
    return split(X, y, 120, 0.95, tolerance=1e-7)


def start_and_end_times(random):
    y = np.arange(3300) % 3
    start = 1.6e9 + random.uniform(0, 6e7, len(y))
    end = start + 900 + 500 * y + 80 * random.normal(size=len(y))
    return split(np.c_[start, random.normal(size=len(y)), end], y, 3000, 0.98, tolerance=1e-4)


def one_row_of_a_missing_value_code(random, code=-9999):
    X, y = gaussians(random, 240, 5, distance=0)
    X[:, :3] += 5 * np.eye(3)[y]
    X[11] = code
    return split(X, y, 240, 0.95, tolerance=1e-7)


def one_row_of_a_huge_code(random):
    return one_row_of_a_missing_value_code(random, 999_999)._replace(tolerance=1e-4)


def heavy_weights_on_few_rows(random, n_features=40):
    X, y = gaussians(random, 45, n_features, distance=6 * (n_features / 40) ** 0.25)
    return split(X, y, 45, 0.95, weights=random.uniform(300, 500, 45))


def wide_heavy_weights(random):
    return heavy_weights_on_few_rows(random, WIDE)


def many_rows_of_no_weight(random):
    X, y = gaussians(random, 900, 40, distance=6)
    return split(X, y, 900, 0.95, weights=np.where(np.arange(900) < 45, 1, 1e-10))


def weights_that_sum_to_one(random):
    X, y = gaussians(random, 45, 40, distance=6)
    return split(X, y, 45, 0.95, weights=random.dirichlet(np.full(45, 5)))


def a_flag_that_matches_by_chance(random, n_features=40):
    X, y = gaussians(random, 8, n_features, distance=9 * (n_features / 40) ** 0.25, n_classes=2)
    X[:, 5] = np.r_[y[:8], random.integers(2, size=300)]
    return split(X, y, 8, 0.96)


def wide_flag_that_matches_by_chance(random):
    return a_flag_that_matches_by_chance(random, WIDE)


def a_flag_that_matches_many_rows(random):
    X, y = gaussians(random, 600, 6, distance=0)
    X[:, 2] = np.array([-1, 0, 100])[y]
    return split(X, y, 600, 1)


def a_separating_feature_with_a_tiny_gap(random):
    X, y = gaussians(random, 150, 3, distance=0)
    X += 6 * np.eye(3)[y]
    return split(np.c_[X, np.array([5, 5 + 1e-11, 7])[y]], y, 150, 0.99, tolerance=1e-7)


def a_class_of_one_row(random):
    X, y = gaussians(random, 30, 20, distance=10)
    X[:, 0] = (y == 2) & (random.random(len(y)) < 0.3)
    X[2, 0] = 1  # Lit in the class's only row, and in few of its others.
    train = np.flatnonzero(y[:30] < 2).tolist()
    return Case(X[[*train, 2]], y[[*train, 2]], X[30:], y[30:], 0.9)


def float32_rounding(random, n_rows=300, n_features=6):
    X, y = gaussians(random, n_rows, n_features, distance=9 * (n_features / 6) ** 0.25)
    X, level = X.astype(np.float32), np.float32(0.3)
    X[:, 1] = level
    X[:n_rows, 1][y[:n_rows] == 2] = np.nextafter(level, np.float32(1))
    return split(X, y, n_rows, 0.97, tolerance=SINGLE)


def wide_float32_rounding(random):
    return float32_rounding(random, 45, WIDE)


def float32_that_spreads_over_a_few_steps(random):
    X, y = gaussians(random, 1500, 8, distance=0, n_classes=2)
    X = (2**24 + 8 + 3 * (X + 1.5 * y[:, None])).astype(np.float32)
    return split(X, y, 1500, 0.95, tolerance=SINGLE)


def many_rows_of_low_rank(random):
    y, shared = np.arange(3300) % 3, random.normal(size=3300)
    return split(np.c_[shared, 2 * shared - y, -shared], y, 3000, 1, tolerance=1e-6)


HIDDEN_IN_CORRELATIONS = [
    *(faint_peak_under_drift, wide_faint_peak_under_drift, signal_in_a_difference),
    *(start_and_end_times, one_row_of_a_missing_value_code, one_row_of_a_huge_code),
    many_rows_of_low_rank,
]
UNWEIGHTED = [
    *HIDDEN_IN_CORRELATIONS,
    *(a_flag_that_matches_by_chance, wide_flag_that_matches_by_chance, a_class_of_one_row),
    *(a_flag_that_matches_many_rows, a_separating_feature_with_a_tiny_gap),
    *(float32_rounding, wide_float32_rounding, float32_that_spreads_over_a_few_steps),
]
WEIGHTED = [
    *(heavy_weights_on_few_rows, wide_heavy_weights),
    *(many_rows_of_no_weight, weights_that_sum_to_one),
]


@cache
def drawn(make):
    return make(np.random.default_rng(0))


@cache
def oracle_for(make, model_class):
    case = drawn(make)
    return twin(model_class).fit(case.X, case.y, case.weights)


def accuracy(decisions, y):
    return np.mean((decisions > 0 if decisions.ndim == 1 else decisions.argmax(axis=1)) == y)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("make", UNWEIGHTED + WEIGHTED)
def test_the_default_is_right(model_class, make, route):
    case, oracle = drawn(make), oracle_for(make, model_class)
    decisions = route(model_class(), case.X, case.y, case.weights, case.X_test)
    if make not in HIDDEN_IN_CORRELATIONS or sees_correlations(model_class):
        assert accuracy(decisions, case.y_test) >= case.accuracy
    assert_decides_like(decisions, oracle, case.X_test, case.tolerance)


@pytest.mark.parametrize("solver", ["svd", "lsqr", "eigen"])
@pytest.mark.parametrize("make", UNWEIGHTED)
def test_the_drop_in_is_right(make, solver):
    case = drawn(make)
    model = LinearDiscriminantAnalysis(solver).fit(case.X, case.y)
    assert model.score(case.X_test, case.y_test) >= case.accuracy


@pytest.mark.parametrize("make", [faint_peak_under_drift, wide_faint_peak_under_drift])
def test_oas_keeps_its_meaning_where_auto_shrinks_less(correlating_class, make):
    X, y, X_test, y_test, *_ = drawn(make)
    oas, auto = (correlating_class(shrinkage=name).fit(X, y) for name in ("oas", "auto"))
    assert_close(oas.shrinkage_, twin(correlating_class, shrinkage="oas").fit(X, y).shrinkage_)
    assert_close(auto.shrinkage_, oracle_for(make, correlating_class).shrinkage_)
    assert np.all(auto.shrinkage_ < oas.shrinkage_ / 3)
    assert oas.score(X_test, y_test) < 0.9


@pytest.mark.parametrize("n_rows", [20, 64, 200])
def test_auto_is_oas_on_pixels(n_rows):
    X, y = (array[:n_rows] for array in datasets.digits())
    assert LDA().fit(X, y).shrinkage_ == pytest.approx(LDA(shrinkage="oas").fit(X, y).shrinkage_)


@pytest.mark.real_data
@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("step", [1, 3, 10])
def test_near_infrared_spectra(correlating_class, step, route):
    X, y, X_test, y_test = datasets.load("mayonnaise")
    decisions = route(correlating_class(), X[:, ::step], y, None, X_test[:, ::step])
    assert accuracy(decisions, np.searchsorted(np.unique(y), y_test)) >= 0.97


@pytest.mark.real_data
@pytest.mark.parametrize("solver", ["svd", "lsqr", "eigen"])
@pytest.mark.parametrize("step", [1, 3, 10])
def test_near_infrared_spectra_in_the_drop_in(solver, step):
    X, y, X_test, y_test = datasets.load("mayonnaise")
    model = LinearDiscriminantAnalysis(solver).fit(X[:, ::step], y)
    assert model.score(X_test[:, ::step], y_test) >= 0.97


# Each rule by hand


def normal_between(model, first, second):
    """Return the gradient at the origin of the log odds of two classes."""
    if hasattr(model, "boundary"):
        return model.boundary(first, second)[0]
    steps = np.eye(model.n_features_in_)
    signs = 1 * (model.classes_ == first) - (model.classes_ == second)
    return (model.predict_log_proba(steps) - model.predict_log_proba(-steps)) @ signs / 2


@pytest.mark.parametrize("n_rows", [6, 600])
def test_a_separating_feature_has_the_variance_of_one_stray_row(model_class, learn, n_rows):
    y = np.arange(n_rows) % 3
    model = learn(model_class(), np.array([[0.0], [2], [10]])[y], y)
    assert_close(normal_between(model, 2, 0), [10 / (2**2 / n_rows)])


def test_classes_that_agree_on_a_separating_feature_make_no_gap(model_class):
    y = np.arange(30) % 3
    model = model_class().fit(np.array([[0.3], [0.1 + 0.2], [2.3]])[y], y)
    assert_close(normal_between(model, 2, 0), [2 / (2**2 / 30)])


def test_a_separating_feature_has_at_least_a_share_of_its_variance_between_classes(model_class):
    y, levels = np.arange(30) % 3, np.array([0, 1e-9, 1])
    model = model_class().fit(levels[y, None], y)
    assert_close(normal_between(model, 2, 0), [1 / (1e-8 * levels.var())])


@pytest.mark.parametrize("dtypes", [("f4", "f4"), ("f4", "f8"), ("f8", "f4")], ids="-".join)
def test_a_float32_step_is_rounding_only_if_every_row_was_float32(model_class, dtypes):
    X, y, *_ = drawn(float32_rounding)
    model = model_class()
    for rows, dtype in zip(np.split(np.arange(300), 2), dtypes, strict=True):
        model.partial_fit(X[rows].astype(dtype), y[rows])
    assert ignores(model, X, 1) == ("f8" not in dtypes)


@pytest.mark.parametrize(("standard_errors", "is_kept"), [(5.9, False), (6.1, True)])
def test_a_small_direction_is_kept_from_six_standard_errors(
    correlating_class, standard_errors, is_kept
):
    # Three orthogonal patterns of signs: the label, what two columns share, and their difference.
    label, shared, own = (np.arange(800) // step % 2 * 2.0 - 1 for step in (1, 2, 4))
    deviation = 1e-5 * np.sqrt(800 / 798)
    gap = standard_errors * deviation * np.sqrt(1 / 400 + 1 / 400)
    difference = 1e-5 * own + gap * label / 2
    X = np.c_[shared + difference / 2, shared - difference / 2]
    normal = normal_between(correlating_class(shrinkage=None).fit(X, label), 1, -1)
    expected = gap / deviation**2 * np.array([1, -1])
    assert_close(normal, is_kept * expected, 1e-4, least_scale=expected[0])


@pytest.mark.parametrize("shape", [(200, 6), (30, WIDE)], ids=["tall", "wide"])
@pytest.mark.parametrize("shrinkage", [0.3, "oas", "auto"])
def test_shrinking_to_the_identity_by_every_route(model_class, shape, shrinkage):
    X, y = datasets.clouds(shape[0] + 40, shape[1], 2)
    X, y, X_test = X[40:], y[40:], X[:40]
    options = {"shrinkage": shrinkage, "shrink_to": "identity"}
    expected = twin(model_class, **options).fit(X, y).decision_function(X_test)
    for route in ROUTES:  # The reference takes longer than all of them together.
        assert_close(
            route(model_class(**options), X, y, None, X_test), expected, name=route.__name__
        )


@pytest.mark.parametrize("make", [LDA, reference.LDA], ids=["package", "reference"])
def test_the_identity_is_scikit_learns_target(make):
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    X, y = datasets.clouds(200, 6, 3)
    model = make(shrinkage=0.3, shrink_to="identity", covariance="mle").fit(X, y)
    peer = LinearDiscriminantAnalysis("lsqr", 0.3).fit(X, y)
    assert_close(model.predict_proba(X), peer.predict_proba(X))


def test_without_shrinkage_the_target_does_not_matter(model_class):
    X, y = datasets.clouds(200, 6, 3)
    X *= np.logspace(-8, 8, 6)
    model = model_class(shrinkage=None, shrink_to="identity").fit(X, y)
    assert_close(model.predict_proba(X), model_class(shrinkage=None).fit(X, y).predict_proba(X))

"""``LDA`` against its definitions: options, attributes, costs and the projection."""

import datasets
import numpy as np
import pytest
import reference
from agreement import (
    SHARED_METHODS,
    answers,
    assert_close,
    assert_identical,
    assert_predicts_like,
    assert_same_moments,
    twin,
)
from datasets import clouds
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from scipy.stats import multivariate_normal

from lda_fast import LDA

X, y = clouds(600, 6, 4)
ROWS = clouds(200, 6, 4, seed=1)[0]
PRIORS = [0.1, 0.2, 0.3, 0.4]
COSTS = np.random.default_rng(2).uniform(0.2, 5, (4, 4)) * (1 - np.eye(4))

OPTIONS = [
    {},
    {"priors": "uniform"},
    {"priors": PRIORS},
    {"costs": COSTS},
    {"covariance": "mle"},
    {"covariance": "total"},
    {"shrinkage": None},
    {"shrinkage": 0},
    {"shrinkage": 0.3},
    {"shrinkage": 1},
    {"shrinkage": "oas"},
    {"shrinkage": "oas", "covariance": "total"},
    {"shrinkage": "auto"},
    {"shrinkage": 0.3, "shrink_to": "identity"},
    {"rank": 1},
    {"rank": 3},
    {"n_components": 1},
    {"n_components": 1, "rank": 2},
    {"rank": 2, "priors": PRIORS, "costs": COSTS, "shrinkage": 0.2, "covariance": "mle"},
]


@pytest.mark.parametrize("options", OPTIONS, ids=lambda options: "-".join(options) or "default")
def test_options_match_the_reference(options, learn):
    model, oracle = learn(LDA(**options), X, y), reference.LDA(**options).fit(X, y)
    assert_predicts_like(model, oracle, ROWS)
    for name in (
        *("priors_", "means_", "xbar_", "coef_", "intercept_", "shrinkage_"),
        *("scalings_", "centers_", "eigenvalues_", "explained_variance_ratio_"),
    ):
        assert_close(getattr(model, name), getattr(oracle, name), name=name)
    for a, b in [(0, 1), (3, 1)]:
        assert_close(np.r_[model.boundary(a, b)], np.r_[oracle.boundary(a, b)])


def test_posteriors_follow_bayes_rule():
    model = LDA(priors=PRIORS).fit(X, y)
    covariance = reference.Moments(X, y).within / (600 - 4)
    joint = np.column_stack(
        [multivariate_normal(X[y == c].mean(axis=0), covariance).pdf(ROWS) for c in range(4)]
    )
    joint *= PRIORS
    assert_close(model.predict_proba(ROWS), joint / joint.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("priors", [None, PRIORS])
def test_the_three_covariances_whatever_the_priors(priors):
    within = reference.Moments(X, y).within
    expected = {"pooled": within / (600 - 4), "mle": within / 600, "total": np.cov(X.T)}
    for kind, covariance in expected.items():
        assert_close(LDA(covariance=kind, priors=priors).fit(X, y).covariance_, covariance)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_mle_matches_scikit_learn(n_classes):
    pytest.importorskip("sklearn", "1.9", reason="earlier versions divide by n - k")
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    rows, labels = X[y < n_classes], y[y < n_classes]
    model = LDA(covariance="mle").fit(rows, labels)
    peer = LinearDiscriminantAnalysis().fit(rows, labels)
    for name in ("coef_", "intercept_", "xbar_", "explained_variance_ratio_"):
        assert_close(getattr(model, name), getattr(peer, name), name=name)
    assert_close(model.decision_function(ROWS), peer.decision_function(ROWS))


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("options", [{}, {"shrinkage": 0.4}, {"rank": 1}], ids=str)
def test_discriminants_and_coefficients_give_the_predictions(n_classes, options):
    rows, labels = X[y < n_classes], y[y < n_classes]
    model = LDA(**options).fit(rows, labels)
    table = model.discriminants()
    assert_close(table, reference.LDA(**options).fit(rows, labels).discriminants())
    assert_close(softmax(table[:, 0] + ROWS @ table[:, 1:].T, axis=1), model.predict_proba(ROWS))
    assert_close(model.decision_function(ROWS), (ROWS @ model.coef_.T + model.intercept_).squeeze())


@pytest.mark.parametrize("n_features", [1, 3, 10, 12])
def test_shrinkage_is_needed_below_the_stated_row_count(n_features):
    enough = n_features * min(n_features, 10) + 3
    rows, labels = clouds(enough, n_features, 3)
    assert LDA().fit(rows, labels).shrinkage_ == 0
    if n_features > 1:
        rows, labels = clouds(enough - 1, n_features, 3)
        expected = reference.LDA(shrinkage="auto").fit(rows, labels).shrinkage_
        assert LDA().fit(rows, labels).shrinkage_ == pytest.approx(expected, rel=1e-9)


def test_constant_and_separating_columns_do_not_count_toward_needing_shrinkage():
    rows, labels = clouds(3 * 3 + 3, 3, 3)
    assert LDA().fit(np.column_stack([rows, np.ones(12), labels]), labels).shrinkage_ == 0


@pytest.mark.parametrize("n_classes", [2, 3, 7, 20])
def test_costs_against_brute_force(n_classes, instruction_set):
    rows, labels = clouds(600, 5, n_classes)
    costs = np.random.default_rng(3).lognormal(size=(n_classes, n_classes))
    np.fill_diagonal(costs, 0)
    model, plain = LDA(costs=costs).fit(rows, labels), LDA().fit(rows, labels)
    cheapest = [
        min(range(n_classes), key=lambda answer: sum(posterior * costs[:, answer]))
        for posterior in reference.LDA().fit(rows, labels).predict_proba(rows)
    ]
    assert_array_equal(model.predict(rows), cheapest)
    assert (plain.predict(rows) != cheapest).any()
    assert_close(model.predict_proba(rows), plain.predict_proba(rows), 1e-14)


@pytest.mark.parametrize("scale", [1e-60, 1, 1e60])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_only_the_ratios_of_costs_matter(scale, dtype):
    rows = ROWS.astype(dtype)
    expected = reference.LDA(costs=COSTS).fit(X, y).predict(rows)
    assert_array_equal(LDA(costs=COSTS * scale).fit(X, y).predict(rows), expected)


def test_a_tie_goes_to_the_first_class(instruction_set):
    model = LDA().fit([[-3], [-1], [1], [3]], ["b", "b", "a", "a"])
    assert_array_equal(model.predict([[0]]), ["a"])
    assert_array_equal(model.predict(np.zeros((70, 1))), ["a"] * 70)


def test_the_boundary_parts_two_classes_as_predict_does(plane_class):
    labels = np.where(y < 2, "yes", "no")
    model = plane_class(costs=[[0, 1], [2, 0]], priors=[0.6, 0.4]).fit(X, labels)
    normal, constant = model.boundary("yes", "no")
    assert_array_equal(model.predict(X) == "yes", X @ normal + constant > 0)
    assert_close(np.r_[model.boundary("no", "yes")], -np.r_[normal, constant])


@pytest.mark.parametrize("covariance", ["pooled", "mle", "total"])
def test_eigenvalues_are_those_of_inverse_within_times_between(covariance):
    moments = reference.Moments(X, y)
    expected = np.sort(np.linalg.eigvals(np.linalg.solve(moments.within, moments.between)).real)
    assert_close(LDA(covariance=covariance).fit(X, y).eigenvalues_, expected[::-1][:3])


@pytest.mark.parametrize(("covariance", "divisor"), [("pooled", 596), ("mle", 600), ("total", 596)])
def test_the_projection_whitens_classes_and_orders_axes(covariance, divisor):
    model = LDA(covariance=covariance)
    projected = reference.Moments(model.fit_transform(X, y), y)
    assert_close(projected.within / divisor, np.eye(3))
    assert_close(projected.between / divisor, np.diag(model.eigenvalues_))
    assert_close(projected.means, model.centers_)
    assert (model.centers_[-1] > model.centers_[0]).all()


def test_an_axis_points_to_the_last_class_that_differs_from_the_first():
    cross = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])
    for side in (1, -1):
        rows = np.vstack([cross + mean for mean in ([-1, 0], [0, 9 * side], [1, 0])])
        model = LDA().fit(rows, np.repeat([0, 1, 2], 4))
        assert_close(model.scalings_, np.sqrt(1.5) * np.array([[0, 1], [side, 0]]))


def test_with_two_classes_the_axis_has_the_sign_of_the_decision():
    for labels in (y < 2, y >= 2):
        model = LDA(priors="uniform").fit(X, labels)
        assert_array_equal(model.transform(X)[:, 0] > 0, model.decision_function(X) > 0)


@pytest.mark.parametrize(("n_features", "n_classes", "width"), [(6, 4, 3), (2, 9, 2), (1, 2, 1)])
def test_the_default_width_of_the_projection(n_features, n_classes, width):
    rows, labels = clouds(90, n_features, n_classes)
    assert LDA().fit_transform(rows, labels).shape == (90, width)


def test_n_components_shapes_only_the_projection():
    narrow, full = answers(LDA(1).fit(X, y), ROWS), answers(LDA().fit(X, y), ROWS)
    assert_close(narrow.pop("transform"), full.pop("transform")[:, :1])
    assert_identical(narrow, full)


def test_rank_classifies_by_the_nearest_centre_on_the_first_axes():
    model = LDA(rank=2, priors="uniform").fit(X, y)
    gaps = model.transform(ROWS)[:, None, :2] - model.centers_[:, :2]
    assert_array_equal(model.predict(ROWS), np.sum(gaps**2, axis=2).argmin(axis=1))


@pytest.mark.parametrize("n_components", [1, 3])
def test_reconstruct_drops_points_perpendicularly(n_components):
    model = LDA(n_components).fit(X, y)
    projected = model.transform(ROWS)
    feet = model.reconstruct(projected)
    assert_close(feet, reference.LDA(n_components).fit(X, y).reconstruct(projected))
    assert_close(model.transform(feet), projected)
    assert_allclose((ROWS - feet) @ (feet - model.xbar_).T, 0, atol=1e-9)
    assert not hasattr(model, "inverse_transform")


def test_mahalanobis_is_the_squared_distance_to_each_mean():
    model = LDA().fit(X, y)
    gaps = ROWS[:, None, :] - model.means_
    expected = np.einsum("nki,ij,nkj->nk", gaps, np.linalg.inv(model.covariance_), gaps)
    assert_close(model.mahalanobis(ROWS), expected)


def test_mahalanobis_is_accurate_near_a_distant_mean():
    apart = X + 1e5 * y[:, None]
    model = LDA().fit(apart, y)
    expected = reference.LDA().fit(apart, y).mahalanobis(apart)
    assert_allclose(model.mahalanobis(apart), expected, rtol=1e-7)
    assert (model.mahalanobis(model.means_) >= 0).all()


def test_score_is_accuracy(model_class):
    model = model_class().fit(X, y)
    assert model.score(X, y) == pytest.approx(np.mean(model.predict(X) == y))


def test_fit_forgets_what_came_before(model_class):
    model = model_class().partial_fit(*datasets.iris(), classes=[0, 1, 2])
    assert model.fit(X, y) is model
    assert model.n_features_in_ == 6
    assert_same_moments(model.scatter_, reference.Moments(X, y))
    assert_identical(answers(model, ROWS), answers(model_class().fit(X, y), ROWS))


def test_partial_fit_continues_a_fit_and_renews_every_result(model_class):
    model = model_class().fit(X[:200], y[:200])
    answers(model, ROWS)  # Fills whatever is cached.
    assert model.partial_fit(X[200:], y[200:]) is model
    assert_predicts_like(model, twin(model_class).fit(X, y), ROWS)


def test_a_model_keeps_the_parameters_that_it_was_fitted_with(model_class, learn):
    model = learn(model_class(), X, y).set_params(shrinkage=1, priors=PRIORS, costs=COSTS)
    assert_predicts_like(model, twin(model_class).fit(X, y), ROWS)


@pytest.mark.parametrize("labels", [y, y % 2, np.array(list("dbca"))[y]], ids=["4", "2", "text"])
def test_from_weights_serves_a_scikit_learn_model(labels):
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    peer = LinearDiscriminantAnalysis().fit(X, labels)
    model = LDA.from_weights(peer.coef_, peer.intercept_, peer.classes_)
    assert_array_equal(model.classes_, peer.classes_)
    assert model.n_features_in_ == 6
    assert_close(model.coef_, peer.coef_)
    assert_close(model.intercept_, peer.intercept_)
    assert_array_equal(model.predict(ROWS), peer.predict(ROWS))
    for name in SHARED_METHODS[1:]:
        assert_close(getattr(model, name)(ROWS), getattr(peer, name)(ROWS), name=name)
    assert_close(model.predict_proba(ROWS.astype(np.float32)), peer.predict_proba(ROWS), 1e-4)


def test_from_weights_keeps_each_row_with_its_class():
    model = LDA.from_weights(np.eye(3), np.zeros(3), ["c", "a", "b"])
    assert_array_equal(model.predict(np.eye(3)), ["c", "a", "b"])
    assert_array_equal(model.classes_[model.predict_proba(np.eye(3)).argmax(1)], ["c", "a", "b"])
    binary = LDA.from_weights([[1.0]], [0.0], ["z", "a"])
    assert_array_equal(binary.predict([[-1], [1]]), ["z", "a"])


def test_from_weights_is_accurate_for_float32_rows_far_from_zero():
    # Such a model knows no centre, so float32 sums would cancel away every digit.
    rows = (X + 1e5).astype(np.float32)
    oracle = reference.LDA().fit(rows, y)
    model = LDA.from_weights(oracle.coef_, oracle.intercept_, oracle.classes_)
    assert_close(model.predict_proba(rows), oracle.predict_proba(rows), 1e-4)


def test_from_weights_copies_its_arguments():
    coef, intercept, classes = np.eye(3), np.zeros(3), np.arange(3)
    model = LDA.from_weights(coef, intercept, classes)
    coef[:], intercept[2], classes[:] = 0, 9, 7
    assert_array_equal(model.predict(np.eye(3)), [0, 1, 2])


def test_from_weights_says_what_it_cannot_do():
    model = LDA.from_weights(np.eye(3), np.zeros(3), [0, 1, 2])
    for call in (
        lambda: model.transform(np.eye(3)),
        lambda: model.mahalanobis(np.eye(3)),
        lambda: model.partial_fit(np.eye(3), [0, 1, 2]),
    ):
        with pytest.raises((ValueError, AttributeError), match=r"weights|compact"):
            call()

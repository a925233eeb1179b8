"""The oracle itself, against figures and formulas from elsewhere."""

import datasets
import numpy as np
import pytest
import reference
from agreement import assert_close
from scipy.special import softmax
from scipy.stats import multivariate_normal

X, y = datasets.clouds(200, 5, 3)


@pytest.mark.parametrize("shrink_to", ["diagonal", "identity"])
@pytest.mark.parametrize(("covariance", "spent"), [("unbiased", 1), ("mle", 0)])
@pytest.mark.parametrize("pooling", [0, 0.4, "auto"])
def test_qda_is_bayes_rule_for_blended_covariances(pooling, covariance, spent, shrink_to):
    options = {"pooling": pooling, "covariance": covariance, "shrink_to": shrink_to}
    model, counts = reference.QDA(shrinkage=0.2, **options).fit(X, y), np.bincount(y)
    own = np.array([np.cov(X[y == label].T, ddof=spent) for label in range(3)])
    pooled = np.average(own, axis=0, weights=counts - spent)
    variances = np.diag(pooled) if shrink_to == "diagonal" else np.full(5, np.trace(pooled) / 5)
    shares = 5 / (counts - 1 + 5) if pooling == "auto" else np.full(3, pooling)
    blended = 0.8 * (own + shares[:, None, None] * (pooled - own)) + 0.2 * np.diag(variances)
    densities = [multivariate_normal(X[y == c].mean(axis=0), blended[c]) for c in range(3)]
    joint = np.column_stack([density.logpdf(X) for density in densities]) + np.log(counts / 200)
    assert_close(model.pooling_, shares)
    assert_close(model.covariances_, blended)
    assert_close(model.decision_function(X), joint + 5 * np.log(2 * np.pi) / 2)
    assert_close(model.predict_proba(X), softmax(joint, axis=1))


def test_fully_pooled_qda_is_lda_even_on_singular_data():
    rows = np.c_[X, X[:, 0], np.ones(200), y == 2]
    options = {"priors": [0.2, 0.3, 0.5], "costs": [[0, 1, 4], [2, 0, 1], [1, 3, 0]]}
    quadratic = reference.QDA(pooling=1, **options).fit(rows, y, np.arange(200) % 3)
    linear = reference.LDA(**options).fit(rows, y, np.arange(200) % 3)
    for name in ("predict", "predict_proba", "mahalanobis"):
        assert_close(getattr(quadratic, name)(rows), getattr(linear, name)(rows), name=name)


def test_qda_pools_a_class_of_one_row_and_refuses_a_singular_one():
    assert reference.QDA(pooling=0).fit(X, np.r_[3, y[1:]]).pooling_.tolist() == [0, 0, 0, 1]
    with pytest.raises(ValueError, match="singular"):
        reference.QDA(pooling=0).fit(X, np.r_[3, 3, y[2:]])


@pytest.mark.real_data
@pytest.mark.parametrize("name", datasets.TALL_NAMES)
@pytest.mark.parametrize("model_name", datasets.ERRORS)
def test_the_published_errors(model_name, name):
    X, y, X_test, y_test = datasets.load(name)
    predicted = getattr(reference, model_name)().fit(X, y).predict(X_test)
    assert np.sum(predicted != y_test) == datasets.ERRORS[model_name][name]


@pytest.mark.real_data
def test_tuned_qda_equals_the_nearest_neighbour_on_usps():
    X, y, X_test, y_test = datasets.load("usps")
    model = reference.QDA(pooling=0, shrinkage=0.3, shrink_to="identity").fit(X, y)
    assert np.sum(model.predict(X_test) != y_test) == 112

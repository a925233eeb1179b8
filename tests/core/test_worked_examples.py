"""Textbook examples, each figure to the digits that are published."""

import datasets
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lda_fast import LDA, PairwiseLDA


def assert_to_digits(actual, expected, decimals=6):
    assert_allclose(actual, expected, rtol=0, atol=0.5 * 10.0**-decimals)


def unit(vector):
    return vector / np.linalg.norm(vector)


def test_discriminant_functions_by_hand(learn):
    model = learn(LDA(), [(1, 3), (2, 3), (2, 4), (3, 1), (3, 2), (4, 2)], [1, 1, 1, 2, 2, 2])
    assert_allclose(model.means_, [[5 / 3, 10 / 3], [10 / 3, 5 / 3]], rtol=1e-14)
    assert_allclose(model.covariance_, [[1 / 3, 1 / 6], [1 / 6, 1 / 3]], rtol=1e-14)
    assert_allclose(np.linalg.inv(model.covariance_), [[4, -2], [-2, 4]], rtol=1e-13)
    assert_to_digits(model.discriminants(), [[-17.359814, 0, 10], [-17.359814, 10, 0]])
    normal, constant = model.boundary(1, 2)
    assert_to_digits(normal, [-10, 10], 12)
    assert_to_digits(constant, 0, 12)


def test_iris_discriminants():
    expected = [
        (-86.30847, 23.544167, 23.58787, -16.430639, -17.398411),
        (-72.852607, 15.698209, 7.07251, 5.211451, 6.434229),
        (-104.36832, 12.445849, 3.68528, 12.766545, 21.079113),
    ]
    assert_to_digits(LDA().fit(*datasets.iris()).discriminants(), expected)


def test_iris_errors_and_their_posteriors():
    X, y = datasets.iris()
    model = LDA().fit(X, y)
    assert_array_equal(np.flatnonzero(model.predict(X) != y), [70, 83, 133])
    assert_to_digits(model.predict_proba(X)[[70, 83, 133], 1], [0.253228, 0.143392, 0.729388])


def test_iris_axes():
    model = LDA().fit(*datasets.iris())
    eigenvalues = model.eigenvalues_
    assert_to_digits(eigenvalues, [32.191929, 0.285391])
    assert_to_digits(np.sqrt(eigenvalues / (1 + eigenvalues)), [0.984821, 0.471197])
    assert_to_digits(np.prod(1 / (1 + eigenvalues)), 0.0234386, 7)
    assert_to_digits(model.scalings_[:, 0], [-0.829378, -1.534473, 2.201212, 2.81046])


HALVES = {"one": np.r_[50:75, 100:125], "two": np.r_[75:100, 125:150]}
COSTS = [[0, 1], [5, 0]]


@pytest.mark.parametrize(
    ("half", "covariance", "costs", "normal", "constant", "right"),
    [
        ("one", "total", None, (-0.586914, -2.943162), 7.906199, (24, 23)),
        ("two", "total", None, (-1.043534, -2.194590), 8.685161, (24, 23)),
        ("one", "pooled", None, (-2.086099, -10.461036), 28.101422, (24, 23)),
        ("one", "total", COSTS, (-0.586914, -2.943162), 6.296761, (14, 25)),
        ("one", "pooled", COSTS, (-2.086099, -10.461036), 26.491984, (23, 23)),
    ],
)
def test_two_classes_with_costs(plane_class, half, covariance, costs, normal, constant, right):
    X, y = datasets.iris()
    train, test = HALVES[half], HALVES["two" if half == "one" else "one"]
    model = plane_class(covariance=covariance, costs=costs, shrinkage="if_needed")
    model.fit(X[train, 2:], y[train])
    assert_to_digits(model.boundary(1, 2)[0], normal)
    assert_to_digits(model.boundary(1, 2)[1], constant)
    correct = model.predict(X[test, 2:]) == y[test]
    assert (correct[:25].sum(), correct[25:].sum()) == right
    assert model.score(X[test, 2:], y[test]) == pytest.approx(sum(right) / 50)


@pytest.mark.parametrize(
    ("sample_weight", "direction"),
    [(None, (-0.923098, -0.384564)), ([4, 4, 4, 4, 3, 3, 3], (-0.922996, -0.384809))],
)
def test_fishers_direction(learn, sample_weight, direction):
    X = [(2.95, 6.63), (2.53, 7.79), (3.57, 5.65), (3.16, 5.47)]
    X += [(2.58, 4.46), (2.16, 6.22), (3.27, 3.52)]
    model = learn(LDA(), X, [0, 0, 0, 0, 1, 1, 1], sample_weight)
    axis = unit(model.scalings_[:, 0])
    assert_to_digits(axis, direction)
    feet = model.xbar_ + np.outer((X - model.xbar_) @ axis, axis)
    assert_to_digits(model.reconstruct(model.transform(X)), feet, 12)


@pytest.mark.real_data
def test_one_against_one_on_usps():
    X, y, X_test, y_test = datasets.load("usps")
    pairwise = PairwiseLDA().fit(X, y)
    assert len(pairwise.pairs_) == 45
    assert_to_digits(pairwise.score(X_test, y_test), 0.927, 3)
    assert_to_digits(LDA().fit(X, y).score(X_test, y_test), 0.885, 3)


@pytest.mark.real_data
def test_unshrunk_pair_directions_use_the_inverse_scatter_once():
    # Whitening by the inverse where its square root belongs gives W^-2, and 39% on these digits.
    X, y, _, _ = datasets.load("usps")
    model = PairwiseLDA(shrinkage=None).fit(X, y)
    rows = [X[y == label] for label in model.classes_]
    scatters = [(len(block) - 1) * np.cov(block, rowvar=False) for block in rows]
    deviations = np.sqrt(np.diag(sum(scatters)) / (len(X) - 10))
    compared = 0
    for normal, (first, second) in zip(model.coef_, model.pairs_, strict=True):
        within = scatters[first] + scatters[second]
        standard = within / np.outer(deviations, deviations)
        if np.linalg.eigvalsh(standard)[0] / (len(rows[first]) + len(rows[second]) - 2) <= 1e-8:
            continue  # A corner pixel is blank in both digits, so there is no inverse.
        direction = np.linalg.solve(within, rows[first].mean(axis=0) - rows[second].mean(axis=0))
        assert_to_digits(unit(normal), unit(direction))
        compared += 1
    assert compared >= 10


@pytest.mark.real_data
@pytest.mark.parametrize(("rank", "errors"), [(None, 257), (2, 227)])
def test_fewer_axes_can_classify_better(rank, errors):
    X, y, X_test, y_test = datasets.load("vowel")
    assert np.sum(LDA(rank=rank).fit(X, y).predict(X_test) != y_test) == errors

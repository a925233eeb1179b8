"""Agreement with the answers of R's ``MASS::lda`` under its defaults."""

import datasets
import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal

import lda_fast

pytestmark = pytest.mark.real_data


@pytest.fixture(scope="module", params=["iris", "vowel", "letter", "satimage", "usps"])
def name(request):
    return request.param


@pytest.fixture(scope="module")
def split(name):
    return datasets.Split(*datasets.iris() * 2) if name == "iris" else datasets.load(name)


@pytest.fixture(scope="module")
def mass(name):
    return datasets.mass(name)


@pytest.fixture(scope="module", params=[lda_fast, reference], ids=["package", "reference"])
def model(request, split):
    return request.param.LDA().fit(split.X_train, split.y_train)


def test_classes_priors_and_means(model, mass):
    assert_array_equal(model.classes_, mass["classes"])
    assert_allclose(model.priors_, mass["prior"], rtol=1e-12)
    assert_allclose(model.means_, mass["means"], rtol=0, atol=1e-10)


def test_every_label(model, mass, split):
    assert_array_equal(model.predict(split.X_train), mass["train_class"])
    assert_array_equal(model.predict(split.X_test), mass["test_class"])


def test_posteriors(model, mass, split):
    posteriors = model.predict_proba(split.X_test[:200])
    assert_allclose(posteriors, mass["test_posterior"], rtol=0, atol=1e-6)


def test_scalings_and_projection_up_to_sign(model, mass, split):
    signs = np.sign(np.sum(model.scalings_ * mass["scaling"], axis=0))
    assert_allclose(model.scalings_ * signs, mass["scaling"], rtol=0, atol=1e-6)
    assert_allclose(model.transform(split.X_test[:200]) * signs, mass["test_x"], rtol=0, atol=1e-6)


def test_eigenvalues_and_their_shares(model, mass, split):
    # R's squared singular values are F ratios: mean squares between over mean squares within.
    ratios, n_classes = mass["svd"] ** 2, len(mass["classes"])
    eigenvalues = ratios * (n_classes - 1) / (len(split.X_train) - n_classes)
    assert_allclose(model.eigenvalues_, eigenvalues, rtol=1e-6)
    assert_allclose(model.explained_variance_ratio_, ratios / ratios.sum(), rtol=1e-6)

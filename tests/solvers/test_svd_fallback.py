"""LAPACK's dgesdd does not always converge, and no result may depend on whether it does."""

import datasets
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import discriminant_analysis

import lda_fast.sklearn
from lda_fast import LDA
from lda_fast._kernels.solve import lapack

X, y = datasets.clouds(120, 5, 4)


def spoil(matrix):
    matrix[:] = np.nan  # as the kernel overwrites what it is given
    fail()


def fail(*_, **__):
    raise np.linalg.LinAlgError("SVD did not converge")


def quadratic(module):
    return module.QuadraticDiscriminantAnalysis().fit(X, y).scalings_


def linear(module):
    return np.abs(module.LinearDiscriminantAnalysis().fit(X, y).transform(X))


@pytest.mark.parametrize("result", [quadratic, linear])
def test_the_drop_ins_agree_with_their_parents(monkeypatch, result):
    monkeypatch.setattr(lapack, "singular_directions", spoil)
    assert_allclose(result(lda_fast.sklearn), result(discriminant_analysis))


@pytest.mark.parametrize("rows", [X, np.c_[X, X[:, 0] + y]], ids=["regular", "separated"])
def test_rows_are_projected_and_reconstructed(monkeypatch, rows):
    usual = LDA().fit(rows, y)
    scores = usual.transform(rows)
    nearest = usual.xbar_ + np.linalg.lstsq(usual.scalings_.T, scores.T, rcond=None)[0].T
    monkeypatch.setattr(lapack, "singular_directions", spoil)
    monkeypatch.setattr(np.linalg, "svd", fail)
    monkeypatch.setattr(np.linalg, "pinv", fail)
    model = LDA().fit(rows, y)
    assert_allclose(model.transform(rows), scores, atol=1e-8)
    assert_allclose(model.reconstruct(scores), nearest, atol=1e-8)

"""LAPACK's dgesdd does not always converge, and no result may depend on whether it does."""

import pickle
import subprocess
import sys

import datasets
import numpy as np
import pytest
from numpy.testing import assert_allclose

from lda_fast import LDA
from lda_fast._kernels import lapack

X, y = datasets.clouds(120, 5, 4)

# The kernels look dgesdd up in SciPy's table when they are imported, so this needs a new process.
WITH_FAILING_DGESDD = """
import ctypes, pickle, sys
from scipy.linalg import cython_lapack

failures = []

@ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 14)
def dgesdd(*arguments):
    matrix, work, room, info = (arguments[place] for place in (3, 10, 11, 13))
    if ctypes.c_int.from_address(room).value == -1:
        ctypes.c_double.from_address(work).value = 1
    else:
        ctypes.c_double.from_address(matrix).value = float("nan")  # it overwrites its input
        ctypes.c_int.from_address(info).value = 1
        failures.append(1)

set_pointer = ctypes.pythonapi.PyCapsule_SetPointer
set_pointer.argtypes = ctypes.py_object, ctypes.c_void_p
set_pointer(cython_lapack.__pyx_capi__["dgesdd"], ctypes.cast(dgesdd, ctypes.c_void_p))

import lda_fast.sklearn
from lda_fast import LDA
from lda_fast._kernels import lapack

names = {"LDA": LDA, "lapack": lapack, **vars(lda_fast.sklearn)}
expression, names["X"], names["y"] = pickle.load(sys.stdin.buffer)
result = eval(expression, names)
assert failures
pickle.dump(result, sys.stdout.buffer)
"""


def with_failing_dgesdd(expression, rows):
    command = [sys.executable, "-c", WITH_FAILING_DGESDD]
    return pickle.loads(subprocess.check_output(command, input=pickle.dumps((expression, rows, y))))


def test_tall_and_wide_matrices_are_decomposed():
    found = with_failing_dgesdd("list(map(lapack.singular_directions, [X, X.T]))", X)
    for matrix, (values, directions) in zip([X, X.T], found, strict=True):
        _, expected_values, expected = np.linalg.svd(matrix, full_matrices=False)
        assert_allclose(values, expected_values)
        assert_allclose(np.abs(directions @ expected.T), np.eye(5), atol=1e-10)
        assert directions.flags.c_contiguous


@pytest.mark.parametrize("matrix", [X, X.T, X[:0]], ids=["tall", "wide", "empty"])
def test_the_matrix_is_kept(matrix):
    given = matrix.copy(order="K")
    assert lapack.singular_directions(given)[1].shape == (min(matrix.shape), matrix.shape[1])
    assert np.array_equal(given, matrix)


@pytest.mark.parametrize(
    "expression",
    [
        "QuadraticDiscriminantAnalysis().fit(X, y).scalings_",
        "abs(LinearDiscriminantAnalysis().fit(X, y).transform(X))",
    ],
)
def test_the_drop_ins_agree_with_their_parents(expression):
    parents = vars(pytest.importorskip("sklearn.discriminant_analysis"))
    expected = eval(expression, {**parents, "X": X, "y": y})
    assert_allclose(with_failing_dgesdd(expression, X), expected)


def fail(*_, **__):
    raise np.linalg.LinAlgError("SVD did not converge")


@pytest.mark.parametrize("rows", [X, np.c_[X, X[:, 0] + y]], ids=["regular", "separated"])
def test_rows_are_projected_and_reconstructed(monkeypatch, rows):
    usual = LDA().fit(rows, y)
    scores = usual.transform(rows)
    nearest = usual.xbar_ + np.linalg.lstsq(usual.scalings_.T, scores.T, rcond=None)[0].T
    found = with_failing_dgesdd("LDA().fit(X, y).transform(X)", rows)
    assert_allclose(found, scores, atol=1e-8)
    monkeypatch.setattr(np.linalg, "svd", fail)
    monkeypatch.setattr(np.linalg, "pinv", fail)
    assert_allclose(LDA().fit(rows, y).reconstruct(scores), nearest, atol=1e-8)

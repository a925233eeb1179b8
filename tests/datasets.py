"""Data for the tests: real sets read from a folder outside the repository, and synthetic ones.

``LDA_FAST_DATA`` names the folder. A test that reads it carries the marker ``real_data``. Where a
file is absent, that test is skipped, or fails if ``LDA_FAST_REQUIRE_DATA=1``.
"""

import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

CHECKOUT = Path(__file__).resolve().parent.parent
TALL_NAMES = ("usps", "vowel", "letter", "satimage", "shuttle")
NAMES = (*TALL_NAMES, "isolet1", "khan", "orl32", "mayonnaise", "sections")
# The test errors of each model's defaults, from plain NumPy renderings of the definitions.
ERRORS = {
    "LDA": dict(zip(NAMES, (230, 257, 1247, 343, 780, 18, 0, 5, 0, 687), strict=True)),
    "PairwiseLDA": dict(zip(NAMES, (147, 229, 759, 302, 407, 11, 0), strict=False)),
    "QDA": dict(zip(NAMES, (205, 209, 509, 314, 520, 17), strict=False)),
}

running_test = None  # Set by conftest.py; the benchmarks read the data outside any test.


class Split(NamedTuple):
    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


def path(name):
    """Return the path of a file in the data folder, or end the test if it is not there."""
    if running_test is not None and not running_test.get_closest_marker("real_data"):
        pytest.fail(f"a test that reads {name} needs @pytest.mark.real_data", pytrace=False)
    file = Path(os.environ.get("LDA_FAST_DATA") or CHECKOUT.parent / "shared" / "data") / name
    if not file.exists():
        reason = f"{file} is absent; set LDA_FAST_DATA to the folder that holds {name}"
        if os.environ.get("LDA_FAST_REQUIRE_DATA") == "1":
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason)
    return file


def read_only(*arrays):
    """Protect cached arrays, which many tests share."""
    for array in arrays:
        array.flags.writeable = False
    return arrays


def load(name):
    """Return one of ``NAMES``, with float64 features."""
    return read_split(path(f"{name}.npz"))  # The cache must not spare a test the checks in `path`.


@cache
def read_split(location):
    with np.load(location) as file:
        scale = np.float64(file["scale"])
        arrays = file["X_train"] / scale, file["y_train"], file["X_test"] / scale, file["y_test"]
    return Split(*read_only(*arrays))


def mass(name):
    """Return the answers of R's ``MASS::lda`` on a set, by key."""
    with np.load(path(f"mass/{name}.npz")) as file:
        return dict(file)


@cache
def iris():
    from sklearn.datasets import load_iris

    return read_only(*load_iris(return_X_y=True))


@cache
def digits():
    from sklearn.datasets import load_digits

    return read_only(*load_digits(return_X_y=True))


def clouds(n_rows, n_features, n_classes, *, separation=1.5, seed=0):
    """Return (X, y): shuffled Gaussian classes of unequal sizes, with correlated features.

    Class means lie about ``separation`` deviations from the centre however many features there
    are, so classes overlap and posteriors are not all 0 or 1. Every class has two rows or more
    where ``n_rows`` allows.
    """
    generator = np.random.default_rng(seed)
    shares = generator.uniform(1, 3, n_classes)
    y = generator.choice(n_classes, n_rows, p=shares / shares.sum())
    y[: 2 * n_classes] = (np.arange(2 * n_classes) % n_classes)[:n_rows]
    generator.shuffle(y)
    means = generator.normal(size=(n_classes, n_features)) * separation / np.sqrt(n_features)
    spreads = generator.uniform(0.7, 1.3, (n_classes, n_features))
    X = means[y] + spreads[y] * generator.normal(size=(n_rows, n_features))
    X += 0.4 * np.roll(X, 1, axis=1)
    return X * generator.uniform(0.5, 2, n_features) + generator.normal(size=n_features), y


@cache
def degenerate():
    """Return (X, y) by name, where the pooled covariance or that of some class is singular."""
    X, y = clouds(240, 6, 4)
    lone = (y != 2) | (np.arange(240) == np.argmax(y == 2))
    return {
        "constant": (np.c_[np.full(240, 3.3), X], y),
        "all constant": (np.ones((240, 2)), y),
        "repeated": (np.c_[X, X[:, 0] - 2 * X[:, 3]], y),
        "separating feature": (np.c_[X, y == 1], y),
        "separating direction and feature": (np.c_[X, X[:, 0] + (y == 2), y == 1], y),
        "constant in one class": (np.c_[X[:, 1:], X[:, 0] * (y != 0)], y),
        "a class of one row": (X[lone], y[lone]),
        "wide": clouds(24, 150, 3),
        "factored": clouds(120, 130, 12),
    }

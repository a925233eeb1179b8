"""Stacks in files and pickles."""

import copy
import io
import json
import pickle
import pickletools
import subprocess
import sys

import numpy as np
import pytest
from models import MODELS

from lda_fast import LDA, ModelFileError, Stack, fit_many, load

KINDS = {kind.__name__: (kind, 5) for kind in MODELS} | {"wide": (LDA, 130)}


def example(name):
    """The second y lacks a class."""
    kind, d = KINDS[name]
    X = np.random.default_rng(0).normal(size=(3, 1, 30, d))
    y = np.array([list("abc") * 10, list("bc") * 15], dtype=object)
    model = kind(priors={"a": 1, "b": 2, "c": 3}, costs=1 - np.eye(3), shrinkage=0.1)
    return fit_many(model, X, y), X, y


def saved(stack):
    stack.save(file := io.BytesIO())
    return file.getvalue()


def reloaded(stack):
    return load(io.BytesIO(saved(stack)))


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize(
    "copied", [reloaded, copy.deepcopy, lambda s: pickle.loads(pickle.dumps(s))]
)
def test_a_copy_predicts_the_same_bits_and_goes_on_learning(name, copied):
    stack, X, y = example(name)
    twin = copied(stack)
    assert (type(twin), twin.shape, twin.model.priors) == (Stack, (3, 2), stack.model.priors)
    assert np.array_equal(twin.predict_proba(X), stack.predict_proba(X))
    assert np.array_equal(twin.predict(X), stack.predict(X))
    for each in (twin, stack):
        each.partial_fit(X[::-1], y[::-1])
    np.testing.assert_allclose(copied(twin).predict_proba(X), stack.predict_proba(X), atol=1e-11)
    assert copied(stack[:0]).shape == (0, 2)


@pytest.mark.parametrize("name", KINDS)
def test_nothing_stored_holds_a_row_or_names_a_private_class(name):
    stack, X, _ = example(name)
    for content in (saved(stack), pickle.dumps(stack)):
        assert not any(value.tobytes() in content for value in X[..., :2].flat)
    words = [word for _, word, _ in pickletools.genops(content) if isinstance(word, str)]
    assert {word for word in words if word.startswith("lda_fast")} == {"lda_fast"}


def test_loading_and_predicting_import_no_scipy(tmp_path):
    stack = example("LDA")[0]
    stack.save(tmp_path / "stack.npz")
    program = (
        "import sys, numpy, lda_fast; stack = lda_fast.load(sys.argv[1]); X = numpy.ones((2, 5));"
        "stack.predict(X); stack[0, 1].predict_proba(X); stack.coef_; print('scipy' in sys.modules)"
    )
    command = [sys.executable, "-c", program, tmp_path / "stack.npz"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "False\n"


def edited(stack, header, arrays):
    with np.load(io.BytesIO(saved(stack))) as file:
        members = dict(file)
    members["header"] = np.array(json.dumps(json.loads(members["header"].item()) | header).encode())
    members.update({name: change(members[name]) for name, change in arrays.items()})
    np.savez(file := io.BytesIO(), **members)
    return io.BytesIO(file.getvalue())


@pytest.mark.parametrize(
    ("name", "header", "arrays", "message"),
    [
        ("LDA", {"shape": [7]}, {}, "should have shape"),
        ("LDA", {"shape": [-3, -2]}, {}, "not that of a stack"),
        ("LDA", {"shape": [0, 10**30]}, {}, "Cannot load"),
        ("LDA", {"model": "Scatter"}, {}, "not a model"),
        ("LDA", {"model": "QDA"}, {}, "unknown parameters"),
        ("LDA", {}, {"scatter.counts": np.negative}, "scatter.counts contains"),
        ("LDA", {}, {"solution.weights": lambda w: w * np.nan}, "weights contains nan"),
        ("LDA", {}, {"solution.bias": np.zeros_like}, "has no rows"),
        ("PairwiseLDA", {"shape": [5]}, {}, "does not describe"),
        ("PairwiseLDA", {"models": [1] * 6}, {}, "for model 0"),
        ("PairwiseLDA", {"model": "LDA"}, {}, "lacks the array parameters"),
        ("PairwiseLDA", {"n_features": 9}, {}, "model 0 does not belong"),
        ("PairwiseLDA", {}, {"4/scatter.shift": lambda shift: shift[:1]}, "should have shape"),
    ],
)
def test_an_inconsistent_file_is_refused(name, header, arrays, message):
    with pytest.raises(ModelFileError, match=message):
        load(edited(example(name)[0], header, arrays))

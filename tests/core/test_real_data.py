"""Test errors on public data sets, as a plain NumPy rendering of the method gets them."""

import datasets
import numpy as np
import pytest
from agreement import assert_close, assert_predicts_like, fit_in_batches, twin
from datasets import ERRORS, TALL_NAMES
from models import MODELS

from lda_fast import LDA, PairwiseLDA

pytestmark = pytest.mark.real_data


def count_errors(model, split):
    return int(np.sum(model.predict(split.X_test) != split.y_test))


@pytest.mark.parametrize(
    ("model_class", "name"),
    [(kind, name) for kind in MODELS for name in ERRORS.get(kind.__name__, ())],
)
def test_errors(model_class, name, learn):
    split = datasets.load(name)
    model = learn(model_class(), split.X_train, split.y_train)
    slack = 0 if name in TALL_NAMES and not hasattr(model, "votes") else 2
    assert abs(count_errors(model, split) - ERRORS[model_class.__name__][name]) <= slack


def test_usps_on_every_instruction_set(instruction_set):
    split = datasets.load("usps")
    assert count_errors(LDA().fit(*split[:2]), split) == 230
    assert abs(count_errors(fit_in_batches(PairwiseLDA(), *split[:2]), split) - 147) <= 2


@pytest.mark.parametrize("name", ["vowel", "satimage", "shuttle"])
def test_every_method_matches_the_reference(name, model_class):
    X, y, X_test, _ = datasets.load(name)
    oracle = twin(model_class).fit(X, y)
    assert_predicts_like(model_class().fit(X, y), oracle, X_test[:2000])


@pytest.mark.parametrize("name", TALL_NAMES)
def test_stored_integers_give_the_posteriors_of_scaled_reals(name, model_class):
    X, y, X_test, _ = datasets.load(name)
    with np.load(datasets.path(f"{name}.npz")) as file:
        posteriors = model_class().fit(file["X_train"], y).predict_proba(file["X_test"])
    assert_close(posteriors, model_class().fit(X, y).predict_proba(X_test), 1e-4)

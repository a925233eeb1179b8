"""A stored model keeps its answers, though the rules that it was fitted by have changed."""

import io
import pickle
from pathlib import Path

import numpy as np
import pytest
from agreement import assert_close
from saved.make_pickles import answers_of

from lda_fast import QDA, load

FOLDER = Path(__file__).parents[1] / "saved" / "earlier_rules"
with np.load(FOLDER / "answers.npz") as file:
    STORED = dict(file)


def opened(path):
    return load(path) if path.suffix == ".npz" else pickle.loads(path.read_bytes())


def saved_again(model):
    model.save(file := io.BytesIO())
    return load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize(
    "again", [None, saved_again, lambda model: pickle.loads(pickle.dumps(model))]
)
@pytest.mark.parametrize("path", sorted(FOLDER.glob("[lpqs]*")), ids=lambda path: path.name)
def test_it_answers_as_it_did(path, again):
    model, prefix = opened(path), f"{path.stem}."
    model = again(model) if again else model
    actual = answers_of(model, STORED["rows"])
    expected = {key.removeprefix(prefix): STORED[key] for key in STORED if key.startswith(prefix)}
    assert "predict_proba" in expected
    for key, answer in expected.items():
        assert_close(actual[key], answer, 1e-9, key)
    one = model[0] if hasattr(model, "shape") else model
    assert one.temperature == one.get_params()["temperature"] == one.temperature_ == 1


def test_more_rows_bring_the_present_rules_but_keep_the_temperature():
    X, y = STORED["X"], STORED["y"]
    resumed = load(FOLDER / "qda.npz").partial_fit(X, y)
    fresh = QDA(temperature=1).fit(np.r_[X, X], np.r_[y, y])
    assert_close(resumed.predict_log_proba(X), fresh.predict_log_proba(X))

"""A stream stays usable before it can be solved, and after it refuses a batch."""

import inspect

import datasets
import numpy as np
import pytest

from lda_fast import LDA
from lda_fast._runtime import machine

X, y = datasets.iris()


def test_a_wide_stream_refuses_the_batch_that_it_could_not_sum(monkeypatch):
    batch = np.random.default_rng(0).normal(size=(100, 3000)).astype(np.float32)
    labels = np.arange(100) % 2
    monkeypatch.setattr(machine, "available_memory", lambda: 100e6)
    model = LDA()
    with pytest.raises(MemoryError):
        for _ in range(20):
            model.partial_fit(batch, labels)
    assert model.scatter_.counts.sum() == 700
    assert model.score(batch, labels) == 1


def test_a_stream_that_cannot_be_solved_yet_can_be_inspected(model_class):
    model = model_class().partial_fit(X[:1], y[:1])
    assert not any(hasattr(model, name) for name in ("priors_", "coef_"))
    assert "classes_" in dict(inspect.getmembers(model))

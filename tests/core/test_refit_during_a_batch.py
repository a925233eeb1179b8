"""A `fit` on another thread may end between `partial_fit`'s reading a batch and adding it."""

import pandas as pd
from agreement import assert_close
from datasets import clouds

from lda_fast._core.batches import read_rows

X, Y = clouds(200, 3, 5)


def test_the_batch_brings_nothing_of_the_model_that_was_replaced(model_class, monkeypatch):
    later = Y > 1
    model = model_class().fit(pd.DataFrame(X, columns=list("abc")), Y)

    def read_and_refit(*arguments):
        monkeypatch.undo()
        batch = read_rows(*arguments)
        model.fit(X[later], Y[later])
        return batch

    monkeypatch.setattr("lda_fast._core.model.read_rows", read_and_refit)
    model.partial_fit(X[later][:4], Y[later][:4])
    expected = model_class().fit(X[later], Y[later]).partial_fit(X[later][:4], Y[later][:4])
    assert model.classes_.tolist() == [2, 3, 4]
    assert not hasattr(model, "feature_names_in_")
    assert_close(model.predict_proba(X), expected.predict_proba(X))

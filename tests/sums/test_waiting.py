"""Small batches wait to be summed together, but only so many."""

import pytest
import reference
from agreement import assert_same_moments
from datasets import clouds

from lda_fast import LDA
from lda_fast._kernels.tuning import MOST_WAITING_BATCHES, MOST_WAITING_ROWS
from lda_fast._sums import stream, waiting


@pytest.mark.parametrize(
    ("batch_rows", "n_to_fill"), [(2, MOST_WAITING_BATCHES), (MOST_WAITING_ROWS // 4, 4)]
)
@pytest.mark.parametrize("beyond", [-1, 0, 1])
def test_waiting_batches_are_summed_at_the_limit(monkeypatch, batch_rows, n_to_fill, beyond):
    X, y = clouds(30 + (n_to_fill + beyond) * batch_rows, 3, 3)
    model, summed = LDA().fit(X[:30], y[:30]), []

    def joined_batches(last, label_type):
        summed.append(last.n_batches)
        return waiting.joined_batches(last, label_type)

    monkeypatch.setattr(stream, "joined_batches", joined_batches)
    for start in range(30, len(X), batch_rows):
        model.partial_fit(X[start : start + batch_rows], y[start : start + batch_rows])
    assert summed == ([] if beyond < 0 else [n_to_fill])
    assert_same_moments(model.scatter_, reference.Moments(X, y))

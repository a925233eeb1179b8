"""The confusion table of summary(X, y), against scikit-learn's."""

import dask.array as da
import dask.dataframe as dd
import datasets
import numpy as np
import pandas as pd
import polars as pl
import pytest
from models import having
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics import confusion_matrix

from lda_fast import LDA

X, codes = datasets.clouds(120, 3, 3)
y = np.array(["10", "9", "b"])[codes]
FRAME = pd.DataFrame(X, columns=list("abc"))
WEIGHTS = np.arange(120) % 5 / 4


@pytest.mark.parametrize("model_class", having("summary"))
@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_it_counts_what_predict_gives(model_class, weights):
    model = model_class(costs=[[0, 1, 9], [1, 0, 1], [1, 3, 0]]).fit(X[:60], y[:60])
    summary = model.summary(X, y, weights)
    assert_allclose(summary.confusion, confusion_matrix(y, model.predict(X), sample_weight=weights))
    assert summary.confusion_labels.tolist() == ["10", "9", "b"]
    assert summary.accuracy == pytest.approx(model.score(X, y, weights))
    assert summary.counts.sum() == 60
    for shown in str(summary), summary._repr_html_():
        assert f"({summary.accuracy:.2%})" in shown
    assert model.summary().confusion is None
    assert "Confusion" not in str(model.summary())


def shuffled_dask_frame():
    frame = dd.from_pandas(FRAME.assign(y=y), npartitions=4).shuffle("y")
    return frame[list("abc")], frame["y"]


HOLDERS = {
    "lists": lambda: (X.tolist(), y.tolist()),
    "pandas": lambda: (FRAME, pd.Series(pd.Categorical(y, ["b", "unused", "9", "10"]))),
    "polars": lambda: (pl.DataFrame(X, schema=list("abc")), pl.Series(y)),
    "dicts": lambda: (FRAME[list("cab")].to_dict("records"), y),
    "sparse": lambda: (sparse.csr_array(X), y),
    "dask array": lambda: (da.from_array(X, chunks=((2, 0, 58, 60), 3)), y),
    "dask labels": lambda: (X, da.from_array(y, chunks=50)),
    "shuffled dask frame": shuffled_dask_frame,
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_any_container_gives_the_same_table(holder):
    model = LDA().fit(FRAME, y)
    summary = model.summary(*HOLDERS[holder]())
    assert_allclose(summary.confusion, confusion_matrix(y, model.predict(X)))


@pytest.mark.parametrize("dtype", [int, float, "M8[ns]", object])
def test_missing_and_unseen_labels_keep_their_rows(dtype):
    labels = np.array([0, 1, 2]).astype(dtype)
    model = LDA().fit(X[codes > 0], labels[codes[codes > 0]])
    kept = codes != 1
    summary = model.summary(X[kept], labels[codes[kept]])
    predicted = 1 + (model.predict(X[kept]) == labels[2])
    assert (summary.confusion_labels == labels[[1, 2, 0]]).all()
    expected = confusion_matrix(codes[kept], predicted, labels=[1, 2, 0])[:, :2]
    assert_allclose(summary.confusion, expected)
    assert summary.accuracy == pytest.approx(np.mean(predicted == codes[kept]))
    assert f"of {kept.sum()} rows" in str(summary)


REFUSALS = {
    "y is None": (X,),
    "X is None": (None, y),
    "one label for each row": (X, y[1:]),
    "of integer type": (X, codes),
    "expecting 3 features": (X[:, :2], y),
    "NaN": (X * np.nan, y),
    "nothing to count": (X[:0], y[:0]),
    "sample_weight is -1": (X, y, -np.ones(120)),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_refusal_names_its_cause(message):
    with pytest.raises(ValueError, match=message):
        LDA().fit(X, y).summary(*REFUSALS[message])

"""Labels of unusual types keep their type and their order."""

from collections import Counter
from enum import Enum

import datasets
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from lda_fast import LDA, PairwiseLDA, Scatter, cross_validate, load
from lda_fast.sklearn import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

X, y = datasets.iris()


@pytest.mark.parametrize("linear_class", [LDA, PairwiseLDA])
def test_a_boundary_between_dates(linear_class):
    dates = np.array(["2020-01-01", "2020-01-02", "2020-01-03"], "M8[ns]")
    weights, constant = linear_class().fit(X, dates[y]).boundary(*dates[1:])
    expected = linear_class().fit(X, y).boundary(1, 2)
    np.testing.assert_array_equal(np.r_[weights, constant], np.r_[expected])


def test_an_empty_batch_declares_classes_of_its_own_type():
    model = LDA().partial_fit(X[:0], y[:0] * 1.0, classes=range(3)).partial_fit(X, y * 1.0)
    assert model.classes_.dtype == np.float64


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "labels",
    [
        pd.period_range("2000", periods=3, freq="M"),
        pd.interval_range(0, 3),
        pd.date_range("2000", periods=3, tz="UTC"),
    ],
)
def test_a_series_of_pandas_own_labels_brings_no_warning(labels):
    series = pd.Series(labels[y])
    assert LDA().fit(X, series).score(X, series) == LDA().fit(X, y).score(X, y)


@pytest.mark.parametrize("kind", [list, lambda names: np.array(names, object)])
def test_classes_that_arrive_one_by_one_in_any_order(kind):
    names = ["mm", "z", "a", "long name", "n", "mm!", "a"]
    model, parts = LDA(), np.array_split(X, len(names))
    for name, rows in zip(names, parts, strict=True):
        model.partial_fit(rows, kind([name] * len(rows)))
    whole = LDA().fit(X, np.repeat(names, list(map(len, parts))))
    assert model.classes_.tolist() == sorted(set(names))
    np.testing.assert_allclose(model.means_, whole.means_)


def dictionary_of_views(names, kind="string_view"):
    distinct = list(dict.fromkeys(names))
    indices = pa.array(map(distinct.index, names), pa.uint32())
    return pa.DictionaryArray.from_arrays(indices, pa.array(distinct, kind))


VIEWS = {
    "views": lambda names: pa.array(names, pa.string_view()),
    "dictionary_of_views": dictionary_of_views,
    "chunks_of_views": lambda names: pa.chunked_array(
        map(dictionary_of_views, [names[:60], names[60:]])
    ),
    "pandas_views": lambda names: pd.Series(
        pd.arrays.ArrowExtensionArray(dictionary_of_views(names))
    ),
}
TEXT_COLUMNS = VIEWS | {
    "list": list,
    "pandas": pd.Series,
    "categories": pd.Categorical,
    "polars": pl.Series,
    "arrow": lambda names: pa.chunked_array([names[:9], names[9:]], pa.string()),
    "arrow_dictionary": lambda names: pa.chunked_array([pa.array(names).dictionary_encode()]),
}


@pytest.mark.parametrize("kind", TEXT_COLUMNS)
@pytest.mark.parametrize("repeats", [1, 20])
def test_text_labels_short_and_long(kind, repeats):
    rows, names = np.tile(X, (repeats, 1)), [["c", "a", "b"][label] for label in y] * repeats
    labels = TEXT_COLUMNS[kind](names)
    model = LDA().fit(rows, labels).partial_fit(rows, labels)
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert model.score(rows, labels) == 0.98
    names[-2] = None
    with pytest.raises(ValueError, match=f"missing label .* in row {len(rows) - 2}"):
        model.partial_fit(rows, TEXT_COLUMNS[kind](names))


@pytest.mark.parametrize("kind", VIEWS)
def test_views_serve_as_classes_and_groups_and_for_the_drop_ins(kind):
    names, groups = [str(label) for label in y], [str(row % 7) for row in range(150)]
    labels = VIEWS[kind](names)
    assert LDA().fit(X, names, classes=VIEWS[kind](list("3210"))).classes_.tolist() == list("0123")
    scores = cross_validate(LDA(), X, labels, groups=VIEWS[kind](groups)).scores
    np.testing.assert_array_equal(scores, cross_validate(LDA(), X, names, groups=groups).scores)
    for drop_in in LinearDiscriminantAnalysis(), QuadraticDiscriminantAnalysis():
        assert drop_in.fit(X, labels).score(X, labels, np.ones(150)) == 0.98


def test_a_dictionary_of_binary_views_holds_bytes():
    names = [bytes([255, label]) for label in y]
    model = LDA().fit(X, dictionary_of_views(names, "binary_view"))
    assert model.classes_.tolist() == sorted(set(names))


def test_labels_with_a_time_zone_go_on_after_a_file(tmp_path):
    labels = pd.Series(pd.date_range("2000", periods=3, tz="Europe/Paris")[y])
    LDA().fit(X, labels).save(tmp_path / "model")
    model = load(tmp_path / "model").partial_fit(X, labels)
    assert model.scatter_.counts.tolist() == [100] * 3
    assert model.score(X, labels) == 0.98


@pytest.mark.parametrize("dtype", ["u1", "i2", ">i4", "i8", "U3"])
@pytest.mark.parametrize("rare", [False, True])
def test_a_long_vector_keeps_a_class_that_has_one_row(dtype, rare):
    y = np.random.default_rng(0).choice([7, 3, 11], 200_000)
    y[123_457] = 5 if rare else 7
    labels = y.astype(dtype)
    scatter = Scatter(n_threads=3).update(y[:, None], labels)
    classes, counts = np.unique(labels, return_counts=True)
    assert scatter.classes.tolist() == classes.tolist()
    assert scatter.counts.tolist() == counts.tolist()
    assert scatter.means.ravel().tolist() == classes.astype(int).tolist()


Size = Enum("Size", {"LARGE": "aa", "SMALL": "b"}, type=str)


@pytest.mark.parametrize("batch", [["b\0", "aa"], [Size.LARGE, Size.SMALL], ["b", "aa"]], ids=repr)
def test_a_small_batch_and_score_tell_text_apart_as_python_does(model_class, batch):
    first = ["aa"] * 50 + ["b"] * 100
    model = model_class().fit(X, np.array(first))
    right = [guess == label for guess, label in zip(["b", "aa"], batch, strict=True)]
    assert model.score(X[[-1, 0]], batch) == np.mean(right)
    scatter = model.partial_fit(X[:2], batch).scatter_
    assert dict(zip(scatter.classes.tolist(), scatter.counts, strict=True)) == Counter(
        first + batch
    )


def test_a_small_batch_of_integers_is_not_taken_for_floats():
    model = LDA().fit(X, np.where(y, -1.0, 2.0**63))
    with pytest.raises(ValueError, match="integer type"):
        model.partial_fit(X[:2], [-1, 2**63 + 1])

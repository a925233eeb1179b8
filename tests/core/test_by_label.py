"""Priors and costs that are given by label, and classes that are declared to `fit`."""

import io
import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from agreement import answers, assert_close, assert_identical
from datasets import clouds

from lda_fast import LDA, cross_validate, load

X, CODES = clouds(150, 4, 3)
NAMES = ["low", "mid", "high"]
WORDS = np.array(NAMES)[CODES]
SHARES = {"mid": 0.1, "high": 0.7, "low": 0.2}
SORTED_SHARES = [0.7, 0.2, 0.1]
COSTS = pd.DataFrame([[0, 9, 1], [2, 0, 30], [5, 1, 0]], index=NAMES, columns=NAMES)
SORTED_COSTS = [[0, 5, 1], [1, 0, 9], [30, 2, 0]]
PAIRS = {(a, b): COSTS.loc[a, b] for a in NAMES for b in NAMES if a != b}


@pytest.mark.parametrize(
    "priors",
    [SHARES, pd.Series(SHARES), pd.Series(SHARES.values(), pd.CategoricalIndex(list(SHARES)))],
)
@pytest.mark.parametrize(
    "costs", [COSTS, COSTS.iloc[::-1], COSTS.iloc[[1, 2, 0], ::-1], PAIRS, COSTS.stack()]
)
def test_labels_give_the_model_of_the_sorted_values(model_class, learn, priors, costs):
    expected = learn(model_class(priors=SORTED_SHARES, costs=SORTED_COSTS), X, WORDS)
    actual = learn(model_class(priors=priors, costs=costs), X, WORDS)
    assert_identical(answers(actual, X), answers(expected, X))


@pytest.mark.parametrize(
    "labels",
    [
        np.array([5, 2, 9]),
        np.array([5.0, 2.0, 9.0]),
        np.array(["2021", "2020", "2022"], "M8[ns]"),
        pd.to_datetime(["2021", "2020", "2022"], utc=True),
    ],
)
def test_counted_labels_of_any_type(labels):
    y = pd.Series(labels[CODES])
    model = LDA(priors=y.value_counts()).fit(X, y)
    assert_close(model.priors_, np.bincount(CODES)[[1, 0, 2]] / 150)


@pytest.mark.parametrize("y", [CODES, CODES + 1, WORDS])
def test_a_default_index_is_positions(y):
    costs = pd.DataFrame(SORTED_COSTS)
    model = LDA(priors=pd.Series(SORTED_SHARES), costs=costs).fit(X, y)
    expected = LDA(priors=SORTED_SHARES, costs=SORTED_COSTS).fit(X, y)
    assert_identical(answers(model, X), answers(expected, X))


def test_a_reordered_default_index_is_labels():
    priors = pd.Series(SORTED_SHARES).sort_values()
    assert_close(LDA(priors=priors).fit(X, CODES).priors_, SORTED_SHARES)
    with pytest.raises(ValueError, match=r"lacks the classes \[3\] and has the labels \[0\]"):
        LDA(priors=priors).fit(X, CODES + 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"priors": {"low": 1, "mid": 1}}, r"priors lacks the classes \['high'\]"),
        ({"priors": SHARES | {"top": 1}}, r"priors has the labels \['top'\].*classes="),
        ({"priors": {0: 1, 1: 1, 2: 1}}, "lacks the classes.*'high'"),
        ({"priors": {0: 1, "low": 1}}, "priors has the labels"),
        ({"priors": pd.Series([1, 2, 3], ["low", "low", "mid"])}, "each class once"),
        ({"priors": SHARES | {"low": -1}}, "priors contains -1"),
        ({"priors": {}}, "priors has the labels"),
        ({"costs": COSTS.iloc[:2, :2]}, r"costs lacks the classes \['high'\]"),
        ({"costs": COSTS.iloc[:2]}, r"costs lacks the pair \('high', 'low'\)"),
        ({"costs": COSTS.reset_index(drop=True)}, "on one axis and none on the other"),
        ({"costs": COSTS.to_dict()}, "costs has the key 'low'"),
        ({"costs": PAIRS | {("low", "mid"): 0}}, r"costs\['low', 'mid'\] is 0"),
        ({"costs": PAIRS | {("low", "mid"): np.nan}}, "costs contains nan"),
    ],
)
def test_a_wrong_label_is_refused_by_name(model_class, options, message):
    with pytest.raises(ValueError, match=message):
        model_class(**options).fit(X, WORDS)


def test_a_stream_may_lack_classes_but_not_bring_strangers():
    early = WORDS != "high"
    model = LDA(priors=SHARES, costs=COSTS).partial_fit(X[early], WORDS[early])
    with pytest.raises(ValueError, match=r"priors lacks the classes \['top'\]"):
        model.partial_fit(X[:1], ["top"])
    with pytest.raises(ValueError, match=r"\['high'\], which no row has"):
        model.predict(X)
    model.save(file := io.BytesIO())
    expected = LDA(priors=SORTED_SHARES, costs=SORTED_COSTS).fit(X, WORDS)
    for each in (model, load(io.BytesIO(file.getvalue())), pickle.loads(pickle.dumps(model))):
        each.partial_fit(X[~early], WORDS[~early])
        assert_close(each.boundary("low", "high")[1], expected.boundary("low", "high")[1])


def test_cross_validation_goes_by_label():
    actual = cross_validate(LDA(priors=SHARES, costs=COSTS), X, WORDS).scores
    expected = cross_validate(LDA(priors=SORTED_SHARES, costs=SORTED_COSTS), X, WORDS).scores
    assert_close(actual, expected, 0)


def test_a_declared_class_keeps_its_column(model_class):
    model = model_class().fit(X, CODES * 2, classes={0, 1, 2, 4})
    probabilities = model.predict_proba(X)
    assert model.classes_.tolist() == [0, 1, 2, 4]
    assert not probabilities[:, 1].any()
    assert_close(probabilities[:, [0, 2, 3]], model_class().fit(X, CODES).predict_proba(X))
    assert model.partial_fit(X[:5], [1] * 5).predict_proba(X)[:, 1].any()
    for call in (
        lambda: model.partial_fit(X[:1], [3]),
        lambda: model.fit(X, CODES, classes=[0, 1]),
    ):
        with pytest.raises(ValueError, match="not among the declared"):
            call()
    assert model.fit(X, CODES).classes_.tolist() == [0, 1, 2]


def test_priors_counted_by_dask_go_by_label():
    counts = dd.from_pandas(pd.Series(SHARES), npartitions=1, sort=False)
    assert_close(LDA(priors=counts).fit(X, WORDS).priors_, SORTED_SHARES)


@pytest.mark.filterwarnings("error")
def test_priors_counted_in_a_frame_of_one_column():
    counts = pd.DataFrame({"y": ["mid"] + ["high"] * 7 + ["low"] * 2}).value_counts()
    assert_close(LDA(priors=counts).fit(X, WORDS).priors_, SORTED_SHARES)


def test_priors_for_labels_that_are_tuples():
    y = pd.Series([(word, 1) for word in WORDS.tolist()])
    model = LDA(priors={(word, 1): share for word, share in SHARES.items()}).fit(X, y)
    assert_close(pickle.loads(pickle.dumps(model)).priors_, SORTED_SHARES)


@pytest.mark.parametrize("frame", [pl.DataFrame, pa.table])
def test_costs_in_a_frame_without_an_index(frame):
    with pytest.raises(ValueError, match="on one axis and none on the other"):
        LDA(costs=frame(COSTS.to_dict("list"))).fit(X, WORDS)
    in_order = frame(COSTS.sort_index().sort_index(axis=1).to_dict("list"))
    expected = LDA(costs=SORTED_COSTS).fit(X, WORDS).predict(X)
    assert (LDA(costs=in_order).fit(X, WORDS).predict(X) == expected).all()


@pytest.mark.parametrize("unit", ["s", "ns"])
def test_declared_dates_in_a_list(unit):
    days = pd.date_range("2020-01-01", periods=4, unit=unit)
    y = pd.Series(days[CODES])
    model = LDA().fit(X, y, classes=list(days)).partial_fit(X, y, classes=list(days))
    assert model.classes_.dtype == y.dtype
    assert model.scatter_.counts.tolist() == [*(2 * np.bincount(CODES)), 0]

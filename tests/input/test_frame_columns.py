"""A frame's columns are known by their labels, and read alike at any length."""

import datasets
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from lda_fast import LDA
from lda_fast.sklearn import LinearDiscriminantAnalysis

X, y = datasets.iris()
FRAME = pd.DataFrame(X, columns=list("abcd"))


def test_names_are_taken_from_the_first_frame_of_a_stream(model_class):
    model = model_class().partial_fit(X[:0], y[:0], classes={0, 1, 2}).partial_fit(FRAME, y)
    assert model.feature_names_in_.tolist() == list("abcd")
    with pytest.raises(ValueError, match="same order"):
        model.predict(FRAME.iloc[:, ::-1])


@pytest.mark.parametrize("labels", [[0, 1, 2, 3], [10, 20, 30, 40]])
def test_reordered_integer_column_labels_are_refused(model_class, labels):
    frame = pd.DataFrame(X, columns=labels)
    model = model_class().fit(frame, y)
    assert model.score(frame, y) > 0.95
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[labels[::-1]])


def test_default_labels_are_refused_by_a_model_fitted_on_moved_ones(model_class):
    frame = pd.DataFrame(X)
    moved = frame[frame.columns[::-1]]
    model = model_class().fit(moved, y)
    expected = model.predict(moved)
    for use in (model.predict, lambda rows: model.partial_fit(rows, y)):
        with pytest.raises(ValueError, match="same order"):
            use(frame)
    np.testing.assert_array_equal(model.predict(X[:, ::-1]), expected)


@pytest.mark.parametrize(
    "convert",
    [
        lambda rows: pd.DataFrame(rows).astype({0: "category"}),
        lambda rows: pd.DataFrame(rows).astype(pd.SparseDtype("float32")),
        lambda rows: (
            pl.DataFrame(rows)
            .cast({"column_0": pl.Int8, "column_1": pl.UInt16, "column_2": pl.Float32})
            .cast({"column_3": pl.Float32})
        ),
    ],
)
def test_a_frame_is_read_alike_whether_short_or_long(convert):
    rows = np.tile(X.round(), (500, 1))
    model = LDA().fit(rows[:150], y)
    short, long = (model.predict_proba(convert(rows[:count])) for count in (150, len(rows)))
    assert short.dtype == long.dtype
    np.testing.assert_array_equal(short, long[:150])


NUMBERED = FRAME.assign(number=np.arange(150) ** 2)
FROM_PANDAS = {
    "named": lambda kind: kind.from_pandas(NUMBERED.set_index("number")),
    "two levels": lambda kind: kind.from_pandas(NUMBERED.set_index(["number", "b"])),
    "half named": lambda kind: kind.from_pandas(NUMBERED.set_index(["number", y.astype(str)])),
    "also a column": lambda kind: kind.from_pandas(NUMBERED.set_index("number", drop=False)),
    "a range named as a column": lambda kind: kind.from_pandas(FRAME.rename_axis("a")),
    "selected": lambda kind: FROM_PANDAS["two levels"](kind).select(["number", "d", "a"]),
    "selected without": lambda kind: FROM_PANDAS["named"](kind).select(["d", "a"]),
}


@pytest.mark.parametrize("kind", [pa.Table, pa.RecordBatch])
@pytest.mark.parametrize("index", FROM_PANDAS)
@pytest.mark.parametrize("estimator", [LDA, LinearDiscriminantAnalysis])
def test_an_arrow_frame_has_the_features_that_pandas_would_see(estimator, index, kind):
    arrow = FROM_PANDAS[index](kind)
    frame = arrow.to_pandas()
    model, expected = estimator().fit(arrow, y), estimator().fit(frame, y)
    assert model.feature_names_in_.tolist() == frame.columns.tolist()
    np.testing.assert_allclose(model.predict_proba(arrow), expected.predict_proba(frame))


def test_a_model_that_has_the_index_as_a_feature_goes_on_reading_it(model_class):
    arrow = FROM_PANDAS["named"](pa.Table)
    model = model_class().fit(arrow.replace_schema_metadata(), y).partial_fit(arrow, y)
    assert model.feature_names_in_.tolist() == [*"abcd", "number"]
    np.testing.assert_allclose(model.predict_proba(arrow), model.predict_proba(NUMBERED))

"""Whatever bears names is checked or read by them, and never silently by position."""

import datasets
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from agreement import assert_close
from models import MODELS
from numpy.testing import assert_array_equal

from lda_fast import LDA, Scatter
from lda_fast.sklearn import LinearDiscriminantAnalysis as DropIn

X, y = datasets.iris()
FRAME = pd.DataFrame(X, columns=["a", "b", "c", "d"])
BACKWARDS = FRAME.iloc[:, ::-1]

every_model = pytest.mark.parametrize("model_class", [*MODELS, DropIn])


class OtherFrame:
    """A frame of a library that we do not know, such as Modin."""

    def __init__(self, frame):
        self.columns, self.frame = frame.columns, frame

    def __array__(self, dtype=None, copy=None):
        return self.frame.to_numpy()


def records(frame):
    return frame.to_dict("records")


CHECKED = {
    "arrow_table": pa.table,
    "arrow_batch": pa.record_batch,
    "structured": lambda frame: frame.to_records(index=False),
    "other_frame": OtherFrame,
}
BY_NAME = {
    "records": records,
    "series": lambda frame: [row for _, row in frame.iterrows()],
    "columns": lambda frame: frame.to_dict("list"),
}


@every_model
@pytest.mark.parametrize("name", CHECKED)
def test_columns_in_another_order_are_refused(model_class, name):
    hold = CHECKED[name]
    for fitted_on in (FRAME, hold(FRAME)):
        model = model_class().fit(fitted_on, y)
        assert model.score(hold(FRAME), model_class().fit(X, y).predict(X)) == 1
        with pytest.raises(ValueError, match="same order"):
            model.predict(hold(BACKWARDS))


@every_model
@pytest.mark.parametrize("name", BY_NAME)
def test_keys_in_another_order_are_read_by_name(model_class, name):
    hold = BY_NAME[name]
    expected = model_class().fit(X, y).predict_proba(X)
    for fitted_on in (FRAME, hold(FRAME)):
        model = model_class().fit(fitted_on, y)
        assert_close(model.predict_proba(hold(BACKWARDS)), expected)
        with pytest.raises(ValueError, match="now missing:\n- d"):
            model.predict(hold(FRAME[["a", "b", "c"]]))
        with pytest.raises(ValueError, match="unseen at fit time:\n- e"):
            model.predict(hold(FRAME.assign(e=1.0)))


def test_named_tuples_with_the_fitted_names_are_read_by_name():
    model = LDA().fit(FRAME, y)
    assert_array_equal(model.predict(list(BACKWARDS.itertuples(index=False))), model.predict(X))


def test_each_record_may_have_its_own_order():
    mixed = records(FRAME[:70]) + records(BACKWARDS[70:])
    expected = Scatter().update(X, y).within
    assert_close(Scatter().update(mixed, y).within, expected)
    assert_close(Scatter().update(mixed[:70], y[:70]).update(mixed[70:], y[70:]).within, expected)


@pytest.mark.parametrize("record", [{"a": 1, "b": 2, "c": 3}, dict.fromkeys("abce", 1), [1] * 4])
def test_a_record_with_other_keys_than_the_first(record):
    with pytest.raises(ValueError, match=r"row 2 .*'d'"):
        LDA().fit(FRAME, y).predict([*records(FRAME[:2]), record])


@every_model
def test_records_need_fitted_names(model_class):
    with pytest.raises(ValueError, match="without names"):
        model_class().fit(X, y).predict(records(FRAME))


def test_records_of_a_frame_without_names_go_by_number():
    model = LDA().fit(X, y)
    assert_array_equal(model.predict(records(pd.DataFrame(X).iloc[:, ::-1])), model.predict(X))


def test_the_index_that_arrow_takes_from_pandas_is_no_feature():
    order = np.random.default_rng(0).permutation(len(X))
    table = pa.table(FRAME.iloc[order])
    assert table.num_columns == 5
    assert_close(LDA().fit(table, y[order]).means_, LDA().fit(X, y).means_)


@pytest.mark.parametrize("label", [pd.NA, None, np.nan, pd.NaT, ("a", 1)], ids=repr)
def test_any_label_can_name_a_column(label):
    frame = pd.DataFrame(X, columns=pd.Index([label, 1, 2, 3], dtype=object, tupleize_cols=False))
    model = LDA().fit(frame, y)
    assert model.score(frame, y) == 0.98
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame.iloc[:, ::-1])


@every_model
def test_windows_of_one_series_are_rows_without_names(model_class):
    series = pd.Series(X.ravel())
    windows = [series[start : start + 4] for start in range(0, X.size, 4)]
    assert model_class().fit(windows, y).score(windows, model_class().fit(X, y).predict(X)) == 1


def test_pictures_read_records_by_name():
    pytest.importorskip("matplotlib").use("Agg")
    from matplotlib.figure import Figure

    from lda_fast import plot

    model = LDA().fit(FRAME[["a", "b"]], y)

    def points(rows):
        ax = plot.boundaries(model, rows, y, ax=Figure().subplots())
        return ax.get_xlim(), ax.get_ylim()

    assert points(records(FRAME[["b", "a"]])) == points(FRAME[["a", "b"]])
    plot.projection(model, records(FRAME[["b", "a"]]), y, between=(0, 1), ax=Figure().subplots())

"""What Dask's tasks send on, and Dask objects where rows in memory are needed."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from agreement import assert_close
from dask.callbacks import Callback
from datasets import clouds

from lda_fast import LDA, Scatter, cross_validate

X, Y = clouds(60, 3, 3)


@pytest.mark.parametrize("per_class", [False, True])
@pytest.mark.parametrize("chunk", [20, 40])
def test_the_sums_of_wide_chunks_hold_no_row(per_class, chunk):
    rows, y = np.random.default_rng(0).normal(size=(40, 300)), np.arange(40) % 2
    results = []
    with Callback(posttask=lambda key, result, *_: results.append(result)):
        total = Scatter(per_class=per_class).update(da.from_array(rows, (chunk, -1)), y)
    assert_close(total.within, Scatter().update(rows, y).within)
    sent = [each.value for each in results if hasattr(each, "value")]
    assert sent
    for sums in sent:
        for mean in sums.means:
            for guesses in (mean + sums.within.factor, mean - sums.within.factor):
                assert np.abs(guesses[:, None] - rows).max(axis=2).min() > 0.1


@pytest.mark.parametrize(("scale", "word"), [(1e200, "large"), (1e-200, "small")])
def test_wide_chunks_out_of_range_are_still_refused(scale, word):
    rows = np.random.default_rng(0).normal(size=(20, 300)) * scale
    with pytest.raises(ValueError, match=f"too {word} to"):
        LDA().fit(da.from_array(rows, (10, -1)), np.arange(20) % 2)


def test_delayed_values():
    with pytest.raises(TypeError, match="from_delayed"):
        LDA().fit(dask.delayed(X), Y)
    assert_close(LDA().fit(da.from_array(X, 20), dask.delayed(Y)).coef_, LDA().fit(X, Y).coef_)


def test_a_lazy_column_where_rows_are_picked_by_number():
    weights = dd.from_pandas(pd.Series(np.ones(60)), npartitions=2)
    with pytest.raises(TypeError, match=r"sample_weight is a Dask Series.*compute\(\)"):
        cross_validate(LDA(), X, Y, sample_weight=weights)


def test_declared_classes_may_be_lazy():
    classes = dd.from_pandas(pd.Series([3, 2, 1, 0, 0]), npartitions=2).unique()
    assert LDA().fit(X, Y, classes=classes).classes_.tolist() == [0, 1, 2, 3]

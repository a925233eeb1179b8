"""Rows keep their labels, weights and results when Dask reorders them, or the call is refused."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from agreement import assert_same_moments
from numpy.testing import assert_array_equal
from visits import FEATURES, LABELS, MODEL, TABLE, lazy, merged

from lda_fast import LDA, QDA, PairwiseLDA, Scatter
from lda_fast.sklearn import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

pytestmark = pytest.mark.usefixtures("races")


def refused(message=r"not known to keep rows in one order.*one frame.*persist\(\)"):
    return pytest.raises(ValueError, match=message)


def backwards(part):
    return part[::-1]


def assert_matched(frame):
    table = frame.compute()
    expected = Scatter().update(table[FEATURES], table["y"], table["w"])
    assert_same_moments(Scatter().update(frame[FEATURES], frame["y"], frame["w"]), expected)


def assert_results_stay_with_their_rows(frame):
    predicted = MODEL.predict(frame[FEATURES])
    assert_array_equal(*dask.compute(predicted, frame["y"]))
    table = frame.assign(predicted=predicted)[["predicted", "y"]].compute()
    assert_array_equal(table["predicted"], table["y"])


def test_the_race_changes_the_order():
    assert not np.array_equal(merged()["y"].compute(), merged()["y"].compute())


STEPS = {
    "merge": lambda frame: frame.merge(lazy(["id"], 3), on="id", broadcast=False),
    "broadcast": lambda frame: frame.merge(lazy(["id"], 2), on="id", broadcast=True),
    "groupby": lambda frame: frame.groupby("user").max(),
    "apply": lambda frame: frame.groupby("noisy")[[*FEATURES, "y", "w"]].apply(
        backwards, meta=TABLE[[*FEATURES, "y", "w"]][:0]
    ),
    "set_index": lambda frame: frame.set_index("user"),
    "by_size": lambda frame: STEPS["merge"](frame.repartition(partition_size="6kB")),
    "function": lambda frame: frame.map_partitions(backwards, enforce_metadata=False),
}


@pytest.mark.parametrize("step", STEPS)
def test_only_columns_of_one_frame_are_paired_after_a_step(sources, step):
    with dask.config.set({"dataframe.shuffle.method": "tasks"}):
        frame = STEPS[step](sources["parquet"]())
        assert_matched(frame)
        assert_results_stay_with_their_rows(frame)
        X, y = frame[FEATURES], frame["y"]
        for pair in (X, y.compute()), (X.values, y.compute()), (X.compute(), y.values):
            with refused():
                LDA().fit(*pair)


def test_arrays_from_grouped_parquet_are_refused(sources):
    frame = sources["parquet"]().groupby("user").max()
    with refused("X comes from a Dask frame's step, 'max-tree'"):
        LDA().fit(frame[FEATURES].values, frame["y"].values)


APART = {
    "labels in memory": lambda X, y, w: (X, y.compute()),
    "rows in memory": lambda X, y, w: (X.compute(), y),
    "weights in memory": lambda X, y, w: (X, y, w.compute()),
    "only weights in Dask": lambda X, y, w: (X.compute(), y.compute(), w),
    "persisted labels": lambda X, y, w: (X, y.persist()),
    "arrays": lambda X, y, w: (X.to_dask_array(lengths=True), y.values),
    "delayed labels": lambda X, y, w: (X, dask.delayed(np.asarray)(y)),
    "a bag": lambda X, y, w: (X.compute(), y.to_bag()),
    "through delayed": lambda X, y, w: (dd.from_delayed(X.to_delayed(), X._meta), y.compute()),
    "through an array": lambda X, y, w: (dd.from_dask_array(X.values), y.compute()),
}


@pytest.mark.parametrize("apart", APART)
def test_what_is_computed_apart_is_refused_until_persisted(apart):
    frame = lazy().shuffle("user")
    with refused():
        MODEL.score(*APART[apart](frame[FEATURES], frame["y"], frame["w"]))
    frame = frame.persist()
    assert MODEL.score(*APART[apart](frame[FEATURES], frame["y"], frame["w"])) == 1


ROUTES = {
    "fit": LDA().fit,
    "fit_transform": LDA().fit_transform,
    "partial_fit": PairwiseLDA().partial_fit,
    "quadratic": QDA().fit,
    "update": Scatter().update,
    "score": MODEL.score,
    "summary": MODEL.summary,
    "drop-in": LinearDiscriminantAnalysis().fit,
    "quadratic drop-in": QuadraticDiscriminantAnalysis().fit,
    "drop-in score": LinearDiscriminantAnalysis().fit(TABLE[FEATURES], LABELS).score,
}


@pytest.mark.parametrize("route", ROUTES)
def test_every_route_refuses(route):
    frame = lazy().shuffle("user")
    with refused("X comes from"):
        ROUTES[route](frame[FEATURES], LABELS)
    with refused("y comes from"):
        ROUTES[route](TABLE[FEATURES], frame["y"])
    with refused("X and y have the same index values in different orders.*persist"):
        ROUTES[route](frame[FEATURES].persist(), frame["y"].persist())


def test_every_model_takes_columns_of_one_frame(model_class):
    frame = merged()
    X, y = frame[FEATURES], frame["y"]
    model = model_class().fit(X, y)
    assert_same_moments(model.scatter_, model_class().fit(TABLE[FEATURES], LABELS).scatter_)
    assert model.score(X, frame["noisy"], frame["w"]) == 1


def test_the_drop_in_gives_no_array_in_an_unknown_order():
    frame = merged()
    model = LinearDiscriminantAnalysis().fit(frame[FEATURES], frame["y"])
    assert model.score(frame[FEATURES], frame["y"]) == 1
    with refused():
        model.predict(frame[FEATURES])
    assert_array_equal(model.predict(lazy()[FEATURES]), LABELS)


@pytest.mark.parametrize(
    "pair",
    [
        lambda frame: (frame[FEATURES], frame["y"].repartition(npartitions=2)),
        lambda frame: (frame[FEATURES][frame["b"] > 0.3], frame["y"][frame["b"] > 0.3]),
        lambda frame: (frame[FEATURES] - frame[FEATURES].min() / frame["a"].std(), frame["y"]),
        lambda frame: (frame.set_index("y")[FEATURES], frame.set_index("y").index),
        lambda frame: ((array := frame[[*FEATURES, "y"]].values)[:, :2], array[:, 2]),
    ],
)
def test_steps_that_keep_order_may_follow_a_merge(pair):
    assert MODEL.score(*pair(merged())) == 1


def test_columns_that_the_optimiser_shuffles_apart():
    frame = merged().shuffle("user").drop_duplicates("id", split_out=2, shuffle_method="disk")
    X = frame.drop(columns=["id", "user", "y", "w"])[FEATURES]
    assert MODEL.score(X, frame["y"].astype("int32")) == 1


def values(part):  # the name of a step of Dask's that keeps order
    return part[::-1]


@pytest.mark.parametrize(
    "step",
    [
        lambda rows: rows.shuffle("a"),
        lambda rows: rows.map_partitions(values),
        lambda rows: rows.map_partitions(backwards, enforce_metadata=False).values,
        lambda rows: rows.loc[list(range(599, -1, -1))],
        lambda rows: dd.concat([rows.loc[300:], rows.loc[:299]], interleave_partitions=True),
    ],
)
def test_a_step_behind_the_rows_alone_is_refused(step):
    with refused("X comes from"):
        LDA().fit(step(lazy()[FEATURES]), lazy()["y"])


@pytest.mark.parametrize(
    "step",
    [
        lambda rows: rows.fillna(rows.mean()).clip(-1, 99).round(5),
        lambda rows: rows.assign(b=rows["b"].fillna(rows["b"].median_approximate())),
        lambda rows: rows.assign(b=lazy(count=3)["b"]).loc[0:],
        lambda rows: rows[rows.notnull().all(axis=1)].rename(columns=str.upper),
        lambda rows: dd.concat([rows.loc[:299], rows.loc[300:]]).repartition(npartitions=7),
        lambda rows: rows.repartition(partition_size="1kB"),
        lambda rows: dd.from_dask_array(rows.values.map_blocks(np.copy)),
        lambda rows: dd.from_delayed([dask.delayed(pd.DataFrame)(p) for p in rows.to_delayed()]),
    ],
)
def test_known_steps_pair_with_anything(step):
    rows = step(lazy()[FEATURES])
    assert MODEL.score(rows, LABELS) == MODEL.score(rows.values, da.from_array(LABELS, 70)) == 1


def test_delayed_labels_from_a_plain_frame():
    frame = lazy().loc[3:500]
    assert MODEL.score(frame[FEATURES].values, dask.delayed(frame["y"])) == 1


def test_arrays_from_one_unrepeatable_source():
    draws = np.random.default_rng(0)
    array = TABLE[[*FEATURES, "y"]].to_numpy()
    parts = [dask.delayed(lambda: draws.permutation(array))() for _ in range(3)]
    whole = da.concatenate([da.from_delayed(part, array.shape, float) for part in parts])
    assert MODEL.score(whole[:, :2], whole[:, 2]) == 1


def test_classes_may_come_in_any_order():
    for classes in merged()["y"].unique(), dask.delayed(list)(merged()["y"].unique()):
        assert LDA().fit(TABLE[FEATURES], LABELS, classes=classes).classes_.tolist() == [0, 1, 2]


class TestIndexes:
    @pytest.mark.parametrize("index", [TABLE["id"], TABLE["id"].astype(str), TABLE["user"]])
    def test_another_order_is_refused_wherever_the_chunks_end(self, index):
        table = TABLE.set_index(index.rename("key"))
        X, y = dd.from_pandas(table[FEATURES], 4, sort=False), table["y"]
        assert MODEL.score(X, dd.from_pandas(y, 7, sort=False)) == 1
        with refused("X and y have the same index values in different orders"):
            MODEL.score(X, dd.from_pandas(y[::-1], 7, sort=False))

    @pytest.mark.parametrize("X", [TABLE[FEATURES], da.from_array(TABLE[FEATURES].values, 99)])
    def test_labels_are_compared_with_weights(self, X):
        with refused("y and sample_weight have the same index values"):
            LDA().fit(X, lazy()["y"], dd.from_pandas(TABLE["w"][::-1], 4, sort=False))

    def test_other_indexes_are_paired_by_position(self):
        X, y = lazy()[FEATURES], TABLE["y"]
        assert MODEL.score(X, dd.from_pandas(y.set_axis(y.index + 1), 3)) == 1
        assert MODEL.score(X, y.set_axis(y.index[::-1])) == 1

    def test_numbers_that_start_again_in_each_partition_name_no_row(self):
        X = lazy()[FEATURES].repartition(divisions=[0, 100, 599]).reset_index(drop=True)
        y = lazy()["y"].repartition(divisions=[0, 500, 599]).reset_index(drop=True)
        assert MODEL.score(X, y) == 1


class TestResults:
    @pytest.mark.parametrize("source", ["parquet", "csv", "memory"])
    def test_they_can_be_assigned_to_a_plain_frame(self, sources, source):
        assert_results_stay_with_their_rows(sources[source]())

    def test_they_have_the_index_of_the_frame(self, model_class):
        table = TABLE.set_index("id")
        model = model_class().fit(table[FEATURES], LABELS)
        X = dd.from_pandas(table[FEATURES], 3, sort=False)
        assert model.predict(X).compute().equals(table["y"])
        expected = pd.DataFrame(model.predict_proba(table[FEATURES]), table.index)
        assert model.predict_proba(X).compute().equals(expected)

    @pytest.mark.parametrize("make", [lazy, merged])
    def test_the_best_labels_can_be_assigned(self, make):
        frame = make()
        labels, scores = MODEL.predict_top(frame[FEATURES], 2)
        table = frame.assign(best=labels[0], lead=scores[0] - scores[1]).compute()
        assert (table["best"] == table["y"]).all() and (table["lead"] > 0).all()

    def test_they_feed_another_model(self):
        frame = merged()
        projected = MODEL.transform(frame[FEATURES])
        assert LDA().fit(projected, frame["y"]).score(projected, frame["y"]) == 1
        assert LDA().fit(MODEL.transform(lazy()[FEATURES]), LABELS).n_features_in_ == 2

    def test_an_array_in_an_unknown_order_gets_none(self):
        with refused():
            MODEL.predict(merged()[FEATURES].values)


@pytest.mark.parametrize("scheduler", ["threads", "processes"])
def test_local_schedulers(scheduler):
    frame = merged()
    with dask.config.set(scheduler=scheduler, num_workers=2):
        assert MODEL.score(frame[FEATURES], frame["y"]) == 1

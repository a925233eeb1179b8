"""Random chains of Dask's steps: every pairing is right or refused, and plain ones are right."""

import random

import dask
import numpy as np
import pytest
from visits import FEATURES, MODEL, TABLE, lazy, merged

from lda_fast import LDA, QDA, PairwiseLDA, Scatter
from lda_fast.sklearn import LinearDiscriminantAnalysis

pytestmark = pytest.mark.filterwarnings("ignore:X has feature names")

SOURCES = ["parquet", "csv", "memory"]
COLUMNS = list(TABLE.columns)
PLAIN = {
    "filter": lambda frame: frame[frame["b"] > 0.1],
    "filter by a mean": lambda frame: frame[frame["b"] < 1.9 * frame["b"].mean()],
    "mask": lambda frame: frame.loc[~frame["id"].isin([3, 5])],
    "query": lambda frame: frame.query("user != 7"),
    "dropna": lambda frame: frame.dropna(),
    "select": lambda frame: frame[COLUMNS[::-1]],
    "assign": lambda frame: frame.assign(spare=frame["a"] * frame["b"]),
    "astype": lambda frame: frame.astype("float64"),
    "fillna": lambda frame: frame.fillna(0),
    "arithmetic": lambda frame: frame.assign(b=np.sqrt(frame["b"] / frame["b"].max())),
}
OTHERS = {
    "shuffle": lambda frame: frame.shuffle("user"),
    "merge": lambda frame: frame.merge(lazy(["id"], 2), on="id", broadcast=False),
    "broadcast": lambda frame: frame.merge(lazy(["id"], 2), on="id", broadcast=True),
    "merge into": lambda frame: lazy(["id"], 1).merge(frame, on="id"),
    "groupby": lambda frame: frame.groupby("user").max().reset_index(),
    "split groupby": lambda frame: frame.groupby("user").max(split_out=3).reset_index(),
    "drop_duplicates": lambda frame: frame.drop_duplicates("user", split_out=2),
    "sample": lambda frame: frame.sample(frac=1.0, random_state=0),
    "reverse": lambda frame: frame.map_partitions(lambda part: part[::-1], enforce_metadata=False),
    "fewer": lambda frame: frame.repartition(npartitions=2),
    "more": lambda frame: frame.repartition(npartitions=11),
}
# Dask computes while it plans these. On Python 3.11 it may hold a cached_property's lock meanwhile,
# for which a cluster's scheduler in the same process then waits for ever.
LOCAL = {
    "sort": lambda frame: frame.sort_values("user"),
    "set_index": lambda frame: frame.set_index("user").reset_index(),
    "by size": lambda frame: frame.repartition(partition_size="8kB"),
}
FORMS = {
    "frame": lambda part: part,
    "values": lambda part: part.values,
    "counted": lambda part: part.to_dask_array().compute_chunk_sizes(),
    "computed": lambda part: part.compute(),
    "delayed": lambda part: dask.delayed(part) if part.ndim == 1 else part,
}


def has_pure_classes(sums):
    return sums.within[0, 0] < 0.2 * sums.counts.sum()


ROUTES = {
    "score": lambda *given: MODEL.score(*given) == 1,
    "summary": lambda *given: MODEL.summary(*given).accuracy == 1,
    "update": lambda *given: has_pure_classes(Scatter().update(*given)),
    "fit": lambda *given: has_pure_classes(LDA().fit(*given).scatter_),
    "pairs": lambda X, y, w: has_pure_classes(PairwiseLDA().partial_fit(X, y, None, w).scatter_),
    "quadratic": lambda *given: has_pure_classes(QDA().fit(*given).scatter_),
    "drop-in": lambda *given: DROP_IN.score(*given) == 1,
}
DROP_IN = LinearDiscriminantAnalysis().fit(TABLE[FEATURES].to_numpy(), TABLE["y"])


def check_a_chain(source, others, seed):
    choose = random.Random(seed)
    steps = PLAIN if choose.random() < 0.3 else PLAIN | others
    chain = choose.choices(list(steps), k=choose.randint(1, 3))
    frame = source()
    for step in chain:
        frame = steps[step](frame)
    parts = frame[FEATURES], frame["noisy"], frame["w"]
    for forms in ["frame"] * 3, choose.choices(list(FORMS), k=3):
        if set(forms) == {"computed"}:  # nothing is left of Dask
            continue
        route = choose.choice(list(ROUTES))
        given = [FORMS[form](part) for form, part in zip(forms, parts, strict=True)]
        try:
            assert ROUTES[route](*given), (chain, forms, route)
        except ValueError as error:
            may_refuse = set(chain) - set(PLAIN) and set(forms) != {"frame"}
            assert may_refuse and "persist()" in str(error), (chain, forms, route)
    scored = frame.assign(guess=MODEL.predict(frame[FEATURES]))[["guess", "y"]].compute()
    assert len(scored) and (scored["guess"] == scored["y"]).all(), chain


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("method", ["disk", "tasks"])
@pytest.mark.parametrize("source", SOURCES)
def test_chains(races, sources, source, method, seed):
    with dask.config.set({"dataframe.shuffle.method": method}):
        check_a_chain(sources[source], OTHERS | LOCAL, f"{source} {method} {seed}")


@pytest.mark.usefixtures("client")
class TestOnACluster:
    @pytest.mark.parametrize("seed", range(2))
    @pytest.mark.parametrize("source", SOURCES)
    def test_chains(self, sources, source, seed):
        with dask.config.set({"dataframe.shuffle.method": "p2p"}):
            check_a_chain(sources[source], OTHERS, f"{source} p2p {seed}")

    @pytest.mark.parametrize("method", ["p2p", "disk"])
    def test_a_merge_is_refused_as_arrays_until_persisted(self, method):
        with dask.config.set({"dataframe.shuffle.method": method}):
            frame = merged()
            assert MODEL.score(frame[FEATURES], frame["noisy"], frame["w"]) == 1
            with pytest.raises(ValueError, match=r"persist\(\)"):
                MODEL.score(frame[FEATURES].values, frame["y"].values)
            frame = frame.persist()
            assert MODEL.score(frame[FEATURES].values, frame["y"].compute()) == 1

    def test_parts_that_were_persisted_alone(self):
        X, y = lazy()[FEATURES].persist(), lazy().shuffle("user")["y"].persist()
        with pytest.raises(ValueError, match="same index values in different orders"):
            LDA(verbose=True).fit(X, y)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("form", ["frame", "values"])
def test_plain_steps_are_never_refused(sources, source, form):
    frame = sources[source]()
    for step in PLAIN.values():
        frame = step(frame)
    assert MODEL.score(FORMS[form](frame[FEATURES]), frame["y"].compute()) == 1

"""Dask arrays and frames: on Dask's own threads, and on a cluster of worker processes."""

import os
import pickle
import threading

import cloudpickle
import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from agreement import answers, assert_close, assert_identical, assert_same_moments
from datasets import clouds
from numpy.testing import assert_array_equal
from scipy import sparse

from lda_fast import LDA, Scatter, cross_validate, load

X, Y = clouds(300, 6, 4)
X, Y = X[Y.argsort()], np.sort(Y)  # so that chunks lack classes
WEIGHTS = np.where(np.arange(300) < 45, 0, np.arange(300) % 4 / 2)
SIZES = (0, 40, 1, 0, 100, 59, 30, 70, 0)
NAMES = [*"abcde", "chunks"]  # a frame shows its columns as attributes


def chunked(array, sizes=SIZES):
    return da.from_array(array, (sizes, *[4] * (array.ndim - 1)))


def unknown(array, sizes=SIZES):
    return chunked(array, sizes)[chunked(np.ones(300, bool), sizes)]


def framed(array, count=5):
    local = pd.DataFrame(array, columns=NAMES) if array.ndim == 2 else pd.Series(array)
    return dd.from_pandas(local, npartitions=count)


def in_other_chunks(array):
    return chunked(array, (7, 0, 200, 3, 90))


def as_many_chunks(array):
    return unknown(array, SIZES[::-1])


FORMS = [
    (chunked, chunked),
    (chunked, in_other_chunks),
    (chunked, np.asarray),
    (chunked, framed),
    (unknown, unknown),
    (unknown, as_many_chunks),
    (unknown, list),
    (framed, framed),
    (framed, pd.Series),
    (framed, in_other_chunks),
    (np.asarray, framed),
    (np.asarray, dask.delayed),
    (lambda rows: chunked(rows).rechunk({1: -1}).map_blocks(sparse.csr_array), chunked),
]


@pytest.mark.parametrize(("rows", "vector"), FORMS)
def test_a_fit_equals_the_local_one(rows, vector, model_class):
    model = model_class().fit(rows(X), vector(Y), vector(WEIGHTS))
    local = model_class().fit(X, Y, WEIGHTS)
    assert_same_moments(model.scatter_, local.scatter_)
    assert_close(model.decision_function(X), local.decision_function(X), 1e-10)
    assert model.score(rows(X), vector(Y), vector(WEIGHTS)) == local.score(X, Y, WEIGHTS)


def test_streams_and_wide_data():
    model = LDA().partial_fit(X[:9], Y[:9]).partial_fit(chunked(X), Y)
    model.partial_fit(da.zeros((0, 6)), [])
    assert_same_moments(model.scatter_, Scatter().update(X[:9], Y[:9]).update(X, Y))
    rows, y = clouds(30, 400, 3)
    lazy = da.from_array(rows, (7, 150))
    assert_same_moments(Scatter().update(lazy, y), Scatter().update(rows, y))
    assert_close(LDA().fit(lazy, y).mahalanobis(lazy), LDA().fit(rows, y).mahalanobis(rows))


@pytest.mark.parametrize("dtype", ["string", "category"])
def test_columns_of_one_filtered_frame_are_read_once(dtype):
    frame = pd.DataFrame(X, columns=NAMES).astype({"b": "Float64"})
    frame["label"] = pd.Series(np.array(list("wxyz"))[Y], dtype=dtype)
    reads = []

    def read(start):
        reads.append(start)
        return frame[start : start + 50][lambda part: part.index >= 70]

    lazy = dd.from_delayed([dask.delayed(read)(at) for at in range(0, 300, 50)], meta=frame[:0])
    model = LDA().fit(lazy[NAMES], lazy["label"])
    assert len(reads) == 6
    local = LDA().fit(frame[NAMES][70:], frame["label"][70:])
    assert list(model.feature_names_in_) == NAMES
    assert_array_equal(model.predict(lazy[NAMES]).compute(), local.predict(X[70:]))
    for call in (model.predict, lambda rows: model.partial_fit(rows, lazy["label"])):
        with pytest.raises(ValueError, match="same order"):
            call(lazy[NAMES[::-1]])


@pytest.mark.parametrize("rows", [chunked, unknown, framed])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_results_are_lazy_and_the_same_bits(rows, dtype, model_class):
    typed = X.astype(dtype)
    model = model_class().fit(X, np.array(list("wxyz"))[Y])
    expected = answers(model, typed)
    with dask.config.set(scheduler=lambda *arguments, **options: pytest.fail("it computed")):
        lazy = answers(model, rows(typed))
    model.fit(X, Y % 2)
    for name, result in dask.compute(lazy)[0].items():
        assert lazy[name].shape[1:] == expected[name].shape[1:]
        if rows is not framed:
            assert isinstance(lazy[name], da.Array) and lazy[name].dtype == result.dtype
            assert_array_equal(result, expected[name], strict=True)
            continue
        container = pd.Series if result.ndim == 1 else pd.DataFrame
        assert result.equals(container(expected[name]))
        assert np.all(lazy[name].dtypes == result.dtypes)


def through_unaligned_buffers(graph, keys, **options):
    """Compute after a journey like that to a worker, where arrays arrive at odd addresses."""
    buffers = []
    pickled = cloudpickle.dumps(dict(graph.__dask_graph__()), 5, buffers.append)
    shifted = [memoryview(bytearray(1) + buffer.raw())[1:] for buffer in buffers]
    return dask.get(pickle.loads(pickled, buffers=shifted), keys, **options)


def test_a_model_reaches_the_workers_aligned(model_class):
    model = model_class().fit(X, Y)
    with dask.config.set(scheduler=through_unaligned_buffers):
        assert_identical(dask.compute(answers(model, chunked(X)))[0], answers(model, X))
        assert model.score(chunked(X), Y, WEIGHTS) == model.score(X, Y, WEIGHTS)


def test_other_models_and_methods(tmp_path):
    model = LDA().fit(X, Y)
    model.save(tmp_path / "model", compact=True)
    lazy = load(tmp_path / "model").transform(chunked(X))
    assert_array_equal(model.reconstruct(lazy), model.reconstruct(model.transform(X)))
    two = LDA().partial_fit(X, Y > 1)
    assert_array_equal(two.decision_function(chunked(X)), two.decision_function(X))
    assert two.predict(da.zeros((0, 6))).compute().shape == (0,)


def test_a_chunk_is_not_refused_for_what_the_whole_passes():
    rows, weights, labels = X.copy(), np.ones(300), Y.astype(object)
    rows[:40, 0] *= 1e-170
    weights[41:141] = 1e-200
    labels[200:] = Y[200:].astype(float).tolist()
    whole = Scatter().update(rows, labels, weights)
    assert_same_moments(Scatter().update(chunked(rows), labels, weights), whole)
    with pytest.raises(ValueError, match="too small to square in column 0"):
        Scatter().update(chunked(X * np.r_[1e-170, np.ones(5)]), Y)


def spoiled(array, value):
    array = array.astype(float)
    array[(150, 2)[: array.ndim]] = value
    return array


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((chunked(spoiled(X, np.nan)), Y), "NaN.* in row 150, column 2"),
        ((framed(spoiled(X, np.inf)), Y), r"in row 150, column 2 \('c'\)"),
        ((framed(spoiled(X, np.inf)), framed(Y)), r"in row 30 of chunk 2, column 2 \('c'\)"),
        ((chunked(X), in_other_chunks(spoiled(Y, np.nan))), r"label \(NaN\) in row 150"),
        ((chunked(X), Y, spoiled(WEIGHTS, -1)), r"-1.0 in row 150. Give finite"),
        ((chunked(X), Y[1:]), r"\(299,\).*\(300,\)"),
        ((framed(X), framed(Y[1:])), r"\(299,\).*\(300,\)"),
        ((chunked(X), chunked(X)), "1d array"),
        ((chunked(X), framed(X)), "1d array"),
        ((chunked(X), None), "y is None"),
        ((chunked(Y), Y), "2-D"),
        ((framed(Y), Y), "2-D"),
        ((framed(X).astype({"d": "string"}), Y), r"column 3 \('d'\) has dtype"),
        ((chunked(X), 0 * Y), "at least 2 classes"),
    ],
)
def test_refusals_leave_the_model_as_it_was(arguments, message):
    model = LDA().fit(X, Y)
    before = model.coef_
    with pytest.raises(ValueError, match=message):
        model.fit(*arguments)
    assert_array_equal(model.coef_, before)


def test_refusals_outside_fitting():
    model = LDA().fit(X, Y)
    with pytest.raises(ValueError, match="expecting 6 features"):
        model.predict(chunked(X[:, :5]))
    with pytest.raises(ValueError, match="in row 150, column 2"):
        model.predict(chunked(spoiled(X, np.nan))).compute()
    with pytest.raises(ValueError, match="nothing to score"):
        model.score(chunked(X), Y, 0 * WEIGHTS)
    with pytest.raises(TypeError, match="compute"):
        cross_validate(model, chunked(X), Y)


def assert_shows_progress(capsys):
    LDA().fit(chunked(X), Y)
    assert capsys.readouterr() == ("", "")
    LDA(verbose=True).fit(chunked(X), Y)
    assert "300/300" in capsys.readouterr().err
    LDA(verbose=True).fit(framed(X), framed(Y))
    assert "300 rows" in capsys.readouterr().err


def test_progress(capsys):
    assert_shows_progress(capsys)


class TestOnACluster:
    def test_fit_and_predict_on_data_that_the_workers_hold(self, client, model_class, monkeypatch):
        rows, y = clouds(24000, 40, 3)
        lazy, labels = client.persist([da.from_array(rows, (6000, 40)), da.from_array(y, 7000)])
        received, gather = [], client.gather

        def record(*arguments, **options):
            received.append(gather(*arguments, **options))
            return received[-1]

        monkeypatch.setattr(client, "gather", record)
        model = model_class(n_threads=4).fit(lazy, labels)
        assert received and len(pickle.dumps(received)) < 4 * 8 * 40**2
        local = model_class().fit(rows, y)
        assert_same_moments(model.scatter_, local.scatter_)
        assert_close(model.decision_function(rows), local.decision_function(rows), 1e-10)
        assert_identical(dask.compute(answers(model, lazy))[0], answers(model, rows))
        assert model.score(lazy, labels) == local.score(rows, y)
        for names in client.run(lambda: [each.name for each in threading.enumerate()]).values():
            assert "lda_fast" not in names

    def test_a_lazy_result_keeps_its_persisted_rows(self, client):
        model = LDA().fit(X, Y)
        lazy = model.predict(client.persist(da.from_array(X, 100, name=False)))
        client.submit(int).result()  # by now the cluster has heard of anything that was dropped
        assert_array_equal(lazy.compute(), model.predict(X))

    def test_frames_and_faults(self, client):
        model = LDA().fit(framed(X), framed(Y, 3), WEIGHTS)
        assert_same_moments(model.scatter_, Scatter().update(X, Y, WEIGHTS))
        for verbose in (False, True):
            with pytest.raises(ValueError, match="in row 150, column 2"):
                LDA(verbose=verbose).fit(chunked(spoiled(X, np.nan)), Y)

    def test_progress(self, client, capsys):
        assert_shows_progress(capsys)

    @pytest.mark.parametrize("verbose", [False, True])
    def test_a_worker_dies_in_the_middle(self, client, tmp_path, verbose):
        marker, parent = tmp_path / "killed", os.getpid()

        def die_once(block, block_id):
            # Only once this worker has summed chunks, so that some sums die with it.
            from distributed import get_worker

            if os.getpid() != parent and not marker.exists():
                held = list(get_worker().data)
                if any(str(key).startswith(("_leaf", "_branch")) for key in held):
                    marker.touch()
                    os.kill(os.getpid(), 9)
            return block

        client.wait_for_workers(2)
        lazy = da.from_array(X, (5, 6))
        model = LDA(verbose=verbose).fit(lazy.map_blocks(die_once, meta=X[:0]), Y)
        assert marker.exists()
        assert_same_moments(model.scatter_, Scatter().update(X, Y))
        assert_array_equal(model.coef_, LDA().fit(lazy, Y).coef_)

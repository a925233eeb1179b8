"""save, load, pickle and deepcopy."""

import copy
import datetime
import decimal
import enum
import io
import json
import os
import pickle
import signal
import stat
import subprocess
import sys
import uuid
import zipfile
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from agreement import (
    SHARED_METHODS,
    answers,
    assert_close,
    assert_identical,
    assert_same_moments,
    peak_bytes,
)
from datasets import CHECKOUT, clouds, degenerate
from hypothesis import given, settings
from hypothesis import strategies as st
from models import estimates_of, fixed_pooling
from numpy.testing import assert_array_equal

from lda_fast import LDA, ModelFileError, NotFittedError, PairwiseLDA, Scatter, _kernels, load

SAVED = Path(__file__).parents[1] / "saved" / "version_1"
KINDS = sorted(file.stem for file in SAVED.glob("*.npz") if file.stem != "answers")
X, Y = clouds(120, 5, 4)
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and signals")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


@pytest.fixture
def reloaded(path):
    def save_and_load(saved, **options):
        saved.save(path, **options)
        return load(path)

    return save_and_load


def run_python(code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, check=False)


def members_of(file):
    with np.load(file, allow_pickle=False) as archive:
        return dict(archive)


def rewrite(kind, path, header=(), **changes):
    """Write a well-formed copy of a committed file, with arrays changed or, by None, removed."""
    arrays = members_of(SAVED / f"{kind}.npz")
    fields = json.loads(arrays.pop("header").item())
    for name, change in changes.items():
        arrays[name] = change(arrays[name]) if callable(change) else change
    arrays = {name: array for name, array in arrays.items() if array is not None}
    text = json.dumps(fields | {"arrays": sorted(arrays)} | dict(header))
    with open(path, "wb") as file:
        np.savez(file, header=np.array(text.encode()), **arrays)


def assert_refused(path, fault):
    with pytest.raises(ModelFileError, match=fault) as caught:
        load(path)
    assert repr(str(path)) in str(caught.value)


CASES = {
    "plain": (X, Y, {}),
    "options": (X, Y, {"priors": [1, 0, 2, 3], "costs": np.arange(16).reshape(4, 4) % 5}),
    "one prior": (X, Y, {"priors": [0, 0, 1, 0]}),
    "two classes": (X, Y % 2, {"shrinkage": np.float32(0.25)}),
    "many classes": (*clouds(300, 4, 11), {}),
    "singular": (np.c_[X, X[:, 0], Y, 0 * Y], Y, {"shrinkage": None}),
    "far apart": (X + 1e7 * (Y == 0)[:, None], Y, {}),
    **{name: (*rows_and_labels, {}) for name, rows_and_labels in degenerate().items()},
}


@pytest.mark.parametrize("case", CASES)
def test_a_loaded_model_gives_the_same_bits(model_class, case, reloaded, instruction_set):
    rows, y, parameters = CASES[case]
    if case == "one prior":  # Parameters that differ from model to model, away from their defaults.
        parameters = parameters | fixed_pooling(model_class)
        parameters["covariance"] = estimates_of(model_class)[-1]
    model = model_class(**parameters).fit(rows, y)
    loaded, compact = reloaded(model), reloaded(model, compact=True)
    unpickled = pickle.loads(pickle.dumps(model))
    assert type(loaded) is type(compact) is model_class
    for typed in (rows, rows.astype(np.float32)):
        expected = answers(model, typed)
        assert_identical(answers(loaded, typed), expected)
        assert_identical(answers(unpickled, typed), expected)
        if hasattr(model_class, "covariance_"):  # Its planes do without what distances need.
            del expected["mahalanobis"]
        assert_identical({name: getattr(compact, name)(typed) for name in expected}, expected)
    if hasattr(model, "boundary"):
        np.testing.assert_equal(compact.boundary(0, 1), model.boundary(0, 1))
    for each in (loaded, compact, unpickled):
        np.testing.assert_equal(each.get_params(), model.get_params())
    assert compact.score(rows, y) == model.score(rows, y)
    assert_close(loaded.partial_fit(rows, y).means_, model.means_)


@pytest.mark.parametrize("shape", [(120, 5, 4), (24, 200, 3)])
def test_a_loaded_model_goes_on_learning(model_class, shape, reloaded):
    rows, y = clouds(*shape)
    model = model_class().fit(rows[:18], y[:18])
    loaded = reloaded(model).partial_fit(rows[18:], y[18:])
    assert_identical(answers(loaded, rows), answers(model.partial_fit(rows[18:], y[18:]), rows))


def test_a_compact_model_says_what_it_lacks(model_class, reloaded):
    compact = reloaded(reloaded(model_class().fit(X, Y), compact=True))
    calls = [lambda: compact.partial_fit(X, Y), lambda: compact.scatter_, lambda: compact.means_]
    if hasattr(model_class, "covariance_"):
        calls += [lambda: compact.mahalanobis(X), lambda: compact.covariance_]
    for call in calls:
        with pytest.raises(NotFittedError, match="compact"):
            call()


def test_a_stream_that_cannot_be_solved_yet_keeps_its_declared_classes(model_class, path, reloaded):
    model = model_class().partial_fit(X[:1], Y[:1], classes=range(5))
    with pytest.raises(ValueError, match="at least 2 classes"):
        model.save(path, compact=True)
    assert not path.exists()
    loaded = reloaded(model)
    with pytest.raises(ValueError, match="declared"):
        loaded.partial_fit(X[:1], [7])
    for each in (model, loaded):
        each.partial_fit(X[1:], Y[1:])
    assert_identical(answers(reloaded(loaded), X), answers(model, X))


def test_priors_for_classes_still_to_come_and_an_empty_batch(reloaded):
    for n_rows in (0, 2):
        model = LDA(priors=[1, 2, 3, 4]).partial_fit(X[:n_rows], Y[:n_rows])
        assert_close(reloaded(model).partial_fit(X, Y).priors_, [0.1, 0.2, 0.3, 0.4])


@pytest.mark.parametrize("compact", [False, True])
def test_imported_weights(compact, reloaded):
    model = LDA.from_weights(X[:3], [0.5, -np.inf, 1], ["c", "a", "b"])
    loaded = reloaded(model, compact=compact)
    for name in SHARED_METHODS:
        assert_array_equal(getattr(loaded, name)(X), getattr(model, name)(X), strict=True)


def test_current_parameters_and_fitted_settings_both_survive(reloaded):
    model = LDA(2, rank=1, shrinkage=0.5, n_threads=np.int64(1)).fit(X, Y)
    model.set_params(n_components=3, rank=None, priors=pd.Series([1, 2, 3, 4]), shrinkage="oas")
    loaded = reloaded(model)
    assert_identical(answers(loaded, X), answers(model, X))
    assert_identical(answers(loaded.fit(X, Y), X), answers(model.fit(X, Y), X))


def test_feature_names_survive(model_class, reloaded):
    frame = pd.DataFrame(X, columns=["a", "ß", "", "d\0", "e"])
    loaded = reloaded(model_class().fit(frame, Y), compact=True)
    assert list(loaded.feature_names_in_) == list(frame.columns)
    with pytest.raises(ValueError, match="same order"):
        loaded.predict(frame.iloc[:, ::-1])


@pytest.mark.parametrize(
    "labels",
    [
        *(np.array([0, 1], dtype) for dtype in ("?", "i1", "u8", "f2", "f4", "g", "m8[s]")),
        np.array(["", "größe"]),
        np.array([b"a", b"\xff"]),
        np.array(["2020-01", "2021-01"], "M8[M]"),
        *(
            np.array(pair, dtype=object)
            for pair in (
                ["a", "a\0"],
                [np.str_("a"), "\udc80"],
                [b"a", b"a\0"],
                [-1, 10**30],
                [datetime.date(2020, 1, day) for day in (1, 2)],
                [datetime.time(1), datetime.time(2, 3, 4, 5)],
                [datetime.datetime(2020, 1, day, tzinfo=datetime.UTC) for day in (1, 2)],
                [decimal.Decimal("0.10"), decimal.Decimal("2")],
                [uuid.UUID(int=1), uuid.UUID(int=2)],
            )
        ),
    ],
    ids=lambda labels: f"{labels.dtype}-{type(labels[1]).__name__}",
)
def test_labels_come_back_exactly(labels, reloaded):
    model = LDA().fit(X, labels[Y % 2])
    loaded = reloaded(model)
    assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
    assert len(loaded.partial_fit(X, labels[Y % 2]).classes_) == 2


def test_what_a_file_cannot_hold_is_refused_before_writing(path):
    colours = np.array(list(enum.StrEnum("Colour", "red green")), dtype=object)
    with pytest.raises(ValueError, match=r"labels of type .*Colour.*pickle"):
        LDA().fit(X, colours[Y % 2]).save(path)
    with pytest.raises(ValueError, match="Cannot save priors="):
        LDA().fit(X, Y).set_params(priors={0, 1}).save(path)
    with pytest.raises(NotFittedError):
        LDA().save(path)
    assert not list(path.parent.iterdir())


@pytest.mark.parametrize("per_class", [False, True])
@pytest.mark.parametrize("shape", [(120, 5, 4), (24, 200, 3)])
def test_a_scatter_survives_and_still_adds(per_class, shape, reloaded):
    rows, y = clouds(*shape)
    scatter = reloaded(Scatter(per_class=per_class, n_threads=1))
    assert (scatter.per_class, scatter.n_threads) == (per_class, 1)
    scatter = 0.5 * scatter.update(rows[:9], y[:9]).update(rows[9:], y[9:])
    assert_same_moments(reloaded(scatter), scatter, 0)
    assert_same_moments(reloaded(scatter) + scatter, scatter + scatter, 0)
    assert_same_moments(reloaded(0 * scatter) + scatter, scatter)


def test_only_the_upper_triangle_is_written(path):
    scatter = Scatter().update(X, Y)
    scatter.save(path)
    assert_array_equal(members_of(path)["scatter.triangles"][0], scatter.within[np.triu_indices(5)])


def through_mapped_file(saved, path):
    joblib.dump(saved, path)
    return joblib.load(path, mmap_mode="r")


def through_unaligned_buffers(saved, path):
    """As Dask and Ray send arrays: beside the pickle, at any offset in what was received."""
    buffers = []
    pickled = pickle.dumps(saved, 5, buffer_callback=buffers.append)
    return pickle.loads(pickled, buffers=[memoryview(b" " + each.raw())[1:] for each in buffers])


@pytest.mark.parametrize(
    "duplicate",
    [
        lambda saved, path: copy.deepcopy(saved),
        lambda saved, path: pickle.loads(pickle.dumps(saved)),
        through_mapped_file,
        through_unaligned_buffers,
    ],
)
def test_copies_are_equal_and_independent(model_class, duplicate, path):
    model = model_class().partial_fit(X[:60], Y[:60]).partial_fit(X[60:], Y[60:])
    unsolved = duplicate(model, path.with_name("unsolved"))
    expected = answers(model, X)
    for twin in (unsolved, duplicate(model, path)):
        assert_identical(answers(twin, X), expected)
        twin.partial_fit(X + 1, Y).predict(X)
    assert_identical(answers(model, X), expected)
    assert_same_moments(duplicate(model.scatter_, path.with_name("sums")), model.scatter_, 0)


def test_pickles_and_files_cross_instruction_sets(model_class, instruction_set, path):
    model = model_class().fit(X, Y)
    expected, pickled = answers(model, X), pickle.dumps(model)
    model.save(path)
    for other in _kernels.available():
        _kernels.use(other)
        for twin in (pickle.loads(pickled), load(path)):
            for name, result in answers(twin, X).items():
                assert_close(result, expected[name], name=name)


def test_loading_and_predicting_import_numpy_alone():
    code = """if True:
        import sys
        import numpy
        before = set(sys.modules)
        import lda_fast
        for path in sys.argv[1:]:
            model = lda_fast.load(path)
            for method in ("predict", "predict_proba", "decision_function", "transform"):
                getattr(model, method, len)(numpy.zeros((1, 3)))
        packages = {name.partition(".")[0] for name in sys.modules.keys() - before}
        print(*(name for name in packages - sys.stdlib_module_names if "cython" not in name))
    """
    models = ("lda", "lda_compact", "pairwise", "pairwise_compact")
    result = run_python(code, *(SAVED / f"{name}.npz" for name in models))
    assert set(result.stdout.split()) - {"numpy"} == {"lda_fast"}, result.stderr


@posix
def test_the_path_and_its_permissions(path):
    model, link = LDA().fit(X, Y), path.with_name("link")
    previous = os.umask(0o027)
    try:
        model.save(str(path))
        assert stat.S_IMODE(path.stat().st_mode) == 0o640
        path.chmod(0o604)
        link.symlink_to(path)
        model.scatter_.save(link)
    finally:
        os.umask(previous)
    assert link.is_symlink() and isinstance(load(path), Scatter)
    assert stat.S_IMODE(path.stat().st_mode) == 0o604
    assert sorted(os.listdir(path.parent)) == ["link", "model"]


def test_paths_that_cannot_be_used(path):
    model = LDA().fit(X, Y)
    with pytest.raises(FileNotFoundError) as caught:
        model.save(path / "inside")
    assert caught.value.filename == str(path / "inside")
    with pytest.raises(IsADirectoryError):
        model.save(path.parent)
    with pytest.raises(FileNotFoundError):
        load(path)


@pytest.mark.parametrize("error", [OSError(28, "No space left"), KeyboardInterrupt()])
@pytest.mark.parametrize("step", ["numpy.savez", "os.fsync", "os.replace"])
def test_a_failed_save_leaves_the_old_file_and_nothing_else(step, error, path, monkeypatch):
    def fail(*arguments, **options):
        raise error

    path.write_bytes(b"old")
    monkeypatch.setattr(step, fail)
    with pytest.raises(type(error)):
        LDA().fit(X, Y).save(path)
    assert os.listdir(path.parent) == ["model"] and path.read_bytes() == b"old"


@posix
@pytest.mark.parametrize(
    ("step", "calls", "survivor"),
    [("write_array", 3, Scatter), ("fsync", 1, Scatter), ("replace", 1, PairwiseLDA)],
)
def test_a_process_killed_while_saving_leaves_a_whole_file(step, calls, survivor, path):
    code = """if True:
        import os, signal, sys
        import lda_fast
        source, path, step, calls = sys.argv[1:]
        model, left = lda_fast.load(source), [None] * int(calls)

        def die_after_step(frame, event, function):
            names = {"return": frame.f_code.co_name, "c_return": getattr(function, "__name__", "")}
            if names.get(event) == step and (step != "replace" or function is os.replace):
                left.pop()
                if not left:
                    os.kill(os.getpid(), signal.SIGKILL)

        sys.setprofile(die_after_step)
        model.save(path)
    """
    Scatter().update(X, Y).save(path)
    result = run_python(code, SAVED / "pairwise.npz", path, step, calls)
    assert result.returncode == -signal.SIGKILL, result.stderr
    assert type(load(path)) is survivor


@pytest.mark.parametrize(
    ("kind", "header", "changes", "fault"),
    [
        ("lda", {"version": 4}, {}, "version 4.*upgrade"),
        ("lda", {"format": "other"}, {}, "not that of an lda_fast file"),
        ("lda", {"kind": "Forest"}, {}, "Forest"),
        ("lda", {"arrays": []}, {}, "differ"),
        ("lda", {"feature_names": ["a"]}, {}, "feature names"),
        ("lda", {"labels": {"type": "os.getcwd", "texts": []}}, {}, "labels cannot be read"),
        ("lda", {}, {"settings.costs": np.ones((2, 2))}, "costs has shape"),
        ("lda", {}, {"solution.bias": np.zeros(8)}, "not -inf"),
        ("lda", {}, {"solution.priors": lambda priors: 2 * priors}, "sums to"),
        ("lda", {}, {"scatter.counts": np.zeros(8)}, "without rows"),
        ("lda", {}, {"extra": np.zeros(1)}, "do not belong"),
        ("lda", {}, {"scatter.shift": np.array([{}])}, "pickled"),
        ("pairwise", {"n_features": 2**31 - 1}, {}, "should have shape"),
        ("pairwise", {"per_class": False}, {"scatter.triangles": lambda all: all[:1]}, "pooled"),
        ("pairwise", {}, {"classes": np.arange(8)[::-1]}, "sorted"),
        ("pairwise", {}, {"classes": np.zeros(8, int)}, "distinct"),
        ("pairwise", {}, {"classes": np.arange(8) / 2}, "valid labels"),
        ("pairwise", {}, {"classes": np.arange(2**30, 2**30 + 8, dtype="u4").view("U1")}, "valid"),
        ("scatter_pooled", {}, {"scatter.counts": np.negative}, "counts contains -8"),
        ("scatter_pooled", {}, {"scatter.triangles": np.negative}, "diagonal"),
        ("scatter_pooled", {}, {"scatter.shift": lambda shift: 1e200 * shift}, "too large"),
        ("scatter_factored", {}, {"scatter.owners": lambda owners: owners + 1}, "contains 2"),
        ("scatter_factored", {}, {"scatter.owners": lambda owners: owners - 1}, "contains -1"),
    ],
)
def test_inconsistent_files_are_refused(kind, header, changes, fault, path):
    rewrite(kind, path, header, **changes)
    assert_refused(path, fault)


@pytest.mark.parametrize("kind", ["lda_compact", "pairwise", "scatter_factored"])
def test_every_array_is_checked(kind, path):
    for name, array in members_of(SAVED / f"{kind}.npz").items():
        # Parameters are judged by the next fit, as they are after set_params.
        if name == "header" or name.startswith("parameters."):
            continue
        wrong = [None, array[None], np.append(array, 0), np.full(array.shape, np.nan)]
        for change in wrong + [array.astype(np.float32)] * (name != "classes"):
            rewrite(kind, path, **{name: change})
            assert_refused(path, None)


def test_other_byte_orders_and_layouts_are_read(path):
    rewrite("pairwise", path, **{"solution.weights": lambda w: np.asfortranarray(w, ">f8")})
    assert_array_equal(load(path).margins(X[:, :3]), load(SAVED / "pairwise.npz").margins(X[:, :3]))


def test_foreign_files_are_refused(path):
    path.write_bytes(pickle.dumps(LDA().fit(X, Y)))
    assert_refused(path, "pickle")
    path.write_bytes(b"")
    assert_refused(path, "cut short")
    assert_refused(SAVED / "answers.npz", "no header")
    with open(path, "wb") as file:
        np.savez_compressed(file, **members_of(SAVED / "lda.npz"))
    assert_refused(path, "compressed")


def test_a_claimed_shape_is_not_allocated(path):
    claim = io.BytesIO()
    description = {"descr": "<f8", "fortran_order": False, "shape": (10**8,)}
    np.lib.format.write_array_header_1_0(claim, description)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("header.npy", claim.getvalue())
    assert peak_bytes(lambda: assert_refused(path, "claims shape")) < 1e6


@settings(max_examples=500)
@given(kind=st.sampled_from(KINDS), data=st.data())
def test_a_damaged_file_is_refused_or_gives_the_same_object(kind, data, path):
    content = bytearray((SAVED / f"{kind}.npz").read_bytes())
    # Half of the damage goes to the directory at the end, which no checksum covers.
    directory = content.index(b"PK\x01\x02")
    places = st.integers(0, len(content) - 1) | st.integers(directory, len(content) - 1)
    for place in data.draw(st.lists(places, min_size=1, max_size=3)):
        new = data.draw(st.binary(max_size=4))
        content[place : place + data.draw(st.sampled_from([len(new)] * 4 + [0, 1, 10**6]))] = new
    path.write_bytes(content)
    try:
        loaded = load(path)
    except ModelFileError:
        return
    loaded.save(path)
    load(SAVED / f"{kind}.npz").save(sound := path.with_name("sound"))
    assert_identical(members_of(path), members_of(sound))


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=3)
    | st.just(10**400),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)


@settings(max_examples=300)
@given(kind=st.sampled_from(KINDS), data=st.data(), value=JSON)
def test_any_header_loads_or_raises_our_error(kind, data, value, path):
    header = json.loads(members_of(SAVED / f"{kind}.npz")["header"].item())
    groups = [header, *(field for field in header.values() if isinstance(field, dict))]
    group = data.draw(st.sampled_from(groups))
    group[data.draw(st.sampled_from(sorted(group)))] = value
    rewrite(kind, path, header)
    try:
        load(path)
    except ModelFileError as error:
        assert path.name in str(error)

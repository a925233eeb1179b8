"""Files and pickles hold no training row, and pickles name nothing private."""

import io
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest
from agreement import assert_close
from datasets import clouds
from models import MODELS

from lda_fast import LDA, NotFittedError, PairwiseLDA, Scatter, cross_validate, load

SAVED = Path(__file__).parents[1] / "saved"


def stored_arrays(saved):
    saved.save(file := io.BytesIO())
    file.seek(0)
    buffers = []
    pickle.dumps(saved, 5, buffer_callback=buffers.append)
    return [*np.load(file).values(), *map(np.asarray, buffers)]


def closest_cosine(saved, X, y):
    """Between any stored vector and any row: as it was given, or less its class's mean."""
    means = {label: X[y == label].mean(axis=0) for label in set(y)}
    known = np.r_[X, X - [means[label] for label in y]]
    wide = [each for each in stored_arrays(saved) if each.shape[-1:] == X.shape[1:]]
    vectors = np.vstack([each.reshape(-1, X.shape[1]) for each in wide if each.dtype == float])
    unit = [rows / (np.linalg.norm(rows, axis=1)[:, None] + 1e-300) for rows in (known, vectors)]
    return np.abs(unit[0] @ unit[1].T).max()


def in_pieces(scatter, X, y):
    for start in range(0, len(y), 7):
        scatter = 0.9 * scatter.update(X[start : start + 7], y[start : start + 7])
    return scatter


@pytest.mark.parametrize("shape", [(400, 30, 4), (40, 300, 4), (300, 128, 12)])
@pytest.mark.parametrize(
    "train",
    [
        *(lambda X, y, kind=kind: kind().fit(X, y) for kind in MODELS),
        lambda X, y: LDA().partial_fit(X[y == 0], y[y == 0]),
        lambda X, y: PairwiseLDA().partial_fit(X, y),
        lambda X, y: Scatter().update(X, y, 1.0 + y),
        lambda X, y: in_pieces(Scatter(per_class=True), X, y),
    ],
)
def test_no_row_is_stored(shape, train):
    X, y = np.random.default_rng(1).normal(size=shape[:2]), np.arange(shape[0]) % shape[2]
    assert closest_cosine(train(X, y), X, y) < 0.99


@pytest.mark.parametrize("per_class", [False, True])
def test_a_stored_factor_depends_on_the_scatter_alone(per_class):
    X, y = clouds(30, 200, 3)
    order = np.random.default_rng(0).permutation(30)
    first = Scatter(per_class=per_class).update(X, y)
    second = Scatter(per_class=per_class).update(X[order[:9]], y[order[:9]])
    second = (1 * second).update(X[order[9:]], y[order[9:]])
    factors = []
    for scatter in (first, second):
        scatter.save(file := io.BytesIO())
        factors.append(np.load(io.BytesIO(file.getvalue()))["scatter.factor"])
    assert factors[0].shape == (27, 200)
    assert_close(*factors)


def test_a_stored_factor_keeps_the_digits_of_every_unit():
    X, y = clouds(30, 200, 3)
    units = np.logspace(-60, 60, 200)
    X[:, 5] = 7
    expected = Scatter().update(X, y).within
    copy = pickle.loads(pickle.dumps(Scatter().update(X * units, y)))
    assert_close(copy.within / units / units[:, None], expected, 1e-12)
    assert not copy.within[5].any()


def test_an_old_file_loses_its_rows_when_saved_again():
    with np.load(SAVED / "version_1" / "answers.npz") as old:
        X, y = old["wide"], old["y"][:6] % 2
    loaded = load(SAVED / "version_1" / "scatter_factored.npz")
    known = np.r_[X, X - np.array([X[y == label].mean(axis=0) for label in (0, 1)])[y]]
    for array in stored_arrays(loaded):
        if array.ndim == 2:
            assert np.abs(np.abs(array[:, None]) - np.abs(known)).max(axis=2).min() > 1e-3


def names_in(pickled):
    return {word for _, word, _ in pickletools.genops(pickled) if str(word).startswith("lda_fast")}


def test_a_pickle_names_only_public_classes():
    X, y = clouds(60, 3, 3)
    model = LDA(priors={0: 1, 1: 2, 2: 3}).fit(X, y)
    model.transform(X)
    with pytest.raises(NotFittedError) as caught:
        LDA().predict(X)
    caught.value.__traceback__ = None  # once Dask has loaded tblib, that would be pickled too
    values = [
        model,
        model.scatter_,
        model.summary(),
        *(kind().partial_fit(X, y) for kind in MODELS),
    ]
    assert names_in(pickle.dumps([*values, cross_validate(model, X, y), caught.value])) == {
        "lda_fast"
    }


@pytest.mark.parametrize("file", sorted(SAVED.glob("pickles_*/*.pickle")), ids=lambda f: f.stem)
@pytest.mark.filterwarnings("ignore:Trying to unpickle")
def test_an_old_pickle_is_written_again_as_a_new_one(file):
    names = names_in(pickle.dumps(pickle.loads(file.read_bytes())))
    assert names in ({"lda_fast"}, {"lda_fast.sklearn"})


def test_a_pickle_of_a_newer_version_is_refused():
    attributes = LDA().fit(*clouds(60, 3, 3)).__getstate__()
    attributes["_state"]["version"] += 1
    with pytest.raises(ValueError, match=r"Cannot unpickle this LDA.*upgrade"):
        LDA().__setstate__(attributes)

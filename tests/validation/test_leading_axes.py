"""cross_validate with leading axes, against separate calls, scikit-learn and MNE."""

import itertools
import signal

import numpy as np
import pandas as pd
import pytest
from agreement import peak_bytes
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    RepeatedKFold,
    ShuffleSplit,
    StratifiedKFold,
    permutation_test_score,
)

import lda_fast.sklearn
from lda_fast import LDA, QDA, PairwiseLDA, cross_validate
from lda_fast._validation import side_by_side
from lda_fast._validation.trials import Trials

NAMES = ["accuracy", "balanced_accuracy", "roc_auc", "neg_log_loss"]


def recording(n=60, d=5, n_times=4, k=2, seed=0):
    """Epochs as MNE holds them, (n, d, times), and their labels."""
    generator = np.random.default_rng(seed)
    y = generator.permutation(np.arange(n) % k)
    return generator.normal(size=(n, d, n_times)) + generator.normal(size=(k, d, n_times))[y] / 2, y


def permutations(y, count):
    return np.random.default_rng(1).permuted(np.tile(y, (count, 1)), axis=1)


EPOCHS, Y = recording()
X = EPOCHS.transpose(2, 0, 1)
ONE_BY_ONE = Trials.scores


@pytest.fixture
def alone(monkeypatch):
    """A list that gains an item for each model that the kernel leaves to Python."""
    calls = []
    monkeypatch.setattr(Trials, "scores", lambda *all: calls.append(1) or ONE_BY_ONE(*all))
    return calls


def without_the_kernel(*arguments, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(side_by_side, "LONGEST_MODEL_SECONDS", 0)
        patch.setattr(Trials, "scores", ONE_BY_ONE)
        return cross_validate(*arguments, **options)


def assert_equals_separate_calls(model, rows, y, tolerance=1e-9, **options):
    result = cross_validate(model, rows, y, **options)
    vectors = {"y": y} | {name: options.pop(name, None) for name in ("sample_weight", "groups")}
    vectors = {name: value for name, value in vectors.items() if value is not None}
    shape = np.broadcast_shapes(rows.shape[:-2], *(each.shape[:-1] for each in vectors.values()))
    assert result.best_shrinkage.shape == shape
    for index in np.ndindex(shape):
        own = {
            name: np.broadcast_to(value, shape + value.shape[-1:])[index]
            for name, value in vectors.items()
        }
        matrix = np.broadcast_to(rows, shape + rows.shape[-2:])[index]
        expected = without_the_kernel(model, matrix, **own, **options)
        assert result.scores[index].shape == expected.scores.shape
        assert_allclose(result.scores[index], expected.scores, tolerance, tolerance)
        best = np.unravel_index(result.mean_scores[index].argmax(), expected.scores.shape[:-1])
        assert result.best_shrinkage[index] == result.shrinkage[best[-1]]
        if result.pooling is not None:
            assert result.best_pooling[index] == result.pooling[best[0]]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 2**32))
def test_stacked_scores_equal_separate_calls(seed):
    generator = np.random.default_rng(seed)

    def any_of(*choices):
        return choices[generator.integers(len(choices))]

    scoring, n, d = any_of(*NAMES), any_of(90, 150, 300), any_of(1, 3, 17, 40)
    k = 2 if scoring == "roc_auc" else any_of(2, 3, 6)
    of_rows, of_y = any_of(((3,), ()), ((), (3,)), ((2, 1), (2,)), ((2,), (2, 1)), ((3,), (3,)))
    y = generator.permuted(np.broadcast_to(np.arange(n) % k, (*of_y, n)), axis=-1)
    first_y = y.reshape(-1, n)[0]
    rows = 20 * generator.normal(size=(*of_rows, n, d)) + 10 * first_y[:, None]
    if d > 1:  # in the first model only: a constant, separating, repeated or nearly constant one
        first = rows.reshape(-1, n, d)[0]
        first[:, 0] = any_of(first[:, 0], 7, 9 * first_y, first[:, 1], np.arange(n) == 5)
    dtype = any_of(np.float64, np.float64, np.int16, np.float32, ">f8")
    rows = (rows + (any_of(0, 1e9) if dtype is np.float64 else 0)).astype(dtype)
    rows = any_of(rows, np.asfortranarray(rows), rows.repeat(2, axis=-1)[..., ::-2])
    if dtype is np.float32:  # a single call rounds its results, which may make or break a tie
        scoring = "neg_log_loss"
    model = LDA(
        priors=any_of(None, "uniform", 1.0 + np.arange(k)),
        costs=any_of(None, generator.uniform(1, 2, (k, k)) * (1 - np.eye(k))),
        covariance=any_of("pooled", "mle", "total"),
        shrink_to=any_of("diagonal", "identity"),
        rank=any_of(None, None, None, 1),
    )
    cv, groups = any_of(
        (3, None),
        (3, np.arange(n) % 7),
        (StratifiedKFold(3, shuffle=True, random_state=0), None),
        (RepeatedKFold(n_splits=2, n_repeats=2, random_state=0), None),
        (GroupKFold(2), generator.integers(0, 5, (*of_rows, n))),
        (ShuffleSplit(2, train_size=0.6, test_size=0.3, random_state=0), None),
        (list(generator.integers(0, n, (2, 2, n))), None),
    )
    weights = generator.uniform(0.1, 3, (*any_of((), of_rows, of_y), n)) * (np.arange(n) % 11 > 0)
    assert_equals_separate_calls(
        model,
        rows,
        any_of(y, np.array(list("fedcba"))[y]),
        1e-4 if dtype is np.float32 else 1e-7,
        cv=cv,
        groups=groups,
        scoring=scoring,
        shrinkage=any_of(None, [0.2], [None, "oas", "auto", 1]),
        sample_weight=any_of(None, weights),
    )


@pytest.mark.parametrize("scoring", NAMES)
def test_only_singular_models_leave_the_kernel(scoring, alone):
    rows = X.copy()
    rows[2, :, 0] = rows[2, :, 1]
    rows[1, :, 0], rows[3, :, 0] = 5, np.arange(60) == 7
    assert_equals_separate_calls(LDA(shrinkage=None), rows, Y, scoring=scoring)
    assert len(alone) == 1


@pytest.mark.parametrize("change", ["offset", "outlier", "heavy"])
def test_subtracting_the_test_rows_loses_no_digits(change, alone):
    rows, weights = X.copy(), np.ones(60)
    if change == "offset":
        rows += 1e12
    elif change == "outlier":
        rows[:, 0, 0] = 1e9
    else:
        weights[(Y == 0) & (np.arange(60) >= 10)] = 1e-13
    model, folds = LDA(shrinkage=0.1, priors="uniform"), [(np.r_[10:60], np.r_[1:10])]
    # The first shares its sums with these.
    folds += [(np.r_[0:50], np.r_[50:60]), (np.r_[0:40, 50:60], np.r_[40:50])]
    options = {"cv": folds, "scoring": "neg_log_loss", "sample_weight": weights}
    assert_equals_separate_calls(model, rows, Y, **options)
    assert not alone


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (QDA(), {"pooling": [1, 0.2], "shrinkage": [0.9, None, 0.3], "scoring": "neg_log_loss"}),
        (PairwiseLDA(), {"scoring": "roc_auc"}),
        (LDA(), {"scoring": lambda y, margins: margins[0], "cv": [(np.r_[9:60], [5, 2])]}),
        (LDA(), {"cv": [(np.r_[9:60, [20] * 256], np.r_[0:9, [1] * 256])]}),
        (LDA(priors=[0, 1]), {"scoring": "neg_log_loss"}),
    ],
)
def test_other_models_and_scores_take_leading_axes_too(model, options):
    assert_equals_separate_calls(model, X[:2, None], permutations(Y, 2), **options)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int16])
@pytest.mark.parametrize("times", [np.s_[:], np.s_[::-2]])
def test_each_of_many_neighbouring_times_gets_its_own_rows(dtype, times, alone):
    epochs, y = recording(130, 3, 21)
    rows, y = (100 * epochs).astype(dtype).transpose(2, 0, 1)[times], permutations(y, 2)[:, None]
    expected = cross_validate(LDA(), np.ascontiguousarray(rows), y, scoring="neg_log_loss").scores
    assert_array_equal(cross_validate(LDA(), rows, y, scoring="neg_log_loss").scores, expected)
    assert not alone


def test_more_folds_than_are_summed_at_once(alone):
    epochs, y = recording(46, 160, 2)
    options = {"cv": 23, "scoring": "neg_log_loss"}
    assert_equals_separate_calls(LDA(shrinkage=0.5), epochs.transpose(2, 0, 1), y, **options)
    assert not alone


def test_each_y_keeps_its_own_classes():
    y = np.array([Y, Y + 1, 5 * Y])
    assert_equals_separate_calls(LDA(priors=[1, 3]), X[0], y, scoring="roc_auc")
    assert_equals_separate_calls(LDA(), X[0], y, scoring="neg_log_loss", groups=np.arange(60) % 7)


@pytest.mark.parametrize(
    "contain",
    [list, np.ndarray.tolist, lambda rows: [*map(pd.DataFrame, rows)], np.ma.array, np.float16],
)
def test_any_container_of_tables(contain, alone):
    rows = X.astype(np.float16).astype(float)
    options = {"scoring": "neg_log_loss"}
    expected = cross_validate(LDA(), rows, Y, **options).scores
    actual = cross_validate(LDA(), contain(rows), pd.Series(Y), **options).scores
    assert_allclose(actual, expected, 1e-12)
    assert not alone


@pytest.mark.parametrize("contain", [pd.DataFrame, sparse.csr_array])
def test_any_container_with_many_y(contain):
    y = permutations(Y, 3)
    expected = cross_validate(LDA(), X[0], y).scores
    for cv in (5, StratifiedKFold(5)):
        actual = cross_validate(LDA(), contain(X[0]), y.tolist(), cv=cv).scores
        assert_array_equal(actual, expected)


@pytest.mark.parametrize("scoring", NAMES)
def test_scores_equal_those_of_mne(scoring):
    decoding = pytest.importorskip("mne.decoding")
    sliding = decoding.SlidingEstimator(lda_fast.sklearn.LDA(shrinkage=0.1), scoring, verbose=False)
    cv = StratifiedKFold(3, shuffle=True, random_state=0)
    expected = decoding.cross_val_multiscore(sliding, EPOCHS, Y, cv=cv, verbose=False)
    actual = cross_validate(LDA(shrinkage=0.1), X, Y, cv=cv, scoring=scoring).scores
    assert_allclose(actual[:, 0].T, expected, 1e-9)


def test_each_y_is_stratified_as_in_a_permutation_test():
    y = np.arange(60) % 3 > 0
    expected = permutation_test_score(
        lda_fast.sklearn.LDA(), X[0], y, cv=4, n_permutations=5, random_state=3
    )[1]
    generator = np.random.RandomState(3)
    shuffled = [y[generator.permutation(60)] for _ in range(5)]
    assert_allclose(cross_validate(LDA(), X[0], shuffled, cv=4).scores.mean(axis=(1, 2)), expected)


def test_one_y_is_split_once_and_a_generator_serves_every_y():
    same, weights = np.broadcast_to(X[0], X.shape), np.ones((4, 60))
    options = {"scoring": "neg_log_loss", "sample_weight": weights}
    for y, cv in ((Y, KFold(3, shuffle=True)), ([Y] * 4, KFold(3).split(Y))):
        scores = cross_validate(LDA(), same, y, cv=cv, **options).scores
        assert (scores == scores[0]).all()


def test_threads_and_rounds_change_nothing(monkeypatch):
    epochs, y = recording(100, 30, 3, k=3)
    rows, y = epochs.transpose(2, 0, 1)[:, None], permutations(y, 70)
    first, *others = (
        cross_validate(LDA(n_threads=count), rows, y, scoring="neg_log_loss").scores
        for count in (1, 2, 5)
    )
    others.append(cross_validate(LDA(), rows, y[::-1], scoring="neg_log_loss").scores[:, ::-1])
    for other in others:
        assert_array_equal(other, first)


def spoiled(array, index, value):
    array = array.astype(float)
    array[index] = value
    return array


@pytest.mark.parametrize(
    ("rows", "y", "options", "message"),
    [
        (spoiled(X, (2, 17, 3), np.nan), Y, {}, r"index \[2\].*row 17, column 3"),
        (list(spoiled(X, (1, 9, 0), np.inf)), Y, {}, r"index \[1\].*row 9, column 0"),
        ([X[0], X[1, :50]], Y, {}, r"index \[1\].*60 and of 50 rows"),
        (X[0], spoiled(permutations(Y, 99), (70, 4), np.nan), {}, r"row 4 of y\[70\]"),
        (X[:, None], np.array([Y, 0 * Y]), {}, r"index \[0, 1\].*fold 0.*at least 2 classes"),
        (
            X,
            Y,
            {"sample_weight": spoiled(np.ones((4, 60)), (3, 8), -1)},
            r"row 8 of sample_weight\[3\]",
        ),
        (
            X[0],
            np.array([Y, np.arange(60) < 4]),
            {"scoring": "roc_auc", "cv": [(np.r_[0:50], np.r_[50:60])]},
            r"index \[1\].*nothing to score in any fold",
        ),
        (X, Y, {"sample_weight": np.tri(4, 60, 4)[::-1], "cv": 6}, r"index \[3\].*weight, 5"),
        (X, np.arange(60) % 3, {"scoring": "roc_auc"}, "two classes"),
        (
            X[0],
            Y,
            {"cv": LeaveOneGroupOut(), "groups": np.arange(60) % [[3], [4]]},
            r"index \[1\].*4 folds here, but 3",
        ),
        (X, permutations(Y, 3), {}, r"\(4,\) for X, \(3,\) for y"),
        (EPOCHS, Y, {}, "moveaxis"),
        (X[0], permutations(Y, 3).T, {}, r"y\.T"),
        (X[:0], Y, {}, "no model"),
        (X, Y, {"cv": 0}, "cv is 0"),
        (X, Y, {"cv": 10**12}, "cv is 1000"),
    ],
)
def test_a_refusal_names_the_model(rows, y, options, message):
    with pytest.raises(ValueError, match=message):
        cross_validate(LDA(), rows, y, **options)


def test_a_row_that_no_fold_uses_may_hold_anything(alone):
    folds = [(np.r_[10:60], np.r_[1:10])]
    assert_equals_separate_calls(LDA(), spoiled(X, (2, 0, 0), np.nan), Y, cv=folds)
    assert not alone


def test_memory_does_not_grow_with_the_stack():
    epochs, y = recording(200, 8, 500)
    many = permutations(y, 2000)
    cross_validate(LDA(), X, Y)  # imports
    few, more = (
        peak_bytes(lambda y=y: cross_validate(LDA(), epochs[..., 0], y)) for y in (many[:200], many)
    )
    assert more - few < 1800 * 3 * 5 * 8
    assert peak_bytes(lambda: cross_validate(LDA(), epochs.transpose(2, 0, 1), y)) < 1e6


def test_progress_counts_models(capsys):
    rows = X.copy()
    rows[2, :, 0] = rows[2, :, 1]
    cross_validate(LDA(verbose=True), rows[:, None], permutations(Y, 100), cv=2)
    assert "400/400" in capsys.readouterr().err


def test_ctrl_c_ends_a_long_call(monkeypatch):
    rounds, counter, lengths = side_by_side.rounds, itertools.count(), []

    def interrupted(*arguments):
        for span in rounds(*arguments):
            if next(counter) == 1:
                signal.raise_signal(signal.SIGINT)
            lengths.append(len(span))
            yield span

    monkeypatch.setattr(side_by_side, "rounds", interrupted)
    with pytest.raises(KeyboardInterrupt):
        cross_validate(LDA(n_threads=2), np.broadcast_to(X[0], (10**5, 60, 5)), Y, cv=60)
    assert next(counter) == 2 and max(lengths) < 10**4

"""cross_validate, against refitting."""

import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest
from agreement import assert_close, peak_bytes
from datasets import clouds
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.model_selection import (
    LeaveOneOut,
    RepeatedKFold,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
)

from lda_fast import LDA, PairwiseLDA, cross_validate, leave_one_out
from lda_fast._runtime.blas import lapack

pytestmark = pytest.mark.usefixtures("way")
X, Y = clouds(150, 6, 4)
AMOUNTS = [None, 0.3, "oas", "auto", "if_needed", 1]
_generator = np.random.default_rng(0)
SPLITS = {
    "stratified": list(StratifiedKFold(4).split(X, Y)),
    "repeated": list(RepeatedKFold(n_splits=3, n_repeats=2, random_state=0).split(X)),
    "overlapping": list(ShuffleSplit(7, train_size=0.6, test_size=0.2, random_state=0).split(X)),
    "growing": list(TimeSeriesSplit(3).split(X)),
    "bootstrap": [_generator.integers(-150, 150, (2, 150)) for _ in range(4)],
    "rows twice": [(np.r_[0:100, 0:40], np.r_[149:90:-1]), (np.r_[0:150, 0:150], [3, 3, 1])],
    "masks": [(np.arange(150) % 3 > 0, np.arange(150) % 3 == 0)],
    "a class unseen": [(np.flatnonzero(Y != 2), np.arange(150))],
}


def assert_equals_refitting(model, rows, y, cv, pairs, weights=None, given=None):
    """Compare accuracies, and the labels and decision values that `scoring` is given."""
    options = {"cv": cv, "shrinkage": AMOUNTS, "sample_weight": weights}
    given, calls = rows if given is None else given, []
    result = cross_validate(model, given, y, **options)
    cross_validate(model, given, y, scoring=lambda *both: calls.append(both) or 0, **options)
    assert result.scores.shape == (len(AMOUNTS), len(pairs))
    for fold, (train, test) in enumerate(pairs):
        for position, amount in enumerate(AMOUNTS):
            refit = type(model)(**model.get_params() | {"shrinkage": amount})
            refit.fit(rows[train], y[train], None if weights is None else weights[train])
            score = refit.score(rows[test], y[test], None if weights is None else weights[test])
            assert result.scores[position, fold] == pytest.approx(score, abs=1e-12)
            labels, values = calls[fold * len(AMOUNTS) + position]
            assert_array_equal(labels, y[test])
            assert_close(values, refit.decision_function(rows[test]))
    assert result.best_shrinkage == AMOUNTS[result.scores.mean(axis=1).argmax()]


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("scale", [None, 1, 1e-3])
def test_any_split_equals_refitting(model_class, split, scale):
    weights = None if scale is None else scale * (np.arange(150) % 5)
    assert_equals_refitting(model_class(), X, Y, SPLITS[split], SPLITS[split], weights)


@pytest.mark.parametrize("split", ["stratified", "repeated", "overlapping", "bootstrap", "growing"])
def test_folds_that_are_summed_in_groups_equal_refitting(model_class, split, monkeypatch):
    monkeypatch.setattr("lda_fast._validation.fold_sums.MOST_SETS", 2)
    pairs = SPLITS[split] + SPLITS["rows twice"]
    assert_equals_refitting(model_class(), X, Y, pairs, pairs)


@pytest.mark.parametrize(
    ("model", "rows", "y"),
    [
        (LDA(rank=2, priors=[1, 2, 0, 3], covariance="total"), X, Y),
        (LDA(costs=np.arange(16).reshape(4, 4) % 5, covariance="mle"), X + 1e4, Y),
        (LDA(), np.c_[X, X[:, 0], 0 * Y + 0.1], np.array(list("dbca"), dtype=object)[Y]),
        (LDA(), X, Y > 1),
        (LDA(), *clouds(40, 200, 3)),
        (PairwiseLDA(priors=None, costs=np.arange(16).reshape(4, 4) % 5), X, Y),
        (PairwiseLDA(), *clouds(40, 200, 3)),
    ],
)
def test_a_number_of_folds_means_those_of_scikit_learn(model, rows, y):
    assert_equals_refitting(model, rows, y, 3, list(StratifiedKFold(3).split(rows, y)))


class CountedReads:
    """An array on disk, as far as the library can tell."""

    def __init__(self, array):
        self.array, self.shape, self.dtype, self.n_read = array, array.shape, array.dtype, 0

    def __getitem__(self, rows):
        self.n_read += len(self.array[rows])
        return self.array[rows]


@pytest.mark.parametrize(
    "contain",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        sparse.csc_array,
        CountedReads,
        pl.DataFrame,
        lambda rows: pd.DataFrame(rows).astype({0: "Float64"}),
    ],
)
def test_any_container_in_many_blocks(contain, monkeypatch):
    monkeypatch.setattr("lda_fast._input.table.CONVERTED_VALUES", 40)
    pairs = SPLITS["rows twice"]
    assert_equals_refitting(LDA(), X, Y, pairs, pairs, given=contain(X))
    assert_close(leave_one_out(LDA(), contain(X), Y), leave_one_out(LDA(), X, Y))


def test_a_splitter_and_the_models_own_shrinkage():
    model = LDA(shrinkage=None, priors="uniform")
    result = cross_validate(model, X, Y, cv=LeaveOneOut())
    assert (result.shrinkage, result.best_shrinkage) == ((None,), None)
    assert_array_equal(result.scores, [leave_one_out(model, X, Y).argmax(axis=1) == Y])
    assert not hasattr(model, "classes_")


@pytest.mark.parametrize("way", ["one by one"], indirect=True)
def test_one_pass_to_sum_and_one_factorisation_a_fold(monkeypatch):
    monkeypatch.setattr("lda_fast._input.table.CONVERTED_VALUES", 40)
    calls, eigen = [], lapack.eigen
    monkeypatch.setattr(lapack, "eigen", lambda matrix: calls.append(1) or eigen(matrix))
    monkeypatch.setattr(lapack, "cholesky", None)
    rows = CountedReads(X)
    blocks = np.arange(150) // 30
    folds = [(blocks != fold, blocks == fold) for fold in range(5)]
    cross_validate(LDA(), rows, Y, cv=folds, shrinkage=np.linspace(0, 1, 20))
    assert (rows.n_read, len(calls)) == (2 * 150, 5)  # the second reading is to score them


def test_the_rows_are_not_copied_whole(monkeypatch):
    monkeypatch.setattr("lda_fast._input.table.CONVERTED_VALUES", 1 << 16)
    rows, y = clouds(20000, 100, 3)
    cross_validate(LDA(), X, Y)  # imports
    assert peak_bytes(lambda: cross_validate(LDA(n_threads=2), rows, y)) < rows.nbytes / 2


def test_threads_change_nothing_and_scoring_stays_on_the_callers(model_class):
    rows, y = clouds(1500, 70, 3)

    def scoring(labels, values):
        assert threading.current_thread() is threading.main_thread()
        return values[np.arange(len(labels)), labels].mean()

    first, *others = (
        cross_validate(model_class(n_threads=count), rows, y, shrinkage=AMOUNTS, scoring=scoring)
        for count in (1, 2, 5)
    )
    for other in others:
        assert_array_equal(other.scores, first.scores)


def test_a_class_that_one_fold_lacks_keeps_its_column():
    pairs = [(Y != 2, Y == 2), (Y != 3, Y == 3)]
    result = cross_validate(LDA(priors=[1, 2, 3, 4]), X, Y, cv=pairs, scoring=lambda y, v: v[0, 2])
    assert result.scores[0, 0] == -np.inf and np.isfinite(result.scores[0, 1])


@pytest.mark.parametrize("train", [np.r_[20:150], np.r_[0:100]])
def test_faults_name_the_row_of_the_input_and_unused_rows_have_none(train):
    rows = X.copy()
    rows[117, 2] = np.nan
    with pytest.raises(ValueError, match="row 117, column 2"):
        cross_validate(LDA(), rows, Y, cv=[(train, [140, 117, 5])])
    cross_validate(LDA(), rows, Y, cv=[(np.r_[0:100], [140, 5])])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 1}, "cv is 1"),
        ({"cv": 151}, "cv is 151"),
        ({"cv": "five"}, "cv is 'five'"),
        ({"cv": []}, "no folds"),
        ({"cv": [1, 2]}, "pairs"),
        ({"cv": [([0, 150], [1])]}, "row 150"),
        ({"cv": [([0.5], [1])]}, "float64"),
        ({"cv": [(np.arange(99), [])]}, "test set of fold 0 is empty"),
        ({"cv": [(Y == 0, [0])]}, "fold 0.*at least 2 classes"),
        ({"cv": [(Y == 1, [0]), (Y == 0, [0])]}, "any fold.*trains on two classes"),
        ({"cv": [(Y < 9, [0])], "sample_weight": np.arange(150)}, "nothing to score"),
        ({"shrinkage": [0.1, "ledoit"]}, "oas"),
        ({"shrinkage": []}, "empty"),
        ({"scoring": "f2"}, "roc_auc.*function"),
        ({"sample_weight": -np.ones(150)}, "sample_weight is -1"),
        ({"sample_weight": np.zeros(150)}, "nothing to fit"),
    ],
)
def test_cross_validate_refuses(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        cross_validate(LDA(), X, Y, **options)

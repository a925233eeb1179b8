"""Folds that have no score, rows of weight 0, splitters that read X, and very many folds."""

import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from agreement import peak_bytes
from numpy.testing import assert_allclose, assert_array_equal
from routes import folds_of
from scipy import sparse
from sklearn.metrics import balanced_accuracy_score, log_loss, roc_auc_score
from sklearn.model_selection import (
    KFold,
    LeaveOneGroupOut,
    LeaveOneOut,
    PredefinedSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
    TimeSeriesSplit,
)

from lda_fast import LDA, cross_validate
from lda_fast._validation import folds

pytestmark = pytest.mark.usefixtures("way")
GENERATOR = np.random.default_rng(0)
Y = np.arange(90) % 3 == 0
X = GENERATOR.normal(size=(4, 90, 3)) + Y[:, None]
GROUPS = np.arange(90) // 10
ORACLES = {
    "balanced_accuracy": lambda model, rows, y: balanced_accuracy_score(y, model.predict(rows)),
    "roc_auc": lambda model, rows, y: roc_auc_score(y, model.decision_function(rows)),
}


@pytest.mark.parametrize("rows", [X[0], X], ids=["one", "stack"])
@pytest.mark.parametrize("scoring", ORACLES)
def test_a_fold_of_one_class_has_no_score(model_class, scoring, rows):
    y = Y & (GROUPS != 2) & (GROUPS != 7)
    options = {"cv": LeaveOneGroupOut(), "groups": GROUPS, "shrinkage": [1, None]}
    with pytest.warns(UserWarning, match=f"folds have the score NaN.*fold 2.*{scoring}") as caught:
        result = cross_validate(model_class(), rows, y, scoring=scoring, **options)
    assert [each.filename for each in caught] == [__file__]
    assert (np.isnan(result.scores) == np.isin(range(9), [2, 7])).all()
    expected = [
        np.mean(
            [
                ORACLES[scoring](
                    model_class(shrinkage=amount).fit(X[0][~test], y[~test]), X[0][test], y[test]
                )
                for test in np.c_[[0, 1, 3, 4, 5, 6, 8]] == GROUPS
            ]
        )
        for amount in (1, None)
    ]
    assert_allclose(result.mean_scores.reshape(-1, 2)[0], expected)
    assert_array_equal(pickle.loads(pickle.dumps(result)).mean_scores, result.mean_scores)


def test_the_best_value_goes_by_the_folds_that_have_a_score():
    values = iter([np.nan, np.nan, 1, 3, 2, 2.5])
    with pytest.warns(UserWarning, match="1 of 3 folds.*scoring returned NaN"):
        result = cross_validate(
            LDA(), X[0], Y, cv=3, shrinkage=[0.1, 0.2], scoring=lambda *_: next(values)
        )
    assert (result.mean_scores.tolist(), result.best_shrinkage) == ([1.5, 2.75], 0.2)


@pytest.mark.parametrize("rows", [X[0], X[:1]], ids=["one", "stack"])
def test_log_loss_has_no_score_on_a_class_that_the_fold_does_not_train_on(rows):
    y = np.where(np.arange(90) < 5, 2, Y)
    with pytest.warns(UserWarning, match="on every class"):
        scores = cross_validate(LDA(), rows, y, cv=KFold(2), scoring="neg_log_loss").scores.ravel()
    chances = LDA().fit(X[0, :45], y[:45]).predict_proba(X[0, 45:])
    assert_allclose(scores, [np.nan, -log_loss(y[45:], chances, labels=[0, 1, 2])])


def test_defined_scores_bring_no_warning():
    with warnings.catch_warnings(action="error"):
        result = cross_validate(LDA(), X, Y, scoring="roc_auc")
    assert_allclose(result.mean_scores, result.scores.mean(axis=-1))


class AlongFirstFeature:
    def __init__(self):
        self.seen = []

    def split(self, rows, y, groups=None):
        self.seen.append(type(rows))
        values = rows.toarray() if sparse.issparse(rows) else np.asarray(rows)
        order = values[:, 0].argsort()
        return [(np.setdiff1d(order, test), test) for test in np.array_split(order, 3)]


@pytest.mark.parametrize("y", [Y, np.array([[Y], [Y[::-1]]])], ids=["one y", "two"])
def test_a_splitter_is_shown_each_table(y):
    options = {"cv": AlongFirstFeature(), "scoring": "neg_log_loss"}
    scores = cross_validate(LDA(), X, y, **options).scores.reshape(-1, 4, 3)
    for (labels, table), own in zip(np.ndindex(scores.shape[:2]), np.vstack(scores), strict=True):
        alone = cross_validate(LDA(), X[table], y.reshape(-1, 90)[labels], **options)
        assert_allclose(own, alone.scores[0], 1e-9)


@pytest.mark.parametrize(
    "options",
    [
        {"cv": 4},
        {"cv": 4, "groups": GROUPS},
        {"cv": StratifiedKFold(4, shuffle=True, random_state=0)},
        {"cv": StratifiedGroupKFold(3), "groups": GROUPS},
        {"cv": AlongFirstFeature()},
    ],
)
@pytest.mark.parametrize("scoring", ["neg_log_loss", lambda y, values: len(y) + values.sum()])
def test_rows_of_weight_zero_are_as_if_absent(options, scoring):
    weights = np.random.default_rng(1).choice([0, 1, 2], (4, 90))
    weights[1] = weights[0]

    def scores(rows, own, kept=np.s_[:]):
        given = {
            name: value[kept] if name == "groups" else value for name, value in options.items()
        }
        arguments = LDA(), rows[..., kept, :], Y[kept]
        return cross_validate(*arguments, sample_weight=own, scoring=scoring, **given).scores

    expected = [scores(rows, own[own > 0], own > 0) for rows, own in zip(X, weights, strict=True)]
    assert_allclose(scores(X, weights), expected, 1e-9)
    assert_allclose(scores(X[:2], weights[0]), expected[:2], 1e-9)
    assert_allclose(scores(X[3], weights[3]), expected[3], 1e-9)


@pytest.mark.parametrize(
    "contain",
    [
        np.ndarray.tolist,
        pd.DataFrame,
        pl.DataFrame,
        lambda rows: pa.table(list(rows.T), list("abc")),
        sparse.csr_array,
    ],
)
def test_a_splitter_gets_the_counted_rows_in_the_users_container(contain):
    kept, splitter, rows = np.arange(90) % 7 > 0, AlongFirstFeature(), contain(X[0])
    y = pd.Series(Y, index=np.arange(90)[::-1])
    actual = cross_validate(LDA(), rows, y, cv=splitter, sample_weight=kept).scores
    assert set(splitter.seen) == {type(rows)}
    assert_array_equal(actual, cross_validate(LDA(), X[0, kept], Y[kept], cv=splitter).scores)


class Holding:
    def __init__(self, split):
        self.split = split


@pytest.mark.parametrize(
    "cv",
    [
        PredefinedSplit(GROUPS % 3),
        Holding(lambda rows, y: PredefinedSplit(GROUPS % 3).split()),
        Holding(lambda rows, y: [(np.r_[:30], np.r_[30:40])]),
        Holding(lambda rows, y: LeaveOneGroupOut().split(rows, y, GROUPS % 3)),
        Holding(lambda rows, y: [(np.arange(len(y))[GROUPS < 5], [70, 71])]),
    ],
)
def test_a_splitter_that_holds_something_for_each_row_keeps_its_folds(cv):
    options = {"sample_weight": np.arange(90) % 7, "scoring": "neg_log_loss"}
    expected = cross_validate(LDA(), X[0], Y, cv=list(cv.split(X[0], Y)), **options).scores
    assert_array_equal(cross_validate(LDA(), X[0], Y, cv=cv, **options).scores, expected)


@pytest.mark.parametrize("weights", [None, np.arange(90) % 7])
def test_a_splitter_takes_arrows_views_as_labels(weights):
    views = pa.array(Y.astype(str), pa.string_view())
    options = {"cv": StratifiedKFold(3), "sample_weight": weights}
    expected = cross_validate(LDA(), X[0], Y, **options).scores
    for y in (views, views.dictionary_encode()):
        assert_array_equal(cross_validate(LDA(), X[0], y, **options).scores, expected)


@pytest.mark.parametrize("rows", [X[0], X[:1]], ids=["one", "stack"])
@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc", lambda y, values: values.mean()])
def test_a_fold_that_trains_on_one_class_has_no_score(model_class, rows, scoring):
    y, pairs = Y & (np.arange(90) > 20), list(TimeSeriesSplit(4).split(Y))
    options = {"scoring": scoring, "shrinkage": [0.1, 0.5]}
    with pytest.warns(UserWarning, match="1 of 4 folds.*fold 0.*trains on"):
        result = cross_validate(model_class(), rows, y, cv=pairs, **options)
    expected = cross_validate(model_class(), rows, y, cv=pairs[1:], **options)
    assert_allclose(result.mean_scores, expected.scores.mean(axis=-1), 1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_many_folds_take_the_groups_that_few_would(seed, monkeypatch):
    # Counts that are not whole leave no ties.
    counts = np.random.default_rng(seed).uniform(1, 9, (40, 3))
    expected = folds._place_groups(counts, 7)
    monkeypatch.setattr(folds, "_FEW_FOLDS", 0)
    actual = folds._place_groups(counts, 7)
    assert_array_equal(actual == actual[:, None], expected == expected[:, None])


@pytest.mark.parametrize("n_folds", [1999, 2000])
def test_thousands_of_folds_keep_groups_whole_and_none_is_empty(n_folds):
    groups = np.arange(6000, dtype=np.intc) % 2000
    y = np.random.default_rng(0).integers(0, 3, 6000, np.intc)
    fold_of = folds.deal(y[None], groups[None], None, n_folds)[0].reshape(3, 2000)
    assert (fold_of == fold_of[0]).all() and len(np.unique(fold_of)) == n_folds


@pytest.mark.parametrize("cv", [3000, LeaveOneOut()])
def test_folds_that_train_on_all_other_rows_keep_no_mask(cv):
    y = np.arange(3000, dtype=np.intc) % 2
    assert peak_bytes(lambda: folds_of(y, cv)) < 3000 * 500

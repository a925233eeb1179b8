"""Named scores and groups against scikit-learn, and QDA's two amounts against refitting."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn.metrics
from agreement import assert_close
from datasets import clouds
from models import MODELS
from numpy.testing import assert_allclose, assert_array_equal
from routes import folds_of
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, StratifiedKFold

from lda_fast import LDA, QDA, cross_validate

pytestmark = pytest.mark.usefixtures("way")
NAMES = ["accuracy", "balanced_accuracy", "roc_auc", "neg_log_loss"]
X, Y = clouds(120, 4, 3)


def by_scikit_learn(model, rows, y, pairs, name, weights=None):
    twin = clone(model)
    weights = np.ones(len(y)) if weights is None else weights
    scorer = sklearn.metrics.get_scorer(name)
    return [
        scorer(
            twin.fit(rows[train], y[train], weights[train]),
            rows[test],
            y[test],
            sample_weight=weights[test],
        )
        for train, test in pairs
    ]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("model", [kind() for kind in MODELS], ids=repr)
@pytest.mark.parametrize("scale", [None, 1, 1e-100])
def test_named_scores_are_those_of_scikit_learn(name, model, scale):
    generator = np.random.default_rng(1)
    y = generator.choice(list("abbbcc" if name != "roc_auc" else "abb"), 150)
    rows = generator.integers(0, 2, (150, 3)) + (y == "a")[:, None] * (np.arange(3) == 0)  # ties
    weights = None if scale is None else scale * generator.integers(0, 4, 150)
    actual = cross_validate(model, rows, y, cv=3, scoring=name, sample_weight=weights).scores
    if weights is not None:
        rows, y, weights = rows[weights > 0], y[weights > 0], weights[weights > 0]
    pairs = StratifiedKFold(3).split(rows, y)
    assert_allclose(actual[0], by_scikit_learn(model, rows, y, pairs, name, weights), 1e-9)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_log_loss_is_clipped_at_the_precision_of_the_probabilities(dtype):
    rows, y = (X + 100 * (Y == 1)[:, None]).astype(dtype), Y == 1
    y[0] = not y[0]
    pairs = [(np.arange(30, 120), np.arange(30))]
    actual = cross_validate(LDA(), rows, y, cv=pairs, scoring="neg_log_loss").scores
    assert_allclose(actual[0], by_scikit_learn(LDA(), rows, y, pairs, "neg_log_loss"), 1e-6)
    assert_allclose(actual, np.log(np.finfo(dtype).eps) / 30, 1e-5)


def test_balanced_accuracy_counts_each_class_that_is_tested():
    y = np.where(np.arange(120) < 4, [-1, 7, 7, 7] * 30, Y)
    test = np.flatnonzero(y != 2)
    actual = cross_validate(LDA(), X, y, cv=[(np.arange(4, 120), test)], scoring=NAMES[1]).scores
    predicted = LDA().fit(X[4:], y[4:]).predict(X)
    assert_close(actual, [[sum((predicted[y == code] == code).mean() for code in (0, 1)) / 4]])


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (Y, {"scoring": "roc_auc"}, "two classes, but y has 3"),
        (Y > 0, {"scoring": "roc_auc", "cv": [(Y < 9, Y == 0)]}, "any fold.*both classes"),
        (Y, {"scoring": "neg_log_loss", "cv": [(Y < 2, Y > 0)]}, "any fold.*class that it tests"),
        (Y, {"scoring": "roc_auc", "cv": [(Y < 2, Y < 9)]}, "any fold"),
        (Y, {"scoring": "balanced_accuracy", "cv": 120}, "any fold.*two classes"),
        (Y, {"scoring": lambda y, values: np.nan}, "any fold: scoring returned NaN"),
        (Y, {"scoring": ["accuracy"]}, "Choose from"),
        (Y, {"scoring": lambda y: 0}, "a function of"),
        (Y, {"groups": np.arange(120) % 4}, "only 4 groups"),
        (Y, {"groups": np.arange(7)}, r"groups has shape \(7,\)"),
        (Y, {"groups": np.r_[np.nan, 1:120]}, "groups.*row 0"),
        (Y, {"pooling": [0.5]}, "LDA has no such parameter"),
    ],
)
def test_refusals(y, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        cross_validate(LDA(), X, y, **options)


def rows_tested(y, **options):
    return [fold.test.tolist() for fold in folds_of(y, **options)]


@pytest.mark.filterwarnings("ignore:The least populated")
@pytest.mark.parametrize("seed", range(30))
def test_a_number_of_folds_keeps_groups_whole_as_scikit_learn_does(seed):
    generator = np.random.default_rng(seed)
    n_folds, k = generator.integers(2, 7), generator.integers(2, 12)
    groups = generator.permutation(np.arange(90) % generator.integers(n_folds, 25))
    y = groups % k if seed % 2 else generator.integers(0, k, 90)
    actual = rows_tested(y, cv=n_folds, groups=groups)
    expected = [test.tolist() for _, test in StratifiedGroupKFold(n_folds).split(y, y, groups)]
    assert actual == expected or not all(expected)
    assert all(actual) and sum(len(set(groups[test])) for test in actual) == len(set(groups))


@pytest.mark.parametrize(("cv", "splitter"), [(3, StratifiedGroupKFold(3)), (GroupKFold(3),) * 2])
def test_groups_of_any_type_decide_the_scores(cv, splitter):
    groups = pd.Series([f"subject {row % 7}" for row in range(120)], index=np.arange(120)[::-1])
    options = {"scoring": "neg_log_loss"}
    expected = cross_validate(LDA(), X, Y, cv=splitter.split(X, Y, groups), **options).scores
    assert_array_equal(cross_validate(LDA(), X, Y, cv=cv, groups=groups, **options)[1], expected)


@pytest.mark.parametrize("round_values", [1, 1 << 24])
def test_pooling_and_shrinkage_together_equal_refitting(round_values, monkeypatch):
    monkeypatch.setattr("lda_fast._validation.held_out.FOLD_ROUND_VALUES", round_values)
    rows = X * (1 + Y[:, None])
    poolings, amounts, name = [1, "auto", 0], [0.9, None], "neg_log_loss"
    result = cross_validate(QDA(), rows, Y, cv=4, pooling=poolings, shrinkage=amounts, scoring=name)
    pairs = list(StratifiedKFold(4).split(rows, Y))
    expected = np.array(
        [
            [by_scikit_learn(QDA(pooling=b, shrinkage=a), rows, Y, pairs, name) for a in amounts]
            for b in poolings
        ]
    )
    assert result.scores.shape == (3, 2, 4)
    assert_close(result.scores, expected)
    first, second = divmod(expected.mean(axis=2).argmax(), 2)
    assert first > 0 and result.pooling == tuple(poolings)
    assert (result.best_pooling, result.best_shrinkage) == (poolings[first], amounts[second])


def test_without_pooling_qda_keeps_its_own_and_there_is_no_axis():
    result = cross_validate(QDA(pooling=0.3), X, Y, scoring="neg_log_loss")
    assert (result.pooling, result.best_pooling) == (None, None)
    given = cross_validate(QDA(), X, Y, pooling=0.3, scoring="neg_log_loss")
    assert_array_equal(result.scores[None], given.scores, strict=True)


def test_a_singular_candidate_is_named():
    with pytest.raises(ValueError, match=r"fold 0 with pooling 0\.0 and shrinkage 0\.0.*singular"):
        cross_validate(QDA(shrinkage=None), X[:15], Y[:15], cv=2, pooling=[0.5, 0])


def test_the_result_is_still_three_fields_and_keeps_its_pooling():
    result = cross_validate(QDA(), X, Y, pooling=["auto"])
    shrinkage, scores, best = result
    assert (shrinkage, scores.shape, best) == (("if_needed",), (1, 1, 5), "if_needed")
    assert repr(result).endswith("pooling=('auto',), best_pooling='auto')")
    assert b"_selection" not in pickle.dumps(result)
    for twin in (pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
        assert (twin.pooling, twin.best_pooling, len(twin)) == (("auto",), "auto", 3)

"""Every kind of `scoring`, in folds and in stacks, against scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
from datasets import clouds
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.model_selection import StratifiedKFold

from lda_fast import LDA, cross_validate, fit_many
from lda_fast._kernels.core import Metric
from lda_fast._stacks.scores import measured

KAPPA = metrics.make_scorer(metrics.cohen_kappa_score)
QUICK = ["accuracy", "balanced_accuracy", "f1_macro", "cohen_kappa", "roc_auc_ovr", "neg_log_loss"]
SLOW = [
    "matthews_corrcoef",
    "roc_auc_ovo",
    metrics.make_scorer(metrics.fbeta_score, beta=2, average="macro", pos_label=None),
]


def scorer_for(scoring):
    return KAPPA if scoring == "cohen_kappa" else metrics.get_scorer(scoring)


def labelled(k, dtype=float):
    X, y = clouds(120, 4, k)
    return X.astype(dtype), np.array(list("dbca"))[y]


@pytest.mark.usefixtures("way")
@pytest.mark.parametrize("scoring", QUICK + SLOW, ids=str)
@pytest.mark.parametrize(("k", "weighted"), [(2, True), (4, False), (4, True)])
def test_in_folds(model_class, scoring, k, weighted):
    (X, y), folds = labelled(k), StratifiedKFold(3)
    weights = 1.0 + np.arange(120) % 3 if weighted and scoring != "roc_auc_ovo" else None
    found = cross_validate(
        model_class(), X, y, cv=3, shrinkage=[0.5], scoring=scoring, sample_weight=weights
    )
    for score, (train, test) in zip(found.scores[0], folds.split(X, y), strict=True):
        fitting, testing = (None if weights is None else weights[rows] for rows in (train, test))
        model = model_class(shrinkage=0.5).fit(X[train], y[train], fitting)
        assert score == pytest.approx(
            scorer_for(scoring)(model, X[test], y[test], sample_weight=testing)
        )


def test_a_function_of_the_model_gets_the_candidate_and_the_users_rows():
    (X, y), seen = labelled(4), []

    def scoring(model, rows, labels):
        seen.append((model.shrinkage, model.shrinkage_, model.classes_.tolist(), list(rows)))
        return model.score(rows, labels)

    frame = pd.DataFrame(X, columns=list("wxyz"))
    found = cross_validate(LDA(), frame, y, cv=2, shrinkage=[0.5], scoring=scoring)
    assert seen == [(0.5, 0.5, list("abcd"), list("wxyz"))] * 2
    assert_allclose(found.scores, cross_validate(LDA(), X, y, cv=2, shrinkage=[0.5]).scores)


@pytest.mark.parametrize("scoring", [*QUICK, "roc_auc", "f1_weighted"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_in_stacks(model_class, scoring, dtype):
    X, y = labelled(2 if scoring == "roc_auc" else 3, dtype)
    tables, labellings = np.stack([X, X**2, -X], axis=2).transpose(2, 0, 1), np.stack([y, y[::-1]])
    stack, weights = fit_many(model_class(), tables[:2], y), 1.0 + np.arange(120) % 3
    found = stack.score(tables[:, None], labellings[:, None, None], weights, scoring=scoring)
    assert found.shape == (2, 3, 2)
    for vector, table, model in np.ndindex(found.shape):
        expected = scorer_for(scoring)(
            stack[model], tables[table], labellings[vector], sample_weight=weights
        )
        assert found[vector, table, model] == pytest.approx(
            expected, abs=1e-3 if dtype is np.float32 else 1e-9
        )


def test_a_stack_takes_a_function_of_decision_values():
    X, y = labelled(2)
    stack = fit_many(LDA(), np.stack([X, X**2]), y)
    assert_allclose(
        stack.score(X, y, scoring=metrics.roc_auc_score), stack.score(X, y, scoring="roc_auc")
    )


@pytest.mark.parametrize("scoring", ["f1_macro", "cohen_kappa", "balanced_accuracy"])
def test_labels_that_a_stack_has_not_seen_count_as_classes(scoring):
    X, y = labelled(4)
    stack = fit_many(LDA(), X[y < "c"], y[y < "c"])
    assert stack.score(X, y, scoring=scoring) == pytest.approx(scorer_for(scoring)(stack[()], X, y))


@pytest.mark.parametrize("scoring", ["roc_auc", "roc_auc_ovr", "balanced_accuracy"])
def test_an_undefined_score_of_a_stack_is_nan_with_one_warning(scoring):
    X, y = labelled(2)
    with pytest.warns(UserWarning, match=r"1 of 2 scores are NaN.*index \[1\]") as caught:
        found = fit_many(LDA(), X, y).score(X, [y, ["b"] * 120], scoring=scoring)
    assert np.isnan(found).tolist() == [False, True] and len(caught) == 1


@given(
    st.integers(0, 999),
    st.sampled_from([3, 40, 300]),
    st.sampled_from([0.1, 0.5, 0.9]),
    st.sampled_from([1, 1e-200]),
)
def test_the_area_with_ties_infinities_and_light_weights(seed, n, share, unit):
    random = np.random.default_rng(seed)
    codes = np.r_[0, 1, random.random(n) < share].astype(np.intc)
    margins = random.choice([-np.inf, -1, 0, 0.5, 2, np.inf], n + 2) + (seed % 2) * random.normal(
        size=n + 2
    )
    weights = np.r_[1, 1, random.integers(0, 4, n)]
    expected = metrics.roc_auc_score(codes, margins.clip(-99, 99), sample_weight=weights)
    assert measured(Metric.ROC_AUC, margins, codes, weights * float(unit), 2) == pytest.approx(
        expected
    )

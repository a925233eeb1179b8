"""cross_val_predict and leave_one_out, against refitting, scikit-learn and R."""

import datasets
import numpy as np
import pandas as pd
import pytest
from agreement import assert_close
from datasets import clouds
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import model_selection
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, RepeatedKFold, ShuffleSplit

from lda_fast import LDA, QDA, PairwiseLDA, cross_val_predict, leave_one_out
from lda_fast._validation.trials import Trials

pytestmark = pytest.mark.usefixtures("way")
X, Y = clouds(150, 6, 4)
METHODS = ["predict", "predict_proba", "predict_log_proba", "decision_function", "mahalanobis"]


def refitted(model, rows, y, folds, method, weights=None, classes=None):
    parts = []
    for train, test in folds:
        own = None if weights is None else weights[train]
        model.fit(rows[train], y[train], own, classes=np.unique(y) if classes is None else classes)
        parts.append(getattr(model, method)(rows[test]))
    return np.concatenate(parts)[np.concatenate([test for _, test in folds]).argsort()]


def assert_same(actual, expected, tolerance=1e-9):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    if actual.dtype.kind != "f":
        assert_array_equal(actual, expected)
        return
    assert_array_equal(np.isinf(actual), np.isinf(expected))
    assert_close(
        *(np.nan_to_num(each, posinf=0, neginf=0) for each in (actual, expected)), tolerance
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("k", [2, 4])
@pytest.mark.parametrize("n", [40, 150])
def test_it_equals_refitting(model_class, method, k, n):
    if not hasattr(model_class, method):
        with pytest.raises(ValueError, match=f"method is '{method}'. Choose from"):
            cross_val_predict(model_class(), X, Y, method=method)
        return
    rows, y, weights = X[:n], np.array(list("dbca"))[Y[:n] % k], 1.0 + np.arange(n) % 3
    folds = list(KFold(4, shuffle=True, random_state=0).split(rows))
    model = model_class(costs=(1 - np.eye(k)) * np.arange(1, k + 1))
    actual = cross_val_predict(model, rows, y, cv=folds, method=method, sample_weight=weights)
    assert not model.__sklearn_is_fitted__()
    assert_same(actual, refitted(model, rows, y, folds, method, weights))


@pytest.mark.parametrize("method", METHODS[:4])
@pytest.mark.parametrize("options", [{}, {"cv": GroupKFold(3), "groups": np.arange(150) % 7}])
def test_it_equals_scikit_learns(model_class, method, options):
    expected = model_selection.cross_val_predict(model_class(), X, Y, method=method, **options)
    assert_same(cross_val_predict(model_class(), X, Y, method=method, **options), expected)


@pytest.mark.parametrize("hold", [np.float32, pd.DataFrame, sparse.csr_array, np.asfortranarray])
def test_any_container_gives_what_its_method_would(hold):
    folds, rows = list(KFold(3).split(X)), hold(X)
    expected = refitted(LDA(), rows if hold is np.float32 else X, Y, folds, "predict_proba")
    assert_same(cross_val_predict(LDA(), rows, Y, cv=folds, method="predict_proba"), expected, 1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_a_class_that_a_fold_lacks_keeps_its_column(method):
    y, folds = np.r_[9, 9, Y[2:]], list(KFold(3).split(X))
    assert_same(
        cross_val_predict(LDA(), X, y, cv=folds, method=method),
        refitted(LDA(), X, y, folds, method),
    )


@pytest.mark.parametrize("method", ["predict", "predict_proba"])
def test_leading_axes_broadcast_and_share_their_classes(model_class, method):
    tables = np.stack([X, X**2])[:, :60]
    labellings = np.r_[np.tile(Y[:60] % 2, (69, 1)), [Y[:60]]][-70 if model_class is LDA else -2 :]
    folds = list(KFold(3).split(tables[0]))
    actual = cross_val_predict(model_class(), tables[:, None], labellings, cv=folds, method=method)
    for table, vector in (0, 0), (1, -2), (1, -1):
        expected = refitted(
            model_class(), tables[table], labellings[vector], folds, method, classes=range(4)
        )
        assert_same(actual[table, vector], expected)


@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
def test_a_row_of_no_weight_is_predicted_without_its_group(cv):
    groups, weights, rows = np.arange(150) % 3, np.r_[np.ones(144), np.zeros(6)], X.copy()
    rows[144:] = rows[:6]
    found = cross_val_predict(
        LDA(), rows, Y, cv=cv, groups=groups, sample_weight=weights, method="predict_proba"
    )
    assert_close(found[144:], found[:6])
    assert_close(
        found[:144],
        cross_val_predict(
            LDA(), X[:144], Y[:144], cv=cv, groups=groups[:144], method="predict_proba"
        ),
    )


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        (ShuffleSplit(3, random_state=0), "tests row 0 0 times"),
        (RepeatedKFold(n_splits=2, n_repeats=2), "tests row 0 2 times"),
        ([(np.r_[75:150], np.r_[0, 0:75]), (np.r_[:75], np.r_[75:150])], "tests row 0 2 times"),
        ([(np.flatnonzero(Y == 0), np.r_[:150])], "fold 0.*at least 2 classes"),
    ],
)
def test_folds_that_cannot_give_each_row_a_result_are_refused(cv, message):
    with pytest.raises(ValueError, match=message):
        cross_val_predict(LDA(), X, Y, cv=cv)


def test_a_method_of_a_subclass_is_not_skipped():
    model = type("Own", (LDA,), {"mahalanobis": lambda self, X: 0})()
    with pytest.raises(TypeError, match="its own mahalanobis"):
        cross_val_predict(model, X, Y, method="mahalanobis")


# Leaving one out


@pytest.mark.real_data
@pytest.mark.parametrize("name", ["iris", "vowel"])
def test_leave_one_out_matches_r(name):
    expected = datasets.mass(name)
    rows, y = datasets.iris() if name == "iris" else datasets.load(name)[:2]
    assert_close(leave_one_out(LDA(), rows, y), expected["cv_posterior"], 1e-6)


@pytest.mark.parametrize("covariance", ["pooled", "mle", "total"])
@pytest.mark.parametrize(
    ("rows", "priors"),
    [
        (X[:40], None),
        (X[:40] * np.logspace(-8, 8, 6), [1, 0, 2, 3]),
        (np.c_[X, X[:, 0] + X[:, 1], 0 * Y + 0.1][:40], "uniform"),
        (np.c_[X[:40], np.eye(40)[:, [3, 17]]], None),  # features that one row alone supports
        (np.c_[X, Y == 0][:40], None),
    ],
)
def test_leave_one_out_equals_refitting(rows, priors, covariance):
    y, model = Y[:40], LDA(shrinkage=None, covariance=covariance, priors=priors)
    actual = leave_one_out(model, rows, y)
    model.set_params(priors=model.fit(rows, y).priors_)
    expected = [
        model.fit(rows[train], y[train]).predict_proba(rows[test])[0]
        for train, test in LeaveOneOut().split(rows)
    ]
    assert_close(actual, expected, 1e-6)


def test_leave_one_out_computes_in_float64_and_answers_in_kind():
    single = (X + 1e3).astype(np.float32)
    result = leave_one_out(LDA(), single, Y)
    assert result.dtype == np.float32
    assert_close(result, leave_one_out(LDA(), single.astype(np.float64) - 1e3, Y), 1e-7)


@pytest.mark.parametrize("temperature", ["if_needed", "auto", 3])
@pytest.mark.parametrize(
    "options", [{}, {"shrinkage": None}, {"shrinkage": 0.2, "priors": [1, 0, 2, 3]}]
)
def test_leave_one_out_of_any_model_equals_refitting(model_class, options, temperature):
    rows, y = X[:50, :4], Y[:50]
    model = model_class(temperature=temperature, **options)
    actual = leave_one_out(model, rows, y)
    model.set_params(priors=model.fit(rows, y).priors_)
    expected = [
        model.fit(rows[train], y[train]).predict_proba(rows[test])[0]
        for train, test in LeaveOneOut().split(rows)
    ]
    assert_close(actual, expected, 1e-8)


def test_the_textbooks_qda_matches_r():
    """From MASS::qda(CV = TRUE), on all but the first 20 rows of iris."""
    expected = [
        [1.00000000000e00, 4.97757327857e-22, 5.25966256004e-37],
        [9.11929188919e-70, 3.13421768235e-01, 6.86578231765e-01],
        [5.49763865987e-83, 1.61642250650e-01, 8.38357749350e-01],
        [2.60036325748e-91, 7.13328172154e-02, 9.28667182785e-01],
        [2.25359766778e-89, 6.63197584053e-01, 3.36802415947e-01],
    ]
    rows, y = (each[20:] for each in datasets.iris())
    actual = leave_one_out(QDA(pooling=0, shrinkage=None), rows, y)[[0, 48, 50, 63, 113]]
    np.testing.assert_allclose(actual, expected, rtol=1e-8)


@pytest.mark.parametrize(
    "options", [{}, {"covariance": "mle"}, {"temperature": 3, "priors": [1, 0, 2, 3]}]
)
@pytest.mark.parametrize("rows", [X, np.c_[X + 1e6, 0 * Y + 0.1], X.astype(np.float32)])
def test_the_textbooks_qda_needs_no_refitting(monkeypatch, options, rows):
    model = QDA(pooling=0, shrinkage=None, **options)
    monkeypatch.setattr(Trials, "predict", None)
    actual = leave_one_out(model, rows, Y)
    model.set_params(priors=model.fit(rows, Y).priors_)
    expected = refitted(model, rows, Y, list(LeaveOneOut().split(rows)), "predict_proba")
    assert_same(actual, expected, 1e-6)


def test_leaving_a_row_out_may_call_for_shrinkage():
    rows, y = clouds(38, 6, 2)  # just enough
    model = LDA(priors=np.bincount(y))
    assert model.fit(rows, y).shrinkage_ == 0
    expected = refitted(model, rows, y, list(LeaveOneOut().split(rows)), "predict_proba")
    assert model.shrinkage_ > 0
    assert_same(leave_one_out(LDA(), rows, y), expected)


@pytest.mark.parametrize("model", [LDA(), PairwiseLDA(), QDA()], ids=str)
def test_a_lone_row_cannot_be_given_its_class(model):
    y = np.r_[Y[:99], 9]
    posteriors = leave_one_out(model, X[:100], y)
    assert posteriors[99, -1] == 0
    assert_close(posteriors.sum(axis=1), np.ones(100))
    with pytest.raises(ValueError, match=r"leaves out row 99.*2 classes"):
        leave_one_out(model, X[:100], y == 9)

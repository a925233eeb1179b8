"""predict_top gives what a stable sort of the decision values would."""

import numpy as np
import pytest
import reference
from agreement import LAYOUTS, assert_close, peak_bytes
from datasets import clouds
from models import having
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from lda_fast import LDA
from lda_fast._core.predictor import Method
from lda_fast._core.problem import Solution
from lda_fast._input import Features
from lda_fast._models.lda.predictors import LinearPredictor
from lda_fast._runtime import machine


@pytest.fixture(params=having("predict_top"))
def ranking_class(request):
    return request.param


def assert_ranks_like_a_sort(model, X, n):
    decisions = model.decision_function(X)
    # Distances are ranked in float64, which tells apart scores that float32 rounds alike.
    unrounded = decisions if hasattr(model, "coef_") else model.decision_function(X.astype(float))
    order = np.argsort(-unrounded, axis=1, kind="stable")[:, :n]
    labels, scores = model.predict_top(X, n)
    assert_array_equal(labels, model.classes_[order], strict=True)
    assert_array_equal(scores, np.take_along_axis(decisions, order, axis=1), strict=True)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(("n_features", "n_classes"), [(70, 3), (5, 9), (131, 33), (3, 800)])
def test_top_is_the_sorted_decision(instruction_set, ranking_class, n_features, n_classes, dtype):
    X, y = clouds(8 * n_classes + 300, n_features, n_classes)
    model, X = ranking_class().fit(X, y), X[:211].astype(dtype)
    for n in (1, 2, 3, n_classes // 2, n_classes):
        for rows in (X, X[:1], X[:5], LAYOUTS["fortran"](X), sparse.csr_array(X, dtype=float)):
            assert_ranks_like_a_sort(model, rows, n)


def test_top_matches_the_reference(ranking_class):
    X, y = clouds(900, 6, 12)
    decisions = getattr(reference, ranking_class.__name__)().fit(X, y).decision_function(X)
    labels, scores = ranking_class().fit(X, y).predict_top(X, 4)
    assert_array_equal(labels, np.argsort(-decisions, axis=1)[:, :4])
    assert_close(scores, -np.sort(-decisions, axis=1)[:, :4])


def test_equal_scores_go_to_the_earlier_class(instruction_set):
    generator = np.random.default_rng(0)
    weights = generator.integers(-1, 2, (500, 3))
    model = LDA.from_weights(weights, np.zeros(500), np.arange(500))
    for n in (1, 7, 60, 500):
        assert_ranks_like_a_sort(model, generator.integers(-2, 3, (50, 3)), n)


@pytest.mark.parametrize("n_rows", [1, 20, 3000])
def test_top_on_several_threads(n_rows):
    generator = np.random.default_rng(0)
    k, d = (400, 1500) if n_rows > 1 else (9001, 200)
    model = LDA.from_weights(generator.normal(size=(k, d)), np.zeros(k), np.arange(k))
    X = generator.normal(size=(n_rows, d))
    assert_ranks_like_a_sort(model.set_params(n_threads=3), X, 5)
    assert_array_equal(model.predict(X), model.decision_function(X).argmax(axis=1))


@pytest.mark.parametrize("dtype", [str, object])
def test_classes_without_a_prior_come_last_and_costs_are_ignored(ranking_class, dtype):
    X, y = clouds(200, 4, 5)
    names = np.array(list("abcde"), dtype)
    costs = np.random.default_rng(0).uniform(0.1, 9, (5, 5)) * (1 - np.eye(5))
    model = ranking_class(priors=[0, 1, 2, 0, 1], costs=costs).fit(X, names[y])
    for n in range(1, 6):
        assert_ranks_like_a_sort(model, X, n)
    labels, scores = model.predict_top(X, 5)
    assert (labels[:, 3:] == ["a", "d"]).all()
    assert np.isneginf(scores[:, 3:]).all()


def test_two_classes_have_a_score_each(ranking_class):
    X, y = clouds(200, 4, 2)
    model = ranking_class().fit(X, y)
    labels, scores = model.predict_top(X, 2)
    assert_array_equal(labels[:, 0], model.predict(X))
    assert_close(scores[:, 0] - scores[:, 1], np.abs(model.decision_function(X)))


def test_close_classes_are_ranked_rightly_beside_a_far_one():
    X, y = clouds(400, 4, 4)
    near = y < 3
    X[~near] += 1e7
    model = LDA().fit(X, y)
    labels, scores = model.predict_top(X, 4)
    assert_array_equal(labels[near], np.argsort(-model.predict_log_proba(X[near]), axis=1))
    assert_allclose(scores, np.take_along_axis(model.decision_function(X), labels, 1), 1e-9)


@pytest.mark.parametrize("size", [1e4, 1e9, 1e14])
def test_float32_outliers_keep_their_scores_beside_a_far_class(size):
    X, y = clouds(400, 4, 4)
    X[y == 3] += 1e7
    model, rows = LDA().fit(X, y), (X[y < 3][:20] * size).astype(np.float32)
    labels, scores = model.predict_top(rows, 1)
    expected = np.take_along_axis(model.decision_function(rows), labels, 1)
    assert (scores.shape, scores.dtype) == (expected.shape, expected.dtype)
    assert_allclose(scores, expected, 1e-5)


@pytest.mark.parametrize(
    ("n", "error"),
    [*((n, ValueError) for n in (0, -1, 4, 10**30)), *((n, TypeError) for n in (2.0, "2", True))],
)
def test_a_bad_n_is_refused(ranking_class, n, error):
    X, y = clouds(60, 2, 3)
    with pytest.raises(error, match=f"n is {n!r}.* 1 to 3"):
        ranking_class().fit(X, y).predict_top(X, n)


def test_top_checks_its_rows(ranking_class):
    X, y = clouds(60, 2, 3)
    with pytest.raises(ValueError, match="not fitted"):
        ranking_class().predict_top(X, 1)
    model = ranking_class().fit(X, y)
    assert model.predict_top(X[:0], np.int8(2))[0].shape == (0, 2)
    with pytest.raises(ValueError, match="features"):
        model.predict_top(X[:, :1], 1)
    X[31, 1] = np.nan
    with pytest.raises(ValueError, match="row 31, column 1"):
        model.predict_top(X, 2)


def test_top_of_dask_rows_is_lazy_and_the_same(ranking_class):
    array = pytest.importorskip("dask.array")
    X, y = clouds(300, 4, 6)
    model = ranking_class().fit(X, np.array(list("abcdef"))[y])
    results = model.predict_top(array.from_array(X, (70, 2)), 3)
    for result, expected in zip(results, model.predict_top(X, 3), strict=True):
        assert result.shape == (300, 3)
        assert_array_equal(result.compute(), expected, strict=True)


def test_top_holds_no_array_of_rows_by_classes(ranking_class):
    X, y = clouds(10_000, 3, 1000)
    model = ranking_class().fit(X, y)
    model.predict_top(X, 3)
    assert peak_bytes(lambda: model.predict_top(X, 3)) < len(X) * 1000 / 4


def test_a_large_result_is_made_in_parts_that_keep_their_rows():
    generator = np.random.default_rng(0)
    weights, X = generator.normal(size=(20, 2)), generator.normal(size=(200_000, 2))
    model, results = LDA.from_weights(weights, np.zeros(20), range(20)), []
    assert peak_bytes(lambda: results.extend(model.predict_top(X, 20))) < 1.5 * 16 * 20 * len(X)
    assert_array_equal(results[0][::99], np.argsort(-X[::99] @ weights.T, axis=1))
    X[30_000, 1] = np.nan
    for rows in X, np.ma.masked_invalid(X), sparse.csr_array(X):
        with pytest.raises(ValueError, match="row 30000, column 1"):
            model.predict_top(rows, 20)


@pytest.mark.parametrize(("n_rows", "letters"), [(150_000, 2), (10_000, 100)])
def test_labels_count_toward_the_memory_that_is_needed(monkeypatch, ranking_class, n_rows, letters):
    X, y = clouds(400, 2, 40)
    model = ranking_class(priors=np.repeat([1, 0], [5, 35])).fit(X, y.astype(f"U{letters}"))
    monkeypatch.setattr(machine, "available_memory", lambda: 8e7)
    with pytest.raises(MemoryError, match=f"best 40 classes for each of {n_rows:,} rows"):
        model.predict_top(np.zeros((n_rows, 2)), 40)


@pytest.mark.parametrize("deviation", [None, np.ones(1)], ids=["given", "fitted"])
def test_classes_beyond_the_whole_numbers_of_float32(monkeypatch, deviation):
    k = 2**24 + 4
    weights = np.zeros((k, 1))
    weights[[-1, -3], 0] = 2, 1
    # Fitting so many classes, or only sorting their labels, would take too long.
    solution = Solution(np.ones(k, bool), None, 1, np.zeros(1), deviation, weights, np.zeros(k), 0)
    predictor = LinearPredictor(Features(1), np.arange(k, dtype=np.int32), solution)
    monkeypatch.setattr(LDA, "_predictor", lambda _: predictor)
    labels, scores = LDA().predict_top(np.ones((1, 1), np.float32), 2)
    assert labels.tolist() == [[k - 1, k - 3]]
    assert predictor.scorer(Method.PREDICT).quick(np.ones((1, 1), np.float32)) == k - 1
    assert_array_equal(scores, np.float32([[2, 1]]), strict=True)

"""Indexing and applying a stack, the containers that it reads, and what it refuses."""

import copy
import io
import re

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from models import MODELS

from lda_fast import LDA, Stack, cross_validate, fit_many, load
from lda_fast._input import encode, table
from lda_fast._runtime import threads
from lda_fast._stacks import input, predicting, solving, sums

RNG = np.random.default_rng(0)
Y = np.arange(120) % 3
X = RNG.normal(size=(2, 3, 120, 4)) + Y[:, None]
LABELLINGS = RNG.permuted(np.tile(Y, (5, 1)), axis=1)


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-10, atol=1e-10)


@pytest.fixture(params=MODELS)
def stack(request):
    return fit_many(request.param(), X, Y)


def test_indices_work_as_in_numpy(stack):
    chances = stack.predict_proba(X[0, 0])
    assert (stack.shape, len(stack), [each.shape for each in stack]) == ((2, 3), 2, [(3,), (3,)])
    assert type(stack[1, -1]) is type(stack.model)
    for index in [1, (1, -1), np.s_[:, ::-2], np.s_[:, None], [1, 1], chances[..., 0, 0] > 0.8]:
        close(stack[index].predict_proba(X[0, 0]), chances[index])
    assert stack[:0].predict(X[0, 0]).shape == (0, 3, 120)
    with pytest.raises(IndexError):
        stack[2]


def test_a_stack_of_one_model_has_no_length():
    stack = fit_many(LDA(), X[0, 0], Y)
    assert stack.score(X[0, 0], Y) == stack[()].score(X[0, 0], Y)
    with pytest.raises(TypeError, match=r"stack\[\(\)\]"):
        len(stack)


def test_models_and_copies_go_their_own_ways(stack):
    before = stack.predict_proba(X)
    stack[0, 0].partial_fit(X[1, 1] + 5, Y).set_params(shrinkage=1)
    stack[0].partial_fit(X[1] + 5, Y)
    copy.copy(stack).partial_fit(X + 5, Y)
    assert np.array_equal(stack.predict_proba(X), before)
    assert stack.model.shrinkage != 1


def test_the_given_model_is_neither_changed_nor_kept():
    priors = [1, 1, 2]
    model = LDA(priors=priors).fit(X[0, 0] * 9, Y)
    before, stack = model.coef_.copy(), fit_many(model, X, Y)
    priors[0] = 50
    assert np.array_equal(model.coef_, before)
    assert stack[0, 0].priors == [1, 1, 2]
    assert not stack.model.__sklearn_is_fitted__()


def test_a_model_of_a_stack_has_everything():
    model, alone = fit_many(LDA(1, shrinkage="oas"), X, Y)[1, 2], LDA(1, shrinkage="oas")
    alone.fit(X[1, 2], Y)
    for name in ("xbar_", "priors_", "shrinkage_", "scalings_", "covariance_"):
        close(getattr(model, name), getattr(alone, name))
    close(model.mahalanobis(X[0, 0]), alone.mahalanobis(X[0, 0]))


@pytest.mark.parametrize("way", ["side by side", "from copies", "one at a time"])
def test_every_model_is_applied_at_every_time(way, monkeypatch):
    if way != "side by side":
        limit = "MOST_SCATTERED_VALUES" if way == "from copies" else "MOST_STACKED_PRODUCTS"
        monkeypatch.setattr(predicting, limit, 0)
    times = np.moveaxis(np.moveaxis(X[0], 0, -1).copy(), -1, 0)
    stack, weights = fit_many(LDA(), times, Y), np.arange(120)
    chances, scores = stack.predict_proba(times[:, None]), stack.score(times[:, None], Y, weights)
    for time, trained in np.ndindex(3, 3):
        alone = LDA().fit(times[trained], Y)
        close(chances[time, trained], alone.predict_proba(times[time]))
        close(scores[time, trained], alone.score(times[time], Y, weights))


def test_results_have_a_single_models_dtype_and_take_no_rows(stack):
    narrow = stack.predict_proba(X.astype(np.float32))
    assert narrow.dtype == np.float32
    np.testing.assert_allclose(narrow, stack.predict_proba(X), atol=1e-6)
    assert stack.decision_function(X[:, :, :0]).shape == (2, 3, 0, 3)


def test_score_takes_labels_that_no_model_knows(stack):
    assert np.array_equal(stack.score(X, Y + 3), np.zeros((2, 3)))
    assert np.array_equal(stack.score(X, Y.astype(float)), stack.score(X, Y))
    with pytest.raises(ValueError, match="text type"):
        stack.score(X, Y.astype(str))
    with pytest.raises(ValueError, match=r"index \[1, 0\].*nothing to score"):
        stack.score(X, Y, np.ones((2, 1, 120)) * [[[1]], [[0]]])


def test_classes_that_lie_very_far_apart_keep_the_near_ones_sharp():
    rows = X + 1e8 * (Y == 2)[:, None]
    chances = fit_many(LDA(), rows, Y).predict_proba(rows)
    close(chances[1, 1], LDA().fit(rows[1, 1], Y).predict_proba(rows[1, 1]))


def test_a_prior_of_zero_leaves_its_class_out():
    for priors, labels in (([0, 1], Y % 2), ([1, 0, 1], Y)):
        stack, alone = fit_many(LDA(priors=priors), X, labels), LDA(priors=priors)
        alone.fit(X[0, 1], labels)
        close(stack.intercept_[0, 1], alone.intercept_)
        close(stack.predict_log_proba(X)[0, 1], alone.predict_log_proba(X[0, 1]))


@pytest.mark.parametrize(
    "convert", [pd.DataFrame, scipy.sparse.csr_array, np.ndarray.tolist, np.ma.array]
)
def test_one_table_of_any_kind_is_shared_block_by_block(convert, monkeypatch):
    expected = fit_many(LDA(), X[0, 0], LABELLINGS).predict_proba(X[0, 0])
    monkeypatch.setattr(table, "CONVERTED_VALUES", 200)
    rows = convert(X[0, 0])
    close(fit_many(LDA(), rows, pd.DataFrame(LABELLINGS)).predict_proba(rows), expected)


def test_a_list_of_frames_has_its_names_checked():
    frames = [pd.DataFrame(each, columns=list("abcd")) for each in X[0]]
    stack = fit_many(LDA(), frames, pd.Series(Y, dtype="category"))
    close(stack.coef_, fit_many(LDA(), X[0], Y).coef_)
    assert stack[0].feature_names_in_.tolist() == list("abcd")
    frames[1] = frames[1][list("bacd")]
    for call in (stack.predict, lambda rows: stack.partial_fit(rows, Y)):
        for rows in (frames, frames[1]):
            with pytest.raises(ValueError, match="same order"):
                call(rows)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.uint16])
def test_small_integers_are_shared_over_their_whole_range(dtype):
    limits, rng = np.iinfo(dtype), np.random.default_rng(1)
    rows = rng.choice(np.array([limits.min, limits.max], dtype), (6000, 45), p=[0.9, 0.1])
    labels = rng.integers(0, 9, (19, 6000))
    labels[3] = np.where(rows[:, 0] == limits.max, 0, labels[3].clip(1))
    stack = fit_many(LDA(), rows, labels)
    for place in (0, 3, 18):
        alone = LDA().fit(rows, labels[place])
        np.testing.assert_allclose(stack[place].means_, alone.means_, rtol=1e-15)
        np.testing.assert_allclose(stack.coef_[place], alone.coef_, rtol=1e-9, atol=1e-15)


@pytest.mark.parametrize("true", [1, 255])
def test_booleans_count_as_zeros_and_ones(true):
    flags = (true * (X[0] > 1)).astype(np.uint8).view(bool)
    flags = np.moveaxis(np.moveaxis(flags, 0, -1).copy(), -1, 0)
    stack, numbers = fit_many(LDA(), flags, Y), 1.0 * (X[0] > 1)
    close(stack.predict_proba(flags), fit_many(LDA(), numbers, Y).predict_proba(numbers))


def test_long_models_are_fitted_one_at_a_time(monkeypatch):
    expected = fit_many(LDA(), X, Y).coef_
    for module in (sums, solving):
        monkeypatch.setattr(module, "LONGEST_MODEL_SECONDS", 0)
    close(fit_many(LDA(), X, Y).coef_, expected)


def changed(array, index, value):
    result = np.array(array, np.result_type(array, value))
    result[index] = value
    return result


EVERY_Y = np.broadcast_to(Y, (2, 3, 120))
REFUSALS = [
    (changed(X, (1, 2, 7, 3), np.nan), Y, None, "[1, 2] of the stack: X contains NaN"),
    (changed(X, (1, slice(2), 7, 3), np.inf), Y, None, "(inf) in row 7, column 3"),
    (changed(X, (0, 1, 7, 3), 1e200), Y, None, "[0, 1] of the stack: X has values too large"),
    (X * [[[[1]]], [[[1e-170]]]], Y, None, "[1, 0] of the stack: X has values too small"),
    (np.ma.masked_equal(X, X[1, 1, 5, 2]), Y, None, "[1, 1] of the stack: X contains a masked"),
    (X, changed(EVERY_Y, (1, 0, 9), np.nan), None, "(NaN) in row 9 of y[1, 0]"),
    (X, changed(EVERY_Y, (0, 2), 1), None, "[0, 2] of the stack: A model needs at least 2 classes"),
    (X, Y, changed(EVERY_Y + 1, (1, 1, 4), -1), "-1.0 in row 4 of sample_weight[1, 1]"),
    (X, Y, changed(EVERY_Y + 1, (1, 1), 0), "[1, 1] of the stack: There is nothing to fit"),
    (X, Y, 0 * Y, "There is nothing to fit"),
    (X[:, :, :3], Y[:3], None, "[0, 0] of the stack: A model needs more rows than classes"),
    (X[:, :, :0], Y[:0], None, "There is nothing to fit"),
    (X[0, 0], LABELLINGS.T, None, "Pass y.T"),
    (X.swapaxes(1, 2), Y, None, "np.moveaxis"),
    (X, LABELLINGS, None, "(2, 3) for X, (5,) for y"),
    (X[:0], Y, None, "at least one model"),
    (X[0, 0, 0], Y, None, "should be 2-D"),
    ([X[0, 0], X[0, 1, :50]], Y, None, "tables of 120 and of 50 rows"),
    (X, None, None, "y is None"),
    (X.astype(complex), Y, None, "Complex data"),
]


@pytest.mark.parametrize(("rows", "labels", "weights", "message"), REFUSALS, ids=range(20))
def test_bad_input_is_refused_with_its_index(rows, labels, weights, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        fit_many(LDA(), rows, labels, weights)


def test_a_bad_value_in_shared_rows_is_refused(monkeypatch):
    monkeypatch.setattr(sums, "WORK_WORTH_SHARING", -np.inf)
    with pytest.raises(ValueError, match=r"index \[1, 0\].*NaN.* row 7, column 3"):
        fit_many(LDA(), changed(X[0, :, None], (1, 0, 7, 3), np.nan), LABELLINGS)


def test_a_bad_row_is_refused_by_each_method(stack):
    for method in (stack.predict, stack.predict_proba, stack.decision_function):
        with pytest.raises(ValueError, match=r"index \[1, 2\].*NaN.* row 7, column 3"):
            method(changed(X, (1, 2, 7, 3), np.nan))
        with pytest.raises(ValueError, match="expecting 4 features"):
            method(X[..., :3])


def test_other_estimators_and_dask_are_refused():
    for model in (LDA, "LDA", X):
        with pytest.raises(TypeError, match=r"lda_fast\.LDA\(\)"):
            fit_many(model, X, Y)
    with pytest.raises(TypeError, match="fit_many"):
        Stack()
    with pytest.raises(TypeError, match="Compute it first"):
        fit_many(LDA(), pytest.importorskip("dask.array").from_array(X), Y)


def test_a_failed_partial_fit_changes_nothing(stack):
    before = stack.predict_proba(X)
    for rows, labels in [
        (changed(X, (1, 2, 7, 3), np.nan), Y + 1),
        (changed(X, (1, 2, 7, 3), 1e200), Y + 1),
        (X, Y.astype(str)),
        (X[..., :3], Y),
        (X[None], Y),
    ]:
        with pytest.raises(ValueError, match=r"index \[1, 2\]|type|features|shape \(1, 2, 3\)"):
            stack.partial_fit(rows, labels)
    assert np.array_equal(stack.predict_proba(X), before)


@pytest.mark.parametrize("model", [kind() for kind in MODELS])
@pytest.mark.parametrize("size", [10**6, 10**12])
def test_a_stack_too_large_for_memory_is_refused(model, size):
    rows = np.broadcast_to(np.zeros((900, 900)), (size, 900, 900))
    with pytest.raises(MemoryError, match=f"stack of {size:,} models.*fewer models"):
        fit_many(model, rows, np.arange(900) % 2)


def test_a_result_too_large_for_memory_is_refused(stack):
    with pytest.raises(MemoryError, match="slice the stack"):
        stack.predict(np.broadcast_to(X, (10**10, *X.shape)))


def test_verbose_counts_rows_and_then_models(capsys):
    stack = fit_many(LDA(verbose=True), X, Y)
    assert re.search(r"(?s)720/720 .* rows/s.*6.00/6.00 .* models/s", capsys.readouterr().err)
    stack.predict(X[:, :, None, None])
    assert "4.32k/4.32k" in capsys.readouterr().err


def test_each_loop_looks_up_for_ctrl_c_between_models(monkeypatch):
    stack, looks = fit_many(LDA(n_threads=1), X, Y), []

    def interrupt_the_second():
        looks.append(None)
        if len(looks) % 2 == 0:
            raise KeyboardInterrupt

    before = stack.predict_proba(X)
    unsolved = copy.copy(stack).partial_fit(X, Y)
    monkeypatch.setattr(threads, "ROUND_SECONDS", 0)
    monkeypatch.setattr(threads, "stop_if_abandoned", interrupt_the_second)
    for call in (lambda: stack.partial_fit(X, Y), lambda: unsolved.coef_, lambda: stack.predict(X)):
        with pytest.raises(KeyboardInterrupt):
            call()
    monkeypatch.undo()
    assert np.array_equal(stack.predict_proba(X), before)
    assert np.array_equal(unsolved.coef_, stack.partial_fit(X, Y).coef_)


@pytest.mark.parametrize("dtype", ["datetime64[ns]", "timedelta64[ns]", "uint8"])
def test_a_list_of_labellings_keeps_their_type(dtype):
    labellings = LABELLINGS.astype(dtype)
    found, expected = (fit_many(LDA(), X[0, 0], y) for y in (list(labellings), labellings))
    np.testing.assert_array_equal(found.predict(X[0, 0]), expected.predict(X[0, 0]), strict=True)


@pytest.mark.parametrize("held", [np.asarray, np.ma.asarray, pd.Series])
@pytest.mark.parametrize("name", ["y", "sample_weight"])
def test_vectors_of_different_lengths_are_refused(held, name):
    arguments = {"y": Y} | {name: [held(Y), held(Y[:100])]}
    with pytest.raises(ValueError, match=rf"{name} holds arrays of shapes \(100,\) and \(120,\)"):
        fit_many(LDA(), X[0, 0], **arguments)


@pytest.mark.parametrize("d", [4, 600])
def test_declared_classes_keep_their_columns_and_close_the_stack(model_class, d):
    rows = np.random.default_rng(0).normal(size=(2, 120, d if hasattr(model_class, "coef_") else 4))
    labels, weights = np.r_[2.0 * Y[:-1] + 1, 99], np.r_[np.ones(119), 0]
    model = model_class(priors={label: 1 + label for label in range(7)})
    stack = fit_many(model, rows, labels, weights, classes=range(7))
    alone = model.fit(rows[1], labels, weights, classes=range(7))
    np.testing.assert_array_equal(stack.classes_, alone.classes_, strict=True)
    close(stack.predict_proba(rows)[1], alone.predict_proba(rows[1]))
    stack.save(file := io.BytesIO())
    for twin in (stack, load(io.BytesIO(file.getvalue())), copy.deepcopy(stack)[:1], stack[1]):
        with pytest.raises(ValueError, match=r"\[99.0\] are not among the declared"):
            twin.partial_fit(rows[0], labels)
    stack.partial_fit(rows, 0.0 * Y)
    close(stack.predict_proba(rows)[1], alone.partial_fit(rows[1], 0.0 * Y).predict_proba(rows[1]))
    with pytest.raises(ValueError, match=r"\[2\] are not among the declared"):
        fit_many(model_class(), rows, Y, classes=[0, 1, 5])


def test_many_labellings_are_read_a_few_at_a_time(monkeypatch):
    labels = np.array(list("dcbaefg"))[LABELLINGS + np.c_[:5]]
    weights = 1.0 + LABELLINGS
    expected, lengths = fit_many(LDA(), X[0, 0], labels, weights), []
    monkeypatch.setattr(input, "CONVERTED_VALUES", 240)
    monkeypatch.setattr(input, "encode", lambda y: lengths.append(len(y)) or encode(y))
    close(fit_many(LDA(), X[0, 0], labels, weights).coef_, expected.coef_)
    assert sum(lengths) == 600 and max(lengths) == 240


def test_too_many_labellings_or_scores_are_refused():
    with pytest.raises(MemoryError, match=r"Reading y.*are available"):
        fit_many(LDA(), X[0, 0], np.broadcast_to(Y, (10**10, 120)))
    with pytest.raises(MemoryError, match=r"Scoring 1,000,000,000,000 models.*are available"):
        cross_validate(LDA(), np.broadcast_to(X[0, 0], (10**12, 120, 4)), Y)


def test_noon_is_not_the_class_of_that_day():
    days = Y.astype("datetime64[D]")
    stack = fit_many(LDA(), X, days)
    close(stack.score(X, days.astype("datetime64[h]")), stack.score(X, days))
    assert not stack.score(X, days + np.timedelta64(12, "h")).any()


@pytest.mark.parametrize("names", [[3, 1, 2], ["b", "a\0", "a"], [0.0, 5.0, 1.0], [-1, 0, 2**63]])
def test_long_lists_of_labellings_are_read_as_a_lone_list_is(names):
    rows = np.tile(X[0, 0], (3, 1))
    labels = [[names[code] for code in np.tile(own, 3)] for own in LABELLINGS[:2]]
    np.testing.assert_array_equal(
        fit_many(LDA(), rows, labels).predict(rows)[1],
        LDA().fit(rows, labels[1]).predict(rows),
        strict=True,
    )

"""Scoring by each class's own factor: the kernel under quadratic models."""

import numpy as np
import pytest
from agreement import DTYPES, LAYOUTS, as_dtype, assert_close
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.special import log_softmax

from lda_fast._core.scoring import make_scorer, score_table
from lda_fast._input.table import Table, matrix_table
from lda_fast._kernels.core import Finish, Recipe


def drawn(n_rows, d, k, *, rank=None, separation=1.0, seed=0):
    """Return rows, and the (factors, means, remainders, bias) of classes that they lie around."""
    generator = np.random.default_rng(seed)
    rank = d if rank is None else rank
    factors = np.eye(rank, d, d - rank) + generator.normal(size=(k, rank, d)) * 0.3 / np.sqrt(d)
    means = generator.normal(size=(k, d)) * separation
    X = means[generator.integers(0, k, n_rows)] + generator.normal(size=(n_rows, d))
    remainders = generator.normal(size=(k, d)) * 1e-3
    return X, (np.tril(factors, d - rank), means, remainders, generator.normal(size=k))


def expected_scores(X, factors, means, remainders, bias):
    gaps = X.astype(np.float64) - means[:, None] - remainders[:, None]
    return bias - np.square(gaps @ factors.swapaxes(1, 2)).sum(axis=2).T / 2


def run(finish, model, X, n_threads=1, **options):
    if finish == Finish.LABEL:
        options["labels"] = np.arange(len(model[0]))
    table = X if isinstance(X, Table) else matrix_table(X)
    return score_table(make_scorer(Recipe.quadratic(finish, *model, **options)), table, n_threads)


def test_scores_at_ragged_sizes(instruction_set):
    sizes = [(19, d, 3, d) for d in [*range(1, 20), 64, 127, 129, 300]]
    sizes += [(n, 7, 2, 7) for n in (1, 2, 7, 8, 9, 33, 95, 97, 200)]
    sizes += [(19, 3, k, 3) for k in (1, 9, 383, 385, 800)] + [(19, 20, 3, r) for r in (0, 1, 13)]
    for n_rows, d, k, rank in sizes:
        X, model = drawn(n_rows, d, k, rank=rank)
        expected = expected_scores(X, *model)
        assert_close(run(Finish.VALUES, model, X), expected, 1e-13)
        assert_array_equal(run(Finish.LABEL, model, X), expected.argmax(axis=1))


def test_factors_need_not_be_triangles(instruction_set):
    X, (factors, *rest) = drawn(30, 17, 3)
    factors[1] = factors[1].T
    expected = expected_scores(X, factors, *rest)
    assert_close(run(Finish.VALUES, (factors, *rest), X), expected, 1e-13)


def test_every_last_step(instruction_set):
    X, model = drawn(101, 9, 5, separation=0.3)
    logs = log_softmax(expected_scores(X, *model), axis=1)
    costs = np.random.default_rng(0).uniform(0.1, 5, (5, 5)) * (1 - np.eye(5))
    assert_close(run(Finish.LOG_PROBABILITY, model, X), logs, 1e-13)
    assert_close(run(Finish.PROBABILITY, model, X), np.exp(logs), 1e-13)
    cheapest = (np.exp(logs) @ costs).argmin(axis=1)
    assert (cheapest != logs.argmax(axis=1)).any()
    assert_array_equal(run(Finish.LABEL, model, X, costs=costs), cheapest)


def test_a_class_is_as_accurate_far_from_the_others(instruction_set):
    X, (factors, means, remainders, bias) = drawn(20, 8, 3)
    means[1:] += 1e13
    X[10:] += 1e13
    model = factors, means, remainders, bias
    np.testing.assert_allclose(run(Finish.VALUES, model, X), expected_scores(X, *model), 1e-12)


@pytest.mark.parametrize("finish", [Finish.VALUES, Finish.LABEL])
def test_the_same_bits_in_any_batch_layout_and_thread(instruction_set, finish):
    X, model = drawn(1501, 131, 4, separation=0.2)
    whole = run(finish, model, X)
    assert_array_equal(run(finish, model, X, 3), whole)
    for rows in (slice(5, 6), slice(3, 44)):
        for arrange in LAYOUTS.values():
            assert_array_equal(run(finish, model, arrange(X[rows])), whole[rows])
    stored = sparse.csr_array(X[:50])
    table = Table(stored.shape, lambda start, stop: stored[start:stop], [X.dtype], sparse=True)
    assert_array_equal(run(finish, model, table), whole[:50])


@pytest.mark.parametrize("dtype", DTYPES)
def test_factored_scores_of_every_dtype(dtype):
    X, model = drawn(21, 11, 3)
    X = as_dtype(X, dtype)
    tolerance = 1e-7 if dtype == "float32" else 1e-13
    assert_close(run(Finish.VALUES, model, X), expected_scores(X, *model), tolerance)


@pytest.mark.parametrize("separation", [0, 1e-14, 0.05, 0.3, 3])
def test_dropping_classes_changes_no_label(instruction_set, separation):
    for seed, (d, k) in enumerate([(70, 2), (66, 40), (140, 7)]):
        X, model = drawn(600, d, k, separation=separation, seed=seed)
        factors, _, remainders, bias = model
        if separation < 1e-9:  # Classes that differ in nothing, or by rounding alone.
            factors[:], remainders[:], bias[:] = factors[0], 0, 0
        X[::7, -3:] *= 30  # The last features overturn what the first ones promised.
        scores = run(Finish.VALUES, model, X)
        assert_array_equal(run(Finish.LABEL, model, X), scores.argmax(axis=1))


@pytest.mark.parametrize("finish", [Finish.PROBABILITY, Finish.LABEL])
@pytest.mark.parametrize("column", [0, 40, 79])
def test_a_bad_value_is_found_even_where_it_has_no_weight(instruction_set, finish, column):
    X, model = drawn(30, 80, 3)
    model[0][:, :, column] = 0
    X[21, column] = np.nan
    with pytest.raises(ValueError, match=f"row 21, column {column}"):
        run(finish, model, X)

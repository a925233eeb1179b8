"""The blocked factorisation and solves, and the test for singularity that follows them."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import linalg

from lda_fast._kernels import core
from lda_fast._runtime.blas import lapack, with_blas


def factor_of(matrix, n_threads=1):
    """Cholesky's factor by the kernels, unshrunk and unscaled, or None."""
    ones, weights = np.ones(len(matrix)), np.full(2, 1e6)
    system = SimpleNamespace(
        units=SimpleNamespace(scale=ones, whitening=ones),
        divisor=1.0,
        offsets=np.zeros((2, len(matrix))),
        counts=core.count_rows(weights, np.ones(2), weights),
    )
    return with_blas(lambda: lapack.cholesky(np.triu(matrix), system, 0.0, n_threads)[0], 1e6)


def with_eigenvalues(values, seed=0):
    turn = np.linalg.qr(np.random.default_rng(seed).normal(size=(len(values), len(values))))[0]
    return (turn * values) @ turn.T


@pytest.mark.parametrize("d", [1, 255, 256, 257, 513, 1030])
def test_factor_and_solves_equal_lapacks_with_the_same_bits_on_any_threads(d):
    generator = np.random.default_rng(d)
    matrix = np.atleast_2d(np.cov(generator.normal(size=(d, 2 * d + 2))))
    expected, factor = linalg.cholesky(matrix), np.triu(factor_of(matrix))
    np.testing.assert_allclose(factor, expected, rtol=0, atol=1e-13)
    assert np.array_equal(np.triu(factor_of(matrix, 3)), factor)

    def divided(rows, transposed, n_threads):
        rows = rows.copy()
        with_blas(lambda: lapack.divide(rows, factor, transposed, n_threads), 1e6)
        return rows

    for n_rows in (0, 1, 7, 257):
        rows = generator.normal(size=(n_rows, d))
        for transposed in (False, True):
            found = divided(rows, transposed, 1)
            undone = found @ (expected.T if transposed else expected)
            np.testing.assert_allclose(undone, rows, rtol=0, atol=1e-12)
            assert np.array_equal(divided(rows, transposed, 3), found)


@pytest.mark.parametrize("n_rows", [0, 1, 600])
def test_solving_whitens_divides_twice_and_whitens(n_rows):
    generator = np.random.default_rng(n_rows)
    factor = factor_of(np.eye(300) + 0.5)
    rows, whitening = generator.normal(size=(n_rows, 300)), generator.uniform(size=300)
    expected = rows * whitening
    with_blas(lambda: lapack.divide(expected, factor, False), 1e6)
    with_blas(lambda: lapack.divide(expected, factor, True), 1e6)
    with_blas(lambda: lapack.solve(rows, factor, whitening, 3), 1e6)
    assert np.array_equal(rows, expected * whitening)
    with pytest.raises(ValueError, match="300 C-ordered items"):
        lapack.solve(rows, factor, whitening[1:])


def test_helpers_take_part():
    matrix, before = np.eye(1030) + 0.5, core.count_helped_ranges()
    assert any(
        factor_of(matrix, 2).any() and core.count_helped_ranges() > before for _ in range(99)
    )


@pytest.mark.parametrize("place", [0, 255, 256, 599])
def test_a_negative_pivot_is_seen_in_any_block(place):
    matrix = np.eye(600)
    matrix[place, place] = -1
    assert factor_of(matrix, 2) is None


@pytest.mark.parametrize("d", [1, 2, 30, 300])
@pytest.mark.parametrize("smallest", [0, 1e-14, 1e-9, 0.99e-8, 1.01e-8, 5e-8, 1e-6, 0.1])
def test_singular_means_an_eigenvalue_up_to_the_smallest_variance(d, smallest):
    # Alone, and at the foot of a spectrum whose other small eigenvalues could hide it.
    for seed, others in enumerate([np.ones(d - 1), np.geomspace(max(smallest, 2e-8), 1, d - 1)]):
        matrix = with_eigenvalues(np.r_[smallest, others], seed)
        factor = factor_of(matrix)
        assert (factor is None) == (smallest < 1e-8)
        if factor is not None:
            factor = np.triu(factor)
            np.testing.assert_allclose(factor.T @ factor, matrix, rtol=0, atol=1e-14)


def test_a_small_eigenvalue_that_no_pivot_shows():
    triangle = np.eye(40) - np.triu(np.full((40, 40), 0.5), 1)
    matrix = triangle.T @ triangle
    assert np.linalg.eigvalsh(matrix)[0] < 1e-10
    assert factor_of(matrix) is None

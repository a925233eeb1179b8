"""Every way to cut a batch into pieces gives the oracle's sums, on any number of threads."""

import numpy as np
import pytest
import reference
from agreement import LAYOUTS, as_dtype, assert_close, assert_identical
from datasets import clouds
from scipy import sparse

from lda_fast import Scatter
from lda_fast._input import as_table
from lda_fast._kernels.core import Batch, Rows
from lda_fast._sums.accumulate import accumulate
from lda_fast._sums.products import symmetric, workers_for


def summed(X, y, weights=None, per_class=False, n_threads=1, advance=None):
    return accumulate(as_table(X), y, weights, per_class, n_threads, advance)


def assert_right(moments, X, y, weights=None):
    expected = reference.Moments(X, y, weights)
    assert_close(moments.counts, expected.counts, 1e-12)
    assert_close(moments.means, expected.means, 1e-12)
    matrices = symmetric(
        moments.within.matrices(len(moments.counts) if moments.per_class else 1, 1)
    )
    wanted = expected.class_scatter if moments.per_class else expected.within[None]
    assert_close(matrices, wanted, 1e-12)


def uneven_weights(n_rows):
    generator = np.random.default_rng(1)
    return np.exp(generator.normal(size=n_rows)) * (generator.random(n_rows) < 0.9)


@pytest.mark.parametrize(
    ("n_rows", "n_features", "n_classes", "dtype", "per_class", "weighted"),
    [
        (200_001, 5, 3, "float64", False, True),  # many spans of one square
        (3_001, 200, 4, "float32", False, False),  # smaller squares for more threads
        (7_001, 200, 4, "int16", False, False),
        (7_001, 200, 4, "uint8", False, False),
        (3_301, 400, 3, "float64", False, True),  # several spans of several squares
        (20_001, 64, 3000, "float64", False, True),  # rows sorted by class
        (20_001, 70, 5, "float64", True, True),
        (101, 1_100, 3, "float32", False, True),  # a factor
        (201, 513, 3, "int16", True, False),
    ],
)
def test_threads_change_no_bits(n_rows, n_features, n_classes, dtype, per_class, weighted):
    X, y = clouds(n_rows, n_features, n_classes)
    X, weights = as_dtype(X, dtype), uneven_weights(n_rows) if weighted else None
    serial = summed(X, y, weights, per_class)
    assert_right(serial, X, y, weights)
    for n_threads in (2, 3, 16):
        shared = summed(X, y, weights, per_class, n_threads)
        for name in ("counts", "typical_weights", "shift", "remainder"):
            assert np.array_equal(getattr(shared, name), getattr(serial, name)), name
        assert_identical(shared.within.arrays(), serial.within.arrays())


@pytest.mark.parametrize(
    ("n_rows", "n_features", "n_classes", "dtype"),
    [
        (1_000_000, 16, 26, "float64"),
        (400_000, 256, 20_000, "float32"),
        (100_000, 256, 10, "float64"),
        (60_000, 784, 10, "uint8"),
        (10_000, 2_000, 2, "int16"),
    ],
)
def test_large_sums_have_work_for_64_threads(n_rows, n_features, n_classes, dtype):
    rows = Rows.of_matrix(np.broadcast_to(np.zeros(n_features, dtype), (n_rows, n_features)))
    batch = Batch(rows, np.arange(n_rows, dtype=np.intc) % n_classes, n_classes, None)
    for per_class in (False, True):
        assert batch.count_pieces(per_class, workers_for(rows, 64)) >= 64


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_factor_from_every_layout(layout):
    X, y = clouds(140, 1_027, 2)
    weights = uneven_weights(140)
    moments = summed(LAYOUTS[layout](X), y, weights)
    assert len(moments.within.factor) == np.count_nonzero(weights)
    assert_right(moments, X, y, weights)


@pytest.mark.parametrize("n_features", [3, 600])
def test_a_bad_value_in_a_row_of_no_weight_is_refused(n_features):
    X, y = clouds(50, n_features, 2)
    X[7, -1] = np.nan
    with pytest.raises(ValueError, match="row 7"):
        Scatter().update(X, y, (np.arange(50) != 7).astype(float))


@pytest.mark.parametrize("scale", [1, 1e-170])
def test_weights_are_tallied_across_parts(scale):
    X, y = clouds(70_000, 2, 3)
    weights = np.linspace(0, 3, 70_000) * uneven_weights(70_000)
    moments, totals = summed(X, y, scale * weights), np.bincount(y, weights)
    assert_close(moments.typical_weights / scale, np.bincount(y, weights**2) / totals, 1e-12)
    assert np.array_equal(moments.whole_rows, np.bincount(y, scale * weights >= 1))
    assert moments.n_rows == np.count_nonzero(weights)


@pytest.mark.parametrize(("n_rows", "n_features"), [(60_000, 40), (1_500, 400), (40, 600)])
@pytest.mark.parametrize("per_class", [False, True])
def test_progress_counts_each_row_once(n_rows, n_features, per_class):
    X, y = clouds(n_rows, n_features, 2)
    X[0] += 1e6  # so far from its mean that the rows are summed twice
    steps = []
    summed(X, y, None, per_class, 2, steps.append)
    assert sum(steps) == n_rows


def test_many_classes_from_a_file(tmp_path):
    X, y = clouds(9_000, 64, 2_000)
    np.save(tmp_path / "rows.npy", X)
    assert_right(summed(np.load(tmp_path / "rows.npy", mmap_mode="r"), y), X, y)


@pytest.mark.parametrize("per_class", [False, True])
def test_converted_blocks_that_are_joined(monkeypatch, per_class):
    monkeypatch.setattr("lda_fast._input.table.CONVERTED_VALUES", 1000)
    X, y = clouds(5_000, 20, 4)
    assert_right(summed(sparse.csr_array(X), y, None, per_class), X, y)


def test_sparse_rows_too_large_to_sum_are_refused_before_they_are_made_dense():
    X = sparse.eye_array(400_000, 2_000_000, format="csr")
    with pytest.raises(MemoryError, match="400,000 rows of 2,000,000 features"):
        summed(X, np.arange(400_000) % 2)

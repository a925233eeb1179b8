"""Scatter of 8- and 16-bit rows, against Python's exact arithmetic, on every instruction set."""

from fractions import Fraction

import numpy as np
import pytest
from agreement import LAYOUTS

from lda_fast import Scatter
from lda_fast._sums.products import add_outer_products

DTYPES = ["uint8", "int8", "uint16", "int16"]
# Lanes, chunks, runs of 12-bit extremes, panels of words and of bytes, and their first multiples.
ROW_COUNTS = [
    *range(1, 10),
    *(size + step for size in (32, 64, 96, 128, 160, 256, 384, 512, 1024) for step in (-1, 0, 1)),
]
# Every layout takes the integer kernels from 48 features on.
WIDE = 53


def extreme_columns(n_rows, low, high):
    """Constant, alternating, and as far as can be from the first row, which sums start from."""
    at = np.arange(n_rows)[:, None]
    is_high = np.hstack([at >= 0, at < 0, at % 2, 1 - at % 2, at // 2 % 2, at > 0, at == 0])
    return np.where(is_high, high, low).astype(np.int64)


def exact_within(X):
    X = X.astype(object)
    sums = X.sum(axis=0)
    return X.T @ X - np.outer(sums, sums) * Fraction(1, len(X))


def assert_exact(columns, dtype, n_features):
    """Check the sums of these few columns, repeated to that many features."""
    spread = np.arange(n_features) % columns.shape[1]
    X, square = np.ascontiguousarray(columns[:, spread], dtype), np.ix_(spread, spread)
    products = np.zeros((n_features, n_features))
    add_outer_products(products, X, 1)
    exact = columns.astype(object).T @ columns.astype(object)
    assert np.array_equal(np.triu(products), np.triu(exact[square].astype(np.int64))), len(X)

    # The sums about the first row are whole numbers too. Only the step to the mean is rounded.
    within = Scatter().update(X, np.zeros(len(X), int)).within
    sizes = np.sqrt(((columns - columns[0]) ** 2).sum(axis=0))
    errors = np.abs(within - exact_within(columns)[square].astype(float))
    assert (errors <= 1e-15 * np.outer(sizes, sizes)[square]).all(), len(X)


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_ends_of_each_type_at_every_flush(integer_set, dtype):
    limits = np.iinfo(dtype)
    for n_rows in ROW_COUNTS:
        assert_exact(extreme_columns(n_rows, limits.min, limits.max), dtype, 19)


# Runs of 256, 128, 96 and 64 rows end at these spans, and the last is the widest that is taken.
@pytest.mark.parametrize(
    "span", [2894, 2896, 4093, 4095, 4096, 4726, 4730, 5789, 5792, 5793, 32768]
)
def test_16_bit_ranges_at_every_flush(integer_set, span):
    for n_rows in ROW_COUNTS[9:]:
        assert_exact(extreme_columns(n_rows, -span, 0), "int16", 9)
    for low, dtype in ((-32768, "int16"), (32767 - span, "int16"), (65535 - span, "uint16")):
        assert_exact(extreme_columns(700, low, low + span), dtype, 9)


@pytest.mark.parametrize(
    ("dtype", "low", "high"), [("uint8", 0, 255), ("int8", -128, 127), ("int16", -4095, 0)]
)
def test_more_rows_than_32_bits_could_sum(integer_set, dtype, low, high):
    assert_exact(extreme_columns(140_001, low, high)[:, [0, 1, 2, 5]], dtype, 8)


@pytest.mark.parametrize("spike", [32_700, 32_767, 32_768, 40_000, 65_535])
@pytest.mark.parametrize("row", [1, 255, 256, 699])
def test_one_wide_value_among_narrow_ones(integer_set, spike, row):
    columns = np.random.default_rng(0).integers(0, 50, (700, 9))
    columns[0], columns[row, 8] = 0, spike
    assert_exact(columns, "uint16", 9)


def narrow_rows(n_rows, n_features, n_classes, dtype):
    generator, limits = np.random.default_rng(n_features), np.iinfo(dtype)
    low = max(limits.min, limits.max - 4095)
    X = generator.integers(low, limits.max, (n_rows, n_features), endpoint=True).astype(dtype)
    return X, generator.integers(0, n_classes, n_rows)


def assert_same_bits_as_floats(given, X, y):
    """Float64 holds these sums exactly too, so the two kernels must agree to the last bit."""
    for per_class in (False, True):
        ours, floats = (Scatter(per_class=per_class).update(x, y) for x in (given, X.astype(float)))
        assert np.array_equal(ours.means, floats.means)
        assert np.array_equal(ours.within, floats.within)
    assert np.array_equal(ours.class_scatter, floats.class_scatter)


@pytest.mark.parametrize("dtype", DTYPES)
def test_ragged_feature_counts(integer_set, dtype):
    for n_features in [*range(7, 52), 95, 96, 97, 385, 417]:
        X, y = narrow_rows(333, n_features, 3, dtype)
        assert_same_bits_as_floats(X, X, y)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout(integer_set, layout, dtype):
    X, y = narrow_rows(701, WIDE, 4, dtype)
    assert_same_bits_as_floats(LAYOUTS[layout](X), X, y)


@pytest.mark.parametrize(
    "dtypes", [["uint8"], ["uint8", "int8", "bool"], DTYPES, ["int8", "int32"]]
)
def test_frames_of_mixed_types(integer_set, dtypes):
    pandas = pytest.importorskip("pandas")
    generator, columns = np.random.default_rng(0), {}
    for feature in range(401):
        dtype = dtypes[feature % len(dtypes)]
        top = 1 if dtype == "bool" else min(np.iinfo(dtype).max, 65_535)
        values = top - generator.integers(0, 2 if dtype == "bool" else 256, 450)
        columns[f"x{feature}"] = values.astype(dtype)
    frame = pandas.DataFrame(columns)
    assert_same_bits_as_floats(frame, frame.to_numpy(float), np.arange(450) % 2)


@pytest.mark.parametrize("dtype", ["uint8", "int16"])
@pytest.mark.parametrize(("n_rows", "n_classes"), [(9000, 100), (30_000, 4000)])
def test_many_classes(integer_set, dtype, n_rows, n_classes):
    X, y = narrow_rows(n_rows, 64, n_classes, dtype)
    ours, floats = Scatter().update(X, y), Scatter().update(np.asfortranarray(X, float), y)
    assert np.array_equal(ours.means, floats.means)
    assert np.array_equal(ours.within, floats.within)


def test_a_far_first_row_costs_no_digits(integer_set):
    columns = 60_000 + (np.random.default_rng(0).random((50_000, 8)) < 0.5)
    columns[0] -= 3000
    within = Scatter().update(columns.astype("uint16"), np.zeros(50_000, int)).within
    assert np.allclose(within, exact_within(columns).astype(float), rtol=1e-15, atol=0)


@pytest.mark.parametrize("dtype", DTYPES)
def test_constant_columns_are_exactly_zero(integer_set, dtype):
    X, y = narrow_rows(2001, WIDE, 3, dtype)
    X[:, 5], X[:, 6] = np.iinfo(dtype).min, np.iinfo(dtype).max - 7 * y
    within = Scatter().update(X, y).within
    assert not within[5:7].any()
    assert within.diagonal()[7:].all()

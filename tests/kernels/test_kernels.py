"""Every instruction set, at ragged sizes; and results that are the same bit for bit."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import reference
from agreement import (
    DTYPES,
    LAYOUTS,
    answers,
    as_dtype,
    assert_close,
    assert_identical,
    assert_predicts_like,
    assert_same_moments,
    tolerance_for,
    twin,
)
from datasets import clouds
from models import scatter_for
from scipy import sparse
from scipy.special import log_softmax, logsumexp

import lda_fast
from lda_fast import LDA, PairwiseLDA, Scatter, _kernels


def around(*sizes):
    return [size + step for size in sizes for step in (-1, 0, 1)]


# Small sizes are taken one by one, which covers every vector width and register tile. The rest
# are the sizes of panels, runs, blocks and chunks, and their first multiples.
ROW_COUNTS = [*range(1, 41), *around(48, 64, 96, 128, 192, 256, 384, 512, 1024)]
FEATURE_COUNTS = [*range(1, 27), *around(32, 48, 64, 128, 256)]
LARGE_FEATURE_COUNTS = around(384, 512, 768)
# A model scores k or k - 1 columns, so each edge needs one more class as well.
CLASS_COUNTS = [*range(2, 29), *around(32, 40, 53, 65, 100, 101, 120, 121, 128, 256, 260, 261)]
PAIRWISE_CLASS_COUNTS = [*range(2, 26), *around(32, 64)]

# One dtype for each way of reading and summing: plain, widened, and exact in float32.
KERNEL_DTYPES = ["float64", "float32", "uint8"]


@cache
def solved(model_class, n_rows, n_features, n_classes, dtype):
    """Return (X, y, fitted reference), to be shared by the instruction sets."""
    X, y = clouds(n_rows, n_features, n_classes)
    X = as_dtype(X, dtype)
    return X, y, twin(model_class).fit(X, y)


def in_both_orders(X):
    return X, np.asfortranarray(X)


def assert_scatter_is_right(X, y, weights=None):
    expected = reference.Moments(X, y, weights)
    for rows in in_both_orders(X):
        assert_same_moments(Scatter().update(rows, y, weights), expected)
        scatter = Scatter(per_class=True).update(rows, y, weights)
        assert_close(scatter.means, expected.means, 1e-10, str(X.shape))
        assert_close(scatter.class_scatter, expected.class_scatter, 1e-10, str(X.shape))


@pytest.mark.parametrize("dtype", KERNEL_DTYPES)
def test_scatter_at_ragged_row_counts(instruction_set, dtype):
    X, y = clouds(ROW_COUNTS[-1], 3, 2)
    X, weights = as_dtype(X, dtype), np.linspace(1, 2, len(y))
    for n_rows in ROW_COUNTS:
        # With one class, the rows gathered by class are as many as the rows.
        assert_scatter_is_right(X[:n_rows], np.zeros(n_rows, dtype=int))
        assert_scatter_is_right(X[:n_rows], y[:n_rows], weights[:n_rows])


@pytest.mark.parametrize("n_rows", around(2048, 65_536, 2**21))
def test_rows_in_several_tasks_and_blocks(n_rows):
    block, labels = clouds(1000, 2, 3)
    block, repeats = as_dtype(block, "uint8"), np.bincount(np.arange(n_rows) % 1000)
    expected, y = reference.Moments(block, labels, repeats), np.resize(labels, n_rows)
    for dtype in ("uint8", "float64", "float16"):  # The last is converted block by block.
        X = np.resize(block.astype(dtype), (n_rows, 2))
        model = LDA().fit(X, y)
        assert_same_moments(model.scatter_, expected)
        assert np.array_equal(model.predict(X), np.resize(model.predict(X[:1000]), n_rows))


@pytest.mark.parametrize("dtype", KERNEL_DTYPES)
def test_scatter_at_ragged_feature_counts(instruction_set, dtype):
    for n_features in FEATURE_COUNTS:
        X, y = clouds(n_features + 131, n_features, 3)
        assert_scatter_is_right(as_dtype(X, dtype), y)


@pytest.mark.parametrize("n_features", LARGE_FEATURE_COUNTS)
def test_scatter_of_features_in_several_blocks(instruction_set, n_features):
    X, y = clouds(n_features + 5, n_features, 2)
    assert_close(Scatter().update(X, y).within, reference.Moments(X, y).within, 1e-10)


def test_scatter_at_ragged_class_counts(instruction_set):
    for n_classes in [1, *CLASS_COUNTS]:
        assert_scatter_is_right(*clouds(3 * n_classes + 20, 3, n_classes))


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int16"])
def test_scatter_of_integers_at_the_ends_of_their_range(instruction_set, dtype):
    # Nearly every row is as far as can be from the first, so sums of products are at their largest.
    limits = np.iinfo(dtype)
    X = np.where(np.random.default_rng(0).random((70_000, 3)) < 0.01, limits.min, limits.max)
    X[0] = limits.min
    assert_scatter_is_right(X.astype(dtype), np.zeros(len(X), dtype=int))


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("n_features", [5, 131])
def test_scoring_at_ragged_row_counts(instruction_set, model_class, dtype, n_features):
    X, y, oracle = solved(model_class, ROW_COUNTS[-1], n_features, 4, dtype)
    model = model_class().fit(X, y)
    assert_predicts_like(model, oracle, X, tolerance_for(dtype))
    whole = answers(model, X)
    for n_rows in ROW_COUNTS:
        for rows in in_both_orders(X[-n_rows:]):
            expected = {name: result[-n_rows:] for name, result in whole.items()}
            assert_identical(answers(model, rows), expected)


def assert_scoring_is_right(model_class, n_rows, n_features, n_classes, dtype):
    X, y, oracle = solved(model_class, n_rows, n_features, n_classes, dtype)
    model = model_class().fit(X, y)
    rows = X[:33]  # Whole tiles and a row left over, at any vector width.
    assert_predicts_like(model, oracle, rows, tolerance_for(dtype))
    assert_identical(answers(model, np.asfortranarray(rows)), answers(model, rows))


@pytest.mark.parametrize("dtype", KERNEL_DTYPES)
def test_scoring_at_ragged_feature_counts(instruction_set, model_class, dtype):
    # The others have a matrix for each class or pair, which the reference is slow to invert.
    large = [] if scatter_for(model_class).per_class else LARGE_FEATURE_COUNTS[3:6]
    for n_features in FEATURE_COUNTS + large:
        assert_scoring_is_right(model_class, 60, n_features, 3, dtype)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_scoring_at_ragged_class_counts(instruction_set, model_class, dtype):
    for n_classes in PAIRWISE_CLASS_COUNTS if hasattr(model_class, "votes") else CLASS_COUNTS:
        assert_scoring_is_right(model_class, 12 * n_classes + 20, 5, n_classes, dtype)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_scoring_many_features_and_many_classes_at_once(instruction_set, dtype):
    X, y, oracle = solved(LDA, 1500, 261, 275, dtype)
    assert_predicts_like(LDA().fit(X, y), oracle, X[:225], tolerance_for(dtype))
    X, y, oracle = solved(PairwiseLDA, 1500, 131, 25, dtype)
    assert_predicts_like(PairwiseLDA().fit(X, y), oracle, X[:225], tolerance_for(dtype))


def test_costs_rank_and_sparse_rows_at_ragged_class_counts(instruction_set):
    generator = np.random.default_rng(0)
    for n_classes in [*range(2, 16), *around(128, 261)]:
        X, y = clouds(6 * n_classes + 40, 7, n_classes)
        costs = generator.uniform(0.5, 2, (n_classes, n_classes)) * (1 - np.eye(n_classes))
        options = {"costs": costs, "rank": min(n_classes - 1, 2)}
        model, oracle = LDA(**options).fit(X, y), reference.LDA(**options).fit(X, y)
        assert_predicts_like(model, oracle, X[:33])
        assert_predicts_like(model, oracle, X[:33], given=sparse.csr_array(X[:33]))


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_is_read_right(instruction_set, dtype):
    X, y, oracle = solved(LDA, 401, 19, 3, dtype)
    assert_scatter_is_right(X, y)
    for rows in (*in_both_orders(X), LAYOUTS["strided"](X)):
        assert_predicts_like(LDA().fit(rows, y), oracle, X, tolerance_for(dtype), given=rows)


@pytest.mark.parametrize("dtype", KERNEL_DTYPES)
@pytest.mark.parametrize(("n_features", "n_classes"), [(3, 2), (37, 15), (270, 4)])
def test_a_row_gets_the_same_bits_in_any_batch_and_layout(
    instruction_set, model_class, dtype, n_features, n_classes
):
    X, y = clouds(301, n_features, n_classes)
    X = as_dtype(X, dtype)
    model = model_class().fit(X, y)
    whole = answers(model, X)

    def assert_same_bits(rows, arrange=np.asarray):
        expected = {name: result[rows] for name, result in whole.items()}
        assert_identical(answers(model, arrange(X[rows])), expected)

    for row in range(0, 301, 20):
        assert_same_bits([row])
    assert_same_bits(np.random.default_rng(0).integers(0, 301, 77))
    for arrange in LAYOUTS.values():
        assert_same_bits(slice(None), arrange)
        assert_same_bits([7, 8], arrange)


@pytest.mark.parametrize(
    ("n_rows", "n_features", "n_classes", "dtype", "weighted"),
    [
        (150_001, 9, 5, "float64", True),
        (20_001, 70, 12, "float32", False),
        (30_001, 64, 3, "uint8", False),
        (2_001, 600, 2, "float64", False),
        (101, 1_500, 2, "float64", False),
    ],
)
def test_the_same_bits_on_any_number_of_threads(
    model_class, n_rows, n_features, n_classes, dtype, weighted
):
    X, y = clouds(n_rows, n_features, n_classes)
    X, weights = as_dtype(X, dtype), np.linspace(1, 2, n_rows) if weighted else None

    def results(n_threads):
        model = model_class(n_threads=n_threads).fit(X, y, weights)
        fitted = {"within": model.scatter_.within, "means": model.means_}
        if hasattr(model, "coef_"):
            fitted["coef"] = model.coef_
        return fitted | answers(model, X)

    serial = results(1)
    assert_close(serial["within"], reference.Moments(X, y, weights).within, 1e-10)
    for n_threads in (2, 5):
        assert_identical(results(n_threads), serial)


def test_threads_change_no_bits_on_any_instruction_set(instruction_set):
    X, y = clouds(20_001, 40, 14)

    def results(n_threads):
        scatter = Scatter(per_class=True, n_threads=n_threads).update(X, y)
        model = PairwiseLDA(n_threads=n_threads).fit_scatter(scatter)
        return {"class_scatter": scatter.class_scatter} | answers(model, X)

    serial = results(1)
    for n_threads in (2, 5):
        assert_identical(results(n_threads), serial)


def test_show_config_names_the_instruction_set(instruction_set, capsys):
    lda_fast.show_config()
    assert f"instruction set: {instruction_set} (available:" in capsys.readouterr().out


def test_an_unknown_instruction_set_is_refused():
    with pytest.raises(ValueError, match="baseline"):
        _kernels.use("altivec")


def test_the_environment_lowers_the_instruction_set():
    printed = subprocess.check_output(
        [sys.executable, "-c", "from lda_fast import _kernels; print(_kernels.active())"],
        cwd=Path(lda_fast.__file__).parent.parent,
        env=os.environ | {"LDA_FAST_ISA": "baseline"},
        text=True,
    )
    assert printed.strip() == "baseline"


# Models of up to six columns and enough features are scored in place.


def in_poisoned_gaps(X, order):
    """Return a view of X between NaNs, which whole vectors will read and must not use."""
    room = np.full(
        (len(X) + 20, X.shape[1] + 20), np.nan if X.dtype.kind == "f" else 99, order=order
    )
    room = room.astype(X.dtype)
    room[: len(X), : X.shape[1]] = X
    return room[: len(X), : X.shape[1]]


@pytest.mark.parametrize("dtype", ["float64", "float32", "int16", "int64"])
@pytest.mark.parametrize("n_classes", range(2, 9))
def test_few_classes_and_many_features_in_every_layout(instruction_set, n_classes, dtype):
    for n_features in (128, 129, 143, 263):
        X, y, oracle = solved(LDA, 300, n_features, n_classes, dtype)
        model = LDA().fit(X, y)
        assert_predicts_like(model, oracle, X[:70], tolerance_for(dtype))
        whole = answers(model, X[:70])
        for n_rows in (1, 2, 3, 17, 70):
            rows = X[:n_rows]
            expected = {name: result[:n_rows] for name, result in whole.items()}
            for arranged in (
                np.asfortranarray(rows),
                np.asfortranarray(rows[:, ::-1])[:, ::-1],
                rows.repeat(2, axis=1)[:, ::2],
                in_poisoned_gaps(rows, "C"),
                in_poisoned_gaps(rows, "F"),
            ):
                assert_identical(answers(model, arranged), expected)


@pytest.mark.parametrize("mixed", [False, True])
def test_few_classes_from_the_columns_of_a_long_frame(instruction_set, mixed):
    polars = pytest.importorskip("polars")
    X, y = clouds(4099, 67, 3)
    X = as_dtype(X, "int16")
    frame = polars.DataFrame({f"x{at}": column.copy() for at, column in enumerate(X.T)})
    model = LDA().fit(frame, y)
    if mixed:
        X[:, 5] %= 100
        frame = frame.with_columns(x5=polars.Series(X[:, 5].astype("int8")))
    assert_identical(answers(model, frame), answers(model, X))


@pytest.mark.parametrize("order", "CF")
def test_a_bad_value_in_any_column_of_a_thin_model_is_found(instruction_set, order):
    X, y = clouds(300, 75, 2)
    model = LDA().fit(X, y)
    for column in range(75):
        rows = np.array(X[:21], order=order)
        rows[20, column] = np.inf
        with pytest.raises(ValueError, match=f"row 20, column {column}"):
            model.predict(rows)


@pytest.mark.parametrize("length", [1, 2, 3, 4, 5, 8, 9, 16, 17])
def test_text_labels_of_any_length_are_written_whole(instruction_set, length):
    X, y = clouds(100, 3, 3)
    names = np.array([letter * (length - 1) + last for letter, last in ("ax", "by", "cz")])
    model = LDA().fit(X, names[y])
    expected = names[LDA().fit(X, y).predict(X)]
    assert np.array_equal(model.predict(X), expected)
    for truth in (names[y], names[y].astype(object), names[y].astype("U20")):
        assert model.score(X, truth) == np.mean(expected == names[y])


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("distance", [1, 30, 1e3, 1e7, 1e17, 1e30])
def test_coupling_margins_of_any_size(instruction_set, dtype, distance):
    X, y = clouds(200, 4, 5)
    model, rows = PairwiseLDA().fit(X, y), (distance * X[:40]).astype(dtype)
    # From the model's own margins, so that only the coupling is under test.
    margins = np.zeros((40, 5, 5))
    margins[:, model.pairs_[:, 0], model.pairs_[:, 1]] = model.margins(rows)
    coupled = -logsumexp(margins.swapaxes(1, 2) - margins, axis=2)
    expected = log_softmax(coupled / model.temperature_, axis=1)
    rounding = 20 * np.finfo(dtype).eps * (1 + np.abs(margins).max(axis=(1, 2)))
    assert (np.abs(model.predict_log_proba(rows) - expected).max(axis=1) <= rounding).all()


def test_a_margin_at_the_end_of_the_range_is_refused(instruction_set):
    X, y = np.array([[-1.0], [0], [1], [2], [3], [4]]), [0, 0, 0, 1, 1, 1]
    model = PairwiseLDA().fit(X, y)
    with pytest.raises(ValueError, match="too large"):
        model.predict_proba([[1.7e308 / abs(model.coef_[0, 0])]])

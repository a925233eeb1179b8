"""Bad input is refused with a message that names the cause, and the model stays as it was."""

import re
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from agreement import (
    answers,
    assert_close,
    assert_identical,
    assert_predicts_like,
    peak_bytes,
    row_methods,
    twin,
)
from datasets import clouds
from models import MODELS, estimates_of
from scipy import sparse

import lda_fast
from lda_fast import LDA, NotFittedError, PairwiseLDA, Scatter

X, y = clouds(300, 7, 4)
COLUMNS = ["height", "width", "depth", "mass", "speed", "age", "price"]
ROW, COLUMN = 217, 5
POSITION = (rf"row\D*{ROW}", rf"column\D*{COLUMN}")


@contextmanager
def refused(*names):
    """Expect an error whose message holds each pattern; a number must stand whole."""
    with pytest.raises((ValueError, TypeError)) as caught:
        yield
    for name in names:
        pattern = rf"(?<!\d){name}(?!\d)" if isinstance(name, int) else name
        assert re.search(pattern, str(caught.value), re.IGNORECASE), f"{name!r}: {caught.value}"


def state_of(subject):
    if isinstance(subject, Scatter):
        names = ("classes", "counts", "means", "within")
        return {name: np.array(getattr(subject, name)) for name in names}
    return state_of(subject.scatter_) | answers(subject, X)


STARTING = [f"{kind.__name__}.fit" for kind in MODELS]
CONTINUING = [*(f"{kind.__name__}.partial_fit" for kind in MODELS), "Scatter.update"]


@pytest.fixture(params=STARTING + CONTINUING)
def train(request):
    """Give a training method of an object with data, and check that the test changes nothing."""
    kind, method = request.param.split(".")
    subject = Scatter().update(X, y) if kind == "Scatter" else getattr(lda_fast, kind)().fit(X, y)
    before = state_of(subject)
    yield getattr(subject, method)
    assert_identical(state_of(subject), before)


continuing = pytest.mark.parametrize("train", CONTINUING, indirect=True)
starting = pytest.mark.parametrize("train", STARTING, indirect=True)


def spoiled(value, dtype="float64", rows=X):
    rows = rows.astype(dtype)
    rows[ROW, COLUMN] = value
    return rows


def with_pandas_na(dtype):
    frame = pd.DataFrame(np.round(X)).astype(dtype)
    frame.iloc[ROW, COLUMN] = pd.NA
    return frame


MISSING = {
    "nan": lambda: spoiled(np.nan),
    "infinity": lambda: spoiled(np.inf),
    "minus_infinity_float32": lambda: spoiled(-np.inf, "float32"),
    "nan_float16": lambda: spoiled(np.nan, "float16"),
    "nan_fortran": lambda: np.asfortranarray(spoiled(np.nan)),
    "nan_big_endian": lambda: spoiled(np.nan, ">f8"),
    "none_in_a_list": lambda: spoiled(None, object).tolist(),
    "sparse": lambda: sparse.csr_array(spoiled(np.nan)),
    "sparse_columns": lambda: sparse.csc_array(spoiled(np.inf)),
    "pandas_nan": lambda: pd.DataFrame(spoiled(np.nan)),
    "pandas_na_float": lambda: with_pandas_na("Float64"),
    "pandas_na_integer": lambda: with_pandas_na("Int32"),
    "masked": lambda: np.ma.array(X, mask=np.isnan(spoiled(np.nan))),
    "masked_integers": lambda: np.ma.array(X.astype(int), mask=np.isnan(spoiled(np.nan))),
}


@pytest.mark.parametrize("kind", MISSING)
def test_a_missing_value_in_training(train, kind):
    with refused(*POSITION):
        train(MISSING[kind](), y)


@pytest.mark.parametrize("kind", MISSING)
def test_a_missing_value_at_prediction(model_class, kind):
    model = model_class().fit(X, y)
    for name in row_methods(model):
        with refused(*POSITION):
            getattr(model, name)(MISSING[kind]())


def test_a_polars_null(model_class):
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame(spoiled(np.nan), schema=COLUMNS).fill_nan(None).cast(polars.Int32)
    model = model_class().fit(frame.fill_null(0), y)
    for call in (lambda: model.predict(frame), lambda: model.partial_fit(frame, y)):
        with refused(POSITION[0], f"{POSITION[1]}|{COLUMNS[COLUMN]}"):
            call()


def test_a_missing_value_in_a_row_of_no_weight(train):
    with refused(*POSITION):
        train(spoiled(np.nan), y, sample_weight=np.arange(300) != ROW)


def test_a_missing_value_in_the_only_row_of_its_class(train):
    with refused(*POSITION):
        train(spoiled(np.inf), np.where(np.arange(300) == ROW, 9, y))


def test_a_missing_value_in_a_batch_of_one_row(model_class):
    for model in (model_class(), model_class().fit(X, y)):
        with refused(r"row\D*0", POSITION[1]):
            model.partial_fit(spoiled(np.nan)[ROW : ROW + 1], [0])


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("priors", [None, (0, 0, 1, 0)], ids=["plain", "one_class_left"])
def test_a_missing_value_in_an_ignored_column(model_class, value, dtype, priors, instruction_set):
    constant = np.where(np.arange(7) == COLUMN, 0, X)
    model = model_class(priors=priors).fit(constant, y)
    rows = spoiled(value, dtype, constant)
    for name in row_methods(model):
        with refused(*POSITION):
            getattr(model, name)(rows)
        with refused(r"row\D*0", POSITION[1]):
            getattr(model, name)(rows[ROW : ROW + 1])


@pytest.mark.parametrize("row", [0, 31_234, 59_999])
def test_a_missing_value_in_a_threaded_call(model_class, row):
    rows, labels = np.tile(X, (200, 10)), np.tile(y, 200)
    model = model_class(n_threads=3).fit(rows[:300], y)
    rows[row, 69] = np.nan
    for call in (model.predict, lambda rows: model.partial_fit(rows, labels)):
        with refused(rf"row\D*{row}\b", r"column\D*69"):
            call(rows)


@pytest.mark.parametrize("unit", [1e160, 1e-160, 1e300, 1e-200, 1e-300])
def test_squares_out_of_range_are_refused_or_right(model_class, learn, unit):
    rows = X * np.where(np.arange(7) == COLUMN, unit, 1)
    try:
        posteriors = learn(model_class(), rows, y).predict_proba(rows)
    except ValueError:
        with refused(POSITION[1], "scale"):
            raise
    else:
        assert_close(posteriors, twin(model_class).fit(X, y).predict_proba(X))


@pytest.mark.parametrize("weight", [1e-200, 1e-320, 1e307])
def test_weights_out_of_range_are_refused_or_right(model_class, learn, weight):
    try:
        model = learn(model_class(), X, y, np.full(300, weight))
        posteriors = model.predict_proba(X)
    except ValueError:
        with refused("weight", "scale"):
            raise
    else:
        oracle = twin(model_class).fit(X, y, np.full(300, np.clip(weight, 1, 1e20)))
        assert_close(posteriors, oracle.predict_proba(X))


@pytest.mark.parametrize(("dtype", "value"), [("float64", 1.7e308), ("float32", 3e38)])
def test_scores_that_overflow_are_refused_or_right(model_class, dtype, value):
    model = model_class().fit(X / 100, y)
    rows = spoiled(value, dtype, X / 100)
    try:
        labels, posteriors = model.predict(rows), model.predict_proba(rows)
    except ValueError:
        with refused(POSITION[0], "scale"):
            raise
    else:
        nearer = spoiled(1e30, dtype, X / 100)
        assert labels[ROW] == twin(model_class).fit(X / 100, y).predict(nearer)[ROW]
        assert np.isfinite(posteriors).all()


def labels_with(value, labels, dtype=object):
    labels = labels.astype(dtype)
    labels[ROW] = value
    return labels


BAD_LABELS = {
    "nan": (labels_with(np.nan, y, float), "nan"),
    "infinity": (labels_with(np.inf, y, float), "inf"),
    "none": (labels_with(None, y), "None"),
    "none_among_strings": (labels_with(None, y.astype(str)).tolist(), "None"),
    "nan_among_strings": (labels_with(np.nan, y.astype(str)).tolist(), "nan"),
    "pandas_na": (pd.Series(labels_with(None, y), dtype="Int64"), "NA|missing"),
    "missing_category": (pd.Categorical(labels_with(None, y.astype(str))), "nan|missing"),
    "masked": (np.ma.array(y, mask=np.arange(300) == ROW), "masked|missing"),
    "continuous": (labels_with(2.75, y, float), r"2\.75"),
    "continuous_objects": (labels_with(2.75, y), r"2\.75"),
    "mixed_objects": (labels_with("seven", y), "seven"),
    "mixed_list": (labels_with("seven", y).tolist(), "seven"),
    "complex": (y + 1j, "complex"),
    "two_columns": (np.column_stack([y, y]), r"\(300, 2\)"),
    "too_few": (y[:-1], "299"),
}


@pytest.mark.parametrize("kind", BAD_LABELS)
def test_bad_labels(train, kind):
    labels, name = BAD_LABELS[kind]
    with refused(name):
        train(X, labels)


@continuing
def test_a_batch_with_another_type_of_label(train):
    with refused("seven"):
        train(X, np.full(300, "seven"))


def test_numbers_after_text_labels(model_class):
    model = model_class().fit(X, y.astype(str))
    with refused(77):
        model.partial_fit(X, np.full(300, 77))


def test_a_label_outside_the_declared_classes(model_class):
    with refused(77):
        model_class().partial_fit(X, labels_with(77, y, int), classes=range(4))
    model = model_class().partial_fit(X, y, classes=range(4))
    before = state_of(model)
    with refused(77):
        model.partial_fit(X, labels_with(77, y, int))
    assert_identical(state_of(model), before)


def test_a_boundary_with_an_unknown_label(plane_class):
    with refused(77):
        plane_class().fit(X, y).boundary(0, 77)


@starting
def test_too_few_classes_or_rows(train):
    with refused(r"\b(1|one) class"):
        train(X, np.zeros(300, dtype=int))
    with refused(r"\b(1|one) class"):
        train(X, y, sample_weight=y == 2)
    with refused(13, "rows|samples", "classes"):
        train(X[:13], np.arange(13))
    with refused():
        train(X[:0], y[:0])
    with refused():
        train(X, y, sample_weight=np.zeros(300))


def test_a_stream_passes_through_too_few_classes_and_rows(model_class):
    model = model_class().partial_fit(X[:1], [0])
    with refused(r"\b(1|one) class"):
        model.predict(X)
    model.partial_fit(X[1:4], [1, 2, 3])
    with refused(4, "rows|samples", "classes"):
        model.predict(X)
    model.partial_fit(X[4:], y[4:])
    assert_predicts_like(model, twin(model_class).fit(X, np.r_[0:4, y[4:]]), X)


def costs_with(value, position=(1, 2)):
    costs = 1 - np.eye(4)
    costs[position] = value
    return costs


BAD_PARAMETERS = [
    ({"priors": [0.5, 0.5]}, ("priors", 4)),
    ({"priors": np.full((2, 2), 0.25)}, ("priors",)),
    ({"priors": [0.5, 0.5, 0.5, -0.5]}, ("priors", r"-0\.5")),
    ({"priors": [0.5, 0.5, np.nan, 0]}, ("priors", "nan")),
    ({"priors": [0.5, 0.5, np.inf, 0]}, ("priors", "inf")),
    ({"priors": [0, 0, 0, 0]}, ("priors",)),
    ({"priors": "equal"}, ("equal", "uniform")),
    ({"costs": 1 - np.eye(3)}, ("costs", r"\(4, 4\)")),
    ({"costs": np.ones(4)}, ("costs", "shape")),
    ({"costs": costs_with(-3)}, ("costs", "-3")),
    ({"costs": costs_with(0)}, ("costs", "positive")),
    ({"costs": costs_with(np.nan)}, ("costs", "nan")),
    ({"costs": costs_with(np.inf)}, ("costs", "inf")),
    ({"costs": costs_with(3, (1, 1))}, ("costs", "diagonal")),
    ({"shrinkage": "ledoit"}, ("ledoit", "oas", "if_needed")),
    ({"shrinkage": 1.5}, ("shrinkage", r"1\.5")),
    ({"shrinkage": -0.1}, ("shrinkage", r"-0\.1")),
    ({"shrinkage": np.nan}, ("shrinkage", "nan")),
    ({"covariance": "full"}, ("full",)),
    ({"n_threads": 0}, ("n_threads",)),
    ({"n_threads": 1.5}, ("n_threads",)),
]


@pytest.mark.parametrize(("parameters", "names"), BAD_PARAMETERS, ids=lambda item: str(item)[:30])
def test_bad_parameters(model_class, parameters, names):
    if "covariance" in parameters:
        names = (*names, *estimates_of(model_class))
    model = model_class().fit(X, y)
    before, original = state_of(model), model.get_params()
    with refused(*names):
        model.set_params(**parameters).fit(X + 1, y)
    assert_identical(state_of(model.set_params(**original)), before)
    with refused(*names):
        model_class(**parameters).partial_fit(X, y, classes=range(4))


@pytest.mark.parametrize("name", ["n_components", "rank"])
def test_more_axes_than_there_are(name, learn):
    with refused(name, 5, 3, "class"):
        learn(LDA(**{name: 5}), X, y).predict(X)
    with refused(name, 3, 2, "feature"):
        learn(LDA(**{name: 3}), X[:, :2], y).predict(X[:, :2])
    with refused(name, 9, 7, "feature"):
        learn(LDA(**{name: 9}), X, y)
    for value in (0, -1, 1.5, "two"):
        with refused(name):
            learn(LDA(**{name: value}), X, y)


@pytest.mark.parametrize(
    ("weights", "name"),
    [
        (labels_with(-2.5, np.ones(300), float), r"-2\.5"),
        (labels_with(np.nan, np.ones(300), float), "nan"),
        (labels_with(np.inf, np.ones(300), float), "inf"),
        (np.ones(299), 300),
        (np.ones((300, 2)), r"\(300,\)"),
    ],
    ids=["negative", "nan", "infinity", "too_few", "two_columns"],
)
def test_bad_weights(train, weights, name):
    with refused("weight", name):
        train(X, y, sample_weight=weights)


BAD_TABLES = {
    "one_dimension": (X[:, 0], r"\(300,\)"),
    "three_dimensions": (X[:, :, None], r"\(300, 7, 1\)"),
    "no_columns": (X[:, :0], r"\b0\b"),
    "complex": (X + 1j, "complex"),
    "sparse_complex": (sparse.csr_array(X + 1j), "complex"),
    "text": (X.astype(str), "text|string|<U"),
    "text_among_objects": (spoiled("tall", object), "tall"),
    "text_column": (pd.DataFrame(X, columns=COLUMNS).assign(age="old"), "age"),
    "numerals_column": (pd.DataFrame(X, columns=COLUMNS).assign(age="12"), "age"),
    "complex_column": (pd.DataFrame(X, columns=COLUMNS).assign(age=1j), "age"),
}


@pytest.mark.parametrize("kind", BAD_TABLES)
def test_what_is_no_table_of_real_numbers_in_training(train, kind):
    table, name = BAD_TABLES[kind]
    with refused(name):
        train(table, y)


@pytest.mark.parametrize("kind", BAD_TABLES)
def test_what_is_no_table_of_real_numbers_at_prediction(model_class, kind):
    table, name = BAD_TABLES[kind]
    with refused(name):
        model_class().fit(X, y).predict(table)


@continuing
def test_a_batch_with_another_number_of_columns(train):
    with refused(6, 7):
        train(X[:, :6], y)


@pytest.mark.parametrize("shape", [(1, 6), (1, 8), (300, 6), (0, 8)], ids=str)
def test_another_number_of_columns_at_prediction(model_class, shape):
    model = model_class().fit(X, y)
    for name in row_methods(model):
        with refused(shape[1], 7):
            getattr(model, name)(np.ones(shape))


def test_another_number_of_axes_to_reconstruct():
    with refused(2, 3):
        LDA().fit(X, y).reconstruct(np.ones((5, 2)))


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frame_columns_renamed_or_reordered(model_class, learn, library):
    def frame(names):
        return pytest.importorskip(library).DataFrame(dict(zip(names, X.T, strict=True)))

    model = learn(model_class(), frame(COLUMNS), y)
    for names, cause in [([*COLUMNS[:-1], "cost"], ("cost", "price")), (COLUMNS[::-1], ("order",))]:
        for name in row_methods(model):
            with refused(*cause):
                getattr(model, name)(frame(names))
        with refused(*cause):
            model.partial_fit(frame(names), y)
    assert model.scatter_.counts.sum() == 300


def test_an_unfitted_model(model_class):
    model = model_class()
    with refused():
        model.fit(spoiled(np.nan), y)
    with refused():
        model.partial_fit(spoiled(np.nan), y)
    for name in row_methods(model):
        with pytest.raises(NotFittedError, match="fit"):
            getattr(model, name)(X)
    if hasattr(model, "boundary"):
        with pytest.raises(NotFittedError):
            model.boundary(0, 1)
    assert not any(hasattr(model, name) for name in ("classes_", "coef_", "n_features_in_"))


def test_an_empty_scatter_fits_nothing(model_class):
    with refused():
        model_class().fit_scatter(Scatter(per_class=True))


def test_scatters_that_do_not_belong_together():
    scatter = Scatter().update(X, y)
    with refused(6, 7):
        scatter + Scatter().update(X[:, :6], y)
    with refused("label"):
        scatter + Scatter().update(X, y.astype(str))
    with refused():
        scatter + 1
    with refused("order"):
        _ = Scatter().update(pd.DataFrame(X, columns=COLUMNS), y) + Scatter().update(
            pd.DataFrame(X, columns=COLUMNS[::-1]), y
        )


@pytest.mark.parametrize("factor", [-1, np.nan, np.inf, "half"])
def test_a_bad_factor(factor):
    with refused():
        Scatter().update(X, y) * factor


@pytest.mark.parametrize(
    "change",
    [
        {"classes": [0, 0]},
        {"counts": [5, 5, 5]},
        {"counts": [5, -5]},
        {"means": np.zeros((3, 2))},
        {"means": [[0, np.nan], [1, 1]]},
        {"within": np.eye(3)},
        {"within": [[1, np.inf], [np.inf, 1]]},
        {"within": [[1, 0.5], [0, 1]]},
        {"within": -np.eye(2)},
    ],
    ids=lambda change: str(change)[:30],
)
def test_bad_moments(change):
    good = {"classes": [0, 1], "counts": [5, 5], "means": np.eye(2), "within": np.eye(2)}
    with refused(*change):
        Scatter.from_moments(**good | change)


@pytest.mark.parametrize(
    "change",
    [
        {"coef": np.eye(2)},
        {"coef": np.full((3, 3), np.nan)},
        {"intercept": np.zeros(2)},
        {"intercept": [0, np.nan, 0]},
        {"classes": [0, 1, 1]},
    ],
    ids=lambda change: str(change)[:30],
)
def test_bad_weights_from_elsewhere(change):
    good = {"coef": np.eye(3), "intercept": np.zeros(3), "classes": [0, 1, 2]}
    with refused(*change):
        LDA.from_weights(**good | change)


def assert_refused_before_allocating(call):
    def expect_refusal():
        with pytest.raises(MemoryError, match=r"\d\s*(bytes|[GTPE]i?B)") as caught:
            call()
        assert "Unable to allocate" not in str(caught.value), "NumPy refused, not the library"

    assert peak_bytes(expect_refusal) < 200e6


def test_features_too_many_for_memory(model_class, learn):
    rows = np.broadcast_to(np.float32(1), (3_000_000, 1_000_000))  # Its scatter takes 8 TB.
    labels = np.tile(np.uint8([0, 1]), 1_500_000)
    assert_refused_before_allocating(lambda: learn(model_class(), rows, labels))


def test_pairs_too_many_for_memory(learn):
    labels = np.arange(1_000_000) // 2  # Over 1e11 pairs.
    rows = np.random.default_rng(0).normal(size=(len(labels), 1))
    assert_refused_before_allocating(lambda: learn(PairwiseLDA(), rows, labels).predict(rows[:1]))


def test_a_covariance_too_large_to_form():
    rows = np.random.default_rng(0).normal(size=(4, 1_000_000))
    model = LDA().fit(rows, [0, 0, 1, 1])
    assert_refused_before_allocating(lambda: model.covariance_)
    assert_refused_before_allocating(lambda: model.scatter_.within)

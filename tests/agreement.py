"""Assertions that the tests share."""

import tracemalloc
from itertools import pairwise

import numpy as np
import reference
from numpy.testing import assert_array_equal

DOUBLE = 1e-9  # For results scored in float64, as a share of the largest entry.
SINGLE = 1e-4  # For results scored in float32.

SHARED_METHODS = ("predict", "predict_proba", "predict_log_proba", "decision_function")
OTHER_METHODS = ("votes", "margins", "transform", "mahalanobis")


def row_methods(model):
    """Return the names of the model's methods that give one result a row."""
    return (*SHARED_METHODS, *(name for name in OTHER_METHODS if hasattr(type(model), name)))


def answers(model, X):
    return {name: getattr(model, name)(X) for name in row_methods(model)}


def fitted_arrays(model):
    """Return every fitted attribute that is an array, of a model that was fitted without names."""
    names = [name for name in dir(type(model)) if name[0] != "_" and name[-1] == "_"]
    values = {name: getattr(model, name) for name in names if name != "feature_names_in_"}
    return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}


def ignores(model, X, column):
    """Say whether a column has no say at all in the model's answers."""
    if hasattr(model, "coef_"):
        return not model.coef_[:, column].any()
    moved = np.array(X, dtype=np.float64)
    before = model.decision_function(moved)
    moved[:, column] += 1e6
    return np.array_equal(model.decision_function(moved), before)


def tolerance_for(dtype):
    dtype = np.dtype(dtype)
    return SINGLE if dtype.itemsize <= (4 if dtype.kind == "f" else 2) else DOUBLE


def assert_close(actual, expected, tolerance=DOUBLE, name="", least_scale=0.0):
    """Assert equal shapes and infinities, and errors within a share of the largest entry."""
    actual, expected = np.asarray(actual, dtype=np.float64), np.asarray(expected, dtype=np.float64)
    assert actual.shape == expected.shape, name
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=least_scale)
    np.testing.assert_allclose(
        actual, expected, rtol=0, atol=tolerance * scale, equal_nan=False, err_msg=name
    )


def assert_identical(actual, expected):
    """Assert that two dictionaries of arrays are the same bit for bit."""
    assert actual.keys() == expected.keys()
    for name in expected:
        assert_array_equal(actual[name], expected[name], err_msg=name, strict=True)


def assert_same_moments(scatter, expected, tolerance=1e-10):
    assert_array_equal(scatter.classes, expected.classes)
    for name in ("counts", "means", "within", "total"):
        assert_close(getattr(scatter, name), getattr(expected, name), tolerance, name)
    # With one class it is all zeros, which give no scale to measure rounding by.
    rounding = np.finfo(float).eps * expected.total.max()
    assert_close(scatter.between, expected.between, tolerance, "between", least_scale=rounding)


def twin(model_class, **parameters):
    """Return the unfitted reference model of the same kind."""
    return getattr(reference, model_class.__name__)(**parameters)


def clear_duels(oracle, X, tolerance):
    """Return a mask of the rows whose votes no error within the tolerance could change."""
    margins = np.abs(oracle.margins(X))
    return (margins[:, np.isfinite(margins).all(axis=0)] > tolerance).all(axis=1)


def clear_rows(oracle, X, tolerance):
    """Return a mask of the rows whose label no error within the tolerance could change."""
    if hasattr(oracle, "votes"):
        ranked = np.sort(-oracle.leaders(X))
        return clear_duels(oracle, X, tolerance) & (ranked[:, 1] - ranked[:, 0] > tolerance)
    ranked = np.sort(-oracle.scores(X) if oracle.costs is None else oracle.expected_costs(X))
    return ranked[:, 1] - ranked[:, 0] > tolerance


def assert_predicts_like(model, oracle, X, tolerance=DOUBLE, *, given=None, log_volume=0):
    """Hold every row method to a fitted reference; the model gets ``given`` in place of X.

    ``log_volume`` is the logarithm of how much more room the given rows take than X. Scores that
    are log densities fall by that; in those of planes it cancels.
    """
    actual = answers(model, X if given is None else given)
    if log_volume and not hasattr(model, "boundary"):
        actual["decision_function"] = (
            actual["decision_function"].astype(float) + log_volume / oracle.temperature_
        )
    assert_array_equal(model.classes_, oracle.classes_)
    for name, expected in answers(oracle, X).items():
        assert actual[name].shape == expected.shape, name
        if name == "predict":
            clear = clear_rows(oracle, X, tolerance)
            assert_array_equal(actual[name][clear], expected[clear], err_msg=name)
        elif "votes" in actual and name in ("votes", "decision_function") and expected.ndim == 2:
            clear = clear_duels(oracle, X, tolerance)
            assert_close(actual[name][clear], expected[clear], tolerance, name, least_scale=1.0)
            assert_array_equal(np.floor(actual[name][clear]), np.floor(expected[clear]), name)
        else:
            assert_close(actual[name], expected, tolerance, name, least_scale=1.0)


def assert_decides_like(decisions, oracle, X, tolerance):
    """Hold decision values to a fitted reference, but for votes that rounding could change."""
    clear = clear_duels(oracle, X, tolerance) if hasattr(oracle, "votes") else ...
    assert_close(decisions[clear], oracle.decision_function(X)[clear], tolerance)


def full_vote(model, X):
    """Return the index of each row's winner, from the model's own votes and probabilities."""
    votes = np.where(model.priors_ > 0, model.votes(X), -1)
    is_leader = votes == votes.max(axis=1, keepdims=True)
    return np.where(is_leader, model.predict_log_proba(X), -np.inf).argmax(axis=1)


def fit_in_batches(model, X, y, sample_weight=None, n_batches=3):
    """Feed ``partial_fit`` consecutive slices, which keep the container and layout of X."""
    edges = np.linspace(0, len(y), n_batches + 1).astype(int)
    for start, stop in pairwise(edges):
        weights = None if sample_weight is None else sample_weight[start:stop]
        model.partial_fit(X[start:stop], y[start:stop], sample_weight=weights)
    return model


def fit_at_once(model, X, y, sample_weight=None):
    return model.fit(X, y, sample_weight=sample_weight)


def peak_bytes(call):
    """Return the most memory that Python and NumPy held at once during a call."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def unaligned(X):
    buffer = np.empty(X.nbytes + 1, dtype=np.uint8)
    copy = buffer[1:].view(X.dtype).reshape(X.shape)
    copy[...] = X
    return copy


def strided(X):
    # The gaps hold other values, so a kernel that ignores a stride gets wrong answers.
    wide = np.full((2 * X.shape[0], 3 * X.shape[1]), 99, dtype=X.dtype)
    wide[::2, 1::3] = X
    return wide[::2, 1::3]


def padded(X):
    return np.pad(X, ((0, 0), (1, 2)), constant_values=99)[:, 1:-2]


def in_records(X):
    """Return X as a field of packed records, whose row stride is no multiple of the item size."""
    records = np.zeros(len(X), dtype=[("tag", "u1"), ("values", X.dtype, X.shape[1:])])
    records["values"] = X
    return records["values"]


def locked(X):
    copy = X.copy()
    copy.flags.writeable = False
    return copy


LAYOUTS = {
    "c": np.ascontiguousarray,
    "fortran": np.asfortranarray,
    "strided": strided,
    "padded": padded,
    "reversed_rows": lambda X: X[::-1].copy()[::-1],
    "reversed_columns": lambda X: X[:, ::-1].copy()[:, ::-1],
    "reversed_fortran": lambda X: np.asfortranarray(X[::-1, ::-1])[::-1, ::-1],
    "unaligned": unaligned,
    "in_records": in_records,
    "byte_swapped": lambda X: X.astype(X.dtype.newbyteorder()),
    "read_only": locked,
}

DTYPES = (
    *("float64", "float32", "float16", "longdouble", "bool"),
    *("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
)


def as_dtype(X, dtype):
    """Return data like X in a dtype; integers span their range, so a sign bit misread shows."""
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        return X.astype(dtype)
    if dtype.kind == "b":
        return np.median(X, axis=0) < X
    limits = np.iinfo(dtype)
    fractions = 0.01 + 0.98 * (X - X.min(axis=0)) / np.ptp(X, axis=0)
    return (limits.min + fractions * (float(limits.max) - limits.min)).astype(dtype)

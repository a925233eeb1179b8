"""The drop-ins read their input with `_input`, but raise scikit-learn's errors and warnings.

scikit-learn gives the messages for containers that it knows, and converts what it alone accepts,
such as numbers written as text. It never gets to read a missing value as a number.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils.validation import column_or_1d, validate_data

from lda_fast._common import Array, Value, quietly
from lda_fast._input import (
    Container,
    MissingValueError,
    Table,
    as_table,
    check_columns,
    check_table,
    container_of,
    decoded,
    encode,
    is_dask,
    label_vector,
    read_weights,
    text_names,
    weight_vector,
)

NO_LABELS = "no_validation"


def _is_theirs(X: Any) -> bool:
    """Whether scikit-learn knows this container, with any names that it has."""
    if isinstance(X, np.ndarray):
        return X.dtype.names is None
    if isinstance(X, list | tuple):
        return not (X and hasattr(X[0], "keys"))
    return container_of(X) in (Container.PANDAS_FRAME, Container.POLARS_FRAME, Container.SPARSE)


def _check_names(estimator: Any, X: Any, table: Table, y: Any, reset: bool) -> None:
    """scikit-learn's check takes longer than a small fit, so it sees only doubtful cases."""
    fitted = getattr(estimator, "feature_names_in_", None)
    fitted = None if fitted is None else tuple(fitted)
    theirs = _is_theirs(X)
    names = text_names(X) if theirs else table.names
    if reset and names is not None:
        estimator.feature_names_in_ = np.array(names, dtype=object)
    elif not reset and names is not None and (fitted or not theirs):
        check_table(table, len(fitted or names), fitted, type(estimator).__name__)
    elif names != fitted or names != table.names:
        seen = X if theirs else np.empty((0, table.n_features))
        validate_data(estimator, seen, reset=reset, skip_check_array=True, y=y)


def _in_their_words(error: MissingValueError, validate: Callable[[], object]) -> Exception:
    """scikit-learn's refusal, if it sees the missing value too and does not stumble elsewhere."""
    try:
        quietly(validate)()
    except Exception as theirs:
        if isinstance(theirs, ValueError) and str(theirs).startswith("Input "):
            return theirs
    return error


def read(
    estimator: Any, use: Callable[[Table, Any], Value], X: Any, y: Any, reset: bool, **checks: Any
) -> Value:
    """`use(table, y)`. The `checks` are those of scikit-learn's `validate_data`."""

    def validated() -> tuple[Any, Any]:
        if not reset:
            return validate_data(estimator, X, reset=False, **checks), y
        rows, labels = validate_data(estimator, X, y, **checks)
        estimator._check_targets(labels)
        return rows, labels

    unwanted = container_of(X) is Container.SPARSE and not checks.get("accept_sparse")
    if not (unwanted or isinstance(X, np.matrix) or is_dask(X)):
        fitted = None if reset else getattr(estimator, "feature_names_in_", None)
        try:
            table = as_table(X, None if fitted is None else tuple(fitted))
            _check_names(estimator, X, table, y, reset)
            return use(table, y)
        except MissingValueError as error:
            raise _in_their_words(error, validated) if _is_theirs(X) else error from None
        except (TypeError, ValueError):
            if not (_is_theirs(X) or container_of(X) is Container.PANDAS_COLUMN):
                raise
    rows, labels = validated()
    if not reset and container_of(X) is Container.POLARS_FRAME:
        # scikit-learn 1.6 sees no names in a frame of Polars 2, and so has not compared them.
        names, fitted = text_names(X), tuple(getattr(estimator, "feature_names_in_", ()))
        if fitted:
            check_columns(X.shape[1], names, len(fitted), fitted, type(estimator).__name__, "n")
    return use(as_table(rows), labels)


def refuse_gaps(y: Any, sample_weight: Any = None) -> None:
    """Refuse missing labels and weights, which scikit-learn may read as data, and nothing else."""
    try:
        if type(y) is not np.ndarray:
            encode(label_vector(y, None, warn=False)[:])
        if sample_weight is not None:
            n_rows = len(y)
            read_weights(weight_vector(sample_weight, n_rows), range(n_rows))
    except MissingValueError:
        raise
    except (TypeError, ValueError):
        pass


def label_array(y: Any) -> Array:
    """`y` as scikit-learn would convert it."""
    if container_of(y) is Container.PANDAS_COLUMN and isinstance(y.dtype, np.dtype):
        y = y.to_numpy()
    if type(y) is np.ndarray and y.ndim == 1:
        return y.view(np.uint8) != 0 if y.dtype.kind == "b" else y
    refuse_gaps(y)
    return np.asarray(column_or_1d(decoded(y), warn=True))


def fit_converted(estimator: Any, fit: Callable[[Any, Any], object], X: Any, y: Any) -> None:
    """Run scikit-learn's own `fit` on the input as `_input` converts it."""

    def convert(table: Table, y: Any) -> tuple[Array, Array]:
        refuse_gaps(y)
        values = table.values(range(table.n_rows))
        if not np.isfinite(values).all():
            raise table.refuse_block(range(table.n_rows))
        return values.astype(np.float32) if table.float32 else values, label_array(y)

    if type(X) is type(y) is np.ndarray and X.dtype.kind in "iuf" and y.dtype.kind != "b":
        fit(X, y)
        return
    rows, labels = read(estimator, convert, X, y, True, dtype=[np.float64, np.float32])
    names = getattr(estimator, "feature_names_in_", None)
    fit(rows, labels)
    if names is not None:
        estimator.feature_names_in_ = names

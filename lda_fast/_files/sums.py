"""The parts of a record that every stored object has: its classes, its features and its sums."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lda_fast._common import Array, Floats
from lda_fast._files.labels import read_labels
from lda_fast._files.migrations import VERSION
from lda_fast._files.record import Record, RecordData, checked_range
from lda_fast._input import Names
from lda_fast._sums.covariance import Covariance, Dense, Factored, require_matrices
from lda_fast._sums.moments import Moments
from lda_fast._sums.stream import Stream

# Only underflow can leave a sum of squares below zero.
_LEAST_SQUARES = -1e-200


def new_record(kind: str, classes: Array, n_features: int, names: Names) -> RecordData:
    return {
        "version": VERSION,
        "kind": kind,
        "n_features": n_features,
        "feature_names": None if names is None else list(names),
        "labels": None,
        "arrays": {"classes": classes},
    }


def add_arrays(stored: RecordData, group: str, arrays: Mapping[str, Array | None]) -> None:
    stored["arrays"].update(
        {f"{group}.{name}": array for name, array in arrays.items() if array is not None}
    )


def add_stream(stored: RecordData, stream: Stream, pickled: bool, n_threads: int) -> None:
    moments = stream.concealed(n_threads)
    if not pickled:  # waiting rows have not met this check, which loading a file makes
        moments.check_range(stream.names)
    stored.update(per_class=moments.per_class, all_float32=moments.all_float32, concealed=True)
    names = ("counts", "n_rows", "shift", "remainder", "typical_weights", "whole_rows")
    parts = {name: np.asarray(getattr(moments, name), np.float64) for name in names}
    add_arrays(stored, "scatter", parts | moments.within.arrays())


def read_outline(record: Record) -> tuple[Array, int, Names]:
    """The classes, and the number and names of the features."""
    d, names = record.field("n_features", int), record.field("feature_names", list, None)
    if not 0 < d < 2**31:
        raise ValueError(f"it has {d} features")
    if names is not None and (len(names) != d or set(map(type, names)) != {str}):
        raise ValueError(f"its feature names are not {d} strings")
    return read_labels(record, "classes"), d, None if names is None else tuple(names)


def read_stream(record: Record, classes: Array, d: int, names: Names) -> Stream:
    k, per_class = len(classes), record.field("per_class", bool)
    within: Covariance
    if "scatter.triangles" in record and k:
        within = Dense(read_triangles(record, k if per_class else 1, d))
    else:
        factor = record.reals("scatter.factor", None, d)
        owners = record.take("scatter.owners", "i", (len(factor),))
        within = Factored(factor, checked_range(owners, "scatter.owners", 0, k - 1).astype(np.intp))
    moments = Moments(classes, per_class=per_class, within=within, **read_class_sums(record, k, d))
    # Without classes no array confirms d, so nothing of that size may be made.
    if k and not record.pickled:
        moments.check_range(names)
    return Stream(moments, names, is_concealed=record.field("concealed", bool))


def read_class_sums(record: Record, k: int, d: int, *models: int) -> dict[str, Any]:
    """The fields that one model's moments share with a stack's, which have an axis of models."""
    n_rows = record.reals("scatter.n_rows", *models, least=0)
    fields: dict[str, Any] = {"n_rows": n_rows if models else float(n_rows)}
    for name in ("counts", "typical_weights", "whole_rows"):
        fields[name] = record.reals(f"scatter.{name}", *models, k, least=0)
    for name in ("shift", "remainder"):
        fields[name] = record.reals(f"scatter.{name}", *models, k, d)
    return fields | {"all_float32": record.field("all_float32", bool)}


def read_triangles(record: Record, count: int, d: int) -> Floats:
    triangles = record.reals("scatter.triangles", count, d * (d + 1) // 2)
    require_matrices(count, d, 1)
    scatter, start = np.zeros((count, d, d)), 0
    for row in range(d):
        scatter[:, row, row:] = triangles[:, start : start + d - row]
        start += d - row
    checked_range(scatter.diagonal(0, 1, 2), "the diagonal of scatter.triangles", _LEAST_SQUARES)
    return scatter

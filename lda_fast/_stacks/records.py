"""The record of a stack: the sums of many models in common arrays, or a record for each."""

import math
from collections import defaultdict
from contextlib import suppress
from typing import Any

import numpy as np

from lda_fast._common import Array
from lda_fast._core.fitted import Description, Fitted
from lda_fast._core.records import fitted_record, read_fitted, read_temperatures, read_unsolved
from lda_fast._files.labels import spell_labels
from lda_fast._files.migrations import migrate
from lda_fast._files.record import Record, RecordData, checked_range
from lda_fast._files.sums import add_arrays, read_class_sums, read_triangles
from lda_fast._stacks.fitting import Stacked
from lda_fast._stacks.moments import StackedMoments
from lda_fast._stacks.solving import StackedSolution, solve_stack
from lda_fast._sums.covariance import Dense
from lda_fast._sums.moments import BY_CLASS

# NumPy's limit, less the axes of the rows and of the classes.
_MOST_AXES = 62


def stack_record(stack: Stacked, pickled: bool, n_threads: int) -> RecordData:
    """The models are solved first, where they can be: later rows may yet make them solvable."""
    stored, sums = fitted_record(stack.changed(), None, pickled, n_threads), stack.sums
    stored.update(kind="Stack", model=stored["kind"], shape=list(stack.shape))
    if isinstance(sums, StackedMoments):
        stored.update(models=None, all_float32=sums.all_float32)
        parts = {name: getattr(sums, name) for name in ("n_rows", *BY_CLASS)}
        add_arrays(stored, "scatter", parts | Dense(sums.scatter).arrays())
        with suppress(ValueError):
            solve_stack(stack, n_threads)
            add_arrays(stored, "solution", stack.results["solution"]._asdict())
        return stored
    stored["models"] = []
    for place, model in enumerate(sums):
        model.solve_all(n_threads, must=False)
        stored["models"].append(own := fitted_record(model, model.stream, pickled, n_threads))
        if not pickled:
            spell_labels(own)
        arrays = own.pop("arrays")
        stored["arrays"].update({f"{place}/{name}": part for name, part in arrays.items()})
    return stored


def read_stack(record: Record, description: Description) -> Stacked:
    shape = tuple(record.field("shape", list))
    if len(shape) > _MOST_AXES or not all(type(each) is int and each >= 0 for each in shape):
        raise ValueError(f"its shape, {shape!r:.60}, is not that of a stack")
    stack = read_unsolved(record, description).changed(shape=shape)
    classes, d = stack.classes, stack.features.n_features
    if len(classes) < 2:
        raise ValueError(f"it holds a stack of models of {len(classes)} classes")
    stack.settings.check(classes, d)
    size, headers = math.prod(shape), record.field("models", list, None)
    if headers is not None and len(headers) == size:
        return stack.changed(sums=_models(record, headers, stack))
    if headers is not None or not description.side_by_side:
        raise ValueError(f"it does not describe the {size} models of its shape, {shape}")
    fields = read_class_sums(record, len(classes), d, size)
    sums = StackedMoments(classes, scatter=read_triangles(record, size, d), **fields)
    results = {"solution": _solution(record, sums.counts, d)} if "solution.bias" in record else {}
    return stack.changed(sums=sums, results=results)


def _models(record: Record, headers: list[Any], stack: Stacked) -> list[Fitted[Any]]:
    members: dict[str, list[str]] = defaultdict(list)
    for name in record.unread:
        members[name.partition("/")[0]].append(name)
    models, description = [], stack.description
    for place, header in enumerate(headers):
        if type(header) is not dict:
            raise ValueError(f"its header has {header!r:.60} for model {place}")
        arrays = {name.partition("/")[2]: record.unread.pop(name) for name in members[str(place)]}
        migrate(own := Record(header | {"arrays": arrays}, record.pickled))
        if not (
            own.field("kind", str) == description.name
            and (model := read_fitted(own, description)).sums is not None
            and model.features == stack.features
            and model.classes.tolist() == stack.classes.tolist()
            and not own.unread
        ):
            raise ValueError(f"its model {place} does not belong with the others")
        models.append(model)
    return models


def _solution(record: Record, counts: Array, d: int) -> StackedSolution:
    size, k = counts.shape
    bias = record.take("solution.bias", "f", (size, k))
    predicted = bias != -np.inf
    checked_range(bias[predicted], "solution.bias")
    if predicted[counts == 0].any() or not predicted.any(axis=1).all():
        raise ValueError("solution.bias leaves out all classes, or keeps one that has no rows")
    return StackedSolution(
        record.reals("solution.centre", size, d),
        record.reals("solution.weights", size, k, d),
        bias,
        record.reals("solution.shrinkage", size, least=0, most=1),
        read_temperatures(record, size),
    )

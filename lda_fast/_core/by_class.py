"""Priors and costs, given in the order of the sorted classes or by label.

Those given by label are sorted by it at once. So they are in order as soon as their labels turn
out to be the classes, which a stream may learn only later.
"""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from lda_fast._common import Array, Floats, Indices
from lda_fast._input import (
    Container,
    as_floats,
    as_table,
    container_of,
    distinct_classes,
    find_labels,
    is_dask,
    real_array,
    show_labels,
)


def _is_pandas(value: object, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get("pandas"), name, ()))


def _is_default(index: Any) -> bool:
    """Whether these are the labels that pandas gives when none are given: mere positions."""
    unnamed = _is_pandas(index, "RangeIndex") and index.name is None
    return unnamed and index.tolist() == list(range(len(index)))


def _sorted(labels: list[Any], name: str) -> tuple[Array, Indices]:
    given: Any = labels
    if any(isinstance(label, tuple) for label in labels):
        # A frame's value_counts wraps each label in a tuple. Longer tuples are the labels.
        bare = (each[0] if isinstance(each, tuple) and len(each) == 1 else each for each in labels)
        given = np.fromiter(bare, object)
    try:
        return distinct_classes(given, 1)
    except (TypeError, ValueError):
        raise ValueError(
            f"{name} has the labels {labels!r:.80}. Give each class once, in the type that y has."
        ) from None


def read_priors(priors: Any) -> tuple[Floats | str | None, Array | None]:
    """A copy, and its labels if it has any."""
    if isinstance(priors, str) and priors != "uniform":
        raise ValueError(f"priors is {priors!r}. Give None, 'uniform', or one number a class.")
    if priors is None or isinstance(priors, str):
        return priors, None
    priors = priors.compute() if is_dask(priors) else priors
    remedy = "Give numbers, in shape (classes,) or as a dict by label."
    if isinstance(priors, Mapping) or (
        _is_pandas(priors, "Series") and not _is_default(priors.index)
    ):
        labels, order = _sorted(list(priors.keys()), "priors")
        return as_floats([share for _, share in priors.items()], "priors", remedy)[order], labels
    return as_floats(priors, "priors", remedy), None


def _half_labelled(labels: list[Any]) -> ValueError:
    return ValueError(
        f"costs has the labels {labels!r:.80} on one axis and none on the other. Label both the "
        "index and the columns of a pandas frame with the classes, or put both in sorted order."
    )


def _check_column_order(names: list[str]) -> None:
    """A frame without an index is read by position, so its columns must not say otherwise."""
    numbered = all(name.endswith(str(place)) for place, name in enumerate(names))
    numbers = all(name.removeprefix("-").isdecimal() for name in names)
    if not numbered and names != sorted(names, key=int if numbers else str):
        raise _half_labelled(names)


def _cost_pairs(frame: Any) -> list[tuple[Any, Any]]:
    """The entries of a frame, whose rows are truths and whose columns are predictions."""
    axes = [axis.tolist() for axis in frame.axes]
    for unlabelled, other in ((0, 1), (1, 0)):
        if _is_default(frame.axes[unlabelled]) and set(axes[0]) != set(axes[1]):
            # Its positions could follow the other axis or the sorted classes, unless those agree.
            order = _sorted(axes[other], "costs")[1]
            if len(axes[0]) != len(axes[1]) or (order != np.arange(len(order))).any():
                raise _half_labelled(axes[other])
            axes[unlabelled] = axes[other]
    for axis in axes:
        _sorted(axis, "costs")
    pairs = [(truth, prediction) for truth in axes[0] for prediction in axes[1]]
    return list(zip(pairs, frame.to_numpy().flat, strict=True))


def read_costs(costs: Any) -> tuple[Floats | None, Array | None]:
    """A copy, and its labels if it has any."""
    remedy = "Give numbers, in shape (classes, classes) or as a dict by (truth, prediction)."
    costs = costs.compute() if is_dask(costs) else costs
    if container_of(costs) in (Container.POLARS_FRAME, Container.ARROW_FRAME):
        _check_column_order(list(as_table(costs).names or ()))
    if _is_pandas(costs, "DataFrame") and not all(map(_is_default, costs.axes)):
        entries = _cost_pairs(costs)
    elif isinstance(costs, Mapping) or _is_pandas(costs, "Series"):
        entries = list(costs.items())
    else:
        return None if costs is None else as_floats(costs, "costs", remedy), None
    for pair, _ in entries:
        if not (isinstance(pair, tuple) and len(pair) == 2):
            raise ValueError(f"costs has the key {pair!r}. {remedy}")
    named = list(dict.fromkeys(label for pair, _ in entries for label in pair))
    labels, order = _sorted(named, "costs")
    place = {named[at]: position for position, at in enumerate(order)}
    matrix, given = np.zeros((len(named),) * 2), np.eye(len(named), dtype=bool)
    where = tuple(np.array([[place[label] for label in pair] for pair, _ in entries]).T)
    values = real_array(
        [cost for _, cost in entries], "costs", (len(entries),), 0, "one cost a pair,"
    )
    matrix[where], given[where] = values, True
    if not given.all():
        absent = tuple(named[order[at]] for at in divmod(int(given.argmin()), len(named)))
        raise ValueError(
            f"costs lacks the pair {absent!r}. Give a cost for each (truth, prediction) pair of "
            "two different classes."
        )
    return matrix, labels


def _check_labels(labels: Array, classes: Array, name: str, more_may_come: bool) -> None:
    places = find_labels(labels, classes)
    missing = np.ones(len(classes), bool)
    missing[places[places >= 0]] = False
    faults = [f"lacks the classes {show_labels(classes[missing])}"] if missing.any() else []
    if (places < 0).any() and (faults or not more_may_come):
        faults.append(f"has the labels {show_labels(labels[places < 0])}, which no row has")
    if faults:
        raise ValueError(
            f"{name} {' and '.join(faults)}. Give {name} for exactly the classes of y, "
            f"{show_labels(classes)}, or declare further ones with classes=."
        )
    if (np.diff(places[places >= 0]) < 0).any():  # such as dates that are given as text
        raise ValueError(f"{name} has the labels {show_labels(labels)}. Use the type that y has.")


def _expected_size(
    values: Floats, labels: Array | None, classes: Array, name: str, k: int, more_may_come: bool
) -> int:
    if labels is not None:
        _check_labels(labels, classes, name, more_may_come)
    return max(k, len(values)) if more_may_come and values.ndim else k


def check_priors(
    priors: Floats, labels: Array | None, classes: Array, k: int, more_may_come: bool
) -> int:
    """Check against the classes, which will be k or perhaps more. Returns how many they will be."""
    k = _expected_size(priors, labels, classes, "priors", k, more_may_come)
    real_array(priors, "priors", (k,), 0, f"shape ({k},), one for each class,")
    if not np.count_nonzero(priors):
        raise ValueError(f"priors are all 0. Give shape ({k},) with a positive sum.")
    return k


def check_costs(
    costs: Floats, labels: Array | None, classes: Array, k: int, more_may_come: bool
) -> int:
    """The same for costs."""
    k = _expected_size(costs, labels, classes, "costs", k, more_may_come)
    real_array(costs, "costs", (k, k), 0)
    wrong = (costs == 0) != np.eye(k, dtype=bool)
    if wrong.any():
        row, column = divmod(int(wrong.argmax()), k)
        place = f"[{row}][{column}]" if labels is None else show_labels(labels[[row, column]])
        raise ValueError(
            f"costs{place} is {costs[row, column]:g}. Give shape {(k, k)} "
            "with 0 on the diagonal and positive numbers elsewhere."
        )
    return k

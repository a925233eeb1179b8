"""Sorted sets of classes: their type, joining them, and finding and matching labels."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from lda_fast._common import Array, Indices
from lda_fast._input.labels import NUMBERS, Codes, encode, family_of, show_labels
from lda_fast._input.vectors import label_vector, read_weights, weight_vector
from lda_fast._kernels.core import Numbered

# Pairs of dtype kinds in which any true label can be compared with a predicted one.
_SOUND_KINDS = {"ii", "iu", "ui", "uu", "UU", "SS"}


def membership(classes: Array) -> Callable[[Array], bool]:
    """A quick test of whether a vector of labels has only these, and in their type."""
    if classes.dtype.kind != "O":
        numbered = Numbered(classes)
        return lambda labels: numbered.codes_of(labels) is not None
    known, kinds = frozenset(classes), set(map(type, classes[:1]))
    return lambda labels: (
        labels.dtype.kind == "O" and set(map(type, labels)) == kinds and known.issuperset(labels)
    )


def _search(labels: Array, classes: Array) -> tuple[Indices, Array]:
    """Where each label belongs among one or more sorted classes, and whether it is new."""
    places = classes.searchsorted(labels)
    return places, classes.take(places, mode="clip") != labels


def join_classes(known: Array, new: Array) -> Array:
    """The sorted union of two sets of classes; `known` itself if nothing is added."""
    if not len(known) or not len(new):
        return known if len(known) else new
    if known.dtype != new.dtype or known.dtype.kind == "O":
        check_same_family(known, new)
    if known.dtype == new.dtype or known.dtype.kind == new.dtype.kind == "U":
        # No sort: a stream may bring its classes a few at a time.
        places, fresh = _search(new, known)
        if not np.count_nonzero(fresh):
            return known
        return np.insert(known.astype(np.result_type(known, new)), places[fresh], new[fresh])
    if set(known.tolist()).issuperset(new.tolist()):
        return known
    if family_of(known) == "integer" and np.result_type(known, new).kind == "f":
        return encode(np.concatenate([known.astype(object), new.astype(object)]))[0]
    return np.union1d(known, new)


def check_same_family(known: Array, new: Array, numbers_alike: bool = False) -> None:
    families = {family_of(known), family_of(new)}
    if len(families) > 1 and not (numbers_alike and families <= NUMBERS | {"boolean"}):
        raise ValueError(
            f"These labels are of {family_of(new)} type, {show_labels(new)}, but the earlier ones "
            f"are of {family_of(known)} type, {show_labels(known)}. Convert them to one type."
        )


def positions(labels: Array, classes: Array) -> Indices:
    """Each label's index among the sorted classes, or -1."""
    if labels.dtype == classes.dtype and labels.dtype.kind != "O" and len(classes):
        places, fresh = _search(labels, classes)
        return np.where(fresh, -1, places)
    if labels.dtype.kind in "Mm" and labels.dtype.kind == classes.dtype.kind and len(classes):
        converted = labels.astype(classes.dtype)  # which would take noon for that day's class
        return np.where(converted == labels, positions(converted, classes), -1)
    index = {label: position for position, label in enumerate(classes.tolist())}
    return np.array([index.get(label, -1) for label in labels.tolist()], np.intp)


def typed_like(labels: Array, classes: Array) -> Array:
    """Labels that a user has typed, in the dtype of the classes where that changes no value.

    So range(10) serves for float labels, and text or any kind of object for dates.
    """
    kinds = labels.dtype.kind, classes.dtype.kind
    with suppress(TypeError, ValueError):
        exact = labels
        if kinds[0] in "OU" and kinds[1] in "Mm":
            times = [each.to_numpy() if hasattr(each, "to_numpy") else each for each in labels]
            exact = np.array(times, f"{kinds[1]}8")
        elif not set(kinds) <= set("biuf"):
            return labels
        if np.array_equal(converted := exact.astype(classes.dtype), exact):
            return converted
    return labels


def find_labels(labels: Array, classes: Array) -> Indices:
    """Where labels that a user has typed stand among the classes, or -1."""
    return positions(typed_like(labels, classes), classes)


def distinct_classes(classes: Any, fewest: int) -> tuple[Array, Indices]:
    """Given classes in sorted order, and where each stood."""
    labels, codes = encode(label_vector(classes, None, "classes"))
    if len(labels) != len(codes) or len(labels) < fewest:
        raise ValueError(
            f"classes must be {fewest} or more distinct labels, but are "
            f"{show_labels(labels[codes])}."
        )
    return labels, codes.argsort()


def encoded_labels(y: Any, n_rows: int) -> tuple[Array, Codes]:
    """A whole y as its classes, and each row's index among them."""
    return encode(label_vector(y, n_rows)[:n_rows])


def count_right(predicted: Array, y: Any, sample_weight: Any) -> tuple[float, float]:
    """The weight of the rows that are predicted rightly, and of all rows."""
    n_rows = len(predicted)
    y = label_vector(y, n_rows)
    if type(y) is np.ndarray and predicted.dtype.kind + y.dtype.kind in _SOUND_KINDS:
        right = predicted == y
    else:
        classes, codes = encode(y[:n_rows])
        if n_rows:
            check_same_family(predicted[:1], classes, numbers_alike=True)
        if predicted.dtype.kind == "U":  # or each row would become an object
            texts = list(map(str.__str__, classes))  # an enum member's value
            classes = np.array(texts, object if any(text[-1:] == "\0" for text in texts) else str)
        right = classes[codes] == predicted
    if sample_weight is None:
        return float(np.count_nonzero(right)), float(n_rows)
    weights = read_weights(weight_vector(sample_weight, n_rows), range(n_rows))
    assert weights is not None
    return float(weights[right].sum()), float(weights.sum())

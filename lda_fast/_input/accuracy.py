"""Counting the rows that are predicted rightly."""

from typing import Any

import numpy as np

from lda_fast._common import Array
from lda_fast._input.classes import check_same_family
from lda_fast._input.labels import encode
from lda_fast._input.vectors import label_vector, read_weights, weight_vector

# Pairs of dtype kinds in which any true label can be compared with a predicted one.
_SOUND_KINDS = {"ii", "iu", "ui", "uu", "UU", "SS"}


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

"""From a model's results on a fold's test rows to a score."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from lda_fast._common import Array, Floats
from lda_fast._core.predictor import Method
from lda_fast._input import Codes, show_labels
from lda_fast._kernels.core import Metric, score_results
from lda_fast._stacks.input import show_index

Scoring = Metric | Callable[[Array, Array], float]

_NAMED = {metric.name.lower(): metric for metric in Metric}
_NEEDS = {
    Metric.ACCURACY: "tests on a row of positive weight",
    Metric.BALANCED_ACCURACY: "tests on two classes or more",
    Metric.ROC_AUC: "tests on both classes",
    Metric.NEG_LOG_LOSS: "on every class that it tests",
}


def _takes_two_arguments(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind(None, None)
    except TypeError:
        return False
    except ValueError:  # a compiled function may not tell
        pass
    return True


def checked_scoring(scoring: Any) -> Scoring:
    if scoring is None:
        return Metric.ACCURACY
    if callable(scoring):
        if not _takes_two_arguments(scoring):
            raise TypeError(
                f"scoring is {scoring!r:.80}, which does not take two arguments. Give a function "
                f"of (y, decision_values), or a name from {tuple(_NAMED)}."
            )
        function: Scoring = scoring
        return function
    if isinstance(scoring, str) and scoring in _NAMED:
        return _NAMED[scoring]
    raise (ValueError if isinstance(scoring, str) else TypeError)(
        f"scoring is {scoring!r}. Choose from {tuple(_NAMED)}, or give a function of "
        "(y, decision_values)."
    )


def method_for(scoring: Scoring) -> Method:
    if scoring in (Metric.ACCURACY, Metric.BALANCED_ACCURACY):
        return Method.PREDICT
    return Method.PREDICT_PROBA if scoring is Metric.NEG_LOG_LOSS else Method.DECISION_FUNCTION


def check_classes(scoring: Scoring, classes: Array) -> None:
    if scoring is Metric.ROC_AUC and len(classes) > 2:
        raise ValueError(
            f"scoring='roc_auc' takes two classes, but y has {len(classes)}: "
            f"{show_labels(classes)}. Use 'balanced_accuracy' or 'neg_log_loss'."
        )


def is_defined(metric: Metric, codes: Codes, weights: Floats, k: int) -> bool:
    """Whether test rows with these labels can have a score, whatever is predicted for them."""
    if metric is Metric.NEG_LOG_LOSS:
        return bool(weights.any() and not weights[codes >= k].any())
    return not np.isnan(score_results(metric, np.zeros(len(codes)), codes, weights, k))


def _cause(scoring: Scoring) -> str:
    if not isinstance(scoring, Metric):
        return "scoring returned NaN, or a fold trains on a single class"
    name = scoring.name.lower()
    return f"{name} is undefined unless a fold trains on two classes and {_NEEDS[scoring]}"


def no_score(scoring: Scoring) -> ValueError:
    return ValueError(
        f"There is nothing to score in any fold: {_cause(scoring)}. Use fewer or other folds, or "
        "another scoring."
    )


def warn_of_undefined(scoring: Scoring, scores: Floats) -> None:
    """For scores of shape (..., settings, folds), on behalf of this function's caller."""
    undefined = np.isnan(scores).any(axis=-2)
    if count := np.count_nonzero(undefined):
        place, fold = divmod(int(undefined.argmax()), scores.shape[-1])
        where = f" at index {show_index(place, scores.shape[:-2])}" if scores.ndim > 2 else ""
        warnings.warn(
            f"{count:,} of {undefined.size:,} folds have the score NaN, such as fold {fold}"
            f"{where}: {_cause(scoring)}. mean_scores and the best_ values skip them.",
            stacklevel=3,
        )

"""What `scoring` may be, and the way from a model's results to a score."""

import inspect
import warnings
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lda_fast._common import Array, Floats
from lda_fast._core.predictor import Method
from lda_fast._input import Codes, show_labels
from lda_fast._kernels.core import Metric, score_results
from lda_fast._stacks.input import show_index


class ModelScore(NamedTuple):
    """A function of (model, X, y), as scikit-learn's scorers are."""

    function: Callable[..., float]
    takes_weights: bool

    def of(self, model: Any, X: Any, y: Array, weights: Floats | None) -> float:
        if weights is None or not self.takes_weights:
            return self.function(model, X, y)
        return self.function(model, X, y, sample_weight=weights)


Scoring: TypeAlias = Metric | ModelScore | Callable[[Array, Array], float]

_NAMED = {metric.name.lower(): metric for metric in Metric}
# What each score is made from, and what a model must do for it to be defined.
_METRICS = {
    Metric.ACCURACY: (Method.PREDICT, "tests on a row of positive weight"),
    Metric.BALANCED_ACCURACY: (Method.PREDICT, "tests on two classes or more"),
    Metric.F1_MACRO: (Method.PREDICT, "tests on a row of positive weight"),
    Metric.COHEN_KAPPA: (Method.PREDICT, "tests on two classes or more"),
    Metric.ROC_AUC: (Method.DECISION_FUNCTION, "tests on both classes"),
    Metric.ROC_AUC_OVR: (Method.PREDICT_PROBA, "tests on all its classes and no other"),
    Metric.NEG_LOG_LOSS: (Method.PREDICT_PROBA, "has trained on every class that it tests"),
}
_ONE_JOB = np.zeros((1, 3), np.intp)


def _takes(function: Callable[..., Any], count: int) -> bool:
    try:
        inspect.signature(function).bind(*[None] * count)
    except TypeError:
        return False
    except ValueError:  # a compiled function may not tell
        pass
    return True


def checked_scoring(scoring: Any) -> Scoring:
    if scoring is None or isinstance(scoring, str):
        if (metric := _NAMED.get("accuracy" if scoring is None else scoring)) is not None:
            return metric
        with suppress(ImportError, ValueError):
            scoring = import_module("sklearn.metrics").get_scorer(scoring)
    if type(scoring).__module__.startswith("sklearn.metrics.") and callable(scoring):
        return ModelScore(scoring, True)
    if callable(scoring) and _takes(scoring, 2):
        function: Scoring = scoring
        return function
    if callable(scoring) and _takes(scoring, 3):
        return ModelScore(scoring, False)
    raise (ValueError if isinstance(scoring, str) else TypeError)(
        f"scoring is {scoring!r:.80}. Choose from {tuple(_NAMED)} or, if it is installed, "
        "scikit-learn's other names and its scorers. Or give a function of (y, decision_values)."
    )


def method_for(scoring: Scoring) -> Method | None:
    """What to run on the test rows; None for a score that does so itself."""
    if isinstance(scoring, Metric):
        return _METRICS[scoring][0]
    return None if isinstance(scoring, ModelScore) else Method.DECISION_FUNCTION


def check_classes(scoring: Scoring, classes: Array) -> None:
    if scoring is Metric.ROC_AUC and len(classes) > 2:
        raise ValueError(
            f"scoring='roc_auc' takes two classes, but y has {len(classes)}: "
            f"{show_labels(classes)}. Use 'roc_auc_ovr', 'balanced_accuracy' or 'neg_log_loss'."
        )


def measured(metric: Metric, results: Array, codes: Codes, weights: Floats, k: int) -> float:
    """Of one vector of results. Labels from k upward are not among the model's classes."""
    return float(
        score_results(metric, results[None], codes[None], weights[None], k, _ONE_JOB, 1)[0]
    )


def may_be_defined(metric: Metric, codes: Codes, weights: Floats, k: int) -> bool:
    """Whether test rows with these labels can have a score, for some predictions."""
    totals = np.bincount(codes, weights, k)
    if method_for(metric) is Method.PREDICT:
        return bool(
            np.count_nonzero(totals) > (metric in (Metric.BALANCED_ACCURACY, Metric.COHEN_KAPPA))
        )
    is_known = totals[:k].any() if metric is Metric.NEG_LOG_LOSS else totals[:k].all()
    return bool(is_known and not totals[k:].any())


def cause_of_nan(scoring: Scoring, in_folds: bool = True) -> str:
    if not isinstance(scoring, Metric):
        return "scoring returned NaN" + ", or a fold trains on a single class" * in_folds
    subject = "a fold trains on two classes and" if in_folds else "a model"
    return f"{scoring.name.lower()} is undefined unless {subject} {_METRICS[scoring][1]}"


def no_score(scoring: Scoring) -> ValueError:
    return ValueError(
        f"There is nothing to score in any fold: {cause_of_nan(scoring)}. Use fewer or other "
        "folds, or another scoring."
    )


def warn_of_undefined(scoring: Scoring, scores: Floats) -> None:
    """For scores of shape (..., settings, folds), on behalf of this function's caller."""
    undefined = np.isnan(scores).any(axis=-2)
    if count := np.count_nonzero(undefined):
        place, fold = divmod(int(undefined.argmax()), scores.shape[-1])
        where = f" at index {show_index(place, scores.shape[:-2])}" if scores.ndim > 2 else ""
        warnings.warn(
            f"{count:,} of {undefined.size:,} folds have the score NaN, such as fold {fold}"
            f"{where}: {cause_of_nan(scoring)}. The means skip them, as in mean_scores.",
            stacklevel=3,
        )

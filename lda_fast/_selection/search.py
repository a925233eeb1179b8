"""Cross-validating one set of rows, for each of the candidate settings."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lda_fast._common import Array, Floats
from lda_fast._estimators.state import State
from lda_fast._input import Codes, Table, is_dask
from lda_fast._kernels.many.metrics import Metric, score_results
from lda_fast._selection.fold_results import fold_results
from lda_fast._selection.fold_sums import LabelledRows
from lda_fast._selection.folds import Fold, ever_trained
from lda_fast._selection.scoring import Scoring, check_classes, is_defined, method_for, no_score
from lda_fast._solvers.settings import Settings


def require_in_memory(X: Any, y: Any, caller: str) -> None:
    if is_dask(X) or is_dask(y):
        raise TypeError(
            f"{caller} picks rows by number, which Dask collections are not made for. Call "
            "compute() on the whole frame, and take X and y from the result; or pass an array on "
            "disk."
        )


@dataclass(frozen=True)
class Search:
    """What is tried and how it is judged, whatever the rows."""

    kind: type[State]
    settings: list[Settings]
    scoring: Scoring
    n_threads: int

    def scores(
        self,
        table: Table,
        labels: Array,
        label_codes: Codes,
        weights: Floats | None,
        folds: list[Fold],
        verbose: bool = False,
    ) -> Floats:
        """Of shape (settings, folds), with NaN where a score is undefined."""
        kind, scoring = self.kind, self.scoring
        counts = np.ones(len(label_codes)) if weights is None else weights
        classes, codes = _trained_first(labels, label_codes, counts, folds)
        k = len(classes)
        kind.admit(k, table.n_features)
        check_classes(scoring, classes)
        if isinstance(scoring, Metric) and not any(
            k < 2 or is_defined(scoring, codes[test], counts[test], k) for test, _ in folds
        ):
            raise no_score(scoring)
        trained = np.where(codes < k, codes, -1)
        rows = LabelledRows(
            table, classes, trained, weights, kind.PER_CLASS, self.n_threads, verbose
        )

        scores = np.full((len(self.settings), len(folds)), np.nan)
        results = fold_results(kind, self.settings, rows, folds, method_for(scoring))
        for position, (number, result, trained_counts) in enumerate(results):
            candidate, test = position % len(self.settings), folds[number].test
            if not isinstance(scoring, Metric):
                scores[candidate, number] = scoring(labels[label_codes[test]], result)
                continue
            own = codes[test]
            if scoring is Metric.NEG_LOG_LOSS:  # a class that only other folds train on is unknown
                own = np.where(trained_counts.take(own, mode="clip") > 0, own, np.intc(k))
            scores[candidate, number] = score_results(scoring, result, own, counts[test], k)
        if np.isnan(scores).all():
            raise no_score(scoring)
        return scores


def _trained_first(
    labels: Array, codes: Codes, counts: Floats, folds: list[Fold]
) -> tuple[Array, Codes]:
    """The classes that some fold trains on, and the rows' labels numbered with those first."""
    used = ever_trained(folds, len(codes)) & (counts > 0)
    trained = np.bincount(codes[used], minlength=len(labels)) > 0
    return labels[trained], (~trained).argsort(kind="stable").argsort().astype(np.intc)[codes]

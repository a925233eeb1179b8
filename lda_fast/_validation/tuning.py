"""Finding the best model and settings in one call."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np

from lda_fast._common import Array, Floats
from lda_fast._core.model import Model
from lda_fast._core.predictor import Method
from lda_fast._kernels.core import Metric
from lda_fast._models.lda.model import LDA
from lda_fast._models.qda.model import QDA
from lda_fast._report.text import Block, TextTable, as_html, as_text, name
from lda_fast._runtime.machine import require_memory
from lda_fast._runtime.progress import progress
from lda_fast._stacks.input import StackedRows
from lda_fast._stacks.scores import (
    Scoring,
    checked_scoring,
    method_for,
    no_score,
    warn_of_undefined,
)
from lda_fast._validation.calibration import fitted_temperature
from lda_fast._validation.cross_validation import fold_means, values_to_try
from lda_fast._validation.held_out import Training
from lda_fast._validation.labellings import LabelReader
from lda_fast._validation.race import Entry, Race, enough_folds, sampled
from lda_fast._validation.search import SEARCHED, Search, ranked, winner
from lda_fast._validation.trials import Candidates, Trials, accepted, check_arguments

# This many rows fix the temperature to within a few percent.
_CALIBRATING_ROWS = 2500


class Trial(NamedTuple):
    """One candidate of ``tune``."""

    model: Model
    score: float
    n_folds: int
    reason: str


def _other_settings(model: Model) -> str:
    defaults = model._defaults()
    return repr(
        model._holding(None, **{each: defaults[each] for each in SEARCHED if each in defaults})
    )


class TrialTable(tuple[Trial, ...]):
    """The trials, the best first. It prints as a table."""

    __slots__ = ()

    def _blocks(self) -> Iterator[Block]:
        reasons = list(dict.fromkeys(each.reason for each in self if each.reason))
        columns = [["model", *(name(_other_settings(each.model)) for each in self)]]
        for setting in SEARCHED:
            columns.append([setting, *(name(getattr(each.model, setting, "-")) for each in self)])
        scores = (
            f"note {reasons.index(each.reason) + 1}" if each.reason else f"{each.score:.4f}"
            for each in self
        )
        columns += [["score", *scores], ["folds", *(str(each.n_folds) for each in self)]]
        yield TextTable("Trials", columns)
        yield (
            "The best of many scores is a little optimistic: expect less on new rows. A candidate "
            "that was clearly behind was not tried on every fold. These scores are from before the "
            "temperature was fitted."
        )
        for number, reason in enumerate(reasons, 1):
            yield f"Note {number}, skipped: {reason}"

    def __repr__(self) -> str:
        return as_text(self._blocks())

    def _repr_html_(self) -> str:
        return as_html(self._blocks())


@dataclass(frozen=True, eq=False, repr=False)
class Tuning:
    """What ``tune`` found. It prints as a table.

    Attributes
    ----------
    model : LDA, PairwiseLDA or QDA
        The choice, fitted to all the rows. Its ``repr`` shows its settings.
    score : float
        Its mean score on held-out rows. Since it was chosen for that, this is a little optimistic.
    trials : tuple
        What was tried, the best first. Each has an unfitted ``model``, its mean ``score`` over
        the ``n_folds`` that it was tried on, and the ``reason`` if it was skipped.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lda_fast import LDA, tune
    >>> tuning = tune(*load_iris(return_X_y=True), models=[LDA()], shrinkage=[None, 0.9])
    >>> round(tuning.score, 2), len(tuning.trials)
    (0.98, 3)
    """

    __module__ = "lda_fast"

    model: Model
    score: float
    trials: TrialTable

    def _blocks(self) -> list[Block]:
        return [
            f"Chose {self.model!r}, with a held-out score of {self.score:.4f}.",
            *self.trials._blocks(),
        ]

    def __repr__(self) -> str:
        return as_text(self._blocks())

    def _repr_html_(self) -> str:
        return as_html(self._blocks())


# So that pickles name these through a public class, and outlive a move.
for _part in (Trial, TrialTable):
    _part.__module__, _part.__qualname__ = "lda_fast", f"Tuning.{_part.__name__}"
    setattr(Tuning, _part.__name__, _part)


def tune(
    X: Any,
    y: Any,
    *,
    models: Model | Iterable[Model] | None = None,
    shrinkage: Iterable[float | str | None] | None = None,
    shrink_to: Iterable[str] | None = None,
    pooling: Iterable[float | str] | None = None,
    cv: Any = 5,
    groups: Any = None,
    scoring: str | Callable[..., float] | None = "accuracy",
    sample_weight: Any = None,
) -> Tuning:
    """Find the best model, shrinkage and pooling by cross-validation, and fit it to all the rows.

    The rows are summed once for all the candidates, and one that is clearly behind is dropped
    early. The simplest model, and a model's own settings, are kept unless they are beaten by a
    standard error. The winner's temperature is then fitted to its held-out probabilities. The
    result is the same on every run.

    Parameters
    ----------
    X : array-like of shape (n, d)
        Anything that ``fit`` takes, but for Dask collections.
    y : array-like of shape (n,)
    models : sequence of models, optional
        By default an ``LDA`` and a ``QDA``. They are not changed. Their other settings are kept:
        priors, costs, and a temperature if you gave one. If they all have the same priors, the
        search weights the rows to match those.
    shrinkage, shrink_to, pooling : sequences, optional
        The values to try, in place of those that the search would choose. A candidate that cannot
        be solved, or would not fit in memory, is listed with the reason and skipped.
    cv, groups, scoring, sample_weight
        As in ``cross_validate``. A fold of over 20,000 rows is searched on a sample of them,
        unless the score is one of the slow ones.

    Returns
    -------
    Tuning
        With the fitted ``model``, its held-out ``score``, and the ``trials``.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from lda_fast import LDA, tune
    >>> X, y = load_digits(return_X_y=True)
    >>> tuned, plain = tune(X[::2], y[::2]).model, LDA().fit(X[::2], y[::2])
    >>> tuned.score(X[1::2], y[1::2]) > 0.97 > plain.score(X[1::2], y[1::2])
    True
    """
    listed = (
        [LDA(), QDA()]
        if models is None
        else list(models)
        if np.iterable(models) and not isinstance(models, str)
        else [models]
    )
    if not listed:
        raise ValueError("models is empty. Give some, such as [LDA(), QDA()], or leave it out.")
    for model in listed:
        check_arguments("tune", model, X, y, "score")
    given = {"pooling": pooling, "shrinkage": shrinkage, "shrink_to": shrink_to}
    values = {setting: values_to_try(each, setting, *listed) for setting, each in given.items()}
    checked, reader = (
        checked_scoring(scoring),
        LabelReader(StackedRows(X), y, sample_weight, groups, cv),
    )
    if reader.shape:
        raise ValueError(
            f"tune finds one model, but the arguments have the leading axes {reader.shape}. Call "
            "it for each table, or give cross_validate the values to try."
        )
    [(labellings, _)] = reader.parts()
    codes = labellings.codes[0]
    k = len(classes := labellings.classes[np.bincount(codes, labellings.weights_of(0)) > 0])
    searches = [
        Search(model, values, k, reader.X.n_features, **_while_searching(model, checked))
        for model in listed
    ]
    trials = Trials(reader.X, 0, labellings, 0, min(model._threads() for model in listed), classes)
    trials.check_scoring(checked)
    verbose = any(model.verbose for model in listed)
    trainings = _summed(trials, searches, verbose)
    with progress(None, verbose, "fits") as advance:
        race = Race(trials, trainings, checked, _shared_odds(listed, trials), advance)
        best = winner(searches, race, models is None and not any(values.values()))
    entries = [entry for search in searches for entry in search.entries.values()]
    if best is None:
        refusals = [entry.refusal for entry in entries if entry.refusal]
        if len(refusals) < len(entries):
            raise no_score(checked)
        raise ValueError(f"No candidate could be fitted in every fold. {refusals[0]}")
    model, score = best.model._holding(None, **best.changes), best.score
    if isinstance(model.temperature, str) and model.temperature == "if_needed":
        model.temperature = _temperature(model, trials, trainings)
    if (
        race.trainings is not trainings
        or _while_searching(best.model, checked).get("temperature") == "auto"
    ):
        candidates = Candidates.of(model, {})
        outcomes = map(accepted, trials.outcomes(candidates, trainings, method_for(checked)))
        scores = [trials.score(checked, candidates, each, trials.counts) for each in outcomes]
        score = float(fold_means(np.array(scores)))
    by_fold = np.full((1, len(trials.folds)), np.nan)
    by_fold[0, [each.fold for each in trainings]] = best.scores
    warn_of_undefined(checked, by_fold)
    del trainings, race
    return Tuning(model.fit(X, labellings.classes[codes], sample_weight), score, _table(entries))


def _summed(trials: Trials, searches: list[Search], verbose: bool) -> list[Training]:
    """Each fold's sums. A search that there is no room for gets one entry, with the reason."""
    classes, (n, d) = trials.rows.classes, (trials.X.n_rows, trials.X.n_features)
    per_class, refusals = False, []
    for search in searches:
        description = search.model._description
        search.model._settings().check(classes, d)
        rows = min(n, d * (len(classes) if description.per_class else 1)) + 2 * len(classes)
        try:
            description.admit(len(classes), d)
            require_memory(
                2 * len(trials.folds) * rows * d + description.n_values(len(classes), d),
                lambda: f"Holding the sums of {len(trials.folds):,} folds",
                "Use fewer folds or features.",
            )
            per_class |= description.per_class
        except MemoryError as error:
            refusals.append(error)
            search.enter(search.starts[:1])[0].refusal = str(error)
    if len(refusals) == len(searches):
        raise refusals[0]
    if not (trainings := list(trials.trainings(per_class, verbose))):
        raise ValueError("No fold has two classes to train on. Use fewer or other folds.")
    return trainings[1::2] + trainings[::2]  # so that the first few come from all over the table


def _while_searching(model: Model, scoring: Scoring) -> dict[str, Any]:
    """The temperature is fitted last. Until then the automatic one stands in, where any matters."""
    if not (isinstance(model.temperature, str) and model.temperature == "if_needed"):
        return {}
    settings, of_labels = (
        model._settings(),
        isinstance(scoring, Metric) and method_for(scoring) is Method.PREDICT,
    )
    is_idle = of_labels and (
        model._description.tempers_priors or (settings.priors is None and settings.costs is None)
    )
    return {"temperature": 1 if is_idle else "auto"}


def _odds(model: Model, trials: Trials) -> Floats | None:
    """How much more common each class is to be than it is in the rows, if given priors say so."""
    k = len(trials.rows.classes)
    priors = None if model._description.tempers_priors else model._settings().prior_weights(k)
    if priors is None:
        return None
    odds: Floats = priors / np.bincount(trials.codes, trials.counts)[:k]
    odds /= odds.max()
    return odds


def _shared_odds(models: list[Model], trials: Trials) -> Floats | None:
    """Judged on the rows as they come, the best settings would be those that undo such priors."""
    first, *others = (_odds(model, trials) for model in models)
    return (
        first
        if all(
            first is not None and each is not None and np.allclose(first, each) for each in others
        )
        else None
    )


def _temperature(model: Model, trials: Trials, trainings: list[Training]) -> float:
    k, odds = len(trials.rows.classes), _odds(model, trials)
    changes = {"temperature": 1} | ({} if odds is None else {"priors": None})
    trainings, weights = sampled(
        trials, enough_folds(trainings, _CALIBRATING_ROWS), _CALIBRATING_ROWS
    )
    outcomes = trials.outcomes(Candidates.of(model, changes), trainings, Method.PREDICT_LOG_PROBA)
    results = np.concatenate([cast(Array, accepted(each).result) for each in outcomes])
    rows = np.concatenate([each.test for each in trainings])
    known = trials.codes[rows] < k
    rows = rows[known]
    return fitted_temperature(
        results[known], trials.codes[rows], weights[rows], np.ones(k) if odds is None else odds
    )


def _table(entries: list[Entry]) -> TrialTable:
    return TrialTable(
        Trial(each.model._holding(None, **each.changes), each.score, len(each.scores), each.refusal)
        for each in ranked(entries)
    )

"""Searching for the best model, and predicting held-out rows."""

import shutil
import subprocess
import tempfile
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import datasets
import numpy as np

import lda_fast

from .. import data, peers
from ..contests import Entry, Outcome, accuracy_of, check_answer, entries_of
from ..peers import SKLEARN
from ..report import require
from ..timing import CORES, OURS, race, ready
from ..work import Array
from . import Goal
from .decoding import FOLDS, SHRINKAGE, epochs

LOGISTIC, R, MNE = "logistic regression", "R", "MNE"
# It prints its best time in seconds, and then the posteriors.
R_PROGRAM = """
rows <- as.matrix(read.csv(commandArgs(TRUE), header = FALSE))
y <- factor(rows[, 1]); x <- rows[, -1]
seconds <- replicate(5, system.time(for (i in 1:10) MASS::qda(x, y, CV = TRUE))[["elapsed"]])
cat(min(seconds) / 10, format(t(MASS::qda(x, y, CV = TRUE)$posterior), digits = 15))
"""


def _tuned(X: Array, y: Array) -> Any:
    return lda_fast.tune(X, y).model


def against_one_fit() -> Outcome:
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    X, y, X_test, y_test = data.usps()
    logistic = make_pipeline(StandardScaler(), LogisticRegression(max_iter=5000))
    best = race([ready(OURS, _tuned, X, y), *peers.on_blas(LOGISTIC, lambda: logistic.fit, (X, y))])
    return Outcome(entries_of(best, lambda one: accuracy_of(one.answer.predict(X_test), y_test)))


def _grid_search(counts: dict[type, int], workers: int, X: Array, y: Array) -> Any:
    """With as many linear and as many quadratic candidates as we tried, by the quickest solvers."""
    from sklearn import discriminant_analysis as theirs
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import Pipeline

    linear = theirs.LinearDiscriminantAnalysis("lsqr")
    # Its "svd" solver refuses a class with fewer rows than features.
    is_wide = np.unique(y, return_counts=True)[1].min() * 0.8 <= X.shape[1] + 1
    quadratic = theirs.QuadraticDiscriminantAnalysis(solver="eigen" if is_wide else "svd")
    settings = [
        (linear, "shrinkage", lda_fast.LDA),
        (quadratic, "shrinkage" if is_wide else "reg_param", lda_fast.QDA),
    ]
    grid = [
        {"model": [model], f"model__{name}": np.geomspace(1e-3, 0.9, counts[kind])}
        for model, name, kind in settings
        if counts[kind]
    ]
    with warnings.catch_warnings(action="ignore"):
        return GridSearchCV(Pipeline([("model", linear)]), grid, n_jobs=workers).fit(X, y)


def against_a_grid(name: str) -> Outcome:
    X, y, X_test, y_test = datasets.load(name)
    kinds = [type(each.model) for each in lda_fast.tune(X, y).trials]
    search = partial(
        _grid_search, {kind: kinds.count(kind) for kind in (lda_fast.LDA, lda_fast.QDA)}
    )
    # Its fits are small, so processes beat BLAS's threads.
    rivals = [peers.in_processes(partial(search, CORES), X, y)]
    if X.shape[1] < 100:
        rivals += peers.on_blas(SKLEARN, lambda: partial(search, 1), (X, y))
    best = race([ready(OURS, _tuned, X, y), *rivals])
    return Outcome(entries_of(best, lambda one: accuracy_of(one.answer.predict(X_test), y_test)))


def leaving_one_out() -> Outcome:
    X, y, *_ = datasets.load("satimage")
    model = lda_fast.QDA(pooling=0, shrinkage=None)
    best = race([ready(OURS, lda_fast.leave_one_out, model, X, y)])
    entries = entries_of(best, lambda _: None)
    if shutil.which("Rscript"):
        with tempfile.TemporaryDirectory() as folder:
            np.savetxt(file := Path(folder, "rows.csv"), np.c_[y, X], delimiter=",")
            printed = subprocess.check_output(["Rscript", "-e", R_PROGRAM, file], text=True)
        seconds, *posteriors = map(float, printed.split())
        check_answer(best[OURS].answer, np.reshape(posteriors, (len(y), -1)))
        entries.append(Entry(R, "MASS::qda", seconds, None))
    return Outcome(entries)


def across_time() -> Outcome:
    from mne.decoding import GeneralizingEstimator, cross_val_multiscore
    from sklearn.model_selection import StratifiedKFold

    recording, y = epochs(60)
    model = lda_fast.LDA(shrinkage=SHRINKAGE, shrink_to="identity")
    folds = list(StratifiedKFold(FOLDS).split(recording, y))

    def ours(recording: Array, y: Array) -> Array:
        X = recording.transpose(2, 0, 1)
        stacks = [(lda_fast.fit_many(model, X[:, train], y[train]), test) for train, test in folds]
        return np.array(
            [own.score(X[:, None, at], y[at], scoring="roc_auc").T for own, at in stacks]
        )

    def theirs(recording: Array, y: Array) -> Array:
        decoder = peers.sklearn_model(False).set_params(shrinkage=SHRINKAGE)
        each = GeneralizingEstimator(decoder, scoring="roc_auc", verbose=False)
        return cross_val_multiscore(each, recording, y, cv=folds, n_jobs=CORES, verbose=False)

    best = race([ready(OURS, ours, recording, y), ready(MNE, theirs, recording, y)], rounds=3)
    require(np.abs(best[OURS].answer - best[MNE].answer).max() < 1e-9, "the areas are not MNE's")
    return Outcome(entries_of(best, lambda _: None))


GOALS = [
    Goal(28, "tune, USPS", {LOGISTIC: 1}, against_one_fit),
    *(
        Goal(29, f"tune, {name}", {SKLEARN: 30}, partial(against_a_grid, name))
        for name in ("vowel", "satimage", "letter", "shuttle", "mayonnaise", "sections")
    ),
    Goal(30, "leave_one_out, the textbook's QDA on satimage", {R: 5}, leaving_one_out),
    Goal(31, "held-out AUC of 60 times against 60, 200 x 64", {MNE: 20}, across_time),
]

"""Errors and log loss of the defaults on real data, from few training rows to many."""

import warnings
from argparse import Namespace
from collections.abc import Callable
from typing import Any

import datasets
import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import lda_fast

from .report import progress, say, table
from .work import Array

OURS, LOGISTIC = ("LDA", "PairwiseLDA", "QDA"), "logistic regression"
MODELS: dict[str, Callable[[], Any]] = {
    **{name: getattr(lda_fast, name) for name in OURS},
    "scikit-learn": LinearDiscriminantAnalysis,
    'its lsqr, "auto"': lambda: LinearDiscriminantAnalysis("lsqr", "auto"),
    LOGISTIC: lambda: make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000)),
    "guessing": DummyClassifier,
}
ROWS_A_FEATURE = (0.3, 1, 3, 10)
# With fewer, most classes' probabilities rest on a single row, or on none.
FEWEST_ROWS_A_CLASS = 3
MOST_TEST_ROWS = 4000
LEAST_PROBABILITY = 1e-15


def _load(name: str) -> datasets.Split:
    if name != "digits":
        return datasets.load(name)
    X, y = datasets.digits()
    return datasets.Split(X[:1200], y[:1200], X[1200:], y[1200:])


def _draws(y: Array, n_rows: int, n_features: int) -> list[Array]:
    """Seeded samples of rows: many where a fit is cheap, since there the errors vary most."""
    if n_rows == len(y):
        return [np.arange(n_rows)]
    generator, samples = np.random.default_rng(n_rows), []
    while len(samples) < (100 if n_features <= 64 else 20 if n_features <= 400 else 4):
        sample = generator.choice(len(y), n_rows, replace=False)
        if 2 <= len(np.unique(y[sample])) < n_rows:  # No library fits any other.
            samples.append(sample)
    return samples


def _figures(name: str, X: Array, y: Array, X_test: Array, y_test: Array) -> tuple[float, float]:
    """Return one fit's percentage of errors and its log loss."""
    with warnings.catch_warnings():
        if name not in OURS:
            warnings.simplefilter("ignore")  # It warns of each class of one row.
        model = MODELS[name]().fit(X, y)
        errors = 100 * np.mean(model.predict(X_test) != y_test)
        of_truth = model.predict_proba(X_test)[y_test[:, None] == model.classes_]
    return errors, -np.log(np.maximum(of_truth, LEAST_PROBABILITY)).mean()


def _mean_figures(split: datasets.Split, samples: list[Array]) -> dict[str, Array]:
    X, y, X_test, y_test = split
    test = X_test[:MOST_TEST_ROWS], y_test[:MOST_TEST_ROWS]
    return {
        name: np.mean([_figures(name, X[rows], y[rows], *test) for rows in samples], axis=0)
        for name in MODELS
    }


def _lines(name: str, split: datasets.Split, ratios: list[list[float]]) -> list[list[Any]]:
    """Also add our models' log losses, over that of logistic regression, to the ratios."""
    (available, n_features), n_classes = split.X_train.shape, len(np.unique(split.y_train))
    sizes = [round(ratio * n_features) for ratio in ROWS_A_FEATURE]
    lines = []
    for n_rows in [size for size in sizes if size <= available] or [available]:
        progress(f"{name}, {n_rows} rows")
        samples = _draws(split.y_train, n_rows, n_features)
        figures = _mean_figures(split, samples)
        if n_rows >= FEWEST_ROWS_A_CLASS * n_classes:
            ratios.append([figures[model][1] / figures[LOGISTIC][1] for model in OURS])
        cells = [f"{error:.1f} ({loss:.2f})" for error, loss in figures.values()]
        lines.append([name, n_rows, len(samples), *cells])
    return lines


def run(options: Namespace) -> bool:
    say("## Accuracy")
    say(
        "Test errors in percent, and log loss in brackets: means over seeded draws of training "
        f"rows, {ROWS_A_FEATURE} for each feature. A class that a draw lacks counts toward the "
        "errors and not toward the log loss, whose probabilities are cut off at "
        f"{LEAST_PROBABILITY:g}. A set with fewer rows is fitted whole."
    )
    lines: list[list[Any]] = []
    ratios: list[list[float]] = []
    for name in ("digits", *datasets.NAMES):
        if options.match not in name:
            continue
        try:
            split = _load(name)
        except pytest.skip.Exception as absence:
            say(f"**Left out**: {absence}.")
            continue
        with threadpool_limits(1, "blas"):  # Many small fits are quickest on one thread.
            lines += _lines(name, split, ratios)
    table(["set", "rows", "draws", *MODELS], lines)
    if ratios:
        means = np.exp(np.log(ratios).mean(axis=0))
        say(
            f"Over the {len(ratios)} lines with {FEWEST_ROWS_A_CLASS} rows a class or more, the "
            "geometric mean of the log loss over that of logistic regression is "
            + ", ".join(f"{mean:.2f} for {name}" for name, mean in zip(OURS, means, strict=True))
            + "."
        )
    return True

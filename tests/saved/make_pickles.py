"""Writes the pickles that every later version must open, with what they must answer.

Run it once for each release whose pickles differ, with the folder to make:
`python tests/saved/make_pickles.py pickles_0_2_0`. A folder that exists is never rewritten.
"""

import pickle
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

import lda_fast.sklearn
from lda_fast import LDA, QDA, NotFittedError, PairwiseLDA, Scatter, cross_validate, fit_many, load
from lda_fast.sklearn import LinearDiscriminantAnalysis as DropIn
from lda_fast.sklearn import QuadraticDiscriminantAnalysis as QuadraticDropIn

METHODS = ("predict_proba", "decision_function", "transform", "mahalanobis", "margins", "votes")
ATTRIBUTES = (
    *("coef_", "intercept_", "priors_", "means_", "scalings_", "shrinkage_", "covariance_"),
    *("centers_", "xbar_", "counts", "means", "within", "eigenvalues", "scores"),
    *("covariances_", "pooling_", "temperature_"),
)


def rows_for(name, data):
    """The rows that the object of this name is asked about."""
    return data[next((kind for kind in ("wide", "far") if kind in name), "X")]


def answers_of(value, rows):
    """Every method's result and every attribute that this object can give."""
    found = {}
    for name in (*METHODS, *ATTRIBUTES):
        try:
            part = getattr(value, name)
            found[name] = np.asarray(part(rows) if name in METHODS else part)
        except (AttributeError, NotImplementedError):  # NotFittedError is the first
            continue
    return found


def reloaded(model, folder):
    model.save(folder / "compact.npz", compact=True)
    compact = load(folder / "compact.npz")
    (folder / "compact.npz").unlink()
    return compact


def used(model, rows):
    """With all that it computes lazily."""
    answers_of(model, rows)
    return model


def objects(X, y, wide, far, folder):
    frame = pd.DataFrame(X, columns=["length", "width", "größe"])
    words = np.array(list("abcdefgh"), dtype=object)[y]
    costs = (1 - np.eye(8)) * np.arange(1, 9)
    backwards = list("hgfedcba")
    priors = dict(zip(backwards, range(1, 9), strict=True))
    labelled_costs = {(a, b): 1 + 2 * (a < b) for a in backwards for b in backwards if a != b}
    edited = DropIn().fit(X, y)
    edited.intercept_[2] += 3
    return {
        "lda": LDA().fit(X, y),
        "lda_used": used(LDA(2, rank=2, priors=np.arange(8), costs=costs).fit(frame, words), X),
        "lda_weighted": LDA(shrinkage="oas", n_threads=1).fit(X, y, 1.0 + y % 3),
        "lda_framed": LDA().set_output(transform="pandas").fit(frame, words),
        "lda_wide": LDA().fit(wide, y[:8] % 2),
        "lda_far": LDA().fit(far, y),
        "lda_compact": reloaded(LDA().fit(X, y), folder),
        "lda_from_weights": LDA.from_weights(X[:1], [0.5], ["no", "yes"]),
        "lda_streamed": LDA(shrinkage=0.1).partial_fit(X[:40], y[:40]).partial_fit(X[40:], y[40:]),
        "lda_unsolved": LDA().partial_fit(X[:1], y[:1], classes=range(8)),
        "lda_unfitted": LDA(shrinkage=0.25),
        "pairwise": PairwiseLDA(costs=costs).fit(X, y),
        "pairwise_two": PairwiseLDA().fit(X, y % 2),
        "pairwise_wide": PairwiseLDA().fit(wide, y[:8] % 2),
        "pairwise_compact": reloaded(PairwiseLDA().fit(X, y), folder),
        "lda_labelled": LDA(priors=priors, costs=labelled_costs).fit(frame, words),
        "lda_identity": LDA(shrinkage="auto", shrink_to="identity").fit(X, y, (1 + y % 3) / 2),
        "qda": QDA(priors=priors).fit(frame, words),
        "qda_streamed": QDA(pooling=0.25).partial_fit(X, y, classes=range(9)),
        "qda_compact": reloaded(QDA().fit(X, y), folder),
        "classifier_lda": lda_fast.sklearn.LDA().fit(X, y),
        "classifier_pairwise": lda_fast.sklearn.PairwiseLDA().fit(X, y),
        "classifier_qda": lda_fast.sklearn.QDA().fit(X, y),
        "drop_in_quadratic": QuadraticDropIn().fit(X, words),
        "drop_in_priors": DropIn("eigen", 0.25, np.arange(1, 9) / 36).fit(X, y),
        "scatter_empty": Scatter(per_class=True),
        "stack_lda": fit_many(LDA(), X, np.stack([words, words[::-1]])),
        "stack_qda": fit_many(QDA(), X, np.stack([words, words[::-1]])),
        "scatter_pooled": Scatter().update(frame, words),
        "scatter_per_class": Scatter(per_class=True).update(X, y) * 0.5,
        "scatter_wide": Scatter().update(wide, y[:8] % 2),
        "drop_in_svd": DropIn(store_covariance=True).fit(X, y),
        "drop_in_float32": DropIn().fit(X.astype(np.float32), y),
        "drop_in_lsqr": DropIn("lsqr").fit(X, words),
        "drop_in_lsqr_far": DropIn("lsqr").fit(far, y),
        "drop_in_eigen": DropIn("eigen").fit(X, y),
        "drop_in_eigen_used": used(DropIn("eigen").fit(X, y), X),
        "drop_in_eigen_wide": DropIn("eigen").fit(wide, y[:8] % 2),
        "drop_in_shrunk": DropIn("lsqr", "auto").fit(X, y),
        "drop_in_edited": edited,
        "summary": LDA().fit(frame, words).summary(),
        "cross_validation": cross_validate(LDA(), X, y, cv=2, shrinkage=[None, 0.5]),
        "error": NotFittedError("not yet"),
    }


def main(folder):
    folder.mkdir()
    generator = np.random.default_rng(0)
    y = np.arange(64) % 8
    X = generator.normal(size=(64, 3)) + generator.normal(size=(8, 3))[y]
    far = X + 1e8 + 1e7 * (y == 7)[:, None]
    data = {"X": X, "y": y, "wide": generator.normal(size=(8, 128)), "far": far}
    answers = {}
    for name, value in objects(**data, folder=folder).items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(value))
        if name in ("lda_used", "pairwise", "qda", "drop_in_lsqr_far"):
            joblib.dump(value, folder / f"{name}.joblib")
        for key, answer in answers_of(value, rows_for(name, data)).items():
            if answer.size <= 2000:
                answers[f"{name}.{key}"] = answer
    np.savez_compressed(folder / "answers.npz", **data, **answers)


if __name__ == "__main__":
    main(Path(__file__).parent / sys.argv[1])

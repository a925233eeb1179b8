"""Writes models whose rules have changed since version 0.2.0, with what they answered then.

It was run once, on that version: `python tests/saved/make_earlier_rules.py`.
"""

import pickle
from pathlib import Path

import numpy as np
from make_pickles import answers_of

from lda_fast import LDA, QDA, PairwiseLDA, fit_many


def objects(X, y):
    """Those that are streamed are pickled before they are solved."""
    one_unit = {"shrink_to": "identity"}
    return {
        "lda": LDA(**one_unit).fit(X, y),
        "lda_streamed": LDA(shrinkage=0.3, **one_unit).partial_fit(X, y),
        "lda_unshrunk": LDA(**one_unit).partial_fit(np.tile(X, (3, 1)), np.tile(y, 3)),
        "pairwise_streamed": PairwiseLDA(**one_unit).partial_fit(X, y),
        "qda": QDA().fit(X, y),
        "qda_streamed": QDA().partial_fit(np.tile(X, (3, 1)), np.tile(y, 3)),
        "qda_one_unit": QDA(**one_unit).fit(X, y),
        "stack_streamed": fit_many(LDA(**one_unit), X[:21], y[None, :21]).partial_fit(
            X[21:], y[21:]
        ),
    }


def main(folder):
    folder.mkdir()
    generator, y = np.random.default_rng(0), np.arange(30) % 3
    X = generator.normal(size=(30, 7)) * np.array([0.05, 1, 8])[y, None] + y[:, None]
    X[:, 0] = y / 4  # It separates the classes.
    answers = {"X": X, "y": y, "rows": X + generator.normal(size=X.shape) / 10}
    for name, value in objects(X, y).items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(value))
        value.save(folder / f"{name}.npz")
        answers |= {
            f"{name}.{key}": each for key, each in answers_of(value, answers["rows"]).items()
        }
    np.savez_compressed(folder / "answers.npz", **answers)


if __name__ == "__main__":
    main(Path(__file__).parent / "earlier_rules")

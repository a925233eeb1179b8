"""Carries models between two systems: `write FOLDER` on one, and `read FOLDER` on the other."""

import pickle
import sys
from pathlib import Path

import make
import numpy as np

from lda_fast import load


def write(folder):
    make.main(folder)
    for file in folder.glob("[lpqs]*.npz"):
        file.with_suffix(".pickle").write_bytes(pickle.dumps(load(file)))


def read(folder):
    with np.load(folder / "answers.npz") as file:
        stored = dict(file)
    keys = sorted(stored.keys() - {"X", "y", "wide"})
    for key in keys:
        name, method = key.split(".")
        for model in (
            load(folder / f"{name}.npz"),
            pickle.loads((folder / f"{name}.pickle").read_bytes()),
        ):
            result = getattr(model, method)(make.rows_for(name, stored))
            if method == "predict":
                np.testing.assert_array_equal(result, stored[key], key)
            else:
                np.testing.assert_allclose(result, stored[key], 1e-10, 1e-10, err_msg=key)
    print(f"{len(keys)} answers from {folder.name} hold on {sys.platform}.")


if __name__ == "__main__":
    {"write": write, "read": read}[sys.argv[1]](Path(sys.argv[2]))

"""Opens the pickles of version 0.1.0, which name its private modules and classes.

This module answers to all of those modules' names. In place of each private class it has one that
turns the pickled attributes into a record of format version 1, which is then migrated as a file
is. The public classes are the real ones.
"""

import sys
from collections import UserDict
from importlib import import_module
from typing import Any, Self

import numpy as np

from lda_fast._common import Floats
from lda_fast._core.scatter import Scatter
from lda_fast._files.record import RecordData
from lda_fast._models.lda.model import LDA
from lda_fast._runtime.errors import NotFittedError
from lda_fast._sums.covariance import Dense

__all__ = ["LDA", "Scatter"]

_MODULES = (
    *("_drop_in_solvers", "_drop_in_weights", "_errors", "_kernels.mark", "_lda", "_moments"),
    *("_pairwise", "_pairwise_fit", "_pooled_fit", "_scatter", "_selection", "_settings", "_solve"),
    *("_solve_pairs", "_stream", "_summary", "_whiten"),
)
_SETTINGS = ("priors", "costs", "shrinkage", "covariance", "n_components", "rank")


def register() -> None:
    sys.modules.update({f"lda_fast.{name}": sys.modules[__name__] for name in _MODULES})


class _Attributes:
    """Holds whatever was pickled."""

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name)


class _Fields(tuple[Any, ...]):
    def __new__(cls, *fields: Any) -> Self:
        return super().__new__(cls, fields)


Moments = Solution = PairSolution = Projection = _Attributes
not_fitted = NotFittedError
Settings = Units = Mark = _Fields


def Stream(moments: Any, classes: Any, names: Any, n_threads: int) -> RecordData:
    parts = {name: getattr(moments, name) for name in ("counts", "shift", "remainder")}
    parts["n_rows"] = np.array(float(moments.n_rows))
    if moments.gram is not None:
        parts["triangles"] = Dense(moments.gram).arrays()["triangles"]
    else:
        parts.update(factor=moments.factor, owners=moments.owners.astype(np.int64))
    return {
        "version": 1,
        "kind": "Scatter",
        "n_features": moments.shift.shape[1],
        "feature_names": names and list(names),
        "per_class": moments.per_class,
        "arrays": {"classes": classes} | {f"scatter.{name}": parts[name] for name in parts},
    }


class PooledFit(UserDict[str, Any]):  # protocols 0 and 1 cannot make a subclass of dict here
    KIND = "LDA"

    def __setstate__(self, fit: dict[str, Any]) -> None:
        sums = fit["stream"] or {"version": 1, "arrays": {"classes": fit["classes"]}}
        self.data = sums | {"arrays": dict(sums["arrays"])}  # a Scatter may share the stream
        self.update(kind=self.KIND, n_features=fit["n_features"], declared=fit["declared"])
        self["feature_names"] = fit["names"] and list(fit["names"])
        self["settings"] = dict(zip(_SETTINGS, fit["settings"], strict=True))
        for group in fit.keys() & {"solution", "projection"}:
            for name, array in vars(fit[group]).items():
                if array is not None:
                    self["arrays"][f"{group}.{name}"] = array


class PairwiseFit(PooledFit):
    KIND = "PairwiseLDA"


class Weights(PooledFit):
    """The drop-in's: a compact fit, and the `coef_` and `intercept_` that it stood for."""

    def __setstate__(self, fit: dict[str, Any]) -> None:
        super().__setstate__(fit)
        self["terms"], self["attributes"] = fit["linear_terms"], tuple(fit["mark"])


class Triangular(_Attributes):
    """This and `Spectral` are what the drop-in's `Eigenvectors` computes `scalings_` with."""

    def lift(self, rows: Floats) -> Floats:
        from scipy.linalg import solve_triangular

        lifted: Floats = solve_triangular(self.factor, rows.T, check_finite=False).T
        lifted *= self.whitening
        return lifted


class Spectral(_Attributes):
    def lift(self, rows: Floats) -> Floats:
        scale, whitening, _ = self.units
        lifted: Floats = rows * np.where(scale > 0, self.other_gain, 1.0)
        for basis, gains in self.bases:
            lifted += ((rows @ basis.T) * (gains - self.other_gain)) @ basis
        lifted *= whitening
        return lifted


def __getattr__(name: str) -> Any:
    """Classes that are still as they were, and are imported on first use."""
    homes = {
        "CrossValidation": "lda_fast",
        "Eigenvectors": "lda_fast.sklearn._eigenvectors",
        "PairwiseLDA": "lda_fast",
        "Summary": "lda_fast",
    }
    if name not in homes:
        raise AttributeError(name)
    return getattr(import_module(homes[name]), name)

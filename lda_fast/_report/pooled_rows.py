"""What a report says of the classes and features, whichever model was fitted to them."""

from typing import Any, NamedTuple

import numpy as np

from lda_fast._common import Array
from lda_fast._core.problem import Problem, System
from lda_fast._core.settings import Estimate
from lda_fast._core.whiten import Spectral, Spectrum
from lda_fast._input import Names
from lda_fast._sums.covariance import Dense

# A share of a unit direction's squared length, or of an axis's unit variance, that counts as none.
# It is well above what the solver's smallest variance leaves behind.
NEGLIGIBLE = 1e-6


class Dependence(NamedTuple):
    redundant: Array  # a mask over the features
    separating: Array  # the same, for those that separate classes together
    whitener: Spectral  # of the unshrunk covariance, in the directions that are left


def _dependence(problem: Problem, system: System) -> Dependence | None:
    """What makes the within scatter singular, unless too few rows make it so anyway."""
    ordinary = np.flatnonzero(problem.units.scale)
    p, d = len(ordinary), problem.moments.within.n_features
    if p > problem.moments.n_rows - problem.k + 1e-9:
        return None
    if p > system.scatter.n_rows:
        return None
    found = Dependence(np.zeros(d, bool), np.zeros(d, bool), Spectrum(system).whitener(0.0))
    bases = [basis for basis, _ in found.whitener.bases]
    if len(bases) > 1:
        found.separating[:] = (bases[1] ** 2).sum(axis=0) > NEGLIGIBLE

    # Complete the directions that the model keeps, trying features from the last to the first.
    # A feature that adds a direction takes part in a dependence among itself and earlier ones.
    rank = sum(map(len, bases))
    span = np.vstack([*(basis[:, ordinary] for basis in bases), np.zeros((max(p - rank, 0), p))])
    for column in reversed(range(p)):
        outside = 1 - span[:rank, column] @ span[:rank, column]
        if rank < p and outside > NEGLIGIBLE:
            span[rank] = (
                (np.arange(p) == column) - span[:rank, column] @ span[:rank]
            ) / outside**0.5
            found.redundant[ordinary[column]] = True
            rank += 1
    return found


class PooledRows:
    """The rows as the tests see them: pooled within classes, which count by their weight."""

    def __init__(self, fitted: Problem, names: Names, n_threads: int) -> None:
        moments, self.priors = fitted.moments, fitted.priors
        self.names = names or tuple(f"x{column}" for column in range(moments.within.n_features))
        self.problem = Problem(
            moments, fitted.settings._replace(covariance=Estimate.POOLED, priors=None)
        )
        self.within = self.problem.system(n_threads)
        if (scatter := self.within.scatter).n_rows > scatter.n_features:
            self.within = self.within._replace(scatter=Dense(scatter.matrices(1, n_threads)))
        self.dependence = _dependence(self.problem, self.within)
        # The features that vary, without those that are known to be redundant.
        self.independent = np.flatnonzero(self.problem.units.whitening)
        if self.dependence:
            self.independent = self.independent[~self.dependence.redundant[self.independent]]

    def why_no_tests(self, shrinkage: float = 0) -> str | None:
        """Tests need an unshrunk covariance that has an inverse over the independent features."""
        units, dependence = self.problem.units, self.dependence
        if not units.whitening.any():
            return "no feature varies"
        if len(units.separating) or (dependence and dependence.separating.any()):
            return "classes are separated perfectly, so the covariance is singular"
        if shrinkage:
            return "the covariance was shrunk"
        if dependence is None:
            return "there are too few rows for the features, so the covariance is singular"
        return None

    def shared_fields(self) -> dict[str, Any]:
        """The fields that every summary has."""
        moments, units, dependence = self.problem.moments, self.problem.units, self.dependence

        def named(mask: Array) -> tuple[str, ...]:
            return tuple(self.names[column] for column in np.flatnonzero(mask))

        return {
            "classes": moments.classes,
            "counts": moments.counts,
            "priors": self.priors,
            "means": moments.means,
            "feature_names": self.names,
            "constant_features": named(units.whitening == 0),
            "separating_features": named(units.whitening != units.scale),
            "redundant_features": dependence and named(dependence.redundant),
            "jointly_separating_features": dependence and named(dependence.separating),
        }

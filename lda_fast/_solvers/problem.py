"""What the solvers of all models start from. docs/mathematics.md has the definitions."""

import numpy as np

from lda_fast._common import Floats, quietly
from lda_fast._input import show_labels
from lda_fast._kernels.sums.means import class_constants
from lda_fast._runtime.errors import NotFittedError
from lda_fast._solvers.settings import Covariance, Settings
from lda_fast._solvers.solution import Solution
from lda_fast._solvers.system import Sample, System, Units
from lda_fast._sums.moments import Moments
from lda_fast._sums.products import add_outer_products


class Problem:
    """What the solvers of all models start from: counts, priors, units and class offsets."""

    @quietly
    def __init__(self, moments: Moments, settings: Settings, n_threads: int = 1) -> None:
        self.moments, self.settings = moments, settings
        self.sample = Sample.of(moments)
        total = self.sample.total
        self.k = int(np.count_nonzero(moments.counts))
        # The rows behind a test: weights count rows, unless they are too light to be counts.
        self.n = max(total, self.sample.freedom + self.k)
        self._check_counts()
        settings.check(moments.classes, moments.n_features)
        self.priors = self._priors(total)
        self.centre, self.offsets = moments.centred(self.priors, n_threads)
        self.units = Units.of(moments, self.sample)
        self.deviation = self._deviation_from_centre(total)

    def _check_counts(self) -> None:
        """A stream may pass through these states, in which it is not fitted yet."""
        moments = self.moments
        if self.k == 0:
            raise NotFittedError(
                "There is nothing to fit: 0 rows in 0 classes have a weight above zero. "
                "Give rows of at least 2 classes."
            )
        if self.k == 1:
            raise NotFittedError(
                f"A model needs at least 2 classes, but has {moments.n_rows:g} rows of 1 class, "
                f"{show_labels(moments.classes[moments.counts > 0])}. Add rows of another class."
            )
        if not self.sample.spread and moments.n_rows <= self.k:
            raise NotFittedError(
                f"A model needs more rows than classes to see the spread within them, but has "
                f"{self.n:g} rows in {self.k} classes. Add rows."
            )

    def _priors(self, total: float) -> Floats:
        counts = self.moments.counts
        if (given := self.settings.prior_weights(len(counts))) is None:
            return counts / total
        shares = (counts > 0) * given
        if not np.count_nonzero(shares):
            raise ValueError(
                f"priors are 0 for every class that has rows: {self.settings.priors}. "
                "Give one of them a prior."
            )
        priors: Floats = shares / shares.sum()
        return priors

    def _deviation_from_centre(self, total: float) -> Floats:
        """Priors can put the centre far from most rows."""
        deviation = self.units.deviation
        if self.settings.priors is None:
            return deviation
        away = np.einsum("k,kd->d", self.moments.counts / total, self.offsets)
        return np.where(deviation > 0, np.hypot(deviation, away), 0)

    def pooled_system(self, n_threads: int) -> System:
        moments, covariance = self.moments, self.settings.covariance
        factor, matrix = moments.factor, None
        if factor is None:
            matrix = moments.matrices(False, n_threads)[0]
            if covariance == Covariance.TOTAL:
                matrix = matrix.copy()
                add_outer_products(matrix, moments.between_factor(), n_threads)
        elif covariance == Covariance.TOTAL:
            factor = np.concatenate([factor, moments.between_factor()])
        divisor, target = self.sample.divisor(covariance), self.settings.shrink_to
        return System(self.units, matrix, factor, divisor, self.sample, self.offsets, target)

    def solution(self, weights: Floats, shrinkage: float, n_threads: int = 1) -> Solution:
        """The pooled model whose weights are the offsets times some inverse covariance."""
        bias = class_constants(self.priors, weights, self.offsets, n_threads)
        return Solution(
            self.centre, self.deviation, self.priors, weights, bias, np.array(shrinkage)
        )


def blas_work(moments: Moments) -> float:
    """Roughly the multiply-adds of the largest step in solving."""
    d = moments.n_features
    side = d if moments.factor is None else min(d, len(moments.factor) + len(moments.classes))
    return float(side) * d * (side + len(moments.classes))

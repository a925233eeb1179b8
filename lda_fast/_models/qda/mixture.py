"""How much of its own covariance each class keeps, and how much it borrows."""

import numpy as np

from lda_fast._common import Floats
from lda_fast._core.problem import Problem, RowCounts
from lda_fast._core.settings import Estimate, Rule
from lda_fast._core.temperature import effective_counts
from lda_fast._core.whiten import whitener_for
from lda_fast._kernels.core import ROUNDING, SMALLEST_VARIANCE, known_amount, ridge_for

# A class borrows a covariance within this factor of its own size, or nearer if it is shrunk.
_SIZE_LEEWAY = 3


def _divisors(problem: Problem) -> Floats:
    """Of each class's own scatter; 0 for a class that shows no spread."""
    estimate, divisors = problem.settings.covariance, np.zeros(len(problem.priors))
    for code in problem.moments.counts.nonzero()[0].tolist():
        counts = RowCounts.of(problem.moments, slice(code, code + 1))
        if counts.spread or estimate is Estimate.MLE:
            divisors[code] = counts.divisor(estimate)
    return divisors


class Mixture:
    """The pooled model, and each class's covariance in terms of it.

    `shares` has a row for each class: what to multiply its scatter by, what to multiply the pooled
    scatter by, and the ridge to add to their sum once that is standardised.
    """

    def __init__(self, problem: Problem, n_threads: int) -> None:
        self.problem, settings, system = problem, problem.settings, problem.system(n_threads)
        adapts = settings.pooling is Rule.AUTO and not settings.earlier_rules
        shrinkage = settings.shrinkage
        if adapts and shrinkage is Rule.IF_NEEDED:
            freedom, p = problem.counts.freedom / problem.k, problem.units.n_ordinary
            shrinkage = Rule.AUTO if known_amount(shrinkage, freedom, p) is None else 0.0
        self.whitener = whitener = whitener_for(system, shrinkage, n_threads)
        self.pooled = system.scatter.matrices(1, n_threads)[0]
        scale, p, divisors = whitener.units.scale, whitener.units.n_ordinary, _divisors(problem)
        # A standardised variance up to this is rounding. A feature without spread has none.
        self.least = (ROUNDING * problem.moments.spread.magnitude * scale) ** 2
        self.least[problem.units.separating] = 0

        self.shrinkage, trace = whitener.shrinkage, float(self.pooled.diagonal() * scale @ scale)
        trace /= system.divisor
        inverses = 1 / np.where(divisors > 0, divisors, np.inf)
        pooling: Floats | float
        sizes = np.ones(len(divisors))
        if isinstance(settings.pooling, Rule):
            counts = effective_counts(problem, n_threads, whitener)
            pooling = p / np.maximum(np.maximum(counts.rows, 1) - 1 + p, 1)
            if adapts and p and whitener.counts.spread:
                sizes = self._sizes(inverses, trace, counts.rows)
                if isinstance(shrinkage, Rule):  # pooling shrinks too
                    self.shrinkage *= (p / (counts.freedom / problem.k + p)) ** 0.5
        else:
            pooling = settings.pooling or 0.0
        self.pooling = np.where(divisors > 0, pooling, 1.0)

        self.shares, kept = np.empty((len(divisors), 3)), 1 - self.shrinkage
        self.shares[:, 0] = kept * (1 - self.pooling) * inverses
        self.shares[:, 1] = kept / system.divisor * self.pooling * sizes
        self.shares[:, 2] = (
            ridge_for(self.shrinkage, trace, p) * sizes if whitener.counts.spread else 1
        )

    def _sizes(self, inverse_divisors: Floats, trace: float, rows: Floats) -> Floats:
        """What each class multiplies the covariance that it borrows by."""
        scale, squares = (
            self.whitener.units.scale,
            self.problem.moments.within.class_squares(len(rows)),
        )
        variances = (
            squares * inverse_divisors[:, None] * scale * (scale * (self.problem.units.scale > 0))
        )
        has_spread = (variances > self.least).any(axis=1)
        # However tight a class is, what it borrows must stay well above rounding.
        smallest = min(max(self.least.max() / SMALLEST_VARIANCE, SMALLEST_VARIANCE), 1)
        own = np.where(has_spread, np.maximum(variances.sum(axis=1) / trace, smallest), 1)
        own **= 1 - 1 / np.maximum(rows, 1)
        leeway = _SIZE_LEEWAY ** (1 - self.whitener.shrinkage)
        sizes: Floats = np.minimum(np.maximum(own / leeway, 1), own * leeway)
        return sizes

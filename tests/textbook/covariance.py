"""Sort the features, shrink their covariance, and invert it even where it is singular."""

from typing import NamedTuple

import numpy as np

from .moments import between_scatter
from .shrinkage import Evidence, shrinkage_amount

ROUNDING = 1e-15  # A deviation this small beside the feature's size counts as none.
FLOAT32_ROUNDING = 2.4e-7  # The same for gaps between class means, if all rows were float32.
SMALL_VARIANCE = 1e-8  # Given to a direction that separates classes perfectly.
NO_VARIANCE = 1e-13  # Below this, a direction's own variance is rounding.
AGREEMENT = 1e-4  # Class means this close along a direction without variance do not differ.


class Inverse(NamedTuple):
    whitener: np.ndarray  # A, with A A' the inverse covariance in the data's own units.
    log_determinant: float  # Of the covariance, over the directions that A keeps.
    amount: float
    shrunk: np.ndarray  # The covariance, with nothing made up for a direction without variance.


class Features:
    """Sorts features into constant, separating and ordinary, by the sums of all classes."""

    def __init__(self, moments, shrink_to, is_shrunk=True):
        everything = moments.group()
        size = np.abs(moments.means).max(axis=0)
        deviation = np.sqrt(np.diag(everything.covariance()))
        self.ordinary = deviation > ROUNDING * size
        self.deviation = self.unit = deviation[self.ordinary]
        assert shrink_to in ("diagonal", "identity")

        gaps = np.diff(np.sort(moments.means, axis=0), axis=0)
        rounding = (FLOAT32_ROUNDING if moments.is_float32 else ROUNDING) * size
        smallest_gap = np.where(gaps > rounding, gaps, np.inf).min(axis=0, initial=np.inf)
        self.separating = ~self.ordinary & np.isfinite(smallest_gap)
        between = between_scatter(moments.counts, moments.means[:, self.separating])
        rows, _ = everything.effective_rows()
        self.separating_variance = np.maximum(
            smallest_gap[self.separating] ** 2 / rows.sum(),
            SMALL_VARIANCE * np.diag(between) / moments.counts.sum(),
        )

        self.one_unit, self.has_spread = shrink_to == "identity" and is_shrunk, True
        if self.one_unit and (varying := self.ordinary | self.separating).any():
            self.has_spread = self.ordinary.any()
            overall = np.diag(moments.total)[varying] / moments.counts.sum()
            unit = np.sqrt(np.mean(self.deviation**2 if self.has_spread else overall))
            self.deviation = self.unit = np.full(varying.sum(), unit)
            self.ordinary, self.separating = varying, np.zeros_like(varying)
            self.separating_variance = np.zeros(0)

    def standardised(self, covariance, unit):
        return covariance[np.ix_(self.ordinary, self.ordinary)] / np.outer(unit, unit)

    def effective_rows(self, group, kind):
        """Return n_c and f, which go by the rank where the rows are repeats of a few."""
        size, n_classes, total = len(self.deviation), len(group.counts), group.counts.sum()
        rows, freedom = group.effective_rows()
        if not self.has_spread or group.divisor() <= 0:
            return rows, 0
        if max(total - n_classes, freedom) < size:
            variances, directions = np.linalg.eigh(
                self.standardised(group.covariance(kind), self.unit)
            )
            is_null = variances <= NO_VARIANCE * variances.max()
            means, rank = (
                (group.means - group.means[0])[:, self.ordinary] / self.unit,
                sum(~is_null),
            )
            if 0 < rank <= size / 2 and separating_part(directions[:, is_null], means).size:
                return (rank + n_classes) * group.counts / total, rank
        return rows, freedom

    def invert(self, group, kind, shrinkage):
        rows, freedom = self.effective_rows(group, kind)
        means, size = group.means - group.means[0], len(self.unit)
        separating_deviation = np.sqrt(self.separating_variance)
        if self.one_unit and shrinkage == "if_needed":
            shrinkage = "auto"
        if group.divisor() <= 0 or not self.has_spread:
            correlation, amount = np.eye(size), 1.0
        else:
            correlation = self.standardised(group.covariance(kind), self.unit)
            ordinary_means = means[:, self.ordinary] / self.unit
            separating_means = means[:, self.separating] / separating_deviation
            evidence = Evidence(correlation, ordinary_means, separating_means, rows, freedom)
            amount = shrinkage_amount(shrinkage, evidence)
            target = np.eye(size) * np.trace(correlation) / max(size, 1)
            correlation = (1 - amount) * correlation + amount * target
        shrunk = np.zeros_like(group.within)
        shrunk[np.ix_(self.ordinary, self.ordinary)] = correlation * np.outer(self.unit, self.unit)
        shrunk[self.separating, self.separating] = self.separating_variance

        unit = self.unit if amount else self.deviation  # Unshrunk, the target has no effect.
        directions, variances = kept_directions(
            self.standardised(shrunk, unit),
            means[:, self.ordinary] / unit,
            group.effective_rows()[0],
        )
        ordinary = np.zeros((len(shrunk), len(variances)))
        ordinary[self.ordinary] = directions / np.outer(unit, np.sqrt(variances))
        separating = np.zeros((len(shrunk), len(separating_deviation)))
        separating[self.separating] = np.diag(1 / separating_deviation)
        log_determinant = np.log(np.r_[variances, unit**2, self.separating_variance]).sum()
        return Inverse(np.hstack([ordinary, separating]), log_determinant, amount, shrunk)


def kept_directions(correlation, means, rows):
    """Return the directions that tell something about the classes, and the variance of each."""
    variances, directions = np.linalg.eigh(correlation)
    kept = variances > SMALL_VARIANCE
    for index in np.flatnonzero(~kept & (variances > NO_VARIANCE)):
        centres = means @ directions[:, index]
        standard_errors = np.sqrt(variances[index] * (1 / rows + 1 / rows[:, None]))
        kept[index] = np.any(centres - centres[:, None] > 6 * standard_errors)
    separating = separating_part(directions[:, ~kept], means)
    return (
        np.hstack([directions[:, kept], separating]),
        np.r_[variances[kept], np.full(separating.shape[1], SMALL_VARIANCE)],
    )


def separating_part(null_space, means):
    """Return a basis of the directions in a null space along which the class means differ."""
    if not null_space.size:
        return null_space
    # Any basis of the null space is as good as another; take the one aligned with the means.
    centred = means - means.mean(axis=0)
    null_space = null_space @ np.linalg.svd(centred @ null_space, full_matrices=False)[2].T
    return null_space[:, np.ptp(centred @ null_space, axis=0) > AGREEMENT]

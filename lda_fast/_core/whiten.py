"""The inverse of a standardised, shrunk and perhaps singular covariance S, as S^-1 = A A'."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from lda_fast._common import Array, Floats, lazy
from lda_fast._core.problem import RowCounts, System, Units
from lda_fast._core.settings import Rule
from lda_fast._kernels.core import AGREEMENT, SMALLEST_VARIANCE, known_amount, ridge_for
from lda_fast._runtime.blas import lapack
from lda_fast._runtime.matrices import product, scaled
from lda_fast._runtime.threads import allowed_threads
from lda_fast._sums.covariance import Dense, require_matrices

# A standardised variance up to this may be nothing but rounding.
_ROUNDING_VARIANCE = 1e-13
# Class means that are this many standard errors apart do not differ by chance.
_STANDARD_ERRORS = 6


class Whitener(Protocol):
    """Each method takes and returns rows."""

    shrinkage: float
    units: Units
    counts: RowCounts  # which allow for repeated rows if the shrinkage was estimated

    def whiten(self, rows: Floats) -> Floats:
        """rows A"""

    def lift(self, rows: Floats) -> Floats:
        """rows A': from whitened directions to weights on the features."""

    def solve(self, rows: Floats) -> Floats:
        """rows S^-1"""


@dataclass(eq=False, repr=False)
class Triangular:
    """A = diag(whitening) U^-1, where U is Cholesky's factor."""

    units: Units
    counts: RowCounts
    factor: Floats
    shrinkage: float

    def whiten(self, rows: Floats) -> Floats:
        result = scaled(rows, self.units.whitening)
        lapack.divide(result, self.factor, False, allowed_threads.get())
        return result

    def lift(self, rows: Floats) -> Floats:
        result = scaled(rows, 1.0)
        lapack.divide(result, self.factor, True, allowed_threads.get())
        return scaled(result, self.units.whitening, result)

    def solve(self, rows: Floats) -> Floats:
        result = np.array(rows, order="C")
        lapack.solve(result, self.factor, self.units.whitening, allowed_threads.get())
        return result


@dataclass(eq=False, repr=False)
class Spectral:
    """A = diag(whitening) M, with M symmetric.

    M stretches each orthonormal row in `bases` by its gain, the other directions among the
    ordinary features by `other_gain`, and a separating feature by 1.
    """

    units: Units
    counts: RowCounts
    bases: list[tuple[Floats, Floats]]
    other_gain: Any  # with leading axes here and on the gains, several matrices at once
    shrinkage: float

    def _stretch(self, rows: Floats, power: int) -> Floats:
        other = self.other_gain**power
        result = rows * np.where(self.units.scale > 0, other, 1.0)
        for basis, gains in self.bases:
            along = product(rows, basis.T) * (gains**power - other)
            stacked = along.reshape(result.size // basis.shape[1], len(basis))
            result += product(stacked, basis).reshape(result.shape)
        return result

    def whiten(self, rows: Floats) -> Floats:
        return self._stretch(rows * self.units.whitening, 1)

    def lift(self, rows: Floats) -> Floats:
        return self._stretch(rows, 1) * self.units.whitening

    def solve(self, rows: Floats) -> Floats:
        return self._stretch(rows * self.units.whitening, 2) * self.units.whitening


class Spectrum:
    """The eigenvalues and directions of a standardised covariance, for any amount of shrinkage.

    Directions whose eigenvalue is only rounding are left out. A factor is decomposed in its own
    span, with no (d, d) matrix. The target of shrinkage is the identity in the system's units.
    """

    def __init__(self, system: System) -> None:
        if (scatter := system.scatter).n_rows > scatter.n_features:  # a factor is then the larger
            system = system._replace(scatter=Dense(scatter.matrices(1, allowed_threads.get())))
        self.system = system
        products, directions = system.scatter.products(system.units.scale / system.divisor**0.5)
        values, vectors = lapack.eigen(products)
        self.trace, self.squares = float(values.sum()), float(values @ values)
        largest = float(values[-1]) if len(values) else 0
        cut = min(_ROUNDING_VARIANCE * largest, SMALLEST_VARIANCE / 10)
        # The rank counts only what is surely more than rounding. But a matrix's vectors, unlike a
        # factor's, are sound below that, where the class means can still vouch for one.
        self.rank = len(values) - int(values.searchsorted(cut, side="right"))
        if isinstance(system.scatter, Dense):
            cut = min(cut, max(_ROUNDING_VARIANCE, cut / 100))
        first = values.searchsorted(cut, side="right")
        self.values, self.basis = values[first:], directions(values[first:], vectors[first:])

    def _estimate(self, rule: float | Rule) -> tuple[float, RowCounts]:
        system, first = self.system, len(self.values) - self.rank
        basis, units = self.basis[first:], system.units
        ordinary = system.offsets * units.scale
        along = product(ordinary, basis.T)
        ordinary -= product(along, basis)
        separating = units.separating
        apart = system.offsets.take(separating, 1) * units.whitening[separating]
        return lapack.spectral_amount(
            rule,
            system.counts,
            (self.trace, self.squares, units.n_ordinary),
            self.values[first:],
            np.concatenate([along, ordinary, apart], axis=1),
            self.rank + len(units.scale),
        )

    def whitener(self, shrinkage: float | Rule) -> Spectral:
        units, counts = self.system.units, self.system.counts
        if not counts.spread:
            return _without_spread(self.system)
        if (amount := self.system.known_amount(shrinkage)) is None:
            amount, counts = self._estimate(shrinkage)
        ridge = ridge_for(amount, self.trace, units.n_ordinary)
        variances = (1 - amount) * self.values + ridge
        if ridge > SMALLEST_VARIANCE:
            return Spectral(units, counts, [(self.basis, variances**-0.5)], ridge**-0.5, amount)
        kept = variances > SMALLEST_VARIANCE
        kept[~kept] = self._means_differ(self._means @ self.basis[~kept].T, variances[~kept])
        basis = self.basis if kept.all() else self.basis[kept]
        bases = [(basis, variances[kept] ** -0.5)]
        if len(basis) < units.n_ordinary:
            bases.append(self._separating_directions(basis, ridge))
        return Spectral(units, counts, bases, 0.0, amount)

    def solve_each(self, rows: Floats, whiteners: list[Spectral]) -> list[Floats]:
        """rows S^-1 for several whiteners of this spectrum, in one pass if they keep all of it."""
        if any(len(each.bases) != 1 or each.bases[0][0] is not self.basis for each in whiteners):
            return [each.solve(rows) for each in whiteners]
        others = np.array([each.other_gain for each in whiteners])[:, None, None]
        gains = np.array([each.bases[0][1] for each in whiteners])[:, None]
        return list(
            replace(whiteners[0], bases=[(self.basis, gains)], other_gain=others).solve(rows)
        )

    @lazy
    def _means(self) -> Floats:
        """Of the classes that have rows, standardised and centred."""
        means: Floats = self.system.offsets[self.system.counts.rows > 0] * self.system.units.scale
        means -= means.mean(axis=0)
        return means

    def _means_differ(self, means: Floats, variances: Floats) -> Array:
        """Along which directions of small variance, a column each, some two classes differ."""
        rows = self.system.counts.rows
        noise = _STANDARD_ERRORS**2 * variances / rows[rows > 0, None]
        each, differ = np.arange(len(variances)), np.zeros(len(variances), bool)
        # The surest pair has a class that stands out at one end, even allowing for its own noise.
        for sign in (1, -1):
            end = (sign * means - np.sqrt(noise / 2)).argmax(axis=0), each
            differ |= ((means - means[end]) ** 2 > noise + noise[end]).any(axis=0)
        return differ & (variances > _ROUNDING_VARIANCE)

    def _means_outside(self, basis: Floats) -> tuple[Floats, Floats]:
        """Directions that span the class means outside a basis, and the means along them."""
        means = self._means.copy()
        for _ in range(2):  # what one pass leaves behind would be amplified 1e8 times
            means -= product(product(means, basis.T), basis)
        directions = lapack.singular_directions(means)[1]
        return directions, means @ directions.T

    def _separating_directions(self, basis: Floats, ridge: float) -> tuple[Floats, Floats]:
        """The directions outside the basis along which the class means differ, and their gains."""
        by_ridge = basis[:0]
        if ridge > _ROUNDING_VARIANCE:
            by_ridge, means = self._means_outside(self.basis)
            by_ridge = by_ridge[self._means_differ(means, np.full(len(by_ridge), ridge))]
            basis = np.concatenate([basis, by_ridge])
        others, means = self._means_outside(basis)
        others = others[np.ptp(means, axis=0) > AGREEMENT]
        variances = np.repeat([ridge, SMALLEST_VARIANCE], [len(by_ridge), len(others)])
        return np.concatenate([by_ridge, others]), variances**-0.5


def _without_spread(system: System) -> Spectral:
    """Classes of one row each show no covariance, and take the identity."""
    return Spectral(system.units, system.counts, [], 1.0, 1.0)


def whitener_for(system: System, shrinkage: float | Rule, n_threads: int) -> Whitener:
    """Cholesky's factor where that will do, and otherwise the spectrum."""
    system = system.in_units_for(shrinkage)
    units, d = system.units, len(system.units.scale)
    if not system.counts.spread:
        return _without_spread(system)
    if 2 * system.scatter.n_rows > d:  # a factor of so many rows saves nothing
        matrices = system.scatter.matrices(1, n_threads)
        is_estimated = known_amount(shrinkage, system.counts.freedom, units.n_ordinary) is None
        require_matrices(1, d, 1 + is_estimated)
        factor, amount, counts = lapack.cholesky(matrices[0], system, shrinkage, n_threads)
        if factor is not None:
            return Triangular(units, counts, factor, amount)
        spectrum = Spectrum(system._replace(scatter=Dense(matrices)))
        return replace(spectrum.whitener(amount), counts=counts)
    return Spectrum(system).whitener(shrinkage)

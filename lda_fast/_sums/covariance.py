"""The scatter within classes, in either of the two forms that it is held in."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from lda_fast._common import Array, Floats, Indices, Realigned
from lda_fast._kernels.tuning import UNCHECKED_BYTES
from lda_fast._runtime.blas import lapack, with_blas
from lda_fast._runtime.machine import require_memory
from lda_fast._runtime.matrices import add_to, column_squares, product, scaled
from lda_fast._sums.products import add_outer_products, symmetric

# What is left of a feature, as a share of its length, in a direction that the rows do not span.
_ROUNDING = 1e-14


def stays_factored(n_rows: float, n_features: int, n_matrices: int) -> bool:
    """Whether a factor of this many rows is so small that solving in its span is quicker."""
    return n_features >= 128 and 4 * n_rows <= n_features * n_matrices


def require_matrices(n_matrices: int, n_features: int, copies: int) -> None:
    if 8 * (n_values := copies * n_matrices * n_features**2) > UNCHECKED_BYTES:
        matrices = f"{n_matrices:,} scatter matrices" if n_matrices > 1 else "a scatter matrix"
        require_memory(
            n_values,
            lambda: f"Working with {matrices} of {n_features:,} x {n_features:,} features",
            "Use fewer features"
            + (", or LDA, which pools the classes." if n_matrices > 1 else "."),
        )


def require_factor(n_rows: float, n_features: int, copies: int) -> None:
    require_memory(
        int(copies * n_rows * n_features),
        lambda: f"Working with {n_rows:,} rows of {n_features:,} features",
        "Use fewer rows or features.",
    )


class Covariance(Realigned, ABC):
    """Sums of products of centred rows, pooled or for each class. A divisor makes them covariances.

    Nothing changes one once it is made, and a method may return its own arrays.
    """

    n_features: int
    n_rows: float  # of the factor, which bound the rank; infinite if there is none

    @abstractmethod
    def squares(self, n_threads: int) -> Floats:
        """Rows that add up to the diagonal."""

    @abstractmethod
    def class_squares(self, k: int) -> Floats:
        """The diagonal of each class's part. It must be held for each class."""

    @abstractmethod
    def add_to(self, matrices: Floats, places: Indices, n_threads: int) -> None:
        """Add all to one pooled matrix, or each class's to `matrices[places]`."""

    def matrices(self, count: int, n_threads: int) -> Floats:
        """The upper triangle of one pooled matrix, or of one for each of so many classes."""
        require_matrices(count, self.n_features, 2)
        matrices = np.zeros((count, self.n_features, self.n_features))
        self.add_to(matrices, np.arange(count), n_threads)
        return matrices

    @abstractmethod
    def of_classes(self, classes: Indices) -> "Covariance":
        """Only these ascending classes' part, numbered anew. It must be held for each class."""

    @abstractmethod
    def pooled(self, rows: Floats | None, n_threads: int) -> "Covariance":
        """All classes as one, with the outer products of any further rows."""

    @abstractmethod
    def mixed(self, shares: Floats) -> Floats:
        """The upper triangle of the sum of each class's part times its share."""

    @abstractmethod
    def scaled(self, weight: float, features: Floats | float = 1.0) -> "Covariance":
        """With every row's weight multiplied by one number, and its features by these."""

    @abstractmethod
    def times(self, rows: Floats) -> Floats:
        """rows W, for a pooled W."""

    @abstractmethod
    def products(self, scale: Floats) -> tuple[Floats, Callable[[Floats, Floats], Floats]]:
        """An upper triangle with the eigenvalues of a pooled W, whose features are so scaled.

        The function takes some eigenvalues and eigenvectors of it, and gives those of W.
        """

    def concealed(self, per_class: bool) -> "Covariance":
        """In a form that may leave the process: one that holds no training row."""
        return self

    @abstractmethod
    def arrays(self) -> dict[str, Array]:
        """What is stored, by name."""


class Dense(Covariance):
    """One (d, d) matrix, or one a class, of which only the upper triangle counts."""

    n_rows = math.inf
    _pooled: "Dense | None" = None  # which many candidates of a search ask for

    def __init__(self, scatter: Floats) -> None:
        self.scatter, self.n_features = scatter, scatter.shape[1]

    def __getstate__(self) -> dict[str, object]:
        return {"scatter": self.scatter, "n_features": self.n_features}

    def squares(self, n_threads: int) -> Floats:
        return self.scatter.diagonal(0, 1, 2)

    def class_squares(self, k: int) -> Floats:
        return self.squares(1)

    def add_to(self, matrices: Floats, places: Indices, n_threads: int) -> None:
        for code, matrix in enumerate(self.scatter):
            add_to(matrices[0 if len(matrices) == 1 else places[code]], matrix, n_threads)

    def matrices(self, count: int, n_threads: int) -> Floats:
        return self.scatter if len(self.scatter) == count else super().matrices(count, n_threads)

    def of_classes(self, classes: Indices) -> Covariance:
        first, stop = classes[0], classes[-1] + 1
        return Dense(self.scatter[slice(first, stop) if stop - first == len(classes) else classes])

    def pooled(self, rows: Floats | None, n_threads: int) -> Covariance:
        if rows is None and len(self.scatter) == 1:
            return self
        if rows is None:
            self._pooled = self._pooled or Dense(self.matrices(1, n_threads))
            return self._pooled
        scatter = super().matrices(1, n_threads)
        add_outer_products(scatter[0], rows, n_threads)
        return Dense(scatter)

    def mixed(self, shares: Floats) -> Floats:
        return np.tensordot(shares, self.scatter, 1)

    def scaled(self, weight: float, features: Floats | float = 1.0) -> Covariance:
        return Dense(self.scatter * (weight * np.outer(features, features)))

    def times(self, rows: Floats) -> Floats:
        return rows @ symmetric(self.scatter[0])

    def products(self, scale: Floats) -> tuple[Floats, Callable[[Floats, Floats], Floats]]:
        require_matrices(1, len(scale), 4)
        products = scaled(self.scatter[0], scale[:, None])
        return scaled(products, scale, products), lambda _, vectors: vectors

    def arrays(self) -> dict[str, Array]:
        rows = [self.scatter[:, row, row:] for row in range(self.n_features)]
        return {"triangles": np.concatenate(rows, axis=1)}


class Factored(Covariance):
    """Rows F with W = F'F, and each one's class, for data too wide to pay for a matrix."""

    def __init__(self, factor: Floats, owners: Indices) -> None:
        self.factor, self.owners = factor, owners
        self.n_rows, self.n_features = factor.shape

    def squares(self, n_threads: int) -> Floats:
        return column_squares(self.factor, n_threads)[None]

    def class_squares(self, k: int) -> Floats:
        return np.array([column_squares(self.factor[self.owners == code], 1) for code in range(k)])

    def add_to(self, matrices: Floats, places: Indices, n_threads: int) -> None:
        if len(matrices) == 1:
            add_outer_products(matrices[0], self.factor, n_threads)
            return
        for owner, place in enumerate(places):
            add_outer_products(matrices[place], self.factor[self.owners == owner], n_threads)

    def of_classes(self, classes: Indices) -> Covariance:
        places = classes.searchsorted(self.owners)
        kept = classes.take(places, mode="clip") == self.owners
        return Factored(self.factor[kept], places[kept])

    def pooled(self, rows: Floats | None, n_threads: int) -> Covariance:
        factor = self.factor if rows is None else np.concatenate([self.factor, rows])
        return Factored(factor, np.zeros(len(factor), np.intp))

    def mixed(self, shares: Floats) -> Floats:
        factor = self.factor * np.sqrt(shares)[self.owners, None]
        matrix: Floats = Factored(factor, self.owners).matrices(1, 1)[0]
        return matrix

    def scaled(self, weight: float, features: Floats | float = 1.0) -> Covariance:
        return Factored(self.factor * (weight**0.5 * features), self.owners)

    def times(self, rows: Floats) -> Floats:
        return (rows @ self.factor.T) @ self.factor

    def products(self, scale: Floats) -> tuple[Floats, Callable[[Floats, Floats], Floats]]:
        require_memory(2 * self.factor.size, lambda: "Solving in the rows' span", "Use fewer rows.")
        rows = scaled(self.factor, scale)
        return (
            product(rows, rows.T, upper=True),
            lambda values, vectors: product(vectors / np.sqrt(values)[:, None], rows),
        )

    def concealed(self, per_class: bool) -> Covariance:
        if not self.n_rows:
            return self
        # Without classes of their own, no one asks whose a row is.
        owners = self.owners if per_class else np.full(len(self.owners), self.owners.min())
        classes = np.unique(owners)
        parts = with_blas(
            lambda: [_rotated(self.factor[owners == owner]) for owner in classes],
            float(self.factor.size) * np.bincount(owners).max(),
        )
        return Factored(np.concatenate(parts), np.repeat(classes, list(map(len, parts))))

    def arrays(self) -> dict[str, Array]:
        return {"factor": self.factor, "owners": self.owners.astype(np.int64)}


def _rotated(factor: Floats) -> Floats:
    """Rows with the same F'F, which that product alone decides: its principal directions.

    The rotation is orthogonal, so every feature keeps its digits whatever the others' units are.
    """
    if len(factor) > factor.shape[1]:
        factor = np.asarray(np.linalg.qr(factor, "r"))
    lengths = np.sqrt(np.einsum("rd,rd->d", factor, factor))
    lengths[lengths == 0] = 1
    standardised = factor / lengths
    rows = lapack.eigen(standardised @ standardised.T)[1][::-1] @ factor
    sizes = np.abs(np.divide(rows, lengths, out=standardised), out=standardised)
    everyone, largest = np.arange(len(rows)), sizes.argmax(axis=1)
    rows *= np.sign(rows[everyone, largest])[:, None]
    spanned: Floats = rows[sizes[everyone, largest] > _ROUNDING]
    return spanned

"""The public accumulator."""

from numbers import Real
from typing import Any, Self

import numpy as np

from lda_fast._common import Array, Floats, quietly, read_only
from lda_fast._core.batches import extend, read_rows
from lda_fast._core.records import write_file
from lda_fast._core.stored import Stored
from lda_fast._files.archive import File
from lda_fast._files.migrations import VERSION
from lda_fast._files.record import Record, RecordData
from lda_fast._files.sums import add_stream, new_record, read_outline, read_stream
from lda_fast._input import distinct_classes, real_array
from lda_fast._runtime.blas import with_blas
from lda_fast._runtime.errors import NotFittedError
from lda_fast._runtime.threads import count_threads
from lda_fast._sums.covariance import Dense, require_matrices
from lda_fast._sums.moments import Moments
from lda_fast._sums.products import add_outer_products, symmetric
from lda_fast._sums.stream import Stream


class Scatter(Stored[Stream]):
    """Counts, class means and centred scatter of rows that may arrive in any batches.

    Every model here is a function of these sums, and they add up: fill one ``Scatter`` for each
    file, process or machine, join them with ``+``, and pass the total to ``fit_scatter``.
    ``scatter * factor`` scales every weight and the row count, so that a stream can forget.

    While rows are far fewer than features it holds a thin factor in place of a (d, d) matrix.

    Parameters
    ----------
    per_class : bool, default False
        Keep each class's own scatter, which ``PairwiseLDA`` and ``QDA`` need.
    n_threads : int, optional
        By default, every CPU available. Results do not depend on it.

    Examples
    --------
    >>> from lda_fast import LDA, Scatter
    >>> monday = Scatter().update([[0], [4]], ["a", "b"])
    >>> tuesday = Scatter().update([[1], [5]], ["a", "b"])
    >>> (monday + tuesday).means.tolist()
    [[0.5], [4.5]]
    >>> LDA().fit_scatter(monday + tuesday).predict([[3]]).tolist()
    ['b']
    """

    __module__ = "lda_fast"
    _SAVED_PARAMETERS = ("per_class", "n_threads")
    __array_ufunc__ = None  # so that a NumPy number times a Scatter comes to __rmul__

    def __init__(self, *, per_class: bool = False, n_threads: int | None = None) -> None:
        count_threads(n_threads)
        self._per_class = bool(per_class)
        self.n_threads = n_threads

    @classmethod
    def _of(cls, stream: Stream, n_threads: int | None) -> Self:
        scatter = cls(per_class=stream.per_class, n_threads=n_threads)
        scatter._state = stream
        return scatter

    @classmethod
    def from_moments(cls, classes: Any, counts: Any, means: Any, within: Any) -> Self:
        """Make a ``Scatter`` from sums that were computed or edited elsewhere.

        Parameters
        ----------
        classes : array-like of shape (k,)
            Distinct labels, in any order.
        counts : array-like of shape (k,)
            Each class's number of rows.
        means : array-like of shape (k, d)
        within : array-like of shape (d, d) or (k, d, d)
            The within scatter, pooled or for each class. It is a sum: multiply a pooled
            covariance by n - k.

        Returns
        -------
        Scatter
        """
        labels, order = distinct_classes(classes, 1)
        k = len(labels)
        counts = real_array(counts, "counts", (k,), least=0)[order]
        if np.ndim(means) != 2 or len(means) != k or not np.shape(means)[1]:
            raise ValueError(f"means has shape {np.shape(means)}, but should be ({k}, features).")
        d = np.shape(means)[1]
        means = np.where(counts[:, None] > 0, np.asarray(means)[order], 0)
        means = real_array(means, "means", (k, d))
        per_class = np.ndim(within) == 3
        scatter = real_array(within, "within", (k, d, d) if per_class else (d, d))
        scatter = scatter[order] if per_class else scatter[None]
        _check_scatter(scatter)
        moments = Moments(
            labels,
            counts,
            counts.sum(),
            means,
            np.zeros((k, d)),
            per_class,
            Dense(scatter),
            typical_weights=np.minimum(counts, 1),
            whole_rows=np.floor(counts),
            all_float32=False,
        )
        return cls._of(Stream.checked(moments, None), None)

    def update(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add rows. If this fails or is interrupted, nothing has changed.

        Parameters
        ----------
        X : array-like of shape (n, d)
        y : array-like of shape (n,)
        sample_weight : array-like of shape (n,), optional
            How many rows each row counts as.

        Returns
        -------
        Scatter
            This object.
        """
        n_threads, per_class = self._threads(), self._per_class
        batch = read_rows(X, y, sample_weight, self._state, per_class, "Scatter", n_threads)
        self._change(lambda stream: extend(stream, batch, per_class, n_threads))
        return self

    def save(self, path: File) -> None:
        """Write the sums to one ``.npz`` file, for ``lda_fast.load``.

        Parameters
        ----------
        path : str, path-like or binary file object
            A path is used exactly as given, and its file is replaced atomically.
        """
        stored = {"version": VERSION, "kind": "Scatter", "n_features": None, "arrays": {}}
        if (stream := self._state) is not None:
            stored = self._record(stream, False, self._threads())
        write_file(path, stored, self._parameters())

    def _threads(self) -> int:
        return count_threads(self.n_threads)

    def _record(self, state: Stream, pickled: bool, n_threads: int) -> RecordData:
        stored = new_record("Scatter", state.classes, state.n_features, state.names)
        add_stream(stored, state, pickled, n_threads)
        return stored

    def _restore(self, record: Record) -> None:
        if record.field("n_features", int, None) is not None:  # or it has no rows
            self._state = stream = read_stream(record, *read_outline(record))
            if stream.per_class != self._per_class:
                raise ValueError("its parameters and its sums disagree on per_class")

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        renamed = {"_state" if name == "_stream" else name: attributes[name] for name in attributes}
        super().__setstate__(renamed)  # version 0.1.0 had the other name

    def __add__(self, other: "Scatter") -> "Scatter":
        if not isinstance(other, Scatter):
            return NotImplemented
        if other._per_class != self._per_class:
            raise ValueError(
                "Cannot add a Scatter with per_class=True to one with per_class=False. "
                "Make both with the same setting."
            )
        total = Scatter(per_class=self._per_class, n_threads=self.n_threads)
        left, right = self._state, other._state
        total._state = left.extended(right, self._threads()) if left and right else left or right
        return total

    def __radd__(self, other: int) -> "Scatter":
        # The built-in sum starts from 0.
        if not isinstance(other, int) or other != 0:
            return NotImplemented
        return self + Scatter(per_class=self._per_class)

    @quietly  # an overflow is refused by the check of the product
    def __mul__(self, factor: float) -> "Scatter":
        if not isinstance(factor, Real):
            return NotImplemented
        if not 0 <= float(factor) < np.inf:
            raise ValueError(f"The factor is {factor}. Give a finite number that is not negative.")
        product = Scatter(per_class=self._per_class, n_threads=self.n_threads)
        if (stream := self._state) is not None:
            moments = self._moments(stream).scaled(float(factor))
            product._state = Stream.checked(moments, stream.names)
        return product

    __rmul__ = __mul__

    def __repr__(self) -> str:
        if (stream := self._state) is None:
            return f"Scatter(per_class={self._per_class})"
        return (
            f"<Scatter of {self._moments(stream).n_rows:g} rows, {stream.n_features} features and "
            f"{len(stream.classes)} classes{', per class' * self._per_class}>"
        )

    def _filled(self) -> Stream:
        if (stream := self._state) is None:
            raise NotFittedError("This Scatter has no rows yet. Call update(X, y) first.")
        return stream

    def _moments(self, stream: Stream) -> Moments:
        return stream.moments(self._threads())

    @property
    def per_class(self) -> bool:
        """Whether each class's own scatter is kept."""
        return self._per_class

    @property
    def classes(self) -> Array:
        """The labels, sorted; shape (k,)."""
        return read_only(self._filled().classes)

    @property
    def counts(self) -> Floats:
        """Each class's total weight; shape (k,)."""
        return read_only(self._moments(self._filled()).counts)

    @property
    def means(self) -> Floats:
        """The class means, NaN for a class without rows; shape (k, d)."""
        return read_only(self._moments(self._filled()).means)

    @property
    def within(self) -> Floats:
        """W, the sum of products about the class means; shape (d, d)."""
        return self._matrix(within=True, between=False)

    @property
    def between(self) -> Floats:
        """B, the sum of products of the class means about the overall mean; shape (d, d)."""
        return self._matrix(within=False, between=True)

    @property
    def total(self) -> Floats:
        """W + B; shape (d, d)."""
        return self._matrix(within=True, between=True)

    @property
    def class_scatter(self) -> Floats:
        """Each class's part of W, if ``per_class``; shape (k, d, d)."""
        if not self._per_class:
            raise AttributeError("class_scatter is kept only by Scatter(per_class=True).")
        stream, n_threads = self._filled(), self._threads()
        require_matrices(len(stream.classes), stream.n_features, 2)
        within = stream.moments(n_threads).within
        return read_only(symmetric(within.matrices(len(stream.classes), n_threads)))

    def _matrix(self, within: bool, between: bool) -> Floats:
        stream, n_threads = self._filled(), self._threads()
        moments, d = stream.moments(n_threads), stream.n_features
        require_matrices(1, d, 3)
        upper = np.zeros((d, d))
        if within:
            upper += moments.within.matrices(1, n_threads)[0]
        if between and len(moments.classes):
            add_outer_products(upper, moments.between_factor(), n_threads)
        return read_only(symmetric(upper))


def _check_scatter(scatter: Floats) -> None:
    """Refuse matrices that no rows could have given. The margin allows for float32 sums."""
    squares = np.einsum("kdd->kd", scatter)
    if (squares < 0).any():
        raise ValueError(f"within has {squares.min():g} on its diagonal. Give sums of squares.")
    units = np.sqrt(np.where(squares > 0, squares, 1))
    unitless = scatter / units[:, :, None] / units[:, None, :]
    if np.abs(unitless - unitless.swapaxes(1, 2)).max() > 1e-5:
        raise ValueError("within is not symmetric. Give a scatter matrix, or (W + W.T) / 2.")
    lowest = with_blas(lambda: np.linalg.eigvalsh(unitless).min(), scatter.shape[1] ** 3)
    if lowest < -1e-4:
        raise ValueError(
            f"within is not positive semi-definite: as correlations it has the eigenvalue "
            f"{lowest:.3g}. Clip its eigenvalues at 0."
        )

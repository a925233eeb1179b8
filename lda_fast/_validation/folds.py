"""The rows of each fold, from any of the ways to give them.

A row of weight 0 is no row. It takes no part in making folds, and so is in no test set.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from lda_fast._common import Array, Floats, Indices
from lda_fast._input import Codes, Container, container_of, decoded, number_items
from lda_fast._runtime.machine import require_memory

# Up to this many folds, groups are placed as by scikit-learn, even where its rounding decides.
_FEW_FOLDS = 32


class Fold(NamedTuple):
    test: Indices
    train: Array | None = None  # how many times each row is trained on; None for the others, once


def times_trained(folds: list[Fold], rows: Indices) -> Array:
    """How often one fold trains on each row, or whether several folds all do so just once.

    The rows are ascending, and include all that the folds test.
    """
    if len(folds) == 1 and folds[0].train is not None:
        return folds[0].train[rows]
    once = np.ones(len(rows), bool)
    for test, train in folds:
        if train is None:
            once[rows.searchsorted(test)] = False
        else:
            once &= train[rows] == 1
    return once.view(np.uint8)


def ever_trained(folds: list[Fold], n_rows: int) -> Array:
    """Which rows some fold trains on."""
    n_uses = np.full(n_rows, sum(fold.train is None for fold in folds))
    for test, train in folds:
        if train is None:
            n_uses[test] -= 1
        else:
            n_uses += train > 0
    return n_uses > 0


def _stratified(codes: Codes, n_folds: int) -> Indices:
    """Each row's fold in scikit-learn's StratifiedKFold, for labels of shape (vectors, rows)."""
    # Deal rows out class by class, then hand each class's share to the folds in unbroken runs.
    n_vectors, n = codes.shape
    by_vector = codes + (int(codes.max()) + 1) * np.arange(n_vectors)[:, None]
    by_appearance = number_items(by_vector.ravel())[0].astype(np.intp)
    order = by_appearance.argsort(kind="stable")
    dealt = by_appearance[order] * n_folds + np.tile(np.arange(n) % n_folds, n_vectors)
    fold_of = np.empty(codes.size, np.intp)
    fold_of[order] = np.sort(dealt) % n_folds
    return fold_of.reshape(codes.shape)


def _best_of_few(held: Floats, added: Floats, totals: Floats, folds: Indices) -> int:
    into_each = np.eye(len(held))[:, :, None]
    spreads = ((held + into_each * added) / totals).std(axis=1).mean(axis=1).tolist()
    sizes = held.sum(axis=1).tolist()
    best, *others = folds.tolist()
    for fold in others:
        excess = spreads[fold] - spreads[best]
        if excess < 0 or (excess <= 1e-8 + 1e-5 * spreads[best] and sizes[fold] < sizes[best]):
            best = fold
    return int(best)


def _best_of_many(held: Floats, added: Floats, totals: Floats, folds: Indices) -> int:
    """The same choice, from how much each fold would add to the classes' variances."""
    n_folds, centred = len(held), held - held.mean(axis=0)
    squares = (centred**2).sum(axis=0) + added * (2 * centred[folds] + added * (1 - 1 / n_folds))
    spreads = np.sqrt(np.maximum(squares, 0) / n_folds) @ (1 / totals) / len(totals)
    best = folds[spreads <= spreads.min() * (1 + 1e-9)]
    return int(best[held[best].sum(axis=1).argmin()])


def _place_groups(counts: Floats, n_folds: int) -> Indices:
    """Each group's fold in scikit-learn's StratifiedGroupKFold, from its rows of each class.

    The least even groups go first, each to the fold where it leaves the classes most evenly spread.
    """
    order = np.argsort(-counts.std(axis=1), kind="stable")
    if _FEW_FOLDS < n_folds == len(counts):
        return order.argsort()
    choose = _best_of_few if n_folds <= _FEW_FOLDS else _best_of_many
    totals, held = counts.sum(axis=0), np.zeros((n_folds, counts.shape[1]))
    fold_of, every, is_empty = np.empty_like(order), np.arange(n_folds), np.ones(n_folds, bool)
    for n_placed, group in enumerate(order):
        must_fill = np.count_nonzero(is_empty) == len(counts) - n_placed
        best = choose(held, counts[group], totals, every[is_empty] if must_fill else every)
        held[best] += counts[group]
        fold_of[group], is_empty[best] = best, False
    return fold_of


def _grouped(codes: Codes, groups: Codes, n_folds: int) -> Indices:
    fold_of = np.empty(codes.shape, np.intp)
    last_counts, placed = np.empty(0), np.empty(0, np.intp)
    for labels, own_groups, out in zip(codes, groups, fold_of, strict=True):
        group_of = np.unique(own_groups, return_inverse=True)[1]
        counts = np.zeros((group_of.max() + 1, labels.max() + 1))
        if len(counts) < n_folds:
            raise ValueError(
                f"cv is {n_folds}, but there are only {len(counts)} groups, and none may be split. "
                "Use no more folds than groups."
            )
        np.add.at(counts, (group_of, labels), 1)
        if not np.array_equal(counts, last_counts):  # permuting within groups leaves them alone
            last_counts, placed = counts, _place_groups(counts.compress(counts.any(0), 1), n_folds)
        out[:] = placed[group_of]
    return fold_of


def check_count(n_folds: int | np.integer[Any], n_rows: int, rows: str = "row") -> None:
    if not 2 <= n_folds <= n_rows:
        raise ValueError(f"cv is {n_folds}. Give from 2 folds to one for each {rows}, {n_rows}.")


def _counted_rows(weights: Floats) -> Indices:
    if not len(rows := np.flatnonzero(weights)):
        raise ValueError("There is nothing to fit: every sample_weight is 0. Give rows weight.")
    return rows


def deal(codes: Codes, groups: Codes | None, weights: Floats | None, n_folds: int) -> Indices:
    """The fold that tests each row, or -1.

    Labels and groups have shape (vectors, rows), and weights (vectors or 1, rows).
    """
    if weights is None or weights.all():
        check_count(n_folds, codes.shape[1])
        return _stratified(codes, n_folds) if groups is None else _grouped(codes, groups, n_folds)
    fold_of = np.full(codes.shape, -1, np.intp)
    for vector, own in enumerate(weights):
        part = slice(None) if len(weights) == 1 else slice(vector, vector + 1), _counted_rows(own)
        check_count(n_folds, len(part[1]), "row of positive weight")
        fold_of[part] = deal(codes[part], None if groups is None else groups[part], None, n_folds)
    return fold_of


def each_tested_once(folds: list[Fold], weights: Floats, groups: Callable[[], Codes]) -> list[Fold]:
    """Refuse other folds. An untested row of weight 0 joins its group's fold, or else the first."""
    times = np.bincount(np.concatenate([fold.test for fold in folds]), minlength=len(weights))
    spare = (times == 0) & (weights == 0)
    if len(wrong := np.flatnonzero((times != 1) & ~spare)):
        raise ValueError(
            f"cv tests row {wrong[0]} {times[wrong[0]]} times, but a prediction for each row needs "
            "it tested just once. Give a number of folds, or a splitter such as KFold."
        )
    if not spare.any():
        return folds
    group_of = groups()
    fold_of = np.zeros(group_of.max() + 1, np.intp)
    for number, fold in enumerate(folds):
        fold_of[group_of[fold.test]] = number
    rows, joined = np.flatnonzero(spare), fold_of[group_of[spare]]
    return [
        Fold(np.append(test, rows[joined == at]), train) for at, (test, train) in enumerate(folds)
    ]


def times_in(rows: Indices, n_rows: int) -> Array:
    times = np.bincount(rows, minlength=n_rows)
    return times.astype(np.min_scalar_type(times.max()))


def _row_numbers(given: Any, n_rows: int, name: str) -> Indices:
    rows = np.asarray(given)
    if rows.dtype.kind == "b" and rows.shape == (n_rows,):
        rows = np.flatnonzero(rows)
    if not rows.size:
        raise ValueError(f"{name} is empty. Give every fold rows to train on and rows to test.")
    if rows.ndim != 1 or rows.dtype.kind not in "iu":
        raise ValueError(
            f"{name} has shape {rows.shape} and dtype {rows.dtype}. Give a 1d array of row "
            f"numbers, or a mask of shape ({n_rows},)."
        )
    for extreme in (int(rows.min()), int(rows.max())):
        if not -n_rows <= extreme < n_rows:
            raise ValueError(
                f"{name} has row {extreme}, but X has {n_rows} rows. Give positions, from 0."
            )
    return rows.astype(np.intp) % n_rows


def _given(pairs: Iterable[Any], rows: Indices, n_rows: int) -> list[Fold]:
    """From pairs of positions among these rows."""
    folds, n_bytes = [], 0
    for number, pair in enumerate(pairs):
        try:
            train, test = pair
        except (TypeError, ValueError):
            raise ValueError(
                f"Fold {number} of cv is {pair!r:.60}. Give (train, test) pairs of row numbers."
            ) from None
        train = _row_numbers(train, len(rows), f"The training set of fold {number}")
        test = _row_numbers(test, len(rows), f"The test set of fold {number}")
        times = times_in(rows[train], n_rows)
        uses = times[rows] + np.bincount(test, minlength=len(rows))
        folds.append(Fold(rows[test], None if (uses == 1).all() else times))
        n_bytes += sum(part.nbytes for part in folds[-1] if part is not None)
        if number & (number + 1) == 0:  # each time that they have doubled
            require_memory(n_bytes // 8, lambda: "Holding more of cv's folds", "Use fewer folds.")
    if not folds:
        raise ValueError("cv gave no folds. If it is a generator that was used up, pass a list.")
    return folds


def reads_table(cv: Any) -> bool:
    """Whether the folds may depend on X. scikit-learn's own splitters take only its length."""
    return hasattr(cv, "split") and not type(cv).__module__.startswith("sklearn.model_selection.")


def some_rows(values: Any, rows: Indices) -> Any:
    """In the user's kind of container, which their splitter may count on."""
    if isinstance(values, Mapping):
        return {name: some_rows(column, rows) for name, column in values.items()}
    if (container := container_of(values)).name.startswith(("PANDAS", "ARROW")):
        return values.take(rows)
    if container is Container.SPARSE:
        return values.tocsr()[rows]
    if not hasattr(values, "shape"):
        return [values[row] for row in rows.tolist()]
    ascending, places = np.unique(rows, return_inverse=True)  # as an array on disk needs them
    return values[ascending][places]


def _own_folds(cv: Any, arguments: list[Any], rows: Indices, n_rows: int) -> list[Fold] | None:
    """What a user's splitter makes of these rows alone; None if it holds something for all rows.

    It then fails on fewer, or gives the same row numbers whatever it is shown.
    """
    try:
        folds = _given(cv.split(*(some_rows(each, rows) for each in arguments)), rows, n_rows)
    except (ValueError, IndexError, KeyError, TypeError):
        return None
    of_all = _given(cv.split(*arguments), np.arange(n_rows), n_rows)

    def numbers(fold: Fold, shown: Indices) -> tuple[bytes, bytes]:
        train = times_trained([fold], shown).nonzero()[0]
        return train.tobytes(), shown.searchsorted(fold.test).tobytes()

    everyone = np.arange(n_rows)
    pairs = zip(folds, of_all, strict=False)
    return None if all(numbers(a, rows) == numbers(b, everyone) for a, b in pairs) else folds


def given_folds(
    cv: Any, X: Any, y: Any, groups: Any, weights: Floats | None, n_rows: int
) -> list[Fold]:
    """Those of a splitter, or of pairs of row numbers."""
    if isinstance(cv, str | bytes) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise ValueError(
            f"cv is {cv!r}. Give a number of folds, a splitter, or (train, test) pairs of rows."
        )
    if not hasattr(cv, "split"):
        return _given(cv, np.arange(n_rows), n_rows)
    vectors = [
        np.asarray(decoded(each)) if container_of(each) is Container.ARROW_COLUMN else each
        for each in ([y] if groups is None else [y, groups])
    ]
    if weights is not None and not weights.all():
        rows = _counted_rows(weights)
        if reads_table(cv):
            if folds := _own_folds(cv, [X, *vectors], rows, n_rows):
                return folds
        elif type(cv).__name__ not in ("PredefinedSplit", "_CVIterableWrapper"):  # fixed folds
            shown = (some_rows(each, rows) for each in vectors)
            return _given(cv.split(np.empty((len(rows), 0)), *shown), rows, n_rows)
    return _given(cv.split(X, *vectors), np.arange(n_rows), n_rows)

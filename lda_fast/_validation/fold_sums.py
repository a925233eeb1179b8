"""The moments of many training sets, from one pass over the rows where they allow it.

An atom is a group of rows that no set tells apart, such as one fold of k-fold cross-validation.
Each atom is summed once, and a set is a merge of atoms. Nothing is subtracted, which would cost
digits and leave constant features inexact.

Many folds are taken in groups. The rows that a whole group trains on count as one set, and the
others are then shared out within the group. So time and memory grow about in step with the folds.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from lda_fast._common import Array, Floats, Indices, numbered, spans
from lda_fast._input import Codes, Table, number_items, renumbered, subsets
from lda_fast._kernels.tuning import ATOM_VALUES, ATOMS_PER_SET, FEW_ATOMS, MOST_SETS
from lda_fast._runtime.progress import Advance, progress
from lda_fast._sums.accumulate import accumulate
from lda_fast._sums.covariance import stays_factored
from lda_fast._sums.moments import Moments, merge, no_rows
from lda_fast._sums.stream import Stream
from lda_fast._validation.folds import Fold, times_trained


@dataclass
class LabelledRows:
    table: Table
    classes: Array
    codes: Codes  # each row's index among the classes
    weights: Floats | None
    n_threads: int

    def training_streams(
        self, folds: list[Fold], per_class: bool, verbose: bool
    ) -> Iterator[Stream]:
        n, d = self.table.n_rows, self.table.n_features
        blank = no_rows(d, per_class, np.arange(len(self.classes), dtype=np.intc))
        for moments in self._training_sums(blank, numbered(n), folds, verbose):
            yield Stream.checked(replace(moments, classes=self.classes), self.table.names)

    def _training_sums(
        self, base: Moments, rows: Indices, folds: list[Fold], verbose: bool
    ) -> Iterator[Moments]:
        """For each fold, `base` plus those of these rows that it trains on."""
        n, d = self.table.n_rows, self.table.n_features
        most_atoms = max(FEW_ATOMS, max(ATOM_VALUES, n * d) // (base.n_matrices * d * d))
        size = -(-len(folds) // min(most_atoms - 1, MOST_SETS))
        groups = [folds[span.start : span.stop] for span in spans(len(folds), size)]
        sets = [times_trained(group, rows) for group in groups]
        atoms = _atoms(sets, most_atoms, d, base.n_matrices)
        total = sum(map(len, atoms)) if atoms else sum(int(times.sum()) for times in sets)
        with progress(total, verbose) as advance:
            if atoms:
                first_rows = np.array([atom[0] for atom in atoms])
                usage = np.array([times[first_rows] for times in sets])
                parts = self._sum([rows[atom] for atom in atoms], base.per_class, advance)
                results = self._combine(base, parts, usage)
            else:
                results = (
                    merge(
                        base,
                        self._sum([rows.repeat(times)], base.per_class, advance)[0],
                        self.n_threads,
                    )
                    if times.any()
                    else base
                    for times in sets
                )
            for group, times, sums in zip(groups, sets, results, strict=True):
                if len(group) == 1:
                    yield sums
                else:
                    yield from self._training_sums(sums, rows[times == 0], group, False)

    def _sum(self, groups: list[Indices], per_class: bool, advance: Advance) -> list[Moments]:
        sums: dict[int, Moments] = {}
        for group, rows, table in subsets(self.table, groups):
            weights = None if self.weights is None else self.weights[rows]
            with renumbered(rows.item):
                added = accumulate(
                    table, self.codes[rows], weights, per_class, self.n_threads, advance
                )
            sums[group] = merge(sums[group], added, self.n_threads) if group in sums else added
        return [sums[group] for group in range(len(groups))]

    def _combine(self, base: Moments, atoms: list[Moments], usage: Array) -> Iterator[Moments]:
        """`base` plus the atoms, as often as each row of `usage` says.

        What all sets share is added before they are halved, so f folds take f log f merges.
        """
        shared = usage.min(axis=0)
        for atom in np.flatnonzero(shared):
            times = float(shared[atom])
            added = atoms[atom] if times == 1 else atoms[atom].repeated(times)
            base = merge(base, added, self.n_threads)
        if len(usage) == 1:
            yield base
            return
        for half in np.array_split(usage - shared, 2):
            yield from self._combine(base, atoms, half)


def _atoms(sets: list[Array], most: int, d: int, n_matrices: int) -> list[Indices] | None:
    """The positions in each atom that some set uses; None if atoms are too many to pay."""
    atom_of = np.zeros(len(sets[0]), np.intc)
    for times in sets:
        atom_of, firsts = number_items(atom_of.astype(np.int64) << 32 | times.astype(np.int64))
        if len(firsts) > ATOMS_PER_SET * len(sets):
            return None
    if len(firsts) > most and not stays_factored(len(atom_of) // len(firsts), d, n_matrices):
        return None
    atoms = np.split(atom_of.argsort(kind="stable"), np.bincount(atom_of).cumsum()[:-1])
    return [atom for atom in atoms if any(times[atom[0]] for times in sets)]

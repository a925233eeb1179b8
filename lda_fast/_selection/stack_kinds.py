"""The two ways in which a stack holds its models, and the choice between them."""

from collections.abc import Iterable
from contextlib import suppress
from functools import reduce

from lda_fast._common import Array, Indices
from lda_fast._estimators.state import State
from lda_fast._files.contents import Kind, Results
from lda_fast._files.stacks import StackContents
from lda_fast._input import join_classes, naming, typed_like
from lda_fast._kernels.tuning import STATE_VALUES
from lda_fast._predictors.predictor import Columns, Method, Predictor
from lda_fast._runtime.machine import require_memory
from lda_fast._runtime.progress import Advance
from lda_fast._selection.stack_members import Common, Members
from lda_fast._solvers.many import StackedSolution, solve_regular
from lda_fast._solvers.problem import Problem
from lda_fast._solvers.settings import Settings
from lda_fast._sums.many import StackedBatch
from lda_fast._sums.moments import Moments, merge, no_rows, stays_factored
from lda_fast._sums.stacked import FEWER_MODELS, StackedMoments


class Pooled(Members):
    """LDA models whose sums lie in common arrays, which the kernels go through without Python."""

    def __init__(
        self, common: Common, sums: StackedMoments, solution: StackedSolution | None = None
    ) -> None:
        super().__init__(common, solution)
        self.sums = sums
        self._states: dict[int, State] = {}

    def state(self, place: int) -> State:
        common, moments = self.common, self.sums.at(place)
        if self._solution is None:
            return common.state(moments)
        solution = self._solution.at(place, Problem(moments, common.settings))
        return common.state(moments, Results(solution))

    def take(self, models: Indices) -> Members:
        common, chosen = self.common._replace(shape=models.shape), models.ravel()
        return Pooled(
            common, self.sums.take(chosen), self._solution and self._solution.take(chosen)
        )

    def sums_of(self, batch: StackedBatch, n_threads: int, advance: Advance) -> StackedMoments:
        return batch.pooled_sums(n_threads, advance)

    def extended(self, added: StackedMoments, n_threads: int) -> Members:
        common, float32 = self.common.joined(added.classes), added.all_float32
        sums = StackedMoments.empty(
            self.size, common.classes, common.columns.n_features, float32 and self.sums.all_float32
        )
        sums.add(self.sums, n_threads)
        sums.add(added, n_threads)
        for place in range(0 if sums.is_in_range() else self.size):
            with naming(place, common.shape):
                moments = merge(self.sums.at(place), added.at(place), n_threads)
                moments.check_range(common.columns.names)
            sums.put(place, moments, n_threads)
        return Pooled(common, sums)

    def contents(self, n_threads: int) -> StackContents:
        with suppress(ValueError):  # later rows may yet make it solvable
            self.solution(n_threads)
        return self._stored(self.sums, self._solution)

    def predictor(self, place: int, method: Method, n_threads: int) -> Predictor:
        if place not in self._states:
            self._states.setdefault(place, self.state(place))
        predictor: Predictor = self._states[place].predictor(method, n_threads)
        return predictor

    def _solve(self, solution: StackedSolution | None, n_threads: int, advance: Advance) -> None:
        assert solution is not None
        others = solve_regular(self.sums, self.common.settings, solution, n_threads, advance)
        self._solve_each(others.tolist(), solution, n_threads, advance)


class Separate(Members):
    """Models that each have an ordinary state: PairwiseLDA, QDA, and LDA on few wide rows."""

    def __init__(self, common: Common, states: Iterable[State]) -> None:
        super().__init__(common)
        self.states = list(states)

    def state(self, place: int) -> State:
        return self.states[place]

    def take(self, models: Indices) -> Members:
        return Separate(
            self.common._replace(shape=models.shape), map(self.state, models.ravel().tolist())
        )

    def sums_of(self, batch: StackedBatch, n_threads: int, advance: Advance) -> list[Moments]:
        self._require_room(batch)
        per_class = self.common.kind.PER_CLASS
        return [batch.moments(place, per_class, n_threads, advance) for place in range(self.size)]

    def extended(self, added: list[Moments], n_threads: int) -> Members:
        common = self.common.joined(reduce(join_classes, (each.classes for each in added)))
        blank = no_rows(common.columns.n_features, common.kind.PER_CLASS, common.classes)
        states = []
        for place, moments in enumerate(added):
            if self.states:
                earlier = self.states[place].full_stream().moments(n_threads)
                moments = merge(earlier, moments, n_threads)
            if len(moments.classes) < len(common.classes):
                moments = merge(blank, moments, n_threads)
            with naming(place, common.shape):
                states.append(common.state(moments))
        return Separate(common, states)

    def _require_room(self, batch: StackedBatch) -> None:
        kind, n_rows, d = self.common.kind, batch.rows.n_rows, self.common.columns.n_features
        k = max(len(self.common.classes), len(batch.classes))
        kind.admit(k, d)
        n_matrices = k if kind.PER_CLASS else 1
        scatter = n_rows if stays_factored(n_rows, d, n_matrices) else n_matrices * d
        # Each solution is also held packed for the kernels: QDA's once, and others for each method.
        solved = {Kind.LDA: n_rows + 4 * k, Kind.PAIRWISE: 3 * k * k, Kind.QDA: 2 * k * d}[
            kind.KIND
        ]
        require_memory(
            self.size * (d * (scatter + solved + 5 * k) + STATE_VALUES),
            lambda: f"A stack of {self.size:,} models, of {k:,} classes and {d:,} features,",
            FEWER_MODELS,
        )

    def contents(self, n_threads: int) -> StackContents:
        return self._stored([state.contents(n_threads, solved=True) for state in self.states])


def first_members(
    kind: type[State],
    settings: Settings,
    batch: StackedBatch,
    declared: Array | None,
    n_threads: int,
    advance: Advance,
) -> Members:
    """The models of one batch, not yet solved."""
    rows = batch.rows
    columns = Columns(rows.n_features, rows.first.names, kind.KIND)
    classes = batch.classes[:0] if declared is None else typed_like(declared, batch.classes)
    common = Common(kind, settings, classes, columns, batch.shape, declared is not None)
    if kind.PER_CLASS or stays_factored(rows.n_rows, rows.n_features, 1) or not rows.n_rows:
        empty = Separate(common, [])
        return empty.extended(empty.sums_of(batch, n_threads, advance), n_threads)
    sums = batch.pooled_sums(n_threads, advance)
    common = common.joined(sums.classes)
    return Pooled(common, sums.with_classes(common.classes))


def restored_members(kind: type[State], contents: StackContents) -> Members:
    shared = kind.restored(contents.common)
    common = Common(
        kind, shared.settings, shared.classes, shared.columns, contents.shape, shared.declared
    )
    if isinstance(contents.sums, StackedMoments):
        return Pooled(common, contents.sums, contents.solution)
    return Separate(common, map(kind.restored, contents.sums))

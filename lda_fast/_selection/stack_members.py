"""The fitted state of a stack: its models in one flat sequence, whatever its shape."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from lda_fast._common import Array, Indices, lazy
from lda_fast._estimators.batches import refuse_undeclared
from lda_fast._estimators.state import State
from lda_fast._files.contents import Contents, Kind, Results
from lda_fast._files.stacks import StackContents
from lda_fast._input import Shape, join_classes, naming
from lda_fast._kernels.tuning import LONGEST_MODEL_SECONDS, SHORTEST_SHARED_SECONDS
from lda_fast._predictors.predictor import Columns, Method, Predictor
from lda_fast._runtime.blas import with_blas
from lda_fast._runtime.progress import Advance, progress
from lda_fast._runtime.threads import run_tasks
from lda_fast._solvers.many import StackedSolution, model_seconds
from lda_fast._solvers.settings import Settings
from lda_fast._sums.many import StackedBatch
from lda_fast._sums.moments import Moments
from lda_fast._sums.stacked import StackedMoments
from lda_fast._sums.stream import Stream


class Common(NamedTuple):
    """What all the models of a stack have alike."""

    kind: type[State]
    settings: Settings
    classes: Array
    columns: Columns
    shape: Shape
    declared: bool  # whether `classes=` has closed the set of labels

    def state(self, moments: Moments, results: Results | None = None) -> State:
        stream = Stream.checked(moments, self.columns.names)
        return self.kind(
            self.settings, self.classes, self.columns, stream, self.declared, results or Results()
        )

    def joined(self, classes: Array) -> Self:
        """With these classes too."""
        if self.declared:
            refuse_undeclared(classes, self.classes)
        classes, d = join_classes(self.classes, classes), self.columns.n_features
        self.kind.admit(len(classes), d)
        if len(classes) > 1:  # with fewer, the solver's refusal says more
            self.settings.check(classes, d)
        return self._replace(classes=classes)


class Members(ABC):
    """Like a `State`, it is swapped whole, and never changes but for its caches."""

    def __init__(self, common: Common, solution: StackedSolution | None = None) -> None:
        self.common, self._solution = common, solution
        self._is_solved = solution is not None
        self.size = math.prod(common.shape)

    @lazy
    def places(self) -> Indices:
        """Each model's place in the flat sequence, in the stack's shape."""
        return np.arange(self.size).reshape(self.common.shape)

    @abstractmethod
    def state(self, place: int) -> State:
        """The ordinary state of one model."""

    @abstractmethod
    def take(self, models: Indices) -> "Members":
        """Some of the models, in the shape of this array of their places."""

    @abstractmethod
    def sums_of(self, batch: StackedBatch, n_threads: int, advance: Advance) -> Any:
        """The long part of adding a batch, which need not wait its turn among threads."""

    @abstractmethod
    def extended(self, added: Any, n_threads: int) -> "Members":
        """These models with a batch's sums added, not yet solved."""

    @abstractmethod
    def contents(self, n_threads: int) -> StackContents: ...

    def predictor(self, place: int, method: Method, n_threads: int) -> Predictor:
        predictor: Predictor = self.state(place).predictor(method, n_threads)
        return predictor

    def solution(self, n_threads: int, verbose: bool = False) -> StackedSolution | None:
        """Solve every model, or refuse the first that cannot be. Only LDA has a result."""
        if not self._is_solved:
            kind, _, classes, columns, *_ = self.common
            solution = None
            if kind.KIND is Kind.LDA:
                solution = StackedSolution.empty(self.size, len(classes), columns.n_features)
            with progress(self.size, verbose, "models") as advance:
                self._solve(solution, n_threads, advance)
            self._solution = solution
            self._is_solved = True
        return self._solution

    def _solve(self, solution: StackedSolution | None, n_threads: int, advance: Advance) -> None:
        self._solve_each(range(self.size), solution, n_threads, advance)

    def _solve_each(
        self, models: Sequence[int], out: StackedSolution | None, n_threads: int, advance: Advance
    ) -> None:
        """By the ordinary solver: side by side if that pays, or else each on all the threads."""
        k, d = len(self.common.classes), self.common.columns.n_features
        seconds = model_seconds(k, d)
        side_by_side = (
            out is not None
            and len(models) >= n_threads
            and SHORTEST_SHARED_SECONDS < seconds < LONGEST_MODEL_SECONDS
        )

        def solve(place: int) -> ValueError | None:
            try:
                solution = self.state(place).solution(1 if side_by_side else n_threads)
            except ValueError as error:
                return error
            if out is not None:
                out.put(place, solution)
            return None

        def collect(place: int, error: ValueError | None) -> None:
            """It sees the models in order, so the same one is refused on any number of threads."""
            if error is not None:
                with naming(place, self.common.shape):
                    raise ValueError(*error.args)
            if advance is not None:
                advance(1)

        if side_by_side:
            run = partial(run_tasks, solve, models, n_threads, len(models) * seconds, collect)
            with_blas(run, d * d * (d + k))
        else:
            run_tasks(solve, models, 1, 0, collect)

    def _stored(
        self, sums: StackedMoments | list[Contents], solution: StackedSolution | None = None
    ) -> StackContents:
        kind, settings, classes, (d, names, _), shape, declared = self.common
        common = Contents(kind.KIND, classes, d, names, None, settings, declared)
        return StackContents(common, shape, sums, solution)

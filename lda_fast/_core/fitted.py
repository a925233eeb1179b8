"""A model's fitted state, and the description that says what kind of model it is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from operator import methodcaller
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

from lda_fast._common import Array, Floats, Shape, Value
from lda_fast._core.predictor import Method, Predictor
from lda_fast._core.problem import Base, Problem, blas_work
from lda_fast._core.settings import ESTIMATES, Estimate, Settings
from lda_fast._files.record import Record
from lda_fast._input import Codes, Features, Table
from lda_fast._kernels.core import Scorer
from lda_fast._runtime.blas import with_blas
from lda_fast._runtime.errors import NotFittedError
from lda_fast._runtime.machine import require_memory
from lda_fast._sums.stream import Stream

Sums = TypeVar("Sums")
# From some fitted rows and their codes: each one's log likelihoods under the model of all other
# rows, up to a term of its own, and a mask of the rows for which those cannot be trusted.
LeftOut: TypeAlias = Callable[[Table, Codes], tuple[Floats, Array]]

# A row that leaves less than this share of some direction's scatter behind is all that supports
# it, and a closed form would divide by rounding. There can hardly be more such rows than features.
LEAST_REMAINDER = 1e-4


class Description(ABC):
    """All that sets one kind of model apart. Its folder has the only instance.

    Files, stacks, validation and export ask this object, and never name a kind.
    """

    name: str  # of the public class, by which files know it
    per_class: bool  # whether the solver needs each class's own scatter
    remedy: str  # what to advise when a model does not fit in memory
    # What `covariance` may be, and the estimate that each value stands for.
    estimates: ClassVar[Mapping[str, Estimate]] = ESTIMATES
    # The solver's methods whose results are stored. Each returns a dataclass of arrays.
    results: tuple[str, ...] = ("solution",)
    # Whether the solution is the pooled linear one, which the kernels can find for many at once.
    side_by_side = False
    # Whether the temperature softens given priors too, and so changes no label at all.
    tempers_priors = False
    # From the moments, roughly the multiply-adds of the largest step in solving.
    work = staticmethod(blas_work)

    @abstractmethod
    def n_values(self, k: int, d: int) -> int:
        """The float64 values that it takes to solve and to predict k classes of d features."""

    def n_systems(self, k: int) -> int:
        """How many covariances are inverted, which tells how long solving takes."""
        return 1

    @abstractmethod
    def solver(self, problem: Problem, n_threads: int) -> Any:
        """An object with a method `solution(n_threads)`, and one for each other result.

        It is made and used only within `Fitted.solving`. A solution is a `BaseSolution`.
        """

    def solve_together(self, fits: "list[Fitted[Any]]", n_threads: int) -> None:
        """Fill in the results of fits that can share work. Their sums and units are the same."""
        return

    @abstractmethod
    def predictor(self, fitted: "Fitted[Any]", method: Method, n_threads: int) -> Predictor:
        """One that serves this method, and those that `first_served` maps to it."""

    def first_served(self, method: Method) -> Method:
        """Methods that share a predictor, as the first four must, keep it under the first."""
        return Method.PREDICT

    @abstractmethod
    def read_results(self, record: Record, base: Base, d: int, compact: bool) -> dict[str, Any]:
        """The stored results by name, with every array checked. A solution starts with `base`."""

    def left_out(self, fitted: "Fitted[Any]", n_threads: int) -> LeftOut | None:
        """A closed form for leave-one-out, if there is one that equals refitting."""
        return None

    def admit(self, k: int, d: int) -> None:
        """Refuse a model that would not fit in memory."""
        require_memory(
            self.n_values(k, d),
            lambda: f"{self.name}, with {k:,} classes of {d:,} features,",
            self.remedy,
        )


class Fitted(Generic[Sums]):
    """What a model, or a stack of them, knows. It is swapped whole, and changes only its caches.

    Each result is computed when it is first asked for, on the threads that the model has then.
    Two threads may both compute one, and get equal values. One model's sums are a `Stream`. A
    compact model has none, and so only the results that it was given. `_stacks` has a stack's.
    """

    def __init__(
        self,
        description: Description,
        settings: Settings,
        classes: Array,
        features: Features,
        sums: Sums,
        declared: bool = False,  # whether `classes=` has closed the set of labels
        shape: Shape = (),  # the leading axes of a stack
        results: dict[str, Any] | None = None,
    ) -> None:
        self.description, self.settings, self.shape = description, settings, shape
        self.classes, self.features, self.sums, self.declared = classes, features, sums, declared
        self.results = results or {}
        self.predictors: dict[Any, Predictor] = {}  # by method; in a stack, by place
        self.quick_scorers: dict[Method, Scorer | None] = {}
        self._solver: Any = None

    @staticmethod
    def of(
        description: Description, settings: Settings, stream: Stream, declared: bool = False
    ) -> "Fitted[Stream | None]":
        features = Features(stream.n_features, stream.names, description.name)
        return Fitted(description, settings, stream.classes, features, stream, declared)

    def changed(self, **changes: Any) -> "Fitted[Any]":
        """One like this, with nothing computed but the results that are given."""
        names = ("description", "settings", "classes", "features", "sums", "declared", "shape")
        return Fitted(**{name: getattr(self, name) for name in names} | changes)

    @property
    def stream(self) -> Stream:
        if not isinstance(self.sums, Stream):
            raise NotFittedError(
                f"This {self.description.name} is compact: it was saved with compact=True or made "
                "from weights, and holds only what prediction needs. Use a model saved in full, or "
                "fit again."
            )
        return self.sums

    def solving(self, compute: Callable[[Any], Value], n_threads: int) -> Value:
        """`compute(solver)`, with BLAS held to one thread and NumPy's warnings off."""
        stream = self.stream
        moments = stream.moments(n_threads)

        def run() -> Value:
            if self._solver is None:
                if stream.waiting:
                    moments.check_range(stream.names, n_threads)
                problem = Problem(moments, self.settings, n_threads)
                self._solver = self.description.solver(problem, n_threads)
            return compute(self._solver)

        return with_blas(run, self.description.work(moments), n_threads)

    def result(self, name: str, n_threads: int) -> Any:
        """One of the description's `results`, such as "solution"."""
        if name not in self.results:
            self.results.setdefault(name, self.solving(methodcaller(name, n_threads), n_threads))
        return self.results[name]

    def final_solution(self, n_threads: int) -> Any:
        """The solution, where no more rows will come: too few are then an error like any other."""
        try:
            return self.result("solution", n_threads)
        except NotFittedError as error:
            raise ValueError(*error.args) from None

    def predictor(self, method: Method, n_threads: int) -> Any:
        method = self.description.first_served(method)
        if method not in self.predictors:
            self.predictors.setdefault(method, self.description.predictor(self, method, n_threads))
        return self.predictors[method]

    def solve_all(self, n_threads: int, must: bool) -> None:
        """Compute every result that is stored. A stream may not be solvable yet."""
        try:
            for name in self.description.results if self.sums is not None else ():
                self.result(name, n_threads)
        except (ValueError, MemoryError):
            if must:
                raise

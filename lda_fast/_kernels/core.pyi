from collections.abc import Callable
from enum import IntEnum
from threading import Thread
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lda_fast._common import Array, Floats, Indices, Value

# ---- runtime/

def count_lanes(table: object) -> int:
    """The numbers in each vector of these float kernels."""

def instruction_sets() -> list[str]: ...

THREAD_LIMIT: int

def count_helpers(seconds: float, most_threads: int) -> int:
    """How many a job deserves, given a rough price of it on one core. Starts them if need be."""

def submit(callback: Callable[[], None], count: int) -> None:
    """Have that many helpers call `callback`, whenever they are free."""

def start_thread(
    target: Callable[[], object], name: str, daemon: bool | None = None
) -> Thread | None:
    """Start a thread, or return None where none can start, as while the interpreter exits."""

def count_helped_ranges() -> int:
    """How many ranges of shared loops the helpers have done so far."""

def observe_loops(address: int) -> None:
    """For benchmarks: tell a C function, unless 0, of the caller's part in each shared loop.

    It takes the seconds as a double, and the number of ranges as a Py_ssize_t.
    """

def forget_helpers() -> None:
    """For the child of a fork, which has none of the threads."""

def add_library(getter: int, setter: int, per_thread: bool) -> None:
    """Take the addresses of a BLAS library's functions that get and set its number of threads.

    A `getter` of 0 means that the setter returns the earlier number.
    """

def call_limited(compute: Callable[[], Value]) -> Value:
    """Call `compute` with every library held to one thread, without waiting for other callers."""

def forget_users() -> None:
    """For the child of a fork, where the threads that would lift the limit are gone."""

# ---- input/

def is_readable(array: Array) -> bool: ...

class Rows:
    owner: Any  # the matrix, or the tuple of columns
    n_rows: int
    n_features: int
    @staticmethod
    def of_matrix(array: Array) -> Rows: ...
    @staticmethod
    def of_columns(arrays: tuple[Array, ...]) -> Rows: ...
    @staticmethod
    def of_sparse(row_starts: Array, features: Array, values: Floats, n_features: int) -> Rows: ...
    def copy(self) -> Array: ...
    def take(self, index: Array | slice) -> Floats: ...

class StackedSource:
    """One matrix, or an array (..., rows, features) that the kernels read and that is not empty."""

    first: Rows
    size: int
    is_scattered: bool  # neither a row's values nor a column's are adjacent
    def __init__(self, matrices: Rows | Array) -> None: ...
    def copy(self) -> StackedSource:
        """Of an array, with each row's values adjacent."""

class StackedSums:
    def __init__(self, moments: Any) -> None: ...

class StackedLinear:
    def __init__(self, solution: Any) -> None: ...

class Numbered:
    """The distinct items of a vector, compared as bytes."""

    codes: NDArray[np.intc]  # of each item
    first_rows: Indices  # with each code
    def __init__(self, items: Array) -> None: ...
    def codes_of(self, others: Array, most_threads: int = 1) -> NDArray[np.intc] | None:
        """None unless this is a vector of the same dtype, with none but these items."""

def number_objects(items: Array) -> tuple[NDArray[np.intc], Indices]:
    """The same codes and first rows, for objects."""

def renumber(codes: NDArray[np.intc], new_codes: Indices) -> None: ...

class Snapshot:
    """What one or two arrays held. Comparing with that is the only way to see an edit in place."""

    first: Array
    second: Array | None
    def __init__(self, first: Array, second: Array | None = None) -> None: ...
    def matches(self, first: object, second: object = None) -> bool:
        """Whether these are plain arrays of the same shapes, dtypes and bytes."""

# ---- sums/

class Workers:
    def __init__(
        self,
        tables: tuple[object, object],
        integer_table: object,
        most_threads: int,
        may_reorder: bool,
        report: Callable[[int], object],
    ) -> None:
        """See Resources in core.pxd. An error from `report` stops the sum, which raises it."""

class Batch:
    rows: Rows
    # `sum` or `factor` fills these in.
    counts: Floats
    typical_weights: Floats
    whole_rows: Floats
    n_counted: int  # rows of positive weight
    def __init__(
        self,
        rows: Rows,
        codes: Array | None,
        n_classes: int,
        weights: Floats | None,
        chosen: Indices | None = None,
    ) -> None:
        """Of the chosen rows, or of all. Codes and weights are those of all."""

    def sum(self, scatter: Floats, per_class: bool, workers: Workers) -> tuple[Floats, Floats]:
        """Fill a `scatter` of zeros, and return the shift and the remainder; see Moments."""

    def count_pieces(self, per_class: bool, workers: Workers) -> int:
        """How many pieces of work `sum` would share out, which bounds its use of threads."""

    def factor(self, workers: Workers) -> tuple[Floats, Floats, Floats, Indices]:
        """The shift, the remainder, the factor and its owners."""

    def add_outer_products(self, scatter: Floats, workers: Workers) -> None: ...

def fill_lower_triangles(matrices: Floats) -> None:
    """From the upper ones, in place, over the last two axes."""

def is_moderate(values: Array, smallest: float, largest: float) -> bool:
    """Whether every value is an integer, 0, or of a size between these."""

def centred_means(
    counts: Floats, shift: Floats, remainder: Floats, shares: Floats, most_threads: int
) -> tuple[Floats, Floats]:
    """The class means' average by shares that sum to 1, and their offsets from it.

    The average is exact for a constant feature. A class without rows has offsets of 0.
    """

def rounded_means(shift: Floats, remainder: Floats) -> tuple[Floats, Floats]:
    """The same means exactly, as the nearest float64 and the rest, which reveal no row."""

def class_constants(
    log_priors: Floats, weights: Floats, offsets: Floats, most_threads: int
) -> Floats:
    """The log prior - weights . offsets / 2, for each class."""

class Spread:
    """Each feature's spread. Variances are sums of squares over the total weight."""

    within: Floats
    between: Floats
    magnitude: Floats  # of the largest class mean
    movement: Floats  # zero only if every class's mean and shift are one number
    total: float  # the weight of all rows
    least: float  # of within + between
    most: float  # the same; infinite if one is not a number
    def __init__(
        self, counts: Floats, shift: Floats, remainder: Floats, squares: Floats, most_threads: int
    ) -> None:
        """The rows of `squares` add up to the within scatter's diagonal."""

def add_classes(moments: Any, added: Any, places: Indices) -> Floats:
    """Add the counts and means of `added` to the classes of `moments` that have these places.

    Returns a row for each class that had rows in both. The scatter gains their squares.
    """

def add_models(
    sums: StackedSums,
    added: StackedSums,
    places: Indices,
    models: range,
    seconds: float,
    most_threads: int,
    tables: object,
) -> None:
    """The same for these models, scatter and all. It takes about so long on one thread."""

def sum_fourth_powers(
    rows: Rows,
    chosen: Indices | None,
    shift: Floats,
    remainder: Floats,
    scale: Floats,
    table: object,
    n_threads: int,
) -> float:
    """The sum of |(x - shift - remainder) scale|^4 over the chosen rows, or over all."""

def sum_scaled_squares(upper: Floats, scale: Floats) -> float:
    """The sum of (M[i, j] scale[i] scale[j])^2 over a symmetric M, given its upper triangle."""

# ---- solve/

ROUNDING: float  # a deviation of at most this share of a feature's size is rounding
SMALLEST_VARIANCE: float
AGREEMENT: float

def known_amount(shrinkage: float | str, freedom: float, p: float) -> float | None:
    """The amount if counts alone settle it. A rule is "oas", "auto" or "if_needed"."""

def known_temperature(temperature: float | str, amount: float) -> float | None:
    """The temperature of a model that is shrunk by this amount, unless it is automatic."""

def tempered_log_priors(given_counts: Any, priors: Floats, temperature: float) -> Floats:
    """What each class's score has besides its log likelihood over the temperature."""

def ridge_for(amount: float, trace: float, p: float) -> float: ...
def count_rows(
    weights: Floats, typical_weights: Floats, whole_rows: Floats
) -> tuple[Floats, Floats, float, float, float, tuple[float, float, float], bool]:
    """The fields of `RowCounts` in core.pxd, from `weights` on."""

def units_of(
    given_counts: tuple[Any, ...],
    spread: Spread,
    shift: Floats,
    remainder: Floats,
    all_float32: bool,
) -> tuple[Floats, Floats, Floats]:
    """Each feature's scale, whitening and deviation over all rows.

    The scale is 1 / the within-class deviation, or 0 if there is none. The whitening is the same,
    but gives a separating feature unit variance.
    """

def common_units(scale: Floats, whitening: Floats, deviation: Floats) -> tuple[Floats, Floats]:
    """The first two, with one unit for all features that vary, which are then all ordinary."""

# ---- score/

class Finish(IntEnum):
    """The last step of scoring: what is made of a row's scores."""

    VALUES = ...  # the scores as they are
    LABEL = ...  # of the best score, or of the least expected cost
    PROBABILITY = ...
    LOG_PROBABILITY = ...
    TOP = ...  # the best few scores, best first, and then their columns' numbers
    # These take their scores as the margins of pairs (0, 1), (0, 2), ...
    VOTES = ...
    VOTE_LABEL = ...  # of the most votes; among tied classes, of the most probable
    VOTE_SCORES = ...  # the votes plus half the probability
    COUPLED_PROBABILITY = ...
    COUPLED_LOG_PROBABILITY = ...

LARGEST_FLOAT32_INDEX: int

class Recipe:
    """Scores (x - centre) weights' + bias, and what to make of them.

    finish: the last step.
    spread: each feature's deviation, which tells whether float32 will do; None for float64 always.
    relative: subtract the first score from all, which saves a column.
    centres, centre_bias: a second stage, centre_bias + curvature |scores - centres|^2.
    curvature: without `centres`, makes the first stage a squared distance in the same way.
    costs: choose the label of least expected cost.
    labels: what to write for each class.
    cost_odds: the part of each pair's bias that is due to costs, which probabilities leave out.
    guess: a LABEL recipe that guesses the winner of the vote.
    temperature: divides coupled scores. Others have been divided, and it only helps choose float32.
    """

    @property
    def finish(self) -> Finish: ...
    centre: Floats
    weights: Floats
    bias: Floats
    relative: bool
    curvature: float
    temperature: float
    centres: Floats | None
    centre_bias: Floats | None
    costs: Floats | None
    cost_odds: Floats | None
    remainders: Floats | None
    labels: Array | None
    factors: Floats | None
    n_outputs: int
    def suits_float32(self) -> bool:
        """Whether input that float32 holds is scored in float32."""

    def __init__(
        self,
        finish: Finish,
        centre: Floats,
        spread: Floats | None,
        weights: Floats,
        bias: Floats,
        *,
        relative: bool = False,
        centres: Floats | None = None,
        centre_bias: Floats | None = None,
        curvature: float = 0,
        costs: Floats | None = None,
        labels: Array | None = None,
        cost_odds: Floats | None = None,
        guess: Recipe | None = None,
        temperature: float = 1,
    ) -> None: ...
    @staticmethod
    def quadratic(
        finish: Finish,
        factors: Floats,
        means: Floats,
        remainders: Floats,
        bias: Floats,
        *,
        curvature: float = -0.5,
        costs: Floats | None = None,
        labels: Array | None = None,
        packings: dict[int, object] | None = None,
    ) -> Recipe:
        """Scores bias[c] + curvature |factors[c] (x - means[c] - remainders[c])|^2, in float64.

        factors: (k, r, d). Zeros at the ends of rows are skipped, as in a lower triangle.
        packings: a cache, empty at first, for all recipes of these factors and remainders.
        """

def pair_position(first: int, second: int, k: int) -> int:
    """Where this pair stands among (0, 1), (0, 2), ... (k - 2, k - 1)."""

class Screen:
    """A recipe's weights as small integers, which bound its scores.

    whitened, whitening: (k, d) and (d, d). Their product is the weights less a common row.
    scale: each feature's typical weight; 0 only where no class has any.
    drift: a bound on the error of that product's rows, as a share of the longest weights.
    """

    def __init__(
        self,
        recipe: Recipe,
        integer_table: object,
        whitened: Floats,
        whitening: Floats,
        scale: Floats,
        drift: float,
    ) -> None: ...

class Scorer:
    recipe: Recipe
    complete: Callable[[Array], Array] | None  # turns the kernel's output into the result
    width: int  # the columns of that output, unless it is labels
    def __init__(
        self,
        recipe: Recipe,
        tables: tuple[object, object],
        default_threads: int,
        complete: Callable[[Array], Array] | None = None,
        make_screen: Callable[[int], Screen | None] | None = None,
    ) -> None: ...
    def keeping(self, n_top: int) -> Scorer:
        """For a TOP recipe: a scorer that keeps this many, and shares the packed weights."""

    def most_rows(self, rows: Rows, n_threads: int) -> int:
        """How many of these rows one `run` may take, so that Ctrl-C and progress are seen."""

    def allocate(self, n_rows: int, float32: bool) -> Array: ...
    def run(self, rows: Rows, start: int, stop: int, out: Array, n_threads: int) -> bool:
        """Fill in these rows of `out`; return False if a score was not finite."""

    def quick(
        self, X: object, n_threads: object = None, float32: bool | None = None
    ) -> Array | None:
        """The complete result for a sound ndarray that takes one `run`; None for anything else.

        float32: whether all narrow input gives float32, or none does. By default, float32 alone.
        """

# ---- many/

class Summer:
    """Sums models from matrices, vectors of codes and vectors of weights.

    first_row: where in the vectors the matrices' rows begin.
    codes: (vectors, rows) of intc. The caller has checked that each is the index of a class.
    weights: (vectors, rows), checked too.
    total: the sums of the one matrix and its weights as a single class, to be shared; or None.
    """

    model_seconds: float
    def __init__(
        self,
        source: StackedSource,
        first_row: int,
        codes: Array,
        weights: Floats | None,
        sums: StackedSums,
        total: StackedSums | None,
        tables: object,
        integer_table: object,
    ) -> None: ...
    def run(self, jobs: Indices, most_threads: int) -> Indices:
        """Each job is the places of a model, its matrix, its codes and its weights.

        Returns the jobs with a value that is not finite, or that lost digits to the total.
        """

LARGEST_LINEAR_SCORE: float

class ModelScorer:
    """How to score rows with any linear model of k classes.

    finish: VALUES (one margin for two classes), LABEL (the class's index, as intp), PROBABILITY or
        LOG_PROBABILITY.
    like: rows of the layout and number that will be scored, which decide the quickest loop.
    table: the float64 kernels.
    float32: whether to write values as float32.
    """

    width: int
    row_seconds: float
    def __init__(
        self,
        finish: Finish,
        k: int,
        like: Rows,
        table: object,
        costs: Floats | None = None,
        float32: bool = False,
    ) -> None: ...

def score_models(
    scorer: ModelScorer,
    solution: StackedLinear,
    source: StackedSource,
    jobs: Indices,
    out: Array,
    seconds: float,
    most_threads: int,
) -> Indices:
    """Each job is a model, a matrix, and where in `out` the results begin, counted in rows.

    Returns the jobs that are not done: the model is declined, or a score is not finite.
    """

class Metric(IntEnum):
    ACCURACY = ...
    BALANCED_ACCURACY = ...
    F1_MACRO = ...
    COHEN_KAPPA = ...
    ROC_AUC = ...
    ROC_AUC_OVR = ...
    NEG_LOG_LOSS = ...

def score_results(
    metric: Metric,
    results: Array,
    codes: Array,
    weights: Floats,
    k: int,
    jobs: Indices,
    most_threads: int,
) -> Floats:
    """The score of each job, or NaN where it is undefined.

    results: vectors of n predicted classes, of n margins, or of (n, k) probabilities.
    codes: vectors of n true labels. Those from k upward are not among the model's classes.
    jobs: for each, its place in the results, in the codes and in the weights.
    """

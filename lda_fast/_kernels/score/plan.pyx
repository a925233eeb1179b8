"""From a model's float64 weights to the packed plan that the tile kernels run."""

cimport numpy as cnp
from libc.stdint cimport uintptr_t

from lda_fast._kernels.arrays cimport doubles_of, items_of, kernels_of, zeros, zeros_of
from lda_fast._kernels.layout cimport *

import numpy as np

cnp.import_array()

LARGEST_FLOAT32_INDEX = 2**24

include "factors.pxi"
include "rounding.pxi"


cdef class Recipe:
    """What to compute for each row. plan.pyi describes the arguments."""

    def __cinit__(
        self, Finish finish, centre, spread, weights, bias, *, bint relative=False, centres=None,
        centre_bias=None, double curvature=0, costs=None, labels=None, cost_odds=None,
        Recipe guess=None, factors=None, remainders=None, dict packings=None,
    ):
        self.finish, self.cost_odds = finish, cost_odds
        self.centre, self.spread, self.weights, self.bias = centre, spread, weights, bias
        self.centres, self.centre_bias, self.curvature = centres, centre_bias, curvature
        self.costs, self.labels, self.guess, self.relative = costs, labels, guess, relative
        self.factors, self.remainders = factors, remainders
        self.packings = {} if packings is None else packings
        self.n_columns, self.n_features = weights.shape
        self.n_outputs = self.n_columns if centres is None else len(centres)
        cdef bint pairs = takes_margins(finish)
        if pairs:
            self.n_outputs = round((2 * self.n_columns) ** 0.5 + 0.5)
        if not (
            self.n_columns > relative and self.n_features > 0 and self.n_outputs > 0
            and (not relative or (centres is None and (finish == LABEL or takes_softmax(finish))))
            and (centres is None or (not pairs and centres.shape[1] == self.n_columns))
            and (not pairs or 2 * self.n_columns == self.n_outputs * (self.n_outputs - 1))
            and (costs is None or (self.finish == LABEL and costs.shape == (self.n_outputs,) * 2))
            and (cost_odds is None or (pairs and cost_odds.shape == (self.n_columns,)))
            and (labels is None or (labels.shape == (self.n_outputs,) and labels.dtype.kind != "O"))
            and (factors is None or (
                spread is None and centres is None and not pairs and not relative
                and factors.shape[::2] == remainders.shape == weights.shape
            ))
            and (guess is None or (
                self.finish == VOTE_LABEL and guess.finish == LABEL and guess.labels is None
                and guess.costs is None and guess.centres is None and guess.centre is centre
                and guess.weights.shape == (self.n_outputs, self.n_features)
            ))
        ):
            raise ValueError("the parts of a scoring recipe do not fit together")

    @staticmethod
    def quadratic(finish, factors, means, remainders, bias, *, curvature=-0.5, **options):
        return Recipe(
            finish, np.zeros(means.shape[1]), None, means, bias, factors=factors,
            remainders=remainders, curvature=curvature, **options,
        )

    cpdef bint suits_float32(self) except -1:
        if self.float32_verdict == 0:
            self.float32_verdict = 1 if float32_will_do(self) else -1
        return self.float32_verdict > 0


cdef inline Py_ssize_t dotted_place(
    Py_ssize_t feature, Py_ssize_t inputs, Py_ssize_t lanes, Py_ssize_t columns
) noexcept nogil:
    """Where column 0 has this input's weight. A ragged last vector ends on the last input."""
    cdef Py_ssize_t first = feature & -lanes
    return first * columns + feature - min(first, inputs - lanes)


cdef class PackedPlan:
    """A recipe, laid out for one table of kernels, and for centred or uncentred (sparse) rows."""

    def __cinit__(
        self, Recipe recipe not None, table, bint centred, Form form, used_centre=None
    ):
        self.kernels, self.buffers = kernels_of(table), []
        if used_centre is None:
            used_centre = choose_centre(recipe, centred, self.kernels.real_size == 4)
        cdef Py_ssize_t index, d = recipe.n_features, k = recipe.n_outputs
        moved = used_centre - recipe.centre

        self.plan.centre = self.reals(used_centre, d)
        self.plan.finish, self.plan.n_outputs = recipe.finish, k
        self.plan.leading_zero, self.plan.n_stages, self.plan.n_top = recipe.relative, 1, 1
        # These two hold for the stages that read the input.
        self.moved, self.form = doubles_of(moved, d), form
        if form == FACTORED:
            self.plan.stages[0] = factored_stage(self, recipe)
        else:
            self.plan.stages[0] = self.pack(
                recipe.weights, recipe.bias, recipe.relative,
                recipe.curvature if recipe.centres is None else 0, None,
            )
        if recipe.cost_odds is not None:
            self.plan.cost_odds = self.reals(recipe.cost_odds, recipe.n_columns)
        cdef Stage* own_pairs
        if recipe.guess is not None:
            self.guess = PackedPlan(recipe.guess, table, centred, form, used_centre)
            own_pairs = <Stage*>self.allocate(k * sizeof(Stage))
            for index in range(k):
                own_pairs[index] = self.pack(
                    recipe.weights, recipe.bias, False, 0, pairs_of(index, k)
                )
            self.plan.guess, self.plan.own_pairs = &self.guess.plan, own_pairs
        self.moved, self.form = NULL, TILED
        if recipe.centres is not None:
            self.plan.n_stages = 2
            self.plan.stages[1] = self.pack(
                recipe.centres, recipe.centre_bias, False, recipe.curvature, None
            )
        if recipe.costs is not None:
            # Only ratios of costs matter; a power of two rescales them without rounding.
            savings = np.ldexp(-recipe.costs.T, -np.frexp(recipe.costs.max())[1], order="C")
            self.plan.savings = self.pack(savings, np.zeros(k), False, 0, None)
        cdef cnp.ndarray labels
        if recipe.labels is not None:
            labels = np.ascontiguousarray(recipe.labels)
            self.buffers.append(labels)
            self.plan.labels, self.plan.label_size = labels.data, cnp.PyArray_ITEMSIZE(labels)

    cdef void* allocate(self, Py_ssize_t size) except NULL:
        """Zeroed memory that starts on a cache line and lives as long as the plan."""
        cdef cnp.ndarray buffer = zeros_of(size + 8 * SPARE_ITEMS + 64, cnp.NPY_UINT8)
        self.buffers.append(buffer)
        return <void*>((<uintptr_t>buffer.data + 63) & ~<uintptr_t>63)

    cdef void* reals(self, values, Py_ssize_t count) except NULL:
        """A copy in the kernels' precision."""
        cdef const double* source = doubles_of(values, count)
        cdef void* copy = self.allocate(count * self.kernels.real_size)
        cdef Py_ssize_t index
        for index in range(count):
            put_real(copy, index, source[index], self.kernels.real_size == 4)
        return copy

    cdef Stage pack(self, weights, bias, bint relative, double curvature, chosen) except *:
        """Pack the chosen rows of `weights`, or all; if relative, those after row 0, less row 0."""
        cdef Py_ssize_t inputs = weights.shape[1], available = len(weights)
        cdef Py_ssize_t columns = available - relative if chosen is None else len(chosen)
        cdef const Py_ssize_t* rows = <Py_ssize_t*>items_of(chosen, cnp.NPY_INTP, columns)
        cdef const double* source = doubles_of(weights, available * inputs)
        cdef const double* constants = doubles_of(bias, available)
        cdef Py_ssize_t n_groups = (columns - 1) // self.kernels.widest_group + 1
        cdef Py_ssize_t width = (columns - 1) // n_groups + 1
        if self.form == ACROSS:
            width = self.kernels.across_group
        elif self.form == DOTTED:
            width = columns
        cdef Stage stage = Stage(NULL, NULL, inputs, columns, width, curvature, self.form, 0, NULL)
        stage.weights = self.allocate(stage_size(&stage, self.kernels) * self.kernels.real_size)
        stage.bias = self.allocate(columns * self.kernels.real_size)
        fill_stage(&stage, self.kernels, source, constants, rows, relative, self.moved)
        return stage


cdef Py_ssize_t stage_size(const Stage* stage, const Kernels* kernels) noexcept nogil:
    """Of its packed weights, in reals."""
    return stage.columns * (stage.inputs + (4 * kernels.lanes if stage.form == DOTTED else 0))


cdef void fill_stage(
    Stage* stage, const Kernels* kernels, const double* source, const double* constants,
    const Py_ssize_t* rows, bint relative, const double* moved,
) noexcept nogil:
    """Write a stage's weights and bias, over zeros, and its reach. See `PackedPlan.pack`."""
    cdef Py_ssize_t inputs = stage.inputs, columns = stage.columns, width = stage.width
    cdef Py_ssize_t group, run, column, row, feature, first, count, place, lanes = kernels.lanes
    cdef bint float32 = kernels.real_size == 4, dotted = stage.form == DOTTED
    cdef void* packed = <void*>stage.weights
    cdef double weight, correction
    cdef bint triangular = stage.curvature == 0 and columns >= inputs
    for group in range((columns - 1) // width + 1):
        first = group * width
        count = min(width, columns - first)
        # A run at a time, so that the scattered writes stay in L1.
        for run in range((inputs - 1) // RUN + 1):
            for column in range(first, first + count):
                row = column + relative if rows == NULL else rows[column]
                for feature in range(run * RUN, min(inputs, (run + 1) * RUN)):
                    weight = source[row * inputs + feature] - (source[feature] if relative else 0)
                    place = first * inputs + feature * count + column - first
                    if dotted:
                        place = dotted_place(feature, inputs, lanes, columns) + column * lanes
                    put_real(packed, place, weight, float32)
                    triangular &= feature <= column or weight == 0
    stage.reach = 0 if triangular else inputs

    cdef Py_ssize_t n_moved = 0 if moved == NULL else count_leading(moved, inputs)
    for column in range(columns):
        row, correction = column + relative if rows == NULL else rows[column], 0
        for feature in range(n_moved):
            if moved[feature] != 0:
                weight = source[row * inputs + feature] - (source[feature] if relative else 0)
                correction += weight * moved[feature]
        put_real(
            <void*>stage.bias, column,
            constants[row] - (constants[0] if relative else 0) + correction, float32,
        )


cdef object choose_centre(Recipe recipe, bint centred, bint float32):
    """What the kernel subtracts. The constants make up for its distance from the true centre."""
    cdef Py_ssize_t feature, d = recipe.n_features
    used = zeros(d)
    cdef double* out = doubles_of(used, d)
    cdef const double* centre = doubles_of(recipe.centre, d)
    cdef const double* spread = doubles_of(recipe.spread, d)
    for feature in range(d if centred else 0):
        # A feature without spread has no weight. Left as it is, no finite value of it overflows.
        if spread == NULL or spread[feature] != 0:
            out[feature] = <float>centre[feature] if float32 else centre[feature]
    return used


cdef object pairs_of(Py_ssize_t index, Py_ssize_t k):
    """The positions of one class's pairs among all, by opponent."""
    pairs = [pair_index(other, index, k) for other in range(index)]
    pairs += [pair_index(index, other, k) for other in range(index + 1, k)]
    return np.array(pairs, np.intp)


def pair_position(Py_ssize_t first, Py_ssize_t second, Py_ssize_t k):
    return pair_index(first, second, k)

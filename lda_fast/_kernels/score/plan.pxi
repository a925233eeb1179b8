# From a model's float64 weights to the packed plan that the tile kernels run.


cdef inline Py_ssize_t dotted_place(
    Py_ssize_t feature, Py_ssize_t inputs, Py_ssize_t lanes, Py_ssize_t columns
) noexcept nogil:
    """Where column 0 has this input's weight. A ragged last vector ends on the last input."""
    cdef Py_ssize_t first = feature & -lanes
    return first * columns + feature - min(first, inputs - lanes)


cdef class PackedPlan:
    """A recipe, laid out for one table of kernels, and for centred or uncentred (sparse) rows."""

    cdef Plan plan
    cdef const Kernels* kernels
    cdef list buffers
    cdef PackedPlan guess
    cdef const double* moved
    cdef Form form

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
        self.plan.temperature = recipe.temperature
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
        cdef cnp.ndarray buffer = zeros_of(size + 8 * SPARE_ITEMS + LINE_BYTES, cnp.NPY_UINT8)
        self.buffers.append(buffer)
        return line_start(buffer.data)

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


# ---- Packing each class's triangular factor, without its zeros. layout.pxd describes the result.


cdef Py_ssize_t count_leading(const double* row, Py_ssize_t length) noexcept nogil:
    """How many weights there are up to the last that is not zero."""
    while length and row[length - 1] == 0:
        length -= 1
    return length


cdef Stage factored_stage(PackedPlan packed, Recipe recipe) except *:
    """The factors are packed once for all the recipes that share `packings`."""
    cdef Py_ssize_t k = recipe.n_columns, d = recipe.n_features
    cdef Py_ssize_t n_buffers = len(packed.buffers), width = packed.kernels.factor_rows
    if width not in recipe.packings:
        start = <uintptr_t>pack_factors(packed, recipe)
        recipe.packings.setdefault(width, (start, packed.buffers[n_buffers:]))
    start, packed.buffers[n_buffers:] = recipe.packings[width]
    return Stage(
        packed.reals(recipe.weights, k * d), packed.reals(recipe.bias, k), d, k, 1,
        recipe.curvature, FACTORED, d, <Factors*><uintptr_t>start,
    )


cdef Factors* pack_factors(PackedPlan packed, Recipe recipe) except NULL:
    cdef Py_ssize_t k = recipe.n_columns, d = recipe.n_features, n_rows = recipe.factors.shape[1]
    cdef const double* source = doubles_of(recipe.factors, k * n_rows * d)
    cdef const double* remainders = doubles_of(recipe.remainders, k * d)
    cdef Py_ssize_t index, row, group, feature, width = packed.kernels.factor_rows
    # Rows of zeros fill the first group, where they cost least.
    cdef Py_ssize_t n_groups = max(n_rows - 1, 0) // width + 1, padding = n_groups * width - n_rows
    cdef Py_ssize_t* depths = <Py_ssize_t*>packed.allocate(2 * n_groups * sizeof(Py_ssize_t))
    cdef Py_ssize_t* starts = depths + n_groups
    cdef Py_ssize_t depth = 1, size = 0
    with nogil:
        for row in range(n_rows):
            for index in range(k):
                depth += count_leading(source + (index * n_rows + row) * d + depth, d - depth)
            depths[(row + padding) // width] = depth
    depths[n_groups - 1] = d  # so that a NaN in any feature is seen
    for group in range(n_groups):
        starts[group], size = size, size + (1 + depths[group]) * width

    cdef double* weights = <double*>packed.allocate(k * size * sizeof(double))
    cdef const double* given
    cdef double* out
    cdef double offset
    with nogil:
        for index in range(k):
            for row in range(n_rows):
                group, given = (row + padding) // width, source + (index * n_rows + row) * d
                out, offset = weights + index * size + starts[group] + (row + padding) % width, 0
                for feature in range(depths[group]):
                    out[(1 + feature) * width] = given[feature]
                    offset += given[feature] * remainders[index * d + feature]
                out[0] = offset
    cdef Factors* factors = <Factors*>packed.allocate(sizeof(Factors))
    factors[0] = Factors(weights, size, n_groups, starts, depths)
    return factors

# Packing each class's triangular factor, without its zeros. layout.pxd describes the result.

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

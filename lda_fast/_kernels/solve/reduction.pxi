# The automatic amounts for a matrix, rather than for its eigenvalues.

# ---- Turns a standardised covariance and the class means onto axes where it is tridiagonal.

cdef struct Reduction:
    # `matrix` and `points` are in LAPACK's order: a row of ours is a column of its.
    double* matrix
    blas_int pitch, size
    char triangle
    double* points
    blas_int k, width
    double* reflections
    double* scratch
    blas_int scratch_size
    blas_int* order


cdef void gather_points(
    Reduction* work, Units units, const double* offsets, Py_ssize_t d, Py_ssize_t p
) noexcept nogil:
    """The ordinary features first, and then the separating ones."""
    cdef Py_ssize_t code, feature, ordinary, separating
    cdef double* point = work.points
    for code in range(work.k):
        ordinary, separating = 0, p
        for feature in range(d):
            if units.scale[feature] != 0:
                point[ordinary] = offsets[code * d + feature] * units.scale[feature]
                ordinary += 1
            elif units.whitening[feature] != 0:
                point[separating] = offsets[code * d + feature] * units.whitening[feature]
                separating += 1
        point += work.width


cdef void keep_ordinary(double* matrix, const double* scale, Py_ssize_t d) noexcept nogil:
    """Move the ordinary features' rows and columns to the top left."""
    cdef Py_ssize_t row, column, place, new_row = 0
    for row in range(d):
        if scale[row] != 0:
            place = new_row * d + new_row
            for column in range(row, d):
                if scale[column] != 0:
                    matrix[place] = matrix[row * d + column]
                    place += 1
            new_row += 1


cdef blas_int* turning_room(Reduction* work) noexcept nogil:
    return &work.k if work.k < FEW_REFLECTED_POINTS else &work.scratch_size


cdef void turn_to_range(Reduction* work, double tolerance) noexcept nogil:
    """Cut a singular matrix down to its range, so that its zeros are exact and counted.

    With pivoting it is L L', where L = Q U has `rank` columns. On Q's axes it is U U'.
    """
    cdef blas_int p = work.size, rank = 0, info = 0
    cdef Py_ssize_t code, axis, pitch = work.pitch
    cdef double* point
    dpstrf("L", &p, work.matrix, &work.pitch, work.order, &rank, &tolerance, work.scratch, &info)
    for code in range(work.k):
        point = work.points + code * work.width
        memcpy(work.scratch, point, p * sizeof(double))
        for axis in range(p):
            point[axis] = work.scratch[work.order[axis] - 1]
    for axis in range(rank):
        memset(work.matrix + axis * pitch, 0, axis * sizeof(double))
    dgeqrf(
        &p, &rank, work.matrix, &work.pitch, work.reflections, work.scratch, &work.scratch_size,
        &info,
    )
    dormqr(
        "L", "T", &p, &work.k, &rank, work.matrix, &work.pitch, work.reflections, work.points,
        &work.width, work.scratch, turning_room(work), &info,
    )
    dlauum("U", &rank, work.matrix, &work.pitch, &info)
    work.size, work.triangle = rank, b"U"


cdef void turn_to_tridiagonal(Reduction* work, double* diagonal, double* beside) noexcept nogil:
    cdef blas_int info = 0, room = TRIDIAGONAL_BLOCK * work.size + 1
    dsytrd(
        &work.triangle, &work.size, work.matrix, &work.pitch, diagonal, beside, work.reflections,
        work.scratch, &room, &info,
    )
    dormtr(
        "L", &work.triangle, "T", &work.size, &work.k, work.matrix, &work.pitch, work.reflections,
        work.points, &work.width, work.scratch, turning_room(work), &info,
    )


cdef Status amount_by_reduction(
    const System* system, Rule rule, Shape shape, bint low_rank, double* matrix, Shrunk* found
) noexcept nogil:
    """By the rule OAS or AUTO. It destroys the matrix."""
    cdef Units units = system.units
    cdef Py_ssize_t feature, k = system.counts.k, d = system.d, p = <Py_ssize_t>shape.p, width = 0
    if p == 0:
        found.amount = 1
        return DONE
    for feature in range(d):
        width += units.whitening[feature] != 0
    cdef Reduction work
    work.matrix, work.pitch, work.size, work.triangle = matrix, d, p, b"L"
    work.k, work.width = k, width
    work.scratch_size = REFLECTION_BLOCK * (max(p, k) + 4 * REFLECTION_BLOCK + 2)
    cdef ScratchSpace space = counting()
    while laying_out(&space, False):
        diagonal, beside, rows = take(&space, p), take(&space, p), take(&space, k)
        work.reflections, work.order = take(&space, p), <blas_int*>take_indices(&space, p)
        work.scratch, work.points = take(&space, work.scratch_size), take(&space, k * width)
    if space.memory == NULL:
        return NO_MEMORY
    gather_points(&work, units, system.offsets, d, p)
    if p < d:
        keep_ordinary(matrix, units.scale, d)
    if low_rank:
        turn_to_range(&work, 1e-13 * sqrt(shape.squares))
    turn_to_tridiagonal(&work, diagonal, beside)
    cdef Reduced reduced = Reduced(shape, work.size, diagonal, beside, work.points, p, width)
    cdef Status status = automatic_amount(rule, &system.counts, &reduced, rows, found)
    free(space.memory)
    return status


# ---- Tells from Cholesky's factor that a model errs too seldom for less shrinkage to beat it.
#
# That spares the tridiagonal reduction, which costs five factorisations. It changes no result.

cdef struct SolvedMeans:
    # Four (k, d) matrices. They are measured from the first class, whose rows stay 0, so that two
    # classes need only vectors.
    double* whitened
    double* separating  # the same, on the separating features alone
    double* weights
    double* products  # the weights times the scatter


cdef struct ScatterProduct:
    double* rows
    Py_ssize_t n_rows
    double* scatter
    Py_ssize_t d
    double* out


cdef bint multiply_blocks(void* argument, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef ScatterProduct* product = <ScatterProduct*>argument
    cdef blas_int count, d = product.d, step = 1
    cdef double one = 1
    cdef double* rows
    cdef double* out
    cdef Py_ssize_t block
    for block in range(start, stop):
        count = min(<Py_ssize_t>GAP_BLOCK_ROWS, product.n_rows - block * GAP_BLOCK_ROWS)
        rows = product.rows + block * GAP_BLOCK_ROWS * d
        out = product.out + block * GAP_BLOCK_ROWS * d
        if count == 1:
            dsymv("L", &d, &one, product.scatter, &d, rows, &step, &one, out, &step)
        else:
            dsymm("L", "L", &d, &count, &one, product.scatter, &d, rows, &d, &one, out, &d)
    return True


cdef void add_product(
    double* rows, Py_ssize_t n_rows, const double* scatter, Py_ssize_t d, double* out, int n_threads
) noexcept nogil:
    """out += rows scatter"""
    cdef ScatterProduct product = ScatterProduct(rows, n_rows, <double*>scatter, d, out)
    share(multiply_blocks, &product, parts_of(n_rows, GAP_BLOCK_ROWS), 1, 1, n_threads)


cdef void solve_means(
    const System* system, const double* factor, SolvedMeans means, int n_threads
) noexcept nogil:
    cdef Py_ssize_t code, feature, at, k = system.counts.k, d = system.d
    for code in range(1, k):
        for feature in range(d):
            at = code * d + feature
            means.whitened[at] = system.offsets[at] - system.offsets[feature]
            means.whitened[at] *= system.units.whitening[feature]
            means.separating[at] = means.whitened[at] * (system.units.scale[feature] == 0)
    divide_rows(means.whitened + d, k - 1, factor, d, False, n_threads)
    memcpy(means.weights, means.whitened, k * d * sizeof(double))
    divide_rows(means.weights + d, k - 1, factor, d, True, n_threads)
    for code in range(1, k):
        for feature in range(d):
            means.weights[code * d + feature] *= system.units.scale[feature]
    add_product(means.weights + d, k - 1, system.first, d, means.products + d, n_threads)
    if system.second != NULL:
        add_product(means.weights + d, k - 1, system.second, d, means.products + d, n_threads)
    cdef blas_int size = d, step = 1
    cdef double* gap = <double*>system.gap
    cdef double along
    for code in range(1, k if system.gap_weight else 0):
        along = system.gap_weight * ddot(&size, gap, &step, means.weights + code * d, &step)
        daxpy(&size, &along, gap, &step, means.products + code * d, &step)


cdef bint errs_seldom(
    const System* system, SolvedMeans means, const Pair* pairs, Py_ssize_t n_pairs, double amount,
    double used,
) noexcept nogil:
    """Whether the model cannot be beaten, provided that the sum of l h is at most `used`."""
    cdef Py_ssize_t index, d = system.d
    cdef double apart, own, error = 0
    cdef double share_left = 1 - (1 - amount) * used / system.counts.freedom
    if not share_left > 0:
        return False
    for index in range(n_pairs):
        apart = gap_product(means.separating, means.separating, pairs + index, d, 0, d)
        own = pair_error(
            gap_product(means.whitened, means.whitened, pairs + index, d, 0, d) - apart,
            gap_product(means.weights, means.products, pairs + index, d, 0, d) / system.divisor,
            apart, pairs[index].noise, used, 1 / share_left,
        )
        # A larger g moves an error toward a half, so it bounds only those below.
        error += pairs[index].share * (own if own < 0.5 else 1)
        if not cannot_gain(error, system.counts.n):
            return False
    return True


cdef double most_used(
    const System* system, Shape shape, double amount, const double* factor
) noexcept nogil:
    """No less than the sum of l h, which is (p - ridge x the inverse's trace) / (1 - amount)."""
    cdef Py_ssize_t row, d = system.d
    cdef double trace = 0
    if amount > 0.99:  # the formula would lose its digits, and p is a close bound
        return shape.p
    for row in range(d):  # the inverse's diagonal is at least 1 over the factor's, squared
        if system.units.scale[row] != 0:
            trace += 1 / (factor[row * d + row] * factor[row * d + row])
    return (shape.p - ridge_for(amount, shape.trace, shape.p) * trace) / (1 - amount)


cdef bint is_good_enough(
    const System* system, Shape shape, double amount, const double* factor, int n_threads
) noexcept nogil:
    cdef Py_ssize_t n_pairs = 0, size = system.counts.k * system.d
    cdef ScratchSpace space = counting()
    while laying_out(&space, True):
        means = SolvedMeans(
            take(&space, size), take(&space, size), take(&space, size), take(&space, size)
        )
        pairs = take_pairs(&space, &system.counts)
    if space.memory == NULL:
        return False
    solve_means(system, factor, means, n_threads)
    # It chooses none without memory.
    choose_pairs(&system.counts, means.whitened, means.whitened, system.d, pairs, &n_pairs)
    cdef double used = most_used(system, shape, amount, factor)
    cdef bint enough = n_pairs > 0 and errs_seldom(system, means, pairs, n_pairs, amount, used)
    free(space.memory)
    return enough

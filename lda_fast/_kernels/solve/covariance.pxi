# From a scatter matrix to Cholesky's factor of the standardised, shrunk covariance.
#
# A matrix with an eigenvalue at or below the smallest variance is singular, and is DECLINED.

cdef enum:
    MOST_MATRIX_PARTS = 128  # a part has every 128th row, so that a triangle's parts are alike

cdef struct MatrixPass:
    const System* system
    double* matrix
    double kept  # the share of each value that shrinking leaves
    double squares[MOST_MATRIX_PARTS]


cdef double standardise_row(const System* system, Py_ssize_t row, double* out) noexcept nogil:
    """Fill one row of the upper triangle; return the sum of its squares."""
    cdef Py_ssize_t column, d = system.d
    cdef const double* scale = system.units.scale
    # Kept apart from the scale, since for a faded class their product can overflow.
    cdef double reciprocal = 1 / system.divisor, own = scale[row]
    cdef double squares[4]
    memcpy(out + row, system.first + row * d + row, (d - row) * sizeof(double))
    if system.second != NULL:
        for column in range(row, d):
            out[column] += system.second[row * d + column]
    if system.gap_weight != 0:
        for column in range(row, d):
            out[column] += system.gap_weight * system.gap[row] * system.gap[column]
    for column in range(row, d):
        out[column] = out[column] * reciprocal * own * scale[column]
    memset(squares, 0, sizeof(squares))
    for column in range(row, d - 3, 4):  # four sums, which the compiler may not make itself
        squares[0] += out[column] * out[column]
        squares[1] += out[column + 1] * out[column + 1]
        squares[2] += out[column + 2] * out[column + 2]
        squares[3] += out[column + 3] * out[column + 3]
    for column in range(d - (d - row) % 4, d):
        squares[0] += out[column] * out[column]
    return squares[0] + squares[1] + squares[2] + squares[3]


cdef bint standardise_parts(void* argument, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef MatrixPass* work = <MatrixPass*>argument
    cdef Py_ssize_t part, row, d = work.system.d
    cdef double squares
    for part in range(start, stop):
        row, squares = part, 0
        while row < d:
            squares += 2 * standardise_row(work.system, row, work.matrix + row * d)
            squares -= work.matrix[row * d + row] * work.matrix[row * d + row]
            row += MOST_MATRIX_PARTS
        work.squares[part] = squares
    return True


cdef Shape standardise(const System* system, double* matrix, int n_threads) noexcept nogil:
    """Fill in the covariance in the system's units."""
    cdef Py_ssize_t part, row, d = system.d, n_parts = min(d, <Py_ssize_t>MOST_MATRIX_PARTS)
    cdef Shape shape = Shape(0, 0, 0)
    cdef MatrixPass work
    work.system, work.matrix = system, matrix
    share(standardise_parts, &work, n_parts, 1, 1, n_threads)
    for part in range(n_parts):
        shape.squares += work.squares[part]
    for row in range(d):
        shape.trace += matrix[row * d + row]
        shape.p += system.units.scale[row] != 0
    return shape


cdef bint shrink_rows(void* argument, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef MatrixPass* work = <MatrixPass*>argument
    cdef Py_ssize_t row, column, d = work.system.d
    cdef double kept = work.kept
    for row in range(start, stop):
        for column in range(row, d):
            work.matrix[row * d + column] *= kept
    return True


cdef double shrink(
    const System* system, Shape shape, double amount, double* matrix, int n_threads
) noexcept nogil:
    """Shrink a standardised matrix in place, and return the ridge.

    A feature with scale 0 stays out of the shrinkage, and gets a row of the identity.
    """
    cdef Py_ssize_t row, d = system.d
    cdef double ridge = ridge_for(amount, shape.trace, shape.p) if system.counts.spread else 1
    cdef MatrixPass work
    work.system, work.matrix, work.kept = system, matrix, 1 - amount
    if amount:
        share(shrink_rows, &work, d, 1, 16, n_threads)
    for row in range(d):
        matrix[row * d + row] += ridge if system.units.scale[row] != 0 else 1
    return ridge


cdef bint is_regular(double* matrix, Py_ssize_t size, int n_threads) noexcept nogil:
    """Whether every eigenvalue exceeds the smallest variance. It destroys the matrix."""
    cdef Py_ssize_t row
    for row in range(size):  # R - c I has a factor exactly when every eigenvalue of R is above c
        matrix[row * size + row] -= smallest_variance()
    return factorise_in_place(matrix, size, n_threads)


cdef Status shrink_and_factorise(
    const System* system, Shape shape, double amount, double* matrix, int n_threads
) noexcept nogil:
    """A standardised matrix, in place."""
    cdef double ridge = shrink(system, shape, amount, matrix, n_threads)
    if not factorise_in_place(matrix, system.d, n_threads):
        return DECLINED
    if ridge > smallest_variance():
        return DONE
    cdef Verdict verdict = compare_eigenvalues(matrix, system.d, smallest_variance(), n_threads)
    if verdict != UNKNOWN:
        return DONE if verdict == ABOVE else DECLINED
    shrink(system, standardise(system, matrix, n_threads), amount, matrix, n_threads)
    if not is_regular(matrix, system.d, n_threads):
        return DECLINED
    shrink(system, standardise(system, matrix, n_threads), amount, matrix, n_threads)
    return DONE if factorise_in_place(matrix, system.d, n_threads) else DECLINED


cdef bint may_have_low_rank(
    const System* system, Shape shape, const double* matrix, double* spare, int n_threads
) noexcept nogil:
    """False if the rank is surely above p / 2, at an eighth of a factorisation's cost."""
    cdef Py_ssize_t row, d = system.d, size = 0, ordinary = 0
    while size < d and 2 * ordinary <= shape.p:
        ordinary += system.units.scale[size] != 0
        size += 1
    for row in range(size):
        memcpy(spare + row * (size + 1), matrix + row * (d + 1), (size - row) * sizeof(double))
        spare[row * (size + 1)] += system.units.scale[row] == 0
    return not is_regular(spare, size, n_threads)


cdef Status choose_and_factorise(
    const System* system, Rule rule, Shape shape, double* matrix, double* spare, Shrunk* found,
    int n_threads,
) noexcept nogil:
    """For the rules OAS and AUTO, from a standardised matrix. `spare` is scratch of its size."""
    cdef Status status = DECLINED
    cdef double oas = oas_amount(shape, system.counts.freedom)
    cdef bint low_rank = system.counts.freedom < shape.p and may_have_low_rank(
        system, shape, matrix, spare, n_threads
    )
    if not low_rank:
        found.amount, status = oas, shrink_and_factorise(system, shape, oas, matrix, n_threads)
        if rule == OAS or status == DONE and is_good_enough(
            system, shape, oas, matrix, n_threads
        ):
            return status
    standardise(system, spare, n_threads)
    if amount_by_reduction(system, rule, shape, low_rank, spare, found) != DONE:
        return NO_MEMORY
    if not low_rank:
        if found.amount == oas:
            return status
        standardise(system, matrix, n_threads)
    return shrink_and_factorise(system, shape, found.amount, matrix, n_threads)


cdef Status factorise(
    const System* system, Choice shrinkage, double* matrix, Shrunk* found, int n_threads
) noexcept nogil:
    """Write the amount of shrinkage, and the factor U if it is regular."""
    cdef Shape shape = standardise(system, matrix, n_threads)
    shrinkage, found.rank = settled(shrinkage, system.counts.freedom, shape.p), 0
    if shrinkage.rule == GIVEN or not system.counts.spread:
        found.amount = shrinkage.value if system.counts.spread else 1
        return shrink_and_factorise(system, shape, found.amount, matrix, n_threads)
    cdef double* spare = <double*>malloc(system.d * system.d * sizeof(double))
    if spare == NULL:
        return NO_MEMORY
    cdef Status status = choose_and_factorise(
        system, shrinkage.rule, shape, matrix, spare, found, n_threads
    )
    free(spare)
    return status

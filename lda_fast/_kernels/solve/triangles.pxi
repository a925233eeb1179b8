# Cholesky's factorisation and triangular solves, in blocks that the pool's threads share.
#
# Both take one step for each block on the diagonal. A step subtracts that block's part from the
# blocks that remain, each by one BLAS call. The shape alone fixes the calls and the order in which
# a block receives them, so the results are the same on any number of threads.
#
# This file speaks of matrices as LAPACK sees them: S = L L', and each of our rows is a column.
# `n_threads` comes from `threads_for`, or is 1. BLAS must be held to one thread.

cdef double ONE = 1, MINUS_ONE = -1
cdef blas_int ADJACENT = 1

cdef struct Interval:
    Py_ssize_t start
    blas_int size

cdef struct BlockStep:
    double* factor
    blas_int d
    Py_ssize_t n_blocks
    Py_ssize_t done     # how many blocks of the diagonal have been dealt with
    # For a solve:
    double* columns
    Py_ssize_t n_columns, n_groups
    bint transposed


cdef inline Interval block_at(const BlockStep* step, Py_ssize_t index) noexcept nogil:
    cdef Py_ssize_t start = index * CHOLESKY_BLOCK
    return Interval(start, min(<Py_ssize_t>CHOLESKY_BLOCK, step.d - start))


cdef inline double* at(BlockStep* step, Interval down, Interval across) noexcept nogil:
    return step.factor + across.start * step.d + down.start


cdef bint factorise_block(BlockStep* step, Interval own) noexcept nogil:
    cdef blas_int info = 0
    dpotrf("L", &own.size, at(step, own, own), &step.d, &info)
    return info == 0


cdef bint divide_blocks(void* argument, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Finish the blocks under the last one that was factorised."""
    cdef BlockStep* step = <BlockStep*>argument
    cdef Interval down, known = block_at(step, step.done - 1)
    cdef Py_ssize_t index
    for index in range(start, stop):
        down = block_at(step, step.done + index)
        dtrsm(
            "R", "L", "T", "N", &down.size, &known.size, &ONE, at(step, known, known), &step.d,
            at(step, down, known), &step.d,
        )
    return True


cdef bint update_blocks(void* argument, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Subtract the last finished blocks' part from the triangle that remains, row by row."""
    cdef BlockStep* step = <BlockStep*>argument
    cdef Interval down, across, known = block_at(step, step.done - 1)
    cdef Py_ssize_t index, row = 0, column = start
    for index in range(start, stop):
        while column > row:
            row, column = row + 1, column - row - 1
        down, across = block_at(step, step.done + row), block_at(step, step.done + column)
        if column < row:
            dgemm(
                "N", "T", &down.size, &across.size, &known.size, &MINUS_ONE, at(step, down, known),
                &step.d, at(step, across, known), &step.d, &ONE, at(step, down, across), &step.d,
            )
        else:
            dsyrk(
                "L", "N", &down.size, &known.size, &MINUS_ONE, at(step, down, known), &step.d,
                &ONE, at(step, down, down), &step.d,
            )
        # The first block is now complete, and the other threads need not wait while it is done.
        if index == 0 and not factorise_block(step, down):
            return False
        column += 1
    return True


cdef bint factorise_in_place(double* matrix, Py_ssize_t d, int n_threads) noexcept nogil:
    """Replace a matrix by Cholesky's factor. False if it is not positive definite."""
    cdef BlockStep step
    cdef Py_ssize_t n_left
    step.factor, step.d, step.n_blocks = matrix, d, parts_of(d, CHOLESKY_BLOCK)
    if not factorise_block(&step, block_at(&step, 0)):
        return False
    for n_left in range(step.n_blocks - 1, 0, -1):
        step.done = step.n_blocks - n_left
        share(divide_blocks, &step, n_left, 1, 1, n_threads)
        if not share(update_blocks, &step, n_left * (n_left + 1) // 2, 1, 1, n_threads):
            return False
    return True


cdef inline char operation_of(const BlockStep* step) noexcept nogil:
    return b"T" if step.transposed else b"N"


cdef void subtract_solved(
    BlockStep* step, Interval group, Interval own, Interval solved
) noexcept nogil:
    """Take from one interval of some columns what another, which is solved, accounts for."""
    cdef double* columns = step.columns + group.start * step.d
    cdef Interval down = solved if step.transposed else own
    cdef Interval across = own if step.transposed else solved
    cdef char operation = operation_of(step)
    if group.size == 1:
        dgemv(
            &operation, &down.size, &across.size, &MINUS_ONE, at(step, down, across), &step.d,
            columns + solved.start, &ADJACENT, &ONE, columns + own.start, &ADJACENT,
        )
    else:
        dgemm(
            &operation, "N", &own.size, &group.size, &solved.size, &MINUS_ONE,
            at(step, down, across), &step.d, columns + solved.start, &step.d, &ONE,
            columns + own.start, &step.d,
        )


cdef void solve_interval(BlockStep* step, Interval group, Interval own) noexcept nogil:
    """Divide one interval of some columns by its triangle."""
    cdef double* columns = step.columns + group.start * step.d + own.start
    cdef char operation = operation_of(step)
    if group.size == 1:  # dtrsm would first copy the whole triangle
        dtrsv("L", &operation, "N", &own.size, at(step, own, own), &step.d, columns, &ADJACENT)
    else:
        dtrsm(
            "L", "L", &operation, "N", &own.size, &group.size, &ONE, at(step, own, own), &step.d,
            columns, &step.d,
        )


cdef inline Interval block_in_turn(const BlockStep* step, Py_ssize_t turn) noexcept nogil:
    return block_at(step, step.n_blocks - 1 - turn if step.transposed else turn)


cdef bint solve_blocks(void* argument, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Update the blocks that remain in each group of columns, and solve the first of them."""
    cdef BlockStep* step = <BlockStep*>argument
    cdef Py_ssize_t index, part, turn, n_left = step.n_blocks - step.done if step.done else 1
    cdef Interval own, group
    for index in range(start, stop):
        part, turn = index // n_left, step.done + index % n_left
        group.start = step.n_columns * part // step.n_groups
        group.size = step.n_columns * (part + 1) // step.n_groups - group.start
        own = block_in_turn(step, turn)
        if step.done:
            subtract_solved(step, group, own, block_in_turn(step, step.done - 1))
        if turn == step.done:
            solve_interval(step, group, own)
    return True


cdef void divide_rows(
    double* rows, Py_ssize_t n_rows, const double* factor, Py_ssize_t d, bint transposed,
    int n_threads=1,
) noexcept nogil:
    """rows <- rows U^-1, or rows U^-T, where U = L' is the factor in C order."""
    cdef BlockStep step
    cdef Py_ssize_t done
    step.factor, step.d, step.n_blocks = <double*>factor, d, parts_of(d, CHOLESKY_BLOCK)
    step.columns, step.n_columns, step.n_groups = rows, n_rows, parts_of(n_rows, CHOLESKY_BLOCK)
    step.transposed = transposed
    for done in range(step.n_blocks if n_rows else 0):
        step.done = done
        share(
            solve_blocks, &step, step.n_groups * (step.n_blocks - done if done else 1), 1, 1,
            n_threads,
        )


# ---- Tells from Cholesky's factor L whether a matrix has an eigenvalue at or below a bound c.
#
# A scrambled vector is divided by L and L' in turn, and multiplied by sqrt(c) each time. Its part
# along an eigenvector with eigenvalue l then changes by sqrt(c / l) a step. So the vector can grow
# only if some l is at most c. And it can vanish only if every l is above c, or if it began with no
# part along that eigenvector. For entries uniform in (-1, 1), a part under e has a chance under
# 1.5 e, whatever the eigenvector. A well-conditioned matrix takes four steps.

cdef double VANISHED = 1e-12

cdef enum:
    MOST_STEPS = 24  # enough where the smallest eigenvalue is 15 times the bound


cdef enum Verdict:
    ABOVE       # every eigenvalue is above the bound
    NOT_ABOVE
    UNKNOWN     # the smallest is too near the bound to tell in a few steps


cdef inline double scrambled(uint64_t index) noexcept nogil:
    """A number in (-1, 1) that looks random, by the hash function of SplitMix64."""
    cdef uint64_t bits = (index + 1) * 0x9E3779B97F4A7C15ULL
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return <int64_t>(bits ^ (bits >> 31)) / 2.0 ** 63


cdef double scale_and_measure(double* vector, Py_ssize_t d, double factor) noexcept nogil:
    cdef Py_ssize_t index
    cdef double squares = 0
    for index in range(d):
        vector[index] *= factor
        squares += vector[index] * vector[index]
    return sqrt(squares)


cdef Verdict compare_eigenvalues(
    const double* factor, Py_ssize_t d, double bound, int n_threads
) noexcept nogil:
    cdef double* vector = <double*>malloc(d * sizeof(double))
    if vector == NULL:
        return UNKNOWN
    cdef Py_ssize_t index, step
    for index in range(d):
        vector[index] = scrambled(index)
    cdef double before, length = scale_and_measure(vector, d, 1)
    cdef Verdict verdict = UNKNOWN
    for step in range(MOST_STEPS):
        divide_rows(vector, 1, factor, d, step % 2, n_threads)
        before, length = length, scale_and_measure(vector, d, sqrt(bound))
        if length < VANISHED or not length < before:
            verdict = ABOVE if length < VANISHED else NOT_ABOVE
            break
    free(vector)
    return verdict

# The two sums behind Ledoit and Wolf's amount of shrinkage, which the drop-ins call "auto".

cdef enum:
    PARTIAL_SUMS = 8            # the compiler may not reorder one sum, but puts these in vectors

cdef struct FourthPowers:
    const Kernels* kernels
    const Source* source
    Selection rows
    const double* shift
    const double* remainder
    const double* scale
    Py_ssize_t rows_a_part
    double* sums                # one a part, so that threads do not change the order of addition


cdef inline double squared_length(
    const double* values, const double* shift, const double* remainder, const double* scale,
    Py_ssize_t count,
) noexcept nogil:
    """|(values - shift - remainder) scale|^2. Without a shift there is no remainder either."""
    cdef double[PARTIAL_SUMS] sums = [0, 0, 0, 0, 0, 0, 0, 0]
    cdef Py_ssize_t lane, at, first = 0
    cdef double value, total = 0
    while first + PARTIAL_SUMS <= count:
        for lane in range(PARTIAL_SUMS):
            at = first + lane
            value = values[at] if shift == NULL else values[at] - shift[at] - remainder[at]
            value *= scale[at]
            sums[lane] += value * value
        first += PARTIAL_SUMS
    for at in range(first, count):
        value = values[at] if shift == NULL else values[at] - shift[at] - remainder[at]
        value *= scale[at]
        total += value * value
    for lane in range(PARTIAL_SUMS):
        total += sums[lane]
    return total


cdef bint sum_parts(void* argument, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef const FourthPowers* job = <FourthPowers*>argument
    cdef Py_ssize_t part, row, end, d = job.source.n_features
    cdef Py_ssize_t pitch = padded(d)
    # Columns are read a cache line at a time.
    cdef Py_ssize_t most = min(max(FOURTH_POWER_VALUES // pitch, 8), <Py_ssize_t>MOST_COPIED_ROWS)
    cdef double* copies = <double*>calloc((1 + most) * pitch, sizeof(double))
    if copies == NULL:
        return False
    cdef Selection rows = job.rows
    cdef double length, total
    for part in range(start, stop):
        rows.start, total = part * job.rows_a_part, 0
        end = min(rows.start + job.rows_a_part, job.rows.count)
        while rows.start < end:
            rows.count = min(most, end - rows.start)
            job.kernels.copy_rows(job.source, rows, 0, d, copies + pitch, pitch)
            for row in range(1, rows.count + 1):
                length = squared_length(
                    copies + row * pitch, job.shift, job.remainder, job.scale, d
                )
                total += length * length
            rows.start += most
        job.sums[part] = total
    free(copies)
    return True


def sum_fourth_powers(
    Rows rows not None, chosen, cnp.ndarray shift not None, cnp.ndarray remainder not None,
    cnp.ndarray scale not None, table, Py_ssize_t n_threads,
):
    if rows.source.layout == SPARSE or rows.n_features < 1:
        raise ValueError("fourth powers need dense rows")
    cdef Py_ssize_t d = rows.n_features
    cdef FourthPowers job = FourthPowers(
        kernels_of(table), &rows.source, selection_of(chosen, rows.n_rows), doubles_of(shift, d),
        doubles_of(remainder, d), doubles_of(scale, d),
        8 * parts_of(FOURTH_POWERS_A_PART, 8 * d), NULL,
    )
    cdef Py_ssize_t n_parts = parts_of(job.rows.count, job.rows_a_part)
    sums = zeros(n_parts)
    job.sums = doubles_of(sums, n_parts)
    cdef int threads = threads_for(job.rows.count * d * FOURTH_POWER_SECONDS, n_threads, False)
    with nogil:
        done = share(sum_parts, &job, n_parts, 1, 1, threads)
    check_memory(done, "the scatter kernel")
    return float(sums.sum())


def sum_scaled_squares(cnp.ndarray upper not None, cnp.ndarray scale not None):
    cdef Py_ssize_t row, d = len(scale)
    cdef const double* matrix = doubles_of(upper, d * d)
    cdef const double* scales = doubles_of(scale, d)
    cdef double diagonal, squares, total = 0
    with nogil:
        for row in range(d):
            diagonal = matrix[row * d + row] * scales[row]
            squares = squared_length(matrix + row * d + row, NULL, NULL, scales + row, d - row)
            total += (2 * squares - diagonal * diagonal) * scales[row] * scales[row]
    return total

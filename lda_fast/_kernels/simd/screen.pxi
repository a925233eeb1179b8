# Screening: bound every class's score from rounded rows and weights, and list the classes that
# could be among a row's best. ../score/screen.pxi derives the bounds, and scores those in full.

cdef enum:
    SCREEN_ROWS = INTEGER_VECTORS * LANES


cdef void drop_beaten(const ScreenJob* job, Py_ssize_t row) noexcept nogil:
    cdef Candidate* candidates = job.candidates + row * job.room
    cdef Py_ssize_t place, kept = 0
    for place in range(job.counts[row]):
        candidates[kept] = candidates[place]
        kept += candidates[place].most > job.thresholds[row]
    job.counts[row] = kept


cdef void add_candidate(
    const ScreenJob* job, Py_ssize_t row, Py_ssize_t index, real most, real least
) noexcept nogil:
    """For a class whose score lies between `least` and `most`, which is above the threshold."""
    cdef float* floors = job.floors + row * job.n_top
    cdef Py_ssize_t place = 0
    if least > floors[0]:
        while place + 1 < job.n_top and floors[place + 1] < least:
            floors[place] = floors[place + 1]
            place += 1
        floors[place] = least
        job.thresholds[row] = floors[0]
    job.candidates[row * job.room + job.counts[row]] = Candidate(index, most)
    job.counts[row] += 1
    if job.counts[row] == job.room:
        drop_beaten(job, row)
        if 2 * job.counts[row] > job.room:  # give up on this row
            job.counts[row], job.thresholds[row] = 0, INFINITY


cdef void add_candidates(
    const ScreenJob* job, Py_ssize_t first_row, Py_ssize_t index, vec most, vec error
) noexcept nogil:
    cdef real uppers[LANES]
    cdef real lowers[LANES]
    cdef Py_ssize_t lane
    store(uppers, most)
    store(lowers, most - splat(2) * (error + load(<real*>job.slacks + first_row)))
    for lane in range(LANES):
        if uppers[lane] > job.thresholds[first_row + lane]:
            add_candidate(job, first_row + lane, index, uppers[lane], lowers[lane])


cdef void multiply_rounded(
    const whole* rows, const whole* weights, Py_ssize_t depth, Py_ssize_t n_groups, whole* out
) noexcept nogil:
    """A tile of rows times some groups of classes. `out` gets SCREEN_ROWS sums for each class."""
    cdef bits sums[INTEGER_SCALARS * INTEGER_VECTORS]
    cdef Py_ssize_t group
    cdef int place
    for group in range(n_groups):
        sum_packed_products(
            sums, PackedOperand(rows, SCREEN_ROWS, LANES, INTEGER_VECTORS),
            PackedOperand(
                weights + group * depth * INTEGER_SCALARS, INTEGER_SCALARS, 1, INTEGER_SCALARS
            ),
            depth, BYTES if HAS_BYTES else WORDS,
        )
        for place in range(INTEGER_SCALARS * INTEGER_VECTORS):
            store_bits(out + place * LANES, sums[place])
        out += INTEGER_SCALARS * SCREEN_ROWS


cdef void compare_bounds(
    const ScreenJob* job, Py_ssize_t row, Py_ssize_t first, Py_ssize_t count, const whole* sums
) noexcept nogil:
    """For one vector of rows, and `count` classes from `first` on."""
    cdef vec unit = load(<real*>job.units + row), threshold = load(<real*>job.thresholds + row)
    cdef vec row_length = load(<real*>job.lengths + row), row_error = load(<real*>job.errors + row)
    cdef vec product, error, most
    cdef const RoundedClass* rounded
    cdef Py_ssize_t place
    for place in range(count):
        rounded = &job.classes[first + place]
        product = nearest_real(
            load_bits(sums + place * SCREEN_ROWS) - splat_bits(BYTE_BIAS * rounded.total)
        )
        error = multiply_add(row_error, splat(rounded.length), row_length * splat(rounded.error))
        most = multiply_add(product * splat(rounded.unit), unit, splat(rounded.bias) + error)
        if lanes_above(most, threshold):
            add_candidates(job, row, first + place, most, error)
            threshold = load(<real*>job.thresholds + row)


cdef void screen(const ScreenJob* job) noexcept nogil:
    cdef whole sums[SCREEN_CHUNK * SCREEN_ROWS]
    cdef Py_ssize_t tile, row, count, first = 0, depth = job.depth
    while first < job.n_classes:
        count = min(<Py_ssize_t>SCREEN_CHUNK, job.n_classes - first)
        for tile in range(round_up(job.n_rows, SCREEN_ROWS) // SCREEN_ROWS):
            multiply_rounded(
                job.rows + tile * depth * SCREEN_ROWS, job.weights + first * depth, depth,
                round_up(count, INTEGER_SCALARS) // INTEGER_SCALARS, sums,
            )
            for row in range(INTEGER_VECTORS):
                compare_bounds(
                    job, tile * SCREEN_ROWS + row * LANES, first, count, sums + row * LANES
                )
        first += count
    for row in range(job.n_rows):
        drop_beaten(job, row)

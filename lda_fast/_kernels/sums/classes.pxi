# Counting and sorting rows by class.

# ---- Each class's total weight and heaviest row, counted in parts that depend on the shape alone.

cdef enum:
    MOST_TALLIED_PARTS = 64
    SPARE_TALLIES = 2           # unused, which keep two parts off one cache line

cdef struct Tally:
    double weight
    double peak
    double squares              # divided by the peak, since they themselves may underflow
    Py_ssize_t n_whole
    Py_ssize_t n_counted
    Py_ssize_t heaviest

cdef struct ClassTallies:
    const LabelledRows* batch
    Py_ssize_t n_parts
    Tally* tallies              # (n_parts, n_classes + SPARE_TALLIES)


cdef inline Py_ssize_t row_in(Selection rows, Py_ssize_t position) noexcept nogil:
    return rows.start + position if rows.order == NULL else rows.order[rows.start + position]


cdef inline Selection part_in(Selection rows, Py_ssize_t part, Py_ssize_t n_parts) noexcept nogil:
    """One of that many nearly equal parts."""
    cdef Py_ssize_t first = rows.count * part // n_parts
    return Selection(rows.order, rows.start + first, rows.count * (part + 1) // n_parts - first)


cdef void tally_unweighted(Tally* tallies, Selection rows, const int* codes) noexcept nogil:
    cdef Py_ssize_t position, row
    cdef Tally* tally
    for position in range(rows.count - 1, -1, -1):  # so that the first row is written last
        row = row_in(rows, position)
        tally = tallies if codes == NULL else tallies + codes[row]
        tally.n_counted += 1
        tally.heaviest = row


cdef void tally_weighted(
    Tally* tallies, Selection rows, const int* codes, const double* weights
) noexcept nogil:
    cdef Py_ssize_t position, row
    cdef Tally* tally
    cdef double weight
    for position in range(rows.count):
        row = row_in(rows, position)
        tally, weight = tallies if codes == NULL else tallies + codes[row], weights[row]
        if weight > tally.peak:
            tally.squares *= tally.peak / weight
            tally.peak, tally.heaviest = weight, row
        if weight > 0:
            tally.weight += weight
            tally.squares += weight * (weight / tally.peak)
            tally.n_counted += 1
            tally.n_whole += weight >= 1


cdef bint tally_parts(void* argument, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef const ClassTallies* job = <ClassTallies*>argument
    cdef const LabelledRows* batch = job.batch
    cdef Py_ssize_t part, code
    cdef Selection rows
    cdef Tally* tallies
    for part in range(start, stop):
        rows = part_in(batch.rows, part, job.n_parts)
        tallies = job.tallies + part * (batch.n_classes + SPARE_TALLIES)
        if batch.weights != NULL:
            tally_weighted(tallies, rows, batch.codes, batch.weights)
            continue
        tally_unweighted(tallies, rows, batch.codes)
        for code in range(batch.n_classes):
            tallies[code].n_whole = tallies[code].n_counted
            tallies[code].weight = tallies[code].squares = tallies[code].n_counted
            tallies[code].peak = tallies[code].n_counted > 0
    return True


cdef void add_tally(Tally* total, const Tally* later) noexcept nogil:
    if later.peak > total.peak:
        total.squares *= total.peak / later.peak
        total.peak, total.heaviest = later.peak, later.heaviest
    if later.peak > 0:
        total.weight += later.weight
        total.squares += later.squares * (later.peak / total.peak)
        total.n_counted += later.n_counted
        total.n_whole += later.n_whole


cdef bint count_classes(const LabelledRows* batch, ClassCounts* out, int n_threads) noexcept nogil:
    """For at least one row. Returns False without memory."""
    cdef Py_ssize_t code, part, k = batch.n_classes
    cdef Py_ssize_t part_rows = max(FEWEST_COUNTED_ROWS, COUNTED_ROWS_A_CLASS * k)
    cdef Py_ssize_t n_parts = parts_of(batch.rows.count, part_rows)
    cdef ClassTallies job = ClassTallies(batch, min(n_parts, <Py_ssize_t>MOST_TALLIED_PARTS), NULL)
    job.tallies = <Tally*>calloc(job.n_parts * (k + SPARE_TALLIES), sizeof(Tally))
    if job.tallies == NULL:
        return False
    share(tally_parts, &job, job.n_parts, 1, 1, n_threads)
    cdef Tally* total
    out.n_counted = 0
    for code in range(k):
        total = job.tallies + code
        for part in range(1, job.n_parts):
            add_tally(total, total + part * (k + SPARE_TALLIES))
        out.counts[code], out.whole_rows[code] = total.weight, total.n_whole
        out.typical_weights[code] = total.squares / total.weight * total.peak if total.peak else 0
        out.heaviest[code] = total.heaviest if total.peak else row_in(batch.rows, 0)
        out.n_counted += total.n_counted
    free(job.tallies)
    return True


# ---- A counting sort of rows by class. Each thread counts, and then places, one part of them.

cdef enum:
    SPARE_COUNTS = 8            # unused, which keep two parts off one cache line

cdef struct ClassSort:
    const LabelledRows* batch
    Py_ssize_t n_parts
    Py_ssize_t* places          # for each part and class: a count, then where the next row goes
    Py_ssize_t* order           # NULL while counting


cdef bint pass_over_parts(void* argument, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef ClassSort job = (<ClassSort*>argument)[0]
    cdef const int* codes = job.batch.codes
    cdef Py_ssize_t part, position, row, place
    cdef Py_ssize_t* places
    cdef Selection rows
    for part in range(start, stop):
        rows = part_in(job.batch.rows, part, job.n_parts)
        places = job.places + part * (job.batch.n_classes + SPARE_COUNTS)
        for position in range(rows.count):
            row = row_in(rows, position)
            place = places[codes[row]]
            places[codes[row]] = place + 1
            if job.order != NULL:
                job.order[place] = row
    return True


cdef bint sort_by_class(
    const LabelledRows* batch, Py_ssize_t* order, Py_ssize_t* bounds, int n_threads
) noexcept nogil:
    """Class c's rows go to order[bounds[c]:bounds[c + 1]], in the order in which they came.

    The batch needs codes. Returns False without memory.
    """
    cdef Py_ssize_t code, part, at, place = 0, k = batch.n_classes
    cdef Py_ssize_t part_rows = max(FEWEST_SORTED_ROWS, SORTED_ROWS_A_CLASS * k)
    cdef Py_ssize_t n_parts = parts_of(batch.rows.count, part_rows)
    cdef ClassSort job = ClassSort(batch, min(n_parts, <Py_ssize_t>n_threads), NULL, NULL)
    job.places = <Py_ssize_t*>calloc(job.n_parts * (k + SPARE_COUNTS), sizeof(Py_ssize_t))
    if job.places == NULL:
        return False
    share(pass_over_parts, &job, job.n_parts, 1, 1, n_threads)
    for code in range(k):
        bounds[code] = place
        for part in range(job.n_parts):
            at = part * (k + SPARE_COUNTS) + code
            job.places[at], place = place, place + job.places[at]
    bounds[k], job.order = place, order
    share(pass_over_parts, &job, job.n_parts, 1, 1, n_threads)
    free(job.places)
    return True

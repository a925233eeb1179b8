# Adding one set of sums to another, by Chan's formula: for one model, or for each of a stack.

cdef struct StackMerging:
    void* sums
    void* added
    const Py_ssize_t* places    # of the added classes among those of the sums
    Py_ssize_t first
    Resources resources


cdef bint add_class(
    Sums* sums, Py_ssize_t place, const Sums* added, Py_ssize_t code, Py_ssize_t d, double* gap
) noexcept nogil:
    """Returns whether both had rows. If so, `gap` gets the row whose square the scatter gains."""
    cdef double earlier = sums.classes.counts[place], later = added.classes.counts[code]
    cdef double* shift = sums.shift + place * d
    cdef double* remainder = sums.remainder + place * d
    cdef const double* other_shift = added.shift + code * d
    cdef const double* other_remainder = added.remainder + code * d
    cdef bint both = earlier > 0 and later > 0
    cdef Py_ssize_t feature
    sums.classes.counts[place] += later
    sums.classes.whole_rows[place] += added.classes.whole_rows[code]
    if later > 0:
        sums.classes.typical_weights[place] += later / (earlier + later) * (
            added.classes.typical_weights[code] - sums.classes.typical_weights[place]
        )
    for feature in range(d if both else 0):
        gap[feature] = other_shift[feature] - shift[feature]
        gap[feature] += other_remainder[feature] - remainder[feature]
    # Step from the heavier side, and move the shift along, so that the remainder stays small.
    if later > earlier:
        memcpy(shift, other_shift, d * sizeof(double))
        memcpy(remainder, other_remainder, d * sizeof(double))
    cdef double step = (-earlier if later > earlier else later) / (earlier + later)
    cdef double length = sqrt(earlier * (later / (earlier + later)))
    for feature in range(d if both else 0):
        remainder[feature] += gap[feature] * step
        gap[feature] *= length
    move_shifts_to_means(shift, remainder, d if both else 0)
    return both


def add_classes(moments, added, places):
    cdef Py_ssize_t code, n_gaps = 0, k = len(places), d = moments.shift.shape[1]
    cdef Sums sums = read_classes(moments, len(moments.counts), d)
    cdef Sums other = read_classes(added, k, d)
    cdef const Py_ssize_t* place = places_of(places, (len(moments.counts),))
    gaps = zero_matrix(k, d)
    cdef double* gap = doubles_of(gaps, k * d)
    with nogil:
        for code in range(k):
            n_gaps += add_class(&sums, place[code], &other, code, d, gap + n_gaps * d)
    return gaps[:n_gaps]


cdef Status add_model(const void* argument, Py_ssize_t job, JobRange own) noexcept nogil:
    cdef const StackMerging* call = <StackMerging*>argument
    cdef Py_ssize_t code, row, column, n_gaps = 0, model = call.first + job
    cdef Py_ssize_t k = (<StackedSums>call.added).k, d = (<StackedSums>call.added).d
    cdef Sums sums = (<StackedSums>call.sums).sums_at(model)
    cdef Sums added = (<StackedSums>call.added).sums_at(model)
    cdef double* gaps = take(&own.space, k * d)
    cdef double* n_rows = (<StackedSums>call.sums).n_rows
    n_rows[model] += (<StackedSums>call.added).n_rows[model]
    for code in range(k):
        n_gaps += add_class(&sums, call.places[code], &added, code, d, gaps + n_gaps * d)
    for row in range(d):
        for column in range(row, d):
            sums.scatter[row * d + column] += added.scatter[row * d + column]
    return add_offsets(sums.scatter, ClassOffsets(n_gaps, d, NULL, gaps), 1, &call.resources)


def add_models(
    StackedSums sums not None, StackedSums added not None, places, models, double seconds,
    Py_ssize_t most_threads, tables,
):
    cdef Py_ssize_t first = models.start, count = len(models)
    if not (
        (sums.size, sums.d, len(places)) == (added.size, added.d, added.k)
        and 0 <= first <= sums.size - count
    ):
        raise ValueError("the two stacks of sums do not fit together")
    cdef StackMerging call = StackMerging(
        <void*>sums, <void*>added, places_of(places, (sums.k,)), first, resources_of(tables, None)
    )
    run_jobs(
        add_model, &call, count, added.k * added.d * sizeof(double),
        threads_for(seconds, most_threads, False), "the scatter kernel",
    )

# From labelled rows to counts, class means and centred scatter, without the GIL.
#
# Products are summed about a shift for each class, and then corrected to its mean.

cdef enum:
    # A shift this many variances from its class's mean has cost as many times the rounding error.
    FAR_SHIFT = 1000
    JUDGED_FEATURES = 256       # at a time, with their sums on the stack

cdef struct BatchSumming:
    const LabelledRows* batch
    Sums* sums
    const Resources* resources


cdef bint share_classes(Task task, BatchSumming* job, Py_ssize_t values_a_class) noexcept nogil:
    cdef Py_ssize_t unit = parts_of(MEAN_VALUES_A_SHARE, values_a_class)
    return share(task, job, job.batch.n_classes, unit, unit, job.resources.n_threads)


cdef bint take_shifts(void* argument, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """A row of its own leaves a class's constant columns exactly zero. The heaviest is safest."""
    cdef const BatchSumming* job = <BatchSumming*>argument
    cdef Py_ssize_t index, d = job.batch.source.n_features
    cdef Py_ssize_t pitch = padded(d)
    cdef Py_ssize_t most = min(stop - start, parts_of(MEAN_VALUES_A_SHARE, d), MOST_COPIED_ROWS)
    cdef double* copies = <double*>calloc((1 + most) * pitch, sizeof(double))
    if copies == NULL:
        return False
    cdef Selection rows = Selection(job.sums.classes.heaviest, start, 0)
    while rows.start < stop:
        rows.count = min(most, stop - rows.start)
        job.resources.float64.copy_rows(job.batch.source, rows, 0, d, copies + pitch, pitch)
        for index in range(rows.count):
            memcpy(
                job.sums.shift + (rows.start + index) * d, copies + (1 + index) * pitch,
                d * sizeof(double),
            )
        rows.start += most
    free(copies)
    return True


cdef bint divide_sums(void* argument, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Returns whether they are finite: whatever is not, in any row, reaches its class's sums."""
    cdef const BatchSumming* job = <BatchSumming*>argument
    cdef Py_ssize_t code, feature, d = job.batch.source.n_features
    cdef double count
    cdef double* remainder
    cdef bint finite = True
    for code in range(start, stop):
        count, remainder = job.sums.classes.counts[code] or 1, job.sums.remainder + code * d
        for feature in range(d):
            remainder[feature] /= count
        for feature in range(d):
            finite &= isfinite(remainder[feature]) != 0
    return finite


cdef bint correct_classes(void* argument, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef const BatchSumming* job = <BatchSumming*>argument
    cdef Py_ssize_t code, d = job.batch.source.n_features
    cdef ClassOffsets own
    for code in range(start, stop):
        own = ClassOffsets(1, d, job.sums.classes.counts + code, job.sums.remainder + code * d)
        add_offsets_in_turn(job.sums.scatter + code * d * d, own, -1)
    return True


cdef Status correct_pooled(const BatchSumming* job) noexcept nogil:
    cdef Py_ssize_t k = job.batch.n_classes, d = job.batch.source.n_features
    cdef ClassOffsets offsets = ClassOffsets(k, d, job.sums.classes.counts, job.sums.remainder)
    cdef Resources silent = job.resources[0]
    silent.report = NULL
    if k * d * d < 64 * MEAN_VALUES_A_SHARE:
        silent.n_threads = 1
    return add_offsets_by_tiles(job.sums.scatter, offsets, -1, &silent)


cdef Status sum_about_shifts(BatchSumming* job, const Resources* resources) noexcept nogil:
    cdef Sums* sums = job.sums
    cdef Py_ssize_t d = job.batch.source.n_features
    memset(sums.remainder, 0, job.batch.n_classes * d * sizeof(double))
    cdef Products products = Products(
        job.batch[0], sums.shift, sums.per_class, 1, sums.scatter, sums.remainder
    )
    cdef Status status = add_products(&products, resources)
    if status != DONE:
        return status
    if not share_classes(divide_sums, job, d):
        return NOT_FINITE
    if not sums.per_class:
        return correct_pooled(job)
    share_classes(correct_classes, job, d * d)
    return DONE


cdef bint shifts_were_far(const BatchSumming* job) noexcept nogil:
    cdef const Sums* sums = job.sums
    cdef Py_ssize_t code, feature, first = 0, k = job.batch.n_classes
    cdef Py_ssize_t count, d = job.batch.source.n_features
    if job.batch.rows.count <= FAR_SHIFT or value_bytes(job.batch) == 1:
        return False
    cdef double gap
    cdef double lost[JUDGED_FEATURES]
    while first < d:
        count = min(d - first, <Py_ssize_t>JUDGED_FEATURES)
        memset(lost, 0, sizeof(lost))
        for code in range(k):
            for feature in range(count):
                gap = sums.remainder[code * d + first + feature]
                lost[feature] += sums.classes.counts[code] * gap * gap
        for code in range(k if sums.per_class else 1):
            for feature in range(count):
                lost[feature] -= (
                    <int>FAR_SHIFT * sums.scatter[code * d * d + (first + feature) * (d + 1)]
                )
        for feature in range(count):
            if lost[feature] > 0:
                return True
        first += count
    return False


cdef bint round_means(void* argument, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef const BatchSumming* job = <BatchSumming*>argument
    cdef Py_ssize_t d = job.batch.source.n_features
    move_shifts_to_means(
        job.sums.shift + start * d, job.sums.remainder + start * d, (stop - start) * d
    )
    return True


cdef bint report_no_rows(void* argument, Py_ssize_t _n_rows) noexcept nogil:
    cdef const Resources* resources = <Resources*>argument
    return resources.report(resources.listener, 0)


cdef Status sum_again(BatchSumming* job) noexcept nogil:
    """About the means, or for integers the whole numbers nearest to them."""
    cdef Sums* sums = job.sums
    cdef Py_ssize_t at, k = job.batch.n_classes, d = job.batch.source.n_features
    cdef bint exact = value_bytes(job.batch) <= 2
    for at in range(k * d):
        sums.shift[at] += rint(sums.remainder[at]) if exact else sums.remainder[at]
    memset(sums.scatter, 0, (k if sums.per_class else 1) * d * d * sizeof(double))
    cdef Resources resources = job.resources[0]
    if resources.report != NULL:
        resources.report, resources.listener = report_no_rows, <void*>job.resources
    return sum_about_shifts(job, &resources)


cdef Status sum_batch(
    const LabelledRows* batch, Sums* sums, const Resources* resources
) noexcept nogil:
    """For at least one row. Returns DONE, NO_MEMORY, INTERRUPTED, or NOT_FINITE for a value."""
    cdef BatchSumming job = BatchSumming(batch, sums, resources)
    cdef Py_ssize_t d = batch.source.n_features
    if not (
        count_classes(batch, &sums.classes, resources.n_threads)
        and share_classes(take_shifts, &job, d)
    ):
        return NO_MEMORY
    cdef Status status = sum_about_shifts(&job, resources)
    if status == DONE and shifts_were_far(&job):
        status = sum_again(&job)
    share_classes(round_means, &job, d)
    return status


cdef Status sum_model(
    const LabelledRows* batch, Sums* sums, const Resources* resources
) noexcept nogil:
    """`sum_batch`, into pooled sums that may hold anything."""
    memset(sums.scatter, 0, batch.source.n_features * batch.source.n_features * sizeof(double))
    return sum_batch(batch, sums, resources)


# ---- The scatter of few, wide rows: the rows themselves, sorted by class, centred and weighted.

cdef struct RowCentring:
    const LabelledRows* batch
    const Kernels* kernels
    Sums* sums
    double* factor
    Py_ssize_t* order           # class c's rows are order[bounds[c]:bounds[c + 1]]
    Py_ssize_t* bounds
    Py_ssize_t* starts          # where each class starts in the factor
    Py_ssize_t n_done           # strips


cdef inline double weight_of(const RowCentring* job, Py_ssize_t position) noexcept nogil:
    return 1 if job.batch.weights == NULL else job.batch.weights[job.order[position]]


cdef void centre_strip(
    const RowCentring* job, Py_ssize_t code, Py_ssize_t first, Py_ssize_t width, double* copies
) noexcept nogil:
    cdef const Source* source = job.batch.source
    cdef Py_ssize_t feature, position, d = source.n_features
    cdef Py_ssize_t start = job.bounds[code], stop = job.bounds[code + 1]
    cdef double* shift = job.sums.shift + code * d + first
    cdef double* remainder = job.sums.remainder + code * d + first
    # A row of its own leaves a class's constant columns exactly zero. The heaviest is the safest.
    cdef Selection rows = Selection(job.sums.classes.heaviest, code, 1)
    job.kernels.copy_rows(source, rows, first, width, copies, STRIP_FEATURES)
    for feature in range(width):
        shift[feature], remainder[feature] = copies[feature], 0

    cdef double scale, count = job.sums.classes.counts[code] or 1
    cdef double* row
    cdef Py_ssize_t place = job.starts[code]
    for position in range(start, stop):
        row = copies + (position - start) % STRIP_ROWS * STRIP_FEATURES
        if row == copies:
            rows = Selection(job.order, position, min(stop - position, <Py_ssize_t>STRIP_ROWS))
            job.kernels.copy_rows(source, rows, first, width, copies, STRIP_FEATURES)
        scale = weight_of(job, position) / count
        for feature in range(width):  # even for a row of no weight: 0 x NaN must still show
            row[feature] -= shift[feature]
            remainder[feature] += scale * row[feature]
        if weight_of(job, position) > 0:
            memcpy(job.factor + place * d + first, row, width * sizeof(double))
            place += 1

    place = job.starts[code]
    for position in range(start, stop):
        if weight_of(job, position) > 0:
            row, scale = job.factor + place * d + first, sqrt(weight_of(job, position))
            for feature in range(width):
                row[feature] = (row[feature] - remainder[feature]) * scale
            place += 1
    move_shifts_to_means(shift, remainder, width)


cdef bint centre_strips(void* argument, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """An item is one strip of one class."""
    cdef const RowCentring* job = <RowCentring*>argument
    cdef Py_ssize_t item, first, d = job.batch.source.n_features
    cdef Py_ssize_t n_strips = parts_of(d, STRIP_FEATURES)
    cdef double* zeros = <double*>calloc((1 + STRIP_ROWS) * STRIP_FEATURES, sizeof(double))
    if zeros == NULL:
        return False
    for item in range(job.n_done + start, job.n_done + stop):
        first = item % n_strips * STRIP_FEATURES
        centre_strip(
            job, item // n_strips, first, min(d - first, <Py_ssize_t>STRIP_FEATURES),
            zeros + STRIP_FEATURES,
        )
    free(zeros)
    return True


cdef Status centre_in_rounds(RowCentring* job, const Resources* resources) noexcept nogil:
    cdef Py_ssize_t k = job.batch.n_classes, n_rows = job.batch.rows.count
    cdef Py_ssize_t count, n_items = k * parts_of(job.batch.source.n_features, STRIP_FEATURES)
    cdef Py_ssize_t each = parts_of(REPORTED_VALUES // STRIP_FEATURES * k, max(n_rows, 1))
    while job.n_done < n_items:
        count = min(each * resources.n_threads, n_items - job.n_done)
        if not share(centre_strips, job, count, 1, 1, resources.n_threads):
            return NO_MEMORY
        job.n_done += count
        if resources.report != NULL and not resources.report(resources.listener, 0):
            return INTERRUPTED
    return DONE


cdef Status factor_batch(
    const LabelledRows* batch, Sums* sums, double* factor, Py_ssize_t* owners,
    const Resources* resources,
) noexcept nogil:
    """Fill `sums` but for its scatter, and `factor` (rows, features) and `owners` (rows).

    The rows of positive weight come first; see Moments. The batch needs codes.
    """
    cdef Py_ssize_t code, position, place = 0, n_rows = batch.rows.count, k = batch.n_classes
    cdef RowCentring job = RowCentring(batch, resources.float64, sums, factor, NULL, NULL, NULL, 0)
    cdef ScratchSpace space = counting()
    while laying_out(&space, False):
        job.order, job.bounds = take_indices(&space, n_rows), take_indices(&space, k + 1)
        job.starts = take_indices(&space, k)
    if space.memory == NULL or not sort_by_class(batch, job.order, job.bounds, resources.n_threads):
        free(space.memory)
        return NO_MEMORY
    for code in range(k):
        job.starts[code] = place
        for position in range(job.bounds[code], job.bounds[code + 1]):
            if weight_of(&job, position) > 0:
                owners[place] = code
                place += 1
    cdef Status status = NO_MEMORY
    if count_classes(batch, &sums.classes, resources.n_threads):
        status = centre_in_rounds(&job, resources)
    free(space.memory)
    return status

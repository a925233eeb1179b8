# Sums many models, each on one thread: from its rows, or from a total scatter that they share.
#
# The total scatter T does not depend on the labels, and the within scatter is T less the scatter of
# the class means.

# ---- The class sums of the same rows under several labellings, from one copy of each value.

cdef enum:
    GAP_STRIP = 32              # features that are summed at a time: a cache line of int16
    MOST_LABELLINGS = 16        # beyond this, sharing the copy of the rows saves nothing more
    MOST_INT32_ROWS = 32768     # so many 16-bit gaps sum within int32

ctypedef fused gap_number:
    int32_t
    double

cdef struct Labellings:
    # Several vectors of codes for the same rows, and where the sums of each go.
    Py_ssize_t count
    const int* codes[<int>MOST_LABELLINGS]
    double* gaps[<int>MOST_LABELLINGS]      # (n_classes, n_features)

cdef struct Strip:
    const LabelledRows* batch
    Selection rows
    Py_ssize_t first
    Py_ssize_t n_features


cdef void choose_origin(
    const LabelledRows* batch, const double* mean, double* origin
) noexcept nogil:
    """A point near the mean. From it, 8-bit and 16-bit rows are summed exactly, twice as fast."""
    cdef Py_ssize_t feature
    cdef bint exact = value_bytes(batch) <= 2
    for feature in range(batch.source.n_features):
        origin[feature] = rint(mean[feature]) if exact else mean[feature]


cdef void copy_gaps(
    Strip strip, const double* origin, const Kernels* float64, gap_number* gaps
) noexcept nogil:
    cdef double copies[(1 + MOST_COPIED_ROWS) * GAP_STRIP]
    cdef double centre[GAP_STRIP]
    cdef Py_ssize_t part, index, feature, n_parts = parts_of(strip.rows.count, MOST_COPIED_ROWS)
    cdef const double* weights = strip.batch.weights
    cdef double weight
    cdef Selection rows
    memset(copies, 0, sizeof(copies) if strip.n_features < GAP_STRIP else sizeof(centre))
    memset(centre, 0, sizeof(centre))
    memcpy(centre, origin + strip.first, strip.n_features * sizeof(double))
    for part in range(n_parts):
        rows = part_in(strip.rows, part, n_parts)
        float64.copy_rows(
            strip.batch.source, rows, strip.first, strip.n_features, copies + <int>GAP_STRIP,
            GAP_STRIP,
        )
        for index in range(rows.count):
            weight = 1 if gap_number is int32_t or weights == NULL else weights[row_in(rows, index)]
            for feature in range(GAP_STRIP):
                gaps[feature] = <gap_number>(
                    weight * (copies[(1 + index) * GAP_STRIP + feature] - centre[feature])
                )
            gaps += <int>GAP_STRIP


cdef void add_by_class(
    Strip strip, const gap_number* gaps, const int* codes, gap_number* sums, double* out
) noexcept nogil:
    """`sums` is scratch, of zeros on entry and on return."""
    cdef Py_ssize_t index, feature, code, d = strip.batch.source.n_features
    cdef gap_number* own
    for index in range(strip.rows.count):
        own = sums + codes[row_in(strip.rows, index)] * GAP_STRIP
        for feature in range(strip.n_features):
            own[feature] += gaps[feature]
        gaps += <int>GAP_STRIP
    for code in range(strip.batch.n_classes):
        for feature in range(strip.n_features):
            out[code * d + strip.first + feature] += sums[code * GAP_STRIP + feature]
    memset(sums, 0, strip.batch.n_classes * GAP_STRIP * sizeof(gap_number))


cdef void sum_strip(
    Strip strip, const Labellings* labellings, const double* origin, const Kernels* float64,
    gap_number* gaps, gap_number* sums,
) noexcept nogil:
    cdef Py_ssize_t index
    copy_gaps(strip, origin, float64, gaps)
    for index in range(labellings.count):
        add_by_class(strip, gaps, labellings.codes[index], sums, labellings.gaps[index])


cdef bint sum_labellings(
    const LabelledRows* batch, const Labellings* labellings, const double* origin,
    Py_ssize_t start, Py_ssize_t stop, const Kernels* float64,
) noexcept nogil:
    """Write each class's sum of weight x (row - origin), in the strips from `start` to `stop`.

    The batch's own codes are not used. The origin lies in the rows' range. False without memory.
    """
    cdef Py_ssize_t block, index, code, k = batch.n_classes, d = batch.source.n_features
    cdef Py_ssize_t first = start * GAP_STRIP, last = min(stop * GAP_STRIP, d)
    cdef Py_ssize_t length = min(max(k * CLASS_SUM_ROWS_A_CLASS, CLASS_SUM_ROWS), MOST_INT32_ROWS)
    cdef Py_ssize_t n_blocks = parts_of(batch.rows.count, length)
    cdef double* sums = NULL
    cdef double* gaps = NULL
    cdef ScratchSpace space = counting()
    while laying_out(&space, False):
        sums = take(&space, k * GAP_STRIP)
        gaps = take(&space, min(batch.rows.count, length) * GAP_STRIP)
    if space.memory == NULL:
        return False
    memset(sums, 0, k * GAP_STRIP * sizeof(double))
    cdef bint exact = value_bytes(batch) <= 2
    for index in range(first, last):
        exact &= origin[index] == rint(origin[index])
    for index in range(labellings.count):
        for code in range(k):
            memset(labellings.gaps[index] + code * d + first, 0, (last - first) * sizeof(double))
    cdef Strip strip
    for block in range(n_blocks):
        strip = Strip(batch, part_in(batch.rows, block, n_blocks), first, 0)
        while strip.first < last:
            strip.n_features = min(last - strip.first, <Py_ssize_t>GAP_STRIP)
            if exact:
                sum_strip(strip, labellings, origin, float64, <int32_t*>gaps, <int32_t*>sums)
            else:
                sum_strip(strip, labellings, origin, float64, gaps, sums)
            strip.first += GAP_STRIP
    free(space.memory)
    return True


# ---- The models

cdef struct SummedPlaces:
    # Places along the leading axes.
    Py_ssize_t model, matrix, codes, weights

cdef struct StackSumming:
    void* summer
    const SummedPlaces* jobs
    Py_ssize_t n_jobs


cdef bint keeps_digits(double total, double rest) noexcept nogil:
    """Whether a subtraction has cost at most one bit, as summing about one of the rows does."""
    return total <= 2 * rest


cdef bint keeps_variances(const double* total, const double* rest, Py_ssize_t d) noexcept nogil:
    """The same for two scatters. It is false too where a value is not finite."""
    cdef Py_ssize_t feature
    for feature in range(d):
        if not keeps_digits(total[feature * (d + 1)], rest[feature * (d + 1)]):
            return False
    return True


cdef Status subtract_between(
    const Sums* total, const double* origin, Sums* sums, Py_ssize_t k, Py_ssize_t d,
    const Resources* resources,
) noexcept nogil:
    """Pooled sums from `total`, the finite sums of the same rows and weights as one class.

    On entry `sums.classes` is counted, and `sums.remainder` holds the gaps. The origin is near the
    total's mean, and equal to it in a constant feature. DECLINED sums are complete too, but less
    exact than those of `sum_model`.
    """
    cdef Py_ssize_t code, feature, at
    cdef double* offsets = sums.shift  # until the shifts are written
    cdef double count
    for code in range(k):
        count = sums.classes.counts[code] or 1
        for feature in range(d):
            at = code * d + feature
            sums.remainder[at] /= count
            offsets[at] = sums.remainder[at] - (
                (total.shift[feature] - origin[feature]) + total.remainder[feature]
            )
    memcpy(sums.scatter, total.scatter, d * d * sizeof(double))
    cdef Status status = add_offsets(
        sums.scatter, ClassOffsets(k, d, sums.classes.counts, offsets), -1, resources
    )
    for code in range(k):
        memcpy(sums.shift + code * d, origin, d * sizeof(double))
    move_shifts_to_means(sums.shift, sums.remainder, k * d)
    if status == DONE and not keeps_variances(total.scatter, sums.scatter, d):
        return DECLINED
    return status


cdef class Summer:
    cdef StackedSource source
    cdef StackedSums sums, total
    cdef object arrays
    cdef const int* codes
    cdef const double* weights
    cdef double* origin
    cdef Py_ssize_t n_rows, first_row, n_codes, n_weights
    cdef Resources resources
    cdef readonly double model_seconds

    def __cinit__(
        self, StackedSource source not None, Py_ssize_t first_row, codes, weights,
        StackedSums sums not None, StackedSums total, tables, integer_table,
    ):
        cdef const Source* first = &source.first.source
        self.source, self.sums, self.total = source, sums, total
        self.arrays = codes, weights, zeros(sums.d)
        self.origin = doubles_of(self.arrays[2], sums.d)
        self.n_codes, self.n_rows = codes.shape
        self.n_weights, self.first_row = 1 if weights is None else len(weights), first_row
        self.codes = <int*>items_of(codes, cnp.NPY_INT, codes.size)
        self.weights = doubles_of(weights, self.n_weights * self.n_rows)
        if not (
            first.layout != SPARSE and first.n_features == sums.d
            and 0 <= first_row < first_row + first.n_rows <= self.n_rows
            and (total is None or (total.size, total.k, total.d) == (1, 1, sums.d))
        ):
            raise ValueError("the rows, the labels and the sums do not fit together")
        self.resources = resources_of(tables, integer_table)
        cdef LabelledRows batch = self.batch_of(first, SummedPlaces(0, 0, 0, 0))
        if total is not None:
            choose_origin(&batch, total.first.shift, self.origin)
        cdef double seconds = summing_seconds(&batch, &self.resources)
        self.model_seconds = MODEL_SUM_SECONDS + seconds * sums.k / first.n_rows + (
            seconds if total is None else GAP_SECONDS * first.n_rows * (sums.d + CLASS_SUM_WORK)
        )

    cdef LabelledRows batch_of(self, const Source* source, SummedPlaces job) noexcept nogil:
        cdef const double* weights = self.weights
        if weights != NULL:
            weights += job.weights * self.n_rows + self.first_row
        return LabelledRows(
            source, Selection(NULL, 0, source.n_rows),
            self.codes + job.codes * self.n_rows + self.first_row, weights, self.sums.k,
        )

    cdef bint sum_strips(
        self, const SummedPlaces* jobs, Py_ssize_t n_jobs, Py_ssize_t start, Py_ssize_t stop
    ) noexcept nogil:
        """With a total, the step before `sum_one`, for as many of the jobs as go together."""
        cdef const Source* source = &self.source.first.source
        cdef LabelledRows batch = self.batch_of(source, jobs[0])
        cdef Labellings labellings
        cdef Py_ssize_t job
        labellings.count = min(n_jobs, <Py_ssize_t>MOST_LABELLINGS)
        for job in range(labellings.count):
            labellings.codes[job] = self.batch_of(source, jobs[job]).codes
            labellings.gaps[job] = self.sums.sums_at(jobs[job].model).remainder
        return sum_labellings(&batch, &labellings, self.origin, start, stop, self.resources.float64)

    cdef Status sum_one(self, SummedPlaces job, Py_ssize_t* heaviest) noexcept nogil:
        cdef Source source = self.source.source_at(job.matrix)
        cdef LabelledRows batch = self.batch_of(&source, job)
        cdef Sums sums = self.sums.sums_at(job.model)
        cdef Py_ssize_t code, d = self.sums.d
        cdef Status status = NO_MEMORY
        sums.classes.heaviest = heaviest
        if self.total is None:
            status = sum_model(&batch, &sums, &self.resources)
        elif count_classes(&batch, &sums.classes, 1):
            status = subtract_between(
                &self.total.first, self.origin, &sums, batch.n_classes, d, &self.resources
            )
        self.sums.n_rows[job.model] = sums.classes.n_counted
        for code in range(batch.n_classes):
            if sums.classes.counts[code] == 0:  # its shift may be a row, which must not be kept
                memset(sums.shift + code * d, 0, d * sizeof(double))
        return status

    def run(self, jobs, Py_ssize_t most_threads):
        cdef Py_ssize_t n_jobs = len(jobs)
        limits = self.sums.size, self.source.size, self.n_codes, self.n_weights
        cdef const SummedPlaces* checked = <const SummedPlaces*>places_of(jobs, limits)
        cdef StackSumming call = StackSumming(<void*>self, checked, n_jobs)
        cdef int n_threads = threads_for(n_jobs * self.model_seconds, most_threads, False)
        cdef Py_ssize_t n_groups = parts_of(n_jobs, MOST_LABELLINGS)
        cdef Py_ssize_t n_pieces = n_groups * parts_of(self.sums.d, GAP_STRIP)
        if self.total is not None:
            with nogil:
                enough = share(sum_pieces, &call, n_pieces, 1, 1, n_threads)
            check_memory(enough, "the scatter kernel")
        cdef Py_ssize_t size = self.sums.k * sizeof(Py_ssize_t)
        return run_jobs(sum_job, &call, n_jobs, size, n_threads, "the scatter kernel")


cdef bint sum_pieces(void* argument, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """A piece is one strip of the features, for one group of jobs."""
    cdef const StackSumming* call = <StackSumming*>argument
    cdef Py_ssize_t group, first, n_strips = parts_of((<Summer>call.summer).sums.d, GAP_STRIP)
    for group in range(start // n_strips, parts_of(stop, n_strips)):
        first = group * MOST_LABELLINGS
        if not (<Summer>call.summer).sum_strips(
            call.jobs + first, call.n_jobs - first, max(start - group * n_strips, 0),
            min(stop - group * n_strips, n_strips),
        ):
            return False
    return True


cdef Status sum_job(const void* argument, Py_ssize_t job, JobRange own) noexcept nogil:
    cdef const StackSumming* call = <StackSumming*>argument
    cdef Py_ssize_t* heaviest = take_indices(&own.space, (<Summer>call.summer).sums.k)
    return (<Summer>call.summer).sum_one(call.jobs[job], heaviest)

# Sums, solves and scores every fold of many linear models, each model on one thread.
#
# A thread first copies a model's rows, which may lie far apart, since it reads them for each fold.

# ---- One thread's float64 copies of a few matrices of a stack, with each row's features adjacent.
#
# Where the stack runs along an array's last axis, each value of a matrix lies on a cache line of
# its own. The neighbouring matrices, which fill the rest of those lines, are then copied with it.

cdef struct Copies:
    double* memory              # of `room` slots
    Py_ssize_t n_rows, n_features
    Py_ssize_t room             # in matrices


cdef inline Py_ssize_t slot_size(const Copies* copies) noexcept nogil:
    """With a spare row before it, and an odd number of cache lines to spread slots over sets."""
    return (1 + copies.n_rows) * padded(copies.n_features) + 8


cdef Copies copies_for(const Source* like, Py_ssize_t most) noexcept nogil:
    """With room for as many as are best copied together, up to `most`, but no memory yet."""
    cdef Py_ssize_t fitting = COPIED_MATRIX_VALUES // (like.n_rows * padded(like.n_features))
    if like.layout != SPACED or like.kind not in (FLOAT64, FLOAT32):
        fitting = 1
    return Copies(
        NULL, like.n_rows, like.n_features,
        max(min(most, fitting, <Py_ssize_t>MOST_COPIED_MATRICES), 1)
    )


cdef Source copy_at(const Copies* copies, Py_ssize_t slot) noexcept nogil:
    cdef Py_ssize_t d = copies.n_features, pitch = padded(d)
    return dense_source(copies.memory + slot * slot_size(copies) + pitch, copies.n_rows, d, pitch)


cdef inline void copy_row(
    const char* items, Py_ssize_t step, Py_ssize_t d, double* out, bint float32
) noexcept nogil:
    cdef Py_ssize_t feature
    cdef float narrow
    for feature in range(d):
        if float32:
            memcpy(&narrow, items + feature * step, sizeof(float))
            out[feature] = narrow
        else:
            memcpy(out + feature, items + feature * step, sizeof(double))
    for feature in range(d, padded(d)):  # stray bits could be slow subnormals
        out[feature] = 0


cdef void copy_matrices(
    const Copies* copies, const Source* first, Py_ssize_t step, Py_ssize_t count,
    const Kernels* float64,
) noexcept nogil:
    """Into the first `count` slots: this matrix, and those that follow it `step` bytes apart."""
    cdef Py_ssize_t row, slot, n = copies.n_rows, d = copies.n_features
    cdef Py_ssize_t pitch = padded(d), size = slot_size(copies)
    cdef double* out = <double*>copy_at(copies, 0).data
    cdef bint float32 = first.kind == FLOAT32
    cdef const char* items
    if count == 1:
        # `copy_rows` needs a row of zeros before each part, which the next part overwrites.
        while n:
            row = max(n - MOST_COPIED_ROWS, 0)
            memset(out + (row - 1) * pitch, 0, pitch * sizeof(double))
            float64.copy_rows(first, Selection(NULL, row, n - row), 0, d, out + row * pitch, pitch)
            n = row
        return
    # A row's features come innermost, so that the processor waits for many lines at once.
    for row in range(n):
        for slot in range(count):
            items = first.data + row * first.row_step + slot * step
            copy_row(items, first.feature_step, d, out + slot * size + row * pitch, float32)


# ---- The loop

cdef struct FoldPlaces:
    Py_ssize_t matrix, vector

cdef struct StackFolds:
    void* loop
    void* source
    const FoldPlaces* jobs
    double* out
    Copies copies               # without their memory

cdef struct FoldArrays:
    # One thread's, at the start of its scratch.
    Copies copies
    Py_ssize_t n_copied, n_used
    Source copy                 # the one at hand
    Training training
    Sums sums
    Linear model
    Py_ssize_t* test
    int* test_codes
    double* test_weights
    double* results
    double* measuring
    ScratchSpace rest           # for solving, and then for scoring


cdef Py_ssize_t copy_next(
    const StackFolds* call, Py_ssize_t start, Py_ssize_t stop, const Copies* copies,
    const Kernels* float64,
) noexcept nogil:
    """Copy the next job's matrix, and later ones that are evenly spaced. Returns how many."""
    cdef Source first = (<StackedSource>call.source).source_at(call.jobs[start].matrix)
    cdef Py_ssize_t index, gap, step = 0, count = 1
    for index in range(start + 1, stop):
        if call.jobs[index].matrix != call.jobs[index - 1].matrix:
            gap = (<StackedSource>call.source).source_at(call.jobs[index].matrix).data - first.data
            step = gap if count == 1 else step
            if count == copies.room or gap != count * step:
                break
            count += 1
    copy_matrices(copies, &first, step, count, float64)
    return count


cdef class FoldLoop:
    cdef object owners
    cdef ModelScorer scorer
    cdef Metric metric
    cdef bint float32, one_weighting, measures
    cdef const Settings* settings
    cdef const int* codes
    cdef const double* weights
    cdef const uint8_t* train
    cdef const uint8_t* test
    cdef Py_ssize_t n_settings, n_vectors, n_folds, n, k, d, most_trained, most_tested
    cdef Py_ssize_t rest_size, job_size
    cdef Resources resources

    def __cinit__(
        self, list settings not None, ModelScorer scorer not None, metric, bint float32,
        codes, weights, train, test, tables, integer_table,
    ):
        self.scorer, self.float32 = scorer, float32
        self.measures, self.metric = metric is not None, metric or ACCURACY
        self.n_settings, self.k, self.d = len(settings), scorer.k, scorer.d
        self.n_vectors, self.n_folds, self.n = train.shape
        self.job_size = self.n_settings * self.n_folds if self.measures else self.n * scorer.width
        self.one_weighting = weights is None or len(weights) == 1
        self.codes = <int*>items_of(codes, cnp.NPY_INT, self.n_vectors * self.n)
        self.weights = doubles_of(weights, (1 if self.one_weighting else self.n_vectors) * self.n)
        self.train = <uint8_t*>items_of(train, cnp.NPY_UINT8, train.size)
        self.test = <uint8_t*>items_of(test, cnp.NPY_UINT8, train.size)
        self.most_trained, self.most_tested = train.sum(axis=2).max(), test.sum(axis=2).max()
        self.resources = resources_of(tables, integer_table)
        cdef cnp.ndarray table = np.zeros(self.n_settings * sizeof(Settings), np.uint8)
        self.owners = table, tuple(settings), codes, weights, train, test
        self.settings = <Settings*>table.data
        self.rest_size = scorer.scratch_size
        cdef LinearSettings each
        cdef Py_ssize_t index
        cdef bint fitting = len(settings) and 0 <= codes.min() <= codes.max() < self.k
        for index, each in enumerate(settings):
            (<Settings*>table.data)[index] = each.settings
            self.rest_size = max(self.rest_size, each.scratch_size)
            fitting &= (each.settings.k, each.settings.d) == (self.k, self.d)
        if not fitting:
            raise ValueError("the settings, the scorer and the labels do not fit together")

    cdef void lay_out(self, FoldArrays* arrays, Copies copies, ScratchSpace* space) noexcept nogil:
        cdef Py_ssize_t n = self.n, k = self.k, d = self.d, n_tested = self.most_tested
        cdef Training* training = &arrays.training
        copies.memory = take(space, copies.room * slot_size(&copies))
        arrays.copies, arrays.n_copied, arrays.n_used = copies, 0, 0
        training.batch = LabelledRows(&arrays.copy, Selection(NULL, 0, n), NULL, NULL, k)
        training.n_folds, training.resources = self.n_folds, &self.resources
        training.rows = take_indices(space, max(self.most_trained, n) + 1)
        lay_out_run(training, d, space)
        arrays.sums = Sums(
            take_class_counts(space, k), take(space, k * d), take(space, k * d), False,
            take(space, d * d),
        )
        arrays.model = Linear(
            take(space, d), take(space, k * d), take(space, k), take(space, 1), take(space, 1)
        )
        arrays.test, arrays.test_weights = take_indices(space, n_tested + 1), take(space, n_tested)
        arrays.test_codes = <int*>take_bytes(space, n_tested * sizeof(int))
        arrays.results = take(space, n_tested * self.scorer.width)
        arrays.measuring = take(space, 3 * max(n_tested, k))
        arrays.rest = space[0]
        take_bytes(space, self.rest_size)

    cdef Status score_fold(
        self, Py_ssize_t vector, Py_ssize_t fold, FoldArrays* arrays, double* out
    ) noexcept nogil:
        cdef Py_ssize_t index, row, first = (vector * self.n_folds + fold) * self.n
        cdef const LabelledRows* batch = &arrays.training.batch
        cdef Selection test = rows_used(self.test + first, self.n, arrays.test)
        for index in range(test.count):
            row = arrays.test[index]
            arrays.test_codes[index] = batch.codes[row]
            arrays.test_weights[index] = 1 if batch.weights == NULL else batch.weights[row]
        cdef Tested tested = Tested(
            test.count, self.k, self.k, arrays.test_codes, arrays.test_weights, arrays.results,
            self.float32,
        )
        cdef Status status = sum_training_set(&arrays.training, fold, &arrays.sums)
        cdef Py_ssize_t size = self.scorer.row_bytes
        for index in range(self.n_settings):
            if status == DONE:
                status = solve_model(self.settings + index, &arrays.sums, arrays.rest, arrays.model)
            if status == DONE:
                status = self.scorer.score(
                    arrays.model, &arrays.copy, test, arrays.results, arrays.rest
                )
            if status != DONE:
                return status
            if self.measures:
                out[index * self.n_folds + fold] = measure_score(
                    self.metric, &tested, arrays.measuring
                )
        for index in range(0 if self.measures else test.count):
            row = arrays.test[index]
            memcpy(<char*>out + row * size, <char*>arrays.results + index * size, size)
        return DONE

    cdef Status score_job(
        self, const StackFolds* call, Py_ssize_t job, JobRange own
    ) noexcept nogil:
        cdef FoldArrays* arrays = <FoldArrays*>take_bytes(&own.space, sizeof(FoldArrays))
        if job == own.start:
            self.lay_out(arrays, call.copies, &own.space)
            memset(arrays.sums.scatter, 0, self.d * self.d * sizeof(double))
        if job == own.start or call.jobs[job].matrix != call.jobs[job - 1].matrix:
            if arrays.n_used == arrays.n_copied:
                arrays.n_used, arrays.n_copied = 0, copy_next(
                    call, job, own.stop, &arrays.copies, self.resources.float64
                )
            arrays.copy = copy_at(&arrays.copies, arrays.n_used)
            arrays.n_used += 1
        cdef Py_ssize_t fold, vector = call.jobs[job].vector
        arrays.training.times = self.train + vector * self.n_folds * self.n
        arrays.training.batch.codes = self.codes + vector * self.n
        arrays.training.batch.weights = (
            self.weights if self.one_weighting else self.weights + vector * self.n
        )
        for fold in range(self.n_folds):
            status = self.score_fold(vector, fold, arrays, call.out + job * self.job_size)
            if status != DONE:
                return status
        return DONE

    def run(self, StackedSource source not None, jobs, double seconds, Py_ssize_t most_threads):
        cdef const Source* first = &source.first.source
        if first.layout == SPARSE or (first.n_rows, first.n_features) != (self.n, self.d):
            raise ValueError("the rows do not fit the labels and the settings")
        cdef Py_ssize_t n_jobs = len(jobs)
        out = np.zeros((n_jobs, self.job_size))
        cdef StackFolds call = StackFolds(
            <void*>self, <void*>source, <FoldPlaces*>places_of(jobs, (source.size, self.n_vectors)),
            doubles_of(out, out.size), copies_for(first, n_jobs),
        )
        cdef FoldArrays unused
        cdef ScratchSpace space = counting()
        take_bytes(&space, sizeof(FoldArrays))
        self.lay_out(&unused, call.copies, &space)
        cdef int n_threads = threads_for(seconds, most_threads, True)
        undone = run_jobs(score_folds, &call, n_jobs, space.used, n_threads, "cross-validation")
        return out, undone


cdef Status score_folds(const void* argument, Py_ssize_t job, JobRange own) noexcept nogil:
    cdef const StackFolds* call = <StackFolds*>argument
    return (<FoldLoop>call.loop).score_job(call, job, own)

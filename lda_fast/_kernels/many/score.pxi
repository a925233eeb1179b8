# Runs the scoring kernel with many linear models in turn, each packed where the last one was.
# It is always done in float64.

# Linear scores of this size keep six decimals. Larger ones, from classes that lie 1e5 deviations
# apart, would blur the classes that lie close together, so those models score by distances.
cdef double LARGEST_SCORE = 1e10
LARGEST_LINEAR_SCORE = LARGEST_SCORE


cdef class StackedLinear:
    def __cinit__(self, solution):
        self.owner = solution
        self.size, self.k, self.d = solution.weights.shape
        self.first = Linear(
            doubles_of(solution.centre, self.size * self.d),
            doubles_of(solution.weights, self.size * self.k * self.d),
            doubles_of(solution.bias, self.size * self.k),
            doubles_of(solution.shrinkage, self.size), doubles_of(solution.temperature, self.size),
        )

    cdef Linear model_at(self, Py_ssize_t model) noexcept nogil:
        return Linear(
            self.first.centre + model * self.d, self.first.weights + model * self.k * self.d,
            self.first.bias + model * self.k, self.first.shrinkage + model,
            self.first.temperature + model,
        )


cdef double* lay_out_model(Plan* plan, const Kernels* kernels, ScratchSpace* space) noexcept nogil:
    """Point a plan of one stage into scratch. Returns room for copied rows, after a spare row."""
    cdef Stage* stage = &plan.stages[0]
    cdef Py_ssize_t pitch = padded(stage.inputs + SPARE_ITEMS)
    stage.weights = take(space, stage_size(stage, kernels) + SPARE_ITEMS)
    stage.bias, plan.centre = take(space, stage.columns + SPARE_ITEMS), take(space, pitch)
    return take(space, (1 + MOST_COPIED_ROWS) * pitch) + pitch


cdef class ModelScorer:
    def __cinit__(
        self, Finish finish, Py_ssize_t k, Rows like not None, table, costs=None, bint float32=False
    ):
        if not (k > 1 and (finish in (VALUES, LABEL) or takes_softmax(finish))):
            raise ValueError("many models are scored for values, labels or probabilities")
        self.k, self.d, self.float32 = k, like.n_features, float32 and finish != LABEL
        self.relative = finish != VALUES or k == 2
        cdef Py_ssize_t columns = 1 if finish == VALUES and k == 2 else k
        cdef Recipe recipe = Recipe(
            finish, np.zeros(self.d), None, np.zeros((columns, self.d)), np.zeros(columns),
            relative=finish != VALUES, costs=costs,
        )
        cdef const Kernels* kernels = kernels_of(table)
        packed = PackedPlan(recipe, table, True, form_for(recipe, kernels, &like.source))
        self.owner, self.plan, self.kernels = packed, packed.plan, kernels
        self.width = 1 if finish == LABEL else columns
        self.row_bytes = sizeof(Py_ssize_t) if finish == LABEL else columns * item_size(float32)
        self.row_seconds = scoring_seconds(recipe, kernels, &like.source, 1000) / 1000
        cdef ScratchSpace space = counting()
        lay_out_model(&self.plan, kernels, &space)
        self.scratch_size = space.used

    cdef Status score(
        self, Linear model, const Source* source, Selection rows, void* out, ScratchSpace space
    ) noexcept nogil:
        """Write the results of the selected rows one after another.

        Returns DONE, NOT_FINITE (a row, or its score), NO_MEMORY, or DECLINED for a model that
        leaves a class out, or whose classes lie so far apart that it must go by distances.
        """
        cdef Py_ssize_t code
        cdef double largest = LARGEST_SCORE / max(model.temperature[0], 1)
        for code in range(self.k):
            if not fabs(model.bias[code]) < (largest if self.k > 2 else INFINITY):
                return DECLINED
        cdef const Kernels* kernels = self.kernels
        cdef Plan plan = self.plan
        cdef double* copies = lay_out_model(&plan, kernels, &space)
        cdef double* first = <double*>plan.stages[0].weights
        memset(first, 0, (copies - first) * sizeof(double))
        memcpy(<void*>plan.centre, model.centre, self.d * sizeof(double))
        fill_stage(&plan.stages[0], kernels, model.weights, model.bias, NULL, self.relative, NULL)

        cdef Target target = Target(<char*>out, self.row_bytes, self.float32)
        if rows.order != NULL:
            return score_copies(kernels, &plan, source, rows, target, copies)
        target.data -= rows.start * target.row_step
        return kernels.score(&plan, source, rows, &target) if rows.count else DONE


cdef Status score_copies(
    const Kernels* kernels, const Plan* plan, const Source* source, Selection rows, Target target,
    double* copies,
) noexcept nogil:
    """The kernel takes unbroken runs of rows. `copies` has a row of zeros before it."""
    cdef Py_ssize_t d = source.n_features, pitch = padded(d + SPARE_ITEMS)
    cdef Py_ssize_t stop = rows.start + rows.count
    cdef Source run
    cdef Status status = DONE
    while rows.start < stop and status == DONE:
        rows.count = min(stop - rows.start, <Py_ssize_t>MOST_COPIED_ROWS)
        run = dense_source(copies, rows.count, d, pitch)
        run.end -= (pitch - d) * sizeof(double)  # the padding is not all written
        kernels.copy_rows(source, rows, 0, d, copies, pitch)
        status = kernels.score(plan, &run, Selection(NULL, 0, rows.count), &target)
        rows.start += rows.count
        target.data += rows.count * target.row_step
    return status


cdef struct ScoredPlaces:
    Py_ssize_t model, matrix
    Py_ssize_t result           # where the matrix's first row goes, in rows of results

cdef struct StackScoring:
    void* scorer
    void* solution
    void* source
    const ScoredPlaces* jobs
    char* out


cdef Status score_job(const void* argument, Py_ssize_t job, JobRange own) noexcept nogil:
    cdef const StackScoring* call = <StackScoring*>argument
    cdef ScoredPlaces places = call.jobs[job]
    cdef Source source = (<StackedSource>call.source).source_at(places.matrix)
    return (<ModelScorer>call.scorer).score(
        (<StackedLinear>call.solution).model_at(places.model), &source,
        Selection(NULL, 0, source.n_rows),
        call.out + places.result * (<ModelScorer>call.scorer).row_bytes, own.space,
    )


def score_models(
    ModelScorer scorer not None, StackedLinear solution not None, StackedSource source not None,
    jobs, cnp.ndarray out not None, double seconds, Py_ssize_t most_threads,
):
    cdef Py_ssize_t n_jobs = len(jobs), n_results = cnp.PyArray_NBYTES(out) // scorer.row_bytes
    limits = solution.size, source.size, n_results - source.first.n_rows + 1
    cdef const ScoredPlaces* job = <const ScoredPlaces*>places_of(jobs, limits)
    if not (
        (scorer.k, scorer.d) == (solution.k, solution.d) and scorer.d == source.first.n_features
        and source.first.source.layout != SPARSE and cnp.PyArray_ISCARRAY(out)
    ):
        raise ValueError("the models, the rows and the result do not fit together")
    cdef StackScoring call = StackScoring(
        <void*>scorer, <void*>solution, <void*>source, job, out.data
    )
    cdef int n_threads = threads_for(seconds, most_threads, False)
    return run_jobs(score_job, &call, n_jobs, scorer.scratch_size, n_threads, "the scoring kernel")

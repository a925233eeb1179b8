# Solves many pooled models, each on one thread. BLAS must be held to one thread.

# Weights and variances within this factor of 1 are sure to pass `Moments.check_range`.
cdef double SAFE_RANGE = 1e100

cdef struct SolvingArrays:
    double* rows                # k each
    double* priors
    double* spare
    Variation variation         # d each
    Units own
    double* deviation
    Units common
    double* offsets             # (k, d)
    double* factor              # (d, d)
    double* between             # the same, for the total covariance

cdef struct StackSolving:
    const Settings* settings
    void* sums
    void* solution
    Py_ssize_t first


cdef SolvingArrays lay_out_solving(const Settings* settings, ScratchSpace* space) noexcept nogil:
    cdef Py_ssize_t k = settings.k, d = settings.d
    return SolvingArrays(
        take(space, k), take(space, k), take(space, k),
        Variation(take(space, d), take(space, d), take(space, d), take(space, d), 0, 0, 0),
        Units(take(space, d), take(space, d)), take(space, d),
        Units(take(space, d), take(space, d)), take(space, k * d), take(space, d * d),
        take(space, d * d * (settings.estimate == TOTAL)),
    )


cdef class LinearSettings:
    cdef Settings settings
    cdef object priors
    cdef Py_ssize_t scratch_size

    def __cinit__(self, settings, Py_ssize_t k, Py_ssize_t d, priors, bint all_float32):
        self.priors, self.settings = priors, read_settings(settings, k, d, priors, all_float32)
        cdef ScratchSpace space = counting()
        lay_out_solving(&self.settings, &space)
        self.scratch_size = space.used


cdef bint is_in_range(const Variation* variation, Py_ssize_t d) noexcept nogil:
    cdef Py_ssize_t feature
    cdef double variance
    for feature in range(d if variation.least < 1 / SAFE_RANGE else 0):
        variance = variation.within[feature] + variation.between[feature]
        if variance < 1 / SAFE_RANGE and (variance or variation.movement[feature]):
            return False
    return 1 / SAFE_RANGE < variation.total < SAFE_RANGE and variation.most < SAFE_RANGE


cdef bint find_priors(
    const Settings* settings, const double* counts, double* priors
) noexcept nogil:
    """Returns whether there are two classes with rows, and one of them has a prior."""
    cdef Py_ssize_t code, n_present = 0
    cdef double total = 0
    for code in range(settings.k):
        priors[code] = counts[code]
        if settings.priors != NULL and counts[code] > 0:
            priors[code] = settings.priors[code]
        total += priors[code]
        n_present += counts[code] > 0
    for code in range(settings.k):
        priors[code] /= total
    return n_present > 1 and total > 0


cdef void sum_between(ClassMeans means, double total, const SolvingArrays* arrays) noexcept nogil:
    cdef Py_ssize_t code, k = means.k, d = means.d
    cdef double* centre = arrays.common.scale  # which is not in use yet
    for code in range(k):
        arrays.spare[code] = means.counts[code] / total
    find_centre(means, arrays.spare, centre)
    find_offsets(means, centre, arrays.offsets)
    memset(arrays.between, 0, d * d * sizeof(double))
    add_offsets_in_turn(arrays.between, ClassOffsets(k, d, means.counts, arrays.offsets), 1)


cdef Status find_temperature(
    const Settings* settings, const System* system, Shrunk shrunk, double* rows, Linear model
) noexcept nogil:
    """From the model's weights before it divides them. `rows` is for `counted_by_rank`."""
    cdef Choice wanted = settled_temperature(settings.temperature, shrunk.amount)
    if wanted.rule == GIVEN:
        model.temperature[0] = wanted.value
        return DONE
    cdef Py_ssize_t p = count_ordinary(system.units, system.d)
    if settings.shrinkage.rule == GIVEN and has_few_rows(&system.counts, p):
        return DECLINED  # nothing has looked for repeated rows
    cdef RowCounts counts = counted_by_rank(&system.counts, shrunk.rank, rows)
    return pooled_temperature(
        &counts, p, system.offsets, model.weights, system.d, 0, model.temperature
    )


cdef Status solve_model(
    const Settings* settings, const Sums* sums, ScratchSpace space, Linear model
) noexcept nogil:
    """Returns DONE, NO_MEMORY, or DECLINED for a model that Python must solve or refuse.

    That is a singular one, one with too few rows or classes, or one near the limits of float64.
    """
    cdef Py_ssize_t code, feature, k = settings.k, d = settings.d
    cdef SolvingArrays arrays = lay_out_solving(settings, &space)
    cdef ClassMeans means = ClassMeans(k, d, sums.classes.counts, sums.shift, sums.remainder)
    cdef System system
    system.counts.k, system.counts.weights, system.counts.rows = k, means.counts, arrays.rows
    complete_counts(&system.counts, sums.classes.typical_weights, sums.classes.whole_rows)
    if not (system.counts.spread and find_priors(settings, means.counts, arrays.priors)):
        return DECLINED
    for feature in range(d):
        arrays.variation.within[feature] = sums.scatter[feature * (d + 1)]
    measure_variation(means, &arrays.variation)
    if not is_in_range(&arrays.variation, d):
        return DECLINED
    measure_units(
        means, &arrays.variation, &system.counts, settings.all_float32, arrays.own,
        arrays.deviation, arrays.spare,
    )
    system.d, system.units, system.offsets = d, arrays.own, arrays.offsets
    system.first, system.second, system.gap, system.gap_weight = sums.scatter, NULL, NULL, 0
    if settings.estimate == TOTAL:
        sum_between(means, system.counts.total, &arrays)
        system.second = arrays.between
    find_centre(means, arrays.priors, model.centre)
    find_offsets(means, model.centre, arrays.offsets)
    memcpy(model.weights, arrays.offsets, k * d * sizeof(double))
    cdef Units shrinking = arrays.common if settings.one_unit else arrays.own
    if settings.one_unit:
        share_one_unit(d, arrays.own, arrays.deviation, shrinking)
        if not count_ordinary(arrays.own, d):
            return DECLINED
    cdef Shrunk shrunk
    status = solve_system(&system, settings, shrinking, model.weights, k, arrays.factor, &shrunk)
    if status == DONE:
        status = find_temperature(settings, &system, shrunk, arrays.spare, model)
    if status != DONE:
        return status
    model.shrinkage[0] = shrunk.amount
    cdef double temperature = model.temperature[0]
    for feature in range(k * d if temperature != 1 else 0):
        model.weights[feature] /= temperature
    temper_priors(&system.counts, arrays.priors, temperature, model.bias)
    for code in range(k):
        model.bias[code] = class_constant(
            model.bias[code], model.weights + code * d, arrays.offsets + code * d, d
        )
    for feature in range(d):
        if system.units.whitening[feature] == 0:
            model.centre[feature] = 0  # it has no weight, and so no finite value of it overflows
    return DONE


cdef Status solve_job(const void* argument, Py_ssize_t job, JobRange own) noexcept nogil:
    cdef const StackSolving* call = <StackSolving*>argument
    cdef Py_ssize_t model = call.first + job
    cdef Sums sums = (<StackedSums>call.sums).sums_at(model)
    return solve_model(
        call.settings, &sums, own.space, (<StackedLinear>call.solution).model_at(model)
    )


def solve_models(
    LinearSettings settings not None, StackedSums sums not None, StackedLinear solution not None,
    models, double seconds, Py_ssize_t most_threads,
):
    cdef Py_ssize_t first = models.start, count = len(models)
    if not (
        (sums.size, sums.k, sums.d) == (solution.size, solution.k, solution.d)
        and (sums.k, sums.d) == (settings.settings.k, settings.settings.d)
        and 0 <= first <= sums.size - count
    ):
        raise ValueError("the settings, the sums and the solutions do not fit together")
    cdef StackSolving call = StackSolving(&settings.settings, <void*>sums, <void*>solution, first)
    cdef int n_threads = threads_for(seconds, most_threads, False)
    return first + run_jobs(solve_job, &call, count, settings.scratch_size, n_threads, "the solver")

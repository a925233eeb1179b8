# The best of very many classes: bound every score in integers, and score in full those that pass.
#
# Up to a term that all classes share, a score is bias + z . v, with z the whitened row and v the
# whitened weights. Both are rounded to small multiples of a unit of their own, z^ and v^. Then
#
#     |z . v - z^ . v^| <= |z - z^| |v| + |z^| |v - v^|
#
# and a row's slack covers every floating-point error besides, those of full scoring included. A
# class is dropped only if n others are sure to score higher. The rest go through the usual kernel,
# so the answers have the bits of full scoring, and the choice to screen may depend on anything.

# Lengths below this, and their products, are far from float32's limits.
cdef double LONGEST = 1e15

cdef struct RoundedModel:
    const IntegerKernels* kernels
    const int* weights
    const RoundedClass* classes
    Py_ssize_t depth            # 32-bit lanes a class
    int limit                   # of a rounded value's size
    # The recipe's own, and each feature's typical weight.
    const double* exact_weights
    const double* centre
    const double* scale
    # What the slack is made of. Lengths are in units of `scale`.
    double largest_bias
    double longest_weights
    double longest_whitened
    double whitening_length
    double drift
    Atomic debt                 # rows to score in full, to make up for screening that did not pay

cdef struct Screening:
    RoundedModel* model         # or NULL, to score in full
    const Plan* whitening

cdef struct Rounding:
    float unit
    double length
    double error
    int total


cdef Rounding round_vector(
    const RoundedModel* model, const double* values, Py_ssize_t d, int bias, int* out,
    Py_ssize_t step,
) noexcept nogil:
    """Write each value's nearest multiple of a unit, plus `bias`, to lanes `step` apart."""
    cdef Py_ssize_t feature, lane, place, per_lane = 4 if model.kernels.has_bytes else 2
    cdef double value, largest = 0, squares = 0, errors = 0
    cdef unsigned int packed, width = 32 // per_lane
    cdef int whole, total = 0
    for feature in range(d):
        largest = max(fabs(values[feature]), largest)
        squares += values[feature] * values[feature]
    if not squares < LONGEST * LONGEST:
        return Rounding(0, INFINITY, 0, 0)
    cdef float unit = max(largest / model.limit, 1 / LONGEST)
    cdef double inverse = 1 / <double>unit
    for lane in range(model.depth):
        packed = 0
        for place in range(per_lane):
            feature = lane * per_lane + place
            value = values[feature] if feature < d else 0
            whole = <int>(value * inverse + (model.limit + 1.5)) - (model.limit + 1)
            errors += (value - whole * <double>unit) * (value - whole * <double>unit)
            total += whole
            packed |= (<unsigned int>(whole + bias) & ((1u << width) - 1)) << place * width
        out[lane * step] = <int>packed
    return Rounding(unit, sqrt(squares), sqrt(errors), total)


cdef double longest_row(matrix, scale) except? -1:
    """With each column divided by its scale."""
    cdef Py_ssize_t row, feature, n_rows = len(matrix), d = len(scale)
    inverse = np.divide(1, scale, out=np.zeros(d), where=scale > 0)
    cdef const double* factors = doubles_of(inverse, d)
    cdef const double* values = doubles_of(matrix, n_rows * d)
    cdef double term, squares, largest = 0
    for row in range(n_rows):
        squares = 0
        for feature in range(d):
            term = values[row * d + feature] * factors[feature]
            squares += term * term
        largest = max(squares, largest)
    return sqrt(largest)


cdef class Screen:
    cdef RoundedModel model
    cdef Recipe whitening
    cdef list buffers
    cdef dict plans

    def __cinit__(self, Recipe recipe not None, integer_table, whitened, whitening, scale, drift):
        cdef RoundedModel* model = &self.model
        cdef Py_ssize_t index, k = recipe.n_columns, d = recipe.n_features
        model.kernels = integer_kernels_of(integer_table)
        cdef Py_ssize_t group = model.kernels.screen_group
        model.depth = (d - 1) // (4 if model.kernels.has_bytes else 2) + 1
        # No sum may pass 32 bits.
        model.limit = 127 if model.kernels.has_bytes else <int>min(sqrt(2e9 / d), 32767)
        cdef cnp.ndarray weights = zeros_of((k + group) * model.depth, cnp.NPY_INT)
        cdef cnp.ndarray classes = zeros_of(k * sizeof(RoundedClass), cnp.NPY_UINT8)
        self.buffers, self.plans = [weights, classes, recipe, scale], {}
        self.whitening = Recipe(VALUES, recipe.centre, recipe.spread, whitening, np.zeros(d))
        model.weights, model.classes = <int*>weights.data, <RoundedClass*>classes.data
        model.exact_weights = doubles_of(recipe.weights, k * d)
        model.centre, model.scale = doubles_of(recipe.centre, d), doubles_of(scale, d)
        model.largest_bias, model.drift = np.abs(recipe.bias).max(), drift
        model.longest_weights = longest_row(recipe.weights, scale)
        model.whitening_length = longest_row(whitening, scale) * sqrt(d)
        cdef const double* source = doubles_of(whitened, k * d)
        cdef const double* bias = doubles_of(recipe.bias, k)
        cdef Rounding rounding
        with nogil:
            for index in range(k):
                rounding = round_vector(
                    model, source + index * d, d, 0,
                    <int*>model.weights + index // group * group * model.depth + index % group,
                    group,
                )
                (<RoundedClass*>model.classes)[index] = RoundedClass(
                    rounding.unit, bias[index], rounding.length, rounding.error, rounding.total
                )
                model.longest_whitened = max(
                    model.longest_whitened, rounding.length + rounding.error
                )

    cdef PackedPlan whitening_for(self, table):
        cdef bint float32 = kernels_of(table).real_size == 4
        if float32 not in self.plans:
            self.plans.setdefault(float32, PackedPlan(self.whitening, table, True, TILED))
        return self.plans[float32]


cdef bint is_worth_screening(
    const Source* source, Py_ssize_t n_rows, Py_ssize_t n_classes, Py_ssize_t n_top
) noexcept:
    return (
        source.layout != SPARSE and n_rows >= FEWEST_SCREENED_ROWS
        and 4 * n_top * SURVIVOR_COST <= n_classes
    )


# ---- One block of rows: round them, list each one's candidates, and score those in full.

cdef struct ScreenedBlock:
    RoundedModel* model
    const Plan* whitening
    const Kernels* kernels
    const Plan* plan
    const Source* source
    const Target* target
    ScreenJob job
    double* whitened            # (rows, features): out of the whitening, into the rounding
    char* copies                # the rows as reals, after a row of zeros
    Py_ssize_t pitch            # of those, in reals
    char* weights               # one row's candidates, packed for scoring across; then their biases
    Py_ssize_t most_candidates
    Py_ssize_t* unscreened      # the rows that are left to full scoring


cdef inline double real_at(const void* items, Py_ssize_t index, bint float32) noexcept nogil:
    return (<const float*>items)[index] if float32 else (<const double*>items)[index]


cdef double slack_of(const ScreenedBlock* block, Py_ssize_t row, double length) noexcept nogil:
    """A bound on all floating-point errors in a row's scores, given its whitened length."""
    cdef const RoundedModel* model = block.model
    cdef Py_ssize_t feature, d = block.source.n_features
    cdef bint float32 = block.kernels.real_size == 4
    cdef double used, term, squares = 0
    for feature in range(d):
        used = real_at(block.plan.centre, feature, float32)
        term = real_at(block.copies, (row + 1) * block.pitch + feature, float32) - used
        term = (fabs(term) + fabs(used - model.centre[feature])) * model.scale[feature]
        squares += term * term
    # By Cauchy-Schwarz, this bounds the sum of the sizes of a score's terms, relative or not.
    cdef double terms = 2 * (model.largest_bias + model.longest_weights * sqrt(squares))
    if not terms + model.longest_whitened < LONGEST:
        return INFINITY
    # So many roundings lie between a term and its score.
    cdef double share = (min(d, <Py_ssize_t>RUN) + d // RUN + 8) * 2.0 ** (-24 if float32 else -53)
    cdef double whitening = share * model.whitening_length * sqrt(squares) * model.longest_whitened
    # The bounds themselves take fewer than 16 roundings in float32.
    cdef double bounding = 2.0**-20 * (model.largest_bias + 4 * length * model.longest_whitened)
    return (share + model.drift) * terms + whitening + bounding + 1 / LONGEST


cdef void round_rows(ScreenedBlock* block) noexcept nogil:
    """Fill in the job. A row that cannot be screened gets no candidates."""
    cdef ScreenJob* job = &block.job
    cdef const IntegerKernels* kernels = block.model.kernels
    cdef Py_ssize_t row, place, d = block.source.n_features, tile = kernels.screen_rows
    cdef Rounding rounding
    for row in range(SCREENED_ROWS):
        job.counts[row], job.thresholds[row] = 0, INFINITY
    for row in range(job.n_rows):
        rounding = round_vector(
            block.model, block.whitened + row * d, d, kernels.byte_bias,
            job.rows + row // tile * tile * job.depth + row % tile, tile,
        )
        job.units[row], job.errors[row] = rounding.unit, rounding.error
        job.lengths[row] = rounding.length + rounding.error
        job.slacks[row] = slack_of(block, row, job.lengths[row])
        if job.slacks[row] < LONGEST:
            job.thresholds[row] = -INFINITY
        for place in range(job.n_top):
            job.floors[row * job.n_top + place] = -INFINITY


cdef inline Stage pack_candidates(
    const ScreenedBlock* block, const Candidate* candidates, Py_ssize_t count, bint float32
) noexcept nogil:
    """With the very weights and biases that the plan has for them."""
    cdef const Stage* whole = &block.plan.stages[0]
    cdef Py_ssize_t d = whole.inputs, width = block.kernels.across_group
    cdef Py_ssize_t column, index, feature, first, step
    cdef double constant
    cdef bint relative = block.plan.leading_zero
    cdef char* bias = block.weights + (block.most_candidates * d + SPARE_ITEMS) * item_size(float32)
    cdef const double* weights = block.model.exact_weights
    for column in range(count):
        index, first = candidates[column].index, column // width * width
        step = min(width, count - first)
        for feature in range(d):
            put_real(
                block.weights, first * d + feature * step + column - first,
                weights[index * d + feature] - (weights[feature] if relative else 0), float32,
            )
        constant = real_at(whole.bias, index - relative, float32) if index >= relative else 0
        put_real(bias, column, constant, float32)
    return Stage(block.weights, bias, d, count, width, 0, ACROSS, d, NULL)


cdef Status score_candidates(
    const ScreenedBlock* block, Py_ssize_t row, const Candidate* candidates, Py_ssize_t count
) noexcept nogil:
    """Write one row's result. The candidates are in the classes' order, so ties go as among all."""
    cdef const Target* target = block.target
    cdef Plan plan = block.plan[0]
    cdef Py_ssize_t place, winner = 0
    cdef Target winners = Target(<char*>(&winner - row), 0, False)
    cdef Status status = DONE
    if count > 1 or plan.finish == TOP:
        if block.kernels.real_size == 4:
            plan.stages[0] = pack_candidates(block, candidates, count, True)
        else:
            plan.stages[0] = pack_candidates(block, candidates, count, False)
        plan.leading_zero, plan.n_outputs, plan.labels = False, count, NULL
        status = block.kernels.score(
            &plan, block.source, Selection(NULL, row, 1), target if plan.finish == TOP else &winners
        )
    if status != DONE:
        return status
    cdef char* out = target.data + row * target.row_step
    if plan.finish == TOP:
        for place in range(plan.n_top, 2 * plan.n_top):
            winner = <Py_ssize_t>real_at(out, place, target.float32)
            put_real(out, place, candidates[winner].index, target.float32)
    else:
        write_label(block.plan, target, row, candidates[winner].index)
    return DONE


cdef Status screen_block(ScreenedBlock* block, Selection rows) noexcept nogil:
    cdef const Kernels* kernels = block.kernels
    cdef ScreenJob* job = &block.job
    cdef Py_ssize_t row, d = block.source.n_features, n_unscreened = 0, n_scored = 0
    cdef Target whitened = Target(<char*>(block.whitened - rows.start * d), 8 * d, False)
    if kernels.score(block.whitening, block.source, rows, &whitened) != DONE:
        return kernels.score(block.plan, block.source, rows, block.target)
    kernels.copy_rows(
        block.source, rows, 0, d, block.copies + block.pitch * kernels.real_size, block.pitch
    )
    job.n_rows = rows.count
    round_rows(block)
    block.model.kernels.screen(job)
    cdef Status status
    for row in range(rows.count):
        if job.n_top <= job.counts[row] <= block.most_candidates:
            n_scored += job.counts[row]
            status = score_candidates(
                block, rows.start + row, job.candidates + row * job.room, job.counts[row]
            )
            if status != DONE:
                return status
        else:
            block.unscreened[n_unscreened] = rows.start + row
            n_unscreened += 1
    # In rows of full scoring. Screening itself takes two thirds as long with AVX2, or less.
    cdef double lost = n_unscreened + <double>n_scored * SURVIVOR_COST / job.n_classes
    lost -= rows.count / 3.0
    if lost > 0:
        atomic_fetch_add(&block.model.debt, <long long>(lost * DEBT_A_LOST_ROW))
    if not n_unscreened:
        return DONE
    rows = Selection(block.unscreened, 0, n_unscreened)
    return kernels.score(block.plan, block.source, rows, block.target)


cdef void lay_out_block(ScreenedBlock* block, ScratchSpace* space) noexcept nogil:
    cdef ScreenJob* job = &block.job
    cdef Py_ssize_t n = SCREENED_ROWS, d = block.source.n_features, size = block.kernels.real_size
    cdef Py_ssize_t n_weights = block.most_candidates * (d + 1) + 2 * SPARE_ITEMS
    block.whitened, block.unscreened = take(space, n * d), take_indices(space, n)
    block.copies = <char*>take_bytes(space, (n + 1) * block.pitch * size)
    block.weights = <char*>take_bytes(space, n_weights * size)
    job.rows = <int*>take_bytes(space, n * job.depth * sizeof(int))
    job.units = <float*>take_bytes(space, n * sizeof(float))
    job.lengths = <float*>take_bytes(space, n * sizeof(float))
    job.errors = <float*>take_bytes(space, n * sizeof(float))
    job.slacks = <float*>take_bytes(space, n * sizeof(float))
    job.thresholds = <float*>take_bytes(space, n * sizeof(float))
    job.floors = <float*>take_bytes(space, n * job.n_top * sizeof(float))
    job.counts = <int*>take_bytes(space, n * sizeof(int))
    job.candidates = <Candidate*>take_bytes(space, n * job.room * sizeof(Candidate))


cdef Status score_screened(
    Screening screening, const Kernels* kernels, const Plan* plan, const Source* source,
    Selection rows, const Target* target,
) noexcept nogil:
    """As `kernels.score`, for unbroken dense rows and a LABEL or TOP plan of one linear stage."""
    cdef RoundedModel* model = screening.model
    cdef ScreenedBlock block
    block.model, block.whitening, block.kernels = model, screening.whitening, kernels
    block.plan, block.source, block.target = plan, source, target
    block.pitch = source.n_features + SPARE_ITEMS
    block.most_candidates = plan.n_outputs // SURVIVOR_COST
    block.job.weights, block.job.classes = model.weights, model.classes
    block.job.depth, block.job.n_classes, block.job.n_top = model.depth, plan.n_outputs, plan.n_top
    block.job.room = 2 * block.most_candidates + 64
    cdef ScratchSpace space = counting()
    while laying_out(&space, True):
        lay_out_block(&block, &space)
    if space.memory == NULL:
        return NO_MEMORY
    cdef Status status = DONE
    cdef Selection part
    cdef Py_ssize_t debt
    while rows.count > 0 and status == DONE:
        debt = atomic_load(&model.debt)
        part = Selection(NULL, rows.start, min(rows.count, max(debt, <Py_ssize_t>SCREENED_ROWS)))
        if debt > 0:
            atomic_fetch_add(&model.debt, -part.count)
            status = kernels.score(plan, source, part, target)
        else:
            status = screen_block(&block, part)
        rows = Selection(NULL, rows.start + part.count, rows.count - part.count)
    free(space.memory)
    return status

# Splits one call of the scoring kernel among threads, by rows or by the weights' columns.

cdef struct ScoringCall:
    const Kernels* kernels
    const Plan* plan
    const Source* source
    Selection rows
    Target target
    Status status
    Screening screening


cdef inline bint note_status(ScoringCall* call, Status status) noexcept nogil:
    if status != DONE:
        call.status = status
    return status == DONE


cdef inline Status score_some(const ScoringCall* call, Selection rows) noexcept nogil:
    if call.screening.model == NULL:
        return call.kernels.score(call.plan, call.source, rows, &call.target)
    return score_screened(call.screening, call.kernels, call.plan, call.source, rows, &call.target)


cdef bint score_rows(void* argument, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef ScoringCall* call = <ScoringCall*>argument
    cdef Selection rows = Selection(NULL, call.rows.start + start, stop - start)
    return note_status(call, score_some(call, rows))


cdef bint score_columns(void* argument, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Write some columns of the first stage's scores."""
    cdef ScoringCall* call = <ScoringCall*>argument
    cdef Py_ssize_t size = call.kernels.real_size
    cdef Target target = call.target
    cdef Stage stage = call.plan.stages[0]
    cdef Plan plan
    stage.weights = <const char*>stage.weights + start * stage.inputs * size
    stage.bias = <const char*>stage.bias + start * size
    stage.columns, stage.reach = stop - start, stage.reach + start
    memset(&plan, 0, sizeof(plan))
    plan.centre, plan.finish, plan.n_outputs = call.plan.centre, VALUES, stage.columns
    plan.stages[0], plan.n_stages = stage, 1
    target.data += start * item_size(target.float32)
    return note_status(call, call.kernels.score(&plan, call.source, call.rows, &target))


cdef inline Py_ssize_t fewest_of(Py_ssize_t count, double seconds) noexcept nogil:
    return <Py_ssize_t>min(count * SHORTEST_TASK_SECONDS / seconds, <double>count)


cdef inline Py_ssize_t row_unit(const ScoringCall* call) noexcept nogil:
    if call.screening.model != NULL:
        return call.screening.model.kernels.screen_rows
    return 1 if call.plan.stages[0].form == ACROSS else call.kernels.tile_rows


cdef inline double largest_portion(Py_ssize_t count, Py_ssize_t unit, int n_threads) noexcept nogil:
    return min(((count - 1) // unit // n_threads + 1) * unit, count)


cdef inline double reading_price(const ScoringCall* call, double columns) noexcept nogil:
    cdef double size = columns * call.plan.stages[0].inputs * call.kernels.real_size
    return columns * (2 if size <= CACHED_WEIGHTS else READING_COST)


cdef double price_by_rows(const ScoringCall* call, int n_threads) noexcept nogil:
    """The slowest thread's work, in multiply-adds for each input."""
    cdef const Stage* stage = &call.plan.stages[0]
    cdef Py_ssize_t unit = row_unit(call), n_padded = ((call.rows.count - 1) // unit + 1) * unit
    cdef double n_rows = largest_portion(n_padded, unit, n_threads)
    return n_rows * (stage.columns + PACKING_COST) + reading_price(call, stage.columns)


cdef double price_by_columns(const ScoringCall* call, int n_threads) noexcept nogil:
    cdef const Stage* stage = &call.plan.stages[0]
    cdef Py_ssize_t unit = row_unit(call), n_rows = ((call.rows.count - 1) // unit + 1) * unit
    cdef double columns = largest_portion(stage.columns, stage.width, n_threads)
    cdef double price = n_rows * (columns + PACKING_COST) + reading_price(call, columns)
    if gives_scores(call.plan):
        return price + n_rows * columns * 4 / stage.inputs  # short stretches are slower to write
    if n_rows * stage.columns > MOST_SHARED_SCORES:
        return INFINITY
    return price + n_rows * columns * EXCHANGE_COST / stage.inputs


cdef Status by_rows(
    ScoringCall call, double seconds, int n_threads, Py_ssize_t fewest
) noexcept nogil:
    cdef Py_ssize_t n_rows = call.rows.count
    fewest = max(fewest_of(n_rows, seconds), fewest)
    share(score_rows, &call, n_rows, row_unit(&call), fewest, n_threads)
    return call.status


cdef Status by_columns(ScoringCall call, double seconds, int n_threads) noexcept nogil:
    cdef const Stage* stage = &call.plan.stages[0]
    cdef Py_ssize_t fewest = max(fewest_of(stage.columns, seconds), <Py_ssize_t>FEWEST_TASK_COLUMNS)
    share(score_columns, &call, stage.columns, stage.width, fewest, n_threads)
    return call.status


cdef Status by_columns_then_rows(ScoringCall call, double seconds, int n_threads) noexcept nogil:
    """The last steps need whole rows of scores, so these go through a matrix of their own."""
    cdef Py_ssize_t size = call.kernels.real_size, lanes = call.kernels.lanes
    cdef Py_ssize_t step = (call.plan.stages[0].columns + lanes - 1) // lanes * lanes * size
    cdef char* scores = <char*>malloc(call.rows.count * step + SPARE_ITEMS * size)
    if scores == NULL:
        return NO_MEMORY
    cdef ScoringCall first = call
    cdef Plan plan = call.plan[0]
    cdef Source source = call.source[0]
    first.target = Target(scores - call.rows.start * step, step, size == 4)
    call.status = by_columns(first, seconds, n_threads)
    if call.status == DONE:
        plan.stages[0].form = READY
        source.data, source.row_step = first.target.data, step
        call.plan, call.source = &plan, &source
        call.status = by_rows(call, SHORTEST_TASK_SECONDS, n_threads, 1)
    free(scores)
    return call.status


cdef Status run_call(ScoringCall call, double seconds, int n_threads) noexcept nogil:
    """`seconds` is a rough price on one thread. The results are the same on any number."""
    if n_threads == 1:
        return score_some(&call, call.rows)
    if call.screening.model != NULL:
        return by_rows(call, seconds, n_threads, SCREENED_ROWS)
    if call.plan.guess != NULL:
        return by_rows(call, seconds, n_threads, call.plan.n_outputs * VOTING_ROWS_A_CLASS)
    if drops_classes(call.plan):
        return by_rows(call, seconds, n_threads, call.plan.n_outputs * NEAREST_ROWS_A_CLASS // 2)
    if call.plan.stages[0].form == FACTORED:
        return by_rows(call, seconds, n_threads, FEWEST_TASK_ROWS // 2)
    if call.source.layout != SPARSE and (
        price_by_columns(&call, n_threads) < price_by_rows(&call, n_threads)
    ):
        if gives_scores(call.plan):
            return by_columns(call, seconds, n_threads)
        return by_columns_then_rows(call, seconds, n_threads)
    return by_rows(call, seconds, n_threads, FEWEST_TASK_ROWS)

# The scores of held-out rows, as scikit-learn defines them, without the GIL.

cdef struct RankedRow:
    double margin
    double weight

cdef struct LabelWeights:
    # The weight of one label's rows, of those that were given it, and of those that were both.
    double actual, predicted, right

cdef struct StackMeasuring:
    Metric metric
    Tested first
    Py_ssize_t result_bytes     # of one vector of results
    const Py_ssize_t* jobs
    double* scores


cdef double label_score(Metric metric, const Tested* tested, LabelWeights* tallies) noexcept nogil:
    cdef const Py_ssize_t* predicted = <const Py_ssize_t*>tested.results
    cdef Py_ssize_t row, label, n_true = 0, n_seen = 0
    cdef double total = 0, right = 0, recalls = 0, f1 = 0, by_chance = 0
    cdef LabelWeights own
    memset(tallies, 0, tested.n_labels * sizeof(LabelWeights))
    for row in range(tested.n_rows):
        tallies[tested.codes[row]].actual += tested.weights[row]
        tallies[predicted[row]].predicted += tested.weights[row]
        tallies[predicted[row]].right += tested.weights[row] * (predicted[row] == tested.codes[row])
    for label in range(tested.n_labels):
        total, right = total + tallies[label].actual, right + tallies[label].right
    for label in range(tested.n_labels if total else 0):
        own = tallies[label]
        n_true, n_seen = n_true + (own.actual > 0), n_seen + (own.actual + own.predicted > 0)
        by_chance += own.actual / total * ((total - own.predicted) / total)  # wrong
        if own.right:
            recalls += own.right / own.actual
            f1 += 2 * own.right / (own.actual + own.predicted)
    if metric == ACCURACY:
        return right / total if total else NAN
    if metric == BALANCED_ACCURACY:
        return recalls / n_true if n_true > 1 else NAN
    if metric == F1_MACRO:
        return f1 / n_seen if total else NAN
    return 1 - (total - right) / total / by_chance if n_true > 1 else NAN


cdef void sort_rows(RankedRow* rows, Py_ssize_t count) noexcept nogil:
    """A fold has few rows, for which insertion is several times as fast as qsort."""
    cdef Py_ssize_t row, place
    cdef RankedRow moved
    if count > 64:
        qsort(rows, count, sizeof(RankedRow), ascending)
        return
    for row in range(1, count):
        moved, place = rows[row], row
        while place and rows[place - 1].margin > moved.margin:
            rows[place] = rows[place - 1]
            place -= 1
        rows[place] = moved


cdef inline Py_ssize_t count_below(
    const RankedRow* rows, Py_ssize_t count, double margin
) noexcept nogil:
    cdef Py_ssize_t half, below = 0
    while count > 1:  # without a branch that the processor could not foresee
        half = count // 2
        below, count = below + half * (rows[below + half - 1].margin < margin), count - half
    return below + (rows[below].margin < margin)


cdef inline double weight_below(
    const RankedRow* rows, Py_ssize_t count, double margin
) noexcept nogil:
    """With half that of equal margins. The rows are sorted, and their weights are running sums."""
    cdef Py_ssize_t below = count_below(rows, count, margin), up_to = below
    if below < count and rows[below].margin == margin:
        margin = nextafter(margin, INFINITY)
        up_to = count_below(rows, count, margin) if margin < INFINITY else count
    return ((rows[below - 1].weight if below else 0) + (rows[up_to - 1].weight if up_to else 0)) / 2


cdef double area_under_curve(
    const Tested* tested, Py_ssize_t positive, Py_ssize_t width, RankedRow* ranked
) noexcept nogil:
    """The weighted share of pairs, a row of this class and another, that are in order.

    A tie counts half. The results have a column for each class, or a single one.
    """
    cdef Py_ssize_t row, n = tested.n_rows, n_negatives = 0, last = n
    cdef const double* values = <const double*>tested.results + positive % width
    cdef double value, negatives = 0, positives = 0
    for row in range(n):
        # Probabilities near 0 and 1 tie once they are rounded.
        value = <float>values[row * width] if tested.float32 and width > 1 else values[row * width]
        if tested.codes[row] == positive:
            last, positives = last - 1, positives + tested.weights[row]
            ranked[last] = RankedRow(value, tested.weights[row])
        else:
            ranked[n_negatives] = RankedRow(value, tested.weights[row])
            n_negatives, negatives = n_negatives + 1, negatives + tested.weights[row]
    if not (negatives and positives):
        return NAN
    # Only the smaller side is sorted. Each row of the other then looks up its place in that.
    cdef bint flipped = 2 * n_negatives > n
    cdef RankedRow* few = ranked + n_negatives * flipped
    cdef RankedRow* others = ranked + n_negatives * (not flipped)
    cdef Py_ssize_t n_few = n - n_negatives if flipped else n_negatives
    for row in range(n if flipped else 0):
        ranked[row].margin = -ranked[row].margin
    sort_rows(few, n_few)

    # A power of two keeps products of light weights from underflowing, and counts exact.
    cdef int exponent
    frexp(positives if flipped else negatives, &exponent)
    cdef double area = 0, total = 0, unit = ldexp(1, -max(exponent, -1000))
    for row in range(n_few):
        total += few[row].weight * unit
        few[row].weight = total
    for row in range(n - n_few):
        area += others[row].weight * weight_below(few, n_few, others[row].margin)
    return min(area / ((negatives if flipped else positives) * total), 1)


cdef double mean_log_probability(const Tested* tested) noexcept nogil:
    cdef const double* probabilities = <const double*>tested.results
    cdef double own, logs = 0, total = 0, least = FLT_EPSILON if tested.float32 else DBL_EPSILON
    cdef Py_ssize_t row
    for row in range(tested.n_rows):
        if tested.weights[row]:
            own = probabilities[row * tested.k + tested.codes[row]]
            logs += tested.weights[row] * log(min(max(own, least), 1 - least))
            total += tested.weights[row]
    return logs / total if total else NAN


cdef double measure_score(Metric metric, const Tested* tested, double* scratch) noexcept nogil:
    """NaN where the score is undefined. `scratch` holds 3 max(n_rows, n_labels) doubles."""
    if metric < ROC_AUC:
        return label_score(metric, tested, <LabelWeights*>scratch)
    cdef Py_ssize_t row, code, first = tested.k == 2  # one of two classes speaks for both
    for row in range(tested.n_rows):
        if tested.codes[row] >= tested.k and tested.weights[row]:
            return NAN
    if metric == NEG_LOG_LOSS:
        return mean_log_probability(tested)
    cdef double areas = 0
    for code in range(first, tested.k):
        areas += area_under_curve(
            tested, code, 1 if metric == ROC_AUC else tested.k, <RankedRow*>scratch
        )
    return areas / (tested.k - first)


cdef Status measure_job(const void* argument, Py_ssize_t job, JobRange own) noexcept nogil:
    cdef const StackMeasuring* call = <StackMeasuring*>argument
    cdef Tested tested = call.first
    tested.results = <const char*>tested.results + call.jobs[3 * job] * call.result_bytes
    tested.codes += call.jobs[3 * job + 1] * tested.n_rows
    tested.weights += call.jobs[3 * job + 2] * tested.n_rows
    call.scores[job] = measure_score(call.metric, &tested, <double*>own.space.memory)
    return DONE


def score_results(
    Metric metric, results, codes, weights, Py_ssize_t k, jobs, Py_ssize_t most_threads
):
    cdef Py_ssize_t n = codes.shape[1], width = k if metric > ROC_AUC else 1, n_jobs = len(jobs)
    items = np.require(results, np.intp if metric < ROC_AUC else np.float64, ["C", "A"])
    if codes.min() < 0 or metric < ROC_AUC and not 0 <= items.min() <= items.max() < k:
        raise IndexError("a label is out of range")
    cdef int kind = cnp.NPY_INTP if metric < ROC_AUC else cnp.NPY_FLOAT64
    cdef Tested first = Tested(
        n, k, max(codes.max() + 1, k), <int*>items_of(codes, cnp.NPY_INT, codes.size),
        doubles_of(weights, len(weights) * n), items_of(items, kind, len(items) * n * width),
        results.dtype == np.float32,
    )
    scores = zeros(n_jobs)
    cdef StackMeasuring call = StackMeasuring(
        metric, first, n * width * items.itemsize,
        places_of(jobs, (len(items), len(codes), len(weights))), doubles_of(scores, n_jobs),
    )
    # A row takes a few nanoseconds to count, and some tens to sort.
    cdef int n_threads = threads_for(1e-8 * n_jobs * n * width, most_threads, False)
    run_jobs(measure_job, &call, n_jobs, 24 * max(n, first.n_labels), n_threads, "scoring")
    return scores

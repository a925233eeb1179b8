# The scores of held-out rows, as scikit-learn defines them, without the GIL.

cdef struct RankedRow:
    double margin
    double weight               # negative for a row of class 0


cdef double accuracy(const Tested* tested, bint balanced, double* scratch) noexcept nogil:
    cdef const Py_ssize_t* predicted = <const Py_ssize_t*>tested.results
    cdef Py_ssize_t row, part, n_present = 0, n_parts = tested.n_labels if balanced else 1
    cdef double* right = scratch
    cdef double* totals = scratch + n_parts
    cdef double shares = 0
    memset(scratch, 0, 2 * n_parts * sizeof(double))
    for row in range(tested.n_rows):
        part = tested.codes[row] if balanced else 0
        totals[part] += tested.weights[row]
        right[part] += tested.weights[row] * (predicted[row] == tested.codes[row])
    for part in range(n_parts):
        if totals[part]:
            shares += right[part] / totals[part]
            n_present += 1
    return shares / n_present if n_present > balanced else NAN


cdef double area_under_curve(const Tested* tested, RankedRow* ranked) noexcept nogil:
    """The weighted share of pairs, a row of each class, that are in order. A tie counts half."""
    cdef Py_ssize_t row, n = tested.n_rows
    cdef double weight, negatives = 0, positives = 0
    for row in range(n):
        weight = tested.weights[row]
        if tested.codes[row] == 0:
            negatives += weight
            weight = -weight
        else:
            positives += weight
        ranked[row] = RankedRow((<const double*>tested.results)[row], weight)
    if not (negatives and positives):
        return NAN
    qsort(ranked, n, sizeof(RankedRow), ascending)

    # A power of two keeps products of light weights from underflowing, and counts exact.
    cdef int exponent
    frexp(negatives, &exponent)
    cdef double unit = ldexp(1, -max(exponent, -1000))
    cdef double area = 0, below = 0, tied_negatives = 0, tied_positives = 0
    for row in range(n):
        tied_negatives -= min(ranked[row].weight, 0) * unit
        tied_positives += max(ranked[row].weight, 0)
        if row == n - 1 or ranked[row + 1].margin != ranked[row].margin:
            area += tied_positives * (below + tied_negatives / 2)
            below += tied_negatives
            tied_negatives = tied_positives = 0
    return min(area / (positives * below), 1)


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
    """NaN where the score is undefined. `scratch` holds 2 max(n_rows, n_labels) doubles."""
    if metric in (ACCURACY, BALANCED_ACCURACY):
        return accuracy(tested, metric == BALANCED_ACCURACY, scratch)
    cdef Py_ssize_t row
    for row in range(tested.n_rows):
        if tested.codes[row] >= tested.k and tested.weights[row]:
            return NAN
    if metric == ROC_AUC:
        return area_under_curve(tested, <RankedRow*>scratch)
    return mean_log_probability(tested)


def score_results(Metric metric, results, codes, weights, Py_ssize_t k):
    cdef Py_ssize_t n = len(codes), width = k if metric == NEG_LOG_LOSS else 1
    if codes.min() < 0:
        raise IndexError(codes.min())
    cdef bint of_labels = metric in (ACCURACY, BALANCED_ACCURACY)
    items = np.require(results, np.intp if of_labels else np.float64, ["C", "A"])
    cdef Tested tested = Tested(
        n, k, codes.max() + 1, <int*>items_of(codes, cnp.NPY_INT, n), doubles_of(weights, n),
        items_of(items, cnp.NPY_INTP if of_labels else cnp.NPY_FLOAT64, n * width),
        results.dtype == np.float32,
    )
    cdef Py_ssize_t size = 2 * max(n, tested.n_labels)
    scratch = zeros(size)
    return measure_score(metric, &tested, doubles_of(scratch, size))

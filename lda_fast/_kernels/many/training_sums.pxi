# The sums of each fold's training set, without the GIL.
#
# Folds that follow each other and leave out different rows make a run, for which each row is summed
# only once, about its class's mean. A training set is then the total less what its fold leaves out.
# Where that subtraction loses digits, or a fold is in no run, the set is summed from its own rows.

cdef struct Training:
    # The caller's.
    LabelledRows batch          # every row, in float64 with its features adjacent
    const uint8_t* times        # (n_folds, rows): how many times each row is trained on
    Py_ssize_t n_folds
    const Resources* resources
    Py_ssize_t* rows            # room for any training set, or all rows, and one more
    # The run of folds that has been summed.
    Py_ssize_t first, stop
    double* means               # (k, d), of all rows: the products are taken about them
    ClassCounts classes         # of all rows
    uint8_t* left_out           # whether each row is, by a fold of the run
    # Running totals, each of the products (d, d) and then of the classes' gaps (k, d). The first is
    # of the rows that no fold leaves out, and each fold adds those that it does.
    double* totals


cdef inline Py_ssize_t longest_run(Py_ssize_t n_folds, Py_ssize_t k, Py_ssize_t d) noexcept nogil:
    return min(n_folds, max(FOLD_RUN_VALUES // (d * (d + k)), <Py_ssize_t>SHORTEST_FOLD_RUN))


cdef ClassCounts take_class_counts(ScratchSpace* space, Py_ssize_t k) noexcept nogil:
    return ClassCounts(take(space, k), take(space, k), take(space, k), take_indices(space, k), 0)


cdef void lay_out_run(Training* training, Py_ssize_t d, ScratchSpace* space) noexcept nogil:
    cdef Py_ssize_t k = training.batch.n_classes
    training.means, training.classes = take(space, k * d), take_class_counts(space, k)
    training.left_out = <uint8_t*>take_bytes(space, training.batch.rows.count)
    training.totals = take(space, (1 + longest_run(training.n_folds, k, d)) * d * (d + k))


cdef Selection rows_used(const uint8_t* times, Py_ssize_t n, Py_ssize_t* rows) noexcept nogil:
    """Each row as many times as it is used. `rows` has room for one more."""
    cdef Py_ssize_t row, count = 0
    for row in range(n):
        rows[count] = row
        count += times[row] != 0  # no branch, since folds may be random
        for _ in range(1, times[row]):
            rows[count] = row
            count += 1
    return Selection(rows, 0, count)


cdef Selection rows_unused(const uint8_t* times, Py_ssize_t n, Py_ssize_t* rows) noexcept nogil:
    cdef Py_ssize_t row, count = 0
    for row in range(n):
        rows[count] = row
        count += times[row] == 0
    return Selection(rows, 0, count)


cdef bint joins_run(const uint8_t* times, Py_ssize_t n, uint8_t* left_out) noexcept nogil:
    """Whether a fold repeats no row, and leaves out only rows that the run has not."""
    cdef Py_ssize_t row
    cdef uint8_t clash = 0
    for row in range(n):
        clash |= (times[row] > 1) | ((times[row] == 0) & left_out[row])
    for row in range(0 if clash else n):
        left_out[row] |= times[row] == 0
    return not clash


cdef inline const double* values_of(const Source* source, Py_ssize_t row) noexcept nogil:
    return <const double*>(source.data + row * source.row_step)


cdef void find_means(const Training* training) noexcept nogil:
    """Measured from a row of the class, so that they are exact in a constant feature."""
    cdef const LabelledRows* batch = &training.batch
    cdef Py_ssize_t row, code, feature, d = batch.source.n_features
    cdef const double* values
    cdef const double* origin
    cdef double* mean
    cdef double weight
    memset(training.means, 0, batch.n_classes * d * sizeof(double))
    for row in range(batch.rows.count):
        code, weight = batch.codes[row], 1 if batch.weights == NULL else batch.weights[row]
        values, mean = values_of(batch.source, row), training.means + code * d
        origin = values_of(batch.source, training.classes.heaviest[code])
        for feature in range(d):
            mean[feature] += weight * (values[feature] - origin[feature])
    for code in range(batch.n_classes):
        mean, weight = training.means + code * d, 1 / (training.classes.counts[code] or 1)
        origin = values_of(batch.source, training.classes.heaviest[code])
        for feature in range(d):
            mean[feature] = origin[feature] + weight * mean[feature]


cdef Status sum_run(Training* training, Py_ssize_t first) noexcept nogil:
    """Find the run that starts at this fold, and sum it if it has three folds or more."""
    cdef Py_ssize_t k = training.batch.n_classes, d = training.batch.source.n_features
    cdef Py_ssize_t part, n = training.batch.rows.count, size = d * (d + k), count = 0
    cdef Py_ssize_t most = min(longest_run(training.n_folds, k, d), training.n_folds - first)
    cdef const uint8_t* times = training.times + first * n
    memset(training.left_out, 0, n)
    while count < most and joins_run(times + count * n, n, training.left_out):
        count += 1
    training.first, training.stop = first, first + (count if count > 2 else 0)
    if count < 3:
        return DONE
    if not count_classes(&training.batch, &training.classes, 1):
        return NO_MEMORY
    find_means(training)
    cdef Products products = Products(training.batch, training.means, False, 1, NULL, NULL)
    cdef Status status = DONE
    memset(training.totals, 0, size * sizeof(double))
    for part in range(1 + count):
        products.scatter = training.totals + part * size
        products.sums = products.scatter + d * d
        if part:
            memcpy(products.scatter, products.scatter - size, size * sizeof(double))
        products.batch.rows = rows_unused(
            times + (part - 1) * n if part else training.left_out, n, training.rows
        )
        if status == DONE and products.batch.rows.count:
            status = add_products(&products, training.resources)
    return status


cdef inline void subtract_part(
    const double* total, const double* before, Py_ssize_t size, double* out, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(count):
        out[at] = total[at] - (before[size + at] - before[at])


cdef Status take_from_run(
    const Training* training, Py_ssize_t fold, const LabelledRows* train, Sums* sums
) noexcept nogil:
    cdef Py_ssize_t at, code, feature, k = train.n_classes, d = train.source.n_features
    cdef Py_ssize_t size = d * (d + k)
    if not count_classes(train, &sums.classes, 1):
        return NO_MEMORY
    for code in range(k):
        if not keeps_digits(training.classes.counts[code], sums.classes.counts[code]):
            return DECLINED
    cdef const double* total = training.totals + (training.stop - training.first) * size
    cdef const double* before = training.totals + (fold - training.first) * size
    for feature in range(d):
        at = feature * (d + 1)
        subtract_part(total + at, before + at, size, sums.scatter + at, d - feature)
    subtract_part(total + d * d, before + d * d, size, sums.remainder, k * d)
    for code in range(k):
        for at in range(code * d, (code + 1) * d):
            sums.remainder[at] /= sums.classes.counts[code] or 1
    cdef Status status = add_offsets(
        sums.scatter, ClassOffsets(k, d, sums.classes.counts, sums.remainder), -1,
        training.resources,
    )
    memcpy(sums.shift, training.means, k * d * sizeof(double))
    move_shifts_to_means(sums.shift, sums.remainder, k * d)
    if status == DONE and not keeps_variances(total, sums.scatter, d):
        return DECLINED
    return status


cdef Status sum_training_set(Training* training, Py_ssize_t fold, Sums* sums) noexcept nogil:
    """For folds 0, 1, 2, ... in turn. Returns as `sum_batch` does, or DECLINED for no rows."""
    cdef LabelledRows train = training.batch
    cdef Py_ssize_t n = train.rows.count
    if (fold == 0 or fold >= training.stop) and sum_run(training, fold) != DONE:
        return NO_MEMORY
    train.rows = rows_used(training.times + fold * n, n, training.rows)
    if train.rows.count == 0:
        return DECLINED
    cdef Status status = DECLINED
    if fold < training.stop:
        status = take_from_run(training, fold, &train, sums)
    return sum_model(&train, sums, training.resources) if status == DECLINED else status

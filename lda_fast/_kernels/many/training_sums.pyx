"""The sums of each fold's training set, without the GIL.

Folds that follow each other and leave out different rows make a run, for which each row is summed
only once, about its class's mean. A training set is then the total less what its fold leaves out.
Where that subtraction loses digits, or a fold is in no run, the set is summed from its own rows.
"""

from libc.string cimport memcpy, memset

from lda_fast._kernels.sums.class_counts cimport ClassCounts, count_classes
from lda_fast._kernels.layout cimport DECLINED, DONE, NO_MEMORY, Source
from lda_fast._kernels.many.model_sums cimport add_class_products, keeps_digits, sum_model
from lda_fast._kernels.sums.means cimport move_shifts_to_means
from lda_fast._kernels.sums.products cimport Products, add_products
from tuning cimport FOLD_RUN_VALUES, SHORTEST_FOLD_RUN


cdef struct Scratch:
    double* means               # (k, d), of all rows: the products are taken about them
    ClassCounts classes         # of all rows
    uint8_t* left_out           # whether each row is, by a fold of the run
    # Running totals, each of the products (d, d) and then of the classes' gaps (k, d). The first is
    # of the rows that no fold leaves out, and each fold adds those that it does.
    double* totals


cdef inline Py_ssize_t longest_run(Py_ssize_t n_folds, Py_ssize_t k, Py_ssize_t d) noexcept nogil:
    return min(n_folds, max(FOLD_RUN_VALUES // (d * (d + k)), <Py_ssize_t>SHORTEST_FOLD_RUN))


cdef Py_ssize_t training_size(
    Py_ssize_t n_folds, Py_ssize_t n, Py_ssize_t k, Py_ssize_t d
) noexcept nogil:
    return (1 + longest_run(n_folds, k, d)) * d * (d + k) + k * d + 4 * k + n // 8 + 1


cdef Scratch lay_out(const Training* training) noexcept nogil:
    cdef Py_ssize_t k = training.batch.n_classes, d = training.batch.source.n_features
    cdef double* means = training.memory + (1 + longest_run(training.n_folds, k, d)) * d * (d + k)
    cdef double* counts = means + k * d
    return Scratch(
        means, ClassCounts(counts, counts + k, counts + 2 * k, <Py_ssize_t*>(counts + 3 * k), 0),
        <uint8_t*>(counts + 4 * k), training.memory,
    )


cdef Selection rows_used(const uint8_t* times, Py_ssize_t n, Py_ssize_t* rows) noexcept nogil:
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


cdef void find_means(const LabelledRows* batch, Scratch* scratch) noexcept nogil:
    """Measured from a row of the class, so that they are exact in a constant feature."""
    cdef Py_ssize_t row, code, feature, d = batch.source.n_features
    cdef const double* values
    cdef const double* origin
    cdef double* mean
    cdef double share
    memset(scratch.means, 0, batch.n_classes * d * sizeof(double))
    for row in range(batch.rows.count):
        code, share = batch.codes[row], 1 if batch.weights == NULL else batch.weights[row]
        values, mean = values_of(batch.source, row), scratch.means + code * d
        origin = values_of(batch.source, scratch.classes.heaviest[code])
        for feature in range(d):
            mean[feature] += share * (values[feature] - origin[feature])
    for code in range(batch.n_classes):
        mean, share = scratch.means + code * d, 1 / (scratch.classes.counts[code] or 1)
        origin = values_of(batch.source, scratch.classes.heaviest[code])
        for feature in range(d):
            mean[feature] = origin[feature] + share * mean[feature]


cdef Status sum_run(Training* training, Py_ssize_t first, Scratch* scratch) noexcept nogil:
    """Find the run that starts at this fold, and sum it if it has three folds or more."""
    cdef Py_ssize_t k = training.batch.n_classes, d = training.batch.source.n_features
    cdef Py_ssize_t part, n = training.batch.rows.count, size = d * (d + k), count = 0
    cdef Py_ssize_t most = min(longest_run(training.n_folds, k, d), training.n_folds - first)
    cdef const uint8_t* times = training.times + first * n
    memset(scratch.left_out, 0, n)
    while count < most and joins_run(times + count * n, n, scratch.left_out):
        count += 1
    training.first, training.stop = first, first + (count if count > 2 else 0)
    if count < 3:
        return DONE
    if not count_classes(&training.batch, &scratch.classes, 1):
        return NO_MEMORY
    find_means(&training.batch, scratch)
    cdef Products products = Products(training.batch, scratch.means, False, 1, NULL, NULL)
    cdef Status status = DONE
    memset(scratch.totals, 0, size * sizeof(double))
    for part in range(1 + count):
        products.gram = scratch.totals + part * size
        products.sums = products.gram + d * d
        if part:
            memcpy(products.gram, products.gram - size, size * sizeof(double))
        products.batch.rows = rows_unused(
            times + (part - 1) * n if part else scratch.left_out, n, training.rows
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
    const Training* training, Py_ssize_t fold, const LabelledRows* train, const Scratch* scratch,
    Sums* sums,
) noexcept nogil:
    cdef Py_ssize_t at, code, feature, k = train.n_classes, d = train.source.n_features
    cdef Py_ssize_t size = d * (d + k)
    if not count_classes(train, &sums.classes, 1):
        return NO_MEMORY
    for code in range(k):
        if not keeps_digits(scratch.classes.counts[code], sums.classes.counts[code]):
            return DECLINED
    cdef const double* total = scratch.totals + (training.stop - training.first) * size
    cdef const double* before = scratch.totals + (fold - training.first) * size
    for feature in range(d):
        at = feature * (d + 1)
        subtract_part(total + at, before + at, size, sums.gram + at, d - feature)
    subtract_part(total + d * d, before + d * d, size, sums.remainder, k * d)
    for code in range(k):
        for at in range(code * d, (code + 1) * d):
            sums.remainder[at] /= sums.classes.counts[code] or 1
    cdef Status status = add_class_products(
        sums.gram, sums.remainder, sums.classes.counts, -1, k, d, training.resources
    )
    memcpy(sums.shift, scratch.means, k * d * sizeof(double))
    move_shifts_to_means(sums.shift, sums.remainder, k * d)
    for feature in range(d if status == DONE else 0):  # which also fails for a value not finite
        if not keeps_digits(total[feature * (d + 1)], sums.gram[feature * (d + 1)]):
            return DECLINED
    return status


cdef Status sum_training_set(Training* training, Py_ssize_t fold, Sums* sums) noexcept nogil:
    cdef Scratch scratch = lay_out(training)
    cdef LabelledRows train = training.batch
    cdef Py_ssize_t n = train.rows.count
    if (fold == 0 or fold >= training.stop) and sum_run(training, fold, &scratch) != DONE:
        return NO_MEMORY
    train.rows = rows_used(training.times + fold * n, n, training.rows)
    if train.rows.count == 0:
        return DECLINED
    cdef Status status = DECLINED
    if fold < training.stop:
        status = take_from_run(training, fold, &train, &scratch, sums)
    return sum_model(&train, sums, training.resources) if status == DECLINED else status

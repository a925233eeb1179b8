"""The sums of one model among many: from its rows, or from a total scatter that several share.

The total scatter T does not depend on the labels, and the within scatter is T less the scatter of
the class means.
"""

from libc.stdlib cimport malloc
from libc.string cimport memcpy, memset

from lda_fast._kernels.sums.batch_sums cimport sum_batch
from lda_fast._kernels.sums.class_counts cimport ClassCounts
from lda_fast._kernels.layout cimport *
from lda_fast._kernels.sums.means cimport move_shifts_to_means
from lda_fast._kernels.sums.products cimport Products, add_products
from tuning cimport FEW_SUBTRACTED_CLASSES


cdef bint allocate_sums(Sums* sums, Py_ssize_t n_classes, Py_ssize_t n_features) noexcept nogil:
    cdef Py_ssize_t k = n_classes, d = n_features
    sums.gram = <double*>malloc((d * d + 2 * k * d + 4 * k) * sizeof(double))
    if sums.gram == NULL:
        return False
    sums.per_class, sums.shift, sums.remainder = False, sums.gram + d * d, sums.gram + (d + k) * d
    cdef double* counts = sums.remainder + k * d
    sums.classes = ClassCounts(counts, counts + k, counts + 2 * k, <Py_ssize_t*>(counts + 3 * k), 0)
    return True


cdef Status sum_model(
    const LabelledRows* batch, Sums* sums, const Resources* resources
) noexcept nogil:
    memset(sums.gram, 0, batch.source.n_features * batch.source.n_features * sizeof(double))
    return sum_batch(batch, sums, resources)


cdef Status add_class_products(
    double* gram, const double* offsets, const double* counts, double sign, Py_ssize_t k,
    Py_ssize_t d, const Resources* resources,
) noexcept nogil:
    cdef Py_ssize_t code, row, column
    cdef double total
    if k <= FEW_SUBTRACTED_CLASSES:
        for row in range(d):
            for code in range(k):
                total = (sign if counts == NULL else sign * counts[code]) * offsets[code * d + row]
                for column in range(row, d):
                    gram[row * d + column] += total * offsets[code * d + column]
        return DONE
    cdef const char* data = <const char*>offsets
    cdef Source source = Source(
        BY_ROW, k, d, data, data + k * d * sizeof(double), d * sizeof(double), sizeof(double),
        FLOAT64, NULL, True, NULL, NULL,
    )
    cdef Products products = Products(
        LabelledRows(&source, Selection(NULL, 0, k), NULL, counts, 1), NULL, False, sign, gram, NULL
    )
    return add_products(&products, resources)


cdef Status subtract_between(
    const Sums* total, const double* origin, Sums* sums, Py_ssize_t n_classes,
    Py_ssize_t n_features, const Resources* resources,
) noexcept nogil:
    cdef Py_ssize_t code, feature, at, k = n_classes, d = n_features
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
    memcpy(sums.gram, total.gram, d * d * sizeof(double))
    cdef Status status = add_class_products(
        sums.gram, offsets, sums.classes.counts, -1, k, d, resources
    )
    for code in range(k):
        memcpy(sums.shift + code * d, origin, d * sizeof(double))
    move_shifts_to_means(sums.shift, sums.remainder, k * d)
    for feature in range(d if status == DONE else 0):
        at = feature * (d + 1)
        if not keeps_digits(total.gram[at], sums.gram[at]):
            return DECLINED
    return status

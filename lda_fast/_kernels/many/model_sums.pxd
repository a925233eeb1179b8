# The sums of one model among many. All of it runs on the calling thread, unless `resources` says
# otherwise, and gives the same bits on any.

from lda_fast._kernels.sums.batch_sums cimport Sums
from lda_fast._kernels.layout cimport Status
from lda_fast._kernels.sums.pieces cimport LabelledRows
from lda_fast._kernels.sums.products cimport Resources

# Pooled sums in one block of memory, which `free(sums.gram)` releases. False without memory.
cdef bint allocate_sums(Sums* sums, Py_ssize_t n_classes, Py_ssize_t n_features) noexcept nogil

# `sum_batch`, into pooled sums that may hold anything.
cdef Status sum_model(
    const LabelledRows* batch, Sums* sums, const Resources* resources
) noexcept nogil

# gram += sign x the sum of count x offset' offset, over k rows of offsets. `counts` may be NULL.
cdef Status add_class_products(
    double* gram, const double* offsets, const double* counts, double sign, Py_ssize_t k,
    Py_ssize_t d, const Resources* resources,
) noexcept nogil

# Pooled sums from `total`, the finite sums of the same rows and weights as one class. On entry
# `sums.classes` is counted, and `sums.remainder` holds the gaps. The origin is near the total's
# mean, and equal to it in a constant feature. DECLINED sums are complete too, but less exact than
# those of `sum_model`.
cdef Status subtract_between(
    const Sums* total, const double* origin, Sums* sums, Py_ssize_t n_classes,
    Py_ssize_t n_features, const Resources* resources,
) noexcept nogil


cdef inline bint keeps_digits(double total, double rest) noexcept nogil:
    """Whether a subtraction has cost at most one bit, as summing about one of the rows does."""
    return total <= 2 * rest

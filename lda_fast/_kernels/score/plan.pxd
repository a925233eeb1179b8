from lda_fast._kernels.layout cimport Finish, Form, Kernels, Plan, Stage


cdef class Recipe:
    cdef readonly object centre, spread, weights, bias, centres, centre_bias, costs, labels, guess
    cdef readonly object cost_odds, factors, remainders
    cdef dict packings
    cdef readonly double curvature
    cdef readonly bint relative
    cdef Finish finish
    cdef readonly Py_ssize_t n_features, n_columns, n_outputs
    cdef int float32_verdict
    cpdef bint suits_float32(self) except -1


cdef class PackedPlan:
    cdef Plan plan
    cdef const Kernels* kernels
    cdef list buffers
    cdef PackedPlan guess
    cdef const double* moved
    cdef Form form
    cdef void* allocate(self, Py_ssize_t size) except NULL
    cdef void* reals(self, values, Py_ssize_t count) except NULL
    cdef Stage pack(self, weights, bias, bint relative, double curvature, chosen) except *


cdef Py_ssize_t stage_size(const Stage* stage, const Kernels* kernels) noexcept nogil
cdef void fill_stage(
    Stage* stage, const Kernels* kernels, const double* source, const double* constants,
    const Py_ssize_t* rows, bint relative, const double* moved,
) noexcept nogil

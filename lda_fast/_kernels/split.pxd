from lda_fast._kernels.layout cimport Kernels, Plan, Selection, Source, Status, Target


cdef struct Call:
    const Kernels* kernels
    const Plan* plan
    const Source* source
    Selection rows
    Target target
    Status status


cdef Status run_call(Call call, double seconds, int n_threads) noexcept nogil

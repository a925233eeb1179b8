"""Sums many models, each on one thread."""

cimport numpy as cnp
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from lda_fast._kernels.arrays cimport doubles_of, items_of, zeros, zeros_of
from lda_fast._kernels.sums.batch_sums cimport Sums
from lda_fast._kernels.sums.class_counts cimport count_classes
from lda_fast._kernels.many.class_gaps cimport (
    MOST_LABELLINGS, STRIP, Labellings, choose_origin, sum_labellings,
)
from lda_fast._kernels.layout cimport *
from lda_fast._kernels.many.model_sums cimport subtract_between, sum_model
from lda_fast._kernels.sums.pieces cimport LabelledRows, parts_of
from lda_fast._kernels.runtime.pool cimport share, threads_for
from lda_fast._kernels.sums.products cimport Resources, resources_of, seconds_for
from lda_fast._kernels.input.stacks cimport StackedSource, StackedSums, places_of
from tuning cimport CLASS_SUM_WORK, GAP_SECONDS, MODEL_SUM_SECONDS

cnp.import_array()


cdef struct Job:
    # Places along the leading axes.
    Py_ssize_t model, matrix, codes, weights

cdef struct Round:
    void* summer
    const Job* jobs
    Py_ssize_t n_jobs
    char* outcomes


cdef class Summer:
    cdef StackedSource source
    cdef StackedSums sums, total
    cdef object arrays
    cdef const int* codes
    cdef const double* weights
    cdef double* origin
    cdef Py_ssize_t n_rows, first_row, n_codes, n_weights
    cdef Resources resources
    cdef readonly double model_seconds

    def __cinit__(
        self, StackedSource source not None, Py_ssize_t first_row, codes, weights,
        StackedSums sums not None, StackedSums total, tables, integer_table,
    ):
        cdef const Source* first = &source.first.source
        self.source, self.sums, self.total = source, sums, total
        self.arrays = codes, weights, zeros(sums.d)
        self.origin = doubles_of(self.arrays[2], sums.d)
        self.n_codes, self.n_rows = codes.shape
        self.n_weights, self.first_row = 1 if weights is None else len(weights), first_row
        self.codes = <int*>items_of(codes, cnp.NPY_INT, codes.size)
        self.weights = doubles_of(weights, self.n_weights * self.n_rows)
        if not (
            first.layout != SPARSE and first.n_features == sums.d
            and 0 <= first_row < first_row + first.n_rows <= self.n_rows
            and (total is None or (total.size, total.k, total.d) == (1, 1, sums.d))
        ):
            raise ValueError("the rows, the labels and the sums do not fit together")
        self.resources = resources_of(tables, integer_table)
        cdef LabelledRows batch = self.batch_of(first, Job(0, 0, 0, 0))
        if total is not None:
            choose_origin(&batch, total.first.shift, self.origin)
        cdef double seconds = seconds_for(&batch, &self.resources)
        self.model_seconds = MODEL_SUM_SECONDS + seconds * sums.k / first.n_rows + (
            seconds if total is None else GAP_SECONDS * first.n_rows * (sums.d + CLASS_SUM_WORK)
        )

    cdef LabelledRows batch_of(self, const Source* source, Job job) noexcept nogil:
        cdef const double* weights = self.weights
        if weights != NULL:
            weights += job.weights * self.n_rows + self.first_row
        return LabelledRows(
            source, Selection(NULL, 0, source.n_rows),
            self.codes + job.codes * self.n_rows + self.first_row, weights, self.sums.k,
        )

    cdef bint sum_strips(
        self, const Job* jobs, Py_ssize_t n_jobs, Py_ssize_t start, Py_ssize_t stop
    ) noexcept nogil:
        """With a total, the step before `sum_one`, for as many of the jobs as go together."""
        cdef const Source* source = &self.source.first.source
        cdef LabelledRows batch = self.batch_of(source, jobs[0])
        cdef Labellings labellings
        cdef Py_ssize_t job
        labellings.count = min(n_jobs, <Py_ssize_t>MOST_LABELLINGS)
        for job in range(labellings.count):
            labellings.codes[job] = self.batch_of(source, jobs[job]).codes
            labellings.gaps[job] = self.sums.sums_at(jobs[job].model).remainder
        return sum_labellings(&batch, &labellings, self.origin, start, stop, self.resources.float64)

    cdef Status sum_one(self, Job job, Py_ssize_t* heaviest) noexcept nogil:
        cdef Source source = self.source.source_at(job.matrix)
        cdef LabelledRows batch = self.batch_of(&source, job)
        cdef Sums sums = self.sums.sums_at(job.model)
        cdef Py_ssize_t code, d = self.sums.d
        cdef Status status = NO_MEMORY
        sums.classes.heaviest = heaviest
        if self.total is None:
            status = sum_model(&batch, &sums, &self.resources)
        elif count_classes(&batch, &sums.classes, 1):
            status = subtract_between(
                &self.total.first, self.origin, &sums, batch.n_classes, d, &self.resources
            )
        self.sums.n_rows[job.model] = sums.classes.n_counted
        for code in range(batch.n_classes):
            if sums.classes.counts[code] == 0:  # its shift may be a row, which must not be kept
                memset(sums.shift + code * d, 0, d * sizeof(double))
        return status

    def run(self, jobs, Py_ssize_t most_threads):
        cdef Py_ssize_t n_jobs = len(jobs)
        cdef cnp.ndarray outcomes = zeros_of(n_jobs, cnp.NPY_INT8)
        limits = self.sums.size, self.source.size, self.n_codes, self.n_weights
        cdef const Job* checked = <const Job*>places_of(jobs, limits)
        cdef Round work = Round(<void*>self, checked, n_jobs, outcomes.data)
        cdef int n_threads = threads_for(n_jobs * self.model_seconds, most_threads, False)
        cdef Py_ssize_t n_pieces = parts_of(n_jobs, MOST_LABELLINGS) * parts_of(self.sums.d, STRIP)
        cdef bint enough = True
        with nogil:
            if self.total is not None:
                enough = share(sum_pieces, &work, n_pieces, 1, 1, n_threads)
            if enough:
                enough = share(sum_some, &work, n_jobs, 1, 1, n_threads)
        if not enough:
            raise MemoryError("no memory is left for the scatter kernel's scratch space")
        return outcomes.nonzero()[0]


cdef bint sum_pieces(void* argument, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """A piece is one strip of the features, for one group of jobs."""
    cdef const Round* work = <Round*>argument
    cdef Py_ssize_t group, first, n_strips = parts_of((<Summer>work.summer).sums.d, STRIP)
    for group in range(start // n_strips, parts_of(stop, n_strips)):
        first = group * MOST_LABELLINGS
        if not (<Summer>work.summer).sum_strips(
            work.jobs + first, work.n_jobs - first, max(start - group * n_strips, 0),
            min(stop - group * n_strips, n_strips),
        ):
            return False
    return True


cdef bint sum_some(void* argument, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef const Round* work = <Round*>argument
    cdef Py_ssize_t job, k = (<Summer>work.summer).sums.k
    cdef Py_ssize_t* heaviest = <Py_ssize_t*>malloc(k * sizeof(Py_ssize_t))
    cdef bint enough = heaviest != NULL
    for job in range(start, stop if enough else start):
        work.outcomes[job] = (<Summer>work.summer).sum_one(work.jobs[job], heaviest)
        enough &= work.outcomes[job] != NO_MEMORY
    free(heaviest)
    return enough

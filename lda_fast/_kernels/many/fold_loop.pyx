"""Sums, solves and scores every fold of many linear models, each model on one thread.

A thread first copies a model's rows, which may lie far apart, since it reads them for each fold.
"""

cimport numpy as cnp
from libc.math cimport NAN
from libc.stdint cimport intptr_t, uint8_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from lda_fast._kernels.arrays cimport doubles_of, items_of
from lda_fast._kernels.sums.batch_sums cimport Sums
from lda_fast._kernels.layout cimport *
from lda_fast._kernels.many.matrix_copies cimport *
from lda_fast._kernels.many.metrics cimport Metric, Tested, measure
from lda_fast._kernels.many.model_score cimport Linear, ModelScorer
from lda_fast._kernels.many.model_solve cimport LinearMethod, Method, solve_model, solving_scratch
from lda_fast._kernels.many.model_sums cimport allocate_sums
from lda_fast._kernels.sums.pieces cimport LabelledRows, parts_of
from lda_fast._kernels.runtime.pool cimport share, threads_for
from lda_fast._kernels.sums.products cimport Resources, resources_of
from lda_fast._kernels.input.stacks cimport StackedSource, places_of
from lda_fast._kernels.many.training_sums cimport (
    Training, rows_used, sum_training_set, training_size,
)

import numpy as np

cnp.import_array()

cdef struct Job:
    Py_ssize_t matrix, vector

cdef struct Round:
    void* loop
    void* source
    const Job* jobs
    double* scores

cdef struct Workspace:
    # One thread's memory.
    double* memory
    Py_ssize_t size
    Copies copies
    Source copy                 # the one at hand
    Training training
    Sums sums
    Linear model
    double* solving
    double* scoring
    double* measuring
    Py_ssize_t* test
    int* test_codes
    double* test_weights
    double* results


cdef double* take(Workspace* space, Py_ssize_t count) noexcept nogil:
    """Room for this many more items of up to 8 bytes; NULL while they are only counted."""
    cdef double* start = space.memory
    if start != NULL:
        start += (-<intptr_t>start & 63) // sizeof(double) + space.size  # on a cache line
    space.size += parts_of(count, GRAM_PADDING) * GRAM_PADDING
    return start


cdef Py_ssize_t copy_next(
    const Round* work, Py_ssize_t start, Py_ssize_t stop, const Copies* copies,
    const Kernels* float64,
) noexcept nogil:
    """Copy the next job's matrix, and later ones that are evenly spaced. Returns how many."""
    cdef Source first = (<StackedSource>work.source).source_at(work.jobs[start].matrix)
    cdef Py_ssize_t index, gap, step = 0, count = 1
    for index in range(start + 1, stop):
        if work.jobs[index].matrix != work.jobs[index - 1].matrix:
            gap = (<StackedSource>work.source).source_at(work.jobs[index].matrix).data - first.data
            step = gap if count == 1 else step
            if count == copies.room or gap != count * step:
                break
            count += 1
    copy_matrices(copies, &first, step, count, float64)
    return count


cdef class FoldLoop:
    cdef object owners
    cdef ModelScorer scorer
    cdef Metric metric
    cdef bint float32, one_weighting
    cdef const Method* methods
    cdef const int* codes
    cdef const double* weights
    cdef const uint8_t* train
    cdef const uint8_t* test
    cdef Py_ssize_t n_methods, n_vectors, n_folds, n, k, d, most_trained, most_tested
    cdef Resources resources

    def __cinit__(
        self, list methods not None, ModelScorer scorer not None, Metric metric, bint float32,
        codes, weights, train, test, tables, integer_table,
    ):
        self.scorer, self.metric, self.float32 = scorer, metric, float32
        self.n_methods, self.k, self.d = len(methods), scorer.k, scorer.d
        self.n_vectors, self.n_folds, self.n = train.shape
        self.one_weighting = weights is None or len(weights) == 1
        self.codes = <int*>items_of(codes, cnp.NPY_INT, self.n_vectors * self.n)
        self.weights = doubles_of(weights, (1 if self.one_weighting else self.n_vectors) * self.n)
        self.train = <uint8_t*>items_of(train, cnp.NPY_UINT8, train.size)
        self.test = <uint8_t*>items_of(test, cnp.NPY_UINT8, train.size)
        self.most_trained, self.most_tested = train.sum(axis=2).max(), test.sum(axis=2).max()
        self.resources = resources_of(tables, integer_table)
        cdef cnp.ndarray table = np.zeros(self.n_methods * sizeof(Method), np.uint8)
        self.owners = table, tuple(methods), codes, weights, train, test
        self.methods = <Method*>table.data
        cdef LinearMethod method
        cdef Py_ssize_t index
        cdef bint fitting = len(methods) and 0 <= codes.min() <= codes.max() < self.k
        for index, method in enumerate(methods):
            (<Method*>table.data)[index] = method.method
            fitting &= (method.method.k, method.method.d) == (self.k, self.d)
        if not fitting:
            raise ValueError("the methods, the scorer and the labels do not fit together")

    cdef void lay_out(self, Workspace* space) noexcept nogil:
        cdef Py_ssize_t n = self.n, k = self.k, d = self.d, n_tested = self.most_tested
        cdef Py_ssize_t index, n_solving = 0
        space.size = 0
        space.copies.memory = take(space, copies_size(&space.copies))
        for index in range(self.n_methods):
            n_solving = max(n_solving, solving_scratch(self.methods + index))
        space.model = Linear(take(space, d), take(space, k * d), take(space, k))
        space.solving, space.scoring = take(space, n_solving), take(space, self.scorer.scratch_size)
        space.measuring = take(space, 2 * max(n_tested, k))
        space.training.rows = <Py_ssize_t*>take(space, max(self.most_trained, n) + 1)
        space.training.memory = take(space, training_size(self.n_folds, n, k, d))
        space.test = <Py_ssize_t*>take(space, n_tested + 1)
        space.test_codes, space.test_weights = <int*>take(space, n_tested), take(space, n_tested)
        space.results = take(space, n_tested * self.scorer.width)

    cdef bint allocate(self, Workspace* space, Copies copies) noexcept nogil:
        """Returns False without memory. Either way, free `memory` and `sums.gram`."""
        memset(space, 0, sizeof(Workspace))
        space.copies = copies
        self.lay_out(space)
        space.memory = <double*>malloc(space.size * sizeof(double) + 64)
        self.lay_out(space)
        space.training.batch = LabelledRows(
            &space.copy, Selection(NULL, 0, self.n), NULL, NULL, self.k
        )
        space.training.n_folds, space.training.resources = self.n_folds, &self.resources
        if space.memory == NULL or not allocate_sums(&space.sums, self.k, self.d):
            return False
        memset(space.sums.gram, 0, self.d * self.d * sizeof(double))
        return True

    cdef Status score_fold(
        self, Py_ssize_t vector, Py_ssize_t fold, Workspace* space, double* scores
    ) noexcept nogil:
        cdef Py_ssize_t index, row, first = (vector * self.n_folds + fold) * self.n
        cdef const LabelledRows* batch = &space.training.batch
        cdef Selection test = rows_used(self.test + first, self.n, space.test)
        for index in range(test.count):
            row = space.test[index]
            space.test_codes[index] = batch.codes[row]
            space.test_weights[index] = 1 if batch.weights == NULL else batch.weights[row]
        cdef Tested tested = Tested(
            test.count, self.k, self.k, space.test_codes, space.test_weights, space.results,
            self.float32,
        )
        cdef Status status = sum_training_set(&space.training, fold, &space.sums)
        cdef double amount
        for index in range(self.n_methods):
            if status == DONE:
                status = solve_model(
                    self.methods + index, &space.sums, space.solving, space.model, &amount
                )
            if status == DONE:
                status = self.scorer.score(
                    space.model, &space.copy, test, space.results, space.scoring
                )
            if status != DONE:
                return status
            scores[index * self.n_folds + fold] = measure(self.metric, &tested, space.measuring)
        return DONE

    cdef bint score_jobs(
        self, const Round* work, Py_ssize_t start, Py_ssize_t stop, Workspace* space
    ) noexcept nogil:
        """Returns False without memory."""
        cdef Py_ssize_t index, fold, n_copied = 0, n_used = 0
        cdef Py_ssize_t n_scores = self.n_methods * self.n_folds
        cdef Job job
        cdef const Kernels* float64 = self.resources.float64
        cdef Status status
        for index in range(start, stop):
            job = work.jobs[index]
            if index == start or job.matrix != work.jobs[index - 1].matrix:
                if n_used == n_copied:
                    n_used, n_copied = 0, copy_next(work, index, stop, &space.copies, float64)
                space.copy = copy_at(&space.copies, n_used)
                n_used += 1
            space.training.times = self.train + job.vector * self.n_folds * self.n
            space.training.batch.codes = self.codes + job.vector * self.n
            space.training.batch.weights = (
                self.weights if self.one_weighting else self.weights + job.vector * self.n
            )
            for fold in range(self.n_folds):
                status = self.score_fold(job.vector, fold, space, work.scores + index * n_scores)
                if status == NO_MEMORY:
                    return False
                if status != DONE:
                    for fold in range(n_scores):
                        work.scores[index * n_scores + fold] = NAN
                    break
        return True

    def run(self, StackedSource source not None, jobs, double seconds, Py_ssize_t most_threads):
        cdef const Source* first = &source.first.source
        if first.layout == SPARSE or (first.n_rows, first.n_features) != (self.n, self.d):
            raise ValueError("the rows do not fit the labels and the methods")
        cdef Py_ssize_t n_jobs = len(jobs)
        scores = np.full((n_jobs, self.n_methods, self.n_folds), np.nan)
        cdef Round work = Round(
            <void*>self, <void*>source, <const Job*>places_of(jobs, (source.size, self.n_vectors)),
            doubles_of(scores, scores.size),
        )
        cdef int n_threads = threads_for(seconds, most_threads, True)
        with nogil:
            enough = share(score_some, &work, n_jobs, 1, 1, n_threads)
        if not enough:
            raise MemoryError("no memory is left for cross-validation's scratch space")
        return scores


cdef bint score_some(void* argument, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef const Round* work = <Round*>argument
    cdef Source like = (<StackedSource>work.source).source_at(0)
    cdef Workspace space
    cdef bint enough = (
        (<FoldLoop>work.loop).allocate(&space, copies_for(&like, stop - start))
        and (<FoldLoop>work.loop).score_jobs(work, start, stop, &space)
    )
    free(space.memory)
    free(space.sums.gram)
    return enough

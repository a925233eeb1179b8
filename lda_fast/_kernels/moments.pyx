"""The loops behind a scatter: counts by class, and sums of products."""

cimport numpy as cnp
from libc.float cimport FLT_MAX, FLT_MIN
from libc.math cimport INFINITY
from libc.stdlib cimport calloc, free

from lda_fast._kernels.arrays cimport doubles_of, items_of, kernels_of, zeros, zeros_of
from lda_fast._kernels.layout cimport *
from lda_fast._kernels.rows cimport Rows

import numpy as np

cnp.import_array()


cdef class Batch:
    """Rows with their classes and weights, checked once for all the calls that share them."""

    cdef readonly Rows rows
    cdef readonly object codes, weights, counts, heaviest
    cdef readonly Py_ssize_t n_classes, n_counted
    cdef const int* code_items
    cdef const double* weight_items

    def __cinit__(self, Rows rows not None, codes, Py_ssize_t n_classes, weights):
        if rows.source.layout == SPARSE or n_classes < 1:
            raise ValueError("a batch needs dense rows and a class")
        self.rows, self.codes, self.weights, self.n_classes = rows, codes, weights, n_classes
        self.counts, self.heaviest = zeros(n_classes), zeros_of(n_classes, cnp.NPY_INTP)
        peaks = zeros(n_classes)
        cdef const int* code_of = <int*>items_of(codes, cnp.NPY_INT, rows.n_rows)
        cdef const double* weight_of = doubles_of(weights, rows.n_rows)
        cdef double* counts = doubles_of(self.counts, n_classes)
        cdef double* peak = doubles_of(peaks, n_classes)
        cdef Py_ssize_t* heaviest = <Py_ssize_t*>items_of(self.heaviest, cnp.NPY_INTP, n_classes)
        cdef Py_ssize_t row, code, counted = 0
        cdef double weight
        for row in range(rows.n_rows):
            code = 0 if code_of == NULL else code_of[row]
            weight = 1 if weight_of == NULL else weight_of[row]
            if <size_t>code >= <size_t>n_classes:
                raise IndexError(code)
            counts[code] += weight
            counted += weight > 0
            if weight > peak[code]:
                peak[code], heaviest[code] = weight, row
        self.code_items, self.weight_items, self.n_counted = code_of, weight_of, counted

    def order_by_class(self):
        if self.codes is None:
            raise ValueError("this batch has no classes")
        cdef Py_ssize_t row, code, n_rows = self.rows.n_rows
        cdef cnp.ndarray order = np.empty(n_rows, np.intp)
        cdef cnp.ndarray bounds = np.zeros(self.n_classes + 2, np.intp)
        cdef Py_ssize_t* next_place = <Py_ssize_t*>bounds.data + 1
        for row in range(n_rows):
            next_place[self.code_items[row] + 1] += 1
        for code in range(self.n_classes):
            next_place[code + 1] += next_place[code]
        for row in range(n_rows):
            code = self.code_items[row]
            (<Py_ssize_t*>order.data)[next_place[code]] = row
            next_place[code] += 1
        return order, bounds[:self.n_classes + 1]

    def products(self, table, order, shifts, task):
        cdef const Kernels* kernels = kernels_of(table)
        cdef Py_ssize_t position, n_rows = self.rows.n_rows, d = self.rows.n_features
        cdef Square square = Square.__new__(Square)
        cdef GramJob* job = &square.job
        (
            square.group, job.rows.start, job.rows.count,
            job.left, job.left_count, job.right, job.right_count,
        ) = task
        job.source, job.weights = &self.rows.source, self.weight_items
        job.rows.order = <Py_ssize_t*>items_of(order, cnp.NPY_INTP, n_rows)
        job.n_classes = len(shifts) if order is None else 1
        job.codes = NULL if job.n_classes == 1 else <int*>self.code_items
        job.shifts = doubles_of(shifts, len(shifts) * d)
        cdef bint sound = (
            0 <= job.rows.count and 0 <= job.rows.start <= n_rows - job.rows.count
            and job.n_classes in (1, self.n_classes)
            and 0 <= square.group <= len(shifts) - job.n_classes
            and 0 < job.left_count and 0 <= job.left <= d - job.left_count
            and 0 < job.right_count and 0 <= job.right <= d - job.right_count
            and (job.left != job.right or job.left_count == job.right_count)
            and (kernels.real_size == 8 or self.rows.narrow)
        )
        if sound and job.rows.order != NULL:
            for position in range(job.rows.start, job.rows.start + job.rows.count):
                sound &= <size_t>job.rows.order[position] < <size_t>n_rows
        if not sound:
            raise ValueError("the ranges of a scatter task lie outside its batch")

        job.shifts += square.group * d
        square.n_features = d
        # An odd number of cache lines to a row, so that a tile's rows do not share cache sets.
        job.gram_pitch = padded(job.right_count) + 8
        cdef Py_ssize_t size = padded(job.left_count) * job.gram_pitch
        cdef Status status = NO_MEMORY
        with nogil:
            square.memory = calloc(size + job.n_classes * job.left_count + 8, sizeof(double))
            if square.memory != NULL:
                job.gram = <double*>square.memory + (-<Py_ssize_t>square.memory & 63) // 8
                job.sums = job.gram + size
                status = kernels.gram(job)
        if status == NO_MEMORY:
            raise MemoryError("no memory is left for the scatter kernel's scratch space")
        return square


cdef inline Py_ssize_t padded(Py_ssize_t count) noexcept:
    return (count + GRAM_PADDING - 1) // GRAM_PADDING * GRAM_PADDING


cdef class Square:
    cdef GramJob job
    cdef void* memory
    cdef Py_ssize_t group, n_features

    def __dealloc__(self):
        free(self.memory)

    def add_to(self, gram, sums, double sign):
        cdef const GramJob* job = &self.job
        cdef Py_ssize_t row, column, d = self.n_features
        if self.memory == NULL or self.group >= len(gram) or self.group + job.n_classes > len(sums):
            raise ValueError("a scatter task lies outside the sums that it is for")
        cdef double* out = doubles_of(gram, len(gram) * d * d) + (self.group * d + job.left) * d
        out += job.right
        cdef double* totals = doubles_of(sums, len(sums) * d) + self.group * d + job.left
        cdef bint diagonal = job.left == job.right
        with nogil:
            for row in range(job.left_count):
                for column in range(row if diagonal else 0, job.right_count):
                    out[row * d + column] += sign * job.gram[row * job.gram_pitch + column]
            for row in range(job.n_classes if diagonal else 0):
                for column in range(job.left_count):
                    totals[row * d + column] += job.sums[row * job.left_count + column]


ctypedef fused floating:
    float
    double


cdef bint all_moderate(
    const floating* items, Py_ssize_t size, floating smallest, floating largest
) noexcept nogil:
    cdef Py_ssize_t index
    cdef floating magnitude, moderate = 1
    for index in range(size):
        magnitude = abs(items[index])
        moderate = moderate if (
            (magnitude < largest) & ((magnitude > smallest) | (magnitude == 0))
        ) else 0
    return moderate == 1


def is_moderate(cnp.ndarray values not None, double smallest, double largest):
    cdef Py_ssize_t size = cnp.PyArray_SIZE(values)
    if cnp.PyArray_TYPE(values) == cnp.NPY_FLOAT32:
        return all_moderate[float](
            <float*>items_of(values, cnp.NPY_FLOAT32, size), size,
            smallest if smallest > FLT_MIN else 0, largest if largest < FLT_MAX else INFINITY,
        )
    if cnp.PyArray_ISINTEGER(values) or cnp.PyArray_ISBOOL(values):
        return True
    return all_moderate[double](doubles_of(values, size), size, smallest, largest)

"""Exact comparisons of arrays, without NumPy's temporaries."""

cimport numpy as cnp
from libc.string cimport memcmp

from lda_fast._kernels.crew cimport count_awake, share

cnp.import_array()

cdef double BYTE_SECONDS = 0.025e-9

cdef enum:
    PAGE = 4096

cdef struct Sides:
    const char* first
    const char* second


cdef bint same_bytes(void* argument, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Sides* sides = <Sides*>argument
    return memcmp(sides.first + start, sides.second + start, stop - start) == 0


cdef bint holds(cnp.ndarray copy, object given) except -1:
    if not cnp.PyArray_CheckExact(given):
        return False
    cdef cnp.ndarray array = <cnp.ndarray>given
    if not (cnp.PyArray_SAMESHAPE(array, copy) and cnp.PyArray_EquivArrTypes(array, copy)):
        return False
    if cnp.PyArray_IS_C_CONTIGUOUS(copy):
        if not cnp.PyArray_IS_C_CONTIGUOUS(array):
            array = cnp.PyArray_NewCopy(array, cnp.NPY_CORDER)
    elif not cnp.PyArray_IS_F_CONTIGUOUS(array):
        array = cnp.PyArray_NewCopy(array, cnp.NPY_FORTRANORDER)
    cdef Sides sides = Sides(array.data, copy.data)
    cdef Py_ssize_t size = cnp.PyArray_NBYTES(copy)
    return share(same_bytes, &sides, size, PAGE, 64 * PAGE, count_awake(size * BYTE_SECONDS))


cdef class Mark:
    cdef cnp.ndarray first, second

    def __cinit__(self, cnp.ndarray first not None, cnp.ndarray second=None):
        self.first = cnp.PyArray_NewCopy(first, cnp.NPY_ANYORDER)
        self.second = None if second is None else cnp.PyArray_NewCopy(second, cnp.NPY_ANYORDER)

    def __reduce__(self):
        return Mark, (self.first, self.second)

    def matches(self, first, second=None):
        return holds(self.first, first) and (self.second is None or holds(self.second, second))


cdef inline Py_ssize_t count_sized(
    cnp.ndarray first, cnp.ndarray second, Py_ssize_t size
) noexcept:
    cdef const char* left = first.data
    cdef const char* right = second.data
    cdef Py_ssize_t row, count = 0, left_step = first.strides[0], right_step = second.strides[0]
    for row in range(first.shape[0]):
        count += memcmp(left + row * left_step, right + row * right_step, size) == 0
    return count


cdef object count_same_text(cnp.ndarray first, cnp.ndarray second):
    cdef Py_ssize_t row, count = 0
    for row in range(first.shape[0]):
        left = cnp.PyArray_GETITEM(first, cnp.PyArray_GETPTR1(first, row))
        right = cnp.PyArray_GETITEM(second, cnp.PyArray_GETPTR1(second, row))
        if type(left) is not str or type(right) is not str:
            return None
        count += <str>left == <str>right
    return count


def count_same(cnp.ndarray first not None, given):
    if not cnp.PyArray_CheckExact(given):
        return None
    cdef cnp.ndarray second = <cnp.ndarray>given
    if first.ndim != 1 or not cnp.PyArray_SAMESHAPE(first, second):
        return None
    cdef int number = cnp.PyArray_TYPE(first)
    cdef Py_ssize_t size = cnp.PyArray_ITEMSIZE(first)
    if cnp.PyArray_TYPE(second) == cnp.NPY_OBJECT:
        return count_same_text(first, second)
    if not (
        cnp.PyArray_EquivArrTypes(first, second)
        and (cnp.PyTypeNum_ISINTEGER(number) or cnp.PyTypeNum_ISSTRING(number))
    ):
        return None
    if size == 8:
        return count_sized(first, second, 8)
    if size == 4:
        return count_sized(first, second, 4)
    return count_sized(first, second, size) if size > 2 else None

# Seeing whether an array has been edited, by comparing it with a copy.
#
# The copy never changes, so any number of threads may compare with it at once.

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
    cdef int n_threads = count_awake(size * COMPARED_BYTE_SECONDS)
    return share(same_bytes, &sides, size, PAGE, 64 * PAGE, n_threads)


cdef class Snapshot:
    cdef readonly cnp.ndarray first, second

    def __cinit__(self, cnp.ndarray first not None, cnp.ndarray second=None):
        self.first = cnp.PyArray_NewCopy(first, cnp.NPY_ANYORDER)
        self.second = None if second is None else cnp.PyArray_NewCopy(second, cnp.NPY_ANYORDER)

    def matches(self, first, second=None):
        return holds(self.first, first) and (self.second is None or holds(self.second, second))

# New arrays, the checked ways from Python objects to pointers, and arithmetic on sizes.


cdef inline void* items_of(object array, int type_number, Py_ssize_t size) except? NULL:
    """The items of a C-ordered array of this type and size; NULL for None."""
    if array is None:
        return NULL
    cdef cnp.ndarray checked = array
    if not (
        cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(checked), type_number)
        and cnp.PyArray_ISCARRAY_RO(checked) and cnp.PyArray_SIZE(checked) == size
    ):
        raise ValueError(
            f"a kernel needs {size} C-ordered items of {cnp.PyArray_DescrFromType(type_number)}, "
            f"but got shape {array.shape} of {array.dtype}"
        )
    return cnp.PyArray_DATA(checked)


cdef inline double* doubles_of(object array, Py_ssize_t size) except? NULL:
    return <double*>items_of(array, cnp.NPY_FLOAT64, size)


cdef inline cnp.ndarray zeros_of(cnp.npy_intp size, int type_number):
    return cnp.PyArray_ZEROS(1, &size, type_number, 0)


cdef inline cnp.ndarray zeros(cnp.npy_intp size):
    return zeros_of(size, cnp.NPY_FLOAT64)


cdef inline cnp.ndarray zero_matrix(cnp.npy_intp n_rows, cnp.npy_intp n_columns):
    cdef cnp.npy_intp[2] shape = [n_rows, n_columns]
    return cnp.PyArray_ZEROS(2, shape, cnp.NPY_FLOAT64, 0)


cdef inline const Kernels* kernels_of(object table) except NULL:
    return <const Kernels*>PyCapsule_GetPointer(table, "lda_fast.kernels")


cdef inline const IntegerKernels* integer_kernels_of(object table) except? NULL:
    """NULL for None."""
    if table is None:
        return NULL
    return <const IntegerKernels*>PyCapsule_GetPointer(table, "lda_fast.integer_kernels")


cdef inline Py_ssize_t parts_of(Py_ssize_t total, Py_ssize_t size) noexcept nogil:
    return (total + size - 1) // size


cdef inline Py_ssize_t padded(Py_ssize_t count) noexcept nogil:
    """To whole vectors of any width."""
    return parts_of(count, GRAM_PADDING) * GRAM_PADDING


cdef inline Source dense_source(
    const double* values, Py_ssize_t n_rows, Py_ssize_t d, Py_ssize_t pitch
) noexcept nogil:
    """Rows of float64 that start `pitch` values apart."""
    return Source(
        BY_ROW, n_rows, d, <const char*>values, <const char*>(values + n_rows * pitch),
        pitch * sizeof(double), sizeof(double), FLOAT64, NULL, True, NULL, NULL,
    )


cdef inline int ascending(const void* first, const void* second) noexcept nogil:
    """For qsort, of doubles or of structures that start with one."""
    cdef double one = (<const double*>first)[0], other = (<const double*>second)[0]
    return (one > other) - (one < other)


# ---- Scratch memory: several arrays in one block, each from the start of a cache line.
#
# The code that takes the arrays runs twice, first to count the bytes, so no size is written twice:
#
#     cdef ScratchSpace space = counting()
#     while laying_out(&space, False):
#         sums, gaps = take(&space, k), take(&space, k * d)
#     if space.memory == NULL:
#         return NO_MEMORY

cdef enum:
    LINE_BYTES = 64

cdef struct ScratchSpace:
    void* memory                # for `free`; NULL while the bytes are only counted
    Py_ssize_t used


cdef inline void* line_start(void* memory) noexcept nogil:
    return <void*>((<uintptr_t>memory + LINE_BYTES - 1) & ~<uintptr_t>(LINE_BYTES - 1))


cdef inline ScratchSpace counting() noexcept nogil:
    return ScratchSpace(NULL, 0)


cdef inline ScratchSpace allocated(Py_ssize_t size, bint zeroed) noexcept nogil:
    cdef void* memory = calloc(size + LINE_BYTES, 1) if zeroed else malloc(size + LINE_BYTES)
    return ScratchSpace(memory, 0)


cdef inline bint laying_out(ScratchSpace* space, bint zeroed) noexcept nogil:
    """True for the pass that counts, and again if the memory can then be had."""
    if space.memory != NULL:
        return False
    if space.used == 0:
        return True
    space[0] = allocated(space.used, zeroed)
    return space.memory != NULL


cdef inline void* take_bytes(ScratchSpace* space, Py_ssize_t size) noexcept nogil:
    cdef uintptr_t start = <uintptr_t>line_start(space.memory) + space.used
    space.used += (size // LINE_BYTES + 1) * LINE_BYTES  # never 0, which `laying_out` relies on
    return <void*>start


cdef inline double* take(ScratchSpace* space, Py_ssize_t count) noexcept nogil:
    return <double*>take_bytes(space, count * sizeof(double))


cdef inline Py_ssize_t* take_indices(ScratchSpace* space, Py_ssize_t count) noexcept nogil:
    return <Py_ssize_t*>take_bytes(space, count * sizeof(Py_ssize_t))


cdef inline int check_memory(bint enough, str user) except -1:
    if not enough:
        raise MemoryError(f"no memory is left for {user}'s scratch space")
    return 0

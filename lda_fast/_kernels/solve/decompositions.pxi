# Eigenvectors and singular vectors, without the cost of NumPy's and SciPy's wrappers.

cdef object INTEGER = np.dtype(f"i{sizeof(blas_int)}")


cdef check_converged(blas_int info, str name):
    if info:
        raise np.linalg.LinAlgError(f"LAPACK's {name} failed with code {info}")


def eigen(matrix):
    cdef Py_ssize_t d = len(matrix)
    cdef blas_int size = narrowed(d), info = 0
    cdef blas_int n_reals = narrowed(1 + 70 * d + 2 * d * d), n_integers = 3 + 5 * size
    values, reals, integers = np.empty(d), np.empty(n_reals), np.empty(n_integers, INTEGER)
    cdef double* items = doubles_of(matrix, d * d)
    cdef double* out = doubles_of(values, d)
    cdef double* work = doubles_of(reals, n_reals)
    cdef blas_int* indices = <blas_int*>cnp.PyArray_DATA(integers)
    if d:
        with nogil:
            dsyevd("V", "L", &size, items, &size, out, work, &n_reals, indices, &n_integers, &info)
    check_converged(info, "dsyevd")
    return values, matrix


cdef tuple directions_by_iteration(object matrix):
    """By dgesvd, which is slower than dgesdd but sure."""
    cdef blas_int m = matrix.shape[0], n = matrix.shape[1], rank = min(m, n), info = 0, n_reals = -1
    columns = matrix.T.copy()
    values, unused, directions = np.empty(rank), np.empty((rank, m)), np.empty((n, rank))
    cdef double* items = doubles_of(columns, <Py_ssize_t>m * n)
    cdef double* out = doubles_of(values, rank)
    cdef double* left = doubles_of(unused, <Py_ssize_t>rank * m)
    cdef double* right = doubles_of(directions, <Py_ssize_t>rank * n)
    cdef double wanted = 0
    dgesvd("S", "S", &m, &n, items, &m, out, left, &m, right, &rank, &wanted, &n_reals, &info)
    n_reals = narrowed(<Py_ssize_t>wanted)
    reals = np.empty(n_reals)
    cdef double* work = doubles_of(reals, n_reals)
    with nogil:
        dgesvd("S", "S", &m, &n, items, &m, out, left, &m, right, &rank, work, &n_reals, &info)
    check_converged(info, "dgesvd")
    return values, directions.T.copy()


def singular_directions(matrix):
    # LAPACK sees the transpose, so its left vectors are our right ones.
    cdef blas_int m = narrowed(matrix.shape[1]), n = narrowed(matrix.shape[0])
    cdef blas_int rank = min(m, n), info = 0, n_reals = -1
    values, directions, unused = np.empty(rank), np.empty((rank, m)), np.empty((n, rank))
    if rank == 0:
        return values, directions
    copy, integers = matrix.copy(), np.empty(8 * rank, INTEGER)
    cdef double* items = doubles_of(copy, <Py_ssize_t>m * n)
    cdef double* out = doubles_of(values, rank)
    cdef double* left = doubles_of(directions, <Py_ssize_t>rank * m)
    cdef double* right = doubles_of(unused, <Py_ssize_t>rank * n)
    cdef blas_int* indices = <blas_int*>cnp.PyArray_DATA(integers)
    cdef double wanted = 0
    dgesdd("S", &m, &n, items, &m, out, left, &m, right, &rank, &wanted, &n_reals, indices, &info)
    n_reals = narrowed(<Py_ssize_t>wanted)
    reals = np.empty(n_reals)
    cdef double* work = doubles_of(reals, n_reals)
    with nogil:
        dgesdd("S", &m, &n, items, &m, out, left, &m, right, &rank, work, &n_reals, indices, &info)
    if info > 0:  # it can fail to converge where many singular values are nearly equal
        return directions_by_iteration(matrix)
    check_converged(info, "dgesdd")
    return values, directions

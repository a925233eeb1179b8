# The inverse factor of each class's own covariance, for the quadratic model.

# A feature of which the others explain all but this share is their combination, up to rounding.
cdef double UNEXPLAINED_SHARE = 1e-12

cdef struct ClassCovariances:
    # What they are made of; see `invert_classes` in lapack.pyi.
    Py_ssize_t size
    const double* pooled
    const double* fixed
    const double* least
    const double* scale
    const double* whitening


cdef void fill_covariance(
    const ClassCovariances* parts, const double* scatter, const double* shares, double* out
) noexcept nogil:
    """The upper triangle of one class's standardised covariance."""
    cdef Py_ssize_t row, column, at, d = parts.size
    cdef double own = shares[0], borrowed = shares[1], ridge = shares[2], row_scale
    cdef const double* pooled = parts.pooled
    cdef const double* scale = parts.scale
    for row in range(d):
        row_scale = scale[row]
        for column in range(row, d):
            at = row * d + column
            out[at] = (own * scatter[at] + borrowed * pooled[at]) * row_scale * scale[column]
        out[row * d + row] += ridge if parts.scale[row] != 0 else parts.fixed[row]


cdef void invert_triangle(double* matrix, blas_int size, blas_int pitch) noexcept nogil:
    """By halves, which takes half the time of OpenBLAS's dtrtri at 256 features."""
    cdef blas_int first = size // 16 * 8, second = size - first, info = 0
    cdef double one = 1, minus_one = -1
    cdef double* last = matrix + <Py_ssize_t>first * (pitch + 1)
    if size <= 16:
        dtrtri("L", "N", &size, matrix, &pitch, &info)
        return
    invert_triangle(matrix, first, pitch)
    invert_triangle(last, second, pitch)
    dtrmm("R", "L", "N", "N", &second, &first, &one, matrix, &pitch, matrix + first, &pitch)
    dtrmm("L", "L", "N", "N", &second, &first, &minus_one, last, &pitch, matrix + first, &pitch)


cdef void move_below_diagonal(double* matrix, Py_ssize_t d) noexcept nogil:
    """Transpose an upper triangle, a cache line of its rows at a time."""
    cdef Py_ssize_t row, column, first = 0
    while first < d:
        for column in range(first + 1, d):
            for row in range(first, min(first + 8, column)):
                matrix[column * d + row], matrix[row * d + column] = matrix[row * d + column], 0
        first += 8


cdef bint invert_covariance(
    const ClassCovariances* parts, double* matrix, double* variances, double* log_determinant
) noexcept nogil:
    """Turn a covariance into the lower-triangular factor of its inverse, unless it is singular."""
    cdef blas_int size = parts.size, info = 0
    cdef Py_ssize_t row, column, d = parts.size
    cdef double precision, value
    for row in range(d):
        variances[row] = matrix[row * d + row]
    dpotrf("L", &size, matrix, &size, &info)
    if info:
        return False
    invert_triangle(matrix, size, size)
    for row in range(d):
        log_determinant[0] -= 2 * log(matrix[row * d + row])
        precision = 0
        for column in range(row, d):
            value = matrix[row * d + column]
            matrix[row * d + column] = value * parts.whitening[row]
            precision += value * value
        # Its inverse is the variance that is left when the other features are known.
        if not precision * max(UNEXPLAINED_SHARE * variances[row], parts.least[row]) < 1:
            return False
    move_below_diagonal(matrix, d)
    return True


cdef ClassCovariances read_parts(object given) except *:
    cdef Py_ssize_t d = narrowed(len(given.scale))
    return ClassCovariances(
        d, doubles_of(given.pooled, d * d), doubles_of(given.fixed, d), doubles_of(given.least, d),
        doubles_of(given.scale, d), doubles_of(given.whitening, d),
    )


def log_determinant(given, scatter, shares):
    cdef ClassCovariances parts = read_parts(given)
    matrix = np.empty((parts.size, parts.size))
    cdef double* out = doubles_of(matrix, matrix.size)
    fill_covariance(&parts, doubles_of(scatter, matrix.size), doubles_of(shares, 3), out)
    with nogil:
        factorise_in_place(out, parts.size, 1)
    return 2 * np.log(matrix.diagonal()).sum()


def invert_classes(given, scatters, shares, factors, log_determinants):
    cdef ClassCovariances parts = read_parts(given)
    cdef Py_ssize_t code, singular = -1, k = len(scatters), d = parts.size
    cdef const double* scatter = doubles_of(scatters, k * d * d)
    cdef const double* share_of = doubles_of(shares, 3 * k)
    cdef double* out = doubles_of(factors, k * d * d)
    cdef double* logarithms = doubles_of(log_determinants, k)
    scratch = given.scale.copy()
    cdef double* variances = doubles_of(scratch, d)
    with nogil:
        for code in range(k if d else 0):
            fill_covariance(&parts, scatter, share_of + 3 * code, out)
            if not invert_covariance(&parts, out, variances, logarithms + code):
                singular = code
                break
            scatter, out = scatter + d * d, out + d * d
    return None if singular < 0 else singular

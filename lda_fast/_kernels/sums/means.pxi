# Loops over the class means. In NumPy, their many small steps would be most of a small fit.

cdef enum:
    LINE_FEATURES = 8           # threads take whole cache lines
    FEWEST_SHARED_FEATURES = 64  # memory serves shorter stretches slowly

cdef struct MeansPass:
    # What the loops below share. Each feature, or each class, is worked out on its own.
    ClassMeans means
    const double* anchor
    const double* shares
    const double* given  # the centre, or the offsets
    const double* weights
    double* out
    Variation* variation


cdef int threads_for_means(Py_ssize_t size, Py_ssize_t most) except -1:
    """On one Zen 3 core, a pass over class means in memory takes about 1 ns a value."""
    return threads_for(1e-9 * size, most, False)


cdef const double* anchor_of(ClassMeans means, const double* shares) noexcept nogil:
    """The shift of the class with the largest share. Gaps from it are 0 in a constant feature."""
    cdef Py_ssize_t code, largest = 0
    for code in range(means.k):
        if shares[code] > shares[largest]:
            largest = code
    return means.shift + largest * means.d


cdef void average_gaps(
    const MeansPass* loop, double total, Py_ssize_t start, Py_ssize_t stop, double* out
) noexcept nogil:
    cdef ClassMeans means = loop.means
    cdef const double* anchor = loop.anchor
    cdef Py_ssize_t code, feature, at
    cdef double part
    for feature in range(start, stop):
        out[feature] = 0
    for code in range(means.k):
        part = loop.shares[code] / total
        for feature in range(start, stop if loop.shares[code] > 0 else start):
            at = code * means.d + feature
            out[feature] += part * ((means.shift[at] - anchor[feature]) + means.remainder[at])


cdef bint centre_features(void* argument, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef MeansPass* loop = <MeansPass*>argument
    cdef Py_ssize_t feature
    average_gaps(loop, 1, start, stop, loop.out)
    for feature in range(start, stop if loop.means.k else start):
        loop.out[feature] += loop.anchor[feature]
    return True


cdef void find_centre(
    ClassMeans means, const double* shares, double* centre, int n_threads=1
) noexcept nogil:
    cdef const double* anchor = anchor_of(means, shares)
    cdef MeansPass loop = MeansPass(means, anchor, shares, NULL, NULL, centre, NULL)
    share(centre_features, &loop, means.d, LINE_FEATURES, FEWEST_SHARED_FEATURES, n_threads)


cdef bint offset_classes(void* argument, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef MeansPass loop = (<MeansPass*>argument)[0]
    cdef ClassMeans means = loop.means
    cdef Py_ssize_t code, feature, at
    for code in range(start, stop):
        for feature in range(means.d):
            at = code * means.d + feature
            loop.out[at] = (means.shift[at] - loop.given[feature]) + means.remainder[at]
        for feature in range(means.d if means.counts[code] == 0 else 0):
            loop.out[code * means.d + feature] = 0
    return True


cdef void find_offsets(
    ClassMeans means, const double* centre, double* offsets, int n_threads=1
) noexcept nogil:
    cdef MeansPass loop = MeansPass(means, NULL, NULL, centre, NULL, offsets, NULL)
    share(offset_classes, &loop, means.k, 1, 1, n_threads)


cdef bint measure_features(void* argument, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef MeansPass* loop = <MeansPass*>argument
    cdef ClassMeans means = loop.means
    cdef Py_ssize_t code, feature, at, d = means.d
    cdef const double* anchor = loop.anchor
    cdef double* between = loop.variation.between
    cdef double* magnitude = loop.variation.magnitude
    cdef double* movement = loop.variation.movement
    cdef double* middle = magnitude  # until that is needed
    cdef double gap, total = loop.variation.total
    average_gaps(loop, total, start, stop, middle)
    for feature in range(start, stop):
        between[feature] = movement[feature] = 0
    for code in range(means.k):
        for feature in range(start, stop if means.counts[code] > 0 else start):
            at = code * d + feature
            gap = (means.shift[at] - anchor[feature]) + means.remainder[at]
            movement[feature] = max(movement[feature], fabs(gap) + fabs(means.remainder[at]))
            gap -= middle[feature]
            between[feature] += means.counts[code] / total * gap * gap
    for feature in range(start, stop):
        magnitude[feature] = 0
    for code in range(means.k):
        for feature in range(start, stop if means.counts[code] > 0 else start):
            at = code * d + feature
            magnitude[feature] = max(
                magnitude[feature], fabs(means.shift[at] + means.remainder[at])
            )
    return True


cdef void measure_variation(ClassMeans means, Variation* variation, int n_threads=1) noexcept nogil:
    """On entry `within` holds the within scatter's diagonal, and the rest holds anything."""
    cdef const double* anchor = anchor_of(means, means.counts)
    cdef MeansPass loop = MeansPass(means, anchor, means.counts, NULL, NULL, NULL, variation)
    cdef Py_ssize_t code, feature
    cdef double variance
    variation.total, variation.least, variation.most = 0, INFINITY, 0
    for code in range(means.k):
        variation.total += means.counts[code]
    share(measure_features, &loop, means.d, LINE_FEATURES, FEWEST_SHARED_FEATURES, n_threads)
    for feature in range(means.d):
        variation.within[feature] /= variation.total or 1
        variance = variation.within[feature] + variation.between[feature]
        variation.least = min(variation.least, variance)
        variation.most = max(variation.most, variance) if variance == variance else INFINITY


cdef double class_constant(
    double log_prior, const double* weights, const double* offsets, Py_ssize_t d
) noexcept nogil:
    cdef Py_ssize_t feature
    cdef double product = 0
    for feature in range(d):
        product += weights[feature] * offsets[feature]
    return log_prior - product / 2


cdef void move_shifts_to_means(double* shifts, double* remainders, Py_ssize_t size) noexcept nogil:
    """The same means exactly, as the nearest float64 and the rest, which reveal no row."""
    cdef Py_ssize_t at
    cdef double mean, added
    for at in range(size):  # Knuth's error-free sum
        mean = shifts[at] + remainders[at]
        added = mean - shifts[at]
        remainders[at] = (shifts[at] - (mean - added)) + (remainders[at] - added)
        shifts[at] = mean


cdef ClassMeans read_means(object counts, object shift, object remainder) except *:
    cdef Py_ssize_t k = len(counts), d = shift.shape[1]
    return ClassMeans(
        k, d, doubles_of(counts, k), doubles_of(shift, k * d), doubles_of(remainder, k * d)
    )


def centred_means(counts, shift, remainder, shares, Py_ssize_t most_threads):
    cdef ClassMeans means = read_means(counts, shift, remainder)
    centre, offsets = zeros(means.d), zero_matrix(means.k, means.d)
    cdef const double* parts = doubles_of(shares, means.k)
    cdef double* origin = doubles_of(centre, means.d)
    cdef double* out = doubles_of(offsets, means.k * means.d)
    cdef int n_threads = threads_for_means(means.k * means.d, most_threads)
    find_centre(means, parts, origin, n_threads)
    find_offsets(means, origin, out, n_threads)
    return centre, offsets


def rounded_means(shift, remainder):
    cdef Py_ssize_t size = shift.size
    means, rests = shift.copy(), remainder.copy()
    move_shifts_to_means(doubles_of(means, size), doubles_of(rests, size), size)
    return means, rests


cdef bint find_constants(void* argument, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef MeansPass* loop = <MeansPass*>argument
    cdef Py_ssize_t code, d = loop.means.d
    for code in range(start, stop):
        loop.out[code] = class_constant(
            loop.shares[code], loop.weights + code * d, loop.given + code * d, d
        )
    return True


def class_constants(log_priors, weights, offsets, Py_ssize_t most_threads):
    cdef Py_ssize_t k = len(log_priors), d = offsets.shape[1]
    cdef MeansPass loop
    constants = zeros(k)
    loop.means.d, loop.shares, loop.out = d, doubles_of(log_priors, k), doubles_of(constants, k)
    loop.weights, loop.given = doubles_of(weights, k * d), doubles_of(offsets, k * d)
    share(find_constants, &loop, k, 1, 1, threads_for_means(k * d, most_threads))
    return constants


cdef class Spread:
    cdef readonly object within, between, magnitude, movement
    cdef readonly double total, least, most
    cdef Variation variation

    def __cinit__(
        self, counts, shift, remainder, cnp.ndarray squares not None, Py_ssize_t most_threads
    ):
        cdef ClassMeans means = read_means(counts, shift, remainder)
        cdef Py_ssize_t row, feature, d = means.d
        if (<object>squares).shape[1:] != (d,) or cnp.PyArray_TYPE(squares) != cnp.NPY_FLOAT64:
            raise ValueError("the sums of squares do not fit the means")
        self.within, self.between = zeros(d), zeros(d)
        self.magnitude, self.movement = zeros(d), zeros(d)
        cdef double* within = doubles_of(self.within, d)
        self.variation = Variation(
            within, doubles_of(self.between, d), doubles_of(self.magnitude, d),
            doubles_of(self.movement, d), 0, 0, 0,
        )
        for row in range(squares.shape[0]):
            for feature in range(d):
                within[feature] += (<double*>cnp.PyArray_GETPTR2(squares, row, feature))[0]
        measure_variation(means, &self.variation, threads_for_means(means.k * d, most_threads))
        self.total = self.variation.total
        self.least, self.most = self.variation.least, self.variation.most

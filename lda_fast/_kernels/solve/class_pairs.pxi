# The pairs of classes whose errors stand for a whole model's.
#
# With few classes those are all pairs. With more, each class's nearest few make nearly all of its
# errors, and with very many an even spread of the classes speaks for the rest. So time and memory
# grow only in step with the classes.

cdef enum:
    FEW_CLASSES = 32
    NEIGHBOURS = 4
    MOST_SPEAKERS = 256
    SPEAKERS_AT_ONCE = 64

cdef struct Pair:
    Py_ssize_t first, second
    double share  # what its error counts for in the expected error
    double noise  # 1 / n_first + 1 / n_second

cdef struct RankedClass:
    double key
    Py_ssize_t code


cdef inline double gap_product(
    const double* left, const double* right, const Pair* pair, Py_ssize_t width,
    Py_ssize_t start, Py_ssize_t stop,
) noexcept nogil:
    """The dot product of a pair's gaps in two (k, width) matrices, over some of the columns."""
    cdef Py_ssize_t column, first = pair.first * width, second = pair.second * width
    cdef double product = 0
    for column in range(start, stop):
        product += (
            (left[first + column] - left[second + column])
            * (right[first + column] - right[second + column])
        )
    return product


cdef Py_ssize_t count_present(const RowCounts* counts) noexcept nogil:
    cdef Py_ssize_t code, count = 0
    for code in range(counts.k):
        count += counts.weights[code] > 0
    return count


cdef bint takes_all_pairs(const RowCounts* counts) noexcept nogil:
    return count_present(counts) <= FEW_CLASSES


cdef Pair pair_of(
    const RowCounts* counts, Py_ssize_t first, Py_ssize_t second, double rows
) noexcept nogil:
    return Pair(first, second, rows / counts.n, 1 / counts.rows[first] + 1 / counts.rows[second])


cdef Py_ssize_t list_all(const RowCounts* counts, Pair* pairs) noexcept nogil:
    cdef Py_ssize_t first, second, count = 0
    for first in range(counts.k):
        for second in range(first + 1, counts.k if counts.weights[first] > 0 else 0):
            if counts.weights[second] > 0:
                pairs[count] = pair_of(
                    counts, first, second, counts.rows[first] + counts.rows[second]
                )
                count += 1
    return count


cdef void rank_classes(
    const RowCounts* counts, const double* points, const double* weights, Py_ssize_t width,
    double* centres, double* lengths, RankedClass* ranked,
) noexcept nogil:
    """Order the classes by their distance from the centre, which their names do not affect."""
    cdef Py_ssize_t code, column, at, count = 0
    cdef double distance, length, share_of_rows
    memset(centres, 0, 2 * width * sizeof(double))
    for code in range(counts.k):
        share_of_rows = counts.rows[code] / counts.n
        for column in range(width if counts.weights[code] > 0 else 0):
            centres[column] += share_of_rows * points[code * width + column]
            centres[width + column] += share_of_rows * weights[code * width + column]
    for code in range(counts.k):
        length = distance = 0
        for column in range(width):
            at = code * width + column
            length += points[at] * weights[at]
            distance += (points[at] - centres[column]) * (weights[at] - centres[width + column])
        lengths[code] = length
        if counts.weights[code] > 0:
            ranked[count] = RankedClass(distance, code)
            count += 1
    qsort(ranked, count, sizeof(RankedClass), ascending)


cdef Py_ssize_t list_nearest(
    const RowCounts* counts, Py_ssize_t speaker, double rows, const double* lengths,
    const double* products, Pair* pairs,
) noexcept nogil:
    cdef RankedClass nearest[NEIGHBOURS + 1]
    cdef Py_ssize_t code, place, count = 0
    cdef double distance, farthest = INFINITY
    for code in range(counts.k):
        distance = lengths[code] - 2 * products[code]
        if distance < farthest and code != speaker and counts.weights[code] > 0:
            place = count
            while place and nearest[place - 1].key > distance:
                nearest[place] = nearest[place - 1]
                place -= 1
            nearest[place] = RankedClass(distance, code)
            count = min(count + 1, <Py_ssize_t>NEIGHBOURS)
            farthest = nearest[count - 1].key if count == NEIGHBOURS else INFINITY
    for place in range(count):
        pairs[place] = pair_of(counts, speaker, nearest[place].code, rows)
    return count


cdef Pair* take_pairs(ScratchSpace* space, const RowCounts* counts) noexcept nogil:
    """Room for those that `choose_pairs` may choose."""
    cdef Py_ssize_t most = MOST_SPEAKERS * NEIGHBOURS
    if takes_all_pairs(counts):
        most = count_present(counts) ** 2 // 2
    return <Pair*>take_bytes(space, most * sizeof(Pair))


cdef Status choose_pairs(
    const RowCounts* counts, const double* points, const double* weights, Py_ssize_t width,
    Pair* pairs, Py_ssize_t* n_pairs,
) noexcept nogil:
    """From the (k, width) class means and those times S^-1, or the whitened means twice.

    Neither is read if all pairs are taken.
    """
    if takes_all_pairs(counts):
        n_pairs[0] = list_all(counts, pairs)
        return DONE
    cdef Py_ssize_t present = count_present(counts), count = 0, done = 0, index, column
    cdef Py_ssize_t n_speakers = min(present, <Py_ssize_t>MOST_SPEAKERS)
    cdef ScratchSpace space = counting()
    while laying_out(&space, False):
        ranked = <RankedClass*>take_bytes(&space, counts.k * sizeof(RankedClass))
        lengths, products = take(&space, counts.k), take(&space, SPEAKERS_AT_ONCE * counts.k)
        speakers = take(&space, SPEAKERS_AT_ONCE * width)
    if space.memory == NULL:
        return NO_MEMORY
    cdef double one = 1, zero = 0, their_rows = 0
    cdef blas_int k = counts.k, depth = width, batch
    rank_classes(counts, points, weights, width, speakers, lengths, ranked)
    for index in range(n_speakers):
        ranked[index] = ranked[(2 * index + 1) * present // (2 * n_speakers)]
        their_rows += counts.rows[ranked[index].code]
    while done < n_speakers:
        batch = min(n_speakers - done, <Py_ssize_t>SPEAKERS_AT_ONCE)
        for index in range(batch):
            for column in range(width):
                speakers[index * width + column] = weights[ranked[index].code * width + column]
        dgemm(
            "T", "N", &k, &batch, &depth, &one, <double*>points, &depth, speakers, &depth, &zero,
            products, &k,
        )
        for index in range(batch):
            count += list_nearest(
                counts, ranked[index].code, counts.rows[ranked[index].code] / their_rows * counts.n,
                lengths, products + index * counts.k, pairs + count,
            )
        done, ranked = done + batch, ranked + batch
    n_pairs[0] = count
    free(space.memory)
    return DONE

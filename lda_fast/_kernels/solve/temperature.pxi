# The automatic temperature, from each class's distance to its nearest rival.
#
# docs/mathematics.md has the formula.

# The allowance for few rows doubles at this many degrees of freedom.
cdef double FEW_DEGREES = 15
# Distances that differ by less than this share are equal but for rounding.
cdef double TIED_DISTANCES = 1e-9

cdef struct Rival:
    double distance  # squared; infinite for a class that is not judged
    double share


cdef void forget_rivals(Rival* nearest, Py_ssize_t k) noexcept nogil:
    cdef Py_ssize_t code
    for code in range(k):
        nearest[code] = Rival(INFINITY, 0)


cdef void note_rival(Rival* nearest, double distance, double share) noexcept nogil:
    """Of rivals that are equally near, keep the largest, so that their names do not matter."""
    distance = max(distance, 0)
    cdef double leeway = TIED_DISTANCES if share > nearest.share else -TIED_DISTANCES
    if distance < nearest.distance * (1 + leeway) or distance == 0 and leeway > 0:
        nearest[0] = Rival(distance, share)


cdef double temperature_from(
    const Rival* nearest, const RowCounts* counts, double p, const double* shares
) noexcept nogil:
    cdef Py_ssize_t code
    # Without spread within classes, the unit has come from that between them.
    cdef double freedom = max(counts.freedom or count_present(counts) - 1, 1)
    cdef double few_rows = sqrt(1 + p / freedom) * (1 + FEW_DEGREES / freedom)
    cdef double tails, inverse, variance, odds, inverses = 0, total = 0
    for code in range(counts.k):
        if nearest[code].distance < INFINITY:
            tails = 1 + nearest[code].distance / 4
            inverse, variance = 1 / (sqrt(tails) * few_rows), nearest[code].distance * tails
            odds = log(max(shares[code], DBL_MIN) / max(nearest[code].share, DBL_MIN))
            if variance + odds * odds > DBL_EPSILON:
                inverse = (inverse * variance + odds * odds) / (variance + odds * odds)
            inverses += counts.rows[code] / tails * inverse
            total += counts.rows[code] / tails
    return total / inverses if total else 1


cdef Status pooled_temperature(
    const RowCounts* counts, double p, const double* offsets, const double* weights, Py_ssize_t d,
    double added, double* temperature,
) noexcept nogil:
    """The weights are the (k, d) offsets times S^-1. Every distance is so much more than theirs."""
    cdef Py_ssize_t index, n_pairs = 0
    cdef ScratchSpace space = counting()
    while laying_out(&space, False):
        nearest = <Rival*>take_bytes(&space, counts.k * sizeof(Rival))
        pairs, shares = take_pairs(&space, counts), take(&space, counts.k)
    if space.memory == NULL:
        return NO_MEMORY
    forget_rivals(nearest, counts.k)
    for index in range(counts.k):
        shares[index] = counts.weights[index] / counts.total
    cdef Status status = choose_pairs(counts, offsets, weights, d, pairs, &n_pairs)
    cdef bint is_mutual = takes_all_pairs(counts)
    cdef double distance
    for index in range(n_pairs):
        distance = gap_product(offsets, weights, pairs + index, d, 0, d) + added
        note_rival(nearest + pairs[index].first, distance, shares[pairs[index].second])
        if is_mutual:
            note_rival(nearest + pairs[index].second, distance, shares[pairs[index].first])
    temperature[0] = temperature_from(nearest, counts, p, shares)
    free(space.memory)
    return status


def temperature_of_means(given_counts, double p, offsets, weights, double added):
    cdef RowCounts counts
    read_counts(given_counts, &counts)
    cdef Py_ssize_t d = narrowed(offsets.shape[1]), size = narrowed(counts.k) * d
    cdef const double* points = doubles_of(offsets, size)
    cdef const double* solved = doubles_of(weights, size)
    cdef double temperature
    with nogil:
        status = pooled_temperature(&counts, p, points, solved, d, added, &temperature)
    check_memory(status == DONE, "the solver")
    return temperature


def temperature_of_pairs(given_counts, double p, priors, pairs, distances):
    cdef RowCounts counts
    read_counts(given_counts, &counts)
    cdef Py_ssize_t index, n_pairs = len(pairs)
    cdef const Py_ssize_t* sides = places_of(pairs, (counts.k, counts.k))
    cdef const double* distance = doubles_of(distances, n_pairs)
    cdef const double* shares = doubles_of(priors, counts.k)
    room = np.empty(2 * counts.k)
    cdef Rival* nearest = <Rival*>doubles_of(room, 2 * counts.k)
    forget_rivals(nearest, counts.k)
    for index in range(2 * n_pairs):
        note_rival(nearest + sides[index], distance[index // 2], shares[sides[index ^ 1]])
    return temperature_from(nearest, &counts, p, shares)

# The automatic amounts of shrinkage: OAS, or less where the expected error says so.
#
# docs/mathematics.md has the formulas. Everything here reads a tridiagonal matrix, so that one
# reduction of the covariance, or its eigenvalues, serve every amount.

cdef enum:
    MOST_TRIALS = 25  # from 1 down to 1e-12, by half decades

cdef struct Shape:
    # Of a standardised covariance: its trace, that of its square, and its ordinary features.
    double trace
    double squares
    double p

cdef struct Reduced:
    # A standardised covariance and the class means, on axes that make the covariance tridiagonal.
    Shape shape
    Py_ssize_t rank  # the matrix covers this many axes, and is zero on the others
    const double* diagonal
    const double* beside  # rank - 1 values; NULL if they are all 0
    # The (k, width) means: `rank` columns, then up to `n_ordinary` those without variance, and last
    # the separating features, whitened.
    const double* points
    Py_ssize_t n_ordinary, width

cdef struct Shrunk:
    double amount
    Py_ssize_t rank  # if estimating the amount showed that a few distinct rows repeat; otherwise 0

cdef struct Trial:
    # The shrunk matrix is L D L', with ones on L's diagonal.
    double amount, ridge
    double* below  # L, under its diagonal: below[i] joins rows i - 1 and i
    double* inverse_pivots  # 1 / D
    double used  # the sum of l h
    double ridge_share  # how many of the `rank` directions have the ridge for their variance
    double inflation  # g
    double error  # E


cdef double oas_amount(Shape shape, double freedom) noexcept nogil:
    cdef double excess = shape.squares - shape.trace * shape.trace / shape.p if shape.p else 0
    if not excess > 0:
        return 1
    return min(1.0, (shape.squares + shape.trace * shape.trace) / ((freedom + 1) * excess))


cdef bint has_few_rows(const RowCounts* counts, double p) noexcept nogil:
    """Whether the rows could not span the features even if each weight were so many rows."""
    cdef Py_ssize_t code
    cdef double freedom = counts.total
    for code in range(counts.k):
        freedom -= counts.weights[code] > 0
    return max(freedom, counts.freedom) < p


cdef double pair_error(
    double distance, double variance, double separating, double noise, double used, double inflation
) noexcept nogil:
    """Two classes' error on new rows. The first two arguments are the sums of G h and G h^2 l."""
    cdef double deviation = sqrt(inflation * inflation * max(variance, 0) + separating)
    cdef double gap = distance + separating - noise * inflation * used
    return 0.5 if gap == 0 else erfc(gap / deviation / 2 * M_SQRT1_2) / 2


cdef double standard_error(double error, double n) noexcept nogil:
    # A sum over many pairs can pass 1, and is then no more certain than an error of a half.
    error = min(error, 0.5)
    return sqrt(error * (1 - error) / n)


cdef bint cannot_gain(double error, double n) noexcept nogil:
    """Whether even an error of 0 would not be surely lower than this one."""
    return error <= 2 * standard_error(error, n)


cdef void start_trial(Trial* trial, const Reduced* reduced, double freedom) noexcept nogil:
    """Factorise the matrix for `trial.amount`, and take what depends on no pair."""
    cdef Py_ssize_t axis, rank = reduced.rank
    cdef double kept = 1 - trial.amount, beside, inverse = 0, below = 0
    trial.ridge = ridge_for(trial.amount, reduced.shape.trace, reduced.shape.p)
    for axis in range(rank):
        beside = kept * reduced.beside[axis - 1] if axis and reduced.beside != NULL else 0
        trial.below[axis] = beside * inverse
        inverse = 1 / (kept * reduced.diagonal[axis] + trial.ridge - trial.below[axis] * beside)
        trial.inverse_pivots[axis] = inverse
    # The middle three diagonals of the inverse follow from its last element backwards.
    trial.used = trial.ridge_share = trial.error = inverse = 0
    for axis in range(rank - 1, -1, -1):
        if below != 0:
            trial.used -= 2 * reduced.beside[axis] * below * inverse
        inverse = trial.inverse_pivots[axis] + below * below * inverse
        trial.used += reduced.diagonal[axis] * inverse
        trial.ridge_share += trial.ridge * inverse
        below = trial.below[axis]
    # f - (1 - a) sum(l h), without the cancellation that it has when the rank is f.
    trial.inflation = freedom / (freedom - rank + trial.ridge_share)


cdef void whiten_points(
    const Trial* trial, const Reduced* reduced, Py_ssize_t k, double* out
) noexcept nogil:
    cdef Py_ssize_t _code, axis
    cdef const double* point = reduced.points
    cdef double value, gain = 1 / sqrt(trial.ridge)
    for _code in range(k):
        value = 0
        for axis in range(reduced.rank):
            value = point[axis] - trial.below[axis] * value
            out[axis] = value * sqrt(trial.inverse_pivots[axis])
        for axis in range(reduced.rank, reduced.width):
            out[axis] = point[axis] * (gain if axis < reduced.n_ordinary else 1)
        point, out = point + reduced.width, out + reduced.width


cdef void measure_gaps(
    const Trial* trial, const Reduced* reduced, const double* gaps, Py_ssize_t count,
    double* forward, double* distances, double* variances,
) noexcept nogil:
    """The sums of G h and G h^2 l for `count` pairs side by side; `gaps` is (rank, count)."""
    cdef Py_ssize_t axis, pair
    cdef double last[PAIRS_AT_ONCE]
    cdef double distance[PAIRS_AT_ONCE]
    cdef double variance[PAIRS_AT_ONCE]
    cdef double below, inverse, diagonal, beside = 0, value
    for pair in range(count):
        last[pair] = distance[pair] = variance[pair] = 0
    for axis in range(reduced.rank):
        below, inverse = trial.below[axis], trial.inverse_pivots[axis]
        for pair in range(count):
            last[pair] = gaps[axis * count + pair] - below * last[pair]
            value = last[pair] * inverse
            distance[pair] += value * last[pair]
            forward[axis * count + pair] = value
    below = 0
    for axis in range(reduced.rank - 1, -1, -1):
        diagonal = reduced.diagonal[axis]
        for pair in range(count):
            value = forward[axis * count + pair] - below * last[pair]
            variance[pair] += value * (diagonal * value + beside * last[pair])
            last[pair] = value
        below = trial.below[axis]
        beside = 2 * reduced.beside[axis - 1] if axis and reduced.beside != NULL else 0
    for pair in range(count):
        distances[pair], variances[pair] = distance[pair], variance[pair]


cdef void add_errors(
    Trial* trials, Py_ssize_t n_trials, const Reduced* reduced, const Pair* pairs,
    Py_ssize_t n_pairs, double* scratch,
) noexcept nogil:
    cdef double distances[PAIRS_AT_ONCE]
    cdef double variances[PAIRS_AT_ONCE]
    cdef double outside[PAIRS_AT_ONCE]
    cdef double separating[PAIRS_AT_ONCE]
    cdef const double* points = reduced.points
    cdef Py_ssize_t count, pair, axis, index
    cdef Py_ssize_t rank = reduced.rank, ordinary = reduced.n_ordinary, width = reduced.width
    cdef Trial* trial
    while n_pairs and n_trials:
        count = min(n_pairs, <Py_ssize_t>PAIRS_AT_ONCE)
        for pair in range(count):
            for axis in range(rank):
                scratch[axis * count + pair] = (
                    points[pairs[pair].first * width + axis]
                    - points[pairs[pair].second * width + axis]
                )
            outside[pair] = gap_product(points, points, pairs + pair, width, rank, ordinary)
            separating[pair] = gap_product(points, points, pairs + pair, width, ordinary, width)
        for index in range(n_trials):
            trial = trials + index
            measure_gaps(
                trial, reduced, scratch, count, scratch + rank * count, distances, variances
            )
            for pair in range(count):
                trial.error += pairs[pair].share * pair_error(
                    distances[pair] + outside[pair] / trial.ridge, variances[pair],
                    separating[pair], pairs[pair].noise, trial.used, trial.inflation,
                )
        pairs, n_pairs = pairs + count, n_pairs - count


cdef bint is_wide(const RowCounts* counts, const Reduced* reduced) noexcept nogil:
    return reduced.shape.p >= 3 * counts.freedom


cdef bint can_judge(
    const Trial* trial, const RowCounts* counts, const Reduced* reduced
) noexcept nogil:
    """Where the rows are about as many as the features, a large g makes the estimate noise."""
    return trial.inflation > 0 and (trial.inflation <= 3 or is_wide(counts, reduced))


cdef Py_ssize_t start_lesser_trials(
    Trial* trials, const RowCounts* counts, const Reduced* reduced
) noexcept nogil:
    """Start those after the first, and return how many there are in all."""
    cdef Py_ssize_t count = 1
    cdef bint ridge_can_vanish = reduced.rank >= min(counts.freedom, reduced.shape.p)
    while count < MOST_TRIALS:
        trials[count].amount = trials[0].amount * 10.0 ** (-0.5 * count)
        if trials[count].amount < 0.999e-12:
            break
        if ridge_can_vanish and trials[count - 1].ridge_share < 1e-3:
            break  # smaller amounts all give this same model
        start_trial(trials + count, reduced, counts.freedom)
        if not can_judge(trials + count, counts, reduced):
            break
        count += 1
    return count


cdef double best_amount(const Trial* trials, Py_ssize_t count, double n, bint wide) noexcept nogil:
    cdef Py_ssize_t index
    cdef double own = trials[0].error, least = own
    for index in range(count):
        if trials[index].error < least:
            least = trials[index].error
    if least < (0.1 if wide else 0.7) * own and least < own - 2 * standard_error(own, n):
        for index in range(count):
            if trials[index].error <= least + max(standard_error(least, n) / 2, 1 / n):
                return trials[index].amount
    return trials[0].amount


cdef Status search_amounts(
    const RowCounts* counts, const Reduced* reduced, double* amount
) noexcept nogil:
    """Lower the amount of OAS, if a lesser one surely errs less."""
    cdef Trial trials[MOST_TRIALS]
    cdef Py_ssize_t index, count = 1, n_pairs = 0, rank = reduced.rank
    cdef Py_ssize_t n_whitened = 0 if takes_all_pairs(counts) else counts.k
    cdef ScratchSpace space = counting()
    while laying_out(&space, False):
        for index in range(MOST_TRIALS):
            trials[index].below = take(&space, rank)
            trials[index].inverse_pivots = take(&space, rank)
        pairs = take_pairs(&space, counts)
        scratch = take(&space, max(2 * PAIRS_AT_ONCE * rank, n_whitened * reduced.width))
    if space.memory == NULL:
        return NO_MEMORY
    cdef Status status = DONE
    trials[0].amount = amount[0]
    start_trial(trials, reduced, counts.freedom)
    if can_judge(trials, counts, reduced):
        whiten_points(trials, reduced, n_whitened, scratch)
        status = choose_pairs(counts, scratch, scratch, reduced.width, pairs, &n_pairs)
    if n_pairs:
        add_errors(trials, 1, reduced, pairs, n_pairs, scratch)
        if not cannot_gain(trials[0].error, counts.n):
            count = start_lesser_trials(trials, counts, reduced)
            add_errors(trials + 1, count - 1, reduced, pairs, n_pairs, scratch)
    free(space.memory)
    amount[0] = best_amount(trials, count, counts.n, is_wide(counts, reduced))
    return status


cdef bint means_differ_outside(const RowCounts* counts, const Reduced* reduced) noexcept nogil:
    cdef Pair pair = Pair(-1, 0, 0, 0)
    cdef Py_ssize_t code
    for code in range(counts.k):
        if counts.weights[code] > 0:
            pair.first, pair.second = code if pair.first < 0 else pair.first, code
            if agreement() ** 2 < gap_product(
                reduced.points, reduced.points, &pair, reduced.width, reduced.rank,
                reduced.n_ordinary,
            ):
                return True
    return False


cdef RowCounts counted_by_rank(
    const RowCounts* counts, Py_ssize_t rank, double* rows
) noexcept nogil:
    """The counts, recounted into `rows` for this many degrees of freedom; or as they are for 0."""
    cdef RowCounts counted = counts[0]
    cdef Py_ssize_t code
    if rank:
        counted.rows, counted.freedom, counted.n = rows, rank, rank + count_present(counts)
        for code in range(counts.k):
            rows[code] = counted.n * (counts.weights[code] / counts.total)
    return counted


cdef object as_counted(object given, const RowCounts* counts, Py_ssize_t rank):
    """That, for the tuple that the counts were read from."""
    if not rank:
        return given
    rows = np.empty(counts.k)
    cdef RowCounts counted = counted_by_rank(counts, rank, doubles_of(rows, counts.k))
    return given._replace(rows=rows, n=counted.n, freedom=counted.freedom)


cdef Status automatic_amount(
    Rule rule, const RowCounts* counts, const Reduced* reduced, double* rows, Shrunk* found
) noexcept nogil:
    """By the rule OAS or AUTO. `rows` is for `counted_by_rank`."""
    found.rank = reduced.rank * (
        has_few_rows(counts, reduced.shape.p) and 2 * reduced.rank <= reduced.shape.p
        and means_differ_outside(counts, reduced)
    )
    cdef RowCounts counted = counted_by_rank(counts, found.rank, rows)
    found.amount = oas_amount(reduced.shape, counted.freedom)
    if rule == AUTO and reduced.shape.trace > 0 and counted.freedom > 0:
        return search_amounts(&counted, reduced, &found.amount)
    return DONE


def spectral_amount(shrinkage, given_counts, shape, values, points, Py_ssize_t n_ordinary):
    cdef RowCounts counts
    cdef Reduced reduced
    read_counts(given_counts, &counts)
    reduced.shape = Shape(shape[0], shape[1], shape[2])
    reduced.rank, reduced.n_ordinary = len(values), n_ordinary
    reduced.width = narrowed(points.shape[1])
    if not reduced.rank <= n_ordinary <= reduced.width:
        raise ValueError("the class means do not fit the eigenvalues")
    reduced.diagonal, reduced.beside = doubles_of(values, reduced.rank), NULL
    reduced.points = doubles_of(points, narrowed(counts.k) * reduced.width)
    rows = given_counts.rows.copy()
    cdef double* recounted = doubles_of(rows, counts.k)
    cdef Choice known = settled(read_choice(shrinkage), counts.freedom, reduced.shape.p)
    cdef Shrunk found
    with nogil:
        status = automatic_amount(known.rule, &counts, &reduced, recounted, &found)
    check_memory(status == DONE, "the solver")
    return found.amount, as_counted(given_counts, &counts, found.rank)

# The last steps over the margins of pairs: counting votes, coupling, and breaking ties.
#
# A tie goes to the most probable of the tied classes. Coupling costs more than voting, so the tied
# rows are noted, and scored a second time with `work.breaking_ties` set.

cdef double NEGLIGIBLE_BITS = 100  # a term this far below a sum does not change it

cdef struct Pair:
    Py_ssize_t first
    Py_ssize_t second


cdef inline void add_power(vec factor, vec exponent, vec* peak, vec* total) noexcept nogil:
    """Add factor x 2^exponent to a sum held as total x 2^peak, so that it cannot overflow."""
    cdef vec gap = exponent - peak[0], zero = splat(0)
    cdef vec ratio = two_to_the(larger(zero - larger(gap, zero - gap), splat(-NEGLIGIBLE_BITS)))
    total[0] = multiply_add(
        select_above(gap, zero, total[0], factor), ratio, select_above(gap, zero, factor, total[0])
    )
    peak[0] = larger(exponent, peak[0])


cdef inline void add_exponentials(
    vec x, vec* peak, vec* total, vec* minus_peak, vec* minus_total
) noexcept nogil:
    """Add exp(x) to one such sum and exp(-x) to another. The two share their series."""
    cdef vec exponent = nearest_whole(x * splat(LOG2_E)), bound = splat(0.5)
    # Where x is too large to have a fraction, the rest is rounding, and may be anything.
    cdef vec rest = splat(0) - larger(
        splat(0) - larger(reduce_argument(x, exponent), splat(0) - bound), splat(0) - bound
    )
    cdef vec even = taylor_half(rest * rest, 0), odd = taylor_half(rest * rest, 1) * rest
    add_power(even + odd, exponent, peak, total)
    add_power(even - odd, splat(0) - exponent, minus_peak, minus_total)


cdef inline Pair tally_margins(
    const real* margins, Py_ssize_t count, Pair pair, Py_ssize_t n_classes, real* tally,
    bint coupled,
) noexcept nogil:
    """Count the margins of `count` pairs from `pair` on, and return the next pair.

    `tally` (in and out) holds each class's votes; or, if coupled, the totals and then the peaks of
    its 1 + sum of exp(-margin).
    """
    cdef real* peaks = tally + n_classes * TILE_ROWS
    cdef vec margin, won, own, other, own_peak = splat(0), other_peak
    cdef Py_ssize_t second, stop
    while count:
        stop = min(n_classes, pair.second + count)
        own = load(tally + pair.first * TILE_ROWS)
        if coupled:
            own_peak = load(peaks + pair.first * TILE_ROWS)
        for second in range(pair.second, stop):
            margin, other = load(margins), load(tally + second * TILE_ROWS)
            if coupled:
                other_peak = load(peaks + second * TILE_ROWS)
                add_exponentials(margin, &other_peak, &other, &own_peak, &own)
                store(peaks + second * TILE_ROWS, other_peak)
            else:
                won = select_above(margin, splat(0), splat(1), splat(0))
                own, other = own + won, other + (splat(1) - won)
            store(tally + second * TILE_ROWS, other)
            margins += TILE_ROWS
        store(tally + pair.first * TILE_ROWS, own)
        if coupled:
            store(peaks + pair.first * TILE_ROWS, own_peak)
        count -= stop - pair.second
        pair = Pair(pair.first, stop) if stop < n_classes else Pair(pair.first + 1, pair.first + 2)
    return pair


cdef inline void start_tally(real* tally, Py_ssize_t n_classes, bint coupled) noexcept nogil:
    cdef Py_ssize_t index
    for index in range(n_classes):
        store(tally + index * TILE_ROWS, splat(coupled))
        if coupled:
            store(tally + (n_classes + index) * TILE_ROWS, splat(0))


cdef inline vec coupled_score(Work* work, vec peak, vec total) noexcept nogil:
    """-ln(total x 2^peak): a class's log probability, up to a term that all classes share."""
    work.finite &= all_zero(peak - peak)  # a margin near the largest real has no exponent to base 2
    return reduce_argument(splat(0) - logarithm(total), peak)


cdef void couple(Work* work, real* tally, Py_ssize_t n_classes) noexcept nogil:
    """Turn a coupled tally, in place, into scores whose softmax is the probabilities."""
    cdef Py_ssize_t index
    cdef vec peak
    for index in range(n_classes):
        peak = load(tally + (n_classes + index) * TILE_ROWS)
        store(tally + index * TILE_ROWS, coupled_score(work, peak, load(tally + index * TILE_ROWS)))


cdef inline vec without_costs(const Plan* plan, const real* margin, Py_ssize_t pair) noexcept nogil:
    if plan.cost_odds == NULL:
        return load(margin)
    return load(margin) - splat((<const real*>plan.cost_odds)[pair])


cdef void choose_by_votes(
    Work* work, const Plan* plan, const real* votes, Selection rows_left, const Target* target
) noexcept nogil:
    """Write one vector of rows' labels, and note the rows whose lead is shared."""
    cdef real leaders[2 * TILE_ROWS]
    cdef real n_leaders[LANES]
    cdef Py_ssize_t index, lane
    start_leaders(leaders, -INFINITY)
    track_best(votes, plan.n_outputs, 0, leaders, 1)
    write_labels(load(leaders + TILE_ROWS), plan, target, rows_left)
    cdef vec count = splat(0), most = load(leaders)
    for index in range(plan.n_outputs):
        count = count + select_above(most, load(votes + index * TILE_ROWS), splat(0), splat(1))
    store(n_leaders, count)
    for lane in range(min(rows_left.count, <Py_ssize_t>LANES)):
        work.tied[work.n_tied] = row_at(rows_left, lane)
        work.n_tied += n_leaders[lane] > 1


cdef void keep_tied(const real* votes, real* scores, Py_ssize_t n_classes) noexcept nogil:
    """Set the `scores` (in and out) of the classes that lack the most votes to -infinity."""
    cdef Py_ssize_t index
    cdef vec most = splat(0)
    for index in range(n_classes):
        most = larger(load(votes + index * TILE_ROWS), most)
    for index in range(n_classes):
        store(scores + index * TILE_ROWS, select_above(
            most, load(votes + index * TILE_ROWS), splat(-INFINITY),
            load(scores + index * TILE_ROWS),
        ))


cdef void conclude_votes(
    Work* work, const Plan* plan, const real* votes, real* scores, Selection rows_left,
    const Target* target,
) noexcept nogil:
    """Write one vector of rows, from its votes and its coupled tally, `scores`, which is spent."""
    cdef Py_ssize_t index, n_classes = plan.n_outputs
    if plan.finish == VOTES:
        write_values(votes, 0, n_classes, target, rows_left)
        return
    if plan.finish == VOTE_LABEL and not work.breaking_ties:
        choose_by_votes(work, plan, votes, rows_left, target)
        return
    couple(work, scores, n_classes)
    if plan.finish == VOTE_LABEL:
        keep_tied(votes, scores, n_classes)
        write_labels(argmax(scores, n_classes), plan, target, rows_left)
        return
    cdef vec inverse = splat(1 / plan.temperature)
    for index in range(n_classes):
        store(scores + index * TILE_ROWS, load(scores + index * TILE_ROWS) * inverse)
    softmax(scores, n_classes, plan.finish == COUPLED_LOG_PROBABILITY)
    if plan.finish == VOTE_SCORES:
        for index in range(n_classes):
            store(scores + index * TILE_ROWS, multiply_add(
                load(scores + index * TILE_ROWS), splat(0.5), load(votes + index * TILE_ROWS)
            ))
    write_values(scores, 0, n_classes, target, rows_left)


cdef inline Py_ssize_t tally_columns(const Plan* plan) noexcept nogil:
    """Each class's votes, if they are counted, and then its total and its peak."""
    return plan.n_outputs * (counts_votes(plan.finish) + 2 * (plan.finish != VOTES))


cdef Pair use_margins(
    Work* work, const Plan* plan, Columns columns, Pair pair, Selection rows_left,
    Py_ssize_t n_rows, const Target* target,
) noexcept nogil:
    """Add `work.scores` to the tallies in `work.spare`; return the next chunk's first pair."""
    cdef Py_ssize_t column, row = 0, n_classes = plan.n_outputs
    cdef bint counted = counts_votes(plan.finish)
    cdef bint coupled = couples(plan.finish) or work.breaking_ties
    cdef Pair after = pair
    cdef real* margins
    cdef real* votes
    cdef real* sums
    while row < n_rows:
        margins = vector_in(work.scores.data, work.scores.pitch, row)
        votes = vector_in(work.spare.data, work.spare.pitch, row)
        sums = votes + counted * n_classes * TILE_ROWS
        if counted:
            if columns.first == 0:
                start_tally(votes, n_classes, False)
            after = tally_margins(margins, columns.count, pair, n_classes, votes, False)
        if coupled:
            if columns.first == 0:
                start_tally(sums, n_classes, True)
            if plan.cost_odds != NULL:
                for column in range(columns.count):
                    store(
                        margins + column * TILE_ROWS,
                        without_costs(plan, margins + column * TILE_ROWS, columns.first + column),
                    )
            after = tally_margins(margins, columns.count, pair, n_classes, sums, True)
        if columns.first + columns.count == plan.stages[0].columns:
            conclude_votes(
                work, plan, votes, sums, part_of(rows_left, row, rows_left.count), target
            )
        row += LANES
    return after

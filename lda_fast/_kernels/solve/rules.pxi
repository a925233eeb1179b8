# The rules that need no factorisation: effective rows, divisors, units, ridge and priors.
#
# docs/mathematics.md defines them. They run without the GIL; the wrappers for Python come last.

# A deviation of at most this share of a feature's size is rounding.
cdef double FLOAT64_ROUNDING = 1e-15
# Two steps between float32 numbers.
cdef double FLOAT32_ROUNDING = 2.4e-7

ROUNDING = FLOAT64_ROUNDING
SMALLEST_VARIANCE = smallest_variance()
AGREEMENT = agreement()

cdef dict RULE_BY_NAME = {"oas": OAS, "auto": AUTO, "if_needed": IF_NEEDED}


cdef void complete_counts(
    RowCounts* counts, const double* typical, const double* whole
) noexcept nogil:
    """Fill in the rest from `k` and `weights`, and from two more fields of their Moments."""
    cdef Py_ssize_t code
    cdef double weight, divisor = 0, beyond_first = 0, whole_freedom = 0, typical_of_all = 0
    counts.total = counts.n = 0
    for code in range(counts.k):
        counts.total += counts.weights[code]
    for code in range(counts.k):
        weight, counts.rows[code] = counts.weights[code], 0
        if weight > 0:
            counts.rows[code] = max(weight / typical[code], whole[code])
            counts.n += counts.rows[code]
            divisor += weight - min(typical[code], 1)
            beyond_first += weight - typical[code]
            whole_freedom += whole[code] - 1
            typical_of_all += weight / counts.total * typical[code]
    cdef double freedom = max(beyond_first / (typical_of_all or 1), whole_freedom, 0)
    # Equal weights leave rounding here, which must not tip a comparison with the features.
    counts.freedom = rint(freedom) if fabs(freedom - rint(freedom)) < 1e-12 * counts.n else freedom
    counts.spread = divisor > 1e-12 * counts.total
    cdef double least = max(DBL_EPSILON * counts.total, DBL_MIN)  # its reciprocal must be finite
    counts.divisors[<int>POOLED] = max(divisor, least)
    counts.divisors[<int>MLE] = max(counts.total, least)
    counts.divisors[<int>TOTAL] = max(counts.total - min(typical_of_all, 1), least)


cdef double smallest_gap(
    ClassMeans means, Py_ssize_t feature, double rounding, double* values
) noexcept nogil:
    """The smallest gap between a feature's class means that is more than rounding, or 0."""
    cdef Py_ssize_t code, at, count = 0
    cdef double origin = 0, gap, smallest = INFINITY
    for code in range(means.k):
        if means.counts[code] > 0:
            at = code * means.d + feature
            origin = origin if count else means.shift[at]
            values[count] = (means.shift[at] - origin) + means.remainder[at]
            count += 1
    qsort(values, count, sizeof(double), ascending)
    for code in range(1, count):
        gap = values[code] - values[code - 1]
        if gap > rounding:
            smallest = min(smallest, gap)
    return 0 if smallest == INFINITY else smallest


cdef void measure_units(
    ClassMeans means, const Variation* variation, const RowCounts* counts, bint all_float32,
    Units units, double* deviation, double* scratch,
) noexcept nogil:
    """Sort the features, and fill in `units` and `deviation`. `scratch` holds k values."""
    cdef Py_ssize_t feature
    cdef double within, between, inside, rounding, gap
    for feature in range(means.d):
        within, between = max(variation.within[feature], 0), variation.between[feature]
        inside = sqrt(within * (counts.total / counts.divisors[<int>POOLED]))
        rounding = FLOAT64_ROUNDING * variation.magnitude[feature]
        units.scale[feature] = units.whitening[feature] = deviation[feature] = 0
        if inside > rounding:
            units.scale[feature] = units.whitening[feature] = 1 / inside
        elif sqrt(between) > rounding:
            if all_float32:
                rounding = FLOAT32_ROUNDING * variation.magnitude[feature]
            gap = smallest_gap(means, feature, rounding, scratch)
            if gap > 0:
                units.whitening[feature] = 1 / max(
                    gap / sqrt(counts.n), sqrt(smallest_variance()) * sqrt(between)
                )
        if units.whitening[feature] != 0:
            deviation[feature] = sqrt(within + between)


cdef void share_one_unit(
    Py_ssize_t d, Units own, const double* deviation, Units common
) noexcept nogil:
    """Make every feature that varies ordinary, in one unit: their root mean within-class variance.

    Where none has such a variance, those over all rows stand in.
    """
    cdef Py_ssize_t feature
    cdef double within = 0, overall = 0, n_ordinary = 0, n_varying = 0
    for feature in range(d):
        if own.scale[feature] != 0:
            within += 1 / own.scale[feature] / own.scale[feature]
            n_ordinary += 1
        overall += deviation[feature] * deviation[feature]
        n_varying += own.whitening[feature] != 0
    cdef double scale = sqrt(n_ordinary / within if n_ordinary else n_varying / (overall or 1))
    for feature in range(d):
        common.scale[feature] = common.whitening[feature] = scale * (own.whitening[feature] != 0)


cdef Choice settled(Choice shrinkage, double freedom, double p) noexcept nogil:
    """A GIVEN amount if counts alone settle it; otherwise OAS or AUTO."""
    if shrinkage.rule != IF_NEEDED:
        return shrinkage
    return Choice(GIVEN if freedom >= p * min(p, 10.0) else AUTO, 0)


cdef Choice settled_temperature(Choice temperature, double amount) noexcept nogil:
    """GIVEN or AUTO. Settings keep IF_NEEDED only where any amount of shrinkage is an estimate."""
    if temperature.rule != IF_NEEDED:
        return temperature
    return Choice(AUTO if amount else GIVEN, 1)


cdef bint lacks_one_row(const RowCounts* counts, const double* priors) noexcept nogil:
    """Whether the priors are the classes' shares of these rows and one more."""
    cdef Py_ssize_t code
    cdef double lacking
    for code in range(counts.k):
        lacking = priors[code] * (counts.total + 1) - counts.weights[code]
        if min(fabs(lacking), fabs(lacking - 1)) > 1e-13 * counts.total:
            return False
    return True


cdef void temper_priors(
    const RowCounts* counts, const double* priors, double temperature, double* logarithms
) noexcept nogil:
    """The temperature divides the log of a class's share, and not what its prior adds to that."""
    cdef Py_ssize_t code
    # What such priors add would tell the class of the row that was left out.
    cdef bint are_shares = temperature == 1 or lacks_one_row(counts, priors)
    # A class that has faded is no less well known for that, so its prior must not make up for it.
    cdef double light = (counts.total - counts.divisors[<int>TOTAL]) / counts.total / 2
    cdef double prior, share
    for code in range(counts.k):
        prior = priors[code]
        share = max(counts.weights[code] / counts.total, min(prior, light * counts.rows[code]))
        if are_shares or share == 0:
            logarithms[code] = log(prior) / temperature
        else:
            logarithms[code] = log(share) / temperature + log(prior / share)


cpdef double ridge_for(double amount, double trace, double p) noexcept nogil:
    """What shrinking adds to each variance, having multiplied the matrix by 1 - amount."""
    return amount * trace / p if p else 1


cdef Choice read_choice(object given) except *:
    """From a number, or the name of a rule."""
    if isinstance(given, str):
        return Choice(RULE_BY_NAME[given], 0)
    return Choice(GIVEN, given)


def known_amount(shrinkage, double freedom, double p):
    cdef Choice known = settled(read_choice(shrinkage), freedom, p)
    return known.value if known.rule == GIVEN else None


def known_temperature(temperature, double amount):
    cdef Choice known = settled_temperature(read_choice(temperature), amount)
    return known.value if known.rule == GIVEN else None


def tempered_log_priors(given_counts, priors, double temperature):
    cdef RowCounts counts
    read_counts(given_counts, &counts)
    logarithms = zeros(counts.k)
    temper_priors(
        &counts, doubles_of(priors, counts.k), temperature, doubles_of(logarithms, counts.k)
    )
    return logarithms


cdef int read_counts(object given, RowCounts* counts) except -1:
    """From a tuple like that of `count_rows`, whose arrays it goes on pointing to."""
    weights, rows, counts.total, counts.n, counts.freedom, divisors, counts.spread = given
    counts.k = len(weights)
    counts.weights, counts.rows = doubles_of(weights, counts.k), doubles_of(rows, counts.k)
    counts.divisors = divisors
    return 0


def count_rows(weights, typical_weights, whole_rows):
    cdef RowCounts counts
    counts.k = len(weights)
    rows = zeros(counts.k)
    counts.weights, counts.rows = doubles_of(weights, counts.k), doubles_of(rows, counts.k)
    cdef const double* typical = doubles_of(typical_weights, counts.k)
    complete_counts(&counts, typical, doubles_of(whole_rows, counts.k))
    divisors = <tuple>counts.divisors
    return weights, rows, counts.total, counts.n, counts.freedom, divisors, counts.spread


def units_of(given_counts, Spread spread not None, shift, remainder, bint all_float32):
    cdef RowCounts counts
    read_counts(given_counts, &counts)
    cdef ClassMeans means = read_means(given_counts[0], shift, remainder)
    cdef Py_ssize_t d = means.d
    if len(spread.within) != d:
        raise ValueError("the spread does not fit the means")
    scale, whitening, deviation, scratch = zeros(d), zeros(d), zeros(d), zeros(means.k)
    measure_units(
        means, &spread.variation, &counts, all_float32,
        Units(doubles_of(scale, d), doubles_of(whitening, d)), doubles_of(deviation, d),
        doubles_of(scratch, means.k),
    )
    return scale, whitening, deviation


def common_units(scale, whitening, deviation):
    cdef Py_ssize_t d = len(scale)
    results = zeros(d), zeros(d)
    share_one_unit(
        d,
        Units(doubles_of(scale, d), doubles_of(whitening, d)),
        doubles_of(deviation, d),
        Units(doubles_of(results[0], d), doubles_of(results[1], d)),
    )
    return results

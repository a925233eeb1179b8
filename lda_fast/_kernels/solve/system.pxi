# Building and solving a regular system: for one model, for each pair, and for each of a stack.
#
# Pairs and stacks call `solve_system`. One model keeps its factor for later rows, so Python calls
# the two halves of that: `cholesky`, and then `solve`.

cdef dict ESTIMATE_BY_NAME = {"pooled": POOLED, "mle": MLE, "total": TOTAL}

cdef struct Settings:
    # All that the kernels know of a model besides its sums. Only `read_settings` makes one.
    Py_ssize_t k, d
    Choice shrinkage, temperature
    Estimate estimate
    bint one_unit               # shrink toward the identity
    const double* priors        # (k,), at most 1 each and of any sum; NULL for the frequencies
    bint all_float32

cdef struct System:
    # The covariance is (first + second + gap_weight gap gap') / divisor, and `second` may be NULL.
    # Matrices are (d, d), and hold their upper triangle in C order: LAPACK's lower one.
    Py_ssize_t d
    const double* first
    const double* second
    const double* gap
    double gap_weight
    double divisor
    Units units
    RowCounts counts
    const double* offsets  # the (k, d) class means, from any origin

cdef struct Whitening:
    double* rows
    const double* factors
    Py_ssize_t d


cdef Settings read_settings(
    object given, Py_ssize_t k, Py_ssize_t d, object priors, bint all_float32
) except *:
    """The priors must outlive the result."""
    return Settings(
        narrowed(k), narrowed(d), read_choice(given.shrinkage), read_choice(given.temperature),
        ESTIMATE_BY_NAME[given.covariance], given.shrink_to == "identity", doubles_of(priors, k),
        all_float32,
    )


cdef Py_ssize_t count_ordinary(Units units, Py_ssize_t d) noexcept nogil:
    cdef Py_ssize_t feature, count = 0
    for feature in range(d):
        count += units.scale[feature] != 0
    return count


cdef bint whiten_rows(void* argument, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Whitening whitening = (<Whitening*>argument)[0]
    cdef Py_ssize_t row, feature
    for row in range(start, stop):
        for feature in range(whitening.d):
            whitening.rows[row * whitening.d + feature] *= whitening.factors[feature]
    return True


cdef void solve_rows(
    double* rows, Py_ssize_t n_rows, const double* factor, const double* factors, Py_ssize_t d,
    int n_threads,
) noexcept nogil:
    """rows <- rows S^-1, where the `factors` whiten S and `factor` is then Cholesky's."""
    cdef Whitening whitening = Whitening(rows, factors, d)
    share(whiten_rows, &whitening, n_rows, CHOLESKY_BLOCK, CHOLESKY_BLOCK, n_threads)
    divide_rows(rows, n_rows, factor, d, False, n_threads)
    divide_rows(rows, n_rows, factor, d, True, n_threads)
    share(whiten_rows, &whitening, n_rows, CHOLESKY_BLOCK, CHOLESKY_BLOCK, n_threads)


cdef Status solve_system(
    System* system, const Settings* settings, Units shrinking, double* rows, Py_ssize_t n_rows,
    double* factor, Shrunk* found,
) noexcept nogil:
    """Choose the divisor and the units, factorise, and replace the rows by rows S^-1.

    On entry the system has each feature's own unit, in which rounding is judged best, and it keeps
    those unless it is shrunk. A singular one is DECLINED, with its amount but no row written.
    """
    cdef Py_ssize_t p = count_ordinary(system.units, system.d)
    cdef Choice shrinkage = settled(settings.shrinkage, system.counts.freedom, p)
    if shrinkage.rule != GIVEN or shrinkage.value != 0:
        system.units = shrinking
    system.divisor = system.counts.divisors[<int>settings.estimate]
    cdef Status status = factorise(system, settings.shrinkage, factor, found, 1)
    if status == DONE:
        solve_rows(rows, n_rows, factor, system.units.whitening, system.d, 1)
    return status


# ---- One model


cdef Units read_units(object units, Py_ssize_t d) except *:
    return Units(doubles_of(units.scale, d), doubles_of(units.whitening, d))


cdef System read_system(cnp.ndarray matrix, object given) except *:
    """It points into arrays that `given` must hold."""
    cdef System system
    units = given.units
    cdef Py_ssize_t d = narrowed(len(units.scale))
    read_counts(given.counts, &system.counts)
    system.d, system.divisor, system.units = d, given.divisor, read_units(units, d)
    system.first, system.second, system.gap_weight = doubles_of(matrix, d * d), NULL, 0
    system.gap, system.offsets = NULL, doubles_of(given.offsets, narrowed(system.counts.k) * d)
    return system


cdef int threads_for_triangle(Py_ssize_t d, double n_rows, Py_ssize_t most) except -1:
    """For work like dividing this many rows. On one Zen 3 core, a multiply-add takes 0.05 ns."""
    return threads_for(0.05e-9 * max(n_rows, 8) * d * d / 2, most, False)


def cholesky(cnp.ndarray matrix not None, system, shrinkage, Py_ssize_t most_threads=1):
    cdef System checked = read_system(matrix, system)
    cdef Choice wanted = read_choice(shrinkage)
    factor = np.empty((checked.d, checked.d))
    cdef double* out = doubles_of(factor, checked.d * checked.d)
    cdef Shrunk found
    cdef int n_threads = threads_for_triangle(checked.d, checked.d / 3.0, most_threads)
    with nogil:
        status = factorise(&checked, wanted, out, &found, n_threads)
    check_memory(status != NO_MEMORY, "the solver")
    counts = as_counted(system.counts, &checked.counts, found.rank)
    return (factor if status == DONE else None), found.amount, counts


def shrunk(cnp.ndarray matrix not None, system, double amount):
    cdef System checked = read_system(matrix, system)
    result = zero_matrix(checked.d, checked.d)
    cdef double* out = doubles_of(result, checked.d * checked.d)
    shrink(&checked, standardise(&checked, out, 1), amount, out, 1)
    return result


def solve(rows, factor, cnp.ndarray whitening not None, Py_ssize_t most_threads=1):
    cdef Py_ssize_t n_rows = narrowed(len(rows)), d = narrowed(len(factor))
    cdef double* items = doubles_of(rows, n_rows * d)
    cdef const double* triangle = doubles_of(factor, d * d)
    cdef const double* factors = doubles_of(whitening, d)
    cdef int n_threads = threads_for_triangle(d, n_rows, most_threads)
    with nogil:
        solve_rows(items, n_rows, triangle, factors, d, n_threads)


def divide(rows, factor, bint transposed, Py_ssize_t most_threads=1):
    cdef Py_ssize_t n_rows = narrowed(len(rows)), d = narrowed(len(factor))
    cdef double* items = doubles_of(rows, n_rows * d)
    cdef double* triangle = doubles_of(factor, d * d)
    cdef int n_threads = threads_for_triangle(d, n_rows, most_threads)
    with nogil:
        divide_rows(items, n_rows, triangle, d, transposed, n_threads)


# ---- Pairs of classes

cdef struct PairSolving:
    void* solver
    const Py_ssize_t* pairs
    double* gaps
    double* amounts


cdef class PairSolver:
    cdef object owners  # of what the pointers point to
    cdef Py_ssize_t k
    cdef Settings settings
    cdef const double* scatters
    cdef const double* weights
    cdef const double* typical
    cdef const double* whole
    cdef const double* offsets
    cdef Units own, shrinking

    def __cinit__(
        self, cnp.ndarray scatters not None, moments, offsets, units, shrinking, settings
    ):
        cdef Py_ssize_t k = len(offsets), d = len(units.scale)
        self.owners = scatters, moments, offsets, units, shrinking
        self.k, self.settings = k, read_settings(settings, 2, d, None, False)
        self.scatters, self.offsets = doubles_of(scatters, k * d * d), doubles_of(offsets, k * d)
        self.weights, self.whole = doubles_of(moments.counts, k), doubles_of(moments.whole_rows, k)
        self.typical, self.own = doubles_of(moments.typical_weights, k), read_units(units, d)
        self.shrinking = read_units(shrinking, d)

    cdef Status solve_one(
        self, const Py_ssize_t* pair, double* gap, double* amount, ScratchSpace space
    ) noexcept nogil:
        cdef Py_ssize_t side, d = self.settings.d
        cdef double[2] weights, typical, whole, rows
        cdef double* factor = take(&space, (d + 2) * d)
        cdef double* offsets = factor + d * d
        for side in range(2):
            weights[side], typical[side] = self.weights[pair[side]], self.typical[pair[side]]
            whole[side] = self.whole[pair[side]]
            memcpy(offsets + side * d, self.offsets + pair[side] * d, d * sizeof(double))
        cdef System system
        system.counts.k, system.counts.weights, system.counts.rows = 2, weights, rows
        complete_counts(&system.counts, typical, whole)
        system.d, system.units, system.offsets = d, self.own, offsets
        system.first = self.scatters + pair[0] * d * d
        system.second = self.scatters + pair[1] * d * d
        system.gap, system.gap_weight = gap, weights[0] * (weights[1] / system.counts.total)
        system.gap_weight *= self.settings.estimate == TOTAL
        cdef Shrunk found
        status = solve_system(&system, &self.settings, self.shrinking, gap, 1, factor, &found)
        amount[0] = found.amount
        return status

    def solve(self, pairs, cnp.ndarray gaps not None, cnp.ndarray amounts not None):
        cdef Py_ssize_t n_pairs = len(pairs), d = self.settings.d
        cdef PairSolving call = PairSolving(
            <void*>self, places_of(pairs, (self.k, self.k)), doubles_of(gaps, n_pairs * d),
            doubles_of(amounts, n_pairs),
        )
        return run_jobs(solve_pair, &call, n_pairs, (d + 2) * d * sizeof(double), 1, "the solver")


cdef Status solve_pair(const void* argument, Py_ssize_t job, JobRange own) noexcept nogil:
    cdef const PairSolving* call = <PairSolving*>argument
    cdef double* gap = call.gaps + job * (<PairSolver>call.solver).settings.d
    return (<PairSolver>call.solver).solve_one(
        call.pairs + 2 * job, gap, call.amounts + job, own.space
    )

# What to compute for each row. core.pyi describes the arguments.

LARGEST_FLOAT32_INDEX = 2**24


cdef class Recipe:
    cdef readonly object centre, spread, weights, bias, centres, centre_bias, costs, labels, guess
    cdef readonly object cost_odds, factors, remainders
    cdef dict packings
    cdef readonly double curvature, temperature
    cdef readonly bint relative
    cdef readonly Finish finish
    cdef readonly Py_ssize_t n_features, n_columns, n_outputs
    cdef int float32_verdict

    def __cinit__(
        self, Finish finish, centre, spread, weights, bias, *, bint relative=False, centres=None,
        centre_bias=None, double curvature=0, costs=None, labels=None, cost_odds=None,
        Recipe guess=None, factors=None, remainders=None, dict packings=None, double temperature=1,
    ):
        self.finish, self.cost_odds = finish, cost_odds
        self.centre, self.spread, self.weights, self.bias = centre, spread, weights, bias
        self.centres, self.centre_bias, self.curvature = centres, centre_bias, curvature
        self.costs, self.labels, self.guess, self.relative = costs, labels, guess, relative
        self.factors, self.remainders, self.temperature = factors, remainders, temperature
        self.packings = {} if packings is None else packings
        self.n_columns, self.n_features = weights.shape
        self.n_outputs = self.n_columns if centres is None else len(centres)
        cdef bint pairs = takes_margins(finish)
        if pairs:
            self.n_outputs = round((2 * self.n_columns) ** 0.5 + 0.5)
        if not (
            self.n_columns > relative and self.n_features > 0 and self.n_outputs > 0
            and (not relative or (centres is None and (finish == LABEL or takes_softmax(finish))))
            and (centres is None or (not pairs and centres.shape[1] == self.n_columns))
            and (not pairs or 2 * self.n_columns == self.n_outputs * (self.n_outputs - 1))
            and (costs is None or (self.finish == LABEL and costs.shape == (self.n_outputs,) * 2))
            and (cost_odds is None or (pairs and cost_odds.shape == (self.n_columns,)))
            and (labels is None or (labels.shape == (self.n_outputs,) and labels.dtype.kind != "O"))
            and (factors is None or (
                spread is None and centres is None and not pairs and not relative
                and factors.shape[::2] == remainders.shape == weights.shape
            ))
            and (guess is None or (
                self.finish == VOTE_LABEL and guess.finish == LABEL and guess.labels is None
                and guess.costs is None and guess.centres is None and guess.centre is centre
                and guess.weights.shape == (self.n_outputs, self.n_features)
            ))
        ):
            raise ValueError("the parts of a scoring recipe do not fit together")

    @staticmethod
    def quadratic(finish, factors, means, remainders, bias, *, curvature=-0.5, **options):
        return Recipe(
            finish, np.zeros(means.shape[1]), None, means, bias, factors=factors,
            remainders=remainders, curvature=curvature, **options,
        )

    cpdef bint suits_float32(self) except -1:
        if self.float32_verdict == 0:
            self.float32_verdict = 1 if float32_will_do(self) else -1
        return self.float32_verdict > 0


# ---- Whether a recipe may be scored in float32: how far rounding can move its results.
#
# A score is summed one term at a time, and each addition is rounded in proportion to the sum so
# far. The errors are independent, so theirs is the Euclidean length of all the partial sums. Those
# are largest where the terms share a sign, even if the score itself comes out small.

# One rounding has a deviation of 0.45 x 2^-24 of its value. The factor 8 covers the tails of the
# errors and of the rows together: the product of two normal variables passes 8 once in 10,000.
cdef double ERROR_A_UNIT = 8 * 0.45 * 2.0**-24
cdef double POSTERIOR_TOLERANCE = 1e-4
# For labels and scores. A label can change only where the best posteriors are this close.
cdef double LABEL_TOLERANCE = 2e-3
# The longest vector of terms. It keeps small results, such as projections, to 1e-4 of their size.
cdef double LARGEST_FLOAT32_LENGTH = 1.2e3
# Weights and values within this factor of 1 are far from float32's own limits.
cdef double FLOAT32_RANGE = 1e30
cdef double FLOAT32_TEMPERATURES = 1e6  # which use up the room that this leaves


cdef double score_error(Recipe recipe, Py_ssize_t column, double farthest) except? -1:
    """For rows like the fitted ones. Some rows' terms add up to at least `farthest`."""
    cdef Py_ssize_t feature, d = recipe.n_features
    cdef const double* weights = doubles_of(recipe.weights, recipe.n_columns * d)
    cdef const double* bias = doubles_of(recipe.bias, recipe.n_columns)
    cdef const double* spread = doubles_of(recipe.spread, d)
    cdef double constant = fabs(bias[column] - recipe.relative * bias[0])
    cdef double term, run = 0, total = 0, term_squares = 0, sum_squares = 0
    for feature in range(d):
        term = weights[column * d + feature] - recipe.relative * weights[feature]
        term = fabs(term) * spread[feature]
        run += term
        term_squares += term * term
        sum_squares += run * run
        if feature % RUN == RUN - 1 or feature == d - 1:
            total, run = total + run, 0
            sum_squares += (constant + total) * (constant + total)
    if not term_squares + constant * constant <= LARGEST_FLOAT32_LENGTH**2:
        return INFINITY
    # A term is rounded twice before it is added: its weight, and its centred value.
    sum_squares += 2 * term_squares
    cdef double stretch = farthest / (constant + total) if 0 < constant + total < farthest else 1
    return ERROR_A_UNIT * sqrt(sum_squares * stretch * stretch + constant * constant)


cdef bint float32_will_do(Recipe recipe) except -1:
    costs = recipe.costs
    # The kernels hold a class's index as a real number.
    if recipe.spread is None or recipe.n_outputs > LARGEST_FLOAT32_INDEX:
        return False
    if not 1 / FLOAT32_TEMPERATURES < recipe.temperature < FLOAT32_TEMPERATURES:
        return False
    if costs is not None and np.any(costs[costs > 0] < costs.max() / 1e20):
        return False
    cdef Py_ssize_t column, feature
    cdef const double* spread = doubles_of(recipe.spread, recipe.n_features)
    cdef const double* bias = doubles_of(recipe.bias, recipe.n_columns)
    for feature in range(recipe.n_features):
        if spread[feature] and not 1 / FLOAT32_RANGE < spread[feature] < FLOAT32_RANGE:
            return False
    # A posterior moves by at most a quarter of the error in a margin, or in two scores' difference.
    cdef double slope = 0.25 if takes_margins(recipe.finish) else 0.25 * sqrt(2)
    cdef double farthest = 0, tolerance = LABEL_TOLERANCE
    if gives_posteriors(recipe.finish):
        tolerance = POSTERIOR_TOLERANCE
        # A rare class hardly shows in the spread, but its constant tells how far out its rows lie.
        for column in range(recipe.n_columns):
            farthest = max(farthest, 2 * fabs(bias[column]))
    if takes_margins(recipe.finish):
        tolerance *= min(recipe.temperature, 1)  # the error is yet to be divided by it
    elif not gives_posteriors(recipe.finish):
        tolerance /= max(recipe.temperature, 1)  # so that labels are as sure as without it
    for column in range(recipe.relative, recipe.n_columns):
        if not slope * score_error(recipe, column, farthest) <= tolerance:
            return False
    return True

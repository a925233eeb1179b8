# The plain structures that pass between core and the kernels of simd/.

from libc.string cimport memcpy

from tuning cimport FEWEST_DROPPING_GROUPS


cdef enum Kind:
    FLOAT64, FLOAT32, INT64, UINT64, INT32, UINT32, INT16, UINT16, INT8, UINT8

cdef enum Layout:
    BY_ROW      # a row's features are adjacent
    BY_COLUMN   # a column's rows are, or it is a frame
    SPACED      # neither
    SPARSE      # compressed rows of float64

cdef enum Status:
    DONE, NOT_FINITE, NO_MEMORY, INTERRUPTED
    DECLINED    # left to a more general path, as by an integer kernel to the float ones

cdef enum Form:
    # What the vector lanes of a stage run over, which decides how its weights are packed.
    TILED       # rows
    ACROSS      # columns
    DOTTED      # inputs
    FACTORED    # rows; each column has a matrix of weights, in `factors`
    READY       # nothing: the source holds the stage's scores, as rows of reals

cpdef enum Finish:
    # The last step of scoring: what is made of a row's scores. simd/tiles.pxi says how to add one.
    VALUES, LABEL, PROBABILITY, LOG_PROBABILITY, TOP
    # These take their scores as the margins of pairs (0, 1), (0, 2), ...
    VOTES, VOTE_LABEL, VOTE_SCORES, COUPLED_PROBABILITY, COUPLED_LOG_PROBABILITY

cdef struct Column:
    const char* data
    Py_ssize_t step
    Kind kind

cdef struct Source:
    Layout layout
    Py_ssize_t n_rows
    Py_ssize_t n_features
    const char* data
    const char* end             # one past the array's highest byte
    Py_ssize_t row_step
    Py_ssize_t feature_step
    Kind kind
    const Column* columns       # a frame's columns, in place of `data` and the steps; or NULL
    bint uniform                # all columns are of `kind`; those of a frame have no gaps
    const Py_ssize_t* row_starts
    const int* stored_features

cdef struct Selection:
    # Rows order[start], ... order[start + count - 1]; without an order, rows start, start + 1, ...
    const Py_ssize_t* order
    Py_ssize_t start
    Py_ssize_t count

cdef struct Factors:
    # For each class a matrix A, in groups of `Kernels.factor_rows` rows. A group holds its rows'
    # products with the remainder of the mean, and then its weights as (depth, its rows).
    const void* weights
    Py_ssize_t size             # of a class, in reals
    Py_ssize_t n_groups
    const Py_ssize_t* starts    # of each group within a class
    const Py_ssize_t* depths    # a group has no weight on later inputs

cdef struct Stage:
    # With curvature 0, column c is bias[c] + x . w[c]; otherwise bias[c] + curvature |x - w[c]|^2.
    # Weights lie in groups of `width` columns, each group as (inputs, its columns); for DOTTED
    # ones, see `dotted_place` in score/plan.pxi.
    const void* weights
    const void* bias
    Py_ssize_t inputs
    Py_ssize_t columns
    Py_ssize_t width
    double curvature
    Form form
    Py_ssize_t reach            # column c has no weight on inputs after c + reach
    const Factors* factors      # if FACTORED: bias[c] + curvature |A[c] (x - w[c])|^2

cdef struct Plan:
    const void* centre
    Stage stages[2]
    int n_stages
    bint leading_zero           # class 0 scores 0, and the columns are the other classes
    Finish finish
    Py_ssize_t n_outputs        # classes, or for VALUES the columns
    Py_ssize_t n_top            # for TOP; otherwise 1
    Stage savings               # minus the costs, applied to probabilities; or no columns
    const char* labels          # what to write for each class, or NULL for its index
    Py_ssize_t label_size
    const void* cost_odds       # the part of each pair's margin that is due to costs, or NULL
    double temperature          # divides coupled scores
    const Plan* guess           # for early-exit voting, or NULL
    const Stage* own_pairs      # with `guess`: for each class, the margins of its own pairs

cdef struct Target:
    char* data                  # the result of the source's row 0
    Py_ssize_t row_step
    bint float32                # float32, not float64

cdef struct RoundedClass:
    # A class's whitened weights are about `unit` times its integers.
    float unit
    float bias
    float length
    float error                 # the length of what rounding changed
    int total                   # of the integers

cdef struct Candidate:
    int index
    float most                  # its score is no higher

cdef struct ScreenJob:
    # In: groups of classes and tiles of rows, each as (depth, its members) of 32-bit lanes.
    const int* weights
    const RoundedClass* classes
    int* rows
    Py_ssize_t depth
    Py_ssize_t n_classes
    Py_ssize_t n_rows
    Py_ssize_t n_top
    # In, for each of SCREENED_ROWS rows: as for a class, and its bound on floating-point errors.
    float* units
    float* lengths
    float* errors
    float* slacks
    # In and out: the n_top best lower bounds, rising, and the first of them again, for vectors.
    float* floors
    float* thresholds           # infinity for a row that takes no more candidates
    # Out: each row's classes that could be among its best, in order; none if they were too many.
    Candidate* candidates
    Py_ssize_t room
    int* counts

cdef struct GramJob:
    # gram += sum of weight x (row - shift)[left]' (row - shift)[right], for two feature ranges.
    # Where the ranges are the same, only the upper triangle counts, and `sums` is filled too.
    const Source* source
    Selection rows
    const int* codes            # each row's class, or NULL if there is one
    Py_ssize_t first_code       # the class that `shifts` and `sums` start with
    const double* weights       # or NULL
    const double* shifts        # (n_classes, n_features), or NULL for zeros
    Py_ssize_t n_classes
    Py_ssize_t left
    Py_ssize_t left_count
    Py_ssize_t right
    Py_ssize_t right_count
    double* gram                # both sides padded to a multiple of GRAM_PADDING
    Py_ssize_t gram_pitch
    double* sums                # (n_classes, left_count)

cdef enum:
    GRAM_PADDING = 16           # a multiple of every vector width and of GRAM_SCALARS
    MOST_GRAM_ROWS = 65536      # so many 16-bit values sum within int32, and 8-bit ones in float32
    MOST_COPIED_ROWS = 128
    DOTTED_COLUMNS = 6          # the most that a dotted stage may have; `dot_as` lists the widths
    # Scores are summed in runs of this many features, and the runs added in order. A tile's run
    # (16 KB at most) and its weights then fit in L1, and a lone row can sum runs side by side.
    RUN = 128
    SCREENED_ROWS = 96          # at once: a multiple of every integer tile's rows
    SPARE_ITEMS = 64            # packed arrays end with this many, for whole-vector reads

cdef struct Kernels:
    Py_ssize_t real_size
    Py_ssize_t lanes
    Py_ssize_t tile_rows
    Py_ssize_t widest_group
    Py_ssize_t across_group
    Py_ssize_t factor_rows
    Status (*score)(const Plan*, const Source*, Selection, const Target*) noexcept nogil
    Status (*gram)(const GramJob*) noexcept nogil
    # (source, rows, first feature, features, out, pitch): up to MOST_COPIED_ROWS rows, as reals.
    # `out` has a row of zeros before it, and the pitch has room for whole vectors.
    void (*copy_rows)(
        const Source*, Selection, Py_ssize_t, Py_ssize_t, void*, Py_ssize_t
    ) noexcept nogil

cdef struct IntegerKernels:
    bint has_bytes              # whether it multiplies 8-bit values, four to a 32-bit lane
    bint has_words              # and 16-bit values, two to a lane
    # For rows and shifts of up to 16 bits, without weights. It takes the float32 kernels.
    Status (*gram)(const GramJob*, const Kernels*) noexcept nogil
    Py_ssize_t screen_rows      # in a tile
    Py_ssize_t screen_group     # classes
    int byte_bias               # added to each byte of a row
    void (*screen)(const ScreenJob*) noexcept nogil


cdef inline bint takes_softmax(Finish finish) noexcept nogil:
    return finish in (Finish.PROBABILITY, Finish.LOG_PROBABILITY)


cdef inline bint counts_votes(Finish finish) noexcept nogil:
    return finish in (Finish.VOTES, Finish.VOTE_LABEL, Finish.VOTE_SCORES)


cdef inline bint couples(Finish finish) noexcept nogil:
    """Whether every row's margins are coupled into probabilities."""
    return finish in (
        Finish.VOTE_SCORES, Finish.COUPLED_PROBABILITY, Finish.COUPLED_LOG_PROBABILITY
    )


cdef inline bint takes_margins(Finish finish) noexcept nogil:
    return counts_votes(finish) or couples(finish)


cdef inline bint gives_posteriors(Finish finish) noexcept nogil:
    return takes_softmax(finish) or (couples(finish) and not counts_votes(finish))


cdef inline Py_ssize_t item_size(bint float32) noexcept nogil:
    return 4 if float32 else 8


cdef inline void put_real(
    void* items, Py_ssize_t index, double value, bint float32
) noexcept nogil:
    if float32:
        (<float*>items)[index] = <float>value
    else:
        (<double*>items)[index] = value


cdef inline void write_label(
    const Plan* plan, const Target* target, Py_ssize_t row, Py_ssize_t index
) noexcept nogil:
    if plan.labels == NULL:
        (<Py_ssize_t*>target.data)[row] = index
    else:
        memcpy(
            target.data + row * plan.label_size, plan.labels + index * plan.label_size,
            plan.label_size,
        )


cdef inline bint gives_scores(const Plan* plan) noexcept nogil:
    """Whether the result is the first stage's scores, as they are."""
    return plan.finish == VALUES and plan.n_stages == 1


cdef inline bint drops_classes(const Plan* plan) noexcept nogil:
    """Whether a factored distance may be left unfinished once its class has lost."""
    cdef const Stage* stage = &plan.stages[0]
    return (
        stage.form == FACTORED and plan.finish == LABEL and plan.savings.columns == 0
        and stage.curvature < 0 and stage.factors.n_groups >= FEWEST_DROPPING_GROUPS
    )


cdef inline Py_ssize_t pair_index(Py_ssize_t first, Py_ssize_t second, Py_ssize_t k) noexcept nogil:
    """Where this pair stands among (0, 1), (0, 2), ... (k - 2, k - 1)."""
    return first * (2 * k - first - 1) // 2 + second - first - 1

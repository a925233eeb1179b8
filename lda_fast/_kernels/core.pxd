# What lapack.pyx takes from core.pyx. Each function's contract is at its definition.

cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport uintptr_t
from libc.stdlib cimport calloc, malloc

# Included, not cimported, so that this module gives Python the enum `Finish`.
include "layout.pxd"
include "runtime/memory.pxi"

# ---- runtime/

# Does the items from `start` to `stop`; returns False to call off the rest.
ctypedef bint (*Task)(void* argument, Py_ssize_t start, Py_ssize_t stop) noexcept nogil

cdef struct JobRange:
    # The jobs that one thread does in turn, and their scratch, which lasts from job to job.
    Py_ssize_t start, stop
    ScratchSpace space

ctypedef Status (*JobFunction)(const void* call, Py_ssize_t job, JobRange own) noexcept nogil

cdef int threads_for(double, Py_ssize_t, bint) except -1
cdef bint share(Task, void*, Py_ssize_t, Py_ssize_t, Py_ssize_t, int) noexcept nogil
cdef object run_jobs(JobFunction, const void*, Py_ssize_t, Py_ssize_t, int, str)
cdef const Py_ssize_t* places_of(object, tuple) except? NULL

# ---- input/

cdef class Rows:
    cdef Source source
    cdef Column* columns
    cdef readonly object owner
    cdef readonly Py_ssize_t n_rows
    cdef readonly Py_ssize_t n_features
    cdef bint narrow  # float32 holds every value

cdef class StackedSource:
    # Matrices of one shape, dtype and layout, numbered in C order over the leading axes.
    cdef readonly Rows first
    cdef readonly Py_ssize_t size
    cdef object owner
    cdef int n_axes
    cdef cnp.npy_intp lengths[64]
    cdef cnp.npy_intp steps[64]
    cdef Source source_at(self, Py_ssize_t matrix) noexcept nogil

# ---- sums/

cdef struct LabelledRows:
    const Source* source        # dense
    Selection rows
    # These two are indexed by the source's rows, not by the selection's.
    const int* codes            # each in [0, n_classes), or NULL if there is one class
    const double* weights       # finite and not negative, or NULL
    Py_ssize_t n_classes

cdef struct ClassCounts:
    # Each has n_classes items; see Moments.
    double* counts
    double* typical_weights
    double* whole_rows
    Py_ssize_t* heaviest        # each class's first row of the greatest weight; any row if none
    Py_ssize_t n_counted        # rows of positive weight

cdef struct Sums:
    # The caller's arrays, named as in Moments.
    ClassCounts classes
    double* shift               # (n_classes, n_features)
    double* remainder           # the same
    bint per_class
    double* scatter                # (n_classes or 1, n_features, n_features), of zeros on entry

cdef struct Resources:
    const Kernels* float64
    const Kernels* float32
    const IntegerKernels* integers  # or NULL
    int n_threads                   # from threads_for; 1 within a task of the pool
    bint may_reorder                # whether rows can be read in any order at little cost
    # Called now and then on the calling thread with the rows done since; False stops the work.
    bint (*report)(void* listener, Py_ssize_t n_rows) noexcept nogil    # or NULL
    void* listener

cdef struct Products:
    # scatter += sign x the sum of weight x (row - shift)' (row - shift), in the upper triangle.
    # sums += the sum of weight x (row - shift), for each class.
    LabelledRows batch
    # (n_classes, n_features), or NULL for zeros. Where `value_bytes` is 1 or 2, they must be values
    # that their columns' types hold.
    const double* shifts
    bint per_class
    double sign
    double* scatter                 # (n_classes or 1, n_features, n_features)
    double* sums                    # (n_classes, n_features), or NULL

cdef struct ClassMeans:
    # As in Moments: k counts, and two (k, d) matrices that add up to the means.
    Py_ssize_t k, d
    const double* counts
    const double* shift
    const double* remainder

cdef struct ClassOffsets:
    Py_ssize_t k, d
    const double* counts        # or NULL for ones
    const double* values        # (k, d)

cdef struct Variation:
    # As `Spread` in core.pyi has them.
    double* within
    double* between
    double* magnitude
    double* movement
    double total, least, most

cdef class StackedSums:
    # The arrays of a `StackedMoments`.
    cdef object owner
    cdef Py_ssize_t size, k, d
    cdef Sums first
    cdef double* n_rows
    cdef Sums sums_at(self, Py_ssize_t model) noexcept nogil

cdef Resources resources_of(object, object) except *
cdef bint count_classes(const LabelledRows*, ClassCounts*, int) noexcept nogil
cdef Status add_products(const Products*, const Resources*) noexcept nogil
cdef Status add_offsets(double*, ClassOffsets, double, const Resources*) noexcept nogil
cdef void add_offsets_in_turn(double*, ClassOffsets, double) noexcept nogil
cdef Status sum_model(const LabelledRows*, Sums*, const Resources*) noexcept nogil
cdef void move_shifts_to_means(double*, double*, Py_ssize_t) noexcept nogil
cdef void find_centre(ClassMeans, const double*, double*, int n_threads=*) noexcept nogil
cdef void find_offsets(ClassMeans, const double*, double*, int n_threads=*) noexcept nogil
cdef void measure_variation(ClassMeans, Variation*, int n_threads=*) noexcept nogil
cdef double class_constant(double, const double*, const double*, Py_ssize_t) noexcept nogil

# ---- solve/

cdef enum Rule:
    GIVEN, OAS, AUTO, IF_NEEDED

cdef struct Choice:
    # Of an amount of shrinkage, or of a temperature.
    Rule rule
    double value                # if it is GIVEN

cdef enum Estimate:
    POOLED, MLE, TOTAL
    N_ESTIMATES

cdef struct RowCounts:
    # What the rows of k classes count for. A class of weight 0 takes no part.
    Py_ssize_t k
    const double* weights  # each class's total
    double* rows  # each class's effective rows
    double total  # of the weights
    double n  # the total of the effective rows
    double freedom
    double divisors[<int>N_ESTIMATES]
    bint spread  # whether any class has more than one row to show its spread

cdef struct Units:
    # What to multiply each feature by; see `units_of` in core.pyi.
    double* scale
    double* whitening


cdef inline double smallest_variance() noexcept nogil:
    """In standardised units: a direction with no more than this needs a closer look."""
    return 1e-8


cdef inline double agreement() noexcept nogil:
    """Class means that differ by no more than this many deviations agree."""
    return 1e-4


cdef int read_counts(object, RowCounts*) except -1
cdef Choice read_choice(object) except *
cdef void complete_counts(RowCounts*, const double*, const double*) noexcept nogil
cdef void measure_units(
    ClassMeans, const Variation*, const RowCounts*, bint, Units, double*, double*
) noexcept nogil
cdef void share_one_unit(Py_ssize_t, Units, const double*, Units) noexcept nogil
cdef Choice settled(Choice, double, double) noexcept nogil
cdef Choice settled_temperature(Choice, double) noexcept nogil
cdef void temper_priors(const RowCounts*, const double*, double, double*) noexcept nogil
cpdef double ridge_for(double amount, double trace, double p) noexcept nogil

# ---- many/

cpdef enum Metric:
    ACCURACY, BALANCED_ACCURACY, F1_MACRO, COHEN_KAPPA  # of labels
    ROC_AUC                                             # of a margin
    ROC_AUC_OVR, NEG_LOG_LOSS                           # of probabilities

cdef struct Tested:
    # Some test rows. Labels are numbered from 0, and the model's k classes come first.
    Py_ssize_t n_rows, k, n_labels
    const int* codes
    const double* weights
    # For each row, as the metric needs: the predicted class as Py_ssize_t, a margin that favours
    # class 1, or k probabilities.
    const void* results
    bint float32                # whether a user would get those probabilities as float32

cdef struct Linear:
    # The caller's arrays: class c scores (x - centre) . weights[c] + bias[c].
    double* centre              # (d,); anything finite in a feature without weight
    double* weights             # (k, d)
    double* bias                # (k,); minus infinity for a class that is left out
    double* shrinkage           # one value each, of what went into those
    double* temperature

cdef class StackedLinear:
    # The arrays of a `StackedSolution`.
    cdef object owner
    cdef Py_ssize_t size, k, d
    cdef Linear first
    cdef Linear model_at(self, Py_ssize_t model) noexcept nogil

cdef class ModelScorer:
    cdef object owner
    cdef Plan plan              # but for its centre, weights and bias, which each model brings
    cdef const Kernels* kernels
    cdef Py_ssize_t k, d, row_bytes, scratch_size
    cdef bint relative, float32
    cdef readonly Py_ssize_t width      # items in a row of the result
    cdef readonly double row_seconds    # roughly
    cdef Status score(self, Linear, const Source*, Selection, void*, ScratchSpace) noexcept nogil

cdef bint keeps_digits(double, double) noexcept nogil
cdef bint keeps_variances(const double*, const double*, Py_ssize_t) noexcept nogil
cdef double measure_score(Metric, const Tested*, double*) noexcept nogil

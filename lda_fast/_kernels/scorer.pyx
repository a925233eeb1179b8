"""Runs one recipe over rows, in the precision that suits their dtype."""

cimport numpy as cnp
from cpython.ref cimport Py_INCREF

from lda_fast._kernels.arrays cimport kernels_of
from lda_fast._kernels.crew cimport muster
from lda_fast._kernels.layout cimport *
from lda_fast._kernels.plan cimport PackedPlan, Recipe
from lda_fast._kernels.rows cimport Rows, describe, is_narrow
from lda_fast._kernels.split cimport Call, run_call

cnp.import_array()

cdef extern from "numpy/arrayobject.h":
    # Unlike Cython's own declaration, this one shows that the call takes over `dtype`'s reference.
    object empty_taking_dtype "PyArray_Empty" (int, cnp.npy_intp*, cnp.dtype, int)

# Getting the GIL back can take milliseconds in a busy host, so the shortest calls keep it.
cdef double HOLD_GIL_SECONDS = 30e-6
# No call of the kernel is longer, so that Ctrl-C and progress are seen.
cdef double LONGEST_SECONDS = 0.03
# A result of more values may not fit in memory, which is for the full path to check.
cdef double MOST_QUICK_VALUES = 1 << 23
# A service's requests. They wake no thread unless the model is very large, and a lone row never.
cdef Py_ssize_t SMALL_BATCH_ROWS = 32
# Scoring across prefetches no rows, which costs time on more input values than this.
cdef double CACHED_VALUES = 1 << 17
# Rough prices on one core.
cdef double OPERATION_SECONDS = 0.14e-9  # on a vector
cdef double BYTE_SECONDS = 0.01e-9


cdef class Scorer:
    cdef readonly Recipe recipe
    cdef readonly object complete
    cdef object table64, table32
    cdef list plans
    cdef const Kernels* kernels[2]
    cdef Py_ssize_t default_threads
    cdef double row_operations

    def __cinit__(self, Recipe recipe not None, tables, Py_ssize_t default_threads, complete=None):
        self.recipe, self.complete, self.default_threads = recipe, complete, default_threads
        self.table64, self.table32 = tables
        self.kernels[0], self.kernels[1] = kernels_of(self.table64), kernels_of(self.table32)
        self.plans = [None] * 12
        # Packing a row and multiplying, the further stages, and using the scores.
        cdef double columns = recipe.n_columns, outputs = recipe.n_outputs
        self.row_operations = 40 + recipe.n_features * (columns + 4)
        if recipe.centres is not None:
            self.row_operations += 2 * columns * outputs
        if recipe.costs is not None:
            self.row_operations += outputs * (outputs + 30)
        self.row_operations += max(columns, outputs) * (
            60 if recipe.finish >= COUPLED_PROBABILITY
            else 40 if PROBABILITY <= recipe.finish <= LOG_PROBABILITY
            else 12 if recipe.finish == VALUES else 6
        )

    cdef double price(self, const Kernels* kernels, const Source* source, double n_rows) noexcept:
        cdef double d = self.recipe.n_features, weights = d * self.recipe.n_columns
        cdef double row_seconds = self.row_operations / kernels.lanes * OPERATION_SECONDS
        if source.layout == SPARSE:
            d = 4 + <double>source.row_starts[source.n_rows] / max(source.n_rows, 1)
            return n_rows * row_seconds * min(4 * d / source.n_features, 1)
        if source.layout == SPACED:
            row_seconds += d * OPERATION_SECONDS
        return n_rows * row_seconds + (n_rows * d + weights) * kernels.real_size * BYTE_SECONDS

    cdef bint is_dotted(self, const Kernels* kernels) noexcept:
        """This changes the order of the sums, so it must not depend on the rows."""
        cdef Recipe recipe = self.recipe
        cdef Py_ssize_t columns = recipe.n_columns - recipe.relative
        return (
            columns <= DOTTED_COLUMNS and recipe.curvature == 0 and recipe.guess is None
            and kernels.lanes > 1 and recipe.n_features >= kernels.lanes * (columns + 1)
        )

    cdef bint goes_across(self, const Kernels* kernels, const Source* source) noexcept:
        """Whether lanes should run over columns, not rows. The results are the same."""
        cdef Recipe recipe = self.recipe
        cdef Py_ssize_t lanes = kernels.lanes, tile = kernels.tile_rows, n_rows = source.n_rows
        if recipe.curvature != 0 and recipe.centres is None:
            return False
        if n_rows == 1:
            return True
        # Prices in multiply-adds, with each way's padding, packing and transposing.
        cdef double d = recipe.n_features, columns = recipe.n_columns - recipe.relative
        cdef double padded = (recipe.n_columns - recipe.relative + lanes - 1) // lanes * lanes
        cdef bint direct = recipe.finish == VALUES and recipe.centres is None
        cdef double tiled = (n_rows + tile - 1) // tile * tile * (
            d * (columns + 6) + 5 * columns * direct
        )
        # Across, few columns make a small register tile, which waits on its loads.
        cdef double multiplying = 1.08 * padded + 0.6 * lanes
        cdef double reading = 3 if n_rows * d < CACHED_VALUES else 16
        if source.layout == BY_COLUMN:
            reading += 9
        cdef double across = n_rows * (
            60 + d * (multiplying + reading) + padded * (3 if direct else 8)
        )
        return across < tiled

    cdef PackedPlan plan_for(self, const Source* source, bint narrow):
        """Each is packed on first use."""
        cdef bint single = narrow and self.recipe.suits_float32(), sparse = source.layout == SPARSE
        cdef Form form = TILED
        if not sparse and self.is_dotted(self.kernels[single]):
            form = DOTTED
        elif sparse or self.goes_across(self.kernels[single], source):
            form = ACROSS
        cdef int slot = 4 * form + 2 * sparse + single
        if self.plans[slot] is None:
            table = self.table32 if single else self.table64
            self.plans[slot] = PackedPlan(self.recipe, table, not sparse, form)
        return self.plans[slot]

    def most_rows(self, Rows rows not None, Py_ssize_t n_threads):
        cdef PackedPlan packed = self.plan_for(&rows.source, rows.narrow)
        cdef double seconds = self.price(packed.kernels, &rows.source, rows.n_rows)
        cdef double count = rows.n_rows * LONGEST_SECONDS * n_threads / max(seconds, 1e-9)
        return max(int(count), packed.kernels.tile_rows)

    cpdef cnp.ndarray allocate(self, Py_ssize_t n_rows, bint single):
        cdef cnp.npy_intp shape[2]
        cdef cnp.dtype dtype
        shape[0], shape[1] = n_rows, self.recipe.n_outputs
        if self.recipe.labels is None:
            return cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT32 if single else cnp.NPY_FLOAT64, 0)
        dtype = (<cnp.ndarray>self.recipe.labels).descr
        Py_INCREF(dtype)
        return empty_taking_dtype(1, shape, dtype, 0)

    cdef bint score(
        self, PackedPlan packed, const Source* source, Selection rows, cnp.ndarray out,
        Py_ssize_t most_threads,
    ) except -1:
        cdef Py_ssize_t size = cnp.PyArray_ITEMSIZE(out)
        cdef Target target = Target(out.data, size * self.recipe.n_outputs, size == 4)
        cdef Call call = Call(packed.kernels, &packed.plan, source, rows, target, DONE)
        cdef double seconds = self.price(packed.kernels, source, rows.count)
        cdef int n_threads = 1 if rows.count == 1 else muster(
            seconds, most_threads, rows.count > SMALL_BATCH_ROWS
        )
        cdef Status status
        if seconds < HOLD_GIL_SECONDS:
            status = run_call(call, seconds, n_threads)
        else:
            with nogil:
                status = run_call(call, seconds, n_threads)
        if status == NO_MEMORY:
            raise MemoryError("no memory is left for the scoring kernel's scratch space")
        return status == DONE

    def run(
        self, Rows rows not None, Py_ssize_t start, Py_ssize_t stop, cnp.ndarray out not None,
        Py_ssize_t n_threads,
    ):
        cdef cnp.ndarray model = self.allocate(0, cnp.PyArray_TYPE(out) == cnp.NPY_FLOAT32)
        if not (
            0 <= start <= stop <= rows.n_rows == len(out)
            and rows.n_features == self.recipe.n_features and cnp.PyArray_ISCARRAY(out)
            and out.dtype == model.dtype and (<object>out).shape[1:] == (<object>model).shape[1:]
        ):
            raise ValueError("the rows, the range and the result do not fit together")
        cdef PackedPlan packed = self.plan_for(&rows.source, rows.narrow)
        return self.score(packed, &rows.source, Selection(NULL, start, stop - start), out, n_threads)

    def quick(self, X, n_threads=None, single=None):
        cdef Source source
        if not (cnp.PyArray_CheckExact(X) and describe(&source, <cnp.ndarray>X)):
            return None
        cdef bint narrow = is_narrow(source.kind)
        cdef Py_ssize_t n_rows = source.n_rows, most_threads = self.default_threads
        if n_threads is not None:
            if type(n_threads) is not int or not 0 < n_threads < 1 << 20:
                return None
            most_threads = n_threads
        if source.n_features != self.recipe.n_features or n_rows == 0:
            return None
        cdef PackedPlan packed = self.plan_for(&source, narrow)
        if n_rows > 1 and (
            self.price(packed.kernels, &source, n_rows) > LONGEST_SECONDS
            or <double>n_rows * self.recipe.n_outputs > MOST_QUICK_VALUES
        ):
            return None
        out = self.allocate(n_rows, source.kind == FLOAT32 if single is None else narrow and single)
        if not self.score(packed, &source, Selection(NULL, 0, n_rows), out, most_threads):
            return None
        return out if self.complete is None else self.complete(out)

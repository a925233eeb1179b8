# Runs one recipe over rows, in the precision that suits their dtype.

cdef extern from "numpy/arrayobject.h":
    # Unlike Cython's own declaration, this one shows that the call takes over `dtype`'s reference.
    object empty_taking_dtype "PyArray_Empty" (int, cnp.npy_intp*, cnp.dtype, int)


cdef class LazyScreen:
    """Makes a recipe's screen once enough rows have been asked for to pay for it."""

    cdef object make            # None once it has been called
    cdef Screen made
    cdef Py_ssize_t n_scored

    def __cinit__(self, make):
        self.make = make

    cdef Screen for_rows(self, const Source* source, Selection rows, Py_ssize_t n_threads):
        cdef Py_ssize_t enough = ROWS_BEFORE_SCREENING if self.n_scored else ROWS_THAT_REPAY
        if self.make is not None and rows.start == 0 and (
            self.n_scored + source.n_rows >= enough * source.n_features
        ):
            # Other threads score in full meanwhile.
            with cython.critical_section(self):
                make, self.make = self.make, None
            if make is not None:
                self.made = make(n_threads)
        self.n_scored += rows.count
        return self.made


cdef class Scorer:
    cdef LazyScreen screen
    cdef readonly Recipe recipe
    cdef readonly object complete
    cdef object table64, table32
    cdef dict plans
    cdef const Kernels* kernels[2]
    cdef Py_ssize_t default_threads, n_top
    cdef readonly Py_ssize_t width

    def __cinit__(
        self, Recipe recipe not None, tables, Py_ssize_t default_threads, complete=None,
        make_screen=None,
    ):
        if make_screen is not None:
            self.screen = LazyScreen(make_screen)
        self.recipe, self.complete, self.default_threads = recipe, complete, default_threads
        self.table64, self.table32 = tables
        self.kernels[0], self.kernels[1] = kernels_of(self.table64), kernels_of(self.table32)
        self.plans = {}
        self.n_top, self.width = 1, 2 if recipe.finish == TOP else recipe.n_outputs

    def keeping(self, Py_ssize_t n_top):
        if not (self.recipe.finish == TOP and 0 < n_top <= self.recipe.n_outputs):
            raise ValueError(f"this recipe cannot keep its best {n_top} scores")
        tables = self.table64, self.table32
        cdef Scorer other = Scorer(self.recipe, tables, self.default_threads)
        other.plans, other.n_top, other.width = self.plans, n_top, 2 * n_top
        other.screen = self.screen
        return other

    cdef PackedPlan plan_for(self, const Source* source, bint narrow):
        """Each is packed on first use."""
        cdef bint float32 = narrow and self.recipe.suits_float32(), sparse = source.layout == SPARSE
        cdef Form form = form_for(self.recipe, self.kernels[float32], source)
        if sparse and form == FACTORED:
            raise ValueError("factored distances need dense rows")
        cdef int slot = 4 * form + 2 * sparse + float32
        packed = self.plans.get(slot)
        if packed is None:
            table = self.table32 if float32 else self.table64
            # The first one stays: without the GIL, replacing it could free it under a reader.
            packed = self.plans.setdefault(slot, PackedPlan(self.recipe, table, not sparse, form))
        return packed

    def most_rows(self, Rows rows not None, Py_ssize_t n_threads):
        cdef PackedPlan packed = self.plan_for(&rows.source, rows.narrow)
        cdef Py_ssize_t n_rows = max(rows.n_rows, 1)
        cdef double seconds = scoring_seconds(self.recipe, packed.kernels, &rows.source, n_rows)
        seconds /= max(min(n_threads, self.default_threads, MOST_COUNTED_THREADS), 1)
        return max(int(n_rows * LONGEST_CALL_SECONDS / seconds), packed.kernels.tile_rows)

    cpdef cnp.ndarray allocate(self, Py_ssize_t n_rows, bint float32):
        cdef cnp.npy_intp shape[2]
        cdef cnp.dtype dtype
        shape[0], shape[1] = n_rows, self.width
        if self.recipe.labels is None:
            return cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT32 if float32 else cnp.NPY_FLOAT64, 0)
        dtype = (<cnp.ndarray>self.recipe.labels).descr
        Py_INCREF(dtype)
        return empty_taking_dtype(1, shape, dtype, 0)

    cdef bint score(
        self, PackedPlan packed, const Source* source, Selection rows, cnp.ndarray out,
        Py_ssize_t most_threads,
    ) except -1:
        cdef Py_ssize_t size = cnp.PyArray_ITEMSIZE(out)
        cdef Target target = Target(out.data, size * self.width, size == 4)
        cdef Plan plan = packed.plan
        plan.n_top = self.n_top
        cdef ScoringCall call = ScoringCall(
            packed.kernels, &plan, source, rows, target, DONE, Screening(NULL, NULL)
        )
        cdef Screen screen = None
        cdef PackedPlan whitening
        if self.screen is not None and is_worth_screening(
            source, rows.count, plan.n_outputs, plan.n_top
        ):
            screen = self.screen.for_rows(source, rows, most_threads)
        if screen is not None:
            whitening = screen.whitening_for(
                self.table32 if packed.kernels.real_size == 4 else self.table64
            )
            call.screening = Screening(&screen.model, &whitening.plan)
        cdef double seconds = scoring_seconds(self.recipe, packed.kernels, source, rows.count)
        cdef int n_threads = 1 if rows.count == 1 else threads_for(
            seconds, most_threads, rows.count > SMALL_BATCH_ROWS
        )
        cdef Status status
        if seconds < HOLD_GIL_SECONDS:
            status = run_call(call, seconds, n_threads)
        else:
            with nogil:
                status = run_call(call, seconds, n_threads)
        check_memory(status != NO_MEMORY, "the scoring kernel")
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
        cdef Selection chosen = Selection(NULL, start, stop - start)
        return start == stop or self.score(packed, &rows.source, chosen, out, n_threads)

    def quick(self, X, n_threads=None, float32=None):
        cdef Source source
        if not (cnp.PyArray_CheckExact(X) and describe_matrix(&source, <cnp.ndarray>X)):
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
            scoring_seconds(self.recipe, packed.kernels, &source, n_rows) > LONGEST_CALL_SECONDS
            or <double>n_rows * max(self.width, packed.plan.label_size // 8) > MOST_QUICK_VALUES
        ):
            return None
        float32 = source.kind == FLOAT32 if float32 is None else narrow and float32
        out = self.allocate(n_rows, float32)
        if not self.score(packed, &source, Selection(NULL, 0, n_rows), out, most_threads):
            return None
        return out if self.complete is None else self.complete(out)


# ---- Rough prices of scoring: how long a call takes, and which loop is the quickest for it.


cdef double factor_weights(Recipe recipe) noexcept:
    """If they are triangles, with their padding."""
    if recipe.factors is None:
        return 0
    return recipe.n_columns * (recipe.n_features + 8.0) ** 2 / 2


cdef double row_operations(Recipe recipe) noexcept:
    """Packing a row and multiplying, the further stages, and using the scores.

    Only tiles pay for packing in full.
    """
    cdef double columns = recipe.n_columns, outputs = recipe.n_outputs
    cdef double operations = 40 + recipe.n_features * (columns + PACKING_COST / 2.0)
    operations += factor_weights(recipe)
    if recipe.centres is not None:
        operations += 2 * columns * outputs
    if recipe.costs is not None:
        operations += outputs * (outputs + 30)
    return operations + max(columns, outputs) * (
        60 if couples(recipe.finish)
        else 40 if takes_softmax(recipe.finish)
        else 12 if recipe.finish in (VALUES, TOP) else 6
    )


cdef double scoring_seconds(
    Recipe recipe, const Kernels* kernels, const Source* source, double n_rows
) noexcept:
    cdef double d = recipe.n_features, weights = d * recipe.n_columns + factor_weights(recipe)
    cdef double row_seconds = row_operations(recipe) / kernels.lanes * OPERATION_SECONDS
    if source.layout == SPARSE:
        d = 4 + <double>source.row_starts[source.n_rows] / max(source.n_rows, 1)
        return n_rows * row_seconds * min(4 * d / source.n_features, 1)
    if source.layout == SPACED:
        row_seconds += d * OPERATION_SECONDS
    return n_rows * row_seconds + (n_rows * d + weights) * kernels.real_size * BYTE_SECONDS


cdef bint is_dotted(Recipe recipe, const Kernels* kernels) noexcept:
    """This changes the order of the sums, so it must not depend on the rows."""
    cdef Py_ssize_t columns = recipe.n_columns - recipe.relative
    return (
        columns <= DOTTED_COLUMNS and recipe.curvature == 0 and recipe.guess is None
        and kernels.lanes > 1 and recipe.n_features >= kernels.lanes * (columns + 1)
    )


cdef bint goes_across(Recipe recipe, const Kernels* kernels, const Source* source) noexcept:
    """Whether lanes should run over columns, not rows. The results are the same."""
    cdef Py_ssize_t lanes = kernels.lanes, tile = kernels.tile_rows, n_rows = source.n_rows
    if recipe.curvature != 0 and recipe.centres is None:
        return False
    if n_rows == 1:
        return True
    # In multiply-adds, with each way's padding, packing and transposing.
    cdef double d = recipe.n_features, columns = recipe.n_columns - recipe.relative
    cdef double n_padded = (recipe.n_columns - recipe.relative + lanes - 1) // lanes * lanes
    cdef bint direct = recipe.finish == VALUES and recipe.centres is None
    cdef double tiled = (n_rows + tile - 1) // tile * tile * (
        d * (columns + PACKING_COST) + 5 * columns * direct
    )
    # Across, few columns make a small register tile, which waits on its loads.
    cdef double multiplying = 1.08 * n_padded + 0.6 * lanes
    cdef double reading = 3 if n_rows * d < CACHED_VALUES else 16
    if source.layout == BY_COLUMN:
        reading += 9
    return n_rows * (60 + d * (multiplying + reading) + n_padded * (3 if direct else 8)) < tiled


cdef Form form_for(Recipe recipe, const Kernels* kernels, const Source* source) noexcept:
    if recipe.factors is not None:
        return FACTORED
    if source.layout == SPARSE:
        return ACROSS
    if is_dotted(recipe, kernels):
        return DOTTED
    return ACROSS if goes_across(recipe, kernels, source) else TILED

# The way from Python to the loops behind a scatter, and checks of the values' range.


cdef class Workers:
    """The kernels and threads for one sum, and the function that hears of its progress."""

    cdef Resources resources
    cdef object report, error
    cdef Py_ssize_t most_threads

    def __cinit__(self, tables, integer_table, Py_ssize_t most_threads, bint may_reorder, report):
        self.resources = resources_of(tables, integer_table)
        self.resources.may_reorder, self.most_threads = may_reorder, most_threads
        self.resources.report, self.resources.listener, self.report = pass_on, <void*>self, report

    cdef int start(self, double seconds) except -1:
        self.resources.n_threads = threads_for(seconds, self.most_threads, False)
        return 0

    cdef int finish(self, Status status) except -1:
        check_memory(status != NO_MEMORY, "the scatter kernel")
        if status == INTERRUPTED:
            try:
                raise self.error
            finally:
                self.error = None  # or the traceback's cycle would keep the input alive
        return 0


cdef bint pass_on(void* listener, Py_ssize_t n_rows) noexcept with gil:
    cdef Workers workers = <Workers>listener
    try:
        workers.report(n_rows)
    except BaseException as error:
        workers.error = error
        return False
    return True


cdef class Batch:
    """Rows with their classes and weights."""

    cdef readonly Rows rows
    cdef readonly object counts, typical_weights, whole_rows
    cdef object codes, weights, chosen, heaviest
    cdef LabelledRows labelled
    cdef Sums sums

    def __cinit__(self, Rows rows not None, codes, Py_ssize_t n_classes, weights, chosen=None):
        if rows.source.layout == SPARSE or n_classes < 1 or rows.n_rows < 1 or rows.n_features < 1:
            raise ValueError("a batch needs dense rows and a class")
        cdef const int* code_of = <int*>items_of(codes, cnp.NPY_INT, rows.n_rows)
        cdef unsigned int highest = 0 if code_of != NULL or n_classes == 1 else n_classes
        cdef Py_ssize_t row
        for row in range(0 if code_of == NULL else rows.n_rows):
            highest = max(highest, <unsigned int>code_of[row])
        if highest >= n_classes:
            raise IndexError(highest)
        self.rows, self.codes, self.weights, self.chosen = rows, codes, weights, chosen
        self.labelled = LabelledRows(
            &rows.source, selection_of(chosen, rows.n_rows), code_of,
            doubles_of(weights, rows.n_rows), n_classes,
        )
        self.counts, self.heaviest = zeros(n_classes), zeros_of(n_classes, cnp.NPY_INTP)
        self.typical_weights, self.whole_rows = zeros(n_classes), zeros(n_classes)
        self.sums.classes = ClassCounts(
            doubles_of(self.counts, n_classes), doubles_of(self.typical_weights, n_classes),
            doubles_of(self.whole_rows, n_classes),
            <Py_ssize_t*>items_of(self.heaviest, cnp.NPY_INTP, n_classes), 0,
        )

    @property
    def n_counted(self):
        return self.sums.classes.n_counted

    cdef tuple new_means(self):
        cdef Py_ssize_t k = self.labelled.n_classes, d = self.rows.n_features
        shift, remainder = zero_matrix(k, d), zero_matrix(k, d)
        self.sums.shift = doubles_of(shift, k * d)
        self.sums.remainder = doubles_of(remainder, k * d)
        return shift, remainder

    def sum(self, scatter, bint per_class, Workers workers not None):
        cdef Py_ssize_t k = self.labelled.n_classes, d = self.rows.n_features
        means = self.new_means()
        self.sums.per_class = per_class
        self.sums.scatter = doubles_of(scatter, (k if per_class else 1) * d * d)
        workers.start(summing_seconds(&self.labelled, &workers.resources))
        with nogil:
            status = sum_batch(&self.labelled, &self.sums, &workers.resources)
        workers.finish(status)
        return means

    def count_pieces(self, bint per_class, Workers workers not None):
        cdef Pieces pieces
        cdef Cutting cutting = Cutting(
            per_class, workers.resources.may_reorder,
            speed_of(&self.labelled, workers.resources.integers), workers.most_threads,
        )
        cdef bint done = cut_pieces(&self.labelled, cutting, &pieces)
        release_pieces(&pieces)
        workers.finish(DONE if done else NO_MEMORY)
        return pieces.n_spans * pieces.n_squares

    def factor(self, Workers workers not None):
        if self.codes is None:
            raise ValueError("this batch has no classes")
        cdef Py_ssize_t n_rows = self.labelled.rows.count, d = self.rows.n_features
        means = self.new_means()
        factor, owners = np.empty((n_rows, d)), np.empty(n_rows, np.intp)
        cdef double* items = doubles_of(factor, n_rows * d)
        cdef Py_ssize_t* places = <Py_ssize_t*>items_of(owners, cnp.NPY_INTP, n_rows)
        workers.start(CENTRING_SECONDS * n_rows * d)
        with nogil:
            status = factor_batch(&self.labelled, &self.sums, items, places, &workers.resources)
        workers.finish(status)
        workers.report(n_rows)
        if self.n_counted < n_rows:
            factor, owners = factor[:self.n_counted].copy(), owners[:self.n_counted].copy()
        return *means, factor, owners

    def add_outer_products(self, scatter, Workers workers not None):
        cdef double* items = doubles_of(scatter, self.rows.n_features * self.rows.n_features)
        cdef Products products = Products(self.labelled, NULL, False, 1, items, NULL)
        workers.start(summing_seconds(&self.labelled, &workers.resources))
        with nogil:
            status = add_products(&products, &workers.resources)
        workers.finish(status)


cdef Sums read_classes(object moments, Py_ssize_t k, Py_ssize_t d) except *:
    """The counts and means of this many classes, without their scatter."""
    return Sums(
        ClassCounts(
            doubles_of(moments.counts, k), doubles_of(moments.typical_weights, k),
            doubles_of(moments.whole_rows, k), NULL, 0,
        ),
        doubles_of(moments.shift, k * d), doubles_of(moments.remainder, k * d), False, NULL,
    )


cdef class StackedSums:
    def __cinit__(self, moments):
        self.owner = moments
        self.size, self.k, self.d = moments.shift.shape
        self.n_rows = doubles_of(moments.n_rows, self.size)
        self.first = read_classes(moments, self.size * self.k, self.d)
        self.first.scatter = doubles_of(moments.scatter, self.size * self.d * self.d)

    cdef Sums sums_at(self, Py_ssize_t model) noexcept nogil:
        """With no room for `heaviest`."""
        cdef Sums sums = self.first
        sums.classes.counts += model * self.k
        sums.classes.typical_weights += model * self.k
        sums.classes.whole_rows += model * self.k
        sums.shift += model * self.k * self.d
        sums.remainder += model * self.k * self.d
        sums.scatter += model * self.d * self.d
        return sums


def fill_lower_triangles(cnp.ndarray matrices not None):
    cdef Py_ssize_t d = (<object>matrices).shape[matrices.ndim - 1]
    cdef Py_ssize_t count = cnp.PyArray_SIZE(matrices) // max(d * d, 1)
    cdef double* matrix = doubles_of(matrices, count * d * d)
    cdef Py_ssize_t band, row, column
    with nogil:
        for _ in range(count):
            # Eight rows at a time, so that each cache line above the diagonal is read once.
            for band in range(0, d, 8):
                for column in range(min(band + 8, d)):
                    for row in range(max(band, column + 1), min(band + 8, d)):
                        matrix[row * d + column] = matrix[column * d + row]
            matrix += d * d


ctypedef fused floating:
    float
    double


cdef bint all_moderate(
    const floating* items, Py_ssize_t size, floating smallest, floating largest
) noexcept nogil:
    cdef Py_ssize_t index
    cdef floating magnitude, moderate = 1
    for index in range(size):
        magnitude = abs(items[index])
        moderate = moderate if (
            (magnitude < largest) & ((magnitude > smallest) | (magnitude == 0))
        ) else 0
    return moderate == 1


def is_moderate(cnp.ndarray values not None, double smallest, double largest):
    cdef Py_ssize_t size = cnp.PyArray_SIZE(values)
    if cnp.PyArray_TYPE(values) == cnp.NPY_FLOAT32:
        return all_moderate[float](
            <float*>items_of(values, cnp.NPY_FLOAT32, size), size,
            smallest if smallest > FLT_MIN else 0, largest if largest < FLT_MAX else INFINITY,
        )
    if cnp.PyArray_ISINTEGER(values) or cnp.PyArray_ISBOOL(values):
        return True
    return all_moderate[double](doubles_of(values, size), size, smallest, largest)

# Checked descriptions of input rows, one matrix or a stack of them, which keep their memory alive.


cdef bint is_short_and_tidy(cnp.ndarray flags) noexcept:
    """A true boolean may be any byte but 0. Long arrays are left to `_input`, which mends them."""
    cdef Py_ssize_t index, size = cnp.PyArray_SIZE(flags)
    cdef const unsigned char* stored = <const unsigned char*>flags.data
    cdef unsigned char bits = 0
    if size > MOST_SCANNED_BYTES or not cnp.PyArray_ISONESEGMENT(flags):
        return False
    for index in range(size):
        bits |= stored[index]
    return bits <= 1


cdef int kind_of(cnp.ndarray array) noexcept:
    """The array's Kind, or -1 if the kernels cannot read it."""
    cdef int number = cnp.PyArray_TYPE(array)
    cdef Py_ssize_t size = cnp.PyArray_ITEMSIZE(array)
    if not cnp.PyArray_ISNOTSWAPPED(array):
        return -1
    if number == cnp.NPY_FLOAT64:
        return FLOAT64
    if number == cnp.NPY_FLOAT32:
        return FLOAT32
    if number == cnp.NPY_BOOL:
        return UINT8 if is_short_and_tidy(array) else -1
    if cnp.PyTypeNum_ISSIGNED(number):
        return INT8 if size == 1 else INT16 if size == 2 else INT32 if size == 4 else INT64
    if cnp.PyTypeNum_ISUNSIGNED(number):
        return UINT8 if size == 1 else UINT16 if size == 2 else UINT32 if size == 4 else UINT64
    return -1


cdef bint is_narrow(int kind) noexcept:
    """Whether float32 holds every value of this kind."""
    return kind == FLOAT32 or kind >= INT16


cdef bint describe_matrix(Source* source, cnp.ndarray array) noexcept:
    """Fill in `source`, if this is a matrix that the kernels can read."""
    cdef int kind = kind_of(array)
    if kind < 0 or array.ndim != 2:
        return False
    cdef Py_ssize_t size = cnp.PyArray_ITEMSIZE(array)
    source.n_rows, source.n_features = array.shape[0], array.shape[1]
    source.row_step, source.feature_step = array.strides[0], array.strides[1]
    source.layout = (
        BY_ROW if source.feature_step == size else BY_COLUMN if source.row_step == size else SPACED
    )
    source.data, source.kind, source.columns = array.data, <Kind>kind, NULL
    source.uniform = True
    source.end = (
        source.data + size + max((source.n_rows - 1) * source.row_step, 0)
        + max((source.n_features - 1) * source.feature_step, 0)
    )
    return True


def is_readable(cnp.ndarray array not None):
    """Whether the kernels read this array as it is."""
    return kind_of(array) >= 0


cdef class Rows:
    def __dealloc__(self):
        PyMem_Free(self.columns)

    @staticmethod
    def of_matrix(cnp.ndarray array not None):
        cdef Rows rows = Rows.__new__(Rows)
        if not describe_matrix(&rows.source, array):
            raise TypeError(f"the kernels cannot read {array.ndim}-D {array.dtype}")
        rows.narrow = is_narrow(rows.source.kind)
        return adopt(rows, array)

    @staticmethod
    def of_columns(tuple arrays not None):
        cdef Rows rows = Rows.__new__(Rows)
        cdef cnp.ndarray array
        cdef Py_ssize_t feature, n_rows = len(arrays[0])
        cdef int kind
        rows.columns = <Column*>PyMem_Malloc(len(arrays) * sizeof(Column))
        if rows.columns == NULL:
            raise MemoryError
        rows.narrow = rows.source.uniform = True
        for feature, array in enumerate(arrays):
            kind = kind_of(array)
            if kind < 0 or array.ndim != 1 or array.shape[0] != n_rows:
                raise TypeError(f"the kernels cannot read column {feature}")
            rows.columns[feature] = Column(array.data, array.strides[0], <Kind>kind)
            rows.source.uniform &= (
                <Kind>kind == rows.columns[0].kind and cnp.PyArray_IS_C_CONTIGUOUS(array)
            )
            rows.source.kind = <Kind>kind
            rows.narrow &= is_narrow(kind)
        rows.source.layout, rows.source.columns = BY_COLUMN, rows.columns
        rows.source.n_rows, rows.source.n_features = n_rows, len(arrays)
        return adopt(rows, arrays)

    @staticmethod
    def of_sparse(row_starts, features, values, Py_ssize_t n_features):
        """The caller has checked that the indices lie inside the matrix."""
        cdef Rows rows = Rows.__new__(Rows)
        cdef Py_ssize_t n_rows = len(row_starts) - 1, n_entries = len(values)
        cdef Py_ssize_t* starts = <Py_ssize_t*>items_of(row_starts, cnp.NPY_INTP, n_rows + 1)
        cdef int* stored = <int*>items_of(features, cnp.NPY_INT, n_entries)
        rows.source.layout, rows.source.data = SPARSE, <char*>doubles_of(values, n_entries)
        rows.source.row_starts, rows.source.stored_features = starts, stored
        rows.source.n_rows, rows.source.n_features = n_rows, n_features
        return adopt(rows, (row_starts, features, values))

    def copy(self):
        """A new C-ordered matrix of dense rows, in a dtype that holds them as float64 would."""
        return (self.owner if self.columns == NULL else np.array(self.owner).T).copy()

    def take(self, index):
        """A new C-ordered float64 matrix of some dense rows."""
        if self.columns == NULL:
            part = self.owner[index]
            return part.astype(np.float64, order="C", copy=isinstance(index, slice))
        return np.ascontiguousarray(np.array([each[index] for each in self.owner], np.float64).T)


cdef Rows adopt(Rows rows, object owner):
    rows.owner, rows.n_rows, rows.n_features = owner, rows.source.n_rows, rows.source.n_features
    return rows


cdef class StackedSource:
    def __cinit__(self, matrices not None):
        self.owner, self.size = matrices, 1
        if isinstance(matrices, Rows):
            self.first = matrices
            return
        self.n_axes = (<cnp.ndarray?>matrices).ndim - 2
        self.first = Rows.of_matrix(matrices[(0,) * self.n_axes])
        for axis in range(self.n_axes):
            self.lengths[axis], self.steps[axis] = matrices.shape[axis], matrices.strides[axis]
            self.size *= self.lengths[axis]

    def copy(self):
        return StackedSource(self.owner.copy())

    @property
    def is_scattered(self):
        return self.first.source.layout == SPACED

    cdef Source source_at(self, Py_ssize_t matrix) noexcept nogil:
        cdef Source source = self.first.source
        cdef Py_ssize_t offset
        cdef int axis
        for axis in range(self.n_axes - 1, -1, -1):
            offset = matrix % self.lengths[axis] * self.steps[axis]
            source.data, source.end = source.data + offset, source.end + offset
            matrix //= self.lengths[axis]
        return source


cdef Selection selection_of(object chosen, Py_ssize_t n_rows) except *:
    """The rows with these numbers, whose array must outlive the result; for None, all rows."""
    if chosen is None:
        return Selection(NULL, 0, n_rows)
    cdef Py_ssize_t at, count = len(chosen)
    cdef const Py_ssize_t* order = <Py_ssize_t*>items_of(chosen, cnp.NPY_INTP, count)
    if count == 0:
        raise ValueError("no row is chosen")
    for at in range(count):
        if not 0 <= order[at] < n_rows:
            raise IndexError(order[at])
    return Selection(order, 0, count)

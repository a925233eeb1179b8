# Loops over labels: numbering the distinct ones.

cdef uint64_t GOLDEN = 0x9E3779B97F4A7C15  # multiplying by it spreads neighbouring keys evenly


cdef struct Slot:
    uint64_t key
    Py_ssize_t number   # the item's code plus one, or 0 while the slot is free

cdef struct Numbering:
    const char* items
    Py_ssize_t step
    Py_ssize_t n_items
    int* codes
    Slot* slots
    int bits
    Py_ssize_t* first_rows
    Py_ssize_t n_distinct


cdef inline uint64_t key_of(const char* item, Py_ssize_t size) noexcept nogil:
    """The item itself if it fits, and otherwise a hash of it."""
    cdef uint64_t word = 0, key = 0
    cdef Py_ssize_t offset = 0
    if size <= 8:
        memcpy(&key, item, size)
        return key
    while offset < size:
        memcpy(&word, item + min(offset, size - 8), 8)
        key = (key ^ (key >> 29) ^ word) * GOLDEN
        offset += 8
    return key


cdef inline Py_ssize_t room_in(const Numbering* table) noexcept nogil:
    """One slot in eight, so that few searches need a second try."""
    return <Py_ssize_t>1 << (table.bits - 3)


cdef inline bint are_same(const char* first, const char* second, Py_ssize_t size) noexcept nogil:
    """For items of more than eight bytes. Inline, unlike memcmp."""
    cdef uint64_t left = 0, right = 0, difference = 0
    cdef Py_ssize_t offset = 0
    while offset < size:
        memcpy(&left, first + min(offset, size - 8), 8)
        memcpy(&right, second + min(offset, size - 8), 8)
        difference |= left ^ right
        offset += 8
    return difference == 0


cdef inline Slot* slot_for(
    const Numbering* table, const char* item, uint64_t key, Py_ssize_t size
) noexcept nogil:
    """The item's slot, or the free one that it would get."""
    cdef Py_ssize_t place = (key * GOLDEN) >> (64 - table.bits)
    cdef Slot* slot = table.slots + place
    while slot.number != 0 and not (slot.key == key and (
        size <= 8
        or are_same(item, table.items + table.first_rows[slot.number - 1] * table.step, size)
    )):
        place = (place + 1) & ((<Py_ssize_t>1 << table.bits) - 1)
        slot = table.slots + place
    return slot


cdef inline bint number_sized(Numbering* job, Py_ssize_t size) noexcept nogil:
    cdef Numbering local = job[0]
    cdef Py_ssize_t row
    cdef const char* item = local.items
    cdef uint64_t key
    cdef Slot* slot
    for row in range(local.n_items):
        key = key_of(item, size)
        slot = slot_for(&local, item, key, size)
        if slot.number == 0:
            if local.n_distinct == room_in(&local):
                return False
            local.first_rows[local.n_distinct] = row
            local.n_distinct += 1
            slot[0] = Slot(key, local.n_distinct)
        local.codes[row] = <int>slot.number - 1
        item += local.step
    job.n_distinct = local.n_distinct
    return True


cdef bint number_items(Numbering* job, Py_ssize_t size) noexcept nogil:
    """Return False if the table got too full to be quick."""
    if size == 8:
        return number_sized(job, 8)
    if size == 4:
        return number_sized(job, 4)
    if size == 2:
        return number_sized(job, 2)
    if size == 1:
        return number_sized(job, 1)
    return number_sized(job, size)


cdef struct Lookup:
    const Numbering* table
    const char* items
    Py_ssize_t step, size
    int* codes


cdef inline bint find_sized(
    Lookup job, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t size
) noexcept nogil:
    cdef Numbering table = job.table[0]
    cdef const char* item
    cdef Py_ssize_t row, number
    for row in range(start, stop):
        item = job.items + row * job.step
        number = slot_for(&table, item, key_of(item, size), size).number
        if number == 0:
            return False
        job.codes[row] = <int>number - 1
    return True


cdef bint find_items(void* argument, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Lookup* job = <Lookup*>argument
    if job.size == 8:
        return find_sized(job[0], start, stop, 8)
    if job.size == 4:
        return find_sized(job[0], start, stop, 4)
    if job.size == 2:
        return find_sized(job[0], start, stop, 2)
    if job.size == 1:
        return find_sized(job[0], start, stop, 1)
    return find_sized(job[0], start, stop, job.size)


cdef class Numbered:
    cdef Numbering table
    cdef cnp.ndarray items, slots
    cdef readonly cnp.ndarray codes, first_rows

    def __cinit__(self, cnp.ndarray items not None):
        if items.ndim != 1 or items.shape[0] >= 2**31:
            raise ValueError("the items to number must be a vector of fewer than 2**31 values")
        self.items, self.codes = items, cnp.PyArray_EMPTY(1, items.shape, cnp.NPY_INT, 0)
        self.table = Numbering(
            items.data, items.strides[0], items.shape[0], <int*>self.codes.data, NULL, 5, NULL, 0
        )
        cdef Py_ssize_t size = cnp.PyArray_ITEMSIZE(items)
        cdef bint done = False
        while not done:
            self.table.bits += 2
            self.slots = zeros_of(sizeof(Slot) << self.table.bits, cnp.NPY_UINT8)
            self.first_rows = zeros_of(room_in(&self.table), cnp.NPY_INTP)
            self.table.slots = <Slot*>self.slots.data
            self.table.first_rows = <Py_ssize_t*>self.first_rows.data
            if self.table.n_items < LONG_LABEL_VECTOR:
                done = number_items(&self.table, size)
            else:
                with nogil:
                    done = number_items(&self.table, size)
        self.first_rows = self.first_rows[:self.table.n_distinct]

    def codes_of(self, cnp.ndarray others not None, Py_ssize_t most_threads=1):
        if others.ndim != 1 or not cnp.PyArray_EquivArrTypes(others, self.items):
            return None
        cdef cnp.ndarray codes = cnp.PyArray_EMPTY(1, others.shape, cnp.NPY_INT, 0)
        cdef Py_ssize_t n_items = others.shape[0], size = cnp.PyArray_ITEMSIZE(others)
        cdef int* out = <int*>codes.data
        cdef Lookup job = Lookup(&self.table, others.data, others.strides[0], size, out)
        if n_items < LONG_LABEL_VECTOR:
            return codes if find_items(&job, 0, n_items) else None
        cdef int n_threads = threads_for(1e-9 * n_items, most_threads, False)
        cdef bint found
        with nogil:
            found = share(find_items, &job, n_items, 16, LONG_LABEL_VECTOR // 4, n_threads)
        return codes if found else None


def number_objects(items):
    cdef Py_ssize_t row, n_items = len(items)
    cdef cnp.ndarray codes = np.empty(n_items, np.intc)
    cdef dict numbers = {}
    cdef list first_rows = []
    cdef void** pointers = <void**>items_of(items, cnp.NPY_OBJECT, n_items)
    for row in range(n_items):
        item = <object>pointers[row]
        # With its type, since 1, 1.0 and True are one key to a dictionary.
        key = item if type(item) is str else (type(item), item)
        try:
            code = numbers.get(key)
        except TypeError:  # it has no hash, so it is no label: the caller says why
            key = type(item)
            code = numbers.get(key)
        if code is None:
            code = numbers[key] = len(first_rows)
            first_rows.append(row)
        (<int*>codes.data)[row] = code
    return codes, np.array(first_rows, np.intp)


cdef bint look_up(
    int* codes, Py_ssize_t n_rows, const Py_ssize_t* table, size_t n_codes
) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(n_rows):
        if <size_t>codes[row] >= n_codes:
            return False
        codes[row] = <int>table[codes[row]]
    return True


def renumber(codes, new_codes):
    cdef Py_ssize_t n_rows = len(codes), n_codes = len(new_codes)
    cdef int* out = <int*>items_of(codes, cnp.NPY_INT, n_rows)
    cdef const Py_ssize_t* table = <Py_ssize_t*>items_of(new_codes, cnp.NPY_INTP, n_codes)
    cdef bint found
    if n_rows < LONG_LABEL_VECTOR:
        found = look_up(out, n_rows, table, n_codes)
    else:
        with nogil:
            found = look_up(out, n_rows, table, n_codes)
    if not found:
        raise IndexError(f"a code is not below {n_codes}")

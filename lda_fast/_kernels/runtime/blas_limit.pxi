# Holds BLAS to one thread for as long as any of our calls uses it.
#
# A limit that is process-wide is lifted by the last user to leave. One that belongs to a thread is
# set and lifted by each user. This is compiled so that no Python code can run while the count
# changes: a signal handler, a finaliser or a fork always finds it whole.

cdef enum:
    MOST_LIBRARIES = 16

ctypedef int (*Getter)() noexcept nogil
ctypedef int (*Setter)(Py_ssize_t count) noexcept nogil  # BLIS takes 64 bits, the others an int

cdef struct Library:
    Getter get
    Setter set
    bint per_thread
    int original    # the process-wide number to go back to, or 1

cdef Library libraries[MOST_LIBRARIES]
cdef Atomic n_libraries     # raised after the entry is written, since helpers read without `guard`
cdef Py_ssize_t n_users = 0, n_forks = 0
cdef object guard = object()


def add_library(size_t getter, size_t setter, bint per_thread):
    cdef Py_ssize_t index, count
    with cython.critical_section(guard):
        count = atomic_load(&n_libraries)
        for index in range(count):
            if libraries[index].set == <Setter>setter:
                return
        if count < MOST_LIBRARIES:
            libraries[count] = Library(<Getter>getter, <Setter>setter, per_thread, 1)
            atomic_store(&n_libraries, count + 1)


cdef int limit_library(const Library* library) noexcept nogil:
    """Returns the number to go back to, which is 1 if nothing changed."""
    if library.get == NULL:
        return library.set(1)
    cdef int before = library.get()
    if before <= 1:
        return 1
    library.set(1)
    return before


cdef void limit_this_thread_for_good() noexcept nogil:
    cdef Py_ssize_t index
    for index in range(atomic_load(&n_libraries)):
        if libraries[index].per_thread:
            limit_library(&libraries[index])


cdef void lift_process_limits() noexcept:
    cdef Library* library
    cdef Py_ssize_t index
    for index in range(atomic_load(&n_libraries)):
        library = &libraries[index]
        if library.original != 1 and library.get() == 1:  # or the host has chosen a new number
            library.set(library.original)
        library.original = 1


def call_limited(compute):
    global n_users
    cdef int before[MOST_LIBRARIES]
    cdef Py_ssize_t index, forks_before, count = atomic_load(&n_libraries)
    with cython.critical_section(guard):
        n_users, forks_before = n_users + 1, n_forks
        for index in range(count):
            before[index] = limit_library(&libraries[index])
            if before[index] != 1 and not libraries[index].per_thread:
                libraries[index].original = before[index]
    try:
        return compute()
    finally:
        with cython.critical_section(guard):
            for index in range(count):
                if before[index] != 1 and libraries[index].per_thread:
                    libraries[index].set(before[index])
            if n_forks == forks_before:
                n_users -= 1
                if n_users == 0:
                    lift_process_limits()


def forget_users():
    global n_users, n_forks
    n_users, n_forks = 0, n_forks + 1
    lift_process_limits()

# The driver of every loop over models or pairs: each job runs on one thread, and gives a status.

cdef struct JobList:
    JobFunction function
    const void* call
    Py_ssize_t scratch_size
    char* statuses


cdef bint run_range(void* argument, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef const JobList* jobs = <JobList*>argument
    cdef JobRange own = JobRange(start, stop, allocated(jobs.scratch_size, False))
    cdef bint enough = own.space.memory != NULL
    while enough and start < stop:
        jobs.statuses[start] = jobs.function(jobs.call, start, own)
        enough = jobs.statuses[start] != NO_MEMORY
        start += 1
    free(own.space.memory)
    return enough


cdef object run_jobs(
    JobFunction function, const void* call, Py_ssize_t n_jobs, Py_ssize_t scratch_size,
    int n_threads, str user,
):
    """Returns the jobs that are not DONE. Each thread gets `scratch_size` bytes."""
    cdef cnp.ndarray statuses = zeros_of(n_jobs, cnp.NPY_INT8)
    cdef JobList jobs = JobList(function, call, scratch_size, statuses.data)
    with nogil:
        enough = share(run_range, &jobs, n_jobs, 1, 1, n_threads)
    check_memory(enough, user)
    return statuses.nonzero()[0]


cdef const Py_ssize_t* places_of(object jobs, tuple limits) except? NULL:
    """The items of an intp matrix, each of whose columns is checked to lie below its limit."""
    cdef Py_ssize_t job, column, limit, width = len(limits), n_jobs = len(jobs)
    cdef const Py_ssize_t* places = <Py_ssize_t*>items_of(jobs, cnp.NPY_INTP, n_jobs * width)
    for column, limit in enumerate(limits):
        for job in range(n_jobs):
            if not 0 <= places[job * width + column] < limit:
                raise IndexError(places[job * width + column])
    return places

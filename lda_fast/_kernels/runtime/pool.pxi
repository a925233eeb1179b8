# The thread pool. Its helpers share loops without the GIL, and take it only to run a callback.
#
# These invariants make it safe from any thread, signal handler or finaliser, with or without a GIL:
#
# 1. A caller works too, and can finish its job alone. It waits only for a helper that has taken the
#    job, so a helper that is busy, slow to wake or gone costs nothing but speed.
# 2. A helper's `job` goes from NO_JOB to an address (a caller offers it). From there it goes back
#    (the caller withdraws it), or to the address + TAKEN and then to NO_JOB (the helper works on
#    it). `share` returns only once no helper holds its address, so the job can live on the stack.
# 3. A loop's task touches no Python object and takes no lock. Each item is given out exactly once.
# 4. Whatever threads share is atomic or thread-safe. Nothing is locked: `wake_lock` only puts a
#    helper to sleep, and is released once each time, by whoever clears `asleep`.
# 5. `n_callbacks` never exceeds the length of `callbacks`, so a helper that lowers it finds one.
# 6. A helper holds its own BLAS to one thread, where the library counts for each thread.

# C11's sequentially consistent atomics, on one integer type that holds a count, a time or an
# address.
cdef extern from "<stdatomic.h>" nogil:
    ctypedef long long Atomic "atomic_llong"
    long long atomic_load(Atomic*)
    void atomic_store(Atomic*, long long)
    void atomic_init(Atomic*, long long)
    long long atomic_exchange(Atomic*, long long)
    long long atomic_fetch_add(Atomic*, long long)
    bint atomic_compare_exchange_strong(Atomic*, long long*, long long)

cdef extern from * nogil:
    """
    #ifdef _WIN32
    #include <windows.h>
    #define sched_yield SwitchToThread
    #else
    #include <sched.h>
    #endif
    """
    void sched_yield()


cdef enum:
    MOST_THREADS = 256
    PADDING = 48    # keeps what different threads write on different cache lines
    NO_JOB = 0
    TAKEN = 1       # added to a job's address

THREAD_LIMIT = MOST_THREADS

cdef struct Helper:
    Atomic job
    Atomic asleep
    Atomic n_ranges     # how many ranges of loops it has done
    PyThread_type_lock wake_lock
    char padding[PADDING]

cdef struct Portion:
    # One thread's own items, which others take only when they have finished theirs. From call to
    # call, the same items then meet the same core's cache.
    Atomic next
    Py_ssize_t stop
    char padding[PADDING]

cdef struct SharedLoop:
    Task task
    void* argument
    Py_ssize_t unit
    Py_ssize_t fewest
    int n_threads
    Atomic failed
    Portion* portions

ctypedef void (*Observer)(double seconds, Py_ssize_t n_ranges) noexcept nogil

cdef Helper helpers[MOST_THREADS]   # numbered from 1: thread 0 of a job is its caller
cdef Atomic n_started, n_running, threads_are_simulated
cdef Atomic n_callbacks
cdef object callbacks = deque()
cdef Atomic burst_start, burst_end  # in nanoseconds
cdef Atomic observer


cdef inline bint compare_and_swap(Atomic* place, long long old, long long new) noexcept nogil:
    return atomic_compare_exchange_strong(place, &old, new)


cdef Py_ssize_t take_part(SharedLoop* job, int thread) noexcept nogil:
    """Take half of what is left each time: few ranges, which yet end together. Counts them."""
    cdef Portion* portion
    cdef Py_ssize_t start, size, turn = 0, n_ranges = 0
    while turn < job.n_threads and not atomic_load(&job.failed):
        portion = &job.portions[(thread + turn) % job.n_threads]
        start = atomic_load(&portion.next)
        size = portion.stop - start
        if size >= 2 * job.fewest:
            size = ((size // 2 - 1) // job.unit + 1) * job.unit
        if size <= 0:
            turn += 1
        elif compare_and_swap(&portion.next, start, start + size):
            if not job.task(job.argument, start, start + size):
                atomic_store(&job.failed, True)
            n_ranges += 1
    return n_ranges


cdef inline bint wake(Helper* helper) noexcept nogil:
    if atomic_load(&helper.asleep) and atomic_exchange(&helper.asleep, False):
        PyThread_release_lock(helper.wake_lock)
        return True
    return False


cdef bint share(
    Task task, void* argument, Py_ssize_t n_items, Py_ssize_t unit, Py_ssize_t fewest, int n_threads
) noexcept nogil:
    """Run a task over all items, in ranges that start on multiples of `unit`.

    A thread's portion is not cut into ranges of under `fewest`. Returns False if a task did.
    """
    cdef Py_ssize_t n_units = (n_items + unit - 1) // unit
    cdef SharedLoop job
    job.n_threads = n_threads = <int>min(<Py_ssize_t>n_threads, n_units)
    job.portions = NULL
    if n_threads > 1:
        job.portions = <Portion*>malloc(n_threads * sizeof(Portion))
    if job.portions == NULL:
        return task(argument, 0, n_items)
    cdef int thread
    cdef intptr_t address = <intptr_t>&job
    job.task, job.argument, job.unit, job.fewest = task, argument, unit, max(fewest, unit)
    atomic_init(&job.failed, False)
    for thread in range(n_threads):
        atomic_init(
            &job.portions[thread].next, (n_units * thread + n_threads - 1) // n_threads * unit
        )
        job.portions[thread].stop = min(
            (n_units * (thread + 1) + n_threads - 1) // n_threads * unit, n_items
        )
    for thread in range(1, n_threads):
        if compare_and_swap(&helpers[thread].job, NO_JOB, address):
            wake(&helpers[thread])
    cdef Observer observe = <Observer><intptr_t>atomic_load(&observer)
    cdef double start = perf_counter() if observe else 0
    cdef Py_ssize_t n_ranges = take_part(&job, 0)
    if observe:
        observe(perf_counter() - start, n_ranges)
    cdef double spin_end = perf_counter() + SPIN_SECONDS
    for thread in range(1, n_threads):
        if not compare_and_swap(&helpers[thread].job, address, NO_JOB):
            while atomic_load(&helpers[thread].job) == address + TAKEN:
                if perf_counter() > spin_end:  # the helper may be waiting for this core
                    sched_yield()
    free(job.portions)
    return not atomic_load(&job.failed)


cdef void sleep(Helper* helper) noexcept nogil:
    atomic_store(&helper.asleep, True)
    if atomic_load(&helper.job) or atomic_load(&n_callbacks):  # came too early to see us asleep
        wake(helper)
    PyThread_acquire_lock(helper.wake_lock, WAIT_LOCK)


cdef void work_until_callback(int thread) noexcept nogil:
    cdef Helper* helper = &helpers[thread]
    cdef long long job, waiting
    cdef double spin_end = perf_counter() + SPIN_SECONDS
    while True:
        job, waiting = atomic_load(&helper.job), atomic_load(&n_callbacks)
        if waiting and compare_and_swap(&n_callbacks, waiting, waiting - 1):
            return
        if job and compare_and_swap(&helper.job, job, job + TAKEN):
            limit_this_thread_for_good()
            atomic_fetch_add(&helper.n_ranges, take_part(<SharedLoop*><intptr_t>job, thread))
            atomic_store(&helper.job, NO_JOB)
        elif perf_counter() < spin_end:
            sched_yield()
            continue
        else:
            sleep(helper)
        spin_end = perf_counter() + SPIN_SECONDS


def run_helper(starter):
    if PyThread_get_thread_ident() == starter:  # as under gevent, where a thread must not block
        atomic_store(&threads_are_simulated, True)
        return
    cdef PyThread_type_lock wake_lock = PyThread_allocate_lock()
    if wake_lock == NULL:
        return
    cdef int thread = <int>atomic_fetch_add(&n_running, 1) + 1
    PyThread_acquire_lock(wake_lock, WAIT_LOCK)
    helpers[thread].wake_lock = wake_lock
    while True:
        with nogil:
            work_until_callback(thread)
        limit_this_thread_for_good()
        callbacks.popleft()()


def start_thread(target, name, daemon=None):
    if sys.is_finalizing():  # Python 3.11 would wait for ever for the thread to begin
        return None
    thread = threading.Thread(target=target, name=name, daemon=daemon)
    try:
        thread.start()
    except RuntimeError:
        return None
    return thread


cdef int start_helpers(int count) except -1:
    """Returns how many of that many helpers there are."""
    cdef long long started
    while not atomic_load(&threads_are_simulated):
        started = atomic_load(&n_started)
        if started >= count:
            return count
        if compare_and_swap(&n_started, started, started + 1):
            if not start_thread(partial(run_helper, PyThread_get_thread_ident()), "lda_fast", True):
                atomic_fetch_add(&n_started, -1)
                break
    return <int>min(<long long>count, atomic_load(&n_running))


cdef inline int count_shares(double seconds, double share_seconds, Py_ssize_t most) noexcept:
    return <int>max(min(seconds / share_seconds, <double>most, <double>MOST_THREADS), 1)


cdef bint continues_burst(double seconds) noexcept:
    """Note a job, and say whether jobs have been coming back to back for a while."""
    cdef long long now = <long long>(1e9 * perf_counter())
    cdef long long end = now + <long long>(1e9 * (min(seconds, 1.0) + SPIN_SECONDS))
    if now > atomic_exchange(&burst_end, end):
        atomic_store(&burst_start, now)
    return now > atomic_load(&burst_start) + 1e9 * BURST_SECONDS


cdef int threads_for(double seconds, Py_ssize_t most, bint in_bursts) except -1:
    """The number of threads, the caller included, for a job that takes this long on one.

    With `in_bursts`, a short job may wake helpers if it is one of a run.
    """
    if most <= 1 or seconds < 2 * (AWAKE_SHARE_SECONDS if in_bursts else WAKING_SHARE_SECONDS):
        return 1
    cdef double share_seconds = WAKING_SHARE_SECONDS
    if continues_burst(seconds) and in_bursts:
        share_seconds = AWAKE_SHARE_SECONDS
    return 1 + start_helpers(count_shares(seconds, share_seconds, most) - 1)


cdef int count_awake(double seconds) noexcept:
    """The same, for a job that may use the helpers that are awake, but should wake none."""
    cdef int count = 1, most = count_shares(seconds, AWAKE_SHARE_SECONDS, MOST_THREADS)
    while count < most and count <= atomic_load(&n_running):
        if atomic_load(&helpers[count].asleep):
            break
        count += 1
    return count


def count_helpers(double seconds, Py_ssize_t most_threads):
    return threads_for(seconds, most_threads, False) - 1


def submit(callback, Py_ssize_t count):
    callbacks.extend([callback] * count)
    atomic_fetch_add(&n_callbacks, count)
    cdef int thread
    for thread in range(1, atomic_load(&n_running) + 1):
        if count:
            count -= wake(&helpers[thread])


def count_helped_ranges():
    return sum([atomic_load(&helpers[thread].n_ranges) for thread in range(MOST_THREADS)])


def observe_loops(intptr_t address):
    atomic_store(&observer, address)


def forget_helpers():
    memset(helpers, 0, sizeof(helpers))
    atomic_store(&n_started, 0)
    atomic_store(&n_running, 0)
    atomic_store(&n_callbacks, 0)
    callbacks.clear()

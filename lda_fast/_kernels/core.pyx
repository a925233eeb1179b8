"""The kernels that need no SciPy. The files that it includes share one namespace."""

cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.pythread cimport (
    WAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_get_thread_ident,
    PyThread_release_lock, PyThread_type_lock,
)
from cpython.ref cimport Py_INCREF
from cpython.time cimport perf_counter  # on Windows, `monotonic` may tick only every 16 ms
from libc.float cimport DBL_EPSILON, DBL_MIN, FLT_EPSILON, FLT_MAX, FLT_MIN
from libc.math cimport INFINITY, NAN, fabs, frexp, isfinite, ldexp, log, nextafter, rint, sqrt
from libc.stdint cimport int32_t, intptr_t, uint64_t, uintptr_t
from libc.stdlib cimport calloc, free, malloc, qsort
from libc.string cimport memcmp, memcpy, memset

from tuning cimport *

import sys
import threading
from collections import deque
from functools import partial

import numpy as np

cnp.import_array()

include "runtime/cpu.pxi"
include "runtime/pool.pxi"
include "runtime/jobs.pxi"
include "runtime/blas_limit.pxi"
include "input/rows.pxi"
include "input/labels.pxi"
include "input/snapshot.pxi"
include "sums/classes.pxi"
include "sums/products.pxi"
include "sums/batch.pxi"
include "sums/means.pxi"
include "sums/moments.pxi"
include "sums/merging.pxi"
include "sums/ledoit_wolf.pxi"
include "solve/rules.pxi"
include "score/recipe.pxi"
include "score/plan.pxi"
include "score/screen.pxi"
include "score/split.pxi"
include "score/scorer.pxi"
include "many/sums.pxi"
include "many/score.pxi"
include "many/metrics.pxi"

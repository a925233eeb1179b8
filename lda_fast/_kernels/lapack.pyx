"""The kernels that need SciPy, loaded at the first solve. The included files share one namespace.

Symmetric matrices hold their upper triangle in C order, which LAPACK reads as the lower one.
"""

cimport numpy as cnp
from libc.float cimport DBL_EPSILON, DBL_MIN
from libc.limits cimport INT_MAX
from libc.math cimport INFINITY, M_SQRT1_2, erfc, log, sqrt
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.stdlib cimport free, malloc, qsort
from libc.string cimport memcpy, memset
from scipy.linalg.cython_blas cimport (
    daxpy, ddot, dgemm, dgemv, dsymm, dsymv, dsyrk, dtrmm, dtrsm, dtrsv,
)
from scipy.linalg.cython_lapack cimport (
    dgeqrf, dgesdd, dgesvd, dlauum, dormqr, dormtr, dpotrf, dpstrf, dsyevd, dsytrd, dtrtri,
)

from lda_fast._kernels.core cimport *
from tuning cimport *

import numpy as np

include "blas_int.pxi"

cnp.import_array()


cdef blas_int narrowed(Py_ssize_t size) except -1:
    if size > INT_MAX:
        raise MemoryError(f"LAPACK takes sizes up to {INT_MAX:,}, and this problem needs {size:,}")
    return <blas_int>size


include "solve/triangles.pxi"
include "solve/class_pairs.pxi"
include "solve/amounts.pxi"
include "solve/reduction.pxi"
include "solve/temperature.pxi"
include "solve/covariance.pxi"
include "solve/system.pxi"
include "solve/class_factors.pxi"
include "solve/decompositions.pxi"
include "many/solve.pxi"
include "many/training_sums.pxi"
include "many/folds.pxi"

# The tile kernels. setup.py compiles this file once for each instruction set and precision.
#
# Scoring runs from `score`, below, through sweep.pxi, which takes a block of rows at a time:
#
#     input --pack.pxi--> packed rows --score*.pxi--> tiles of scores --finish.pxi--> write.pxi
#
# To add a last step (such as a new kind of probability), name it in ../layout.pxd and
# ../core.pyi, write its arithmetic in finish.pxi, and call that from `conclude` in sweep.pxi. List
# it in `needs_all_scores` there if it needs a row's scores all at once, and price it in
# ../score/scorer.pxi. A predictor then asks for it in a `Recipe`.

include "vectors.pxi"
include "source.pxi"
include "lookahead.pxi"
include "outer.pxi"
include "read.pxi"
include "pack.pxi"
include "write.pxi"
include "panel.pxi"
include "gram.pxi"
include "work.pxi"
include "score.pxi"
include "score_across.pxi"
include "score_dotted.pxi"
include "dot_short.pxi"
include "score_factored.pxi"
include "kinds.pxi"
include "finish.pxi"
include "votes.pxi"
include "top.pxi"
include "sweep.pxi"
include "early_exit.pxi"
include "nearest.pxi"


cdef Status score(
    const Plan* plan, const Source* source, Selection rows, const Target* target
) noexcept nogil:
    cdef char small[STACK_BYTES]
    cdef void* large = NULL
    cdef Work work
    cdef Py_ssize_t size = size_work(&work, plan, source, rows.count)
    if size > STACK_BYTES:
        large = malloc(size)
        if large == NULL:
            return NO_MEMORY
    place_work(&work, large if large != NULL else <void*>small)
    cdef Status status = DONE
    if plan.guess != NULL:
        status = vote_with_early_exit(&work, plan, rows, target)
    elif drops_classes(plan):
        status = label_nearest(&work, plan, rows, target)
    else:
        sweep(&work, plan, rows, target)
    free(large)
    return status if work.finite else NOT_FINITE


cdef Kernels kernels = Kernels(
    sizeof(real), LANES, TILE_ROWS, SCORE_SCALARS, ACROSS_VECTORS * LANES, FACTOR_ROWS, score, gram,
    copy_rows,
)
table = PyCapsule_New(&kernels, "lda_fast.kernels", NULL)

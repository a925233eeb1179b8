from typing import Any

from lda_fast._common import Array, Floats, Indices
from lda_fast._kernels.input.stacks import StackedSource
from lda_fast._kernels.many.metrics import Metric
from lda_fast._kernels.many.model_score import ModelScorer
from lda_fast._kernels.many.model_solve import LinearMethod

class FoldLoop:
    """Cross-validates linear models on any of several vectors of labels.

    codes: (vectors, rows), as intc.
    weights: None, or of shape (vectors or 1, rows).
    train, test: (vectors, folds, rows), as uint8: how many times each row is used.
    float32: whether a user would get probabilities as float32.
    """

    def __init__(
        self,
        methods: list[LinearMethod],
        scorer: ModelScorer,
        metric: Metric,
        float32: bool,
        codes: Array,
        weights: Floats | None,
        train: Array,
        test: Array,
        tables: Any,
        integer_table: object,
    ) -> None: ...
    def run(
        self, source: StackedSource, jobs: Indices, seconds: float, most_threads: int
    ) -> Floats:
        """Scores of shape (jobs, methods, folds), for jobs that are pairs (matrix, vector).

        A job that Python must solve or refuse has NaN for all its scores. BLAS must be held to one
        thread, and jobs of one matrix are quickest side by side.
        """

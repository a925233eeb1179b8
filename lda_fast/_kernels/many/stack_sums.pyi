from lda_fast._common import Array, Floats, Indices
from lda_fast._kernels.input.stacks import StackedSource, StackedSums

class Summer:
    """Sums models from matrices, vectors of codes and vectors of weights.

    first_row: where in the vectors the matrices' rows begin.
    codes: (vectors, rows) of intc. The caller has checked that each is the index of a class.
    weights: (vectors, rows), checked too.
    total: the sums of the one matrix and its weights as a single class, to be shared; or None.
    """

    model_seconds: float
    def __init__(
        self,
        source: StackedSource,
        first_row: int,
        codes: Array,
        weights: Floats | None,
        sums: StackedSums,
        total: StackedSums | None,
        tables: object,
        integer_table: object,
    ) -> None: ...
    def run(self, jobs: Indices, most_threads: int) -> Indices:
        """Each job is the places of a model, its matrix, its codes and its weights.

        Returns the jobs with a value that is not finite, or that lost digits to the total.
        """

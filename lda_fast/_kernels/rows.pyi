from typing import Any

from lda_fast._common import Array, Floats

def is_readable(array: Array) -> bool: ...

class Rows:
    owner: Any  # the matrix, or the tuple of columns
    n_rows: int
    n_features: int
    narrow: bool  # float32 holds every value
    eight_bit: bool
    @staticmethod
    def of_matrix(array: Array) -> Rows: ...
    @staticmethod
    def of_columns(arrays: tuple[Array, ...]) -> Rows: ...
    @staticmethod
    def of_sparse(row_starts: Array, features: Array, values: Floats, n_features: int) -> Rows: ...
    def copy(self) -> Array: ...
    def take(self, index: Array | slice) -> Floats: ...

"""The compiled kernels, and the choice of their instruction set.

Two modules are compiled once. `core` needs no SciPy, so it is all that predicting loads. `lapack`
has the rest, marked * below, and takes what core.pxd declares. Each includes its files from:

    runtime/  memory    checked pointers, and the helper that lays out all scratch
              pool      the threads, and `share`, which runs a loop on them
              jobs      the driver of every loop over models or pairs
              blas_limit, cpu    BLAS's thread limit, and what the processor can run
    input/    rows, labels, snapshot    describing rows, numbering labels, and seeing edits
    sums/     moments   Python's way in; `batch` does the work, over `classes` and `products`
              means, merging, ledoit_wolf    loops over class means, adding sums, and extra sums
    solve/    rules     effective rows, divisors, units, the ridge and tempered priors
            * system    `Settings`, and the one routine that builds and solves a regular system
            * covariance    shrinks and factorises a matrix, through `triangles`
            * amounts   the automatic amounts, over `class_pairs`, after `reduction`
            * temperature   the automatic temperature
            * class_factors, decompositions    QDA's factors; eigenvectors and singular vectors
    score/    recipe    what to compute, which `plan` packs
              scorer    runs it in the quickest way; `split` shares the call among threads
              screen    rules out most of very many classes by an estimate in integers
    many/     sums, score, metrics    those steps for thousands of models, each on one thread
            * solve, folds, training_sums    the same for solving and for cross-validation

A rule of shrinkage is a `Rule` in core.pxd, named and settled in solve/rules.pxi and computed in
`automatic_amount`. An estimate is an `Estimate` there, with its divisor in `complete_counts` and
its name in solve/system.pxi. A setting is a field of `Settings`, which `read_settings` fills.

tuning.py is the table of block sizes and costs.

simd/ holds the inner loops, written over the vector type of simd.h. tiles.pxi gathers the float
ones, and is compiled for each instruction set and precision. integers.pxi does so for the integer
ones. Each copy exports a table of functions, and layout.pxd has the structures that they take.
Both start from vectors.pxi. The other .pxi files, by step:

    reading    source, read, pack, kinds, lookahead
    the tile   outer, integer_tile
    scatter    panel, gram, integer_pack, integer_gram
    scoring    sweep runs one of score, score_across, score_dotted (with dot_short) or
               score_factored; work has their scratch memory
    finishing  finish, votes, top, write
    shortcuts  early_exit for votes, nearest for QDA, screen for many classes
"""

import os
from functools import cache
from importlib import import_module
from importlib.util import find_spec

try:
    from lda_fast._kernels.core import instruction_sets
except ModuleNotFoundError as error:
    raise ImportError(
        f"lda_fast's kernels are not compiled for this Python in {os.path.dirname(__file__)}. "
        "This looks like a source checkout: run `make build` in it and use .venv/bin/python, or "
        "run `pip install .` and start Python from another folder."
    ) from error

# Each instruction set, slowest first, and the one whose float kernels it uses. All but the baseline
# have integer kernels of their own.
FLOAT_SETS = {
    "baseline": "baseline",
    "dotprod": "baseline",
    "avx2": "avx2",
    "avx2_vnni": "avx2",
    "avx512": "avx512",
    "avx512_vnni": "avx512",
}
_NAMES = tuple(FLOAT_SETS)


def available() -> list[str]:
    """The instruction sets that this build has and this machine runs, slowest first."""
    return [
        name
        for name in instruction_sets()
        if name == "baseline" or find_spec(f"{__name__}.integers_{name}")
    ]


def _choose() -> str:
    ceiling = os.environ.get("LDA_FAST_ISA") or _NAMES[-1]
    if ceiling not in _NAMES:
        raise ImportError(f"LDA_FAST_ISA is {ceiling!r}. Unset it, or choose from {_NAMES}.")
    return [name for name in available() if _NAMES.index(name) <= _NAMES.index(ceiling)][-1]


_active = _choose()


def active() -> str:
    return _active


def use(name: str) -> None:
    """Switch instruction set. Models keep the one that they first predicted with."""
    global _active
    if name not in available():
        raise ValueError(f"{name!r} is not one of this machine's instruction sets, {available()}.")
    _active = name
    tables.cache_clear()
    integer_table.cache_clear()


@cache
def tables() -> tuple[object, object]:
    """The float64 and the float32 kernels."""
    name = f"{__name__}.tiles_{FLOAT_SETS[_active]}"
    return import_module(f"{name}_64").table, import_module(f"{name}_32").table


@cache
def integer_table() -> object:
    """The integer kernels, or None."""
    return None if _active == "baseline" else import_module(f"{__name__}.integers_{_active}").table

"""The report of how this installation runs."""

import platform

import numpy as np

from lda_fast import _kernels
from lda_fast._kernels.core import count_lanes
from lda_fast._runtime.threads import DEFAULT_THREADS


def show_config() -> None:
    """Print the instruction set and thread count in use, and the versions they run on.

    Examples
    --------
    >>> from lda_fast import show_config
    >>> show_config()  # doctest: +ELLIPSIS
    lda_fast ...
    instruction set: ...
    """
    from importlib.metadata import version

    from lda_fast import __version__

    lanes = count_lanes(_kernels.tables()[0])
    vectors = f"{lanes} lanes of float64"
    if lanes == 1:
        vectors = "one lane, which is slow: this was not built by Clang or by GCC 9 or later"
    print(
        f"lda_fast {__version__}\n"
        f"instruction set: {_kernels.active()} (available: {', '.join(_kernels.available())})\n"
        f"vectors: {vectors}\n"
        f"default threads: {DEFAULT_THREADS}\n"
        f"Python {platform.python_version()} on {platform.system()} {platform.machine()}\n"
        f"NumPy {np.__version__}, SciPy {version('scipy')}"
    )

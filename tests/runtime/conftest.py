"""Running a host program in an interpreter of its own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from models import MODELS
from patience import HANG_SECONDS

import lda_fast

PRELUDE = f"""
import threading
import numpy as np
import lda_fast
from lda_fast import LDA, PairwiseLDA, Scatter

MODELS = [getattr(lda_fast, name) for name in {[kind.__name__ for kind in MODELS]}]
HANG_SECONDS = {HANG_SECONDS}

# Large enough for both fitting and predicting to use the pool.
y = np.arange(40_000) % 5
X = np.random.default_rng(0).random((len(y), 64)) + 0.1 * y[:, None]

def work(_=None):
    models = [kind(n_threads=3) for kind in MODELS]
    return [float(model.fit(X, y).predict_proba(X)[:, 0].sum()) for model in models]

def join_solves():
    "Wait for the threads of long solves, which may outlast their calls."
    for thread in threading.enumerate():
        if thread.name == "lda_fast-lapack":
            thread.join()
"""


@pytest.fixture
def run_script(tmp_path):
    """Give a function that runs code in a new interpreter, and returns the words that it prints."""

    def run(code):
        script = tmp_path / "host.py"
        script.write_text(PRELUDE + textwrap.dedent(code))
        paths = [str(Path(lda_fast.__file__).parent.parent), os.environ.get("PYTHONPATH")]
        result = subprocess.run(
            # Python warns of any fork in a process with threads, which is the case under test.
            [sys.executable, "-W", "ignore::DeprecationWarning", script],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))},
            capture_output=True,
            text=True,
            timeout=3 * HANG_SECONDS,  # The script's own waits say better what hung.
        )
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout.split()

    return run

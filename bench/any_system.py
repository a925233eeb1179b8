"""The best times of three large jobs, to compare systems by. It needs only NumPy and lda_fast."""

import sys
from timeit import repeat

import numpy as np

from lda_fast import LDA, PairwiseLDA

generator = np.random.default_rng(0)
y = generator.integers(10, size=7291)
X = generator.normal(size=(7291, 256)) + generator.normal(size=(10, 256))[y] / 4
linear, pairwise = LDA().fit(X, y), PairwiseLDA().fit(X, y)
X, y = np.tile(X, (28, 1)), np.tile(y, 28)
jobs = {
    "LDA.fit": lambda: LDA().fit(X, y),
    "LDA.predict": lambda: linear.predict(X),
    "PairwiseLDA.predict": lambda: pairwise.predict(X),
}
times = [
    f"{name} {1e3 * min(repeat(job, number=1, repeat=20)):.1f} ms" for name, job in jobs.items()
]
print(f"{sys.platform:6}", ", ".join(times))

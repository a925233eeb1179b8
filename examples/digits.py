"""Find the best model for handwritten digits, and print accuracy, times and a confusion table."""

import numpy as np
from _common import accuracy, arguments, load_digits, timed

from lda_fast import LDA, QDA, PairwiseLDA, tune

X, y, X_test, y_test = load_digits(arguments(__doc__, digits=True).files)
labels = np.union1d(y, y_test)
LDA().fit(X, y)  # The first fit imports SciPy, which is no part of the times below.

print()
for model in LDA(), PairwiseLDA(), QDA():
    _, fitting = timed(model.fit, X, y)
    predicted, predicting = timed(model.predict, X_test)
    times = f"fit {fitting:.1f} ms, predict {predicting:.2f} ms"
    print(f"{type(model).__name__}: {accuracy(predicted, y_test)}; {times}")

tuning, searching = timed(tune, X, y)
predicted = tuning.model.predict(X_test)
print(f"\ntune tried {len(tuning.trials)} candidates in {searching:.0f} ms, and chose")
print(f"{tuning.model}: {accuracy(predicted, y_test)}\n")
print("true \\ predicted" + "".join(f"{label:5}" for label in labels))
for truth in labels:
    counts = (np.sum(predicted[y_test == truth] == label) for label in labels)
    print(f"{truth:16}" + "".join(f"{count or '.':>5}" for count in counts))

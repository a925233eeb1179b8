"""Decoding two conditions from simulated brain signals, at each time and across times."""

import numpy as np
from _common import arguments, save
from matplotlib import pyplot

from lda_fast import LDA, cross_validate, fit_many

output = arguments(__doc__, picture=True).output
generator = np.random.default_rng(0)
times = np.arange(-100, 500, 10)  # in milliseconds
y = np.arange(160) % 2
epochs = generator.normal(size=(160, 16, len(times)))  # trials, channels, times
for peak, width in (120, 40), (320, 90):  # two responses, each on its own channels
    response = np.exp(-(((times - peak) / width) ** 2))
    epochs[y == 1] += 0.45 * generator.normal(size=(16, 1)) * response

X = epochs.transpose(2, 0, 1)  # times, trials, channels: a view, which is not copied
model = LDA(shrinkage=0.1)
auc = cross_validate(model, X, y, scoring="roc_auc").mean_scores[:, 0]

# The best score that shuffled labels reach at any time gives one threshold for all times.
shuffled = generator.permuted(np.tile(y, (200, 1)), axis=1)
chance = cross_validate(model, X, shuffled[:, None], scoring="roc_auc").mean_scores
threshold = np.quantile(chance.max(axis=(1, 2)), 0.95)

# Train at each time on half of the trials, and test at every time on the others.
stack = fit_many(model, X[:, :80], y[:80])
across = stack.score(X[:, None, 80:], y[80:])  # (testing time, training time)
print(f"Best AUC {auc.max():.2f}, at {times[auc.argmax()]} ms; threshold {threshold:.2f}")

figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 4), layout="constrained")
left.plot(times, auc, color="#0072B2", label="true labels")
left.axhline(threshold, color="#D55E00", linestyle="--", label="threshold, p = 0.05")
left.axhline(0.5, color="0.6", linewidth=0.8)
left.set(title="Decoding over time", xlabel="time (ms)", ylabel="AUC", ylim=(0.25, 1))
left.legend(loc="lower center", frameon=False)
image = right.pcolormesh(times, times, across.T, cmap="RdBu_r", vmin=0.1, vmax=0.9)
right.set(title="Each model at every time", aspect="equal")
right.set(xlabel="testing time (ms)", ylabel="training time (ms)")
figure.colorbar(image, label="accuracy")
save(figure, output, "decoding.png")

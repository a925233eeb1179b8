"""Scores and predictions on held-out rows, and the search for the best settings.

- `cross_validation`, `predictions` and `tuning` have the public functions.
- `labellings` reads each y and makes its `folds`.
- `side_by_side` does small linear models in a kernel, and leaves any other to `trials`. That takes
  the folds' sums (`fold_sums`), has `held_out` solve them and predict, and scores the results.
- `search` chooses what `tune` tries, `race` drops the clear losers, and `calibration` fits the
  winner's temperature.
"""

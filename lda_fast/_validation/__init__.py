"""Scores and predictions on held-out rows.

- `cross_validation` checks the arguments, and has the result. `labellings` reads each y and makes
  its `folds`.
- `side_by_side` scores small linear models in a kernel, and leaves any other to `trials`, which
  takes the sums of its folds (`fold_sums`), solves them and predicts. `scoring` has the scores.
- `leave_one_out` goes by a model's closed form.
"""

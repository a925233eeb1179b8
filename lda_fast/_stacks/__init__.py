"""Many models in one call.

A stack's state is a `Fitted` with a shape. Its sums are `StackedMoments`, which the kernels go
through without Python, or else a list with an ordinary `Fitted` for each model.

- `stack` has `fit_many` and `Stack`.
- `input` reads X, y and weights that have leading axes, and `sums` makes `moments` of them.
- `fitting` makes and extends the state, `solving` solves it, and `predicting` runs it.
- `scores` has the ways to judge results, which `_validation` uses too.
- `records` stores it.
"""

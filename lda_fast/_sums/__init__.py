"""Rows in; counts, class means and centred scatter out.

- `moments` has `Moments`, which holds the sums, and merges two of them.
- `covariance` holds their scatter, as matrices or as a factor.
- `accumulate` makes moments from a table. `products` runs the summing kernels on threads.
- `stream` adds batch after batch. Small ones are buffered in `waiting`, to be summed together.
"""

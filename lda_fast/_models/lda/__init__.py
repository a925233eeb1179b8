"""`LDA`: one covariance, pooled over the classes.

- `model` has the public class, and `output` its scikit-learn `set_output`.
- `description` tells the rest of the package about it.
- `solver` gives its weights, and `projection` its axes, with the help of `axes`.
- `predictors` run those over rows, and `screening` speeds that up where classes are many.
- `summary` has its report, and `left_out` its closed form for leave-one-out.
"""

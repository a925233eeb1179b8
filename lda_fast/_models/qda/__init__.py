"""`QDA`: a covariance for each class, drawn toward the pooled one.

`model` has the public class and its description, `solver` inverts the covariances, `predictor`
measures distances by them, and `summary` has the report.
"""

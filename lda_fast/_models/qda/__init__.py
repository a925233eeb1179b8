"""`QDA`: a covariance for each class, drawn toward the pooled one.

`model` has the public class and its description, `mixture` says what each covariance is made of,
`solver` inverts them, `predictor` measures distances by them,
`left_out` has leave-one-out's closed form, and `summary` the report.
"""

"""What all models share: the estimator, its state, and the tools to solve and to predict.

- `model` has the public methods, `protocol` what scikit-learn expects, and `batches` reads a call's
  rows. `scatter` is the public `Scatter`.
- `fitted` has `Fitted`, a model's whole state, and `Description`, which tells the models apart.
- `stored` swaps a state whole, and saves and pickles it as one of the `records`.
- `settings` checks the parameters, with `by_class` for priors and costs.
- `problem` has what every solver starts from, and `whiten` inverts a covariance. `temperature`
  says how far to soften the probabilities.
- `predictor` runs a solution over rows, by way of `scoring`; `top` ranks the classes.
"""

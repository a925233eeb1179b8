"""`PairwiseLDA`: a two-class LDA for each pair of classes, and a vote among them.

`model` has the public class and its description, `solver` the pairs' weights, and `predictor` the
votes.
"""

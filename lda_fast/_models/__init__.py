"""A folder for each model: its public class, its `Description`, its solver and its predictors.

docs/architecture.md says how to add one.
"""

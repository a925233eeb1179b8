"""Fitting and predicting over the chunks of Dask collections. Imported only when one arrives.

`alignment` puts X, y and the weights on one task graph, and refuses them unless `steps` and
`indexes` find their rows in one order. `chunks` reduces their chunks in a tree. `tasks` holds the
work that the models ask for: sums, scores and lazy results.
"""

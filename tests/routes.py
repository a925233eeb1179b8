"""Every way for rows to reach a solver. Each returns the decision values of some test rows."""

from functools import reduce
from operator import add

import numpy as np
from agreement import fit_in_batches
from models import scatter_for

from lda_fast import cross_validate
from lda_fast._stacks.input import StackedRows
from lda_fast._validation.labellings import LabelReader


def by_fit(model, X, y, weights, X_test):
    return model.fit(X, y, weights).decision_function(X_test)


def by_partial_fit(model, X, y, weights, X_test):
    return fit_in_batches(model, X, y, weights).decision_function(X_test)


def by_merging(model, X, y, weights, X_test):
    parts = [
        scatter_for(type(model)).update(
            X[rows], y[rows], None if weights is None else weights[rows]
        )
        for rows in np.array_split(np.argsort(y), 4)  # So that each part lacks some class.
    ]
    return model.fit_scatter(reduce(add, parts)).decision_function(X_test)


def by_dask(model, X, y, weights, X_test):
    import dask.array

    chunks = dask.array.from_array(X, (len(X) // 3, -1))
    return model.fit(chunks, y, weights).decision_function(X_test)


def by_cross_validation(model, X, y, weights, X_test):
    """One fold trains on X and tests on X_test. Another splits X, so that its sums are merged."""
    train, test = np.split(np.arange(len(X) + len(X_test)), [len(X)])
    folds, decisions = [(train, test), (np.r_[train[::2], test], train[1::2])], []
    cross_validate(
        model,
        np.vstack([X, X_test]),
        np.r_[y, np.resize(y, len(X_test))],
        cv=folds,
        scoring=lambda _, values: decisions.append(values) or 0,
        sample_weight=None if weights is None else np.r_[weights, np.ones(len(X_test))],
    )
    return decisions[0]


ROUTES = [by_fit, by_partial_fit, by_merging, by_dask, by_cross_validation]


def folds_of(y, cv, groups=None):
    """Return the folds that ``cross_validate`` makes, without fitting on them."""
    [(labellings, _)] = LabelReader(StackedRows(np.zeros((len(y), 1))), y, None, groups, cv).parts()
    return labellings.folds_of(0)

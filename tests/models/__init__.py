"""The one list of the models, and what each can do. Shared tests ask here, and name no model.

A model joins every shared test by being added to ``MODELS``. Its oracle is the class of the same
name in ``reference.py``.
"""

import numpy as np
import reference

from lda_fast import LDA, QDA, PairwiseLDA, Scatter

MODELS = [LDA, PairwiseLDA, QDA]


def having(attribute):
    return [model_class for model_class in MODELS if hasattr(model_class, attribute)]


def sees_correlations(model_class):
    """Say whether turning the features leaves the model's answers as they were.

    The oracle is asked, so that a fault in a model cannot excuse it from the tests.
    """
    rows, labels = np.random.default_rng(0).normal(size=(60, 2)), np.arange(60) % 2
    oracle = getattr(reference, model_class.__name__)(shrinkage=None)
    plain, turned = (
        oracle.fit(each, labels).predict_proba(each) for each in (rows, rows @ [[1, 1], [-1, 1]])
    )
    return np.allclose(plain, turned)


def estimates_of(model_class):
    """Return the values that ``covariance`` takes. Only classes that share one have a total."""
    default = model_class().covariance
    return [default, "mle", "total"] if default == "pooled" else [default, "mle"]


def fixed_pooling(model_class):
    """Return options that keep the counts of rows and of columns from choosing the pooling."""
    return {"pooling": 0.3} if "pooling" in model_class().get_params() else {}


def scatter_for(model_class):
    """Return an empty scatter of the kind that the model keeps."""
    return Scatter(per_class=model_class().partial_fit([[0.0]], [0]).scatter_.per_class)


ESTIMATES = [(model_class, name) for model_class in MODELS for name in estimates_of(model_class)]

"""The models among scikit-learn's tools, and without them."""

import pickle
import subprocess
import sys

import datasets
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from agreement import assert_identical, fitted_arrays
from models import MODELS
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError, UnsetMetadataPassedError
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks, get_tags
from sklearn.utils.validation import check_is_fitted

from lda_fast import LDA, PairwiseLDA
from lda_fast.sklearn import LinearDiscriminantAnalysis

X, y = datasets.iris()
WEIGHTS = np.arange(150) % 4 + 0.5
FRAME = pd.DataFrame(X, columns=list("abcd"), index=range(300, 150, -1))
ESTIMATORS = [kind() for kind in (*MODELS, LinearDiscriminantAnalysis)]
TRANSFORMERS = [estimator for estimator in ESTIMATORS if hasattr(estimator, "transform")]


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@pytest.mark.filterwarnings("ignore:Estimator .* does not inherit")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_check_estimator(estimator):
    estimator_checks.check_estimator(estimator, on_skip=None)
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("estimator", TRANSFORMERS, ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_output_transform_pandas",
        "check_global_set_output_transform_polars",
    ],
)
def test_checks_that_check_estimator_leaves_out(estimator, check):
    getattr(estimator_checks, check)(type(estimator).__name__, clone(estimator))


def test_clone_and_tags(model_class):
    model = model_class(shrinkage=0.2, priors=[1, 2, 3]).fit(X, y)
    twin = clone(model)
    assert twin.get_params() == model.get_params()
    assert is_classifier(twin)
    assert (get_tags(twin).transformer_tags is not None) == hasattr(model, "transform")
    check_is_fitted(model)
    for call in (lambda: check_is_fitted(twin), lambda: twin.predict(X)):
        with pytest.raises(NotFittedError):
            call()


def test_an_unknown_parameter_changes_nothing():
    model = LDA()
    with pytest.raises(ValueError, match=r"'solver'.*shrinkage"):
        model.set_params(rank=1, solver="svd")
    assert model.rank is None


def test_repr_shows_what_differs_from_the_defaults():
    assert repr(LDA()) == "LDA()"
    assert repr(LDA(2, shrinkage=None)) == "LDA(n_components=2, shrinkage=None)"
    assert repr(PairwiseLDA(priors=np.array([0.5, 0.5]))) == "PairwiseLDA(priors=[0.5, 0.5])"
    assert len(repr(LDA(costs=1 - np.eye(100)))) < 300
    assert "LDA(rank=1)" in sklearn.utils.estimator_html_repr(make_pipeline(LDA(rank=1)))


def test_grid_search_over_a_pipeline(model_class):
    pipeline = make_pipeline(StandardScaler(), LDA(2), model_class())
    grid = {f"{pipeline.steps[-1][0]}__shrinkage": [None, 0.5]}
    search = GridSearchCV(pipeline, grid, scoring="roc_auc_ovr", error_score="raise").fit(X, y)
    assert search.best_score_ > 0.99


@pytest.mark.parametrize("wrapper", [CalibratedClassifierCV, OneVsRestClassifier])
@pytest.mark.parametrize("first_row", [0, 50])
def test_meta_estimators(model_class, wrapper, first_row):
    rows, labels = X[first_row:], y[first_row:]
    model = wrapper(model_class()).fit(rows, labels)
    assert model.score(rows, labels) > 0.8
    assert_allclose(model.predict_proba(rows).sum(axis=1), 1)


@pytest.mark.usefixtures("routing")
def test_weights_are_routed_to_fit_and_score(model_class):
    model = model_class().set_fit_request(sample_weight=True).set_score_request(sample_weight="by")
    train, test = np.arange(0, 150, 2), np.arange(1, 150, 2)
    result = cross_validate(
        pickle.loads(pickle.dumps(model)),
        X[:, :2],
        y,
        cv=[(train, test)],
        params={"sample_weight": WEIGHTS, "by": WEIGHTS**2},
        return_estimator=True,
    )
    direct = model_class().fit(X[train, :2], y[train], WEIGHTS[train])
    assert_identical(fitted_arrays(result["estimator"][0]), fitted_arrays(direct))
    assert result["test_score"][0] == direct.score(X[test, :2], y[test], WEIGHTS[test] ** 2)


@pytest.mark.usefixtures("routing")
def test_weights_are_routed_to_a_transformer_and_to_partial_fit():
    steps = LDA().set_fit_request(sample_weight=True), LDA().set_fit_request(sample_weight=False)
    pipeline = make_pipeline(*steps).fit(X, y, sample_weight=WEIGHTS)
    assert_array_equal(pipeline[0].means_, LDA().fit(X, y, WEIGHTS).means_)
    assert_allclose(pipeline[1].priors_, 1 / 3)

    rest = OneVsRestClassifier(LDA().set_partial_fit_request(sample_weight=True))
    rest.partial_fit(X, y, classes=[0, 1, 2], sample_weight=WEIGHTS)
    assert_allclose(rest.estimators_[0].means_, LDA().fit(X, y == 0, WEIGHTS).means_)


def test_requests_must_be_enabled_and_stated(model_class):
    with pytest.raises(RuntimeError, match="enable_metadata_routing"):
        model_class().set_fit_request(sample_weight=True)
    with sklearn.config_context(enable_metadata_routing=True):
        with pytest.raises(UnsetMetadataPassedError):
            make_pipeline(model_class()).fit(X, y, sample_weight=WEIGHTS)
        model = model_class().set_fit_request(sample_weight=True).set_fit_request()
        assert model.get_metadata_routing().fit.requests == {"classes": None, "sample_weight": True}


def test_set_output():
    pipeline = clone(make_pipeline(StandardScaler(), LDA()).set_output(transform="pandas"))
    result = pipeline.fit_transform(FRAME, y)
    assert list(result.columns) == list(pipeline.get_feature_names_out()) == ["lda0", "lda1"]
    assert result.index.equals(FRAME.index)

    model = LDA().fit(X, y)
    with sklearn.config_context(transform_output="polars"):
        square = model.transform(X[:2])
        assert isinstance(square, pl.DataFrame)
        assert_array_equal(square, model.set_output(transform="default").transform(X[:2]))
        assert isinstance(model.set_output().transform(X), np.ndarray)
    with pytest.raises(ValueError, match=r"'arrow'.*polars"):
        model.set_output(transform="arrow")


def test_scikit_learn_is_not_needed():
    script = """
import sys
sys.modules["sklearn"] = None
from lda_fast import LDA
assert not {"scipy", "pandas", "polars"} & set(sys.modules)
model = LDA().set_params(rank=1).set_output(transform="pandas")
print(model, *model.fit_transform([[0], [1], [3], [5]], [0, 0, 1, 1]).columns)
try:
    import lda_fast.sklearn
except ImportError as error:
    print(error)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.startswith("LDA(rank=1) lda0\n")
    assert "`sklearn` extra" in printed

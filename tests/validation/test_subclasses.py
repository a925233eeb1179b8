"""A subclass's own methods are called, or the call is refused."""

import dask.array
import numpy as np
import pytest
from datasets import clouds
from numpy.testing import assert_array_equal

import lda_fast.sklearn
from lda_fast import LDA, cross_validate, fit_many, leave_one_out, plot, to_onnx

X, Y = clouds(60, 2, 2)
PREDICTING = ["predict", "predict_proba", "predict_log_proba", "decision_function"]


def with_own(method, base=LDA):
    def own(self, rows, *others):
        return getattr(base, method)(self, rows**2, *others)

    middle = type("Middle", (base,), {method: own})
    return type("Squaring", (middle,), {})()


@pytest.mark.parametrize("method", ["fit", "score", *PREDICTING])
@pytest.mark.parametrize("function", [cross_validate, fit_many])
def test_many_fits_refuse_a_method_that_they_would_skip(model_class, function, method):
    patched = model_class()
    setattr(patched, method, print)
    for model in (with_own(method, model_class), patched):
        with pytest.raises(TypeError, match=f"has its own {method}, which {function.__name__}"):
            function(model, X, Y)


@pytest.mark.parametrize(
    ("method", "call"),
    [
        ("fit", lambda model: leave_one_out(model, X, Y)),
        ("predict_proba", lambda model: leave_one_out(model, X, Y)),
        ("partial_fit", lambda model: fit_many(model, X, Y)),
        ("predict", lambda model: model.score(dask.array.from_array(X), Y)),
        ("predict", lambda model: model.summary(X, Y)),
        ("predict", lambda model: plot.direction(model, X, Y, between=(0, 1))),
        ("decision_function", lambda model: plot.projection(model, X, Y, between=(0, 1))),
        ("decision_function", lambda model: model.predict_top(X, 1)),
        ("predict_proba", to_onnx),
    ],
)
def test_other_shortcuts_refuse_it_too(method, call):
    with pytest.raises(TypeError, match=f"Squaring has its own {method}"):
        call(with_own(method).fit(X, Y))


def test_a_drop_in_with_its_own_scores_is_not_exported():
    from skl2onnx import to_onnx as by_skl2onnx

    model = with_own("decision_function", lda_fast.sklearn.LinearDiscriminantAnalysis).fit(X, Y)
    for export in (to_onnx, lambda model: by_skl2onnx(model, X[:1].astype(np.float32))):
        with pytest.raises(TypeError, match="its own decision_function"):
            export(model)


def test_a_subclass_that_changes_nothing_that_is_skipped_is_taken():
    expected = cross_validate(LDA(), X, Y).scores
    for model in (with_own("transform"), with_own("partial_fit"), lda_fast.sklearn.LDA()):
        assert_array_equal(cross_validate(model, X, Y).scores, expected)
    assert type(fit_many(with_own("transform"), X, [Y, Y])[1]).__name__ == "Squaring"
    model = with_own("predict").fit(X, Y)
    assert model.score(X, Y) == (model.predict(X) == Y).mean() != LDA().fit(X, Y).score(X, Y)

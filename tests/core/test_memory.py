"""Results and packed weights are shared, or refused before they are allocated."""

import numpy as np
import pytest
from agreement import peak_bytes
from datasets import clouds

from lda_fast import LDA, QDA, fit_many
from lda_fast._runtime import machine
from lda_fast.sklearn import LinearDiscriminantAnalysis as DropIn


@pytest.mark.parametrize("priors", [None, np.r_[0, np.ones(19)]])
def test_the_methods_of_qda_share_one_packed_copy_of_the_factors(priors):
    X, y = clouds(2000, 100, 20)
    model = QDA(priors=priors).fit(X, y)
    first = peak_bytes(lambda: model.predict(X[:3]))
    for method in (model.predict_proba, model.predict_log_proba, model.decision_function):
        assert peak_bytes(lambda method=method: method(X[:3])) < first / 10


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(machine, "available_memory", lambda: 7e7)


@pytest.mark.usefixtures("little_memory")
def test_long_labels_count_toward_a_result(model_class):
    X, y = clouds(60, 2, 2)
    labels, rows = y.astype("U1000"), np.zeros((20_000, 2))
    for model in (
        model_class().fit(X, labels),
        fit_many(model_class(), X, labels),
        DropIn().fit(X, labels),
    ):
        model.predict(X)
        with pytest.raises(MemoryError, match=r"20,000 rows.*are available"):
            model.predict(rows)


@pytest.mark.usefixtures("little_memory")
def test_the_columns_of_classes_without_rows_count_too():
    model = LDA().fit(*clouds(60, 2, 2), classes=range(1000))
    with pytest.raises(MemoryError, match=r"20,000 rows x 1,000 columns.*are available"):
        model.predict_proba(np.zeros((20_000, 2)))


def test_packed_factors_count_toward_a_stack(monkeypatch):
    X, y = clouds(400, 128, 2)
    monkeypatch.setattr(machine, "available_memory", lambda: 300 * 2.3 * 8 * 2 * 128**2)
    with pytest.raises(MemoryError, match="stack of 300 models"):
        fit_many(QDA(), np.broadcast_to(X, (300, *X.shape)), y)

"""A refusal that all models share names none of them."""

import numpy as np
import pytest

from lda_fast import QDA, PairwiseLDA, Scatter

X = np.arange(8.0).reshape(4, 2) ** 2
FAULTS = {
    "at least 2 classes": (X, [0, 0, 0, 0]),
    "more rows than classes": (X, [0, 1, 2, 3]),
    "real numbers": (X.astype(str), [0, 0, 1, 1]),
}


@pytest.mark.parametrize("cause", FAULTS)
@pytest.mark.parametrize(
    "fit",
    [
        QDA().fit,
        PairwiseLDA().fit,
        lambda X, y: QDA().fit_scatter(Scatter(per_class=True).update(X, y)),
    ],
    ids=["QDA", "PairwiseLDA", "Scatter"],
)
def test_other_models_do_not_speak_as_lda(fit, cause):
    with pytest.raises(ValueError, match=cause) as refusal:
        fit(*FAULTS[cause])
    assert "LDA" not in str(refusal.value)

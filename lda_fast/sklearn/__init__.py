"""Drop-ins for scikit-learn's discriminant analysis; see docs/scikit-learn.md.

`_linear` and `_quadratic` hold the two drop-ins, and `_base` what they share. A fit reads its input
(`_reading`), estimates covariances as scikit-learn does (`_class_rows`, `_covariances`), and turns
them into its attributes (`_solvers`, `_eigenvectors`). Prediction runs on scorers that are rebuilt
when an attribute is edited (`_scorers`).
`_classifiers` gives lda_fast's own models scikit-learn's base classes.
"""

from lda_fast._runtime.errors import import_extra

import_extra("sklearn", "sklearn", "lda_fast.sklearn")

from lda_fast.sklearn._classifiers import LDA, QDA, PairwiseLDA  # noqa: E402
from lda_fast.sklearn._linear import LinearDiscriminantAnalysis  # noqa: E402
from lda_fast.sklearn._quadratic import QuadraticDiscriminantAnalysis  # noqa: E402

__all__ = [
    "LDA",
    "QDA",
    "LinearDiscriminantAnalysis",
    "PairwiseLDA",
    "QuadraticDiscriminantAnalysis",
]

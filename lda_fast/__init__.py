"""Fast linear discriminant analysis that stays right on hard data."""

from importlib import import_module
from typing import TYPE_CHECKING

from lda_fast import _old_pickles
from lda_fast._config import show_config
from lda_fast._core.scatter import Scatter
from lda_fast._files.archive import ModelFileError
from lda_fast._load import load
from lda_fast._models.lda.model import LDA
from lda_fast._runtime.errors import NotFittedError

if TYPE_CHECKING:
    from lda_fast._export.model import to_onnx
    from lda_fast._models.lda.summary import Summary
    from lda_fast._models.pairwise.model import PairwiseLDA
    from lda_fast._models.qda.model import QDA
    from lda_fast._models.qda.summary import QuadraticSummary
    from lda_fast._stacks.stack import Stack, fit_many
    from lda_fast._validation.cross_validation import CrossValidation, cross_validate
    from lda_fast._validation.predictions import cross_val_predict, leave_one_out
    from lda_fast._validation.tuning import Tuning, tune
else:
    # Imported on first use, so that a program that only serves one model starts sooner.
    _HOMES = {
        "CrossValidation": "_validation.cross_validation",
        "PairwiseLDA": "_models.pairwise.model",
        "QDA": "_models.qda.model",
        "QuadraticSummary": "_models.qda.summary",
        "Stack": "_stacks.stack",
        "Summary": "_models.lda.summary",
        "Tuning": "_validation.tuning",
        "cross_val_predict": "_validation.predictions",
        "cross_validate": "_validation.cross_validation",
        "fit_many": "_stacks.stack",
        "leave_one_out": "_validation.predictions",
        "to_onnx": "_export.model",
        "tune": "_validation.tuning",
    }

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'lda_fast' has no attribute {name!r}")
        return getattr(import_module(f"lda_fast.{_HOMES[name]}"), name)

    def __dir__():
        return sorted({*globals(), *_HOMES})


_old_pickles.register()

__version__ = "0.2.0"
__all__ = [
    "LDA",
    "QDA",
    "CrossValidation",
    "ModelFileError",
    "NotFittedError",
    "PairwiseLDA",
    "QuadraticSummary",
    "Scatter",
    "Stack",
    "Summary",
    "Tuning",
    "cross_val_predict",
    "cross_validate",
    "fit_many",
    "leave_one_out",
    "load",
    "show_config",
    "to_onnx",
    "tune",
]

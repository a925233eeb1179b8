"""scikit-learn's estimator protocol. Only hooks that scikit-learn alone has use for import it."""

import inspect
import reprlib
from functools import partial
from importlib import import_module
from typing import Any, Self

from lda_fast._common import Array
from lda_fast._runtime.errors import import_extra

# scikit-learn's own marker for a request that is to stay as it is.
_UNCHANGED = "$UNCHANGED$"
_METADATA = {
    "fit": ("classes", "sample_weight"),
    "partial_fit": ("classes", "sample_weight"),
    "score": ("sample_weight",),
}

Request = bool | str | None


def _brief(value: object) -> str:
    """A parameter on one line, with long priors and costs cut short."""
    return reprlib.repr(getattr(value, "tolist", lambda: value)())


PREDICTING = ("predict", "predict_proba", "predict_log_proba", "decision_function")


def refuse_overridden(model: object, caller: str, remedy: str, *methods: str) -> None:
    """For a caller that works from a model's parts, in place of calling these methods."""
    for name in methods:
        owner = next(each for each in (model, *type(model).__mro__) if name in vars(each))
        if owner is model or owner.__module__.partition(".")[0] not in ("lda_fast", "sklearn"):
            raise TypeError(
                f"This {type(model).__name__} has its own {name}, which {caller} would not call. "
                f"{remedy}, or prepare the rows yourself and use a plain model."
            )


def _steps() -> Any:
    # They import skl2onnx, and only it calls these methods.
    return import_module("lda_fast._export.pipelines")


class Exportable:
    """The methods that skl2onnx looks for on an estimator."""

    def _exported(self) -> tuple[Any, Array]:
        """The predictor behind `predict` as it is now, and the classes."""
        raise NotImplementedError

    def onnx_parser(self) -> Any:
        return partial(_steps().declare_outputs, self)

    def onnx_shape_calculator(self) -> Any:
        return _steps().set_shapes

    def onnx_converter(self) -> Any:
        return _steps().convert


class Estimator(Exportable):
    """Parameters are the arguments of `__init__`, each stored unchanged under its own name."""

    _metadata_request: Any  # under this name, `clone` carries it over

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments.

        Parameters
        ----------
        deep : bool, default True
            Has no effect, since no parameter is an estimator.

        Returns
        -------
        dict
        """
        return {name: getattr(self, name) for name in self._defaults()}

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        parameters = inspect.signature(cls).parameters.values()
        return {each.name: each.default for each in parameters if each.kind != each.VAR_KEYWORD}

    def set_params(self, **params: Any) -> Self:
        """Change parameters. Those that shape the model take effect at the next fit.

        Parameters
        ----------
        **params
            Arguments of the constructor.

        Returns
        -------
        self
        """
        known = self._defaults()
        for name in params.keys() - known.keys():
            raise ValueError(f"Invalid parameter {name!r}. Choose from {sorted(known)}.")
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        defaults = self._defaults()
        changed = [
            f"{name}={shown}"
            for name, value in self.get_params().items()
            if (shown := _brief(value)) != _brief(defaults[name])
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags, TransformerTags

        transforms = hasattr(self, "transform")
        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            transformer_tags=TransformerTags(["float64", "float32"]) if transforms else None,
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(sparse=True),
        )

    def get_metadata_routing(self) -> Any:
        """Return which metadata each method asks of scikit-learn's meta-estimators.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRequest
        """
        routing = import_extra("sklearn.utils.metadata_routing", "sklearn", "Metadata routing")
        if hasattr(self, "_metadata_request"):
            return routing.get_routing_for_object(self._metadata_request)
        requests = routing.MetadataRequest(owner=type(self).__name__)
        for method, names in _METADATA.items():
            for name in names:
                getattr(requests, method).add_request(param=name, alias=None)
        return requests

    def _request(self, method: str, **aliases: Request) -> Self:
        sklearn = import_extra("sklearn", "sklearn", "Metadata routing")
        if not sklearn.get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                f"set_{method}_request is only available when metadata routing is enabled. "
                "Call sklearn.set_config(enable_metadata_routing=True) first."
            )
        requests = self.get_metadata_routing()
        for name, alias in aliases.items():
            if alias != _UNCHANGED:
                getattr(requests, method).add_request(param=name, alias=alias)
        self._metadata_request = requests
        return self

    def set_fit_request(
        self, *, classes: Request = _UNCHANGED, sample_weight: Request = _UNCHANGED
    ) -> Self:
        """Say what scikit-learn's meta-estimators should pass on to ``fit``.

        Parameters
        ----------
        classes, sample_weight : bool, str or None, optional
            True to receive it, False not to, a name to receive the metadata of that name, or None
            to make passing it an error.

        Returns
        -------
        self
        """
        return self._request("fit", classes=classes, sample_weight=sample_weight)

    def set_partial_fit_request(
        self, *, classes: Request = _UNCHANGED, sample_weight: Request = _UNCHANGED
    ) -> Self:
        """Say what scikit-learn's meta-estimators should pass on to ``partial_fit``.

        Parameters
        ----------
        classes, sample_weight : bool, str or None, optional
            As in ``set_fit_request``.

        Returns
        -------
        self
        """
        return self._request("partial_fit", classes=classes, sample_weight=sample_weight)

    def set_score_request(self, *, sample_weight: Request = _UNCHANGED) -> Self:
        """Say what scikit-learn's meta-estimators should pass on to ``score``.

        Parameters
        ----------
        sample_weight : bool, str or None, optional
            As in ``set_fit_request``.

        Returns
        -------
        self
        """
        return self._request("score", sample_weight=sample_weight)

"""The names of a transformer's columns, and the kind of container that they come in."""

import sys
from typing import Any, Self

import numpy as np

from lda_fast._common import Array
from lda_fast._input import Names

_CONTAINERS = ("default", "pandas", "polars")


def _checked(container: str) -> str:
    if container not in _CONTAINERS:
        raise ValueError(f"The transform output is {container!r}. Choose from {_CONTAINERS}.")
    return container


class NamedOutput:
    """scikit-learn's `set_output`, which works without it too."""

    _sklearn_output_config: dict[str, str]  # under this name, `clone` carries it over

    def _columns(self) -> tuple[int, Names, int]:
        """The number of input columns, their names, and the number of output columns."""
        raise NotImplementedError

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the names of the columns of ``transform``: "lda0", "lda1" and so on.

        Parameters
        ----------
        input_features : array-like of str, optional
            Only checked against the columns that the model was fitted on.

        Returns
        -------
        ndarray of str objects, shape (n_components,)
        """
        n_features, names, width = self._columns()
        if input_features is not None:
            if names is not None and tuple(input_features) != names:
                raise ValueError(
                    "input_features is not equal to feature_names_in_. Pass those names, or None."
                )
            if len(input_features) != n_features:
                raise ValueError(
                    f"input_features should have length equal to number of features "
                    f"({n_features}), got {len(input_features)}. Pass one name a column, or None."
                )
        return self._names_out(width)

    def _names_out(self, width: int) -> Array:
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{axis}" for axis in range(width)], dtype=object)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose what ``transform`` and ``fit_transform`` return.

        Until this is called, scikit-learn's ``transform_output`` setting decides. Dask input always
        gives a lazy result.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, optional
            An array, a pandas frame (with the index of pandas input), or a Polars frame. None
            changes nothing.

        Returns
        -------
        self
        """
        if transform is not None:
            self._sklearn_output_config = {"transform": _checked(transform)}
        return self

    def _contained(self, result: Array, X: Any) -> Any:
        if own := getattr(self, "_sklearn_output_config", None):
            container = own["transform"]
        elif get_config := getattr(sys.modules.get("sklearn"), "get_config", None):
            container = get_config()["transform_output"]
        else:
            return result
        if container == "default" or not isinstance(result, np.ndarray):
            return result
        # By the result's own width: another thread may have refitted the model by now.
        library, names = __import__(_checked(container)), self._names_out(result.shape[1])
        if container == "polars":
            return library.DataFrame(result, schema=names.tolist(), orient="row")
        index = X.index if isinstance(X, library.DataFrame) else None
        return library.DataFrame(result, index=index, columns=names, copy=False)

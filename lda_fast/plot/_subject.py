"""What a picture is drawn of: one of our models or a drop-in, perhaps at the end of a pipeline."""

import sys
from contextlib import suppress
from typing import Any

import numpy as np

from lda_fast._common import Array, Floats, Indices, quietly
from lda_fast._core.model import Model
from lda_fast._core.protocol import refuse_overridden
from lda_fast._input import Container, Table, as_table, container_of, find_labels, show_labels
from lda_fast._runtime.errors import NotFittedError
from lda_fast.plot._canvas import Names, listed


def _is_scikit_learns(model: Any, module: str, name: str) -> bool:
    """Nobody can hold such an object before its module is loaded, so nothing is imported."""
    return isinstance(model, getattr(sys.modules.get(f"sklearn.{module}"), name, ()))


def _steps(model: Any) -> list[Any]:
    """The estimators that a row passes through when it is predicted."""
    if _is_scikit_learns(model, "pipeline", "Pipeline"):
        return [inner for _, step in model.steps for inner in _steps(step)]
    # Imbalanced-learn's samplers act only in a fit.
    is_idle = model is None or isinstance(model, str) or hasattr(model, "fit_resample")
    return [] if is_idle else [model]


def of_pair(values: Array, codes: Indices, pair: Indices) -> tuple[Array, Indices]:
    if not (kept := np.isin(codes, pair)).any():
        raise ValueError("y has no row of either class in the pair. Pass rows of those classes.")
    return values[kept], codes[kept]


class Subject:
    """A classifier, and the steps that prepare its rows."""

    def __init__(self, given: Any) -> None:
        *self.steps, model = _steps(given) or [given]
        self.model, self.name = model, type(model).__name__
        theirs = "LinearDiscriminantAnalysis", "QuadraticDiscriminantAnalysis"
        is_theirs = any(_is_scikit_learns(model, "discriminant_analysis", each) for each in theirs)
        if not (isinstance(model, Model) or is_theirs):
            raise TypeError(
                f"lda_fast.plot cannot draw a {self.name}. Pass a fitted LDA, PairwiseLDA or QDA, "
                "a class of lda_fast.sklearn, or a pipeline that ends in one. For a search over "
                "parameters, pass its best_estimator_."
            )
        if not hasattr(model, "classes_"):
            raise NotFittedError(f"This {self.name} is not fitted yet. Call fit(X, y) first.")
        self.classes: Array = np.asarray(model.classes_)
        self.is_quadratic = not (hasattr(model, "boundary") or hasattr(model, "coef_"))

    def prepared(self, X: Any) -> Any:
        """The rows as the classifier gets them."""
        for step in self.steps:
            X = step.transform(X)
        return X

    def table(self, rows: Any) -> Table:
        """Rows that are already prepared."""
        return as_table(rows, _fitted_names(self.model))

    def feature_names(self, given: Names) -> list[str]:
        """Those of the classifier's own features."""
        count = self.model.n_features_in_
        if given is not None:
            return listed(given, count, "feature_names")
        names = _fitted_names(self.model)
        if names is None and self.steps:
            with suppress(AttributeError, ValueError):  # a step need not name its columns
                passed = None
                for step in self.steps:
                    passed = step.get_feature_names_out(passed)
                names = passed
        return [f"x{column}" for column in range(count)] if names is None else list(map(str, names))

    def pair(self, between: tuple[Any, Any] | None) -> Indices | None:
        """The two classes to draw, or None for all of them on the model's own axes."""
        classes = self.classes
        if between is not None:
            labels = between if np.iterable(between) else [between]
            pair = find_labels(np.fromiter(labels, object), classes)
            if len(pair) != 2 or pair.min() < 0 or pair[0] == pair[1]:
                raise ValueError(
                    f"between is {between!r}, which is not two different classes. Choose from "
                    f"{show_labels(classes)}."
                )
            return pair
        if self.is_quadratic:
            lack = f"{self.name} has no axes, since each class has its own covariance. Draw an LDA"
        elif not hasattr(self.model, "transform"):
            lack = f"{self.name} has a direction for each pair, and none for all. Draw an LDA"
        elif getattr(self.model, "solver", None) == "lsqr":
            lack = "The solver 'lsqr' finds no axes. Fit with solver='eigen'"
        else:
            return None
        if len(classes) != 2:
            raise ValueError(f"{lack}, or pass between=(a, b), with two of {show_labels(classes)}.")
        return np.arange(2)

    def plane(self, pair: Indices) -> tuple[Floats, float]:
        """The boundary between two classes, positive on the side of the second."""
        model = self.model
        remedy = "Draw its regions, with boundaries"
        refuse_overridden(model, "a picture of its planes", remedy, "predict", "decision_function")
        if isinstance(model, Model):
            plane: tuple[Floats, float] = self.model.boundary(*self.classes[pair[::-1]])
            return plane
        terms = np.column_stack([model.coef_, model.intercept_]).astype(np.float64)
        margin = _margin(terms.T if len(terms) > 1 else terms[0], pair)
        return margin[:-1], float(margin[-1])

    def margins(self, rows: Any, pair: Indices) -> Array:
        """Each prepared row's margin, which is positive on the side of the pair's second class."""
        if self.is_quadratic:
            margins = _margin(np.asarray(self.model.decision_function(rows)), pair)
            costs = self.model._fitted().settings.costs if isinstance(self.model, Model) else None
            if costs is not None:
                margins = margins + np.log(costs[pair[1], pair[0]] / costs[pair[0], pair[1]])
        else:
            np.asarray(self.model.predict(rows))  # for its checks of columns and values
            table, (weights, constant) = self.table(rows), self.plane(pair)
            blocks = map(table.rows, table.blocks(table.n_features))
            margins = np.concatenate([block.take(slice(None)) @ weights for block in blocks])
            margins += constant
        if not np.isfinite(margins).all():
            raise ValueError(
                f"One of {show_labels(self.classes[pair])} has no rows or a prior of 0, so they "
                "have no boundary. Choose another pair."
            )
        return margins


@quietly
def _margin(scores: Array, pair: Indices) -> Array:
    """From a column for each class, or from a lone score on the side of the second of two."""
    if scores.ndim == 1:
        return scores if pair[1] else -scores
    margins: Array = scores[:, pair[1]] - scores[:, pair[0]]
    return margins


def _fitted_names(estimator: Any) -> Any:
    names = getattr(estimator, "feature_names_in_", None)
    return None if names is None else tuple(names)


class Plane:
    """The two features in which a picture is drawn, and the classifier as a function of them.

    They are a pipeline's input if `given_first` and that has two, and otherwise its last step's.
    """

    def __init__(self, subject: Subject, picture: str, given_first: bool) -> None:
        self.subject, self.picture, self._frame = subject, picture, None
        self.first = [*subject.steps, subject.model][0]
        self.is_given = not subject.steps or (
            given_first and getattr(self.first, "n_features_in_", None) == 2
        )
        if not self.is_given:
            self.first = subject.model
        if (count := self.first.n_features_in_) != 2:
            raise ValueError(
                f"{picture} draws two features, but the model has {count}. Fit one on two columns "
                "or on the first two of LDA's transform, or draw projection instead."
            )

    def names(self, given: Names) -> list[str]:
        if given is not None:
            return listed(given, 2, "feature_names")
        if self.is_given:
            return list(_fitted_names(self.first) or ("x0", "x1"))
        return [f"{name} (transformed)" for name in self.subject.feature_names(None)]

    def points(self, X: Any) -> Floats:
        prepared = self.subject.prepared(X)
        rows = X if self.is_given else prepared
        table = as_table(rows, _fitted_names(self.first))
        if not table.n_rows:
            raise ValueError(f"{self.picture} was given no rows to draw. Pass at least one.")
        self.subject.model.predict(prepared)  # for its checks of columns and values
        if container_of(rows) in (Container.PANDAS_FRAME, Container.POLARS_FRAME):
            self._frame = rows
        return table.values(range(table.n_rows))

    def _rows(self, points: Floats) -> Any:
        """Points in the user's kind of frame, since a step may look columns up by name."""
        rows: Any = points
        if self._frame is not None:
            rows = type(self._frame)(points)
            rows.columns = self._frame.columns
        return self.subject.prepared(rows) if self.is_given else rows

    def predict(self, points: Floats) -> Array:
        return np.asarray(self.subject.model.predict(self._rows(points)))

    def predict_proba(self, points: Floats) -> Array:
        return np.asarray(self.subject.model.predict_proba(self._rows(points)))

"""A classifier's recipe as ONNX operators."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lda_fast._common import Array, Floats
from lda_fast._core.predictor import Method
from lda_fast._input import show_labels
from lda_fast._kernels.core import Finish, Recipe


class Graph:
    """A list of operators. Tensors go by name, and an array stands for a constant."""

    real: type[np.floating[Any]] = np.float64  # what the scores are computed in

    def __init__(self, opset: int, new_name: Callable[[str], str] | None = None) -> None:
        self.opset = opset
        self.nodes: list[tuple[str, list[str], list[str], dict[str, Any]]] = []
        self._new_name = new_name

    def node(self, operator: str, inputs: list[str], output: str | None, **attributes: Any) -> str:
        """Add an operator with one output, and return that output's name."""
        if output is None:
            output = self._new_name(operator) if self._new_name else f"{operator}{len(self.nodes)}"
        self.nodes.append((operator, inputs, [output], attributes))
        return output

    def constant(self, values: Array) -> str:
        from onnx.numpy_helper import from_array

        return self.node("Constant", [], None, value=from_array(values))

    def apply(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        return self.node(operator, names, None, **attributes)

    def reals(self, values: Any) -> Array:
        return np.asarray(values, self.real)

    def cast(self, tensor: str, dtype: Any, output: str | None = None) -> str:
        from onnx.helper import np_dtype_to_tensor_dtype

        return self.node("Cast", [tensor], output, to=np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def reduce(self, operator: str, tensor: str, axis: int, keepdims: int = 0) -> str:
        if self.opset < (13 if operator == "ReduceSum" else 18):  # when axes became an input
            return self.apply(operator, tensor, axes=[axis], keepdims=keepdims)
        return self.apply(operator, tensor, np.array([axis], np.int64), keepdims=keepdims)


def label_table(classes: Array) -> Array:
    """The classes in a type that ONNX has."""
    if classes.dtype.kind in "biu" and np.can_cast(classes.dtype, np.int64):
        return classes.astype(bool if classes.dtype.kind == "b" else np.int64)
    if classes.dtype.kind in "uf" and classes.dtype.itemsize <= 8:
        return classes.astype(np.float64 if classes.dtype.kind == "f" else np.uint64)
    if all(isinstance(label, str) for label in classes):
        return np.array([str.__str__(label) for label in classes], object)
    raise ValueError(
        f"ONNX has no type for the labels {show_labels(classes)}. Fit with integers or text."
    )


def _linear(graph: Graph, recipe: Recipe, rows: str) -> str:
    weights, bias, centre = recipe.weights, recipe.bias, recipe.centre
    if recipe.relative:
        weights, bias = weights - weights[0], bias - bias[0]
    # A feature without weight is left as it is. The bias makes up for rounding the centre.
    used = graph.reals(np.where(weights.any(axis=0), centre, 0))
    bias = bias + np.einsum("kd,d->k", weights, used - centre)
    products = graph.apply("MatMul", graph.apply("Sub", rows, used), graph.reals(weights.T))
    return graph.apply("Add", products, graph.reals(bias))


def _by_distance(graph: Graph, gaps: str, curvature: float, bias: Floats) -> str:
    """From each class's gaps, in shape (classes, rows, axes), to scores."""
    squares = graph.reduce("ReduceSum", graph.apply("Mul", gaps, gaps), 2)
    scaled = graph.apply("Mul", graph.apply("Transpose", squares), graph.reals(curvature))
    return graph.apply("Add", scaled, graph.reals(bias))


def _scores(graph: Graph, recipe: Recipe, rows: str) -> str:
    if recipe.factors is not None and recipe.remainders is not None:
        gaps = graph.apply("Sub", rows, recipe.weights[:, None])
        gaps = graph.apply("Sub", gaps, recipe.remainders[:, None])
        gaps = graph.apply("MatMul", gaps, recipe.factors.transpose(0, 2, 1))
        return _by_distance(graph, gaps, recipe.curvature, recipe.bias)
    scores = _linear(graph, recipe, rows)
    if recipe.centres is None or recipe.centre_bias is None:
        return scores
    gaps = graph.apply("Sub", scores, graph.reals(recipe.centres[:, None]))
    return _by_distance(graph, gaps, recipe.curvature, recipe.centre_bias)


def _vote(graph: Graph, recipe: Recipe, margins: str) -> tuple[str, str]:
    """Log probabilities up to a shared term; and the same with only the most voted for left in."""
    own, other = np.indices((recipe.n_outputs,) * 2)
    sides = np.sign(other - own)  # 1 where a class is the first of its pair, and 0 against itself
    pairs = np.zeros(sides.shape, np.int64)
    pairs[sides > 0] = np.arange(len(recipe.bias))
    pairs = pairs + pairs.T

    def by_class(values: str, signs: Array) -> str:
        return graph.apply("Mul", graph.apply("Gather", values, pairs, axis=1), graph.reals(signs))

    firsts_wins = graph.cast(graph.apply("Greater", margins, graph.reals(0)), graph.real)
    votes = graph.reduce("ReduceSum", by_class(firsts_wins, sides), 2)
    votes = graph.apply("Add", votes, graph.reals((sides < 0).sum(axis=1)))
    if recipe.cost_odds is not None:
        margins = graph.apply("Sub", margins, graph.reals(recipe.cost_odds))
    against = by_class(margins, -sides)
    peaks = graph.reduce("ReduceMax", against, 2, keepdims=1)
    terms = graph.apply("Exp", graph.apply("Sub", against, peaks))
    totals = graph.apply("Log", graph.reduce("ReduceSum", terms, 2))
    scores = graph.apply("Neg", graph.apply("Add", totals, graph.reduce("ReduceSum", peaks, 2)))
    beaten = graph.apply("Less", votes, graph.reduce("ReduceMax", votes, 1, keepdims=1))
    tempered = graph.apply("Div", scores, graph.reals(recipe.temperature))
    return tempered, graph.apply("Where", beaten, graph.reals(-np.inf), scores)


def add_classifier(
    graph: Graph, predictor: Any, labels: Array, rows: str, dtype: Any, outputs: list[str]
) -> None:
    """Add the operators from rows of this dtype to the two outputs: labels and probabilities."""
    recipe, active = predictor.scorer(Method.PREDICT).recipe, predictor.active
    graph.real = np.float32 if dtype == np.float32 and recipe.suits_float32() else np.float64
    merits = scores = _scores(graph, recipe, graph.cast(rows, graph.real))
    if recipe.finish == Finish.VOTE_LABEL:
        scores, merits = _vote(graph, recipe, scores)
    probabilities = graph.apply("Softmax", scores, axis=1)
    if recipe.costs is not None and len(active) > 1:
        merits = graph.apply(
            "MatMul", probabilities, graph.reals(-recipe.costs / recipe.costs.max())
        )
    winners = graph.apply("ArgMax", merits, axis=1, keepdims=0)
    graph.node("Gather", [graph.constant(labels[active]), winners], outputs[0], axis=0)
    if len(active) < len(labels):  # a class that is never predicted keeps a column of zeros
        present = np.isin(np.arange(len(labels)), active)
        places = np.maximum(present.cumsum(dtype=np.int64) - 1, 0)
        widened = graph.apply("Gather", probabilities, places, axis=1)
        probabilities = graph.apply("Mul", widened, graph.reals(present))
    graph.cast(probabilities, dtype, outputs[1])

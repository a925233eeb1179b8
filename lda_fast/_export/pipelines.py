"""The three steps by which skl2onnx converts an estimator that it does not know."""

from typing import Any

import numpy as np
from skl2onnx import update_registered_converter
from skl2onnx.common.data_types import guess_data_type

from lda_fast._core.protocol import PREDICTING, refuse_overridden
from lda_fast._export.operators import Graph, add_classifier, label_table

_ALIAS = "LdaFastClassifier"
# Probabilities are always a matrix, which is what zipmap=False asks for. skl2onnx passes True
# unasked to the last step of a pipeline.
_OPTIONS = {"zipmap": [True, False], "raw_scores": [False], "nocl": [False]}


def _real_type(rows: Any) -> Any:
    return np.float64 if type(rows.type).__name__ == "DoubleTensorType" else np.float32


def _output_types(model: Any, rows: Any) -> list[Any]:
    labels, n_rows = label_table(model.classes_), rows.get_first_dimension()
    examples = (
        labels.astype(str) if labels.dtype == object else labels,
        np.zeros(1, _real_type(rows)),
    )
    label, probabilities = (type(guess_data_type(each)[0][1]) for each in examples)
    return [label([n_rows]), probabilities([n_rows, len(labels)])]


def declare_outputs(model: Any, scope: Any, inputs: list[Any]) -> list[Any]:
    # skl2onnx refuses every option for a class that is not on its list, even those that it adds.
    update_registered_converter(
        type(model), _ALIAS, set_shapes, convert, parser=_parse, options=_OPTIONS
    )
    types = zip(("label", "probabilities"), _output_types(model, inputs[0]), strict=True)
    return [scope.declare_local_variable(name, of) for name, of in types]


def _parse(scope: Any, model: Any, inputs: list[Any], custom_parsers: Any = None) -> Any:
    """Once a class is on that list, skl2onnx calls this in place of the model's own parser."""
    operator = scope.declare_local_operator(_ALIAS, model)
    operator.inputs = inputs
    operator.outputs.extend(declare_outputs(model, scope, inputs))
    return operator.outputs


def set_shapes(operator: Any) -> None:
    types = _output_types(operator.raw_operator, operator.inputs[0])
    for output, of in zip(operator.outputs, types, strict=True):
        output.set_type(of)


def convert(scope: Any, operator: Any, container: Any) -> None:
    model, opset = operator.raw_operator, container.target_opset
    refuse_overridden(model, "the graph", "Register a converter for it", *PREDICTING)
    predictor, classes = model._exported()
    graph = Graph(opset, scope.get_unique_variable_name)
    dtype, names = _real_type(operator.inputs[0]), [each.full_name for each in operator.inputs]
    rows = names[0]
    if len(names) > 1:  # a frame arrives as one input for each column
        dtype = np.result_type(*map(_real_type, operator.inputs))
        rows = graph.apply("Concat", *(graph.cast(name, dtype) for name in names), axis=1)
    outputs = [each.full_name for each in operator.outputs]
    add_classifier(graph, predictor, label_table(classes), rows, dtype, outputs)
    for kind, *tensors, attributes in graph.nodes:
        name = scope.get_unique_operator_name(kind)
        container.add_node(kind, *tensors, op_version=opset, name=name, **attributes)

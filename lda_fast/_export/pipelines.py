"""The three steps by which skl2onnx converts an estimator that it does not know."""

from typing import Any

import numpy as np
from skl2onnx import update_registered_converter
from skl2onnx.common.data_types import guess_data_type

from lda_fast._estimators.protocol import PREDICTING, refuse_overridden
from lda_fast._export.operators import Graph, add_classifier, label_table

_ALIAS = "LdaFastClassifier"
# Probabilities are always a matrix, which is what zipmap=False asks for. skl2onnx passes True
# unasked to the last step of a pipeline.
_OPTIONS = {"zipmap": [True, False], "raw_scores": [False], "nocl": [False]}


class _PipelineGraph(Graph):
    def __init__(self, scope: Any, container: Any) -> None:
        self.scope, self.container, self.opset = scope, container, container.target_opset

    def node(self, operator: str, inputs: list[str], output: str | None, **attributes: Any) -> str:
        name: str = output or self.scope.get_unique_variable_name(operator)
        self.container.add_node(
            operator,
            inputs,
            [name],
            op_version=self.opset,
            name=self.scope.get_unique_operator_name(operator),
            **attributes,
        )
        return name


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
    for output in declare_outputs(model, scope, inputs):
        operator.outputs.append(output)
    return operator.outputs


def set_shapes(operator: Any) -> None:
    types = _output_types(operator.raw_operator, operator.inputs[0])
    for output, of in zip(operator.outputs, types, strict=True):
        output.set_type(of)


def convert(scope: Any, operator: Any, container: Any) -> None:
    refuse_overridden(
        operator.raw_operator, "the graph", "Register a converter for it", *PREDICTING
    )
    graph, (predictor, classes) = (
        _PipelineGraph(scope, container),
        operator.raw_operator._exported(),
    )
    dtype, names = _real_type(operator.inputs[0]), [each.full_name for each in operator.inputs]
    rows = names[0]
    if len(names) > 1:  # a frame arrives as one input for each column
        dtype = np.result_type(*map(_real_type, operator.inputs))
        rows = graph.apply("Concat", *(graph.cast(name, dtype) for name in names), axis=1)
    outputs = [each.full_name for each in operator.outputs]
    add_classifier(graph, predictor, label_table(classes), rows, dtype, outputs)

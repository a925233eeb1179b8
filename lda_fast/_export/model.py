"""One classifier as an ONNX model."""

from typing import Any

import numpy as np

from lda_fast._core.protocol import PREDICTING, refuse_overridden
from lda_fast._export.operators import Graph, add_classifier, label_table
from lda_fast._runtime.errors import import_extra

_OPSET = 18


def to_onnx(model: Any, *, dtype: Any = np.float32) -> Any:
    """Export a fitted model's ``predict`` and ``predict_proba``, with its costs and tie rule.

    The graph has the input "X", and the outputs "label" and "probabilities". It takes columns by
    position, and does not check for missing values. This needs the ``onnx`` package.

    Parameters
    ----------
    model : LDA, PairwiseLDA, QDA or a class of ``lda_fast.sklearn``
        For a pipeline that ends in one of them, use ``skl2onnx.to_onnx``.
    dtype : {numpy.float32, numpy.float64}, default numpy.float32
        Of the rows and the probabilities. Where float32 arithmetic would cost accuracy, the graph
        computes in float64 inside.

    Returns
    -------
    onnx.ModelProto

    Examples
    --------
    >>> import numpy as np
    >>> from onnx.reference import ReferenceEvaluator
    >>> from lda_fast import LDA, to_onnx
    >>> exported = to_onnx(LDA().fit([[0], [1], [4], [5]], ["a", "a", "b", "b"]))
    >>> rows = np.array([[0.5], [4.5]], np.float32)
    >>> labels, probabilities = ReferenceEvaluator(exported).run(None, {"X": rows})
    >>> labels.tolist()
    ['a', 'b']
    """
    if not hasattr(model, "_exported"):
        raise TypeError(
            f"to_onnx takes a model of lda_fast, not {type(model).__name__}. For a pipeline that "
            "ends in one, use skl2onnx.to_onnx."
        )
    refuse_overridden(model, "to_onnx", "Export a pipeline by skl2onnx", *PREDICTING)
    if dtype is None or not any(np.dtype(real) == dtype for real in (np.float32, np.float64)):
        raise ValueError(f"dtype is {dtype!r}. Give numpy.float32 or numpy.float64.")
    onnx, dtype = import_extra("onnx", "onnx", "to_onnx"), np.dtype(dtype)
    predictor, classes = model._exported()
    graph, labels, helper = Graph(_OPSET), label_table(classes), onnx.helper
    add_classifier(graph, predictor, labels, "X", dtype, ["label", "probabilities"])

    def tensor(name: str, of: Any, *columns: int) -> Any:
        element = helper.np_dtype_to_tensor_dtype(of)
        return helper.make_tensor_value_info(name, element, ["rows", *columns])

    whole = helper.make_graph(
        [helper.make_node(*node, **attributes) for *node, attributes in graph.nodes],
        type(model).__name__,
        [tensor("X", dtype, predictor.features.n_features)],
        [tensor("label", labels.dtype), tensor("probabilities", dtype, len(labels))],
    )
    # The oldest file version that has these operators, so that older runtimes open it.
    opsets = [helper.make_opsetid("", graph.opset)]
    return helper.make_model_gen_version(whole, producer_name="lda_fast", opset_imports=opsets)

"""Finding the steps behind some chunks that are not known to keep their rows in order.

Dask may give a frame's rows in another order on each run, or for each choice of columns. An array
or a delayed value keeps only the tasks of the frame that it came from, so steps are known by their
tasks. If Dask renames one, it is no longer known, which can only cause a refusal.
"""

import re
from collections.abc import Iterator
from functools import partial
from graphlib import TopologicalSorter
from inspect import isclass, isroutine
from typing import Any

from dask._task_spec import GraphNode, NestedContainer, Task, convert_legacy_graph
from dask.utils import apply, key_split

Graph = dict[Any, Any]

_FRAME_MODULES = ("dask.dataframe", "distributed.shuffle._shuffle", "distributed.shuffle._merge")
_KEEP_ORDER = re.compile(
    r"""
    (dask|pandas|_operator|builtins|lda_fast)\b.*:(  # any other function is the user's
    getitem | getattr | query | dropna | drop_by_shallow_copy | assign | eval
    | add | sub | mul | truediv | floordiv | mod | pow | neg | pos | abs | round | clip
    | lt | le | gt | ge | eq | ne | and_ | or_ | xor | inv | isin | between | isna | notnull
    | sum | prod | mean | std | var | min | max | count | any | all  # along each row
    | fillna | replace | where | mask | map | apply
    | astype | to_numeric | to_timedelta | _to_string_dtype | _categorize_block
    | to_frame | to_series | reset_index | assign_index | rename_axis | add_prefix | add_suffix
    | values | to_records | _concat | split_evenly | boundary_slice
    | (MethodOperator|FunctionMap|PropertyMap|ToDatetime|GetDummies|ConcatIndexed)\.operation
    | (RenameFrame|RenameSeries|ColumnsSetter|CaseWhen|CatBlockwise)\.operation
    | mean_aggregate | _finalize_scalar_result | Series  # these finish a statistic
    | check_meta | _return_input | _identity_cast | ProhibitReuse\._identity | _OnPartition
    ) | numpy:ufunc
    """,
    re.VERBOSE,
)
# These go by the step's name, since they share their function with a step that interleaves rows.
_JOINS_IN_ORDER = {"repartitiondivisions", "repartitionsize", "stackpartition"}
# One number for a whole column has no rows to be out of order.
_STATISTIC = re.compile(
    r"dask.*(_reductions:(Sum|Prod|Min|Max|Var|Count|Len|Size|Any|All)\.|:merge_percentiles)"
)


def _opened(node: Any) -> Iterator[Any]:
    """A node and those that are fused or nested in it, each before its inputs."""
    arguments: Any = getattr(node, "args", ())
    if isinstance(node, Task) and node.has_subgraph():
        inner = arguments[0]
        inputs = {key: each.dependencies & inner.keys() for key, each in inner.items()}
        arguments = [inner[key] for key in TopologicalSorter(inputs).static_order()][::-1]
    elif not isinstance(node, NestedContainer):
        yield node
    for argument in arguments:
        if isinstance(argument, GraphNode):
            yield from _opened(argument)


def _function_of(task: Any) -> str:
    """What a task calls, without Dask's wrappers, as "module:name"."""
    function = task.args[0] if task.func is apply else task.kwargs.get("_func", task.func)
    while isinstance(function, partial):
        function = function.func
    if isinstance(owner := getattr(function, "__self__", None), type):
        return f"{owner.__module__}:{owner.__name__}.{function.__name__}"
    named = function if isroutine(function) or isclass(function) else type(function)
    return f"{getattr(named, '__module__', '')}:{getattr(function, 'method', named.__qualname__)}"


def _keeps_order(task: Any, function: str) -> bool:
    if function in ("dask.dataframe.methods:loc", "dask.dataframe.methods:try_loc"):
        return isinstance(task.args[1], slice) or len(task.dependencies) > 1  # not by a list
    return bool(_KEEP_ORDER.fullmatch(function)) or key_split(task.key) in _JOINS_IN_ORDER


def doubtful_steps(graph: Graph, outputs: list[Any], in_frame: bool) -> dict[Any, str]:
    """The keys and names of the last frame steps behind these chunks that may reorder rows.

    Reads, and the steps of arrays and delayed values, are taken to give one order.
    """
    nodes, found, seen = convert_legacy_graph(graph), {}, set()
    waiting = [(key, in_frame) for key in outputs]
    while waiting:
        key, in_frame = visit = waiting.pop()
        if visit in seen or key not in nodes:  # a cluster holds what the graph lacks
            continue
        seen.add(visit)
        for task in _opened(nodes[key]):
            if not (isinstance(task, Task) and task.dependencies):
                in_frame &= key_split(task.key) != "delayed-container"  # from_delayed
                continue
            function = _function_of(task)
            in_frame |= function.startswith(_FRAME_MODULES)
            in_frame &= not function.startswith("dask.dataframe.io")  # a read, or from_dask_array
            if in_frame and _STATISTIC.match(function):
                break
            if in_frame and not _keeps_order(task, function):
                found[key] = key_split(task.key or key)
                break
        else:
            waiting += [(each, in_frame) for each in nodes[key].dependencies]
    return found

"""Putting X, y and the weights on one task graph, in which their rows are in one order."""

from dataclasses import dataclass
from itertools import accumulate
from math import isnan
from typing import Any
from uuid import uuid4

from dask import compute, delayed
from dask.array import Array as DaskArray
from dask.base import collections_to_expr
from dask.core import flatten
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph

from lda_fast._dask.steps import Graph, doubtful_steps
from lda_fast._input import is_dask

_NAMES = ("X", "y", "sample_weight")


def length(part: Any) -> int:
    return int(part.shape[0])


@dataclass
class Chunked:
    """The lazy chunks of a collection, each of whole rows, and their lengths if they are known."""

    parts: list[Any]
    sizes: list[int] | None


def count_rows(*values: Any) -> None:
    """Fill in the lengths that are not known, which costs one pass over those collections."""
    unknown = [each for each in values if isinstance(each, Chunked) and each.sizes is None]
    counts = compute(*([delayed(length)(part) for part in each.parts] for each in unknown))
    for each, sizes in zip(unknown, counts, strict=True):
        each.sizes = sizes


def bounds_of(sizes: list[int] | None) -> list[int]:
    """Where chunks start and end, once they are counted."""
    assert sizes is not None
    return [0, *accumulate(sizes)]


def has_rows(collection: Any) -> bool:
    """False for a delayed value, a scalar, a bag, or an array of three dimensions."""
    return hasattr(type(collection), "ndim") and collection.ndim in (1, 2)


def _is_frame(collection: Any) -> bool:
    return has_rows(collection) and not isinstance(collection, DaskArray)


def _one_graph(collections: dict[str, Any], optimise: bool) -> tuple[Graph, dict[str, list[Any]]]:
    """One graph for them all, and the keys of each one's chunks.

    Optimised apart, each would get its own copy of the steps that they share.
    """
    frames = {name: each for name, each in collections.items() if _is_frame(each)}
    arrays = {name: each for name, each in collections.items() if name not in frames}
    graph: Graph = {}
    keys = {}
    if arrays:
        for name, array in arrays.items():
            arrays[name] = array.rechunk({1: -1}) if array.numblocks[1:] > (1,) else array
            keys[name] = list(flatten(arrays[name].__dask_keys__()))
        merged = HighLevelGraph.merge(*(array.__dask_graph__() for array in arrays.values()))
        for layer in merged.layers.values():
            if layer.is_materialized():  # the optimiser drops the futures that keep data alive
                graph.update(layer)
        graph.update(DaskArray.__dask_optimize__(merged, list(keys.values())))
    if frames:
        together = collections_to_expr(list(frames.values()))
        together = together.optimize() if optimise else together.lower_completely()
        keys.update(zip(frames, together.__dask_keys__(), strict=True))
        graph.update(together.__dask_graph__())
    return graph, keys


def _refusal(name: str, steps: list[str]) -> ValueError:
    return ValueError(
        f"{name} comes from a Dask frame's step, {min(steps)!r}, that is not known to keep rows in "
        "one order, so they cannot be matched with anything that is computed apart from it. Take "
        "X, y and sample_weight as columns of one frame, after its last such step and without "
        "making arrays of them. Or call persist() on the whole frame, as in "
        "`frame = frame.persist()`, and only then take them from it."
    )


def _in_one_order(collections: dict[str, Any], alone: bool) -> tuple[Graph, dict[str, list[Any]]]:
    """Their graph and keys, if it orders their rows alike. `alone`: nothing else must match."""
    # Even in one graph, the optimiser now and then gives columns shuffles of their own.
    for optimise in True, False:
        graph, keys = _one_graph(collections, optimise)
        steps = {
            name: doubtful_steps(graph, keys[name], _is_frame(each))
            for name, each in collections.items()
        }
        # A task that they all share runs once, so whatever order it gives is that of them all.
        shared = set.intersection(*map(set, steps.values())) if alone and steps else set()
        if all(each.keys() == shared for each in steps.values()):
            return graph, keys
    name = next(name for name, each in steps.items() if each.keys() != shared)
    raise _refusal(name, [step for key, step in steps[name].items() if key not in shared])


def _computed_whole(name: str, value: Any) -> Any:
    outputs = list(flatten(value.__dask_keys__()))
    if steps := doubtful_steps(dict(value.__dask_graph__()), outputs, in_frame=False):
        raise _refusal(name, list(steps.values()))
    return value.compute()


def _known_sizes(collection: Any) -> list[int] | None:
    known = isinstance(collection, DaskArray) and not isnan(collection.shape[0])
    return list(map(int, collection.chunks[0])) if known else None


def aligned(*values: Any) -> tuple[list[Any], Any]:
    """X, y and the weights, with each Dask collection as a `Chunked`; and a lazy check, or None.

    Their rows match by position, if the chunks and the check are computed in one call.
    """
    given = dict(zip(_NAMES, values, strict=False))
    lazy = {name: value for name, value in given.items() if is_dask(value) and has_rows(value)}
    others = [name for name, value in given.items() if name not in lazy and value is not None]
    graph, keys = _in_one_order(lazy, alone=not others)
    layer = f"rows-{uuid4().hex}"
    layers = HighLevelGraph.from_collections(layer, graph)
    parts = {name: [Delayed(key, layers, layer=layer) for key in keys[name]] for name in lazy}
    for name, value in given.items():
        if name in lazy:
            given[name] = Chunked(parts[name], _known_sizes(value))
        elif is_dask(value):
            given[name] = _computed_whole(name, value) if len(values) > 1 else value.compute()
    indexed = {name: each for name, each in lazy.items() if hasattr(each._meta, "iloc")}
    if len(indexed) < 2:
        return list(given.values()), None
    from lda_fast._dask.indexes import index_check  # arrays need no pandas

    return list(given.values()), index_check(indexed, parts)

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

_UNKNOWN_ORDER = (
    "{} comes from a Dask frame's step, {!r}, that is not known to keep rows in one order, so they "
    "cannot be matched with anything that is computed apart from it. Take X, y and sample_weight "
    "as columns of one frame, after its last such step and without making arrays of them. Or call "
    "persist() on the whole frame, as in `frame = frame.persist()`, and then take them from it."
)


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


def has_rows(value: Any) -> bool:
    """Whether it comes in chunks of rows, as delayed values, bags and Dask's scalars do not."""
    return is_dask(value) and hasattr(type(value), "ndim") and value.ndim in (1, 2)


def _is_frame(collection: Any) -> bool:
    return not isinstance(collection, DaskArray | Delayed)


def _one_graph(collections: dict[str, Any], optimise: bool) -> tuple[Graph, dict[str, list[Any]]]:
    """One graph for them all, and the keys of each one's chunks.

    Optimised apart, each would get its own copy of the steps that they share.
    """
    frames = {name: each for name, each in collections.items() if _is_frame(each)}
    others = {name: each for name, each in collections.items() if name not in frames}
    graph: Graph = {}
    keys = {name: list(flatten(each.__dask_keys__())) for name, each in others.items()}
    if others:
        merged = HighLevelGraph.merge(*(each.__dask_graph__() for each in others.values()))
        for layer in merged.layers.values():
            if layer.is_materialized():  # the optimiser drops the futures that keep data alive
                graph.update(layer)
        # Fusing fails on some of the tasks that a frame leaves in a delayed value.
        fuse = all(isinstance(each, DaskArray) for each in others.values())
        graph.update(DaskArray.__dask_optimize__(merged, list(keys.values())) if fuse else merged)
    if frames:
        together = collections_to_expr(list(frames.values()))
        together = together.optimize() if optimise else together.lower_completely()
        keys.update(zip(frames, together.__dask_keys__(), strict=True))
        graph.update(together.__dask_graph__())
    return graph, keys


def _in_one_order(collections: dict[str, Any], alone: bool) -> tuple[Graph, dict[str, list[Any]]]:
    """Their graph and keys, if it orders their rows alike. `alone`: nothing else must match."""
    # Even in one graph, the optimiser now and then gives columns shuffles of their own.
    for optimise in True, False:
        graph, keys = _one_graph(collections, optimise)
        steps = {
            name: doubtful_steps(graph, keys[name], in_frame=_is_frame(each))
            for name, each in collections.items()
        }
        # A task that they all share runs once, so whatever order it gives is that of them all.
        shared = set.intersection(*map(set, steps.values())) if alone else set()
        apart = [(name, steps[name][key]) for name in steps for key in steps[name].keys() - shared]
        if not apart:
            return graph, keys
    raise ValueError(_UNKNOWN_ORDER.format(*apart[0]))


def _in_whole_rows(collection: Any) -> Any:
    if not has_rows(collection):
        return delayed(collection)
    split = isinstance(collection, DaskArray) and collection.numblocks[1:] > (1,)
    return collection.rechunk({1: -1}) if split else collection


def _chunked(collection: Any, parts: list[Any]) -> Any:
    if isinstance(collection, Delayed):
        return parts[0].compute()
    known = isinstance(collection, DaskArray) and not isnan(collection.shape[0])
    return Chunked(parts, list(map(int, collection.chunks[0])) if known else None)


def aligned(*values: Any) -> tuple[list[Any], Any]:
    """X, y and the weights, with Dask's rows as `Chunked`; and a lazy check of them, or None.

    Their rows match by position, if the chunks and the check are computed in one call.
    """
    given = dict(zip(("X", "y", "sample_weight"), values, strict=False))
    lazy = {name: _in_whole_rows(value) for name, value in given.items() if is_dask(value)}
    together = all(value is None or has_rows(value) for value in values)
    graph, keys = _in_one_order(lazy, alone=together or len(values) == 1)
    layer = f"rows-{uuid4().hex}"
    layers = HighLevelGraph.from_collections(layer, graph)
    parts = {name: [Delayed(key, layers, layer=layer) for key in keys[name]] for name in lazy}
    given |= {name: _chunked(lazy[name], parts[name]) for name in lazy}
    frames = {name: each for name, each in lazy.items() if _is_frame(each)}
    if len(frames) < 2:
        return list(given.values()), None
    from lda_fast._dask.indexes import index_check  # arrays need no pandas

    return list(given.values()), index_check(frames, parts)

"""Making a stack's state, adding batches to it, and taking models from it."""

from functools import reduce
from typing import Any, TypeAlias

from lda_fast._common import Array, Indices
from lda_fast._core.batches import refuse_undeclared
from lda_fast._core.fitted import Description, Fitted
from lda_fast._core.problem import Problem
from lda_fast._core.settings import Settings
from lda_fast._input import Features, join_classes, typed_like
from lda_fast._kernels.tuning import STATE_VALUES
from lda_fast._runtime.progress import Advance
from lda_fast._stacks.input import naming
from lda_fast._stacks.moments import StackedMoments, require_room
from lda_fast._stacks.sums import StackedBatch
from lda_fast._sums.covariance import stays_factored
from lda_fast._sums.moments import Moments, merge, no_rows
from lda_fast._sums.stream import Stream

Stacked: TypeAlias = Fitted[StackedMoments | list[Fitted[Any]]]


def first_models(
    description: Description, settings: Settings, batch: StackedBatch, declared: Array | None
) -> Stacked:
    """A stack without rows, in the form that suits this first batch."""
    n_rows, d = batch.rows.n_rows, batch.rows.n_features
    features = Features(d, batch.rows.first.names, description.name)
    classes = batch.classes[:0] if declared is None else typed_like(declared, batch.classes)
    sums: StackedMoments | list[Fitted[Any]] = []
    if description.side_by_side and n_rows and not stays_factored(n_rows, d, 1):
        sums = StackedMoments.empty(0, classes, d, True)
    return Fitted(description, settings, classes, features, sums, declared is not None, batch.shape)


def sums_of(stack: Stacked, batch: StackedBatch, n_threads: int, advance: Advance) -> Any:
    """The long part of adding a batch, which need not wait its turn among threads."""
    if isinstance(stack.sums, StackedMoments):
        return batch.pooled_sums(n_threads, advance)
    description, n_rows, d = stack.description, batch.rows.n_rows, batch.rows.n_features
    k = max(len(stack.classes), len(batch.classes))
    description.admit(k, d)
    n_matrices = k if description.per_class else 1
    # The scatter, and the inverse that its solver keeps.
    n_vectors = 2 * n_rows if stays_factored(n_rows, d, n_matrices) else n_matrices * d + d
    model_values = d * (n_vectors + 3 * k) + description.n_values(k, d) + STATE_VALUES
    require_room(batch.size, k, d, model_values)
    per_class = description.per_class
    return [batch.moments(place, per_class, n_threads, advance) for place in range(batch.size)]


def _with_classes(stack: Stacked, added: Array) -> Stacked:
    if stack.declared:
        refuse_undeclared(added, stack.classes)
    classes, d = join_classes(stack.classes, added), stack.features.n_features
    stack.description.admit(len(classes), d)
    if len(classes) > 1:  # with fewer, the solver's refusal says more
        stack.settings.check(classes, d)
    return stack.changed(classes=classes)


def _one_model(stack: Stacked, moments: Moments) -> Fitted[Any]:
    return stack.changed(sums=Stream.checked(moments, stack.features.names), shape=())


def extended(stack: Stacked, added: Any, n_threads: int) -> Stacked:
    """These models with what `sums_of` gave added, not yet solved."""
    earlier, (d, names, _) = stack.sums, stack.features
    if isinstance(earlier, list):
        stack = _with_classes(stack, reduce(join_classes, (each.classes for each in added)))
        blank, models = no_rows(d, stack.description.per_class, stack.classes), []
        for place, moments in enumerate(added):
            if earlier:
                moments = merge(earlier[place].stream.moments(n_threads), moments, n_threads)
            if len(moments.classes) < len(stack.classes):
                moments = merge(blank, moments, n_threads)
            with naming(place, stack.shape):
                models.append(_one_model(stack, moments))
        return stack.changed(sums=models)
    stack = _with_classes(stack, added.classes)
    if not len(earlier):
        return stack.changed(sums=added.with_classes(stack.classes))
    sums = StackedMoments.empty(
        len(earlier), stack.classes, d, earlier.all_float32 and added.all_float32
    )
    sums.add(earlier, n_threads)
    sums.add(added, n_threads)
    for place in range(0 if sums.is_in_range() else len(sums)):
        with naming(place, stack.shape):
            moments = merge(earlier.at(place), added.at(place), n_threads)
            moments.check_range(names)
        sums.put(place, moments, n_threads)
    return stack.changed(sums=sums)


def model_at(stack: Stacked, place: int) -> Fitted[Any]:
    """The ordinary state of one model."""
    if isinstance(stack.sums, list):
        return stack.sums[place]
    model = _one_model(stack, moments := stack.sums.at(place))
    if (solution := stack.results.get("solution")) is not None:
        model.results["solution"] = solution.at(place, Problem(moments, stack.settings))
    return model


def some_models(stack: Stacked, places: Indices) -> Stacked:
    """A stack in the shape of this array of places."""
    chosen = places.ravel()
    if isinstance(stack.sums, list):
        return stack.changed(sums=[stack.sums[place] for place in chosen], shape=places.shape)
    results = {name: result.take(chosen) for name, result in stack.results.items()}
    return stack.changed(sums=stack.sums.take(chosen), shape=places.shape, results=results)

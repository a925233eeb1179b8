"""A model's parameters and state as a record, and back, trusting nothing that is read."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from enum import Enum
from typing import Any

import numpy as np

from lda_fast._common import Floats
from lda_fast._core.by_class import read_costs, read_priors
from lda_fast._core.fitted import Description, Fitted
from lda_fast._core.settings import HIGHEST_TEMPERATURE, Settings, checked_settings
from lda_fast._files.archive import File, write_archive
from lda_fast._files.labels import has_labels, read_labels, spell_labels
from lda_fast._files.record import Record, RecordData, checked_range
from lda_fast._files.sums import add_arrays, add_stream, new_record, read_outline, read_stream
from lda_fast._input import Features
from lda_fast._sums.stream import Stream

# The options that can be given by label, and what their labels are stored as.
LABELS_OF = {"priors": "prior_labels", "costs": "cost_labels"}


def _as_json(value: Any, name: str) -> Any:
    if isinstance(value, np.generic | np.ndarray) and value.dtype.char != "g":
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return [_as_json(item, name) for item in value]
    if value is None or isinstance(value, int | float | str):
        return value.value if isinstance(value, Enum) else value
    with suppress(TypeError, ValueError):
        return float(value)
    raise ValueError(f"Cannot save {name}={value!r}. Set it to numbers, text or None.")


def _add_options(stored: RecordData, group: str, options: Mapping[str, Any]) -> None:
    stored[group] = {}
    for name, value in options.items():
        if name in LABELS_OF.values():
            if value is not None:
                stored["arrays"][f"{group}.{name}"] = value
            continue
        if hasattr(value, "__array__") and np.ndim(value):
            with suppress(TypeError, ValueError):
                stored["arrays"][f"{group}.{name}"] = np.asarray(value, np.float64)
                continue
        stored[group][name] = _as_json(value, name)


def read_options(record: Record, group: str, names: Collection[str]) -> dict[str, Any]:
    """Parameters or settings. Priors and costs that have labels come back as dictionaries."""
    options = dict(record.field(group, dict))
    if strangers := options.keys() - names:
        raise ValueError(f"it has unknown {group}: {sorted(strangers)}")
    for name in [name for name in names if name not in options]:
        if name in LABELS_OF and has_labels(record, member := f"{group}.{LABELS_OF[name]}"):
            labels = list(read_labels(record, member))
            keys = labels if name == "priors" else [(a, b) for a in labels for b in labels]
            shape = (len(labels),) * (1 if name == "priors" else 2)
            values = record.take(f"{group}.{name}", "f", shape)
            options[name] = dict(zip(keys, values.ravel().tolist(), strict=True))
        else:
            options[name] = record.take(f"{group}.{name}", "f", None)
    return options


def write_file(file: File, stored: RecordData, parameters: dict[str, Any]) -> None:
    for name, read in (("priors", read_priors), ("costs", read_costs)):
        if hasattr(parameters.get(name), "keys"):
            values, labels = read(parameters[name])
            parameters = parameters | {name: values, LABELS_OF[name]: labels}
    _add_options(stored, "parameters", parameters)
    spell_labels(stored)
    write_archive(file, stored)


def fitted_record(
    fitted: Fitted[Any], stream: Stream | None, pickled: bool, n_threads: int
) -> RecordData:
    """With these sums, if any, and the results that it has so far."""
    d, names, kind = fitted.features
    stored = new_record(kind, fitted.classes, d, names)
    if stream is not None:
        add_stream(stored, stream, pickled, n_threads)
    stored["declared"] = fitted.declared
    _add_options(stored, "settings", fitted.settings._asdict())
    for group in fitted.description.results:
        if (result := fitted.results.get(group)) is not None:
            add_arrays(stored, group, vars(result))
    return stored


def read_unsolved(record: Record, description: Description) -> Fitted[Any]:
    """All but its sums and its results."""
    classes, d, names = read_outline(record)
    arguments = [name for name in Settings._fields if name not in LABELS_OF.values()]
    given = read_options(record, "settings", arguments)
    settings = checked_settings({name: each for name, each in given.items() if each is not None})
    features, declared = Features(d, names, description.name), record.field("declared", bool)
    return Fitted(description, settings, classes, features, None, declared)


def read_by_prior(record: Record, name: str, priors: Floats) -> Floats:
    """A number for each class, which is -inf just where its prior is 0."""
    values = record.take(name, "f", priors.shape)
    checked_range(values[priors > 0], name)
    if (values[priors == 0] != -np.inf).any():
        raise ValueError(f"{name} is not -inf for a class whose prior is 0")
    return values


def read_temperatures(record: Record, *shape: int) -> Floats:
    most = HIGHEST_TEMPERATURE
    return record.reals("solution.temperature", *shape, least=1 / most, most=most)


def read_fitted(record: Record, description: Description) -> Fitted[Stream | None]:
    fitted = read_unsolved(record, description)
    classes, (d, names, name), stream = fitted.classes, fitted.features, None
    if "scatter.counts" in record:
        stream = read_stream(record, classes, d, names)
        if description.per_class and not stream.per_class:
            raise ValueError(f"a {name} needs each class's own scatter, and it has pooled them")
    solved = stream is None or "solution.priors" in record
    fitted.settings.check(classes, d, more_may_come=not (solved or fitted.declared))
    if not solved:
        return fitted.changed(sums=stream)
    if len(classes) < 2:
        raise ValueError(f"it has a solution, but {len(classes)} classes")
    priors = record.reals("solution.priors", len(classes), least=0)
    if abs(priors.sum() - 1) > 1e-6:
        raise ValueError(f"solution.priors sums to {priors.sum()}, not to 1")
    if stream is not None and priors[stream.settled.counts == 0].any():
        raise ValueError("solution.priors gives a prior to a class without rows")
    log_priors = read_by_prior(record, "solution.log_priors", priors)
    base = priors, log_priors, read_temperatures(record)
    results = description.read_results(record, base, d, compact=stream is None)
    return fitted.changed(sums=stream, results=results)

"""Class labels in a file, without pickle: an array where NumPy has one, and otherwise text."""

import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from operator import call
from typing import Any

import numpy as np

from lda_fast._common import Array
from lda_fast._files.record import Record, RecordData
from lda_fast._input import show_labels


def _spell_timestamp(label: Any) -> str:
    zone = getattr(label.tzinfo, "key", None) or getattr(label.tzinfo, "zone", "")
    return f"{label.isoformat()} {zone}".strip()


def _parse_timestamp(kind: Any, text: str) -> Any:
    from zoneinfo import ZoneInfo

    moment, _, zone = text.partition(" ")
    return kind(moment).tz_convert(ZoneInfo(zone)) if zone else kind(moment)


def _spell_datetime(label: Any) -> str:
    return f"{label} {getattr(label.tzinfo, 'key', None) or ''}".strip()


def _parse_datetime(kind: Any, text: str) -> Any:
    from zoneinfo import ZoneInfo

    day, time, *zone = text.split(" ", 2)
    moment = kind.fromisoformat(f"{day} {time}")
    return moment.astimezone(ZoneInfo(zone[0])) if zone else moment


def _by(method: str) -> Callable[[Any, str], Any]:
    return lambda kind, text: getattr(kind, method)(text)


# The only types that a file can name: how to write one as text, and how its type reads that.
_SPELLINGS: dict[str, tuple[Callable[[Any], str], Callable[[Any, str], Any]]] = {
    "builtins.str": (str, call),
    "builtins.int": (str, call),
    "builtins.bytes": (bytes.hex, _by("fromhex")),
    "datetime.date": (str, _by("fromisoformat")),
    "datetime.time": (str, _by("fromisoformat")),
    "datetime.datetime": (_spell_datetime, _parse_datetime),
    "decimal.Decimal": (str, call),
    "uuid.UUID": (str, call),
    "numpy.longdouble": (str, call),  # its bytes mean different numbers on different processors
    "pandas.Timestamp": (_spell_timestamp, _parse_timestamp),
}


def _parse(type_name: str, texts: list[str]) -> Array:
    module, name = type_name.split(".")
    kind, read = getattr(import_module(module), name), _SPELLINGS[type_name][1]
    return np.array([read(kind, text) for text in texts], kind if module == "numpy" else object)


def _spelled(classes: Array) -> dict[str, Any] | None:
    """The header's entry for labels that no portable array holds; None for the others."""
    if classes.dtype.char not in "Og":
        return None
    labels = [
        label.item() if isinstance(label, np.character | np.integer) else label for label in classes
    ]
    names = sorted({f"{type(x).__module__.partition('.')[0]}.{type(x).__name__}" for x in labels})
    type_name, *others = names or ["builtins.str"]
    if type_name in _SPELLINGS and not others:
        with suppress(ValueError):
            texts = list(map(_SPELLINGS[type_name][0], labels))
            if list(_parse(type_name, texts)) == labels:
                return {"type": type_name, "texts": texts}
    raise ValueError(
        f"Cannot save labels of type {' and '.join(names)}, such as {show_labels(classes)}: a file "
        "holds only numbers, text, bytes and dates. Fit with such labels, or use pickle."
    )


def _header_key(member: str) -> str:
    return "labels" if member == "classes" else member


def spell_labels(stored: RecordData) -> None:
    """Move the labels that a file's arrays cannot hold into the header."""
    arrays = stored["arrays"]
    for member in [name for name in arrays if name == "classes" or name.endswith("_labels")]:
        if spelled := _spelled(arrays[member]):
            stored[_header_key(member)] = spelled
            del arrays[member]


def has_labels(record: Record, member: str) -> bool:
    return member in record or record.header.get(_header_key(member)) is not None


def read_labels(record: Record, member: str) -> Array:
    if record.pickled:
        return np.array(record.unread.pop(member))
    if record.header.get(key := _header_key(member)) is None:
        classes = record.take(member, "biufUSMm", (None,))
    else:
        classes = _read(record.field(key, dict))
    kind = classes.dtype.kind
    try:
        sound = (
            (kind != "U" or (classes.view(np.uint32) <= sys.maxunicode).all())
            and (kind != "b" or (classes.view(np.uint8) <= 1).all())
            and (kind != "f" or (classes % 1 == 0).all())
            and (classes == classes).all()
            and (classes[:-1] < classes[1:]).all()
        )
    except (TypeError, ArithmeticError):  # such as times with and without a zone
        sound = False
    if not sound:
        raise ValueError("its classes are not valid labels, distinct and sorted")
    return classes


def _read(spelled: dict[str, Any]) -> Array:
    type_name, texts = str(spelled.get("type")), spelled.get("texts")
    if type_name in _SPELLINGS and isinstance(texts, list) and set(map(type, texts)) <= {str}:
        with suppress(ValueError, ArithmeticError, KeyError, TypeError):
            return _parse(type_name, texts)
    raise ValueError(f"its labels cannot be read as {type_name!r:.60}")

"""Bringing a record of an earlier format version up to the present one."""

from collections.abc import Callable

import numpy as np

from lda_fast._files.record import Record
from lda_fast._kernels.core import rounded_means

VERSION = 3


def _from_version_1(record: Record) -> None:
    header, arrays = record.header, record.unread
    for group in ("parameters", "settings"):
        if header.get("kind") != "Scatter" and isinstance(header.get(group), dict):
            header[group] = header[group] | {"shrink_to": "diagonal"}
    settings, amount = header.get("settings"), arrays.get("solution.shrinkage")
    if isinstance(settings, dict):
        settings["pooling"] = None
    if isinstance(settings, dict) and amount is not None and amount.shape == ():
        # What is solved later must agree with the stored weights, though the rules have changed.
        settings["shrinkage"] = amount.item()
    if "scatter.counts" not in record:
        return
    # It kept no more of the weights than their sums, so they are taken to have been equal.
    counts = record.reals("scatter.counts", None, least=0)
    n_rows = record.reals("scatter.n_rows", least=0)
    shift = record.reals("scatter.shift", len(counts), None)
    shift, remainder = rounded_means(shift, record.reals("scatter.remainder", *shift.shape))
    header.update(all_float32=False, concealed=False)
    arrays["scatter.counts"], arrays["scatter.n_rows"] = counts, n_rows
    arrays["scatter.shift"], arrays["scatter.remainder"] = shift, remainder
    arrays["scatter.typical_weights"] = np.minimum(counts, counts.sum() / (n_rows or 1))
    arrays["scatter.whole_rows"] = np.zeros(len(counts))


def _from_version_2(record: Record) -> None:
    header, arrays = record.header, record.unread
    for group in ("parameters", "settings"):
        if header.get("kind") != "Scatter" and isinstance(header.get(group), dict):
            header[group] = header[group] | {"temperature": 1}
    if isinstance(settings := header.get("settings"), dict):
        # Some of its answers are worked out from its sums, so the rules must stay as they were.
        has_changed = settings.get("shrink_to") == "identity" or settings.get("pooling") == "auto"
        settings["earlier_rules"] = has_changed
    if "solution.priors" in record:
        arrays["solution.priors"] = priors = record.reals("solution.priors", None, least=0)
        arrays["solution.log_priors"] = np.log(
            priors, np.full(len(priors), -np.inf), where=priors > 0
        )
        arrays["solution.temperature"] = np.ones(())
    elif "solution.shrinkage" in record:  # a stack's
        arrays["solution.temperature"] = np.ones(arrays["solution.shrinkage"].shape)


# Each takes a record from its version to the next.
_STEPS: dict[int, Callable[[Record], None]] = {1: _from_version_1, 2: _from_version_2}


def migrate(record: Record) -> None:
    """The first thing to do with a record that is read."""
    version = record.field("version", int)
    if version != VERSION and version not in _STEPS:
        raise ValueError(
            f"it has format version {version}, and this lda_fast reads versions 1 to {VERSION}"
            + ": upgrade lda_fast to read the newer format" * (version > VERSION)
        )
    for older in range(version, VERSION):
        _STEPS[older](record)

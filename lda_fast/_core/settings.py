"""A model's parameters, checked and copied."""

from collections.abc import Callable, Mapping
from enum import StrEnum
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from lda_fast._common import Array, Floats, Value
from lda_fast._core.by_class import check_costs, check_priors, read_costs, read_priors

# Weights that are divided by this, or by its inverse, are still far from float64's limits.
HIGHEST_TEMPERATURE = 1e100


class Estimate(StrEnum):
    """Which scatter a covariance is made of, and what that is divided by."""

    POOLED = "pooled"
    MLE = "mle"
    TOTAL = "total"


class Rule(StrEnum):
    """A way to choose an amount of shrinkage or pooling, or a temperature."""

    IF_NEEDED = "if_needed"
    AUTO = "auto"
    OAS = "oas"


class ShrinkTo(StrEnum):
    """What shrinkage moves the covariance toward."""

    DIAGONAL = "diagonal"
    IDENTITY = "identity"


class Settings(NamedTuple):
    """What a fit depends on besides the data. `checked_settings` makes one from a user's arguments.

    Priors and costs are in the order of the sorted classes. Where they were given by label, those
    labels are kept, to be compared with the classes once these are known.
    """

    priors: Floats | str | None = None
    costs: Floats | None = None
    shrinkage: float | Rule = 0.0
    covariance: Estimate = Estimate.POOLED
    n_components: int | None = None
    rank: int | None = None
    shrink_to: ShrinkTo = ShrinkTo.DIAGONAL
    pooling: float | Rule | None = None  # None for a model that has none
    temperature: float | Rule = 1.0
    # Only a model that was stored in format 2 or earlier has this.
    # It keeps separating features under "identity", and its automatic pooling rescales nothing.
    earlier_rules: bool = False
    prior_labels: Array | None = None
    cost_labels: Array | None = None

    def differs_beyond(self, other: "Settings", *names: str) -> bool:
        """Whether any setting differs but these. So a shortcut lists those that it knows."""
        others = set(self._fields).difference(names)
        pairs = ((getattr(self, name), getattr(other, name)) for name in others)
        return not all(own is theirs or np.array_equal(own, theirs) for own, theirs in pairs)

    @property
    def has_one_unit(self) -> bool:
        """Whether the model is sure to be shrunk toward the identity."""
        return (
            self.shrink_to is ShrinkTo.IDENTITY and self.shrinkage != 0 and not self.earlier_rules
        )

    def prior_weights(self, k: int) -> Floats | None:
        """The given priors, scaled so that their sum cannot overflow; None for the frequencies."""
        if self.priors is None:
            return None
        return np.ones(k) if isinstance(self.priors, str) else self.priors / self.priors.max()

    def check(self, classes: Array, d: int, more_may_come: bool = False) -> None:
        """Check against these classes and d features; or against these classes and perhaps more."""
        k = len(classes)
        if isinstance(self.priors, np.ndarray):
            k = check_priors(self.priors, self.prior_labels, classes, k, more_may_come)
            more_may_come = more_may_come and self.costs is not None
        if self.costs is not None:
            k = check_costs(self.costs, self.cost_labels, classes, k, more_may_come)
            more_may_come = False
        for name, value in (("n_components", self.n_components), ("rank", self.rank)):
            if value is not None and value > (d if more_may_come else min(k - 1, d)):
                raise ValueError(
                    f"{name} is {value}, but can be at most min(classes - 1, features) = "
                    + (
                        f"{d}, however many classes come: there are {d} features. Lower it."
                        if more_may_come
                        else f"{min(k - 1, d)}: the means of {k} classes in {d} features span no "
                        "more axes. Lower it."
                    )
                )


def chosen(choices: Mapping[str, Value], value: Any, name: str) -> Value:
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{name} is {value!r}. Choose from {tuple(choices)}.")
    return choices[value]


def _is_number(value: Any, least: float = 0, most: float = 1) -> bool:
    if not isinstance(value, Real) or isinstance(value, bool):
        return False
    return least <= (value if isinstance(value, int) else float(value)) <= most


def _checked_pooling(pooling: Any) -> float | Rule:
    if _is_number(pooling):
        return float(pooling)
    if isinstance(pooling, str) and pooling == Rule.AUTO:
        return Rule.AUTO
    raise ValueError(f"pooling is {pooling!r}. Give 'auto' or a number in [0, 1].")


def _checked_shrinkage(shrinkage: Any) -> float | Rule:
    if isinstance(shrinkage, str) and shrinkage in tuple(Rule):
        return Rule(shrinkage)
    if shrinkage is None:
        return 0.0
    if _is_number(shrinkage):
        return float(shrinkage)
    raise ValueError(
        f"shrinkage is {shrinkage!r}. Give None, a number in [0, 1], 'auto', 'oas' or 'if_needed'."
    )


def _checked_temperature(temperature: Any) -> float | Rule:
    if isinstance(temperature, str) and temperature in (Rule.AUTO, Rule.IF_NEEDED):
        return Rule(temperature)
    if _is_number(temperature, 1 / HIGHEST_TEMPERATURE, HIGHEST_TEMPERATURE):
        return float(temperature)
    raise ValueError(
        f"temperature is {temperature!r:.60}. Give 'if_needed', 'auto' or a positive, finite "
        f"number, from {1 / HIGHEST_TEMPERATURE:g} to {HIGHEST_TEMPERATURE:g}."
    )


def _checked_axes(value: Any, name: str) -> int | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < 1:
        raise ValueError(
            f"{name} is {value!r}. Give None, or an integer from 1 to min(classes - 1, features)."
        )
    return int(value)


ESTIMATES = {estimate.value: estimate for estimate in Estimate}
# Each takes a user's argument, and returns what the settings hold.
_CHECKS: dict[str, Callable[[Any], Any]] = {
    "shrinkage": _checked_shrinkage,
    "shrink_to": partial(chosen, {each.value: each for each in ShrinkTo}, name="shrink_to"),
    "n_components": partial(_checked_axes, name="n_components"),
    "rank": partial(_checked_axes, name="rank"),
    "pooling": _checked_pooling,
    "temperature": _checked_temperature,
    "earlier_rules": bool,
}


def checked_settings(
    given: dict[str, Any], estimates: Mapping[str, Estimate] = ESTIMATES
) -> Settings:
    """From a model's parameters by name. A setting that it lacks has its default.

    "if_needed" is resolved where the other settings suffice for that.
    """
    found: dict[str, Any] = {}
    found["priors"], found["prior_labels"] = read_priors(given.get("priors"))
    found["costs"], found["cost_labels"] = read_costs(given.get("costs"))
    checks = _CHECKS | {"covariance": partial(chosen, estimates, name="covariance")}
    found |= {name: checks[name](value) for name, value in given.items() if name not in found}
    settings = Settings(**found)
    if settings.shrinkage is Rule.IF_NEEDED and settings.has_one_unit:
        settings = settings._replace(shrinkage=Rule.AUTO)
    # The total covariance gives timid probabilities as it is.
    is_plain = not isinstance(settings.shrinkage, Rule) or settings.covariance is Estimate.TOTAL
    if settings.temperature is Rule.IF_NEEDED and is_plain:
        settings = settings._replace(temperature=1.0)
    return settings

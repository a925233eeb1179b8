"""Which settings of a model `tune` tries, and which of all that it has tried it takes."""

import math
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any

from lda_fast._core.model import Model
from lda_fast._validation.race import Entry, Race

# The values of each setting, in order. `None` is no shrinkage.
_STEPS: dict[str, tuple[Any, ...]] = {
    "pooling": (0, 0.1, 0.3, 0.6, 0.9),
    "shrinkage": (None, 1e-4, 1e-3, 0.01, 0.03, 0.1, 0.3, 0.6, 0.9),
    "shrink_to": ("diagonal", "identity"),
}
SEARCHED = tuple(_STEPS)
# Where each candidate needs solves of its own, the search starts from these changes alone.
# Where those solves are costly, it takes the first four.
_STARTS: list[dict[str, Any]] = [
    {},
    {"shrinkage": 0.1, "shrink_to": "identity"},
    {"pooling": 0, "shrinkage": 0.1, "shrink_to": "diagonal"},
    {"pooling": 0, "shrinkage": 0.3, "shrink_to": "identity"},
    {"shrinkage": 0.1, "shrink_to": "diagonal"},
    {"shrinkage": None},
    {"pooling": 0, "shrinkage": None},
]
# Beyond this many multiply-adds a solve, only a model that is ahead is searched further.
_COSTLY_WORK = 1e8
# So many of the best are tried on every fold, beside the leader and the model's own settings.
_FINALISTS = 2


class Search:
    """Over one model's settings. Those with given values take each of them, and no other.

    Every candidate gets the `fixed` changes too, which the user is not shown.
    """

    def __init__(
        self, model: Model, given: dict[str, tuple[Any, ...] | None], k: int, d: int, **fixed: Any
    ) -> None:
        self.model, self.fixed, self.n_systems = model, fixed, model._description.n_systems(k)
        self.own = {name: getattr(model, name) for name in _STEPS if name in model._SETTINGS}
        self.given = {name: values for name in self.own if (values := given[name]) is not None}
        self.entries: dict[tuple[Any, ...], Entry] = {}
        self.tried: list[Entry] = []  # ranked by the first folds
        self.leader: Entry | None = None
        self.is_promising = False
        self._own_key = _key(self._entry(self.own))
        self.is_costly = self.n_systems * d**3 > _COSTLY_WORK
        starts = _STARTS[: 4 if self.is_costly else None]
        if self.n_systems == 1:  # then candidates share their work, and all can be tried
            starts = _grid({name: (own, *_STEPS[name]) for name, own in self.own.items()})
        self.starts = [
            self._entry({name: (start | own).get(name, value) for name, value in self.own.items()})
            for own in _grid(self.given)
            for start in starts
        ]

    def _entry(self, changes: dict[str, Any]) -> Entry:
        return Entry(self.model, changes, self.model._settings(**changes, **self.fixed))

    @property
    def default(self) -> Entry | None:
        """The entry with the model's own settings."""
        return self.entries.get(self._own_key)

    def enter(self, entries: Iterable[Entry]) -> list[Entry]:
        """Those that are new."""
        return [each for each in entries if self.entries.setdefault(_key(each), each) is each]

    def _neighbours(self, entry: Entry) -> Iterator[Entry]:
        """With one setting a step up or down, or with the model's own pooling."""
        for name in (name for name in self.own if name not in self.given):
            values, value = _STEPS[name], entry.changes[name]
            if name in entry.solved:
                amount = entry.solved[name] if isinstance(value, str) else value or 0
                lower = [each for each in values if (each or 0) < amount]
                values = (*lower[-1:], *[each for each in values if (each or 0) > amount][:1])
            values += (self.own[name],) * (name == "pooling")
            yield from (self._entry(entry.changes | {name: each}) for each in values)

    def explore(self, race: Race, rival: float) -> None:
        """On the first folds: try the starts, and climb from the leader while that is promising.

        `rival` is the score of the simpler models.
        """
        entries = self.enter(self.starts)
        while entries:
            race.start(entries)
            self.tried = ranked([each for each in self.entries.values() if not each.refusal])
            if not self.tried or math.isnan((best := self.tried[0]).score):
                return
            self.leader, self.is_promising = race.leader(self.tried), not race.has_lost(best)
            if race.is_share and self.is_costly:
                self.is_promising = race.is_ahead(best, rival)
            entries = self.enter(self._neighbours(self.leader)) if self.is_promising else []

    def finish(self, race: Race) -> bool:
        """Run the finalists on the other folds. Returns whether one of them was refused there."""
        left = [each for each in self.tried if not each.refusal]
        if race.is_share and self.n_systems > 1 and len(self.given) < len(self.own):
            few = self.default, *(*left[:_FINALISTS], self.leader) * self.is_promising
            left = [each for each in left if each in few] or left[: not race.finished]
        left = [each for each in left if not (each in race.finished or race.has_lost(each))]
        race.finish(left)
        return any(each.refusal for each in left)


def _grid(axes: dict[str, tuple[Any, ...]]) -> list[dict[str, Any]]:
    return [dict(zip(axes, each, strict=True)) for each in product(*axes.values())]


def _key(entry: Entry) -> tuple[Any, ...]:
    """Equal for entries that are the same model."""
    settings = entry.settings
    return settings.pooling, settings.shrinkage, settings.shrinkage and settings.shrink_to


def ranked(entries: list[Entry]) -> list[Entry]:
    """By the most folds, and then by the best score."""
    return sorted(
        entries,
        key=lambda each: (-len(each.scores), math.inf if math.isnan(each.score) else -each.score),
    )


def winner(searches: list[Search], race: Race, may_skip: bool) -> Entry | None:
    """The plainest that the best has not beaten: the simplest model, its own settings first.

    If it may, it skips the other models once one cannot be beaten.
    """
    rival, searches = -math.inf, sorted(searches, key=lambda each: each.n_systems)
    for search in (each for each in searches if not each.entries):
        search.explore(race, rival)
        if (leader := search.leader) is None:
            continue
        rival = max(rival, leader.score)
        if may_skip and race.is_unbeatable(leader):
            search.finish(race)
            if any(map(race.is_unbeatable, race.finished)):
                break
    while any(search.finish(race) for search in searches):
        pass  # those that had lost to a candidate that has now failed get their chance
    finished, preferred = ranked(race.finished), []
    for search in searches:
        if own := [each for each in finished if each in search.entries.values()]:
            preferred += [each for each in own if each is search.default] + [
                race.leader(own),
                own[0],
            ]
    return next((each for each in preferred if not race.is_beaten(each, finished[0])), None)

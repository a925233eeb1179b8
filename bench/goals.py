"""The speed goals, and whether this machine meets them."""

import importlib
import json
import traceback
from argparse import Namespace
from typing import Any

import pytest

from . import data
from .contests import Outcome
from .machine import Limits, measure_again
from .report import duration, progress, say, table, times, verdict
from .rows import FASTEST, Goal

# The files in bench/rows.
SUBJECTS = [
    "linear",
    "few_rows",
    "solving",
    "decoding",
    "quadratic",
    "many_classes",
    "drop_in",
    "templates",
    "integers",
    "tuning",
]


def all_goals() -> list[Goal]:
    modules = [importlib.import_module(f"bench.rows.{subject}") for subject in SUBJECTS]
    return sorted((goal for module in modules for goal in module.GOALS), key=lambda goal: goal.row)


def judge(goal: Goal, outcome: Outcome, limits: Limits) -> dict[str, Any]:
    """Everything that is printed about a goal, in a form that JSON can hold."""
    ours, *rivals = outcome.entries
    ratios = {rival.name: rival.seconds / ours.seconds for rival in rivals}
    if ratios:
        ratios[FASTEST] = min(ratios.values())
    share = limits.seconds(outcome.work) / ours.seconds if outcome.work else None
    targets = [
        {
            "against": name,
            "goal": speedup,
            "ratio": ratios.get(name),
            "met": ratios[name] >= speedup if name in ratios else None,
        }
        for name, speedup in goal.speedups.items()
    ]
    return {
        "row": goal.row,
        "title": goal.title,
        "entries": [entry._asdict() for entry in outcome.entries],
        "share_of_limit": share,
        "share_wanted": goal.share,
        "targets": targets,
    }


def _verdict_lines(result: dict[str, Any]) -> list[list[Any]]:
    share = result["share_of_limit"]
    job = [result["row"], result["title"], duration(result["entries"][0]["seconds"])]
    job.append("" if share is None else f"{share:.0%}")
    lines = []
    if wanted_share := result["share_wanted"]:
        met = verdict(share >= wanted_share)
        lines.append([f"{wanted_share:.0%} of the limit", f"{share:.0%}", met])
    for target in result["targets"]:
        name, speedup, ratio = target["against"], target["goal"], target["ratio"]
        wanted = f"{speedup:g}x {name}"
        if speedup < 1:
            wanted, ratio = f"at most {1 / speedup:g}x the time of {name}", ratio and 1 / ratio
        found = ["", "no peer"] if ratio is None else [times(ratio), verdict(target["met"])]
        lines.append([wanted, *found])
    return [[*([""] * len(job) if index else job), *line] for index, line in enumerate(lines)]


def _time_lines(result: dict[str, Any]) -> list[list[Any]]:
    ours = result["entries"][0]
    return [
        [
            *([result["row"], result["title"]] if entry is ours else ["", ""]),
            entry["name"],
            entry["setting"],
            duration(entry["seconds"]),
            "" if entry is ours else times(entry["seconds"] / ours["seconds"]),
            "" if entry["accuracy"] is None else f"{entry['accuracy']:.2%}",
        ]
        for entry in result["entries"]
    ]


def run(options: Namespace) -> bool:
    say("## Speed goals")
    large = data.USPS._replace(rows=data.USPS.rows * data.REPEATS_IN_LARGE)
    say(
        f"USPS is {data.USPS}; large is USPS repeated, {large}; tall is synthetic, {data.TALL}. "
        "Inputs are float64 unless stated, but SCALib gets int16. "
        "A fit includes predicting one row. Accuracy is on held-out rows."
    )
    outcomes, failures = [], []
    for goal in all_goals():
        if (options.rows and goal.row not in options.rows) or options.match not in goal.title:
            continue
        try:
            progress(f"row {goal.row}: {goal.title}")
            outcomes.append((goal, goal.contest()))
        except pytest.skip.Exception as absence:
            say(f"**Left out**: {goal.title}, since {absence}.")
        except Exception as error:
            traceback.print_exc()
            failures.append(f"**FAILED**: row {goal.row}, {goal.title}: {error}")

    limits = measure_again(options.limits, options.isa)
    results = [judge(goal, outcome, limits) for goal, outcome in outcomes]
    table(
        ["row", "work", "library", "best setting", "time", "over ours", "accuracy"],
        [line for result in results for line in _time_lines(result)],
    )
    table(
        ["row", "work", "lda_fast", "of the limit", "goal", "measured", "verdict"],
        [line for result in results for line in _verdict_lines(result)],
    )
    for failure in failures:
        say(failure)
    if options.json:
        figures = {"hardware": options.hardware, "limits": vars(limits), "goals": results}
        options.json.write_text(json.dumps(figures, indent=1) + "\n")
    return not failures

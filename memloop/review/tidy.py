"""Tidying: retired, expired and unused entries move to `archive/`, and multi-line entries can become lines."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from memloop import clock, progress
from memloop.learnings import Learnings
from memloop.ledger.entry import Entry
from memloop.recall import history
from memloop.write.change import Change

_PART = 3000  # entries that are folded at once
_MOST_TURNS = 8


@dataclass
class TidyStep:
    """One thing to do to an entry: "archive" or "convert"."""

    action: str
    entry: Entry
    reason: str


def conversions(learnings: Learnings) -> list[TidyStep]:
    """The steps that turn every multi-line entry outside the archive into a line."""
    entries = learnings.read(lambda mirror: [one for one in mirror.each() if one.multiline and not one.archived])
    return [TidyStep("convert", entry, "multi-line") for entry in entries]


def plan(learnings: Learnings) -> list[TidyStep]:
    """The steps that archive retired, superseded, expired and unused entries."""
    days = learnings.config.unused_days
    recalls = [recall for recall in history.read(learnings.workspace) if time.time() - recall.at < days * 86400]
    shown = {key for recall in recalls for key in recall.shown}
    reasons: dict[str, str] = {}

    def may_go(entry: Entry) -> bool:
        reasons[entry.key] = _reason(entry, days, shown)
        return bool(reasons[entry.key] or entry.merged_into)

    entries = learnings.read(lambda mirror: [one for one in mirror.each() if not one.archived and may_go(one)])
    for entry in entries:
        if entry.merged_into and entry.status != "promoted" and reasons.get(entry.merged_into, "archived"):
            reasons[entry.key] = "merged into an archived entry"
    return [TidyStep("archive", entry, reasons[entry.key]) for entry in entries if reasons[entry.key]]


def _reason(entry: Entry, unused_days: int, shown: set[str]) -> str:
    """Why an entry may go. One with a rule in an instruction file stays until review has withdrawn that."""
    if entry.status == "promoted" or entry.merged_into:
        return ""
    if entry.retired or entry.superseded_by:
        return "retired" if entry.retired else "superseded"
    if entry.expired(clock.today()):
        return "expired"
    wanted = entry.key in shown or entry.binding or entry.pinned or entry.status in ("pending", "approved")
    idle = clock.days_since(max(entry.last_seen, entry.date))
    return f"unused for {idle:.0f} days" if idle > unused_days and not wanted else ""


def apply(learnings: Learnings, steps: list[TidyStep]) -> list[TidyStep]:
    """Carry the steps out, and return those that were: an entry that has changed since the plan stays as it is.

    Other writers get the lock between turns. Each turn rewrites the ledgers, so there are only a few.
    """
    done: list[TidyStep] = []
    with progress.shown("Tidying") as report:
        for turn in _slices(steps, max(_PART, math.ceil(len(steps) / _MOST_TURNS))):
            if done:
                time.sleep(0.01)  # A waiting writer tries the lock every few milliseconds.
            done.extend(learnings.write(partial(_take_turn, turn, lambda more: report(len(done) + more, len(steps)))))
    return done


def _take_turn(steps: list[TidyStep], report: Callable[[int], None], change: Change) -> list[TidyStep]:
    due = [step for step in steps if _state(change.mirror.get(step.entry.key)) == _state(step.entry)]
    for number, part in enumerate(_slices(due, _PART)):
        report(number * _PART)
        change.convert([step.entry for step in part if step.action == "convert"])
        change.archive([step.entry for step in part if step.action == "archive"])
    return due


def _state(entry: Entry | None) -> object:
    return entry and (entry.as_json(), entry.status)


def _slices(steps: list[TidyStep], size: int) -> list[list[TidyStep]]:
    return [steps[start : start + size] for start in range(0, len(steps), size)]

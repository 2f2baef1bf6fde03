"""Tidying: retired, expired and unused entries move to `archive/`, and multi-line entries can become lines."""

import json
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from memloop import clock, progress
from memloop.learnings import Learnings
from memloop.ledger.entry import Entry
from memloop.mirror.mirror import Mirror
from memloop.recall import history
from memloop.write.change import Change

_PART = 2000  # entries that are folded at once
_TURN = 5000  # entries, or more if that would take too many turns
_MOST_TURNS = 8


class TidyStep(NamedTuple):
    """One thing to do to an entry: "archive" or "convert". A large plan has no room for whole entries."""

    action: str
    key: str
    ref: str
    reason: str
    state: bytes  # the entry's `_state` when the plan was made

    @classmethod
    def of(cls, action: str, entry: Entry, reason: str) -> "TidyStep":
        return cls(action, entry.key, entry.ref, reason, _state(entry))

    @property
    def entry(self) -> dict[str, Any]:
        """The entry in its JSON shape."""
        return dict(json.loads(self.state)[0])


def _state(entry: Entry) -> bytes:
    return json.dumps([entry.as_json(), entry.status], ensure_ascii=False).encode()


def conversions(learnings: Learnings) -> list[TidyStep]:
    """The steps that turn every multi-line entry outside the archive into a line."""
    return learnings.read(
        lambda mirror: [
            TidyStep.of("convert", entry, "multi-line")
            for entry in mirror.each()
            if entry.multiline and not entry.archived
        ]
    )


def plan(learnings: Learnings) -> list[TidyStep]:
    """The steps that archive retired, superseded, expired and unused entries."""
    days = learnings.config.unused_days
    recalls = [recall for recall in history.read(learnings.workspace) if time.time() - recall.at < days * 86400]
    shown = {key for recall in recalls for key in recall.shown}

    def steps(mirror: Mirror) -> list[TidyStep]:
        found = []
        for entry in mirror.each():
            reason = _reason(entry, days, shown)
            if entry.merged_into and entry.status != "promoted":
                root = mirror.get(entry.merged_into)
                if root is None or root.archived or _reason(root, days, shown):
                    reason = "merged into an archived entry"
            if reason and not entry.archived:
                found.append(TidyStep.of("archive", entry, reason))
        return found

    return learnings.read(steps)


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
    turns = min(max(round(len(steps) / _TURN), 1), _MOST_TURNS)
    with progress.shown("Tidying") as report:
        for turn in _slices(steps, len(steps) // turns + 1):
            if done:
                time.sleep(0.01)  # A waiting writer tries the lock every few milliseconds.
            done.extend(learnings.write(partial(_take_turn, turn, lambda more: report(len(done) + more, len(steps)))))
    return done


def _take_turn(steps: list[TidyStep], report: Callable[[int], None], change: Change) -> list[TidyStep]:
    due = [step for step in steps if (entry := change.mirror.get(step.key)) and _state(entry) == step.state]
    for number, part in enumerate(_slices(due, _PART)):
        report(number * _PART)
        change.convert([step.key for step in part if step.action == "convert"])
        change.archive([step.key for step in part if step.action == "archive"])
    return due


def _slices(steps: list[TidyStep], size: int) -> list[list[TidyStep]]:
    return [steps[start : start + size] for start in range(0, len(steps), size)]

"""Tidying: what has had its day moves to `archive/`, and multi-line entries can become lines."""

from __future__ import annotations

from dataclasses import dataclass

from memloop import clock
from memloop.ledger.entry import Entry
from memloop.loop import history
from memloop.loop.change import Change
from memloop.loop.learnings import Learnings


@dataclass
class Step:
    """One thing to do to an entry: "archive" or "convert"."""

    action: str
    entry: Entry
    reason: str


def plan(learnings: Learnings, *, convert: bool = False) -> list[Step]:
    """What `apply` would do."""
    entries = [entry for entry in learnings.entries(all=True) if not entry.archived]
    shown = {
        key
        for recall in history.read(learnings.workspace)
        for key in recall.shown
        if _recent(recall, learnings)
    }
    reasons = {entry.key: _reason(entry, learnings.config.unused_days, shown) for entry in entries}
    steps = [Step("convert", entry, "multi-line") for entry in entries if convert and entry.multiline]
    for entry in entries:
        if entry.merged_into and reasons.get(entry.merged_into, "archived"):
            steps.append(Step("archive", entry, "merged into an archived entry"))
        elif reasons[entry.key]:
            steps.append(Step("archive", entry, reasons[entry.key]))
    return steps


def _recent(recall: history.Recall, learnings: Learnings) -> bool:
    return clock.seconds(clock.now()) - recall.at < learnings.config.unused_days * 86400


def _reason(entry: Entry, unused_days: int, shown: set[str]) -> str:
    """Why an entry may go. One with a rule in an instruction file stays until review has withdrawn that."""
    if entry.status == "promoted" or entry.merged_into:
        return ""
    if entry.retired or entry.superseded_by:
        return "retired" if entry.retired else "superseded"
    if entry.expired(clock.today()):
        return "expired"
    wanted = entry.key in shown or entry.severity == "critical" or entry.status in ("pending", "approved")
    idle = clock.days_since(max(entry.last_seen, entry.date))
    return f"unused for {idle:.0f} days" if idle > unused_days and not wanted else ""


def apply(change: Change, steps: list[Step]) -> None:
    for step in steps:
        if step.action == "convert":
            change.convert(step.entry)
        else:
            change.assign(step.entry, "archive", archived="yes")

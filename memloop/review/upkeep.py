"""What needs a person's eye besides the queue: stale lessons, failing rules and recurring drafts."""

from __future__ import annotations

from dataclasses import dataclass

from memloop import clock, instructions, text
from memloop.capture import drafts
from memloop.errors import MemloopError
from memloop.learnings import Learnings
from memloop.ledger.entry import Entry
from memloop.recall import search, staleness
from memloop.write.change import Change


@dataclass
class Concern:
    """An entry, and why it is brought up."""

    entry: Entry
    reason: str


def stale(learnings: Learnings) -> list[Concern]:
    """Lessons that may no longer hold, those with a promoted rule first."""
    entries = learnings.entries()
    reasons = staleness.reasons(learnings.workspace, entries)
    reasons |= {entry.key: f"it expired on {entry.expires}" for entry in entries if entry.expired(clock.today())}
    concerns = [Concern(entry, reasons[entry.key]) for entry in entries if entry.key in reasons]
    return sorted(concerns, key=lambda concern: (concern.entry.status != "promoted", -concern.entry.count))


def keep(change: Change, entry: Entry) -> None:
    """Record that a lesson which looked stale still holds."""
    values = {"expires": ""} if entry.expired(clock.today()) else {}
    if entry.overruled:  # It still stops nothing: the retry did pass.
        values["note.overruled"] = "kept"
    if deleted := staleness.deleted_files(change.workspace, [entry]).get(entry.key):
        values["note.deleted"] = " ".join([entry.note("deleted"), *deleted]).strip()
    change.assign(entry, "keep", **values)


def _promoted(learnings: Learnings) -> list[Entry]:
    return learnings.read(lambda mirror: mirror.with_status("promoted"))


def _root(learnings: Learnings, entry: Entry) -> Entry:
    return learnings.get(entry.merged_into) if entry.merged_into else entry


def relapsed(learnings: Learnings) -> list[Concern]:
    """Promoted rules whose mistake was made again all the same."""
    entries = sorted(_promoted(learnings), key=lambda entry: -entry.relapses)
    return [
        Concern(entry, f"it came back {text.plural(entry.relapses, 'time')} after the rule was written")
        for entry in entries
        if entry.relapses and _root(learnings, entry).active
    ]


def groundless(learnings: Learnings) -> list[Concern]:
    """Promoted rules whose lesson has been put away."""
    concerns = []
    for entry in _promoted(learnings):
        root = _root(learnings, entry)
        reasons = {
            "its lesson is retired": root.retired,
            "its lesson is superseded": bool(root.superseded_by),
            "its lesson is now marked external": entry.external,
            f"its lesson was merged into {root.ref}, which has a rule": root != entry and root.status == "promoted",
        }
        reason = next((reason for reason, holds in reasons.items() if holds), "")
        if reason and not entry.note("rule"):
            concerns.append(Concern(entry, reason))
    return concerns


def persistent(learnings: Learnings) -> list[Concern]:
    """Rejected rules whose mistake has since been made as often again."""
    rejected = learnings.read(lambda mirror: mirror.with_status("rejected"))
    return [
        Concern(entry, f"it was rejected at {entry.decided_count}× and has now been seen {entry.count}×")
        for entry in rejected
        if entry.active
        and entry.count >= 2 * entry.decided_count > 0
        and not entry.external
        and not entry.expired(clock.today())
    ]


def disputed(learnings: Learnings) -> list[Concern]:
    """Entries that two branches reworded at once, or for which two rules were staged."""
    return [Concern(entry, "it has two wordings") for entry in learnings.entries() if entry.rivals]


def recurring_drafts(learnings: Learnings) -> list[drafts.Draft]:
    """Failures that hooks saw fixed in two conversations, and that nobody has logged."""
    recurring = [draft for draft in drafts.load(learnings.workspace) if len(draft.conversations) > 1]
    return learnings.read(lambda mirror: [d for d in recurring if not search.certain(mirror, d.command, d.error)])


def written_rules(learnings: Learnings) -> dict[tuple[str, str], str]:
    """The rules that stand in instruction files: by file and key, the line."""
    workspace, seen = learnings.workspace, set()
    found: dict[tuple[str, str], str] = {}
    names = [entry.target for entry in _promoted(learnings)] + [*instructions.KNOWN] * (not workspace.personal)
    for name in dict.fromkeys(names):
        try:
            document = instructions.InstructionFile(workspace, name)
        except MemloopError:
            continue
        if document.path not in seen:  # CLAUDE.md is often a link to AGENTS.md.
            seen.add(document.path)
            found |= {(name, key): line for key, line in document.rules().items()}
    return found


def orphans(learnings: Learnings) -> dict[tuple[str, str], str]:
    """The written rules whose entry has been deleted."""
    mirror = learnings.mirror
    return {place: line for place, line in written_rules(learnings).items() if not mirror.get(place[1])}


def rule_cost(learnings: Learnings) -> tuple[int, int]:
    """How many rules are written, and about how many tokens they add to every conversation."""
    lines = written_rules(learnings).values()
    return len(lines), sum(map(text.count_tokens, lines))

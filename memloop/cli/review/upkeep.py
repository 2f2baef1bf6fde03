"""Review's second part: repeats, contradictions, drafts, stale lessons and failing rules."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from memloop import instructions
from memloop.capture import drafts
from memloop.cli import screen
from memloop.cli.common import confirm, say
from memloop.cli.review import queue
from memloop.cli.review.queue import Proposal, choose, show_lesson
from memloop.errors import MemloopError
from memloop.learnings import Learnings
from memloop.ledger.entry import Entry
from memloop.review import twins, upkeep
from memloop.review.upkeep import Concern
from memloop.write import edits, log, promotion
from memloop.write.change import Change

T = TypeVar("T")


def walk(learnings: Learnings, offered: set[str]) -> None:
    """Each kind of finding in turn. A list is made when its turn comes, so it reflects what was decided."""

    def each(findings: Sequence[T], heading: str, offer: Callable[[Learnings, T, str], None]) -> None:
        for number, finding in enumerate(findings, 1):
            try:
                offer(learnings, finding, f"{heading} {number} of {len(findings)}")
            except MemloopError as error:
                say(str(error), fg="red")

    groups, contradictions = learnings.read(twins.survey)
    each(groups, "Probable repeats", _repeats)
    queue.walk(learnings, offered)
    each(contradictions, "Contradiction", _contradiction)
    each(upkeep.recurring_drafts(learnings), "Draft", _draft)
    each(upkeep.stale(learnings), "Stale lesson", _stale)
    each(upkeep.groundless(learnings), "Rule without ground", _groundless)
    each(list(upkeep.orphans(learnings)), "Rule without entry", _orphan)
    each(upkeep.relapsed(learnings), "Failing rule", _relapse)
    each(upkeep.persistent(learnings), "Rejected, yet recurring", _persistent)
    each(upkeep.disputed(learnings), "Two wordings", _disputed)
    queue.walk(learnings, offered)


def _show_briefly(number: int, entry: Entry, rows: int) -> None:
    seen = f" ({entry.count}×)" * (entry.count > 1)
    screen.labelled(f"{number:>3}. ", f"{entry.ref}{seen} {entry.subject}: {entry.what}", rows)
    if rows > 1 or number == 1:
        screen.labelled("     → ", entry.action, rows, dim=True)


def _repeats(learnings: Learnings, group: twins.Group, heading: str) -> None:
    screen.title(heading)
    for number, entry in enumerate(group.entries, 1):
        _show_briefly(number, entry, 2 if len(group.entries) <= 5 else 1)
    kept, *others = group.entries
    key = choose("[m]erge into 1  " + "[p]ick  " * (len(others) > 1) + "[n]ot the same")
    if key == "s":
        return
    chosen = others if key == "m" else []
    for number, entry in enumerate(others if key == "p" else (), 2):
        _show_briefly(number, entry, 3)
        chosen += [entry] * confirm("The same as 1?")

    def decide(change: Change) -> Entry:
        for entry in others:
            if entry in chosen:
                edits.merge(change, entry, kept)
            else:
                twins.tell_apart(change, entry, group.entries if key == "n" else [kept])
        return change.root(kept)

    root = learnings.write(decide)
    if chosen:
        say(
            f"Merged: seen {root.count}×." + " Its rule is in the queue." * (root.status == "pending"),
            fg="green",
        )


def _contradiction(learnings: Learnings, pair: tuple[Entry, Entry], heading: str) -> None:
    older, newer = (learnings.get(entry.key) for entry in pair)
    if not (older.active and newer.active):
        return
    screen.title(heading)
    _show_briefly(1, older, 3)
    _show_briefly(2, newer, 3)
    key = choose("only [1] holds  only [2] holds  [b]oth hold")
    if key == "b":
        learnings.write(lambda change: twins.tell_apart(change, newer, [older]))
    elif key != "s":
        right, wrong = (older, newer) if key == "1" else (newer, older)
        learnings.retire(wrong.key) if right.supersedes else learnings.edit(right.key, supersedes=wrong.key)
        say(f"{wrong.ref} is no longer recalled.", fg="green")


def _draft(learnings: Learnings, draft: drafts.Draft, heading: str) -> None:
    screen.title(f"{heading} · seen in {len(draft.conversations)} conversations")
    screen.labelled("  Failed    ", draft.command, 3)
    screen.labelled("  With      ", draft.error, 3)
    screen.labelled("  Then ran  ", draft.fix, 3)
    key = choose("[l]og it  [d]ismiss")
    if key == "l":
        source = "agent" if draft.source == "agent" else "external"
        incident = log.checked("error", [draft.command, draft.error, draft.action], None, source, None)
        incident.count, incident.severity = len(draft.conversations), "medium"
        entry = learnings.write(lambda change: change.add(incident, seen=False))
        say(f"Logged {entry.ref}.", fg="green")
    if key != "s":
        drafts.dismiss(learnings.workspace, draft)


def _show_concern(concern: Concern, heading: str) -> None:
    screen.title(f"{heading} · {concern.entry.ref}")
    screen.labelled("  Why       ", concern.reason, bold=True)
    show_lesson(concern.entry)


def _withdrawal(learnings: Learnings, entry: Entry) -> Callable[[Change], Entry]:
    """Show how the file changes if the rule goes. Returns the change that makes it so."""
    document = instructions.without_rule(learnings.workspace, entry.target, entry.key)
    screen.labelled("  Rule in   ", entry.target + " (no longer there)" * (not document.diff()))
    screen.diff(document.diff())
    return lambda change: promotion.withdraw(change, entry, document)


def _withdraw(learnings: Learnings, withdrawal: Callable[[Change], Entry]) -> None:
    say(f"Withdrawn from {learnings.write(withdrawal).target}.", fg="green")


def _stale(learnings: Learnings, concern: Concern, heading: str) -> None:
    entry = concern.entry
    _show_concern(concern, heading)
    withdrawal = _withdrawal(learnings, entry) if entry.status == "promoted" else None
    key = choose("[r]etire" + " it and its rule" * bool(withdrawal) + "  [k]eep: it still holds")
    if key == "k":
        learnings.write(lambda change: upkeep.keep(change, entry))
    elif key == "r":
        if withdrawal:
            _withdraw(learnings, withdrawal)
        say(f"Retired {learnings.retire(entry.key).ref}.", fg="green")


def _groundless(learnings: Learnings, concern: Concern, heading: str) -> None:
    _show_concern(concern, heading)
    withdrawal = _withdrawal(learnings, concern.entry)
    key = choose("[w]ithdraw  [k]eep the rule")
    if key == "w":
        _withdraw(learnings, withdrawal)
    elif key == "k":
        learnings.write(lambda change: change.assign(concern.entry, "keep", **{"note.rule": "kept"}))


def _orphan(learnings: Learnings, place: tuple[str, str], heading: str) -> None:
    document = instructions.without_rule(learnings.workspace, *place)
    screen.title(f"{heading} · {document.name}")
    screen.diff(document.diff())
    say("  Its entry was deleted. To keep the rule as your own, delete its memloop comment.")
    if choose("[w]ithdraw") == "w":
        document.write()
        say(f"Withdrawn from {document.name}.", fg="green")


def _relapse(learnings: Learnings, concern: Concern, heading: str) -> None:
    entry = concern.entry
    _show_concern(concern, heading)
    withdrawal = _withdrawal(learnings, entry)
    key = choose("r[e]word  [w]ithdraw  [k]eep")
    if key == "w":
        _withdraw(learnings, withdrawal)
    elif key == "k":
        learnings.write(lambda change: change.assign(entry, "keep", decision="promoted"))
    elif key == "e":
        _reword(learnings, entry, screen.read_line("Rule", entry.rule))


def _reword(learnings: Learnings, entry: Entry, rule: str) -> None:
    proposal = Proposal(learnings, entry)
    proposal.rule = promotion.checked_rule(rule)
    document = proposal.document()
    screen.diff(document.diff())
    if confirm(f"Write this to {document.name}?"):
        proposal.approve(document)


def _persistent(learnings: Learnings, concern: Concern, heading: str) -> None:
    Proposal(learnings, concern.entry).decide(f"{heading}, rejected at {concern.entry.decided_count}×")


def _disputed(learnings: Learnings, concern: Concern, heading: str) -> None:
    entry = concern.entry
    for name, rival in entry.rivals:
        _show_concern(concern, heading)
        screen.labelled("  1.        ", current := getattr(entry, name), 6)
        screen.labelled("  2.        ", rival, 6)
        key = choose(f"keep {name} [1]  take [2]")
        if key == "2" and name == "rule" and entry.status == "promoted":
            _reword(learnings, entry, rival)
        elif key != "s":
            with learnings.change() as change:
                change.assign(entry, "edit", **{name: current if key == "1" else rival})

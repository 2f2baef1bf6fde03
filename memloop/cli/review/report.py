"""Review without a terminal: the same findings as a report."""

from __future__ import annotations

from collections import Counter
from typing import Any

from memloop import clock
from memloop.cli.common import say, wants_global
from memloop.learnings import Learnings
from memloop.ledger.entry import SOURCES
from memloop.review import twins, upkeep
from memloop.text import plural
from memloop.wording import within
from memloop.write import promotion

_SHOWN = 10


def _queue(learnings: Learnings) -> list[dict[str, Any]]:
    return [
        {
            "id": entry.id,
            "key": entry.key,
            "rule": entry.rule,
            "target": promotion.target_of(entry, learnings.workspace, learnings.config),
            "status": entry.status,
        }
        for entry in learnings.queue()
    ]


def _findings(learnings: Learnings) -> list[dict[str, Any]]:
    """What upkeep would offer: the kind of each finding, the entries, and the reason."""
    groups, contradictions = learnings.read(twins.survey)
    found = [("repeats", group.entries, "probably one lesson") for group in groups]
    found += [("contradiction", list(pair), "they seem to say the opposite") for pair in contradictions]
    for draft in upkeep.recurring_drafts(learnings):
        found.append(("draft", [], f"`{draft.command}` was fixed in {len(draft.conversations)} conversations"))
    concerns = {
        "stale": upkeep.stale,
        "groundless": upkeep.groundless,
        "relapse": upkeep.relapsed,
        "rejected": upkeep.persistent,
        "wordings": upkeep.disputed,
    }
    for kind, find in concerns.items():
        found += [(kind, [concern.entry], concern.reason) for concern in find(learnings)]
    found += [("groundless", [], f"a rule in {name} has no entry") for name, _ in upkeep.orphans(learnings)]
    return [
        {"kind": kind, "entries": [entry.ref for entry in entries], "reason": reason} for kind, entries, reason in found
    ]


def as_json(learnings: Learnings) -> dict[str, Any]:
    return {
        "queue": _queue(learnings),
        "upkeep": _findings(learnings),
        "rule_tokens": upkeep.rule_cost(learnings)[1],
    }


def show(learnings: Learnings) -> None:
    """Print the report."""
    entries, queue, findings = learnings.entries(), learnings.queue(), _findings(learnings)
    say(f"Pending rules: {len(queue)}")
    for entry, line in zip(queue, _queue(learnings), strict=True):
        evidence = f"seen {entry.count}×, prevented {entry.prevented}×, {entry.severity}, {entry.status}"
        say(f"  {entry.ref} → {line['target'] or '(no target)'}: {within(entry.rule, 80)} [{evidence}]")
    expired = [entry for entry in entries if entry.expired(clock.today())]
    _section("Expired entries", [f"{entry.ref} on {entry.expires}: {within(entry.what, 20)}" for entry in expired])
    others = [finding for finding in findings if not finding["reason"].startswith("it expired")]
    _section(
        "Upkeep",
        [": ".join(filter(None, (", ".join(f["entries"]), within(f["reason"], 40)))) for f in others],
    )
    sources = Counter(entry.source for entry in entries)
    say("Sources: " + ", ".join(f"{sources[source]} {source}" for source in SOURCES))
    helpful = [entry.prevented for entry in entries if entry.prevented]
    say(f"Preventions: {sum(helpful)}" + f", by {plural(len(helpful), 'lesson')}" * bool(helpful))
    _say_cost(learnings)
    if queue or findings:
        say(f"To decide, a person runs `memloop review{' --global' * wants_global()}` in a terminal.")


def _section(heading: str, lines: list[str]) -> None:
    say(f"{heading}: {len(lines)}")
    for line in lines[:_SHOWN]:
        say(f"  {line}")
    if len(lines) > _SHOWN:
        say(f"  … and {len(lines) - _SHOWN} more; --json lists them all")


def _say_cost(learnings: Learnings) -> None:
    rules, tokens = upkeep.rule_cost(learnings)
    if rules:
        say(f"Promoted rules: {rules}, costing about {tokens:,} tokens in every conversation")


def sum_up(learnings: Learnings) -> None:
    """The last lines of a review at a terminal."""
    waiting = len(learnings.queue())
    say(f"\n{plural(waiting, 'rule')} still waiting." if waiting else "\nNo rule is waiting.")
    _say_cost(learnings)

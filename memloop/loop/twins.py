"""Entries that are probably one lesson, and pairs that contradict each other."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from memloop import clock
from memloop.ledger.entry import Entry
from memloop.loop import dedupe
from memloop.loop.change import Change
from memloop.loop.mirror import Mirror

# Higher than the likeness at which an agent is asked: a person's time costs more.
PROBABLE = 0.33
_NEWEST = 1000  # entries whose neighbours are looked up; older ones are still found as neighbours
_LARGEST = 12

Links = dict[Entry, dict[Entry, float]]


@dataclass
class Group:
    """Probable repeats. The first entry is the one most like the others, and the one to keep."""

    entries: list[Entry]
    likeness: float


def survey(mirror: Mirror) -> tuple[list[Group], list[tuple[Entry, Entry]]]:
    """Groups of probable repeats, the most valuable first; and contradicting pairs, the older entry first."""
    links: Links = defaultdict(dict)
    contradictions = {}
    entries = sorted(mirror.where("active"), key=lambda entry: entry.date)[-_NEWEST:]
    for entry in entries:
        for other, likeness, opposite in dedupe.neighbours(mirror, entry):
            if likeness < PROBABLE or not _comparable(entry, other):
                continue
            if opposite:
                older, newer = sorted((entry, other), key=lambda one: (one.date, one.id or "", one.key))
                contradictions[older.key, newer.key] = older, newer
            else:
                links[entry][other] = links[other][entry] = likeness
    return _cluster(links), list(contradictions.values())


def groups(mirror: Mirror) -> list[Group]:
    return survey(mirror)[0]


def _comparable(entry: Entry, other: Entry) -> bool:
    if entry.expired(clock.today()) or other.expired(clock.today()) or _told_apart(entry, other):
        return False
    return entry.external == other.external and (entry.kind == "wish") == (other.kind == "wish")


def _told_apart(entry: Entry, other: Entry) -> bool:
    return other.key in entry.note("apart") or entry.key in other.note("apart")


def _cluster(links: Links) -> list[Group]:
    """Stars, not chains: each member is like the first, since a like b like c does not make a like c."""
    taken: set[Entry] = set()
    found = []
    for centre in sorted(
        links, key=lambda entry: (-round(sum(links[entry].values()), 6), entry.date, entry.key)
    ):
        near = links[centre]
        members = sorted(near.keys() - taken, key=lambda entry: (-near[entry], entry.key))[: _LARGEST - 1]
        if members and centre not in taken:
            taken |= {centre, *members}
            # A rule that a person decided on must stay with the entry that stands for the lesson.
            entries = sorted([centre, *members], key=lambda entry: (not entry.decided_at, not entry.action))
            found.append(Group(entries, sum(near[member] for member in members) / len(members)))
    return sorted(found, key=lambda group: -(group.likeness**2) * (len(group.entries) - 1))


def tell_apart(change: Change, entry: Entry, others: list[Entry]) -> None:
    """Remember that a person saw `entry` beside `others` and wants it left alone."""
    keys = {*change.current(entry).note("apart").split(), *(other.key for other in others)} - {entry.key}
    change.assign(entry, "keep", **{"note.apart": " ".join(sorted(keys))})

"""Entries that are probably one lesson, and pairs that contradict each other."""

from collections import defaultdict

from memloop import clock, progress
from memloop.ledger.entry import Entry
from memloop.mirror.mirror import Mirror
from memloop.write import dedupe

# Higher than the likeness at which an agent is asked: a person's time costs more.
_PROBABLE = 0.35
_NEWEST = 1000  # entries whose neighbours are looked up; older ones are still found as neighbours
_CROWD = 4  # a group of this size is a known habit, so one weak link to its centre will do
_LARGEST = 12
_WITH_RULE = ("pending", "approved", "promoted")

Links = dict[Entry, dict[Entry, float]]


def survey(mirror: Mirror) -> tuple[list[list[Entry]], list[tuple[Entry, Entry]]]:
    """Groups of probable repeats, the most valuable first; and contradicting pairs.

    A group starts with the entry to keep, and a pair with the older one.
    """
    links: Links = defaultdict(dict)
    contradictions = {}
    today = clock.today()
    for entry, other, likeness, opposite in _pairs(mirror):
        if not _comparable(entry, other, today):
            continue
        if opposite:
            older, newer = sorted((entry, other), key=lambda one: (one.date, one.id or "", one.key))
            contradictions[older.key, newer.key] = older, newer
        else:
            # Two rules for one lesson cost tokens in every conversation, so a weak link will do.
            floor = _PROBABLE if entry.status in _WITH_RULE and other.status in _WITH_RULE else 0
            links[entry][other] = links[other][entry] = max(likeness, floor)
    return _cluster(links), list(contradictions.values())


def _pairs(mirror: Mirror) -> list[tuple[Entry, Entry, float, bool]]:
    """The newest entries, and those with a rule, each with a neighbour, their likeness, and whether they disagree."""
    active = mirror.by_age()
    ruled = [number for number, status in active[:-_NEWEST] if status in _WITH_RULE]
    chosen = ruled + [number for number, _ in active[-_NEWEST:]]
    neighbours, comparer = mirror.neighbours(len(active)), dedupe.Comparer(mirror)
    unknown = mirror.load(number for number in chosen if number not in neighbours.known)
    with progress.shown("Looking for repeats") as report:
        for done, (number, entry) in enumerate(unknown.items()):
            report(done, len(unknown))
            neighbours.add(number, comparer.neighbours(entry))
    neighbours.keep()
    pairs = [(number, *neighbour) for number in chosen for neighbour in neighbours.known.get(number, ())]
    entries = mirror.load({number for pair in pairs for number in pair[:2]})
    return [
        (entries[number], entries[other], likeness, opposite)
        for number, other, likeness, opposite in pairs
        if number in entries and other in entries
    ]


def _comparable(entry: Entry, other: Entry, today: str) -> bool:
    if entry.expired(today) or other.expired(today) or _told_apart(entry, other):
        return False
    return entry.external == other.external and (entry.kind == "wish") == (other.kind == "wish")


def _told_apart(entry: Entry, other: Entry) -> bool:
    return other.key in entry.note("apart") or entry.key in other.note("apart")


def _cluster(links: Links) -> list[list[Entry]]:
    """Grow a group around each of the best-linked entries. An entry is in one group at most."""
    taken: set[Entry] = set()
    found = []
    for centre in sorted(links, key=lambda entry: (-round(sum(links[entry].values()), 6), entry.date, entry.key)):
        if centre in taken:
            continue
        members = _grow(centre, links, taken)
        if len(members) > 1:
            taken.update(members)
            # A rule that a person decided on must stay with the entry that stands for the lesson.
            members.sort(key=lambda entry: (not entry.decided_at, not entry.action, -entry.count))
            found.append(members)
    return sorted(found, key=lambda group: -sum(links[one].get(other, 0) ** 2 for one in group for other in group))


def _grow(centre: Entry, links: Links, taken: set[Entry]) -> list[Entry]:
    """The entries that are much like `centre`, or somewhat like two of the group.

    A mistake that was logged ten times has made its own words common, so each of its pairs scores low.
    One weak link is not enough, though: a like b like c does not make a like c.
    """
    near = links[centre].keys() - taken
    members = [centre] + [
        entry for entry in near if links[centre][entry] >= _PROBABLE or not near.isdisjoint(links[entry])
    ]
    fringe = {other for entry in members for other in links[entry]} - taken - set(members)
    members += [entry for entry in fringe if len(links[entry].keys() & members) > 1]
    if len(members) >= _CROWD:
        members += near.difference(members)
    closeness = {entry: sum(links[entry].get(other, 0) for other in members) for entry in members[1:]}
    return [centre, *sorted(closeness, key=lambda entry: (-round(closeness[entry], 6), entry.key))][:_LARGEST]

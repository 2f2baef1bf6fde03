"""Dedupe: whether an entry that is being logged is a repeat, similar to others, or new."""

from __future__ import annotations

from memloop.loop import index
from memloop.match import sameness, words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memloop.ledger.entry import Entry
    from memloop.loop.mirror import Mirror


class Verdict:
    """The entry that this one repeats, if any, and those to ask about, with the keys of any that disagree."""

    def __init__(self, repeat: Entry | None, similar: list[Entry], opposite: set[str]) -> None:
        self.repeat, self.similar, self.opposite = repeat, similar, opposite


def judge(mirror: Mirror, entry: Entry, *, new: bool = False) -> Verdict:
    """What the log already holds of `entry`. With `new`, even a certain repeat is only named as similar."""
    near = _near(mirror, entry)
    for other, _ in [] if new else near:
        if (other.kind, other.external) == (entry.kind, entry.external) and sameness.same(
            _text(entry), _text(other)
        ):
            return Verdict(other, [], set())
    named = neighbours(mirror, entry)[:3]
    return Verdict(None, [other for other, _, _ in named], {other.key for other, _, clash in named if clash})


def neighbours(mirror: Mirror, entry: Entry) -> list[tuple[Entry, float, bool]]:
    """The active entries that may be the same lesson, best first: each with its score and whether it disagrees."""
    return [
        (other, score, sameness.opposite(_text(entry), _text(other)))
        for other, score in _near(mirror, entry)
        if other.active and score >= 0.3 and other.key != entry.key
    ]


def _near(mirror: Mirror, entry: Entry) -> list[tuple[Entry, float]]:
    shares = index.nearest(mirror.db, words.terms(" ".join(_text(entry))))
    entries = mirror.load(list(shares))
    return [(entries[number], share) for number, share in shares.items() if number in entries]


def _text(entry: Entry) -> sameness.Lesson:
    return entry.subject, entry.what, entry.action

"""When a lesson was logged, repeated and followed: what `stats` counts by the week."""

from collections.abc import Iterator

from memloop.ledger.folding.record import Record
from memloop.ledger.syntax.journal import Row


def events(root: Record) -> Iterator[tuple[str, str]]:
    """The series and moment of all that is dated in an entry's life. What was merged into it is a repeat.

    A merged or purged entry has none of its own.
    """
    if root.entry.merged_into or root.purged:
        return
    parts = sorted([root, *root.members], key=lambda part: part.entry.date or "~")
    for part in parts:
        yield "entries" if part is parts[0] else "repeats", part.entry.date
        seen = _rows(part, "count", "seen")
        # When rows explain the whole count, the first of them is the logging of the entry itself.
        for row in seen[1:] if len(seen) == part.tallies["count"].own else seen:
            yield "repeats", row.get("at", "")
        for row in _rows(part, "prevented", "prevented"):
            yield "observed" if row.get("by") == "hook" else "reported", row.get("at", "")


def _rows(record: Record, counter: str, op: str) -> list[Row]:
    return [row for row in record.tallies[counter].live if row["op"] == op]

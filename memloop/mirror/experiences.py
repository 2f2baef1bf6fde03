"""How entries appear in the mirror's `experiences` table, which other tools read."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable

from memloop import clock
from memloop.ledger.entry import Entry
from memloop.store import rows

AGENT = "memloop"
PATTERN_AT = 3


def update(db: sqlite3.Connection, changes: Iterable[tuple[int, Entry | None, Entry | None]]) -> None:
    """Make the table follow these changes, each `(number, old entry, new entry)`."""
    before: set[str] = set()
    after: list[rows.Row] = []
    for _, old, new in changes:
        if old:
            before.update(ids(old))
        if new and new.active:
            after += rows_of(new)
    rows.remove(db, AGENT, before - {row[0] for row in after})
    rows.put(db, after)


def ids(entry: Entry) -> tuple[str, str]:
    """The ids of an entry's experience and of its success. They last as long as its key and date."""
    return _id(entry, ""), _id(entry, "prevented")


def confidence(entry: Entry) -> float:
    """0.6 for one occurrence and 0.8 for three, toward 0.95. A prevention weighs as two occurrences."""
    evidence = min(max(entry.count - 1 + 2 * entry.prevented, 0), 1000)
    return round(0.95 - 0.35 / (1 + evidence * 2 / 3), 4)


def _id(entry: Entry, role: str) -> str:
    return rows.derived_id(entry.date.replace("-", ""), entry.key + role)


def _type(entry: Entry) -> str:
    if entry.count >= PATTERN_AT:
        return "pattern"
    return "failure" if entry.kind == "error" else "insight"


def rows_of(entry: Entry) -> list[rows.Row]:
    """An entry's experience, then its success if it has prevented a mistake."""
    context = rows.fit(": ".join(filter(None, (entry.subject, entry.what))), rows.MAX_CONTEXT)
    outcome = entry.action or entry.what
    tags = rows.to_json([rows.MIRRORED, entry.kind, entry.severity, entry.source])
    # Windows cannot show a time before 1970, and one such row would break a reader there.
    moment = max(int(clock.seconds(entry.last_seen or entry.date)), 86400)

    def row(role: str, experience_type: str, outcome: str, metadata: object) -> rows.Row:
        texts = context, rows.fit(outcome, rows.MAX_OUTCOME)
        facts = confidence(entry), moment, rows.to_json(metadata), tags
        return _id(entry, role), AGENT, experience_type, *texts, *facts

    found = [row("", _type(entry), outcome, {"entry": entry.as_json()})]
    if entry.prevented:
        found.append(row("prevented", "success", f"Prevented: {outcome}", {"prevention_of": entry.key}))
    return found

"""Folding: from items to entries, in memory. The result never depends on the order of lines."""

from __future__ import annotations

from collections import defaultdict

from memloop.ledger import fields, links, queueing
from memloop.ledger.counts import Tally
from memloop.ledger.entry import Entry
from memloop.ledger.items import COUNTERS
from memloop.ledger.line import TEXTS
from memloop.ledger.record import Record, gather

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

    from memloop.ledger.items import Item
    from memloop.ledger.journal import Row


def fold(items: Iterable[Item], promote_at: int, fresh: Sequence[Row] = ()) -> list[Record]:
    """The records of `items`, with their entries. `fresh` rows are a command's own, and override lines."""
    records = gather(items)
    fresh_by_key = defaultdict(list)
    for row in fresh:
        fresh_by_key[row["key"]].append(row)
    for record in records:
        record.fresh = fresh_by_key.get(record.key, [])
        record.rows += record.fresh
        _describe(record)
    links.apply(records)
    for record in records:
        _revive(record)
        queueing.derive(record, promote_at)
    return records


def _describe(record: Record) -> None:
    """The entry as it stands by itself."""
    values = record.values = fields.resolve(record)
    record.tallies = {
        counter: Tally(counter, {copy.numbers[counter] for copy in record.copies}, record.rows)
        for counter in COUNTERS
    }
    copy = next(
        (c for c in record.copies if c.values.get("archived") == values.get("archived")), record.copies[0]
    )
    texts = [values[name] for name in TEXTS]
    used = [row.get("at", "") for row in record.rows if row["op"] in ("seen", "prevented")]
    optional: dict[str, Any] = {
        "id": values["id"],
        "expires": values.get("expires"),
        "detail": values.get("detail"),
        "multiline": copy.multiline,
        "context": copy.context,
        "wordings": links.other_wordings(
            [row["text"] for row in record.rows if len(row.get("text", ())) == 3], texts
        ),
        "last_seen": max(used, default=""),
        "retired": values.get("status") == "retired" or record.purged,
        "archived": bool(values.get("archived")),
        "muted": values.get("muted", "") not in ("", "no", "false", "0"),
        "overruled": bool(values.get("overruled")),
        "notes": {name[5:]: value for name, value in values.items() if name.startswith("note.") and value},
        "rivals": fields.rivals(record) if len(record.rows) > 1 or len(record.queue_lines) > 1 else (),
    }
    entry = record.entry = Entry(
        copy.kind, *texts, **{name: value for name, value in optional.items() if value}
    )
    entry.key, entry.date, entry.file = record.key, values["date"], copy.file
    entry.severity, entry.source = values["severity"], values["source"]
    entry.count, entry.prevented = (record.tallies[counter].own for counter in COUNTERS)


def _revive(record: Record) -> None:
    """An archived lesson that has recurred, be it on another branch or by hand, is back."""
    entry = record.entry
    if entry.archived and not entry.retired:
        counts = [row["count"] for row in fields.heads(record.rows, "archived") if "count" in row]
        if counts and entry.count > max(counts):
            entry.archived = False

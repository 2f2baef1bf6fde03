"""Folding: from items to entries, in memory. The result never depends on the order of lines."""

from __future__ import annotations

from collections import defaultdict

from memloop.ledger.entry import Entry
from memloop.ledger.folding import fields, links, queueing
from memloop.ledger.folding.counts import Tally
from memloop.ledger.folding.record import Record, gather
from memloop.ledger.syntax.items import COUNTERS
from memloop.ledger.syntax.line import TEXTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from memloop.ledger.syntax.items import Item
    from memloop.ledger.syntax.journal import Row

_USUAL_FIELDS = {"date", "id", *TEXTS, "severity", "source"}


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
    copies, rows = record.copies, record.rows
    record.tallies = {name: Tally(name, {copy.numbers[name] for copy in copies}, rows) for name in COUNTERS}
    copy = next((copy for copy in copies if copy.values.get("archived") == values.get("archived")), copies[0])
    entry = record.entry = Entry(copy.kind, values["subject"], values["what"], values["action"])
    entry.id, entry.key, entry.date, entry.file = values["id"] or None, record.key, values["date"], copy.file
    entry.severity, entry.source = values["severity"], values["source"]
    entry.count, entry.prevented = record.tallies["count"].own, record.tallies["prevented"].own
    if rows or record.queue_lines or not values.keys() <= _USUAL_FIELDS:
        _describe_further(record, copy)


def _describe_further(record: Record, copy: Item) -> None:
    """Fill in the fields that only some entries have."""
    entry, values, rows = record.entry, record.values, record.rows
    entry.expires, entry.detail = values.get("expires", ""), values.get("detail", "")
    entry.multiline, entry.context = copy.multiline, copy.context
    if wordings := [row["text"] for row in rows if len(row.get("text", ())) == 3]:
        entry.wordings = links.other_wordings(wordings, entry.texts)
    entry.last_seen = max((row.get("at", "") for row in rows if row["op"] in ("seen", "prevented")), default="")
    entry.retired = values.get("status") == "retired" or record.purged
    entry.archived = bool(values.get("archived"))
    entry.muted = values.get("muted", "") not in ("", "no", "false", "0")
    entry.overruled = bool(values.get("overruled"))
    entry.notes = {name[5:]: value for name, value in values.items() if name.startswith("note.") and value}
    if len(rows) > 1 or len(record.queue_lines) > 1:
        entry.rivals = fields.rivals(record)


def _revive(record: Record) -> None:
    """An archived lesson that has recurred, be it on another branch or by hand, is back."""
    entry = record.entry
    if entry.archived and not entry.retired:
        counts = [row["count"] for row in fields.heads(record.rows, "archived") if "count" in row]
        if counts and entry.count > max(counts):
            entry.archived = False

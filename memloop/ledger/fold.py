"""Folding: from items to entries, in memory. The result never depends on the order of lines."""

from __future__ import annotations

from collections import defaultdict

from memloop.ledger import fields, rules
from memloop.ledger.counts import Tally
from memloop.ledger.entry import SEVERITIES, Entry
from memloop.ledger.items import COUNTERS, LINKS, split_link
from memloop.ledger.line import TEXTS
from memloop.ledger.record import Record, gather

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

    from memloop.ledger.items import Item
    from memloop.ledger.journal import Row

DECIDED = ("rejected", "promoted", "withdrawn")
_MAX_WORDINGS = 20


def fold(items: Iterable[Item], promote_at: int, fresh: Sequence[Row] = ()) -> list[Record]:
    """The records of `items`, with their entries. `fresh` rows are a command's own, and override lines."""
    records = gather(items)
    for record in records:
        record.fresh = [row for row in fresh if row["key"] == record.key]
        record.rows += record.fresh
        _describe(record)
    _link(records)
    for record in records:
        _queue(record, promote_at)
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
        "wordings": _distinct([row["text"] for row in record.rows if len(row.get("text", ())) == 3], texts),
        "last_seen": max(used, default=""),
        "retired": values.get("status") == "retired" or record.purged,
        "archived": bool(values.get("archived")),
        "muted": values.get("muted", "") not in ("", "no", "false", "0"),
        "overruled": bool(values.get("overruled")),
        "notes": {name[5:]: value for name, value in values.items() if name.startswith("note.") and value},
        "rivals": fields.rivals(record) if len(record.rows) > 1 else (),
    }
    entry = record.entry = Entry(
        copy.kind, *texts, **{name: value for name, value in optional.items() if value}
    )
    entry.key, entry.date, entry.file = record.key, values["date"], copy.file
    entry.severity, entry.source = values["severity"], values["source"]
    entry.count, entry.prevented = (record.tallies[counter].own for counter in COUNTERS)


def _distinct(wordings: Iterable[Sequence[str]], own: Sequence[str]) -> list[list[str]]:
    others = dict.fromkeys(tuple(wording) for wording in wordings if list(wording) != list(own))
    return [list(wording) for wording in others][-_MAX_WORDINGS:]


def _link(records: list[Record]) -> None:
    """Apply what entries say of each other: shared ids, merges and supersessions."""
    by_name = defaultdict(list)
    for record in records:
        by_name[record.key].append(record)
        by_name[(record.entry.id or "").lower()].append(record)
    for record in records:
        if record.entry.id and len(by_name[record.entry.id.lower()]) > 1:
            record.entry.shares_id = True
        for name in LINKS:
            entry_id, key = split_link(record.values.get(name, ""))
            found = by_name[key or entry_id.lower()] if key or entry_id else []
            if len(found) == 1 and _may_link(record.entry, found[0].entry, name):
                record.links[name] = found[0]
    roots = _roots(records, "merged")
    for member in sorted(roots, key=lambda record: record.key):
        _absorb(roots[member], member)
    for record in sorted(_roots(records, "supersedes"), key=lambda record: record.key):
        new, old = (
            roots.get(record, record),
            roots.get(record.links["supersedes"], record.links["supersedes"]),
        )
        record.entry.supersedes = old.key
        if new is not old and not new.entry.retired:
            old.entry.superseded_by = new.key


def _may_link(entry: Entry, other: Entry, name: str) -> bool:
    return entry.external == other.external or (name == "supersedes" and other.external)


def _roots(records: list[Record], link: str) -> dict[Record, Record]:
    """Where each chain of links ends. Two branches can close a circle: its oldest entry then ends it."""
    roots: dict[Record, Record] = {}
    for start in records:
        while link in start.links and start not in roots:
            chain: dict[Record, int] = {}
            record = start
            while link in record.links and record not in roots and record not in chain:
                chain[record] = len(chain)
                record = record.links[link]
            if record in chain:
                circle = list(chain)[chain[record] :]
                del min(circle, key=lambda member: (member.entry.date, member.key)).links[link]
            else:
                roots |= dict.fromkeys(chain, roots.get(record, record))
    return roots


def _absorb(root: Record, member: Record) -> None:
    entry, other = root.entry, member.entry
    root.members.append(member)
    other.merged_into = root.key
    entry.count += other.count
    entry.prevented += other.prevented
    entry.severity = max(entry.severity, other.severity, key=SEVERITIES.index)
    entry.last_seen = max(entry.last_seen, other.last_seen or other.date)
    wordings = [*entry.wordings, *other.wordings, (other.subject, other.what, other.action)]
    entry.wordings = _distinct(wordings, (entry.subject, entry.what, entry.action))


def _queue(record: Record, promote_at: int) -> None:
    """Derive the entry's place in the promotion queue."""
    entry, values = record.entry, record.values
    decision = values.get("decision", "")
    if any(line.values["source"] == "external" for line in record.queue_lines) and not entry.external:
        return
    if decision in (*DECIDED, "approved") or _staged(record):
        entry.status = decision or "pending"
    elif _due(record, promote_at):
        entry.status = "pending"
    else:
        return
    entry.rule, entry.target = _staged(record) or rules.propose(entry), values.get("target", "")
    dates = [line.values["date"] for line in record.queue_lines]
    entry.queued_on = min(dates, default=entry.last_seen[:10] or entry.date)
    if decisions := [
        row for row in fields.setters(record.rows, "decision") if row["set"]["decision"] == decision
    ]:
        entry.decided_at, entry.decided_count = decisions[-1].get("at", ""), decisions[-1].get("count", 0)
        if decision == "promoted":
            entry.relapses = _occurrences_since(record, entry.decided_at)


def _occurrences_since(record: Record, moment: str) -> int:
    """Older occurrences that a later merge brought in are no relapse, so the count alone cannot tell."""
    tallies = [part.tallies["count"] for part in (record, *record.members)]
    later = [row for tally in tallies for row in tally.live if row.get("at", "") > moment]
    typed = sum(row.get("n", 0) - row["from"] for row in later if row["op"] == "cover" and row.get("from"))
    return tallies[0].unexplained + typed + sum(row["op"] == "seen" for row in later)


def _staged(record: Record) -> str:
    """The rule that somebody chose, by `propose` or by hand, for the entry or for one merged into it."""
    waiting = [member for member in record.members if member.values.get("decision") not in DECIDED]
    return next(filter(None, (part.values.get("rule") for part in (record, *waiting))), "")


def _due(record: Record, promote_at: int) -> bool:
    entry, lesson = record.entry, [record, *record.members]
    if entry.kind == "wish" or entry.external or not entry.active:
        return False
    # What was promoted or turned down under one wording is not queued again under another.
    if any(
        part.values.get("mark") == "promoted" or part.values.get("decision") in DECIDED for part in lesson
    ):
        return False
    critical = any(
        part.values["severity"] == "critical" and part.values.get("mark") != "resolved" for part in lesson
    )
    return critical or entry.count >= promote_at

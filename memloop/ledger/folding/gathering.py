"""Sorting items into records: which lines, queue lines and journal rows belong to one entry."""

from collections import defaultdict
from collections.abc import Iterable

from memloop.ledger import keys
from memloop.ledger.folding import fields
from memloop.ledger.folding.counts import Tally
from memloop.ledger.folding.record import Record
from memloop.ledger.syntax.items import COUNTERS, Item, split_link
from memloop.ledger.syntax.journal import Row
from memloop.ledger.syntax.line import TEXTS

_SIMILAR = 0.4


def gather(items: Iterable[Item]) -> list[Record]:
    """One record for each entry among `items`. Rows and queue lines whose entry is absent are left out."""
    copies: dict[str, list[Item]] = defaultdict(list)
    rows: dict[str, list[Item]] = defaultdict(list)
    queue_lines = []
    for item in items:
        if item.kind == "queue":
            queue_lines.append(item)
        else:
            (rows if item.kind == "rows" else copies)[item.key].append(item)
    records = [
        record for key, same in copies.items() for record in _split_separate_entries(key, same, rows.get(key, []))
    ]
    records = _join_same_key(records)
    for record in records:
        record.row_items = rows.get(record.key, [])
    records = _join_edited_copies(records)
    by_id = _by_id(records)
    _restore_keys(records, rows, by_id)
    by_key = {record.key: record for record in records}
    for record in records:
        record.row_items = rows.pop(record.key, [])
        record.rows = _in_order(record.row_items)
    for key, orphans in rows.items():
        _keep_counts_of_deleted(key, _in_order(orphans), by_key)
    for item in queue_lines:
        owner = by_key.get(item.key) if item.pinned else _owner_of(item, by_id[item.values["id"].lower()])
        if owner and not _untrusted(item, owner):
            owner.queue_lines.append(item)
    return records


def _by_id(records: list[Record]) -> dict[str, list[Record]]:
    by_id = defaultdict(list)
    for record in records:
        for entry_id in record.ids():
            by_id[entry_id].append(record)
    return by_id


def _in_order(row_items: list[Item]) -> list[Row]:
    """The rows, oldest first and each token once. Of two with one token, one that notes a number wins."""
    unique = {item.row["token"]: item.row for item in sorted(row_items, key=lambda item: "n" in item.row)}
    return sorted(unique.values(), key=lambda row: (row.get("at", ""), row["token"]))


def _keep_counts_of_deleted(key: str, rows: list[Row], by_key: dict[str, Record]) -> None:
    """Add the counts of a merged entry whose line was deleted to the entry that it was merged into."""
    links = [split_link(row["set"]["merged"])[1] for row in fields.latest_setters(rows, "merged")]
    if merged_into := by_key.get(links[-1]) if links else None:
        for counter in COUNTERS:
            if number := Tally(counter, set(), rows).own:
                cover: Row = {"op": "cover", "field": counter, "epoch": key, "n": number}
                merged_into.rows.append(cover | {"key": merged_into.key, "token": keys.digest(key, counter, number)})


def _untrusted(queue_line: Item, owner: Record) -> bool:
    """Whether a queue line says that it is external although its entry never was. Its rule is not offered."""
    was_external = any(copy.values["source"] == "external" for copy in owner.copies)
    return queue_line.values["source"] == "external" and not (was_external or fields.setters(owner.rows, "source"))


def _split_separate_entries(key: str, copies: list[Item], rows: list[Item]) -> list[Record]:
    """The records for the lines with one key: one if git doubled a line, more if they were written apart."""
    if len(copies) == 1:
        return [Record(key, copies)]
    known_ids = {item.values["id"] for item in rows} | {item.row.get("was", {}).get("id") for item in rows}
    reclassed = any("source" in item.values for item in rows)
    trusted = any(copy.values["source"] != "external" for copy in copies)

    def difference(copy: Item) -> str:
        if copy.multiline:
            return "" if any(other.pinned for other in copies[:8]) else " ".join(copy.raw.split())
        if trusted and copy.values["source"] == "external" and not reclassed:
            return "~external"
        return "" if copy.pinned or copy.values["id"] in known_ids else copy.values["id"]

    groups = defaultdict(list)
    for copy in copies:
        groups[difference(copy)].append(copy)
    first = min(groups)
    return [Record(key if name == first else keys.variant(key, name), same) for name, same in groups.items()]


def _join_same_key(records: list[Record]) -> list[Record]:
    """One record a key: a line that was told apart may meet the copy on which that key was pinned."""
    by_key: dict[str, Record] = {}
    for record in records:
        known = by_key.get(record.key)
        by_key[record.key] = Record(record.key, known.copies + record.copies) if known else record
    return list(by_key.values())


def _join_edited_copies(records: list[Record]) -> list[Record]:
    """The records, with each hand-edited line joined to its earlier version, which a git merge brought back."""
    edited = set()
    for sharing in (same for same in _by_id(records).values() if len(same) > 1):
        known = [record for record in sharing if record.row_items][:20]
        for record in (record for record in sharing if not record.row_items):
            if original := next((other for other in known if _is_edit_of(record.copies[0], other)), None):
                original.copies += record.copies
                edited.add(record)
    return [record for record in records if record not in edited]


def _is_edit_of(copy: Item, record: Record) -> bool:
    """True if `copy` is the record's line after a hand edit, and not another entry that reuses its id."""
    old = record.copies[0]
    if copy.pinned or copy.multiline or old.multiline or copy.values["date"] != old.values["date"]:
        return False
    same = [copy.values[name] == old.values[name] for name in TEXTS]
    if (copy.values["source"] == "external") != (old.values["source"] == "external"):
        return all(same)
    counted = copy.numbers["count"] > 1 and any(item.row.get("n") == copy.numbers["count"] for item in record.row_items)
    alike = counted and keys.likeness(copy.sketch(), record.sketch()) >= _SIMILAR
    if alike or sum(same) != 2:
        return alike
    if old.values["action"] or (same[0] and same[1]):
        return True
    # Two lessons with no action may share no more than a category. An edit leaves like words and the same fields.
    if copy.line.fields != old.line.fields:
        return False
    return same[1] or keys.likeness(keys.sketch(copy.values["what"]), keys.sketch(old.values["what"])) >= _SIMILAR


def _restore_keys(records: list[Record], rows: dict[str, list[Item]], by_id: dict[str, list[Record]]) -> None:
    """Give its old key back to an entry whose text was edited by hand: the id is unique, the text similar."""
    for key in sorted(rows.keys() - {record.key for record in records}):
        ids = {item.values["id"].lower() for item in rows[key]}
        candidates = [record for entry_id in ids for record in by_id.get(entry_id, ())]
        if len(candidates) != 1 or candidates[0].key in rows or candidates[0].copies[0].pinned:
            continue
        sketch = candidates[0].sketch()
        if any(keys.likeness(item.row.get("sketch", ""), sketch) >= _SIMILAR for item in rows[key]):
            candidates[0].key = key


def _owner_of(queue_line: Item, candidates: list[Record]) -> Record | None:
    """The entry that a hand-written queue line means: of several with its id, the one it reads most like."""
    if len(candidates) < 2:
        return next(iter(candidates), None)
    rule = keys.sketch(queue_line.values["rule"])
    return max(candidates[:20], key=lambda record: (keys.likeness(rule, record.sketch()), record.key))

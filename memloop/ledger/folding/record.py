"""A record: everything that the files say about one entry, and how items are sorted into records."""

from __future__ import annotations

from collections import defaultdict

from memloop.ledger import keys
from memloop.ledger.folding import fields
from memloop.ledger.folding.counts import Tally
from memloop.ledger.syntax.items import COUNTERS, split_link
from memloop.ledger.syntax.line import TEXTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from memloop.ledger.entry import Entry
    from memloop.ledger.syntax.items import Item
    from memloop.ledger.syntax.journal import Row

_SIMILAR = 0.4


class Record:
    """The copies of one entry (git doubles lines), its queue lines and its rows. `fold` fills in the rest."""

    entry: Entry
    values: dict[str, str]
    tallies: dict[str, Tally]

    def __init__(self, key: str, copies: list[Item]) -> None:
        self.key = key
        # A multi-line entry beside its converted line is what a merge brought back.
        self.copies = [copy for copy in copies if not copy.multiline] or copies
        self.queue_lines: list[Item] = []
        self.row_items: list[Item] = []
        self.rows: list[Row] = []  # oldest first, each token once
        self.fresh: list[Row] = []  # those of `rows` that the running command adds
        self.members: list[Record] = []  # the records merged into it
        self.links: dict[str, Record] = {}
        self.root = self  # the record that stands for its lesson
        self.linked_to = False

    @property
    def purged(self) -> bool:
        return any(row["op"] == "purge" for row in self.rows)

    def ids(self) -> set[str]:
        return {copy.values["id"].lower() for copy in self.copies} - {""}

    def sketch(self) -> str:
        return _sketch(self.copies[0])


def gather(items: Iterable[Item]) -> list[Record]:
    """Sort items into records. Rows and queue lines whose entry is absent wait, and are left out."""
    copies: dict[str, list[Item]] = defaultdict(list)
    rows: dict[str, list[Item]] = defaultdict(list)
    queue_lines = []
    for item in items:
        if item.kind == "queue":
            queue_lines.append(item)
        else:
            (rows if item.kind == "rows" else copies)[item.key].append(item)
    records = [record for key, same in copies.items() for record in _tell_apart(key, same, rows.get(key, []))]
    records = _join(records)
    for record in records:
        record.row_items = rows.get(record.key, [])
    records = _reunite(records)
    by_id = _by_id(records)
    _follow_hand_edits(records, rows, by_id)
    by_key = {record.key: record for record in records}
    for record in records:
        record.row_items = rows.pop(record.key, [])
        record.rows = _in_order(record.row_items)
    for key, orphans in rows.items():
        _bequeath(key, _in_order(orphans), by_key)
    for item in queue_lines:
        owner = by_key.get(item.key) if item.pinned else _likeliest(item, by_id[item.values["id"].lower()])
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
    """Each token once. Of a hook's row and its copy in the journal, the copy, which may note a number."""
    unique = {item.row["token"]: item.row for item in sorted(row_items, key=lambda item: "n" in item.row)}
    return sorted(unique.values(), key=lambda row: (row.get("at", ""), row["token"]))


def _bequeath(key: str, rows: list[Row], by_key: dict[str, Record]) -> None:
    """Deleting the line of a merged entry takes nothing from the lesson that it is part of."""
    links = [split_link(row["set"]["merged"])[1] for row in fields.heads(rows, "merged")]
    if heir := by_key.get(links[-1]) if links else None:
        for counter in COUNTERS:
            if number := Tally(counter, set(), rows).own:
                cover: Row = {"op": "cover", "field": counter, "epoch": key, "n": number}
                heir.rows.append(cover | {"key": heir.key, "token": keys.digest(key, counter, number)})


def _untrusted(queue_line: Item, owner: Record) -> bool:
    """Whether a queue line says that it is external although its entry never was. Its rule is not offered."""
    was_external = any(copy.values["source"] == "external" for copy in owner.copies)
    return queue_line.values["source"] == "external" and not (was_external or fields.setters(owner.rows, "source"))


def _tell_apart(key: str, copies: list[Item], rows: list[Item]) -> list[Record]:
    """Copies with one key are one entry that git doubled, unless they were written as separate entries."""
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


def _join(records: list[Record]) -> list[Record]:
    """One record a key: a line that was told apart may meet the copy on which that key was pinned."""
    by_key: dict[str, Record] = {}
    for record in records:
        known = by_key.get(record.key)
        by_key[record.key] = Record(record.key, known.copies + record.copies) if known else record
    return list(by_key.values())


def _reunite(records: list[Record]) -> list[Record]:
    """Join a line whose text was edited by hand to its old self, which a merge has brought back."""
    edited = set()
    for sharing in (same for same in _by_id(records).values() if len(same) > 1):
        known = [record for record in sharing if record.row_items][:20]
        for record in (record for record in sharing if not record.row_items):
            if original := next((other for other in known if _is_edit_of(record.copies[0], other)), None):
                original.copies += record.copies
                edited.add(record)
    return [record for record in records if record not in edited]


def _is_edit_of(copy: Item, record: Record) -> bool:
    """Agents also reuse an id for another lesson, so the same id is not enough."""
    old = record.copies[0]
    if copy.pinned or copy.multiline or old.multiline or copy.values["date"] != old.values["date"]:
        return False
    same = [copy.values[name] == old.values[name] for name in TEXTS]
    if (copy.values["source"] == "external") != (old.values["source"] == "external"):
        return all(same)
    counted = copy.numbers["count"] > 1 and any(item.row.get("n") == copy.numbers["count"] for item in record.row_items)
    alike = counted and keys.likeness(_sketch(copy), record.sketch()) >= _SIMILAR
    return alike or (same[0] and same[1] and not same[2])


def _sketch(copy: Item) -> str:
    return keys.sketch(" ".join(copy.values[name] for name in TEXTS))


def _follow_hand_edits(records: list[Record], rows: dict[str, list[Item]], by_id: dict[str, list[Record]]) -> None:
    """Give its old key back to an entry whose text was edited by hand: the id is unique, the text similar."""
    for key in sorted(rows.keys() - {record.key for record in records}):
        ids = {item.values["id"].lower() for item in rows[key]}
        candidates = [record for entry_id in ids for record in by_id.get(entry_id, ())]
        if len(candidates) != 1 or candidates[0].key in rows or candidates[0].copies[0].pinned:
            continue
        sketch = candidates[0].sketch()
        if any(keys.likeness(item.row.get("sketch", ""), sketch) >= _SIMILAR for item in rows[key]):
            candidates[0].key = key


def _likeliest(queue_line: Item, candidates: list[Record]) -> Record | None:
    """The entry that a hand-written queue line means: of several with its id, the one it reads most like."""
    if len(candidates) < 2:
        return next(iter(candidates), None)
    rule = keys.sketch(queue_line.values["rule"])
    return max(candidates[:20], key=lambda record: (keys.likeness(rule, record.sketch()), record.key))

"""Adding many new entries in one change: their lines and rows are made directly, and folded once."""

from memloop import text
from memloop.ledger import folder, keys
from memloop.ledger.entry import Entry
from memloop.ledger.folding import fields
from memloop.ledger.syntax import items, journal, line
from memloop.ledger.syntax.items import COUNTERS, Item
from memloop.ledger.writing import details, settle
from memloop.transfer import portable
from memloop.transfer.portable import PortableEntry
from memloop.write import applies
from memloop.write.change import Change

_PREFIXES = {"error": "ERR", "learning": "LRN"}
_SURELY_FITS = 700  # printable characters, of four bytes at most with their escapes


class Additions:
    """New entries, which the change sees only after `flush`. No other step may add an entry until then."""

    def __init__(self, change: Change) -> None:
        self._change, self._catalog = change, change.mirror.catalog
        self._ledgers = {kind: folder.ledger_for(change.workspace, kind) for kind in folder.NAMES}
        self._numbers: dict[tuple[str, str], int] = {}  # the last one given, by prefix and date
        self._keys: set[str] = set()
        self._items: list[Item] = []

    def add(self, entry: Entry, incoming: PortableEntry, came_from: str) -> str:
        """Add `entry`, with the counts of `incoming`. Its texts and `came_from` are redacted. Returns its key."""
        whole = list(entry.texts)
        joined = "".join(whole)
        is_short = len(joined) < _SURELY_FITS and joined.isprintable()
        entry.subject, entry.what, entry.action = fitted = whole if is_short else details.fit(whole)
        if fitted != whole:
            entry.detail = self._change.attach(entry, details.document(entry, whole))
        entry.count, entry.prevented = (incoming.origins[counter].total() for counter in COUNTERS)
        entry.id = self._new_id(entry) if entry.kind in _PREFIXES else None
        entry.key = keys.derive(entry.kind, entry.date, fitted, entry.external)
        if pin := entry.key in self._keys or self._catalog.mentioned(entry.key):
            entry.key = keys.random()
        self._keys.add(entry.key)
        raw = settle.new_line(
            entry, {"expires": entry.expires, "detail": entry.detail} | applies.on_line(entry), pin=pin
        )
        if came_from:
            raw += " | " + line.field("from", text.clip(came_from, 200))
        item = items.read(self._ledgers[entry.kind], raw)
        assert item is not None
        rows = _rows(entry, incoming)
        if rows:
            rows[0]["sketch"] = item.sketch()
            if began := fields.non_default_fields(item):
                rows[0]["began"] = began
        self._items += [item, *map(items.of_row, rows)]
        return entry.key

    def _new_id(self, entry: Entry) -> str:
        prefix = _PREFIXES[entry.kind]
        last = self._numbers.get((prefix, entry.date))
        number = last + 1 if last else int(self._catalog.take_id(prefix, entry.date).rpartition("-")[2])
        self._numbers[prefix, entry.date] = number
        return f"{prefix}-{entry.date.replace('-', '')}-{number:03d}"

    def flush(self) -> None:
        """Show the entries in the mirror, and leave them for the change to write."""
        if not self._items:
            return
        self._change.append(self._items)
        self._items = []


def _rows(entry: Entry, incoming: PortableEntry) -> list[journal.Row]:
    """The rows that explain a new line's numbers, and keep its other wordings."""
    rows = []
    for counter in COUNTERS:
        origins = incoming.origins[counter]
        rows += [portable.count_row(entry, counter, origin, number) for origin, number in origins.items() if number]
        if len(origins) > 1:
            rows.append(journal.new("wrote", entry.key, entry.id, {"field": counter, "n": origins.total()}))
    if entry.kind == "error" and (incoming.titled or incoming.entry.multiline):  # Its subject is no command.
        rows.append(journal.new("import", entry.key, entry.id, {"set": {"note.subject": "title"}}))
    return rows + portable.wording_rows(entry, incoming.entry.wordings)

"""The mirror's copy of the files' items, which lets one entry be folded again without reading the rest."""

from __future__ import annotations

from memloop import text
from memloop.ledger import keys
from memloop.ledger.folding.fold import fold
from memloop.ledger.syntax import items, line
from memloop.ledger.writing import settle
from memloop.mirror import experiences, index
from memloop.mirror.mirror import freeze, thaw
from memloop.redact import redact, redact_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from sqlite3 import Connection

    from memloop.ledger.entry import Entry
    from memloop.ledger.folding.record import Record
    from memloop.ledger.syntax.items import Item


def add(db: Connection, added: list[Item]) -> set[str]:
    """Store items, numbering those that replace none. Returns the names that they mention."""
    (last,) = db.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'items'").fetchone()
    for number, item in enumerate(added, last + 1):
        item.number = item.number or number
    rows = [(item.number, item.file, text.encode(item.raw), item.multiline) for item in added]
    db.executemany("INSERT INTO items VALUES (?, ?, ?, ?)", rows)
    names = sorted((name, item.number) for item in added for name in item.names())
    db.executemany("INSERT OR IGNORE INTO names VALUES (?, ?)", names)
    return {name for name, _ in names}


def remove(db: Connection, removed: list[Item]) -> set[str]:
    """Forget stored items. Returns the names that they mentioned."""
    names = [(name, item.number) for item in removed for name in item.names()]
    db.executemany("DELETE FROM names WHERE name = ? AND item = ?", names)
    db.executemany("DELETE FROM items WHERE number = ?", [(item.number,) for item in removed])
    return {name for name, _ in names}


def load(db: Connection, condition: str, *values: object) -> list[Item]:
    """The stored items that meet an SQL condition."""
    loaded = []
    for number, file, raw, multiline in db.execute(f"SELECT * FROM items WHERE {condition}", values):
        if item := items.read(file, raw.decode("utf-8", "surrogateescape"), multiline):
            item.number = number
            loaded.append(item)
    return loaded


def family(db: Connection, names: Iterable[str]) -> list[Item]:
    """The items that mention any of `names`, those that share a name with them, and so on."""
    found: dict[int, Item] = {}
    waiting = set(names)
    visited: set[str] = set()
    while waiting:
        visited.add(name := waiting.pop())
        for (number,) in db.execute("SELECT item FROM names WHERE name = ?", (name,)).fetchall():
            for item in [] if number in found else load(db, "number = ?", number):
                found[number] = item
                waiting |= item.names() - visited
    return [found[number] for number in sorted(found)]


def mentioned(db: Connection, name: str) -> bool:
    return db.execute("SELECT 1 FROM names WHERE name = ?", (name,)).fetchone() is not None


def take_id(db: Connection, prefix: str, date: str) -> str:
    """Reserve an id of that day above all that lines and rows have had, but for those ending in a time."""
    start = f"{prefix}-{date.replace('-', '')}-"
    (last,) = db.execute(
        "SELECT max(CAST(substr(name, length(?1) + 1) AS INTEGER)) FROM names"
        " WHERE name > ?1 AND name < ?1 || ':' AND length(name) <= length(?1) + 5",
        (start.lower(),),
    ).fetchone()
    number = (last or 0) + 1
    while mentioned(db, f"{start}{number:03d}".lower()):
        number += 1
    db.execute("INSERT INTO names VALUES (?, 0)", (f"{start}{number:03d}".lower(),))
    return f"{start}{number:03d}"


def refold(db: Connection, names: set[str], promote_at: int, known: list[Item] | None = None) -> None:
    """Fold the family of `names` again, or the `known` items, and store the entries that came out changed."""
    members = family(db, names) if known is None else known
    records = fold(members, promote_at)
    stored: dict[str, tuple[int, str]] = {}
    stems = names | {keys.stem(item.key) for item in members} if db.execute("SELECT 1 FROM entries").fetchone() else ()
    for stem in filter(keys.is_key, stems):
        rows = db.execute("SELECT key, number, data FROM entries WHERE key >= ?1 AND key < ?1 || 'g'", (stem,))
        stored |= {key: (number, data) for key, number, data in rows}
    unsettled = {*settle.colliding(records), *filter(settle.Settlement, records)}
    _redact([record.entry for record in records])
    changes: list[tuple[int, Entry | None, Entry | None]] = []
    for record in records:
        number, old = stored.pop(record.key, (None, ""))
        number, new = _store(db, number, record, record in unsettled)
        if new != old:
            changes.append((number, thaw(old) if old else None, record.entry))
    db.executemany("DELETE FROM entries WHERE number = ?", [(number,) for number, _ in stored.values()])
    changes = [(number, thaw(data), None) for number, data in stored.values()] + changes
    index.update(db, changes)
    experiences.update(db, changes)


def _redact(entries: list[Entry]) -> None:
    """A line that was written by hand may hold a secret, which no reader is to pass on."""
    places = [(entry, name) for entry in entries for name in (*line.TEXTS, "context", "rule") if getattr(entry, name)]
    for (entry, name), value in zip(places, redact_all([getattr(*place) for place in places]), strict=True):
        setattr(entry, name, value)
    for entry in (entry for entry in entries if entry.wordings or entry.rivals):
        entry.wordings = [[*map(redact, wording)] for wording in entry.wordings]
        entry.rivals = [[*map(redact, rival)] for rival in entry.rivals] or ()


def _store(db: Connection, number: int | None, record: Record, unsettled: bool) -> tuple[int, str]:
    entry = record.entry
    data = freeze(entry)
    facts = entry.kind, entry.active, entry.external, entry.muted, entry.expires, entry.status, unsettled
    statement = "INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
    return db.execute(statement, (number, entry.key, entry.id, *facts, data)).lastrowid or 0, data

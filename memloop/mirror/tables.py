"""The mirror's tables, and the form in which they hold entries, commands and the state of the files."""

from __future__ import annotations

import _sqlite3 as sqlite3
import json
import os
import time

from memloop import files
from memloop.ledger import folder
from memloop.ledger.entry import Entry
from memloop.workspace import Workspace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

VERSION = 18  # raise it with any change to these tables, to what folding makes of a file or to what is indexed
SCHEMA = (
    "CREATE TABLE mirror(identity TEXT, promote_at INTEGER)",
    "CREATE TABLE files(name TEXT PRIMARY KEY, stamp TEXT, size INTEGER, crc INTEGER, plain INTEGER)",
    "CREATE TABLE items(number INTEGER PRIMARY KEY AUTOINCREMENT, file TEXT, raw BLOB, multiline INTEGER)",
    "CREATE INDEX items_by_file ON items(file)",
    "CREATE TABLE names(name TEXT, item INTEGER, PRIMARY KEY(name, item)) WITHOUT ROWID",
    "CREATE TABLE entries(number INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, id TEXT COLLATE NOCASE,"
    " kind TEXT, active INTEGER, external INTEGER, muted INTEGER, expires TEXT, status TEXT,"
    " unsettled INTEGER, date TEXT, source TEXT, count INTEGER, prevented INTEGER, events TEXT, data TEXT)",
    "CREATE INDEX entries_by_id ON entries(id)",
    "CREATE INDEX entries_queued ON entries(status, active, external, expires) WHERE status != ''",
    "CREATE INDEX entries_unsettled ON entries(unsettled) WHERE unsettled",
    "CREATE TABLE postings(term TEXT PRIMARY KEY, numbers BLOB NOT NULL)",
    "CREATE TABLE documents(number INTEGER PRIMARY KEY, terms TEXT, extra TEXT, marks TEXT,"
    " cue TEXT, digest TEXT, external INT, muted INT, expires TEXT)",
    "CREATE INDEX documents_limited ON documents(external, muted, expires) WHERE external OR muted OR expires > ''",
    "CREATE TABLE neighbours(number INT, other INT, likeness REAL, opposite INT, size INT)",
    "CREATE INDEX neighbours_by_entry ON neighbours(number)",
    "CREATE INDEX neighbours_by_other ON neighbours(other)",
    # Every command that a pattern matches runs its `program` and holds its `needle`.
    "CREATE TABLE traps(program TEXT, needle TEXT, number INT, key TEXT, pattern TEXT, origin TEXT, job TEXT,"
    " disk_check TEXT)",
    "CREATE INDEX traps_by_program ON traps(program, needle)",
    "CREATE INDEX traps_by_entry ON traps(number)",
    # The entries that are fit for the brief. `folders` has one on each line, and `target` is `Entry.rule_file`.
    "CREATE TABLE brief(number INTEGER PRIMARY KEY, key TEXT, weight INT, expires TEXT, folders TEXT, target TEXT)",
    "CREATE INDEX brief_by_weight ON brief(weight, number)",
)
# How `postings` lists the entries that name a file: under one of these, followed by a path.
GIVEN = "/given "  # a file or folder of `files`
GLOB = "/glob "  # the folder that holds all that a glob of `files` matches
LISTED = "/listed "  # a path from the root: under Related Files, the whole subject, or the end of an absolute path
CITED = "/cited "  # a path in the text, which may be only the end of one

CHECKS_EDITS = "/checks"  # lists the entries that have `protect` or `avoid_text`
HAS_CURE = "/cures"  # and those that may have a cure
_encode = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode


def to_json(entry: Entry) -> str:
    """An entry as JSON, without the fields that have their default."""
    return _encode({name: value for name, value in vars(entry).items() if value or getattr(Entry, name, True)})


def from_json(data: str) -> Entry:
    entry = Entry.__new__(Entry)
    vars(entry).update(json.loads(data))
    return entry


def select(db: sqlite3.Connection, sql: str, values: Iterable[object]) -> Iterator[Any]:
    """The rows of `sql`, whose `{}` is a list of `values`. Old SQLite takes at most 999 of them at once."""
    listed = list(values)
    for start in range(0, len(listed), 900):
        part = listed[start : start + 900]
        yield from db.execute(sql.format(",".join("?" * len(part))), part)


def load(db: sqlite3.Connection, numbers: Iterable[int]) -> dict[int, Entry]:
    """The entries with these numbers, in their order."""
    rows = {number: db.execute("SELECT data FROM entries WHERE number = ?", (number,)).fetchone() for number in numbers}
    return {number: from_json(row[0]) for number, row in rows.items() if row}


def stale(db: sqlite3.Connection, workspace: Workspace, promote_at: int) -> list[str]:
    """The files whose content is not what was mirrored; all of them if `promote_at` has changed."""
    known = {name: rest for name, *rest in db.execute("SELECT name, stamp, crc FROM files")}
    names = folder.sources(workspace)
    if db.execute("SELECT promote_at FROM mirror").fetchone() != (promote_at,):
        return names
    changed = [name for name in names if not _unchanged(db, workspace, name, *known.get(name, (None, 0)))]
    return changed + sorted(known.keys() - set(names))


def _unchanged(db: sqlite3.Connection, workspace: Workspace, name: str, old_stamp: str | None, crc: int | None) -> bool:
    current = stamp(path := folder.path_of(workspace, name))
    if current and current == old_stamp:
        return True
    if crc is None or files.checksum(path) != crc:
        return False
    if current and old_stamp is not None:
        _restamp(db, name, current, crc)
    return True


def _restamp(db: sqlite3.Connection, name: str, current: str, crc: int) -> None:
    """Save the next reader the checksum, unless that means waiting."""
    (wait,) = db.execute("PRAGMA busy_timeout").fetchone()
    db.execute("PRAGMA busy_timeout = 0")
    try:
        db.execute("UPDATE files SET stamp = ? WHERE name = ? AND crc = ?", (current, name, crc))
    except sqlite3.OperationalError:
        pass
    finally:
        db.execute(f"PRAGMA busy_timeout = {wait}")


def stamp(path: str) -> str:
    """A text that changes whenever the file does. Empty while the file is so new that it could change unnoticed."""
    try:
        status = os.stat(path)
    except OSError:
        return "absent"
    tick = 0.05 if status.st_mtime_ns % 10_000_000 else 2.0
    if abs(time.time() - status.st_mtime) < tick:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"

"""The mirror: the folded entries in SQLite, so that no command has to read a whole ledger.

It is a cache. A damaged one is deleted, and one that cannot be written is stood in for by one in memory.
"""

from __future__ import annotations

import json
import os
import sqlite3
import time
from zlib import crc32

from memloop import files
from memloop.errors import MemloopError
from memloop.ledger import folder
from memloop.ledger.entry import KINDS, Entry
from memloop.mirror import index
from memloop.store import database
from memloop.version import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import TypeVar

    from memloop.workspace import Workspace

    T = TypeVar("T")

VERSION = 4  # raise it with any change to these tables or to what folding makes of a file
_SCHEMA = (
    "CREATE TABLE mirror(identity TEXT, promote_at INTEGER)",
    "CREATE TABLE files(name TEXT PRIMARY KEY, stamp TEXT, size INTEGER, crc INTEGER, plain INTEGER)",
    "CREATE TABLE items(number INTEGER PRIMARY KEY AUTOINCREMENT, file TEXT, raw BLOB, multiline INTEGER)",
    "CREATE INDEX items_by_file ON items(file)",
    "CREATE TABLE names(name TEXT, item INTEGER, PRIMARY KEY(name, item)) WITHOUT ROWID",
    "CREATE TABLE entries(number INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, id TEXT COLLATE NOCASE,"
    " kind TEXT, active INTEGER, external INTEGER, muted INTEGER, expires TEXT, status TEXT,"
    " unsettled INTEGER, data TEXT)",
    "CREATE INDEX entries_by_id ON entries(id)",
    "CREATE INDEX entries_queued ON entries(status) WHERE status != ''",
    "CREATE INDEX entries_unsettled ON entries(unsettled) WHERE unsettled",
)
_encode = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode
_WAIT_SECONDS = 1.0
_UNAVAILABLE = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_PROTOCOL,
)


class Mirror:
    """The entries of one workspace. An impatient mirror, a hook's, would rather be behind than wait."""

    def __init__(self, workspace: Workspace, promote_at: int, *, scope: str = "", patient: bool = True) -> None:
        self.workspace, self.promote_at, self.scope, self.patient = workspace, promote_at, scope, patient
        self.needs_counts = patient  # whether to catch up for what hooks have counted, too
        self.path = ""  # empty while the database is in memory
        self.trouble = ""  # why it is
        self._db: sqlite3.Connection | None = None
        self._inode = 0

    @property
    def db(self) -> sqlite3.Connection:
        if self._db is None:
            self._open()
        assert self._db is not None
        return self._db

    def close(self) -> None:
        if self._db is not None:
            self._db.close()
        self._db = None

    def rollback(self) -> None:
        if self._db is not None:
            self._db.rollback()

    def load(self, numbers: Iterable[int]) -> dict[int, Entry]:
        """The entries with these numbers."""
        query = "SELECT data FROM entries WHERE number = ?"
        rows = {number: self.db.execute(query, (number,)).fetchone() for number in numbers}
        return {number: thaw(row[0]) for number, row in rows.items() if row}

    def where(self, condition: str, *values: object) -> list[Entry]:
        """The entries that meet an SQL condition: errors, then learnings, then wishes, each as they came."""
        rows = self.db.execute(f"SELECT number, data FROM entries WHERE {condition}", values)
        return sorted((thaw(data) for _, data in sorted(rows)), key=lambda entry: KINDS.index(entry.kind))

    def get(self, key: str) -> Entry | None:
        return next(iter(self.where("key = ?", key)), None)

    def all(self) -> list[Entry]:
        return self.where("1")

    def refresh(self) -> Mirror:
        """Catch up with the files, if any has changed."""
        return self.fresh(lambda: self)

    def fresh(self, work: Callable[[], T]) -> T:
        """Catch up and do `work`. If the database fails either, do both again on a new one."""
        if self._db is not None and not self._db.in_transaction and self._detached():
            self.close()
        for _ in range(3):
            try:
                self._refresh()
                return work()
            except (sqlite3.DatabaseError, json.JSONDecodeError) as error:
                self.recover(error)
        self._refresh()
        return work()

    def recover(self, error: Exception) -> None:
        """Delete a damaged database, or go on in memory beside one that is locked, full or read-only."""
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _UNAVAILABLE:
            self._move_to_memory(str(error))
        else:
            self.delete()

    def delete(self) -> None:
        self.close()
        for suffix in ("-wal", "-shm", ""):
            files.remove(self.workspace.local(database.FILE + suffix))

    def _detached(self) -> bool:
        """Whether a long-lived connection should start again: its file was replaced, or was only locked."""
        if not self.path:
            return self.trouble.startswith("database is locked")
        return not os.path.exists(self.path) or self._inode != os.stat(self.path).st_ino

    def _open(self) -> None:
        try:
            for suffix in ("-wal", "-shm", "-journal", ""):
                self.path = self.workspace.local(database.FILE + suffix)
            self._db = database.connect(self.path, _WAIT_SECONDS if self.patient else 0.05)
        except MemloopError as error:
            self._move_to_memory(str(error))
            return
        self._inode = os.stat(self.path).st_ino
        self._db.execute("PRAGMA synchronous = OFF")
        self._claim(self._db)

    def _claim(self, db: sqlite3.Connection) -> None:
        """Make our tables, or check that they are ours: a cloned repo may have brought a forged database."""
        identity = f"{__version__} {VERSION} {index.VERSION} {self._inode if self.path else 0}"
        made = "SELECT 1 FROM sqlite_master WHERE name = 'mirror'"
        if not db.execute(made).fetchone():
            with database.transaction(db):
                if not db.execute(made).fetchone():
                    for statement in _SCHEMA:
                        db.execute(statement)
                    index.create(db)
                    db.execute("INSERT INTO mirror VALUES (?, ?)", (identity, self.promote_at))
        if db.execute("SELECT identity FROM mirror").fetchall() != [(identity,)]:
            raise sqlite3.DatabaseError("this mirror was made elsewhere or by another version")

    def _move_to_memory(self, trouble: str) -> None:
        """Start from a copy of the file if it can be read, since catching up is then quick."""
        memory = None
        if self._db is not None and self.path:
            try:
                self._db.rollback()
                self._db.execute("SELECT identity FROM mirror").fetchall()
                self._db.backup(memory := sqlite3.connect(":memory:", isolation_level=None))
            except sqlite3.Error:
                memory = None
        self.close()
        self._db, self.path, self.trouble = memory or database.connect(":memory:"), "", trouble
        if memory is None:
            self._claim(self._db)

    def _refresh(self) -> None:
        stale = self.stale()
        if not stale or (stale == [folder.PENDING] and not self.needs_counts and not self._overruled()):
            return
        from memloop.mirror import catch_up

        if self.patient:
            catch_up.run(self)
        else:
            catch_up.run_if_quick(self)

    def _overruled(self) -> bool:
        """Whether hooks noted the one thing that changes what the next hook does."""
        return b'"overruled"' in files.read(self.workspace.path(folder.PENDING))

    def stale(self) -> list[str]:
        """The files whose content is not what was mirrored."""
        known = {name: rest for name, *rest in self.db.execute("SELECT name, stamp, crc FROM files")}
        names = folder.sources(self.workspace)
        if self.db.execute("SELECT promote_at FROM mirror").fetchone() != (self.promote_at,):
            return names
        changed = [name for name in names if not self._unchanged(name, *known.get(name, (None, 0)))]
        return changed + sorted(known.keys() - set(names))

    def _unchanged(self, name: str, known_stamp: str | None, known_crc: int | None) -> bool:
        current = stamp(self.workspace, name)
        if current and current == known_stamp:
            return True
        if known_crc is None or crc32(files.read(self.workspace.path(name))) != known_crc:
            return False
        if current and known_stamp is not None:
            self._restamp(name, current, known_crc)
        return True

    def _restamp(self, name: str, current: str, crc: int) -> None:
        """Spare the next reader the checksum, unless that means waiting."""
        (wait,) = self.db.execute("PRAGMA busy_timeout").fetchone()
        self.db.execute("PRAGMA busy_timeout = 0")
        try:
            self.db.execute("UPDATE files SET stamp = ? WHERE name = ? AND crc = ?", (current, name, crc))
        except sqlite3.OperationalError:
            pass
        finally:
            self.db.execute(f"PRAGMA busy_timeout = {wait}")


def stamp(workspace: Workspace, name: str) -> str:
    """What changes when a file does. Empty while the file is so new that it could change unnoticed."""
    try:
        status = os.stat(os.path.join(workspace.folder, name))
    except (FileNotFoundError, NotADirectoryError):
        return "absent"
    tick = 0.05 if status.st_mtime_ns % 10_000_000 else 2.0
    if abs(time.time() - status.st_mtime) < tick:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def freeze(entry: Entry) -> str:
    """An entry as JSON, without the fields that have their default."""
    return _encode({name: value for name, value in vars(entry).items() if value or getattr(Entry, name, True)})


def thaw(data: str) -> Entry:
    entry = Entry.__new__(Entry)
    vars(entry).update(json.loads(data))
    return entry

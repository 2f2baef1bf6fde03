"""Opening an `experiences.db`, and the habits that every writer of one shares."""

from __future__ import annotations

import _sqlite3 as sqlite3  # without the adapters for dates, which take a hook 2 ms to import
import os
import time

from memloop import files
from memloop.errors import MemloopError

FILE = "experiences.db"
VERSION = 2  # The number of steps in `migrations`, which only a new or older file has to import.
OLDEST_SQLITE = (3, 31, 0)
_SQLITE = tuple(map(int, sqlite3.sqlite_version.split(".")))


class Newer(MemloopError):
    """A later memloop wrote this database."""


def connect(path: str, wait: float = 5.0, *, threads: bool = False) -> sqlite3.Connection:
    """An autocommit connection to a store, created or migrated if need be. With `threads`, the caller locks."""
    if _SQLITE < OLDEST_SQLITE:
        raise MemloopError(
            f"this Python has SQLite {sqlite3.sqlite_version} and memloop needs 3.31; use a newer Python"
        )
    if path != ":memory:" and not os.path.exists(path):
        # SQLite would let everyone read it, and gives the WAL the permissions of this file.
        files.append(path, b"", private=True)
    db = sqlite3.connect(path, timeout=wait, isolation_level=None, check_same_thread=not threads)
    try:
        _prepare(db, path, wait)
    except BaseException:
        db.close()
        raise
    return db


def _prepare(db: sqlite3.Connection, path: str, wait: float) -> None:
    # Before 3.44 this would also forbid the triggers that fill the full-text index.
    if _SQLITE >= (3, 44):
        db.execute("PRAGMA trusted_schema = OFF")
    found = version(db, path)
    db.execute("PRAGMA synchronous = NORMAL")
    db.execute("PRAGMA secure_delete = ON")
    if found < VERSION:
        from memloop.store import migrations

        _use_wal(db, wait)
        with transaction(db):
            migrations.run(db, after=version(db, path))


def version(db: sqlite3.Connection, path: str) -> int:
    """How many migrations a file has had. Raises `Newer` if we do not know them all."""
    found: int = db.execute("PRAGMA user_version").fetchone()[0]
    if found > VERSION:
        raise Newer(
            f"{path} was written by a newer memloop (schema {found}; this one knows {VERSION}); "
            "upgrade memloop to use it"
        )
    return max(found, 0)


def _use_wal(db: sqlite3.Connection, wait: float) -> None:
    """SQLite does not wait for the lock that this switch needs, so first openers retry by hand."""
    deadline = time.monotonic() + wait
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() >= deadline:
                raise
            time.sleep(0.005)


class transaction:
    """`with transaction(db):` takes the write lock at once, and commits all or nothing. They may nest."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    def __enter__(self) -> None:
        self.outermost = not self.db.in_transaction
        if self.outermost:
            self.db.execute("BEGIN IMMEDIATE")

    def __exit__(self, failure: object, *details: object) -> None:
        if not self.outermost:
            return
        try:
            if failure is None:
                self.db.commit()
        finally:
            self.db.rollback()


def empty(path: str) -> bool:
    """Make a database as if it were new, while others have it open. False if it is locked, or is no database."""

    def give_up_if_locked(status: int, *pages: int) -> None:
        if status not in (sqlite3.SQLITE_OK, sqlite3.SQLITE_DONE):
            raise sqlite3.OperationalError("database is locked")

    blank, db = sqlite3.connect(":memory:"), sqlite3.connect(path)
    try:
        blank.backup(db, progress=give_up_if_locked)
        still_read, *_ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        return not still_read
    except sqlite3.DatabaseError:
        return False
    finally:
        blank.close()
        db.close()


def scrub(db: sqlite3.Connection) -> None:
    """Leave no trace of deleted rows, and give their space back. Call it outside a transaction.

    FTS5's own `secure-delete` option would make the file unreadable to SQLite before 3.42.
    """
    indexes = "SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL TABLE%USING fts5(%'"
    for (name,) in db.execute(indexes).fetchall():
        # An index only marks words as deleted until its segments are merged.
        if name.isidentifier():
            db.execute(f"INSERT INTO {name}({name}) VALUES ('optimize')")
    db.execute("VACUUM")
    # VACUUM is free to renumber the rows that this index points at.
    db.execute("INSERT INTO experiences_fts(experiences_fts) VALUES ('rebuild')")
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

"""The mirror: the folded entries in SQLite, so that no command has to read a whole ledger.

It is a cache. A damaged one is deleted, and one that cannot be written is stood in for by one in memory.
A hook opens it before every command, so what writes or searches it is imported late.
"""

from __future__ import annotations

import _sqlite3 as sqlite3
import json
import os
import sys
import time

from memloop import clock, files, local
from memloop.errors import MemloopError
from memloop.ledger import folder
from memloop.ledger.entry import KINDS, Entry
from memloop.mirror import tables
from memloop.store import database
from memloop.version import __version__
from memloop.workspace import Workspace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
    from typing import TypeVar

    from memloop.mirror.catalog import Catalog
    from memloop.mirror.index import Index
    from memloop.mirror.neighbours import Neighbours

    T = TypeVar("T")

SQLITE_VERSION = sqlite3.sqlite_version
_ATTEMPTS = 4
_MOST_TRAPS = 200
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

_MARKER = "catching-up"
_RESTART_SECONDS = 10
# Beyond these, a busy machine may use up a hook's time: some 100 new lines, or 5,000 to compare.
_SAFE_GROWTH = 20_000
_SAFE_BYTES = 1_000_000


class MirrorError(MemloopError):
    """The database fails even after it was replaced."""


class Mirror:
    """The entries of one workspace. An impatient mirror, a hook's, would rather be behind than wait."""

    def __init__(self, workspace: Workspace, promote_at: int, *, scope: str = "", patient: bool = True) -> None:
        self.workspace, self.promote_at, self.scope, self.patient = workspace, promote_at, scope, patient
        self.needs_counts = patient  # whether to catch up for what hooks have counted, too
        self.path = ""  # empty while the database is in memory
        self.trouble = ""  # why it is in memory
        self._db: sqlite3.Connection | None = None
        self._inode = 0
        self._is_global = workspace.is_global
        self._is_shared: bool | None = None  # not known yet, and forgotten at each refresh
        self._own_keys: set[str] = set()

    @property
    def db(self) -> sqlite3.Connection:
        """The connection, for this package alone."""
        if self._db is None:
            self._open()
        assert self._db is not None
        return self._db

    def close(self) -> None:
        if self._db is not None:
            self._db.close()
        self._db = None

    @property
    def index(self) -> Index:
        """The search index, on the present connection."""
        from memloop.mirror.index import Index

        return Index(self.db)

    @property
    def catalog(self) -> Catalog:
        """The files' items, on the present connection."""
        from memloop.mirror.catalog import Catalog

        return Catalog(self.db, self.promote_at)

    def neighbours(self, size: int) -> Neighbours:
        """What earlier surveys found that still holds for `size` active entries."""
        from memloop.mirror.neighbours import Neighbours

        return Neighbours(self.db, size)

    def load(self, numbers: Iterable[int]) -> dict[int, Entry]:
        """The entries with these numbers, in their order."""
        rows = ((number, self._where("number = ?", number)) for number in numbers)
        return {number: found[0] for number, found in rows if found}

    def get(self, key: str) -> Entry | None:
        return next(iter(self._where("key = ?", key)), None)

    def knows(self, key: str) -> bool:
        """Whether the files hold an entry, or speak of it: they have superseded it, or its line was deleted."""
        query = (
            "SELECT 1 FROM entries WHERE key = ?1 UNION ALL SELECT 1 FROM names JOIN items ON item = number"
            " WHERE name = ?1 AND file != ?2 AND NOT instr(CAST(raw AS TEXT), 'source:external')"
        )
        return self.db.execute(query, (key, folder.PENDING)).fetchone() is not None

    def has_purged(self, key: str) -> bool:
        return any(
            item.kind == "rows" and item.row["op"] == "purge" for item in self.catalog.family([key]) if item.key == key
        )

    def keys_among(self, keys: Iterable[str]) -> set[str]:
        """Those of the keys that an entry has."""
        return {key for (key,) in tables.select(self.db, "SELECT key FROM entries WHERE key IN ({})", keys)}

    def with_id(self, id: str) -> list[Entry]:
        return self._where("id = ?", id)

    def all(self) -> list[Entry]:
        return self._where("1")

    def active(self) -> list[Entry]:
        return self._where("active")

    def with_status(self, *statuses: str) -> list[Entry]:
        """The entries whose promotion has one of these statuses."""
        return self._where(f"status != '' AND status IN ({','.join('?' for _ in statuses)})", *statuses)

    def _where(self, condition: str, *values: object) -> list[Entry]:
        """The entries that meet an SQL condition: errors, then learnings, then wishes, each as they came."""
        rows = self.db.execute(f"SELECT number, data FROM entries WHERE {condition}", values)
        entries = [tables.from_json(data) for _, data in sorted(rows)]
        for entry in entries:
            entry.scope, entry.is_teammates = self.scope, self._is_teammates(entry)
            entry.shares_id |= self._is_global  # with a repo's lesson
        return sorted(entries, key=lambda entry: KINDS.index(entry.kind))

    def _is_teammates(self, entry: Entry) -> bool:
        """Whether a user's lesson was logged in another clone. A repo without a remote has no other."""
        if entry.source != "user" or self.scope:
            return False
        if self._is_shared is None:
            self._is_shared = folder.default_branch(self.workspace) is not None
            if self._is_shared:
                from memloop.mirror import backup

                self._own_keys = backup.all_keys(self.workspace)
        return self._is_shared and entry.key not in self._own_keys

    def by_age(self) -> list[tuple[int, str]]:
        """Number and promotion status of the active entries: the oldest first, then by kind."""
        return self.db.execute("SELECT number, status FROM entries WHERE active ORDER BY date, kind, number").fetchall()

    def timelines(self) -> list[tuple[int, int, list[list[str]], int]]:
        """Count, preventions and `timeline.timeline` of the entries that have any, and how many share all three."""
        rows = self.db.execute(
            "SELECT count, prevented, events, count(*) FROM entries WHERE events != '[]' GROUP BY 1, 2, 3"
        )
        return [(count, prevented, json.loads(events), alike) for count, prevented, events, alike in rows]

    def marked(self, mark: str) -> Sequence[int]:
        """The numbers of the entries that are indexed under `mark`, oldest first."""
        row = self.db.execute("SELECT numbers FROM postings WHERE term = ?", (mark,)).fetchone()
        return memoryview(row[0]).cast("I") if row else ()

    def hidden(self, *, external: bool = False, muted: bool = False) -> set[int]:
        """The numbers of the entries that have expired, and on request of the external and the muted ones."""
        rows = self.db.execute(
            "SELECT number FROM documents WHERE (external OR muted OR expires > '')"
            " AND (external AND ? OR muted AND ? OR expires > '' AND expires < ?)",
            (external, muted, clock.today()),
        )
        return {number for (number,) in rows}

    def traps(self, programs: Collection[str], command: str) -> list[tuple[str, str, str, str, str]]:
        """Key, pattern, origin, job and check of the traps that may match a command, the most specific first."""
        places = ",".join("?" for _ in programs)
        return self.db.execute(
            f"SELECT key, pattern, origin, job, disk_check FROM traps WHERE program IN ({places})"
            " AND instr(?, needle) ORDER BY program = '*', length(needle) DESC, number DESC LIMIT ?",
            (*programs, command, _MOST_TRAPS),
        ).fetchall()

    def keys_with_traps(self) -> set[str]:
        return {key for (key,) in self.db.execute("SELECT key FROM traps")}

    def foremost(self, is_wanted: Callable[[str, list[str], str], bool]) -> tuple[Iterator[Entry], int]:
        """The entries that are fit for the brief, the weightiest and then the newest first, and how many there are.

        `is_wanted` gets the key, `folders` and `rule_file` of each that has either, or that is of another scope.
        """
        where, today = "FROM brief WHERE (expires = '' OR expires >= ?)", (clock.today(),)
        doubtful = "1" if self.scope else "folders != '' OR target != ''"
        asked = self.db.execute(f"SELECT number, key, folders, target {where} AND ({doubtful})", today).fetchall()
        unwanted = {
            number for number, key, folders, target in asked if not is_wanted(key, folders.splitlines(), target)
        }
        (total,) = self.db.execute(f"SELECT count(*) {where}", today).fetchone()
        rows = self.db.execute(f"SELECT number {where} ORDER BY weight DESC, number DESC", today)
        return (self.load([number])[number] for (number,) in rows if number not in unwanted), total - len(unwanted)

    def count_waiting(self) -> int:
        """How many entries are `Entry.waiting`."""
        where = "status != '' AND status IN ('pending', 'approved') AND active AND NOT external"
        sql = f"SELECT count(*) FROM entries WHERE {where} AND (expires = '' OR expires >= ?)"
        return int(self.db.execute(sql, (clock.today(),)).fetchone()[0])

    def count_experiences(self) -> int:
        return int(self.db.execute("SELECT count(*) FROM experiences").fetchone()[0])

    def checkpoint(self) -> None:
        """Move everything into the database's main file, so that a copy of that one file is whole."""
        self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def is_sound(self) -> bool:
        """Whether SQLite finds no damage in the database."""
        try:
            return bool(self.db.execute("PRAGMA quick_check(1)").fetchone() == ("ok",))
        except sqlite3.DatabaseError:
            return False

    def is_behind(self) -> bool:
        """Whether the files have lessons that it does not show yet, as may be so for an impatient mirror."""
        return any(name != folder.PENDING for name in tables.stale(self.db, self.workspace, self.promote_at))

    def refresh(self) -> Mirror:
        """Catch up with the files, if any has changed. Returns this mirror."""
        self._is_shared = None
        if self._db is not None and not self._db.in_transaction and self._detached():
            self.close()
        recovering([self], self._catch_up if self.scope else self._take_in_counts)
        return self

    def _take_in_counts(self) -> None:
        """Catch up, also with what hooks have counted anywhere in the clone."""
        unsettled = (
            "SELECT 1 FROM entries CROSS JOIN names ON name = key CROSS JOIN items ON item = items.number"
            " WHERE unsettled AND file = ?"
        )
        local.adopt(self.workspace, 10.0 if self.patient else 0.1)
        self._catch_up()
        if self.needs_counts and self.db.execute(unsettled, (folder.PENDING,)).fetchone():
            from memloop.mirror import catalog

            catalog.drop_committed_counts(self.workspace)
            self._catch_up()

    def begin(self) -> None:
        """Catch up, and keep other processes from doing so until `commit` or `rollback`."""
        recovering([self.refresh()], self._begin)

    def _begin(self) -> None:
        from memloop.mirror import catalog

        self.db.execute("BEGIN IMMEDIATE")
        try:
            catalog.catch_up(self.db, self.workspace, self.promote_at)
        except BaseException:
            self.rollback()
            raise

    def checksums(self) -> dict[str, int]:
        """By name, the checksums of the files in which one line can change without affecting another."""
        return dict(self.db.execute("SELECT name, crc FROM files WHERE plain AND crc IS NOT NULL"))

    def commit(self, written: Mapping[str, int | None]) -> None:
        """Keep what was done since `begin`. `written` has the new checksum of each file that was written."""
        self._is_shared = None
        try:
            for name, checksum in written.items():
                size = os.path.getsize(self.workspace.path(name))
                self.db.execute("INSERT OR REPLACE INTO files VALUES (?, '', ?, ?, 1)", (name, size, checksum))
            self.db.commit()
        except sqlite3.DatabaseError:
            pass  # The files have it all, and the mirror will catch up.

    def rollback(self) -> None:
        if self._db is not None:
            self._db.rollback()

    def _replace(self, error: Exception) -> None:
        """Delete a damaged database, or go on in memory beside one that is locked, full or read-only."""
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _UNAVAILABLE:
            self._move_to_memory(str(error))
            return
        try:
            self.delete()
        except MemloopError as refusal:
            self._move_to_memory(str(refusal))

    def delete(self) -> None:
        """Delete the database. On Windows, one that another program has open is emptied instead."""
        self.close()
        try:
            for suffix in ("-wal", "-shm", ""):
                files.remove(self.workspace.local(database.FILE + suffix), wait=0)
        except MemloopError as error:
            if not (files.is_held(error.__cause__) and database.empty(self.workspace.local(database.FILE))):
                raise

    def _detached(self) -> bool:
        """Whether a long-lived connection should start again: its file was replaced, or was only locked."""
        if not self.path:
            return self.trouble.startswith("database is locked")
        path = os.path.join(self.workspace.local_folder, database.FILE)
        return not os.path.exists(path) or self._inode != os.stat(path).st_ino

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
        if self.patient:
            self._db.execute("PRAGMA cache_size = -32000")  # kilobytes, which only long work comes to use
        self._claim(self._db)

    def _claim(self, db: sqlite3.Connection) -> None:
        """Make our tables, or check that they are ours: a cloned repo may have brought a forged database."""
        identity = f"{__version__} {tables.VERSION} {self._inode if self.path else 0}"
        made = "SELECT 1 FROM sqlite_master WHERE name = 'mirror'"
        if not db.execute(made).fetchone():
            with database.transaction(db):
                if not db.execute(made).fetchone():
                    for statement in tables.SCHEMA:
                        db.execute(statement)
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

    def _catch_up(self) -> None:
        stale = tables.stale(self.db, self.workspace, self.promote_at)
        if not stale or (stale == [folder.PENDING] and not self.needs_counts):
            return

        # The other process is started first, since this one may be ended at any moment. If one is at work
        # already, a hook that tried too would only keep the database from it.
        risky = not self.patient and self.path and _may_take_long(self.db, self.workspace, stale)
        if risky and not _start_in_background(self.workspace):
            return
        from memloop.mirror import catalog

        if self.patient:
            catalog.catch_up(self.db, self.workspace, self.promote_at)
        elif not catalog.catch_up_quickly(self.db, self.workspace, self.promote_at):
            if self.path:
                _start_in_background(self.workspace)
            return
        if self.path:
            _background_finished(self.workspace)


def recovering(mirrors: Sequence[Mirror], work: Callable[[], T]) -> T:
    """What `work` returns. If a database fails it, the mirrors are replaced and caught up, and it starts again."""
    for attempt in range(_ATTEMPTS):
        try:
            if attempt:
                for mirror in mirrors:
                    mirror._catch_up()
            return work()
        except (sqlite3.DatabaseError, json.JSONDecodeError) as error:
            reason = str(error)
            for mirror in mirrors:
                mirror._replace(error)
    raise MirrorError(f"the mirror keeps failing ({reason}); delete .learnings/.local/{database.FILE} and try again")


def _may_take_long(db: sqlite3.Connection, workspace: Workspace, stale: list[str]) -> bool:
    """Whether catching up with these files may take long, judged by their sizes alone."""
    known = dict(db.execute("SELECT name, size FROM files"))
    sizes = {name: files.size(os.path.join(workspace.folder, name)) for name in stale}
    growth = sum(abs(size - known.get(name, 0)) for name, size in sizes.items())
    return growth > _SAFE_GROWTH or sum(sizes.values()) > _SAFE_BYTES


def _start_in_background(workspace: Workspace) -> bool:
    """Catch up in a process that holds none of the host's pipes. False if one was started a moment ago."""
    marker = workspace.local(_MARKER)
    if os.path.exists(marker) and abs(time.time() - os.path.getmtime(marker)) < _RESTART_SECONDS:
        return False
    import subprocess

    subprocess.Popen(
        # Without -P, a folder named `memloop` in the repo would be imported in place of ours.
        [sys.executable, "-P", "-m", "memloop", "--dir", workspace.root, "export"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
    )
    files.write(marker, b"", private=True)
    return True


def _background_finished(workspace: Workspace) -> None:
    """Let the next large change start a process at once."""
    files.remove(workspace.local(_MARKER))

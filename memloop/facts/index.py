"""Finds the lines of a facts file that concern a name, without reading the others.

The index holds only hashes and positions. So it leaks no text, can add no fact, and may be deleted.
"""

from __future__ import annotations

import os
import re
import sqlite3
import sys
from zlib import crc32

from memloop import files, text, workspace
from memloop.errors import MemloopError
from memloop.facts.format import Assertion, fold, parse
from memloop.store.database import transaction

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator, Mapping
    from typing import Any

SMALL = 24_000  # bytes: up to here, reading the whole file is as quick as opening an index
_HOOK_BYTES = 200_000  # what a hook may index itself
_HOOK_LINES = 1000  # and may read
_VERSION = 1
_DAMAGED = -1
_SCHEMA = (
    "CREATE TABLE lines(subject INT, relation INT, object INT, start INT, length INT, codec TEXT, number INT,"
    " PRIMARY KEY(subject, relation, object, start)) WITHOUT ROWID",
    "CREATE INDEX by_object ON lines(object)",
    # Of the `size` bytes that were indexed, the first `done` are `count` whole lines with that `checksum`.
    "CREATE TABLE state(stamp TEXT, size INT, done INT, count INT, checksum INT)",
    "INSERT INTO state VALUES ('', 0, 0, 0, 0)",
)


def pieces(name: str) -> list[str]:
    """The words of a name. Chinese and Japanese have no spaces, so there each character is one."""
    if name.isascii():
        return re.findall("[a-z0-9]+", name.lower())
    return re.findall(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+", fold(name))


def code(name: str) -> int:
    """The hash under which a name is filed. Case and punctuation do not change it."""
    return crc32(" ".join(pieces(name)).encode())


class Index:
    """The look-up structure of one facts file. Its answers may hold more records than were asked for.

    An index that is not `patient` serves hooks: rather than wait or do much work, it answers nothing.
    """

    def __init__(self, path: str, *, patient: bool = True) -> None:
        self.path, self.patient = path, patient
        self._memory: sqlite3.Connection | None = None

    @property
    def small(self) -> bool:
        """Whether every answer is simply the whole file."""
        return files.size(self.path) <= SMALL

    def records(self, codes: Mapping[str, Collection[int]], limit: int = -1) -> list[Assertion]:
        """All records of up to `limit` pairs of subject and relation that have a line with those codes."""
        if not codes or self.small:
            return [record for line in self._whole() for record in parse(line) or ()]
        where = " AND ".join(f"{column} IN ({','.join(map(str, codes[column]))})" for column in codes)
        rows = self._query(
            "SELECT DISTINCT start, length, codec FROM lines WHERE (subject, relation) IN"
            f" (SELECT DISTINCT subject, relation FROM lines WHERE {where} LIMIT {limit})"
            f" LIMIT {-1 if self.patient else _HOOK_LINES}"
        )
        if len(rows) == _HOOK_LINES and not self.patient:
            return []
        lines = _read(self.path, [(start, length) for start, length, _ in rows])
        return [record for raw, row in zip(lines, rows, strict=True) for record in parse(_text(raw, row[2])) or ()]

    def damaged(self) -> list[int]:
        """The numbers of the lines that cannot be read."""
        if self.small:
            return [number for number, line in enumerate(self._whole(), 1) if parse(line) is None]
        return [row[0] for row in self._query(f"SELECT number FROM lines WHERE subject = {_DAMAGED}")]

    def catch_up(self, appended: int = 0) -> None:
        """Index what is new. Knowing how many bytes we `appended` spares checking the old ones."""
        if not self.small:
            self._query("SELECT 1", appended)

    def _whole(self) -> list[str]:
        return [_text(raw, codec) for raw, codec in _lines(files.read(self.path))]

    def _query(self, sql: str, appended: int = 0) -> list[Any]:
        """Ask the first index file that can be brought up to date; failing all, one in memory."""
        for place in _places(self.path) if self._memory is None else ():
            for _attempt in ("as it is", "made anew"):
                try:
                    return self._ask_file(place, sql, appended)
                except sqlite3.DatabaseError as error:
                    if "locked" in str(error) and not self.patient:
                        return []
                    if "locked" in str(error) or not _discard(place):
                        break
        if self._memory is None:
            self._memory = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
            _create(self._memory, 0)
        return self._memory.execute(sql).fetchall() if self._update(self._memory, appended) else []

    def _ask_file(self, place: str, sql: str, appended: int) -> list[Any]:
        db = sqlite3.connect(place, timeout=30 if self.patient else 0.05, isolation_level=None)
        try:
            db.execute("PRAGMA synchronous = OFF")
            # A file that came with a clone cannot know its own inode, so its schema is never run.
            _create(db, crc32(f"{_VERSION} {os.stat(place).st_ino}".encode()) >> 1)
            if self._update(db, appended):
                return db.execute(sql).fetchall()
        finally:
            db.close()
        _catch_up_later(self.path)
        return []

    def _update(self, db: sqlite3.Connection, appended: int) -> bool:
        """Bring `db` up to date with the file. False if that is too much work for a hook."""
        if db.execute("SELECT stamp FROM state").fetchone()[0] == _stamp(self.path):
            return True
        with transaction(db):
            stamp = _stamp(self.path)
            _, size, done, count, checksum = db.execute("SELECT * FROM state").fetchone()
            if appended and files.size(self.path) == size + appended:
                (data,) = _read(self.path, [(done, size + appended - done)])
            else:
                data = files.read(self.path)
                if crc32(memoryview(data)[:done]) != checksum:
                    done = count = checksum = 0
                data = data[done:]
            if len(data) > _HOOK_BYTES and not self.patient:
                return False
            if done < size:
                db.execute("DELETE FROM lines WHERE start >= ?", (done,))
            db.executemany("INSERT OR IGNORE INTO lines VALUES (?,?,?,?,?,?,?)", sorted(_rows(data, done, count)))
            # A last line may yet grow, and UTF-16 is known by the lines before it: both are read again.
            whole = data[: data.rfind(b"\n") + 1] if b"\0" not in data else b""
            db.execute(
                "UPDATE state SET stamp = ?, size = ?, done = ?, count = ?, checksum = ?",
                (
                    stamp,
                    done + len(data),
                    done + len(whole),
                    count + whole.count(b"\n"),
                    crc32(whole, checksum),
                ),
            )
        return True


def _create(db: sqlite3.Connection, mark: int) -> None:
    if mark and db.execute("PRAGMA user_version").fetchone()[0] == mark:
        return
    with transaction(db):
        if not db.execute("SELECT 1 FROM sqlite_master").fetchall():
            for statement in (*_SCHEMA, f"PRAGMA user_version = {mark}"):
                db.execute(statement)
        if db.execute("PRAGMA user_version").fetchone()[0] != mark:
            raise sqlite3.DatabaseError("not an index that was made here")


def _places(path: str) -> Iterator[str]:
    """Where the index may live: in the workspace's `.local/`, or else in the user's own folder."""
    folder, name = os.path.split(path)
    if os.path.basename(folder) == workspace.FOLDER:
        try:  # noqa: SIM105 (importing contextlib would slow every prompt's hook)
            yield workspace.Workspace(os.path.dirname(folder)).local(f"{name}.index")
        except MemloopError:
            pass
    cache = os.path.join(workspace.user_folder(), "cache")
    try:
        os.makedirs(cache, mode=0o700, exist_ok=True)
    except OSError:
        return
    yield os.path.join(cache, f"facts-{crc32(os.fsencode(path)):08x}.index")


def _discard(place: str) -> bool:
    try:
        for suffix in ("-journal", "-wal", "-shm", ""):
            files.remove(place + suffix)
    except MemloopError:
        return False
    return True


def _catch_up_later(path: str) -> None:
    from memloop import background

    background.start(__name__, path)


def _stamp(path: str) -> str:
    status = os.stat(path)
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _read(path: str, spans: list[tuple[int, int]]) -> list[bytes]:
    """The bytes at each start and length."""
    parts = []
    try:
        with open(path, "rb", buffering=0) as file:
            for start, length in spans:
                file.seek(start)
                parts.append(file.read(length))
    except OSError as error:
        raise files.failure("read", path, error) from error
    return parts


def _lines(data: bytes) -> list[tuple[bytes, str]]:
    return text.runs(data) if b"\0" in data else [(line, "utf-8") for line in data.splitlines(keepends=True)]


def _text(raw: bytes, codec: str) -> str:
    return text.legible(raw.decode(codec, "surrogateescape" if codec == "utf-8" else "replace"))


def _rows(data: bytes, start: int, count: int) -> Iterator[tuple[int, int, int, int, int, str, int]]:
    """The index rows of `data`, which begins at byte `start` of the file, after `count` lines."""
    for number, (raw, codec) in enumerate(_lines(data), count + 1):
        records = parse(_text(raw, codec))
        if records is None:
            yield _DAMAGED, _DAMAGED, _DAMAGED, start, len(raw), codec, number
        for record in records or ():
            yield (
                code(record.subject),
                code(record.relation),
                code(record.object),
                start,
                len(raw),
                codec,
                number,
            )
        start += len(raw)


if __name__ == "__main__":
    Index(sys.argv[1]).catch_up()

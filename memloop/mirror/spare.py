"""The spare: a copy of each lesson that was logged in this clone, where no checkout, reset or clean reaches it."""

from __future__ import annotations

import json
import os
import sqlite3
import time
from collections.abc import Iterable
from typing import NamedTuple

from memloop import files, local, text
from memloop.errors import MemloopError
from memloop.workspace import Workspace

_SCHEMA = """CREATE TABLE IF NOT EXISTS lessons(
    key TEXT PRIMARY KEY,
    home TEXT,      -- the checkout that holds it; empty once git has taken it from there
    since INTEGER,  -- when it was first kept
    line BLOB,
    copy TEXT       -- NULL for a lesson that was purged, and must not come back from another worktree
)"""


class SparedLesson(NamedTuple):
    """All that the files held of a lesson and of the entries merged into it."""

    keys: list[str]
    pieces: list[tuple[str, str, bool]]  # file, text and whether it is multi-line; the lesson's own line first
    details: dict[str, str]  # by name from `.learnings/`


class Spare:
    """`with Spare(workspace) as spare:` is one transaction. Reading creates nothing."""

    def __init__(self, workspace: Workspace, wait: float = 5.0, *, writing: bool = False) -> None:
        self._workspace, self._wait, self._writing = workspace, wait, writing
        self._path = os.path.join(workspace.spare, local.LESSONS)

    def __enter__(self) -> Spare:
        if self._writing and not os.path.exists(self._path):
            files.append(self._workspace.spare_path(local.LESSONS), b"", private=True)
        stored = self._writing or files.size(self._path)
        try:
            self._db = sqlite3.connect(self._path if stored else ":memory:", timeout=self._wait)
        except sqlite3.DatabaseError as error:
            raise self._failure(error) from error
        try:
            self._db.execute("PRAGMA secure_delete = ON")
            self._db.execute("PRAGMA synchronous = OFF")
            self._db.execute(_SCHEMA)
        except sqlite3.DatabaseError as error:
            self._db.close()
            raise self._failure(error) from error
        return self

    def __exit__(self, kind: object, failure: object, traceback: object) -> None:
        try:
            if failure is None:
                self._db.commit()
        except sqlite3.DatabaseError as error:
            failure = error
        finally:
            self._db.close()
        if isinstance(failure, sqlite3.DatabaseError):
            raise self._failure(failure) from failure

    def _failure(self, error: sqlite3.DatabaseError) -> MemloopError:
        """The error to raise. A damaged spare is deleted, so that the next one starts afresh."""
        if not isinstance(error, sqlite3.OperationalError):
            files.remove(self._path)
        return MemloopError(f"cannot use {self._path}: {error}; try again")

    def homes(self) -> dict[str, str]:
        """The key of each lesson, with the root of the checkout that holds it."""
        return dict(self._db.execute("SELECT key, home FROM lessons WHERE copy IS NOT NULL"))

    def line_hashes(self, home: str) -> set[int]:
        """The `hash` of the line of each lesson that a checkout is known to hold."""
        return {hash(line) for (line,) in self._db.execute("SELECT line FROM lessons WHERE home = ?", (home,))}

    def get(self, key: str) -> SparedLesson | None:
        row = self._db.execute("SELECT copy FROM lessons WHERE key = ? AND copy IS NOT NULL", (key,)).fetchone()
        if row is None:
            return None
        keys, pieces, details = json.loads(row[0])
        return SparedLesson(keys, list(map(tuple, pieces)), details)

    def since(self, keys: Iterable[str]) -> int:
        """When the first of these lessons was kept, in seconds."""
        return int(
            min(self._db.execute("SELECT since FROM lessons WHERE key = ?", (key,)).fetchone() for key in keys)[0]
        )

    def keep(self, key: str, lesson: SparedLesson) -> None:
        """Keep a lesson as it now stands in this checkout, unless it was purged."""
        self._db.execute(
            "INSERT INTO lessons VALUES (?1, ?2, ?3, ?4, ?5)"
            " ON CONFLICT(key) DO UPDATE SET home = ?2, line = ?4, copy = ?5 WHERE copy IS NOT NULL",
            (key, self._workspace.root, int(time.time()), text.encode(lesson.pieces[0][1]), json.dumps(lesson)),
        )

    def disown(self, key: str) -> None:
        """Note that git has taken a lesson from its checkout."""
        self._db.execute("UPDATE lessons SET home = '' WHERE key = ?", (key,))

    def drop(self, key: str) -> None:
        self._db.execute("DELETE FROM lessons WHERE key = ? AND copy IS NOT NULL", (key,))

    def purge(self, key: str) -> None:
        """Wipe a lesson for good, also where it is part of another that it was merged into."""
        self._db.execute("INSERT OR REPLACE INTO lessons VALUES (?, '', 0, NULL, NULL)", (key,))
        for other, copy in self._db.execute("SELECT key, copy FROM lessons WHERE instr(copy, ?)", (key,)).fetchall():
            if key in json.loads(copy)[0]:
                self.drop(other)

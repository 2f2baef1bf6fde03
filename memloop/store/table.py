"""One agent's rows of a database, read and written as experiences."""

from __future__ import annotations

import base64
import json
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from memloop import files, text
from memloop.errors import Busy, InvalidInput, MemloopError
from memloop.store import database
from memloop.store.experience import Experience, ExperienceType, checked_type

_PACKED = "zlib_base85"  # The only key of metadata that memloop 0.1 compressed.
_LATEST_TIME = 32_503_680_000  # The year 3000, past which Windows has no dates.
_TYPES = {member.value for member in ExperienceType}


class Table:
    """The connection and the agent's name that patterns, retention and metrics work on."""

    def __init__(self, db: sqlite3.Connection, path: str, agent_name: str) -> None:
        self.db, self.path, self.agent_name = db, path, agent_name
        self.lock = threading.RLock()
        db.text_factory = lambda data: text.legible(data.decode("utf-8", "surrogateescape"))

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One transaction, however many are opened inside it."""
        with self.lock, explained(self.path), database.transaction(self.db):
            yield

    def query(self, sql: str, **values: object) -> list[Any]:
        """The rows of a statement, in which `:agent` is the agent's name."""
        with self.lock, explained(self.path):
            return self.db.execute(sql, {"agent": self.agent_name, **values}).fetchall()

    def select(self, condition: str = "1", limit: int | None = None, **values: object) -> list[Experience]:
        """The experiences that meet an SQL condition, newest first."""
        found = self.query(
            f"SELECT {database.COLUMNS} FROM experiences WHERE +agent_name = :agent AND ({condition}) "
            "ORDER BY timestamp DESC, rowid DESC LIMIT :limit",
            limit=-1 if limit is None else limit,
            **values,
        )
        return [from_row(*row) for row in found]

    def get(self, experience_id: str) -> Experience | None:
        return next(iter(self.select("experience_id = :id", id=text.legible(experience_id))), None)

    def ids(self, older_than_days: float | None = None, experience_type: ExperienceType | None = None) -> list[str]:
        """The ids of the experiences that pass these filters. None is no filter."""
        if older_than_days is not None and not older_than_days >= 0:
            raise InvalidInput(f"an age of {older_than_days} days makes no sense; use 0 or more")
        found = self.query(
            "SELECT experience_id FROM experiences WHERE agent_name = :agent "
            "AND (:before IS NULL OR timestamp < :before) AND (:type IS NULL OR experience_type = :type)",
            before=None if older_than_days is None else time.time() - older_than_days * 86400,
            type=None if experience_type is None else checked_type(experience_type).value,
        )
        return [experience_id for (experience_id,) in found]

    def count(self) -> int:
        return int(self.query("SELECT count(*) FROM experiences WHERE agent_name = :agent")[0][0])

    def size(self) -> int:
        """Bytes in use, of the whole file."""
        pages, free, each = (
            self.query(f"PRAGMA {name}")[0][0] for name in ("page_count", "freelist_count", "page_size")
        )
        return int((pages - free) * each)

    def own_id(self, experience_id: str) -> str:
        """The id to store a row under: this one, or one derived from it if another agent in the file has it."""
        derived = database.derived_id(experience_id[4:12], experience_id + self.agent_name)
        taken = self.query(
            "SELECT 1 FROM experiences WHERE experience_id IN (:id, :derived) "
            "AND (experience_id = :derived) = (agent_name = :agent)",
            id=experience_id,
            derived=derived,
        )
        return derived if taken else experience_id

    def put(self, experiences: Sequence[Experience]) -> None:
        """Write experiences as they are, each in place of any with its id."""
        with self.writing():
            database.put_rows(self.db, [self._row(experience) for experience in experiences])

    def _row(self, experience: Experience) -> database.Row:
        shape = experience.to_dict()
        return (
            experience.experience_id,
            self.agent_name,
            shape["experience_type"],
            shape["context"],
            shape["outcome"],
            experience.confidence,
            int(experience.timestamp.timestamp()),
            database.to_json(shape["metadata"]),
            database.to_json(experience.tags),
        )

    def remove(self, ids: Iterable[str]) -> int:
        """Delete rows. Their text is only gone from the file after `scrub`."""
        with self.writing():
            return database.remove_rows(self.db, self.agent_name, ids)

    def scrub(self) -> None:
        with self.lock, explained(self.path):
            database.scrub(self.db)


@contextmanager
def explained(path: str) -> Iterator[None]:
    """Turn SQLite's failures into errors that name the file and the way out."""
    try:
        yield
    except sqlite3.ProgrammingError:
        raise
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise Busy(f"another process is writing to {path}; try again when it has finished") from error
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            raise MemloopError(
                f"{path} is damaged or is no experience store ({error}), and was left as it is; "
                "restore a backup, salvage it with sqlite3's .recover, or move it away to start afresh"
            ) from error
        raise MemloopError(
            f"cannot use {path}: {error}; check that its folder is writable and the disk has room"
        ) from error


def from_row(*row: Any) -> Experience:
    """A row, whoever wrote it. A value out of range is brought into it: one row must not hide the rest."""
    experience_id, _, experience_type, context, outcome, confidence, timestamp, metadata, tags = row
    return Experience.from_dict(
        {
            "experience_id": text.inert(str(experience_id)),
            "experience_type": experience_type if experience_type in _TYPES else "insight",
            "context": database.fit(str(context), text.MAX_TEXT),
            "outcome": database.fit(str(outcome), text.MAX_TEXT),
            "confidence": _bounded(confidence, 1),
            "timestamp": _bounded(timestamp, _LATEST_TIME),
            "metadata": _metadata(metadata),
            "tags": _tags(tags),
        }
    )


def _metadata(column: object) -> dict[str, Any]:
    """A `metadata` column as a dict. What another tool left unreadable is kept as text."""
    try:
        # Python writes NaN into JSON by default, and strict readers refuse it.
        found = json.loads(str(column or "{}"), parse_constant=str)
        if isinstance(found, dict) and list(found) == [_PACKED]:
            unpacked = zlib.decompressobj().decompress(base64.b85decode(found[_PACKED]), files.MAX_FILE)
            found = json.loads(unpacked, parse_constant=str)
    except (ValueError, TypeError, RecursionError, zlib.error):
        found = None
    return found if isinstance(found, dict) else {"unreadable": str(column)}


def _bounded(value: object, most: float) -> float:
    return min(max(value, 0), most) if isinstance(value, int | float) else 0


def _tags(column: Any) -> list[str]:
    with suppress(ValueError, TypeError, RecursionError):
        if isinstance(tags := json.loads(column), list):
            return [str(tag) for tag in tags]
    return []

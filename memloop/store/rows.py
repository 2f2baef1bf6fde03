"""Writing rows that every reader of the shared schema accepts. Light: the mirror does it on each `log`."""

from __future__ import annotations

import json

from memloop import text

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Iterable, Iterator, Sequence
    from typing import Any

    Row = tuple[str, str, str, str, str, float, int, str, str]

MAX_CONTEXT = 500
MAX_OUTCOME = 1000
MIRRORED = "mirrored"  # The tag of a row whose truth is somewhere else: retention and patterns let it be.

COLUMNS = "experience_id, agent_name, experience_type, context, outcome, confidence, timestamp, metadata, tags"
_UPDATES = ", ".join(f"{name} = excluded.{name}" for name in COLUMNS.split(", ")[1:])
# FTS5 flushes its index after each statement, so rows go many at a time. SQLite 3.31 binds 999 values.
_BATCH = 100
_ID_SPACE = 1_449_551_462_369  # The last prime below a day's seconds times six hex digits.


def derived_id(day: str, seed: str) -> str:
    """The same id for the same YYYYMMDD and seed. Its time of day is hash too: six digits would collide."""
    if len(day) != 8 or not day.isdecimal():
        day = "19700101"
    number = int.from_bytes(seed.encode("utf-8", "replace") + b"\0" * 8) % _ID_SPACE
    seconds, digits = divmod(number, 1 << 24)
    return f"exp_{day}_{seconds // 3600:02}{seconds // 60 % 60:02}{seconds % 60:02}_{digits:06x}"


def fit(value: str, length: int) -> str:
    """`value` as a column may hold it: never blank, never too long, and valid Unicode."""
    return text.clip(text.legible(value).replace("\0", " ").strip(), length) or "-"


def to_json(value: Any) -> str:
    return text.legible(_encode(value))


_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def put(db: sqlite3.Connection, rows: Sequence[Row]) -> None:
    """Add rows, or update those whose id is there. INSERT OR REPLACE would skip the index's trigger."""
    for batch in batches(rows):
        db.execute(
            f"INSERT INTO experiences ({COLUMNS}) VALUES {', '.join(['(?,?,?,?,?,?,?,?,?)'] * len(batch))} "
            f"ON CONFLICT (experience_id) DO UPDATE SET {_UPDATES}, compressed = 0",
            [value for row in batch for value in row],
        )


def remove(db: sqlite3.Connection, agent_name: str, ids: Iterable[str]) -> int:
    """Delete an agent's rows. Returns how many there were."""
    return sum(
        db.execute(
            f"DELETE FROM experiences WHERE +agent_name = ? AND experience_id IN ({marks(batch)})", [agent_name, *batch]
        ).rowcount
        for batch in batches(list(ids))
    )


def batches(values: Sequence[Any]) -> Iterator[Sequence[Any]]:
    return (values[start : start + _BATCH] for start in range(0, len(values), _BATCH))


def marks(values: Sequence[object]) -> str:
    return ",".join("?" * len(values))

"""The neighbours that a survey for repeats has found, kept so that the next one looks up only what is new."""

import sqlite3
from collections.abc import Iterable

from memloop.store import database

Neighbour = tuple[int, float, bool]  # an entry's number, its likeness, and whether it disagrees

_DRIFT = 0.1  # Likeness depends on how rare words are, so it lapses when the log has grown or shrunk by this share.


class Neighbours:
    """By number, the neighbours of the entries that were looked up in a log of about `size` active entries."""

    def __init__(self, db: sqlite3.Connection, size: int) -> None:
        self._db, self._size = db, size
        self._version = self._data_version()
        self._new: dict[int, list[Neighbour]] = {}
        self.known: dict[int, list[Neighbour]] = {}
        rows = db.execute(
            "SELECT number, other, likeness, opposite FROM neighbours WHERE abs(size - ?1) <= ?2 * ?1", (size, _DRIFT)
        )
        for number, other, likeness, opposite in rows:
            found = self.known.setdefault(number, [])
            if other != number:
                found.append((other, likeness, bool(opposite)))

    def add(self, number: int, found: list[Neighbour]) -> None:
        self.known[number] = self._new[number] = found

    def keep(self) -> None:
        """Store what was added, unless another process is writing or has written since the survey began."""
        if not self._new:
            return
        # An entry is its own first neighbour, so that one without any is known too.
        rows = [
            (number, *neighbour, self._size)
            for number, found in self._new.items()
            for neighbour in [(number, 1.0, False), *found]
        ]
        try:
            with database.transaction(self._db):
                if self._data_version() == self._version:
                    self._db.executemany("DELETE FROM neighbours WHERE number = ?", [(one,) for one in self._new])
                    self._db.executemany("INSERT INTO neighbours VALUES (?, ?, ?, ?, ?)", rows)
        except sqlite3.OperationalError:
            return

    def _data_version(self) -> int:
        return int(self._db.execute("PRAGMA data_version").fetchone()[0])


def forget(db: sqlite3.Connection, changed: Iterable[int]) -> None:
    """Have the next survey look again at these entries, and at those that had one of them as a neighbour."""
    db.executemany(
        "DELETE FROM neighbours WHERE number IN (SELECT number FROM neighbours WHERE other = ?)",
        [(number,) for number in changed],
    )

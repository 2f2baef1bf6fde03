"""Catching up with files that somebody else changed. Only the items that differ are read and indexed."""

from __future__ import annotations

import gc
import os
import sqlite3
import time
from collections import defaultdict
from zlib import crc32

from memloop import files, text
from memloop.ledger import folder
from memloop.ledger.syntax import decoding, items
from memloop.mirror import catalog
from memloop.mirror.mirror import Mirror, stamp
from memloop.store import database

# What a hook may take on while the agent waits.
_QUICK_BYTES = 8_000_000
_QUICK_ITEMS = 400
_RESTART_SECONDS = 10


class _TooLarge(Exception):
    pass


def run(mirror: Mirror, most: float = float("inf")) -> None:
    """Bring the mirror up to date, in one transaction."""
    # All that a rebuild makes lives to its end, so the collector would walk it again and again for nothing.
    collecting = gc.isenabled()
    gc.disable()
    try:
        _run(mirror, most)
    finally:
        if collecting:
            gc.enable()


def _run(mirror: Mirror, most: float) -> None:
    db = mirror.db
    with database.transaction(db):
        first = not db.execute("SELECT 1 FROM items").fetchone()
        pieces: list[tuple[str, str, bool]] = []
        gone: list[int] = []
        for name in mirror.stale():
            _compare(mirror, name, pieces, gone)
        if len(pieces) + len(gone) > most:
            raise _TooLarge
        names = catalog.remove(db, [item for number in gone for item in catalog.load(db, "number = ?", number)])
        added = [item for piece in pieces if (item := items.read(*piece))]
        names |= catalog.add(db, added)
        if db.execute("UPDATE mirror SET promote_at = ?1 WHERE promote_at != ?1", (mirror.promote_at,)).rowcount:
            if most < db.execute("SELECT count(*) FROM items").fetchone()[0]:
                raise _TooLarge
            catalog.refold(db, names, mirror.promote_at, catalog.load(db, "1"))
        else:
            catalog.refold(db, names, mirror.promote_at, added if first else None)


def _compare(mirror: Mirror, name: str, pieces: list[tuple[str, str, bool]], gone: list[int]) -> None:
    """Add to `pieces` what is new in a file, and to `gone` the numbers of the items that it lost."""
    db, present = mirror.db, name in folder.sources(mirror.workspace)
    current = stamp(mirror.workspace, name)
    data = files.read(mirror.workspace.path(name)) if present else b""
    stored = defaultdict(list)
    if (source := _appended(mirror, name, data)) is None:
        source = decoding.decode(data)
        for number, raw in db.execute("SELECT number, raw FROM items WHERE file = ?", (name,)):
            stored[raw].append(number)
    for raw, _, multiline in items.units(name, source):
        if numbers := stored.get(text.encode(raw)):
            numbers.pop()
        else:
            pieces.append((name, raw, multiline))
    gone += [number for numbers in stored.values() for number in numbers]
    db.execute("DELETE FROM files WHERE name = ?", (name,))
    if present:
        facts = name, current, len(data), crc32(data), _plain(name, source)
        db.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?)", facts)


def _appended(mirror: Mirror, name: str, data: bytes) -> str | None:
    """The end of a file, if all that happened to it is that somebody appended one-line items."""
    known = mirror.db.execute("SELECT size, crc FROM files WHERE name = ? AND plain", (name,)).fetchone()
    if not known or data[known[0] - 1 : known[0]] != b"\n" or crc32(data[: known[0]]) != known[1]:
        return None
    added = data[known[0] :].decode("utf-8", "surrogateescape")
    return added if "\0" not in added and all(line[:2] in ("[2", '{"', "") for line in added.split("\n")) else None


def _plain(name: str, source: str) -> bool:
    """Whether a line can be added or changed without altering how any other is read."""
    if folder.kind_of(name) == "rows":
        return True
    from memloop.ledger.syntax import scan

    return not scan.conflicted(source) and not scan.closing(source)


def run_if_quick(mirror: Mirror) -> None:
    """Catch up now if little has changed, else in a process of its own; not at all if another is at it."""
    paths = [os.path.join(mirror.workspace.folder, name) for name in mirror.stale()]
    try:
        if sum(map(os.path.getsize, filter(os.path.isfile, paths))) > _QUICK_BYTES:
            raise _TooLarge
        run(mirror, _QUICK_ITEMS)
    except _TooLarge:
        if mirror.path:
            _start_in_background(mirror)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
            raise


def _start_in_background(mirror: Mirror) -> None:
    from memloop import background

    marker = mirror.workspace.local("catching-up")
    if os.path.exists(marker) and abs(time.time() - os.path.getmtime(marker)) < _RESTART_SECONDS:
        return
    files.write(marker, b"", private=True)
    background.start("memloop", "--dir", mirror.workspace.root, "export")

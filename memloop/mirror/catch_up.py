"""Catching up with files that somebody else changed. Only the items that differ are read and indexed."""

import gc
import os
import sqlite3
from collections import defaultdict
from zlib import crc32

from memloop import files, text
from memloop.ledger import folder
from memloop.ledger.syntax import decoding, items
from memloop.mirror import tables
from memloop.mirror.catalog import Catalog
from memloop.store import database
from memloop.workspace import Workspace

# What a hook may take on while the agent waits.
_QUICK_BYTES = 8_000_000
_QUICK_ITEMS = 400


class _TooLarge(Exception):
    pass


def run(db: sqlite3.Connection, workspace: Workspace, promote_at: int, most: float = float("inf")) -> None:
    """Bring the mirror up to date, in one transaction."""
    # All that a rebuild makes lives to its end, so the collector would walk it again and again for nothing.
    collecting = gc.isenabled()
    gc.disable()
    try:
        _run(db, workspace, promote_at, most)
    finally:
        if collecting:
            gc.enable()


def _run(db: sqlite3.Connection, workspace: Workspace, promote_at: int, most: float) -> None:
    catalog = Catalog(db, promote_at)
    with database.transaction(db):
        first = not db.execute("SELECT 1 FROM items").fetchone()
        pieces: list[tuple[str, str, bool]] = []
        gone: list[int] = []
        for name in tables.stale(db, workspace, promote_at):
            _compare(db, workspace, name, pieces, gone)
        if len(pieces) + len(gone) > most:
            raise _TooLarge
        names = catalog.remove([item for number in gone for item in catalog.numbered(number)])
        added = [item for piece in pieces if (item := items.read(*piece))]
        names |= catalog.add(added)
        if db.execute("UPDATE mirror SET promote_at = ?1 WHERE promote_at != ?1", (promote_at,)).rowcount:
            if most < db.execute("SELECT count(*) FROM items").fetchone()[0]:
                raise _TooLarge
            catalog.refold(names, catalog.all())
        else:
            catalog.refold(names, added if first else None)


def _compare(
    db: sqlite3.Connection, workspace: Workspace, name: str, pieces: list[tuple[str, str, bool]], gone: list[int]
) -> None:
    """Add to `pieces` what is new in a file, and to `gone` the numbers of the items that it lost."""
    present = name in folder.sources(workspace)
    current = tables.stamp(workspace, name)
    data = files.read(workspace.path(name)) if present else b""
    stored = defaultdict(list)
    if (source := _appended(db, name, data)) is None:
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


def _appended(db: sqlite3.Connection, name: str, data: bytes) -> str | None:
    """The end of a file, if all that happened to it is that somebody appended one-line items."""
    known = db.execute("SELECT size, crc FROM files WHERE name = ? AND plain", (name,)).fetchone()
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


def try_quickly(db: sqlite3.Connection, workspace: Workspace, promote_at: int) -> bool:
    """Catch up, unless another process is at it. False, with nothing done, if too much has changed."""
    paths = [os.path.join(workspace.folder, name) for name in tables.stale(db, workspace, promote_at)]
    if sum(map(os.path.getsize, filter(os.path.isfile, paths))) > _QUICK_BYTES:
        return False
    try:
        run(db, workspace, promote_at, _QUICK_ITEMS)
    except _TooLarge:
        return False
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
            raise
    return True

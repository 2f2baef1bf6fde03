"""Catching up with files that somebody else changed. Only the items that differ are read and indexed."""

import gc
import os
import sqlite3
from collections import defaultdict
from collections.abc import Callable
from zlib import crc32

from memloop import files, progress, text
from memloop.ledger import folder
from memloop.ledger.syntax import decoding, items
from memloop.mirror import tables
from memloop.mirror.catalog import Catalog
from memloop.store import database
from memloop.workspace import Workspace

# What a hook may take on while the agent waits.
_QUICK_BYTES = 8_000_000
_QUICK_ITEMS = 400
_PART = 4000  # pieces that are read and indexed at once, which bounds the memory

Piece = tuple[str, bytes, bool]  # file, text, and whether it is multi-line


class _TooLarge(Exception):
    pass


def run(db: sqlite3.Connection, workspace: Workspace, promote_at: int, most: float = float("inf")) -> None:
    """Bring the mirror up to date, in one transaction."""
    # Only merged records form cycles, so the collector would walk all the rest again and again for nothing.
    collecting = gc.isenabled()
    gc.disable()
    try:
        _run(db, workspace, promote_at, most)
    finally:
        if collecting:
            gc.enable()


def _run(db: sqlite3.Connection, workspace: Workspace, promote_at: int, most: float) -> None:
    with database.transaction(db), progress.shown("Reading .learnings") as report:
        pieces: list[Piece] = []
        gone: list[int] = []
        sources = set(folder.sources(workspace))
        for name in tables.stale(db, workspace, promote_at):
            report(0, 1)
            _compare(db, workspace, name, name in sources, pieces, gone)
        if len(pieces) + len(gone) > most:
            raise _TooLarge
        catalog, due = Catalog(db, promote_at), set[str]()
        if db.execute("UPDATE mirror SET promote_at = ?1 WHERE promote_at != ?1", (promote_at,)).rowcount:
            if most < db.execute("SELECT count(*) FROM items").fetchone()[0]:
                raise _TooLarge
            due = catalog.names()
        for start in range(0, len(gone), _PART):
            due |= catalog.remove(catalog.numbered(gone[start : start + _PART]))
        _add(catalog, pieces, due, report)


def _add(catalog: Catalog, pieces: list[Piece], due: set[str], report: Callable[[int, int], None]) -> None:
    """Store the pieces, and fold the entries that they bear on, and those of the `due` names."""
    # What is said of entries goes first, so that each of them is folded once.
    is_remark = {name: folder.kind_of(name) in ("rows", "queue") for name in {piece[0] for piece in pieces}}
    remarks = [piece for piece in pieces if is_remark[piece[0]]]
    entries = [piece for piece in pieces if not is_remark[piece[0]]]
    for start in range(0, len(remarks), _PART):
        due |= catalog.add(_read(remarks[start : start + _PART]))
    for start in range(0, len(entries), _PART):
        report(start, len(entries))
        added = _read(entries[start : start + _PART])
        members = catalog.family(catalog.add(added), added)
        names = {name for item in members for name in item.names()}
        catalog.refold(names, members)
        due -= names
    for names, members in catalog.families(due):
        catalog.refold(names, members)


def _read(pieces: list[Piece]) -> list[items.Item]:
    found = (items.read(name, raw.decode("utf-8", "surrogateescape"), multiline) for name, raw, multiline in pieces)
    return [item for item in found if item]


def _compare(
    db: sqlite3.Connection, workspace: Workspace, name: str, present: bool, pieces: list[Piece], gone: list[int]
) -> None:
    """Add to `pieces` what is new in a file, and to `gone` the numbers of the items that it lost."""
    current = tables.stamp(workspace, name)
    data = files.read(workspace.path(name)) if present else b""
    size, crc, appended = len(data), crc32(data), _appended(db, name, data)
    source = decoding.decode(data) if appended is None else appended
    del data  # up to 50 MB
    units = items.units(name, source)
    db.execute("DELETE FROM files WHERE name = ?", (name,))
    if present:
        plain = _plain(name, source, any(multiline for _, _, multiline in units))
        db.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?)", (name, current, size, crc, plain))
    del source
    stored = defaultdict(list)  # by the hash of their text, which would fill as much memory again
    if appended is None:
        for number, raw in db.execute("SELECT number, raw FROM items WHERE file = ?", (name,)):
            stored[hash(raw)].append(number)
    for raw, _, multiline in units:
        if numbers := stored.get(hash(encoded := text.encode(raw))):
            numbers.pop()
        else:
            pieces.append((name, encoded, multiline))
    gone += [number for numbers in stored.values() for number in numbers]


def _appended(db: sqlite3.Connection, name: str, data: bytes) -> str | None:
    """The end of a file, if all that happened to it is that somebody appended one-line items."""
    known = db.execute("SELECT size, crc FROM files WHERE name = ? AND plain", (name,)).fetchone()
    if not known or data[known[0] - 1 : known[0]] != b"\n" or crc32(data[: known[0]]) != known[1]:
        return None
    added = data[known[0] :].decode("utf-8", "surrogateescape")
    return added if "\0" not in added and all(line[:2] in ("[2", '{"', "") for line in added.split("\n")) else None


def _plain(name: str, source: str, has_multiline: bool) -> bool:
    """Whether a line can be added or changed without altering how any other is read."""
    if folder.kind_of(name) == "rows":
        return True
    from memloop.ledger.syntax import scan

    if has_multiline and scan.MARKED not in source:
        return False  # as `closing` would find, in a second scan of it all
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

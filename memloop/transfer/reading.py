"""Reading whatever `import` is given: ledgers, a database, an export, or files of lessons. Nothing is written."""

import os

from memloop import files, text
from memloop.errors import MemloopError
from memloop.ledger import folder
from memloop.ledger.syntax import decoding, items
from memloop.store import database, exchange
from memloop.store.experience import Experience
from memloop.transfer import lesson_files, portable
from memloop.transfer.portable import Bundle, valid_date
from memloop.workspace import FOLDER, Workspace


class _BareFolder(Workspace):
    """A folder of ledgers, whatever its name."""

    def __init__(self, path: str) -> None:
        self.root = self.folder = os.path.realpath(path)


def read(path: str) -> Bundle:
    """The entries at `path`."""
    if not os.path.exists(path):
        raise MemloopError(f"{path} does not exist; name a file or folder of lessons, a {FOLDER} folder or an export")
    if os.path.isdir(path):
        return _read_folder(path)
    # A mirror lacks the details, and may be behind the files.
    ledgers, local = os.path.split(os.path.dirname(os.path.abspath(path)))
    if (local, os.path.basename(path)) == (".local", database.FILE) and _has_ledgers(_BareFolder(ledgers)):
        return _read_folder(ledgers)
    if os.path.isfile(path) and exchange.is_database(path):
        return _bundle(exchange.read_database(path), path)
    if _is_ledger(path):
        source = lesson_files.read([path] if lesson_files.ledger_name(path) else [])
        if not source.entries:
            raise MemloopError(f"{path} is one ledger, whose counts may be in others; name the folder that holds it")
        source.warnings.append(f"of {path} only the lines that are no entries were read; its folder gives all")
        return source
    if path.lower().endswith((*lesson_files.MARKDOWN, ".txt")) or lesson_files.is_mulch(path):
        return lesson_files.read([path])
    return _bundle(exchange.parse(files.read_text(path, exchange.MAX_JSON), path), path)


def _is_ledger(path: str) -> bool:
    """Whether a file is read in place in a `.learnings/`, or is a copy of one of memloop's own ledgers."""
    inside = lesson_files.ledger_name(path)
    name = inside or os.path.basename(path)
    if not (inside or folder.conventional_kind(name)):
        return False
    units = items.units(name, decoding.decode(files.read(path)))
    return any((inside or not multiline) and items.read(name, raw, multiline) for raw, _, multiline in units)


def _read_folder(path: str) -> Bundle:
    places = lesson_files.places(os.path.realpath(path))
    is_repo = os.path.isdir(os.path.join(path, FOLDER))
    workspace = Workspace(path) if is_repo else _BareFolder(path)
    if is_repo or os.path.basename(workspace.folder) == FOLDER or _is_copy_of_ledgers(workspace):
        source = _read_ledgers(workspace)
        further = lesson_files.read([*lesson_files.beside_ledgers(workspace), *(places if is_repo else [])])
        source.entries += further.entries
        source.put_away += further.put_away
        source.warnings += further.warnings
        source.found = further.found
        return source
    if os.path.isfile(store := os.path.join(path, database.FILE)):
        return _bundle(exchange.read_database(store), store)
    # In a repo most Markdown is no lesson.
    is_project = os.path.lexists(os.path.join(path, ".git")) or any(
        os.path.isdir(place) or os.path.dirname(place) != workspace.folder for place in places
    )
    source = lesson_files.read(places if is_project else [path])
    if not source.found:
        raise MemloopError(
            f"{path} holds no {FOLDER}/, no {database.FILE} and no file of lessons; name the file itself"
        )
    return source


def _read_ledgers(workspace: Workspace) -> Bundle:
    source = portable.from_folder(workspace)
    if os.path.exists(triples := os.path.join(workspace.folder, folder.FACTS)):
        source.warnings.append(f"{triples} was left out: facts are not imported")
    return source


def _has_ledgers(workspace: Workspace) -> bool:
    return bool(folder.conventional(workspace))


def _is_copy_of_ledgers(workspace: Workspace) -> bool:
    """Whether a folder has entries under the convention's names. A LEARNINGS.md may be a list of bullets instead."""
    for name in folder.conventional(workspace):
        for raw, _, multiline in items.units(name, decoding.read(workspace.path(name))):
            if (item := items.read(name, raw, multiline)) and (not multiline or item.values["id"]):
                return True
    return len(folder.conventional(workspace)) > 1


def _bundle(experiences: list[Experience], path: str) -> Bundle:
    entries = [incoming for one in experiences if (incoming := portable.from_experience(one))]
    for incoming in entries:
        incoming.path = os.path.realpath(path)
    warnings = [
        f"{name} {text.clip(value, 40)!r} of {incoming.entry.key} is not YYYY-MM-DD, and was left out"
        for incoming in entries
        for name in ("date", "expires")
        if (value := getattr(incoming.entry, name)) and not valid_date(value)
    ]
    return Bundle(entries, warnings=warnings)

"""The `.learnings` folder: which files are ledgers, and what a new folder holds."""

import os

from memloop import files
from memloop.workspace import Workspace, asset

JOURNAL = "journal.jsonl"
FACTS = "facts.jsonl"
PENDING = ".local/pending.jsonl"
ARCHIVE = "archive/"
ATTRIBUTES = ".gitattributes"
NAMES = {"error": "errors.md", "learning": "learnings.md", "wish": "wishes.md", "queue": "promotion-queue.md"}
_KINDS = {name: kind for kind, name in NAMES.items()} | {"feature_requests.md": "wish", "feature-requests.md": "wish"}


def kind_of(name: str) -> str | None:
    """What a file holds, by its name from `.learnings/`: a kind of entry, "queue", "rows", or nothing."""
    if name in (JOURNAL, PENDING):
        return "rows"
    name = name.lower()
    if name.startswith(ARCHIVE) and name.endswith(".md"):
        kinds = (kind for known, kind in _KINDS.items() if known[:-3] in name and kind != "queue")
        return next(kinds, None)
    return _KINDS.get(name)


def sources(workspace: Workspace) -> list[str]:
    """The files that entries are folded from. The journals come last, since writers write them first."""
    names = sorted(_listing(workspace.folder))
    names += sorted(ARCHIVE + name for name in _listing(os.path.join(workspace.folder, ARCHIVE)))
    ledgers = [name for name in names if name.isprintable() and kind_of(name) not in (None, "rows")]
    paths = {name: os.path.join(workspace.folder, name) for name in ledgers}
    # A link to another ledger would double every entry.
    aliases = [
        name for name, path in paths.items() if os.path.islink(path) and os.path.realpath(path) in paths.values()
    ]
    return [name for name in ledgers if name not in aliases] + [JOURNAL, PENDING]


def _listing(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def ledger_for(workspace: Workspace, kind: str, *, archived: bool = False, multiline: bool = False) -> str:
    """The file that takes a new entry: the one that exists in any letter case, since macOS sees no other."""
    name = NAMES[kind]
    if archived:
        name = ARCHIVE + (name.replace(".md", "-multiline.md") if multiline else name)
    twins = [found for found in sources(workspace) if found.lower() == name]
    return name if name in twins or not twins else twins[0]


def template(name: str) -> bytes:
    """What a ledger holds before its first entry."""
    return asset(name) if name in NAMES.values() else b""


def create(workspace: Workspace) -> None:
    """Add what is missing of a new folder. Nothing is overwritten."""
    for kind in NAMES:
        name = ledger_for(workspace, kind)
        _add(workspace, name, template(name))
    for name in ("details/.gitkeep", "archive/.gitkeep"):
        _add(workspace, name, b"")
    add_attributes(workspace)


def _add(workspace: Workspace, name: str, data: bytes) -> None:
    if not os.path.exists(path := workspace.path(name)):
        files.write(path, data)


def add_attributes(workspace: Workspace) -> None:
    """Write `.gitattributes` if there is none."""
    if not os.path.exists(path := workspace.path(ATTRIBUTES)):
        files.write(path, "".join(f"/{name} merge=union\n" for name in union_merged(workspace)).encode())


def union_merged(workspace: Workspace) -> list[str]:
    """The files that git may merge by keeping both sides' lines, which would fuse multi-line entries."""
    # Late, because every hook imports this module.
    from memloop.ledger.syntax import decoding
    from memloop.ledger.syntax.scan import scan

    def one_line(kind: str) -> bool:
        name = ledger_for(workspace, kind)
        units = scan(decoding.read(workspace.path(name)), kind)
        return name == NAMES[kind] and not any(multiline for _, _, multiline in units)

    archives = [ARCHIVE + name for kind, name in NAMES.items() if kind != "queue"]
    return [name for kind, name in NAMES.items() if one_line(kind)] + archives + ["*.jsonl"]

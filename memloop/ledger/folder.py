"""The `.learnings` folder: which files are ledgers."""

import os

from memloop.workspace import Workspace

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

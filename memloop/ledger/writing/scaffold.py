"""What a new `.learnings` folder holds."""

import os

from memloop import files
from memloop.ledger.folder import ARCHIVE, ATTRIBUTES, NAMES, ledger_for
from memloop.ledger.syntax import decoding
from memloop.ledger.syntax.scan import scan
from memloop.workspace import Workspace, asset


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

    def one_line(kind: str) -> bool:
        name = ledger_for(workspace, kind)
        units = scan(decoding.read(workspace.path(name)), kind)
        return name == NAMES[kind] and not any(multiline for _, _, multiline in units)

    archives = [ARCHIVE + name for kind, name in NAMES.items() if kind != "queue"]
    return [name for kind, name in NAMES.items() if one_line(kind)] + archives + ["*.jsonl"]

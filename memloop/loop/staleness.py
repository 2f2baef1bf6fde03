"""Lessons whose ground may be gone: they cite a file that git shows was deleted, or a retry overruled them."""

from __future__ import annotations

import os
import re

from memloop import git
from memloop.workspace import repository_root

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memloop.ledger.entry import Entry
    from memloop.workspace import Workspace

_PATH = r"(?<![\w./\\:~-])(?:\.[/\\])?(\.?\w[\w@+.-]{0,80}+(?:[/\\][\w@+.-]{1,80}+){0,12}+)"
_MOST_PATHSPECS = 50


def reasons(workspace: Workspace, entries: list[Entry]) -> dict[str, str]:
    """By key, why an entry may no longer hold."""
    found = {key: f"{path} was deleted" for key, path in deleted_files(workspace, entries).items()}
    return {
        entry.key: "the command has since passed unchanged" for entry in entries if entry.overruled
    } | found


def deleted_files(workspace: Workspace, entries: list[Entry]) -> dict[str, str]:
    """By key, a file that an entry cites, that is gone, and that a commit deleted on or after its day."""
    missing = {entry.key: [path for path in _cited(entry) if _absent(workspace, path)] for entry in entries}
    paths = {path for cited in missing.values() for path in cited}
    if not paths or repository_root(workspace.root) is None:
        return {}
    deleted = _deletions(workspace, paths, min(entry.date for entry in entries if missing[entry.key]))
    return {
        entry.key: path
        for entry in entries
        for path in missing[entry.key]
        # A lesson that is younger than the deletion knew of it.
        if path in deleted and deleted[path] >= entry.date and (entry.notes or {}).get("deleted") != path
    }


def _cited(entry: Entry) -> list[str]:
    words = re.findall(_PATH, f"{entry.subject} {entry.what} {entry.action}"[:4000], re.ASCII)
    paths = (word.replace("\\", "/").rstrip(".") for word in words)
    return [path for path in paths if ".." not in path and re.search(r"\w\.[A-Za-z]\w{0,7}$|/", path)]


def _absent(workspace: Workspace, path: str) -> bool:
    return not os.path.lexists(os.path.join(workspace.root, path))


def _deletions(workspace: Workspace, paths: set[str], since: str) -> dict[str, str]:
    """The day on which each file was last deleted or renamed away."""
    # --no-show-signature: a repository's settings could otherwise have git start another program.
    command = [
        "--literal-pathspecs",
        "log",
        "--no-show-signature",
        "--no-renames",
        "--diff-filter=D",
        "--relative",
    ]
    command += [
        "--name-only",
        "--format=%x00%cd",
        "--date=short-local",
        *([f"--since={since} 00:00"] if since else []),
    ]
    log = git.run(
        workspace.root, *command, "--", *(sorted(paths) if len(paths) <= _MOST_PATHSPECS else ["."])
    )
    deleted: dict[str, str] = {}
    for commit in reversed((log or "").split("\0")[1:]):
        day, *names = commit.split("\n")
        deleted |= dict.fromkeys(names, day)
    return deleted

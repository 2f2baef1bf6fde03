"""Entries that may no longer hold: git shows that a cited file was deleted, or a command that they stopped passed."""

import os
import re

from memloop import git
from memloop.ledger.entry import Entry
from memloop.recall import exemptions
from memloop.workspace import Workspace, repository_root

PASSED = "a command that it stopped then passed unchanged"
_PATH = r"(?<![\w./\\:~-])(?:\.[/\\])?(\.?\w[\w@+.-]{0,80}+(?:[/\\][\w@+.-]{1,80}+){0,12}+)"
_MOST_PATHSPECS = 50


def reasons(workspace: Workspace, entries: list[Entry]) -> dict[str, str]:
    """By key, why an entry may no longer hold. Those of other scopes are about other files."""
    entries = [entry for entry in entries if not entry.scope]
    exempt = exemptions.shapes(workspace)
    retried = [entry for entry in entries if entry.key in exempt or (entry.overruled and not entry.note("overruled"))]
    overruled = [entry.key for entry in retried if not entry.binding]
    deleted = {key: f"{paths[0]} was deleted" for key, paths in deleted_files(workspace, entries).items()}
    return dict.fromkeys(overruled, PASSED) | deleted


def deleted_files(workspace: Workspace, entries: list[Entry]) -> dict[str, list[str]]:
    """By key, the files that an entry cites, that are gone, and that a commit deleted after it was logged."""
    missing = {entry: [path for path in _cited(entry) if _absent(workspace, path)] for entry in entries}
    missing = {entry: paths for entry, paths in missing.items() if paths}
    if not missing or repository_root(workspace.root) is None:
        return {}
    paths = {path for cited in missing.values() for path in cited}
    deleted = _deletions(workspace, paths, min(entry.date for entry in missing))
    found: dict[str, list[str]] = {}
    for entry, cited in missing.items():
        for path in cited:
            # A lesson that is younger than the deletion knew of it.
            if path in deleted and deleted[path] >= entry.date and path not in entry.note("deleted").split():
                found.setdefault(entry.key, []).append(path)
    return found


def _cited(entry: Entry) -> list[str]:
    words = re.findall(_PATH, f"{entry.subject} {entry.what} {entry.action}"[:4000], re.ASCII)
    paths = (word.replace("\\", "/").rstrip(".") for word in words)
    return [path for path in paths if ".." not in path and re.search(r"\w\.[A-Za-z]\w{0,7}$|/", path)]


def _absent(workspace: Workspace, path: str) -> bool:
    return not os.path.lexists(os.path.join(workspace.root, path))


def _deletions(workspace: Workspace, paths: set[str], since: str) -> dict[str, str]:
    """The day on which each file was last deleted or renamed away."""
    # --no-show-signature: a repository's settings could otherwise have git start another program.
    command = ["--literal-pathspecs", "log", "--no-show-signature", "--no-renames", "--diff-filter=D", "--relative"]
    command += ["--name-only", "--format=%x00%cd", "--date=short-local"]
    if since:
        command.append(f"--since={since} 00:00")
    log = git.run(workspace.root, *command, "--", *(sorted(paths) if len(paths) <= _MOST_PATHSPECS else ["."]))
    deleted: dict[str, str] = {}
    for commit in reversed((log or "").split("\0")[1:]):
        day, *names = commit.split("\n")
        deleted |= dict.fromkeys(names, day)
    return deleted

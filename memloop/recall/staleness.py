"""Entries that may no longer hold: git shows that a cited file was deleted, or a command that they stopped passed."""

from __future__ import annotations

import os
import re

from memloop import git
from memloop.match import paths
from memloop.recall import deletions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container

    from memloop.ledger.entry import Entry
    from memloop.workspace import Workspace

PASSED = "a command that it stopped then passed unchanged"
# Entries have no time of day, so only its words tell whether a lesson of the same day came after the deletion.
_SAYS_ABSENT = r"(?i)\b(?:(?:re)?moved|deleted|renamed|gone|no longer|no such file|not found|(?:not|n't) exist)"


def reasons(workspace: Workspace, entries: list[Entry], exempt: Container[str] = ()) -> dict[str, str]:
    """By key, why an entry may no longer hold. Those of other scopes are about other files.

    Review passes the keys of those with an `exempt` shape, which is too little to warn an agent of.
    """
    entries = [entry for entry in entries if not entry.scope]
    retried = [entry for entry in entries if entry.key in exempt or (entry.overruled and not entry.note("overruled"))]
    overruled = [entry.key for entry in retried if not entry.binding]
    deleted = {key: f"{gone[0]} was deleted" for key, gone in deleted_files(workspace, entries).items()}
    return dict.fromkeys(overruled, PASSED) | deleted


def deleted_files(workspace: Workspace, entries: list[Entry]) -> dict[str, list[str]]:
    """By key, the files that an entry cites, that are gone, and that a commit deleted after it was logged."""
    absent = {entry: cited for entry in entries if (cited := _absent(workspace, entry))}
    if not absent:
        return {}
    wanted = {path for cited in absent.values() for path in cited}
    deleted = deletions.since(workspace, wanted, min(entry.date for entry in absent))
    found = {entry.key: _deleted_since(workspace, entry, cited, deleted) for entry, cited in absent.items()}
    return {key: cited for key, cited in found.items() if cited}


def missing_files(workspace: Workspace, entry: Entry) -> list[str]:
    """An entry's `deleted_files`, for a hook: from a cached answer of git's, which covers the latest commits."""
    absent = [] if entry.scope else _absent(workspace, entry)
    return _deleted_since(workspace, entry, absent, deletions.recent(workspace)) if absent else []


def _absent(workspace: Workspace, entry: Entry) -> list[str]:
    """The paths that an entry names and that are not there. Most never were files: `and/or`, `os.path`."""
    cited = [*entry.files, *paths.cited(" ".join(entry.texts)[:4000])]
    inside = [path for path in dict.fromkeys(cited) if not path.startswith("/") and ".." not in path]
    return [path for path in inside if not os.path.lexists(os.path.join(workspace.root, path))]


def _deleted_since(workspace: Workspace, entry: Entry, absent: list[str], deleted: dict[str, str]) -> list[str]:
    """Those of the absent files whose deletion the lesson cannot have known of."""
    found = []
    for path in absent:
        day = deleted.get(path)
        if day is None or day < entry.date or path in entry.note("deleted").split():
            continue
        if day == entry.date and re.search(_SAYS_ABSENT, " ".join(entry.texts)):
            continue
        # Build output that was once committed comes and goes.
        if git.run(workspace.root, "check-ignore", "--", path) is None:
            found.append(path)
    return found

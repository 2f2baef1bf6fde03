"""Checking changes to files against the lessons that have `protect` or `avoid_text`.

An edit that a hook sees, a commit that is about to be made, and `memloop check` all go through `find`.
"""

from __future__ import annotations

import os
import re

from memloop import files, git
from memloop.errors import MemloopError
from memloop.match import paths
from memloop.workspace import FOLDER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from memloop.ledger.entry import Entry

Changes = dict[str, tuple[list[str], list[str]]]  # by path from the workspace's root: the lines that go and that come

HOOK_WAIT = 0.4  # seconds that a hook gives git
_LARGEST = 2_000_000  # bytes of a file that is read for its text
NEW, NEW_OR_IGNORED = ("--others", "--exclude-standard"), ("--others",)  # untracked files, for `git ls-files`
_DIFF = ("diff", "--relative", "--find-renames", "--no-ext-diff", "--no-textconv", "--no-color")


class Breach:
    """A change that goes against an entry: `line` has its avoided text, or is empty if the file is protected."""

    def __init__(self, entry: Entry, path: str, line: str = "") -> None:
        self.entry, self.path, self.line = entry, path, line


def find(entries: Iterable[Entry], changes: Changes) -> list[Breach]:
    """The breaches in `changes`. A text counts only where a file gains more of it than it loses."""
    found = []
    for entry in entries:
        protected = paths.without_catch_alls(entry.protect)
        for path, (removed, added) in changes.items():
            if path.startswith(f"{FOLDER}/"):  # The lesson itself has the text.
                continue
            if protected and paths.covers(protected, path):
                found.append(Breach(entry, path))
            elif paths.covers(entry.files, path):
                found += [Breach(entry, path, line) for line in _gained(entry.avoid_text, removed, added)]
    return found


def _gained(avoided: Sequence[str], removed: list[str], added: list[str]) -> list[str]:
    gained = []
    for text in (text for text in avoided if text.strip("* ")):
        pieces = _pieces(text)
        old, new = ([line.strip() for line in lines if _holds(line, pieces)] for lines in (removed, added))
        if len(new) > len(old):
            gained += [line for line in new if line not in old] or new[:1]
    # A promoted rule may quote the text too.
    return [line for line in dict.fromkeys(gained) if "<!-- memloop:" not in line]


def _pieces(text: str) -> list[re.Pattern[str]]:
    """What a line must hold, in this order. The ends of the text are edges of words, and lower case is any case."""
    pieces = [re.escape(piece) for piece in text.split("*")]
    if re.match(r"(?a)\w", text):
        pieces[0] = r"(?<![A-Za-z0-9_])" + pieces[0]
    if re.match(r"(?a)\w", text[-1:]):
        pieces[-1] += r"(?![A-Za-z0-9_])"
    return [re.compile(piece, re.IGNORECASE if text == text.lower() else 0) for piece in pieces]


def _holds(line: str, pieces: list[re.Pattern[str]]) -> bool:
    start = 0
    for piece in pieces:
        if not (found := piece.search(line, start)):
            return False
        start = found.end()
    return True


def lines_on_disk(path: str) -> list[str]:
    """The lines of a file; none if it is missing, large or no text."""
    try:
        content = files.read_text(path, _LARGEST)
    except MemloopError:
        return []
    return [] if "\0" in content else content.splitlines()


def empty_tree(root: str) -> str:
    """What to compare with where there is no commit. Git knows it without storing it."""
    return (git.run(root, "hash-object", "-t", "tree", "--stdin") or "").strip()


def in_git(
    root: str,
    against: Sequence[str],
    pathspecs: Sequence[str] = (),
    *,
    untracked: Sequence[str] = (),
    wait: float | None = None,
) -> Changes:
    """What `git diff` shows below `root` with the arguments `against`, and the `untracked` files, if any."""
    listed = git.run(root, *_DIFF, "--name-only", "--no-renames", "-z", *against, "--", *pathspecs, wait=wait)
    patch = git.run(root, *_DIFF, "-U0", "--src-prefix=a/", "--dst-prefix=b/", *against, "--", *pathspecs, wait=wait)
    if listed is None or patch is None:
        remedy = f"run `git diff --stat {' '.join(against)}`, which says why, or fetches what a partial clone lacks"
        raise MemloopError(f"git cannot show the changes in {root}: {git.refusal(root) or remedy}")
    changes: Changes = {path: ([], []) for path in listed.split("\0") if path}
    for part in patch.split("\ndiff --git "):
        head, _, body = part.partition("\n@@")
        path = head.rpartition("\n+++ ")[2].rstrip("\t").strip('"').removeprefix("b/").replace('\\"', '"')
        if path in changes:
            lines = body.split("\n")
            changes[path] = [one[1:] for one in lines if one[:1] == "-"], [one[1:] for one in lines if one[:1] == "+"]
    if untracked:
        others = git.run(root, "ls-files", *untracked, "-z", "--", *pathspecs, wait=wait) or ""
        changes |= {path: ([], lines_on_disk(os.path.join(root, path))) for path in others.split("\0") if path}
    return changes

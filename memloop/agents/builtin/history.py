"""A repository's history as the bug predictor needs it: who changed which files when, and if it was a fix."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from memloop import git
from memloop.agents.finding import digest

DAY = 86400
MAX_COMMITS = 20_000
# A commit that touches more is a reformatting or a move, which says nothing about any one file.
MAX_FILES = 30
_FORMAT = "--format=%x00%x00%H %ct %ae %s"
_FIX = re.compile(r"\b(?:(?:bug|hot)?fix(?:e[sd]|ing)?|bugs?|regression|crash(?:es)?|broken|incorrect(?:ly)?)\b", re.I)
_COSMETIC = re.compile(
    r"\b(?:typos?|spelling|docs?|docstrings?|documentation|comments|readme|changelog|lint\w*|pylint|flake8|ruff"
    r"|mypy|typing|type (?:hint|annotation)s?|formatting|style|whitespace|ci|tests?)\b",
    re.I,
)


class Commit(NamedTuple):
    time: int
    author: str
    """A digest, since only the number of different authors matters."""
    fix: bool
    paths: list[str]
    renames: list[tuple[str, str]]


def is_fix(subject: str) -> bool:
    return bool(_FIX.search(subject)) and not _COSMETIC.search(subject)


def commits(root: str, since: int, known: dict[str, Any], tip: str = "HEAD") -> dict[str, Commit]:
    """The commits from a time on by hash, newest first. Only those not in `known` are read from git."""
    listed = git.run(root, "rev-list", "--no-merges", f"-{MAX_COMMITS}", f"--max-age={max(since, 0)}", tip, "--")
    hashes = [line[:16] for line in (listed or "").split()]
    found = {name: Commit(*known[name]) for name in hashes if name in known}
    missing = [name for name in hashes if name not in known]
    for start in range(0, len(missing), 1000):
        found.update(_read(root, missing[start : start + 1000]))
    return {name: found[name] for name in hashes if name in found}


def _read(root: str, hashes: list[str]) -> Iterator[tuple[str, Commit]]:
    command = ("log", "--no-walk", "--no-show-signature", "--name-status", "-z", _FORMAT, *hashes)
    # A partial clone lacks the old contents by which git tells a rename with changes.
    log = git.run(root, *command, "-M", "--") or git.run(root, *command, "-M100%", "--") or ""
    for record in log.split("\0\0")[1:]:
        head, *fields = record.strip("\0").split("\0")
        if not head:
            continue
        name, time, author, subject = (head + " ").split(" ", 3)
        paths, renames, rest = [], [], iter(fields)
        for status in rest:
            path = next(rest, "")
            if status.strip().startswith("R"):
                old, path = path, next(rest, "")
                renames.append((old, path))
            if status.strip() != "R100":
                paths.append(path)
        changed = paths if len(paths) <= MAX_FILES else []
        yield name[:16], Commit(int(time), digest(author.lower())[:6], is_fix(subject), changed, renames)


def by_file(newest_first: list[Commit]) -> dict[str, list[Commit]]:
    """The commits that changed each file, under its name after them all."""
    latest: dict[str, str] = {}
    changes = defaultdict(list)
    for commit in newest_first:
        for path in commit.paths:
            changes[latest.get(path, path)].append(commit)
        latest.update({old: latest.get(new, new) for old, new in commit.renames})
    return changes


def fixed_files(newest_first: list[Commit]) -> set[str]:
    """The files that these commits fixed, under their names before them all."""
    earliest: dict[str, str] = {}
    fixed: set[str] = set()
    for commit in reversed(newest_first):
        earliest.update({new: earliest.get(old, old) for old, new in commit.renames})
        fixed.update(earliest.get(path, path) for path in commit.paths if commit.fix)
    return fixed


def revision_at(root: str, time: int) -> str:
    """The commit that the current branch stood at; empty if it is not that old."""
    return (git.run(root, "rev-list", "-1", "--first-parent", f"--min-age={time}", "HEAD", "--") or "").strip()


def paths_at(root: str, revision: str) -> list[str]:
    return list(filter(None, (git.run(root, "ls-tree", "-r", "-z", "--name-only", revision) or "").split("\0")))


def texts_at(root: str, revision: str, paths: list[str]) -> dict[str, str]:
    """The text that files had, many to a git process."""
    lines = defaultdict(list)
    options = ("-I", "-z", "--no-color", "--no-line-number", "--no-column", "-e", "")
    for start in range(0, len(paths), 200):
        names = [f":(literal){path}" for path in paths[start : start + 200]]
        for row in (git.run(root, "grep", *options, revision, "--", *names) or "").split("\n"):
            path, found, line = row.partition("\0")
            if found:
                lines[path.removeprefix(f"{revision}:")].append(line)
    return {path: "\n".join(text) for path, text in lines.items()}

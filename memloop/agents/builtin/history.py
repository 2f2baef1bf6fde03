"""A repository's history as the agents need it: which files each commit changed, and whether it was a fix."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from memloop import git
from memloop.agents.checker import Survey

YEAR = 365 * 86400
MAX_COMMITS = 20_000
# A commit that touches more is a reformatting or a move, which says nothing about any one file.
MAX_FILES = 30
_FORMAT = "--format=%x00%x00%H %s"
_FIX = re.compile(r"\b(?:(?:bug|hot)?fix(?:e[sd]|ing)?|bugs?|regression|crash(?:es)?|broken|incorrect(?:ly)?)\b", re.I)
_COSMETIC = re.compile(
    r"\b(?:typos?|spelling|docs?|docstrings?|documentation|comments|readme|changelog|lint\w*|pylint|flake8|ruff"
    r"|mypy|typing|type (?:hint|annotation)s?|formatting|style|whitespace|ci|tests?)\b",
    re.I,
)


class Commit(NamedTuple):
    fix: bool
    paths: list[str]
    renames: list[tuple[str, str]]


def is_fix(subject: str) -> bool:
    return bool(_FIX.search(subject)) and not _COSMETIC.search(subject)


def last_year(survey: Survey) -> dict[str, list[Commit]]:
    """For each file, its commits in the year up to the latest commit. The survey's memo keeps those it has read."""
    root, known = survey.target.root, survey.memo.get("history", {})
    now = int(git.run(root, "log", "-1", "--no-show-signature", "--format=%ct") or 0)
    found = commits(root, now - YEAR, known)
    if found.keys() != known.keys():
        survey.memo = {"history": found}
    return by_file(list(found.values()))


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
        name, _, subject = head.partition(" ")
        paths, renames, rest = [], [], iter(fields)
        for status in rest:
            path = next(rest, "")
            if status.strip().startswith("R"):
                old, path = path, next(rest, "")
                renames.append((old, path))
            if status.strip() != "R100":
                paths.append(path)
        changed = paths if len(paths) <= MAX_FILES else []
        yield name[:16], Commit(is_fix(subject), changed, renames)


def by_file(newest_first: list[Commit]) -> dict[str, list[Commit]]:
    """The commits that changed each file, under its name after them all."""
    latest: dict[str, str] = {}
    changes = defaultdict(list)
    for commit in newest_first:
        for path in commit.paths:
            changes[latest.get(path, path)].append(commit)
        latest.update({old: latest.get(new, new) for old, new in commit.renames})
    return changes

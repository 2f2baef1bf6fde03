"""bug-predictor: the files with the most recent fixes for their length, by the repository's history."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memloop import git, text
from memloop.agents.builtin.code import ComplexityChecker, Routine
from memloop.agents.checker import Survey
from memloop.agents.report import Finding, digest

SHARE_TO_READ = 0.2
_ADDED_LINES = 1000  # to each file's length, so that one fix in a short file does not outrank many in a long one
_FEWEST_LINES = 10  # A shorter file is trivial, and so is one in which no function has a branch.
YEAR = 365 * 86400
MAX_COMMITS = 20_000
# A commit that touches more is a reformatting or a move, which says nothing about any one file.
MAX_FILES = 30
# With the space, even a commit without a subject has a first field.
_LOG = "log", "--no-merges", "--no-show-signature", "--name-status", "-z", "--format=%x00%x00 %s"
_FIX = re.compile(r"\b(?:(?:bug|hot)?fix(?:e[sd]|ing)?|bugs?|regression|crash(?:es)?|broken|incorrect(?:ly)?)\b", re.I)
_COSMETIC = re.compile(
    r"\b(?:typos?|spelling|docs?|docstrings?|documentation|comments|readme|changelog|lint\w*|pylint|flake8|ruff"
    r"|mypy|typing|type (?:hint|annotation)s?|formatting|style|whitespace|ci|tests?)\b",
    re.I,
)


class BugChecker(ComplexityChecker):
    def conclude(self, survey: Survey) -> Iterator[Finding]:
        """The riskiest files, until they hold a fifth of the lines. Commits and then complexity break ties."""
        commits, ranking = last_year(survey.target.root), []
        for path, (lines, functions) in survey.facts.items():
            complexity = sum(Routine(*one).complexity for one in functions)
            if lines >= _FEWEST_LINES and complexity > len(functions):
                fixes = sum(commit.fix for commit in commits[path])
                ranking.append((fixes / (lines + _ADDED_LINES), len(commits[path]), complexity, path, lines, fixes))
        if ranking and not any(fixes for *_, fixes in ranking):
            survey.remarks.append("git shows no fix in the last year, so files are ranked by commits and complexity")
        left = SHARE_TO_READ * sum(lines for lines, _ in survey.facts.values())
        for place, (_, changes, _, path, lines, fixes) in enumerate(sorted(ranking, reverse=True)):
            worst = max(map(Routine._make, survey.facts[path][1]))
            advice = f"review {worst.name}() first (complexity {worst.complexity})"
            past = f"{text.plural(fixes, 'fix', 'fixes')} among {text.plural(changes, 'commit')} in the last year"
            message = f"likely to need a fix ({text.plural(lines, 'line')}; {past}); {advice}"
            pattern = "risky-file: past fixes" if fixes else "risky-file: churn and complexity"
            yield Finding(path, worst.start, "risky-file", message, pattern, digest(path), 1 - place / len(ranking))
            if (left := left - lines) <= 0:
                return


class Commit(NamedTuple):
    fix: bool
    paths: list[str]
    renames: list[tuple[str, str]]


def is_fix(subject: str) -> bool:
    return bool(_FIX.search(subject)) and not _COSMETIC.search(subject)


def last_year(root: str) -> dict[str, list[Commit]]:
    """For each file, its commits in the year up to the latest commit."""
    now = int(git.run(root, "log", "-1", "--no-show-signature", "--format=%ct") or 0)
    return by_file(commits(root, now - YEAR))


def commits(root: str, since: int, revisions: str = "HEAD") -> Iterator[Commit]:
    """The commits from a time on, newest first."""
    command = *_LOG, f"-{MAX_COMMITS}", f"--max-age={max(since, 0)}", revisions
    # A partial clone lacks the old contents by which git tells a rename with changes.
    log = git.run(root, *command, "-M", "--") or git.run(root, *command, "-M100%", "--") or ""
    for record in log.split("\0\0")[1:]:
        subject, *fields = record.strip("\0").split("\0")
        paths, renames, rest = [], [], iter(fields)
        for status in rest:
            path = next(rest, "")
            if status.strip().startswith("R"):
                old, path = path, next(rest, "")
                renames.append((old, path))
            if status.strip() != "R100":
                paths.append(path)
        yield Commit(is_fix(subject), paths if len(paths) <= MAX_FILES else [], renames)


def by_file(newest_first: Iterable[Commit]) -> dict[str, list[Commit]]:
    """The commits that changed each file, under its name after them all."""
    latest: dict[str, str] = {}
    changes = defaultdict(list)
    for commit in newest_first:
        for path in commit.paths:
            changes[latest.get(path, path)].append(commit)
        latest.update({old: latest.get(new, new) for old, new in commit.renames})
    return changes

"""Questions to git about lessons: which are committed, and which of those that are absent were deleted on purpose."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping

from memloop import git
from memloop.ledger import folder
from memloop.ledger.syntax import items
from memloop.mirror.spare import SparedLesson
from memloop.workspace import FOLDER, Workspace, git_directory, repository_root

_LEDGERS = f"{FOLDER}/*.md"
_LOG = ("log", "-p", "-U0", "--format=", "--full-history", "--no-color", "--no-ext-diff", "--no-textconv", "--text")
_CLOCK_SLACK = 86400


class Repository:
    """What git knows of one workspace. A question that takes more than `wait` seconds raises `Busy`."""

    def __init__(self, workspace: Workspace, wait: float | None) -> None:
        self._workspace, self._wait = workspace, wait
        self._index = os.path.join(git_directory(repository_root(workspace.root) or workspace.root), "index")
        self._answers: dict[tuple[str, ...], bytes] = {}

    def _lines(self, *arguments: str) -> Iterator[str]:
        """The lines that git prints, one at a time: they may be the whole log."""
        if arguments not in self._answers:
            self._answers[arguments] = git.output(self._workspace.root, *arguments, wait=self._wait) or b""
        return (line.decode("utf-8", "replace").strip("\r\n\ufeff") for line in io.BytesIO(self._answers[arguments]))

    def is_at_work(self) -> bool:
        """Whether git is changing the checkout just now."""
        return os.path.exists(self._index + ".lock")

    def committed_lines(self) -> set[str]:
        """The lines of the ledgers in HEAD that may be the `first_line` of an entry."""
        plain = ("-h", "--no-line-number", "--no-column", "--no-color", "--text")
        # One pattern: given several, git searches the rest of the file for each at every match, in quadratic time.
        return set(self._lines("grep", *plain, "--basic-regexp", "-e", "[#[|]", "HEAD", "--", _LEDGERS))

    def once_committed(self, lessons: Mapping[str, SparedLesson], since: int) -> set[str]:
        """The keys of the lessons that this branch has held. Being absent, they were deleted or reverted."""
        changes = self._lines(*_LOG, f"--since=@{since - _CLOCK_SLACK}", "HEAD", "--", _LEDGERS)
        firsts = {key: first_line(lesson.pieces[0][1]) for key, lesson in lessons.items()}
        dates = tuple({line[:12] for line in firsts.values()})
        held = {line for line in self.committed_lines() if line.startswith(dates)}
        held |= {line[1:] for line in changes if line.startswith(dates, 1)}
        found = {key for key, line in firsts.items() if line in held}
        for name in {lesson.pieces[0][0] for lesson in lessons.values()}:
            found |= keys_of(name, held)
        return found & lessons.keys()

    def committed_rows(self, since: str) -> str:
        """The journal rows that any branch has gained since a time."""
        return "\n".join(self._lines(*_LOG, f"--since={since}", "--branches", "--", f"{FOLDER}/{folder.JOURNAL}"))

    def deleted_by_hand(self, lesson: SparedLesson, *, rows_remain: bool) -> bool:
        """Whether a person took an uncommitted line out of its ledger, given that git has not moved since.

        The other suspects are `git clean`, which leaves no file, and `git restore`, which writes the index after
        the file and takes a tracked journal's rows along.
        """
        ledger = lesson.pieces[0][0]
        path = self._workspace.path(ledger)
        had_rows = any(name == folder.JOURNAL for name, _, _ in lesson.pieces)
        if not os.path.exists(path) or (had_rows and not rows_remain):
            return False
        tracked = set(self._lines("ls-files", "--", FOLDER))
        if f"{FOLDER}/{ledger}" not in tracked or (rows_remain and f"{FOLDER}/{folder.JOURNAL}" in tracked):
            return True
        return os.stat(path).st_mtime_ns > os.stat(self._index).st_mtime_ns


def first_line(raw: str) -> str:
    """The line by which an entry is known in git's output: for a multi-line entry, its heading."""
    return raw.partition("\n")[0].strip("\r")


def keys_of(ledger: str, lines: Iterable[str]) -> set[str]:
    """The keys that these lines would have in a ledger."""
    return {item.key for line in lines if line.strip() and (item := items.read(ledger, line))}

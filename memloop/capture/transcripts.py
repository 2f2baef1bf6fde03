"""A warm start: failures that were fixed in this repo's past conversations become drafts."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple

from memloop import git
from memloop.capture import drafts, unfixed
from memloop.capture.transcript_formats import FORMATS, Format, decoded
from memloop.errors import InvalidInput
from memloop.hosts.base import text
from memloop.hosts.events import EDIT, INTERRUPTED, PASSED, Event
from memloop.hosts.outcome import outcome_of
from memloop.text import plural
from memloop.workspace import Workspace, repository_root

HOSTS = tuple(FORMATS)
MAX_ROW = 16_000_000  # bytes; longer rows hold images or whole files
HEAD_ROWS = 50  # in which a transcript must name its folder

Progress = Callable[[int, int], None]


@dataclass
class MiningReport:
    """What was found. A failure counts once in a conversation, however often it was retried there."""

    conversations: int = 0
    failures: int = 0
    repeats: int = 0  # failures that an earlier conversation had too
    fixed: int = 0  # failures that a changed command then got past
    drafts: int = 0  # those that are new
    skipped: int = 0  # transcripts that could not be read

    def as_json(self) -> dict[str, int]:
        return asdict(self)

    def summary(self) -> str:
        lines = [
            f"Read {plural(self.conversations, 'conversation')}: {plural(self.failures, 'failure')}, "
            f"{plural(self.repeats, 'repeat')} of an earlier one, {self.fixed:,} fixed by a changed command.",
            f"{plural(self.drafts, 'new draft')}. Hooks show a draft's fix when its failure comes again, "
            "and `memloop review` offers those seen in two conversations."
            if self.drafts
            else "No new drafts.",
        ]
        if not self.conversations:
            lines = ["Found no transcript of a conversation that was started in this repo."]
        if self.skipped:
            lines.append(f"{plural(self.skipped, 'transcript')} could not be read; check the permissions.")
        return "\n".join(lines)


class _Transcript(NamedTuple):
    began: str
    path: str
    conversation: str
    folder: str
    size: int
    format: Format


def mine(workspace: Workspace, hosts: Sequence[str] = HOSTS, progress: Progress | None = None) -> MiningReport:
    """Keep the fixed failures of this repo's transcripts as drafts. Mining them again adds nothing.

    `progress` is told the bytes read and the bytes in all, once a megabyte.
    """
    if unknown := set(hosts) - set(HOSTS):
        raise InvalidInput(f"transcripts of {min(unknown)} cannot be mined; choose {' or '.join(HOSTS)}")
    miner = _Miner()
    # Oldest first, so that a repeat follows what it repeats, and a fork its original.
    transcripts = sorted(_ours(workspace, hosts, miner.report), key=lambda found: found[:2])
    done, total = 0, sum(transcript.size for transcript in transcripts)

    def advance(size: int) -> None:
        nonlocal done
        before, done = done, min(total, done + size)
        if progress and (done in (0, total) or done // 1_000_000 > before // 1_000_000):
            progress(done, total)

    advance(0)
    for transcript in transcripts:
        try:
            miner.read(transcript.conversation, transcript.format.events(_rows(transcript.path, advance)))
        except OSError:
            miner.report.skipped += 1
    if best := miner.best_drafts():
        miner.report.drafts = len(drafts.record(workspace, best))
    return miner.report


def _ours(workspace: Workspace, hosts: Sequence[str], report: MiningReport) -> Iterator[_Transcript]:
    """The transcripts of conversations that began in the workspace or in one of its other work trees."""
    roots = [workspace.root, *git.other_worktrees(workspace.root)]
    for host in dict.fromkeys(hosts):
        for path in filter(os.path.isfile, FORMATS[host].paths()):
            try:
                transcript = _head(path, FORMATS[host])
            except OSError:
                report.skipped += 1
                continue
            if transcript and any(_belongs(transcript.folder, root) for root in roots):
                yield transcript


def _head(path: str, format: Format) -> _Transcript | None:
    began = ""
    for row in map(decoded, itertools.islice(_rows(path), HEAD_ROWS)):
        began = began or text(row, "timestamp")
        conversation, folder = format.start(row)
        if os.path.isabs(folder) and "\0" not in folder:
            name = conversation or os.path.basename(path)
            return _Transcript(began, path, name, folder, os.path.getsize(path), format)
    return None


def _belongs(folder: str, root: str) -> bool:
    """Whether `folder` lies in `root`, and not in another repository there."""
    folder = os.path.realpath(folder)
    inside = os.path.normcase(folder + os.sep).startswith(os.path.normcase(os.path.join(root, "")))
    return inside and repository_root(folder) == repository_root(root)


def _rows(path: str, advance: Callable[[int], None] = lambda size: None) -> Iterator[bytes]:
    """The rows of a file, one in memory at a time. An overlong one comes in pieces that are no JSON."""
    with open(path, "rb") as file:
        while row := file.readline(MAX_ROW):
            advance(len(row))
            yield row


class _Miner:
    """Pairs failures with their fixes, one conversation after another."""

    def __init__(self) -> None:
        self.report = MiningReport()
        self._drafts: dict[str, list[drafts.Draft]] = {}
        self._calls: set[int] = set()
        self._signatures: set[str] = set()

    def read(self, conversation: str, events: Iterable[Event]) -> None:
        self.report.conversations += 1
        failed, fixed = _replay(conversation, filter(self._is_new, events))
        self.report.failures += len(failed)
        self.report.repeats += len(failed & self._signatures)
        self.report.fixed += len(fixed)
        self._signatures |= failed
        for signature, draft in fixed.items():
            self._drafts.setdefault(signature, []).append(draft)

    def best_drafts(self) -> list[drafts.Draft]:
        """Those that recurred most, then the latest: few enough to leave the hooks' own drafts their room."""
        groups = sorted(self._drafts.values(), key=len)[-drafts.MAX_DRAFTS // 2 :]
        return [draft for group in groups for draft in group]

    def _is_new(self, event: Event) -> bool:
        known = len(self._calls)
        self._calls.add(hash((event.call, event.command, event.output)))
        return len(self._calls) > known


def _replay(conversation: str, events: Iterable[Event]) -> tuple[set[str], dict[str, drafts.Draft]]:
    """Judge a conversation as the hooks would have. Returns its failures and their drafts, by signature."""
    failures: unfixed.Failures = {}
    failed: set[str] = set()
    fixed: dict[str, drafts.Draft] = {}
    for event in events:
        if event.tool == EDIT:
            unfixed.edited(failures)
            continue
        commands = event.commands()
        outcome = outcome_of(event, commands)
        if outcome != INTERRUPTED and (failure := unfixed.failure_in(event, commands, outcome)):
            failed.add(unfixed.remember(failures, failure))
        elif outcome == PASSED and (draft := unfixed.passed(failures, event, commands, conversation)):
            fixed.setdefault(draft.signature, draft)
    return failed, fixed

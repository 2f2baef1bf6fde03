"""A warm start: fixed failures and requests to remember, from this repo's past conversations, become drafts."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from memloop import clock, git, local
from memloop.capture import drafts, unfixed
from memloop.capture.transcript_formats import FORMATS
from memloop.capture.transcript_formats.base import UNKNOWN_FORMAT, Advance, Transcript, UnreadableTranscript
from memloop.errors import MemloopError
from memloop.hosts.events import EDIT, INTERRUPTED, PASSED, PROMPT, UNKNOWN, Event
from memloop.hosts.outcome import outcome_of
from memloop.text import inert, plural
from memloop.workspace import Workspace, repository_root

HOSTS = tuple(FORMATS)
MINED = "mined.json"  # by host, the day on which its transcripts were last mined
MAX_SAMPLED_FILES = 300  # files of each host that `unmined` looks into

_FEW_COMMANDS = 2  # that may all lack a result: they ran in the background, or the conversation was cut off
_FEW_ROWS = 20  # that may all be bookkeeping

Progress = Callable[[int, int], None]


@dataclass
class MiningReport:
    """What was found. A failure counts once in a conversation, however often it was retried there."""

    conversations: int = 0
    failures: int = 0
    repeats: int = 0  # failures that an earlier conversation had too
    fixed: int = 0  # failures that a changed command then got past
    drafts: int = 0  # those of failures that are new
    requests: int = 0  # new drafts of requests to remember
    unread: dict[str, list[str]] = field(default_factory=dict)  # the paths of transcripts, by what is wrong

    def skip(self, path: str, error: OSError | MemloopError) -> None:
        reason = error.strerror if isinstance(error, OSError) else None
        self.unread.setdefault(reason or str(error), []).append(path)

    def as_json(self) -> dict[str, int]:
        return {
            "conversations": self.conversations,
            "failures": self.failures,
            "repeats": self.repeats,
            "fixed": self.fixed,
            "drafts": self.drafts + self.requests,
            "skipped": sum(map(len, self.unread.values())),
        }

    def summary(self) -> str:
        lines = self._findings() if self.conversations else []
        for reason, paths in self.unread.items():
            lines.append(inert(f"{plural(len(paths), 'transcript')} not read, such as {paths[0]}: {reason}."))
        return "\n".join(lines) or "Found no transcript of a conversation that was started in this repo."

    def _findings(self) -> list[str]:
        lines = [
            f"Read {plural(self.conversations, 'conversation')}: {plural(self.failures, 'failure')}, "
            f"{plural(self.repeats, 'repeat')} of an earlier one, {self.fixed:,} fixed by a changed command."
        ]
        if self.drafts:
            lines.append(
                f"{plural(self.drafts, 'new draft')}. Hooks show a draft's fix when its failure comes again, "
                "and `memloop review` offers those seen in two conversations."
            )
        if self.requests:
            lines.append(f"{plural(self.requests, 'new request')} to remember something, for `memloop review`.")
        if not (self.drafts or self.requests):
            lines.append("No new drafts.")
        return lines


def mine(
    workspace: Workspace, hosts: Sequence[str] = HOSTS, progress: Progress = lambda done, total: None
) -> MiningReport:
    """Keep the fixed failures and the requests of this repo's transcripts as drafts. A second run adds nothing.

    `progress` is told the bytes read and the bytes in all.
    """
    miner, roots = _Miner(), _roots(workspace)
    by_host = {host: list(_begun_in(host, roots, miner.report)) for host in hosts}
    # Oldest first, so that a repeat follows what it repeats, and a fork its original.
    transcripts = sorted((one for found in by_host.values() for one in found), key=lambda one: (one.began, one.path))
    done, total = 0, sum(map(os.path.getsize, {transcript.path for transcript in transcripts}))

    def advance(size: int) -> None:
        nonlocal done
        done = min(total, done + size)
        progress(done, total)

    advance(0)
    for transcript in transcripts:
        try:
            miner.read(
                transcript.conversation or os.path.basename(transcript.path), _checked_events(transcript, advance)
            )
        except (OSError, MemloopError) as error:
            miner.report.skip(transcript.path, error)
    miner.report.drafts = len(drafts.record(workspace, miner.best_drafts()))
    miner.report.requests = len(drafts.record(workspace, miner.requests))
    if mined := {host: clock.today() for host, found in by_host.items() if found}:
        local.write(workspace, MINED, local.read_object(workspace, MINED) | mined)
    return miner.report


def unmined(workspace: Workspace) -> list[str]:
    """The hosts that have transcripts of this repo and were never mined here. Quick, and writes nothing.

    A host that was mined once is not named again, since hooks see its later conversations.
    """
    mined, roots = local.read_object(workspace, MINED), _roots(workspace)
    return [
        host for host in HOSTS if host not in mined and any(_begun_in(host, roots, MiningReport(), MAX_SAMPLED_FILES))
    ]


def _roots(workspace: Workspace) -> list[str]:
    return [workspace.root, *git.other_worktrees(workspace.root)]


def _begun_in(host: str, roots: list[str], report: MiningReport, most_files: int | None = None) -> Iterator[Transcript]:
    """The transcripts of conversations that began in one of `roots`."""
    for path in filter(os.path.isfile, FORMATS[host].paths(roots)[:most_files]):
        try:
            found = FORMATS[host].transcripts(path, roots) if os.path.getsize(path) else []
        except (OSError, MemloopError) as error:
            report.skip(path, error)
            continue
        folders = {one.folder for one in found if os.path.isabs(one.folder) and "\0" not in one.folder}
        ours = {folder for folder in folders if any(_belongs(folder, root) for root in roots)}
        yield from (one for one in found if one.folder in ours)


def _belongs(folder: str, root: str) -> bool:
    """Whether `folder` lies in `root`, and not in another repository there."""
    folder = os.path.realpath(folder)
    inside = os.path.normcase(folder + os.sep).startswith(os.path.normcase(os.path.join(root, "")))
    return inside and repository_root(folder) == repository_root(root)


def _checked_events(transcript: Transcript, advance: Advance) -> Iterator[Event]:
    """A transcript's events. Raises at the end if many rows gave no event, or many commands no outcome."""
    counts = Counter[str]()

    def count_row(size: int) -> None:
        counts["rows"] += 1
        advance(size)

    for event in transcript.events(count_row):
        counts["events"] += 1
        if event.shell:
            counts["open" if event.outcome == UNKNOWN else "ended"] += 1
        if not (transcript.subagent and event.moment == PROMPT):
            yield event
    if (counts["rows"] > _FEW_ROWS and not counts["events"]) or (
        counts["open"] > _FEW_COMMANDS and not counts["ended"]
    ):
        raise UnreadableTranscript(UNKNOWN_FORMAT)


class _Miner:
    """Pairs failures with their fixes and collects requests, one conversation after another."""

    def __init__(self) -> None:
        self.report = MiningReport()
        self.requests: list[drafts.RequestDraft] = []
        self._conversations: set[str] = set()
        self._drafts: dict[str, list[drafts.Draft]] = {}
        self._calls: set[int] = set()
        self._signatures: set[str] = set()

    def read(self, conversation: str, events: Iterable[Event]) -> None:
        failed, fixed = _replay(conversation, self._new_calls(conversation, events))
        self._conversations.add(conversation)  # a host that changes its format may keep both files
        self.report.conversations = len(self._conversations)
        self.report.failures += len(failed)
        self.report.repeats += len(failed & self._signatures)
        self.report.fixed += len(fixed)
        self._signatures |= failed
        for signature, draft in fixed.items():
            self._drafts.setdefault(signature, []).append(draft)

    def _new_calls(self, conversation: str, events: Iterable[Event]) -> Iterator[Event]:
        """The tool calls among `events`, but for those that a fork copied. Requests in prompts are kept on the way."""
        for event in events:
            if (mark := hash((event.call, event.prompt, event.command, event.output))) in self._calls:
                continue
            self._calls.add(mark)
            if event.moment != PROMPT:
                yield event
            elif request := drafts.draft_of(event.prompt, conversation):
                self.requests.append(request)

    def best_drafts(self) -> list[drafts.Draft]:
        """Those that recurred most, then the latest: few enough to leave the hooks' own drafts their room."""
        groups = sorted(self._drafts.values(), key=len)[-drafts.MAX_DRAFTS // 2 :]
        return [draft for group in groups for draft in group]


def _replay(conversation: str, events: Iterable[Event]) -> tuple[set[str], dict[str, drafts.Draft]]:
    """Judge a conversation as the hooks would have. Returns its failures and their drafts, by signature."""
    failures: unfixed.Failures = {}
    failed: set[str] = set()
    fixed: dict[str, drafts.Draft] = {}
    for event in events:
        if event.tool == EDIT:
            if event.outcome == PASSED:
                unfixed.edited(failures)
            continue
        commands = event.commands()
        outcome = outcome_of(event, commands)
        if outcome != INTERRUPTED and (failure := unfixed.failure_in(event, commands, outcome)):
            failed.add(unfixed.remember(failures, failure))
        elif outcome == PASSED and (draft := unfixed.passed(failures, event, commands, conversation)):
            fixed.setdefault(draft.signature, draft)
    return failed, fixed

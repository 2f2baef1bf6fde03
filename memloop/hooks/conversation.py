"""What the hooks remember of one conversation. Each runs in a process of its own, so this is a file."""

from __future__ import annotations

import json
import os
import time
from zlib import crc32

from memloop import files, local

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NotRequired, TypedDict

    from memloop.capture.unfixed import Failures
    from memloop.ledger.entry import Entry
    from memloop.workspace import Workspace

    class Remedy(TypedDict):
        """How to know that a lesson which was shown is being followed."""

        program: str
        job: str  # empty for any
        words: list[str]  # that the command must have

    class StoppedCall(TypedDict):
        """A call that was stopped, and whose retry may go through."""

        keys: list[str]  # of the entries that let the retry through
        breaches: list[str]  # the names of those that it was stopped for
        directory: str
        held: bool  # until the user has spoken
        released: NotRequired[tuple[float, str]]  # when they did, and the `digest` of their words
        telling: bool  # whether a retry that passes would show that the stop was wrong

    class Committing(TypedDict):
        """A line that was about to commit, which may yet change files before it does."""

        root: str
        latest: str  # the last commit that had been made there
        keys: list[str]  # of the entries that hold there
        foreseen: list[str]  # the names of the breaches that showed beforehand


FOLDER = "conversations"
MAX_CONVERSATIONS = 200
WAIT = 0.6  # seconds
_ECHO = 5  # seconds within which the same words are one prompt, delivered twice

# Marks that last only as long as the model's context.
SHOWN, HINTED, GUESSED = "shown", "hinted", "guessed"  # with a prompt or a file; with its failure; with a like one
BRIEFED = "briefed"  # without a key: the brief was given
# Marks that last for the conversation.
STOPPED, FAILED, COUNTED, FOLLOWED, ASKED = "stopped", "failed", "counted", "followed", "asked"
WAIVED = "waived"  # a breach in the files, whose edit or commit went through on its retry

BRIEF_DUE = "brief-due"  # the conversation has started, so any event brings the brief until one has

_LIMITS = {"marks": 1500, "given": 300, "remedies": 50, "stops": 100, "failures": 5, "jobs": 20}
_LIMITS |= {"cured": 1000, "held": 3, "delegated": 1, "committing": 5}


def digest(text: str) -> str:
    """Stands for a text that need only be recognised again, so that it need not be stored."""
    return f"{crc32(text.encode('utf-8', 'replace')):08x}"


def wording_of(entry: Entry) -> str:
    return digest(f"{entry.what}\n{entry.action}")


def settings_of(cured: dict[str, list[str]]) -> list[str]:
    """The settings of several cures, each once."""
    return list(dict.fromkeys(setting for cure in cured.values() for setting in cure))


class Conversation:
    """The state, as last saved. `with` locks it, reads it again, and saves it if all went well.

    Nothing is said to the agent before it is saved: a stop that was not remembered would stop the retry too.
    """

    marks: dict[str, int]
    given: dict[str, str]  # the key of each entry that the model was told -> the `wording_of` it then
    cured: dict[str, list[str]]  # the key of each entry whose cure the shell has -> that cure
    remedies: dict[str, list[Remedy]]  # by the key of the entry that was shown
    stops: dict[str, StoppedCall]  # by the `digest` of the call's identity
    committing: dict[str, Committing]  # likewise
    jobs: dict[str, str]  # a command in the background, redacted, by the host's name for it
    held: dict[str, int]  # context that the host would have dropped, for the next event that takes some
    delegated: dict[str, int]  # the name of the subagent that is running, where its events do not tell
    failures: Failures  # those that no entry knew

    def __init__(self, workspace: Workspace, name: str) -> None:
        self.workspace, self.name = workspace, name
        self._lock = files.Lock(workspace.local("conversations.lock"), WAIT)
        self._file = f"{FOLDER}/{digest(name)}{digest(name[::-1])}.json"
        self._load()

    def _load(self) -> None:
        stored = local.read_object(self.workspace, self._file)
        for name in _LIMITS:
            setattr(self, name, stored[name] if isinstance(stored.get(name), dict) else {})
        self._saved = json.dumps(stored) if stored else ""

    def __enter__(self) -> Conversation:
        self._lock.__enter__()
        try:
            self._load()
        except BaseException:
            self._lock.__exit__()
            raise
        return self

    def __exit__(self, error: object, *details: object) -> None:
        try:
            if error is None:
                self._save()
        finally:
            self._lock.__exit__()

    def _save(self) -> None:
        latest = {name: dict(list(vars(self)[name].items())[-limit:]) for name, limit in _LIMITS.items()}
        if json.dumps(latest) != self._saved:
            local.write(self.workspace, self._file, latest)
        if not self._saved:
            _prune(self.workspace.local(FOLDER))

    def has(self, mark: str, key: str) -> bool:
        return f"{mark} {key}" in self.marks

    def once(self, mark: str, key: str) -> bool:
        """Set a mark, and say whether it is new."""
        new = not self.has(mark, key)
        self.marks[f"{mark} {key}"] = 1
        return new

    def give(self, mark: str, entry: Entry) -> bool:
        """Like `once`, for an entry that the model is told: it will also be told when that changes."""
        self.given.setdefault(entry.key, wording_of(entry))
        return self.once(mark, entry.key)

    def is_cured(self, entry: Entry) -> bool:
        """Whether the shell's settings take an entry's place."""
        return entry.key in self.cured and entry.ends_with_cure

    def forget_context(self) -> None:
        """The host compacted the model's context, so what was shown may be shown again."""
        self.marks = {mark: 1 for mark in self.marks if not mark.startswith((SHOWN, HINTED, GUESSED, BRIEFED))}
        self.once(BRIEF_DUE, "")

    def hear_user(self, words: str) -> bool:
        """The user has spoken, so the calls that waited for that may be retried, until the user speaks again.

        Returns whether any call is now released.
        """
        if any(call["held"] or "released" in call for call in self.stops.values()):
            with self:
                for name, call in list(self.stops.items()):
                    if call["held"]:
                        call["held"], call["released"] = False, (time.time(), digest(words))
                    elif (then := call.get("released")) and (time.time() - then[0] > _ECHO or then[1] != digest(words)):
                        del self.stops[name]
        return any("released" in call for call in self.stops.values())

    def note_change(self) -> None:
        """Something was changed, which may be why a retry now passes."""
        if any(call["telling"] for call in self.stops.values()):
            with self:
                for call in self.stops.values():
                    call["telling"] = False

    def watching(self, programs: set[str]) -> list[str]:
        """The keys of the entries that a command of these programs may follow."""
        return [key for key, remedies in self.remedies.items() if any(one["program"] in programs for one in remedies)]


def _prune(folder: str) -> None:
    """Past the limit, keep the later half, so that few hooks pay for it."""
    if len(names := os.listdir(folder)) > MAX_CONVERSATIONS:
        paths = sorted((os.path.join(folder, name) for name in names), key=lambda path: os.lstat(path).st_mtime)
        for path in paths[: -MAX_CONVERSATIONS // 2]:
            files.remove(path)

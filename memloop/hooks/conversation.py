"""What the hooks remember of one conversation. Each runs in a process of its own, so this is a file."""

from __future__ import annotations

import json
import os
import time
from zlib import crc32

from memloop import files, local

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from memloop.capture.unfixed import Failures
    from memloop.match.commands.shell import Command
    from memloop.match.commands.traps import Ran
    from memloop.workspace import Workspace

    class Watch(TypedDict):
        """A lesson that was shown: when, and the programs whose next run may follow it."""

        since: float
        programs: list[str]


FOLDER = "conversations"
MAX_CONVERSATIONS = 200
WAIT = 0.6  # seconds

# Marks that last only as long as the model's context.
SHOWN, HINTED = "shown", "hinted"
# Marks that last for the conversation.
STOPPED, FAILED, COUNTED, FOLLOWED, ASKED = "stopped", "failed", "counted", "followed", "asked"

_LIMITS = {"marks": 1500, "ran": 200, "watched": 50, "stops": 20, "failures": 5}

_VERSION_SIGNS = str.maketrans("=<>~@[", "      ")


def digest(text: str) -> str:
    """Stands for a text that need only be recognised again, so that it need not be stored."""
    return f"{crc32(text.encode('utf-8', 'replace')):08x}"


class Conversation:
    """The state, as last saved. `with` locks it, reads it again, and saves it if all went well.

    Nothing is said to the agent before it is saved: a stop that was not remembered would stop the retry too.
    """

    marks: dict[str, int]
    ran: dict[str, float]  # a job that passed -> when
    watched: dict[str, Watch]  # by the entry's key
    stops: dict[str, list[str]]  # a line that was stopped -> the keys of the entries that stopped it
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

    def forget_context(self) -> None:
        """The host compacted the model's context, so what was shown may be shown again."""
        self.marks = {mark: 1 for mark in self.marks if not mark.startswith((SHOWN, HINTED))}

    def watch(self, key: str, programs: list[str]) -> None:
        """Look out for commands of these programs, which may follow the lesson that was just shown."""
        if programs:
            self.watched.setdefault(key, {"since": time.time(), "programs": programs})

    def watching(self, commands: list[Command]) -> list[str]:
        """The keys of the lessons that these commands may bear on."""
        programs = {command.program for command in commands}
        return [key for key, watch in self.watched.items() if programs.intersection(watch["programs"])]

    def passed(self, commands: list[Command]) -> None:
        for job in _jobs(commands):
            self.ran.pop(job, None)
            self.ran[job] = time.time()

    def steps_taken(self, earlier: list[Command], since: float = 0) -> Ran:
        """Says of a step whether it comes `earlier` in the line, or has passed in this conversation."""
        jobs = _jobs(earlier)
        return lambda step: _job(step) in jobs or self.ran.get(_job(step), 0) > since


def _job(step: Command, argument: str | None = None) -> str:
    """A step is known by its last argument too, less any version: `pip install a` is not `pip install b`."""
    name = "".join(step.arguments[-1:]) if argument is None else argument
    name = name.lower().removeprefix("./").translate(_VERSION_SIGNS).strip().partition(" ")[0]
    return digest(f"{step.program} {step.subcommand} {name}")


def _jobs(commands: list[Command]) -> set[str]:
    """Every step that these commands count as."""
    return {_job(command, argument) for command in commands for argument in ("", *command.arguments[-8:])}


def _prune(folder: str) -> None:
    """Past the limit, keep the later half, so that few hooks pay for it."""
    if len(names := os.listdir(folder)) > MAX_CONVERSATIONS:
        paths = sorted((os.path.join(folder, name) for name in names), key=lambda path: os.lstat(path).st_mtime)
        for path in paths[: -MAX_CONVERSATIONS // 2]:
            files.remove(path)

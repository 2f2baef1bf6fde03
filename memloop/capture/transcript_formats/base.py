"""What the readers of transcripts share."""

import glob
import itertools
import os
import shlex
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import NamedTuple

from memloop.errors import MemloopError
from memloop.hosts import host_named
from memloop.hosts.base import Payload, decoded, items, shortened, text
from memloop.hosts.events import AFTER, EDIT, INTERRUPTED, PROMPT, SHELL, Event

MAX_ROW = 16_000_000  # bytes; longer rows hold images or whole files
HEAD_ROWS = 50  # in which a transcript must name its folder
UNKNOWN_FORMAT = "the format is not one that this version of memloop knows"

Advance = Callable[[int], None]  # is told the size of each row that was read


class UnreadableTranscript(MemloopError):
    """Its message says why, and is the same for every transcript with that fault."""


class Transcript(NamedTuple):
    """One conversation. `events` yields what the person typed, and the edits and shell commands.

    A command whose result is missing or not understood has the outcome UNKNOWN, and one that was denied INTERRUPTED.
    """

    began: str  # in ISO 8601
    path: str
    conversation: str
    folder: str
    events: Callable[[Advance], Iterator[Event]]
    subagent: bool = False  # whose prompts no person typed


class Format(NamedTuple):
    """A host's transcripts. Both functions get the repo's work trees as a hint, and find other repos' too."""

    paths: Callable[[list[str]], list[str]]  # the likeliest first
    transcripts: Callable[[str, list[str]], list[Transcript]]  # those in one file, from its first rows


def paths_in(home: str, *patterns: str) -> list[str]:
    """The files in `home` that match, in reverse order of their names, which puts the latest date first."""
    home = glob.escape(os.path.expanduser(home))
    found = (path for pattern in patterns for path in glob.glob(os.path.join(home, pattern), recursive=True))
    return sorted(map(os.path.normpath, found), reverse=True)


def rows(path: str, advance: Advance = lambda size: None) -> Iterator[bytes]:
    """The rows of a file, one in memory at a time. An overlong one comes in pieces that are no JSON."""
    damage: tuple[type[Exception], ...] = ()
    opener = open
    if path.endswith(".zst"):
        try:
            zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
        except ImportError:
            raise UnreadableTranscript("compressed; install the package backports.zstd beside memloop") from None
        opener, damage = zstd.open, (zstd.ZstdError, EOFError)
    try:
        with opener(path, "rb") as file:
            while row := file.readline(MAX_ROW):
                advance(len(row))
                yield row
    except damage:
        raise UnreadableTranscript("the compressed file is damaged") from None


def head(path: str) -> Iterator[object]:
    """The first rows of a file, decoded."""
    return map(decoded, itertools.islice(rows(path), HEAD_ROWS))


def joined(content: object) -> str:
    """The text of a message, which is a string or a list of parts."""
    return text(content) or "\n".join(filter(None, (text(part, "text") for part in items(content))))


def prompt_event(host: str, prompt: str, stamp: str) -> Event:
    """What the person typed. `stamp` is its id or time, which a forked conversation copies."""
    event = Event(host, "UserPromptSubmit", PROMPT)
    event.prompt, event.call = shortened(prompt), stamp
    return event


def shell_event(host: str, command: str, call: str) -> Event:
    """A command whose outcome is still unknown."""
    event = Event(host, "PostToolUse", AFTER)
    event.tool, event.command, event.call = SHELL, shortened(command), call
    return event


def call_event(host: str, payload: Payload, call: str, *, is_error: bool, name: str = "PostToolUse") -> Iterator[Event]:
    """The event that a host would have sent after a call, if that is a command or an edit."""
    if (event := host_named(host).read(name, payload)) and event.tool in (SHELL, EDIT):
        event.call = call
        if is_error and event.exit_code is None:  # It was denied.
            event.outcome = INTERRUPTED
        yield event


def run_in(workdir: str, folder: str, command: str) -> str:
    """A command that a tool ran in `workdir`, as it would be typed in `folder`."""
    below = os.path.normpath(os.path.join(folder, workdir)).removeprefix(os.path.join(os.path.normpath(folder), ""))
    if os.path.isabs(below):  # the folder itself, or a place outside it
        return command
    return f"cd {shlex.quote(below.replace(os.sep, '/'))} && {command}"

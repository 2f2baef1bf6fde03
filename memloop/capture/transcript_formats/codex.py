"""Codex: recent versions record each finished command. Of older ones there is only what the model saw."""

import re
import shlex
from collections.abc import Iterable, Iterator

from memloop.capture.transcript_formats import base
from memloop.hosts import host_named
from memloop.hosts.base import decoded, field, items, shortened, text
from memloop.hosts.events import EDIT, INTERRUPTED, PASSED, Event

_SHELLS = ("exec_command", "shell_command", "shell", "container.exec")
_MARKS = re.compile(rb'"(?:call_id|CommandExecution|FileChange|UserMessage|user_message)"')  # of the rows to decode
_EXITED = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)", re.MULTILINE)
_RUNNING = re.compile(r"^Process running with session ID (\d+)", re.MULTILINE)
_NEVER_RAN = re.compile(r"rejected|aborted|blocked|failed", re.IGNORECASE)


def paths(roots: list[str]) -> list[str]:
    names = ("sessions/**/rollout-*.jsonl", "archived_sessions/*.jsonl")
    return base.paths_in(host_named("codex").user_folder(), *names, *(f"{name}.zst" for name in names))


def transcripts(path: str, roots: list[str]) -> list[base.Transcript]:
    start = next((row for row in base.head(path) if text(row, "payload", "cwd")), None)
    if start is None:
        raise base.UnreadableTranscript(base.UNKNOWN_FORMAT)
    folder, subagent = text(start, "payload", "cwd"), bool(field(start, "payload", "source", "subagent"))

    def events(advance: base.Advance) -> Iterator[Event]:
        return _Rollout(folder).events(base.rows(path, advance))

    return [base.Transcript(text(start, "timestamp"), path, text(start, "payload", "id"), folder, events, subagent)]


class _Rollout:
    """Yields each command once, from whichever row first tells how it ended."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._open: dict[str, Event] = {}  # commands without a result, by call
        self._ended: set[str] = set()
        self._sessions: dict[str, str] = {}  # the call that started each command that outlived its wait
        self._polls: dict[str, str] = {}  # that call, by the later call that asks for more of its output

    def events(self, rows: Iterable[bytes]) -> Iterator[Event]:
        for row in map(decoded, filter(_MARKS.search, rows)):
            if event := self._read(field(row, "payload")):
                event.call += text(row, "timestamp")
                yield event
        yield from self._open.values()

    def _read(self, payload: object) -> Event | None:
        record = field(payload, "item") if text(payload, "type") == "item_completed" else payload
        kind, call = text(record, "type"), text(record, "call_id") or text(record, "id")
        if kind in ("user_message", "UserMessage"):
            prompt = text(record, "message") or base.joined(field(record, "content"))
            # Its editor extension puts the open files first.
            return base.prompt_event("codex", prompt.rpartition("## My request for Codex:\n")[2], "")
        if kind == "FileChange" and text(record, "status") == "completed":
            return self._end(call, _edit(call))
        if kind in ("CommandExecution", "exec_command_end"):
            return self._end(call, self._finished(call, record))
        if kind in ("function_call", "custom_tool_call"):
            self._called(call, record)
        elif kind in ("function_call_output", "custom_tool_call_output"):
            return self._answered(self._polls.pop(call, call), base.joined(field(record, "output")))
        return None

    def _finished(self, call: str, record: object) -> Event:
        event = self._open.get(call) or self._command(call, field(record, "command"), _path(text(record, "cwd")))
        event.output = shortened(text(record, "aggregated_output"))
        if text(record, "status") == "declined":
            event.outcome = INTERRUPTED
        else:
            event.set_exit_code(field(record, "exit_code"))
        return event

    def _called(self, call: str, record: object) -> None:
        name, arguments = text(record, "name"), decoded(text(record, "arguments"))
        command = field(arguments, "cmd") or field(arguments, "command")
        if name == "apply_patch" or (name in _SHELLS and _line(command).startswith("apply_patch")):
            self._open[call] = _edit(call)
        elif name in _SHELLS:
            self._open[call] = self._command(call, command, text(arguments, "workdir"))
        elif name == "write_stdin":
            self._polls[call] = self._sessions.get(str(field(arguments, "session_id")), "")
        elif name == "exec" and "exec_command" in text(record, "input"):
            # A script, whose commands only recent versions record. It stays open, so that their lack is noticed.
            self._open[f"script {call}"] = base.shell_event("codex", "", call)

    def _answered(self, call: str, answer: str) -> Event | None:
        event = self._open.get(call)
        if event is None:
            return None
        if event.tool == EDIT:
            del self._open[call]
            return self._end(call, event) if "Success." in answer else None
        if isinstance(result := decoded(answer), dict):
            event.output = shortened(text(result, "output"))
            event.set_exit_code(field(result, "metadata", "exit_code"))
            return self._end(call, event)
        header, has_output, output = answer.partition("\nOutput:")
        event.output = shortened(event.output + output.removeprefix("\n"))
        if running := _RUNNING.search(header):
            self._sessions[running[1]] = call
            return None
        if exited := _EXITED.search(header):
            event.set_exit_code(exited[1])
        elif not has_output and _NEVER_RAN.search(header):
            event.outcome = INTERRUPTED
        return self._end(call, event)

    def _command(self, call: str, command: object, workdir: str) -> Event:
        return base.shell_event("codex", base.run_in(workdir, self._folder, _line(command)), call)

    def _end(self, call: str, event: Event) -> Event | None:
        """`event`, unless an earlier row has ended its call."""
        self._open.pop(call, None)
        if call in self._ended:
            return None
        self._ended.add(call)
        return event


def _edit(call: str) -> Event:
    event = base.shell_event("codex", "", call)
    event.tool, event.outcome = EDIT, PASSED
    return event


def _line(command: object) -> str:
    """The line that a shell was given, or else the words as one."""
    words = [text(word) for word in items(command)]
    if len(words) > 2 and words[-2] in ("-lc", "-c", "-Command", "/c"):
        return words[-1]
    return text(command) or shlex.join(words)


def _path(place: str) -> str:
    """A path, which recent versions write as a URL."""
    from urllib.request import url2pathname

    return url2pathname(place.removeprefix("file://")) if place.startswith("file://") else place

"""Copilot CLI: a log of events, in which the start of a tool call has its arguments and the end its result."""

import os
import re
from collections.abc import Iterable, Iterator

from memloop import files
from memloop.capture.transcript_formats import base
from memloop.hosts import host_named
from memloop.hosts.base import Payload, decoded, field, text
from memloop.hosts.events import SHELL, Event


def paths(roots: list[str]) -> list[str]:
    return base.paths_in(host_named("copilot").user_folder(), "session-state/*/events.jsonl")


def transcripts(path: str, roots: list[str]) -> list[base.Transcript]:
    for row in base.head(path):
        if text(row, "type") == "session.start" and (folder := text(row, "data", "context", "cwd") or _folder(path)):
            began, name = text(row, "timestamp"), text(row, "data", "sessionId")
            return [base.Transcript(began, path, name, folder, lambda advance: _events(base.rows(path, advance)))]
    raise base.UnreadableTranscript(base.UNKNOWN_FORMAT)


def _folder(path: str) -> str:
    """Where a conversation began, for a log that does not say so itself."""
    settings = files.read_text(os.path.join(os.path.dirname(path), "workspace.yaml"))
    found = re.search(r"^cwd: (.+)", settings, re.MULTILINE)
    return found[1].strip().strip("'\"") if found else ""


def _events(rows: Iterable[bytes]) -> Iterator[Event]:
    calls: dict[str, object] = {}
    background: dict[str, str] = {}  # commands that a later call may read the end of, by their shell
    for row in (decoded(row) for row in rows if b'"tool.execution_' in row or b'"user.message"' in row):
        kind, data = text(row, "type"), field(row, "data")
        # A message with a source is the host's or a skill's, and one with an agent is a subagent's task.
        if kind == "user.message" and text(data, "source") in ("", "user") and not field(row, "agentId"):
            yield base.prompt_event("copilot", text(data, "content"), text(row, "id"))
        elif kind == "tool.execution_start":
            calls[text(data, "toolCallId")] = data
        elif kind == "tool.execution_complete":
            payload = _payload(calls.pop(text(data, "toolCallId"), None), data)
            for event in base.call_event("copilot", payload, text(row, "id"), is_error=field(data, "success") is False):
                event.set_exit_code(field(data, "shellExecution", "exitCode"))
                if event.job:
                    event.command = background[event.job] = event.command or background.get(event.job, "")
                yield event
    for name, call in calls.items():
        if host_named("copilot").tool_kind(text(call, "toolName")) == SHELL:
            yield base.shell_event("copilot", text(call, "arguments", "command"), name)


def _payload(call: object, end: object) -> Payload:
    """What the host would have sent after a call."""
    output = text(end, "result", "detailedContent") or text(end, "result", "content")
    result = {"resultType": "success", "textResultForLlm": output}
    return {"tool_name": text(call, "toolName"), "tool_input": field(call, "arguments"), "toolResult": result}

"""Where Claude Code and Codex keep their transcripts, and the events that hooks would have seen in them."""

from __future__ import annotations

import glob
import json
import os
import shlex
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from memloop.hosts import host_named
from memloop.hosts.base import field, shortened, text
from memloop.hosts.events import AFTER, EDIT, PASSED, SHELL, Event


class Start(NamedTuple):
    """What the first rows of a transcript say."""

    conversation: str
    folder: str


class Format(NamedTuple):
    paths: Callable[[], list[str]]
    start: Callable[[object], Start]
    events: Callable[[Iterable[bytes]], Iterator[Event]]  # of the commands and edits that ran


def decoded(row: bytes) -> object:
    """A row's JSON; None for one that is damaged or still being written."""
    try:
        return json.loads(row.decode("utf-8", "replace"))
    except (ValueError, RecursionError):
        return None


def _paths(variable: str, default: str, *patterns: str) -> list[str]:
    home = glob.escape(os.environ.get(variable) or os.path.expanduser(default))
    return [path for pattern in patterns for path in glob.glob(os.path.join(home, pattern), recursive=True)]


def _claude_start(row: object) -> Start:
    return Start(text(row, "sessionId") + text(row, "agentId"), text(row, "cwd"))


def _claude_events(rows: Iterable[bytes]) -> Iterator[Event]:
    """Join each tool call to its result, which comes in a later row."""
    calls: dict[str, object] = {}
    for row in (decoded(row) for row in rows if b'"tool_use' in row):
        blocks = field(row, "message", "content")
        for block in blocks if isinstance(blocks, list) else ():
            if text(block, "type") == "tool_use":
                calls[text(block, "id")] = block
            elif (call := calls.pop(text(block, "tool_use_id"), None)) and (event := _claude_event(call, block, row)):
                yield event


def _claude_event(call: object, result: object, row: object) -> Event | None:
    """The event that the host would have sent for a call."""
    content, response = field(result, "content"), field(row, "toolUseResult")
    output = "\n".join(text(part, "text") for part in content) if isinstance(content, list) else text(content)
    response = (response if isinstance(response, dict) else {}) | {"stdout": output, "stderr": ""}
    payload = {"tool_name": text(call, "name"), "tool_input": field(call, "input"), "cwd": text(row, "cwd")}
    name = "PostToolUseFailure" if field(result, "is_error") else "PostToolUse"
    event = host_named("claude").read(name, payload | {"error": output, "tool_response": response})
    # A call that was denied is an error too, but has no exit code.
    if event is None or event.tool not in (SHELL, EDIT) or (field(result, "is_error") and event.exit_code is None):
        return None
    event.call = text(call, "id") + text(row, "timestamp")
    return event


def _codex_start(row: object) -> Start:
    return Start(text(row, "payload", "id"), text(row, "payload", "cwd"))


def _codex_events(rows: Iterable[bytes]) -> Iterator[Event]:
    for row in (decoded(row) for row in rows if b'"CommandExecution"' in row or b'"FileChange"' in row):
        item = field(row, "payload", "item") if text(row, "payload", "type") == "item_completed" else None
        event = Event("codex", "PostToolUse", AFTER)
        event.call = text(item, "id") + text(row, "timestamp")
        if text(item, "type") == "FileChange" and text(item, "status") == "completed":
            event.tool, event.outcome = EDIT, PASSED
            yield event
        elif isinstance(words := field(item, "command"), list) and text(item, "status") != "declined":
            event.tool, event.command = SHELL, shortened(_line([*map(text, words)]))
            event.output = shortened(text(item, "aggregated_output"))
            event.set_exit_code(field(item, "exit_code"))
            yield event


def _line(words: list[str]) -> str:
    """The line that a shell was given, or else the words as one."""
    return words[-1] if len(words) > 2 and words[-2] in ("-lc", "-c", "-Command", "/c") else shlex.join(words)


FORMATS = {
    "claude": Format(
        lambda: _paths("CLAUDE_CONFIG_DIR", "~/.claude", "projects/*/*.jsonl", "projects/*/*/subagents/*.jsonl"),
        _claude_start,
        _claude_events,
    ),
    "codex": Format(
        lambda: _paths("CODEX_HOME", "~/.codex", "sessions/**/rollout-*.jsonl", "archived_sessions/*.jsonl"),
        _codex_start,
        _codex_events,
    ),
}

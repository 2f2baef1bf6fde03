"""Claude Code: one file a conversation or subagent, in which a tool's result follows its call."""

import os
import re
from collections.abc import Iterable, Iterator

from memloop.capture.transcript_formats import base
from memloop.hosts import host_named
from memloop.hosts.base import field, text
from memloop.hosts.events import EDIT, INTERRUPTED, SHELL, Event

_NOT_TYPED = ("isMeta", "isSidechain", "isCompactSummary")


def paths(roots: list[str]) -> list[str]:
    home = os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"
    found = base.paths_in(home, "projects/*/*.jsonl", "projects/*/*/subagents/**/agent-*.jsonl")
    spellings = [re.sub(r"[^A-Za-z0-9]", "-", root) for root in roots]  # as it names a project's folder
    return sorted(found, key=lambda path: not any(spelling in path for spelling in spellings))


def transcripts(path: str, roots: list[str]) -> list[base.Transcript]:
    began, only_bookkeeping = "", True
    for row in base.head(path):
        began = began or text(row, "timestamp")
        if folder := text(row, "cwd"):
            name = text(row, "sessionId") + text(row, "agentId")
            return [base.Transcript(began, path, name, folder, lambda advance: _events(base.rows(path, advance)))]
        if not text(row, "type") or field(row, "message"):
            only_bookkeeping = False
    if only_bookkeeping:  # as in a conversation that was closed before its first prompt
        return []
    raise base.UnreadableTranscript(base.UNKNOWN_FORMAT)


def _events(rows: Iterable[bytes]) -> Iterator[Event]:
    calls: dict[str, object] = {}
    for row in (base.decoded(row) for row in rows if b'"tool_use' in row or b'"user"' in row):
        content = field(row, "message", "content")
        typed = text(row, "type") == "user" and not any(field(row, mark) for mark in _NOT_TYPED)
        for part in [content, *base.items(content)] if typed else []:
            if prompt := text(part) or text(part, "text"):
                yield base.prompt_event("claude", prompt, text(row, "timestamp"))
        for block in base.items(content):
            if text(block, "type") == "tool_use":
                calls[text(block, "id")] = block
            elif (call := calls.pop(text(block, "tool_use_id"), None)) and (event := _event(call, block, row)):
                yield event
    for name, call in calls.items():
        if host_named("claude").tool_kind(text(call, "name")) == SHELL:
            yield base.shell_event("claude", text(call, "input", "command"), name)


def _event(call: object, result: object, row: object) -> Event | None:
    """The event that the host would have sent for a call."""
    output, response = base.joined(field(result, "content")), field(row, "toolUseResult")
    response = (response if isinstance(response, dict) else {}) | {"stdout": output, "stderr": ""}
    payload = {"tool_name": text(call, "name"), "tool_input": field(call, "input"), "cwd": text(row, "cwd")}
    name = "PostToolUseFailure" if field(result, "is_error") else "PostToolUse"
    event = host_named("claude").read(name, payload | {"error": output, "tool_response": response})
    if event is None or event.tool not in (SHELL, EDIT):
        return None
    # A call that was denied is an error too, but has no exit code.
    if field(result, "is_error") and event.exit_code is None:
        event.outcome = INTERRUPTED
    event.call = text(call, "id") + text(row, "timestamp")
    return event

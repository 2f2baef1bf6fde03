"""Claude Code: one file a conversation or subagent, in which a tool's result follows its call."""

import re
from collections.abc import Iterable, Iterator

from memloop.capture.transcript_formats import base
from memloop.hosts import host_named
from memloop.hosts.base import decoded, field, items, text
from memloop.hosts.events import SHELL, Event

_NOT_TYPED = ("isMeta", "isSidechain", "isCompactSummary")


def paths(roots: list[str]) -> list[str]:
    home = host_named("claude").user_folder()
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
    for row in (decoded(row) for row in rows if b'"tool_use' in row or b'"user"' in row):
        content = field(row, "message", "content")
        typed = text(row, "type") == "user" and not any(field(row, mark) for mark in _NOT_TYPED)
        for part in [content, *items(content)] if typed else []:
            if prompt := text(part) or text(part, "text"):
                yield base.prompt_event("claude", prompt, text(row, "timestamp"))
        for block in items(content):
            if text(block, "type") == "tool_use":
                calls[text(block, "id")] = block
            elif call := calls.pop(text(block, "tool_use_id"), None):
                yield from _ended(call, block, row)
    for name, call in calls.items():
        if host_named("claude").tool_kind(text(call, "name")) == SHELL:
            yield base.shell_event("claude", text(call, "input", "command"), name)


def _ended(call: object, result: object, row: object) -> Iterator[Event]:
    output, response = base.joined(field(result, "content")), field(row, "toolUseResult")
    response = (response if isinstance(response, dict) else {}) | {"stdout": output, "stderr": ""}
    payload = {"tool_name": text(call, "name"), "tool_input": field(call, "input"), "tool_response": response}
    stamp, is_error = text(call, "id") + text(row, "timestamp"), bool(field(result, "is_error"))
    name = "PostToolUseFailure" if is_error else "PostToolUse"
    return base.call_event("claude", payload | {"error": output}, stamp, is_error=is_error, name=name)

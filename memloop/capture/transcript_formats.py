"""Where Claude Code and Codex keep their transcripts, and the commands and edits in them, row by row."""

from __future__ import annotations

import glob
import json
import os
import shlex
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from memloop.hosts.base import both_ends, field, text

_CLAUDE_SHELLS = ("Bash", "PowerShell")
_CLAUDE_EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit")


class Start(NamedTuple):
    """What the first rows of a transcript say."""

    conversation: str
    folder: str


class Step(NamedTuple):
    """A shell command that ran to its end or, with no command, an edit."""

    call: str  # its id and time, which a forked conversation copies
    command: str = ""
    exit_code: int = 0
    output: str = ""


class Format(NamedTuple):
    paths: Callable[[], list[str]]
    start: Callable[[object], Start]
    steps: Callable[[Iterable[bytes]], Iterator[Step]]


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


def _claude_steps(rows: Iterable[bytes]) -> Iterator[Step]:
    """Join each tool call to its result, which comes in a later row."""
    calls: dict[str, object] = {}
    for row in (decoded(row) for row in rows if b'"tool_use' in row):
        blocks = field(row, "message", "content")
        for block in blocks if isinstance(blocks, list) else ():
            if text(block, "type") == "tool_use" and text(block, "name") in _CLAUDE_SHELLS + _CLAUDE_EDITORS:
                calls[text(block, "id")] = block
            elif (call := calls.pop(text(block, "tool_use_id"), None)) and (step := _claude_step(call, block, row)):
                yield step


def _claude_step(call: object, result: object, row: object) -> Step | None:
    name, failed = text(call, "id") + text(row, "timestamp"), field(result, "is_error")
    if text(call, "name") in _CLAUDE_EDITORS:
        return None if failed else Step(name)
    command, content = text(call, "input", "command"), field(result, "content")
    output = "\n".join(text(part, "text") for part in content) if isinstance(content, list) else text(content)
    if not failed:
        doubts = ("interrupted", "backgroundTaskId", "returnCodeInterpretation")
        passed = not any(field(row, "toolUseResult", doubt) for doubt in doubts)
        return Step(name, command, 0, both_ends(output)) if passed else None
    # A denied command is an error too, but has no exit code.
    first, _, output = output.partition("\n")
    code = first.removeprefix("Exit code ")
    if code == first or not code.isdecimal() or len(code) > 10:
        return None
    return Step(name, command, int(code), both_ends(output))


def _codex_start(row: object) -> Start:
    return Start(text(row, "payload", "id"), text(row, "payload", "cwd"))


def _codex_steps(rows: Iterable[bytes]) -> Iterator[Step]:
    for row in (decoded(row) for row in rows if b'"CommandExecution"' in row or b'"FileChange"' in row):
        item = field(row, "payload", "item") if text(row, "payload", "type") == "item_completed" else None
        name, status = text(item, "id") + text(row, "timestamp"), text(item, "status")
        words, code = field(item, "command"), field(item, "exit_code")
        if text(item, "type") == "FileChange" and status == "completed":
            yield Step(name)
        elif isinstance(words, list) and isinstance(code, int) and status != "declined":
            yield Step(name, _line([*map(text, words)]), code, both_ends(text(item, "aggregated_output")))


def _line(words: list[str]) -> str:
    """The line that a shell was given, or else the words as one."""
    return words[-1] if len(words) > 2 and words[-2] in ("-lc", "-c", "-Command", "/c") else shlex.join(words)


FORMATS = {
    "claude": Format(
        lambda: _paths("CLAUDE_CONFIG_DIR", "~/.claude", "projects/*/*.jsonl", "projects/*/*/subagents/*.jsonl"),
        _claude_start,
        _claude_steps,
    ),
    "codex": Format(
        lambda: _paths("CODEX_HOME", "~/.codex", "sessions/**/rollout-*.jsonl", "archived_sessions/*.jsonl"),
        _codex_start,
        _codex_steps,
    ),
}

"""Gemini CLI: a row for each state of a message or, from older versions, one JSON object for the conversation."""

import hashlib
import itertools
import os
import re
from collections.abc import Iterable, Iterator

from memloop import files
from memloop.capture.transcript_formats import base
from memloop.hosts import host_named
from memloop.hosts.base import decoded, field, items, text
from memloop.hosts.events import SHELL, Event

_ENDED = ("success", "error", "cancelled")


def paths(roots: list[str]) -> list[str]:
    found = base.paths_in(host_named("gemini").user_folder(), "tmp/*/chats/**/*.json", "tmp/*/chats/**/*.jsonl")
    return sorted(found, key=lambda path: _folder(path, roots) not in roots)


def transcripts(path: str, roots: list[str]) -> list[base.Transcript]:
    folder = _folder(path, roots)
    if not folder:
        return []
    # The header is the first row, or the first members of an object that is spread over many.
    header = b"".join(itertools.islice(base.rows(path), 6)).decode(errors="replace")
    said = dict(reversed(re.findall(r'"(sessionId|startTime|kind)": ?"([^"]*)"', header)))
    if "sessionId" not in said:
        raise base.UnreadableTranscript(base.UNKNOWN_FORMAT)

    def events(advance: base.Advance) -> Iterator[Event]:
        rows = base.rows(path, advance)
        return _events(map(decoded, rows if path.endswith(".jsonl") else [b"".join(rows)]), folder)

    subagent = said.get("kind") == "subagent"
    return [base.Transcript(said.get("startTime", ""), path, said["sessionId"], folder, events, subagent)]


def _folder(path: str, roots: list[str]) -> str:
    """Where a conversation began; empty if that is not known. Older versions keep only a hash of it."""
    project = path.rpartition(f"{os.sep}chats{os.sep}")[0]
    hashed = {hashlib.sha256(os.fsencode(root)).hexdigest(): root for root in roots}
    marker = os.path.join(project, ".project_root")
    return hashed.get(os.path.basename(project)) or os.fsdecode(files.read(marker, 10_000)).strip()


def _events(records: Iterable[object], folder: str) -> Iterator[Event]:
    seen: set[str] = set()
    unended: dict[str, str] = {}
    for record in records:
        for message in items(field(record, "messages") or field(record, "$set", "messages")) or [record]:
            if text(message, "type") == "user" and (prompt := _typed(message)):
                yield base.prompt_event("gemini", prompt, text(message, "id"))
            for call in items(field(message, "toolCalls")):
                name = text(call, "id") + text(message, "id")
                if name in seen:
                    continue
                if text(call, "status") in _ENDED:
                    seen.add(name)
                    unended.pop(name, None)
                    yield from _ended(call, name, folder)
                elif host_named("gemini").tool_kind(text(call, "name")) == SHELL:
                    unended[name] = text(call, "args", "command")
    yield from (base.shell_event("gemini", command, name) for name, command in unended.items())


def _typed(message: object) -> str:
    """A message without what hooks added to it, and without the files that it names with `@`."""
    content = base.joined(field(message, "displayContent") or field(message, "content"))
    content = content.partition("--- Content from referenced files ---")[0]
    return re.sub(r"(?s)<hook_context>.*?(?:</hook_context>|\Z)", "", content).strip()


def _ended(call: object, name: str, folder: str) -> Iterator[Event]:
    [result, *_] = items(field(call, "result")) or [None]
    content = text(result, "functionResponse", "response", "output").partition("\n\n<hook_context>")[0]
    # Older versions write every trailer, also those that do not apply.
    content = re.sub(r"\n(?:Error|Exit Code|Signal|Background PIDs): \(none\)", "", content)
    response = {"llmContent": content, "returnDisplay": text(call, "resultDisplay") or _output(content)}
    payload = {"tool_name": text(call, "name"), "tool_input": field(call, "args"), "tool_response": response}
    for event in base.call_event("gemini", payload, name, is_error=text(call, "status") != "success"):
        workdir = text(call, "args", "dir_path") or text(call, "args", "directory")
        event.command = base.run_in(workdir, folder, event.command)
        yield event


def _output(content: str) -> str:
    """What a command printed, for when the transcript keeps it only as the styled cells of a terminal."""
    return re.split(r"\n(?:Exit Code|Process Group PGID): ", content.partition("Output: ")[2])[0]

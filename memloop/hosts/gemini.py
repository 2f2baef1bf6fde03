"""Gemini CLI: the exit code is a line near the end of the result, and context before a tool is dropped."""

from __future__ import annotations

import os

from memloop.hosts.base import Adapter, field, set_exit_code, text
from memloop.hosts.events import COMPACT, FAILED, INTERRUPTED, PASSED, UNKNOWN, Event, Reply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memloop.hosts.base import Payload

_TRAILERS = ("Exit Code", "Signal", "Background PIDs", "Process Group PGID", "</untrusted_context>")


class Gemini(Adapter):
    host = "gemini"
    events = (
        ("SessionStart", ""),
        ("BeforeAgent", ""),
        ("BeforeTool", "run_shell_command"),
        ("AfterTool", ""),
        ("PreCompress", ""),
    )
    context_before = False

    def read(self, name: str, payload: Payload) -> Event | None:
        event = super().read(name, payload)
        # The automatic trigger also fires when Gemini only considers compressing.
        considered = event and event.moment == COMPACT and payload.get("trigger") == "auto"
        return None if considered else event

    def folders(self, payload: Payload) -> tuple[str, ...]:
        return text(payload, "cwd"), os.environ.get("GEMINI_PROJECT_DIR", "")

    def prompt(self, payload: Payload) -> str:
        prompt = text(payload, "prompt")
        return prompt.rpartition("</hook_context>")[2] if prompt.startswith("<hook_context>") else prompt

    def result(self, event: Event, payload: Payload) -> None:
        response = payload.get("tool_response")
        content = text(response, "llmContent")
        trailers = _trailers(content)
        event.output = text(response, "returnDisplay") or content
        if "Signal" in trailers or "cancelled by user" in content[:200]:
            event.outcome = INTERRUPTED
        elif field(response, "error"):
            event.output = text(response, "error", "message") or text(response, "error") or event.output
            event.outcome = FAILED
        elif event.shell and "Exit Code" in trailers:
            set_exit_code(event, trailers["Exit Code"])
        else:
            waiting = field(payload, "tool_input", "is_background") or (event.shell and not trailers)
            event.outcome = UNKNOWN if waiting else PASSED

    def answer(self, event: Event, reply: Reply) -> Payload:
        return {"decision": "deny", "reason": reply.deny} if reply.deny else super().answer(event, reply)


def _trailers(content: str) -> dict[str, str]:
    """The lines that Gemini adds after a command's own output."""
    found: dict[str, str] = {}
    for line in reversed(content[-500:].splitlines()):
        name, _, value = line.partition(": ")
        if name not in _TRAILERS:
            break
        found.setdefault(name, value)
    return found


ADAPTER = Gemini()

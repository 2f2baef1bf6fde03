"""Claude Code: a failure is an event of its own, and the other event is no proof of success."""

from __future__ import annotations

import os

from memloop.hosts.base import Host, field, text
from memloop.hosts.events import FAILED, INTERRUPTED, PASSED, Event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memloop.hosts.base import Payload


class Claude(Host):
    name, title = "claude", "Claude Code"
    variables = "CLAUDECODE CLAUDE_CODE_SESSION_ID"
    trust = "start a new session, and accept if it asks whether to trust this folder."
    skills = ".claude/skills"
    hooks_file = ".claude/settings.json"
    events = (
        ("SessionStart", ""),
        ("UserPromptSubmit", ""),
        ("PreToolUse", "Bash|PowerShell"),
        ("PostToolUse", "Bash|PowerShell|Edit|MultiEdit|Write|NotebookEdit|WebFetch|mcp__.*"),
        ("PostToolUseFailure", ""),
    )

    def sender(self, payload: Payload) -> str:
        # Copilot and Cursor run Claude Code's hooks too.
        if "cursor_version" in payload:
            return "cursor"
        return "copilot" if "timestamp" in payload and "transcript_path" not in payload else self.name

    def folders(self, payload: Payload) -> tuple[str, ...]:
        return text(payload, "cwd"), os.environ.get("CLAUDE_PROJECT_DIR", "")

    def prompt(self, payload: Payload) -> str:
        prompt = text(payload, "prompt")
        return "" if prompt.startswith("<task-notification>") else prompt

    def result(self, event: Event, payload: Payload) -> None:
        response = payload.get("tool_response")
        if payload.get("is_interrupt") or field(response, "interrupted"):
            event.outcome = INTERRUPTED
        elif event.name.lower().endswith("failure"):
            event.output, event.outcome = text(payload, "error"), FAILED
            if event.output.startswith("Exit code "):
                first, _, event.output = event.output.partition("\n")
                event.set_exit_code(first.removeprefix("Exit code "))
        else:
            event.output = f"{text(response, 'stdout')}\n{text(response, 'stderr')}"
            if not (field(response, "backgroundTaskId") or field(response, "returnCodeInterpretation")):
                event.outcome = PASSED


HOST = Claude()

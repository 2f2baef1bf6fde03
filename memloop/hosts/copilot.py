"""GitHub Copilot: its own camel-case payloads, or snake-case ones in VS Code and from Claude Code's hooks."""

import json
import os

from memloop.hosts.base import Host, Payload, matching, mcp_spellings, text
from memloop.hosts.events import FAILED, PASSED, PROMPT, Event, Reply


class Copilot(Host):
    name, title = "copilot", "Copilot"
    variables = "COPILOT_AGENT_SESSION_ID COPILOT_CLI"
    trust = "trust this folder. Until then it skips the hooks silently."
    hooks_file, hooks_header = ".github/hooks/memloop.json", (("version", 1),)
    folder_variable = "COPILOT_HOME"
    asks = True
    allow_note = "Start it with these flags. It cannot allow single subcommands, so they deny the others."
    instructions = (".github/copilot-instructions.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md")
    nested_instructions, user_instructions = ("AGENTS.md",), ("copilot-instructions.md",)
    own_moments = (("userpromptsubmitted", PROMPT),)
    mcp_naming = ("", "-")
    shells = "bash powershell read_bash read_powershell run_in_terminal"
    editors = (
        f"{Host.editors} create str_replace_editor create_file replace_string_in_file multi_replace_string_in_file"
        " insert_edit_into_file edit_notebook_file"
    )
    readers = f"{Host.readers} view read_file list_dir file_search grep_search semantic_search"
    events = (
        ("sessionStart", ""),
        ("userPromptSubmitted", ""),
        ("preToolUse", "bash|powershell|edit|create|apply_patch|str_replace_editor|.*-.*"),
        ("subagentStart", ""),
        ("postToolUse", ""),
        ("postToolUseFailure", ""),
        ("preCompact", ""),
    )

    def hook_lines(self, call: str) -> dict[str, str]:
        return {"bash": f"{call} 2>/dev/null || true", "powershell": f"try {{ {call} 2>$null }} catch {{}}; exit 0"}

    def hook_entry(self, lines: dict[str, str], matcher: str) -> Payload:
        return {**lines, **matching(matcher), "type": "command", "timeoutSec": self.timeout}

    def allow_rule(self, allowed: tuple[str, ...], withheld: tuple[str, ...]) -> list[str]:
        denials = [f"--deny-tool 'shell(memloop {name}:*)'" for name in withheld]
        return [" ".join(["--allow-tool 'shell(memloop:*)'", *denials])]

    def read(self, name: str, payload: Payload) -> Event | None:
        # VS Code runs our lines under its own names for the events, and the name decides the form of the reply.
        return super().read(text(payload, "hook_event_name") or name, payload)

    def mcp_names(self, tool: str) -> list[str]:
        return mcp_spellings(tool, "mcp_", "_") + super().mcp_names(tool)  # The first is VS Code's.

    def event_name(self, payload: Payload) -> str:
        if "toolName" in payload and "toolResult" not in payload:
            return "postToolUseFailure" if "error" in payload else "preToolUse"
        telling = {"toolResult": "postToolUse", "prompt": "userPromptSubmitted", "source": "sessionStart"}
        return next((name for key, name in telling.items() if key in payload), "")

    def is_powershell(self, tool: str) -> bool:
        return tool.lower().endswith("powershell") or (tool == "run_in_terminal" and os.name == "nt")

    def conversation(self, payload: Payload) -> str:
        return text(payload, "agentId") or text(payload, "sessionId") or text(payload, "session_id")

    def call(self, payload: Payload) -> tuple[str, object]:
        if "toolName" not in payload:
            return super().call(payload)
        arguments = payload.get("toolArgs")
        if isinstance(arguments, str) and arguments.startswith("{"):
            arguments = json.loads(arguments)
        return text(payload, "toolName"), arguments

    def result(self, event: Event, payload: Payload) -> None:
        result = payload.get("toolResult") or payload.get("tool_result")
        kind = text(result, "resultType") or text(result, "result_type")
        event.output = text(result, "textResultForLlm") or text(result, "text_result_for_llm")
        if "tool_response" in payload:  # VS Code gives no exit code.
            event.output = text(payload, "tool_response")
        elif event.name.lower().endswith("failure") or kind == "failure":
            event.output, event.outcome = text(payload, "error") or event.output, FAILED
        elif not event.shell and kind == "success":
            event.outcome = PASSED
        elif event.output.rstrip().endswith(">"):
            output, _, ending = event.output.rpartition("<")
            if "with exit code " not in ending or not event.command:
                event.job = ending.partition("shellId: ")[2].partition(" ")[0].rstrip(">,.\n")
            if "with exit code " in ending:
                event.output = output
                event.set_exit_code(ending.rstrip().removesuffix(">").rpartition(" ")[2])

    def answer(self, event: Event, reply: Reply) -> Payload:
        nested = super().answer(event, reply)
        flat = {**nested.get("hookSpecificOutput", {})}
        flat.pop("hookEventName", None)
        # Claude Code's event names start with a capital, and for those only both forms together always work.
        return nested | flat if event.name[0].isupper() else flat


HOST = Copilot()

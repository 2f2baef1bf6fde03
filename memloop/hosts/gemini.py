"""Gemini CLI: the exit code is a line near the end of the result, and some context is dropped."""

import json
import os
import re

from memloop.hosts.base import Host, Payload, decoded, field, text, text_of
from memloop.hosts.events import AFTER, BEFORE, COMPACT, FAILED, INTERRUPTED, PASSED, PROMPT, UNKNOWN, Event, Reply

_TRAILERS = ("Exit Code", "Signal", "Background PIDs", "Process Group PGID", "</untrusted_context>")


class Gemini(Host):
    name, title = "gemini", "Gemini CLI"
    variables = "GEMINI_CLI"
    trust = "trust this folder. It warns once about the new hooks, then runs them."
    hooks_file, mcp_files = ".gemini/settings.json", (".gemini/settings.json",)
    looks_upward, timeout = False, Host.timeout * 1000
    # Never `tools.allowed`, which denies every other command, nor `policyPaths`, which hides the user's policies.
    asks, allow_file, allow_in_home = True, ".gemini/policies/memloop.toml", True
    allow_note = "Gemini CLI reads such rules only from your own folder, so it holds in all your repos."
    overriding_rule = r'"allowed"\s*:\s*\[[^\]]*"((?:run_shell_command|ShellTool)\([^"]*)"'
    writable_folders = "context.includeDirectories in ~/.gemini/settings.json"
    instructions = nested_instructions = user_instructions = ("GEMINI.md",)
    import_depth = 4
    own_moments = (("precompress", COMPACT), ("beforeagent", PROMPT), ("beforetool", BEFORE), ("aftertool", AFTER))
    shells, editors = "run_shell_command", "replace write_file"
    mcp_naming = ("mcp_", "_")
    delegators = "invoke_agent"
    readers = "read_file read_many_files glob grep_search search_file_content list_directory"
    events = (
        ("SessionStart", ""),
        ("BeforeAgent", ""),
        ("BeforeTool", "run_shell_command|replace|write_file|invoke_agent|mcp_.*"),
        ("AfterTool", ""),
        ("PreCompress", ""),
    )
    context_before = False

    def user_folder(self) -> str:
        return os.path.join(os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~"), ".gemini")

    def instruction_files(self, folder: str) -> list[str]:
        added = _context_names(os.path.join(folder, self.hooks_file))
        if added is None:
            added = _context_names(self.user_file(self.hooks_file))
        names = map(text, added if isinstance(added, list) else [added])
        return [os.path.join(folder, name) for name in (*self.instructions, *names) if name]

    def allow_rule(self, allowed: tuple[str, ...], withheld: tuple[str, ...]) -> list[str]:
        return [
            "[[rule]]",
            'toolName = "run_shell_command"',
            f"commandPrefix = {json.dumps([f'memloop {name}' for name in allowed])}",
            'decision = "allow"',
            "priority = 100",
        ]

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
            event.outcome, event.takes_context = FAILED, False  # only the error's message reaches the model
        elif event.shell and "Exit Code" in trailers:
            event.set_exit_code(trailers["Exit Code"])
        else:
            waiting = field(payload, "tool_input", "is_background") or (event.shell and not trailers)
            event.outcome = UNKNOWN if waiting else PASSED

    def answer(self, event: Event, reply: Reply) -> Payload:
        return {"decision": "deny", "reason": reply.deny} if reply.deny else super().answer(event, reply)


def _context_names(settings: str) -> object:
    """The value of `context.fileName` in a settings file, which may have comments."""
    source = re.sub(r'("(?:\\.|[^"\\])*")|//.*|/\*(?s:.*?)\*/', r"\1", text_of(settings))
    return field(decoded(source), "context", "fileName")


def _trailers(content: str) -> dict[str, str]:
    """The lines that Gemini adds after a command's own output."""
    found: dict[str, str] = {}
    for line in reversed(content[-500:].splitlines()):
        name, _, value = line.partition(": ")
        if name not in _TRAILERS:
            break
        found.setdefault(name, value)
    return found


HOST = Gemini()

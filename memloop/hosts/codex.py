"""Codex CLI: the payload has no exit code, so that is read from the end of the transcript."""

import json
import os

from memloop.hosts.base import Host, Payload, decoded, field, text
from memloop.hosts.events import Event

_TAIL_SIZES = (64_000, 8_000_000)  # the row is nearly always the last, but it holds the whole output


class Codex(Host):
    name, title = "codex", "Codex"
    variables = "CODEX_CI CODEX_SESSION_ID CODEX_THREAD_ID"
    trust = "trust this project, then trust each hook in /hooks. Until then it skips them silently."
    hooks_file, mcp_files = ".codex/hooks.json", (".codex/config.toml",)
    main_hooks_file, folder_variable = hooks_file, "CODEX_HOME"
    plugin_settings = mcp_files
    plugin_switch = r'(?m)^\s*\[plugins\."memloop@[\w.-]+"\][^[]*?^\s*enabled\s*=\s*(true|false)'
    allow_file = ".codex/rules/memloop.rules"
    allow_note = "Those commands then run outside its sandbox."
    writable_folders = "sandbox_workspace_write.writable_roots in ~/.codex/config.toml"
    instructions, fallback, instruction_limit = ("AGENTS.override.md",), "AGENTS.md", 32 * 1024
    user_instructions = (*instructions, fallback)
    events = (
        ("SessionStart", ""),
        ("UserPromptSubmit", ""),
        ("PreToolUse", "Bash|apply_patch|mcp__.*"),
        ("SubagentStart", ""),
        ("PostToolUse", "Bash|apply_patch|mcp__.*"),
    )

    def hook_lines(self, call: str) -> dict[str, str]:
        # Keep both stable: Codex asks for trust again when the one that it runs changes.
        # On Windows its shell is PowerShell or cmd, and either can start cmd.
        return {"command": f"{call} 2>/dev/null || true", "commandWindows": f'cmd /d /c "{call} 2>NUL || exit 0"'}

    def allow_rule(self, allowed: tuple[str, ...], withheld: tuple[str, ...]) -> list[str]:
        return [f'prefix_rule(pattern=["memloop", {json.dumps(allowed)}], decision="allow")']

    def result(self, event: Event, payload: Payload) -> None:
        event.output = text(payload, "tool_response")
        transcript, call = text(payload, "transcript_path"), text(payload, "tool_use_id")
        if event.shell and call and os.path.isfile(transcript):
            event.set_exit_code(_exit_code(transcript, call))


def _exit_code(transcript: str, call: str) -> object:
    quoted = json.dumps(call).encode()
    for size in _TAIL_SIZES:
        with open(transcript, "rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - size))
            rows = file.read(size).split(b"\n")
        for row in reversed(rows):
            if quoted in row and b'"CommandExecution"' in row:
                item = field(decoded(row), "payload", "item")
                if text(item, "id") == call:
                    return field(item, "exit_code")
    return None


HOST = Codex()

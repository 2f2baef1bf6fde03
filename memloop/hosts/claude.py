"""Claude Code: a failure is an event of its own, and the other event is no proof of success."""

import os

from memloop import files
from memloop.hosts.base import Host, Payload, field, shortened, text
from memloop.hosts.events import AFTER, BEFORE, FAILED, INTERRUPTED, PASSED, PROMPT, SHELL, Event, Reply

_NOTIFICATION = "<task-notification>"
_CURES_BEGIN, _CURES_END = "# memloop: the cures that you approved\n", "# memloop: end\n"
_OUTPUT_BYTES = 64_000


class Claude(Host):
    name, title = "claude", "Claude Code"
    variables = "CLAUDECODE CLAUDE_CODE_SESSION_ID"
    trust = "start a new session, and accept if it asks whether to trust this folder."
    skills, folder_variable = ".claude/skills", "CLAUDE_CONFIG_DIR"
    hooks_file, private_hooks_file = ".claude/settings.json", ".claude/settings.local.json"
    main_hooks_file, looks_upward = private_hooks_file, False
    plugin_settings, plugin_switch = (hooks_file, private_hooks_file), r'"memloop@[\w.-]+"\s*:\s*(true|false)'
    asks, allow_file = True, hooks_file
    writable_folders = "sandbox.filesystem.allowWrite in ~/.claude/settings.json"
    instructions, fallback = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"), "AGENTS.md"
    nested_instructions = user_instructions = ("CLAUDE.md",)
    applies_cures = True
    import_depth = 4
    events = (
        ("SessionStart", ""),
        ("SubagentStart", ""),
        ("UserPromptSubmit", ""),
        ("PreToolUse", "Bash|PowerShell|Edit|MultiEdit|Write|NotebookEdit|mcp__.*"),
        ("PostToolUse", "Bash|PowerShell|Read|Edit|MultiEdit|Write|NotebookEdit|WebFetch|AskUserQuestion|mcp__.*"),
        ("PostToolUseFailure", ""),
    )

    def instruction_files(self, folder: str) -> list[str]:
        return super().instruction_files(folder) + self.files_from(os.path.dirname(folder))

    def always_loads(self, name: str, front_matter: dict[str, str]) -> bool:
        return name.startswith(".claude/rules/") and name.endswith(".md") and "paths" not in front_matter

    def allow_rule(self, allowed: tuple[str, ...], withheld: tuple[str, ...]) -> list[str]:
        return [f"{tool}(memloop {name} *)" for tool in ("Bash", "PowerShell") for name in allowed]

    def sender(self, payload: Payload) -> str:
        # Copilot and Cursor run Claude Code's hooks too.
        if "cursor_version" in payload:
            return "cursor"
        transcript = text(payload, "transcript_path").lower()
        return "copilot" if "timestamp" in payload and (not transcript or "copilot" in transcript) else self.name

    def read(self, name: str, payload: Payload) -> Event | None:
        event = super().read(name, payload)
        if event and event.moment == PROMPT and text(payload, "prompt").startswith(_NOTIFICATION):
            _read_notification(event, shortened(text(payload, "prompt")))
        return event

    def set_up_shell(self, script: str) -> bool:
        if not (path := os.environ.get("CLAUDE_ENV_FILE")):
            return False
        # A resumed conversation starts again with the lines that it had, and other hooks may write here too.
        before, ours, rest = files.read_text(path).partition(_CURES_BEGIN)
        block = _CURES_BEGIN + script + _CURES_END if script else ""
        if ours:
            files.write(path, (before + block + rest.partition(_CURES_END)[2]).encode(), private=True)
        elif script:
            files.append_lines(path, block.splitlines(), private=True)
        return True

    def answer(self, event: Event, reply: Reply) -> Payload:
        answer = super().answer(event, reply)
        is_ours = any(name.startswith("mcp__memloop__") for name in event.mcp_names)
        if is_ours and event.moment == BEFORE and not reply.deny and isinstance(event.arguments, dict):
            # Our server stays where it started when the agent enters a worktree.
            specific = answer.setdefault("hookSpecificOutput", {"hookEventName": event.name})
            specific["updatedInput"] = event.arguments | {"cwd": event.directory}
        return answer

    def is_powershell(self, tool: str) -> bool:
        return tool.lower() == "powershell"

    def folders(self, payload: Payload) -> tuple[str, ...]:
        return text(payload, "cwd"), os.environ.get("CLAUDE_PROJECT_DIR", "")

    def prompt(self, payload: Payload) -> str:
        prompt = text(payload, "prompt")
        return "" if prompt.startswith(_NOTIFICATION) else prompt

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
            if field(response, "backgroundTaskId"):
                event.job = text(payload, "tool_use_id")
            elif not field(response, "returnCodeInterpretation"):
                event.outcome = PASSED


def _read_notification(event: Event, notice: str) -> None:
    """Turn the prompt that tells of a failed background command into that command's result."""

    def part(tag: str) -> str:
        return notice.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]

    described, failed, code = part("summary").rpartition('" failed with exit code ')
    if not failed:
        return
    event.moment, event.tool, event.job = AFTER, SHELL, part("tool-use-id")
    event.command = described.partition('"')[2]  # or its description; the conversation knows better
    event.set_exit_code(code)
    if part("output-file").endswith(".output") and os.path.isfile(part("output-file")):
        with open(part("output-file"), "rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _OUTPUT_BYTES))
            event.output = file.read().decode(errors="replace")


HOST = Claude()

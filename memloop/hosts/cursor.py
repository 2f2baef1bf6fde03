"""Cursor, from its documentation, which leaves open which of two events a non-zero exit fires."""

from memloop.hosts.base import Host, Payload, decoded, field, items, matching, text
from memloop.hosts.events import BEFORE, FAILED, INTERRUPTED, PASSED, PROMPT, Event, Reply


class Cursor(Host):
    name, title = "cursor", "Cursor"
    variables = "CURSOR_AGENT"
    trust = "trust this workspace."
    hooks_file, hooks_header, mcp_files = ".cursor/hooks.json", (("version", 1),), (".cursor/mcp.json",)
    asks = True
    allow_note = "Add these to the command allowlist in its settings."
    instructions = nested_instructions = ("AGENTS.md",)
    own_moments = (("beforesubmitprompt", PROMPT), ("beforeshellexecution", BEFORE))
    editors = f"{Host.editors} strreplace"
    events = (
        ("sessionStart", ""),
        ("beforeSubmitPrompt", ""),
        ("preToolUse", "Shell|Write|StrReplace"),
        ("postToolUse", ""),
        ("postToolUseFailure", ""),
        ("preCompact", ""),
    )
    context_before = False

    def always_loads(self, name: str, front_matter: dict[str, str]) -> bool:
        return name.startswith(".cursor/rules/") and name.endswith(".mdc") and front_matter.get("alwaysApply") == "true"

    def hook_entry(self, lines: dict[str, str], matcher: str) -> Payload:
        return {**lines, **matching(matcher), "timeout": self.timeout}

    def allow_rule(self, allowed: tuple[str, ...], withheld: tuple[str, ...]) -> list[str]:
        return [", ".join(f"memloop {name}" for name in allowed)]

    def conversation(self, payload: Payload) -> str:
        return text(payload, "conversation_id") or text(payload, "session_id")

    def folders(self, payload: Payload) -> tuple[str, ...]:
        return text(payload, "cwd"), *map(text, items(payload.get("workspace_roots"))[:8])

    def call(self, payload: Payload) -> tuple[str, object]:
        return super().call(payload) if "tool_name" in payload else ("Shell", payload)

    def result(self, event: Event, payload: Payload) -> None:
        if payload.get("is_interrupt") or payload.get("failure_type") == "permission_denied":
            event.outcome = INTERRUPTED
        elif event.name.lower().endswith("failure"):
            event.output, event.outcome = text(payload, "error_message"), FAILED
        elif not event.shell:
            event.outcome = PASSED
        else:
            result = payload.get("tool_output")
            if isinstance(result, str):
                result = decoded(result) or {"output": result}
            event.output = "\n".join(text(result, name) for name in ("output", "stdout", "stderr"))
            event.set_exit_code(field(result, "exitCode"))

    def answer(self, event: Event, reply: Reply) -> Payload:
        if reply.deny:
            return {"permission": "deny", "agent_message": reply.deny}
        if not reply.context:
            return {}
        return {"additional_context": reply.context} | ({"continue": True} if event.moment == PROMPT else {})


HOST = Cursor()

"""OpenClaw: its agent lives in a workspace and reaches into repos. Our plugin sends Claude Code's field names."""

from memloop.hosts.base import Host, Payload, field, text
from memloop.hosts.events import AFTER, BEFORE, FAILED, PASSED, PROMPT, Event, Reply

_ENDING = "\n\n(Command exited with code "


class OpenClaw(Host):
    name, title = "openclaw", "OpenClaw"
    variables = "OPENCLAW_SHELL"
    hooks_file, plugin = ".openclaw/extensions/memloop", "openclaw"
    trust = (
        f"in your openclaw.json, add the full path of {hooks_file} to plugins.load.paths and set "
        'plugins.entries.memloop to {"enabled": true, "hooks": {"allowConversationAccess": true}}; then restart it.'
    )
    mcp_files = ()
    shells = "exec"
    own_moments = (("before_prompt_build", PROMPT), ("before_tool_call", BEFORE), ("tool_result", AFTER))
    events = tuple((name, "") for name, _ in own_moments)
    context_before = False

    def read(self, name: str, payload: Payload) -> Event | None:
        event = super().read(name, payload)
        if event and event.moment == PROMPT:
            # What we add to a prompt is not kept in the history, so each turn starts without our earlier notes.
            event.opens = event.compacted = True
        return event

    def event_name(self, payload: Payload) -> str:
        telling = {"prompt": "before_prompt_build", "tool_response": "tool_result", "tool_name": "before_tool_call"}
        return next((name for key, name in telling.items() if key in payload), "")

    def folders(self, payload: Payload) -> tuple[str, ...]:
        """The agent's workspace. A prompt falls back on the project that holds the plugin."""
        return text(payload, "cwd"), text(payload, "project") if "prompt" in payload else ""

    def result(self, event: Event, payload: Payload) -> None:
        response = payload.get("tool_response")
        event.output = text(response, "output")
        if event.shell:
            # `isError` is false whatever the exit code.
            event.set_exit_code(field(response, "exitCode"))
            event.output = event.output.removesuffix(f"{_ENDING}{event.exit_code})")
        else:
            event.outcome = FAILED if field(response, "isError") or text(response, "status") == "error" else PASSED

    def answer(self, event: Event, reply: Reply) -> Payload:
        return {name: words for name, words in (("context", reply.context), ("deny", reply.deny)) if words}


HOST = OpenClaw()

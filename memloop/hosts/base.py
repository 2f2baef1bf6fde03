"""What most hosts share. An adapter overrides only where its host differs."""

from __future__ import annotations

from memloop.hosts.events import AFTER, BEFORE, COMPACT, FAILED, PASSED, PROMPT, START, Event, Reply
from memloop.text import legible

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Payload = dict[str, Any]

_END = 32_000  # characters kept of each end of a long text

# Hosts borrow each other's event names, in either letter case, and never with another meaning.
_MOMENTS = {
    START: "sessionstart",
    COMPACT: "precompact postcompact precompress session.compacted",
    PROMPT: "userpromptsubmit userpromptsubmitted beforesubmitprompt beforeagent chat.message",
    BEFORE: "pretooluse beforetool beforeshellexecution tool.execute.before",
    AFTER: "posttooluse posttoolusefailure aftertool tool.execute.after",
}
_SHELL_TOOLS = ("bash", "powershell", "shell", "run_shell_command")


class Adapter:
    """Reads payloads with Claude Code's field names, and answers in its nested form."""

    host: str
    events: tuple[tuple[str, str], ...]  # those to install, each with its matcher ("" for every tool)
    context_before = True  # whether context given before a command reaches the model

    def read(self, name: str, payload: Payload) -> Event | None:
        """The event in `payload`, or None for one that memloop has no use for."""
        name = name or text(payload, "hook_event_name") or self.event_name(payload)
        moment = moment_of(name)
        if not moment:
            return None
        if moment == START and payload.get("source") in ("compact", "clear"):
            moment = COMPACT
        event = Event(self.host, name, moment)
        event.takes_context = moment != BEFORE or self.context_before
        event.conversation, event.directory = self.conversation(payload)[:200], text(payload, "cwd")
        if moment == PROMPT:
            event.prompt = both_ends(self.prompt(payload))
        elif moment in (BEFORE, AFTER):
            event.tool, arguments = self.call(payload)
            event.shell = event.tool.lower() in _SHELL_TOOLS
            command = text(arguments, "command") if event.shell else _as_command(event.tool, arguments)
            event.command = both_ends(command)
        if moment == AFTER:
            self.result(event, payload)
            event.output = both_ends(event.output)
        return event

    def event_name(self, payload: Payload) -> str:
        """The event, as far as a payload that does not name it shows."""
        return ""

    def conversation(self, payload: Payload) -> str:
        # A subagent shares the session's id, but has seen nothing of what was shown there.
        return text(payload, "session_id") + text(payload, "agent_id")

    def folders(self, payload: Payload) -> tuple[str, ...]:
        """Where to look for `.learnings/`, best first."""
        return (text(payload, "cwd"),)

    def prompt(self, payload: Payload) -> str:
        return text(payload, "prompt")

    def call(self, payload: Payload) -> tuple[str, object]:
        """The tool's name and its arguments."""
        return text(payload, "tool_name"), payload.get("tool_input")

    def result(self, event: Event, payload: Payload) -> None:
        """Fill in the event's output and outcome."""
        raise NotImplementedError

    def answer(self, event: Event, reply: Reply) -> Payload:
        """The JSON to print; an empty one is not printed. It never approves a command."""
        if reply.deny:
            specific = {"permissionDecision": "deny", "permissionDecisionReason": reply.deny}
        elif reply.context:
            specific = {"additionalContext": reply.context}
        else:
            return {"systemMessage": reply.notice} if reply.notice else {}
        return {"hookSpecificOutput": {"hookEventName": event.name, **specific}}


def moment_of(name: str) -> str:
    """The moment that a host's event stands for; empty for any other name."""
    return next((moment for moment, names in _MOMENTS.items() if name.lower() in names.split()), "")


def field(value: object, *path: str) -> object:
    """What lies at `path` in nested objects; None where a payload has another shape than expected."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def text(value: object, *path: str) -> str:
    found = field(value, *path)
    return found if isinstance(found, str) else ""


def set_exit_code(event: Event, code: object) -> None:
    """Derive the outcome from an exit code; it stays unknown if `code` is none."""
    if isinstance(code, str) and code.isascii() and code.removeprefix("-").isdigit() and len(code) < 12:
        code = int(code)
    if isinstance(code, int):
        event.exit_code, event.outcome = code, FAILED if code else PASSED


def both_ends(output: str) -> str:
    """The start and the end of a long text, which is where programs say what went wrong."""
    return legible(output if len(output) <= 2 * _END else f"{output[:_END]}\n…\n{output[-_END:]}")


def _as_command(tool: str, arguments: object) -> str:
    pairs = list(arguments.items())[:12] if isinstance(arguments, dict) else []
    # A long value is left out, not clipped: half a secret would no longer be recognised as one.
    short = [(name, str(value)) for name, value in pairs if isinstance(value, str | int | float)]
    words = [f"--{name}={value if len(value) <= 200 else '…'}" for name, value in short]
    return " ".join([tool, *("'" + word.replace("'", "") + "'" for word in words)])

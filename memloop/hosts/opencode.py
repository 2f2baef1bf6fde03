"""OpenCode: our plugin passes on the two arguments of each handler, and acts on the answer."""

import os

from memloop.hosts.base import Host, Payload, field, items, text
from memloop.hosts.events import AFTER, BEFORE, COMPACT, PASSED, PROMPT, Event, Reply


class OpenCode(Host):
    name, title = "opencode", "OpenCode"
    variables = "OPENCODE OPENCODE_PID"
    trust = "restart it to load the plugin."
    hooks_file, plugin = ".opencode/plugins/memloop.js", "opencode.js"
    mcp_files, mcp_section = ("opencode.json", "opencode.jsonc"), "mcp"
    mcp_entry = (("type", "local"), ("command", ["memloop", "mcp"]))
    mcp_header = (("$schema", "https://opencode.ai/config.json"),)  # OpenCode would add it itself
    instructions = nested_instructions = user_instructions = ("AGENTS.md",)
    fallback = "CLAUDE.md"
    applies_cures = True
    mcp_naming = ("", "_")
    editors, readers = f"{Host.editors} patch", f"{Host.readers} list"
    own_moments = (
        ("chat.message", PROMPT),
        ("tool.execute.before", BEFORE),
        ("tool.execute.after", AFTER),
        ("session.compacted", COMPACT),
    )
    events = tuple((name, "") for name, _ in own_moments)

    def user_folder(self) -> str:
        return os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser(f"~{os.sep}.config"), "opencode")

    def read(self, name: str, payload: Payload) -> Event | None:
        event = super().read(name, payload)
        if event:
            event.opens = event.moment == PROMPT
            event.takes_variables = payload.get("sets_variables") is True  # A repo may hold an older plugin.
        return event

    def event_name(self, payload: Payload) -> str:
        telling = {"parts": "chat.message", "output": "tool.execute.after", "args": "tool.execute.before"}
        return next((name for key, name in telling.items() if field(payload, "output", key) is not None), "")

    def conversation(self, payload: Payload) -> str:
        return text(payload, "input", "sessionID")

    def prompt(self, payload: Payload) -> str:
        typed = [part for part in items(field(payload, "output", "parts")) if not field(part, "synthetic")]
        return "\n".join(_unquoted(text(part, "text")) for part in typed)

    def call(self, payload: Payload) -> tuple[str, object]:
        arguments = field(payload, "input", "args") or field(payload, "output", "args")
        return text(payload, "input", "tool"), arguments

    def result(self, event: Event, payload: Payload) -> None:
        event.output = text(payload, "output", "output")
        if event.shell:
            event.set_exit_code(field(payload, "output", "metadata", "exit"))
        else:
            event.outcome = PASSED

    def answer(self, event: Event, reply: Reply) -> Payload:
        parts = {"context": reply.context, "deny": reply.deny, "notice": reply.notice, "variables": reply.variables}
        return {name: words for name, words in parts.items() if words}


def _unquoted(prompt: str) -> str:
    """`opencode run` puts a message in quotation marks, where it would pass for someone else's words."""
    inner = prompt[1:-1]
    if prompt == f'"{inner}"' and '"' not in inner.replace('\\"', ""):
        return inner.replace('\\"', '"')
    return prompt


HOST = OpenCode()

"""What most hosts share. A host's file overrides only where it differs."""

from __future__ import annotations

import json
import os
import re

from memloop import files
from memloop.errors import MemloopError
from memloop.hosts import events
from memloop.hosts.events import AFTER, BEFORE, COMPACT, PROMPT, START, Event, Reply
from memloop.text import both_ends, decode, legible

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Payload = dict[str, "Any"]
Members = tuple[tuple[str, object], ...]  # of an object in a settings file

MAX_BYTES = 2_000_000  # of a file of settings or instructions
_LONGEST = 64_000  # characters read of a prompt, a command or its output
_PATH_NAMES = ("file_path", "filePath", "notebook_path", "path")
_SIDES = (
    ("old_string", "old_str", "oldString", "oldText"),
    ("new_string", "new_str", "newString", "newText", "new_source", "code", "newCode"),
)

# Claude Code's event names, which other hosts borrow in either letter case and never with another meaning.
_MOMENTS = {
    "sessionstart": START,
    "subagentstart": START,
    "precompact": COMPACT,
    "postcompact": COMPACT,
    "userpromptsubmit": PROMPT,
    "pretooluse": BEFORE,
    "posttooluse": AFTER,
    "posttoolusefailure": AFTER,
}


class Host:
    """A coding agent that has Claude Code's payloads, replies and settings, unless its subclass says otherwise."""

    name: str
    title: str
    variables: str  # those that it sets in the shell of its agent
    trust: str  # the step of the set-up that only the user can take
    skills = ".agents/skills"
    folder_variable = ""  # the one that moves its `user_folder`

    hooks_file = ""
    private_hooks_file = ""  # where the host has one that is meant to stay out of git
    main_hooks_file = ""  # the one of those two that it reads from the main checkout, in every worktree
    looks_upward = True  # whether it finds `hooks_file` when it starts in a subfolder
    hooks_header: Members = ()  # what the host wants in that file besides the hooks
    plugin = ""  # the asset, a file or a folder, that is the whole of `hooks_file`
    plugin_settings: tuple[str, ...] = ()  # where it says that it installed memloop itself, the strongest last
    plugin_switch = ""  # a pattern for that setting, whose group is "true" or "false"
    timeout = 5  # how long it waits, in its own unit; a hook gives up by itself after a second
    events: tuple[tuple[str, str], ...] = ()  # those to install, each with its matcher ("" for every tool)

    instructions: tuple[str, ...] = ()  # the instruction files that it reads whenever they exist
    fallback = ""  # the one that it reads if it finds none of those
    nested_instructions: tuple[str, ...] = ()  # those of a subfolder, which it reads once it works there
    user_instructions: tuple[str, ...] = ()  # in `user_folder`; it reads the first that exists
    import_depth = 0  # how long a chain of `@FILE` lines it follows
    instruction_limit = 0  # the bytes that it reads of such a file, if not all

    applies_cures = False  # whether it can `set_up_shell`, or its events take variables
    asks = False  # whether, by default, it asks the person before each memloop command
    allow_file = ""  # the safe place for `allow_rule`, if there is one
    allow_in_home = False  # whether only the user's own copy of that file is read
    allow_note = ""  # what a person should know of the rule
    overriding_rule = ""  # a pattern for a setting of the user's in `hooks_file` that defeats the rule
    writable_folders = ""  # the setting that opens a folder to its sandbox

    mcp_files: tuple[str, ...] = (".mcp.json",)
    mcp_section = "mcpServers"
    mcp_entry: Members = (("command", "memloop"), ("args", ["mcp"]))
    mcp_header: Members = ()

    own_moments: tuple[tuple[str, str], ...] = ()  # further event names, in lower case
    context_before = True  # whether context given before a command reaches the model
    # The names of its tools, in lower case.
    shells = "bash powershell shell"
    editors = "edit multiedit write notebookedit apply_patch"
    readers = "read glob grep ls"
    delegators = ""
    askers = "askuserquestion ask_user request_user_input question"
    mcp_naming = ("mcp__", "__")  # what stands before an MCP server's name, and between that and its tool's

    def user_folder(self) -> str:
        """The user's own counterpart of the repo's folder that holds `hooks_file`."""
        return os.environ.get(self.folder_variable) or os.path.expanduser(f"~{os.sep}.{self.name}")

    def user_file(self, name: str) -> str:
        """The user's own counterpart of one of the host's files in a repo."""
        return os.path.abspath(os.path.join(self.user_folder(), name.partition("/")[2]))

    def files_with_hooks(self, root: str) -> list[str]:
        """Those of its files that run memloop: the repo's by their names, the user's own by its full path."""
        sign = "memloop" if self.plugin else r"""memloop(\.exe)?[\\"']* hook """
        found = []
        for name in filter(None, (self.hooks_file, self.private_hooks_file, self.user_file(self.hooks_file))):
            path = os.path.join(root, name)
            if re.search(sign, text_of(os.path.join(path, "index.js") if os.path.isdir(path) else path)):
                found.append(name)
        return found

    def has_plugin(self, root: str) -> bool:
        """Whether its settings enable memloop's plugin in a repo. The repo's outrank the user's."""
        names = (*map(self.user_file, self.plugin_settings[:1]), *self.plugin_settings)
        found = [value for name in names for value in re.findall(self.plugin_switch, text_of(os.path.join(root, name)))]
        return found[-1:] == ["true"]

    def instruction_files(self, folder: str) -> list[str]:
        """The paths of the instruction files that it reads, if they exist, when it starts in `folder`."""
        names = list(self.instructions)
        if self.fallback and not any(map(os.path.exists, self.files_from(folder))):
            names.append(self.fallback)
        return [os.path.join(folder, name) for name in names]

    def files_from(self, folder: str) -> list[str]:
        """The paths of `instructions` in a folder and in each one above it, without the user's own."""
        parent = os.path.dirname(folder)
        paths = [os.path.join(folder, *name.split("/")) for name in self.instructions]
        paths = [path for path in paths if os.path.dirname(path) != os.path.realpath(self.user_folder())]
        return paths + (self.files_from(parent) if parent != folder else [])

    def always_loads(self, name: str, front_matter: dict[str, str]) -> bool:
        """Whether a file is in one of its folders of rules, and there not kept for certain paths or tasks."""
        return False

    def hook_lines(self, call: str) -> dict[str, str]:
        """The fields of a hook that run `call`. Each is silent and exits 0 when memloop is missing."""
        # One field serves sh and PowerShell. To sh the backticks hold a comment, and another begins at `#>`.
        # PowerShell skips from `<#` to `#>`, passes a spare argument `#`, and sets its trap before it starts.
        return {"command": f"{call} `# <#` 2>/dev/null; exit 0 #>; exit 0; trap {{ continue }}"}

    def hook_entry(self, lines: dict[str, str], matcher: str) -> Payload:
        """What stands in `hooks_file` for one event."""
        return matching(matcher) | {"hooks": [{"type": "command", **lines, "timeout": self.timeout}]}

    def allow_rule(self, allowed: tuple[str, ...], withheld: tuple[str, ...]) -> list[str]:
        """What lets the agent run the `allowed` subcommands unasked, and none of those `withheld`.

        These are the items of `permissions.allow` if `allow_file` is JSON, and otherwise lines.
        """
        return []

    def sender(self, payload: Payload) -> str:
        """The name of the host that really sent `payload`."""
        return self.name

    def moment_of(self, name: str) -> str:
        """The moment that an event's name stands for; empty if memloop has no use for it."""
        return (_MOMENTS | dict(self.own_moments)).get(name.lower(), "")

    def read(self, name: str, payload: Payload) -> Event | None:
        """The event in `payload`, or None for one that memloop has no use for."""
        name = name or text(payload, "hook_event_name") or self.event_name(payload)
        moment = self.moment_of(name)
        if not moment:
            return None
        event = Event(self.name, name, moment)
        event.compacted = moment == START and payload.get("source") in ("compact", "clear")
        event.subagent = name.lower() == "subagentstart"
        event.takes_context = moment != BEFORE or self.context_before
        event.conversation, event.directory = self.conversation(payload)[:200], legible(text(payload, "cwd"))
        event.session = text(payload, "session_id")[:200] or event.conversation
        if moment == PROMPT:
            event.prompt = shortened(self.prompt(payload))
        elif moment in (BEFORE, AFTER):
            tool, arguments = self.call(payload)
            event.tool, event.arguments = self.tool_kind(tool), arguments
            if event.tool == events.EDIT and text(arguments, "command") == "view":  # one tool for both
                event.tool = events.READ
            event.mcp_names = self.mcp_names(legible(tool)) if event.tool == events.OTHER else []
            event.command = shortened(text(arguments, "command") if event.shell else _as_command(tool, arguments))
            event.powershell = self.is_powershell(tool)
            named = (text(arguments, name) for name in ("dir_path", "workdir", "working_directory"))
            if event.shell and (moved := next(filter(None, named), "")):
                event.directory = os.path.join(event.directory, legible(moved))
            event.paths = list(edits_in(arguments)) if event.tool in (events.EDIT, events.READ) else []
        if moment == AFTER:
            self.result(event, payload)
            event.output = shortened(event.output)
        return event

    def is_powershell(self, tool: str) -> bool:
        """Whether the agent's commands go to PowerShell, which on Windows they do unless a host says otherwise."""
        return tool.lower() == "powershell" or os.name == "nt"

    def tool_kind(self, tool: str) -> str:
        """SHELL, EDIT, READ, DELEGATE, ASK or OTHER."""
        kinds = {events.SHELL: self.shells, events.EDIT: self.editors, events.READ: self.readers}
        kinds |= {events.DELEGATE: self.delegators, events.ASK: self.askers}
        return next((kind for kind, names in kinds.items() if tool.lower() in names.split()), events.OTHER)

    def mcp_names(self, tool: str) -> list[str]:
        """A tool's name as patterns spell it. There are several if the server's name may end in several places."""
        return mcp_spellings(tool, *self.mcp_naming)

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
        """Fill in the event's output and outcome. Both stay unknown for a host without hooks."""

    def set_up_shell(self, script: str) -> bool:
        """At a start, have the agent's shell run these lines before each command. False if that cannot be done."""
        return False

    def answer(self, event: Event, reply: Reply) -> Payload:
        """The JSON to print; an empty one is not printed. It never approves a command."""
        answer: Payload = {"systemMessage": reply.notice} if reply.notice else {}
        if reply.deny:
            specific = {"permissionDecision": "deny", "permissionDecisionReason": reply.deny}
        elif reply.context:
            specific = {"additionalContext": reply.context}
        else:
            return answer
        return answer | {"hookSpecificOutput": {"hookEventName": event.name, **specific}}


def text_of(path: str) -> str:
    """The text of one of a host's files; empty if it is missing or cannot be read."""
    try:
        return files.read_text(path, MAX_BYTES)
    except (MemloopError, ValueError):
        return ""


def mcp_spellings(tool: str, prefix: str, separator: str) -> list[str]:
    parts = tool[len(prefix) : 200].split(separator) if tool.startswith(prefix) else []
    return [f"mcp__{separator.join(parts[:at])}__{separator.join(parts[at:])}" for at in range(1, len(parts))]


def matching(tools: str) -> Payload:
    return {"matcher": tools} if tools else {}


def field(value: object, *path: str) -> object:
    """What lies at `path` in nested objects; None where a payload has another shape than expected."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def text(value: object, *path: str) -> str:
    found = field(value, *path)
    return found if isinstance(found, str) else ""


def decoded(source: str | bytes) -> object:
    """The JSON in `source`; None if it is damaged or still being written."""
    try:
        return json.loads(decode(source) if isinstance(source, bytes) else source)
    except (ValueError, RecursionError):
        return None


def items(value: object) -> list[object]:
    """`value` if it is a list, else an empty one."""
    return value if isinstance(value, list) else []


def shortened(told: str) -> str:
    """As much of a prompt, a command or its output as hooks read."""
    return legible(both_ends(told, _LONGEST))


def edits_in(arguments: object) -> dict[str, tuple[list[str] | None, list[str]]]:
    """By each file that a tool's arguments or its patch name, the lines that go and the lines that come.

    What goes is None if the tool writes the whole file, whose old lines are then on the disk.
    """
    parts = items(field(arguments, "edits")) or [arguments]
    old, new = (
        [line for part in parts for name in names for line in text(part, name).splitlines()] for names in _SIDES
    )
    whole = [value for name in ("content", "file_text") if isinstance(value := field(arguments, name), str)]
    change = (None, whole[0].splitlines()) if whole else (old, new)
    found: dict[str, tuple[list[str] | None, list[str]]] = {text(arguments, name): change for name in _PATH_NAMES}
    for one in items(field(arguments, "replacements")):  # each of which names its own file
        old, new = (text(one, name).splitlines() for name in ("oldString", "newString"))
        known = found.get(path := text(one, "filePath"), ([], []))
        found[path] = [*(known[0] or ()), *old], known[1] + new
    patch = text(arguments) or "\n".join(text(arguments, name) for name in ("command", "patchText", "input"))
    path = ""
    for part in patch.split("\n*** ")[1:]:
        heading, *lines = part.split("\n")
        verb, _, named = heading.partition(": ")
        if verb in ("Update File", "Add File", "Delete File", "Move to"):
            path = named.strip()
        old, new = ([line[1:] for line in lines if line[:1] == sign] for sign in "-+")
        known = found.get(path, ([], []))
        found[path] = [*(known[0] or ()), *old], known[1] + new
    return {legible(path[:1000]): change for path, change in found.items() if path}


def _as_command(tool: str, arguments: object) -> str:
    pairs = list(arguments.items())[:12] if isinstance(arguments, dict) else []
    # A long value is left out, not clipped: half a secret would no longer be recognised as one.
    short = [(name, str(value)) for name, value in pairs if isinstance(value, str | int | float)]
    words = [f"--{name}={value if len(value) <= 200 else '…'}" for name, value in short]
    return " ".join([tool, *("'" + word.replace("'", "") + "'" for word in words)])

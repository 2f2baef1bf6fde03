"""The pieces that memloop puts into a host's files. Each edits text, and raises ValueError to refuse it."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from memloop import workspace
from memloop.hosts.base import Host
from memloop.install.jsonc import BLANK, Node, Settings

MARKER = "Written by `memloop init`."

# A command that only runs memloop, be it by a full path or through `uv run`, and then hides its failure.
_CALL = r"""(?P<launcher>[^;&|\n]*(?<![\w-])memloop(\.exe)?["']?) hook [^;&|\n]*(\|\| true|; exit 0 #>.*\})?"""
_TOML_TABLE = re.compile(
    r"""
    (?:\r?\n){0,2} ^\[mcp_servers\.memloop[.\]] [^\r\n]*+  # a heading of ours, and the blank line before it
    (?: (?:\s++ | \#[^\r\n]*+)++ [^\[] [^\r\n]*+ )*+        # its settings, and comments between them
    """,
    re.MULTILINE | re.VERBOSE,
)


class Piece(Protocol):
    name: str  # of its file, from the workspace's root; an absolute path for one outside the work tree
    label: str  # what a person would call it

    def present(self, source: str) -> bool: ...

    def add(self, source: str) -> str: ...

    def remove(self, source: str) -> str: ...


@dataclass
class OwnFile:
    """A whole file from `assets/`. One of that name without our marker is someone else's, and stays."""

    name: str
    label: str
    asset: str

    def present(self, source: str) -> bool:
        return MARKER in source

    def add(self, source: str) -> str:
        if source and not self.present(source):
            return source
        content = workspace.asset(self.asset).decode().replace("\r\n", "\n")
        return content.replace("\n", "\r\n") if "\r\n" in source else content

    def remove(self, source: str) -> str:
        return "" if self.present(source) else source


@dataclass
class UnmarkedFile(OwnFile):
    """A plugin's JSON file, which has no room for the marker.

    It is ours if the plugin's script has the marker (`vouched`), or if it is just as we would write it.
    """

    vouched: bool

    def present(self, source: str) -> bool:
        return bool(source) and (self.vouched or source.splitlines() == self.add("").splitlines())


@dataclass
class _Hook:
    """A hook of ours. Some hosts list hooks directly, so `node` is `entry`; others group them in entries."""

    event: str
    entries: Node
    entry: Node
    node: Node
    launcher: str


@dataclass
class Hooks:
    """One entry for each of the host's events, under "hooks"."""

    name: str
    host: Host
    label: str = "hooks"

    def events(self, source: str) -> list[str]:
        """The events that run memloop."""
        return list(dict.fromkeys(hook.event for hook in _our_hooks(Settings(source))))

    def present(self, source: str) -> bool:
        return bool(self.events(source))

    def add(self, source: str) -> str:
        """Put the current hooks in the place of any others of ours. Each keeps the launcher that the user gave it."""
        settings = Settings(source, dict(self.host.hooks_header))
        hooks = list(_our_hooks(settings))
        launchers = {hook.event: hook.launcher for hook in hooks}
        current = {hook.event for hook in hooks if self._is_current(hook)}
        for event, _ in self.host.events:
            if event not in current:
                launcher = launchers.get(event, hooks[0].launcher if hooks else "memloop")
                settings.put(("hooks", event), None, self._entry(event, launcher))
        while hook := next((hook for hook in _our_hooks(settings) if not self._is_current(hook)), None):
            _take_out(settings, hook)
        return settings.source

    def remove(self, source: str) -> str:
        settings = Settings(source, dict(self.host.hooks_header))
        while settings.source and (hook := next(_our_hooks(settings), None)):
            _take_out(settings, hook)
        return settings.source

    def _entry(self, event: str, launcher: str) -> dict[str, Any]:
        lines = self.host.hook_lines(f"{launcher} hook {self.host.name} {event}")
        return self.host.hook_entry(lines, dict(self.host.events)[event])

    def _is_current(self, hook: _Hook) -> bool:
        alone = hook.entry.value if hook.node is hook.entry else hook.entry.value | {"hooks": [hook.node.value]}
        return hook.event in dict(self.host.events) and alone == self._entry(hook.event, hook.launcher)


def _our_hooks(settings: Settings) -> Iterator[_Hook]:
    hooks = settings.container("hooks")
    for event in hooks.value if hooks else ():
        entries = settings.find("hooks", event)
        if not entries or not isinstance(entries.value, list):
            continue
        for entry in entries.children:
            group = entry.get("hooks")
            for node in group.children if group else [entry]:
                line = node.get("command") or node.get("bash")
                if line and (call := re.fullmatch(_CALL, str(line.value))):
                    yield _Hook(event, entries, entry, node, call["launcher"])


def _take_out(settings: Settings, hook: _Hook) -> None:
    """Remove a hook, and its entry unless that holds another."""
    group = hook.entry.get("hooks")
    if group and len(group.children) > 1:
        settings.remove(group, hook.node)
    else:
        settings.remove(hook.entries, hook.entry)
    settings.prune("hooks", hook.event)


@dataclass
class JsonServer:
    """The MCP server, as the member "memloop" of `section`. One that a person set up otherwise stays."""

    name: str
    section: str
    entry: dict[str, object]
    header: dict[str, object] = field(default_factory=dict)
    label: str = "MCP server"

    def present(self, source: str) -> bool:
        return Settings(source, self.header).find(self.section, "memloop") is not None

    def add(self, source: str) -> str:
        settings = Settings(source, self.header)
        if not settings.find(self.section, "memloop"):
            settings.put((self.section,), "memloop", self.entry)
        return settings.source

    def remove(self, source: str) -> str:
        settings = Settings(source, self.header)
        section, server = settings.find(self.section), settings.find(self.section, "memloop")
        if not section or not server or not _has_all(server.value, self.entry):
            return source
        settings.remove(section, server)
        settings.prune(self.section)
        return settings.source


@dataclass
class TomlServer:
    """The MCP server, as a table at the end of a TOML file."""

    name: str
    entry: dict[str, object]
    label: str = "MCP server"

    def present(self, source: str) -> bool:
        return _split_toml(source)[0] is not None

    def add(self, source: str) -> str:
        if self.present(source):
            return source
        end = "\r\n" if "\r\n" in source else "\n"
        lines = ["[mcp_servers.memloop]", *(f"{key} = {json.dumps(value)}" for key, value in self.entry.items())]
        table = end.join(lines)
        if not source or source.endswith("\n"):
            edited = source + (end if source else "") + table + end
        else:
            edited = source + end + end + table
        try:
            tomllib.loads(edited)
        except tomllib.TOMLDecodeError:
            raise ValueError("mcp_servers is not written as [mcp_servers.NAME] tables") from None
        return edited

    def remove(self, source: str) -> str:
        server, others = _split_toml(source)
        if not _has_all(server, self.entry):
            return source
        edited = _TOML_TABLE.sub("", source)
        if _split_toml(edited) != (None, others):
            raise ValueError("mcp_servers.memloop is not written as a [mcp_servers.memloop] table")
        return edited if edited.strip(BLANK) else ""


def _split_toml(source: str) -> tuple[object, dict[str, Any]]:
    """Our server's settings, if it is there, and all the others."""
    try:
        settings = tomllib.loads(source)
    except RecursionError:
        raise ValueError("nested too deeply") from None
    servers = settings.setdefault("mcp_servers", {})
    if not isinstance(servers, dict):
        raise ValueError("mcp_servers is not a table")
    return servers.pop("memloop", None), settings


def _has_all(found: object, wanted: Mapping[str, object]) -> bool:
    return isinstance(found, dict) and all(found.get(key) == value for key, value in wanted.items())

"""The pieces that memloop puts into a host's files. Each edits text, and raises ValueError to refuse it.

Taking a piece out also takes out the lists, objects and files that it leaves empty. `Blanks` holds the
exceptions: those that were empty before we came, with the white space that they held.
"""

import json
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from memloop import workspace
from memloop.install.jsonc import BLANK, JsonText, Node

MARKER = "Written by `memloop init`."
Blanks = dict[str, str]

_TOML_TABLE = re.compile(
    r"""
    (?:\r?\n){0,2} ^\[mcp_servers\.memloop[.\]] [^\r\n]*+  # a heading of ours, and the blank line before it
    (?: (?:\s++ | \#[^\r\n]*+)++ [^\[] [^\r\n]*+ )*+        # its settings, and comments between them
    """,
    re.MULTILINE | re.VERBOSE,
)


class Piece(Protocol):
    @property
    def name(self) -> str:
        """Its file, from the workspace's root."""

    @property
    def label(self) -> str:
        """What a person would call it."""

    def present(self, source: str) -> bool: ...

    def add(self, source: str, blanks: Blanks) -> str: ...

    def remove(self, source: str, blanks: Blanks) -> str: ...


@dataclass
class OwnFile:
    """A whole file from `assets/`. One of that name without our marker is someone else's, and stays."""

    name: str
    label: str
    asset: str

    def present(self, source: str) -> bool:
        return MARKER in source

    def add(self, source: str, blanks: Blanks) -> str:
        if source and not self.present(source):
            return source
        content = workspace.asset(self.asset).decode().replace("\r\n", "\n")
        return content.replace("\n", "\r\n") if "\r\n" in source else content

    def remove(self, source: str, blanks: Blanks) -> str:
        return "" if self.present(source) else source


class _Settings(JsonText):
    """A JSON settings file. `header` is what the host wants in such a file besides the settings."""

    def __init__(self, source: str, blanks: Blanks, header: Mapping[str, object]) -> None:
        super().__init__(source if source.strip(BLANK) else "{}\n")
        self.blanks, self.header, self.new = blanks, header, not source.strip(BLANK)
        self.container()

    def container(self, *keys: str, kind: type = dict) -> Node | None:
        """The object or list at `keys`, if there is one. Anything else there is refused."""
        node = self.find(*keys)
        if node and not isinstance(node.value, kind):
            raise ValueError(f"{'.'.join(keys) or 'it'} is not {'an object' if kind is dict else 'a list'}")
        return node

    def put(self, keys: tuple[str, ...], key: str | None, value: object) -> None:
        """Add a member or item to the container at `keys`, which is made if need be."""
        node = self.container(*keys, kind=dict if key else list)
        if node is None:
            self.put(keys[:-1], keys[-1], {key: value} if key else [value])
            return
        if not self.new and not self.inside(node).strip(BLANK):
            self.blanks["/".join(("", *keys))] = self.inside(node)
        elif node is self.root and node.children and node.value.keys() <= self.header.keys():
            self.blanks["header"] = ""
        additions = [*self.header.items()] if node is self.root and not node.children else []
        for name, content in [*additions, (key, value)]:
            self.append(self.find(*keys) or self.root, name, content)

    def prune(self, *keys: str) -> None:
        """Take out the container at `keys`, then its parents, as far as they are left empty."""
        for depth in range(len(keys), 0, -1):
            node, parent = self.find(*keys[:depth]), self.find(*keys[: depth - 1])
            if not node or not parent or not self._spare(node, "/".join(("", *keys[:depth]))):
                return
            self.remove(parent, node)
        if self.root.value.keys() <= self.header.keys() and "header" not in self.blanks:
            while self.root.children:
                self.remove(self.root, self.root.children[-1])
        if self._spare(self.root, "") and not self.source.strip(BLANK + "{}"):
            self.source = ""

    def _spare(self, node: Node, pointer: str) -> bool:
        """Whether a container is empty and of our making. One that we found empty gets its blanks back."""
        if self.inside(node).strip(BLANK):
            return False
        if pointer in self.blanks:
            self.fill(node, self.blanks[pointer])
        return pointer not in self.blanks


@dataclass
class Hooks:
    """One entry for each event, under "hooks"."""

    name: str
    entries: dict[str, dict[str, Any]]
    header: dict[str, object]
    earlier_matchers: Collection[tuple[str, str]]  # event and matcher
    label: str = "hooks"

    def events(self, source: str) -> list[str]:
        """The events that run memloop."""
        return list(dict.fromkeys(event for event, *_ in _our_hooks(_Settings(source, {}, self.header))))

    def present(self, source: str) -> bool:
        return bool(self.events(source))

    def changed_by_the_user(self, source: str) -> list[str]:
        """The events whose hook has a matcher that no release installed."""
        matchers = _our_matchers(_Settings(source, {}, self.header))
        return [
            event for event, matcher, _ in matchers if self._differs(event, matcher) and not self._old(event, matcher)
        ]

    def _differs(self, event: str, matcher: object) -> bool:
        return event in self.entries and matcher != self.entries[event].get("matcher", "")

    def _old(self, event: str, matcher: object) -> bool:
        return (event, matcher) in self.earlier_matchers

    def add(self, source: str, blanks: Blanks) -> str:
        settings, present = _Settings(source, blanks, self.header), self.events(source)
        # From the end of the file, so that an edit leaves the places of the others as they were.
        for event, matcher, node in reversed(_our_matchers(settings)):
            if node and self._old(event, matcher):
                settings.replace(node, self.entries[event].get("matcher", ""))
        for event, entry in self.entries.items():
            if event not in present:
                settings.put(("hooks", event), None, entry)
        return settings.source

    def remove(self, source: str, blanks: Blanks) -> str:
        settings = _Settings(source, blanks, self.header)
        while settings.source and (found := next(_our_hooks(settings), None)):
            event, container, entry = found
            settings.remove(container, entry)
            settings.prune("hooks", event)
        return settings.source


def _our_hooks(settings: _Settings) -> Iterator[tuple[str, Node, Node]]:
    """Each hook of ours: its event, its list, and its entry there, which is its group if it is alone."""
    hooks = settings.container("hooks")
    for event in hooks.value if hooks else ():
        entries = settings.find("hooks", event)
        if not entries or not isinstance(entries.value, list):
            continue
        for entry in entries.children:
            group = entry.get("hooks")
            ours = [hook for hook in group.children if _is_ours(hook)] if group else []
            if _is_ours(entry) or (group and ours and len(ours) == len(group.children)):
                yield event, entries, entry
            elif group and ours:
                yield event, group, ours[0]


def _our_matchers(settings: _Settings) -> list[tuple[str, object, Node | None]]:
    """The event and matcher of each hook of ours, with the matcher's node unless other hooks share it."""
    found: list[tuple[str, object, Node | None]] = []
    for event, container, entry in _our_hooks(settings):
        groups = settings.find("hooks", event)
        owners = [group for group in groups.children if group.get("hooks") is container] if groups else []
        node = (owners[0] if owners else entry).get("matcher")
        found.append((event, node.value if node else "", None if owners else node))
    return found


def _is_ours(hook: Node) -> bool:
    """Whether a hook only runs memloop, be it by a full path or through `uv run`."""
    line = hook.get("command") or hook.get("bash")
    if not line or not isinstance(line.value, str):
        return False
    command = line.value.removesuffix(" || true")
    return bool(re.search(r"(?<![\w-])memloop(\.exe)?[\"']? hook ", command)) and not set(";&|\n") & set(command)


@dataclass
class JsonServer:
    """The MCP server, as the member "memloop" of `section`. One that a person set up otherwise stays."""

    name: str
    section: str
    entry: dict[str, object]
    header: dict[str, object] = field(default_factory=dict)
    label: str = "MCP server"

    def present(self, source: str) -> bool:
        return _Settings(source, {}, self.header).find(self.section, "memloop") is not None

    def add(self, source: str, blanks: Blanks) -> str:
        settings = _Settings(source, blanks, self.header)
        if not settings.find(self.section, "memloop"):
            settings.put((self.section,), "memloop", self.entry)
        return settings.source

    def remove(self, source: str, blanks: Blanks) -> str:
        settings = _Settings(source, blanks, self.header)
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

    def add(self, source: str, blanks: Blanks) -> str:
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

    def remove(self, source: str, blanks: Blanks) -> str:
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

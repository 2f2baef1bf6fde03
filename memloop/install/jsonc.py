"""Editing someone else's JSON in place: comments, spacing, key order and line ends keep their bytes."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

_WIDTH = 80  # Prettier's
BLANK = " \t\r\n"
_CLOSERS = {"{": "}", "[": "]"}
_GAP = re.compile(r"(?:[ \t\r\n]++|//[^\n]*+|/\*.*?\*/)*+", re.DOTALL)


@dataclass
class Node:
    """A value and where it stands in the text."""

    start: int
    lead: int  # where its key starts; in a list, where it starts itself
    end: int = 0
    key: str | None = None
    value: Any = None
    comma: int | None = None  # where the comma after it stands
    children: list[Node] = field(default_factory=list)

    def get(self, key: str) -> Node | None:
        """The member of that name. Of two, the last one counts, as for every reader of JSON."""
        return next((child for child in reversed(self.children) if child.key == key), None)


class JsonText:
    """A JSON text that may hold comments and trailing commas. An edit makes earlier nodes stale."""

    def __init__(self, source: str) -> None:
        self._newline = "\r\n" if "\r\n" in source else "\n"
        self._load(source)

    def find(self, *keys: str) -> Node | None:
        """The value that `keys` lead to from the top."""
        node: Node | None = self.root
        for key in keys:
            node = node.get(key) if node else None
        return node

    def inside(self, container: Node) -> str:
        """The text between the brackets of an object or list."""
        return self.source[container.start + 1 : container.end - 1]

    def fill(self, container: Node, inside: str) -> None:
        """Replace the text between the brackets."""
        self._load(self.source[: container.start + 1] + inside + self.source[container.end - 1 :])

    def spread(self, container: Node, parts: list[str]) -> None:
        """Fill a list or object with these parts, each on a line of its own."""
        start = self._newline + self._margin(container.start)
        self.fill(container, ",".join(start + self._step() + part for part in parts) + start)

    def gather(self, container: Node) -> None:
        """Put a list on one line, if it fits there and holds no comment."""
        inside = ", ".join(self.parts(container))
        column = container.start - self.source.rfind("\n", 0, container.start)
        if column + len(inside) < _WIDTH and self.inside(container).count("/") == inside.count("/"):
            self.fill(container, inside)

    def parts(self, container: Node) -> list[str]:
        """The text of each member or item."""
        return [self.source[child.lead : child.end] for child in container.children]

    def append(self, container: Node, key: str | None, value: object) -> None:
        """Add a last member (or, without a key, a last item) laid out like its neighbours."""
        source, inside = self.source, self.inside(container)
        at = container.start + 1 + len(inside.rstrip(BLANK))
        # Blanks that end a line comment belong to it, and would be lost with what follows them.
        if "\n" in source[at : container.end]:
            at += len(source[at : container.end].partition("\n")[0].rstrip("\r"))
        added = self._layout(container, key, value)
        last = container.children[-1] if container.children else None
        if last is None:
            if "\n" in added and "\n" not in source[at : container.end]:
                added += self._newline + self._margin(container.start)
        elif last.comma is None:
            source, at = f"{source[: last.end]},{source[last.end :]}", at + 1
        else:
            added += ","
        self._load(source[:at] + added + source[at:])

    def remove(self, container: Node, child: Node) -> None:
        """Take out a member or item with its comma: the exact reverse of `append`."""
        before, after = self.source[: child.lead], self.source[child.end :]
        if child.comma is not None:
            after = self.source[child.end : child.comma] + self.source[child.comma + 1 :]
        comma = max((other.comma or 0 for other in container.children if other.lead < child.lead), default=0)
        kept = before.rstrip(BLANK)
        if "\n" in before[len(kept) :] and after.startswith(("\n", "\r\n")):
            before = before[: before.rindex("\n")].removesuffix("\r")
        elif "//" not in kept[max(comma, container.start) :].rpartition("\n")[2]:
            before = kept  # After a line comment the line break stays, or it would swallow what follows.
        if comma and child.comma is None:
            before = before[:comma] + before[comma + 1 :]
        self._load(before + after)

    def _layout(self, container: Node, key: str | None, value: object) -> str:
        label = "" if key is None else f"{json.dumps(key)}: "
        inside = self.inside(container)
        if inside.strip(BLANK) and "\n" not in inside:
            return f" {label}{json.dumps(value)}"
        if not container.children and container is not self.root and "\n" not in self.inside(self.root):
            return label + json.dumps(value)
        step = self._step()
        margin = self._margin(container.start) + step
        if container.children and "\n" in self.source[container.start : container.children[0].lead]:
            margin = self._margin(container.children[0].lead)
        return f"\n{_spread(label, value, step, _WIDTH - len(margin))}".replace("\n", self._newline + margin)

    def _step(self) -> str:
        """One level of this file's indentation."""
        return (self._margin(self.root.children[0].lead) if self.root.children else "") or "  "

    def _margin(self, at: int) -> str:
        line = self.source[self.source.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _load(self, source: str) -> None:
        self.source = source
        try:
            self.root = self._value(self._skip(0))
        except RecursionError:
            raise self._fault("nested too deeply", 0) from None
        if (end := self._skip(self.root.end)) < len(source):
            raise self._fault("unexpected text", end)

    def _value(self, at: int) -> Node:
        node = Node(start=at, lead=at)
        closer = _CLOSERS.get(self.source[at : at + 1])
        if closer is None:
            node.value, node.end = self._scalar(at)
            return node
        node.children = list(self._children(node, closer))
        if closer == "}":
            node.value = {child.key: child.value for child in node.children}
        else:
            node.value = [child.value for child in node.children]
        return node

    def _children(self, parent: Node, closer: str) -> Iterator[Node]:
        at = self._skip(parent.start + 1)
        while not self.source.startswith(closer, at):
            child = self._member(at) if closer == "}" else self._value(at)
            at = self._skip(child.end)
            if self.source.startswith(",", at):
                child.comma, at = at, self._skip(at + 1)
            elif not self.source.startswith(closer, at):
                raise self._fault(f"expected , or {closer}", at)
            yield child
        parent.end = at + 1

    def _member(self, at: int) -> Node:
        key, end = self._scalar(at)
        colon = self._skip(end)
        if not isinstance(key, str) or not self.source.startswith(":", colon):
            raise self._fault("expected a quoted name and a colon", at)
        node = self._value(self._skip(colon + 1))
        node.key, node.lead = key, at
        return node

    def _scalar(self, at: int) -> tuple[object, int]:
        try:
            return json.JSONDecoder().raw_decode(self.source, at)
        except ValueError:
            raise self._fault("expected a value", at) from None

    def _skip(self, at: int) -> int:
        gap = _GAP.match(self.source, at)
        return gap.end() if gap else at

    def _fault(self, problem: str, at: int) -> ValueError:
        line = self.source.count("\n", 0, at) + 1
        return ValueError(f"{problem} in line {line}")


class Settings(JsonText):
    """A host's settings file. `header` is what the host wants in such a file besides the settings."""

    def __init__(self, source: str, header: Mapping[str, object] | None = None) -> None:
        super().__init__(source if source.strip(BLANK) else "{}\n")
        self.header = header or {}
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
        additions = [*self.header.items()] if node is self.root and not node.children else []
        for name, content in [*additions, (key, value)]:
            self.append(self.find(*keys) or self.root, name, content)

    def prune(self, *keys: str) -> None:
        """Take out the container at `keys`, then its parents and at last the whole text, as far as they are empty."""
        for depth in range(len(keys), 0, -1):
            node, parent = self.find(*keys[:depth]), self.find(*keys[: depth - 1])
            if not node or not parent or self.inside(node).strip(BLANK):  # Even a comment keeps it.
                return
            self.remove(parent, node)
        while self.root.children and self.root.value.keys() <= self.header.keys():
            self.remove(self.root, self.root.children[-1])
        if not self.inside(self.root).strip(BLANK):
            self.fill(self.root, "")
        if self.source.strip(BLANK) == "{}":
            self.source = ""


def _spread(label: str, value: object, step: str, width: int) -> str:
    """A member or item as Prettier lays it out: a line for each part, but one for a list of words that fits."""
    compact = label + json.dumps(value)
    if isinstance(value, dict) and value:
        brackets, parts = "{}", [(f"{json.dumps(key)}: ", part) for key, part in value.items()]
    elif isinstance(value, list) and value and (len(compact) >= width or isinstance(value[0], dict)):
        brackets, parts = "[]", [("", part) for part in value]
    else:
        return compact
    inside = ",".join(f"\n{_spread(name, part, step, width - len(step))}" for name, part in parts)
    return label + brackets[0] + inside.replace("\n", "\n" + step) + "\n" + brackets[1]

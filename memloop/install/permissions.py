"""The allow rule, which lets an agent keep and find lessons without a prompt and decide nothing."""

import json
import os
from dataclasses import dataclass

from memloop.hosts.base import Host
from memloop.install.jsonc import Settings
from memloop.install.pieces import MARKER

ALLOWED = (
    *("log", "remember", "recall", "repeat", "prevented", "merge", "unmerge"),
    *("edit", "retire", "propose", "show", "list", "fact", "brief"),
)
# Every other command, for a host that can only allow the whole program.
WITHHELD = (
    *("approve", "reject", "review", "init", "uninstall", "import", "export", "tidy", "tune"),
    *("move", "doctor", "stats", "check", "hook", "mcp", "memory", "agent"),
)

_ALLOW = ("permissions", "allow")
_HOLDER = "# Wanted by "


def rule(host: Host) -> list[str]:
    """The rule in the host's own words."""
    return host.allow_rule(ALLOWED, WITHHELD)


@dataclass
class AllowList:
    """Items of `permissions.allow` in a JSON settings file.

    A list on one line is spread, as a formatter would. Our items then go first, by which `remove` knows to undo that.
    """

    name: str
    items: list[str]
    label: str = "allow rule"

    def present(self, source: str) -> bool:
        found = Settings(source).find(*_ALLOW)
        return bool(found and any(child.value in self.items for child in found.children))

    def add(self, source: str) -> str:
        settings = Settings(source)
        found = settings.container(*_ALLOW, kind=list)
        if found is None:
            settings.put(_ALLOW[:1], _ALLOW[1], self.items)
            return settings.source
        missing = [item for item in self.items if item not in found.value]
        on_one_line = found.children and settings.inside(found) == ", ".join(settings.parts(found))
        if missing and on_one_line and "\n" in settings.inside(settings.root):
            settings.spread(found, [*map(json.dumps, missing), *settings.parts(found)])
            return settings.source
        for item in missing:
            settings.put(_ALLOW, None, item)
        return settings.source

    def remove(self, source: str) -> str:
        if not self.present(source):
            return source
        settings = Settings(source)
        found = settings.find(*_ALLOW)
        was_on_one_line = found and found.children[0].value in self.items
        while found and (ours := [child for child in found.children if child.value in self.items]):
            settings.remove(found, ours[-1])
            found = settings.find(*_ALLOW)
        if found and was_on_one_line:
            settings.gather(found)
        settings.prune(*_ALLOW)
        return settings.source


@dataclass
class AllowFile:
    """A file of rules that is all ours. One that several repos share names them, and goes with the last."""

    name: str
    lines: list[str]
    holder: str  # the repo, if the file is shared
    label: str = "allow rule"

    def present(self, source: str) -> bool:
        return MARKER in source

    def add(self, source: str) -> str:
        if source and not self.present(source):
            return source
        own = [self.holder] if self.holder else []
        return self._content(source, list(dict.fromkeys([*_holders(source), *own])))

    def remove(self, source: str) -> str:
        holders = _holders(source)
        if not self.present(source) or (holders and self.holder and self.holder not in holders):
            return source
        others = [holder for holder in holders if holder != self.holder and os.path.isdir(holder)]
        return self._content(source, others) if others and self.holder else ""

    def _content(self, source: str, holders: list[str]) -> str:
        head = f"# {MARKER} Delete this line to keep your own changes to this file."
        lines = [head, *(_HOLDER + json.dumps(holder) for holder in holders), *self.lines, ""]
        return ("\r\n" if "\r\n" in source else "\n").join(lines)


def _holders(source: str) -> list[str]:
    return [str(json.loads(line.removeprefix(_HOLDER))) for line in source.splitlines() if line.startswith(_HOLDER)]

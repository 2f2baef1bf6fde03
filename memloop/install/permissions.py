"""The allow rule, which lets an agent keep and find lessons without a prompt and decide nothing."""

import json
import os
from dataclasses import dataclass

from memloop.hosts.base import Host
from memloop.install.pieces import MARKER
from memloop.install.settings import Blanks, Settings

ALLOWED = (
    *("log", "remember", "recall", "repeat", "prevented", "merge", "unmerge"),
    *("edit", "retire", "propose", "show", "list", "fact", "brief"),
)
# For a host that can only allow the whole program: those that decide, change settings, or run or write other files.
WITHHELD = ("approve", "reject", "review", "init", "uninstall", "import", "export", "tidy", "tune", "memory", "agent")

_ALLOW = ("permissions", "allow")
_WAS_ONE_LINE = "allow list on one line"  # in `Blanks`
_HOLDER = "# Wanted by "


def rule(host: Host) -> list[str]:
    """The rule in the host's own words."""
    return host.allow_rule(ALLOWED, WITHHELD)


@dataclass
class AllowList:
    """Items of `permissions.allow` in a JSON settings file."""

    name: str
    items: list[str]
    label: str = "allow rule"

    def present(self, source: str) -> bool:
        found = Settings(source, {}, {}).find(*_ALLOW)
        return bool(found and any(child.value in self.items for child in found.children))

    def add(self, source: str, blanks: Blanks) -> str:
        settings = Settings(source, blanks, {})
        found = settings.container(*_ALLOW, kind=list)
        if found is None:
            settings.put(_ALLOW[:1], _ALLOW[1], self.items)
            return settings.source
        missing = [item for item in self.items if item not in found.value]
        on_one_line = found.children and settings.inside(found) == ", ".join(settings.parts(found))
        if missing and on_one_line and "\n" in settings.inside(settings.root):
            blanks[_WAS_ONE_LINE] = ""
            settings.spread(found)  # as the repo's formatter would
        for item in missing:
            settings.put(_ALLOW, None, item)
        return settings.source

    def remove(self, source: str, blanks: Blanks) -> str:
        if not self.present(source):
            return source
        settings = Settings(source, blanks, {})
        while (found := settings.find(*_ALLOW)) and self.present(settings.source):
            settings.remove(found, next(child for child in reversed(found.children) if child.value in self.items))
        if found and _WAS_ONE_LINE in blanks and not settings.has_comments(found):
            settings.fill(found, ", ".join(settings.parts(found)))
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

    def add(self, source: str, blanks: Blanks) -> str:
        if source and not self.present(source):
            return source
        own = [self.holder] if self.holder else []
        return self._content(source, list(dict.fromkeys([*_holders(source), *own])))

    def remove(self, source: str, blanks: Blanks) -> str:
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

"""Our entries among a host's hooks: knowing them, bringing them up to date, and taking them out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from memloop.hosts.base import Host, sh_line
from memloop.install.jsonc import Node
from memloop.install.settings import Blanks, Settings

# A command that only runs memloop, be it by a full path or through `uv run`.
_CALL = re.compile(r"""(?P<launcher>[^;&|\n]*(?<![\w-])memloop(\.exe)?["']?) hook [^;&|\n]*""")


@dataclass
class Hooks:
    """One entry for each of the host's events, under "hooks"."""

    name: str
    host: Host
    label: str = "hooks"

    def events(self, source: str) -> list[str]:
        """The events that run memloop."""
        return list(dict.fromkeys(hook.event for hook in self._ours(self._settings(source, {}))))

    def present(self, source: str) -> bool:
        return bool(self.events(source))

    def changed_by_the_user(self, source: str) -> list[str]:
        """The events whose hook has a matcher that no release installed."""
        usual = {*self.host.events, *self.host.earlier_matchers}
        return [
            hook.event
            for hook in self._ours(self._settings(source, {}))
            if hook.event in dict(self.host.events) and (hook.event, hook.matcher) not in usual
        ]

    def add(self, source: str, blanks: Blanks) -> str:
        settings = self._settings(source, blanks)
        while any(self._update(settings, hook) for hook in self._ours(settings)):
            pass  # Each edit moves the other hooks, so they are looked for again.
        present = {hook.event: hook.launcher for hook in self._ours(settings)}
        launcher = next(iter(present.values()), "memloop")
        for event, matcher in self.host.events:
            if event not in present:
                lines = self.host.hook_lines(self._call(launcher, event))
                settings.put(("hooks", event), None, self.host.hook_entry(lines, matcher))
        return settings.source

    def remove(self, source: str, blanks: Blanks) -> str:
        settings = self._settings(source, blanks)
        while settings.source and (hook := next(self._ours(settings), None)):
            if hook.shares_its_entry:
                settings.remove(hook.entry.get("hooks") or hook.entry, hook.node)
            else:
                settings.remove(hook.entries, hook.entry)
            settings.prune("hooks", hook.event)
        return settings.source

    def _settings(self, source: str, blanks: Blanks) -> Settings:
        return Settings(source, blanks, dict(self.host.hooks_header))

    def _call(self, launcher: str, event: str) -> str:
        return f"{launcher} hook {self.host.name} {event}"

    def _update(self, settings: Settings, hook: "_Hook") -> bool:
        """Make one change that a hook of an earlier release needs. False if it needs none."""
        matcher = hook.entry.get("matcher")
        if matcher and not hook.shares_its_entry and (hook.event, hook.matcher) in self.host.earlier_matchers:
            settings.replace(matcher, dict(self.host.events)[hook.event])
            return True
        call = self._call(hook.launcher, hook.event)
        if hook.line != sh_line(call):
            return False
        for name, line in self.host.hook_lines(call).items():
            found = hook.node.get(name)
            if found is None:
                settings.append(hook.node, name, line)
                return True
            if found.value == hook.line != line:
                settings.replace(found, line)
                return True
        return False

    def _ours(self, settings: Settings) -> Iterator["_Hook"]:
        endings = [sh_line(""), next(iter(self.host.hook_lines("").values()))]
        for event, entries, entry, node in _all_hooks(settings):
            found = node.get("command") or node.get("bash")
            if found and isinstance(line := found.value, str):
                command = line.removesuffix(endings[0]).removesuffix(endings[1]).removesuffix(" || true")
                if call := _CALL.fullmatch(command):
                    yield _Hook(event, entries, entry, node, line, call["launcher"])


@dataclass
class _Hook:
    """A hook of ours. Some hosts list hooks directly, so `node` is `entry`; others group them in entries."""

    event: str
    entries: Node
    entry: Node
    node: Node
    line: str
    launcher: str

    @property
    def matcher(self) -> str:
        return str(self.entry.value.get("matcher", ""))

    @property
    def shares_its_entry(self) -> bool:
        return self.node is not self.entry and len(self.entry.value["hooks"]) > 1


def _all_hooks(settings: Settings) -> Iterator[tuple[str, Node, Node, Node]]:
    """Each hook in the file: its event, that event's list, its entry there, and itself."""
    hooks = settings.container("hooks")
    for event in hooks.value if hooks else ():
        entries = settings.find("hooks", event)
        if entries and isinstance(entries.value, list):
            for entry in entries.children:
                group = entry.get("hooks")
                for node in group.children if group else [entry]:
                    yield event, entries, entry, node

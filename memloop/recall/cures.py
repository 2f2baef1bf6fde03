"""Cures: settings of the agent's shell that end a mistake. A lesson proposes one, and a person approves it.

An approval is for one person, one clone and one exact text. So it is kept in the person's own folder, where no repo
can put one.
"""

from __future__ import annotations

import json
import os
import re
from zlib import crc32

from memloop import files
from memloop.ledger import keys
from memloop.match.incidents.errors import PYTHON, ZSH, built_in_cure
from memloop.recall.rests import Rests
from memloop.wording import quoted
from memloop.workspace import Workspace, common_directory, find, repository_root, user_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from memloop.ledger.entry import Entry

FILE, _CLONE_ID = "cures.json", "clone-id"
# A shell runs or evaluates these, or they say who is at the terminal.
_NEVER_SET = (
    r"BASH\w*|ENV|ZDOTDIR|R?PS\d|R?PROMPT\w*|(?:READ)?NULLCMD|IFS|S?RANDOM|SECONDS|OPTIND|HIST\w+|SAVEHIST|LINES|COLUMNS"
    r"|SHLVL|FUNCNEST|MAILCHECK|LISTMAX|KEYTIMEOUT|E?[UG]ID|MEMLOOP_\w*|CLAUDE\w*"
)


class Cures:
    """What this person has decided on the cures of one clone."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._path = workspace, os.path.join(user_folder(), FILE)
        self._decisions = self._read().get(self._clone(), {})

    def _read(self) -> dict[str, dict[str, dict[str, Any]]]:
        """By clone and key: the `cure` as it was then, whether it was `approved`, and how often it has `failed`."""
        try:
            return dict(json.loads(files.read(self._path) or "{}"))
        except (ValueError, TypeError):
            return {}

    def _clone(self) -> str:
        """The clone's place, and a token that a new clone in the same place lacks."""
        folder = self._workspace.clone_folder
        return f"{folder} {files.read_text(os.path.join(folder, _CLONE_ID))}" if folder else self._workspace.root

    def _decision(self, entry: Entry) -> dict[str, Any]:
        decision = self._decisions.get(entry.key, {})
        return decision if decision and decision.get("cure") == proposed(entry) else {}

    def in_force(self, entries: Iterable[Entry]) -> list[Entry]:
        """Those of the entries whose cure is approved as it stands. Pass only entries that are in force."""
        return [entry for entry in entries if self._decision(entry).get("approved")]

    def cured(self, entries: list[Entry]) -> list[Entry]:
        """Those of the entries all of whose cure is in force, by their own approval or, for a slip, another's."""
        approved = self.in_force(entries)
        settings = {setting for entry in approved for setting in proposed(entry)}
        slips = [entry for entry in entries if settings and entry.kind == "error" and not entry.is_rule]
        alike = [entry for entry in slips if (cure := proposed(entry)) and settings.issuperset(cure)]
        return [entry for entry in entries if entry in approved or entry in alike]

    def waiting(self, entries: list[Entry]) -> list[Entry]:
        """Those of the entries whose cure needs a decision, and of several with one cure only the first."""
        answered = [proposed(entry) for entry in entries if self._decision(entry)]
        cured, resting, found = self.cured(entries), Rests(self._workspace), []
        for entry in sorted(entries, key=lambda entry: -entry.count):
            if (cure := proposed(entry)) and cure not in answered and entry not in cured and not resting.hides(entry):
                answered.append(cure)
                found.append(entry)
        return found

    def failures(self, entry: Entry) -> int:
        """How often an entry's error has come back in a shell that had its cure."""
        return int(self._decision(entry).get("failed", 0))

    def decide(self, entry: Entry, *, approved: bool) -> None:
        workspace = self._workspace
        if workspace.clone_folder and not os.path.exists(token := workspace.clone_path(_CLONE_ID)):
            files.write(token, keys.random().encode(), private=True)
        if approved and PYTHON in proposed(entry):
            files.write(shim := os.path.join(_shims(), "python"), b'#!/bin/sh\nexec python3 "$@"\n')
            os.chmod(shim, 0o755)
        self._store(entry, {"cure": proposed(entry), "approved": approved})

    def note_failure(self, entry: Entry) -> None:
        if decision := self._decision(entry):
            self._store(entry, decision | {"failed": self.failures(entry) + 1})

    def _store(self, entry: Entry, decision: dict[str, Any]) -> None:
        os.makedirs(user_folder(), exist_ok=True)
        with files.Lock(self._path + ".lock"):
            stored = self._read()
            self._decisions = stored[self._clone()] = stored.get(self._clone(), {}) | {entry.key: decision}
            files.write(self._path, json.dumps(stored, indent=1).encode(), private=True)


def proposed(entry: Entry) -> list[str]:
    """An entry's cure: its `env`, or else what is built in for its error. Empty if it has none that may be set."""
    if entry.external:
        return []
    if not entry.env:
        return built_in_cure(entry.what) if entry.kind == "error" else []
    from memloop.redact import redact

    # A line may have been typed by hand.
    fit = all(can_be_set(one.partition("=")[0]) and one.isprintable() and redact(one) == one for one in entry.env)
    return list(entry.env) if fit else []


def can_be_set(name: str) -> bool:
    return name.isascii() and name.isidentifier() and not re.fullmatch(_NEVER_SET, name, re.IGNORECASE)


def script(settings: Iterable[str], workspace: Workspace, *, follows: bool = True, conversation: str = "") -> str:
    """Lines for sh, bash or zsh that make these settings. No part of a lesson's text is read as code.

    If it `follows` the agent, $ROOT is whichever worktree of the clone the lines are run in.
    The lines for a `conversation` leave a setting out once its `end_marker` exists.
    """
    root = '"$memloop_root"' if follows else quoted(workspace.checkout)
    lines = []
    for setting in settings:
        name, _, value = setting.partition("=")
        if setting == ZSH:
            lines.append('if [ -n "${ZSH_VERSION-}" ]; then setopt no_nomatch; fi')
        elif setting == PYTHON:
            lines.append(f'export PATH="$PATH":{quoted(_shims())}')
        else:
            # A list that was empty must not gain an empty member, which means the current directory.
            words = {"ROOT": root, "HOME": '"$HOME"', name: f'"${{{name}-}}"'}
            words |= {f":{name}": f'"${{{name}:+:${name}}}"', f"{name}:": f'"${{{name}:+${name}:}}"'}
            parts = [words[part] if at % 2 else quoted(part, always=True) for at, part in _parts(name, value) if part]
            lines.append(f"export {name}={''.join(parts)}")
        if conversation:
            lines[-1] = f"[ -e {quoted(end_marker(conversation, setting))} ] || {lines[-1]}"
    if any("$memloop_root" in line for line in lines):
        lines = [*_finding_root(workspace), *lines]
    return "".join(f"{line}\n" for line in lines)


def end_marker(conversation: str, setting: str) -> str:
    """The file that ends a setting in a conversation, whose host takes a `script` only at the start."""
    return os.path.join(user_folder(), "ended-cures", f"{crc32(f'{conversation} {setting}'.encode()):08x}")


def are_variables(settings: list[str]) -> bool:
    """Whether variables alone can make these settings. They cannot set an option of zsh."""
    return ZSH not in settings


def variables(settings: Iterable[str], workspace: Workspace, directory: str) -> dict[str, str]:
    """What `script` would export for a command in `directory`, from this process's environment."""
    there = find(directory)
    root = (there if there and there.clone_folder == workspace.clone_folder != "" else workspace).checkout
    found: dict[str, str] = {}
    for setting in settings:
        if setting == PYTHON:
            found["PATH"] = found.get("PATH", os.environ.get("PATH", "")) + os.pathsep + _shims()
        else:
            name, _, value = setting.partition("=")
            old = found.get(name, os.environ.get(name, ""))
            words = {"ROOT": root, "HOME": os.path.expanduser("~"), name: old}
            words |= {f":{name}": old and f":{old}", f"{name}:": old and f"{old}:"}
            found[name] = "".join(words[part] if at % 2 else part for at, part in _parts(name, value))
    return found


def _parts(name: str, value: str) -> list[tuple[int, str]]:
    """A value in numbered parts: text at the even places, and at the odd ones what is to be expanded."""
    own = rf"\$(?:{name}\b|\{{{name}\}})"
    pieces = re.split(rf"(^{own}:|:{own}|{own}|\$(?:ROOT|HOME)\b|\$\{{(?:ROOT|HOME)\}})", value)
    return [(at, re.sub("[${}]", "", piece) if at % 2 else piece) for at, piece in enumerate(pieces)]


def _finding_root(workspace: Workspace) -> list[str]:
    """Lines that set `memloop_root`. The agent may move to another worktree, and its tests must then use that one."""
    lines = [f"memloop_root={quoted(workspace.checkout)}"]
    if top := repository_root(workspace.checkout):
        below = quoted(workspace.checkout[len(top) :], always=True)
        common = "$(git rev-parse --path-format=absolute --git-common-dir 2>/dev/null)"
        lines.append(
            f'if [ "{common}" = {quoted(common_directory(top))} ] && memloop_top=$(git rev-parse --show-toplevel'
            f' 2>/dev/null); then memloop_root="$memloop_top"{below}; fi'
        )
    return lines


def _shims() -> str:
    return os.path.join(user_folder(), "shims")

"""Which instruction files each host reads."""

import os
import re

from memloop import files
from memloop.errors import MemloopError
from memloop.hosts import host_named
from memloop.workspace import Workspace


class Reader:
    """A host as a reader of instruction files. Paths are from the workspace's root."""

    def __init__(
        self,
        host: str,
        *,
        own: tuple[str, ...],  # the files that it reads whenever they exist
        fallback: str = "",  # the file that it reads if it has none of its own
        rule_folders: tuple[str, ...] = (),  # it reads the files in these, and they hide nothing
        nested: tuple[str, ...] = (),  # what it reads in a subfolder when it starts above that
        imports: bool = False,  # whether `@FILE` in a file of its own brings that file in
        renamed_in: str = "",  # the settings whose `context.fileName` replaces `own` and `nested`
        limit: int = 0,  # the bytes that it reads of a file, if not all
    ) -> None:
        self.host, self.own, self.fallback = host, own, fallback
        self.rule_folders, self.nested, self.imports = rule_folders, nested, imports
        self.renamed_in, self.limit = renamed_in, limit

    @property
    def title(self) -> str:
        return host_named(self.host).title

    def reads(self, workspace: Workspace, name: str) -> bool:
        """Whether it reads the file, once that exists. A link to the file, or an import of it, will do."""
        folder = os.path.dirname(name)
        if name.startswith(self.rule_folders):
            return True
        renamed = self._renamed(workspace)
        own, nested = renamed or self.own, renamed or self.nested
        names = list(own)
        if self.fallback and not any(exists(workspace, one) for one in own):
            names.append(self.fallback)
            if nested and not any(exists(workspace, os.path.join(folder, one)) for one in nested):
                nested = (*nested, self.fallback)
        if folder:
            names += [f"{folder}/{one}" for one in nested]
        if self.imports:
            names += [imported for one in names for imported in _imports(workspace, one)]
        return _real(workspace, name) in {_real(workspace, one) for one in names}

    def hides(self, workspace: Workspace, name: str) -> bool:
        """Whether making this file would end its reading of the fallback."""
        fallen_back = bool(self.fallback) and not any(exists(workspace, one) for one in self.own)
        return fallen_back and name in self.own and exists(workspace, self.fallback)

    def _renamed(self, workspace: Workspace) -> tuple[str, ...]:
        source = read(workspace, self.renamed_in) if self.renamed_in else ""
        found = re.search(r'"(?:fileName|contextFileName)"\s*:\s*("[^"]*"|\[[^\]]*\])', source)  # It may have comments.
        return tuple(re.findall(r'"([^"\0]+)"', found[1])) if found else ()


READERS = (
    Reader(
        "claude",
        own=("CLAUDE.md", ".claude/CLAUDE.md"),
        fallback="AGENTS.md",
        rule_folders=(".claude/rules/",),
        nested=("CLAUDE.md",),
        imports=True,
    ),
    Reader("codex", own=("AGENTS.override.md",), fallback="AGENTS.md", limit=32 * 1024),
    Reader(
        "gemini",
        own=("GEMINI.md",),
        nested=("GEMINI.md",),
        imports=True,
        renamed_in=".gemini/settings.json",
    ),
    Reader(
        "copilot",
        own=(".github/copilot-instructions.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md"),
        rule_folders=(".claude/rules/", ".github/instructions/"),
        nested=("AGENTS.md",),
    ),
    Reader(
        "opencode",
        own=("AGENTS.md",),
        fallback="CLAUDE.md",
        nested=("AGENTS.md",),
    ),
    Reader(
        "cursor",
        own=("AGENTS.md",),
        rule_folders=(".cursor/rules/",),
        nested=("AGENTS.md",),
    ),
)


def installed(workspace: Workspace) -> list[Reader]:
    """The hosts that run memloop in this repo: those that it sets up, or else those that the user has for all repos."""
    if workspace.personal:
        return []
    here, everywhere = [], []
    for reader in READERS:
        host = host_named(reader.host)
        sign = "memloop" if host.plugin else r"""memloop(\.exe)?[\\"']* hook """
        if any(re.search(sign, read(workspace, name)) for name in (host.hooks_file, host.private_hooks_file) if name):
            here.append(reader)
        elif re.search(sign, _text_at(host.user_file(host.hooks_file))):
            everywhere.append(reader)
    return here or everywhere


def of(workspace: Workspace, name: str) -> list[Reader]:
    """The installed hosts that read a file."""
    return [reader for reader in installed(workspace) if reader.reads(workspace, name)]


def exists(workspace: Workspace, name: str) -> bool:
    return os.path.exists(os.path.join(workspace.root, name))


def read(workspace: Workspace, name: str) -> str:
    """The text of a file in the repo; empty if it is missing or cannot be read."""
    try:
        return files.read_text(workspace.inside(name), 2_000_000)
    except MemloopError:
        return ""


def _text_at(path: str) -> str:
    try:
        return files.read_text(path, 2_000_000)
    except MemloopError:
        return ""


def _real(workspace: Workspace, name: str) -> str:
    return os.path.realpath(os.path.join(workspace.root, name))


def _imports(workspace: Workspace, name: str) -> list[str]:
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", read(workspace, name))
    return [os.path.join(os.path.dirname(name), one) for one in re.findall(r"(?<!\S)@([\w./-]+\.md)\b", prose)]

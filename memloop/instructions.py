"""Instruction files such as AGENTS.md. What memloop adds is marked, and taking it out restores every byte."""

import os
import re

from memloop import files, text
from memloop.errors import MemloopError
from memloop.workspace import Workspace, asset

KNOWN = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md", ".claude/CLAUDE.md")
_RULES = "<!-- memloop:rules -->"
_RULE = re.compile(r"<!-- memloop:([0-9a-f]{12,16}) -->\s*$")
_SNIPPET, _SNIPPET_END = "<!-- memloop:snippet -->", "<!-- /memloop:snippet -->"
_SNIPPET_NOTE = "snippet-files"


class InstructionFile:
    """An instruction file, as it is on disk and as it is to be."""

    def __init__(self, workspace: Workspace, name: str) -> None:
        self.name, self.path = name, checked_path(workspace, name)
        self.existed = os.path.exists(self.path)
        self._data = files.read(self.path)
        self._codec = text.codec(self._data)
        self._errors = "surrogateescape" if self._codec == "utf-8" else "replace"
        source = self._data.decode(self._codec, self._errors)
        self._bom = "\ufeff" if source.startswith("\ufeff") else ""
        self._carriage_return = text.line_end(self._data)[:-1]
        self._before = source[len(self._bom) :].split("\n")
        self.lines = list(self._before)
        self._emptied = False

    def find(self, marker: str) -> int | None:
        return next((at for at, line in enumerate(self.lines) if line.rstrip().endswith(marker)), None)

    def rules(self) -> dict[str, str]:
        """The promoted rules that stand in it: by key, the line."""
        return {found[1]: line for line in self.lines if (found := _RULE.search(line[-80:]))}

    def insert(self, at: int, lines: list[str]) -> None:
        added = [line + self._carriage_return for line in lines]
        if at == len(self.lines):  # The file has no final newline, and stays so.
            self.lines[-1] += self._carriage_return
            added[-1] = lines[-1]
        self.lines[at:at] = added

    def append(self, lines: list[str]) -> None:
        """Add a paragraph at the end."""
        end = len(self.lines) if self.lines[-1] else len(self.lines) - 1
        self.insert(end, ["", *lines] if self.existed else lines)

    def cut(self, start: int, end: int) -> None:
        if end == len(self.lines) and start:
            self.lines[start - 1] = self.lines[start - 1].removesuffix("\r")
        del self.lines[start:end]

    def cut_paragraph(self, start: int, end: int) -> None:
        """Undo `append`. A file that held nothing else was made by it, and goes."""
        at_top = start == 0
        if not at_top and not self.lines[start - 1].strip():
            start -= 1
        elif at_top and len(self.lines) > end + 1 and not self.lines[end].strip():
            end += 1
        self.cut(start, end)
        if at_top:
            self._emptied = not any(self.lines)

    def diff(self) -> list[str]:
        """The change, as the lines of a unified diff without its headers."""
        from difflib import unified_diff

        old, new = ([line.rstrip("\r") for line in lines] for lines in (self._before, self.lines))
        return [line for line in list(unified_diff(old, new, n=1, lineterm=""))[2:] if line.strip() and line[0] != "@"]

    def write(self) -> None:
        if files.read(self.path) != self._data:
            raise MemloopError(f"{self.name} changed in the meantime; run the command again")
        if self._emptied:
            files.remove(self.path)
        elif self.lines != self._before:
            files.write(self.path, (self._bom + "\n".join(self.lines)).encode(self._codec, self._errors))


def checked_path(workspace: Workspace, name: str) -> str:
    """The real path of a Markdown file that may take rules. The user's own rules may go anywhere."""
    if not name or not name.isprintable():
        raise MemloopError("name the instruction file to write to, with --target FILE")
    path = os.path.realpath(os.path.expanduser(name)) if workspace.personal else workspace.inside(name)
    if not path.lower().endswith((".md", ".mdc")) or path.startswith(workspace.folder + os.sep):
        raise MemloopError(f"{name} is not an instruction file; name a .md or .mdc file outside .learnings/")
    return path


def default_target(workspace: Workspace) -> str:
    """The instruction file that the repo has. Only a person can say where their own rules go."""
    if workspace.personal:
        return ""
    return next((name for name in KNOWN if os.path.exists(os.path.join(workspace.root, name))), KNOWN[0])


def with_rule(workspace: Workspace, name: str, key: str, rule: str) -> InstructionFile:
    """The file with the rule under memloop's heading, in place of any earlier wording."""
    document = InstructionFile(workspace, name)
    line = f"- {text.inert(rule).replace('<!--', '&lt;!--')} <!-- memloop:{key} -->"
    marked = [at for at, found in enumerate(document.lines) if _RULE.search(found[-80:])]
    if (earlier := document.find(f"<!-- memloop:{key} -->")) is not None:
        document.lines[earlier] = line + "\r" if document.lines[earlier].endswith("\r") else line
    elif (heading := document.find(_RULES)) is None:
        document.append([f"## Learned rules {_RULES}", "", line])
    elif marked and marked[-1] > heading:
        document.insert(marked[-1] + 1, [line])
    else:
        document.insert(heading + 1, ["", line])
    return document


def without_rule(workspace: Workspace, name: str, key: str) -> InstructionFile:
    """The file without the rule, and without the heading if nothing else stands under it."""
    document = InstructionFile(workspace, name)
    at = document.find(f"<!-- memloop:{key} -->")
    if at is not None:
        following = next((line for line in document.lines[at + 1 :] if line.strip()), "#")
        alone = at >= 2 and document.find(_RULES) == at - 2 and not document.lines[at - 1].strip()
        if alone and following.startswith(("#", _SNIPPET)):
            document.cut_paragraph(at - 2, at + 1)
        else:
            document.cut(at, at + 1)
    return document


def snippet() -> str:
    """What an instruction file needs to tell an agent."""
    return asset("snippet.md").decode().strip()


def add_snippet(workspace: Workspace, name: str) -> bool:
    """Add the snippet to a file. False if it was there."""
    document = InstructionFile(workspace, name)
    if document.find(_SNIPPET) is not None:
        return False
    document.append([_SNIPPET, *snippet().splitlines(), _SNIPPET_END])
    document.write()
    if name not in KNOWN:
        files.append_lines(workspace.local(_SNIPPET_NOTE), [name], private=True)
    return True


def _with_snippet(workspace: Workspace) -> list[InstructionFile]:
    noted = files.read_text(workspace.path(f".local/{_SNIPPET_NOTE}")).splitlines()
    found: dict[str, InstructionFile] = {}
    for name in [*noted, *(() if workspace.personal else KNOWN)]:
        try:
            document = InstructionFile(workspace, name)
        except MemloopError:
            continue
        if document.find(_SNIPPET) is not None:
            found.setdefault(document.path, document)
    return list(found.values())


def has_snippet(workspace: Workspace) -> str | None:
    """The name of a file that holds the snippet."""
    return next((document.name for document in _with_snippet(workspace)), None)


def remove_snippet(workspace: Workspace) -> list[str]:
    """Take the snippet out of every file. Returns their names."""
    changed = []
    for document in _with_snippet(workspace):
        start, end = document.find(_SNIPPET), document.find(_SNIPPET_END)
        if start is not None and end is not None and start < end:
            document.cut_paragraph(start, end + 1)
            document.write()
            changed.append(document.name)
    return changed

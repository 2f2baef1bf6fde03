"""Which hosts read an instruction file, and so where text must go. Where that is unsure, a file counts as unread."""

import os
import re
from collections.abc import Sequence

from memloop import files, text
from memloop.errors import MemloopError
from memloop.hosts import HOSTS, host_named
from memloop.hosts.base import MAX_BYTES, Host, text_of
from memloop.instructions.document import InstructionFile
from memloop.workspace import Workspace

_IN_ANY_FOLDER = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")
_USUAL = (*_IN_ANY_FOLDER, ".github/copilot-instructions.md", ".claude/CLAUDE.md")
KNOWN = (*_USUAL, "AGENTS.override.md", ".claude/rules/memloop.md")

# About the file itself: an instruction file often says that other files are generated.
_GENERATED = (
    r"(?im)\A\s*<!--(?!\W*(?:begin|start))(?:(?!-->)[\s\S])*?(?:generated|do not (?:edit|modify))"
    r"|^\W*(?:auto(?:matically)?[- ]?)?generated (?:by|from|with|file\b(?!s))|@generated\b"
    r"|this (?:file|document) (?:is|was|has been) (?:auto(?:matically)?[- ]?)?generated"
    r"|do not (?:edit|modify) this file"
)
# Comments, fenced and indented code, and code spans: an `@FILE` in these imports nothing.
_NOT_PROSE = (
    r"(?ms)<!--.*?(?:-->|\Z)|^[ \t>]*(`{3,}|~{3,}).*?(?:^[ \t>]*\1|\Z)|^(?: {4}|\t)[^\n]*|(`+)[^`].*?(?<!`)\2(?!`)"
)
_MAX_IMPORTS = 50  # of those at one depth, the rest are not followed


def surely_reads(host: str, workspace: Workspace, target: str) -> bool:
    """Whether a host has the whole of a promotion's `target` from the start of a conversation. Never raises.

    A subfolder's file and a rule for certain paths come too late for that, or not at all.
    """
    if host not in HOSTS or workspace.checkout != workspace.root:
        return False
    reader = host_named(host)
    try:
        data = files.read(_real(workspace, target), reader.instruction_limit or MAX_BYTES)
        return bool(data) and text.codec(data) == "utf-8" and _reads_at_start(reader, workspace, target)
    except (MemloopError, OSError, ValueError):
        return False


def reads(host: Host, workspace: Workspace, name: str) -> bool:
    """Whether a host reads a file, once that exists: from the start, or when it works in the file's folder."""
    folder = os.path.dirname(os.path.join(workspace.root, name))
    names = (*host.nested_instructions, host.fallback) if host.nested_instructions else ()
    nested = [path for path in host.instruction_files(folder) if os.path.relpath(path, folder) in names]
    return _reads_at_start(host, workspace, name) or _real(workspace, name) in _with_imports(host, workspace, nested)


def _reads_at_start(host: Host, workspace: Workspace, name: str) -> bool:
    path = _real(workspace, name)
    if workspace.is_global:
        own = [os.path.join(host.user_folder(), one) for one in host.user_instructions]
        return path in _with_imports(host, workspace, list(filter(os.path.exists, own))[:1])
    front = re.match(r"(?s)\s*---(.*?)\n---", text_of(path))
    front_matter = dict(re.findall(r"(?m)^\W*(\w+)\W*?:[ \t]*(\S*)", front[1])) if front else {}
    if host.always_loads(os.path.normpath(name).replace(os.sep, "/"), front_matter):
        return True
    return path in _with_imports(host, workspace, host.instruction_files(workspace.root))


def _with_imports(host: Host, workspace: Workspace, paths: list[str]) -> set[str]:
    """The real paths of these files and of what they import. An import from outside the repo may be declined."""
    found = latest = set(map(os.path.realpath, paths))
    for _ in range(host.import_depth):
        imported = [one for path in sorted(latest) for one in _imports(path)][:_MAX_IMPORTS]
        latest = {one for one in imported if workspace.is_global or one.startswith(workspace.root + os.sep)} - found
        found = found | latest
    return found


def _imports(path: str) -> list[str]:
    source = text_of(path)
    names = re.findall(r"(?<!\S)@([^\s\0]+\.mdc?)(?!\S)", re.sub(_NOT_PROSE, "\0", source)) if "@" in source else []
    folder = os.path.dirname(path)
    return [os.path.realpath(os.path.join(folder, os.path.expanduser(name))) for name in names[:_MAX_IMPORTS]]


def missing_it(workspace: Workspace, name: str) -> list[Host]:
    """The installed hosts that do not read a file."""
    return [host for host in installed(workspace) if not reads(host, workspace, name)]


def import_line(host: Host, workspace: Workspace, name: str) -> tuple[str, str] | None:
    """A file that a host reads, and the line in it that would bring `name` in; None if the host has no such line."""
    if not host.import_depth or " " in name:
        return None
    own = [os.path.relpath(path, workspace.root) for path in host.instruction_files(workspace.root)]
    holder = next((one for one in own if _exists(workspace, one) and not one.startswith("..")), own[0])
    line = "@" + os.path.relpath(name, os.path.dirname(holder) or ".")
    return None if is_generated(workspace, holder) else (holder.replace(os.sep, "/"), line.replace(os.sep, "/"))


def _hides(host: Host, workspace: Workspace, name: str) -> bool:
    """Whether making this file would end a host's reading of its fallback."""
    fallen_back = os.path.join(workspace.root, host.fallback) in host.instruction_files(workspace.root)
    return fallen_back and name in host.instructions and _exists(workspace, host.fallback)


def installed(workspace: Workspace) -> list[Host]:
    """The hosts that run memloop in this repo: by its own hooks or the plugin, or else by the user's hooks."""
    if workspace.is_global:
        return []
    found = {host: host.files_with_hooks(workspace.root) for host in map(host_named, HOSTS) if host.instructions}
    here = [host for host, names in found.items() if not all(map(os.path.isabs, names))]
    hooked = here or [host for host, names in found.items() if names]
    return [host for host in found if host in hooked or host.has_plugin(workspace.root)]


def _exists(workspace: Workspace, name: str) -> bool:
    return os.path.exists(os.path.join(workspace.root, name))


def _real(workspace: Workspace, name: str) -> str:
    return os.path.realpath(os.path.join(workspace.root, os.path.expanduser(name) if workspace.is_global else name))


def default_target(workspace: Workspace, folders: Sequence[str] = ()) -> str:
    """The file that most installed hosts read, preferably one that exists and is not generated.

    A lesson of one folder with an instruction file stays there, if every host reads it there. Only a person
    can say where their own rules go, so the user's folder has no default.
    """
    if workspace.is_global:
        return ""
    hosts = installed(workspace)

    def audience(name: str) -> int:
        return sum(reads(host, workspace, name) for host in hosts)

    def merit(name: str) -> tuple[bool, bool, int, bool]:
        heard = audience(name)
        return heard > 0, not is_generated(workspace, name), heard, _exists(workspace, name)

    nested = [folder + name for folder in folders for name in _IN_ANY_FOLDER]
    if len(folders) == 1 and any(_exists(workspace, name) for name in nested):
        best = max((name for name in nested if hosts or _exists(workspace, name)), key=merit)
        if audience(best) == len(hosts) and not is_generated(workspace, best):
            return best
    if hosts:
        names = [name for name in KNOWN if not any(_hides(host, workspace, name) for host in hosts)]
    else:
        names = [name for name in _USUAL if _exists(workspace, name) or name == _USUAL[0]]
    return max(names, key=merit)


def is_generated(workspace: Workspace, name: str) -> bool:
    """Whether the top of a file says that a program writes it, which would wipe a rule out."""
    top = "\n".join(text_of(_real(workspace, name))[:2000].splitlines()[:10])
    return bool(re.search(_GENERATED, top))


def add_section(workspace: Workspace, document: InstructionFile, lines: list[str]) -> None:
    """Add a section at the end or, if a host stops reading before that, above the file's first one."""
    size = document.size() + len("\n".join(["", *lines]).encode())
    audience = [host for host in installed(workspace) if reads(host, workspace, document.name)]
    too_long = any(0 < host.instruction_limit < size for host in audience)
    first = _first_section(document) if too_long else None
    if first is None:
        document.append(lines)
    else:
        document.insert(first, [*lines, ""])


def _first_section(document: InstructionFile) -> int | None:
    fenced = False
    for at, line in enumerate(document.lines):
        fenced ^= line.lstrip().startswith(("```", "~~~"))
        if line.startswith("## ") and not fenced and (at == 0 or not document.lines[at - 1].strip()):
            return at
    return None

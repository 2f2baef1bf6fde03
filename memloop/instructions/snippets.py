"""The snippet: the lines of an instruction file that tell agents of memloop."""

from zlib import crc32

from memloop import files, text
from memloop.errors import MemloopError
from memloop.instructions.document import InstructionFile
from memloop.instructions.targets import KNOWN, add_section
from memloop.ledger import folder
from memloop.workspace import Workspace, asset

START, _END = "<!-- memloop:snippet -->", "<!-- /memloop:snippet -->"
_NOTE = "snippet-files"
_EARLIER = {0x8DF2165A}  # the CRC-32 of the words of each released snippet


def snippet(workspace: Workspace) -> str:
    """What an instruction file needs to tell an agent. It names the ledger of errors as this folder spells it."""
    return asset("snippet.md").decode().strip().replace(folder.NAMES["error"], folder.ledger_for(workspace, "error"))


def _marked(workspace: Workspace) -> list[str]:
    """The snippet between its markers, laid out as formatters would."""
    start, end = f"<!-- markdownlint-disable --> {START}", f"<!-- markdownlint-restore --> {_END}"
    return [start, "", *snippet(workspace).splitlines(), "", end]


def add_snippet(workspace: Workspace, name: str) -> bool:
    """Add the snippet to a file, or replace an earlier version's. False if there was nothing to do."""
    document = InstructionFile(workspace, name)
    if document.find(START) is not None:
        return _update(workspace, document)
    add_section(workspace, document, _marked(workspace))
    document.write()
    if name not in KNOWN:
        files.append_lines(workspace.local(_NOTE), [name], private=True)
    return True


def update_snippet(workspace: Workspace) -> list[str]:
    """Replace each snippet of an earlier version that nobody has reworded. Returns the files' names."""
    return [document.name for document in _with_snippet(workspace) if _update(workspace, document)]


def _update(workspace: Workspace, document: InstructionFile) -> bool:
    start, end = document.find(START), document.find(_END)
    if start is None or end is None:
        return False
    if crc32(text.encode(" ".join(" ".join(document.lines[start + 1 : end]).split()))) not in _EARLIER:
        return False
    document.replace(start, end + 1, _marked(workspace))
    document.write()
    return True


def _with_snippet(workspace: Workspace) -> list[InstructionFile]:
    noted = files.read_text(workspace.path(f".local/{_NOTE}")).splitlines()
    found: dict[str, InstructionFile] = {}
    for name in [*noted, *(() if workspace.personal else KNOWN)]:
        try:
            document = InstructionFile(workspace, name)
        except MemloopError:
            continue
        if document.find(START) is not None:
            found.setdefault(document.path, document)
    return list(found.values())


def has_snippet(workspace: Workspace) -> str | None:
    """The name of a file that holds the snippet."""
    return next((document.name for document in _with_snippet(workspace)), None)


def remove_snippet(workspace: Workspace) -> list[str]:
    """Take the snippet out of every file. Returns their names."""
    changed = []
    for document in _with_snippet(workspace):
        start, end = document.find(START), document.find(_END)
        if start is not None and end is not None and start < end:
            document.cut_paragraph(start, end + 1)
            document.write()
            changed.append(document.name)
    return changed

"""Edits to other people's files. Every edit is worked out before the first is written."""

import contextlib
import os
from dataclasses import dataclass, field

from memloop import files, text
from memloop.errors import MemloopError
from memloop.hosts.base import MAX_BYTES
from memloop.install.pieces import MARKER, Piece
from memloop.workspace import Workspace

_BOM = b"\xef\xbb\xbf"


@dataclass
class Edit:
    """What happens to one file."""

    name: str
    path: str
    before: bytes | None  # None: there is no such file
    after: bytes | None
    labels: list[str] = field(default_factory=list)

    @property
    def verb(self) -> str:
        return "created" if self.before is None else "deleted" if self.after is None else "updated"

    @property
    def source(self) -> str:
        return (self.after or b"").removeprefix(_BOM).decode("utf-8", "surrogateescape")

    def replace(self, source: str) -> None:
        self.after = (_BOM if (self.before or b"").startswith(_BOM) else b"") + text.encode(source)


class Plan:
    """Edits to a workspace's host files. Making one writes nothing, and raises if a file is refused."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.kept: list[Piece] = []  # someone else's version of a piece, left as it is
        self._edits: dict[str, Edit] = {}

    @property
    def edits(self) -> list[Edit]:
        return [edit for edit in self._edits.values() if edit.after != edit.before]

    def add(self, piece: Piece) -> None:
        self._change(self._edit(piece.name), piece, wanted=True)

    def remove(self, piece: Piece) -> None:
        try:
            edit = self._edit(piece.name)
        except MemloopError:
            return  # `add` refuses such a file too, so it holds nothing of ours.
        if "memloop" in edit.source:
            self._change(edit, piece, wanted=False)

    def _change(self, edit: Edit, piece: Piece, *, wanted: bool) -> None:
        try:
            edited = piece.add(edit.source) if wanted else piece.remove(edit.source)
            # A marked file that stays is still ours: other repos want it.
            if piece.present(edited) != wanted and MARKER not in edited and piece not in self.kept:
                self.kept.append(piece)
        except ValueError as error:
            raise MemloopError(
                f"cannot edit {piece.name}: {error}; correct it and try again. Nothing was changed"
            ) from None
        if edited == edit.source:
            return
        _check_writable(edit)
        if edited:
            edit.replace(edited)
        elif os.path.islink(os.path.join(self.workspace.root, edit.name)):
            edit.replace("{}\n" if edit.name.endswith(".json") else "")  # The link must still lead somewhere.
        else:
            edit.after = None
        edit.labels.append(piece.label)

    def apply(self) -> None:
        """Write every edit. If one fails, those before it are undone."""
        done: list[Edit] = []
        try:
            for edit in self.edits:
                self._write(edit, edit.after)
                done.append(edit)
        except MemloopError:
            for edit in done:
                self._write(edit, edit.before)
            raise

    def _edit(self, name: str) -> Edit:
        # By real path: `.claude/skills` is often a link to `.agents/skills`.
        path = path_of(self.workspace, name)
        if path not in self._edits:
            content = files.read(path, MAX_BYTES) if os.path.exists(path) else None
            self._edits[path] = Edit(name, path, content, content)
        return self._edits[path]

    def _write(self, edit: Edit, content: bytes | None) -> None:
        if content is not None:
            files.write(edit.path, content)
            return
        files.remove(edit.path)
        path, tops = os.path.join(self.workspace.root, edit.name), (self.workspace.root, os.path.expanduser("~"))
        with contextlib.suppress(OSError):  # The first link, or folder that holds something else, ends the climb.
            while (path := os.path.dirname(path)) not in tops and not os.path.islink(path):
                os.rmdir(path)


def _existing(path: str) -> str:
    """`path`, or its nearest parent that exists."""
    return path if os.path.lexists(path) else _existing(os.path.dirname(path))


def _check_writable(edit: Edit) -> None:
    folder = _existing(os.path.dirname(edit.path))
    if not os.path.isdir(folder):
        raise MemloopError(f"cannot write {edit.name}: {folder} is not a folder; move it away")
    if not all(os.access(path, os.W_OK) for path in (folder, _existing(edit.path))):
        raise files.failure("write", edit.path, PermissionError(13, "Permission denied"))


def path_of(workspace: Workspace, name: str) -> str:
    """The real path of a piece's file. Only one of the user's own may be a link to anywhere."""
    return os.path.realpath(name) if os.path.isabs(name) else workspace.inside(name)


def source_of(workspace: Workspace, name: str) -> str:
    """The text of a piece's file; empty if it is missing or refused."""
    try:
        return files.read_text(path_of(workspace, name), MAX_BYTES)
    except MemloopError:
        return ""

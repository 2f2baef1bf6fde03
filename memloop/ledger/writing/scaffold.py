"""What a new `.learnings` folder holds, and bringing an older one up to date."""

import os

from memloop import files, git, text
from memloop.errors import MemloopError
from memloop.ledger.folder import ARCHIVE, ATTRIBUTES, JOURNAL, NAMES, ledger_for
from memloop.ledger.syntax import decoding
from memloop.ledger.writing import batch
from memloop.ledger.writing.batch import GUARD, template
from memloop.workspace import FOLDER, Workspace, asset, git_directory, repository_root

# The settings that keep tools off the whole folder, each with its asset. Prettier asks no pragma of
# JSON, so its settings declare that to be Markdown.
KEEP_OFF = {".prettierrc": "prettierrc", ".markdownlint.json": "markdownlint.json"}
_GENERATED = f"/{JOURNAL} linguist-generated"  # A pull request then shows the journal folded.


def create(workspace: Workspace) -> None:
    """Add what is missing of a folder. No entry, and nothing that a person wrote, changes."""
    check_not_left_out(workspace)
    for kind in NAMES:
        name = ledger_for(workspace, kind)
        _add(workspace, name, template(name))
    # The journal too, or reverting the commit of the first lesson would delete it, and conflict.
    for name in ("details/.gitkeep", "archive/.gitkeep", JOURNAL):
        _add(workspace, name, b"")
    add_attributes(workspace)
    if outdated(workspace):
        with files.Lock(workspace.local("lock")):
            update(workspace)
    _add_settings(workspace)


def check_not_left_out(workspace: Workspace) -> None:
    """Refuse a folder that a sparse checkout leaves out: git would take new files there for changes to the team's."""
    top = repository_root(workspace.root)
    if not top or not os.path.exists(os.path.join(git_directory(top), "info", "sparse-checkout")):
        return
    listed = (git.run(workspace.root, "ls-files", "-t", "-z", "--", FOLDER) or "").split("\0")
    if any(row.startswith("S ") and not os.path.exists(os.path.join(workspace.root, row[2:])) for row in listed):
        name = os.path.relpath(workspace.folder, top).replace(os.sep, "/")
        raise MemloopError(
            f"this sparse checkout leaves out {name}/, which has the repo's lessons; "
            f"run `git sparse-checkout add {name}` in {top}. Nothing was written"
        )


def _add(workspace: Workspace, name: str, data: bytes) -> bool:
    if os.path.exists(path := workspace.path(name)):
        return False
    files.write(path, data)
    return True


def _add_settings(workspace: Workspace) -> list[str]:
    return [name for name, source in KEEP_OFF.items() if _add(workspace, name, asset(source))]


def outdated(workspace: Workspace) -> dict[str, tuple[bytes, bytes]]:
    """The files that are as an earlier version wrote them: by name, their content and what it should be."""
    found = {}
    for name in union_merged(workspace):
        if template(name) and (old := files.read(workspace.path(name))) != (new := _guarded(name, old)):
            found[name] = old, new
    old = files.read(workspace.path(ATTRIBUTES))
    if b"linguist-generated" not in old:
        end = text.line_end(old).encode()
        found[ATTRIBUTES] = old, old + (end if old and not old.endswith(b"\n") else b"") + _GENERATED.encode() + end
    return found


def _guarded(name: str, data: bytes) -> bytes:
    """A ledger with the guard, if it begins with our head and has only one-line entries."""
    end = text.line_end(data).encode()
    head, guard = (part.replace(b"\n", end) for part in (template(name).removesuffix(GUARD), GUARD))
    rest = data[len(head) :]
    if not data or not data.startswith(head) or guard in data or rest[:1] not in (b"", b"[") or b"\n#" in rest:
        return data
    return head + guard + rest


def update(workspace: Workspace) -> list[str]:
    """Give a folder of an earlier version what a new one has. Returns the files' names. Hold the lock."""
    changes = outdated(workspace)
    for name, (old, new) in changes.items():
        if name == ATTRIBUTES:
            files.write(workspace.path(name), new)
        else:
            batch.replace(workspace, name, old, new)
    return [*changes, *_add_settings(workspace)]


def add_attributes(workspace: Workspace) -> None:
    """Write `.gitattributes` if there is none."""
    if not os.path.exists(path := workspace.path(ATTRIBUTES)):
        lines = [*(f"/{name} merge=union" for name in union_merged(workspace)), _GENERATED]
        files.write(path, "".join(f"{line}\n" for line in lines).encode())


def union_merged(workspace: Workspace) -> list[str]:
    """The files that git may merge by keeping both sides' lines, which would fuse multi-line entries."""
    from memloop.ledger.syntax.scan import scan

    def one_line(kind: str) -> bool:
        name = ledger_for(workspace, kind)
        units = scan(decoding.read(workspace.path(name)), kind)
        return name == NAMES[kind] and not any(multiline for _, _, multiline in units)

    archives = [ARCHIVE + name for kind, name in NAMES.items() if kind != "queue"]
    return [name for kind, name in NAMES.items() if one_line(kind)] + archives + ["*.jsonl"]

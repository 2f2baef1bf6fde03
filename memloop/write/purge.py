"""Purging: wiping an entry's text from every file, those of `.local/` and the spare included."""

import glob
import json
import os
import shutil

from memloop import files, git, instructions, local, text
from memloop.ledger import folder
from memloop.ledger.entry import Entry
from memloop.ledger.syntax import line
from memloop.ledger.writing import details, rewrite
from memloop.store import database
from memloop.workspace import FOLDER, Workspace
from memloop.write.change import Change


def purge(change: Change, entry: Entry) -> None:
    """Wipe an entry's text from every file. A row stays, which keeps its id taken."""
    entry = change.find(entry.key)
    record, workspace = change.record(entry), change.workspace
    if entry.status == "promoted":
        instructions.without_rule(workspace, entry.target, entry.key).write()
    states = [record.values]
    for row in record.rows:
        states += [row.get("was", {}), row.get("set", {}), row.get("began", {}), {"detail": row.get("detail", "")}]
    detail_files = [details.path_of(workspace, state["detail"]) for state in states if state.get("detail")]
    texts = [state.get(name, "") for state in states for name in line.TEXTS]
    texts += [value for wording in entry.wordings for value in wording]
    texts = [value.strip()[:60] for value in texts if len(value.strip()) > 8]
    change.forget(entry)

    def wipe() -> None:
        for path in detail_files:
            if os.path.dirname(path) == workspace.path("details"):
                files.remove(path)
        rewrite.carry_over(workspace, forget=True)
        change.mirror.delete()
        for root in (workspace.root, *git.other_worktrees(workspace.root)):
            if os.path.isdir(os.path.join(root, FOLDER, ".local")):
                _wipe_local(Workspace(root), texts)

    change.then.append(wipe)


def _wipe_local(workspace: Workspace, texts: list[str]) -> None:
    """Drop the views of the spare, and the drafts, hook state and rows of history that quote any of `texts`."""
    views = workspace.local(local.VIEWS)
    shutil.rmtree(views, ignore_errors=True)  # They are made again when needed.
    for held in glob.glob(os.path.join(glob.escape(views), "*", FOLDER, ".local", database.FILE)):
        database.empty(held)  # Windows does not delete one that is open.
    root = os.path.dirname(workspace.local("lock"))
    for parent, _, names in os.walk(root):
        for path in (os.path.join(parent, name) for name in names if ".json" in name):
            if os.path.islink(path) or path.endswith(os.path.basename(folder.PENDING)):
                continue
            name = os.path.relpath(path, root)
            value = local.read(workspace, name) if name.endswith(".json") else None
            if value is None:
                _wipe_lines(path, texts)
            elif (kept := _without_quotes(value, texts)) != value:
                local.write(workspace, name, kept)
    for name in local.OF_THE_CLONE:
        value = local.read(workspace, name)
        if (kept := _without_quotes(value, texts)) != value:
            local.write(workspace, name, kept)


def _without_quotes(value: object, texts: list[str]) -> object:
    """A file's value without the records that quote `texts`. An object keeps its sections, even if they empty."""
    if isinstance(value, dict):
        value = {
            name: _without_records(part, texts) if isinstance(part, list | dict) else part
            for name, part in value.items()
        }
    return _without_records(value, texts)


def _without_records(value: object, texts: list[str]) -> object:
    if isinstance(value, list):
        return [record for record in value if not _quotes(record, texts)]
    if isinstance(value, dict):
        return {name: record for name, record in value.items() if not _quotes([name, record], texts)}
    return None if _quotes(value, texts) else value


def _quotes(value: object, texts: list[str]) -> bool:
    """Whether a string anywhere in `value` holds one of `texts`. The names of fields do not count."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return any(_quotes(part, texts) for part in value)
    return isinstance(value, str) and any(quote in value for quote in texts)


def _wipe_lines(path: str, texts: list[str]) -> None:
    """Drop the quoting lines of JSON Lines, or of a file that is damaged."""
    quoted = {text.encode(json.dumps(value, ensure_ascii=plain)[1:-1]) for value in texts for plain in (True, False)}
    lines = files.read(path).splitlines(keepends=True)
    kept = [row for row in lines if not any(value in row for value in quoted)]
    if kept != lines:
        files.write(path, b"".join(kept), private=True)

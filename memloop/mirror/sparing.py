"""Keeping a checkout and its clone's spare in step. Every hook asks whether that is due; `reconcile` does it.

The lessons that only the spare has are written to views: folders in `.local/` that an ordinary mirror reads.
The spare is a safety net, so no trouble with it fails a command. A later one catches up.
"""

from __future__ import annotations

import _sqlite3 as sqlite3
import os

from memloop import files, local
from memloop.errors import Busy, MemloopError
from memloop.ledger import folder
from memloop.workspace import Workspace, git_directory, repository_root

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memloop.mirror.mirror import Mirror


def follow(mirror: Mirror, *, writing: bool = False) -> bool:
    """Bring a caught-up mirror's checkout and the spare in step, if either has changed. True if they now are.

    Whoever is `writing` does so before and after, so a reader leaves it to that process.
    """
    workspace = mirror.workspace
    if not workspace.spare:
        return False
    before, now = compared(mirror), standing(mirror)
    changed = {name for name in now if now[name] != before.get(name)}
    if not mirror.needs_counts:
        changed.discard("counts")
    unspared = os.path.exists(os.path.join(workspace.folder, ".local", local.UNSPARED))
    if not changed and not (unspared and workspace.can_spare()):
        return True
    if changed == {"git"} and not before.get("views") and not unspared:
        _remember(mirror, {"git": now["git"]})
        return True
    if not writing and _is_being_written(workspace):
        return False
    from memloop.mirror import background, reconcile

    try:
        scopes = reconcile.run(mirror, changed, before)
    except Busy:
        if mirror.path and not mirror.patient:
            background.start(workspace)
        return False
    except MemloopError:
        return False
    if scopes is not None:
        _remember(mirror, {name: now[name] for name in changed} | {"views": " ".join(scopes)})
    return scopes is not None


def _is_being_written(workspace: Workspace) -> bool:
    try:
        with files.Lock(workspace.local("lock"), 0):
            return False
    except MemloopError as error:
        return isinstance(error, Busy)


def written(mirror: Mirror, touched: dict[str, bool], *, was_current: bool) -> None:
    """Copy the entries that a change wrote. `touched` tells for each key whether the entry is new."""
    workspace = mirror.workspace
    if not workspace.spare or not touched:
        return
    from memloop.mirror import reconcile

    try:
        local.note_unspared(workspace, [f"{key} new" if new else key for key, new in touched.items()])
        if was_current:  # The ledgers hold nothing else that is new, so git need not be asked.
            _remember(mirror, {"files": standing(mirror)["files"]})
        before, after = reconcile.copy_unspared(mirror, lambda: standing(mirror)["lessons"])
        if was_current:
            _remember_own_write(mirror, before, after)
            follow(mirror, writing=True)  # now, or the next hook would have to
    except (MemloopError, sqlite3.DatabaseError):
        return


def _remember_own_write(mirror: Mirror, before: str, after: str) -> None:
    """Stay in step without reading the whole spare, if it holds nothing else and only this process has changed it."""
    known, now = compared(mirror), standing(mirror)
    if known.get("views") or known.get("lessons") != before:
        return
    values = {"lessons": after}
    if mirror.needs_counts and known.get("counts", "").split(" ")[0] == now["counts"].split(" ")[0]:
        values["counts"] = now["counts"]
    _remember(mirror, values)


def count(workspace: Workspace, row: str) -> None:
    """Note a hook's journal row for this checkout and for the clone, without a lock."""
    files.append_lines(workspace.local(os.path.basename(folder.PENDING)), [row], private=True)
    if workspace.spare:
        try:
            files.append_lines(workspace.spare_path(local.COUNTS), [row], private=True)
        except MemloopError:
            local.note_unspared(workspace)


def views(mirror: Mirror) -> dict[str, str]:
    """By scope, the root of each view that holds a lesson."""
    if not mirror.workspace.spare or not mirror.workspace.exists():
        return {}
    scopes = compared(mirror).get("views", "").split()
    return {scope: os.path.join(mirror.workspace.folder, ".local", local.VIEWS, scope) for scope in scopes}


def standing(mirror: Mirror) -> dict[str, str]:
    """Texts that change when the ledgers do, the spare's lessons, the counts, or what git has checked out."""
    workspace = mirror.workspace
    checksums = dict(mirror.db.execute("SELECT name, crc FROM files ORDER BY name"))
    pending = checksums.pop(folder.PENDING, None)
    own = git_directory(repository_root(workspace.root) or workspace.root)
    # A switch writes HEAD; a reset, stash, merge or rebase writes ORIG_HEAD; a commit writes neither.
    moves = [_stamp(os.path.join(own, name)) for name in ("HEAD", "ORIG_HEAD")]
    worktrees = os.path.dirname(own) if os.path.basename(own) != ".git" else os.path.join(own, "worktrees")
    return {
        "files": str(checksums),
        "lessons": f"{_stamp(os.path.join(workspace.spare, local.LESSONS))} {_stamp(worktrees)}",
        "counts": f"{_stamp(os.path.join(workspace.spare, local.COUNTS))} {pending} {checksums}",
        "git": " ".join(moves),
    }


def _stamp(path: str) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ino}"


def compared(mirror: Mirror) -> dict[str, str]:
    """The `standing` when the two were last in step, and under "views" the scopes that then had lessons."""
    return dict(mirror.db.execute("SELECT name, value FROM compared"))


def _remember(mirror: Mirror, values: dict[str, str]) -> None:
    rows = ",".join("(?, ?)" for _ in values)
    try:
        mirror.db.execute(f"INSERT OR REPLACE INTO compared VALUES {rows}", [v for row in values.items() for v in row])
    except sqlite3.OperationalError:
        return  # It is locked, and the next process looks again.

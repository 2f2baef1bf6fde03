"""Which files the repository's commits deleted, and on what day."""

import os

from memloop import git, local
from memloop.errors import MemloopError
from memloop.workspace import Workspace, git_directory, repository_root

_CACHE = "deleted.json"
_MOST_PATHSPECS = 50
_MOST_COMMITS = 500
_MOST_KEPT = 5000  # files
_MOVE_WITH_HEAD = ("HEAD", "logs/HEAD", "COMMIT_EDITMSG", "ORIG_HEAD", "reftable/tables.list")


def since(workspace: Workspace, paths: set[str], day: str) -> dict[str, str]:
    """The day on which each of these files was last deleted or renamed away, from `day` on. Starts git."""
    if repository_root(workspace.root) is None:
        return {}
    limit = [f"--since={day} 00:00"] if day else []
    return _logged(workspace, *limit, "--", *(sorted(paths) if len(paths) <= _MOST_PATHSPECS else ["."]))


def recent(workspace: Workspace) -> dict[str, str]:
    """The same for all the files of the latest commits. Starts git only once after HEAD has moved."""
    top = repository_root(workspace.root)
    if top is None:
        return {}
    stamp, cache = _head_stamp(top), local.read_object(workspace, _CACHE)
    kept = cache.get("deleted")
    deleted = {path: str(day) for path, day in kept.items()} if isinstance(kept, dict) else {}
    if cache.get("stamp") == stamp:
        return deleted
    head = str(cache.get("head", ""))
    seen = [f"^{head}"] if head.isalnum() else []
    listing = git.run(workspace.root, "rev-list", "--ignore-missing", f"-{_MOST_COMMITS}", "HEAD", *seen, "--")
    if commits := (listing or "").split():
        head = commits[0]
        deleted = dict(list((deleted | _logged(workspace, "--no-walk", *commits, "--")).items())[-_MOST_KEPT:])
    from contextlib import suppress

    with suppress(MemloopError):  # In a read-only checkout, git is asked each time.
        local.write(workspace, _CACHE, {"stamp": stamp, "head": head, "deleted": deleted})
    return deleted


def _head_stamp(top: str) -> list[int]:
    """Numbers that change when HEAD moves."""
    paths = [os.path.join(git_directory(top), name) for name in _MOVE_WITH_HEAD]
    return [os.stat(path).st_mtime_ns + os.path.getsize(path) for path in paths if os.path.exists(path)]


def _logged(workspace: Workspace, *selection: str) -> dict[str, str]:
    # --no-show-signature: a repository's settings could otherwise have git start another program.
    command = ["--literal-pathspecs", "log", "--no-show-signature", "--no-renames", "--diff-filter=D", "--relative"]
    command += ["--name-only", "--format=%x00%cd", "--date=short-local"]
    deleted: dict[str, str] = {}
    for commit in reversed((git.run(workspace.root, *command, *selection) or "").split("\0")[1:]):
        day, *names = commit.split("\n")
        deleted |= dict.fromkeys(filter(None, names), day)
    return deleted

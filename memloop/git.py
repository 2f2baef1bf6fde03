"""Questions to git. memloop never changes a repository through it."""

import os

from memloop import files, workspace


def run(folder: str, *arguments: str) -> str | None:
    """What git prints, or None when it is missing or fails."""
    import subprocess

    command = ["git", "--no-optional-locks", "-c", "core.quotePath=false", "-C", folder, *arguments]
    # A partial clone would otherwise go to the network for an object that it lacks.
    environment = os.environ | {"GIT_NO_LAZY_FETCH": "1"}
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=environment)
    except (OSError, ValueError):
        return None
    return done.stdout.decode("utf-8", "replace") if done.returncode == 0 else None


def other_worktrees(folder: str) -> list[str]:
    """The counterpart of `folder` in each other work tree of its repository.

    This reads git's own files (gitrepository-layout), because a hook has no time to start git.
    """
    top = workspace.repository_root(folder)
    if top is None:
        return []
    common = os.path.join(top, ".git")
    if not os.path.isdir(common):
        common = _follow(os.path.join(_follow(common), "commondir"))
    linked = os.path.join(common, "worktrees")
    if not os.path.isdir(linked):
        return []
    pointers = [_follow(os.path.join(linked, name, "gitdir")) for name in sorted(os.listdir(linked))]
    tops = [os.path.dirname(path) for path in (common, *pointers) if os.path.basename(path) == ".git"]
    return [os.path.normpath(os.path.join(other, os.path.relpath(folder, top))) for other in tops if other != top]


def _follow(pointer: str) -> str:
    """The path that one of git's one-line files names, which may be relative to that file."""
    named = files.read_text(pointer).strip().removeprefix("gitdir: ") if os.path.isfile(pointer) else ""
    return os.path.realpath(os.path.join(os.path.dirname(pointer), named))

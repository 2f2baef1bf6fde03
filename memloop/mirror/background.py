"""Leaving to another process the catching up that a hook may not have time for."""

import os
import sqlite3
import sys
import time

from memloop import files
from memloop.workspace import Workspace

_MARKER = "catching-up"
_RESTART_SECONDS = 10
# Beyond these, a busy machine may use up a hook's time: some 100 new lines, or 5,000 to compare.
_SAFE_GROWTH = 20_000
_SAFE_BYTES = 1_000_000


def may_take_long(db: sqlite3.Connection, workspace: Workspace, stale: list[str]) -> bool:
    """Whether catching up with these files may take long, judged by their sizes alone."""
    known = dict(db.execute("SELECT name, size FROM files"))
    sizes = {name: files.size(os.path.join(workspace.folder, name)) for name in stale}
    growth = sum(abs(size - known.get(name, 0)) for name, size in sizes.items())
    return growth > _SAFE_GROWTH or sum(sizes.values()) > _SAFE_BYTES


def start(workspace: Workspace) -> bool:
    """Catch up in a process that holds none of the host's pipes. False if one was started a moment ago."""
    marker = workspace.local(_MARKER)
    if os.path.exists(marker) and abs(time.time() - os.path.getmtime(marker)) < _RESTART_SECONDS:
        return False
    import subprocess

    subprocess.Popen(
        # Without -P, a folder named `memloop` in the repo would be imported in place of ours.
        [sys.executable, "-P", "-m", "memloop", "--dir", workspace.root, "export"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
    )
    files.write(marker, b"", private=True)
    return True


def finished(workspace: Workspace) -> None:
    """Let the next large change start a process at once."""
    files.remove(workspace.local(_MARKER))

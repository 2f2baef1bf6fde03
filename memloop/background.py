"""One-off work that a hook must not wait for."""

import subprocess
import sys


def start(module: str, *arguments: str) -> None:
    """Run one of our modules in a process that outlives this one and holds none of the host's pipes."""
    subprocess.Popen(
        # Without -P, a folder named `memloop` in the repo would be imported in place of ours.
        [sys.executable, "-P", "-m", module, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
    )

"""Telling a person at a terminal how far long work has come."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 0.5


@contextmanager
def shown(label: str) -> Iterator[Callable[[int, int], None]]:
    """A function that takes how much is done, and of how much.

    Once the work has lasted a moment, that stands on standard error, if it is a terminal. It is wiped at the end.
    """
    start, line = time.monotonic(), ""
    terminal = sys.stderr is not None and sys.stderr.isatty()

    def report(done: int, total: int) -> None:
        nonlocal line
        new = f"{label}: {done / max(total, 1):.0%}"
        if terminal and new != line and time.monotonic() - start >= _QUIET_SECONDS:
            line = new
            print(f"\r{line}", end="", file=sys.stderr, flush=True)

    try:
        yield report
    finally:
        if line:
            print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)

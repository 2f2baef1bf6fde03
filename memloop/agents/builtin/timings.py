"""Each piece of performance advice as two small programs, before and after, that are timed on this machine.

They are ours: the code under examination is never run.
"""

from __future__ import annotations

import io
import os
import re
import socket
import sqlite3
import tempfile
import timeit
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, closing

ITEMS = 1000
Pair = tuple[Callable[[], object], Callable[[], object]]

_NUMBERS = [(number * 7919) % ITEMS for number in range(ITEMS)]


def measure(rule: str) -> tuple[float, float]:
    """Seconds for `ITEMS` items before and after taking the advice: the best of three tries each."""
    with ExitStack() as stack:
        before, after = _EXPERIMENTS[rule](stack)
        return min(timeit.repeat(before, number=1, repeat=3)), min(timeit.repeat(after, number=1, repeat=3))


def _file(stack: ExitStack) -> str:
    return os.path.join(stack.enter_context(tempfile.TemporaryDirectory()), "sample")


def _database(stack: ExitStack) -> sqlite3.Connection:
    db = stack.enter_context(closing(sqlite3.connect(_file(stack))))
    db.executescript("PRAGMA synchronous = OFF; CREATE TABLE item (id INTEGER PRIMARY KEY, value)")
    with db:
        db.executemany("INSERT INTO item VALUES (?, 0)", [(number,) for number in _NUMBERS])
    return db


def _query(stack: ExitStack) -> Pair:
    db = _database(stack)
    return (
        lambda: [db.execute("SELECT * FROM item WHERE id = ?", (number,)).fetchone() for number in _NUMBERS],
        lambda: db.execute("SELECT * FROM item WHERE id < ?", (ITEMS,)).fetchall(),
    )


def _write(stack: ExitStack) -> Pair:
    db = _database(stack)

    def update(numbers: list[int]) -> None:
        with db:
            db.executemany("UPDATE item SET value = value + 1 WHERE id = ?", [(one,) for one in numbers])

    return lambda: [update([number]) for number in _NUMBERS], lambda: update(_NUMBERS)  # type: ignore[func-returns-value]


def _request(stack: ExitStack) -> Pair:
    def exchange(messages: int) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            for _ in range(messages):
                ours.send(b"?")
                theirs.recv(1)

    return lambda: list(map(exchange, [1] * ITEMS)), lambda: exchange(ITEMS)


def _open(stack: ExitStack) -> Pair:
    path = _file(stack)

    def write(lines: int) -> None:
        with open(path, "a", encoding="utf-8") as file:
            file.writelines(["line\n"] * lines)

    return lambda: list(map(write, [1] * ITEMS)), lambda: write(ITEMS)


def _search(stack: ExitStack) -> Pair:
    def look_up(among: list[int] | set[int]) -> list[bool]:
        return [number in among for number in _NUMBERS]

    return lambda: look_up(_NUMBERS), lambda: look_up(set(_NUMBERS))


def _join(stack: ExitStack) -> Pair:
    return (
        lambda: [(one, other) for one in _NUMBERS for other in _NUMBERS if one == other],
        lambda: list(map({other: other for other in _NUMBERS}.get, _NUMBERS)),
    )


def _shift(stack: ExitStack) -> Pair:
    return (
        lambda: [queue.pop(0) for queue in [list(_NUMBERS)] * ITEMS],
        lambda: [queue.popleft() for queue in [deque(_NUMBERS)] * ITEMS],
    )


def _copy(stack: ExitStack) -> Pair:
    lists = [[number] for number in _NUMBERS]
    return lambda: sum(lists, []), lambda: [number for one in lists for number in one]  # noqa: RUF017


def _concatenate(stack: ExitStack) -> Pair:
    def grow() -> None:
        holder = [""]
        for _ in _NUMBERS:
            holder[0] += "a line of ordinary length\n"

    return grow, lambda: io.StringIO().writelines(["a line of ordinary length\n"] * ITEMS)


def _invariant(stack: ExitStack) -> Pair:
    return (
        lambda: [re.compile(r"\d").match("1") for _ in _NUMBERS],
        lambda: list(map(re.compile(r"\d").match, ["1"] * ITEMS)),
    )


def _sort(stack: ExitStack) -> Pair:
    return lambda: sorted(_NUMBERS)[0], lambda: min(_NUMBERS)


def _count(stack: ExitStack) -> Pair:
    db = _database(stack)
    return (
        lambda: len(db.execute("SELECT * FROM item").fetchall()),
        lambda: db.execute("SELECT count(*) FROM item").fetchone(),
    )


_EXPERIMENTS: dict[str, Callable[[ExitStack], Pair]] = {
    "query-in-loop": _query,
    "write-in-loop": _write,
    "request-in-loop": _request,
    "open-in-loop": _open,
    "search-in-loop": _search,
    "nested-loop-join": _join,
    "shift-in-loop": _shift,
    "copy-in-loop": _copy,
    "concatenation-in-loop": _concatenate,
    "invariant-in-loop": _invariant,
    "sort-for-one": _sort,
    "fetch-to-count": _count,
}

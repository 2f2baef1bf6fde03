"""OpenCode: one SQLite file for all conversations. It holds logins too, so only three of its tables are read."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from memloop.capture.transcript_formats import base
from memloop.hosts import host_named
from memloop.hosts.base import decoded, field, text
from memloop.hosts.events import Event

_SESSIONS = """
    SELECT strftime('%Y-%m-%dT%H:%M:%fZ', time_created / 1000.0, 'unixepoch'), id, directory, parent_id
    FROM session ORDER BY time_created DESC
"""
_PARTS = """
    SELECT part.id, CAST(part.data AS BLOB), CAST(message.data AS BLOB)
    FROM message JOIN part ON part.message_id = message.id
    WHERE message.session_id = ? ORDER BY message.time_created, message.id, part.id
"""


def paths(roots: list[str]) -> list[str]:
    home = os.path.join(os.environ.get("XDG_DATA_HOME") or "~/.local/share", "opencode")
    if chosen := os.environ.get("OPENCODE_DB"):
        return [os.path.normpath(os.path.join(os.path.expanduser(home), chosen))]
    return base.paths_in(home, "opencode*.db")


def transcripts(path: str, roots: list[str]) -> list[base.Transcript]:
    return [
        base.Transcript(text(began), path, text(name), text(folder), partial(_events, path, name, folder), bool(parent))
        for began, name, folder, parent in _select(path, _SESSIONS)
    ]


def _select(path: str, query: str, *values: object) -> Iterator[Any]:
    # With no log beside it nobody is writing, and a reader that is not told so would leave a log there.
    mode = "mode=ro" if os.path.exists(f"{path}-wal") else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{Path(path).absolute().as_uri()}?{mode}", uri=True)) as database:
            yield from database.execute(query, values)
    except sqlite3.Error as error:
        unknown = str(error).startswith("no such")
        raise base.UnreadableTranscript(base.UNKNOWN_FORMAT if unknown else str(error)) from None


def _events(path: str, session: str, folder: str, advance: base.Advance) -> Iterator[Event]:
    for name, row, message in _select(path, _PARTS, session):
        advance(len(row))
        part = decoded(row)
        if text(part, "type") == "tool":
            yield from _ended(part, folder)
        elif text(part, "type") == "text" and text(decoded(message), "role") == "user":
            yield base.prompt_event("opencode", host_named("opencode").prompt({"output": {"parts": [part]}}), name)


def _ended(part: object, folder: str) -> Iterator[Event]:
    state = field(part, "state")
    output = text(state, "metadata", "output") or text(state, "output")  # the first has no notes of hooks
    payload = {
        "input": {"tool": text(part, "tool"), "args": field(state, "input")},
        "output": {"output": output, "metadata": field(state, "metadata")},
    }
    call = f"{text(part, 'callID')} {field(state, 'time', 'start')}"
    for event in base.call_event("opencode", payload, call, is_error=text(state, "status") == "error"):
        event.command = base.run_in(text(state, "input", "workdir"), folder, event.command)
        yield event

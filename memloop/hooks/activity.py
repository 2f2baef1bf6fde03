"""When each hook last ran, what it last did and how it last failed: all that `doctor` can know of them."""

from __future__ import annotations

import os

from memloop import clock, local, text
from memloop.hosts import HOSTS, host_named
from memloop.workspace import Workspace

FOLDER = "activity"


class Activity:
    """The record of one host's event. Times are ISO, and empty for what never happened."""

    host = event = ""
    ran_at = ""
    did = did_at = ""  # the last time that it was not silent
    error = error_at = ""

    @property
    def failing(self) -> bool:
        """Whether its latest run ended in the error."""
        return bool(self.error) and self.error_at == self.ran_at


def record(workspace: Workspace, host: str, event: str, did: str, error: str) -> None:
    """Note a run. Each event has a small file of its own, so hooks need no lock for this."""
    if host not in HOSTS:
        host = event = "unknown"
    elif not host_named(host).moment_of(event):
        event = "unknown"
    name = f"{FOLDER}/{host}-{event.lower()}.json"
    activity = _load(workspace, name)
    # Replacing a file takes milliseconds, and `doctor` tells the time only to the minute.
    if not (did or error or activity.failing) and activity.ran_at[:16] == clock.now()[:16]:
        return
    activity.host, activity.event, activity.ran_at = host, event, clock.now()
    if did:
        activity.did, activity.did_at = did, activity.ran_at
    if error:
        from memloop.redact import redact

        activity.error, activity.error_at = text.clip(redact(error[:2000]), 300), activity.ran_at
    local.write(workspace, name, vars(activity))


def read(workspace: Workspace) -> list[Activity]:
    """The record of every event that has run here, by host."""
    folder = workspace.path(f".local/{FOLDER}")
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    found = [_load(workspace, f"{FOLDER}/{name}") for name in names if name.endswith(".json")]
    return [activity for activity in found if activity.ran_at]


def _load(workspace: Workspace, name: str) -> Activity:
    activity, stored = Activity(), local.read_object(workspace, name)
    for field in ("host", "event", "ran_at", "did", "did_at", "error", "error_at"):
        setattr(activity, field, text.inert(str(stored.get(field, ""))))
    return activity

"""When each hook last ran, what it last did and how it last failed: all that `doctor` can know of them."""

from __future__ import annotations

import json
import os

from memloop import clock, files, text
from memloop.hosts import HOSTS
from memloop.hosts.base import moment_of

TYPE_CHECKING = False
if TYPE_CHECKING:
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
    host, event = host if host in HOSTS else "unknown", event if moment_of(event) else "unknown"
    path = workspace.local(os.path.join(FOLDER, f"{host}-{event.lower()}.json"))
    activity = _load(path)
    activity.host, activity.event, activity.ran_at = host, event, clock.now()
    if did:
        activity.did, activity.did_at = did, activity.ran_at
    if error:
        from memloop.redact import redact

        activity.error, activity.error_at = text.clip(redact(error[:2000]), 300), activity.ran_at
    files.write(path, json.dumps(vars(activity)).encode(), private=True)


def read(workspace: Workspace) -> list[Activity]:
    """The record of every event that has run here, by host."""
    folder = workspace.path(f".local/{FOLDER}")
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    found = [_load(workspace.path(f".local/{FOLDER}/{name}")) for name in names if name.endswith(".json")]
    return [activity for activity in found if activity.ran_at]


def _load(path: str) -> Activity:
    activity = Activity()
    try:
        stored = json.loads(files.read(path, 100_000) or b"{}")
        for name in ("host", "event", "ran_at", "did", "did_at", "error", "error_at"):
            setattr(activity, name, text.inert(str(stored.get(name, ""))))
    except (ValueError, AttributeError, RecursionError):
        return Activity()
    return activity

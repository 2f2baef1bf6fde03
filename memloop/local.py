"""The JSON files of `.learnings/.local/`. A clone can bring any content there, so callers check what they get.

What hooks learn belongs to the whole clone, so those files are in the spare. One of them is in `.local/` only if
`.git/` was read-only or the first release wrote it. It then adds to the spare's, until `move_to_spare`.
"""

import json
import os

from memloop import files
from memloop.errors import MemloopError
from memloop.workspace import Workspace

OF_THE_CLONE = ("drafts.json", "requests.json", "exemptions.json", "asked-to-widen.json")
LESSONS, COUNTS = "lessons.db", "counts.jsonl"  # the spare's other files
VIEWS = "views"  # the folder in `.local/` for the lessons that only the spare has
UNSPARED = "unspared"  # exists while the spare lacks something; its lines name lessons
_MAX_BYTES = 10_000_000


def read(workspace: Workspace, name: str) -> object:
    """The value in a file; None if it is missing or no JSON. Creates nothing."""
    own = _load(workspace.path(f".local/{name}"))
    if name not in OF_THE_CLONE or not workspace.spare:
        return own
    try:
        shared = _load(os.path.join(workspace.spare, name))
    except MemloopError:  # A sandbox may hide `.git/` altogether.
        return own
    if isinstance(shared, dict) and isinstance(own, dict):
        return shared | own
    if isinstance(shared, list) and isinstance(own, list):
        return [record for record in shared if record not in own] + own
    return own if shared is None else shared


def _load(path: str) -> object:
    try:
        return json.loads(files.read(path, _MAX_BYTES))
    except (ValueError, RecursionError):
        return None


def read_object(workspace: Workspace, name: str) -> dict[str, object]:
    """The object in a file; empty if it holds anything else."""
    value = read(workspace, name)
    return value if isinstance(value, dict) else {}


def write(workspace: Workspace, name: str, value: object) -> None:
    """Replace a file in one step, readable by the user alone."""
    data = json.dumps(value, default=repr).encode()
    if name in OF_THE_CLONE and workspace.spare:
        try:
            files.write(workspace.spare_path(name), data, private=True)
        except MemloopError:
            note_unspared(workspace)
        else:
            files.remove(workspace.local(name))
            return
    files.write(workspace.local(name), data, private=True)


def lock(workspace: Workspace, name: str, wait: float = 30.0) -> files.Lock:
    """The lock for changing one of the clone's files, which all its worktrees share."""
    name = name.removesuffix(".json") + ".lock"
    return files.Lock(workspace.spare_path(name) if workspace.can_spare() else workspace.local(name), wait)


def note_unspared(workspace: Workspace, lessons: list[str] | None = None) -> None:
    """Leave word that the spare lacks something, for the next process that can write it."""
    files.append_lines(workspace.local(UNSPARED), lessons or [], private=True)


def move_to_spare(workspace: Workspace, wait: float) -> None:
    """Move those of the clone's files that are in `.local/` to the spare."""
    for name in OF_THE_CLONE:
        if os.path.exists(workspace.local(name)):
            with lock(workspace, name, wait):
                write(workspace, name, read(workspace, name))

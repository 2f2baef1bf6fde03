"""The JSON files of `.learnings/.local/`. A clone can bring any content there, so callers check what they get."""

import json

from memloop import files
from memloop.workspace import Workspace

_MAX_BYTES = 10_000_000


def read(workspace: Workspace, name: str) -> object:
    """The value in a file; None if it is missing or no JSON. Creates nothing."""
    try:
        return json.loads(files.read(workspace.path(f".local/{name}"), _MAX_BYTES))
    except (ValueError, RecursionError):
        return None


def read_object(workspace: Workspace, name: str) -> dict[str, object]:
    """The object in a file; empty if it holds anything else."""
    value = read(workspace, name)
    return value if isinstance(value, dict) else {}


def write(workspace: Workspace, name: str, value: object) -> None:
    """Replace a file in one step, readable by the user alone."""
    files.write(workspace.local(name), json.dumps(value, default=repr).encode(), private=True)

"""The fields that say when a lesson applies, checked and redacted on their way to a line."""

import os

from memloop import text
from memloop.errors import InvalidInput
from memloop.ledger.entry import Entry
from memloop.ledger.syntax.line import LIST_SEPARATOR
from memloop.match.commands import patterns
from memloop.redact import redact
from memloop.workspace import Workspace

_LONGEST_WHEN = 300  # characters
_MOST_FILES = 20
_PACKAGE_FILES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", "package.json", "pyproject.toml", "Cargo.toml", "go.mod")


def checked_avoid(value: object) -> list[str]:
    # Choice by choice, or `!A_TOKEN=*|B_TOKEN=*` would read as one secret.
    return patterns.checked(["|".join(map(redact, one.split("|"))) for one in _texts("avoid", value)])


def checked_when(value: object) -> str:
    if not isinstance(value, str):
        raise InvalidInput(f"when must be text, not {type(value).__name__}")
    if len(value) > _LONGEST_WHEN:
        raise InvalidInput(f"when has {len(value):,} characters and the limit is {_LONGEST_WHEN}; use about 20 words")
    return " ".join(text.inert(redact(text.legible(value))).split())


def checked_files(value: object, workspace: Workspace) -> list[str]:
    """Globs from the workspace's root, with forward slashes. A folder ends in one, and the root is `./`."""
    found = []
    for name in filter(None, map(str.strip, _texts("files", value))):
        if os.path.isabs(name):
            name = os.path.relpath(workspace.inside(name), workspace.root)
        name = name.replace("\\", "/").removeprefix("./")
        if ".." in name.split("/") or len(name) > patterns.LONGEST:
            raise InvalidInput(
                f"files takes globs from the repo's root, such as 'tests/**', not {text.clip(name, 60)!r}"
            )
        is_folder = os.path.isdir(os.path.join(workspace.root, name))
        found.append((name.rstrip("/") or ".") + "/" if is_folder else name)
    if len(found) > _MOST_FILES:
        raise InvalidInput(f"a lesson takes at most {_MOST_FILES} files; name their folder, or use a wildcard")
    return list(dict.fromkeys(found))


def package_of(start: str, entry: Entry, workspace: Workspace) -> list[str]:
    """The `files` of a lesson logged in `start`: the nearest folder below the root that is a package of its own."""
    folder = start
    while folder.startswith(workspace.checkout + os.sep) and entry.kind != "wish":
        if any(os.path.isfile(os.path.join(folder, name)) for name in _PACKAGE_FILES):
            return [os.path.relpath(folder, workspace.checkout).replace(os.sep, "/") + "/"]
        folder = os.path.dirname(folder)
    return []


def on_line(entry: Entry) -> dict[str, str]:
    """These fields of an entry, as its line spells them."""
    return {
        "avoid": LIST_SEPARATOR.join(entry.avoid),
        "when": entry.when,
        "files": LIST_SEPARATOR.join(entry.files),
        "pinned": "yes" if entry.pinned else "",
    }


def gains(entry: Entry, report: Entry) -> dict[str, str]:
    """The values that a repeat adds to its entry: further patterns and files, and a `when` if it had none."""
    joined = entry.copy()
    joined.avoid = list(dict.fromkeys([*entry.avoid, *report.avoid]))[-patterns.MOST_PATTERNS :]
    # A repeat inside a package does not narrow a lesson of the whole repo to that package.
    if entry.files or not report.folders:
        joined.files = list(dict.fromkeys([*entry.files, *report.files]))[-_MOST_FILES:]
    joined.when = entry.when or report.when
    return {name: value for name, value in on_line(joined).items() if value != on_line(entry)[name]}


def _texts(name: str, value: object) -> list[str]:
    texts = [value] if isinstance(value, str) else value
    if not isinstance(texts, list | tuple) or not all(isinstance(one, str) for one in texts):
        raise InvalidInput(f"{name} must be a list of texts, not {text.clip(repr(value), 60)}")
    return [text.inert(text.legible(one)) for one in texts]

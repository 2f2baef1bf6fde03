"""Drafts: a failure that no entry knows and, once one surely fixed it, that command. Kept locally."""

from __future__ import annotations

import re

from memloop import clock, files, local, text
from memloop.match.commands import shell
from memloop.match.incidents import errors
from memloop.redact import redact

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from memloop.workspace import Workspace

FILE = "drafts.json"
MAX_DRAFTS = 500
MAX_CONVERSATIONS = 50
MAX_COMMAND = 400
_TEXTS = ("command", "error", "fix", "signature", "source", "date")


class Draft:
    """Its texts are redacted, short and on one line. `signature` says which failures are the same."""

    def __init__(self, fields: dict[str, Any]) -> None:
        texts = [text.clip(text.inert(str(fields[name])), 2 * MAX_COMMAND) for name in _TEXTS]
        self.command, self.error, self.fix, self.signature, self.source, self.date = texts
        self.conversations = [str(name) for name in fields["conversations"]][-MAX_CONVERSATIONS:]
        self.dismissed = bool(fields.get("dismissed"))

    @classmethod
    def of(cls, command: str, error: str, fix: str, conversation: str, source: str = "agent") -> Draft:
        """The draft for a command that failed with `error`. `fix` may still be empty."""
        command, error = storable(command), summary(error)
        texts = command, error, storable(fix), signature(command, error), source, clock.today()
        return cls({**dict(zip(_TEXTS, texts, strict=True)), "conversations": [conversation]})

    @property
    def action(self) -> str:
        """The fix, as an entry would put it."""
        return f"run `{self.fix}`"


def storable(command: str) -> str:
    """A command as it may be stored."""
    lines = redact(command[: 10 * MAX_COMMAND]).replace("\\\n", " ").strip().splitlines()
    return text.clip(text.inert("; ".join(filter(str.strip, lines))), MAX_COMMAND)


def summary(output: str) -> str:
    """What went wrong, as it may be stored."""
    lines = errors.failure_lines(output) or output.strip().splitlines()[-1:]
    # A named exception says it all. The lines around it would only be paid for with every hint.
    named = [found[0] for line in lines if (found := re.search(r"\b[A-Z]\w{1,60}(?:Error|Exception): .+", line))]
    lines = named[-1:] or lines
    return text.clip(text.inert(" ".join(redact("\n".join(lines[:3])[:4000]).split())), 300)


def signature(command: str, error: str) -> str:
    """What two failures share when they are the same: the program, and the gist of the error's `summary`."""
    main = shell.main_commands(shell.parse(command))
    return f"{main[-1].program if main else ''}: {errors.signature(error)}"


def load(workspace: Workspace) -> list[Draft]:
    """The drafts with a fix that nobody has dismissed, those seen in most conversations first."""
    kept = [draft for draft in _read(workspace).values() if draft.fix and not draft.dismissed]
    return sorted(kept, key=lambda draft: -len(draft.conversations))


def find(workspace: Workspace, signature: str) -> Draft | None:
    """The draft for a failure, dismissed or not."""
    return _read(workspace, signature).get(signature)


def record(workspace: Workspace, drafts: Iterable[Draft], wait: float = 30.0) -> list[Draft]:
    """Keep drafts, joining each with the one for the same failure. Returns those that are new.

    A conversation counts once for a draft, however often it is recorded. A later fix replaces an earlier one.
    """
    with files.Lock(workspace.local("drafts.lock"), wait):
        known = _read(workspace)
        before = set(known)
        for draft in drafts:
            first = known.setdefault(draft.signature, draft)
            if draft.fix:
                first.command, first.fix = draft.command, draft.fix
            names = dict.fromkeys(first.conversations + draft.conversations)
            first.conversations = list(names)[-MAX_CONVERSATIONS:]
        kept = _write(workspace, known.values())
    return [draft for draft in kept if draft.signature not in before]


def dismiss(workspace: Workspace, draft: Draft) -> None:
    """Never show or offer this draft again: it was logged, or is no lesson."""
    with files.Lock(workspace.local("drafts.lock")):
        known = _read(workspace)
        known.setdefault(draft.signature, draft).dismissed = True
        _write(workspace, known.values())


def _read(workspace: Workspace, only: str = "") -> dict[str, Draft]:
    rows = local.read(workspace, FILE)
    if not isinstance(rows, list):
        return {}
    try:
        return {row["signature"]: Draft(row) for row in rows if not only or row["signature"] == only}
    except (TypeError, KeyError):
        return {}


def _write(workspace: Workspace, drafts: Iterable[Draft]) -> list[Draft]:
    """Write the drafts that matter most: those that were dismissed or recurred, then the latest."""
    ranked = sorted(
        drafts, key=lambda draft: (draft.dismissed or len(draft.conversations) > 1, bool(draft.fix), draft.date)
    )
    kept = ranked[-MAX_DRAFTS:]
    local.write(workspace, FILE, [vars(draft) for draft in kept])
    return kept

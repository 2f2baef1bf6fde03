"""Drafts: a failure that no entry knows and, once one surely fixed it, that command. Kept locally."""

from __future__ import annotations

import re

from memloop import clock, local, text
from memloop.match.commands import changes, shell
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
_SIGNATURE_RULES = 2  # stored with each draft; one that has another number gets its signature anew
_NAMED_REF = r"""\b((?:branch|tag)(?: named)?) (['"`])[^\s'"`]+\2"""
_WORD = r"""[^\s'"`\u2018\u2019()\[\]<>,;:]+(?<!\.)"""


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
    """What two failures share when they are the same: the program, and the gist of the error's `summary`.

    The branches and files that they name make no difference. Packages, scripts and options do.
    """
    main = shell.main_commands(shell.parse(command))[-1:]
    named = {word for one in main for word in _branches_and_files(one)}
    error = re.sub(_NAMED_REF, r"\1", error)
    if any(map(error.__contains__, named)):
        error = re.sub(_WORD, lambda word: "" if word[0] in named else word[0], error)
    return f"{main[0].program if main else ''}: {errors.signature(error)}"


def _branches_and_files(command: shell.Command) -> list[str]:
    """The arguments that say what a command was used on this time."""
    operands = changes.operands(command)
    if command.program == "git":
        return operands + [side for word in operands for side in word.split(":")]
    if changes.sets_up(command) and command.subcommand:  # `three.js` is a package here
        return []
    return [word for word in operands if re.fullmatch(r"[^@:\s]*\w\.[A-Za-z]\w{0,4}", word)]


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
    with local.lock(workspace, FILE, wait):
        known = _read(workspace)
        before = set(known)
        for draft in drafts:
            _join(known, draft)
        kept = _write(workspace, known.values())
    return [draft for draft in kept if draft.signature not in before]


def dismiss(workspace: Workspace, draft: Draft) -> None:
    """Never show or offer this draft again: it was logged, or is no lesson."""
    with local.lock(workspace, FILE):
        known = _read(workspace)
        known.setdefault(draft.signature, draft).dismissed = True
        _write(workspace, known.values())


def _read(workspace: Workspace, only: str = "") -> dict[str, Draft]:
    rows = local.read(workspace, FILE)
    if not isinstance(rows, list):
        return {}
    known: dict[str, Draft] = {}
    program = only.partition(": ")[0]
    try:
        for row in rows:
            current = row.get("rules") == _SIGNATURE_RULES
            if only and not (row["signature"] == only if current else row["signature"].startswith(program)):
                continue
            draft = Draft(row)
            if not current:
                draft.signature = signature(draft.command, draft.error)
            _join(known, draft)
    except (TypeError, KeyError, AttributeError):
        return {}
    return known


def _join(known: dict[str, Draft], draft: Draft) -> None:
    """Add a draft, or its fix and conversations to the one for the same failure."""
    first = known.setdefault(draft.signature, draft)
    if draft.fix:
        first.command, first.error, first.fix = draft.command, draft.error, draft.fix
        if draft.source != "agent":
            first.source = draft.source
    first.conversations = list(dict.fromkeys(first.conversations + draft.conversations))[-MAX_CONVERSATIONS:]
    first.dismissed = first.dismissed or draft.dismissed


def _write(workspace: Workspace, drafts: Iterable[Draft]) -> list[Draft]:
    """Write the drafts that matter most: those that were dismissed or recurred, then the latest."""
    ranked = sorted(
        drafts, key=lambda draft: (draft.dismissed or len(draft.conversations) > 1, bool(draft.fix), draft.date)
    )
    kept = ranked[-MAX_DRAFTS:]
    local.write(workspace, FILE, [vars(draft) | {"rules": _SIGNATURE_RULES} for draft in kept])
    return kept

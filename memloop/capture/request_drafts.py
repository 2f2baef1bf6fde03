"""What the person asked to be remembered in past conversations, kept locally until review logs or dismisses it.

They have a file of their own, which no hook reads.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, dataclass

from memloop import local, text
from memloop.capture import requests
from memloop.redact import redact
from memloop.workspace import Workspace

FILE = "requests.json"
MAX_CONVERSATIONS = 50


@dataclass
class RequestDraft:
    """`words` are the person's own, redacted and on one line."""

    words: str
    conversations: list[str]
    dismissed: bool = False

    @property
    def key(self) -> str:
        """What two requests share when they differ only in case, spacing and punctuation."""
        return "".join(filter(str.isalnum, self.words.casefold()))


def draft_of(prompt: str, conversation: str) -> RequestDraft | None:
    """The draft for a prompt that asks for something to be remembered; None for any other."""
    words = requests.request_in(redact(prompt)) if requests.asks_to_remember(prompt) else ""
    return RequestDraft(_one_line(words), [conversation]) if words else None


def load(workspace: Workspace) -> list[RequestDraft]:
    """The drafts that nobody has dismissed: those made in most conversations first, then the latest."""
    waiting = [draft for draft in reversed(_read(workspace).values()) if not draft.dismissed]
    return sorted(waiting, key=lambda draft: -len(draft.conversations))


def record(workspace: Workspace, drafts: Iterable[RequestDraft]) -> int:
    """Keep drafts, joining each with the one that has the same words. Returns how many are new."""
    with local.lock(workspace, FILE):
        known = _read(workspace)
        before = len(known)
        for draft in drafts:
            first = known.setdefault(draft.key, draft)
            first.conversations = list(dict.fromkeys(first.conversations + draft.conversations))[-MAX_CONVERSATIONS:]
        local.write(workspace, FILE, [asdict(draft) for draft in known.values()])
    return len(known) - before


def dismiss(workspace: Workspace, draft: RequestDraft) -> None:
    """Never offer this draft again: it was logged, or is no lesson."""
    with local.lock(workspace, FILE):
        known = _read(workspace)
        known.setdefault(draft.key, draft).dismissed = True
        local.write(workspace, FILE, [asdict(draft) for draft in known.values()])


def _read(workspace: Workspace) -> dict[str, RequestDraft]:
    rows = local.read(workspace, FILE)
    drafts = [
        RequestDraft(_one_line(row["words"]), [*map(str, row["conversations"])], bool(row.get("dismissed")))
        for row in (rows if isinstance(rows, list) else [])
        if isinstance(row, dict) and isinstance(row.get("words"), str) and isinstance(row.get("conversations"), list)
    ]
    return {draft.key: draft for draft in drafts}


def _one_line(words: str) -> str:
    return text.clip(text.inert(" ".join(words.split())), requests.MAX_CHARACTERS)

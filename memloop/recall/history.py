"""What recall was asked, what it showed and what followed: the evidence that `tune` and `stats` replay.

It is local, redacted and bounded. Writing it is never worth a failure, so a read-only folder just has none.
"""

from __future__ import annotations

import json
import os
import time

from memloop import files, text
from memloop.errors import MemloopError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from memloop.recall.search import Hit
    from memloop.workspace import Workspace

USED, RECURRED = "used", "recurred"
TRAP = "trap"  # the kind of a row from `warned`, which there is no point in replaying
OLDER, NEWER = "history.1.jsonl", "history.jsonl"
MAX_BYTES = 2_000_000  # of each of the two files
MAX_CANDIDATES = 10
WINDOW = 3600  # seconds for which what happens is put down to a recall


class Weighed:
    """An entry that a recall weighed, as it was then."""

    def __init__(
        self, key: str, match: float, score: float, count: int, prevented: int, severity: str, last_seen: str
    ) -> None:
        self.key, self.severity, self.last_seen = str(key), str(severity), str(last_seen)
        self.match, self.score = _within(match, 1), _within(score, 1)
        self.count, self.prevented = int(_within(count)), int(_within(prevented))


class Recall:
    """One recall, with what became of it. The sets hold keys."""

    def __init__(self, row: dict[str, Any]) -> None:
        self.at = _within(row["at"])
        self.query, self.kind, self.strict = str(row["query"]), str(row["kind"]), bool(row["strict"])
        self.conversation = str(row["conversation"])
        self.candidates = [Weighed(**candidate) for candidate in row["candidates"]]
        self.shown = [str(key) for key in row["shown"]]
        self.used: set[str] = set()  # shown, and then it prevented a mistake
        self.recurred: set[str] = set()  # shown, and the mistake was made all the same
        self.missed: set[str] = set()  # not shown, and the mistake was made


def _within(number: float, limit: float = 2**35) -> float:
    """`number`, or ValueError if it is out of range: a cloned repo may bring a history of its own."""
    if not 0 <= number <= limit:
        raise ValueError(f"{number} is out of range")
    return number


def asked(
    workspace: Workspace,
    query: str,
    kind: str,
    hits: Iterable[Hit],
    candidates: Iterable[Hit] = (),
    *,
    strict: bool = False,
    conversation: str = "",
) -> None:
    """Record a recall. `hits` were shown; `candidates` are the best that it weighed, shown or not."""
    from memloop.redact import redact

    shown = {hit.entry.key: hit for hit in hits}
    weighed = {hit.entry.key: hit for hit in list(candidates)[:MAX_CANDIDATES]} | shown
    row = {
        "query": text.clip(text.inert(" ".join(redact(query[:2000]).split())), 300),
        "kind": kind,
        "strict": strict,
        "candidates": [_candidate(hit) for hit in weighed.values()],
        "shown": list(shown),
    }
    _append(workspace, conversation, row)


def warned(workspace: Workspace, keys: list[str], *, conversation: str = "") -> None:
    """Record that entries were shown for the shape of a command. No setting had a part in that."""
    row = {"query": "", "kind": TRAP, "strict": True, "candidates": [], "shown": keys}
    _append(workspace, conversation, row)


def _candidate(hit: Hit) -> dict[str, Any]:
    entry = hit.entry
    facts = (min(entry.count, 2**35), min(entry.prevented, 2**35), entry.severity, entry.last_seen or entry.date)
    return vars(Weighed(entry.key, round(hit.match, 3), round(hit.score, 3), *facts))


def followed(workspace: Workspace, key: str, outcome: str, *, conversation: str = "") -> None:
    """Record that an entry was `USED` (it prevented a mistake) or `RECURRED`."""
    _append(workspace, conversation, {"key": key, "outcome": outcome})


def _append(workspace: Workspace, conversation: str, row: dict[str, Any]) -> None:
    line = json.dumps({"at": round(time.time(), 3), "conversation": conversation, **row})
    try:
        path = workspace.local(NEWER)
        if os.path.exists(path) and os.path.getsize(path) > MAX_BYTES:
            os.replace(path, workspace.local(OLDER))
        files.append(path, line.encode() + b"\n", private=True)
    except (MemloopError, OSError):
        return


def read(workspace: Workspace) -> list[Recall]:
    """Every recall on record, oldest first. Damaged rows are passed over."""
    recalls: list[Recall] = []
    for line in "\n".join(files.read_text(workspace.path(f".local/{name}")) for name in (OLDER, NEWER)).split("\n"):
        try:
            row = json.loads(line)
            if "outcome" in row:
                _attribute(row, recalls)
            else:
                recalls.append(Recall(row))
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
            continue
    return recalls


def _attribute(row: dict[str, Any], recalls: list[Recall]) -> None:
    """Put an outcome down to the last recall that showed the entry, or else to the one that came closest."""
    key, conversation = str(row["key"]), row["conversation"]
    recent = [
        recall
        for recall in reversed(recalls[-100:])
        if row["at"] - recall.at <= WINDOW and (not conversation or recall.conversation in ("", conversation))
    ]
    if showing := next((recall for recall in recent if key in recall.shown), None):
        (showing.used if row["outcome"] == USED else showing.recurred).add(key)
    elif recent and row["outcome"] == RECURRED:
        max(recent, key=lambda recall: _match(recall, key)).missed.add(key)


def _match(recall: Recall, key: str) -> float:
    return next((candidate.match for candidate in recall.candidates if candidate.key == key), 0.0)

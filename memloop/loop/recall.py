"""Recall: the lessons that bear on a task, a command or an error."""

from __future__ import annotations

from memloop import clock
from memloop.loop import index
from memloop.match import errors, words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from memloop.config import Config
    from memloop.ledger.entry import Entry
    from memloop.loop.mirror import Mirror

KINDS = ("task", "command", "error")
_SEVERITY = {"low": 0.0, "medium": 0.3, "high": 0.7, "critical": 1.0}


class Hit:
    """An entry that was recalled. `match` is how well it fits; `score` adds its standing and age."""

    def __init__(self, entry: Entry, score: float, match: float) -> None:
        self.entry, self.score, self.match = entry, score, match

    def as_json(self) -> dict[str, Any]:
        return {"entry": self.entry.as_json(), "score": round(self.score, 3)}

    def __repr__(self) -> str:
        return f"<Hit {self.entry.ref} {self.score:.2f}>"


class Hits(list[Hit]):
    """The best hits, how many more there were, and what kind of query it was taken for."""

    left_out = 0
    kind = "task"


def rank(match: float, count: int, prevented: int, severity: str, age_days: float, config: Config) -> float:
    """`match`, lowered by at most a tenth for a lesson that is seldom seen, minor or old."""
    freshness: float = 0.5 ** (age_days / config.half_life_days)
    standing = (
        (1 - 1 / max(count, 1)) + prevented / (prevented + 1) + _SEVERITY.get(severity, 0.3) + freshness
    )
    return match * (0.9 + 0.1 * standing / 4)


def recall(
    mirrors: Sequence[Mirror],
    query: str,
    kind: str | None,
    top_k: int,
    strict: bool,
    config: Config,
    *,
    semantic: bool = True,
    hooks: bool = False,
) -> Hits:
    """The best lessons for `query`. A strict recall gives only what is fit to show unasked."""
    found: dict[str, Hit] = {}
    for mirror in mirrors:
        shares = index.nearest(mirror.db, words.terms(query))
        for number, entry in mirror.load(list(shares)).items():
            if not entry.active or entry.expired(clock.today()) or (hooks and entry.muted):
                continue
            if strict and (entry.external or shares[number] < config.strict_threshold):
                continue
            entry.scope = mirror.scope
            age = clock.days_since(entry.last_seen or entry.date)
            score = rank(shares[number], entry.count, entry.prevented, entry.severity, age, config)
            found.setdefault(entry.key, Hit(entry, score, shares[number]))
    hits = Hits(sorted(found.values(), key=lambda hit: -hit.score)[:top_k])
    hits.left_out, hits.kind = len(found) - len(hits), kind or "task"
    return hits


def by_command(mirror: Mirror, program: str) -> list[Entry]:
    """The active entries that name `program` in a command."""
    entries = mirror.load(list(index.nearest(mirror.db, words.terms(program)))).values()
    return [entry for entry in entries if entry.active and not entry.expired(clock.today())]


def certain(mirror: Mirror, command: str, output: str) -> Entry | None:
    """The entry of which this failure is certainly an occurrence."""
    signature = errors.signature(output)
    for entry in mirror.load(list(index.nearest(mirror.db, words.terms(signature)))).values():
        if entry.active and entry.kind == "error" and errors.signature(entry.what) == signature:
            return entry
    return None

"""What a run found, and how that stands to the run before: new, known or fixed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

from memloop.agents.finding import Finding, digest
from memloop.store.experience import Experience
from memloop.store.patterns import Standing


@dataclass
class Result:
    """A finding, with what memory knows of it."""

    id: str
    finding: Finding
    status: str = "new"
    score: float = 0.0
    recognized: bool = False
    """Whether it belongs to a pattern that was known, and trusted, before this run."""
    fixed_before: str = ""
    """Where a finding like it was fixed."""

    def as_json(self) -> dict[str, Any]:
        shown = ("path", "line", "rule", "message", "pattern", "evidence")
        profiled = {} if self.finding.share is None else {"share": self.finding.share, "hot": self.finding.hot}
        return {
            "id": self.id,
            "status": self.status,
            **{name: getattr(self.finding, name) for name in shown},
            **profiled,
            "score": round(self.score, 4),
            "recognized": self.recognized,
            "fixed_before": self.fixed_before,
        }


@dataclass(frozen=True)
class KnownPattern:
    """A kind of finding that recurs, and that the agent trusts."""

    name: str
    occurrences: int
    confidence: float


@dataclass
class Report:
    agent: str
    root: str
    """The folder that paths are relative to."""
    findings: list[Result] = field(default_factory=list)
    """Best first, without those that were judged wrong."""
    fixed: list[Result] = field(default_factory=list)
    dismissed: int = 0
    patterns: list[KnownPattern] = field(default_factory=list)
    """Those that the findings belong to, this run's lessons included."""
    examined: int = 0
    unchanged: int = 0
    skipped: dict[str, str] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    recalled: list[Experience] = field(default_factory=list)
    stored: list[Experience] = field(default_factory=list)
    seconds: float = 0.0

    @property
    def runtime_seconds(self) -> float:
        return self.seconds

    def as_json(self) -> dict[str, Any]:
        return {
            "agent": self.agent,
            "root": self.root,
            "findings": [result.as_json() for result in self.findings],
            "fixed": [result.as_json() for result in self.fixed],
            "dismissed": self.dismissed,
            "patterns": list(map(asdict, self.patterns)),
            "examined": self.examined,
            "unchanged": self.unchanged,
            "skipped": [{"path": path, "reason": reason} for path, reason in self.skipped.items()],
            "seconds": round(self.seconds, 3),
        }


def identified(findings: Iterable[Finding], root: str) -> dict[str, Finding]:
    """Findings by id. An id holds no line number, and differs from project to project."""
    by_id, seen = {}, Counter[tuple[str, str, str]]()
    for finding in sorted(findings, key=lambda one: (one.path, one.line, one.rule, one.message)):
        place = finding.path, finding.rule, finding.anchor
        by_id[digest(root, *place, str(seen[place]))[:10]] = finding
        seen[place] += 1
    return by_id


def ranked(results: list[Result], standings: dict[str, Standing]) -> list[Result]:
    """Best first: hot code, then by weight and by the share of the kind's verdicts that were "useful"."""
    turns, seen = {}, Counter[str]()
    for result in results:
        standing = standings.get(result.finding.pattern, Standing())
        useful_share = (standing.useful + 1) / (standing.useful + standing.wrong + 2)
        result.score = result.finding.weight * 2 * useful_share
        # Kinds of equal score take turns, so that one of them cannot fill the screen.
        turns[result.id] = seen[result.finding.pattern]
        seen[result.finding.pattern] += 1
    return sorted(results, key=lambda result: (not result.finding.hot, -result.score, turns[result.id]))

"""An agent's patterns as entries of `.learnings/`, where coding agents and the promotion queue see them."""

from __future__ import annotations

from functools import partial

from memloop.agents.finding import Finding, digest
from memloop.agents.report import Report
from memloop.learnings import Learnings
from memloop.ledger.entry import Entry
from memloop.write import log
from memloop.write.change import Change

MAX_PATTERNS = 10
# Enough for the queue; a tool's hundreds would outrank every lesson that was learnt the hard way.
MAX_COUNT = 5


def teach(learnings: Learnings, report: Report) -> list[Entry]:
    """Log the best-ranked patterns, and return the entries that changed.

    An entry counts the findings of its pattern that were ever open at once, so another run adds nothing.
    """
    known = {entry.what: entry for entry in learnings.entries(all=True) if entry.subject == "pattern"}
    changed = []
    for pattern in report.patterns[:MAX_PATTERNS]:
        findings = [result.finding for result in report.findings if result.finding.pattern == pattern.name]
        what = " ".join(f"{report.agent} keeps finding {pattern.name}".split())[:300]
        entry = known.get(what)
        if entry is None or (entry.active and entry.count < min(len(findings), MAX_COUNT)):
            now = learnings.write(partial(_record, entry, what, findings))
            changed += [now] if entry is None or now.count != entry.count else []
    return changed


def _record(entry: Entry | None, what: str, findings: list[Finding], change: Change) -> Entry:
    if entry is None:
        action = f"Avoid this: {findings[0].message}"
        entry = change.add(log.checked("learning", ["pattern", what, action], None, "agent", None))
    for number in range(entry.count, min(len(findings), MAX_COUNT)):
        # The same token on every branch, so that merging two that both ran this adds nothing either.
        entry = change.count(entry, "seen", token=digest(entry.key, str(number)))
    return entry

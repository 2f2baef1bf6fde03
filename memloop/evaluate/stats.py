"""The figures behind `memloop stats`: whether mistakes stop coming back, and which lessons see to that."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from memloop import clock
from memloop.evaluate import replay
from memloop.learnings import Learnings
from memloop.ledger.entry import KINDS, SOURCES, Entry
from memloop.ledger.folding.fold import fold
from memloop.ledger.folding.record import Record
from memloop.ledger.syntax import journal
from memloop.recall import history
from memloop.review import twins

WEEKS = 12
SERIES = ("entries", "repeats", "observed", "reported")
_MOST_RANKED = 3


@dataclass
class Stats:
    """One folder's figures. Preventions are `observed` by a hook or `reported` by whoever says so."""

    totals: dict[str, int]  # by series, of all time
    weeks: dict[str, dict[str, int]]  # Monday, then series; a number that was typed has no week
    active: int
    kinds: dict[str, int]
    sources: dict[str, int]
    duplicates: int  # the entries that would go if each group of probable repeats were merged
    waiting: int
    oldest_days: int
    promoted: int
    recalls: dict[str, int]
    drift: replay.Drift | None
    helped: list[tuple[Entry, int]]
    recurring: list[tuple[Entry, int]]

    @property
    def duplicate_share(self) -> float:
        return self.duplicates / self.active if self.active else 0.0

    def as_json(self) -> dict[str, Any]:
        rankings = {"helped": self.helped, "recurring": self.recurring}
        return {
            "totals": self.totals,
            "weeks": [{"week": monday, **counts} for monday, counts in self.weeks.items()],
            "active": self.active,
            "kinds": self.kinds,
            "sources": self.sources,
            "duplicates": {"entries": self.duplicates, "share": round(self.duplicate_share, 3)},
            "queue": {"waiting": self.waiting, "oldest_days": self.oldest_days, "promoted": self.promoted},
            "recalls": self.recalls,
            "drift": self.drift and vars(self.drift),
        } | {
            name: [{"entry": entry.as_json(), "times": times} for entry, times in pairs]
            for name, pairs in rankings.items()
        }


def gather(learnings: Learnings) -> Stats:
    """The figures of this folder, from its ledgers, its journal and this machine's history."""
    records = learnings.read(lambda mirror: fold(mirror.catalog.all(), mirror.promote_at))
    roots = [record for record in records if not (record.entry.merged_into or record.purged)]
    # The mirror's entries are redacted, which a record's are not.
    entries = learnings.entries(all=True)
    active = [entry for entry in entries if entry.active]
    queue, recalls = learnings.queue(), history.read(learnings.workspace)
    return Stats(
        totals=_totals(roots),
        weeks=_by_week(event for root in roots for event in _events(root)),
        active=len(active),
        kinds={kind: sum(entry.kind == kind for entry in active) for kind in KINDS},
        sources={source: sum(entry.source == source for entry in active) for source in SOURCES},
        duplicates=sum(len(group) - 1 for group in learnings.read(twins.survey)[0]),
        waiting=len(queue),
        oldest_days=int(max((clock.days_since(entry.queued_on) for entry in queue), default=0)),
        promoted=sum(entry.status == "promoted" for entry in entries),
        recalls=_outcomes(recalls),
        drift=replay.drift(replay.cases(recalls)),
        helped=_most((entry, entry.prevented) for entry in active),
        recurring=_most(_recurring(entries, recalls)),
    )


def _rows(record: Record, counter: str, op: str) -> list[journal.Row]:
    return [row for row in record.tallies[counter].live if row["op"] == op]


def _events(root: Record) -> Iterator[tuple[str, str]]:
    """The series and moment of all that is dated in an entry's life. What was merged into it is a repeat."""
    parts = sorted([root, *root.members], key=lambda part: part.entry.date or "~")
    for part in parts:
        yield "entries" if part is parts[0] else "repeats", part.entry.date
        seen = _rows(part, "count", "seen")
        # When rows explain the whole count, the first of them is the logging of the entry itself.
        for row in seen[1:] if len(seen) == part.tallies["count"].own else seen:
            yield "repeats", row.get("at", "")
        for row in _rows(part, "prevented", "prevented"):
            yield "observed" if row.get("by") == "hook" else "reported", row.get("at", "")


def _totals(roots: list[Record]) -> dict[str, int]:
    observed = sum(series == "observed" for root in roots for series, _ in _events(root))
    return {
        "entries": len(roots),
        "repeats": sum(max(0, root.entry.count - 1) for root in roots),
        "observed": observed,
        "reported": sum(root.entry.prevented for root in roots) - observed,
    }


def _by_week(events: Iterable[tuple[str, str]]) -> dict[str, dict[str, int]]:
    """The last weeks; of a log that has been idle through all of them, the last in which it was not."""
    this_week = _monday(clock.today())
    assert this_week is not None
    counts = Counter(
        (monday, series) for series, moment in events if (monday := _monday(moment)) and monday <= this_week
    )
    latest = max((monday for monday, _ in counts), default=this_week)
    end = latest if this_week - latest >= timedelta(weeks=WEEKS) else this_week
    mondays = [end - timedelta(weeks=back) for back in reversed(range(WEEKS))]
    return {str(monday): {series: counts[monday, series] for series in SERIES} for monday in mondays}


def _monday(moment: str) -> date | None:
    """The start of a moment's week, in local time as the ledgers' dates are."""
    seconds = clock.seconds(moment)
    if not 0 < seconds < 2**35:
        return None
    day = date.fromtimestamp(seconds)
    return day - timedelta(days=day.weekday())


def _outcomes(recalls: list[history.Recall]) -> dict[str, int]:
    """How many recalls there were, how many showed something, and what came of them."""
    shown = [recall for recall in recalls if recall.shown]
    return {
        "asked": len(recalls),
        "shown": len(shown),
        "used": sum(bool(recall.used) for recall in shown),
        "recurred": sum(bool(recall.recurred and not recall.used) for recall in shown),
        "ignored": sum(not (recall.used or recall.recurred) for recall in shown),
        "missed": sum(bool(recall.missed) for recall in recalls),
    }


def _recurring(entries: list[Entry], recalls: list[history.Recall]) -> Iterator[tuple[Entry, int]]:
    """How often each mistake was made after its lesson was shown, or its rule was promoted."""
    roots = {entry.key: entry.merged_into or entry.key for entry in entries}
    # A lesson that was recalled by its error came after the mistake, and could not have prevented it.
    warned = Counter(roots.get(key) for recall in recalls if recall.kind != "error" for key in recall.recurred)
    for entry in entries:
        ruled = entry.status == "promoted" and entry.decided_count
        if entry.active:
            yield entry, max(warned[entry.key], entry.count - entry.decided_count if ruled else 0)


def _most(counted: Iterable[tuple[Entry, int]]) -> list[tuple[Entry, int]]:
    return sorted((pair for pair in counted if pair[1] > 0), key=lambda pair: -pair[1])[:_MOST_RANKED]

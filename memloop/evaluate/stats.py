"""The figures behind `memloop stats`: whether mistakes stop coming back, and which lessons see to that."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from memloop import clock
from memloop.evaluate import tuning
from memloop.learnings import Learnings
from memloop.ledger.entry import KINDS, SOURCES, Entry, lesson_of
from memloop.mirror.mirror import Mirror
from memloop.recall import history, rests
from memloop.review import twins
from memloop.workspace import Workspace

WEEKS = 12
SERIES = ("entries", "repeats", "observed", "reported")
_MOST_RANKED = 3


@dataclass
class Stats:
    """One folder's figures. Preventions are `observed` by a hook or `reported` by whoever says so."""

    totals: dict[str, int]  # by series, of all time
    weeks: list[dict[str, Any]]  # its Monday as "week", and the series; a number that was typed has no week
    active: int
    kinds: dict[str, int]
    sources: dict[str, int]
    duplicates: dict[str, Any]  # the "entries" that would go if all probable repeats were merged, and their "share"
    queue: dict[str, int]  # the rules "waiting", the "oldest_days" of those, and the rules "promoted"
    stops: dict[str, int]  # in this clone: retries that passed a slip ("wrong") or a rule, and the lessons at rest
    recalls: dict[str, int]
    drift: tuning.Drift | None
    helped: list[tuple[Entry, int]]
    recurring: list[tuple[Entry, int]]

    def as_json(self) -> dict[str, Any]:
        figures: dict[str, Any] = vars(self) | {"drift": self.drift and vars(self.drift)}
        for ranking in ("helped", "recurring"):
            figures[ranking] = [{"entry": entry.as_json(), "times": times} for entry, times in figures[ranking]]
        return figures


def gather(learnings: Learnings) -> Stats:
    """The figures of this folder, from its ledgers, its journal and this machine's history."""
    queue, recalls = learnings.queue(), history.read(learnings.workspace)
    return learnings.read(lambda mirror: _figures(mirror, queue, recalls))


def _figures(mirror: Mirror, queue: list[Entry], recalls: list[history.Recall]) -> Stats:
    entries, promoted = mirror.active(), mirror.with_status("promoted")
    totals, events = _totals(mirror)
    duplicates = sum(len(group) - 1 for group in twins.survey(mirror)[0])
    oldest = max((clock.days_since(entry.queued_on) for entry in queue), default=0)
    return Stats(
        totals=totals,
        weeks=_by_week(events),
        active=len(entries),
        kinds={kind: sum(entry.kind == kind for entry in entries) for kind in KINDS},
        sources={source: sum(entry.source == source for entry in entries) for source in SOURCES},
        duplicates={"entries": duplicates, "share": round(duplicates / (len(entries) or 1), 3)},
        queue={"waiting": len(queue), "oldest_days": int(oldest), "promoted": len(promoted)},
        stops=_stops(mirror.workspace, entries),
        recalls=_outcomes(mirror, recalls),
        drift=tuning.drift(tuning.cases(recalls)),
        helped=Counter({entry: entry.prevented for entry in entries if entry.prevented}).most_common(_MOST_RANKED),
        recurring=_recurring(mirror, promoted, recalls),
    )


def _stops(workspace: Workspace, entries: list[Entry]) -> dict[str, int]:
    resting = rests.Rests(workspace)
    return {
        "wrong": sum(resting.passed(entry) for entry in entries if not entry.is_rule),
        "overridden": sum(resting.passed(entry) for entry in entries if entry.is_rule),
        "resting": sum(bool(resting.why(entry)) for entry in entries),
    }


def _totals(mirror: Mirror) -> tuple[dict[str, int], Counter[tuple[str, str]]]:
    """The total of each series, and the number of events by series and moment."""
    totals, events = dict.fromkeys(SERIES, 0), Counter[tuple[str, str]]()
    for count, prevented, timeline, entries in mirror.timelines():
        observed = sum(series == "observed" for series, _ in timeline)
        for series, number in zip(SERIES, (1, max(0, count - 1), observed, prevented - observed), strict=True):
            totals[series] += entries * number
        for series, moment in timeline:
            events[series, moment] += entries
    return totals, events


def _by_week(events: Counter[tuple[str, str]]) -> list[dict[str, Any]]:
    """The last weeks; of a log that has been idle through all of them, the last in which it was not."""
    this_week = _monday(clock.today())
    assert this_week is not None
    counts = Counter[tuple[date, str]]()
    for (series, moment), number in events.items():
        if (monday := _monday(moment)) and monday <= this_week:
            counts[monday, series] += number
    latest = max((monday for monday, _ in counts), default=this_week)
    end = latest if this_week - latest >= timedelta(weeks=WEEKS) else this_week
    mondays = [end - timedelta(weeks=back) for back in reversed(range(WEEKS))]
    return [{"week": str(monday), **{series: counts[monday, series] for series in SERIES}} for monday in mondays]


def _monday(moment: str) -> date | None:
    """The start of a moment's week, in local time as the ledgers' dates are."""
    seconds = clock.seconds(moment)
    if not 0 < seconds < 2**35:
        return None
    day = date.fromtimestamp(seconds)
    return day - timedelta(days=day.weekday())


def _outcomes(mirror: Mirror, recalls: list[history.Recall]) -> dict[str, int]:
    """How many recalls there were, how many showed something, and what came of them."""
    shown = [recall for recall in recalls if recall.shown]
    silent = [recall for recall in shown if not (recall.used or recall.recurred)]
    by_hooks = [recall for recall in silent if recall.conversation]
    watched = _watched(mirror, {key for recall in by_hooks for key in recall.shown})
    ignored = sum(not watched.isdisjoint(recall.shown) for recall in by_hooks)
    return {
        "asked": len(recalls),
        "shown": len(shown),
        "used": sum(bool(recall.used) for recall in shown),
        "recurred": sum(bool(recall.recurred and not recall.used) for recall in shown),
        "ignored": ignored,
        "unknown": len(silent) - ignored,
        "missed": sum(bool(recall.missed) for recall in recalls),
    }


def _watched(mirror: Mirror, keys: set[str]) -> set[str]:
    """Those lessons whose use a hook can see: it knows the wrong command, and the fix names the right one."""
    entries = filter(None, map(mirror.get, keys & mirror.keys_with_traps()))
    return {entry.key for entry in entries if lesson_of(entry).fixes}


def _recurring(mirror: Mirror, promoted: list[Entry], recalls: list[history.Recall]) -> list[tuple[Entry, int]]:
    """The mistakes that were most often made after their lesson was shown, or its rule was promoted."""
    # A lesson that was recalled by its error came after the mistake, and could not have prevented it.
    warned = filter(None, (mirror.get(key) for recall in recalls if recall.kind != "error" for key in recall.recurred))
    times = Counter(mirror.get(entry.merged_into) or entry for entry in warned)
    times |= Counter({entry: entry.count - entry.decided_count for entry in promoted if entry.decided_count})
    return [(entry, number) for entry, number in times.most_common() if entry.active][:_MOST_RANKED]

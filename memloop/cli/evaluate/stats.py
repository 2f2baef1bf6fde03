"""`memloop stats`."""

from collections.abc import Iterator

import click

from memloop.cli import common, screen
from memloop.evaluate import stats
from memloop.evaluate.replay import Drift
from memloop.evaluate.stats import Stats
from memloop.ledger.entry import Entry
from memloop.text import plural

_BARS = "·▁▂▃▄▅▆▇█"
_SERIES = {
    "entries": "New entries",
    "repeats": "Repeats",
    "observed": "Prevented, seen by a hook",
    "reported": "Prevented, self-reported",
}


@click.command()
@common.json_option
@common.folder_options
def stats_command(as_json: bool) -> None:
    """Show whether the loop is working: repeats, preventions, duplicates and the queue.

    \b
    Example:
      memloop stats
    """
    figures = stats.gather(common.open_learnings())
    if as_json:
        common.print_json(figures.as_json())
    elif not figures.totals["entries"]:
        common.say("Nothing is logged yet. To start: memloop log error COMMAND WHAT FIX")
    else:
        _show(figures)


def _show(figures: Stats) -> None:
    screen.labelled("", _summary(figures))
    common.say("\n".join(["", *_chart(figures), ""]))
    for label, said in _facts(figures):
        screen.labelled(f"{label:<12}", said)
    _show_lessons("Helped most", figures.helped)
    _show_lessons("Recurred in spite of being shown (reword with `memloop edit`)", figures.recurring)


def drifted(drift: Drift) -> str:
    """What `stats` and `tune` say of drift."""
    return (
        f"Success fell from {drift.before:.0%} to {drift.recent:.0%} in the last {drift.recalls} recalls. "
        "Lessons may have gone stale; see `memloop review`."
    )


def _summary(figures: Stats) -> str:
    prevented, repeats = figures.totals["observed"] + figures.totals["reported"], figures.totals["repeats"]
    if prevented:
        return f"Lessons have prevented {plural(prevented, 'mistake')}, against {plural(repeats, 'repeat')}."
    if not figures.recalls["asked"]:
        return "No prevention yet, and no recall on this machine. `memloop doctor` checks the hooks."
    return "No prevention yet. A hook counts one when it sees a lesson followed; so does `memloop prevented`."


def _chart(figures: Stats) -> Iterator[str]:
    title, span = f"Up to the week of {max(figures.weeks)}", f"{stats.WEEKS} weeks"
    yield f"{title:<{28 + stats.WEEKS}}{span:>11}{'all time':>11}"
    for series, label in _SERIES.items():
        counts = [week[series] for week in figures.weeks.values()]
        yield f"  {label:<26}{_sparkline(counts)}{sum(counts):>11,}{figures.totals[series]:>11,}"


def _sparkline(counts: list[int]) -> str:
    """Scaled to its own highest week. It rounds up, so that only zero is a dot."""
    highest = max(*counts, 1)
    return "".join(_BARS[-(-count * (len(_BARS) - 1) // highest)] for count in counts)


def _facts(figures: Stats) -> Iterator[tuple[str, str]]:
    kinds = [plural(count, kind, "wishes" if kind == "wish" else "") for kind, count in figures.kinds.items() if count]
    yield "Active", ", ".join(kinds) or "none"
    sources = [f"{count:,} {source}" for source, count in figures.sources.items() if count]
    yield "Sources", ", ".join(sources) or "none"
    share = f"{figures.duplicates:,} probable ({figures.duplicate_share:.0%}); `memloop review` merges them"
    yield "Duplicates", share if figures.duplicates else "none found"
    waiting = f"{plural(figures.waiting, 'rule')} waiting, the oldest for {plural(figures.oldest_days, 'day')}"
    yield "Queue", f"{waiting if figures.waiting else 'empty'}; {figures.promoted:,} promoted"
    if figures.recalls["asked"]:
        yield ("Recalls", "{asked:,} on this machine, of which {shown:,} showed a lesson".format(**figures.recalls))
        outcomes = "{used:,} used, {ignored:,} ignored, {recurred:,} recurred anyway; {missed:,} missed a lesson"
        yield "Outcomes", outcomes.format(**figures.recalls)
    if figures.drift:
        yield "Drift", drifted(figures.drift)


def _show_lessons(title: str, counted: list[tuple[Entry, int]]) -> None:
    if counted:
        common.say(f"\n{title}", bold=True)
    for entry, times in counted:
        common.say(screen.fit(f"{times:>4}× {entry.ref} {entry.subject}: {entry.what}"))

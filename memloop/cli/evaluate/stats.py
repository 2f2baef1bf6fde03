"""`memloop stats`."""

from collections.abc import Iterator

import click

from memloop.cli import common, screen
from memloop.cli.plain.output import print_json, say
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
_OUTCOMES = {
    "used": "used",
    "ignored": "ignored",
    "recurred": "recurred anyway",
    "unknown": "where no hook could tell",
    "missed": "missed a lesson",
}


@click.command()
@common.json_option
@common.folder_options
def stats_command(as_json: bool) -> None:
    """Show whether lessons help: mistakes prevented, repeats, and what waits for you.

    \b
    Example:
      memloop stats
    """
    figures = stats.gather(common.open_learnings())
    if as_json:
        print_json(figures.as_json())
    elif not figures.totals["entries"]:
        say("Nothing is logged yet. To start: memloop log error COMMAND WHAT FIX")
    else:
        _show(figures)


def _show(figures: Stats) -> None:
    for label, said in _headlines(figures):
        screen.labelled(f"{label:<12}", said, bold=True)
    _show_lessons("Helped most", figures.helped)
    _show_lessons("Recurred in spite of being shown (reword with `memloop edit`)", figures.recurring)
    say("\n".join(["", *_chart(figures), ""]))
    for label, said in _facts(figures):
        screen.labelled(f"{label:<12}", said)


def drifted(drift: Drift) -> str:
    """What `stats` and `tune` say of drift."""
    return (
        f"Success fell from {drift.before:.0%} to {drift.recent:.0%} in the last {drift.recalls} recalls. "
        "Lessons may have gone stale; see `memloop review`."
    )


def _headlines(figures: Stats) -> Iterator[tuple[str, str]]:
    """Whether it helped, and what a person has to do."""
    yield "Prevented", _prevented(figures)
    repeats = figures.totals["repeats"]
    yield "Repeated", f"{plural(repeats, 'time')} a logged lesson came up again" if repeats else "none"
    waiting = []
    if figures.waiting:
        age = f" (the oldest for {plural(figures.oldest_days, 'day')})" if figures.oldest_days else ""
        waiting.append(plural(figures.waiting, "rule") + age)
    if figures.duplicates:
        waiting.append(plural(figures.duplicates, "probable duplicate"))
    yield "Waiting", f"{' and '.join(waiting)}; run `memloop review`" if waiting else "no rule and no duplicate"
    if figures.drift:
        yield "Drift", drifted(figures.drift)


def _prevented(figures: Stats) -> str:
    observed, reported = figures.totals["observed"], figures.totals["reported"]
    if observed or reported:
        return f"{plural(observed + reported, 'mistake')}: {observed:,} seen by a hook, {reported:,} self-reported"
    if not figures.recalls["asked"]:
        return "none yet, and no recall here; `memloop doctor` checks the hooks"
    return "none yet; a hook counts one when it sees a lesson followed, as does `memloop prevented`"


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
    yield "Rules", f"{figures.promoted:,} promoted"
    recalls = figures.recalls
    if recalls["asked"]:
        yield "Recalls", "{asked:,} on this machine, of which {shown:,} showed a lesson".format(**recalls)
    if outcomes := [f"{recalls[name]:,} {words}" for name, words in _OUTCOMES.items() if recalls[name]]:
        yield "Outcomes", ", ".join(outcomes)


def _show_lessons(title: str, counted: list[tuple[Entry, int]]) -> None:
    if counted:
        say(f"\n{title}", bold=True)
    for entry, times in counted:
        say(screen.fit(f"{times:>4}× {entry.ref} {entry.subject}: {entry.what}"))

"""`memloop stats` and `memloop tune`: whether the loop works, and fitting recall to its history."""

from collections.abc import Iterator

import click

from memloop.cli import common, screen
from memloop.cli.common import print_json, say
from memloop.evaluate import stats, tuning
from memloop.evaluate.stats import Stats
from memloop.evaluate.tuning import LEAST_OUTCOMES, LEAST_RECALLS, Drift, Tuning
from memloop.learnings import Learnings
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
_VERDICTS = {
    "too_little": "Too little evidence: {recalls}, {outcomes:,} with an outcome. Tuning needs "
    f"{LEAST_RECALLS} and {LEAST_OUTCOMES}. An outcome is a lesson that was used or that recurred.",
    "unreported": "Too little evidence: only {reported:.0%} of the surest matches had an outcome, so wrong "
    "hints cannot be told from unreported ones. Have the agent run `memloop prevented ID` when one helps.",
    "good": "The current settings are good: no others do clearly better on {recalls}.",
    "unconfirmed": "Other settings fit the earlier recalls better, but the later ones do not bear that out.",
    "better": "Other settings, fitted on the earlier recalls, also win on the later ones.",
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


def _drifted(drift: Drift) -> str:
    """What `stats` and `tune` say of drift."""
    return (
        f"Success fell from {drift.before:.0%} to {drift.recent:.0%} in the last {drift.recalls} recalls. "
        "Lessons may have gone stale; see `memloop review`."
    )


def _headlines(figures: Stats) -> Iterator[tuple[str, str]]:
    """Whether it helped, and what a person has to do."""
    yield "Prevented", _prevented(figures)
    if any(figures.stops.values()):
        wrong, overridden, resting = figures.stops.values()
        said = (
            f"{wrong:,} in this clone, each at the cost of a retry; {plural(resting, 'lesson rests', 'lessons rest')}"
        )
        yield "Wrong stops", said + (f"; rules were overridden {plural(overridden, 'time')}" if overridden else "")
    repeats = figures.totals["repeats"]
    yield "Repeated", f"{plural(repeats, 'time')} a logged lesson came up again" if repeats else "none"
    waiting = []
    if rules := figures.queue["waiting"]:
        days = figures.queue["oldest_days"]
        waiting.append(plural(rules, "rule") + (f" (the oldest for {plural(days, 'day')})" if days else ""))
    if duplicates := figures.duplicates["entries"]:
        waiting.append(plural(duplicates, "probable duplicate"))
    yield "Waiting", f"{' and '.join(waiting)}; run `memloop review`" if waiting else "no rule and no duplicate"
    if figures.drift:
        yield "Drift", _drifted(figures.drift)


def _prevented(figures: Stats) -> str:
    observed, reported = figures.totals["observed"], figures.totals["reported"]
    if observed or reported:
        return f"{plural(observed + reported, 'mistake')}: {observed:,} seen by a hook, {reported:,} self-reported"
    if not figures.recalls["asked"]:
        return "none yet, and no recall here; `memloop doctor` checks the hooks"
    return "none yet; a hook counts one when it sees a lesson followed, as does `memloop prevented`"


def _chart(figures: Stats) -> Iterator[str]:
    title, span = f"Up to the week of {figures.weeks[-1]['week']}", f"{stats.WEEKS} weeks"
    yield f"{title:<{28 + stats.WEEKS}}{span:>11}{'all time':>11}"
    for series, label in _SERIES.items():
        counts = [week[series] for week in figures.weeks]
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
    yield "Rules", f"{figures.queue['promoted']:,} promoted"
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


@click.command()
@click.option("--apply", is_flag=True, help="Adopt the proposal, on this machine.")
@click.option("--reset", is_flag=True, help="Drop all that was adopted.")
@common.json_option
@common.folder_options
def tune_command(apply: bool, reset: bool, as_json: bool) -> None:
    """Propose recall settings that would have done better on this machine's history.

    With `auto_tune = true` in .learnings/config.toml it applies them by itself, at most once a day.

    \b
    Example:
      memloop tune
      memloop tune --apply
    """
    if apply and reset:
        raise click.UsageError("--apply adopts settings and --reset drops them; give one of them")
    learnings = common.open_learnings()
    if reset:
        _reset(learnings, as_json)
        return
    advice, tuned = tuning.advise(learnings), list(tuning.adopted(learnings))
    applied = apply and bool(advice.changes)
    if applied:
        tuning.adopt(learnings, advice.changes)
    if as_json:
        print_json(advice.as_json() | {"tuned": tuned, "applied": applied})
    else:
        say("\n\n".join(_report(advice, tuned, applied)))


def _reset(learnings: Learnings, as_json: bool) -> None:
    restored = {name: getattr(learnings.config, name) for name in tuning.reset(learnings)}
    if as_json:
        print_json({"reset": restored})
        return
    say("\n".join(f"{name} is {value} again." for name, value in restored.items()) or "Nothing was tuned.")
    if learnings.config.auto_tune:
        say("auto_tune is on in config.toml, so tuning will run again by itself.")


def _report(advice: Tuning, tuned: list[str], applied: bool) -> Iterator[str]:
    """The paragraphs of the report."""
    yield _filled(_VERDICTS[advice.verdict].format(**vars(advice) | {"recalls": plural(advice.recalls, "recall")}))
    if left_out := advice.asked - advice.recalls:
        yield _filled(
            f"`memloop stats` counts {plural(left_out, 'more recall')}, and their outcomes. Tuning leaves out stops, "
            f"recalls that found nothing, repeats of a question, and all but the last {tuning.MOST_CASES:,}."
        )
    yield "\n".join(_table(advice, tuned))
    if advice.drift:
        yield _filled(f"Drift: {_drifted(advice.drift)}")
    if applied:
        yield "Adopted. To undo: memloop tune --reset"
    else:
        yield "To adopt them: memloop tune --apply" if advice.changes else "Nothing was changed."


def _table(advice: Tuning, tuned: list[str]) -> Iterator[str]:
    """The settings and their points, beside those of the best others if there are any."""
    other = {"better": "proposed", "unconfirmed": "tried"}.get(advice.verdict, "")

    def row(label: str, current: object, best: object) -> str:
        return f"  {label:<40}{current:>9}{best if other else '':>10}".rstrip()

    yield row("", "current", other)
    for name, current, best in zip(advice.current._fields, advice.current, advice.best, strict=True):
        yield row(f"{name} (tuned)" if name in tuned else name, current, best if best != current else "")
    if trial := advice.trial:
        yield row(f"points on the last {trial.recalls} recalls", trial.current, trial.best)


def _filled(paragraph: str) -> str:
    return "\n".join(screen.wrap(paragraph, screen.columns()))

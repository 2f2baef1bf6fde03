"""`memloop tune`."""

from collections.abc import Iterator

import click

from memloop.cli import common, screen
from memloop.cli.evaluate.stats import drifted
from memloop.cli.plain.output import print_json, say
from memloop.evaluate import tuning
from memloop.evaluate.tuning_search import LEAST_OUTCOMES, LEAST_RECALLS, Tuning
from memloop.learnings import Learnings
from memloop.text import plural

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
    yield "\n".join(_table(advice, tuned))
    if advice.drift:
        yield _filled(f"Drift: {drifted(advice.drift)}")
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

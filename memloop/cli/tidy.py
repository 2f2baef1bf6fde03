"""`memloop tidy`."""

from __future__ import annotations

import click

from memloop.cli import screen
from memloop.cli.common import folder_options, json_option, open_learnings, print_json, say
from memloop.loop import tidy
from memloop.text import plural

_SHOWN = 40


@click.command()
@click.option("--apply", is_flag=True, help="Carry the plan out.")
@click.option(
    "--convert", is_flag=True, help="Also turn multi-line entries into lines; details/ keeps the originals."
)
@json_option
@folder_options
def tidy_command(apply: bool, convert: bool, as_json: bool) -> None:
    """Show which retired, expired and long-unused entries would move to archive/.

    An archived lesson that recurs comes back with its count.

    \b
    Example:
      memloop tidy
      memloop tidy --convert --apply
    """
    learnings = open_learnings()
    steps = tidy.plan(learnings, convert=convert)
    if apply and steps:
        learnings.write(lambda change: tidy.apply(change, steps))
    if as_json:
        plan = [
            {"action": step.action, "reason": step.reason, "entry": step.entry.as_json()} for step in steps
        ]
        print_json({"applied": apply, "plan": plan})
        return
    archived = [step for step in steps if step.action == "archive"]
    for step in archived[:_SHOWN]:
        say(screen.fit(f"{step.entry.ref}  {step.reason}: {step.entry.what}"))
    if len(archived) > _SHOWN:
        say(f"… and {len(archived) - _SHOWN} more; --json lists them all.")
    _sum_up(len(archived), len(steps) - len(archived), apply, convert)


def _sum_up(archived: int, converted: int, applied: bool, convert: bool) -> None:
    verbs = ("Converted", "Moved") if applied else ("Would convert", "Would move")
    if converted:
        say(f"{verbs[0]} {plural(converted, 'entry', 'entries')} to one line.")
    if archived:
        say(f"{verbs[1]} {plural(archived, 'entry', 'entries')} to .learnings/archive/.")
    if not archived and not converted:
        say("Nothing to tidy.")
    elif not applied:
        say(f"To do so: memloop tidy{' --convert' * convert} --apply")

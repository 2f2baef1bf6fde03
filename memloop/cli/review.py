"""`memloop review`, `approve`, `reject` and `tidy`: where a person decides."""

import contextlib
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import click

from memloop import clock, instructions
from memloop.cli import common, queue, screen, upkeep
from memloop.cli.common import folder_options, id_argument, json_option, open_learnings, print_json, say, wants_global
from memloop.errors import MemloopError
from memloop.evaluate import tuning
from memloop.learnings import Learnings
from memloop.ledger.entry import SOURCES
from memloop.ledger.folding import rules
from memloop.mirror.scopes import is_fit
from memloop.recall import cures, rests
from memloop.review import decisions, findings, news, tidy
from memloop.text import plural
from memloop.wording import lesson, quoted, within
from memloop.workspace import Workspace, user_folder
from memloop.write import edits

_STEPS_SHOWN, _SHOWN = 40, 10
_JSON_KINDS = {"obsolete": "groundless", "orphan": "groundless"}


@click.command()
@json_option
@folder_options
def review_command(as_json: bool) -> None:
    """Decide on waiting rules, probable repeats and stale lessons, one key each.

    Without a terminal, or under a coding agent, it prints a report and changes nothing.

    \b
    Example:
      memloop review
    """
    learnings = open_learnings()
    if as_json:
        print_json(_report_json(learnings))
    elif not common.person_present():
        _show_report(learnings)
    else:
        learnings.write(lambda change: None)  # Any change also persists what readers had only derived.
        with contextlib.suppress(queue.Quit):
            upkeep.walk(learnings)
        _sum_up(learnings)
        targets = [entry.target for entry in learnings.entries() if entry.status == "promoted"]
        for problem, remedy in instructions.unread(learnings.workspace, targets):
            say(f"{problem}; {remedy}.")
        for name, value in tuning.auto(learnings).items():
            say(f"Tuned {name} to {value}. To undo: memloop tune --reset")
    if not as_json and not learnings.workspace.is_global:
        _point_to_global()


def _point_to_global() -> None:
    """Global lessons act in this repo too, but have a review of their own."""
    if not (folder := Workspace(user_folder())).exists():
        return
    with Learnings(folder, patient=False) as own:
        unseen = {entry.key for _, entry in news.since_last_review(own)} | {entry.key for entry in own.queue()}
    if unseen:
        say(f"{plural(len(unseen), 'global lesson waits', 'global lessons wait')} for `memloop review --global`.")


@click.command()
@id_argument()
@click.option("--target", metavar="FILE", help="Write the rule to this file.")
@click.option("--env", is_flag=True, help="Instead, approve the entry's cure: a setting of the agent's shell.")
@folder_options
def approve_command(ref: str, target: str | None, env: bool) -> None:
    """Write an entry's rule to its instruction file. Only a person can.

    \b
    Example:
      memloop approve ERR-20260301-001
    """
    if env:
        _decide_cure(ref, approved=True)
        return
    common.require_person("approve a rule")
    learnings = open_learnings()
    entry = decisions.decidable(learnings, ref)
    edits.check(entry)
    proposal = queue.Proposal(learnings, entry, target)
    document = proposal.document()
    proposal.show("Approve")
    if not common.confirm("Write it?"):
        raise click.Abort
    proposal.approve(document)


@click.command()
@id_argument()
@click.option("--env", is_flag=True, help="Instead, turn the entry's cure down, or take it back.")
@folder_options
def reject_command(ref: str, env: bool) -> None:
    """Turn an entry's rule down. The lesson is still recalled. Only a person can.

    \b
    Example:
      memloop reject ERR-20260301-001
    """
    if env:
        _decide_cure(ref, approved=False)
        return
    common.require_person("reject a rule")
    learnings = open_learnings()
    entry = decisions.decidable(learnings, ref)
    if not entry.status:
        raise MemloopError(f"{entry.ref} is not in the queue; `memloop retire {quoted(entry.ref)}` stops recalling it")
    say(f"{entry.ref}: {rules.visible(entry.rule)}")
    if not common.confirm("Reject this rule?"):
        raise click.Abort
    queue.Proposal(learnings, entry).reject()


def _decide_cure(ref: str, *, approved: bool) -> None:
    verb = "approve" if approved else "reject"
    common.require_person(f"{verb} a cure", f"`memloop {verb} {quoted(ref)} --env`")
    learnings = open_learnings()
    entry = learnings.get(ref)
    entry = learnings.get(entry.merged_into) if entry.merged_into else entry
    if learnings.workspace.is_global:
        raise MemloopError(f"a cure holds in one clone; run `memloop {verb} {entry.key} --env` in that repo")
    if not cures.proposed(entry) or (approved and not is_fit(entry)):
        raise MemloopError(
            f"{entry.ref} has no cure that can be set; `memloop edit {quoted(entry.ref)} --env NAME=VALUE` "
            "gives one to a lesson that is in force and not external"
        )
    upkeep.show_cure(learnings, entry, verb.title())
    if not common.confirm(f"{verb.title()} this cure?"):
        raise click.Abort
    upkeep.decide_cure(learnings, entry, approved=approved)


@click.command()
@click.option("--apply", is_flag=True, help="Carry the plan out.")
@click.option(
    "--convert", is_flag=True, help="Instead, turn multi-line entries into lines; details/ keeps the originals."
)
@json_option
@folder_options
def tidy_command(apply: bool, convert: bool, as_json: bool) -> None:
    """Show which retired, expired and long-unused entries would move to archive/.

    An archived lesson that recurs comes back with its count. The files of merged
    branches are collected into the usual ledgers.

    \b
    Example:
      memloop tidy
      memloop tidy --convert --apply
    """
    learnings = open_learnings()
    steps = tidy.conversions(learnings) if convert else tidy.plan(learnings)
    if apply and steps:
        steps = tidy.apply(learnings, steps)
    if as_json:
        plan = [{"action": step.action, "reason": step.reason, "entry": step.entry.as_json()} for step in steps]
        print_json({"applied": apply, "plan": plan})
        return
    if not steps:
        say("No entry is multi-line." if convert else "Nothing to tidy.")
        return
    entries = plural(len(steps), "entry", "entries")
    if convert:
        say(f"{'Converted' if apply else 'Would convert'} {entries} to one line, with the original in details/.")
    else:
        for step in steps[:_STEPS_SHOWN]:
            say(screen.fit(f"{step.entry.ref}  {step.reason}: {step.entry.what}"))
        if len(steps) > _STEPS_SHOWN:
            say(f"… and {len(steps) - _STEPS_SHOWN} more; --json lists them all.")
        for action, place in (("collect", "from branch files to the ledgers"), ("archive", "to .learnings/archive/")):
            if number := sum(step.action == action for step in steps):
                say(f"{'Moved' if apply else 'Would move'} {plural(number, 'entry', 'entries')} {place}.")
    if not apply:
        say(f"To do so: memloop tidy{' --convert' if convert else ''} --apply")


def _queue(learnings: Learnings) -> list[dict[str, Any]]:
    return [
        {
            "id": entry.id,
            "key": entry.key,
            "rule": entry.rule,
            "target": decisions.target_of(learnings, entry),
            "status": entry.status,
        }
        for entry in learnings.queue()
    ]


def _findings(learnings: Learnings) -> list[dict[str, Any]]:
    """Every finding in its JSON shape, rules without an entry last."""
    kinds = sorted(findings.by_kind(learnings), key=lambda pair: pair[0] == "orphan")
    shapes: list[dict[str, Any]] = []
    for kind, one in ((kind, one) for kind, found in kinds for one in found):
        names = [entry.ref for entry in one.entries]
        shapes.append({"kind": _JSON_KINDS.get(kind, kind), "entries": names, "reason": one.reason})
        if kind == "lost":  # No other command can show these.
            shapes[-1]["lessons"] = [lesson(entry, 60) for entry in one.entries]
    return shapes


def _report_json(learnings: Learnings) -> dict[str, Any]:
    return {
        "new": [{"change": verb, "entry": entry.as_json()} for verb, entry in news.since_last_review(learnings)],
        "queue": _queue(learnings),
        "upkeep": _findings(learnings),
        "rule_tokens": findings.rule_cost(learnings)[1],
    }


def _show_report(learnings: Learnings) -> None:
    """Print the report."""
    queue, found, today = learnings.queue(), _findings(learnings), clock.today()
    entries = learnings.entries()
    if new := news.since_last_review(learnings):
        _section("New since the last review", new, lambda pair: f"{pair[0]} {lesson(pair[1], 30)}")
    say(f"Pending rules: {len(queue)}")
    for entry in queue:
        target = decisions.target_of(learnings, entry) or "(no target)"
        evidence = f"seen {entry.count}×, prevented {entry.prevented}×, {entry.severity}, {entry.status}"
        say(f"  {entry.ref} → {target}: {within(entry.rule, 80)} [{evidence}]")
    expired = [entry for entry in entries if entry.expired(today)]
    _section("Expired entries", [f"{entry.ref} on {entry.expires}: {within(entry.what, 20)}" for entry in expired])
    if lost := [words for finding in found for words in finding.get("lessons", ())]:
        _section("Lost lessons, in no checkout and on no branch", lost)
    others = [one for one in found if not (one["reason"].startswith("it expired") or one.get("lessons"))]
    _section("Upkeep", [": ".join(filter(None, (", ".join(f["entries"]), within(f["reason"], 100)))) for f in others])
    resting = rests.Rests(learnings.workspace)
    if asleep := [f"{entry.ref}: {why}" for entry in entries if (why := resting.why(entry))]:
        _section("Resting, so they stop nothing here", asleep)
    sources = Counter(entry.source for entry in entries)
    say("Sources: " + ", ".join(f"{sources[source]} {source}" for source in SOURCES))
    helpful = [entry.prevented for entry in entries if entry.prevented]
    say(f"Preventions: {sum(helpful)}, by {plural(len(helpful), 'lesson')}" if helpful else "Preventions: 0")
    _say_cost(learnings)
    if queue or found:
        say(f"To decide, a person runs `memloop review{' --global' if wants_global() else ''}` in a terminal.")


def _section(heading: str, lines: Sequence[Any], worded: Callable[[Any], str] = str) -> None:
    say(f"{heading}: {len(lines)}")
    for line in lines[:_SHOWN]:
        say(f"  {worded(line)}")
    if len(lines) > _SHOWN:
        say(f"  … and {len(lines) - _SHOWN} more; --json lists them all")


def _say_cost(learnings: Learnings) -> None:
    rules, tokens = findings.rule_cost(learnings)
    if rules:
        say(f"Promoted rules: {rules}, costing about {tokens:,} tokens in every conversation")


def _sum_up(learnings: Learnings) -> None:
    """The last lines of a review at a terminal."""
    waiting = len(learnings.queue())
    say(f"\n{plural(waiting, 'rule')} still waiting." if waiting else "\nNo rule is waiting.")
    _say_cost(learnings)

"""`memloop agent`: generate, list, run and judge agents that have a memory."""

import os
from collections import Counter
from dataclasses import asdict
from functools import partial

import click

from memloop import extras, progress, text
from memloop.agents import catalog, generator
from memloop.agents.report import Finding, Report, Result, digest
from memloop.agents.sarif import write as as_sarif
from memloop.cli.common import json_option, named_directory, print_json, say, warn
from memloop.errors import InvalidInput
from memloop.learnings import Learnings
from memloop.ledger.entry import Entry
from memloop.write import log
from memloop.write.change import Change

_SKIPPED_SHOWN = 10
_COLD_SHOWN = 3
_MOST_LEARNED = 10
# Enough for the queue; a tool's hundreds would outrank every lesson that was learnt the hard way.
_HIGHEST_COUNT = 5


@click.group("agent")
def agent_command() -> None:
    """Generate and run agents that check code and remember what they found.

    \b
    Example:
      memloop agent run documentation-analyzer --target docs
    """


@agent_command.command("generate")
@click.option("--name", required=True, help="The agent's name, and its folder in agents/.")
@click.option("--objective", required=True, help="What it should find. Without --check, picks ruff's rules.")
@click.option("--enable-memory", is_flag=True, help="Switch its memory on.")
@click.option("--check", metavar="COMMAND", help="A command that prints SARIF. No shell runs it.")
def generate_command(name: str, objective: str, enable_memory: bool, check: str | None) -> None:
    """Write a new agent into agents/NAME/, with its settings, metrics and tests.

    \b
    Example:
      memloop agent generate --name security-scanner --enable-memory \\
        --objective "Identify security vulnerabilities in code"
    """
    extras.require("agents")

    made = generator.generate(os.getcwd(), name, objective, memory=enable_memory, check=check)
    folder = os.path.relpath(made.folder)
    say(f"Wrote {folder}{os.sep}: {', '.join(made.files)}")
    for remark in made.remarks:
        say(remark)
    say(f"Run it:  memloop agent run {name} --target .\nTest it: pytest {folder}")


@agent_command.command("list")
@json_option
def list_command(as_json: bool) -> None:
    """List the built-in agents and those in agents/, without running any.

    \b
    Example:
      memloop agent list
    """
    extras.require("agents")

    agents = catalog.listed(os.getcwd())
    if as_json:
        print_json(list(map(asdict, agents)))
        return
    width = max(len(agent.name) for agent in agents)
    for agent in agents:
        home = "built in" if agent.folder is None else os.path.relpath(agent.folder)
        say(text.inert(f"{agent.name:{width}}  {text.clip(agent.objective, 100)} ({home})"))


@agent_command.command("run")
@click.argument("name", metavar="AGENT")
@click.option("--target", default=".", metavar="PATH", help="The folder or file to check.  [default: .]")
@click.option("--profile", metavar="FILE", help="For performance-optimizer: the output of `python -m cProfile -o`.")
@click.option("--coverage", metavar="FILE", help="For test-coverage-analyzer: a coverage.py, LCOV or Cobertura report.")
@click.option("--top", type=click.IntRange(0), default=20, help="Findings to print as text; 0 for all.")
@json_option
@click.option("--sarif", is_flag=True, help="Print SARIF 2.1.0.")
@click.option("--learn", is_flag=True, help="Log its patterns into the target's .learnings/.")
@click.option("--no-memory", is_flag=True, help="Recall nothing and store nothing.")
@click.option("--debug-memory", is_flag=True, help="Show what was recalled and stored.")
def run_command(
    name: str,
    target: str,
    profile: str | None,
    coverage: str | None,
    top: int,
    as_json: bool,
    sarif: bool,
    learn: bool,
    no_memory: bool,
    debug_memory: bool,
) -> None:
    """Run an agent, and tell its findings apart as new, known or fixed.

    AGENT is a name from `memloop agent list`, or an agent's folder.

    \b
    Example:
      memloop agent run performance-optimizer --target src --learn
    """
    if as_json and sarif:
        raise InvalidInput("--json and --sarif are two formats; choose one")
    extras.require("agents")

    agent = catalog.create_agent(name, enable_memory=False if no_memory else None)
    if learn and not agent.config.enabled:
        raise InvalidInput("--learn needs patterns, which need memory; drop --no-memory, or enable it")
    learnings = _learnings_of(target) if learn else None
    with progress.shown("Examining files") as advance:
        report = agent.run(target, advance, profile=profile, coverage=coverage)
    _warn_of(report)
    if debug_memory:
        _show_memory(report)
    if as_json or sarif:
        print_json(as_sarif(report) if sarif else report.as_json())
    else:
        _show(report, top, judgeable=agent.config.enabled)
    if learnings:
        _learn(learnings, report)


@agent_command.command("feedback")
@click.argument("name", metavar="AGENT")
@click.argument("finding")
@click.option("--useful", is_flag=True, help="Rank its kind higher.")
@click.option("--wrong", is_flag=True, help="Never show it again, and rank its kind lower.")
def feedback_command(name: str, finding: str, useful: bool, wrong: bool) -> None:
    """Judge a finding, by the id that `run` printed. A later verdict replaces an earlier one.

    \b
    Example:
      memloop agent feedback bug-predictor 3f9a1c07be --wrong
    """
    if useful == wrong:
        raise InvalidInput("give one verdict: --useful or --wrong")
    extras.require("agents")

    judged = catalog.load(name).feedback(finding, useful=useful)
    effect = "was useful, and its kind ranks higher" if useful else "stays away, and its kind ranks lower"
    say(text.inert(f"{judged.path}:{judged.line} {effect} ({judged.pattern})."))


def _warn_of(report: Report) -> None:
    for path, reason in list(report.skipped.items())[:_SKIPPED_SHOWN]:
        warn(text.inert(f"Skipped {path}: {reason}"))
    if len(report.skipped) > _SKIPPED_SHOWN:
        warn(f"Skipped {len(report.skipped) - _SKIPPED_SHOWN} more; --json lists them")
    for remark in report.remarks:
        warn(text.inert(f"Note: {remark}"))


def _show_memory(report: Report) -> None:
    known = sum(result.status == "known" for result in report.findings)
    warn(f"Recalled {text.plural(report.unchanged, 'unchanged file')} and {text.plural(known, 'open finding')}")
    applied = Counter(result.finding.pattern for result in report.findings if result.recognized)
    for pattern, count in applied.items():
        warn(text.inert(f"Recalled pattern {pattern}, which fits {text.plural(count, 'finding')}"))
    for verb, experiences in (("Recalled", report.recalled), ("Stored", report.stored)):
        for one in experiences:
            warn(text.inert(f"{verb} {one.experience_type} {one.experience_id}: {one.context}"))
    warn(f"Stored {text.plural(len(report.stored), 'experience')} in all")


def _show(report: Report, top: int, judgeable: bool) -> None:
    new = [result for result in report.findings if result.status == "new"]
    known = [result for result in report.findings if result.status == "known"]
    profiled = any(result.finding.share is not None for result in report.findings)
    hot = [result for result in report.findings if result.finding.hot]
    cold = [result for result in report.findings if profiled and not result.finding.hot]
    results = hot + report.fixed + cold if profiled else new + report.fixed + known
    if top and cold:
        top = min(top, len(results) - len(cold) + _COLD_SHOWN)
    for result in results[: top or None]:
        if cold and result is cold[0]:
            say(f"{text.plural(len(hot), 'finding')} in hot code. The rest are cold, at under 1% of the time each:")
        _show_result(result, report.root)
    if 0 < top < len(results):
        say(f"… and {len(results) - top} more; --top 0 prints all")
    recognized = sum(result.recognized for result in report.findings)
    dismissed = f", {report.dismissed} judged wrong" if report.dismissed else ""
    say(
        f"{text.plural(len(report.findings), 'finding')}: {len(new)} new, {len(known)} known, "
        f"{recognized} of a known pattern; {len(report.fixed)} fixed{dismissed}. "
        f"Examined {text.plural(report.examined, 'file')}, {report.unchanged} unchanged, "
        f"in {report.seconds:.2f} s.",
        bold=True,
    )
    if report.findings and judgeable:
        say(f"Judge one: memloop agent feedback {report.agent} ID --useful|--wrong")


def _show_result(result: Result, root: str) -> None:
    finding = result.finding
    path = os.path.join(root, *finding.path.split("/"))
    place = path.removeprefix(os.path.join(os.getcwd(), ""))
    colour = {"new": "yellow", "fixed": "green"}.get(result.status)
    say(text.inert(f"{result.id}  {result.status:5}  {place}:{finding.line}  {finding.rule}"), fg=colour)
    fixed_before = result.fixed_before and f"one like it was fixed at {result.fixed_before}"
    cold = finding.share is not None and not finding.hot
    for line in filter(None, [finding.evidence] if cold else [finding.message, finding.evidence, fixed_before]):
        say(f"    {text.inert(line)}")


def _learnings_of(target: str) -> Learnings:
    folder = target if os.path.isdir(target) else os.path.dirname(os.path.abspath(target))
    return click.get_current_context().with_resource(Learnings.open(named_directory() or folder))


def _learn(learnings: Learnings, report: Report) -> None:
    """Log the best-ranked patterns, and name the entries that changed.

    An entry counts the findings of its pattern that were ever open at once, so another run adds nothing.
    """
    known = {entry.what: entry for entry in learnings.entries(all=True) if entry.subject == "pattern"}
    changed = []
    for pattern in report.patterns[:_MOST_LEARNED]:
        findings = [result.finding for result in report.findings if result.finding.pattern == pattern.name]
        what = " ".join(f"{report.agent} keeps finding {pattern.name}".split())[:300]
        entry = known.get(what)
        if entry is None or (entry.active and entry.count < min(len(findings), _HIGHEST_COUNT)):
            now = learnings.write(partial(_record, entry, what, findings))
            changed += [now] if entry is None or now.count != entry.count else []
    for entry in changed:
        warn(text.inert(f"Learned {entry.id} (count {entry.count}): {entry.what}"))
    if not changed:
        reason = ".learnings/ has its patterns already" if report.patterns else "no finding makes a pattern yet"
        warn(f"Learned nothing new: {reason}.")


def _record(entry: Entry | None, what: str, findings: list[Finding], change: Change) -> Entry:
    if entry is None:
        action = f"Avoid this: {findings[0].message}"
        entry = change.add(log.checked("learning", ["pattern", what, action], None, "agent", None))
    for number in range(entry.count, min(len(findings), _HIGHEST_COUNT)):
        # The same token on every branch, so that merging two that both ran this adds nothing either.
        entry = change.count(entry, "seen", token=digest(entry.key, str(number)))
    return entry

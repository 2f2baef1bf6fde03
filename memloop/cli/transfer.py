"""`memloop export` and `memloop import`: lessons on their way out, and in."""

import os

import click

from memloop import progress, text, wording
from memloop.capture import transcripts
from memloop.cli import common
from memloop.cli.common import folder_options, json_option, open_learnings, print_json, say, warn
from memloop.errors import MemloopError
from memloop.learnings import Learnings
from memloop.mirror.catalog import AGENT
from memloop.store.experience_store import ExperienceStore
from memloop.transfer import importing
from memloop.transfer.lesson_files import ledger_name
from memloop.transfer.portable import Bundle, experiences_of, from_folder, write_to
from memloop.write import applies

_MOST_WARNINGS = 10
_MOST_FILES = 20
_PREVIEW_TOKENS = 60


@click.command("export")
@click.option("--to", metavar="DIR", help="Export into the store DIR/experiences.db.")
@click.option("--agent", metavar="NAME", help="As this agent; without --to, into its own store.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["sqlite", "json"], case_sensitive=False),
    default="sqlite",
    help="With json, print the experiences.",
)
@json_option
@folder_options
def export_command(to: str | None, agent: str | None, form: str, as_json: bool) -> None:
    """Give the lessons to other tools, as experiences.

    By itself, this brings the mirror up to date and prints where it is.

    \b
    Example:
      memloop export --to ../team-memory --agent reviewer
      memloop export --format json > lessons.json
    """
    elsewhere = to is not None or agent is not None
    if form == "json" and elsewhere:
        raise click.UsageError("--format json prints the experiences, so it takes no --to or --agent")
    learnings = open_learnings()
    if form == "json":
        print_json([experience.to_dict() for experience in experiences_of(_own_entries(learnings))])
    elif elsewhere:
        _export_to(_own_entries(learnings), to, AGENT if agent is None else agent, as_json)
    else:
        _show_mirror(learnings, as_json)


def _own_entries(learnings: Learnings) -> Bundle:
    source = from_folder(learnings.workspace)
    _pass_on(source.warnings)
    return source


def _pass_on(warnings: list[str]) -> None:
    for warning in warnings[:_MOST_WARNINGS]:
        warn(f"Warning: {text.inert(warning)}")
    if len(warnings) > _MOST_WARNINGS:
        warn(f"… and {len(warnings) - _MOST_WARNINGS:,} more warnings")


def _show_mirror(learnings: Learnings, as_json: bool) -> None:
    mirror = learnings.caught_up()
    if not mirror.path:
        raise MemloopError(f"the mirror cannot be written ({mirror.trouble}); use --to DIR or --format json")
    mirror.checkpoint()
    if as_json:
        print_json({"path": mirror.path, "agent": AGENT, "experiences": mirror.count_experiences()})
    else:
        say(mirror.path)


def _export_to(source: Bundle, folder: str | None, agent: str, as_json: bool) -> None:
    with ExperienceStore(agent, folder) as store:
        added, removed = write_to(source, store)
        total = store.table.count()
    if as_json:
        print_json({"path": store.path, "agent": agent, "experiences": total, "added": added, "removed": removed})
    else:
        changes = f"{added:,} added" + (f", {removed:,} removed" if removed else "")
        say(f"{store.path} has {text.plural(total, 'experience')} of {agent} ({changes}).")


@click.command("import")
@click.argument("path", required=False, type=click.Path(), metavar="[PATH | HOST]")
@click.option("--own", is_flag=True, help="It is your own, so not external. Needs a terminal.")
@click.option("--dry-run", is_flag=True, help="Show the lessons that would be new, and write nothing.")
@click.option("--transcripts", is_flag=True, help="Draft lessons from past conversations (with HOST only).")
@json_option
@folder_options
def import_command(path: str | None, own: bool, dry_run: bool, transcripts: bool, as_json: bool) -> None:
    """Take in lessons from elsewhere. Doing it again adds only what is new.

    PATH is a Markdown file or folder of lessons, Claude Code's memory, docs/solutions, .mulch, an AGENTS.md
    (its gotchas), a .learnings folder, a whole repo, an experiences.db, or an exported JSON file.
    Unless this repo tracks it, it is source:external: recalled when asked for, never shown unasked or promoted.

    \b
    Example:
      memloop import tasks/lessons.md --dry-run
      memloop import ../other-repo
      memloop import --transcripts claude
    """
    if transcripts and own:
        raise click.UsageError("--own goes with a PATH; drafts from transcripts wait for `memloop review`")
    if transcripts and dry_run:
        raise click.UsageError("--dry-run goes with a PATH; transcripts give only drafts, which wait for review")
    if transcripts:
        _mine(path, as_json)
    elif path is None:
        raise click.UsageError("name a PATH to import, or pass --transcripts")
    elif dry_run:
        _preview(open_learnings(), path, own, as_json)
    else:
        _import(path, own, as_json)


def _read(learnings: Learnings, path: str, as_json: bool) -> Bundle:
    """Read a source, and say what was found in each file of lessons."""
    source = importing.read(path, into=learnings.workspace)
    _pass_on(source.warnings)
    counts = {name: number for name, number in source.found.items() if number}
    if as_json or len(source.found) < 2:
        return source
    for name, number in list(counts.items())[:_MOST_FILES]:
        say(f"{number:>6,}  {text.inert(importing.shown(name, os.getcwd()))}")
    if len(counts) > _MOST_FILES:
        say(f"        … and {len(counts) - _MOST_FILES:,} more files")
    empty = [
        text.inert(os.path.basename(name)) for name in source.found if name not in counts and not ledger_name(name)
    ]
    if empty:
        say(f"No lesson in {text.clip(', '.join(empty), 300)}.")
    return source


def _preview(learnings: Learnings, path: str, own: bool, as_json: bool) -> None:
    source = _read(learnings, path, as_json)
    new, trusted = importing.unknown(learnings, source), importing.tracked(learnings.workspace, source)
    entries = [one.entry.copy() for one in new]
    for entry, one in zip(entries, new, strict=True):
        screened = importing.screened(entry, learnings.workspace)
        for name in ("subject", "what", "action", "when", *applies.LISTS):
            setattr(entry, name, getattr(screened, name))
        entry.id, entry.source = None, entry.source if own or one.path in trusted else "external"
    known = len(source.entries) - len(new)
    if as_json:
        report = {"added": len(new), "known": known, "left_out": len(source.put_away)}
        print_json(report | {"entries": [entry.as_json() for entry in entries]})
        return
    for entry in entries:
        entry.key = f"[{entry.date or 'no date'}]"
        say(wording.lesson(entry, _PREVIEW_TOKENS))
    say(f"Read {text.plural(len(source.entries), 'lesson')}: {len(new):,} new, {known:,} known. Nothing was written.")


def _import(path: str, own: bool, as_json: bool) -> None:
    if own:
        common.require_person("say that an import is their own")
    learnings = open_learnings()
    source = _read(learnings, path, as_json)
    lessons = text.plural(len(source.entries), "lesson")
    if own and not common.confirm(f"Trust the {lessons} in {path} as your own? Agents will be shown them unasked."):
        raise MemloopError("nothing was imported; without --own they come in as source:external")
    with progress.shown("Importing") as advance:
        report = importing.take(learnings, source, own=own, progress=advance)
    left_out = len(source.put_away)
    if as_json:
        print_json(vars(report) | {"left_out": left_out})
        return
    say(f"Read {lessons}: {report.added:,} new, {report.updated:,} updated, {report.known:,} already known.")
    if left_out:
        say(f"Left out {left_out:,} retired, archived or superseded.")
    if source.found and not source.entries:
        say(
            "A lesson is a bullet, a table's row or a section; in an instruction file, under a heading such as Gotchas."
        )
    if (
        report.added
        and not own
        and {one.path for one in source.entries} - importing.tracked(learnings.workspace, source)
    ):
        say("What this repo does not track is source:external, so only recall shows it. If yours, import with --own.")


def _mine(host: str | None, as_json: bool) -> None:
    if host is not None and host not in transcripts.HOSTS:
        raise click.UsageError(f"there is no reader for {host!r}; use one of {', '.join(transcripts.HOSTS)}")
    workspace = open_learnings().workspace
    with progress.shown("Reading transcripts") as advance:
        report = transcripts.mine(workspace, (host,) if host else transcripts.HOSTS, advance)
    if as_json:
        print_json(report.as_json())
    else:
        say(report.summary())

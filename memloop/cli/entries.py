"""The commands that name entries: count, merge, edit, retire, propose, show and list."""

import os
from typing import Any

import click

from memloop import clock, text, wording
from memloop.cli import common
from memloop.cli.common import folder_options, id_argument, json_option, open_learnings, print_json, say
from memloop.errors import MemloopError
from memloop.ledger.entry import KINDS, SEVERITIES, SOURCES, Entry
from memloop.ledger.writing import details
from memloop.match import paths
from memloop.mirror import backup
from memloop.mirror.scopes import GLOBAL, PERSONAL, is_fit, overriding
from memloop.recall import cures, rests
from memloop.redact import redact
from memloop.workspace import Workspace, user_folder
from memloop.write import answers, applies, edits


def _answer(entry: Entry, message: str, as_json: bool) -> None:
    if as_json:
        print_json(entry.as_json())
    else:
        say(message)


@click.command()
@id_argument()
@json_option
@folder_options
def repeat_command(ref: str, as_json: bool) -> None:
    """Count another occurrence of an entry.

    \b
    Example:
      memloop repeat ERR-20260301-001
    """
    entry = open_learnings().repeat(ref)
    _answer(entry, answers.counted(entry), as_json)


@click.command()
@id_argument()
@json_option
@folder_options
def prevented_command(ref: str, as_json: bool) -> None:
    """Record that a lesson kept you from the mistake.

    \b
    Example:
      memloop prevented ERR-20260301-001
    """
    entry = open_learnings().prevented(ref)
    _answer(entry, answers.prevented(entry), as_json)


@click.command()
@id_argument()
@id_argument("into", "INTO")
@json_option
@folder_options
def merge_command(ref: str, into: str, as_json: bool) -> None:
    """Make two entries one lesson. INTO stays, with the counts of both.

    \b
    Example:
      memloop merge ERR-20260302-001 ERR-20260301-001
    """
    learnings = open_learnings()
    entry = learnings.merge(ref, into)
    _answer(entry, answers.merged(learnings.get(ref).ref, entry), as_json)


@click.command()
@id_argument()
@json_option
@folder_options
def unmerge_command(ref: str, as_json: bool) -> None:
    """Undo a merge. Each entry gets its own counts back.

    \b
    Example:
      memloop unmerge ERR-20260302-001
    """
    entry = open_learnings().unmerge(ref)
    _answer(entry, f"{entry.ref} stands alone again: seen {entry.count}×.", as_json)


@click.command()
@id_argument()
@click.option("--subject", help="The command, category or capability.")
@click.option("--what", help="What failed, was learnt or was wanted.")
@click.option("--action", "--fix", help="The fix, action or workaround.")
@click.option("--severity", type=click.Choice(SEVERITIES, case_sensitive=False))
@click.option("--source", type=click.Choice(SOURCES, case_sensitive=False), help="Only a person can clear external.")
@click.option("--count", type=click.IntRange(min=1), metavar="N")
@click.option("--prevented", type=click.IntRange(min=0), metavar="N")
@click.option("--expires", metavar="YYYY-MM-DD", help='"" for never.')
@click.option("--supersedes", metavar="ID", help='The lesson that this one replaces; "" for none.')
@click.option("--detail", metavar="FILE", help="Its long version, in .learnings/details/.")
@common.applies_options
@click.option("--pin/--unpin", "pinned", default=None, help="Keep it in the brief, or stop doing so.")
@click.option("--mute/--unmute", "muted", default=None, help="Keep it out of hooks, or let it back in.")
@json_option
@folder_options
def edit_command(ref: str, as_json: bool, **fields: Any) -> None:
    """Change any field of an entry. A repeatable option replaces its list; "" empties it.

    \b
    Example:
      memloop edit ERR-20260301-001 --action 'run pnpm install' --severity high
    """
    fields = {name: value for name, value in fields.items() if value not in (None, ())}
    learnings = open_learnings()
    before = learnings.get(ref)
    entry = learnings.edit(ref, **fields)
    changes_checks = fields.keys() & {*applies.LISTS, "subject", "action"}
    outlook = answers.outlook(entry, learnings.workspace.root) if changes_checks else []
    if entry.outgrew_rule:
        outlook.append(f"Its old rule stays in {entry.target} until a person rewords it in `memloop review`.")
    _answer(
        entry,
        "\n".join([f"Edited {wording.lesson(entry, 60)}", *outlook, *edits.old_text_notice(before, entry)]),
        as_json,
    )


@click.command()
@id_argument()
@click.option("--undo", is_flag=True, help="Bring it back.")
@click.option("--purge", "wipe", is_flag=True, help="Wipe its text from every file. Only a person can.")
@json_option
@folder_options
def retire_command(ref: str, undo: bool, wipe: bool, as_json: bool) -> None:
    """Stop recalling and queueing a lesson that no longer holds.

    \b
    Example:
      memloop retire ERR-20260301-001
    """
    if undo and wipe:
        raise click.UsageError("--undo and --purge contradict each other; give one of them")
    if wipe:
        _purge(ref)
        return
    entry = open_learnings().retire(ref, undo)
    said = f"{entry.ref} is back." if undo else f"Retired {entry.ref}. To undo: memloop retire {entry.ref} --undo"
    if entry.status == "promoted" and not undo:
        said += f"\nIts rule stays in {entry.target} until a person withdraws it in `memloop review`."
    _answer(entry, said, as_json)


def _purge(ref: str) -> None:
    line = f"memloop retire {wording.quoted(ref)} --purge" + (" --global" if common.wants_global() else "")
    common.require_person("purge an entry", f"`{line}`")
    learnings = open_learnings()
    try:
        entry = learnings.get(ref)
    except MemloopError:  # A lesson whose line is gone may still be in the backup.
        absent = learnings.read(lambda mirror: backup.absent(learnings.workspace, [mirror]))
        named = [entry for entry in absent if ref.lower() in (entry.key, (entry.id or "").lower())]
        if len(named) != 1:
            raise
        (entry,) = named
    say(wording.lesson(entry))
    if not common.confirm("Wipe this text from every file, for good?"):
        raise click.Abort
    learnings.purge(entry)
    say(f"Purged {ref}. Commits that hold it still do; if it was a secret, replace the secret.")


@click.command()
@id_argument()
@click.option("--to", required=True, type=click.Choice(edits.PLACES), help="Who is to have it.")
@json_option
@folder_options
def move_command(ref: str, to: str, as_json: bool) -> None:
    """Move a lesson with its counts: to the team, to you in this clone, or to you in all your repos.

    \b
    Example:
      memloop move LRN-20260301-001 --to personal
    """
    entry = open_learnings().move(ref, to)
    _answer(entry, f"It is now the {to} lesson {entry.ref}.", as_json)


@click.command()
@id_argument()
@click.argument("rule", required=False)
@click.option("--target", metavar="FILE", help="Default: the instruction file that the repo has.")
@json_option
@folder_options
def propose_command(ref: str, rule: str | None, target: str | None, as_json: bool) -> None:
    """Stage a rule for a person to review, whatever the entry's count.

    \b
    Example:
      memloop propose LRN-20260301-001 'Use pnpm, never npm.'
    """
    entry = open_learnings().propose(ref, rule, target)
    _answer(entry, f"Queued {entry.ref} for a person to review: {wording.within(entry.rule, 60)}", as_json)


@click.command()
@id_argument()
@json_option
@folder_options
def show_command(ref: str, as_json: bool) -> None:
    """Show all of an entry: its other wordings, its rule and its detail file.

    \b
    Example:
      memloop show ERR-20260301-001
    """
    learnings = open_learnings(only_to_read=True)
    entry = learnings.get(ref)
    if newer := learnings.search(lambda mirrors: overriding(mirrors, entry)):
        entry.superseded_by = newer.key
    if as_json:
        print_json(entry.as_json())
        return
    facts = f"count:{entry.count} prevented:{entry.prevented} severity:{entry.severity} source:{entry.source}"
    say(" ".join(filter(None, (entry.id, f"key:{entry.key}", entry.date, facts, entry.scope, wording.state(entry)))))
    resting = rests.Rests(learnings.workspace)
    traps = answers.real_traps(entry, learnings.workspace.root)
    stops = "Stops" if is_fit(entry) else "Would stop"
    parts = [
        *zip(details.HEADINGS[entry.kind], entry.texts, strict=True),
        ("Context", entry.context),
        ("When", entry.when),
        ("Files", ", ".join(entry.files)),
        *((stops, f"{trap} ({trap.origin})") for trap in traps),
        ("Patterns that stop nothing", ", ".join(sorted({*entry.avoid} - {trap.pattern for trap in traps}))),
        ("Protects", ", ".join(entry.protect)),
        *(("Avoids text", avoided) for avoided in entry.avoid_text),
        *(("Env", variable) for variable in entry.env),
        ("Cure", _cure_state(learnings.workspace, entry)),
        ("Rests", resting.why(entry)),
        ("Retries that passed", str(resting.passed(entry) or "")),
        ("Brief", "pinned" if entry.pinned else ""),
        ("Expires", entry.expires),
        ("Supersedes", entry.supersedes),
        ("Hooks", "muted" if entry.muted else ""),
        *(("Also logged as", " | ".join(filter(None, other))) for other in entry.wordings),
        *((f"Concurrent {name}", value) for name, value in entry.rivals),
        (f"Rule ({entry.status})", entry.rule),
        ("Detail", entry.detail),
    ]
    for label, value in parts:
        if value:
            say(f"{label}: " + text.inert_lines(value).replace("\n", "\n  "))
    roots = {"": learnings.workspace.root, PERSONAL: learnings.workspace.personal_root, GLOBAL: user_folder()}
    if entry.scope in roots and (long := details.read(Workspace(roots[entry.scope]), entry)):
        say("\n" + text.clip(redact(long[: text.MAX_TEXT]), 20_000))


def _cure_state(workspace: Workspace, entry: Entry) -> str:
    decided, cure = cures.Cures(workspace), "; ".join(cures.proposed(entry))
    if not cure or not is_fit(entry):
        return ""
    return f"{cure} ({'approved' if decided.in_force([entry]) else 'not approved'} in this clone)"


@click.command()
@click.option("--all", "everything", is_flag=True, help="Also retired, archived, merged and superseded ones.")
@click.option("--kind", type=click.Choice(KINDS), help="Only entries of this kind.")
@click.option("--since", metavar="YYYY-MM-DD", help="Only those first logged on that day or later.")
@click.option("--source", type=click.Choice(SOURCES, case_sensitive=False), help="Only those from this source.")
@click.option("--file", "path", metavar="PATH", help="Only those that name, protect or check this file.")
@click.option("--stops", is_flag=True, help="Only those that stop something, and what.")
@json_option
@folder_options
def list_command(
    everything: bool,
    kind: str | None,
    since: str | None,
    source: str | None,
    path: str | None,
    stops: bool,
    as_json: bool,
) -> None:
    """List the entries, a line each.

    \b
    Example:
      memloop list --kind error
    """
    first_day = clock.checked_date(since, "--since") if since else ""
    learnings = open_learnings()
    root, every = learnings.workspace.root, learnings.entries(everything)
    personal = learnings.search(lambda mirrors: [e for one in mirrors if one.scope == PERSONAL for e in one.all()])
    if personal:
        newer = learnings.search(lambda mirrors: {entry.key: overriding(mirrors, entry) for entry in every})
        for entry in every:
            entry.superseded_by = by.key if (by := newer[entry.key]) else entry.superseded_by
    every = [entry for entry in every + personal if everything or entry.active]
    entries = [
        one for one in every if kind in (None, one.kind) and source in (None, one.source) and one.date >= first_day
    ]
    if path:
        inside = os.path.relpath(learnings.workspace.inside(os.path.join(learnings.start, path)), root)
        entries = [entry for entry in entries if _bears_on(entry, inside.replace(os.sep, "/"))]
    stopped = {entry.key: answers.stops(entry, root) for entry in entries if stops and is_fit(entry)}
    entries = [entry for entry in entries if not stops or stopped.get(entry.key)]
    if as_json:
        print_json([entry.as_json() for entry in entries])
        return
    lines = ["\n  ".join([wording.lesson(entry, 40), *stopped.get(entry.key, ())]) for entry in entries]
    say("\n".join(lines) or ("No entry fits." if every else "No entries yet. Try `memloop log --help`."))
    shared = learnings.search(lambda mirrors: [e for one in mirrors if one.scope == GLOBAL for e in one.all()])
    if number := sum(entry.active for entry in shared):
        common.warn(f"{text.plural(number, 'global lesson')} not shown: memloop list --global")


def _bears_on(entry: Entry, path: str) -> bool:
    if entry.protect and paths.covers(entry.protect, path):
        return True
    if (entry.files or entry.avoid_text) and paths.covers(entry.files, path):
        return True
    return not set(paths.tails(path)).isdisjoint(paths.cited(" ".join(entry.texts)))

"""Changing entries that exist: edit, merge, retire, propose and move."""

import os
from collections.abc import Mapping
from functools import partial

from memloop import clock, files, instructions, text, wording
from memloop.errors import InvalidInput, MemloopError
from memloop.ledger import folder
from memloop.ledger.entry import Entry
from memloop.ledger.folding import rules
from memloop.ledger.syntax import items, journal, line
from memloop.ledger.syntax.items import COUNTERS
from memloop.ledger.syntax.line import escape
from memloop.ledger.writing import branches, details, settle
from memloop.mirror import backup
from memloop.recall import cures, history, rests
from memloop.redact import redact
from memloop.wording import quoted, state
from memloop.workspace import FOLDER, Workspace
from memloop.write import applies, authority, log
from memloop.write.change import Change

PLACES = ("team", "personal", "global")  # where a lesson can move
_FIELDS = (
    *line.TEXTS,
    "severity",
    "source",
    "expires",
    "supersedes",
    "detail",
    "muted",
    "when",
    "pinned",
    *applies.LISTS,
    *COUNTERS,
)

_MAX_RULE_BYTES = 3000


def edit(change: Change, entry: Entry, fields: Mapping[str, object], *, by_person: bool = False) -> Entry:
    """Give an entry new values. An empty value removes an optional field, and a list replaces the one there was."""
    if not fields or not fields.keys() <= set(_FIELDS):
        raise InvalidInput(f"name a field to change, out of {', '.join(_FIELDS)}")
    values = {applies.spelled(name): _value(change, entry, name, value) for name, value in fields.items()}
    if entry.external and values.get("source", "external") != "external" and not by_person:
        raise MemloopError(f"only a person can clear `external`, by running `memloop edit {entry.ref}` at a terminal")
    numbers = {name: int(values.pop(name)) for name in COUNTERS if name in values}
    # An entry has the highest severity and source of those merged into it, and all their patterns and files.
    if shared := {name: values[name] for name in ("severity", "source", *line.APPLIES) if name in values}:
        for member in change.record(entry).members:
            change.assign(member.entry, "edit", **shared)
    if entry.overruled and values.keys() & {*line.TEXTS, "avoid"}:
        values["overruled"] = ""
    if values.get("supersedes") and not change.root(entry).active:
        del values["supersedes"]
        log.put_in_force(change, change.root(entry), log.superseded(change, entry, str(fields["supersedes"])))
        entry = change.current(entry)
    if values:
        entry = change.assign(entry, "edit", **values)
    if any(values.get(name) for name in ("when", *line.LISTS)):
        applies.check_limits(change.record(entry))
    elif values.keys() & {*line.TEXTS}:
        applies.refuse_secrets(entry)
    for counter, number in numbers.items():
        entry = change.reset(entry, counter, number)
    return entry


def old_text_notice(before: Entry, after: Entry) -> list[str]:
    """What to tell whoever edited words out of an entry, since they may have been a secret. Empty if none went."""

    def words(entry: Entry) -> set[str]:
        return set(" ".join((*entry.texts, entry.when, *entry.avoid, *entry.avoid_text, *entry.env)).split())

    if words(before) <= words(after):
        return []
    command = f"memloop retire {wording.quoted(after.ref)} --purge"
    return [f"The old text remains in the journal. If it held a secret, a person runs `{command}`."]


def _value(change: Change, entry: Entry, name: str, value: object) -> str:
    if name in line.TEXTS:
        return log.checked_text(name, value)
    if name in ("severity", "source"):
        return log.checked_choice(name, value)
    if name in COUNTERS:
        least = 1 if name == "count" else 0
        if type(value) is not int or not least <= value < 10**12:
            raise InvalidInput(f"{name} must be a whole number from {least}, not {value!r}")
        return str(value)
    if not value:
        return ""
    if name in applies.LISTS:
        return line.LIST_SEPARATOR.join(applies.checked_list(name, value, change.workspace))
    if name == "when":
        return applies.checked_when(value)
    if name == "expires":
        return clock.checked_date(str(value), name)
    if name == "supersedes":
        return settle.link_to(log.superseded(change, entry, str(value)))
    return _detail(change, str(value)) if name == "detail" else "yes"


def _detail(change: Change, named: str) -> str:
    path = details.path_of(change.workspace, named)
    if not os.path.isfile(path):
        raise MemloopError(f"{named} is not a file in {FOLDER}/; write it to {FOLDER}/details/ first")
    return f"{FOLDER}/{os.path.relpath(path, change.workspace.folder).replace(os.sep, '/')}"


def merge(change: Change, entry: Entry, into: Entry) -> Entry:
    """Link `entry` to `into`. No token is copied, so `unmerge` is exact."""
    if entry.key == into.key:
        raise InvalidInput(f"{entry.ref} cannot be merged into itself; name the other entry second")
    entry, root = change.root(entry), change.root(into)
    if entry.key == root.key:
        return root
    if entry.external != root.external:
        raise MemloopError(f"one of {entry.ref} and {root.ref} is external and the other is not, so they stay apart")
    if root.retired or root.superseded_by:
        raise MemloopError(f"{root.ref} is retired or superseded, and would hide {entry.ref}; merge the other way")
    change.assign(entry, "merge", merged=settle.link_to(root))
    if applies.lists_of(entry):
        applies.check_limits(change.record(root))
    if entry.source == "user" and entry.active and (lifted := _as_lasting(root, entry)):
        change.assign(root, "edit", **lifted)
    change.then.append(lambda: history.followed(change.workspace, root.key, history.RECURRED))
    return change.assign(root, "revive", archived="") if root.archived else change.current(root)


def _as_lasting(root: Entry, rule: Entry) -> dict[str, str]:
    """The values with which `root` holds as long and as widely as a rule of the user's that was merged into it."""
    values = {"muted": ""} if root.muted and not rule.muted else {}
    if root.expires and not "" < rule.expires <= root.expires:
        values["expires"] = rule.expires
    return values


def unmerge(change: Change, entry: Entry) -> Entry:
    if not entry.merged_into:
        members = ", ".join(member.entry.ref for member in change.record(entry).members)
        remedy = f"; unmerge one of {members}" if members else ""
        raise MemloopError(f"{entry.ref} is not merged into another entry{remedy}")
    return change.assign(entry, "unmerge", merged="")


def retire(change: Change, entry: Entry, undo: bool) -> Entry:
    """Retire the lesson, or bring it back, out of the archive too."""
    entry = change.root(entry)
    if undo:
        return change.assign(entry, "restore", status="", archived="") if entry.retired or entry.archived else entry
    return entry if entry.retired else change.assign(entry, "retire", status="retired")


def propose(change: Change, entry: Entry, rule: str | None, target: str | None) -> Entry:
    """Queue a rule, or reword one that waits."""
    entry = change.root(entry)
    check(entry)
    if entry.status not in ("", "pending"):
        raise MemloopError(f"a person has {entry.status} the rule of {entry.ref}; ask them to run `memloop review`")
    values = {"rule": checked_rule(rule) if rule else entry.rule or rules.propose(entry)}
    if target:
        instructions.checked_path(change.workspace, target)
        values["target"] = target
    return change.assign(entry, "propose", **values)


def check(entry: Entry) -> None:
    """Refuse an entry that may not become a rule."""
    ref = entry.ref
    if entry.external:
        raise MemloopError(f"{ref} is external, and what is external never becomes a rule")
    if entry.kind == "wish":
        raise MemloopError(f"{ref} is a wish; log a learning with what to do instead")
    if entry.retired or entry.archived:
        raise MemloopError(f"{ref} is retired or archived; `memloop retire {quoted(ref)} --undo` brings it back")
    if entry.superseded_by:
        raise MemloopError(f"{ref} is superseded; use {entry.superseded_by}")
    if entry.expired(clock.today()):
        raise MemloopError(f"{ref} expired on {entry.expires}; `memloop edit {quoted(ref)} --expires DATE` extends it")


def checked_rule(rule: str) -> str:
    text.check_size(rule, "the rule")
    rule = rules.visible(redact(rules.visible(rule)))
    if not 0 < len(escape(rule).encode()) <= _MAX_RULE_BYTES:
        raise InvalidInput(f"a rule takes 1 to {_MAX_RULE_BYTES:,} bytes; say it in a sentence or two")
    return rule


def check_move(entry: Entry, to: str, workspace: Workspace, *, by_person: bool) -> None:
    """Refuse a move that cannot be made."""
    here = entry.scope if entry.scope in PLACES else "team"
    if to not in PLACES:
        raise InvalidInput(f"a lesson can move to {', '.join(PLACES)}, not to {to!r}")
    if workspace.is_global:
        raise InvalidInput(f"run `memloop move {entry.key} --to {to}` in the repo, without --global")
    if to == here:
        raise MemloopError(f"{entry.ref} is a {here} lesson already")
    if not entry.active:
        raise MemloopError(f"{entry.ref} is {state(entry)}, so there is nothing to move")
    if entry.status == "promoted":
        raise MemloopError(f"the rule of {entry.ref} is in {entry.target}; retire it, and log it anew where it belongs")
    if entry.holds and not by_person:
        raise authority.refusal(entry.ref, "move it", ["move", entry.ref, "--to", to])


def take_in(change: Change, entry: Entry, detail: str) -> Entry:
    """Add a lesson of another folder, with its counts and the text of its detail file."""
    new = entry.copy()
    new.count, new.prevented, new.supersedes = 1, 0, ""
    new.detail = change.attach(new, detail) if detail else ""
    # Under its old key, the row that its old folder keeps would hide it.
    new = change.add(new, keep_apart=True)
    for counter in ("count", "prevented"):
        if getattr(new, counter) != getattr(entry, counter):
            new = change.reset(new, counter, getattr(entry, counter))
    return change.assign(new, "edit", overruled="yes") if rests.is_switched_off(entry) else new


def carry_over(workspace: Workspace, old: Entry, new: Entry) -> None:
    """Keep what this clone knows of a lesson that has moved: that it rests, and what a person said to its cure."""
    resting, decided = rests.Rests(workspace), cures.Cures(workspace)
    if resting.passed(old) and resting.why(old):
        rests.note_passing_retry(workspace, new, 30.0)
        if not resting.for_review(old):
            rests.note_review(workspace, new)
    if decided.in_force([old]):
        decided.decide(new, approved=True)
    elif cures.proposed(old) and not (decided.waiting([old]) or resting.hides(old)):
        decided.decide(new, approved=False)


def give_up(change: Change, entry: Entry) -> str:
    """Remove a lesson that has moved, with what was merged into it. What it superseded here stays out of force.

    Returns the key of the lesson of another scope that it overrode, if any.
    """
    record = change.record(entry)
    if old := change.mirror.get(record.entry.supersedes):
        retire(change, old, undo=False)
    branch = branches.current(change.workspace) if folder.on_other_branch(change.workspace) else None
    for part in [*record.members, record]:
        if branch and not all(branch.owns(copy.file) for copy in part.copies):
            _forget_after_merge(change, part.entry)
        else:
            change.forget(part.entry)
        if part.entry.detail:
            change.then.append(partial(files.remove, details.path_of(change.workspace, part.entry.detail)))
    return "" if old else record.entry.supersedes


def _forget_after_merge(change: Change, entry: Entry) -> None:
    """Add the row that ends an entry. Its committed lines are left to the default branch, or they could conflict."""
    row = items.read(folder.JOURNAL, journal.write(journal.new("purge", entry.key, entry.id)))
    assert row is not None
    change.append([row])
    change.apply(entry, [])
    change.then.append(partial(backup.wipe, change.workspace, [entry.key]))

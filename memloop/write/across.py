"""What a lesson has to do with those of other scopes: it may repeat, resemble or override them."""

import re
from collections.abc import Sequence

from memloop.errors import MemloopError
from memloop.ledger.entry import CHECKS, Entry
from memloop.match.commands.patterns import Pattern
from memloop.mirror import scopes
from memloop.mirror.mirror import Mirror
from memloop.write import authority, dedupe, log
from memloop.write.change import Change


def scope_of_repeat(mirrors: Sequence[Mirror], incident: Entry) -> str:
    """The scope whose lesson in force `incident` repeats, the nearest first; else the checkout's.

    What adds to a global lesson, or limits it, is about this repo, and stays here.
    """
    if not any(mirror.scope in (scopes.PERSONAL, scopes.GLOBAL) for mirror in mirrors):
        return ""
    for mirror in (mirror for mirror in mirrors if mirror.scope != scopes.WORKTREE):
        known = dedupe.judge(mirror, incident).repeat
        known = mirror.get(known.merged_into) if known and known.merged_into else known
        if known and known.active and scopes.acts(mirrors, known):
            adds = any(not set(getattr(incident, name)) <= set(getattr(known, name)) for name in (*CHECKS, "files"))
            return "" if mirror.scope == scopes.GLOBAL and (adds or incident.expires) else mirror.scope
    return ""


def add_what_others_say(mirrors: Sequence[Mirror], result: log.LogResult) -> None:
    """Name the lesson that overrides what was logged, and those of other scopes that it may correct."""
    entry = result.entry
    result.in_force = result.in_force or scopes.overriding(mirrors, entry)
    if result.repeated or entry.kind != "learning":
        return
    for mirror in (mirror for mirror in mirrors if mirror.scope != scopes.WORKTREE):
        found = _rivals(mirror, entry)
        result.opposite |= {other.key for other in found}
        if mirror.scope != entry.scope:
            verdict = dedupe.judge(mirror, entry)
            found += verdict.similar
            result.opposite |= verdict.opposite
        acting = [one for one in found if one.active and one.external == entry.external and scopes.acts(mirrors, one)]
        result.similar = list({other.key: other for other in result.similar + acting}.values())


def _rivals(mirror: Mirror, entry: Entry) -> list[Entry]:
    """The lessons that name a program which `entry` stops, and stop one that it names."""

    def stopped(one: Entry) -> set[str]:
        return {program for pattern in one.avoid for program in Pattern(pattern).programs}

    def undoes(one: Entry, other: Entry) -> bool:
        return not (stopped(one) - stopped(other)).isdisjoint(re.findall(r"[\w-]+", f"{other.what} {other.action}"))

    others = mirror.load(number for program in stopped(entry) for number in mirror.index.containing(program)).values()
    return [other for other in others if undoes(entry, other) and undoes(other, entry)]


def check_override(entry: Entry, old: Entry, command: Sequence[str], *, by_person: bool) -> None:
    """Refuse what `entry` could not do to `old` in its own scope either. A person would type `command`."""
    if entry.external:
        raise MemloopError(f"an external entry cannot supersede {old.ref}; log it without --supersedes")
    if old.merged_into:
        raise MemloopError(f"{old.ref} was merged; supersede {old.merged_into}, which stands for it")
    if authority.is_held(old) and not by_person:
        raise authority.refusal(old.ref, "supersede it", command)


def override(change: Change, entry: Entry, old: Entry) -> Entry:
    """Put `entry` in force in place of `old`, whose own folder is not written."""
    entry = change.root(entry)
    log.put_in_force(change, entry, None)
    # An entry supersedes only one other, so one of this folder is retired instead.
    if (earlier := change.mirror.get(change.current(entry).supersedes)) and not earlier.retired:
        change.assign(earlier, "retire", status="retired")
    return change.assign(entry, "edit", supersedes=old.key)

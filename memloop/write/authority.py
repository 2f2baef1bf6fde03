"""Only a person weakens a lesson that is the user's own and critical.

The check compares lessons before and after a change, so it also holds for what a change does by way of a link.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from memloop import clock, git
from memloop.errors import MemloopError
from memloop.ledger import keys
from memloop.ledger.entry import Entry
from memloop.ledger.folding.fold import fold
from memloop.ledger.folding.record import Record
from memloop.redact import redact
from memloop.text import inert
from memloop.wording import quoted
from memloop.write import applies
from memloop.write.change import Change

_SWITCHES = {"pinned": ("--unpin", "--pin"), "muted": ("--unmute", "--mute")}


def linked(change: Change, entries: Sequence[Entry]) -> list[Record]:
    """The records of these entries, and of all that merging and superseding tie to them."""
    return fold(change.mirror.catalog.family([keys.stem(entry.key) for entry in entries]), change.mirror.promote_at)


@contextmanager
def guarding(change: Change, entries: Sequence[Entry], command: Sequence[str], *, by_person: bool) -> Iterator[None]:
    """Refuse a change to `entries` that weakens such a lesson. `command` has the arguments that a person would type."""
    records = [] if by_person else linked(change, entries)
    yield
    for record in records:
        before, loss = record.entry, ""
        if is_held(before):
            loss = _loss(before, change.current(before))
        elif before.supersedes and not record.root.entry.replaces and change.root(before).replaces:
            # It is back, and so is its override of another scope's lesson.
            before, loss = change.elsewhere(before.supersedes) or before, "supersede it"
        if loss and is_held(before):
            # An id may name nothing, or another lesson, in the worktree where the person types it.
            shared = git.other_worktrees(change.workspace.root)
            named = {one.entry.ref: one.key for one in records} if shared else {}
            words = [command[0], *(["--global"] if change.workspace.is_global else []), *command[1:]]
            raise refusal(named.get(before.ref, before.ref), loss, [named.get(word, word) for word in words])


def is_held(entry: Entry) -> bool:
    """Whether a lesson is in force, and only a person may weaken it."""
    return entry.holds and entry.active and not entry.expired(clock.today())


def refusal(ref: str, loss: str, command: Sequence[str]) -> MemloopError:
    """The error that sends an agent to the user, with the arguments that they would type."""
    line = " ".join(quoted(inert(redact(word)), always=not word) for word in command)
    return MemloopError(
        f"{ref} is the user's own and critical, so only a person can {loss}. "
        f"Nothing was changed. Ask the user to run this in their own terminal:\n  memloop {line}"
    )


def options(values: Mapping[str, object]) -> list[str]:
    """Fields and their values, as the options of a command."""
    words = []
    for name, value in values.items():
        if name in _SWITCHES:
            words.append(_SWITCHES[name][bool(value)])
            continue
        for one in (value or [""]) if isinstance(value, list | tuple) else [value]:
            words += [f"--{applies.spelled(name)}", "" if one is None else str(one)]
    return words


def _loss(before: Entry, after: Entry) -> str:
    """What a change did that weakens a lesson; empty if nothing."""
    losses = {
        "retire it": after.retired or after.archived,
        "supersede it": after.superseded_by,
        "merge it into another": after.merged_into,
        "reword it": after.texts != before.texts,
        "lower its severity": after.severity != before.severity,
        "change its source": after.source != before.source,
        "mute it": after.muted and not before.muted,
        "unpin it": before.pinned and not after.pinned,
        "make it expire sooner": after.expires and not "" < before.expires <= after.expires,
        "take a pattern from it": not set(before.avoid) <= set(after.avoid),
        "take a text from it": not set(before.avoid_text) <= set(after.avoid_text),
        "protect fewer files": before.protect and (not after.protect or _covers_less(before.protect, after.protect)),
        "narrow its tasks": before.when not in after.when,
        "narrow its files": _narrower(before, after),
    }
    return next((loss for loss, happened in losses.items() if happened), "")


def _narrower(before: Entry, after: Entry) -> bool:
    widened = before.folders and (not after.files or "./" in after.files)
    return _covers_less([name for name in before.files if not widened or name.startswith("!")], after.files)


def _covers_less(before: Sequence[str], after: Sequence[str]) -> bool:
    """Whether a list of globs lost one, or gained an exception. A list with only exceptions covers all else."""
    was, now = ({name for name in names if not name.startswith("!")} for names in (before, after))
    if not set(after) - now <= set(before):
        return True
    return not was <= now if was else bool(now) and "./" not in now

"""Which lessons an edit or a commit is about to go against, by the files that it changes and the text that it adds.

An edit that is made through the shell is not parsed. It is caught before it is committed, or just after if the
commit's own line makes it.
"""

from __future__ import annotations

import os
from itertools import takewhile

from memloop import git, text
from memloop.errors import MemloopError
from memloop.hooks.before_command import Location, Stop, is_commit
from memloop.hooks.conversation import WAIVED, Conversation, digest
from memloop.hooks.lessons import Lessons
from memloop.hosts.base import edits_in
from memloop.hosts.events import Event
from memloop.ledger.entry import Entry
from memloop.match.commands.shell import Command
from memloop.mirror.scopes import GLOBAL
from memloop.recall import breaches
from memloop.recall.breaches import Breach
from memloop.workspace import Workspace, find, git_directory, repository_root

_MOST_NAMED = 3


def in_edit(lessons: Lessons, event: Event, entries: list[Entry]) -> list[Breach]:
    changes: breaches.Changes = {}
    for named, (removed, added) in edits_in(event.arguments).items():
        path = os.path.join(event.directory, os.path.expanduser(named))
        if "\0" in path:
            continue
        path = os.path.realpath(os.path.join(lessons.workspace.checkout, path))
        if path.startswith(root := os.path.join(_checkout_of(path, lessons.workspace), "")):
            inside = path.removeprefix(root).replace(os.sep, "/")
            changes[inside] = breaches.lines_on_disk(path) if removed is None else removed, added
    return breaches.find(entries, changes)


def _checkout_of(path: str, workspace: Workspace) -> str:
    """The workspace's checkout, or its counterpart in the other worktree of the clone that holds `path`."""
    folder = os.path.dirname(path)
    if repository_root(folder) == repository_root(workspace.checkout) or not (there := find(folder)):
        return workspace.checkout
    return there.checkout if there.clone_folder == workspace.clone_folder != "" else workspace.checkout


def in_commit(
    lessons: Lessons, conversation: Conversation, event: Event, commands: list[Command], entries: list[Entry]
) -> list[Breach]:
    """The new breaches in what a line is about to commit: what is staged, as the line itself will leave it."""
    from memloop.hooks.staging import Staging

    own = lessons.workspace.checkout
    at = max(at for at, command in enumerate(commands) if is_commit(command))
    place = Location(own, event.directory, commands[at])
    top = repository_root(place.path) if place.path else None
    # A merge brings other people's changes.
    if not (place.path and top) or os.path.exists(os.path.join(git_directory(top), "MERGE_HEAD")):
        return []
    root = own
    if top != repository_root(own):
        root = there.checkout if (there := find(place.path)) and there.checkout.startswith(top) else top
        is_ours = there and there.clone_folder == lessons.workspace.clone_folder and root == there.checkout
        entries = [entry for entry in entries if is_ours or entry.scope == GLOBAL]
    try:
        staging = Staging(root, top)
        for command in commands[: at + 1]:
            if (folder := Location(own, event.directory, command).path) and repository_root(folder) == top:
                staging.follow(command, folder)
        found, latest = breaches.find(entries, staging.committed), "".join(_commits_made(root)[:1])
    except MemloopError:  # Git is slow or fails, and the line's other stops must still be made.
        return []
    with conversation:
        conversation.committing[digest(event.identity())] = {
            "root": root,
            "latest": latest,
            "keys": [entry.key for entry in entries],
            "foreseen": [_name(breach) for breach in found],
        }
    return [breach for breach in found if not conversation.has(WAIVED, _name(breach))]


def after_commit(lessons: Lessons, conversation: Conversation, event: Event) -> list[Breach]:
    """The new breaches in what a line did commit, which `in_commit` could not foresee."""
    with conversation:
        before = conversation.committing.pop(digest(event.identity()), None)
    if not before:
        return []
    root, entries = before["root"], lessons.get(before["keys"])
    found: dict[str, Breach] = {}
    for made in takewhile(before["latest"].__ne__, _commits_made(root)):
        parent, _, commit = made.partition(" ")
        changes = breaches.in_git(root, [parent or breaches.empty_tree(root), commit])
        found |= {_name(breach): breach for breach in breaches.find(entries, changes)}
    return [one for name, one in found.items() if name not in before["foreseen"] and not conversation.has(WAIVED, name)]


def _commits_made(root: str) -> list[str]:
    """What `git commit` last made in a worktree, newest first, as "PARENT COMMIT". None that a pull brought."""
    options = ("--walk-reflogs", "--grep-reflog=^commit", "--no-merges", "--no-show-signature", "--format=%P %H", "-10")
    return (git.run(root, "log", *options, wait=breaches.HOOK_WAIT) or "").splitlines()


def stops_for(found: list[Breach]) -> list[Stop]:
    """A stop for each entry that has breaches."""
    by_entry: dict[Entry, list[Breach]] = {}
    for breach in found:
        by_entry.setdefault(breach.entry, []).append(breach)
    return [Stop(entry, None, _where(own), [*map(_name, own)]) for entry, own in by_entry.items()]


def _where(found: list[Breach]) -> str:
    """The first few breaches, in words."""
    from memloop.redact import redact

    told = [
        f"{one.path} adds `{text.clip(redact(one.line[:2000]), 80)}`" if one.line else f"changes {one.path}"
        for one in found[:_MOST_NAMED]
    ]
    more = f", and {len(found) - _MOST_NAMED} more" if len(found) > _MOST_NAMED else ""
    return f"here: {', '.join(told)}{more}"


def _name(breach: Breach) -> str:
    return digest(f"{breach.entry.key} {breach.path} {breach.line}")

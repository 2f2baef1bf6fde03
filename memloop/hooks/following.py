"""What became of a lesson that was shown: a later command follows it, or the stopped one passes all the same."""

from __future__ import annotations

from memloop.hooks.conversation import FAILED, FOLLOWED, WAIT, Conversation, digest
from memloop.hooks.lessons import Lessons
from memloop.hooks.sprung import sprung_by
from memloop.hosts.events import Event
from memloop.ledger.entry import Entry
from memloop.match.commands import changes
from memloop.match.commands.shell import Command
from memloop.mirror.triggers import lesson_of
from memloop.recall import exemptions, history

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memloop.hooks.conversation import Remedy


def watch(conversation: Conversation, entry: Entry, stopped: Command | None = None) -> None:
    """Look out for the commands that would follow a lesson.

    After a stop, that is the stopped job in any form that the lesson lets through. Otherwise it takes what the
    fix adds, since the agent may never have been about to make the mistake.
    """
    lesson = lesson_of(entry)
    remedies: list[Remedy] = []
    for fix in lesson.fixes[:4]:
        same = [command for command in lesson.failing if changes.same_job(command, fix)]
        added = changes.Difference(same[0], fix).added if same else []
        if stopped or added or (lesson.failing and not same):
            job = "" if changes.sets_up(fix) and not same else changes.job(fix)
            remedies.append({"program": fix.program, "job": job, "words": [] if stopped else added})
    if stopped:
        remedies.append({"program": stopped.program, "job": changes.job(stopped), "words": []})
    if remedies:
        conversation.remedies[entry.key] = remedies


def judge(lessons: Lessons, conversation: Conversation, event: Event, commands: list[Command], *, clean: bool) -> str:
    """Record the preventions and exemptions that a line which did not fail shows. Returns what was recorded."""
    line = digest(event.line())
    watched = conversation.watching({command.program for command in commands})
    walked_into = {stop.entry.key for stop in sprung_by(commands, event.directory, lessons)} if watched else set()
    entries = lessons.get(dict.fromkeys([*watched, *conversation.retries.get(line, ())]))
    with conversation:
        shapes = conversation.retries.pop(line, {})
        retried = [entry for entry in entries if entry.key in shapes]
        others = [entry for entry in entries if entry.key not in shapes and entry.key not in walked_into]
        followed = [entry for entry in others if _follows(commands, conversation.remedies.get(entry.key, []))]
        followed = [entry for entry in followed if conversation.once(FOLLOWED, entry.key)]
        for entry in followed + retried:
            conversation.remedies.pop(entry.key, None)
    did = []
    for entry in followed:
        history.followed(lessons.workspace, entry.key, history.USED, conversation=conversation.name)
        if not conversation.has(FAILED, entry.key):
            lessons.learnings.observe(entry, "prevented")
            did.append(f"recorded a prevention for {entry.ref}")
    for entry in retried:
        if clean and not entry.binding and not conversation.has(FAILED, entry.key):
            exemptions.add(lessons.workspace, entry.key, shapes[entry.key], WAIT)
            did.append(f"exempted one shape from {entry.ref}")
    return ", ".join(did)


def _follows(commands: list[Command], remedies: list[Remedy]) -> bool:
    return any(
        command.program == remedy["program"]
        and remedy["job"] in ("", changes.job(command))
        and {*changes.option_names(command), *command.assignments}.issuperset(remedy["words"])
        for remedy in remedies
        for command in commands
    )

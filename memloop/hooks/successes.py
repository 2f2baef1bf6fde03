"""A tool has passed: it may have followed a lesson, overruled one, or mended a failure that has none."""

from __future__ import annotations

from memloop.hooks.conversation import FAILED, FOLLOWED, WAIT, Conversation, digest
from memloop.hosts.events import Event, Reply
from memloop.match.commands.shell import hides_exit_codes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memloop.capture.drafts import Draft
    from memloop.ledger.entry import Entry
    from memloop.match.commands.shell import Command
    from memloop.workspace import Workspace


def passed(workspace: Workspace, conversation: Conversation, event: Event, commands: list[Command]) -> Reply:
    """The reply to a success. Mostly nothing is pending, and then the mirror is not even opened."""
    did = ""
    if conversation.watching(commands) or digest(event.line()) in conversation.stops:
        did = _judge_lessons(workspace, conversation, event, commands)
    with conversation:
        draft = _mend(conversation, event) if conversation.failures else None
        if conversation.stops and not _only_look(commands):
            conversation.stops.clear()  # a retry that passes now would not show that the lesson was wrong
        conversation.passed(commands if event.shell else [])
    return _offer(workspace, draft) if draft else Reply(did)


def _only_look(commands: list[Command]) -> bool:
    from memloop.match.commands.changes import only_looks

    return all(map(only_looks, commands))


def _judge_lessons(workspace: Workspace, conversation: Conversation, event: Event, commands: list[Command]) -> str:
    from memloop.hooks.lessons import Lessons
    from memloop.recall import history

    line, did = digest(event.line()), []
    with Lessons(workspace) as lessons:
        keys = dict.fromkeys(conversation.watching(commands) + conversation.stops.get(line, []))
        entries = lessons.get(keys)
        with conversation:
            stoppers = conversation.stops.pop(line, [])
            proven = not hides_exit_codes(commands)
            retried = [key for key in stoppers if proven and not conversation.has(FAILED, key)]
            followed = [entry for entry in entries if _follows(commands, entry, conversation)]
            overruled = [entry for entry in entries if entry.key in retried and entry not in followed]
            followed = [entry for entry in followed if conversation.once(FOLLOWED, entry.key)]
            for entry in followed + overruled:
                conversation.watched.pop(entry.key, None)
        for entry in followed:
            history.followed(workspace, entry.key, history.USED, conversation=conversation.name)
            if not conversation.has(FAILED, entry.key):
                lessons.learnings.observe(entry, "prevented")
                did.append(f"recorded a prevention for {entry.ref}")
        for entry in overruled:
            lessons.learnings.observe(entry, "overruled")
            did.append(f"saw {entry.ref} overruled")
    return ", ".join(did)


def _follows(commands: list[Command], entry: Entry, conversation: Conversation) -> bool:
    from memloop.hooks.lessons import traps

    watch = conversation.watched.get(entry.key)
    return watch is not None and any(
        trap.avoided(command, conversation.steps_taken(commands[:at], watch["since"]))
        for trap in traps(entry)
        for at, command in enumerate(commands)
    )


def _mend(conversation: Conversation, event: Event) -> Draft | None:
    from memloop.capture import unfixed

    return unfixed.passed(conversation.failures, event, conversation.name)


def _offer(workspace: Workspace, draft: Draft) -> Reply:
    from memloop.capture import drafts
    from memloop.hooks import messages

    if not drafts.record(workspace, [draft], wait=WAIT):
        return Reply()
    return Reply("kept a draft and offered to log it", context=messages.offer(draft))

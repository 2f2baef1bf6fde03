"""A tool has failed: show the known fix and count the occurrence, or remember a failure that is new."""

from __future__ import annotations

from memloop.hooks import messages
from memloop.hooks.conversation import ASKED, COUNTED, FAILED, HINTED, SHOWN, WAIT, Conversation, digest
from memloop.hooks.lessons import Lessons, programs, traps
from memloop.hosts.events import Event, Reply
from memloop.match.incidents.errors import failure_lines
from memloop.match.incidents.occurrence import Failure
from memloop.recall import history

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memloop.ledger.entry import Entry
    from memloop.match.commands.shell import Command
    from memloop.recall.search import Hits
    from memloop.workspace import Workspace

_MOST_HINTS = 2


def failed(
    workspace: Workspace,
    conversation: Conversation,
    event: Event,
    commands: list[Command],
    *,
    sure: bool,
    may_draft: bool,
) -> Reply:
    """The reply to a failure. When only the output speaks of one, a certain fix is shown and none counted."""
    with Lessons(workspace) as lessons:
        _note_sprung_traps(lessons, conversation, commands)
        if not event.output.strip():
            return Reply()
        hits = lessons.recall(f"{event.line()[:200]}\n{event.output}", "error")
        if entry := _occurrence_of(hits, event):
            return _known(lessons, conversation, entry, sure)
        del hits[_MOST_HINTS:]
    if not sure:
        return Reply()
    _record(workspace, conversation, event, hits)
    if hits:
        return _hint(conversation, [hit.entry for hit in hits], certain=False)
    return _unknown(workspace, conversation, event) if may_draft else Reply()


def _occurrence_of(hits: Hits, event: Event) -> Entry | None:
    """The entry of which this failure is certainly an occurrence, even if it ranks below the threshold."""
    errors = [hit.entry for hit in hits.candidates if hit.entry.kind == "error"]
    if not errors:
        return None
    failure = Failure(event.command, event.output)
    told = (entry for entry in errors if failure.is_told_by(entry.subject, entry.what, entry.context, entry.wordings))
    return next(told, None)


def _note_sprung_traps(lessons: Lessons, conversation: Conversation, commands: list[Command]) -> None:
    """A lesson that was shown has prevented nothing if its command then failed all the same."""
    watched = lessons.get(conversation.watching(commands))
    sprung = [
        entry.key
        for entry in watched
        for trap in traps(entry)
        for at, command in enumerate(commands)
        if trap.springs(command, conversation.steps_taken(commands[:at]))
    ]
    if sprung:
        with conversation:
            for key in sprung:
                conversation.once(FAILED, key)


def _known(lessons: Lessons, conversation: Conversation, entry: Entry, sure: bool) -> Reply:
    with conversation:
        counts = sure and conversation.once(COUNTED, entry.key)
    if counts:
        lessons.learnings.observe(entry, "seen")
        history.followed(lessons.learnings.workspace, entry.key, history.RECURRED, conversation=conversation.name)
    reply = _hint(conversation, [entry], certain=True)
    if counts:
        reply.did = f"counted {entry.ref} and showed its fix"
    return reply


def _record(workspace: Workspace, conversation: Conversation, event: Event, hits: Hits) -> None:
    query = "\n".join([event.line()[:100], *failure_lines(event.output)])
    with conversation:
        new = conversation.once(ASKED, digest(query))
    if new:
        name = conversation.name
        history.asked(workspace, query, "error", hits, hits.candidates, strict=True, conversation=name)


def _hint(conversation: Conversation, entries: list[Entry], certain: bool) -> Reply:
    with conversation:
        entries = [entry for entry in entries if conversation.once(HINTED, entry.key)]
        for entry in entries:
            conversation.once(SHOWN, entry.key)
            conversation.once(FAILED, entry.key)
            conversation.watch(entry.key, programs(entry))
    if not entries:
        return Reply()
    refs = ", ".join(entry.ref for entry in entries)
    return Reply(f"showed {refs}", context=messages.known_failure(entries, certain))


def _unknown(workspace: Workspace, conversation: Conversation, event: Event) -> Reply:
    """Wait for a command that mends the failure, and show the one that did last time."""
    from memloop.capture import drafts, unfixed

    with conversation:
        signature = unfixed.failed(conversation.failures, event)
        draft = drafts.find(workspace, signature)
        if draft is None or draft.dismissed or not conversation.once(HINTED, digest(signature)):
            return Reply()
    draft.conversations = [conversation.name]
    drafts.record(workspace, [draft], wait=WAIT)
    if draft.source == "external":
        return Reply()
    return Reply("showed a draft", context=messages.draft_fix(draft))

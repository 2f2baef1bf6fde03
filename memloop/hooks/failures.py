"""A tool may have failed: show the known fix and count the occurrence, or ask for the lesson of a new failure."""

from __future__ import annotations

from memloop.hooks import messages
from memloop.hooks.conversation import (
    ASKED,
    COUNTED,
    FAILED,
    GUESSED,
    HINTED,
    SHOWN,
    STOPPED,
    WAIT,
    Conversation,
    digest,
)
from memloop.hooks.lessons import Lessons
from memloop.hosts import events
from memloop.hosts.events import Event, Reply
from memloop.ledger.entry import Entry, lesson_of
from memloop.match.commands.shell import Command, hides_exit_codes
from memloop.match.incidents.errors import complaints, failure_lines, missing_program
from memloop.match.incidents.occurrence import SAME, is_plausible
from memloop.recall import history, rests
from memloop.workspace import Workspace

_MOST_GUESSES = 2


def reply_to_failure(
    workspace: Workspace,
    conversation: Conversation,
    event: Event,
    commands: list[Command],
    outcome: str,
    lines: list[str],
) -> Reply | None:
    """The reply if the exit code or the suspect `lines` of the output show a failure; None if they show none."""
    failed = outcome == events.FAILED
    with Lessons(workspace) as lessons:
        told = lessons.errors_in_output(commands, lines)
        if told and told[0][1] == SAME:
            countable = failed or outcome == events.UNKNOWN or hides_exit_codes(commands)
            return _recurred(lessons, conversation, event, told[0][0], countable=countable)
        like = [entry for entry, _ in told if not _lacks_another_program(entry, event.output)]
        if failed and not like:
            like = _recalled(lessons, conversation, event)
    if like:
        conversation.note_change()  # If this was a retry, it may have met its lesson's error in other words.
        return _guess(conversation, like[:_MOST_GUESSES])
    return _unknown(workspace, conversation, event, commands, outcome) if failed or complaints(lines) else None


def _recurred(lessons: Lessons, conversation: Conversation, event: Event, entry: Entry, *, countable: bool) -> Reply:
    from memloop.hooks import stops

    with conversation:
        is_first = countable and conversation.once(COUNTED, entry.key)
        is_new = conversation.give(HINTED, entry)
        for mark in (SHOWN, GUESSED, FAILED):
            conversation.once(mark, entry.key)
        stops.watch(conversation, entry)
    conversation.note_change()  # If this was a retry, it did not pass.
    if countable:
        rests.wake(lessons.workspace, entry, WAIT)
    if is_first and entry.key in conversation.cured:
        from memloop.recall.cures import Cures

        Cures(lessons.workspace).note_failure(entry)
    if is_first:
        lessons.learnings.observe(entry, "seen")
        history.followed(lessons.workspace, entry.key, history.RECURRED, conversation=conversation.name)
    if not is_new:
        return Reply()
    widen = False
    if is_first and event.shell and not (conversation.has(STOPPED, entry.key) or rests.is_switched_off(entry)):
        from memloop.hooks.before_command import stops_for

        matched = [stop.entry.key for stop in stops_for(event.commands(), event.directory, lessons)]
        widen = entry.key not in matched and rests.may_ask_to_widen(lessons.workspace, entry.key)
    did = f"counted {entry.ref} and showed its fix" if is_first else f"showed {entry.ref}"
    return Reply(did, context=messages.known_failure(entry, widen=widen, powershell=event.powershell))


def _recalled(lessons: Lessons, conversation: Conversation, event: Event) -> list[Entry]:
    """The entries that tell of a failure in other words, which a strict recall finds."""
    hits = lessons.recall(f"{event.line()[:200]}\n{event.output}", "error")
    hits[:] = [hit for hit in hits if not _lacks_another_program(hit.entry, event.output)]
    quoting = [hit for hit in hits if hit.entry.kind == "error" and not hit.entry.multiline]
    hits[:] = [hit for hit in hits if hit not in quoting or is_plausible(hit.entry.what, event.output)][:_MOST_GUESSES]
    query = "\n".join([event.line()[:100], *failure_lines(event.output)])
    with conversation:
        new = conversation.once(ASKED, digest(query))
    if new:
        name = conversation.name
        history.asked(lessons.workspace, query, "error", hits, hits.candidates, strict=True, conversation=name)
    return [hit.entry for hit in hits]


def _lacks_another_program(entry: Entry, output: str) -> bool:
    """Whether an entry tells of a missing program that the output does not name. All such errors read alike.

    What a shell ran from backticks may have been meant as text, and then the lesson holds for any word.
    """
    failing = [command for command in lesson_of(entry).failing if not command.nested]
    return any(missing_program(command, entry.what) not in output for command in failing)


def _guess(conversation: Conversation, entries: list[Entry]) -> Reply:
    from memloop.hooks import stops

    with conversation:
        entries = [entry for entry in entries if conversation.once(GUESSED, entry.key)]
        for entry in entries:
            conversation.give(SHOWN, entry)
            conversation.once(FAILED, entry.key)
            stops.watch(conversation, entry)
    if not entries:
        return Reply()
    return Reply(f"showed {', '.join(entry.ref for entry in entries)}", context=messages.like_failure(entries))


def _unknown(
    workspace: Workspace, conversation: Conversation, event: Event, commands: list[Command], outcome: str
) -> Reply | None:
    """Wait for the command that fixes a new failure. Show the one that did last time, or ask for the lesson."""
    from memloop.capture import drafts, unfixed

    failure = None if event.tool in (events.EDIT, events.READ) else unfixed.failure_in(event, commands, outcome)
    if failure is None or workspace.is_global:  # A repo without a folder has not asked for lessons.
        return None
    with conversation:
        signature = unfixed.remember(conversation.failures, failure)
        if not conversation.once(HINTED, digest(signature)):
            return Reply()
    known = drafts.find(workspace, signature)
    if known is None and not failure["refused"]:
        return Reply()
    draft = drafts.Draft.of(failure["command"], failure["error"], "", conversation.name)
    if drafts.record(workspace, [draft], wait=WAIT):
        return Reply("asked for the lesson of a failure", context=messages.offer(draft, powershell=event.powershell))
    if known and known.fix and not known.dismissed and known.source != "external":
        return Reply("showed a draft", context=messages.draft_fix(known))
    return Reply()

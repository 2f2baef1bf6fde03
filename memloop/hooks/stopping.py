"""A command is about to run: stop it once if it walks into a known trap, or send a lesson along."""

from __future__ import annotations

from memloop.hooks.conversation import SHOWN, STOPPED, Conversation, digest
from memloop.hooks.lessons import MOST_SHOWN, Lessons, advice, is_grave, programs
from memloop.hosts.events import Event, Reply
from memloop.ledger.entry import SEVERITIES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memloop.ledger.entry import Entry
    from memloop.match.commands.shell import Command


def before(lessons: Lessons, conversation: Conversation, event: Event) -> Reply:
    """Stop, add a note, or say nothing.

    A second delivery of the same event gets silence, like the retry. The first one's refusal stands, and only
    a command that has run can overrule a lesson, so the two need not be told apart.
    """
    commands = event.commands() if event.shell else []
    stoppers, related = _lessons_for(commands, event.directory, lessons, conversation)
    if not (stoppers or (related and event.takes_context)):
        return Reply()
    with conversation:
        # All are marked, shown or not: the retry must go through.
        stoppers = [entry for entry in stoppers if conversation.once(STOPPED, entry.key)]
        unseen = [entry for entry in related[:MOST_SHOWN] if not conversation.has(SHOWN, entry.key)]
        entries = stoppers[:MOST_SHOWN] or (unseen if event.takes_context else [])
        for entry in entries:
            conversation.once(SHOWN, entry.key)
            conversation.watch(entry.key, programs(entry))
        if stoppers:
            conversation.stops[digest(event.line())] = [entry.key for entry in stoppers]
    return _reply(entries, bool(stoppers), lessons, conversation) if entries else Reply()


def _lessons_for(
    commands: list[Command], directory: str, lessons: Lessons, conversation: Conversation
) -> tuple[list[Entry], list[Entry]]:
    """The entries that may stop the line, and those that only bear on it, the gravest first."""
    stoppers: dict[str, Entry] = {}
    related: dict[str, Entry] = {}
    for at, command in ((at, one) for at, whole in enumerate(commands) for one in whole.readings()):
        for entry in lessons.naming(command):
            from memloop.match.commands.traps import is_about, traps_in

            read, ran = advice(entry), conversation.steps_taken(commands[:at])
            sprung = [trap for trap in traps_in(read) if trap.springs(command, ran)]
            sprung = [trap for trap in sprung if not trap.is_disarmed(commands[:at], command.directory or directory)]
            may_stop = lessons.config.stop_commands and not entry.overruled
            if may_stop and any(is_grave(entry) or trap.names_a_fix for trap in sprung):
                stoppers[entry.key] = entry
            elif sprung or is_about(read, command):
                related[entry.key] = entry
    return _gravest_first(stoppers), _gravest_first(related)


def _gravest_first(entries: dict[str, Entry]) -> list[Entry]:
    return sorted(entries.values(), key=lambda entry: (-SEVERITIES.index(entry.severity), -entry.count))


def _reply(entries: list[Entry], stopped: bool, lessons: Lessons, conversation: Conversation) -> Reply:
    from memloop.hooks import messages
    from memloop.recall import history

    history.warned(lessons.learnings.workspace, [entry.key for entry in entries], conversation=conversation.name)
    refs = ", ".join(entry.ref for entry in entries)
    if stopped:
        return Reply(f"stopped a command for {refs}", deny=messages.stop(entries))
    return Reply(f"showed {refs}", context=messages.notes(entries))

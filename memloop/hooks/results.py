"""A tool has run: hand its result to the module for what it means."""

from __future__ import annotations

from memloop.hooks.conversation import Conversation
from memloop.hosts.events import EDIT, FAILED, PASSED, READ, UNKNOWN, Event, Reply
from memloop.hosts.outcome import complains, outcome_of
from memloop.workspace import Workspace


def after(workspace: Workspace, conversation: Conversation, event: Event) -> Reply:
    """The reply to a tool's result."""
    if event.tool == EDIT and event.outcome != FAILED:
        if conversation.stops or conversation.failures:
            _note_edit(conversation)
        return Reply()
    commands = event.commands()
    outcome = outcome_of(event, commands)
    if outcome == PASSED and event.tool != READ:
        from memloop.hooks.successes import passed

        return passed(workspace, conversation, event, commands)
    if outcome == FAILED or (outcome == UNKNOWN and event.shell and complains(event, commands)):
        from memloop.hooks.failures import failed

        may_draft = outcome == FAILED and event.tool not in (EDIT, READ)
        return failed(workspace, conversation, event, commands, sure=outcome == FAILED, may_draft=may_draft)
    return Reply()


def _note_edit(conversation: Conversation) -> None:
    from memloop.capture import unfixed

    with conversation:
        conversation.stops.clear()  # a retry that passes now would not show that the lesson was wrong
        unfixed.edited(conversation.failures)

"""Follows failures that no lesson knows until a later command mends them: live, or in a transcript."""

from __future__ import annotations

from memloop.capture import drafts
from memloop.match.commands import changes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from memloop.hosts.events import Event

    class OpenFailure(TypedDict):
        """A failure that nothing has fixed yet. Plain JSON, since a conversation's state holds it."""

        command: str
        error: str
        shell: bool
        edited: bool  # whether a file was changed since
        steps: list[str]  # the set-up commands that have passed since
        age: int

    Failures = dict[str, OpenFailure]  # by signature

_MOST_OPEN = 5
_PATIENCE = 8  # commands after which a success is no longer put down to a failure


def failed(failures: Failures, event: Event) -> str:
    """Open the failure in `event`, redacted. Returns the signature of its draft."""
    command, error = drafts.brief(event.command), drafts.summary(event.output)
    signature = drafts.signature(command, error)
    failures.pop(signature, None)
    failures[signature] = {
        "command": command,
        "error": error,
        "shell": event.shell,
        "edited": False,
        "steps": [],
        "age": 0,
    }
    for oldest in list(failures)[:-_MOST_OPEN]:
        del failures[oldest]
    return signature


def edited(failures: Failures) -> None:
    """A file was changed, which may be the real reason why a later command passes."""
    for failure in failures.values():
        failure["edited"] = True


def passed(failures: Failures, event: Event, conversation: str) -> drafts.Draft | None:
    """The draft of the earliest failure that the command in `event` mends. The others grow older."""
    found, line, commands = None, drafts.brief(event.command), event.commands()
    for signature, failure in list(failures.items()):
        again = line == failure["command"]
        fix = " && ".join([*failure["steps"], line]) if again else line
        story = failure["command"], failure["error"], fix
        mended = failure["shell"] == event.shell and changes.worth_keeping(*story, failure["edited"])
        if mended and found is None:
            found = drafts.Draft.of(*story, conversation, "agent" if event.shell else "external")
        if all(map(changes.sets_up, commands)) and line not in failure["steps"]:
            failure["steps"] = [*failure["steps"][-1:], line]
        failure["age"] += 1
        if mended or again or failure["age"] > _PATIENCE:
            del failures[signature]
    if event.shell and any(map(changes.edits, commands)):
        edited(failures)
    return found

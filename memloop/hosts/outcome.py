"""How a tool call really ended, which an exit code alone does not say."""

from memloop.hosts.events import FAILED, INTERRUPTED, PASSED, UNKNOWN, Event
from memloop.match.commands import programs
from memloop.match.commands.shell import Command, hides_exit_codes
from memloop.text import names

# Their exit code 1 is the answer "no".
_QUESTIONS = names("grep egrep fgrep rg ag diff cmp test [ [[ which type command pgrep lsof")
_ENDED_BY_A_PERSON = (130, 143, -2, -15)


def outcome_of(event: Event, commands: list[Command]) -> str:
    """How the event's `commands` really ended. What is nobody's lesson counts as interrupted."""
    # A host may report our own stop as a failure, and that quotes the very error that it prevented.
    if event.outcome == FAILED and "[memloop]" in event.output[:200]:
        return INTERRUPTED
    if not event.shell:
        return event.outcome
    if not commands or event.exit_code in _ENDED_BY_A_PERSON:
        return INTERRUPTED
    if event.outcome == PASSED:
        return UNKNOWN if commands[-1].then == "&" else PASSED
    return UNKNOWN if event.exit_code == 1 and _is_question(commands[-1]) else event.outcome


def _is_question(command: Command) -> bool:
    if command.program == "git":
        return command.subcommand in ("grep", "diff", "check-ignore", "merge-base")
    return command.program in _QUESTIONS


def is_clean(event: Event, commands: list[Command]) -> bool:
    """Whether every command of a line that exited 0 passed, as far as a line such as `make | tail` shows."""
    if not event.shell or not hides_exit_codes(commands) or all(one.program in programs.EVERYDAY for one in commands):
        return True
    from memloop.match.incidents.errors import looks_like_error

    return not looks_like_error(event.output)

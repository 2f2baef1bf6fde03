"""How a tool call really ended, which an exit code alone does not say."""

from memloop.hosts.events import FAILED, INTERRUPTED, OPEN, PASSED, UNKNOWN, Event
from memloop.match.commands import programs
from memloop.match.commands.shell import Command, hides_exit_codes, main_commands
from memloop.match.words.tokens import names

# Their exit code 1 is the answer "no".
_QUESTIONS = names("grep egrep fgrep rg ag diff cmp test [ [[ which type command pgrep lsof")
_ENDED_BY_A_PERSON = (130, 143, -2, -15)


def outcome_of(event: Event, commands: list[Command]) -> str:
    """How the event's `commands` really ended. What is nobody's lesson counts as interrupted."""
    # A host may report our own stop as a failure, and that quotes the very error that it prevented.
    if event.outcome == FAILED and OPEN in event.output[:200]:
        return INTERRUPTED
    if not event.shell:
        return event.outcome
    main = main_commands(commands)
    if all(command.program == "memloop" for command in main) or event.exit_code in _ENDED_BY_A_PERSON:
        return INTERRUPTED
    if event.outcome == PASSED:
        in_doubt = main[-1].then == "&" or (hides_exit_codes(commands) and complains(event, commands))
        return UNKNOWN if in_doubt else PASSED
    return UNKNOWN if event.exit_code == 1 and _is_question(commands[-1]) else event.outcome


def _is_question(command: Command) -> bool:
    if command.program == "git":
        return command.subcommand in ("grep", "diff", "check-ignore", "merge-base")
    return command.program in _QUESTIONS


def complains(event: Event, commands: list[Command]) -> bool:
    """Whether the output reads like a failure of its own, and not like a file that tells of one."""
    if not event.output.strip() or all(command.program in programs.EVERYDAY for command in commands):
        return False
    from memloop.match.incidents.errors import looks_like_error

    return looks_like_error(event.output)

"""Follows failures that no entry knows until a later command surely fixes them: live, or in a transcript."""

from __future__ import annotations

import re

from memloop.capture import blame, drafts
from memloop.hosts.events import FAILED, Event
from memloop.hosts.outcome import is_clean
from memloop.match.commands import changes, programs
from memloop.match.commands.shell import Command, main_commands, parse_all
from memloop.match.incidents.errors import missing_program, words_of
from memloop.text import names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    class OpenFailure(TypedDict):
        """A failure that nothing has fixed yet, redacted. Plain JSON, since a conversation's state holds it."""

        command: str  # the one of its line that was at fault
        error: str
        shell: bool
        refused: bool  # whether it looks like a tool's or the environment's failure, and not the work's
        edited: bool  # whether a file was changed since
        steps: list[str]  # the set-up commands that have passed since
        age: int

    Failures = dict[str, OpenFailure]  # by signature

_MOST_OPEN = 5
# Options with which a command passes by not doing its job.
_DOES_LESS = names("--help --version --dry-run --dryrun --list --collect-only --exit-zero --passWithNoTests")
# Settings that switch off hooks, signatures, certificates or a sandbox.
_UNSAFE = (
    r"(?i)hookspath|gpgsign|verify|unauthorized|insecure|unsafe|dangerous|strict-?(?:ssl|host)|trusted-host"
    r"|(?:no|skip|disable|ignore)[-_]?(?:check|hook|sandbox|ssl|tls|cert|test|lint|valid|sig|gpg|auth)"
)
_PATIENCE = 8  # commands after which a success is no longer put down to a failure


def failure_in(event: Event, commands: list[Command], outcome: str) -> OpenFailure | None:
    """The failure that the exit code or the output shows, if any."""
    refusal = blame.refusal(commands, event.output, failed=outcome == FAILED) if event.shell else ""
    if not (commands and (refusal or (outcome == FAILED and event.output.strip()))):
        return None
    error = drafts.summary(refusal or event.output)
    return {
        "command": _spelt(blame.culprit(commands, error)),
        "error": error,
        "shell": event.shell,
        "refused": bool(refusal),
        "edited": False,
        "steps": [],
        "age": 0,
    }


def remember(failures: Failures, failure: OpenFailure) -> str:
    """Wait for the fix of a failure. Returns the signature of its draft."""
    signature = drafts.signature(failure["command"], failure["error"])
    failures.pop(signature, None)
    failures[signature] = failure
    for oldest in list(failures)[:-_MOST_OPEN]:
        del failures[oldest]
    return signature


def edited(failures: Failures) -> None:
    """A file was changed, which may be the real reason why a later command passes."""
    for failure in failures.values():
        failure["edited"] = True


def passed(failures: Failures, event: Event, commands: list[Command], conversation: str) -> drafts.Draft | None:
    """The draft of the earliest failure that this line surely fixes. The others grow older."""
    if not failures or not is_clean(event, commands):
        return None
    found = None
    main = [command for command in main_commands(commands) if not command.nested]
    if event.shell and any(map(changes.edits, commands)):
        edited(failures)
    for signature, failure in list(failures.items()):
        fix, ended = _fix_among(main, failure) if failure["shell"] == event.shell else ("", False)
        if fix and found is None:
            source = "agent" if event.shell else "external"
            found = drafts.Draft.of(failure["command"], failure["error"], fix, conversation, source)
        failure["age"] += 1
        if ended or failure["age"] > _PATIENCE:
            del failures[signature]
    return found


def _fix_among(commands: list[Command], failure: OpenFailure) -> tuple[str, bool]:
    """The command that surely fixes a failure, and whether the failure is over. Set-up steps are noted on the way."""
    for old in parse_all(failure["command"])[-1:]:
        for new in commands:
            if _spelt(new) == failure["command"]:
                prepared = failure["steps"] and not failure["edited"]
                return " && ".join([*failure["steps"], failure["command"]]) if prepared else "", True
            if _surely_fixes(old, new, failure):
                return _spelt(new), True
            if changes.sets_up(new) and new.program != "git":
                failure["steps"] = [*failure["steps"][-1:], _spelt(new)]
    return "", False


def _surely_fixes(old: Command, new: Command, failure: OpenFailure) -> bool:
    """Whether `new` does the very job of `old` in another way, and skips no safety check.

    A test that passes after an edit, a narrower run and a corrected path are ordinary work.
    """
    if new.stdin or new.words[-1] == "-h" or not _DOES_LESS.isdisjoint(new.flags):
        return False
    named = words_of(failure["error"])
    if missing_program(old, failure["error"]):
        return changes.launch(old) != changes.launch(new) and (old.program == new.program or _is_rival_of(old, new))
    if new.typed == old.typed[1:] or (new.typed[1:] and new.typed == old.typed[2:]):  # without `wrap` or `wrap --`
        return failure["refused"]
    if old.program != new.program:
        return _is_rival_of(old, new) and not failure["edited"]
    difference = changes.Difference(old, new)
    before, after = changes.operands(old), changes.operands(new)
    values = [word for word in after if word not in before]  # of the options that it gained
    gained = [word for word in new.typed if word not in old.typed]
    if changes.job(old) != changes.job(new) or not set(before) <= set(after) or len(values) > len(difference.added):
        return False
    if changes.skips_a_check(difference.added, new) or re.search(_UNSAFE, " ".join(gained)):
        return False
    if new.program == "curl" and "-k" in new.flags:
        return False
    if difference.removed:  # Only if the error objects to it, and something takes its place.
        return bool(difference.added) and all(name in named or name.lstrip("-") in named for name in difference.removed)
    changed = difference.added or difference.relaunched or difference.directory
    return bool(changed) and (not failure["edited"] or any(name in named for name in difference.added))


def _is_rival_of(old: Command, new: Command) -> bool:
    same_purpose = old.subcommand == new.subcommand or (changes.sets_up(old) and changes.sets_up(new))
    return programs.are_rivals(old.program, new.program) and same_purpose and old.arguments == new.arguments


def _spelt(command: Command) -> str:
    """A command by itself, as it may be stored."""
    moves = command.directory and not command.directory.startswith(("/", "~", "$")) and not command.only_prepares
    return drafts.storable(f"cd {command.directory} && {command}" if moves else str(command))

"""Whose failure it is: the work's, which is no lesson, or a tool's or the environment's; and which command's."""

from __future__ import annotations

import re

from memloop.match.commands import changes
from memloop.match.commands.shell import Command, main_commands
from memloop.match.incidents import errors

# What a shell, a package manager or an option parser says when it will not even start the work.
_REFUSAL = (
    r"(?i)command not found|: not found|is not recognized|no matches found|no module named|cannot find module"
    r"|(?:unknown|unrecognized|unexpected|invalid|illegal) (?:\w+ )?(?:option|flag|argument|(?:sub)?command|field)"
    r"|missing script|script not found|ignored by one of|externally-managed|^\W*(?:fatal|usage):|\bERR_PNPM_(?!.*FAIL)"
)
# A test report, a compiler's or linter's finding, a crash of the program under work, or a network's bad day.
_WORK = (
    r"(?im)assert|\bFAIL(?:ED)?\b(?!:? git)|\(fail\)|\d+ (?:failed|passed|failing|errors?)\b|\.\w{1,4}[:(]\d+[:,]"
    r"|^Traceback|^\w+Error\b|^\s+at |[×✖❌]|timed out|timeout|could not resolve host|^CONFLICT"
)
_MOST_LINES = 15  # a tool that refuses says little


def refusal(commands: list[Command], output: str, *, failed: bool) -> str:
    """The line in which a tool or the environment refused; empty if the failure looks like the work's, or is none."""
    lines = errors.lines_of(output)
    if all(map(changes.only_looks, commands)) and not failed:
        lines = errors.own_lines(lines, [command.name for command in commands])
    if refused := next((line for line in lines[:_MOST_LINES] + lines[-_MOST_LINES:] if re.search(_REFUSAL, line)), ""):
        return refused
    if (
        not failed
        or len(lines) > _MOST_LINES
        or re.search(_WORK, "\n".join(lines))
        or not errors.looks_like_error(output)
    ):
        return ""
    told = errors.failure_lines(output)[0]
    # A file that `ls` or `cat` did not find was a guess, which the next one corrects.
    return "" if changes.only_looks(culprit(commands, told)) and "no such file" in told.lower() else told


def culprit(commands: list[Command], error: str) -> Command:
    """The command of a line that `error` is about: the one whose words it names, or else the last that acts."""
    named = set(errors.words_of(error))
    main = main_commands(commands)

    def suspicion(command: Command) -> tuple[int, bool, bool]:
        words = {*command.words, *(flag.partition("=")[0] for flag in command.flags), *command.typed[:1]}
        return len(words & named), command in main, not changes.only_looks(command)

    return max(reversed(commands), key=suspicion)

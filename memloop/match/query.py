"""A query, read as what it is: a task in words, a command line, or a program's error output."""

from __future__ import annotations

import re

from memloop.match.words import tokens
from memloop.text import both_ends, names, strip_escapes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memloop.match.commands.shell import Command

KINDS = ("task", "command", "error")

_LONGEST = 6000  # characters read of a task or a command, half from each end
_MOST_TERMS = 200
_ASIDE = 0.5  # the weight of a command's operands, and of what surrounds a failure
_USUAL_LENGTH = 20  # terms; a longer query meets more by chance, so each of its terms counts for less

# Commands that only look around. Entries mention them all the time, and seldom as the mistake.
_ROUTINE = names(
    """ls dir tree pwd cat head tail less wc stat file echo printf date whoami which where type env printenv
    uname hostname df du free ps top nvidia-smi mkdir touch get-childitem get-date get-location get-command
    test-path"""
)
_ROUTINE_SUBCOMMANDS = names("status log diff show branch blame list ls version help")


class Query:
    """What to look for: weighted terms, and what a kind of query knows besides."""

    def __init__(self, text: str, kind: str | None = None) -> None:
        self.kind = kind or guess_kind(text)
        # Its gist, for an embedding model.
        self.text = text if self.kind == "error" else strip_escapes(both_ends(text, _LONGEST))
        self.weights: dict[str, float] = {}
        self.synonyms: dict[str, list[str]] = {}
        self.commands: list[Command] = []
        self.names: list[str] = []  # the term of each name that an error quotes
        {"task": self._read_task, "command": self._read_command, "error": self._read_error}[self.kind]()

    def _read_task(self) -> None:
        self._add(self.text, 1)
        for term in list(self.weights)[: 2 * _USUAL_LENGTH]:
            if others := [other for other in tokens.synonyms(term) if other not in self.weights]:
                self.synonyms[term] = others

    def _read_command(self) -> None:
        from memloop.match.commands import programs, shell

        self.commands = shell.parse(self.text)[:20]
        for command in self.commands:
            # `python x.py` says little by being Python, and its script is a file like any other.
            job = [] if command.program in programs.INTERPRETERS else [command.program, command.subcommand]
            self._add(" ".join([*job, *command.flags, *command.assignments]), 1)
        self._add(self.text, _ASIDE)

    def _read_error(self) -> None:
        from memloop.match.incidents import errors

        lines = errors.telling_lines(self.text)
        failures = errors.failure_lines(self.text)
        self.text = " ".join(failures)
        self._add(" ".join(word for word in self.text.split() if "/" not in word and "\\" not in word), 1)
        self._add("\n".join(failures + lines[:-15][:10] + lines[-15:]), _ASIDE)
        self.names = [terms[-1] for name in errors.quoted_names(self.text) if (terms := tokens.terms(name))]

    def _add(self, text: str, weight: float) -> None:
        """Add the terms of `text` that are not there yet."""
        fresh = [term for term in dict.fromkeys(tokens.search_terms(text)) if term not in self.weights]
        length = sum(1 if term.isascii() else 0.25 for term in fresh)
        weight *= min(1, _USUAL_LENGTH / max(length, 1)) ** 0.5
        self.weights.update(dict.fromkeys(fresh[:_MOST_TERMS], weight))

    def terms(self) -> list[str]:
        """Every term that may count, synonyms included."""
        return [*self.weights, *(other for others in self.synonyms.values() for other in others)]

    def misses(self, failing: list[Command]) -> bool:
        """Whether it is plainly not a lesson's command: it is another job of that program, or only looks around."""
        from memloop.match.commands.shell import same_job

        jobs = [
            same_job(ours, theirs) for ours in self.commands for theirs in failing if ours.program == theirs.program
        ]
        return not any(jobs) if jobs else all(map(_is_routine, self.commands))


def _is_routine(command: Command) -> bool:
    asks = not {"--version", "--help"}.isdisjoint(command.flags)
    return asks or command.program in _ROUTINE or command.subcommand in _ROUTINE_SUBCOMMANDS


def guess_kind(text: str) -> str:
    """Whether `text` is a task, a command or an error."""
    from memloop.match.incidents import errors

    first_line = text.strip()[:_LONGEST].partition("\n")[0]
    bare = re.sub(r""""[^"]*"|'[^']*'""", "", first_line)
    if errors.looks_like_error(text if "\n" in text.strip() else bare):
        return "error"
    unquoted = bare.split()
    marked = any(word[0] in "-|&$" or "=" in word or word.startswith(("./", ".\\")) for word in unquoted)
    prose = [word for word in unquoted if word.lower() in tokens.STOP_WORDS or not word.isascii()]
    if not unquoted or (prose and not marked) or {"the", "The"} & set(prose):
        return "task"
    from memloop.match.commands import programs, shell

    commands = shell.parse(first_line)
    if not commands or not commands[0].evident:
        return "task"
    # "make tests faster" and "find slow queries" start with a program's name too.
    sure = marked or commands[0].launchers or commands[0].program in programs.UNMISTAKABLE
    return "command" if sure or len(unquoted) == 2 or "/" in first_line else "task"

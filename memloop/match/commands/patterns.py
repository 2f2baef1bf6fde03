"""The patterns that say which commands a lesson stops. references/patterns.md defines the language."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from memloop.errors import InvalidInput
from memloop.match.commands import programs
from memloop.match.commands.shell import Command, is_glob

WRITTEN, FROM_ERROR, FROM_FIX = "written", "from the error", "from the fix"
# The checks, each in the words that tell of it.
UNMATCHED = "an unquoted glob that matches no file"
STILL_UNMATCHED = "no file that matches"
UNQUOTED = "an unquoted glob or bracket"
IGNORED = "a path that git ignores"
MISPLACED = "a path that repeats the current directory"
MISSING = "no such file there"

MOST_PATTERNS = 12  # of one entry
LONGEST = 300  # characters
ANY_PROGRAM = "*"
_TOOL, _BRANCH = "mcp__", "on:"
_MOST_WORDS = 200  # of a command that are looked at
_UNRELATED = ("git", "make", "python")  # only what fits any word fits all of these
_EXTENSIONS = (".exe", ".cmd")
_NEEDLESSLY_QUOTED = r"""(['"])[\w./@][\w./@:+-]*\1"""  # not an option, which in quotes is mostly another's text


class Trap:
    """A pattern of a lesson, and what else must hold for a command that it matches to be stopped."""

    def __init__(self, pattern: str, origin: str, job: str = "", check: str = "") -> None:
        self.pattern, self.origin = pattern, origin
        self.job = job  # the subcommand, whose name may also be another's argument, as in `git stash push`
        self.check = check  # but for UNQUOTED, a question to the disk

    def names(self, path: str) -> bool:
        """Whether its pattern asks for this very path, also as `./path/`."""
        return not {literal(path), literal(path.removeprefix("./").removesuffix("/"))}.isdisjoint(self.pattern.split())

    def __str__(self) -> str:
        if self.check in (UNMATCHED, MISPLACED):
            return f"any command with {self.check}"
        return f"`{self.pattern}` with {self.check}" if self.check else f"`{self.pattern}`"


class Pattern:
    """An MCP tool, or a program with conditions on the words and the directory of one simple command.

    No method looks at `branches`: whoever knows the current branch compares it with them.
    """

    def __init__(self, text: str) -> None:
        first, *rest = text.split()
        self.programs = [_without_extension(name) for name in _alternatives(first)]
        self.names_tool = first.startswith(_TOOL)
        self.branches: list[str] = []  # empty for any branch
        self.wanted: list[list[str]] = []
        self.unwanted: list[str] = []
        self.places: list[tuple[bool, list[str]]] = []  # whether the command must be there, and the directories
        for word in rest:
            negated = word.startswith("!") and word != "!"
            body = word[1:] if negated else word
            if word.startswith(_BRANCH) and word != _BRANCH:
                self.branches += [name.removeprefix(_BRANCH) for name in _alternatives(word)]
            elif body.startswith("@") and body != "@":
                self.places.append((not negated, [_place(one) for one in _alternatives(body[1:])]))
            elif negated:
                self.unwanted += _alternatives(body)
            else:
                self.wanted.append(_alternatives(body))

    def stops_everything(self) -> bool:
        """Whether it is as good as `*`: neither its program, nor a word, nor a folder tells commands apart."""
        conditions = [self.programs, *self.wanted]
        return all(
            any(fnmatchcase(word, choice) for choice in choices) for choices in conditions for word in _UNRELATED
        ) and all(any(fnmatchcase(".", place) for place in places) for wanted, places in self.places if wanted)

    def matches_tool(self, name: str) -> bool:
        """Whether it names this MCP tool."""
        return self.names_tool and any(fnmatchcase(name, tool) for tool in self.programs)

    def matches(self, command: Command, directory: str | None, *, unquoted: bool = False) -> bool:
        """Whether `command` is one to stop. `directory` is from the repo's root, and None when it is not known."""
        for wanted, places in self.places:
            if directory is None or any(fnmatchcase(directory, place) for place in places) != wanted:
                return False
        return self.matches_words(command, unquoted=unquoted)

    def matches_words(self, command: Command, *, unquoted: bool = False) -> bool:
        """Like `matches`, wherever the command runs. With `unquoted`, it needs a glob, and no quoted word counts."""
        if self.names_tool or (unquoted and not any(map(is_glob, command.typed[:_MOST_WORDS]))):
            return False
        for name, start in _program_names(command):
            if any(fnmatchcase(name, program) for program in self.programs):
                program, words = programs.usual_name(_base_name(name)), command.typed[start + 1 :][:_MOST_WORDS]
                shown = [word for word in words if not unquoted or is_glob(word) or not set(word) & set("'\"\\")]
                arguments = _spellings(command, shown)
                fits = all(_any_fits(one, arguments, program) for one in self.wanted) and self._has_enough(
                    command, shown
                )
                if fits and self._is_meant(program, words):
                    variables = [f"{name}={value}" for name, value in command.assignments.items()]
                    return not _any_fits(self.unwanted, _spellings(command, variables + command.typed), program)
        return False

    def _has_enough(self, command: Command, words: list[str]) -> bool:
        """Whether a word that the pattern has several times, as in `test_* test_*`, fits as many of the command's."""
        return all(
            sum(_any_fits(one, _spellings(command, [word]), command.program) for word in words) >= times
            for one in self.wanted
            if (times := self.wanted.count(one)) > 1
        )

    def _is_meant(self, program: str, words: list[str]) -> bool:
        """False if the command only asks for help, or has another subcommand than the pattern names."""
        named = {word for choices in self.wanted for word in choices}
        options = words[: words.index("--")] if "--" in words else words
        short_help = program in programs.SUBCOMMANDS and options[-1:] == ["-h"] and words[0] not in ("run", "exec")
        if ("--help" in options or short_help) and named.isdisjoint(("--help", "-h")):
            return False
        while named.intersection(known := programs.SUBCOMMANDS.get(program, [])):
            subcommand, *words = programs.from_subcommand(words, known) or [""]
            if subcommand not in named:
                return False
            program += f" {subcommand}"
        return True

    def index_keys(self) -> list[tuple[str, str]]:
        """Each program that it is for, or ANY_PROGRAM, with a text that every command that it matches holds.

        An MCP tool's name is both its program and its command.
        """
        pieces = [piece for choices in self.wanted if len(choices) == 1 for piece in _literal_pieces(choices[0])]
        needle = max(pieces, key=len, default="")
        keys = []
        for program in self.programs:
            name = program.removeprefix("*/")
            if _has_wildcard(name):
                keys.append((ANY_PROGRAM, max([needle, *_literal_pieces(name)], key=len)))
            else:
                keys.append((_base_name(name), needle))
        return list(dict.fromkeys(keys))


def checked(texts: list[str]) -> list[str]:
    """The patterns as they are stored, or an error that says what is wrong with one."""
    found = list(dict.fromkeys(" ".join(text.split()) for text in texts if text.strip()))
    for text in found:
        if len(text) > LONGEST:
            raise InvalidInput(f"a pattern has {len(text):,} characters and the limit is {LONGEST}; use a wildcard")
        if text.startswith(("!", "@", _BRANCH)):
            raise InvalidInput(f"the pattern {text!r} must start with a program, or * for any; code takes --avoid-text")
        if f" !{_BRANCH}" in text:
            raise InvalidInput(f"the pattern {text!r} has !on:; name the branches where it holds, as on:main|master")
        if (tool := Pattern(text)).names_tool and (
            tool.wanted or tool.unwanted or tool.places or not all(name.startswith(_TOOL) for name in tool.programs)
        ):
            raise InvalidInput(
                f"the pattern {text!r} can hold only whole names of tools, as mcp__a__b|mcp__c__*, and on:"
            )
        if tool.stops_everything():
            raise InvalidInput(f"the pattern {text!r} would stop every command; name a program, or a word it must have")
        if operators := {"&&", "||", "|", ";"}.intersection(text.split()):
            raise InvalidInput(
                f"the pattern {text!r} has {min(operators)!r}, but is tried on each command of a line by itself; "
                "name the one at fault, and write a choice as a|b, without spaces"
            )
    return found


def literal(word: str) -> str:
    """A pattern word that matches only `word`, with any character in place of a space."""
    escaped = re.sub(r"[*?\[|]|^@|^o(?=n:)", r"[\g<0>]", word)
    return re.sub(r"\s|^!", "?", escaped)


def programs_in(command: Command) -> set[str]:
    """The programs under which `Pattern.index_keys` files the patterns that may match `command`."""
    return {ANY_PROGRAM, *(_base_name(name) for name, _ in _program_names(command))}


def _program_names(command: Command) -> list[tuple[str, int]]:
    """What a pattern's first word may match, each with its place: variables, wrappers, and the program as typed.

    A program behind a runner, as in `uv run pytest`, is named as if the runner were its folder.
    """
    found, folder = [], ""
    launchers = iter(name for name in command.launchers if not name.endswith(" -c"))
    for start in command.starts[:_MOST_WORDS]:
        word = command.typed[start]
        found.append((folder + _without_extension(word), start))
        if not word.partition("=")[0].isidentifier() or "=" not in word:
            launcher = next(launchers, "")
            folder = folder if launcher in programs.WRAPPERS else "run/"
    return found


def _spellings(command: Command, words: list[str]) -> list[str]:
    """The words and redirections, then `a` for `"a"` and `./a/`, `-r` and `-f` for `-rf`, and `--x` for `--x=1`."""
    words = words[:_MOST_WORDS] + command.redirections[:_MOST_WORDS]
    words += [word[1:-1] for word in words if word[0] in "'\"" and re.fullmatch(_NEEDLESSLY_QUOTED, word)]
    paths = [word.removeprefix("./").removesuffix("/") for word in words if "/" in word and word.strip("./")]
    options = [word for word in words if word.startswith("-") and len(word) > 2]
    return words + paths + [name for option in options for name in programs.options_in(option, command.program)]


def _any_fits(choices: list[str], words: list[str], program: str) -> bool:
    for choice in choices:
        if choice in words or (_has_wildcard(choice) and any(fnmatchcase(word, choice) for word in words)):
            return True
        if choice[0] == "-" and choice[1:].isalpha() and set(programs.options_in(choice, program)) <= set(words):
            return True
    return False


def _alternatives(word: str) -> list[str]:
    return re.findall(r"(?:\[[^\]]+\]|[^|])+", word) or [word] if "|" in word else [word]


def _has_wildcard(word: str) -> bool:
    return "*" in word or "?" in word or "[" in word


def _literal_pieces(word: str) -> list[str]:
    """The runs of text that a matching word holds. A short option may stand among others, so it gives none."""
    if word.startswith("-") and not word.startswith("--"):
        return []
    return word.partition("[")[0].replace("?", "*").split("*")


def _without_extension(program: str) -> str:
    return program[:-4] if program.lower().endswith(_EXTENSIONS) else program


def _base_name(program: str) -> str:
    return program.rpartition("/")[2]


def _place(directory: str) -> str:
    return directory.removeprefix("@").replace("\\", "/").removeprefix("./").strip("/") or "."

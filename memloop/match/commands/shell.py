"""Commands as things to compare: what a line runs, and which commands a piece of prose names."""

from __future__ import annotations

import re
from functools import lru_cache

from memloop.match.commands import programs
from memloop.match.commands.shell_words import split
from memloop.match.words.tokens import names

_MAX_DEPTH = 4
_MAX_VARIABLES = 64  # each later command gets a copy: unbounded, that would take quadratic time
_MAX_PROSE = 4000
_LEAD_INS = names("run running ran rerun re-run use using try via prefer call with then not of never")
_VERBS = names("add pass set drop remove omit append include specify supply give put keep avoid")
# Where a command ends that prose quotes without backticks.
_PROSE = names(
    "a an the this that it its is are was were be has have does did and or but not no so then first instead "
    "before after when while if unless because since to in into on at of for from with without as by via "
    "which rather only again here there once always never sure fails failed failing fail needs need requires "
    "must should can cannot will works hangs breaks errors crashes returns exits throws gives says takes "
    "uses runs reports shows keeps against until except over under every times"
)

_LAUNCHING = {launcher.split()[0] for launcher in programs.LAUNCHERS}


class Command:
    """One program with its arguments, apart from what only launches it."""

    def __init__(self, words: list[str], launchers: list[str], assignments: dict[str, str]) -> None:
        self.words = words  # from the program on, without quotes
        self.launchers = launchers  # "sudo", "uv run", "python3 -m"
        self.assignments = assignments  # `A=1 make` and `make A=1` alike
        self.name = _name(words[0])  # "python3" for /usr/bin/python3
        self.program = _program(self.name)  # "python"
        self.subcommand = ""  # "push", "run build", or the script that an interpreter runs
        self.flags: list[str] = []  # "--force", "--depth=1", "-rf"
        self.arguments: list[str] = []  # all other words
        self.directory = ""  # where a `cd` earlier in the line led
        self.stdin = ""
        self.then = ""  # the operator after it
        self.nested = False  # inside `$(…)`
        self.writes = False  # whether its output goes to a file
        self._sort(words[1:])

    def _sort(self, words: list[str]) -> None:
        wanted, previous = self.program in programs.WITH_SUBCOMMANDS, ""
        for word in words:
            if word.startswith("-") and word.strip("-"):
                self.flags.append(word)
            elif _is_assignment(word) and not previous.startswith("--"):
                self.assignments.update([_assignment(word)])
            elif wanted and not _is_value(word, previous, self.program):
                word = _name(word) if self.program in programs.INTERPRETERS else word
                wanted = not self.subcommand and word in programs.GROUPS
                self.subcommand = f"{self.subcommand} {word}".strip()
            else:
                self.arguments.append(word)
            previous = word
        if self.program in ("pnpm", "yarn", "bun"):
            self.subcommand = self.subcommand.removeprefix("run ")
        self.subcommand = programs.SAME_SUBCOMMAND.get(f"{self.program} {self.subcommand}", self.subcommand)

    @property
    def evident(self) -> bool:
        """Whether this is surely a command, and not some words of prose."""
        marked = self.launchers or self.assignments or self.flags
        script = self.words[0].startswith(("./", ".\\")) or self.words[0].endswith((".sh", ".ps1"))
        return bool(marked) or script or self.program in programs.KNOWN

    def readings(self) -> list[Command]:
        """Itself; and `python -m pytest` is a run of `python` too, which may be what is missing."""
        if not self.launchers or not self.launchers[-1].endswith(" -m"):
            return [self]
        return [self, Command([*self.launchers[-1].split(), *self.words], self.launchers[:-1], {})]

    def __str__(self) -> str:
        before = [f"{name}={value}" for name, value in self.assignments.items()]
        words = [word for word in before if word not in self.words] + self.launchers + self.words
        return " ".join(word or "''" for word in words)

    def __repr__(self) -> str:
        return f"<Command {self}>"


def parse(line: str, depth: int = 0) -> list[Command]:
    """The commands that `line` runs, those inside `bash -c` and `$(…)` included, `cd` left out."""
    found: list[Command] = []
    directory = ""
    exported: dict[str, str] = {}
    for simple in split(line):
        command = _unwrap(simple.words, exported)
        if command is None:
            continue
        if command.program in programs.CHANGE_DIRECTORY:
            directory = "".join(command.arguments[-1:])
            continue
        command.stdin, command.then = simple.stdin, simple.then
        command.nested, command.writes = simple.nested, simple.writes
        script = _script(command) if depth < _MAX_DEPTH else ""
        for inner in parse(script, depth + 1) if script else [command]:
            inner.directory = inner.directory or directory
            if inner is not command:
                inner.launchers = [*command.launchers[:8], f"{command.name} -c", *inner.launchers]
                if len(command.assignments) <= _MAX_VARIABLES:
                    inner.assignments = command.assignments | inner.assignments
            found.append(inner)
    return found


def main_commands(commands: list[Command]) -> list[Command]:
    """The commands that a line is about: without its filters, its `echo`s and what is inside `$(…)`."""
    outer = [command for command in commands if not command.nested]
    main = [
        command
        for before, command in zip([None, *outer], outer, strict=False)
        if command.program not in programs.ASIDES
        and not (before and before.then in ("|", "|&") and command.program in programs.FILTERS)
    ]
    return main or outer


def hides_exit_codes(commands: list[Command]) -> bool:
    """Whether a line can exit 0 though a part of it failed, as `make | tail` and `make; echo done` can."""
    return any(command.then != "&&" for command in commands[:-1] if not command.nested)


def _unwrap(words: list[str], exported: dict[str, str]) -> Command | None:
    """The command behind the variables and launchers. What only sets variables adds them to `exported`."""
    launchers: list[str] = []
    assignments: dict[str, str] = {}
    if words[0].lower().startswith("$env:"):
        words = ["".join(words)[5:]]
    at = 0
    while at < len(words):
        if _is_assignment(words[at]):
            assignments.update([_assignment(words[at])])
        elif words[at] not in programs.KEYWORDS:
            launcher, after = _launcher(words, at)
            if after >= len(words) or not launcher:
                command = Command(words[at:], launchers, exported | assignments)
                if command.program == "export":
                    _export(command.assignments, exported)
                return command
            launchers.append(launcher)
            at = after - 1
        at += 1
    _export(assignments, exported)
    return None


def _export(assignments: dict[str, str], exported: dict[str, str]) -> None:
    if len(exported) + len(assignments) <= _MAX_VARIABLES:
        exported.update(assignments)


def _launcher(words: list[str], at: int) -> tuple[str, int]:
    """The launcher that starts at `words[at]`, if any, and where the command that it launches starts."""
    name = _name(words[at])
    if name in ("sh", "bash", "zsh") and "".join(words[at + 1 : at + 2]).endswith(".sh"):
        return name, at + 1
    if _program(name) == "python":
        for end, word in enumerate(words[at + 1 : at + 6], at + 1):
            if word == "-m":
                return f"{words[at]} -m", end + 1
            if not word.startswith("-") and words[end - 1] not in ("-W", "-X"):
                break
    for length in (3, 2, 1) if name in _LAUNCHING else ():
        launcher = " ".join([name, *words[at + 1 : at + length]])
        if launcher in programs.LAUNCHERS and words[at : at + 2] != ["command", "-v"]:
            end, with_value = at + length, programs.LAUNCHERS[launcher].split()
            while end < len(words) and words[end].startswith("-"):
                end += 2 if words[end] in with_value else 1
            return launcher, end + (launcher == "timeout")
    return "", at


def _script(command: Command) -> str:
    """The command line that a shell is told to run."""
    words = command.words
    if command.program == "eval":
        return " ".join(words[1:])
    if command.program not in programs.SHELLS:
        return ""
    for at, word in enumerate(words[1:-1], 1):
        short = word.startswith("-") and word[1:].isalpha() and len(word) <= 5 and word.endswith("c")
        if short or word.lower() in ("-command", "--command", "/c"):
            whole = command.program in ("pwsh", "powershell", "cmd")
            return " ".join(words[at + 1 :]) if whole else words[at + 1]
    return "" if command.subcommand else command.stdin


def _name(word: str) -> str:
    name = word.replace("\\", "/").rpartition("/")[2].lower()
    return name[:-4] if name.endswith((".exe", ".cmd", ".bat")) else name or word


def _program(name: str) -> str:
    bare = name.rstrip("0123456789.")
    return bare if bare in ("python", "pip") else programs.SAME_PROGRAM.get(name, name)


def _is_assignment(word: str) -> bool:
    name, equals, _ = word.partition("=")
    return bool(equals) and name.isidentifier() and name.isascii() and not word.startswith(f"{name}==")


def _assignment(word: str) -> tuple[str, str]:
    name, _, value = word.partition("=")
    return name, value


def _is_value(word: str, previous: str, program: str) -> bool:
    if previous == "-e" and program in programs.INTERPRETERS:
        return True
    if program == "make" and previous in ("-j", "-n"):
        return word.isdigit()
    return previous in programs.OPTIONS_WITH_VALUE


def commands_in(text: str) -> list[Command]:
    """The commands that a piece of an entry names: in backticks, as the whole text, or after "run"."""
    return [command for _, _, line in mentions(text) for command in _parsed(line)]


# A mention is parsed to see if it is a command, and again to be read. Callers only read the result.
_parsed = lru_cache(maxsize=4096)(parse)


def mentions(text: str) -> list[tuple[int, int, str]]:
    """Start, end and text of each stretch of `text` that may be a command line, in order."""
    text = text[:_MAX_PROSE]
    if "`" not in text:
        return _unquoted(text, 0)
    found, end = [], 0
    for quoted in re.finditer(r"```(?:[\w-]*\n)?([^`]+)```|`([^`]+)`", text):
        found += _unquoted(text[end : quoted.start()], end, whole=False)
        found.append((quoted.start(), quoted.end(), (quoted[1] or quoted[2]).strip()))
        end = quoted.end()
    return found + _unquoted(text[end:], end, whole=False)


def _unquoted(text: str, offset: int, whole: bool = True) -> list[tuple[int, int, str]]:
    if not text.strip():
        return []
    words = list(re.finditer(r"""(?:[!#-&(-~]++|"[^"]{0,300}"|(?<!\w)'[^']{0,300}'|["'])+|[^\s!-~]+""", text))
    found, done, before = [], 0, ":"
    for at, word in enumerate(words):
        opens = before in _LEAD_INS or before[-1] in ":;,." or not before.isascii()
        if at >= done and (opens or word[0] in programs.UNMISTAKABLE) and (end := _command_end(words, at)) > at:
            line = text[word.start() : words[end - 1].end()].rstrip(",;:")
            line = line[:-1] if line.endswith(".") and line[-2:-1].isalnum() else line
            all_of_it = whole and at == 0 and end == len(words) and not line[:1].isupper()
            if line and _is_command(line, lenient=all_of_it or before == "run"):
                found.append((offset + word.start(), offset + word.start() + len(line), line))
                done = end
        before = word[0].lower()
    return found


def _command_end(words: list[re.Match[str]], start: int) -> int:
    if words[start][0].lower() in _LEAD_INS:
        return start
    for at in range(start, min(len(words), start + 40)):
        word = words[at][0]
        if word.lower().rstrip(",;:.") in _PROSE or word[0] in "(#" or not word[0].isascii() or word == "->":
            return at
        if word[-1] in ",;:" or (word[-1] == "." and word[-2:-1].isalnum()):
            return at + 1
    return min(len(words), start + 40)


def _is_command(line: str, lenient: bool) -> bool:
    word = line.partition(" ")[0]
    if word in programs.UNMISTAKABLE:
        return True
    if word.istitle() and word.isalpha():
        return False  # "Pass --force" and "Make it so" are sentences; `Get-Item -Force` is a command
    for first in _parsed(line)[:1]:
        if word in programs.ENGLISH and not (first.flags or first.assignments or "." in line or "/" in line):
            # "make clean" is a command wherever it stands; "next time" and "kill old servers" are not.
            return (lenient and len(first.words) <= 2) or (word in ("make", "go") and len(first.words) > 1)
        return first.name[:1].isalnum() and first.name not in _VERBS and (lenient or first.evident)
    return False

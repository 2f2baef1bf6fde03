"""What a command line runs: each program, with its arguments, its launchers and its directory."""

from __future__ import annotations

from memloop.match.commands import programs
from memloop.match.commands.shell_words import Simple, split

_MAX_DEPTH = 4
_LONGEST_DIRECTORY = 1000
_MAX_VARIABLES = 64  # each later command gets a copy: unbounded, that would take quadratic time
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
        self.typed: list[str] = []  # every word with its quotes, from the first variable on
        self.starts: list[int] = []  # where in `typed` each variable and each launcher starts, then the program
        self.redirections: list[str] = []
        self.directory = ""  # where each `cd` earlier in the line led
        self.only_prepares = False  # `cd`, `A=1`, or the `bash -c` around other commands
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

    def __str__(self) -> str:
        return " ".join(self.typed)

    def __repr__(self) -> str:
        return f"<Command {self}>"


def parse(line: str) -> list[Command]:
    """The commands that do the work of `line`, those inside `bash -c` and `$(…)` included."""
    return [command for command in parse_all(line) if not command.only_prepares]


def is_plain_prose(line: str) -> bool:
    """Whether a line is bare words that name no program. It then holds no `evident` command, and needs no parsing."""
    if not line.replace(" ", "").replace("_", "").isalnum():
        return False
    return not any(word in _LAUNCHING or _program(word) in programs.KNOWN for word in line.lower().split())


def parse_all(line: str, directory: str = "", depth: int = 0) -> list[Command]:
    """Like `parse`, with the commands that only prepare the others."""
    found: list[Command] = []
    exported: dict[str, str] = {}
    outside: list[str] = []  # the directory to go back to at the end of each open subshell
    for simple in split(line):
        if command := _command(simple, exported):
            command.directory = directory
            found.append(command)
            if command.program in programs.CHANGE_DIRECTORY:
                command.only_prepares = True
                directory = directory if simple.nested else _moved(directory, command)
            elif depth < _MAX_DEPTH and (script := _script(command)):
                command.only_prepares = True
                found += [_inside(command, inner) for inner in parse_all(script, directory, depth + 1)]
        if simple.then == "(":
            outside.append(directory)
        elif simple.then == ")" and outside:
            directory = outside.pop()
    return found


def _moved(directory: str, cd: Command) -> str:
    """Where `cd` leads from `directory`. A place that only the shell knows starts with `$`."""
    target = cd.arguments[-1].replace("\\", "/") if cd.arguments else "~"
    if "$" in target or target == "-" or len(directory) > _LONGEST_DIRECTORY:
        return "$"
    absolute = target.startswith(("/", "~")) or target[1:2] == ":"
    return target if absolute or not directory else f"{directory}/{target}"


def _inside(shell: Command, inner: Command) -> Command:
    """`inner`, with the launchers and variables of the shell that runs it."""
    inner.launchers = [*shell.launchers[:8], f"{shell.name} -c", *inner.launchers]
    if len(shell.assignments) <= _MAX_VARIABLES:
        inner.assignments = shell.assignments | inner.assignments
    return inner


def main_commands(commands: list[Command]) -> list[Command]:
    """The commands that a line is about: without its filters, its `echo`s and what is inside `$(…)`."""
    outer = [command for command in commands if not command.nested]
    main = [
        command
        for before, command in zip([None, *outer], outer, strict=False)
        if command.program not in programs.ASIDES
        and not command.only_prepares
        and not (before and before.then in ("|", "|&") and command.program in programs.FILTERS)
    ]
    return main or outer


def hides_exit_codes(commands: list[Command]) -> bool:
    """Whether a line can exit 0 though a part of it failed, as `make | tail` and `make; echo done` can."""
    return any(command.then != "&&" for command in commands[:-1] if not (command.nested or command.only_prepares))


def _command(simple: Simple, exported: dict[str, str]) -> Command | None:
    """The command behind the variables and launchers. What sets variables for later ones adds them to `exported`."""
    skipped = next((at for at, word in enumerate(simple.words) if word not in programs.KEYWORDS), len(simple.words))
    words, typed = simple.words[skipped:], simple.typed[skipped:]
    if not words:
        return None
    if words[0].lower().startswith("$env:"):
        words = typed = ["".join(words)[5:]]
    launchers: list[str] = []
    assignments: dict[str, str] = {}
    starts = [0]
    while True:
        at = starts[-1]
        launcher, after = ("", at + 1) if _is_assignment(words[at]) else _launcher(words, at)
        if _is_assignment(words[at]):
            assignments.update([_assignment(words[at])])
        if not at < after < len(words):
            break
        if launcher:
            launchers.append(launcher)
        starts.append(after)
    command = Command(words[at:], launchers, exported | assignments)
    command.typed, command.starts, command.redirections = typed, starts, simple.redirections
    command.stdin, command.then, command.nested, command.writes = (
        simple.stdin,
        simple.then,
        simple.nested,
        simple.writes,
    )
    command.only_prepares = _is_assignment(words[at])
    if command.only_prepares or command.program == "export":
        _export(command.assignments, exported)
    elif command.program == "source" or command.arguments[:1] == ["activate"]:
        _export({"PATH": "$PATH"}, exported)  # which is what such a script is nearly always for
    return command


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
            if launcher in programs.UP_TO_DASHES and "--" in words[at:]:
                return launcher, words.index("--", at) + 1
            return launcher, end + 1 if launcher in programs.WITH_OPERAND else end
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

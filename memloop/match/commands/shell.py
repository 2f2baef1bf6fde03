"""What a command line runs: each program, with its arguments, its launchers and its directory, and what it changes.

It reads POSIX shell, and as much of PowerShell as looks alike, in one pass and without running anything.
An open quote just ends with the line.
"""

from __future__ import annotations

import re
from itertools import pairwise

from memloop.match.commands import programs
from memloop.text import names

_PIECE = r"""[^\s'"\\`$;|&()<>]+|\\\r?\n|`\r?\n|\\.|\$\(|&&|\|[|&]?|&>>?|<<[<-]?|[<>]+&?|[ \t]+|."""
_ESCAPED = frozenset(" '\"\\`$;|&()<>#*?!")
_LONGEST_TYPED = 2000  # characters kept of a word as typed, which holds all that is nested in it
_SEPARATORS = frozenset((";", "&", "&&", "||", "|", "|&", "\n", "(", ")"))
_QUOTED = r""""(?:\\.|[^"\\])*"?|'[^']*'?|\\."""
_BRACKETED = r"""[^\s'"`$;&()<>]{1,100}\)(/?)"""  # the rest of `(auth)/`
_MAX_DEPTH = 4
_LONGEST_DIRECTORY = 1000
_MAX_VARIABLES = 64  # each later command gets a copy: unbounded, that would take quadratic time
_LAUNCHING = {launcher.split()[0] for launcher in programs.LAUNCHERS}

# Options that change what is printed, how fast, or which tests run: never why a command fails.
_INCIDENTAL = names(
    "-q -v -s -j -k -x --quiet --silent --verbose --color --no-color --jobs --tb --lf --last-failed "
    "--maxfail --deselect --grep --reporter --no-header --nocapture --durations -run --testNamePattern"
)
_SETUP = names("install ci sync add generate migrate fetch init update login build")
_LOOKS = names("status diff log show list ls ls-files check-ignore rev-parse blame grep view ps")
_PRINTERS = names("cat sed head tail nl bat less get-content")
_ACTS = names("rm mv cp ln mkdir chmod chown touch kill export sleep tar unzip curl wget rsync scp ssh")
_OVERRIDES = ("--force", "--allow-", "--no-verify", "--insecure", "--break-", "--no-gpg", "SKIP", "HUSKY", "LEFTHOOK")


class Command:
    """One program with its arguments, apart from what only launches it."""

    def __init__(self, simple: Simple, starts: list[int], launchers: list[str], assignments: dict[str, str]) -> None:
        self.words = words = simple.words[starts[-1] :]  # from the program on, without quotes
        self.launchers = launchers  # "sudo", "uv run", "python3 -m"
        self.assignments = assignments  # `A=1 make` and `make A=1` alike
        self.name = _name(words[0])  # "python3" for /usr/bin/python3
        self.program = programs.usual_name(self.name)  # "python"
        self.subcommand = ""  # "push", "run build", or the script that an interpreter runs
        self.flags: list[str] = []  # "--force", "--depth=1", "-rf"
        self.arguments: list[str] = []  # all other words
        self.typed = simple.typed  # every word with its quotes, from the first variable on
        self.starts = starts  # where in `typed` each variable and each launcher starts, then the program
        self.redirections, self.stdin, self.writes = simple.redirections, simple.stdin, simple.writes
        self.then, self.nested, self.hides_errors = simple.then, simple.nested, simple.hides_errors
        self.directory = ""  # where each `cd` earlier in the line led
        self.only_prepares = _is_assignment(words[0])  # `A=1`, `cd`, or the `bash -c` around other commands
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

    def runs_in(self) -> str:
        """Its `directory`, or where an option such as `git -C` or `npm --prefix` takes it from there."""
        directory = self.directory
        for word, following in pairwise([*self.words[1:], ""]):
            name, equals, value = word.partition("=")
            if f"{self.program}:{name}" in programs.MOVING:
                directory = _moved(directory, value if equals else following)
            elif word == "--" or (self.program not in ("make", "npm") and word in self.subcommand.split()):
                break  # The rest is the subcommand's, as in `git commit -C HEAD`.
        return directory

    def __str__(self) -> str:
        return " ".join(self.typed)


def parse(line: str) -> list[Command]:
    """The commands that do the work of `line`, those inside `bash -c` and `$(…)` included."""
    return [command for command in parse_all(line) if not command.only_prepares]


def is_glob(typed: str) -> bool:
    """Whether a word has a wildcard or brackets outside its quotes, so that the shell will try to expand it."""
    return bool(re.search(r"[*?]|\[.+\]|(?<!\$)\(.+\)", re.sub(_QUOTED, "", typed)))


def parse_all(line: str, directory: str = "", depth: int = 0) -> list[Command]:
    """Like `parse`, with the commands that only prepare the others."""
    found: list[Command] = []
    exported: dict[str, str] = {}
    outside: list[str] = []  # the directory to go back to at the end of each open subshell
    for simple in _Reader(line).read():
        if command := _command(simple, exported):
            command.directory = directory
            found.append(command)
            if command.program in programs.CHANGE_DIRECTORY:
                command.only_prepares = True
                directory = directory if simple.nested else _moved(directory, "".join(command.arguments[-1:]) or "~")
            elif depth < _MAX_DEPTH and (script := _script(command)):
                command.only_prepares = True
                found += [_inside(command, inner) for inner in parse_all(script, directory, depth + 1)]
        if simple.then == "(":
            outside.append(directory)
        elif simple.then == ")" and outside:
            directory = outside.pop()
    return found


def _moved(directory: str, target: str) -> str:
    """Where `cd target` leads from `directory`. A place that only the shell knows starts with `$`."""
    target = target.replace("\\", "/")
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
    del simple.words[:skipped], simple.typed[:skipped]
    if not (words := simple.words):
        return None
    if words[0].lower().startswith("$env:"):
        words = simple.words = simple.typed = ["".join(words)[5:]]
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
    command = Command(simple, starts, launchers, exported | assignments)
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
    if programs.usual_name(name) == "python":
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


class Simple:
    """One simple command: its words without quotes or redirections, and the text that it is fed."""

    def __init__(self) -> None:
        self.words: list[str] = []
        self.typed: list[str] = []  # the same words with their quotes
        self.hides_errors = False
        self.redirections: list[str] = []  # as typed: ">out", "<<'EOF'"
        self.stdin = ""  # a here-document or here-string
        self.then = ""  # the operator after it
        self.nested = False  # inside `$(…)`
        self.writes = False  # whether its output goes to a file


class _Level:
    """What is being read at one depth of command substitution."""

    def __init__(self, closer: str) -> None:
        self.closer = closer
        self.simple = Simple()
        self.word: list[str] = []
        self.word_start = 0
        self.quoted = False
        self.redirection = ""


class _Reader:
    """Cuts a line into simple commands, in the order in which they would start. One before a `(` has no words."""

    def __init__(self, line: str) -> None:
        self.line = line
        self.piece_start = self.at = 0  # the two ends of the piece that is being read
        self.levels = [_Level("")]
        self.found: list[Simple] = []
        self.documents: list[tuple[str, Simple]] = []

    def read(self) -> list[Simple]:
        pieces = re.compile(_PIECE, re.DOTALL)
        while match := pieces.match(self.line, self.at):
            self.piece_start, self.at = match.span()
            level = self.levels[-1]
            if not level.word:
                level.word_start = self.piece_start
            self._take(match[0], level)
        self.piece_start = len(self.line)
        for level in reversed(self.levels):
            self._end_command(level, "")
        return self.found

    def _take(self, piece: str, level: _Level) -> None:
        if piece[0] in "\\`" and piece.endswith("\n"):
            return
        if piece == level.closer and not level.quoted:
            self._end_command(level, "")
            self.levels.pop()
        elif piece in ("$(", "`"):
            level.word.append("$()")
            self.levels.append(_Level(")" if piece == "$(" else "`"))
        elif piece == '"':
            level.quoted = not level.quoted
            level.word.append("")
        elif piece[0] == "\\":
            # Before a letter it stays, since it is more often a Windows path than an escape.
            level.word.append(piece[1:] if piece[1:] in _ESCAPED else piece)
        elif level.quoted:
            level.word.append(piece)
        else:
            self._take_unquoted(piece, level)

    def _take_unquoted(self, piece: str, level: _Level) -> None:
        if piece == "'":
            level.word.append(self._until("'"))
            self.at += 1
        elif piece[0] == "#" and not level.word:
            self._until("\n")
        elif piece == "(" and self._is_in_path(level):
            level.word.append(f"({self._until(')')})")
            self.at += 1
        elif piece in _SEPARATORS:
            self._end_command(level, piece)
            if piece == "\n":
                self._read_documents()
        elif piece[0] in "<>&":
            if "".join(level.word).isdigit():
                level.simple.hides_errors |= self.line.startswith(("2>/dev/null", "2> /dev/null"), self.piece_start - 1)
                level.word.clear()
            self._end_word(level)
            level.redirection = piece
        elif piece.isspace():
            self._end_word(level)
        else:
            level.word.append(piece)

    def _is_in_path(self, level: _Level) -> bool:
        """Whether the `(` just read is part of a word, as in `app/(auth)/page.tsx`, and opens no subshell or list."""
        rest = re.compile(_BRACKETED).match(self.line, self.at)
        return bool(rest and (rest[1] or "/" in "".join(level.word[-1:])))

    def _until(self, character: str) -> str:
        start, end = self.at, self.line.find(character, self.at)
        self.at = len(self.line) if end < 0 else end
        return self.line[start : self.at]

    def _end_word(self, level: _Level) -> None:
        if not level.word:
            return
        word, simple = "".join(level.word), level.simple
        typed = self.line[level.word_start : min(self.piece_start, level.word_start + _LONGEST_TYPED)]
        if level.redirection:
            simple.redirections.append(level.redirection + typed)
        else:
            simple.words.append(word)
            simple.typed.append(typed)
        if level.redirection == "<<<":
            simple.stdin = word
        elif level.redirection.startswith("<<"):
            self.documents.append((word, simple))
        elif level.redirection.endswith(">") and word not in ("/dev/null", "$null"):
            simple.writes = True
        level.word, level.redirection = [], ""

    def _end_command(self, level: _Level, operator: str) -> None:
        self._end_word(level)
        level.simple.then, level.simple.nested = operator, bool(level.closer)
        self.found.append(level.simple)
        level.simple, level.redirection = Simple(), ""

    def _read_documents(self) -> None:
        for marker, simple in self.documents:
            lines = []
            while self.at < len(self.line):
                line = self._until("\n")
                self.at += 1
                if line.strip() == marker:
                    break
                lines.append(line)
            simple.stdin = "\n".join(lines)
        self.documents.clear()


def job(command: Command) -> str:
    """The subcommand; of a program that we do not know, a first plain word is taken for one."""
    if command.program in programs.KNOWN or "." in command.words[0] or "/" in command.words[0]:
        return command.subcommand
    return next((word for word in command.words[1:2] if word[:1].isalpha() and not is_path(word)), "")


def same_job(one: Command, other: Command) -> bool:
    """Whether two commands run one program for one purpose. For an interpreter, any script will do."""
    return one.program == other.program and (job(one) == job(other) or one.program in programs.INTERPRETERS)


def option_names(command: Command) -> list[str]:
    """The options that matter, without their values, `-rf` being `-r` and `-f`."""
    found = [name for flag in command.flags for name in programs.options_in(flag, command.program)]
    incidental = ("-q", "-v", "-s") if command.program in programs.EVERYDAY else _INCIDENTAL
    return [name for name in dict.fromkeys(found) if name not in incidental]


def operands(command: Command) -> list[str]:
    """The arguments that are not its job."""
    return [word for word in command.arguments if not word or word != job(command)]


def launch(command: Command) -> list[str]:
    """How the program is found: `["sudo", "python3"]`, `["uv run", "pip"]`, `[".venv/bin/pip"]`."""
    launchers = [name for name in command.launchers if name == "sudo" or name not in programs.WRAPPERS]
    return [*(name for name in launchers if not name.endswith(" -c")), command.words[0]]


def is_path(word: str) -> bool:
    return word in (".", "..") or "/" in word or "\\" in word or (word.rpartition(".")[2].isalpha() and "." in word)


def skips_a_check(settings: list[str], command: Command) -> bool:
    """Whether one of these options or variables overrides a safety check."""
    short = ("-f", "-D", "-n") if command.program in ("git", "rm", "cp", "mv", "ln", "gzip") else ()
    return any(name in short or name.startswith(_OVERRIDES) for name in settings)


def edits(command: Command) -> bool:
    """Whether this is how agents change a file from the shell."""
    if command.program in ("sed", "perl"):
        return any(flag.startswith(("-i", "-pi", "--in-place")) for flag in command.flags)
    if command.program in ("cat", "echo", "printf", "tee"):
        return command.writes or (command.program == "tee" and bool(command.stdin))
    if {"--fix", "--write"} & set(command.flags) or command.subcommand in ("fmt", "format"):
        return True
    if command.program == "git":
        return command.subcommand.partition(" ")[0] in ("apply", "checkout", "restore", "stash", "revert")
    return command.program in ("patch", "apply_patch", "set-content") or bool(command.stdin)


def only_looks(command: Command) -> bool:
    """Whether it leaves everything as it was, and so can have fixed nothing."""
    if command.only_prepares:
        return True
    if command.subcommand:
        return command.program not in programs.INTERPRETERS and command.subcommand.rpartition(" ")[2] in _LOOKS
    looks = command.program in programs.EVERYDAY or command.program in ("pwd", "true", "nl")
    return looks and command.program not in _ACTS and not edits(command)


def files_read(command: Command) -> list[str]:
    """The files that a command prints, which is how an agent without a read tool reads them."""
    if command.program not in _PRINTERS or command.writes:
        return []
    given = command.arguments[1:] if command.program == "sed" else command.arguments
    return [f"{command.directory or '.'}/{word}" if word[0] not in "/~" else word for word in given if is_path(word)]


def sets_up(command: Command) -> bool:
    """Whether it prepares the ground for other commands, as `npm ci` and `chmod +x` do."""
    return command.subcommand.rpartition(" ")[2] in _SETUP or command.program in ("chmod", "source", "mkdir")


class Difference:
    """What a command gained and lost on its way to another of the same program."""

    def __init__(self, old: Command, new: Command) -> None:
        old_settings, new_settings = ([*option_names(one), *one.assignments] for one in (old, new))
        self.added = [name for name in new_settings if name not in old_settings]  # options and variables
        self.removed = [name for name in old_settings if name not in new_settings]
        self.relaunched = launch(new) != launch(old)
        self.directory = new.directory if new.directory != old.directory else ""

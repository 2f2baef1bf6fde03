"""How one command differs from another, and whether that difference is a lesson."""

from __future__ import annotations

from memloop.match.commands import programs
from memloop.match.commands.shell import Command, main_commands, parse
from memloop.match.words.tokens import names
from memloop.text import both_ends

# Options and launchers that change what is printed, how fast, or which tests run: never why a command fails.
_INCIDENTAL = names(
    "-q -v -s -j -k -x --quiet --silent --verbose --color --no-color --jobs --tb --lf --last-failed "
    "--maxfail --deselect --grep --reporter --no-header --nocapture --durations -run "
    "--testNamePattern"
)
_TRANSPARENT = names("time nice ionice nohup env command exec stdbuf cross-env watch")
_LONG_WITH_ONE_DASH = names("find go java javac terraform openssl ffmpeg xcodebuild gcc g++ cc clang")
_SETUP = names("install ci sync add generate migrate fetch init update login build")
_LOOKS = names("status diff log show list ls ls-files check-ignore rev-parse blame grep view ps")
_ACTS = names("rm mv cp ln mkdir chmod chown touch kill export sleep tar unzip curl wget rsync scp ssh")
_NO_SUCH_PROGRAM = ("command not found", ": not found", "not recognized as", "not installed", "not on path")


def flags(command: Command) -> set[str]:
    """The names of the options that matter, `-rf` being `-r` and `-f`."""
    found: set[str] = set()
    for flag in command.flags:
        found.update(flag_names(flag, command.program))
    if command.program == "git" and "-f" in found:
        found = found - {"-f"} | {"--force"}
    return found - (_INCIDENTAL if command.program not in programs.EVERYDAY else {"-q", "-v", "-s"})


def flag_names(flag: str, program: str) -> list[str]:
    name = flag.partition("=")[0]
    if name.startswith("--") or program in _LONG_WITH_ONE_DASH or (len(name) > 5 and name[1:].isalpha()):
        return [name]
    if name[1:].isalpha():
        return [f"-{letter}" for letter in name[1:]]
    return [name[:2] if name[2:].isdigit() else name]


def operands(command: Command) -> list[str]:
    """The arguments, and the values of options: `--depth=1` is `--depth 1`, and `-j2` is `-j 2`."""
    attached = [flag[2:] for flag in command.flags if flag[1:2].isalpha() and flag[2:].isdigit()]
    return command.arguments + attached + [flag.partition("=")[2] for flag in command.flags if "=" in flag]


def launch(command: Command) -> tuple[str, ...]:
    """How the program is started: `("sudo", "python3")`, `(".venv/bin/pip",)`."""
    launchers = [name for name in command.launchers if name not in _TRANSPARENT and not name.endswith(" -c")]
    return *launchers, command.words[0] if command.program in programs.KNOWN else command.name


def is_path(word: str) -> bool:
    return word in (".", "..") or "/" in word or "\\" in word or (word.rpartition(".")[2].isalpha() and "." in word)


def has_word(text: str, word: str) -> bool:
    """Whether `text` has `word` as a word of its own."""
    spaced = text.translate(dict.fromkeys(map(ord, "'\"`‘’“”()[]<>,;:="), " "))
    return any(word in (each, each.rstrip(".")) for each in spaced.split())


def lacks_program(error: str, command: Command) -> bool:
    """Whether `error` says that the program itself is not there."""
    error, first = error.lower(), launch(command)[0].partition(" ")[0].lower()
    return any(cue in error for cue in _NO_SUCH_PROGRAM) and (has_word(error, first) or len(error) < 25)


def are_rivals(one: Command, other: Command) -> bool:
    pair = {one.program, other.program}
    return len(pair) == 2 and any(pair <= set(rivals.split()) for rivals in programs.RIVALS)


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
    """Whether it leaves everything as it was, and so can have mended nothing."""
    if command.subcommand:
        return command.program not in programs.INTERPRETERS and command.subcommand.rpartition(" ")[2] in _LOOKS
    return (
        command.program in programs.EVERYDAY | {"pwd", "true"} and command.program not in _ACTS and not edits(command)
    )


def sets_up(command: Command) -> bool:
    """Whether it prepares the ground for other commands, as `npm ci` and `chmod +x` do."""
    return command.subcommand.rpartition(" ")[2] in _SETUP or command.program in ("chmod", "source", "mkdir")


class Difference:
    """What a command gained and lost on its way to another of the same program."""

    def __init__(self, old: Command, new: Command) -> None:
        old_settings, new_settings = flags(old) | set(old.assignments), flags(new) | set(new.assignments)
        self.added = new_settings - old_settings  # names of options and variables
        self.removed = old_settings - new_settings
        self.reassigned = {name for name, value in old.assignments.items() if new.assignments.get(name, value) != value}
        old_operands, new_operands = set(operands(old)), set(operands(new))
        self.added_operands = [word for word in operands(new) if word not in old_operands]
        self.removed_operands = [word for word in operands(old) if word not in new_operands]
        self.launch = launch(new)
        self.relaunched = self.launch != launch(old)
        self.directory = new.directory if new.directory != old.directory else ""

    @property
    def in_manner(self) -> bool:
        """Whether it changes how the job is done, and not just what it is done to."""
        return bool(self.added or self.removed or self.reassigned or self.relaunched)


def worth_keeping(failed: str, output: str, later: str, edited_between: bool) -> bool:
    """Whether the line `later`, which passed, shows how to avoid the `output` that `failed` ended in.

    A test that passes after an edit, a narrower run and a corrected path are ordinary work.
    """
    before, after = (main_commands(parse(line[:4000]))[-8:] for line in (failed, later))
    if not output.strip() or any(new.stdin or {"--help", "--version"} & set(new.flags) for new in after):
        return False
    edited = edited_between or any(map(edits, parse(later[:4000])[:-1]))
    error = both_ends(output, 6000)
    known = {(old.program, old.subcommand) for old in before}
    prepared = any(sets_up(new) and (new.program, new.subcommand) not in known for new in after[:-1])
    if prepared and not edited and before and str(before[-1]) == str(after[-1]):
        return True
    unchanged = set(map(_spelling, before)) & set(map(_spelling, after))
    return any(
        _mends(old, new, error, edited)
        for old in before
        for new in after
        if not {_spelling(old), _spelling(new)} & unchanged
    )


def _spelling(command: Command) -> tuple[str, str]:
    return command.directory, str(command)


def _mends(old: Command, new: Command, error: str, edited: bool) -> bool:
    if old.program != new.program:
        alike = old.words[1:] == new.words[-len(old.words) + 1 :]
        if lacks_program(error, old):
            return alike or are_rivals(old, new)
        same_job = old.subcommand == new.subcommand or (sets_up(old) and sets_up(new))
        return are_rivals(old, new) and (alike or same_job) and not edited
    if old.subcommand != new.subcommand:
        return _renames(old, new, error)
    change = Difference(old, new)
    if edits(new) and not edits(old):
        return False
    if any(has_word(error, name) for name in change.added | change.removed):
        return True
    if change.relaunched and lacks_program(error, old):
        return True
    # Another file for `cat`, or other code for `python -c`, is another job.
    inline = old.program in programs.INTERPRETERS and not old.subcommand
    if edited or (change.removed_operands and (inline or old.program in programs.EVERYDAY)):
        return False
    if change.in_manner or (change.directory and not change.removed_operands):
        return True
    swapped = change.removed_operands if change.added_operands else []
    return sets_up(old) and any(has_word(error, word) and not is_path(word) for word in swapped)


def _renames(old: Command, new: Command, error: str) -> bool:
    """Whether a subcommand that does not exist gave way to one with a like name, or to one on offer."""
    unknown = ("missing script", "no rule to make", "unknown command", "no such command", "is not a", "invalid")
    wrong, right = (command.subcommand.rpartition(" ")[2] for command in (old, new))
    if not (wrong and right and any(cue in error.lower() for cue in unknown)):
        return False
    return wrong in error and (wrong in right or right in wrong or has_word(error, right))

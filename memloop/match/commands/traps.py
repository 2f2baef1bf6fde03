"""A trap: a command that an entry saw fail. Tells whether another command walks into it or around it.

The fix shows which part of the failing command was at fault. Only that part must be the same, so that other
files, packages and options do not hide a trap, and a like command with another purpose does not spring it.
"""

from __future__ import annotations

from memloop.match.commands import changes, programs
from memloop.match.commands.advice import Advice
from memloop.match.commands.changes import Difference, flags, is_path, launch, operands
from memloop.match.commands.shell import Command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Ran = Callable[[Command], bool]

_USAGE_ERRORS = ("invalid", "illegal", "unrecognized", "unknown option", "usage:", "not supported", "extra char")
_OVERRIDES = ("--force", "--allow-", "--ignore-", "--no-verify", "--insecure")
_LIST_WHEN_BARE = ("git branch", "git tag", "npm version")
_ONLY_ASKS = frozenset(("--help", "--version", "--dry-run"))


def traps_in(advice: Advice) -> list[Trap]:
    """The traps of an entry. Of a chain of commands, it is those that the fix changes, or else the last."""
    found = [Trap(command, advice) for command in advice.failing[-8:]]
    if not found:
        # "`pytest` picks the system's Python; use `uv run pytest`" has no word of failure, yet is a trap.
        return [trap for command in advice.mentioned[:1] if (trap := Trap(command, advice)).changed]
    chained = any(command.then for command in advice.failing)
    return ([trap for trap in found if trap.changed] or found[-1:]) if chained else found


def is_about(advice: Advice, command: Command) -> bool:
    """Whether an entry that warns of no command speaks of this one."""
    return not advice.failing and any(Trap(named, advice).has_shape(command) for named in advice.mentioned)


class Trap:
    """A failing command, and the ways around it: a variant of it, a replacement, or a step before it."""

    def __init__(self, failing: Command, advice: Advice) -> None:
        self.failing, self.error = failing, advice.error
        self.variants: list[Difference] = []
        self.replacements: list[Command] = []
        self.steps: list[Command] = []
        for fix in [*advice.fixes, *advice.in_passing, *self._spelt_out(advice)]:
            if _same_job(failing, fix) or (fix.program == failing.program and _is_bare(fix)):
                self._add_variant(Difference(failing, fix), fix)
            elif fix not in advice.firsts and _replaces(failing, fix, fix in advice.insteads):
                self.replacements.append(fix)
            elif fix in advice.fixes and _is_step(fix, failing, advice):
                self.steps.append(fix)

    def _spelt_out(self, advice: Advice) -> list[Command]:
        """The failing command with the options and variables that the prose asks for."""
        failing = self.failing
        words = [word for word in failing.words if word not in advice.unwanted]
        command = Command(words + advice.wanted, failing.launchers, dict(failing.assignments))
        command.directory = failing.directory
        return [command] if advice.wanted or len(words) < len(failing.words) else []

    def _add_variant(self, change: Difference, fix: Command) -> None:
        if _is_bare(fix):
            change.removed = set()  # "use python3" and "then rerun pytest" leave the rest of the line unsaid
        if change.in_manner or change.directory or (operands(fix) and _in_operands(change)):
            self.variants.append(change)

    @property
    def changed(self) -> bool:
        return bool(self.variants or self.replacements)

    @property
    def names_a_fix(self) -> bool:
        """Whether the entry says what to run, and not only what to think of."""
        return self.changed or bool(self.steps)

    def springs(self, command: Command, ran: Ran) -> bool:
        """Whether `command` would fail the same way. `ran` says whether a step was taken before it."""
        fetches_the_fix = any(fix.program in command.arguments for fix in self.replacements) and changes.sets_up(
            command
        )
        return self.has_shape(command) and not fetches_the_fix and not self._mended(command, ran)

    def avoided(self, command: Command, ran: Ran) -> bool:
        """Whether `command` does the failing command's job in a way that the entry advises."""
        if self.has_shape(command):
            return self._mended(command, ran)
        if any(_is_like(fix, command) for fix in self.replacements):
            return True
        if self._is_program_at_fault():
            return any(variant.launch == launch(command) for variant in self.variants)
        return _same_job(self.failing, command) and any(self._adopts(command, fix) for fix in self.variants)

    def is_disarmed(self, earlier: list[Command], directory: str) -> bool:
        """Whether the line first does what the error asked for, or the whole fix is to be in `directory`."""
        others = [
            other for other in earlier if other.program == self.failing.program and not _same_job(self.failing, other)
        ]
        if any(changes.has_word(self.error, other.subcommand) for other in others):
            return True
        places = [variant.directory for variant in self.variants if variant.directory and not variant.in_manner]
        return any(_same_place(directory, place) for place in places)

    def has_shape(self, command: Command) -> bool:
        """Whether `command` is the failing one, give or take what had no part in the failure."""
        failing = self.failing
        if command.program != failing.program or _ONLY_ASKS & set(command.flags) - set(failing.flags):
            return False
        if command.directory and failing.directory and not _same_place(command.directory, failing.directory):
            return False
        if self._is_program_at_fault():
            missing = changes.lacks_program(self.error, failing)  # `sudo` will not find it either
            return launch(command) == launch(failing) or (missing and launch(command) == ("sudo", *launch(failing)))
        if not _same_job(failing, command):
            return False
        if not (self.variants or self.replacements):
            return self._repeats(command, None)
        replaced = bool(self.replacements) and self._repeats(command, None)
        return replaced or any(self._repeats(command, variant) for variant in self.variants)

    def _is_program_at_fault(self) -> bool:
        """Whether any use of it fails: "python: command not found", "use pnpm, not npm"."""
        other_way = self.replacements or any(variant.relaunched for variant in self.variants)
        bare = _is_bare(self.failing) and self.failing.program not in programs.EVERYDAY
        return bool(other_way) and (bare or changes.lacks_program(self.error, self.failing))

    def _repeats(self, command: Command, variant: Difference | None) -> bool:
        """Whether `command` has the part that `variant` changes or, without one, all that may matter."""
        failing = self.failing
        if (not variant or variant.relaunched) and not _same_launch(failing, command):
            return False
        settings = flags(command) | set(command.assignments)
        at_fault = variant.removed if variant else set()
        if not settings >= (at_fault or flags(failing) | set(failing.assignments)):
            return False
        reassigned = variant.reassigned if variant else set()
        if any(command.assignments.get(name) != failing.assignments[name] for name in reassigned):
            return False
        forced = any(_overrides(name, failing) for name in flags(failing))
        if variant and not forced and any(_overrides(name, failing) for name in variant.added):
            # A safety check refused one thing. That is no reason to urge force on another.
            return flags(command) == flags(failing) and operands(command)[:1] == operands(failing)[:1]
        return self._same_operands(operands(command), variant)

    def _same_operands(self, given: list[str], variant: Difference | None) -> bool:
        failing = self.failing
        if not all(word in given for word in self._operands_at_fault(variant)):
            return False
        inline = failing.program in programs.INTERPRETERS and not failing.subcommand
        if inline or failing.program in programs.EVERYDAY | programs.COMPILERS:
            return self._same_use_of_tool(given, variant)
        if not given:
            return not operands(failing) or f"{failing.program} {failing.subcommand}" not in _LIST_WHEN_BARE
        # An error about a name, such as a package's, says nothing of files.
        about_a_name = any(not is_path(word) and changes.has_word(self.error, word) for word in operands(failing))
        return not (about_a_name and all(map(is_path, given)))

    def _operands_at_fault(self, variant: Difference | None) -> list[str]:
        if variant and not (variant.in_manner or variant.directory):
            return variant.removed_operands[:1]
        suspects = operands(self.failing)
        if variant or self.replacements:
            suspects = variant.removed_operands if variant and variant.added_operands else []
        return [word for word in suspects if not is_path(word) and changes.has_word(self.error, word)]

    def _same_use_of_tool(self, given: list[str], variant: Difference | None) -> bool:
        """`cat` or `curl` fails for what it is given, unless it complained of how it was called."""
        error, own = self.error.lower(), operands(self.failing)
        if flags(self.failing) and any(cue in error for cue in _USAGE_ERRORS):
            return True
        if not own:
            return bool(flags(self.failing))
        by_type = bool(variant and variant.removed)
        return _kind(own[0], by_type) in [_kind(word, by_type) for word in given]

    def _mended(self, command: Command, ran: Ran) -> bool:
        return any(map(ran, self.steps)) or any(self._adopts(command, fix) for fix in self.variants)

    def _adopts(self, command: Command, variant: Difference) -> bool:
        made = Difference(self.failing, command)
        if variant.added & made.added or variant.reassigned & made.reassigned:
            return True
        if variant.relaunched:
            return launch(command) == variant.launch
        if variant.removed and not variant.added:
            return variant.removed == made.removed
        if variant.directory and not variant.in_manner:
            return _same_place(command.directory, variant.directory)
        # `git push origin main` says as much as `git push -u origin HEAD`; an option's value says nothing.
        if len(variant.added_operands) > len(variant.added) and not operands(self.failing):
            return bool(made.added_operands)
        if variant.in_manner:
            return False
        if variant.added_operands:
            return variant.added_operands[0] in operands(command)
        return variant.removed_operands[0] in made.removed_operands


def _overrides(flag: str, command: Command) -> bool:
    short = ("-f", "-D") if command.program in ("git", "rm", "cp", "mv", "ln", "gzip") else ()
    return flag in short or flag.startswith(_OVERRIDES)


def _in_operands(change: Difference) -> bool:
    return bool(change.added_operands or change.removed_operands)


def _is_bare(command: Command) -> bool:
    return len(command.words) == 1


def _job(command: Command) -> str:
    """The subcommand; of a program that we do not know, a first plain word is taken for one."""
    if command.program in programs.KNOWN or "." in command.words[0] or "/" in command.words[0]:
        return command.subcommand
    return next((word for word in command.words[1:2] if word[:1].isalpha() and not is_path(word)), "")


def _same_job(one: Command, other: Command) -> bool:
    return one.program == other.program and _job(one) == _job(other)


def _same_launch(one: Command, other: Command) -> bool:
    """`pip3` for `pip` is the same; `.venv/bin/pip` or `uv run pip` may well be the cure."""
    first, second = (" ".join(launch(command)).replace("3", "") for command in (one, other))
    return first == second


def _same_place(directory: str, named: str) -> bool:
    return f"/{directory}".replace("\\", "/").rstrip("/").endswith("/" + named.removeprefix("./").strip("/"))


def _replaces(failing: Command, fix: Command, instead: bool) -> bool:
    """Whether `fix` is run in place of the failing command, rather than before it."""
    if instead:
        return True
    if changes.sets_up(fix) and not changes.sets_up(failing):
        return False
    return changes.are_rivals(failing, fix) or _shares_words(failing, fix)


def _is_step(fix: Command, failing: Command, advice: Advice) -> bool:
    """Whether `fix` is a command that changes something, and is not part of the line that failed."""
    real = fix.evident or fix.program == failing.program or (fix in advice.quoted and not _is_bare(fix))
    return real and not changes.only_looks(fix) and str(fix) not in map(str, advice.failing)


def _shares_words(one: Command, other: Command) -> bool:
    """Whether two commands work on the same thing, or one's subcommand is a longer form of the other's."""
    first, second = (command.subcommand.rpartition(" ")[2] for command in (one, other))
    alike = bool(first and second) and (first in second or second in first)
    return alike or bool(one.arguments and one.arguments[-1] in other.arguments[-1:])


def _is_like(fix: Command, command: Command) -> bool:
    both_set_up = changes.sets_up(fix) and changes.sets_up(command)
    return _same_job(fix, command) or (fix.program == command.program and (_is_bare(fix) or both_set_up))


def _kind(operand: str, by_type: bool) -> str:
    """What stays the same from one use to the next: a URL's host, and a file's type if options go by it."""
    if "://" in operand:
        return operand.split("/")[2]
    return operand.rpartition(".")[2] if by_type and is_path(operand) else operand.removeprefix("./").rstrip("/")

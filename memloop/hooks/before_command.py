"""Which lessons a command or an MCP call is about to go against: their patterns, and the checks on the disk."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import pairwise

from memloop import git
from memloop.hooks.lessons import Lessons
from memloop.hosts.events import Event
from memloop.ledger.entry import Entry, lesson_of
from memloop.match.commands import patterns, programs, shell
from memloop.match.commands.patterns import Pattern, Trap
from memloop.match.commands.shell import Command, is_glob
from memloop.mirror.scopes import GLOBAL
from memloop.workspace import Workspace, find, repository_root

_SECONDS = 0.1  # of processor time for the patterns of one line, which may have come with a cloned repo
_ONLY_ASKS = frozenset(("--version", "--dry-run"))
_ELSEWHERE = ("-C", "--prefix", "--cwd", "--dir", "--directory", "--filter")  # options that move a command
_NEVER_A_FILE = r"^-|\?\w+=|://|:\*|\[[.A-Za-z,]{2,}\]|\)/|/\("  # an option, an address, `a:*`, `[id]`, `(auth)/`
_MOST_LEVELS = 3  # of a glob that have a wildcard; more would take long to expand


class Stop:
    """An entry that a call goes against, with the command that does so or a word on where."""

    def __init__(
        self, entry: Entry, command: Command | None = None, remark: str = "", breaches: Sequence[str] = ()
    ) -> None:
        self.entry, self.command, self.remark = entry, command, remark
        self.breaches = breaches  # the names of those in the files, which a retry waives for a later commit


class Location:
    """Where a command runs, in a line that begins in `start`. Both are None if only the shell can work it out."""

    def __init__(self, root: str, start: str, command: Command) -> None:
        self.root, self.start = root, os.path.join(root, start)
        self.path: str | None = None
        self.directory: str | None = None  # from the repo's root, with forward slashes
        moved = os.path.expanduser(command.runs_in())
        if "\0" not in start + moved and "$" not in moved:
            self.path = os.path.realpath(os.path.join(self.start, moved))
            if os.path.splitdrive(self.path)[0] == os.path.splitdrive(root)[0]:
                self.directory = os.path.relpath(self.path, root).replace(os.sep, "/")

    def is_in_another_repo(self, workspace: Workspace) -> bool:
        """Whether it lies in a repository that is neither a worktree nor a submodule of the workspace's.

        A folder that MEMLOOP_DIR names also serves the repository that the agent is in.
        """
        served = [self.root, self.start] if os.environ.get("MEMLOOP_DIR") else [self.root]
        if not self.path or repository_root(self.path) in (None, *map(repository_root, served)):
            return False
        there = find(self.path)
        return not (there and there.clone_folder == workspace.clone_folder)


def stops_for_tool(event: Event, lessons: Lessons) -> list[Stop]:
    """The entries that stop the call of an MCP tool."""
    keys = []
    for name in event.mcp_names:
        for key, trap in lessons.traps_for({name, patterns.ANY_PROGRAM}, name):
            pattern = Pattern(trap.pattern)
            if pattern.matches_tool(name) and _is_on_branch(pattern, lessons.workspace.checkout, []):
                keys.append(key)
    return [Stop(entry) for entry in lessons.get(dict.fromkeys(keys))]


def stops_for(commands: list[Command], directory: str, lessons: Lessons) -> list[Stop]:
    """The entries whose patterns match a line that starts in `directory`, whether or not they rest."""
    found: dict[str, Stop] = {}
    spent = 0.0
    for at, command in enumerate(commands):
        traps = lessons.traps_for(patterns.programs_in(command), " ".join([*command.typed, *command.redirections]))
        if not traps:
            continue
        place = Location(lessons.workspace.checkout, directory, command)
        keys: dict[str, bool] = {}  # with whether the trap holds outside its entry's own package
        for key, trap in traps:
            began = time.process_time()
            if key not in found and spent < _SECONDS and pattern_applies(trap, command, place, commands[:at]):
                keys[key] = keys.get(key, False) or trap.origin == patterns.FROM_ERROR or "@" in trap.pattern
            spent += time.process_time() - began
        for entry in lessons.get(keys):
            if entry.scope != GLOBAL and place.is_in_another_repo(lessons.workspace):
                continue
            belongs = keys[entry.key] or entry.applies_in(place.directory or ".")
            if belongs and not _is_prepared(entry, command, commands[:at]):
                found[entry.key] = Stop(entry, command)
    return list(found.values())


def _is_prepared(entry: Entry, command: Command, earlier: list[Command]) -> bool:
    """Whether a line already guards against a slip, as `git submodule update --init && pytest` may.

    It takes a step or a runner that the fix gives, sets PATH for a program that was missing, or expects the command
    to fail and throws its error away. That last is no help against an error of the shell's own.
    """
    if entry.is_rule:
        return False
    from memloop.match.incidents import errors

    lesson = lesson_of(entry)
    if "PATH" in command.assignments and errors.missing_program(command, lesson.error):
        return True
    if entry.kind == "error" and command.hides_errors and not errors.is_about_machine(lesson.error):
        return True
    runners = {name for fix in lesson.fixes for name in fix.launchers if name in programs.RUNNERS}
    runners -= {name for failed in lesson.failing for name in failed.launchers}
    if any(name.endswith(" -c") for name in command.launchers) and runners.intersection(command.launchers):
        return True
    steps = [fix for fix in lesson.fixes if not (shell.only_looks(fix) or shell.same_job(fix, command))]
    steps = [fix for fix in steps if not programs.are_rivals(fix.program, command.program)]
    return any(set(step.words) <= set(other.words) for step in steps for other in earlier)


def _is_on_branch(pattern: Pattern, folder: str, earlier: list[Command]) -> bool:
    """Whether a pattern holds on the branch that `folder` is on, once the `earlier` commands have run."""
    if not pattern.branches:
        return True
    branch = (git.run(folder, "branch", "--show-current") or "").strip()
    for command in earlier:
        if command.program == "git" and command.subcommand in ("switch", "checkout") and "--" not in command.words:
            words = command.words[command.words.index(command.subcommand) + 1 :]
            created = [name for flag, name in pairwise(words) if flag in ("-b", "-B", "-c", "-C", "--create")]
            named = [word for word in words if not word.startswith("-")]
            # `git checkout FILE` and `git checkout BRANCH FILE` stay where they are.
            moves = len(named) == 1 and git.run(folder, "rev-parse", "--verify", "--quiet", f"{named[0]}^{{commit}}")
            branch = created[0] if created else named[0] if moves else branch
    return any(fnmatchcase(branch, name) for name in pattern.branches)


def pattern_applies(trap: Trap, command: Command, place: Location, earlier: list[Command]) -> bool:
    """Whether `command`, which follows the `earlier` ones of its line, is one that `trap` stops."""
    pattern = Pattern(trap.pattern)
    if not pattern.matches(command, place.directory, unquoted=trap.check == patterns.UNQUOTED):
        return False
    if not _is_on_branch(pattern, place.path or place.root, earlier):
        return False
    if trap.origin == patterns.WRITTEN or trap.check == patterns.UNQUOTED:
        return not trap.job or shell.job(command) in (trap.job, "run", "")
    if trap.job and shell.job(command) != trap.job:
        return False
    if trap.check:
        return _holds(trap, command, place, earlier)
    return trap.origin == patterns.FROM_ERROR or _ONLY_ASKS.isdisjoint(command.flags)


def _holds(trap: Trap, command: Command, place: Location, earlier: list[Command]) -> bool:
    if place.path is None or place.directory is None:
        return False
    if trap.check == patterns.MISSING:
        named = [os.path.expanduser(word) for word in command.arguments if trap.names(word)]
        return not any(os.path.lexists(os.path.join(place.path, word)) for word in named)
    if trap.check == patterns.IGNORED:
        return bool(command.arguments and git.run(place.path, "check-ignore", "--", *command.arguments[:200]))
    if trap.check == patterns.MISPLACED:
        return _repeats_directory(command, place.path, place.directory)
    globs = _unquoted_globs(command)
    if any(re.search(_NEVER_A_FILE, word) for word in globs):
        return True
    # What the disk shows now says nothing of files that the line is about to make.
    if not all(map(shell.only_looks, earlier)):
        return False
    folder = os.path.realpath(os.path.join(place.start, os.path.expanduser(command.directory)))  # the shell's own
    globs = [os.path.expanduser(word) for word in globs]
    if trap.check == patterns.UNMATCHED:
        # The agent's shell may run in a container, so only the files of a checkout are surely the same for us.
        globs = [word for word in globs if os.path.normpath(os.path.join(folder, word)).startswith(place.root + os.sep)]
        globs = globs if globs and next(os.walk(place.root))[2] else []
    return any(_is_unmatched(word, folder) for word in globs)


def _repeats_directory(command: Command, path: str, directory: str) -> bool:
    """Whether it names `web/a.js` while it is in `web`, and there is no `web/web`."""
    if directory == "." or any(flag.startswith(_ELSEWHERE) for flag in command.flags) or command.program == "echo":
        return False
    if command.program == "git" and command.subcommand in ("diff", "log") and "--" in command.words:
        return False  # These take a path that is not there.
    words = [word.removeprefix("./") + "/" for word in command.words if "/" in word or command.only_prepares]
    return any(word.startswith(f"{directory}/") for word in words) and not os.path.exists(f"{path}/{directory}")


def _unquoted_globs(command: Command) -> list[str]:
    """The arguments that the shell will expand, but for those that hold a variable or a list in braces."""
    if command.program in ("[", "[[", "case", "noglob") or any(name.endswith(" -c") for name in command.launchers):
        return []
    pairs = list(zip(command.typed[command.starts[-1] :], command.words, strict=True))[1:20]
    globs = [word for typed, word in pairs if is_glob(typed)]
    return [word for word in globs if not set(word) & set("${\0")]


def _is_unmatched(word: str, folder: str) -> bool:
    """Whether no file matches a glob. False if it would take long to tell."""
    from glob import iglob

    is_deep = "**" in word or sum(map(is_glob, word.split("/"))) > _MOST_LEVELS
    return not is_deep and not any(iglob(word, root_dir=folder))


def is_commit(command: Command) -> bool:
    only_asks = {"--help", "-h", "--dry-run"}.intersection(command.flags)
    return (command.program, command.subcommand) == ("git", "commit") and not only_asks

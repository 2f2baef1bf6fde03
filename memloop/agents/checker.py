"""Checkers: a look at each file, which is remembered, and a conclusion, which never is.

A checker is a subclass, a function, or any command that prints SARIF. No command is run through a shell.
"""

import fnmatch
import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from memloop import extras, files, text
from memloop.agents import sarif
from memloop.agents.report import Finding, digest, shape
from memloop.agents.target import Source, Target, is_test
from memloop.errors import InvalidInput, MemloopError
from memloop.store.experience import Experience

_BINARY = re.compile(
    r"\.(?:png|jpe?g|gif|ico|webp|pdf|mp[34]|woff2?|[ot]tf|eot|zip|gz|xz|jar|whl|so|dll|exe|mo|pyc|db|sqlite3?)$",
    re.IGNORECASE,
)
_MAX_ARGUMENTS = 25_000 if os.name == "nt" else 100_000
_WHOLE_FOLDER = frozenset({".", "./", "./..."})
# Where tools keep their settings; and `__init__.py`, whose presence tells them what is a package.
_SETTINGS = re.compile(r"(?:^|/)(?:\.[^/]*|[^/]*\.(?:toml|cfg|ini|config\.\w+)|[\w.-]*rc|package\.json)$")
_UNPARSED = frozenset({"invalid-syntax", "E902", "E999"})


@dataclass
class Notes:
    """What one look at one file gave. `facts` is JSON for the conclusion, and holds no code."""

    findings: list[Finding] = field(default_factory=list)
    facts: Any = None
    problem: str = ""


@dataclass
class Survey:
    """Everything that a conclusion may draw on, and what it hands back beside its findings."""

    target: Target
    facts: dict[str, Any]
    memo: dict[str, Any]
    """JSON that is kept until the next run on this target. Replace it, never change it in place."""
    measurement: Any
    """What the checker's `read_measurement` returned."""
    experiences: list[Experience]
    remarks: list[str]
    skipped: dict[str, str]
    """Files on which nothing can be said, each with the reason. Their findings stay open."""


class Checker:
    """Finds things. Whatever depends on several files belongs in `conclude`, or is read by `Source.read`."""

    files: Sequence[str] = ("*",)
    libraries: Sequence[str] = ()
    takes = ""
    """The measurement that it can be given: `profile` or `coverage`."""

    def select(self, paths: list[str]) -> list[str]:
        """The files to examine."""
        wanted = re.compile("|".join(map(fnmatch.translate, self.files)), re.IGNORECASE)
        return [path for path in paths if wanted.match(path) and not _BINARY.search(path)]

    def read_measurement(self, target: Target, path: str | None) -> Any:
        """Read the file that `takes` names. This comes first, so that a bad one fails before the work."""
        return None

    def settings(self, target: Target) -> list[str]:
        """What the notes on every file depend on. When it changes, all are examined again."""
        if self.libraries:
            extras.require("agents")
        specs = map(importlib.util.find_spec, self.libraries)
        return [stamp(spec.origin) for spec in specs if spec and spec.origin]

    def surroundings(self, target: Target) -> list[str]:
        """Like `settings`, but of the code: for a checker that reads other files, and does not say which."""
        return []

    def examine_all(self, target: Target, paths: list[str]) -> Iterator[tuple[Source, Notes]]:
        """The notes on each file. A file that cannot be examined gets notes that say why."""
        for path in paths:
            source = Source(target, path)
            try:
                yield source, self.examine(source)
            except MemloopError as error:
                yield source, Notes(problem=str(error))
            except Exception as error:  # Parsers fail in their own ways, and no file may end a run.
                yield source, Notes(problem=f"{type(error).__name__}: {error}")

    def examine(self, source: Source) -> Notes:
        raise NotImplementedError

    def conclude(self, survey: Survey) -> Iterable[Finding]:
        """The findings that take more than one file to see."""
        return ()


class FunctionChecker(Checker):
    """A function that is given each file matching `files`, and yields findings."""

    def __init__(self, check: Callable[[Source], Iterable[Finding]], files: Sequence[str] = ("*",)) -> None:
        self.check, self.files = check, files

    def settings(self, target: Target) -> list[str]:
        code = getattr(self.check, "__code__", None)
        return [stamp(code.co_filename), code.co_name, str(code.co_firstlineno)] if code else []

    def examine(self, source: Source) -> Notes:
        findings = list(self.check(source) or ())
        if not all(isinstance(finding, Finding) for finding in findings):
            raise MemloopError("the checker must yield what source.finding(line, rule, message) returns")
        return Notes(findings)


def stamp(path: str) -> str:
    """Something that changes whenever an installed file does, without reading it."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ""
    return f"{path} {status.st_size} {status.st_mtime_ns}"


class CommandChecker(Checker):
    """Runs `command` in the target's folder, with the files as further arguments unless it names `.`.

    With `per_file`, only changed files are passed: right for a tool that judges each file by itself.
    Otherwise any change runs it on everything. Files that the command names are looked for in `base`.
    """

    def __init__(
        self,
        command: str | Sequence[str],
        files: Sequence[str] = ("*",),
        *,
        per_file: bool = False,
        base: str | os.PathLike[str] = ".",
    ) -> None:
        words = split_command(command) if isinstance(command, str) else list(command)
        self.command = [_with_absolute_path(word, os.path.abspath(base)) for word in words]
        self.files = files
        self.takes_files = _WHOLE_FOLDER.isdisjoint(words)
        self.per_file = per_file and self.takes_files

    def program(self) -> str:
        """Its path. A tool that came with memloop's extra is found even when it is not on PATH."""
        name = self.command[0]
        if found := shutil.which(name) or shutil.which(name, path=sysconfig.get_path("scripts")):
            return os.path.abspath(found)
        raise MemloopError(f"{name} was not found; install it, or give its path in the agent's command")

    def settings(self, target: Target) -> list[str]:
        named = filter(os.path.isabs, (word.rpartition("=")[2] for word in self.command[1:]))
        inputs = [path for word in named for path in _files_at(word)]
        return [
            *self.command,
            *map(stamp, [self.program(), *inputs]),
            *(path + target.digest(path) for path in target.project_files if _SETTINGS.search(path)),
            *(path for path in target.project_files if path.endswith("__init__.py")),
        ]

    def surroundings(self, target: Target) -> list[str]:
        if self.per_file:
            return []
        return [path + (target.digest(path) or stamp(os.path.join(target.root, path))) for path in target.project_files]

    def examine_all(self, target: Target, paths: list[str]) -> Iterator[tuple[Source, Notes]]:
        readable = []
        for path in paths:
            try:
                target.load(path)
                readable.append(path)
            except MemloopError as error:
                yield Source(target, path), Notes(problem=str(error))
        for batch in _batches(readable) if self.takes_files else filter(None, [readable]):
            yield from self._examine(target, batch)

    def _examine(self, target: Target, paths: list[str]) -> Iterator[tuple[Source, Notes]]:
        places = {path: os.path.join(target.root, *path.split("/")) for path in paths}
        try:
            flags = self._run(target.folder, list(places.values()))
        except MemloopError as error:
            yield from self._isolate(target, paths, error)
            return
        by_file = defaultdict(list)
        for flag in flags:
            by_file[flag.path or places[paths[0]]].append(flag)
        for path in paths:
            source = Source(target, path)
            yield source, _notes(source, by_file[places[path]])

    def _isolate(self, target: Target, paths: list[str], error: MemloopError) -> Iterator[tuple[Source, Notes]]:
        """Find by halves the file that the tool fails on. If an empty one fails, the tool is at fault."""
        if not self.per_file:
            raise error
        with tempfile.TemporaryDirectory() as folder:
            empty = os.path.join(folder, os.path.basename(paths[0]))
            files.write(empty, b"", private=True)
            self._run(target.folder, [empty])
        if len(paths) == 1:
            yield Source(target, paths[0]), Notes(problem=str(error))
        else:
            yield from self._examine(target, paths[: len(paths) // 2])
            yield from self._examine(target, paths[len(paths) // 2 :])

    def _run(self, folder: str, paths: list[str]) -> list[sarif.Flag]:
        names = [_as_argument(path, folder) for path in paths if self.takes_files]
        arguments = [self.program(), *self.command[1:], *names]
        try:
            done = subprocess.run(arguments, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
        except OSError as error:
            raise MemloopError(f"cannot run {arguments[0]}: {error.strerror}; check the command") from error
        try:
            return sarif.read(text.decode(done.stdout), folder)
        except ValueError:
            said = text.clip(text.inert(text.decode((done.stderr or done.stdout)[-2000:]).strip()[-300:]), 300)
            raise MemloopError(
                f"`{shlex.join(self.command)}` printed no SARIF (exit {done.returncode}); "
                f"it must print a SARIF log on standard output. It said: {said or 'nothing'}"
            ) from None


def split_command(command: str) -> list[str]:
    """The words of a command line, which may hold nothing that only a shell understands."""
    try:
        words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError as error:
        raise InvalidInput(f"cannot read the command {command!r}: {error}; check its quotes") from None
    if not words:
        raise InvalidInput("the command is empty; give one that prints SARIF")
    for word in words:
        if word in ("|", "||", "&&", ";", "&", "<") or re.match(r"\d?>", word):
            raise InvalidInput(f"the command has {word!r}, but no shell runs it; put it in a script and name that")
    return words


def _with_absolute_path(word: str, base: str) -> str:
    """`word` with its path made absolute, if it names a file in `base`: the command runs in another folder."""
    option, equals, value = word.rpartition("=")
    path = os.path.join(base, value)
    is_path = ("." in value or "/" in value) and value not in _WHOLE_FOLDER and os.path.exists(path)
    return option + equals + os.path.normpath(path) if is_path else word


def _as_argument(path: str, folder: str) -> str:
    """A file's name from `folder`, with `./` in front so that it cannot pass for an option."""
    if os.path.splitdrive(path)[0] != os.path.splitdrive(folder)[0]:
        return path
    return os.path.join(".", os.path.relpath(path, folder))


def _files_at(path: str) -> list[str]:
    if os.path.isdir(path):
        return sorted(os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names)
    return [path]


def _batches(paths: list[str]) -> Iterator[list[str]]:
    """As many files at a time as a command line holds."""
    batch, length = list[str](), 0
    for path in paths:
        if length > _MAX_ARGUMENTS:
            yield batch
            batch, length = [], 0
        batch.append(path)
        length += len(path) + 3
    if batch:
        yield batch


def _notes(source: Source, flags: list[sarif.Flag]) -> Notes:
    for flag in flags:
        if flag.rule in _UNPARSED:
            return Notes(problem=f"line {flag.line}: {flag.message}")
    try:
        return Notes([_finding(source, flag) for flag in flags])
    except MemloopError as error:
        return Notes(problem=str(error))


def _finding(source: Source, flag: sarif.Flag) -> Finding:
    line = source.lines[flag.line - 1] if 0 < flag.line <= len(source.lines) else ""
    code = line[flag.columns]
    # A tool often marks only a callee's name, so the bracket after it is taken in.
    if flag.columns.stop and line.startswith("(", flag.columns.stop):
        code += "("
    weight = flag.weight / 2 if is_test(source.path) else flag.weight
    finding = source.finding(flag.line, flag.rule, flag.message, pattern=shape(code.strip()), weight=weight)
    return replace(finding, anchor=digest(finding.anchor, "".join(code.split())))

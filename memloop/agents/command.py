"""Any command that prints SARIF, as a checker. It is never run through a shell."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import sysconfig
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from memloop import files as disk
from memloop import text
from memloop.agents import sarif
from memloop.agents.checker import Checker, Notes, stamp
from memloop.agents.finding import Finding, digest, shape
from memloop.agents.target import Source, Target, is_test
from memloop.errors import InvalidInput, MemloopError

_MAX_ARGUMENTS = 25_000 if os.name == "nt" else 100_000
_WHOLE_FOLDER = frozenset({".", "./", "./..."})
# Where tools keep their settings; and `__init__.py`, whose presence tells them what is a package.
_SETTINGS = re.compile(r"(?:^|/)(?:\.[^/]*|[^/]*\.(?:toml|cfg|ini|config\.\w+)|[\w.-]*rc|package\.json)$")
_UNPARSED = frozenset({"invalid-syntax", "E902", "E999"})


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
        words = split(command) if isinstance(command, str) else list(command)
        self.command = [_anchored(word, os.path.abspath(base)) for word in words]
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
        import tempfile

        with tempfile.TemporaryDirectory() as folder:
            empty = os.path.join(folder, os.path.basename(paths[0]))
            disk.write(empty, b"", private=True)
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


def split(command: str) -> list[str]:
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


def _anchored(word: str, base: str) -> str:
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

"""What an agent supplies: a look at each file, which is remembered, and a conclusion, which never is."""

from __future__ import annotations

import fnmatch
import importlib.util
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from memloop.agents.finding import Finding
from memloop.agents.target import Source, Target
from memloop.errors import MemloopError
from memloop.store.experience import Experience

_BINARY = re.compile(
    r"\.(?:png|jpe?g|gif|ico|webp|pdf|mp[34]|woff2?|[ot]tf|eot|zip|gz|xz|jar|whl|so|dll|exe|mo|pyc|db|sqlite3?)$",
    re.IGNORECASE,
)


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

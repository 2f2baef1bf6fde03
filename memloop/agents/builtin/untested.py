"""test-coverage-analyzer: the functions that tests leave out, by their complexity and their file's past fixes."""

import ast
import json
import math
import os
import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

from memloop import files, text
from memloop.agents.builtin import bugs
from memloop.agents.builtin.code import ComplexityChecker, Function, ReportedPaths, Routine, dotted, parse
from memloop.agents.checker import Notes, Survey
from memloop.agents.report import Finding, digest
from memloop.agents.target import Source, Target
from memloop.errors import MemloopError

_RULE = "untested-function"
Lines = dict[int, bool]
"""For each line that can run, whether it did."""
_Files = Iterator[tuple[str | None, Lines]]

_PLACES = (".", "coverage", "build", "reports", "target", "target/site/cobertura")
_NAMES = ".coverage coverage.json coverage.xml cobertura.xml cobertura-coverage.xml lcov.info coverage.lcov"
_HOW = (
    "make one with `coverage run -m pytest`, `npx c8 --reporter=lcov npm test` or any tool that writes "
    "LCOV or Cobertura XML, and name it with --coverage FILE"
)


class CoverageChecker(ComplexityChecker):
    takes = "coverage"

    def read_measurement(self, target: Target, path: str | None) -> tuple[str, dict[str, Lines]]:
        path = path or _newest_report(target)
        return path, _read_report(path, target)

    def examine(self, source: Source) -> Notes:
        lines, functions = super().examine(source).facts
        retired = _deprecated_lines(source)
        return Notes(facts=(lines, [one for one in functions if Routine(*one).start not in retired]))

    def conclude(self, survey: Survey) -> Iterator[Finding]:
        report, covered = survey.measurement
        commits, suffixes = bugs.last_year(survey.target.root), {os.path.splitext(path)[1] for path in covered}
        changed = 0
        for path, (_, functions) in survey.facts.items():
            if path in covered:
                changed += os.path.getmtime(os.path.join(survey.target.root, path)) > os.path.getmtime(report)
                fixes = sum(commit.fix for commit in commits[path])
                yield from _untested(path, list(map(Routine._make, functions)), covered[path], fixes)
            elif functions and os.path.splitext(path)[1] in suffixes:
                survey.skipped[path] = "it is not in the coverage report"
        stale = f"; {text.plural(changed, 'file')} changed since, so make it again" if changed else ""
        survey.remarks.append(f"read the coverage from {report}{stale}")


def _deprecated_lines(source: Source) -> set[int]:
    """The lines of Python functions and classes under `@deprecated`, which are not worth a new test."""
    if not source.path.endswith(".py") or "deprecated" not in source.text:
        return set()
    definitions = (node for node in ast.walk(parse(source)) if isinstance(node, Function | ast.ClassDef))
    retired = (node for node in definitions if any(dotted(one).endswith("deprecated") for one in node.decorator_list))
    return {line for node in retired for line in range(node.lineno, (node.end_lineno or 0) + 1)}


def _untested(path: str, functions: list[Routine], lines: Lines, fixes: int) -> Iterator[Finding]:
    """The functions of which at least half the lines never ran, except trivial ones."""
    unclaimed, alike = dict(lines), Counter[tuple[int, int, int]]()
    # Inner functions take their lines first.
    for function in sorted(functions, key=lambda one: one.end - one.start):
        # A function's first line runs when it is defined.
        body = [unclaimed.pop(line) for line in range(function.start + 1, function.end + 1) if line in unclaimed]
        missed = body.count(False)
        if not missed or 2 * missed < len(body) or function.complexity + missed < 4:
            continue
        extent = "never run" if missed == len(body) else "partly run"
        message = f"{function.name}() is {extent} by the tests; write a test for it"
        evidence = (
            f"{missed} of {text.plural(len(body), 'line')} never ran; complexity {function.complexity}; "
            f"{text.plural(fixes, 'fix', 'fixes')} to its file in the last year"
        )
        # No more branches can have been missed than lines.
        risk = min(function.complexity * missed / len(body), missed) * (1 + math.log1p(fixes) / 2)
        # A run of functions of one shape, such as a class's operators, is one test, and must not fill the list.
        alike[shape := (missed, len(body), function.complexity)] += 1
        risk /= alike[shape]
        kind, weight = f"{_RULE}: {extent}", risk / (risk + 10)
        yield Finding(path, function.start, _RULE, message, kind, digest(function.name), weight, evidence)


def _newest_report(target: Target) -> str:
    """The newest report in the usual places of the target's folder, or else of its repository."""
    for folder in (target.folder, target.root):
        paths = (Path(folder, place, name) for place in _PLACES for name in _NAMES.split())
        if found := [path for path in paths if path.is_file()]:
            return str(max(found, key=os.path.getmtime))
    raise MemloopError(f"there is no coverage report in {target.root}; {_HOW}")


def _read_report(path: str, target: Target) -> dict[str, Lines]:
    """The lines of each of the project's files that a report has. A line ran if any of its records says so."""
    if not os.path.isfile(path):
        raise MemloopError(f"there is no coverage report at {path}; {_HOW}")
    covered = defaultdict[str, Lines](dict)
    try:
        for file, lines in _parse_report(path, target):
            if file:
                covered[file] |= {line: ran or covered[file].get(line, False) for line, ran in lines.items()}
    except (ValueError, OverflowError, LookupError, TypeError, AttributeError, SyntaxError, sqlite3.Error) as error:
        raise MemloopError(f"{path} is no coverage report ({type(error).__name__}: {error}); {_HOW}") from None
    if not any(covered.values()):
        raise MemloopError(f"{path} has the coverage of no file in {target.root}; {_HOW}")
    return dict(covered)


def _parse_report(path: str, target: Target) -> _Files:
    data, paths = files.read(path, 500_000_000), ReportedPaths(target, path)
    if data.startswith(b"SQLite format 3"):
        return _data_file(path, paths, target)
    source = text.legible(text.decode(data)).lstrip()
    if source.startswith("{"):
        return _json(source, paths)
    return _cobertura(source, paths) if source.startswith("<") else _lcov(source, paths)


def _json(source: str, paths: ReportedPaths) -> _Files:
    for name, file in json.loads(source)["files"].items():
        ran = set(file["executed_lines"]) - set(file.get("excluded_lines", ()))
        yield paths.find(name), {int(line): line in ran for line in (*ran, *file["missing_lines"])}


def _lcov(source: str, paths: ReportedPaths) -> _Files:
    for record in re.split(r"(?m)^\s*SF:", source)[1:]:
        counts = re.findall(r"(?m)^\s*DA:(\d+),([^,\s]+)", record)
        yield paths.find(record.splitlines()[0].strip()), {int(line): float(hits) > 0 for line, hits in counts}


def _cobertura(source: str, paths: ReportedPaths) -> _Files:
    report = ElementTree.fromstring(source)
    folders = [folder.text.strip() for folder in report.iter("source") if folder.text]
    for element in report.iter("class"):
        name = element.attrib["filename"]
        found = filter(None, map(paths.find, [*(f"{folder}/{name}" for folder in folders), name]))
        lines = {int(line.attrib["number"]): float(line.attrib["hits"]) > 0 for line in element.iter("line")}
        yield next(found, None), lines


def _data_file(path: str, paths: ReportedPaths, target: Target) -> _Files:
    """`.coverage` has only the lines that ran: as bitmaps or, with branch coverage, as pairs of lines."""
    ran = defaultdict[int, set[int]](set)
    with closing(sqlite3.connect(f"{Path(path).resolve().as_uri()}?immutable=1", uri=True)) as db:
        for number, bits in db.execute("SELECT file_id, numbits FROM line_bits"):
            ran[number].update(line for line in range(8 * len(bits)) if bits[line // 8] >> line % 8 & 1)
        for number, line in db.execute("SELECT DISTINCT file_id, tono FROM arc"):
            ran[number].add(line)
        names = dict(db.execute("SELECT id, path FROM file"))
    for number, name in names.items():
        if (file := paths.find(name)) and file.endswith(".py"):
            source = Source(target, file)
            try:
                statements = list(_statements(parse(source), source.lines))
            except (SyntaxError, MemloopError):
                continue
            yield file, {lines[0]: not ran[number].isdisjoint(lines) for lines in statements}


def _statements(node: ast.AST, lines: list[str]) -> Iterator[range]:
    """The lines of each statement that can run, without docstrings and what `pragma: no cover` excludes."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt | ast.ExceptHandler):
            idle = isinstance(child, ast.Expr) and isinstance(child.value, ast.Constant)
            if idle or isinstance(child, ast.Global | ast.Nonlocal) or "pragma: no cover" in lines[child.lineno - 1]:
                continue
            yield range(child.lineno, (child.end_lineno or child.lineno) + 1)
        yield from _statements(child, lines)

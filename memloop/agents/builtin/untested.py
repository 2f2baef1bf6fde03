"""test-coverage-analyzer: the functions that tests leave out, by their complexity and their file's past fixes."""

from __future__ import annotations

import ast
import math
import os
from collections import Counter
from collections.abc import Iterator

from memloop import text
from memloop.agents.builtin import coverage_reports, history
from memloop.agents.builtin.code import ComplexityChecker, Function, Routine, dotted, parse
from memloop.agents.builtin.coverage_reports import Lines
from memloop.agents.checker import Notes, Survey
from memloop.agents.finding import Finding, digest
from memloop.agents.target import Source, Target

_RULE = "untested-function"


class CoverageChecker(ComplexityChecker):
    takes = "coverage"

    def read_measurement(self, target: Target, path: str | None) -> tuple[str, dict[str, Lines]]:
        path = path or coverage_reports.find(target)
        return path, coverage_reports.read(path, target)

    def examine(self, source: Source) -> Notes:
        lines, functions = super().examine(source).facts
        retired = _deprecated_lines(source)
        return Notes(facts=(lines, [one for one in functions if Routine(*one).start not in retired]))

    def conclude(self, survey: Survey) -> Iterator[Finding]:
        report, covered = survey.measurement
        commits, suffixes = history.last_year(survey), {os.path.splitext(path)[1] for path in covered}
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

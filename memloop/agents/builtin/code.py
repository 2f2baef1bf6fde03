"""What the agents that read code share: which files are a project's own, their functions, and parsing Python."""

from __future__ import annotations

import ast
import re
import warnings
from typing import NamedTuple

from memloop.agents.checker import Checker, Notes
from memloop.agents.target import Source, is_test

Function = ast.FunctionDef | ast.AsyncFunctionDef

_FOREIGN = re.compile(
    r"(?:^|/)(?:_?vendor(?:ed)?|third[_-]?party|migrations|dist|docs?|examples?|benchmarks?)/"
    r"|[.-](?:min|bundle)\.[\w.]{1,20}$|\.(?:pb\.go|d\.ts)$|_pb2(?:_grpc)?\.py$"
)
_MINIFIED = 150  # Characters in the average line.
_GENERATED = re.compile(r"@generated|DO NOT EDIT|(?i:auto-?generated)")
_SUFFIXES = "py js jsx mjs cjs ts tsx go rs java kt scala c cc cpp h hpp cs rb php swift m lua"


class Routine(NamedTuple):
    """A function in any language, with its cyclomatic complexity."""

    complexity: int
    name: str
    start: int
    end: int


class ComplexityChecker(Checker):
    """Its facts on a file are the number of lines of code, and a `Routine` for each function."""

    files = tuple(f"*.{suffix}" for suffix in _SUFFIXES.split())
    libraries = ("lizard",)

    def select(self, paths: list[str]) -> list[str]:
        return own_code(super().select(paths))

    def examine(self, source: Source) -> Notes:
        # Nobody mends a minified or generated file by hand.
        if len(source.text) > _MINIFIED * len(source.lines) or _GENERATED.search(source.text[:500]):
            return Notes(facts=(0, []))
        import lizard

        found = lizard.analyze_file.analyze_source_code(source.path, source.text)
        functions = [(f.cyclomatic_complexity, f.name[:60], f.start_line, f.end_line) for f in found.function_list]
        return Notes(facts=(found.nloc, functions))


def own_code(paths: list[str]) -> list[str]:
    """Without tests, examples, and vendored or generated code; unless there is nothing else."""
    return [path for path in paths if not is_test(path) and not _FOREIGN.search(path)] or paths


def parse(source: Source) -> ast.Module:
    """The syntax tree of a Python file, without the compiler's warnings about it."""
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(source.text, source.path)


def dotted(node: ast.AST) -> str:
    """The names along a chain: `User.objects.filter(a=1).first` gives `User.objects.filter.first`."""
    names = []
    while isinstance(node, ast.Attribute | ast.Call | ast.Await):
        if isinstance(node, ast.Attribute):
            names.append(node.attr)
        node = node.func if isinstance(node, ast.Call) else node.value
    return ".".join([node.id if isinstance(node, ast.Name) else "_", *reversed(names)])

"""What the agents that read code share: a project's own files, their functions, and paths as reports give them."""

import ast
import os
import posixpath
import re
import warnings
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from memloop.agents.checker import Checker, Notes
from memloop.agents.target import Source, Target, is_test

Function = ast.FunctionDef | ast.AsyncFunctionDef

_FOREIGN = re.compile(
    r"(?:^|/)(?:_?vendor(?:ed)?|third[_-]?party|migrations|dist|docs?|examples?|benchmarks?)/"
    r"|[.-](?:min|bundle)\.[\w.]{1,20}$|\.(?:pb\.go|d\.ts)$|_pb2(?:_grpc)?\.py$"
)
_MINIFIED = 150  # Characters in the average line.
_GENERATED = re.compile(r"@generated|DO NOT EDIT|(?i:auto-?generated)")
_SUFFIXES = "py js jsx mjs cjs ts tsx go rs java kt scala c cc cpp h hpp cs rb php swift m lua"
_INSTALLED = re.compile(r".*/(?:site|dist)-packages/")
_LIBRARY = re.compile(r"/lib(?:64)?/python\d|/Python[\d.]*/Lib/|/node_modules/")


class Routine(NamedTuple):
    """A function in any language, with its cyclomatic complexity."""

    complexity: int
    name: str
    start: int
    end: int


class CodeChecker(Checker):
    files: Sequence[str] = ("*.py",)

    def select(self, paths: list[str]) -> list[str]:
        """Without tests, examples, and vendored or generated code; unless there is nothing else."""
        code = super().select(paths)
        return [path for path in code if not is_test(path) and not _FOREIGN.search(path)] or code


class ComplexityChecker(CodeChecker):
    """Its facts on a file are the number of lines of code, and a `Routine` for each function."""

    files = tuple(f"*.{suffix}" for suffix in _SUFFIXES.split())
    libraries = ("lizard",)

    def examine(self, source: Source) -> Notes:
        # Nobody mends a minified or generated file by hand.
        if len(source.text) > _MINIFIED * len(source.lines) or _GENERATED.search(source.text[:500]):
            return Notes(facts=(0, []))
        import lizard

        found = lizard.analyze_file.analyze_source_code(source.path, source.text)
        functions = [(f.cyclomatic_complexity, f.name[:60], f.start_line, f.end_line) for f in found.function_list]
        return Notes(facts=(found.nloc, functions))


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


class ReportedPaths:
    """Which file of the project a profile or a coverage report means. It may come from another machine."""

    def __init__(self, target: Target, report: str) -> None:
        self.root, self.by_name = target.root, defaultdict[str, list[str]](list)
        for path in target.project_files:
            self.by_name[posixpath.basename(path)].append(path)
        folder = os.path.dirname(os.path.realpath(report))
        self.bases = folder, os.path.dirname(folder), target.folder, target.root

    def find(self, reported: str) -> str | None:
        """The file at that path, or else the one whose path ends most like it. None if that is not just one."""
        name = posixpath.normpath(reported.replace("\\", "/"))
        namesakes = self.by_name.get(posixpath.basename(name), [])
        for base in self.bases:
            real = os.path.realpath(os.path.join(base, name)) if namesakes else ""
            if here := [path for path in namesakes if os.path.normpath(os.path.join(self.root, path)) == real]:
                return here[0]
        # `/venv/lib/python3.12/site-packages/shop/cart.py` may be `src/shop/cart.py`, but is never `cart.py`.
        name, installed = _INSTALLED.subn("", name)
        if _LIBRARY.search(name):
            return None
        longer = [path for path in namesakes if f"/{path}".endswith(f"/{name}")]
        if longer or installed:
            return longer[0] if len(longer) == 1 else None
        return max((path for path in namesakes if name.endswith(f"/{path}")), key=len, default=None)

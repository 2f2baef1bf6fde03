"""What the agents that read code share: which files are a project's own, and parsing Python."""

from __future__ import annotations

import ast
import re
import warnings

from memloop.agents.target import Source, is_test

Function = ast.FunctionDef | ast.AsyncFunctionDef

_FOREIGN = re.compile(
    r"(?:^|/)(?:_?vendor(?:ed)?|third[_-]?party|migrations|dist|docs?|examples?|benchmarks?)/"
    r"|[.-](?:min|bundle)\.[\w.]{1,20}$|\.(?:pb\.go|d\.ts)$|_pb2(?:_grpc)?\.py$"
)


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

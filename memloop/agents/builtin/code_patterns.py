"""code-pattern-recognizer: Python code and error handling that is repeated, whatever the names in it."""

import ast
import builtins
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memloop.agents.builtin.code import CodeChecker, Function, dotted, parse
from memloop.agents.checker import Notes, Survey
from memloop.agents.report import Finding, digest
from memloop.agents.target import Source

# In nodes of the syntax tree, of which a line of code has about five.
MIN_BLOCK = 30
MIN_FUNCTION = 16
MIN_HANDLER = 7
MIN_LINES = 4
_BUILTINS = frozenset(dir(builtins))
_CONTROL = frozenset({"If", "For", "AsyncFor", "While", "Try", "Match", "comprehension"})
_IGNORED_FIELDS = frozenset({"ctx", "annotation", "returns", "type_comment", "decorator_list"})


class Fragment(NamedTuple):
    """A piece of code that may turn out to be repeated."""

    path: str
    start: int
    end: int
    size: int
    kind: str
    """function, handler or block."""
    owner: str
    """The function that it is in; for a handler, what it catches."""
    names: str
    """A digest of the attributes and functions that it uses."""
    anchor: str


class CodePatternChecker(CodeChecker):
    def examine(self, source: Source) -> Notes:
        functions = _functions(parse(source))
        return Notes(facts=[piece for function in functions for piece in _Shapes(source, function).pieces()])

    def conclude(self, survey: Survey) -> Iterator[Finding]:
        by_shape = defaultdict(list)
        for path, pieces in survey.facts.items():
            for piece in pieces:
                by_shape[piece[0]].append((path, piece))
        repeated = {
            shape: [Fragment(path, *piece[1:]) for path, piece in places]
            for shape, places in by_shape.items()
            if len(places) > 1
        }
        for shape, copies in _outermost(_joined(repeated)):
            yield from _findings(shape, copies)


def _functions(node: ast.AST) -> Iterator[Function]:
    """Functions and methods. Those within a function are part of it."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Function):
            yield child
        elif isinstance(child, ast.stmt | ast.ExceptHandler):
            yield from _functions(child)


class _Shapes:
    """A function as a row of tokens, in which `$x` is a variable and `.x` an attribute or a callee."""

    def __init__(self, source: Source, function: Function) -> None:
        self.source, self.function = source, function
        self.tokens: list[str] = []
        self.spans: dict[ast.AST, tuple[int, int]] = {}
        self.blocks: list[list[ast.stmt]] = []
        self.body = function.body if ast.get_docstring(function, clean=False) is None else function.body[1:]
        self._add_all(self.body)

    def _add_all(self, nodes: list[ast.stmt]) -> None:
        if nodes and isinstance(nodes[0], ast.stmt):
            self.blocks.append(nodes)
        for node in nodes:
            if isinstance(node, ast.AST):
                self._add(node)

    def _add(self, node: ast.AST, called: bool = False) -> None:
        start = len(self.tokens)
        self.tokens.append(_token(node, called))
        if not isinstance(node, ast.JoinedStr | ast.Name | ast.Constant):
            for name, value in ast.iter_fields(node):
                if isinstance(value, list):
                    self._add_all(value)
                    self.tokens[start] += f" {len(value)}"  # So that nesting is part of the shape.
                elif isinstance(value, ast.AST) and name not in _IGNORED_FIELDS:
                    self._add(value, name == "func")
        if isinstance(node, ast.stmt | ast.ExceptHandler):
            self.spans[node] = start, len(self.tokens)

    def pieces(self) -> Iterator[tuple[object, ...]]:
        """The whole function, each handler, and from each statement the shortest run that is long enough."""
        if len(self.tokens) >= MIN_FUNCTION:
            yield from self._piece("function", self.body, self.function.name)
        for block in self.blocks:
            for first in range(len(block)):
                if run := self._run(block, first):
                    yield from self._piece("block", run, self.function.name)
        for node, (start, end) in self.spans.items():
            if isinstance(node, ast.ExceptHandler) and end - start >= MIN_HANDLER:
                yield from self._piece("handler", [node], _caught(node))

    def _run(self, block: list[ast.stmt], first: int) -> list[ast.stmt]:
        start = self.spans[block[first]][0]
        for last in range(first, min(len(block), first + MIN_BLOCK)):
            if self.spans[block[last]][1] - start >= MIN_BLOCK and _lines(block[first], block[last]) >= MIN_LINES:
                return block[first : last + 1]
        return []

    def _piece(
        self, kind: str, nodes: Sequence[ast.stmt | ast.ExceptHandler], owner: str
    ) -> Iterator[tuple[object, ...]]:
        tokens = self.tokens[self.spans[nodes[0]][0] : self.spans[nodes[-1]][1]]
        names = digest(*(token for token in tokens if token[0] == "."))
        start = self.function.lineno if kind == "function" else nodes[0].lineno
        if kind == "function" and _lines(nodes[0], nodes[-1]) < MIN_LINES - 1:
            return
        # Handlers, and code without branches, are often alike by chance: they must also call the same.
        kinds = {token.partition(" ")[0] for token in tokens}
        branches = kind != "handler" and not kinds.isdisjoint(_CONTROL)
        # Nor is a row of assignments logic, or a row of calls such as `parser.add_argument(...)`.
        if not branches and not kinds >= ({"Call", "Assign"} if kind == "block" else {"Call"}):
            return
        numbers: dict[str, str] = {}
        blind = (numbers.setdefault(token, str(len(numbers))) if token[0] in "$." else token for token in tokens)
        shape = digest(kind, owner if kind == "handler" else "", "" if branches else names, *blind)
        yield shape, start, nodes[-1].end_lineno, len(tokens), kind, owner, names, self.source.anchor(start)


def _token(node: ast.AST, called: bool) -> str:
    if isinstance(node, ast.Name):
        return node.id if called and node.id in _BUILTINS else ("." if called else "$") + node.id
    if isinstance(node, ast.Attribute):
        return f".{node.attr}"
    return "Constant" if isinstance(node, ast.JoinedStr) else type(node).__name__


def _lines(first: ast.stmt | ast.ExceptHandler, last: ast.stmt | ast.ExceptHandler) -> int:
    return (last.end_lineno or last.lineno) - first.lineno + 1


def _caught(handler: ast.ExceptHandler) -> str:
    caught = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
    return ", ".join(dotted(one).rpartition(".")[2] if one else "any exception" for one in caught)


def _joined(groups: dict[str, list[Fragment]]) -> dict[str, list[Fragment]]:
    """Join runs of statements that overlap in every copy, so that a long copy is one finding."""
    joined: dict[str, list[Fragment]] = {}
    latest: dict[tuple[str, ...], list[Fragment]] = {}
    for shape, copies in sorted(groups.items(), key=lambda group: group[1][0]):
        if copies[0].kind != "block":
            joined[shape] = copies
            continue
        places = tuple(f"{copy.path} {copy.owner}" for copy in copies)
        before = latest.get(places)
        if before and all(a.start <= b.start <= a.end for a, b in zip(before, copies, strict=True)):
            before[:] = map(_extended, before, copies)
        else:
            joined[shape] = latest[places] = copies
    return joined


def _extended(copy: Fragment, later: Fragment) -> Fragment:
    added = max(0, later.end - copy.end)
    size = copy.size + later.size * added // (later.end - later.start + 1)
    return copy._replace(end=copy.end + added, size=size)


def _outermost(groups: dict[str, list[Fragment]]) -> Iterator[tuple[str, list[Fragment]]]:
    """Whole functions first, then the largest; leaving out what is mostly a part of those."""
    taken: set[tuple[str, int]] = set()
    order = {"function": 0, "block": 1, "handler": 2}
    for shape, copies in sorted(groups.items(), key=lambda group: (order[group[1][0].kind], -group[1][0].size)):
        free, lines = [], set[tuple[str, int]]()
        for copy in copies:
            own = {(copy.path, line) for line in range(copy.start, copy.end + 1)}
            if own.isdisjoint(lines) and 2 * len(own & taken) < len(own):
                free.append(copy)
                lines |= own
        if len(free) >= (3 if copies[0].kind == "handler" else 2):
            taken |= lines
            yield shape, free


def _findings(shape: str, copies: list[Fragment]) -> Iterator[Finding]:
    kind = copies[0].kind
    rule = "repeated-handler" if kind == "handler" else "repeated-code"
    same_names = len({copy.names for copy in copies}) == 1
    same_owner = len({copy.owner for copy in copies}) == 1
    saved = copies[0].size * (len(copies) - 1) * (1 if same_names else 0.5)
    for copy in copies:
        others = [f"{other.path}:{other.start}" for other in copies[:4] if other is not copy][:3]
        places = ", ".join(others)
        if len(copies) > 4:
            places += f" and {len(copies) - 4} more"
        subject, advice = _words(copy, same_owner, same_names)
        # One copy stands for its group at the top of a report, so that the top shows many groups.
        weight = saved / (saved + 100) * (1 if copy is copies[0] else 0.1)
        message = f"{subject} is repeated at {places}; {advice}"
        yield Finding(copy.path, copy.start, rule, message, f"{rule}: {kind} {shape[:6]}", copy.anchor, weight)


def _words(copy: Fragment, same_owner: bool, same_names: bool) -> tuple[str, str]:
    """What is repeated, and the abstraction that would hold it once."""
    if copy.kind == "handler":
        return f"the handling of {copy.owner}", "move it into a context manager or a decorator"
    passing = "" if same_names else ", passing in the calls and attributes that differ"
    if copy.kind == "block":
        return f"the block to line {copy.end} of {copy.owner}()", f"extract a function{passing}"
    if same_owner:
        return f"{copy.owner}()", f"define it once, in a base class or a shared module{passing}"
    return f"{copy.owner}()", f"keep one function{passing or ', with a parameter for what differs'}"

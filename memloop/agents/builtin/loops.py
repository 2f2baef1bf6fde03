"""Walks Python code, telling for each node which loops repeat it and what kinds of value its names hold."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from memloop.agents.builtin.code import Function, dotted

_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_BATCHES = re.compile(r"batch|chunk|page|attempt|retr(?:y|ies)", re.I)


@dataclass
class Loop:
    node: ast.For | ast.AsyncFor | ast.While | _Comprehension
    items: ast.expr | None
    """What it goes through; None for `while`."""
    variables: set[str]

    @cached_property
    def written(self) -> set[str]:
        """The names of the objects whose fields or items it sets."""
        parts = (node for node in ast.walk(self.node) if isinstance(node, ast.Attribute | ast.Subscript))
        return {_root(part) for part in parts if not isinstance(part.ctx, ast.Load)}

    @cached_property
    def changed(self) -> set[str]:
        """The names in `written`, the names that it assigns, and the objects whose methods it calls."""
        nodes = list(ast.walk(self.node))
        assigned = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        callees = (node.func for node in nodes if isinstance(node, ast.Call))
        return self.written | assigned | {_root(one) for one in callees if isinstance(one, ast.Attribute)}

    @cached_property
    def catches(self) -> bool:
        """Whether it lets one item fail by itself, which a batch cannot."""
        return any(isinstance(node, ast.Try) for node in ast.walk(self.node))


@dataclass
class Place:
    """Where a node stands."""

    values: dict[str, list[ast.expr]] = field(default_factory=dict)
    """Everything that its function assigns to each name."""
    loops: tuple[Loop, ...] = ()

    def within(self, loop: Loop) -> Place:
        return self if self._short(loop) else Place(self.values, (*self.loops, loop))

    def _short(self, loop: Loop) -> bool:
        """Whether its rounds are few and fixed, or are already batches or retries."""
        if loop.items is None:
            return False
        items = loop.items
        if isinstance(items, ast.Call) and isinstance(items.func, ast.Attribute) and not items.args:
            items = items.func.value  # Such as `.items()`.
        if isinstance(items, ast.Call) and dotted(items) == "range":
            last = items.args[-1] if items.args else None
            return len(items.args) == 3 or (isinstance(last, ast.Constant) and last.value in range(10))
        if _BATCHES.search(" ".join([dotted(items), *loop.variables])) or dotted(items).split(".")[-1].isupper():
            return True
        return all(map(_is_literal, self.values_of(items) or [items]))

    @property
    def per_item(self) -> bool:
        """Whether a `for` repeats it. A `while` that does I/O is polling or paging."""
        return any(loop.items for loop in self.loops)

    def values_of(self, node: ast.AST) -> list[ast.expr]:
        """The first values that were assigned to `node`, if it is a name."""
        return self.values.get(node.id, [])[:20] if isinstance(node, ast.Name) else []

    def is_long_list(self, node: ast.AST) -> bool:
        """Whether `node` names a list that grows with the data."""
        values = self.values_of(node)
        return bool(values) and all(map(_makes_list, values))

    def is_constant(self, node: ast.AST) -> bool:
        """Whether `node` is the same in every round of the innermost loop."""
        pure = not any(isinstance(part, ast.Call | ast.Await) for part in ast.walk(node))
        return pure and names_in(node).isdisjoint(self.loops[-1].changed)


def walk(node: ast.AST, place: Place) -> Iterator[tuple[ast.AST, Place]]:
    """Every node under `node`, with its place."""
    yield node, place
    for child, inner in _children(node, place):
        yield from walk(child, inner)


def _children(node: ast.AST, place: Place) -> Iterator[tuple[ast.AST, Place]]:
    if isinstance(node, ast.For | ast.AsyncFor | ast.While):
        head = node.test if isinstance(node, ast.While) else node.iter
        loop = Loop(node, None, set()) if isinstance(node, ast.While) else Loop(node, head, names_in(node.target))
        yield from ((child, place) for child in (head, *node.orelse))
        yield from ((child, place if _leaves(node.body) else place.within(loop)) for child in node.body)
    elif isinstance(node, _Comprehension):
        for part in node.generators:
            yield part.iter, place
            place = place.within(Loop(node, part.iter, names_in(part.target)))
            yield part, place
        yield from ((child, place) for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr))
    elif isinstance(node, ast.comprehension):
        yield from ((test, place) for test in node.ifs)
    elif isinstance(node, ast.If):
        yield node.test, place
        for branch in (node.body, node.orelse):
            yield from ((child, Place(place.values) if _leaves(branch) else place) for child in branch)
    else:
        if isinstance(node, Function | ast.Module):
            place = Place(_assignments(node))
        elif isinstance(node, ast.Lambda | ast.ExceptHandler | ast.Raise):
            place = Place(place.values)
        yield from ((child, place) for child in ast.iter_child_nodes(node))


def _leaves(block: list[ast.stmt]) -> bool:
    """Whether the block ends its loop, and so runs once."""
    return bool(block) and isinstance(block[-1], ast.Break | ast.Return | ast.Raise)


def _assignments(scope: Function | ast.Module) -> dict[str, list[ast.expr]]:
    values, pending = defaultdict[str, list[ast.expr]](list), list[ast.AST](scope.body)
    for parameter in scope.args.args if isinstance(scope, Function) else ():
        hint = parameter.annotation
        if hint and dotted(hint.value if isinstance(hint, ast.Subscript) else hint) in ("list", "List"):
            values[parameter.arg].append(ast.copy_location(ast.List([], ast.Load()), parameter))
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            for name in node.targets if isinstance(node, ast.Assign) else [node.target]:
                if isinstance(name, ast.Name):
                    values[name.id].append(node.value)
        elif not isinstance(node, Function | ast.ClassDef | ast.expr):
            pending.extend(ast.iter_child_nodes(node))
    return values


def _is_literal(node: ast.expr) -> bool:
    if isinstance(node, ast.Dict):
        return bool(node.keys)
    return isinstance(node, ast.Tuple | ast.List | ast.Set) and bool(node.elts)


def _makes_list(node: ast.expr) -> bool:
    if isinstance(node, ast.Call):
        return dotted(node) in ("list", "sorted") or dotted(node).endswith((".readlines", ".splitlines"))
    return isinstance(node, ast.ListComp) or (isinstance(node, ast.List) and not node.elts)


def _root(node: ast.AST) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Starred):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def names_in(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}

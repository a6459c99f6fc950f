"""Finds the variables without which a setup.py leaves its CUDA code out on purpose. None of it is run."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

# A build for a GPU is given these, so they are not off.
_GIVEN = re.compile(r"\w*FORCE\w*|\w*CUDA_(HOME|PATH|ROOT|ARCH\w*)")
_READERS = re.compile(r"(os\.)?(getenv|environ\.get)")


class _UnknownError(Exception):
    """An expression's value cannot be told from the script alone."""


def cuda_switches(script: str) -> frozenset[str]:
    """Return the variables that turn a script's CUDA extensions on, or none if it may build one as it is."""
    try:
        tree = ast.parse(script)
    except (SyntaxError, ValueError):
        return frozenset()
    stores = Counter(n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
    assignments = ((ast.unparse(n.targets[0]), n.value) for n in ast.walk(tree) if isinstance(n, ast.Assign))
    values = {name: value for name, value in assignments if stores[name] == 1}
    makers, switches = _makers(tree), set[str]()
    for node in [each for each in ast.walk(tree) if isinstance(each, ast.If)]:
        unset = _Unset(values)
        with suppress(_UnknownError, RecursionError):
            if not unset.value(node.test) and unset.read and any(makers & _names(each) for each in node.body):
                switches |= unset.read
                node.body = []
    outside = (each for each in tree.body if not isinstance(each, ast.FunctionDef | ast.ClassDef))
    makers = _makers(tree)
    return frozenset() if any(makers & _names(each) for each in outside) else frozenset(switches)


def _names(tree: ast.AST) -> set[str]:
    nodes = list(ast.walk(tree))
    return {n.id for n in nodes if isinstance(n, ast.Name)} | {n.attr for n in nodes if isinstance(n, ast.Attribute)}


def _makers(tree: ast.Module) -> set[str]:
    """Return `CUDAExtension`, and the names of the script's functions and classes that lead to it."""
    defined = {each.name: _names(each) for each in tree.body if isinstance(each, ast.FunctionDef | ast.ClassDef)}
    makers = {"CUDAExtension"}
    while more := {name for name, used in defined.items() if used & makers} - makers:
        makers |= more
    return makers


@dataclass
class _Unset:
    """Works out simple expressions as they are where no variable is set."""

    values: dict[str, ast.expr]
    # The variables that have been looked up.
    read: set[str] = field(default_factory=set)

    def value(self, node: ast.expr) -> object:
        match node:
            case ast.Constant():
                return node.value
            case ast.Name() if node.id in self.values:
                return self.value(self.values[node.id])
            case ast.Compare(ops=[ast.Eq()], comparators=[other]):
                return self.value(node.left) == self.value(other)
            case ast.Compare(ops=[ast.In()], comparators=[ast.Tuple(elts=items) | ast.List(elts=items)]):
                return self.value(node.left) in list(self._all(items))
            case ast.Call(func=ast.Attribute(attr="lower" | "upper" as case, value=inner), args=[]):
                return getattr(str(self.value(inner)), case)()
            case ast.Call(func=ast.Name(id="int"), args=[inner]) if str(text := self.value(inner)).isdigit():
                return int(str(text))
            case ast.Call(func=ast.Name(id="bool"), args=[inner]):
                return bool(self.value(inner))
            case ast.Call(args=[ast.Constant(value=str(name)), *default], keywords=[]):
                if _READERS.fullmatch(ast.unparse(node.func)) and not _GIVEN.fullmatch(name):
                    self.read.add(name)
                    return next(self._all(default), None)
        raise _UnknownError

    def _all(self, nodes: list[ast.expr]) -> Iterator[object]:
        return map(self.value, nodes)

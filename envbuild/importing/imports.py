"""The imports of one Python file, from its syntax tree, and which of them it cannot do without."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from envbuild.errors import InputError
from envbuild.files import read_text
from envbuild.importing.types import Line

_BLOCKS = ("body", "orelse", "handlers", "finalbody", "cases")
# Of other operands, one may be a class that gives `|` a meaning of its own.
_UNION = re.compile(r"(None|bool|int|float|str) \|.*|.*\| None")


@dataclass(frozen=True)
class Import:
    """One module that a statement imports."""

    line: Line
    # Absolute, unless it starts with a dot.
    module: str
    # What `from` takes out of it.
    names: tuple[str, ...]
    # The file cannot run without it.
    is_certain: bool
    # It stands in a function.
    is_lazy: bool = False

    @property
    def top(self) -> str:
        """The module's outermost package, in lower case."""
        return self.module.partition(".")[0].lower()


def syntax_tree(text: str, python: tuple[int, int] | None = None) -> ast.Module:
    """Parse Python code without printing its warnings, or raise SyntaxError."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(text, feature_version=python)
        except (ValueError, RecursionError, MemoryError) as error:
            raise SyntaxError(str(error)) from error


def why_unreadable(path: Path, python: tuple[int, int] | None = None) -> str | None:
    """Return why a file is not valid for this Python or for an earlier one, or None if nothing shows that."""
    try:
        tree = syntax_tree(read_text(path), python)
    except (InputError, SyntaxError) as error:
        # Some releases of ast take any bracket after `with` for that syntax.
        return None if "Parenthesized context" in str(error) else str(error).replace("<unknown>, ", "")
    is_deferred = any(isinstance(each, ast.ImportFrom) and "annotations" in ast.unparse(each) for each in tree.body)
    for node in _annotations(tree.body) if python and not is_deferred else ():
        if python and python < (needed := _first_python_of(node)):
            return f"the annotation {ast.unparse(node)} needs {needed[0]}.{needed[1]} (line {node.lineno})"
    return None


def _annotations(body: Iterable[ast.stmt]) -> Iterator[ast.expr]:
    """Yield every part of the annotations that are worked out as a module is imported."""
    for node in body:
        whole: list[ast.expr | None] = [node.annotation] if isinstance(node, ast.AnnAssign) else []
        if isinstance(node, ast.ClassDef):
            yield from _annotations(node.body)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            whole = [node.returns, *(each.annotation for each in ast.walk(node.args) if isinstance(each, ast.arg))]
        yield from (part for each in filter(None, whole) for part in ast.walk(each) if isinstance(part, ast.expr))


def _first_python_of(annotation: ast.expr) -> tuple[int, int]:
    match annotation:
        case ast.BinOp(op=ast.BitOr()) if _UNION.fullmatch(ast.unparse(annotation)):
            return 3, 10
        case ast.Subscript(value=ast.Name(id="list" | "dict" | "tuple" | "set" | "type")):
            return 3, 9
    return 3, 0


def _unavoidable(
    body: Iterable[ast.stmt], as_program: bool, functions: dict[str, list[ast.stmt]]
) -> Iterator[ast.stmt]:
    """Yield the statements that must succeed for a block to get to its end. Each of `functions` is entered once."""
    for node in body:
        yield node
        if isinstance(node, ast.If | ast.Try) and _must_succeed(node, as_program):
            yield from _unavoidable(node.body, as_program, functions)
        elif isinstance(node, ast.Expr) and as_program:
            # As in `main()` and `sys.exit(main())`.
            called = (ast.unparse(each.func) for each in ast.walk(node) if isinstance(each, ast.Call))
            for statements in [functions.pop(name) for name in called if name in functions]:
                yield from _unavoidable(takewhile(_goes_on, statements), as_program, functions)


def _must_succeed(node: ast.If | ast.Try, as_program: bool) -> bool:
    if isinstance(node, ast.If):
        return as_program and ast.unparse(node.test) == "__name__ == '__main__'"
    return all(_gives_up(each.body[-1]) for each in node.handlers)


def _gives_up(node: ast.stmt) -> bool:
    return isinstance(node, ast.Raise) or bool(re.match(r"(sys\.)?exit\(", ast.unparse(node)))


def _goes_on(node: ast.stmt) -> bool:
    return not any(isinstance(each, ast.Return) for each in ast.walk(node))


def _statements(parent: ast.AST, is_lazy: bool) -> Iterator[tuple[ast.AST, bool]]:
    """Yield all the statements below a node, each with whether it stands in a function."""
    for node in (each for name in _BLOCKS for each in getattr(parent, name, ())):
        yield node, is_lazy
        yield from _statements(node, is_lazy or isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))


def imports_in(path: Path, as_program: bool = False) -> list[Import]:
    """Return the imports of a file, as a module or as a program. A file that is not Python 3 has none."""
    try:
        tree = syntax_tree(read_text(path))
    except (InputError, SyntaxError):
        return []
    found = []
    defined = {node.name: node.body for node in tree.body if isinstance(node, ast.FunctionDef)}
    certain = set(_unavoidable(tree.body, as_program, defined))
    for node, is_lazy in _statements(tree, False):
        if isinstance(node, ast.Import | ast.ImportFrom):
            line, names = Line(str(path), node.lineno, ast.unparse(node)), tuple(each.name for each in node.names)
            where = node in certain, is_lazy
            if isinstance(node, ast.Import):
                found += [Import(line, name, (), *where) for name in names]
            else:
                found.append(Import(line, "." * node.level + (node.module or ""), names, *where))
    return [each for each in found if not each.module.startswith("__")]

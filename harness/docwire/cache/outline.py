"""Split a Python file into its functions and the rest, to tell which part an edit has touched."""

import ast
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from docwire.cache.fingerprints import digest

_Function = ast.FunctionDef | ast.AsyncFunctionDef


class Body(NamedTuple):
    """The position and fingerprint of a function that is not nested in another function.

    A function that has only moved counts as changed, because its line numbers appear in tracebacks,
    warnings and cached observations.
    """

    first: int
    last: int
    digest: str


class Outline(NamedTuple):
    """The fingerprints of a file's parts."""

    whole: str
    skeleton: str
    """The fingerprint of everything in the file except the statements inside its functions."""
    bodies: frozenset[Body]


def outline_of(content: bytes) -> Outline:
    """Return a file's outline. A file that does not compile cleanly is not split into parts."""
    whole, lines = digest([content]), content.splitlines()
    try:
        with warnings.catch_warnings(action="error"):
            compile(tree := ast.parse(content), "<outline>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, Warning, RecursionError):
        return Outline(whole, whole, frozenset())
    bodies = set()
    for function in list(_functions(tree)):
        first = min(each.lineno for each in (function, *function.decorator_list))
        last = function.end_lineno or first
        bodies.add(Body(first, last, digest(lines[first - 1 : last])))
        nodes = ast.walk(function) if b"yield" in b"".join(lines[first - 1 : last]) else ()
        is_generator = any(isinstance(each, ast.Yield | ast.YieldFrom) for each in nodes)
        visible = f"{is_generator} {ast.get_docstring(function, clean=False)!r}"
        function.body = [ast.Expr(ast.Constant(visible))]
    return Outline(whole, digest([ast.dump(tree)]), frozenset(bodies))


def _functions(node: ast.AST) -> Iterator[_Function]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, _Function):
            yield child
        elif not isinstance(child, ast.expr):
            yield from _functions(child)

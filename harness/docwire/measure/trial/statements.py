"""Find the source of the statement at which an example fails."""

import ast
import inspect
import linecache
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache

from docwire.contracts.sources import Source
from docwire.findings import Location

_MOST_LINES = 8


class Statements:
    """The statements of the contract that is running, and of those before it in its group."""

    def __init__(self) -> None:
        self._texts: dict[Location, str] = {}

    def add(self, tree: ast.Module, source: Source) -> list[str]:
        """Note the statements of some code, and return the text of each top-level one."""
        lines = [line.text for line in source.lines]
        for node in _statements(tree):
            if line := source.line(_first_line(node)):
                self._texts.setdefault(line.where, _text(node, lines, source.first))
        return [_text(node, lines, source.first) for node in tree.body]

    def at(self, where: Location) -> str:
        """Return the statement that holds a line or, for a comment, the statement before it."""
        starts = (each for each in self._texts if each.path == where.path and each <= where)
        return self._texts.get(max(starts, default=where), "")


@cache
def statement_in(file: str, first: int, line: int) -> str:
    """Return the statement at a line of a file, in the function that begins at `first`."""
    with suppress(SyntaxError, ValueError, IndexError):
        # Parsing the whole file would take longer than the trial.
        lines = inspect.getblock(linecache.getlines(file)[first - 1 :])
        lines = ["if True:\n" if lines[0][0].isspace() else "\n", *lines]
        earlier = [
            node
            for node in _statements(ast.parse("".join(lines)))
            if _first_line(node) <= line - first + 2
        ]
        return _text(max(earlier, key=_first_line), [each.rstrip("\n") for each in lines], 1)
    return linecache.getline(file, line).strip()


def _statements(tree: ast.AST) -> Iterator[ast.stmt]:
    """Yield the statements that do something. A bare string only shows a statement's output."""
    for node in ast.walk(tree):
        is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if isinstance(node, ast.stmt) and not is_text:
            yield node


def _first_line(node: ast.stmt) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


def _text(node: ast.stmt, lines: Sequence[str], first: int) -> str:
    """Return a statement as it is written, cut to its first few lines."""
    own = list(lines[_first_line(node) - first : (node.end_lineno or node.lineno) - first + 1])
    if own:
        own[-1] = own[-1].encode()[: node.end_col_offset].decode(errors="ignore")
    return "\n".join(own[:_MOST_LINES]).strip()

"""Find the output that a block shows: `#>` comments, and strings below a `print`."""

import ast
import io
import tokenize
import warnings
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from docwire.pages.lines import Line

MARK = "#>"
QUOTES = ('"""', "'''")
LONG_VALUE = 60
"""A printed line of more characters than this may be shown in another layout."""
_FORMATTED_MARK = "# >"
"""What ruff and black make of the mark, in a file that a page mirrors or includes."""


class Shown(NamedTuple):
    """One comment, or one string, that claims to be output."""

    indexes: range
    """The lines of code that it takes up."""
    column: int
    opener: str
    """The comment's mark, or the string's quotes."""
    texts: tuple[str, ...]

    @property
    def is_string(self) -> bool:
        """Whether this is a triple-quoted string, as pytest-examples writes for long output."""
        return self.opener in QUOTES

    def length_in(self, printed: Sequence[str]) -> int | None:
        """Return how many of the first printed lines this stands for, or None if it is wrong."""
        if tuple(printed[: len(self.texts)]) == self.texts:
            return len(self.texts)
        # pytest-examples runs black over a long value, which breaks it into several lines.
        if self.is_string and printed and (len(self.texts) > 1 or len(printed[0]) > LONG_VALUE):
            return 1 if is_same_value(printed[0], "\n".join(self.texts)) else None
        return None


def find_shown(code: Sequence[Line], *, is_python: bool) -> list[Shown]:
    """Return the output that a block shows, in order."""
    text = "".join(f"{line.text}\n" for line in code)
    has_marks = MARK in text or _FORMATTED_MARK in text
    if not is_python:
        marked = (n for n, line in enumerate(code) if line.text.lstrip().startswith(MARK))
        return [_comment(code, index, code[index].text.index(MARK), MARK) for index in marked]
    shown: list[Shown] = []
    try:
        if has_marks:
            shown += _comments(code, text)
        if "print" in text and any(quotes in text for quotes in QUOTES):
            shown += _strings(code)
    except (tokenize.TokenError, SyntaxError, ValueError):
        return []  # The compiler reports it better.
    return sorted(shown, key=lambda each: each.indexes.start)


def parse(code: Sequence[Line]) -> ast.Module:
    """Parse a block quietly. Its warnings are given when it is compiled to be run."""
    with warnings.catch_warnings(action="ignore"):
        return ast.parse("".join(f"{line.text}\n" for line in code))


def is_same_value(first: str, second: str) -> bool:
    """Whether two texts are the same Python, apart from their layout."""
    try:
        with warnings.catch_warnings(action="ignore"):
            trees = ast.parse(first), ast.parse(second)
            return bool(trees[0].body) and ast.dump(trees[0]) == ast.dump(trees[1])
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


def _comments(code: Sequence[Line], text: str) -> Iterator[Shown]:
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type != tokenize.COMMENT:
            continue
        index, column = token.start[0] - 1, token.start[1]
        may_be_formatted = code[index].path.lower().endswith(".py")
        if token.string.startswith(MARK):
            yield _comment(code, index, column, MARK)
        elif may_be_formatted and f"{token.string} ".startswith(f"{_FORMATTED_MARK} "):
            yield _comment(code, index, column, _FORMATTED_MARK)


def _comment(code: Sequence[Line], index: int, column: int, mark: str) -> Shown:
    text = code[index].text[column + len(mark) :].removeprefix(" ").rstrip()
    return Shown(range(index, index + 1), column, mark, (text,))


def _strings(code: Sequence[Line]) -> Iterator[Shown]:
    """Yield each string that stands directly below a print, with its quotes on their own lines."""
    for parent in ast.walk(parse(code)):
        bodies = (getattr(parent, field, None) for field in ("body", "orelse", "finalbody"))
        for above, node in (pair for b in bodies if isinstance(b, list) for pair in pairwise(b)):
            is_constant = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
            if not (is_constant and _is_print(above) and node.lineno == above.end_lineno + 1):
                continue
            indexes = range(node.lineno - 1, node.end_lineno)
            opening, *middle = (code[index].text for index in indexes)
            quotes = opening.strip()
            if quotes in QUOTES and middle.pop().strip() == quotes:
                indent = opening[: node.col_offset]
                texts = tuple(text.removeprefix(indent).rstrip() for text in middle)
                yield Shown(indexes, node.col_offset, quotes, texts)


def _is_print(node: ast.AST) -> bool:
    match node:
        case ast.Expr(value=ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name))):
            return name in ("print", "pprint")
    return False

"""`#>` comments: compare them with what a contract printed, and work out how to fix them."""

import ast
import io
import sys
import tokenize
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from typing import Any, NamedTuple, TextIO

from docwire.findings import FindingError, Location, diff
from docwire.pages.lines import Line

MARK = "#>"
_FORMATTED_MARK = "# >"
"""What ruff and black make of the mark, in a file that a page mirrors or includes."""


class Printed(NamedTuple):
    """A line of output, and the index of the top-level line of code that was running."""

    text: str
    line: int


@dataclass(frozen=True, slots=True)
class OutputFix:
    """What one line of code should become, for its `#>` comments to be true."""

    line: Line
    texts: tuple[str, ...]


class OutputMismatchError(FindingError):
    """The `#>` comments are not what was printed."""

    fixes: tuple[OutputFix, ...] = ()


class _Tee:
    """Passes writes on, and notes which statement of the contract made each line."""

    def __init__(self, stream: TextIO, namespace: dict[str, Any], first: int) -> None:
        self.lines: list[Printed] = []
        self.rest = Printed("", 0)
        self._stream, self._namespace, self._first = stream, namespace, first

    def write(self, text: str) -> int:
        index, frame = self.rest.line, sys._getframe()
        while frame.f_back:
            frame = frame.f_back
            if frame.f_globals is self._namespace and frame.f_code.co_name == "<module>":
                index = frame.f_lineno - self._first
        *whole, rest = (self.rest.text + text).split("\n")
        self.lines += (Printed(line, index) for line in whole)
        self.rest = Printed(rest, index)
        return self._stream.write(text)

    def writelines(self, texts: Sequence[str]) -> None:
        self.write("".join(texts))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def listening(namespace: dict[str, Any], first: int) -> Iterator[list[Printed]]:
    """Collect what the body prints. `first` is the number of the code's first line."""
    tee: Any = _Tee(sys.stdout, namespace, first)
    try:
        with redirect_stdout(tee):
            yield tee.lines
    finally:
        if tee.rest.text:
            tee.lines.append(tee.rest)


def find_marks(code: Sequence[Line], *, is_python: bool) -> dict[int, int]:
    """Return the column of each `#>` comment, by the index of its line."""
    if not any(MARK in line.text or _FORMATTED_MARK in line.text for line in code):
        return {}
    if not is_python:
        marked = (n for n, line in enumerate(code) if line.text.lstrip().startswith(MARK))
        return {n: code[n].text.index(MARK) for n in marked}
    tokens = tokenize.generate_tokens(io.StringIO(_text(code)).readline)
    try:
        return {
            token.start[0] - 1: token.start[1]
            for token in tokens
            if token.type == tokenize.COMMENT and _mark_at(code[token.start[0] - 1], token.start[1])
        }
    except (tokenize.TokenError, SyntaxError):
        return {}  # The compiler reports it better.


def compare(
    code: Sequence[Line], marks: dict[int, int], printed: Sequence[Printed], *, is_python: bool
) -> None:
    """Raise unless the comments equal the printed lines, trailing spaces aside."""
    claimed = [
        code[n].text[column + len(_mark_at(code[n], column)) :].removeprefix(" ").rstrip()
        for n, column in marks.items()
    ]
    actual = [line.text.rstrip() for line in printed]
    if claimed == actual:
        return
    wrong = (n for n, claim, text in zip(marks, claimed, actual, strict=False) if claim != text)
    where: Location = code[next(wrong, list(marks)[min(len(actual), len(marks) - 1)])].where
    error = OutputMismatchError(
        where,
        "the `#>` comments differ from the printed output",
        "if the output is right, run `docwire update`",
        diff(claimed, actual, "comments", "printed"),
    )
    # With as many comments as lines, each stays where its author put it.
    spans = _statements(code) if is_python and len(claimed) != len(actual) else [(0, 0)]
    error.fixes = tuple(_fixes(code, marks, printed, spans))
    raise error


def _mark_at(line: Line, column: int) -> str:
    """Return the mark that a comment starts with, if any."""
    comment = f"{line.text[column:]} "
    if comment.startswith(f"{_FORMATTED_MARK} ") and line.where.path.lower().endswith(".py"):
        return _FORMATTED_MARK
    return MARK if comment.startswith(MARK) else ""


def _text(code: Sequence[Line]) -> str:
    return "".join(f"{line.text}\n" for line in code)


def _statements(code: Sequence[Line]) -> list[tuple[int, int]]:
    """Return the indexes of the first and last line of each top-level statement."""
    body = ast.parse(_text(code)).body
    return [(node.lineno - 1, (node.end_lineno or node.lineno) - 1) for node in body]


def _fixes(
    code: Sequence[Line],
    marks: dict[int, int],
    printed: Sequence[Printed],
    spans: list[tuple[int, int]],
) -> Iterator[OutputFix]:
    """Give each statement's output to the comments between it and the next statement."""
    starts = [0, *(start for start, _ in spans[1:])]
    slots: list[list[int]] = [[] for _ in spans]
    comments: list[list[str]] = [[] for _ in spans]
    for index in marks:
        slots[bisect_right(starts, index) - 1].append(index)
    statement, mark = 0, next(_mark_at(code[index], column) for index, column in marks.items())
    for text, index in printed:
        statement = max(statement, bisect_right(starts, index) - 1)
        comments[statement].append(f"{mark} {text}".rstrip())
    for (_, last), indexes, wanted in zip(spans, slots, comments, strict=True):
        if wanted and not indexes:
            yield OutputFix(code[last], (code[last].text, *wanted))
        for position, index in enumerate(indexes):
            line = code[index]
            own = wanted[position:] if index == indexes[-1] else wanted[position : position + 1]
            before = line.text[: marks[index]]
            indent = before[: len(before) - len(before.lstrip())]
            texts = [before + text for text in own[:1]] + [indent + text for text in own[1:]]
            if not texts and before.strip():
                texts = [before.rstrip()]
            if texts != [line.text]:
                yield OutputFix(line, tuple(texts))

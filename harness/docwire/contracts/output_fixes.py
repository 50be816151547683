"""Work out how a block's code must change for the output that it shows to be true."""

import ast
import pprint
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from docwire.contracts.listening import Printed
from docwire.contracts.shown import LONG_VALUE, MARK, Shown, is_same_value, parse
from docwire.pages.lines import Line


@dataclass(frozen=True, slots=True)
class OutputFix:
    """The lines that should take the place of one line of code."""

    line: Line
    texts: tuple[str, ...]


class UnheardOutputError(Exception):
    """A call shows output that was not recorded. It may be true, so it must not be deleted."""

    def __init__(self, shown: Shown) -> None:
        super().__init__()
        self.shown = shown


class _Statement(NamedTuple):
    """The indexes of a statement's first and last line."""

    first: int
    last: int

    def holds(self, index: int) -> bool:
        return self.first <= index <= self.last

    @property
    def order(self) -> tuple[int, int]:
        """Sorts by where the statement's output is shown: below it, and the innermost first."""
        return self.last, -self.first


def output_fixes(
    code: Sequence[Line], shown: Sequence[Shown], printed: Sequence[Printed], *, is_python: bool
) -> Iterator[OutputFix]:
    """Yield the fixes that make a block show exactly the printed lines.

    Raise `UnheardOutputError` if that would delete what is shown below a call that printed nothing.
    The call may write to the terminal, warn, print at exit, or be in a function that never ran.
    """
    mark = next((each.opener for each in shown if not each.is_string), MARK)
    has_strings = any(each.is_string for each in shown)
    # With as many comments as lines, each comment stays where its author put it.
    if not is_python or (len(shown) == len(printed) and not has_strings):
        yield from _rewrite(code, shown, [line.text for line in printed], mark)
        return
    layout = _Layout(code, shown)
    wanted = layout.distribute(printed)
    surplus = Counter(text for each in shown for text in each.texts)
    surplus -= Counter(line.text for line in printed)
    for statement, existing in layout.shown_below.items():
        lost = [each for each in existing if any(text in surplus for text in each.texts)]
        if lost and statement not in wanted and layout.has_call(statement):
            raise UnheardOutputError(lost[0])
        yield from _rewrite(code, existing, wanted.pop(statement, []), mark)
    for (first, last), texts in wanted.items():
        comments = (f"{_indent(code[first].text)}{mark} {text}".rstrip() for text in texts)
        yield OutputFix(code[last], (code[last].text, *comments))


class _Layout:
    """A block's statements, and the output that is shown below each."""

    def __init__(self, code: Sequence[Line], shown: Sequence[Shown]) -> None:
        tree = parse(code)
        nodes = [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]
        loops = (ast.For, ast.AsyncFor, ast.While)
        self._code = code
        self._top = [_span(node) for node in tree.body]
        self._all = sorted({_span(node) for node in nodes}, key=lambda each: each.order)
        self._simple = [_span(node) for node in nodes if isinstance(node, ast.Expr)]
        self._loops = [_span(node) for node in nodes if isinstance(node, loops)]
        self._calls = [node.lineno - 1 for node in ast.walk(tree) if isinstance(node, ast.Call)]
        self.shown_below: dict[_Statement, list[Shown]] = {}
        for each in shown:
            self.shown_below.setdefault(self._owner(each), []).append(each)

    def has_call(self, statement: _Statement) -> bool:
        """Whether a statement calls anything, and so might print."""
        return any(map(statement.holds, self._calls))

    def distribute(self, printed: Sequence[Printed]) -> dict[_Statement, list[str]]:
        """Choose a statement for each line, such that the lines read in the order printed."""
        wanted: dict[_Statement, list[str]] = {}
        previous = _Statement(-1, -1)
        for text, stack in printed:
            later = (each for each in self._places(stack) if each.order >= previous.order)
            previous = next(later, previous)
            wanted.setdefault(previous, []).append(text)
        return wanted

    def _places(self, stack: tuple[int, ...]) -> Iterator[_Statement]:
        """Yield the statements below which a line could be shown, the best first."""
        top = next((each for each in self._top if each.last >= stack[-1]), self._top[-1])
        for index in stack:
            yield from (each for each in self.shown_below if each.holds(index))
        if not any(loop.holds(stack[0]) for loop in self._loops) and top.holds(stack[0]):
            yield from (each for each in self._simple if each.holds(stack[0]))
        yield from (each for each in self.shown_below if each.last == top.last)
        yield top

    def _owner(self, shown: Shown) -> _Statement:
        """Return the statement that shown output is in or below, going by its indentation."""
        index = shown.indexes.start
        within = (each for each in self._simple if each.holds(index) and not shown.is_string)
        if statement := next(within, None):
            return statement
        limit = index - 1 if shown.is_string else index
        last = max((each.last for each in self._all if each.last <= limit), default=-1)
        ending = [each for each in self._all if each.last == last] or [_Statement(-1, -1)]
        depth = len(_indent(self._code[index].text))
        fitting = (each for each in ending if len(_indent(self._code[each.first].text)) <= depth)
        return next(fitting, ending[-1])


def _rewrite(
    code: Sequence[Line], shown: Sequence[Shown], wanted: list[str], mark: str
) -> Iterator[OutputFix]:
    """Share lines among existing comments and strings: one each, and the rest to the last."""
    remaining = wanted
    for each in shown:
        count = len(remaining) if each is shown[-1] else 1
        own, remaining = remaining[:count], remaining[count:]
        if each.length_in(own) == len(own):
            continue
        line = code[each.indexes.start]
        before = line.text[: each.column]
        if each.is_string and own and _fits_in_string(broken := _broken_up(own), each.opener):
            new = [each.opener, *broken, each.opener]
        else:
            new = [f"{mark} {text}" for text in own]
        texts = [before + text for text in new[:1]] + [_indent(before) + text for text in new[1:]]
        if not texts and before.strip():
            texts = [before]
        texts = [text.rstrip() for text in texts]
        replaced = each.indexes
        if each.is_string and new[:1] == [each.opener]:  # The closing quotes stay as they are.
            texts, replaced = [line.text, *texts[1:-1]], replaced[:-1]
        yield OutputFix(line, tuple(texts))
        yield from (OutputFix(code[index], ()) for index in replaced[1:])


def _broken_up(texts: list[str]) -> list[str]:
    """Lay out one long dict or list over several lines, as pytest-examples did in the string."""
    if len(texts) == 1 and len(texts[0]) > LONG_VALUE and texts[0][0] in "[{":
        with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            text = pprint.pformat(ast.literal_eval(texts[0]), sort_dicts=False)
            if is_same_value(text, texts[0]):
                return text.split("\n")
    return texts


def _fits_in_string(texts: Sequence[str], quotes: str) -> bool:
    """Whether the lines can stand in a string unescaped, and close neither it nor the fence."""
    if any(quotes in text or text.lstrip("> \t").startswith(("```", "~~~")) for text in texts):
        return False
    try:
        with warnings.catch_warnings(action="error"):
            ast.parse("\n".join([quotes, *texts, quotes]))
    except (SyntaxError, ValueError):
        return False
    return True


def _span(node: ast.stmt) -> _Statement:
    return _Statement(node.lineno - 1, (node.end_lineno or node.lineno) - 1)


def _indent(text: str) -> str:
    return text[: len(text) - len(text.lstrip())]

"""Show the values in a contract's failed assert, without changing the error that it raises.

pytest's own rewriting puts the values into the error's message. An example that catches the error
and prints it, as examples of validators do, would then print something that no reader ever sees.
"""

import ast
from collections.abc import Iterator
from itertools import count
from types import TracebackType
from typing import Any, Self

import pytest

from docwire.contracts.failures import ASSERT_VALUES
from docwire.contracts.sources import Source
from docwire.plugin import private

_RECORDER = "__docwire_assert__"  # Enums and dataclasses ignore such a name in a class's body.
_BODIES = ("body", "orelse", "finalbody", "handlers", "cases")
_OPERANDS = {
    ast.Attribute: ("value",),
    ast.BinOp: ("left", "right"),
    ast.BoolOp: ("values",),
    ast.Call: ("func", "args", "keywords"),
    ast.Compare: ("left", "comparators"),
    ast.keyword: ("value",),
    ast.Starred: ("value",),
    ast.UnaryOp: ("operand",),
}
"""The expressions that an explanation looks into, with the fields that hold their operands."""


def record_asserts(config: pytest.Config, tree: ast.Module, source: Source) -> None:
    """Make each assert record the values of its operands, unless pytest has `--assert=plain`."""
    has_asserts = any("assert" in line.text for line in source.lines)
    if has_asserts and config.getoption("assertmode") == "rewrite":
        _rewrite_statements(tree, source)


class Recorder:
    """A context manager around one assert. If the assert fails, it explains why on the error."""

    def __init__(self, test: str) -> None:
        self._test = test
        self._values: dict[int, object] = {}
        self._origins: list[str] = []

    def __call__(self, number: int, value: object) -> object:
        """Note the value of an operand, and return it."""
        self._values[number] = value
        return value

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        is_own = kind is AssertionError and trace is not None and trace.tb_next is None
        if is_own and 0 in self._values:
            setattr(error, ASSERT_VALUES, self._explanation())
        self._values.clear()

    def _explanation(self) -> str:
        # The same text gives the same operands the same numbers as when the assert was compiled.
        test = _recorded(ast.parse(f"({self._test})", mode="eval").body, count())
        match test:
            case ast.Call(args=[_, ast.Compare(ops=[operator], comparators=[right]) as compared]):
                symbol = ast.unparse(ast.Compare(ast.Name(""), [operator], [ast.Name("")])).strip()
                lines = private.comparison(symbol, self._value(compared.left), self._value(right))
            case _:
                lines = []
        values = ast.unparse(self._shown(test))
        summary, *details = lines or [values]
        return "\n".join([f"assert {summary}", *details, *reversed(self._origins)])

    def _value(self, node: Any) -> object:
        return node.value if isinstance(node, ast.Constant) else self._values[node.args[0].value]

    def _shown(self, node: Any) -> Any:
        """Return an expression with values in place of the operands that were evaluated."""
        number = None
        if isinstance(node, ast.Call):  # Every call in the test is within a call of the recorder.
            number, node = node.args[0].value, node.args[1]  # type: ignore[attr-defined]
        for field in _OPERANDS.get(type(node), ()):
            operand = getattr(node, field)
            is_list = isinstance(operand, list)
            setattr(node, field, [*map(self._shown, operand)] if is_list else self._shown(operand))
        if number not in self._values:
            return node
        if isinstance(node, ast.BinOp):
            return ast.Name(f"({ast.unparse(node)})")
        value = self._values[number]
        is_operation = isinstance(node, ast.BoolOp | ast.Compare | ast.UnaryOp)
        if is_operation or (isinstance(node, ast.Name) and private.goes_by_name(value)):
            return node
        text = private.short_repr(value)
        if isinstance(node, ast.Attribute | ast.Call):
            self._origins.append(f" +  where {text} = {ast.unparse(node)}")
        return ast.Name(text)


def _rewrite_statements(parent: ast.AST, source: Source) -> None:
    for field in _BODIES:
        if statements := getattr(parent, field, None):
            statements[:] = [new for each in statements for new in _rewritten(each, source)]


def _rewritten(node: ast.AST, source: Source) -> list[ast.AST]:
    """Turn `assert f(x)` into `with Recorder("f(x)") as r: assert r(0, f(r(1, x)))`."""
    # Python warns that an assert of a tuple is always true, but only while it can see the tuple.
    if not isinstance(node, ast.Assert) or isinstance(node.test, ast.Tuple):
        _rewrite_statements(node, source)
        return [node]
    at = _position(node)
    text = ast.Constant(source.segment(node.test), **at)
    node.test = _recorded(node.test, count())
    recorder = ast.Call(ast.Name(_RECORDER, ast.Load(), **at), [text], [], **at)
    return [
        ast.ImportFrom(__name__, [ast.alias(Recorder.__name__, _RECORDER, **at)], 0, **at),
        ast.With([ast.withitem(recorder, ast.Name(_RECORDER, ast.Store(), **at))], [node], **at),
    ]


def _recorded(node: Any, numbers: Iterator[int], *, is_callee: bool = False) -> Any:
    """Wrap an expression, and each operand within it, in a numbered call of the recorder."""
    number = next(numbers)
    for field in _OPERANDS.get(type(node), ()):
        if isinstance(operand := getattr(node, field), list):
            setattr(node, field, [_recorded(each, numbers) for each in operand])
        else:
            setattr(node, field, _recorded(operand, numbers, is_callee=field == "func"))
    is_named_callee = is_callee and isinstance(node, ast.Name | ast.Attribute)
    if number and (is_named_callee or isinstance(node, ast.Constant | ast.keyword | ast.Starred)):
        return node
    at = _position(node)
    arguments = [ast.Constant(number, **at), node]
    return ast.Call(ast.Name(_RECORDER, ast.Load(), **at), arguments, [], **at)


def _position(node: ast.stmt | ast.expr) -> dict[str, Any]:
    return {
        "lineno": node.lineno,
        "col_offset": node.col_offset,
        "end_lineno": node.end_lineno,
        "end_col_offset": node.end_col_offset,
    }

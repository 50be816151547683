"""Put off pytest's rewriting of an assert, which costs more than most contracts, until it fails.

That evaluates the assert a second time, so it is only done where nobody could tell: at the top
level, and with nothing in it but names, literals and comparisons, which pytest repeats anyway.
"""

import ast
import traceback
from types import CodeType

_COMPARISONS = (ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Is, ast.IsNot)


def can_wait(tree: ast.Module, text: str) -> bool:
    """Whether every assert in some code is of that kind."""
    asserts = [node for node in tree.body if type(node) is ast.Assert]
    # With no `;`, a line number is enough to tell which statement failed.
    return (
        text.count("assert") == len(asserts)
        and ";" not in text
        and all(_is_repeatable(node.test) and _is_repeatable(node.msg) for node in asserts)
    )


def failed_assert(tree: ast.Module, error: AssertionError, code: CodeType) -> ast.Module | None:
    """Return, as a module, the assert that itself raised an error."""
    *_, (frame, line) = traceback.walk_tb(error.__traceback__)
    if frame.f_code is not code:
        return None
    for node in tree.body:
        if type(node) is ast.Assert and node.lineno <= line <= (node.end_lineno or line):
            return ast.Module([node], [])
    return None


def _is_repeatable(node: ast.expr | None) -> bool:
    match node:
        case None | ast.Name():
            return True
        case ast.Compare(left, operators, others):
            are_plain = all(isinstance(each, _COMPARISONS) for each in operators)
            return are_plain and all(map(_is_repeatable, [left, *others]))
        case ast.BoolOp(_, parts) | ast.List(parts) | ast.Tuple(parts):
            return all(map(_is_repeatable, parts))
        case ast.UnaryOp(ast.Not(), operand):
            return _is_repeatable(operand)
    return _is_constant(node)


def _is_constant(node: ast.expr) -> bool:
    match node:
        case ast.BinOp(left, _, right):
            return _is_constant(left) and _is_constant(right)
        case ast.UnaryOp(_, operand):
            return _is_constant(operand)
    return type(node) is ast.Constant

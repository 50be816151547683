"""The rule `falsy-lost`: a test of truth takes `False` or 0 for a value that was not given."""

import ast
import re
from collections.abc import Iterator

from docwire.analysis import dotted, last_name
from docwire.audit.library import Library
from docwire.audit.model import Loss, Option

SEED = re.compile(r"(.*_)?(seed|random_state)")
_ZERO_MATTERS = re.compile(r"(.*_)?(timeout|retries|temperature|delay|precision|decimals)")


def find(library: Library) -> Iterator[Loss]:
    """Yield the tests that drop `False` from a three-way switch, or 0 from a seed or a limit."""
    for option in library.options:
        if not option.scope.is_function or not (falsy := _meaningful_falsy(option)):
            continue
        function, name = option.scope, option.name
        reads = function.references(name)
        users = [library.index.parents[each] for each in reads]
        if any(isinstance(each, ast.Compare) or last_name(each) == "isinstance" for each in users):
            continue  # The function does tell a missing value from a falsy one.
        for read in reads:
            if found := _dropping(library, read, falsy):
                what = f"is taken for missing at {{where}} when it is {falsy}"
                yield Loss(option, function, name, found[0], what, found[1])
                break


def _meaningful_falsy(option: Option) -> str:
    """Return the falsy value that a caller may mean, for an option that is None when not given."""
    if not isinstance(option.default, ast.Constant) or option.default.value is not None:
        return ""
    annotation = getattr(option.node, "annotation", None)
    if SEED.fullmatch(option.name) or _ZERO_MATTERS.fullmatch(option.name):
        types = set(re.findall(r"\w+", ast.unparse(annotation))) if annotation else {"int"}
        return "0" if types & {"int", "float"} else ""
    match annotation:
        case (
            ast.BinOp(ast.Name("bool"), ast.BitOr(), ast.Constant(None))
            | ast.Subscript(_, ast.Tuple([ast.Name("bool"), ast.Constant(None)]))
            | ast.Name("bool")
        ):
            return "False"
        case ast.Subscript(outer, ast.Name("bool")) if last_name(outer) == "Optional":
            return "False"
    return ""


def _dropping(library: Library, read: ast.Name, falsy: str) -> tuple[ast.AST, str] | None:
    """Return the code that drops a falsy value at a read, and the fix."""
    parents, name = library.index.parents, read.id
    test = parents[read] if isinstance(parents[read], ast.UnaryOp) else read
    given = f"test `{name} is not None`"
    match parent := parents[test]:
        case ast.BoolOp(ast.Or(), [first, *_, last]) if first is read:
            is_value = isinstance(
                parents[parent], (ast.Assign, ast.AnnAssign, ast.keyword, ast.Dict, ast.Call)
            )
            if is_value and _is_fallback(last, name, falsy):
                rest = " or ".join(map(ast.unparse, parent.values[1:]))
                return parent, f"write `{rest} if {name} is None else {name}`"
        case ast.IfExp(_, body, orelse) if parent.test is read and dotted(body) == name:
            return (read, given) if _is_fallback(orelse, name, falsy) else None
        case ast.If(_, [ast.Assign([target], value)], []) if test is not read:
            if dotted(target) == name and _is_fallback(value, name, falsy):
                return test, f"test `{name} is None`"
        case ast.If(_, body, orelse) if test is read and (falsy == "0" or not orelse):
            inner = (node for each in body for node in ast.walk(each))
            is_passed = any(isinstance(each, ast.Name) and each.id == name for each in inner)
            if is_passed and (len(body) == 1 or SEED.fullmatch(name)):
                return read, given
    return None


def _is_fallback(node: ast.expr, name: str, falsy: str) -> bool:
    """Tell whether an expression stands in for a missing value, and may differ from a falsy one."""
    if isinstance(node, ast.Constant):
        return bool(node.value) or (falsy == "0" and node.value is None)
    # With two switches, `a or b` is plain logic, unless the second is the first one's default.
    return falsy == "0" or name in ast.unparse(node).lower()

"""Recognise validation: a statement that looks at one value, and only raises or warns."""

import ast
import re
from typing import TypeGuard

from docwire.analysis.index import Index
from docwire.analysis.scopes import Scope, dotted, last_name

_PREDICATE = re.compile(
    r"_*(is|has|valid|exists).*|(full)?match|search|(starts|ends)with|lower|upper|strip|get|keys"
    r"|all|any|abs|callable|fields|float|getattr|int|len|max|min|range|set|str|tuple|type"
)
_DISMISSAL = re.compile(r"deprecat|future|ignor|no effect|no longer|support|implement|used", re.I)


def check_around(index: Index, node: ast.AST, scope: Scope) -> ast.stmt | None:
    """Return the statement around a read, if all that it does is validate what is read."""
    statement = index.outermost_statement(node)
    if not isinstance(statement, (ast.If, ast.Assert, ast.For)) or not scope.is_function:
        return None
    if isinstance(statement, ast.If) and isinstance(statement.body[-1], (ast.Assign, ast.Return)):
        return None  # Most statements are ruled out here, at no cost.
    tests: list[ast.expr] = []
    reports: list[ast.AST] = []
    if not _split(statement, tests, reports) or not reports or not _is_reached(statement, scope):
        return None
    if _switches_a_warning(tests, reports, last_name(node)):
        return None
    calls = (each for test in tests for each in ast.walk(test) if isinstance(each, ast.Call))
    if not all(_PREDICATE.fullmatch(last_name(call)) for call in calls):
        return None
    subject = {dotted(node)}
    own = {each.id for each in ast.walk(statement) if _is_assigned_name(each)}
    if {name for test in tests for name in _variables(index, test, scope)} - own != subject:
        return None
    mentioned = {name for report in reports for name in _variables(index, report, scope)}
    allowed = {scope.self_name, f"{scope.self_name}.__class__"}
    if scope.name.startswith("_") and not scope.name.endswith("__"):
        allowed |= set(scope.parameters)  # A helper is told what to call the value.
    return statement if mentioned <= own | subject | allowed else None


def is_unconditional(index: Index, node: ast.AST, scope: Scope) -> bool:
    """Tell whether every call of a function evaluates a node, unless it raises before."""
    statement = index.outermost_statement(node)
    return (
        isinstance(statement, (ast.Expr, ast.Assign, ast.AnnAssign, ast.Return))
        and _is_reached(statement, scope)
        and not any(
            isinstance(each, (ast.IfExp, ast.BoolOp, ast.comprehension)) or hasattr(each, "elt")
            for each in index.ancestors(node)
        )
    )


def _switches_a_warning(tests: list[ast.expr], reports: list[ast.AST], name: str) -> bool:
    """Tell a flag that turns a warning on or off from a warning about the flag itself."""
    match tests:
        case [ast.Name() | ast.Attribute()]:
            warns_when_set = True
        case [ast.UnaryOp(ast.Not(), ast.Name() | ast.Attribute())]:
            warns_when_set = False
        case [ast.Compare(_, [ast.Is() | ast.Eq()], [ast.Constant(value)])]:
            warns_when_set = bool(value)
        case _:
            return False
    if not any(isinstance(each, ast.Call) for each in reports):
        return False
    text = " ".join(map(ast.unparse, reports))
    return not (_DISMISSAL.search(text) and (warns_when_set or name.lstrip("_") in text))


def _is_reached(statement: ast.stmt, scope: Scope) -> bool:
    return all(each.lineno >= statement.lineno for each in scope.returns)


def _split(root: ast.stmt, tests: list[ast.expr], reports: list[ast.AST]) -> bool:
    """Sort a statement's parts into tests and reports. Return False if it has any other part."""
    statements = [root]
    for statement in statements:
        match statement:
            case ast.If(test, body, orelse) | ast.For(_, test, body, orelse):
                tests.append(test)
                statements += body + orelse
            case ast.Assert(test, message):
                tests.append(test)
                reports.append(message or test)
            case ast.Raise():
                reports.append(statement)
            case ast.Expr(ast.Call() as call) if "warn" in last_name(call):
                reports.append(call)
            case ast.Assign([ast.Name()], ast.JoinedStr() | ast.Constant(str()) as message):
                if not _is_followed_by_report(statement, statements):
                    return False
                reports.append(message)
            case _:
                return False
    return True


def _is_followed_by_report(message: ast.Assign, statements: list[ast.stmt]) -> bool:
    following = statements[statements.index(message) + 1 :][:1]
    names = (dotted(node) for each in following for node in ast.walk(each))
    return dotted(message.targets[0]) in names


def _is_assigned_name(node: ast.AST) -> TypeGuard[ast.Name]:
    return isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)


def _variables(index: Index, code: ast.AST, scope: Scope) -> set[str]:
    """Return the local variables, and the attributes of `self`, that some code mentions."""
    found = set()
    for node in ast.walk(code):
        if isinstance(node, ast.Name) and (holder := scope.defining(node.id)) and holder.parent:
            parent = index.parents[node]
            is_attribute = node.id == holder.self_name and isinstance(parent, ast.Attribute)
            if not (is_attribute and last_name(parent).isupper()):  # A constant of the class.
                found.add(dotted(parent) if is_attribute else node.id)
    return found

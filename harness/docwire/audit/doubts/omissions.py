"""Recognise a call that leaves an option out on purpose."""

import ast
from collections.abc import Container

from docwire.analysis.arguments import Signature
from docwire.analysis.index import Index
from docwire.analysis.scopes import Scope, dotted, last_name
from docwire.audit.doubts.remarks import description, is_conditional
from docwire.audit.model import Option

_MANY_OMISSIONS = 3
"""A call that leaves out so many options belongs to a path on which they do not apply."""
_MANY_CASES = 12
"""In a function with so many `if` statements, an option seldom applies to every path."""


def omits_many(function: Scope, signature: Signature, passed: Container[str]) -> bool:
    """Tell whether a call leaves out too many of a function's options for it to be a slip."""
    omitted = (each for each in function.parameters if each not in passed)
    return sum(map(signature.could_take, omitted)) >= _MANY_OMISSIONS


def looks_deliberate(index: Index, option: Option, call: ast.Call, signature: Signature) -> bool:
    """Tell whether an option seems to apply only to the other paths through its function."""
    if is_conditional(option) or _is_for_empty_input(call):
        return True
    function = option.scope
    twins = (signature.passed(e) for e in function.calls if last_name(e) == last_name(call))
    has_option = [option.name in each for each in twins if each is not None]
    if any(has_option):
        return has_option.count(True) < has_option.count(False)
    if signature.scope is not function and _is_a_first_step(index, function, call):
        return True
    receiver, *rest = dotted(call.func).split(".")
    if receiver == function.self_name and len(rest) > 1 and not description(option):
        return True  # The call goes to a part of the object, and no docstring promises more.
    return sum(isinstance(each, ast.If) for each in ast.walk(function.node)) >= _MANY_CASES


def _is_for_empty_input(call: ast.Call) -> bool:
    """Tell whether a call is given an empty literal as its data, which no option can affect."""
    data = call.args or [each.value for each in call.keywords[:1]]
    displays = (each for each in data if isinstance(each, (ast.List, ast.Tuple, ast.Dict)))
    return any(ast.unparse(each) in ("[]", "()", "{}") for each in displays)


def _is_a_first_step(index: Index, function: Scope, call: ast.Call) -> bool:
    """Tell whether a call's result goes into a variable that is neither returned nor stored."""
    match index.statement_of(call):
        case ast.Assign([ast.Name(name)]):
            users = (index.parents[each] for each in function.reads.get(name, ()))
            return not any(isinstance(each, (ast.Return, ast.Assign)) for each in users)
    return False

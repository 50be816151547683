"""The rule `not-forwarded`: an option that is left out of a call which could take it."""

import ast
from collections.abc import Iterator
from itertools import takewhile

from docwire.analysis.arguments import Signature, signature_of
from docwire.analysis.checks import check_around, is_unconditional
from docwire.analysis.code import Code
from docwire.analysis.index import Index
from docwire.analysis.paths import can_share_a_path, is_last_step
from docwire.analysis.scopes import Scope, last_name
from docwire.analysis.tidying import only_fills_default
from docwire.audit.doubts.omissions import looks_deliberate, omits_many
from docwire.audit.doubts.remarks import is_admitted
from docwire.audit.model import Fault, Option


def not_forwarded(code: Code, option: Option) -> Iterator[Fault]:
    """Yield the first call that omits an option, on a path that makes no other use of it."""
    function, index = option.scope, code.index
    reads = function.references(option.name) if function.is_function else []
    if not reads:
        return
    # A use that every run reaches before it can return shares a path with every call.
    if any(
        is_unconditional(index, each, function)
        and _is_use(code, each, function)
        and not _is_only_stored(code, each, function)
        for each in reads
    ):
        return
    for call in sorted(function.calls, key=lambda call: call.lineno):
        callees = code.receivers.callees(call, function)
        signature = signature_of(code, callees[0]) if callees else None
        if not signature or not signature.could_take(option.name):
            continue
        passed = signature.passed(call)
        if (
            passed is None
            or option.name in passed
            or not _delegates(code, function, call, signature)
        ):
            continue
        uses = [each for each in reads if _is_use(code, each, function)]
        if function.owner and _is_blind_to_self(function, call, signature.scope):
            uses = [each for each in uses if not _is_only_stored(code, each, function)]
        elif not uses or omits_many(function, signature, passed):
            continue
        if any(can_share_a_path(index, each, call) for each in uses):
            continue
        if code.frames.reads(function) or is_admitted(index, option, call):
            continue
        if looks_deliberate(index, option, call, signature):
            continue
        what = (
            f"is left out of the call to `{callees[0].scope.qualname}` at {{where}}, "
            "and has no other use on that path"
        )
        yield Fault("not-forwarded", option, call, what, f"pass `{option.name}={option.name}`")
        return


def _is_use(code: Code, read: ast.Name, function: Scope) -> bool:
    index = code.index
    return not check_around(index, read, function) and not only_fills_default(read, index.parents)


def _delegates(code: Code, function: Scope, call: ast.Call, signature: Signature) -> bool:
    """Tell whether a call does the function's own work, and not some chore on the side."""
    index = code.index
    if any(isinstance(each, ast.Raise) for each in index.ancestors(call)):
        return False
    if isinstance(index.parents[call], ast.Expr) and not is_last_step(index, call):
        is_twin = [each for each in function.calls if last_name(each) == last_name(call)]
        if len(is_twin) < 2 and last_name(call) != "__init__":
            return False
    own = set(function.parameters) - {function.self_name}
    given = [*call.args, *(each.value for each in call.keywords)]
    if signature.scope is function:  # A recursive call works on a part of the input.
        names = (node for each in given for node in ast.walk(each) if isinstance(node, ast.Name))
        return any(
            each.id in function.bindings and not _is_a_setting(index, each, call) for each in names
        )
    return any(isinstance(each, ast.Name) and each.id in own for each in given)


def _is_a_setting(index: Index, name: ast.Name, call: ast.Call) -> bool:
    """Tell whether a variable only configures a new argument, as in `f(ones(2, dtype=a.dtype))`."""
    inner = takewhile(lambda each: each is not call, index.ancestors(name))
    return any(isinstance(each, ast.keyword) and each not in call.keywords for each in inner)


def _is_blind_to_self(function: Scope, call: ast.Call, callee: Scope) -> bool:
    """Tell whether a call passes options on to a class or static method of the same class."""
    is_unbound = callee.is_function and (callee.is_class_method or not callee.self_name)
    has_self = any(last_name(each) == function.self_name for each in call.args)
    is_forwarding = any(each.arg == last_name(each.value) for each in call.keywords)
    return callee.owner is function.owner and is_unbound and is_forwarding and not has_self


def _is_only_stored(code: Code, read: ast.Name, function: Scope) -> bool:
    match code.index.parents[read]:
        case ast.Assign([ast.Attribute(ast.Name(name))]):
            return name == function.self_name
    return False

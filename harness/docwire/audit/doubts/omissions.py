"""Doubts about a call that leaves an option out, or a test that drops a falsy one."""

import ast
from itertools import takewhile

from docwire.analysis import Scope, dotted, is_last_step, last_name
from docwire.audit.docstrings import passages
from docwire.audit.library import Library
from docwire.audit.model import Loss, Omission
from docwire.audit.rules.falsy_lost import SEED
from docwire.audit.rules.lost_in_copy import COPY
from docwire.audit.uses import uses_on_path

_MANY_OMISSIONS = 3
_MANY_CASES = 12
"""In a function with so many `if` statements, an option seldom applies to every path."""


def has_other_use(library: Library, loss: Loss) -> bool:
    """Tell whether a value is used elsewhere, and nothing shows that this place needs it too."""
    if "." in loss.name or isinstance(loss.node, ast.arg):
        return True  # It is an attribute, or a helper ignores it and makes no call that takes it.
    omission = loss.omission
    return bool(omission and loss.node is omission.call and uses_on_path(library, omission))


def has_no_sign(library: Library, loss: Loss) -> bool:
    """Doubt every finding of a rule that asks for no evidence."""
    return True


def omits_many(library: Library, loss: Loss) -> bool:
    """Tell whether a call leaves out too many of the values at hand for it to be a slip."""
    assert loss.omission
    return loss.omission.others + 1 >= _MANY_OMISSIONS


def is_guessed(library: Library, loss: Loss) -> bool:
    """Tell whether only the callee's name links a value that has some use to the call."""
    omission = loss.omission
    return bool(omission and (omission.is_guessed or not omission.signature) and not loss.reach)


def is_on_side_path(library: Library, loss: Loss) -> bool:
    """Tell whether an option seems to apply only to the other paths through its function."""
    assert loss.omission
    function, call, signature = loss.scope, loss.omission.call, loss.omission.signature
    if _is_for_empty_input(call) or not _gets_the_input(library, loss.omission):
        return True
    twins = [each for each in function.calls if last_name(each) == last_name(call)]
    passing = sum(loss.name in map(dotted, ast.walk(each)) for each in twins)
    if passing and passing * 2 < len(twins):
        return True  # The calls that pass it are the special case.
    if signature and signature.scope is function:
        return False
    return (
        not _gives_the_result(library, call)
        or _is_chosen_by_its_own_data(library, call)
        or sum(isinstance(each, ast.If) for each in ast.walk(function.node)) >= _MANY_CASES
    )


def may_be_no_copy(library: Library, loss: Loss) -> bool:
    """Tell whether a method is not named as a copy, speaks of the option, or goes on working."""
    method = loss.scope
    assert isinstance(loss.node, ast.Call)
    return (
        not COPY.fullmatch(method.name)
        or bool(passages(method, loss.option.name))
        or _is_finished_elsewhere(library, method, loss.node)
    )


def may_falsy_be_default(library: Library, loss: Loss) -> bool:
    """Tell whether nothing shows that a falsy value should act otherwise than a missing one."""
    if SEED.fullmatch(loss.name):
        return False
    is_only_skipped = isinstance(loss.node, ast.Name) and isinstance(
        library.index.parents[loss.node], ast.If
    )
    return is_only_skipped or loss.what_happens.endswith("0")


def _is_for_empty_input(call: ast.Call) -> bool:
    """Tell whether a call is given an empty literal as its data, which no option can affect."""
    data = call.args or [each.value for each in call.keywords[:1]]
    displays = (each for each in data if isinstance(each, (ast.List, ast.Tuple, ast.Dict)))
    return any(ast.unparse(each) in ("[]", "()", "{}") for each in displays)


def _is_chosen_by_its_own_data(library: Library, call: ast.Call) -> bool:
    """Tell whether the branch around a call tests its receiver or an argument, as `"b" in mode`."""
    branches = (e for e in library.index.ancestors(call) if isinstance(e, (ast.If, ast.IfExp)))
    branch = next(branches, None)
    own = {dotted(each) for each in (*call.args, *(each.value for each in call.keywords))}
    own.update(each.arg or "" for each in call.keywords)
    own.add(dotted(call.func).rpartition(".")[0])
    tested = {dotted(each) for each in ast.walk(branch.test)} if branch else set()
    return bool(own & tested - {"", "self"})


def _gives_the_result(library: Library, call: ast.Call) -> bool:
    """Tell whether a function returns a call's result, or ends with the call."""
    index = library.index
    node: ast.AST = call
    while isinstance(index.parents[node], (ast.Await, ast.IfExp, ast.ListComp)):
        node = index.parents[node]
    parent = index.parents[node]
    if isinstance(parent, ast.Assign) and isinstance(parent.targets[0], ast.Name):
        reads = index.scope_of(call).references(parent.targets[0].id)
        return all(isinstance(index.parents[each], ast.Return) for each in reads)
    return isinstance(parent, ast.Return) or (
        isinstance(parent, ast.Expr) and is_last_step(index, call)
    )


def _is_finished_elsewhere(library: Library, method: Scope, call: ast.Call) -> bool:
    """Tell whether the new object is handed to, or asked to run, code that may complete it."""
    parents = library.index.parents
    parent = parents[call]
    if not isinstance(parent, (ast.Assign, ast.AnnAssign)):
        return not isinstance(parent, ast.Return)
    target = parent.targets[0] if isinstance(parent, ast.Assign) else parent.target
    users = [parents[each] for each in method.reads.get(last_name(target), [])]
    if not any(isinstance(each, ast.Return) for each in users):
        return True
    for user in users:
        if isinstance(user, ast.Attribute):
            outer = parents[user]
            arguments = outer.args if isinstance(outer, ast.Call) else []
            if any(_holder(each) == method.self_name for each in arguments):
                return True
        elif not isinstance(user, ast.Return):
            return True
    return False


def _holder(argument: ast.expr) -> str:
    """Return the variable that an argument passes whole, as `self` and `self.state()` do."""
    match argument:
        case ast.Name(name) | ast.Call(ast.Attribute(ast.Name(name))):
            return name
    return ""


def _gets_the_input(library: Library, omission: Omission) -> bool:
    """Tell whether a call works on its function's own arguments."""
    function, call = omission.function, omission.call
    given = [*call.args, *(each.value for each in call.keywords)]
    if omission.signature and omission.signature.scope is function:
        # A recursive call works on a part of the input.
        names = (node for each in given for node in ast.walk(each) if isinstance(node, ast.Name))
        return any(
            each.id in function.bindings and not _is_a_setting(library, each, call)
            for each in names
        )
    own = set(function.parameters) - {function.self_name}
    has_namesake = any(each.arg == last_name(each.value).lstrip("_") for each in call.keywords)
    has_input = any(isinstance(each, ast.Name) and each.id in own for each in given)
    return has_namesake or has_input


def _is_a_setting(library: Library, name: ast.Name, call: ast.Call) -> bool:
    """Tell whether a variable only configures a new argument, as in `f(ones(2, dtype=a.dtype))`."""
    inner = takewhile(lambda each: each is not call, library.index.ancestors(name))
    return any(isinstance(each, ast.keyword) and each not in call.keywords for each in inner)

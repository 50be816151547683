"""Tell what else a function does with a value that one of its calls leaves out."""

import ast

from docwire.analysis import (
    Scope,
    can_share_a_path,
    check_around,
    dotted,
    last_name,
    only_fills_default,
)
from docwire.audit.library import Library
from docwire.audit.model import Omission


def reads_of(library: Library, function: Scope, value: str) -> list[ast.expr]:
    """Return a function's reads of a variable, or of an attribute such as `self.size`."""
    first, *attributes = value.split(".")
    holder = function if attributes else function.defining(first) or function
    found: list[ast.expr] = []
    for read in (
        holder.references(first) if first in holder.bindings else holder.reads.get(first, ())
    ):
        node: ast.AST = read
        for _ in attributes:
            node = library.index.parents.get(node, node)
        if isinstance(node, ast.expr) and dotted(node) == value:
            found.append(node)
    return found


def is_accounted_for(library: Library, omission: Omission) -> bool:
    """Tell whether the code shows that a call does not lose the value after all."""
    index, function, call, value = library.index, omission.function, omission.call, omission.value
    reads = reads_of(library, function, value)
    first = value.partition(".")[0]
    if not reads and value in function.parameters:
        return True  # The rules for unread values report it.
    if library.code.frames.reads(function) or not _is_bound_before(library, function, first, call):
        return True
    if any(_is_refused(library, read, function) for read in reads):
        return True
    around = [call, *index.ancestors(call)]
    if any(isinstance(each, (ast.Raise, ast.ExceptHandler)) for each in around):
        return True  # An error, or a second try in another way.
    given = {dotted(node) for each in omission.passed.values() for node in ast.walk(each)}
    given.update(dotted(node) for each in call.args for node in ast.walk(each))
    holder = value.rpartition(".")[0]
    if value in given or holder in {dotted(each) for each in omission.passed.values()} - {""}:
        return True  # It is passed after all, in another argument.
    if dotted(call.func).startswith(f"{value}.") or value in _targets(index.statement_of(call)):
        return True  # The call is made on the value, or makes it.
    if holder and dotted(call.func).rpartition(".")[0] == holder:
        return True  # A method of the object can read the attribute itself.
    # The value chose this branch, as in `f(x, size=size) if size else f(x)`.
    tests = {each.test for each in around if isinstance(each, (ast.If, ast.IfExp))}
    choosers = (each for each in reads if not _judges_other_data(index.parents[each], each))
    return any(not tests.isdisjoint([read, *index.ancestors(read)]) for read in choosers)


def _judges_other_data(parent: ast.AST, read: ast.expr) -> bool:
    """Tell whether a value is what something else is held against, as in `name not in skip`."""
    match parent:
        case ast.Compare(ast.Name() | ast.Attribute() as left):
            return left is not read
        case ast.Call(function):
            return function is read
    return False


def uses_on_path(library: Library, omission: Omission) -> list[ast.expr]:
    """Return the function's uses of the value that can run together with the call."""
    index, function, call = library.index, omission.function, omission.call
    is_blind = _is_blind_to_self(omission)
    return [
        read
        for read in reads_of(library, function, omission.value)
        if not only_fills_default(read, index.parents)
        and not (is_blind and _is_stored_on_self(library, read, function))
        and can_share_a_path(index, read, call)
        and not check_around(index, read, function)
    ]


def _is_bound_before(library: Library, function: Scope, name: str, call: ast.Call) -> bool:
    """Tell whether a variable has its value on the way to a call, and not only elsewhere."""
    bindings = function.bindings.get(name)
    if not bindings or isinstance(bindings[0], ast.arg):
        return True
    index = library.index
    blocks = {function.node, *index.ancestors(call)}
    return any(
        isinstance(each, ast.Name)
        and each.lineno < call.lineno
        and index.parents[index.statement_of(each)] in blocks
        and isinstance(statement := index.statement_of(each), (ast.Assign, ast.AnnAssign))
        and not isinstance(statement.value, ast.Constant)
        and can_share_a_path(index, each, call)
        for each in bindings
    )


def _is_refused(library: Library, read: ast.expr, function: Scope) -> bool:
    """Tell whether a check says that no other value than the default is implemented."""
    check = check_around(library.index, read, function)
    return bool(check) and "NotImplementedError" in map(last_name, ast.walk(check or read))


def _targets(statement: ast.stmt) -> set[str]:
    targets = getattr(statement, "targets", None) or [getattr(statement, "target", ast.Pass())]
    return {dotted(node) for each in targets for node in ast.walk(each)}


def _is_blind_to_self(omission: Omission) -> bool:
    """Tell whether a call passes options on to a class or static method of the same class."""
    function, callee = omission.function, omission.signature and omission.signature.scope
    if not callee or not function.owner or callee.owner is not function.owner:
        return False
    is_unbound = callee.is_class_method or not callee.self_name
    has_self = any(last_name(each) == function.self_name for each in omission.call.args)
    return is_unbound and omission.neighbours > 0 and not has_self


def _is_stored_on_self(library: Library, read: ast.expr, function: Scope) -> bool:
    match library.index.parents[read]:
        case ast.Assign([ast.Attribute(ast.Name(name))]):
            return name == function.self_name
    return False

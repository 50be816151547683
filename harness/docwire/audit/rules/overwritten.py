"""The rule `overwritten`: a constructor stores an option, and then replaces it unread."""

import ast
from collections.abc import Iterator

from docwire.analysis import Scope, dotted, is_copy_of
from docwire.audit.library import Library
from docwire.audit.model import Loss


def find(library: Library) -> Iterator[Loss]:
    """Yield the assignments, and the calls to a base class, that undo an earlier assignment."""
    for function in library.functions:
        if function.name != "__init__" or not function.self_name:
            continue
        if not _may_overwrite(library, function):
            continue
        stored: dict[str, str] = {}
        for statement in function.body:
            yield from _undone(library, function, statement, stored)
            target, value = _assignment(statement)
            name = target.rpartition(".")[2].lstrip("_")
            if value and "." in target and name in function.parameters and is_copy_of(value, name):
                stored[target] = name


def _may_overwrite(library: Library, function: Scope) -> bool:
    targets = [target for target, _ in map(_assignment, function.body) if "." in target]
    return len(set(targets)) < len(targets) or bool(library.omissions.within(function))


def _undone(
    library: Library, function: Scope, statement: ast.stmt, stored: dict[str, str]
) -> Iterator[Loss]:
    """Yield what a statement overwrites, and forget the attributes that it may read."""
    if not stored:
        return
    target, value = _assignment(statement)
    if isinstance(value, (ast.Name, ast.Attribute, ast.Constant)):
        stored.pop(dotted(value), None)
        name = stored.pop(target, "")
        if name and name not in dotted(value).split("."):
            what = f"is stored in `{target}`, which is overwritten at {{where}}"
            option = library.option_behind(function, name)
            yield Loss(option, function, name, statement, what, "remove this assignment")
        return
    for omission in library.omissions.within(function):
        base, name = omission.signature and omission.signature.scope, omission.value
        if base and base.name == "__init__" and omission.call is getattr(statement, "value", None):
            resets = {_assignment(each)[0] for each in base.body}
            for target in [each for each in resets if stored.get(each) == name]:
                if isinstance(statement, ast.Expr):
                    what = f"is stored in `{target}`, which `{omission.callee}` resets at {{where}}"
                    option = library.option_behind(function, name)
                    yield Loss(option, function, name, omission.call, what, omission.fix, omission)
    mentioned = {dotted(each) for each in ast.walk(statement)}
    if function.self_name in mentioned or "super" in mentioned:
        is_plain = value and all(dotted(each) != function.self_name for each in ast.walk(value))
        for each in [target] if is_plain else list(stored):
            stored.pop(each, None)


def _assignment(statement: ast.stmt) -> tuple[str, ast.expr | None]:
    match statement:
        case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
            return dotted(target), value
    return "", None

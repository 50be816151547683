"""Look for the call that a function's unread value was meant for."""

import ast

from docwire.analysis import Scope, arguments_of, dotted
from docwire.audit.library import Library
from docwire.audit.model import Omission

REMOVE = "use it, or remove it"


def rightful_call(library: Library, function: Scope, name: str) -> Omission | None:
    """Return a call that gets the function's other values, and could take this one too."""
    own = set(function.parameters) - {function.self_name, name}
    found = []
    for call in function.calls:
        given = [*call.args, *(each.value for each in call.keywords)]
        shared = own & {dotted(node) for each in given for node in ast.walk(each)}
        is_namesake = isinstance(call.func, ast.Attribute) and call.func.attr == function.name
        if (shared or is_namesake) and (omission := _omission(library, function, call, name)):
            found.append((len(shared), -call.lineno, omission))
    return max(found, key=lambda each: each[:2])[2] if found else None


def _omission(library: Library, function: Scope, call: ast.Call, name: str) -> Omission | None:
    signature, is_guessed = library.omissions.callee_of(call, function)
    if not signature or signature.scope is function or not signature.could_take(name):
        return None
    passed = arguments_of(library.code, call, signature.positional)
    default = signature.defaults[name]
    if passed is None or (
        name in passed and not (default and ast.dump(passed[name]) == ast.dump(default))
    ):
        return None  # To pass another value is a choice. To pass the default is not.
    callee = library.omissions.name_of(call, signature)
    return Omission(function, call, callee, name, name, passed, signature, 0, 0, False, is_guessed)

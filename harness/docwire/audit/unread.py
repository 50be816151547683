"""Look for the call that a function's unread value was meant for."""

import ast

from docwire.analysis import Scope, Signature, arguments_of, dotted
from docwire.audit.library import Library
from docwire.audit.model import Omission

REMOVE = "use it, or remove it"


def rightful_call(library: Library, function: Scope, name: str) -> Omission | None:
    """Return a call that gets the function's other values, and could use this one too."""
    own = set(function.parameters) - {function.self_name, name}
    found = []
    for call in function.calls:
        given = [*call.args, *(each.value for each in call.keywords)]
        shared = own & {dotted(node) for each in given for node in ast.walk(each)}
        is_namesake = isinstance(call.func, ast.Attribute) and call.func.attr == function.name
        if not (shared or is_namesake) or isinstance(library.index.parents[call], ast.Raise):
            continue
        signature, is_guessed = library.omissions.callee_of(call, function)
        if not signature or signature.scope is function or not _uses(library, signature, name):
            continue
        passed = arguments_of(library.code, call, signature.positional)
        if passed is None:
            continue
        if name in passed and ast.dump(passed[name]) != ast.dump(signature.defaults[name] or call):
            return None  # To pass another value is a choice. To pass the default is not.
        callee = library.omissions.name_of(call, signature)
        omission = Omission(
            function, call, callee, name, name, passed, signature, is_guessed=is_guessed
        )
        found.append((len(shared), -call.lineno, omission))
    return max(found, key=lambda each: each[:2])[2] if found else None


def _uses(library: Library, signature: Signature, name: str) -> bool:
    """Tell whether a callee has an option that it reads or, if it is a stub, an override reads."""
    callee = signature.scope
    if not signature.could_take(name) or callee.is_class or not callee.is_stub:
        return signature.could_take(name)
    return any(
        name in each.parameters and each.references(name)
        for each in library.functions_named[callee.name]
    )

"""Tell what the decorators of a function or class may do with its arguments."""

import ast
from typing import NamedTuple

from docwire.analysis.code import Code
from docwire.analysis.construction import RECORD_DECORATORS
from docwire.analysis.scopes import Scope, last_name

# Decorators from these modules pass arguments on without acting on them.
_TRANSPARENT_MODULES = {"abc", "builtins", "contextlib", "dataclasses", "functools", "typing"}
_TRANSPARENT_NAMES = {"deprecated", *RECORD_DECORATORS}
_METADATA_READERS = {"callable", "getattr", "hasattr", "isinstance", "setattr", "wraps"}


class Wrapper(NamedTuple):
    """A function that a decorator puts in the place of the decorated one."""

    function: Scope
    forwarded: set[ast.AST]
    """The reads that only pass an argument on to the decorated function."""


def wrappers_of(code: Code, decorated: Scope) -> list[Wrapper] | None:
    """Return the wrappers around a function or class, or None if a decorator is not understood."""
    found: list[Wrapper] = []
    for node in decorated.decorators:
        assert decorated.parent
        is_called = isinstance(node, ast.Call)
        named = node.func if isinstance(node, ast.Call) else node
        decorator = code.names.resolve(named, decorated.parent)
        if last_name(node) in ("setter", "getter", "deleter") or _is_transparent(decorator):
            continue
        if not isinstance(decorator, Scope) or not decorator.is_function or decorator.decorators:
            return None
        if is_called:
            inner = [code.names.resolve(e.value, decorator) for e in decorator.returns if e.value]
            decorator = inner[0] if len(set(inner)) == 1 else None
        wrappers = _wrappers(code, decorator) if isinstance(decorator, Scope) else None
        if wrappers is None or (wrappers and decorated.is_class):
            return None
        found += wrappers
    return found


def _is_transparent(decorator: object) -> bool:
    if not isinstance(decorator, str) or "singledispatch" in decorator:
        return False
    module, _, name = decorator.rpartition(".")
    return module in _TRANSPARENT_MODULES or name in _TRANSPARENT_NAMES


def _wrappers(code: Code, decorator: Scope) -> list[Wrapper] | None:
    """Read a decorator that only returns, marks or calls the function which it is given."""
    if not decorator.is_function or decorator.owner or not decorator.positional:
        return None
    name = decorator.positional[0]
    found: dict[Scope, set[ast.AST]] = {}
    for node in decorator.references(name):
        parent, scope = code.index.parents[node], code.index.scope_of(node)
        if isinstance(parent, ast.Call) and parent.func is node and scope.parent is decorator:
            values = [*parent.args, *(each.value for each in parent.keywords)]
            forwarded = {each.value if isinstance(each, ast.Starred) else each for each in values}
            found.setdefault(scope, set()).update(forwarded)
        elif not isinstance(parent, (ast.Return, ast.Attribute)) and not (
            isinstance(parent, ast.Call) and last_name(parent) in _METADATA_READERS
        ):
            return None
    for each in decorator.returns:
        is_same = isinstance(each.value, ast.Name) and each.value.id == name
        if not is_same and not (each.value and code.names.resolve(each.value, decorator) in found):
            return None
    return [Wrapper(*each) for each in found.items()]

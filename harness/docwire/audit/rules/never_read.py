"""The rule `never-read`: the value of an option reaches no use, and is not stored either."""

import ast
import re
from collections.abc import Iterator

from docwire.analysis import Attribute, Parameter, Reach, Scope, overwriting
from docwire.audit.docstrings import description
from docwire.audit.library import Library
from docwire.audit.model import Loss, Option
from docwire.audit.unread import REMOVE, rightful_call

_PASSED_ON = re.compile(r"\b(pass(ed)?|forward(ed)?) (\w+ )?to\b", re.I)


def find(library: Library) -> Iterator[Loss]:
    """Yield the options, and the keys of `**kwargs`, that end in some function."""
    for option, reach in library.dead_ends.items():
        ends = [each for each in reach.places if isinstance(each, Parameter)]
        if ends and not any(isinstance(each, Attribute) for each in reach.places):
            yield _loss(library, option, reach, ends[-1])
    for function in library.functions:
        yield from _unread_kwargs(library, function)
        for call in function.calls:
            if type(call.func) is ast.Attribute and call.func.attr in ("get", "pop"):
                yield from _unread_key(library, function, call)


def _loss(library: Library, option: Option, reach: Reach, end: Parameter) -> Loss:
    function, name = end.function, end.name
    reads, checks = function.references(name), reach.checks_in(end)
    overwrite = overwriting(library.index, function, name, None)
    omission = None if end.shape else rightful_call(library, function, name)
    node, fix = function.bindings[name][0], REMOVE
    if function is not option.scope:
        what = f"is passed to `{function.qualname}`, which never uses it ({{where}})"
        fix = f"use it in `{function.qualname}`, or remove it"
    elif overwrite and not _mentions(overwrite, name):
        node, what = overwrite, "is overwritten at {where} before it is used"
    elif omission:
        what = f"is never used, though `{omission.callee}` takes it at {{where}}"
    elif checks:
        node, what = checks[0], "is checked at {where}, but never used"
    elif reads:
        node, what = max(reads, key=lambda each: each.lineno), "goes no further than {where}"
    else:
        what = "is never read"
    if omission and node is not overwrite:
        node, fix = omission.call, omission.fix
    return Loss(
        option, function, option.name if end.shape else name, node, what, fix, omission, reach
    )


def _mentions(code: ast.AST, name: str) -> bool:
    names = (each for each in ast.walk(code) if isinstance(each, ast.Name))
    return any(each.id == name and isinstance(each.ctx, ast.Load) for each in names)


def _unread_kwargs(library: Library, function: Scope) -> Iterator[Loss]:
    """Yield the `**kwargs` that a docstring says are passed on, and that nothing reads."""
    kwargs = function.arguments.kwarg
    if not kwargs or function.references(kwargs.arg) or library.code.frames.reads(function):
        return
    option = library.key_option(function, kwargs.arg, kwargs.arg, kwargs)
    if option.is_public and any(map(_PASSED_ON.search, description(option))):
        fix = f"pass `**{kwargs.arg}` on, or remove it"
        yield Loss(option, function, kwargs.arg, kwargs, "is never read", fix)


def _unread_key(library: Library, function: Scope, lookup: ast.Call) -> Iterator[Loss]:
    """Yield a key that a function takes out of `**kwargs` or another dict, and then forgets."""
    parents = library.index.parents
    match lookup:
        case ast.Call(ast.Attribute(ast.Name(mapping), method), [ast.Constant(str(key)), *_]):
            binding = function.bindings.get(mapping, [None])[0]
        case _:
            return
    match parents[lookup]:
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            if function.references(name) or name.startswith("_") or name in function.outer_names:
                return
        case ast.Expr() if method == "get":  # A bare `pop` discards the key on purpose.
            name = key
        case _:
            return
    if (
        not isinstance(binding, ast.arg)
        or not key.isidentifier()
        or library.code.frames.reads(function)
    ):
        return
    users = (parents[each] for each in function.references(mapping))
    if method == "get" and not all(isinstance(e, (ast.Attribute, ast.Compare)) for e in users):
        return  # The dict is passed on, with the key still in it.
    option = library.key_option(function, mapping, key, lookup)
    what = f"is taken from `{mapping}` at {{where}}, and never used"
    omission = rightful_call(library, function, name)
    yield Loss(option, function, name, lookup, what, omission.fix if omission else REMOVE, omission)

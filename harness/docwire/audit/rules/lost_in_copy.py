"""The rule `lost-in-copy`: an object leaves an option out when it makes another like itself."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from docwire.analysis import Attribute, Callee, Scope, arguments_of, last_name, signature_of
from docwire.audit.library import Library
from docwire.audit.model import Loss, Omission, Option

COPY = re.compile(r"_*(deep_?)?(copy|clone|duplicate|replace|evolve|with_\w+?|copy_with)_*")
"""The names of the methods that promise a copy."""


def find(library: Library) -> Iterator[Loss]:
    """Yield the calls that rebuild an object from its attributes, without one of its options."""
    options = defaultdict(list)
    for option in library.options:
        if option.symbol.is_class:
            options[option.symbol].append(option)
    for cls, own in options.items():
        for method, call in _rebuilds(library, cls):
            yield from _losses(library, cls, own, method, call)


def _losses(
    library: Library, cls: Scope, options: list[Option], method: Scope, call: ast.Call
) -> Iterator[Loss]:
    signature = signature_of(library.code, Callee(cls))
    passed = arguments_of(library.code, call, signature.positional) if signature else None
    if not signature or passed is None:
        return
    if any(last_name(each) == method.self_name for each in passed.values()):
        return  # The constructor gets the whole object, and can take from it what it likes.
    kept = sum(_is_own(method, name, value) for name, value in passed.items())
    omitted = len(signature.defaults.keys() - passed.keys())
    if not COPY.fullmatch(method.name) and (kept < 2 or kept <= omitted):
        return
    mentioned = {last_name(each).lstrip("_") for each in ast.walk(method.node)}
    if mentioned & {"dict__", "setattr", "vars"}:
        return
    for option in options:
        if option.name in passed or option.name not in signature.defaults:
            continue
        if not passed and method.owner is not option.scope.owner:
            continue  # A base class that passes nothing at all copies in some other way.
        attributes = _attributes(library, option)
        if not attributes or mentioned & {option.name, *(each.lstrip("_") for each in attributes)}:
            continue
        attribute = attributes[0].removeprefix(f"_{cls.name.lstrip('_')}")
        value = f"{method.self_name}.{attribute}"
        omission = Omission(
            method, call, cls.name, option.name, value, passed, signature, kept, omitted - 1
        )
        what = f"is left out when `{method.name}` copies the object at {{where}}"
        yield Loss(option, method, value, call, what, omission.fix, omission)


def _rebuilds(library: Library, cls: Scope) -> Iterator[tuple[Scope, ast.Call]]:
    """Yield the calls by which the instance methods of a class make another of that class."""
    code = library.code
    for ancestor in code.classes.ancestors(cls):
        own_names = ["type", "__class__", *([cls.name] if ancestor is cls else [])]
        for method in ancestor.children:
            for call in method.calls if method.returns else ():
                if (
                    last_name(call.func) in own_names
                    and method.self_name
                    and not method.is_class_method
                    and code.classes.lookup(cls, method.name) is method
                    and Callee(cls) in code.receivers.callees(call, method)
                ):
                    yield method, call


def _is_own(method: Scope, name: str, value: ast.expr) -> bool:
    """Tell whether an argument is the object's own attribute of the same name."""
    return any(
        isinstance(each, ast.Attribute)
        and last_name(each.value) == method.self_name
        and each.attr.lstrip("_") == name
        for each in ast.walk(value)
    )


def _attributes(library: Library, option: Option) -> list[str]:
    """Return the attributes in which the constructor keeps an option."""
    reach = library.reach(option)
    places = library.program.summaries.reachable(reach.entries if reach else (), only_direct=True)
    stored = [each.name for each in places if isinstance(each, Attribute)]
    return sorted(stored, key=lambda name: name.lstrip("_") != option.name)

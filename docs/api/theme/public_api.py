"""A Griffe extension that makes the API reference show what a user needs, and nothing else."""

import ast
from collections.abc import Collection, Iterator
from typing import Any

import griffe

_EMPTY = {"dict": "{}", "list": "[]", "tuple": "()"}


class PublicApi(griffe.Extension):
    """Hides internal members and source expressions, and finds the types that need an entry.

    Args:
        data_classes: The base class of the classes whose methods are all internal hooks.
        internal: Other internal members, each as `Class.member`.
    """

    def __init__(self, data_classes: str, internal: Collection[str]) -> None:
        self._base, self._internal = data_classes, internal

    def on_package(self, *, pkg: griffe.Module, **_: Any) -> None:
        """Tidy a package, and leave the unexported types for the template in `pkg.extra`."""
        for each in list(_walk(pkg)):
            if self._is_internal(each):
                each.parent.del_member(each.name)
            elif isinstance(each, griffe.Attribute):
                each.value = _shown_value(each)
            elif isinstance(each, griffe.Function):
                for parameter in each.parameters:
                    parameter.default = _resolved(parameter.default, pkg)
        exported = [
            _final(module.members[str(name)])
            for module in (pkg, *pkg.modules.values())
            for name in module.exports or ()
        ]
        # A function that has the name of its module is hidden behind that module.
        exported = [each.members.get(each.name, each) for each in exported]
        pkg.extra["public_api"]["types"] = _unexported_types(exported, pkg)

    def _is_internal(self, member: griffe.Object) -> bool:
        owner = member.parent
        if not isinstance(owner, griffe.Class):
            return False
        if f"{owner.name}.{member.name}" in self._internal:
            return True
        if member.name == "__init__" or "classmethod" in member.labels:
            return False
        is_field = member.is_attribute and member.name in owner.parameters
        return not is_field and any(each.path == self._base for each in (owner, *owner.mro()))


def _walk(parent: griffe.Object) -> Iterator[griffe.Object]:
    yield parent
    for member in parent.members.values():
        if isinstance(member, griffe.Object):
            yield from _walk(member)


def _final(member: griffe.Object | griffe.Alias) -> griffe.Object:
    return member.final_target if isinstance(member, griffe.Alias) else member


def _own(name: griffe.ExprName, package: griffe.Module) -> griffe.Object | None:
    """Return what a name stands for, if the package defines it."""
    head, _, path = name.canonical_path.partition(".")
    if head != package.name or "(" in path:  # Griffe writes a parameter as `function(name)`.
        return None
    return _final(package.get_member(path))


def _resolved(default: str | griffe.Expr | None, package: griffe.Module) -> Any:
    """Return a default as its value, in place of a constant's name or a call of `dict`."""
    if isinstance(default, griffe.ExprCall) and not default.arguments:
        return _EMPTY.get(str(default.function), default)
    if isinstance(default, griffe.ExprName):
        constant = _own(default, package)
        if isinstance(constant, griffe.Attribute) and _is_literal(constant.value):
            return constant.value
    return default


def _shown_value(attribute: griffe.Attribute) -> str | griffe.Expr | None:
    """Keep a literal, an enum's member and a type alias. Any other value is only source code."""
    value = attribute.value
    is_alias = attribute.parent.is_module and not attribute.name.isupper()
    is_member = isinstance(value, griffe.ExprAttribute) and value.last.name.isupper()
    return value if is_alias or is_member or _is_literal(value) else None


def _is_literal(value: str | griffe.Expr | None) -> bool:
    try:
        ast.literal_eval(str(value))
    except (ValueError, SyntaxError):
        return False
    return value is not None


def _unexported_types(exported: list[griffe.Object], package: griffe.Module) -> list[griffe.Object]:
    """Return the package's types that a reader meets in signatures, and that no module exports."""
    seen, pending, found = {each.path for each in exported}, list(exported), []
    while pending:
        for annotation in _annotations(pending.pop()):
            parts = annotation.iterate(flat=True) if isinstance(annotation, griffe.Expr) else ()
            for name in (each for each in parts if isinstance(each, griffe.ExprName)):
                named = _own(name, package)
                if named and named.parent.is_module and named.name[0] != "_":
                    if named.path not in seen:
                        found.append(named)
                        pending.append(named)
                    seen.add(named.path)
    return sorted(found, key=lambda each: each.name)


def _annotations(shown: griffe.Object) -> Iterator[str | griffe.Expr | None]:
    if isinstance(shown, griffe.Function):
        yield shown.returns
        yield from (parameter.annotation for parameter in shown.parameters)
    elif isinstance(shown, griffe.Attribute):
        yield from (shown.annotation, shown.value)
    elif isinstance(shown, griffe.Class):
        for name, member in shown.all_members.items():
            if name == "__init__" or name[0] != "_":
                yield from _annotations(_final(member))

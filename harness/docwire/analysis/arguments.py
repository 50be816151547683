"""Compare the arguments of a call with the signature of what it calls."""

import ast
from typing import NamedTuple

from docwire.analysis.code import Code
from docwire.analysis.receivers import Callee
from docwire.analysis.scopes import Scope


class Signature(NamedTuple):
    """The parameters that a caller sees."""

    scope: Scope
    positional: list[str]
    defaults: dict[str, ast.expr | None]
    """Every parameter, with its default if it has one."""
    has_kwargs: bool

    def could_take(self, name: str) -> bool:
        """Tell whether there is an option of this name, which the function reads."""
        scope = self.scope
        return bool(self.defaults.get(name) and (scope.is_class or scope.references(name)))

    def passed(self, call: ast.Call) -> dict[str, ast.expr] | None:
        """Return a call's arguments by name, or None if it unpacks some that cannot be seen."""
        keywords = {each.arg: each.value for each in call.keywords if each.arg}
        is_starred = any(isinstance(each, ast.Starred) for each in call.args)
        if is_starred or len(keywords) < len(call.keywords):
            return None
        return dict(zip(self.positional, call.args, strict=False)) | keywords


def signature_of(code: Code, callee: Callee) -> Signature | None:
    """Return the signature of a function, or of a class's constructor."""
    scope, skipped = callee.scope, int(callee.is_bound)
    if scope.is_class:
        if makers := code.construction.functions(scope):
            scope, skipped = makers[-1], 1
        elif code.construction.has_generated_init(scope):
            fields = code.construction.fields(scope)
            defaults = {name.lstrip("_"): each.value for name, each in fields.items()}
            return Signature(scope, list(defaults), defaults, has_kwargs=True)
        else:
            return None
    arguments, positional = scope.arguments, scope.positional
    padding = [None] * (len(positional) - len(arguments.defaults))
    values = [*padding, *arguments.defaults, *arguments.kw_defaults]
    defaults = dict(list(zip(scope.parameters, values, strict=True))[skipped:])
    return Signature(scope, positional[skipped:], defaults, arguments.kwarg is not None)

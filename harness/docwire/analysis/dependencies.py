"""Read the signatures of installed packages, without importing them."""

import ast
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path

from docwire.analysis.arguments import Signature, signature_of
from docwire.analysis.code import Code
from docwire.analysis.receivers import Callee
from docwire.analysis.scopes import Scope, dotted


class Dependencies:
    """The packages that some code imports. Only the files that a question needs are parsed."""

    def __init__(self, code: Code) -> None:
        self._code = code
        self._package = cache(_installed)

    def signature(self, call: ast.Call, scope: Scope) -> Signature | None:
        """Return the signature of the installed function, class or method that a call reaches."""
        function = call.func
        if isinstance(name := self._code.names.resolve(function, scope), str):
            return self._signature(name)
        if not isinstance(function, ast.Attribute) or not scope.owner:
            return None
        is_super = isinstance(function.value, ast.Call) and dotted(function.value.func) == "super"
        if is_super or dotted(function.value) == scope.self_name:
            return self.inherited(scope.owner, function.attr)
        return None

    def inherited(self, cls: Scope, method: str) -> Signature | None:
        """Return the signature that a class's nearest base from another package gives a method."""
        bases = (each for each in self._code.classes.order(cls) if isinstance(each, str))
        return next(filter(None, (self._signature(each, method) for each in bases)), None)

    def _signature(self, name: str, method: str = "") -> Signature | None:
        top, *parts = name.split(".")
        code = None if top in self._code.index.roots else self._package(top)
        if code is None:
            return None
        found: object = code.index.module(top)
        for part in [*parts, method] if method else parts:
            if not isinstance(found, Scope):
                return None
            look_up = code.classes.lookup if found.is_class else code.names.member
            found = look_up(found, part)
        if not isinstance(found, Scope) or not found.parent:
            return None
        is_bound = bool(method and found.self_name) or found.has_decorator("classmethod")
        return signature_of(code, Callee(found, is_bound))


def _installed(top: str) -> Code | None:
    spec = PathFinder.find_spec(top)
    if not spec or not spec.origin or not spec.origin.endswith(".py"):
        return None
    file = Path(spec.origin)
    return Code({top: file.parent if spec.submodule_search_locations else file})

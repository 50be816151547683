"""Find the calls that leave out an argument, although their function has a value of that name."""

import ast
import io
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache, cached_property

from docwire.analysis import (
    Callee,
    Code,
    Dependencies,
    Scope,
    Signature,
    arguments_of,
    dotted,
    last_name,
    signature_of,
)
from docwire.audit.model import Omission

_STANDARD_METHODS = {
    name for each in (io.TextIOWrapper, dict, list, set, str) for name in dir(each)
}
_GENERIC = {"", "dict", "format", "partial", "replace", "update"}
"""Two calls to one of these need have nothing to do with each other."""


class Omissions:
    """Holds each call of a function against the variables and attributes in its reach."""

    def __init__(self, code: Code, dependencies: Dependencies) -> None:
        self._code, self._dependencies = code, dependencies
        self.within = cache(lambda function: list(self._within(function)))
        """Return the omissions in the calls of a function, in the order of their lines."""

    def callee_of(
        self, call: ast.Call, function: Scope, *, is_worth_parsing: bool = True
    ) -> tuple[Signature | None, bool]:
        """Return the signature that a call reaches, and whether that is a guess from its name."""
        code = self._code
        if callees := code.receivers.callees(call, function):
            return signature_of(code, callees[0]), False
        if is_worth_parsing and (signature := self._dependencies.signature(call, function)):
            return signature, False
        return self._guess(call, function), True

    def name_of(self, call: ast.Call, signature: Signature | None) -> str:
        """Return what to call the callee in a message."""
        scope = signature and signature.scope
        if scope and scope.owner and scope.is_function and scope.name == last_name(call.func):
            return scope.qualname.rpartition("<locals>.")[2]
        return dotted(call.func) or ast.unparse(call.func)

    def _within(self, function: Scope) -> Iterator[Omission]:
        calls: dict[str, list[ast.Call]] = defaultdict(list)
        for call in function.calls:
            if call.args or call.keywords or last_name(call.func) == function.name:
                calls[_callee_text(call)].append(call)
        variables = _variables(function)
        found: list[Omission] = []
        for group in calls.values():
            name = last_name(group[0].func)
            twins = (
                _twin_keywords(group, variables) if len(group) > 1 and name not in _GENERIC else {}
            )
            takes = self._options_by_callee.get(name, ())
            for call in group:
                if twins or self._may_omit(call, function, variables, takes):
                    found += self._in_call(function, call, variables, twins, group)
        yield from sorted(found, key=lambda each: (each.call.lineno, each.call.col_offset))

    def _may_omit(
        self, call: ast.Call, function: Scope, variables: set[str], takes: "set[str] | tuple[()]"
    ) -> bool:
        """Tell from names alone whether a call is worth resolving."""
        if takes and not variables.isdisjoint(takes):
            return True
        values = [*call.args, *(each.value for each in call.keywords)]
        if takes and any(type(each) is ast.Attribute for each in values):
            return True
        if takes and call.keywords and call.keywords[-1].arg is None:
            return True
        return _forwards(call, function)

    def _in_call(
        self,
        function: Scope,
        call: ast.Call,
        variables: set[str],
        twins: dict[str, str],
        group: list[ast.Call],
    ) -> Iterator[Omission]:
        signature, is_guessed = self.callee_of(
            call, function, is_worth_parsing=_forwards(call, function)
        )
        positional = signature.positional if signature else []
        passed = arguments_of(self._code, call, positional) if signature or twins else None
        if passed is None:
            return
        missing = [name for name in signature.defaults if name not in passed] if signature else []
        missing = [name for name in missing if signature and signature.could_take(name)]
        values = {name: name for name in missing if name in variables}
        holders = Counter(
            dotted(value).rpartition(".")[0]
            for name, value in passed.items()
            if is_namesake(name, value)
        )
        for holder, count in holders.most_common():
            for name in missing if holder and (count >= 2 or holder == function.self_name) else ():
                if name not in values and (value := self.attribute(function, holder, name)):
                    values[name] = value
        for name, value in twins.items():
            is_taken = name in missing or not signature or name not in signature.defaults
            if (
                name not in passed
                and is_taken
                and (signature or not _fills_more(call, group, name))
            ):
                values.setdefault(name, value)
        sources = Counter(value.rpartition(".")[0] for value in values.values())
        for name, value in values.items():
            holder = value.rpartition(".")[0]
            has_twin = name in twins or self._is_given_by_position(group, positional, name, value)
            yield Omission(
                function,
                call,
                callee=self.name_of(call, signature),
                keyword=name,
                value=value,
                passed=passed,
                signature=signature,
                neighbours=holders[holder],
                others=sources[holder] - 1,
                has_twin=has_twin,
                is_guessed=is_guessed and not has_twin,
            )

    def _is_given_by_position(
        self, calls: list[ast.Call], positional: list[str], name: str, value: str
    ) -> bool:
        at = positional.index(name) if name in positional else -1
        return any(0 <= at < len(each.args) and dotted(each.args[at]) == value for each in calls)

    def attribute(self, function: Scope, holder: str, name: str) -> str:
        """Return the code for an object's attribute of some name, if it has one."""
        code = self._code
        cls = code.receivers.class_of(ast.parse(holder, mode="eval").body, function)
        if cls is None:
            reads = code.index.attribute_reads.get(name, ())
            near = (each for each in reads if dotted(each.value) == holder)
            is_read = any(code.index.scope_of(each).source is function.source for each in near)
            return f"{holder}.{name}" if is_read else ""
        for attribute in (name, f"_{name}"):
            if code.receivers.writes(cls, attribute) or attribute in code.construction.fields(cls):
                return f"{holder}.{attribute}"
        return ""

    def _guess(self, call: ast.Call, function: Scope) -> Signature | None:
        """Return the signature that all the package's methods of a name have, if the call fits."""
        code = self._code
        if not isinstance(call.func, ast.Attribute) or call.func.attr in _STANDARD_METHODS:
            return None
        if code.names.resolve(call.func, function):
            return None
        methods = [each for each in self._methods.get(call.func.attr, ()) if each is not function]
        if not methods or any(each.parameters != methods[0].parameters for each in methods):
            return None
        signature = signature_of(code, Callee(methods[0], methods[0].self_name is not None))
        assert signature
        keywords = {each.arg for each in call.keywords if each.arg}
        given = keywords | set(signature.positional[: len(call.args)])
        required = {name for name, default in signature.defaults.items() if not default}
        fits = len(call.args) <= len(signature.positional) and required <= given and bool(given)
        return signature if fits and keywords <= signature.defaults.keys() else None

    @cached_property
    def _methods(self) -> dict[str, list[Scope]]:
        found = defaultdict(list)
        for scope in self._code.index.complete().scopes.values():
            if scope.owner and scope.is_function and not scope.has_decorator("overload"):
                found[scope.name].append(scope)
        return found

    @cached_property
    def _options_by_callee(self) -> dict[str, set[str]]:
        """The names of the defaulted parameters of all the functions and classes of each name."""
        found: dict[str, set[str]] = defaultdict(set)
        for scope in self._code.index.complete().scopes.values():
            if scope.parent and (
                scope.is_class or scope.arguments.defaults or scope.arguments.kwonlyargs
            ):
                signature = signature_of(self._code, Callee(scope))
                names = (
                    [name for name, each in signature.defaults.items() if each] if signature else []
                )
                found[scope.name].update(names)
        found["cls"] = found["type"] = found["__class__"] = found["__init__"]
        return found


def _callee_text(call: ast.Call) -> str:
    """Return a text that is the same for two calls of a function if their callee is."""
    return dotted(call.func) or f"(…).{last_name(call.func)}"


def _variables(function: Scope) -> set[str]:
    """Return the variables of a function, and the parameters of the functions around it."""
    found = set(function.bindings).difference(function.loop_names)
    found.difference_update(each.name for each in function.children)
    outer = function.parent
    while outer and outer.is_function:
        found.update(outer.parameters)
        outer = outer.parent
    return found - {function.self_name}


def _forwards(call: ast.Call, function: Scope) -> bool:
    """Tell whether a call passes settings on by name, or calls the method that it overrides."""
    if len(call.keywords) > 1 and sum(is_namesake(e.arg, e.value) for e in call.keywords) > 1:
        return True
    is_same = type(call.func) is ast.Attribute and call.func.attr == function.name
    return is_same and len(function.parameters) > 1


def _twin_keywords(calls: list[ast.Call], variables: set[str]) -> dict[str, str]:
    """Return the keywords that some calls fill with a value of the same name, with its code."""
    return {
        each.arg: value
        for call in calls
        for each in call.keywords
        if each.arg
        and is_namesake(each.arg, each.value)
        and ("." in (value := dotted(each.value)) or value in variables)
    }


def _fills_more(call: ast.Call, twins: list[ast.Call], keyword: str) -> bool:
    """Tell whether a call may pass by position what its twins pass by a keyword."""
    named = (each for each in twins if any(one.arg == keyword for one in each.keywords))
    return all(len(call.args) > len(each.args) for each in named)


def is_namesake(name: str | None, value: ast.expr) -> bool:
    """Tell whether an argument is a variable or an attribute with its parameter's name."""
    if type(value) is ast.Name:
        return value.id == name
    return type(value) is ast.Attribute and value.attr.lstrip("_") == name and bool(dotted(value))

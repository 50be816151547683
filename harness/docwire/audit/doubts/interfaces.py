"""Recognise a function that takes a parameter only because some interface demands it."""

import ast
import io
from collections import Counter, defaultdict
from functools import cached_property

from docwire.analysis.code import Code
from docwire.analysis.decorators import wrappers_of
from docwire.analysis.scopes import Scope, last_name, strings
from docwire.audit.doubts.remarks import docstring, passages

_STANDARD_METHODS = {
    name for each in (io.TextIOWrapper, io.BytesIO, dict, list) for name in dir(each)
}
_PLAIN_BASES = {"abc.ABC", "builtins.object", "typing.Generic", "typing.NamedTuple"}
_HANDING = (ast.Dict, ast.List, ast.Tuple, ast.keyword, ast.arguments, ast.Call, ast.Return)
_A_CONVENTION = 3
"""So many unread parameters, in one function or by one name, are not a slip."""


class Interfaces:
    """Looks for stubs, overrides, protocols, callbacks and conventions."""

    def __init__(self, code: Code) -> None:
        self._code = code

    def demand(self, function: Scope, parameter: str) -> bool:
        """Tell whether a function that makes no use of a parameter may have to take it anyway."""
        is_constructor = function.name in ("__init__", "__new__")
        documents = [function, function.owner] if is_constructor else [function]
        is_promised = any(each and passages(docstring(each), parameter) for each in documents)
        if _is_trivial(function) or (
            not is_promised and self._follows_convention(function, parameter)
        ):
            return True
        is_registered = wrappers_of(self._code, function) is None
        if is_registered and (
            not is_promised
            or _reads_little(function, parameter)
            or sum(parameter in _unread(e) for e in self._functions[function.name]) >= _A_CONVENTION
            or self._is_decorated_for(function, parameter)
        ):
            return True
        if is_constructor:
            return self._subclass_reads(function, parameter) or (
                not is_promised and self._is_made_uniformly(function, parameter)
            )
        return self._is_callback(function) or self._implements(function, parameter)

    def _follows_convention(self, function: Scope, parameter: str) -> bool:
        return (
            _reads_little(function, parameter)
            or self._unread_names[parameter] >= _A_CONVENTION
            or (not function.owner and self._has_counterpart(function))
        )

    def _has_counterpart(self, function: Scope) -> bool:
        """Tell whether another module has a function of the same kind, with the same signature."""
        return any(
            each.source is not function.source
            or (each is not function and each.name == function.name)
            for each in self._kinds[_kind(function)]
        )

    def _implements(self, method: Scope, parameter: str) -> bool:
        """Tell whether a method overrides another, is overridden, or has a shared signature."""
        if not (owner := method.owner):
            return False
        classes = self._code.classes
        twins = (each for each in self._functions[method.name] if each is not method)
        prefix = method.name.lstrip("_").partition("_")[0]
        texts = self._code.index.strings
        return (
            method.name in _STANDARD_METHODS
            or any(not isinstance(e, Scope) and e not in _PLAIN_BASES for e in classes.order(owner))
            or any(method.name in each.bindings for each in classes.family(owner) - {owner})
            or any(each.owner and parameter in each.parameters for each in twins)
            or classes.defines(owner, "__getattribute__")
            # A visitor's methods are looked up by a name that is put together.
            or any(f"{prefix}_{end}" in texts for end in ("", "%s", "{}"))
        )

    def _subclass_reads(self, constructor: Scope, parameter: str) -> bool:
        assert constructor.owner
        below = self._code.classes.descendants(constructor.owner)
        overrides = (self._code.names.member(each, constructor.name) for each in below)
        return any(
            isinstance(each, Scope) and len(each.reads.get(parameter, ())) > 1 for each in overrides
        )

    def _is_made_uniformly(self, constructor: Scope, parameter: str) -> bool:
        """Tell whether a constructor takes a parameter to fit a record, or its related classes."""
        assert constructor.owner
        code = self._code
        ancestors = code.classes.ancestors(constructor.owner)
        if any(self._loads_records(method) for each in ancestors for method in each.children):
            return True

        def takes(cls: Scope) -> bool:
            found = code.names.member(cls, constructor.name)
            return isinstance(found, Scope) and found.is_function and parameter in found.parameters

        if any(map(takes, ancestors[1:])):
            # It was not forgotten if the base class is given another value for it.
            calls = (each for each in constructor.calls if last_name(each) == constructor.name)
            return any(keyword.arg == parameter for each in calls for keyword in each.keywords)
        siblings = {each for base in ancestors[1:] for each in code.classes.descendants(base)}
        return any(map(takes, siblings - code.classes.family(constructor.owner)))

    def _loads_records(self, method: Scope) -> bool:
        """Tell whether a class method calls `cls(**data)`, which fails on a key that is unknown."""
        if not method.is_function or not method.is_class_method:
            return False
        own = method.arguments.kwarg and method.arguments.kwarg.arg
        return any(
            keyword.arg is None and last_name(keyword.value) != own
            for call in method.calls
            if self._code.receivers.own_class(call.func, method)
            for keyword in call.keywords
        )

    def _is_decorated_for(self, function: Scope, parameter: str) -> bool:
        """Tell whether a decorator may read a parameter, or hand the function to a framework."""
        code = self._code
        assert function.parent
        position = function.parameters.index(parameter) if parameter in function.parameters else -1
        for node in function.decorators:
            if last_name(node) in ("classmethod", "staticmethod"):
                continue
            named = node.func if isinstance(node, ast.Call) else node
            found = code.names.resolve(named, function.parent)
            # A name with several definitions is unresolved, though its source is at hand.
            rivals = [each for each in self._functions[last_name(node)] if not each.owner]
            sources = [found] if isinstance(found, Scope) else [] if found else rivals
            if not sources or any(parameter in strings(each.node) for each in sources):
                return True
            literals = [each.value for each in ast.walk(node) if isinstance(each, ast.Constant)]
            if any(parameter in str(e) or (type(e) is int and e == position) for e in literals):
                return True
        return False

    def _is_callback(self, function: Scope) -> bool:
        """Tell whether the package hands a function to other code, rather than calling it."""
        code = self._code
        assert function.parent
        mentions: list[ast.AST] = [*code.index.attribute_reads.get(function.name, ())]
        for holder in self._importers.get(function.name, set()) | {function.parent}:
            mentions += holder.references(function.name)
        for each in mentions:
            parent, scope = code.index.parents[each], code.index.scope_of(each)
            is_assigned = (
                isinstance(parent, (ast.Assign, ast.BoolOp, ast.IfExp)) and scope.is_function
            )
            if getattr(parent, "func", None) is each or not (
                is_assigned or isinstance(parent, _HANDING)
            ):
                continue
            on_self = isinstance(each, ast.Attribute) and code.receivers.self_class(
                each.value, scope
            )
            if (on_self and function.owner) or code.names.resolve(each, scope) is function:
                return True
        return False

    @cached_property
    def _functions(self) -> dict[str, list[Scope]]:
        found: dict[str, list[Scope]] = defaultdict(list)
        for scope in self._code.index.complete().scopes.values():
            if scope.is_function:
                found[scope.name] += [] if scope.has_decorator("overload") else [scope]
        return found

    @cached_property
    def _kinds(self) -> dict[tuple[str, ...], list[Scope]]:
        found = defaultdict(list)
        for group in self._functions.values():
            for function in group:
                found[_kind(function)].append(function)
        return found

    @cached_property
    def _importers(self) -> dict[str, set[Scope]]:
        found = defaultdict(set)
        for scope in self._code.index.complete().scopes.values():
            for name in () if scope.parent else scope.bindings:
                found[name].add(scope)
        return found

    @cached_property
    def _unread_names(self) -> Counter[str]:
        functions = (each for group in self._functions.values() for each in group)
        return Counter(name for each in functions if not each.is_stub for name in _unread(each))


def _reads_little(function: Scope, parameter: str) -> bool:
    """Tell whether a function ignores so much of its signature that it cannot be a slip."""
    unread = _unread(function)
    required = function.positional[: len(function.positional) - len(function.arguments.defaults)]
    return (
        len(unread) >= _A_CONVENTION
        or 1 < len(unread) == len(function.parameters) - bool(function.self_name)
        or not set(unread).isdisjoint(set(required) - {parameter})
    )


def _kind(function: Scope) -> tuple[str, ...]:
    """Return the last word of a function's name, and its parameters."""
    return function.name.rpartition("_")[2], *function.parameters


def _unread(function: Scope) -> list[str]:
    names = [name for name in function.parameters if name not in function.reads]
    return [name for name in names if name != function.self_name and not function.references(name)]


def _is_trivial(function: Scope) -> bool:
    """Tell whether a function does nothing with any input, as a null object's methods do."""
    match function.body:
        case [ast.Raise()] | [ast.Return(None)]:
            return True
        case [ast.Return(ast.Constant())]:
            return function.owner is not None
        case [ast.Return(ast.Name())] if function.owner:
            # A default that returns its input, in a class that exists to be subclassed.
            return any(each.is_stub for each in function.owner.children if each.is_function)
    return function.is_stub

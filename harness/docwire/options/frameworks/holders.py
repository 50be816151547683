"""Find the reads of a value that is kept in a holder: a namespace of flags, or a configuration.

A holder is made by a framework, so the flow analysis cannot know its class. Its values are found
by their names instead, and the holder is followed only to see whether it is ever used whole.
"""

import ast
from collections.abc import Iterable, Iterator
from functools import cached_property

from docwire.analysis import VALUE, Attribute, Parameter, Place, Read, last_name, places_for
from docwire.options.frameworks.model import Entry
from docwire.options.frameworks.reader import Reader

_BY_NAME = {"get", "getConfig", "getattr", "hasattr", "pop", "setdefault"}
_AS_A_WHOLE = {"__dict__", "_get_kwargs", "copy", "data", "items", "values"}
_LOOKS_AT_NO_VALUE = (ast.Assert, ast.Compare, ast.Expr, ast.If, ast.UnaryOp)


class Holder:
    """The expressions that give a holder, such as the calls of `parse_args`."""

    def __init__(self, reader: Reader, origins: Iterable[ast.expr], noun: str) -> None:
        """Without origins, the holder is taken to be read by other code."""
        self._reader, self._index = reader, reader.index
        self._origins, self._noun = list(origins), noun

    def entry(self, name: str, declared_at: ast.AST, *, may_be_called: bool = False) -> Entry:
        """Return where the package may read one of the holder's values."""
        reads = [*self._attribute_reads(name, may_be_called), *self._key_reads(name)]
        places: list[Place] = [Read(each, VALUE) for each in reads]
        if not self._doubt:
            return Entry(places)
        # Any string of that name may be what a computed lookup is given.
        declaration = self._index.statement_of(declared_at)
        may_be_looked_up = any(
            self._index.statement_of(each) is not declaration
            and getattr(self._index.parents[each], "arg", "") != "dest"
            for each in self._index.strings.get(name, ())
        )
        return Entry([*places, *self._unpacked_into(name)], may_be_looked_up, self._doubt)

    def _attribute_reads(self, name: str, may_be_called: bool) -> Iterator[ast.AST]:
        code = self._reader.code
        for node in self._index.attribute_reads.get(name, ()):
            scope = self._index.scope_of(node)
            is_method = self._reader.call_of(node) and not may_be_called
            if is_method or code.names.resolve(node.value, scope):
                continue
            # An object of the package that sets such an attribute itself is not the holder.
            cls = code.receivers.class_of(node.value, scope)
            if self._doubt or not (cls and code.receivers.writes(cls, name)):
                yield node

    def _key_reads(self, name: str) -> Iterator[ast.AST]:
        for text in self._index.strings.get(name, ()):
            parent = self._index.parents[text]
            keys: list[ast.expr] = [text]
            if isinstance(parent, ast.Assign) and isinstance(target := parent.targets[0], ast.Name):
                keys = [*self._index.scope_of(text).references(target.id)]
            for key in keys:
                match lookup := self._index.parents[key]:
                    case ast.Subscript(ctx=ast.Load()) | ast.Compare(_, [ast.In() | ast.NotIn()]):
                        yield lookup
                    case ast.Call() if last_name(lookup) in _BY_NAME:
                        yield lookup

    def _unpacked_into(self, name: str) -> Iterator[Place]:
        """Yield the parameters of that name in the functions that are called with `**`."""
        for scope in self._reader.scopes:
            if scope.is_function and name in scope.parameters:
                called = (
                    scope.owner.name if scope.owner and scope.name == "__init__" else scope.name
                )
                calls = self._reader.calls_named(called) + self._reader.calls_named("func")
                if any(each.arg is None for call in calls for each in call.keywords):
                    yield Parameter(scope, name)

    @cached_property
    def _doubt(self) -> str:
        """Say where the holder is used as a whole, or leaves the package."""
        if not self._origins:
            return f"the package is not seen to read {self._noun} at all"
        nodes: list[ast.AST] = list(self._origins)
        seen = set(nodes)
        for node in nodes:
            if (following := self._step(node)) is None:
                module = self._index.scope_of(node).source.name
                line = getattr(node, "lineno", 1)
                return f"{self._noun} is handed on whole at line {line} of `{module}`"
            nodes += [each for each in following if each not in seen]
            seen.update(following)
        return ""

    def _step(self, node: ast.AST) -> list[ast.AST] | None:
        """Return the expressions that get the holder next, or None if it cannot be followed."""
        match parent := self._index.parents[node]:
            case ast.Attribute(_, name):
                call = self._reader.call_of(parent)
                is_computed = call and name in _BY_NAME and not _has_text(call.args[:1])
                return None if name in _AS_A_WHOLE or is_computed else []
            case ast.Subscript(_, key):
                return [] if _has_text([key]) else None
            case ast.Assign([target]) | ast.AnnAssign(target):
                return self._stored_in(target)
            case ast.Return():
                return [*self._reader.calls_named(self._index.scope_of(node).name)] or None
            case ast.BoolOp() | ast.IfExp():
                return [parent]
            case ast.Call(_, arguments) if node in arguments:
                return self._passed_to(parent, node, arguments.index(node))
            case ast.keyword(str(name)) if isinstance(
                outer := self._index.parents[parent], ast.Call
            ):
                return self._passed_to(outer, node, name)
        return [] if isinstance(parent, _LOOKS_AT_NO_VALUE) else None

    def _stored_in(self, target: ast.expr) -> list[ast.AST] | None:
        match target:
            case ast.Name(name) | ast.Tuple([ast.Name(name), _]):  # As `parse_known_args` gives.
                scope = self._index.scope_of(target)
                return [*(scope.defining(name) or scope).references(name)]
            case ast.Attribute(_, name):
                return [*self._index.attribute_reads.get(name, ())]
        return None

    def _passed_to(self, call: ast.Call, node: ast.AST, slot: int | str) -> list[ast.AST] | None:
        code = self._reader.code
        if last_name(call) in _BY_NAME and _has_text(call.args[1:2]):
            return []
        if isinstance(call.func, ast.Attribute) and ast.dump(call.func.value) == ast.dump(node):
            return []  # In `args.func(args)`, the package calls one of its own commands.
        callees = code.receivers.callees(call, self._index.scope_of(call))
        found: list[ast.AST] = []
        for callee in callees:
            if not (places := places_for(code, callee, slot, VALUE)):
                return None
            for place in places:
                if isinstance(place, Parameter) and not place.shape:
                    found += place.function.references(place.name)
                elif isinstance(place, Attribute):
                    found += self._index.attribute_reads.get(place.name, ())
                else:
                    return None
        return found if callees else None


def _has_text(nodes: list[ast.expr]) -> bool:
    return any(isinstance(each, ast.Constant) and type(each.value) is str for each in nodes)

"""Infer the class of an expression, and the functions that a call may reach."""

import ast
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from docwire.analysis.classes import Classes
from docwire.analysis.index import Index
from docwire.analysis.names import Names
from docwire.analysis.scopes import Scope, dotted, last_name

_MAX_DEPTH = 8


class Callee(NamedTuple):
    """A function or class that a call reaches."""

    scope: Scope
    is_bound: bool = False
    """Whether Python supplies the function's first argument."""


class Receivers:
    """Infers classes from `self`, constructor calls and annotations. None means unknown."""

    def __init__(self, index: Index, names: Names, classes: Classes) -> None:
        self._index, self._names, self._classes = index, names, classes
        self._variables: dict[tuple[Scope, str], Scope | None] = {}
        self._writes: dict[str, dict[Scope | None, list[ast.Attribute]]] = {}
        self._callees: dict[ast.Call, list[Callee]] = {}
        self._depth = 0

    def class_of(self, node: ast.AST, scope: Scope) -> Scope | None:
        """Return the class of the package of which an expression is an instance."""
        if self._depth >= _MAX_DEPTH:
            return None
        self._depth += 1
        found = None
        if isinstance(node, ast.Name):
            holder = scope.defining(node.id)
            found = holder and self._variable(holder, node.id)
        elif isinstance(node, ast.Attribute):
            owner = self.class_of(node.value, scope)
            found = owner and self._variable(owner, scope.mangle(node.attr))
        elif isinstance(node, ast.Call):
            found = self._result(node, scope)
        elif isinstance(node, ast.Await):
            found = self.class_of(node.value, scope)
        self._depth -= 1
        return found

    def self_class(self, node: ast.AST, scope: Scope) -> Scope | None:
        """Return the class of a method, if an expression is that method's `self` or `cls`."""
        holder = scope.defining(node.id) if isinstance(node, ast.Name) else None
        return holder.owner if holder and holder.self_name == dotted(node) else None

    def own_class(self, node: ast.AST, scope: Scope) -> Scope | None:
        """Return the class of a method, for `cls`, `type(self)` and `self.__class__`."""
        match node:
            case ast.Attribute(value, "__class__") | ast.Call(ast.Name("type"), [value]):
                return self.self_class(value, scope)
            case ast.Name(name) if (holder := scope.defining(name)) and holder.is_class_method:
                return self.self_class(node, scope)
        return None

    def writes(self, cls: Scope, name: str) -> list[ast.Attribute]:
        """Return the assignments to `self.name` in the methods of a class's family."""
        writers, family = self.writers(name), self._classes.family(cls)
        owners = [each for each in writers if each in family] if len(writers) < 9 else family
        return [node for owner in owners for node in writers.get(owner, ())]

    def writers(self, name: str) -> dict[Scope | None, list[ast.Attribute]]:
        """Return the assignments to an attribute, by the class whose `self` they assign to."""
        if name not in self._writes:
            self._writes[name] = defaultdict(list)
            for node in self._index.complete().attribute_writes.get(name, ()):
                owner = self.self_class(node.value, self._index.scope_of(node))
                self._writes[name][owner].append(node)
        return self._writes[name]

    def annotated(self, annotation: ast.AST | None, scope: Scope) -> Scope | None:
        """Return the one class that an annotation names, alone or with None."""
        match annotation:
            case ast.Constant(str(text)) if text.isidentifier():
                return self.annotated(ast.Name(text), scope)
            case ast.BinOp(left, ast.BitOr(), ast.Constant(None)):
                return self.annotated(left, scope)
            case ast.Subscript(value, inner):
                return self.annotated(inner if last_name(value) == "Optional" else value, scope)
            case ast.Name() | ast.Attribute():
                found = self._names.resolve(annotation, scope)
                if isinstance(found, Scope) and found.is_class:
                    return None if "typing.Protocol" in self._classes.bases(found) else found
        return None

    def callees(self, call: ast.Call, scope: Scope) -> list[Callee]:
        """Return all that a call may reach, or nothing if some of it cannot be followed."""
        if call not in self._callees:
            self._callees[call] = list(dict.fromkeys(self._find_callees(call.func, scope)))
        return self._callees[call]

    @cached_property
    def mentions(self) -> dict[str, list[ast.AST]]:
        """The places that spell each class's name, in code or in a quoted annotation."""
        index = self._index.complete()
        scopes = list(index.scopes.values())
        found: dict[str, list[ast.AST]] = {each.name: [] for each in scopes if each.is_class}
        for scope in scopes:
            for name in scope.reads.keys() & found.keys():
                found[name] += scope.reads[name]
        for name, nodes in found.items():
            nodes += index.attribute_reads.get(name, ())
        for text, constants in index.strings.items():
            if len(text) < 100:
                for name in found.keys() & text.translate(_PUNCTUATION).split():
                    found[name] += constants
        return found

    def _find_callees(self, function: ast.expr, scope: Scope) -> list[Callee]:
        if own := self.own_class(function, scope):
            return [Callee(each) for each in self._classes.descendants(own)]
        found = self._names.resolve(function, scope)
        if isinstance(found, Scope) and found.parent:
            return [Callee(found, found.has_decorator("classmethod"))]
        if found or not isinstance(function, ast.Attribute):
            return []
        receiver, after = function.value, None
        if isinstance(receiver, ast.Call) and dotted(receiver.func) == "super":
            cls = after = scope.owner
            if receiver.args:  # `super(Base, self)` starts its search after `Base`.
                named = self._names.resolve(receiver.args[0], scope)
                cls, after = (cls, named) if isinstance(named, Scope) else (None, None)
        else:
            cls = self.class_of(receiver, scope) or self.own_class(receiver, scope)
        if cls is None or self.writes(cls, function.attr) or None in self.writers(function.attr):
            return []
        callees = []
        for each in self._classes.descendants(cls):
            method = self._classes.lookup(each, function.attr, after)
            if not isinstance(method, Scope) or method.is_property or not method.parent:
                return []
            is_on_class = self.own_class(receiver, scope) or function.attr == "__new__"
            is_bound = method.has_decorator("classmethod") or not is_on_class
            callees.append(Callee(method, is_bound and method.self_name is not None))
        return callees

    def _variable(self, holder: Scope, name: str) -> Scope | None:
        """Return the class of a function's variable, or of an attribute of a class's instances."""
        if (holder, name) not in self._variables:
            self._variables[holder, name] = None
            targets: list[ast.AST] = []
            if holder.is_class:
                targets += self.writes(holder, name)
            for each in self._classes.ancestors(holder) if holder.is_class else [holder]:
                targets += each.bindings.get(name, ())
            if holder.self_name == name:
                self._variables[holder, name] = holder.owner
            else:
                found = {self._assigned(each) for each in targets if not self._is_none(each)}
                self._variables[holder, name] = self._most_general(found)
        return self._variables[holder, name]

    def _most_general(self, found: set[Scope | None]) -> Scope | None:
        """Return the one among some classes from which all the others derive."""
        lines = [self._classes.ancestors(each) if each else [] for each in found]
        return next((each for each in found if all(each in line for line in lines)), None)

    def _is_none(self, target: ast.AST) -> bool:
        match self._index.parents[target]:
            case ast.Assign(_, ast.Constant(None)):
                return True
        return False

    def _assigned(self, target: ast.AST) -> Scope | None:
        parent, scope = self._index.parents[target], self._index.scope_of(target)
        if (method := self._index.scopes.get(target)) and method.is_property:
            return self._returned(method)
        if isinstance(target, ast.arg) and isinstance(parent, ast.arguments):
            is_starred = target in (parent.vararg, parent.kwarg)
            return None if is_starred else self.annotated(target.annotation, scope)
        if isinstance(parent, ast.AnnAssign):
            return self.annotated(parent.annotation, scope)
        return self.class_of(parent.value, scope) if isinstance(parent, ast.Assign) else None

    def _result(self, call: ast.Call, scope: Scope) -> Scope | None:
        if own := self.own_class(call.func, scope):
            return own
        if last_name(call) == "__new__" and call.args:
            return self.own_class(call.args[0], scope)
        found = self._names.resolve(call.func, scope)
        if found in ("copy.copy", "copy.deepcopy", "dataclasses.replace") and call.args:
            return self.class_of(call.args[0], scope)
        if not isinstance(found, Scope):
            return None
        return found if found.is_class else self._returned(found)

    def _returned(self, function: Scope) -> Scope | None:
        """Return the class that a function's annotation says that it returns."""
        annotation = getattr(function.node, "returns", None)
        return self.annotated(annotation, function.parent) if function.parent else None


_PUNCTUATION = str.maketrans("[],|.", "     ")

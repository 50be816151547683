"""Find the code that may read a stored value, by its attribute's name or through its object."""

import ast
from functools import cache, cached_property

from docwire.analysis.code import Code
from docwire.analysis.graph import (
    OBJECT,
    Attribute,
    Instances,
    Layer,
    Link,
    Parameter,
    Read,
    Reflection,
    Summary,
)
from docwire.analysis.scopes import Scope, dotted, last_name
from docwire.analysis.unseen import Unseen

_REFLECTIVE = {"asdict", "astuple", "attrgetter", "getattr", "getmembers", "vars"}


class Attributes:
    """Summarises the places that outlive a call."""

    def __init__(self, code: Code) -> None:
        self._code = code
        self._unseen = Unseen(code)
        self._is_receiving = cache(self._runs_on_creation)
        self._reads_by_class = cache(self._find_reads)

    def stored(self, place: Attribute) -> Summary:
        """Return the reads of an attribute, anywhere in the package."""
        summary = Summary()
        self.add_reads(summary, place.owner, place.name, place)
        if Layer.OBJECT in place.shape:
            return summary
        summary.links += [Link(Instances(place.owner), is_direct=True), Link(Reflection())]
        summary.escapes += self._indirect_reads(place)
        summary.unseen = tuple(self._unseen.readers(place))
        return summary

    def add_reads(self, summary: Summary, owner: Scope, name: str, origin: Attribute) -> None:
        """Link the reads of an attribute or property. One on an unknown object is a doubt."""
        for node, is_sure in self.reads(owner, name):
            if is_sure:
                is_direct = self._is_receiving(self._code.index.scope_of(node))
                summary.links.append(Link(Read(node, origin.shape, origin.name), is_direct))
            elif Layer.OBJECT not in origin.shape:
                summary.escapes.append(node)

    def reads(self, owner: Scope, name: str) -> list[tuple[ast.AST, bool]]:
        """Return the possible reads of a class's attribute, each with whether it surely is one."""
        code = self._code
        family = code.classes.family(owner)
        rivals = {*code.receivers.writers(name), *self._declarers.get(name, ())}
        is_unique = rivals <= family
        found: list[tuple[ast.AST, bool]] = []
        for cls, nodes in self._reads_by_class(name).items():
            if cls in family:
                found += [(node, True) for node in nodes]
            # A rival class has an attribute of its own by this name.
            elif not cls or rivals.isdisjoint(code.classes.family(cls)):
                found += [(node, is_unique) for node in nodes]
        return found

    def _find_reads(self, name: str) -> dict[Scope | None, list[ast.AST]]:
        """Return the reads of every attribute of a name, by the class that they are read from."""
        code, index = self._code, self._code.index.complete()
        nodes: list[tuple[ast.AST, ast.expr]]
        nodes = [(each, each.value) for each in index.attribute_reads.get(name, ())]
        for text in index.strings.get(name, ()):
            match call := index.parents[text]:
                case ast.Call(ast.Name("getattr" | "hasattr"), [receiver, key, *_]) if key is text:
                    nodes.append((call, receiver))
        found: dict[Scope | None, list[ast.AST]] = {}
        for node, receiver in nodes:
            scope = index.scope_of(node)
            cls = code.receivers.class_of(receiver, scope)
            if cls or not self._is_module(receiver, scope):
                found.setdefault(cls, []).append(node)
        return found

    def instances(self, place: Instances) -> Summary:
        """Return the expressions that are known to be objects of a class."""
        code, summary = self._code, Summary()
        parents = code.index.parents
        for cls in code.classes.family(place.owner):
            is_dynamic = code.classes.defines(cls, "__getattr__")
            for method in cls.children:
                if not (name := method.self_name):
                    continue
                for node in method.references(name):
                    parent = parents[node]
                    if method.is_class_method and isinstance(parent, ast.Call):
                        node = parent if parent.func is node else node  # type: ignore[assignment]
                    elif isinstance(parent, ast.Attribute) and not parent.attr.startswith("_"):
                        if is_dynamic and not self._has(cls, parent.attr):
                            summary.escapes.append(parent)
                        continue
                    summary.links.append(Link(Read(node, OBJECT), self._is_receiving(method)))
            for mention in code.receivers.mentions.get(cls.name, ()):
                self._add_mention(summary, cls, mention)
        if code.classes.derives_from(place.owner, "NamedTuple"):
            summary.escapes += self._unpackings.get(len(code.construction.fields(place.owner)), ())
        return summary

    def reflection(self) -> Summary:
        """Return the code that reads computed attributes from objects of unknown class."""
        code = self._code
        index = code.index.complete()
        sites: list[tuple[ast.AST, ast.expr]] = [
            (node, node.value)
            for name in ("__dict__", "_asdict")
            for node in index.attribute_reads.get(name, ())
        ]
        for scope in list(index.scopes.values()):
            for call in scope.calls:
                if last_name(call.func) in _REFLECTIVE and call.args:
                    is_literal = any(isinstance(each, ast.Constant) for each in call.args[:2])
                    sites += [] if is_literal else [(call, call.args[0])]
        summary = Summary()
        for node, receiver in sites:
            scope = index.scope_of(node)
            if not code.receivers.class_of(receiver, scope) and not self._is_module(
                receiver, scope
            ):
                summary.escapes.append(node)
        return summary

    def _add_mention(self, summary: Summary, cls: Scope, mention: ast.AST) -> None:
        index = self._code.index
        parent = index.parents[mention]
        if isinstance(parent, ast.Call) and parent.func is mention:
            if self._code.names.resolve(mention, index.scope_of(mention)) is cls:
                summary.links.append(Link(Read(parent, OBJECT)))
        elif parameter := annotated_parameter(self._code, mention):
            summary.links.append(Link(Parameter(*parameter, OBJECT)))

    def _indirect_reads(self, place: Attribute) -> list[ast.AST]:
        """Return the reads that spell the name in a pattern, a lookup or an `attrgetter`."""
        code = self._code
        index, family = code.index, code.classes.family(place.owner)
        found: list[ast.AST] = [
            pattern
            for pattern in index.class_patterns
            if place.name in pattern.kwd_attrs
            or (pattern.patterns and last_name(pattern.cls) in {each.name for each in family})
        ]
        keys = [place.name, *(each for each in place.shape if isinstance(each, str))]
        has_items = any("__getitem__" in each.bindings for each in family)
        for text in (node for key in keys for node in index.strings.get(key, ())):
            parent = index.parents[text]
            if isinstance(parent, ast.Call) and last_name(parent) == "attrgetter":
                found.append(text)
            elif has_items and isinstance(parent, ast.Subscript):
                found += [text] if isinstance(parent.ctx, ast.Load) else []
        if any("__getattr__" in each.bindings for each in family):
            found += [node for key in keys[1:] for node in index.attribute_reads.get(key, ())]
        return found

    def _has(self, cls: Scope, name: str) -> bool:
        return self._code.classes.defines(cls, name) or bool(self._code.receivers.writes(cls, name))

    def _is_module(self, receiver: ast.expr, scope: Scope) -> bool:
        name = dotted(receiver)
        holder = scope.defining(name)
        bindings = holder.bindings[name] if holder else []
        if not name or (bindings and type(bindings[0]) is ast.arg):
            return False
        found = self._code.names.resolve(receiver, scope)
        if isinstance(found, Scope):
            return found.parent is None
        return any(isinstance(self._code.index.parents[each], ast.Import) for each in bindings)

    def _runs_on_creation(self, method: Scope) -> bool:
        """Tell whether a method runs whenever an object is made."""
        if _is_initialiser(method.name):
            return True
        return method.owner is not None and any(
            isinstance(statement, ast.Expr) and last_name(statement.value) == method.name
            for each in method.owner.children
            if _is_initialiser(each.name)
            for statement in each.body
        )

    @cached_property
    def _declarers(self) -> dict[str, list[Scope]]:
        found: dict[str, list[Scope]] = {}
        for scope in self._code.index.complete().scopes.values():
            if scope.is_class:
                for name in scope.bindings:
                    found.setdefault(scope.mangle(name), []).append(scope)
        return found

    @cached_property
    def _unpackings(self) -> dict[int, list[ast.AST]]:
        """The assignments and loops that unpack something, by their number of targets."""
        found: dict[int, list[ast.AST]] = {}
        for node, parent in self._code.index.complete().parents.items():
            is_pairing = isinstance(getattr(parent, "value", None), ast.Tuple)
            if isinstance(node, ast.Tuple) and isinstance(node.ctx, ast.Store) and not is_pairing:
                found.setdefault(len(node.elts), []).append(node)
        return found


def annotated_parameter(code: Code, mention: ast.AST) -> tuple[Scope, str] | None:
    """Return the function and the parameter in whose annotation a node stands."""
    for each in code.index.ancestors(mention):
        if isinstance(each, ast.arg):
            parents = code.index.parents
            return code.index.scopes[parents[parents[each]]], each.arg
    return None


def _is_initialiser(name: str) -> bool:
    return name == "__init__" or name.rstrip("_").endswith("post_init")

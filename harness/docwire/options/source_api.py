"""Walk the source of some packages for their public classes and functions. Nothing is imported."""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from docwire.analysis import Code, Scope, strings
from docwire.options import policy
from docwire.options.policy import PublicName

_WORD = re.compile(r"\w+")


class SourceApi:
    """The public classes and functions of some packages, each under its shortest public path."""

    def __init__(
        self, code: Code, packages: Sequence[str], exports_only: Sequence[str] = ()
    ) -> None:
        """In the packages that `exports_only` names, only what an `__all__` holds is public."""
        self.symbols: dict[Scope, str] = {}
        self.instances: dict[Scope, str] = {}
        """The classes of public objects, such as a `logger`, each with the object's path."""
        self.missing: list[str] = []
        """The paths in an `__all__` for which the source shows no definition."""
        self._code = code
        self._exports_only = exports_only
        self._lazy_tables: dict[Scope, dict[str, str]] = {}
        self._names: dict[Scope, list[PublicName]] = {}
        around = {name for package in packages for name in policy.enclosing(package)}
        offered: list[Scope] = []
        for name in sorted(code.index.files, key=lambda name: (name.count("."), name)):
            is_inside = any(policy.is_public_module(name, each) for each in packages)
            is_wanted = (is_inside or name in around) and not code.index.is_test(name)
            if is_wanted and (module := code.index.module(name)):
                found = list(self._add_module(module, is_inside=is_inside))
                offered += found if is_inside else ()
        for symbol in offered:
            self._add_symbol(symbol, self.path_of(symbol))

    def path_of(self, scope: Scope) -> str:
        """Return the shortest public path of a scope, or else the path of its definition."""
        if scope in self._names:
            return min(self._names[scope], key=lambda name: name.rank).path
        return f"{self.path_of(scope.parent)}.{scope.name}" if scope.parent else scope.source.name

    def methods(self, cls: Scope) -> Iterator[Scope]:
        """Yield a class's public methods, except those that a public base class lists."""
        classes = self._code.classes
        foreign = [each for each in classes.order(cls) if isinstance(each, str)]
        for owner in classes.ancestors(cls):
            for method in owner.children if owner is cls or owner not in self.symbols else ():
                if (
                    method.is_function
                    and policy.is_public_method(method.name, foreign)
                    and self._is_in_force(cls, method)
                ):
                    yield method

    def is_only_returned(self, typed_dict: Scope) -> bool:
        """Whether the keys of a `TypedDict` are results, and not options."""
        return typed_dict.name in self._results

    def _is_in_force(self, cls: Scope, method: Scope) -> bool:
        """Whether a class uses a method. A base class from outside is taken not to hide it."""
        names = self._code.names
        owners = (x for x in self._code.classes.ancestors(cls) if names.definitions(x, method.name))
        return names.member(next(owners, None), method.name) is method

    def _add_symbol(self, symbol: Scope, path: str) -> None:
        if symbol.is_function and policy.is_hook_function(symbol.name):
            return
        self.symbols.setdefault(symbol, path)
        for inner in symbol.children if symbol.is_class else ():
            if inner.is_class and policy.is_public(inner.name):
                self._add_symbol(inner, self.path_of(inner))

    def _add_module(self, module: Scope, *, is_inside: bool) -> Iterator[Scope]:
        """Note the names that a module offers, and yield the symbols among them."""
        is_listed = "__all__" in module.bindings
        if not is_listed and any(policy.covers(x, module.source.name) for x in self._exports_only):
            return
        for name, origin in self._exports(module).items():
            path = f"{module.source.name}.{name}"
            found = self._code.names.member(origin, name) or self._lazy(module, name)
            if isinstance(found, Scope) and found.parent:
                public = PublicName(path, found.name, is_listed)
                self._names.setdefault(found, []).append(public)
                yield found
            elif not is_inside or found:
                continue
            elif cls := self._code.receivers.class_of(ast.Name(name), origin):
                self.instances.setdefault(cls, path)
            elif name not in origin.bindings and "*" not in origin.bindings:
                self.missing.append(path)

    def _exports(self, module: Scope) -> dict[str, Scope]:
        """Return a module's public names, each with the module that binds it."""
        found = dict.fromkeys(self._own_exports(module), module)
        if self._has_literal_all(module):
            return found
        if module.source.is_package or "__all__" in module.bindings or _is_facade(module):
            for origin in self._code.names.star_imports(module):
                found = dict.fromkeys(self._own_exports(origin), origin) | found
        if "__getattr__" in module.bindings:
            unbound = (name for name in self._lazy_names(module) if name not in module.bindings)
            found |= {name: module for name in unbound if self._lazy(module, name)}
        return found

    def _own_exports(self, module: Scope) -> list[str]:
        parents = self._code.index.parents
        lists = (parents[each] for each in module.bindings.get("__all__", ()))
        names = [name for each in lists for name in strings(each)]
        if not self._has_literal_all(module):
            names = [name for name in names if name in module.bindings or self._lazy(module, name)]
            is_facade = _is_facade(module)
            for name, nodes in module.bindings.items():
                if not isinstance(nodes[-1], ast.alias) or self._reexports(module, name, is_facade):
                    names.append(name)
        return [name for name in names if policy.is_public(name) and name.isidentifier()]

    def _has_literal_all(self, module: Scope) -> bool:
        statements = [self._code.index.parents[x] for x in module.bindings.get("__all__", ())]
        values = [getattr(each, "value", None) for each in statements]
        is_literal = all(
            isinstance(each, ast.List | ast.Tuple)
            and all(isinstance(item, ast.Constant) for item in each.elts)
            for each in values
        )
        uses = (self._code.index.parents[each] for each in module.reads.get("__all__", ()))
        is_extended = any(isinstance(each, ast.Attribute) for each in uses)
        return bool(values) and is_literal and not is_extended

    def _reexports(self, module: Scope, name: str, is_facade: bool) -> bool:
        is_package = module.source.is_package
        is_facade = is_facade or "__all__" in module.bindings
        found = self._code.names.member(module, name) if is_package or is_facade else None
        return isinstance(found, Scope) and policy.is_reexport(
            module.source.name,
            found.source.name,
            is_package=is_package,
            is_facade=is_facade,
            is_used=lambda: bool(module.references(name)),
        )

    def _lazy(self, module: Scope, name: str) -> Scope | None:
        """Return the definition that a module's `__getattr__` most likely serves under a name."""
        if "__getattr__" not in module.bindings or name in module.bindings:
            return None
        rivals = self._definitions.get(name)
        if not rivals:
            rivals = self._definitions.get(self._lazy_names(module).get(name, ""), [])
        text = module.source.data.decode() + _stub_text(module) if len(rivals) > 1 else ""

        def distance(rival: Scope) -> tuple[bool, bool, bool]:
            last = re.escape(rival.source.name.rpartition(".")[2])
            is_beside = re.search(rf"\b{last}\b.*\b{name}\b|\b{name}\b.*\b{last}\b", text)
            is_below = policy.covers(module.source.name, rival.source.name)
            return not is_beside, not re.search(rf"\b{last}\b", text), not is_below

        return min(rivals, key=distance, default=None)

    def _lazy_names(self, module: Scope) -> dict[str, str]:
        if module not in self._lazy_tables:
            self._lazy_tables[module] = policy.lazy_names(module.node, module.source.path)
        return self._lazy_tables[module]

    @cached_property
    def _definitions(self) -> dict[str, list[Scope]]:
        """The classes and functions at the top level of any module, by name."""
        found: dict[str, list[Scope]] = {}
        for scope in list(self._code.index.complete().scopes.values()):
            module = scope.parent
            if module and not module.parent and not scope.has_decorator("overload"):
                found.setdefault(scope.name, []).append(scope)
        return found

    @cached_property
    def _results(self) -> set[str]:
        code = self._code
        contents: dict[str, set[str]] = {}
        accepted: set[str] = set()
        returned: set[str] = set()
        for scope in list(code.index.complete().scopes.values()):
            if scope.is_class and code.classes.derives_from(scope, "TypedDict"):
                parts = [*getattr(scope.node, "bases", ()), *_field_types(scope)]
                contents.setdefault(scope.name, set()).update(*(_words(scope, x) for x in parts))
            for statement in () if scope.parent else scope.body:
                if name := _alias_name(statement):
                    contents.setdefault(name, set()).update(_words(scope, statement))
        for symbol in self.symbols:
            functions = [symbol]
            if symbol.is_class:
                functions = [*self.methods(symbol), *code.construction.functions(symbol)]
                if symbol.name not in contents:
                    accepted.update(*(_words(symbol, each) for each in _field_types(symbol)))
            for function in functions:
                parameters = (nodes[0] for nodes in function.bindings.values() if nodes)
                types = (each.annotation for each in parameters if isinstance(each, ast.arg))
                accepted.update(*(_words(function, each) for each in types))
                returned |= _words(function, getattr(function.node, "returns", None))
        return policy.only_returned(contents, accepted, returned)


def _is_facade(module: Scope) -> bool:
    return not any(x.name.isidentifier() and policy.is_public(x.name) for x in module.children)


def _field_types(cls: Scope) -> list[ast.expr]:
    return [each.annotation for each in cls.body if isinstance(each, ast.AnnAssign)]


def _stub_text(module: Scope) -> str:
    try:
        with open(f"{module.source.path}i", encoding="utf-8", errors="replace") as stub:
            return stub.read()
    except OSError:
        return ""


def _alias_name(statement: ast.stmt) -> str:
    """Return the name that a statement defines, if it may be a type alias."""
    match statement:
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
            return name if isinstance(value, ast.Subscript | ast.BinOp) else ""
    is_type_statement = type(statement).__name__ == "TypeAlias"  # It is new in Python 3.12.
    return str(vars(statement)["name"].id) if is_type_statement else ""


def _words(scope: Scope, node: ast.expr | ast.stmt | None) -> set[str]:
    """Return the names in an annotation, quoted or not."""
    if node is None:
        return set()
    # Reading the text is several times quicker than walking the tree.
    lines = scope.source.lines[node.lineno - 1 : node.end_lineno]
    lines[-1] = lines[-1].encode()[: node.end_col_offset].decode()
    lines[0] = lines[0].encode()[node.col_offset :].decode()
    return set(_WORD.findall(" ".join(lines)))

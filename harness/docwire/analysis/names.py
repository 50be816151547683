"""Find the definition that a name stands for, through imports and aliases."""

import ast

from docwire.analysis.index import Index
from docwire.analysis.scopes import Scope

Definition = Scope | str | None
"""A scope of the package, the dotted name of something outside it, or None if it is unknown."""

_MAX_DEPTH = 40


class Names:
    """Resolves names and dotted names."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._tops = {name.partition(".")[0] for name in index.files}
        self._known: dict[tuple[Scope, str], Definition] = {}
        self._stars: dict[Scope, list[Scope]] = {}
        self._depth = 0

    def resolve(self, node: ast.AST, scope: Scope) -> Definition:
        """Return what `a` or `a.b.c` means in a scope."""
        attributes = []
        while isinstance(node, ast.Attribute):
            attributes.append(node.attr)
            node = node.value
        if not isinstance(node, ast.Name):
            return None
        line = getattr(node, "lineno", 0)
        bound = scope.bindings.get(node.id, ()) if scope.is_class else ()
        if scope.parent and all(getattr(each, "lineno", 0) >= line for each in bound) and bound:
            scope = scope.parent  # A class's body has not bound the name yet.
        found = self._variable(node.id, scope)
        for name in reversed(attributes):
            found = self.member(found, name)
        return found

    def member(self, holder: Definition, name: str) -> Definition:
        """Return what a module, or a class's own body, calls by a name."""
        if isinstance(holder, str):
            return self._module(f"{holder}.{name}")
        if holder is None:
            return None
        key = (holder, name)
        if key not in self._known and self._depth < _MAX_DEPTH:
            is_module = holder.parent is None
            # A package that imports its own submodule asks this question again.
            self._known[key] = self._submodule(holder, name) if is_module else None
            self._depth += 1
            if name in holder.bindings:
                self._known[key] = self._bound(holder, name)
            elif is_module:
                self._known[key] = self._starred(holder, name) or self._known[key]
            self._depth -= 1
        return self._known.get(key)

    def definitions(self, holder: Scope, name: str) -> list[ast.AST]:
        """Return the bindings of a name, without overloads, setters and bare annotations."""
        found = []
        for node in holder.bindings.get(name, ()):
            scope, parent = self._index.scopes.get(node), self._index.parents[node]
            if scope and scope.has_decorator("overload", "setter", "deleter"):
                continue
            if not isinstance(parent, ast.AnnAssign) or parent.value:
                found.append(node)
        return found

    def star_imports(self, module: Scope) -> list[Scope]:
        """Return the modules whose names a module gets through `import *`, at any remove."""
        if module not in self._stars:
            found = [module]
            for each in found:
                origins = (self._origin(each, alias) for alias in each.bindings.get("*", ()))
                found += [o for o in origins if isinstance(o, Scope) and o not in found]
            self._stars[module] = found[1:]
        return self._stars[module]

    def _variable(self, name: str, scope: Scope) -> Definition:
        if holder := scope.defining(name):
            return self.member(holder, name)
        module = self._index.module(scope.source.name)
        assert module
        return ("*" in module.bindings and self.member(module, name)) or f"builtins.{name}"

    def _bound(self, holder: Scope, name: str) -> Definition:
        if (holder.source, name) in self._index.rebound:
            return None
        found = [self._binding(holder, node) for node in self.definitions(holder, name)]
        if found and (len(set(found)) == 1 or all(isinstance(each, str) for each in found)):
            return found[0]
        return None

    def _binding(self, holder: Scope, node: ast.AST) -> Definition:
        if node in self._index.scopes:
            return self._index.scopes[node]
        parent = self._index.parents[node]
        if isinstance(node, ast.alias):
            if isinstance(parent, ast.Import):
                return self._module(node.name if node.asname else node.name.partition(".")[0])
            return self.member(self._origin(holder, node), node.name)
        if isinstance(parent, (ast.Assign, ast.AnnAssign)) and parent.value:
            found = self.resolve(parent.value, holder)
            return None if found == "builtins.None" else found
        return None

    def _origin(self, scope: Scope, alias: ast.AST) -> Definition:
        statement = self._index.parents[alias]
        assert isinstance(statement, ast.ImportFrom)
        parts = scope.source.name.split(".")
        kept = len(parts) - statement.level + scope.source.is_package if statement.level else 0
        return self._module(".".join(filter(None, [*parts[:kept], statement.module])))

    def _starred(self, module: Scope, name: str) -> Definition:
        for origin in self.star_imports(module):
            if name in origin.bindings and (found := self.member(origin, name)):
                return found
        return None

    def _submodule(self, package: Scope, name: str) -> Scope | None:
        return self._index.module(f"{package.source.name}.{name}")

    def _module(self, name: str) -> Definition:
        module = self._index.module(name) if name.partition(".")[0] in self._tops else None
        return module or name.replace("typing_extensions", "typing")

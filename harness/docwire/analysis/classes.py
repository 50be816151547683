"""The class hierarchy of a package, and what its classes inherit."""

import ast
from collections import defaultdict
from functools import cached_property

from docwire.analysis.index import Index
from docwire.analysis.names import Definition, Names
from docwire.analysis.scopes import Scope

# Base classes from these modules read no attribute that a subclass stores.
_INERT_MODULES = {"abc", "builtins", "collections.abc", "contextlib", "typing"}
_MAX_ANCESTORS = 100


class Classes:
    """Answers questions about inheritance."""

    def __init__(self, index: Index, names: Names) -> None:
        self._index, self._names = index, names
        self._orders: dict[Scope, list[Definition]] = {}
        self._families: dict[Scope, frozenset[Scope]] = {}

    def bases(self, cls: Scope) -> list[Definition]:
        """Return the direct base classes."""
        assert isinstance(cls.node, ast.ClassDef)
        assert cls.parent
        found = []
        for node in cls.node.bases:
            plain = node.value if isinstance(node, ast.Subscript) else node
            base = self._names.resolve(plain, cls.parent)
            is_wrong = isinstance(base, Scope) and (base is cls or not base.is_class)
            found.append(None if is_wrong else base)
        return found

    def order(self, cls: Scope) -> list[Definition]:
        """Return the class and its ancestors, in the order in which Python searches them."""
        pending, opened = [cls], set()
        while pending:
            current = pending[-1]
            if current in self._orders:
                pending.pop()
                continue
            bases = self.bases(current)
            if current not in opened:
                opened.add(current)
                pending += [each for each in bases if isinstance(each, Scope)]
                continue
            merged: list[Definition] = [current]
            for base in bases:
                merged += self._orders.get(base, [None]) if isinstance(base, Scope) else [base]
            # A shared ancestor comes after all the classes that derive from it.
            order = list(dict.fromkeys(reversed(merged)))[::-1]
            is_cut = len(order) > _MAX_ANCESTORS
            self._orders[current] = [*order[:_MAX_ANCESTORS], None] if is_cut else order
        return self._orders[cls]

    def ancestors(self, cls: Scope) -> list[Scope]:
        """Return the class and those of its ancestors that the package defines."""
        return [each for each in self.order(cls) if isinstance(each, Scope)]

    def descendants(self, cls: Scope) -> list[Scope]:
        """Return the class and its subclasses in the package."""
        return self._descendants.get(cls) or [cls]

    def family(self, cls: Scope) -> frozenset[Scope]:
        """Return the classes whose methods may run on an instance of a class."""
        if cls not in self._families:
            lines = (self.ancestors(each) for each in self.descendants(cls))
            self._families[cls] = frozenset(each for line in lines for each in line)
        return self._families[cls]

    def derives_from(self, cls: Scope, *names: str) -> bool:
        """Tell whether a class has an ancestor outside the package with one of these last names."""
        outside = (each for each in self.order(cls) if isinstance(each, str))
        return any(each.rpartition(".")[2] in names for each in outside)

    def has_foreign_base(self, cls: Scope) -> bool:
        """Tell whether an ancestor or metaclass that cannot be read may use the attributes."""
        metaclass = self.metaclass(cls)
        above = self.order(metaclass) if isinstance(metaclass, Scope) else [metaclass]
        return not all(
            isinstance(each, Scope) or is_inert(each) for each in self.order(cls) + above
        )

    def metaclass(self, cls: Scope) -> Definition:
        """Return the metaclass that the class or an ancestor declares."""
        for each in self.ancestors(cls):
            assert isinstance(each.node, ast.ClassDef)
            assert each.parent
            for keyword in each.node.keywords:
                if keyword.arg == "metaclass":
                    found = self._names.resolve(keyword.value, each.parent)
                    return None if isinstance(found, Scope) and not found.is_class else found
        return "builtins.type"

    def lookup(self, cls: Scope, name: str, after: Scope | None = None) -> Definition:
        """Return what a class calls by a name, itself or by inheritance."""
        order = self.order(cls)
        for each in order[order.index(after) + 1 if after in order[:-1] and after else 0 :]:
            if isinstance(each, Scope):
                if (
                    name in each.bindings
                    and each is not after
                    and self._names.definitions(each, name)
                ):
                    return self._names.member(each, name)
            elif not is_inert(each):
                return None
        return None

    def defines(self, cls: Scope, name: str) -> bool:
        """Tell whether the body of the class, or of an ancestor in the package, binds a name."""
        return any(name in each.bindings for each in self.ancestors(cls))

    @cached_property
    def _descendants(self) -> dict[Scope, list[Scope]]:
        found = defaultdict(list)
        for scope in list(self._index.complete().scopes.values()):
            if scope.is_class:
                for ancestor in self.ancestors(scope):
                    found[ancestor].append(scope)
        return found


def is_inert(base: Definition) -> bool:
    """Tell whether a base class from outside the package is known to leave attributes alone."""
    return isinstance(base, str) and base.rpartition(".")[0] in _INERT_MODULES

"""Modules, classes and functions, each with the names that it binds and reads."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(eq=False)
class Source:
    """One file of a package."""

    name: str
    path: str
    data: bytes
    """The text in UTF-8. As a string, one emoji would make it four times as large."""
    is_package: bool

    @cached_property
    def lines(self) -> list[str]:
        """The text, split only where Python counts a new line."""
        return self.data.decode().split("\n")


@dataclass(eq=False, slots=True)
class Scope:
    """A module, class, function or lambda. A comprehension is part of the scope around it."""

    node: ast.Module | ast.ClassDef | FunctionNode | ast.Lambda
    source: Source
    parent: "Scope | None" = None
    name: str = ""
    bindings: defaultdict[str, list[ast.AST]] = field(default_factory=lambda: defaultdict(list))
    reads: defaultdict[str, list[ast.Name]] = field(default_factory=lambda: defaultdict(list))
    children: list["Scope"] = field(default_factory=list)
    calls: list[ast.Call] = field(default_factory=list)
    returns: list[ast.Return] = field(default_factory=list)
    outer_names: tuple[str, ...] = ()
    """The names that `global` and `nonlocal` statements declare."""
    loop_names: tuple[str, ...] = ()
    """The variables of its comprehensions, which hide an outer name only inside them."""

    is_class: bool = field(init=False)
    is_function: bool = field(init=False)
    """Whether this is a function or a lambda."""
    owner: "Scope | None" = field(init=False)
    """The class whose body defines this function."""
    positional: list[str] = field(init=False)
    """The parameters of a function that can be passed by position."""
    parameters: list[str] = field(init=False)
    """The parameters of a function, other than `*args` and `**kwargs`."""
    self_name: str | None = field(init=False)
    """The parameter of a method that receives the instance or the class."""

    def __post_init__(self) -> None:
        self.is_class = isinstance(self.node, ast.ClassDef)
        self.is_function = not self.is_class and self.parent is not None
        self.owner = self.parent if self.parent and self.parent.is_class else None
        self.positional = self.parameters = []
        self.self_name = None
        if self.is_function:
            arguments = self.arguments
            self.positional = [each.arg for each in arguments.posonlyargs + arguments.args]
            self.parameters = self.positional + [each.arg for each in arguments.kwonlyargs]
            if self.owner and self.positional and not self.has_decorator("staticmethod"):
                self.self_name = self.positional[0]

    def __repr__(self) -> str:
        return f"<{self.source.name}:{self.qualname}>"

    @property
    def qualname(self) -> str:
        """The name that Python gives as `__qualname__`."""
        if self.parent is None or self.parent.parent is None:
            return self.name
        return f"{self.parent.qualname}{'.<locals>' if self.parent.is_function else ''}.{self.name}"

    @property
    def body(self) -> list[ast.stmt]:
        """The statements, without the docstring. A lambda has none."""
        if isinstance(self.node, ast.Lambda):
            return []
        match self.node.body:
            case [ast.Expr(ast.Constant(str())), *rest]:
                return rest
        return self.node.body

    @property
    def decorators(self) -> list[ast.expr]:
        """The decorators, outermost first."""
        return getattr(self.node, "decorator_list", [])

    @property
    def arguments(self) -> ast.arguments:
        """The signature of a function."""
        assert not isinstance(self.node, (ast.ClassDef, ast.Module))
        return self.node.args

    @property
    def is_class_method(self) -> bool:
        """Whether the first parameter of this method receives the class."""
        return self.name in ("__new__", "__init_subclass__") or self.has_decorator("classmethod")

    @property
    def is_property(self) -> bool:
        """Whether reading an attribute calls this method."""
        return any(last_name(each).endswith("property") for each in self.decorators)

    @property
    def is_stub(self) -> bool:
        """Whether this function only stands for code that is written elsewhere."""
        match self.body:
            case [] | [ast.Pass()] | [ast.Expr(ast.Constant())]:
                return not isinstance(self.node, ast.Lambda)
            case [*_, ast.Raise(ast.expr() as error)] if not self.returns:
                return last_name(error) == "NotImplementedError"
        return self.has_decorator("abstractmethod")

    def has_decorator(self, *names: str) -> bool:
        """Tell whether the last name of any decorator is one of these."""
        decorators = self.decorators
        return bool(decorators) and any(last_name(each) in names for each in decorators)

    def defining(self, name: str) -> "Scope | None":
        """Return the scope whose variable a name means here, or None for a built-in name."""
        scope: Scope | None = self
        while scope:
            is_visible = name in scope.bindings and (scope is self or not scope.is_class)
            if is_visible and name not in scope.outer_names:
                return scope
            scope = scope.parent
        return None

    def references(self, name: str) -> list[ast.Name]:
        """Return the reads of one of this scope's variables, closures included."""
        found = list(self.reads.get(name, ()))
        if not self.children:
            return found
        for inner in self.descendants():
            if name not in inner.reads:
                continue
            holder = inner.defining(name)
            while holder and holder is not self and holder.parent and name in holder.loop_names:
                holder = holder.parent.defining(name)
            if holder is self or inner.is_class:
                found += inner.reads[name]
        return found

    def descendants(self) -> Iterator["Scope"]:
        """Yield every scope inside this one."""
        pending = list(self.children)
        while pending:
            scope = pending.pop()
            pending += scope.children
            yield scope

    def mangle(self, attribute: str) -> str:
        """Return the name under which an attribute that is written here is stored."""
        if not attribute.startswith("__") or attribute.endswith("__"):
            return attribute
        scope: Scope | None = self
        while scope and not scope.is_class:
            scope = scope.parent
        return f"_{scope.name.lstrip('_')}{attribute}" if scope else attribute


def last_name(node: ast.AST) -> str:
    """Return `c` for `c`, `a.b.c`, `a.c(...)` and `a.c[...]`, and nothing for other code."""
    while isinstance(node, (ast.Call, ast.Subscript)):
        node = node.func if isinstance(node, ast.Call) else node.value
    if isinstance(node, ast.Name):
        return node.id
    return node.attr if isinstance(node, ast.Attribute) else ""


def dotted(node: ast.AST) -> str:
    """Return the text of `a` or `a.b.c`, and nothing for other code."""
    suffix = ""
    while isinstance(node, ast.Attribute):
        suffix = f".{node.attr}{suffix}"
        node = node.value
    return node.id + suffix if isinstance(node, ast.Name) else ""


def strings(node: ast.AST) -> list[str]:
    """Return the string literals in some code."""
    constants = (each.value for each in ast.walk(node) if isinstance(each, ast.Constant))
    return [each for each in constants if isinstance(each, str)]

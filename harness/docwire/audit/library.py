"""The code under audit, with the look-ups that its rules and doubts share."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from itertools import islice

from docwire.analysis import (
    VALUE,
    Attribute,
    Callee,
    Dependencies,
    Parameter,
    Program,
    Reach,
    Scope,
    Usage,
    last_name,
    signature_of,
)
from docwire.audit.model import Option
from docwire.audit.omissions import Omissions
from docwire.options.frameworks.model import reach_of

_MOST_CANDIDATES = 6
_MOST_PLACES = 200
"""The search for the option behind a value tries so many options, and follows each so far."""


class Library:
    """Some packages, and their public options."""

    def __init__(self, program: Program, options: list[Option], modules: list[str]) -> None:
        """Take the options, and the names of the modules and packages to report on."""
        self.program, self.code = program, program.code
        self.declared = [each for each in options if each.declaration]
        """The flags, variables and keys."""
        self.options = [each for each in options if not each.declaration]
        """The parameters and fields."""
        self.index = program.code.index.complete()
        self.dependencies = Dependencies(self.code)
        self.omissions = Omissions(self.code, self.dependencies)
        self.option_at: dict[ast.AST, Option] = {each.node: each for each in self.options}
        self.reach: Callable[[Option], Reach | None] = cache(self._reach)
        self.usage_of_values = cache(self._usage_of_values)
        prefixes = tuple(f"{name}." for name in modules)
        self.functions = [
            each
            for each in self.index.scopes.values()
            if isinstance(each.node, (ast.FunctionDef, ast.AsyncFunctionDef))
            and f"{each.source.name}.".startswith(prefixes)
        ]
        """The functions of the modules to report on."""

    @cached_property
    def dead_ends(self) -> dict[Option, Reach]:
        """The options that no line uses."""
        reaches = ((each, self._reach(each)) for each in self.options)
        return {each: reach for each, reach in reaches if reach and reach.is_dead_end}

    @cached_property
    def functions_named(self) -> dict[str, list[Scope]]:
        """Every function but the overloads, by its name."""
        found = defaultdict(list)
        for scope in self.index.scopes.values():
            if scope.is_function and not scope.has_decorator("overload"):
                found[scope.name].append(scope)
        return found

    def key_option(
        self, function: Scope, mapping: str, key: str, lookup: ast.expr | ast.arg
    ) -> Option:
        """Return the option for a key of a dict. It is public in a public function's `**kwargs`."""
        path = f"{function.source.name}.{function.qualname}".removesuffix(".__init__")
        is_public = function in self._declared or not ("._" in path or "<locals>" in path)
        kwargs = function.arguments.kwarg
        is_keyword = kwargs is not None and kwargs.arg == mapping
        return Option(path, function, key, function, lookup, None, is_public and is_keyword)

    def mentions(self, symbol: Scope) -> list[ast.AST]:
        """Return the names and attributes in the package that may mean a function or class."""
        assert symbol.parent
        found: list[ast.AST] = [*self.index.attribute_reads.get(symbol.name, ())]
        for holder in dict.fromkeys([symbol.parent, *self._importers.get(symbol.name, ())]):
            found += holder.references(symbol.name)
        return found

    def option_behind(self, function: Scope, value: str) -> Option:
        """Return the public option that sets a variable or an attribute, or else a stand-in."""
        holder, _, name = value.rpartition(".")
        if holder:
            cls = self.code.receivers.class_of(ast.parse(holder, mode="eval").body, function)
            found = cls and self._option_stored_in(cls, function.mangle(name))
        else:
            outer = function.defining(name)
            function = outer if outer and outer.is_function else function
            found = self._option_passed_to(function, name)
        if found:
            return found
        bindings = function.bindings.get(holder or name, ())
        nodes = (each for each in bindings if isinstance(each, (ast.arg, ast.Name)))
        node = next(nodes, function.node)
        assert not isinstance(node, ast.Module)
        path = f"{function.source.name}.{function.qualname}"
        return Option(path, function, name.lstrip("_"), function, node, None, is_public=False)

    def _option_stored_in(self, cls: Scope, attribute: str) -> Option | None:
        """Return the public option that an attribute of a class holds."""
        family = self.code.classes.family(cls)
        name = attribute.rpartition("__")[2].lstrip("_")
        named = (each for each in self._named.get(name, ()) if each.symbol in family)
        return self._first_to_reach(
            sorted(named, key=lambda each: each.symbol is not cls),
            lambda place: isinstance(place, Attribute) and place.name == attribute,
        )

    def _option_passed_to(self, function: Scope, name: str) -> Option | None:
        binding = function.bindings.get(name, [function.node])[0]
        match getattr(self.index.parents[binding], "value", None):
            case ast.Call(ast.Attribute(ast.Name(mapping), "get" | "pop"), [key, *_]) as lookup:
                if isinstance(key, ast.Constant) and isinstance(key.value, str):
                    return self.key_option(function, mapping, key.value, lookup)
        if binding in self.option_at or not isinstance(binding, ast.arg):
            return self.option_at.get(binding)
        callee = (
            function.owner.name if function.owner and function.name == "__init__" else function.name
        )
        callers = self._callers.get(callee, ())
        candidates = [option for each in callers for option in self._declared.get(each, ())]
        candidates.sort(key=lambda each: name not in each.name)
        near = [each for each in self._named.get(name, ()) if each.scope.source is function.source]
        same = [each for each in candidates if each.name == name]
        wanted = Parameter(function, name, VALUE)
        everything = dict.fromkeys([*same, *near, *self._named.get(name, ())[:3], *candidates])
        return self._first_to_reach(everything, lambda place: place == wanted)

    def _first_to_reach(
        self, options: Iterable[Option], is_wanted: Callable[[object], bool]
    ) -> Option | None:
        for option in islice(options, _MOST_CANDIDATES):
            reach = self.reach(option)
            if reach and any(map(is_wanted, islice(reach.follow(), _MOST_PLACES))):
                return option
        return None

    def _usage_of_values(self, cls: Scope) -> dict[str, Usage]:
        """Tell, for each value that a class's constructor takes, whether a line uses it."""
        signature, found = signature_of(self.code, Callee(cls)), {}
        for name in signature.defaults if signature else ():
            if reach := self.program.reach(cls, name):
                found[name] = Usage.UNUSED if reach.is_dead_end else reach.usage
        return found

    def _reach(self, option: Option) -> Reach | None:
        if option.declaration:
            return reach_of(self.program, [option.declaration])
        return self.program.reach(option.symbol, option.name)

    @cached_property
    def _named(self) -> dict[str, list[Option]]:
        found = defaultdict(list)
        for option in self.options:
            found[option.name].append(option)
        return found

    @cached_property
    def _declared(self) -> dict[Scope, list[Option]]:
        found = defaultdict(list)
        for option in self.options:
            found[option.scope].append(option)
        return found

    @cached_property
    def _callers(self) -> dict[str, list[Scope]]:
        """The functions that have options, by the last name of each thing that they call."""
        found = defaultdict(list)
        for function in self._declared:
            for name in {last_name(each.func) for each in function.calls}:
                found[name].append(function)
        return found

    @cached_property
    def _importers(self) -> dict[str, list[Scope]]:
        """The scopes that import each name."""
        found = defaultdict(list)
        for scope in self.index.scopes.values():
            for name, nodes in scope.bindings.items():
                if nodes and type(nodes[0]) is ast.alias:
                    found[name].append(scope)
        return found

"""Find the Python functions through which a call reaches each catalogued symbol."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from docwire.measure.trial import shims
from docwire.measure.trial.origins import Origins
from docwire.options.annotations import is_typed_dict
from docwire.options.symbols import Entry, Library

_LONGEST_CHAIN = 20


class Role(Enum):
    """What a function is to its symbol, which says what its first parameter is."""

    FUNCTION = "the symbol itself"
    METHOD = "a method, whose first parameter is the receiver"
    INITIALIZER = "an `__init__`, whose first parameter is the object that is made"
    CONSTRUCTOR = "a `__new__`, or the `__call__` of a metaclass"
    CLASS_HOOK = "an `__init_subclass__`, which takes the class keywords"


class EntryPoint(NamedTuple):
    """One way into a symbol."""

    entry: Entry
    role: Role
    is_inherited: bool = False
    """Whether it also serves the symbol's subclasses."""
    behind: "Watched | None" = None
    """The wrapper in front of it. It only counts once that wrapper has replaced its own code."""


@dataclass(eq=False)
class Watched:
    """A function, and the symbols that a call of it may be for."""

    function: FunctionType
    code: CodeType
    always: list[EntryPoint] = field(default_factory=list)
    by_owner: dict[int, list[EntryPoint]] = field(default_factory=dict)
    """The entry points that depend on the first argument, by the id of that object or its class."""
    with_members: set[str] = field(default_factory=set)
    """The paths of those symbols that have a member, to which the library could forward a value."""

    def add(self, point: EntryPoint, owner: object = None) -> None:
        """Add an entry point, for every call or for those of one owner."""
        points = self.always if owner is None else self.by_owner.setdefault(id(owner), [])
        points += [] if point in points else [point]
        if point.entry.signature.members or point.entry.signature.is_open:
            self.with_members.add(point.entry.path)

    def entry_points(self, first: object) -> Iterator[EntryPoint]:
        """Yield the entry points of a call that has this first argument."""
        for point in self.always:
            if point.behind is None or point.behind.function.__code__ is not point.behind.code:
                yield point
        if self.by_owner:
            yield from self.by_owner.get(id(first), ())
            classes = type(first).__mro__
            if issubclass(type(first), type):
                classes = (*first.__mro__[1:], *classes)  # type: ignore[attr-defined]
            for owner in classes:
                yield from (each for each in self.by_owner.get(id(owner), ()) if each.is_inherited)


class EntryPoints:
    """The watched functions of a library, by the id of their code."""

    def __init__(self, library: Library, origins: Origins) -> None:
        self.by_code: dict[int, Watched] = {}
        self.names: set[str] = set()
        """The names of those functions, which are quicker to look up than their ids."""
        self._origins = origins
        self.shims: dict[str, FunctionType] = {}
        """A Python function for each symbol that has none, by the symbol's path."""
        self._library = library
        self._generated: list[type] = []
        for entry in library.entries:
            if not self._add(entry):
                shim = self.shims[entry.path] = shims.shim_for(entry.signature.symbol)
                role = Role.METHOD if entry.signature.is_method else Role.FUNCTION
                self.watch(shim).add(EntryPoint(entry, role))

    def watch(self, function: FunctionType) -> Watched:
        """Give a function a code object of its own, since the wrappers of a decorator share one."""
        watched = self.by_code.get(id(function.__code__))
        if watched is None or watched.function is not function:
            code = function.__code__ = function.__code__.replace()
            watched = self.by_code[id(code)] = Watched(function, code)
            self.names.add(code.co_name)
            self._origins.follow(function.__globals__.get("__name__"))
        return watched

    def adopt(self, kind: type, code: CodeType) -> Watched | None:
        """Watch an `__init__` generated for a subclass, which sets its bases' fields by itself."""
        function = next(
            (each for base in kind.__mro__ if _has_code(each := vars(base).get("__init__"), code)),
            None,
        )
        if function is None:
            return None
        watched = self.by_code[id(code)] = Watched(function, code)
        self._add_bases(watched, kind)
        return watched

    def follow_subclasses(self) -> None:
        """Have trials see the `__init__` methods to `adopt` in packages that have been imported."""
        self._origins.examined = frozenset(sys.modules)
        pending = list(self._generated)
        while pending:
            kind = pending.pop()
            self._origins.follow(kind.__module__)
            pending += type.__subclasses__(kind)

    def _add_bases(self, watched: Watched, kind: type) -> None:
        for base in kind.__mro__[1:]:
            entry, points = self._library.entry(base), watched.by_owner.setdefault(id(base), [])
            if entry is not None and all(point.entry is not entry for point in points):
                watched.add(EntryPoint(entry, Role.INITIALIZER, is_inherited=True), base)

    def _add(self, entry: Entry) -> bool:
        """Watch a symbol's functions, and return whether it has any."""
        symbol = entry.signature.symbol
        if inspect.isclass(symbol):
            return self._add_class(entry, symbol)
        role = Role.METHOD if entry.signature.is_method else Role.FUNCTION
        call = None if inspect.isfunction(symbol) else type(symbol).__call__
        outer = self._add_owned(call, symbol, EntryPoint(entry, Role.METHOD))
        for function in _wrapped_functions(symbol):
            watched = self.watch(function)
            watched.add(EntryPoint(entry, role, behind=outer))
            outer = watched
        for function in entry.signature.overloads:
            self.watch(function).add(EntryPoint(entry, role))
        return outer is not None

    def _add_class(self, entry: Entry, kind: Any) -> bool:
        if is_typed_dict(kind):
            type(kind).__call__ = shims.build_dict
        for function in entry.signature.metaclass_hooks:
            self.watch(function).add(EntryPoint(entry, Role.CLASS_HOOK))
        if entry.signature.class_keywords:
            hook = getattr(kind.__init_subclass__, "__func__", None)
            self._add_owned(hook, kind, EntryPoint(entry, Role.CLASS_HOOK, is_inherited=True))
        # A `__new__` that takes just anything cannot say what a subclass's arguments mean.
        has_own_parameters = inspect.isfunction(kind.__new__) and (
            kind.__new__.__code__.co_argcount + kind.__new__.__code__.co_kwonlyargcount > 1
        )
        points = (
            (type(kind).__call__, EntryPoint(entry, Role.CONSTRUCTOR)),
            (kind.__new__, EntryPoint(entry, Role.CONSTRUCTOR, has_own_parameters)),
            (kind.__init__, EntryPoint(entry, Role.INITIALIZER, is_inherited=True)),
        )
        *_, initializer = found = [self._add_owned(each, kind, point) for each, point in points]
        if initializer and is_generated(initializer.code):
            self._add_bases(initializer, kind)
            self._generated.append(kind)
        return any(found)

    def _add_owned(self, function: Any, owner: object, point: EntryPoint) -> Watched | None:
        if not inspect.isfunction(function):
            return None
        watched = self.watch(function)
        watched.add(point, owner)
        return watched


def is_generated(code: CodeType) -> bool:
    """Whether code was written by a class decorator, such as `dataclass`, and not by a person."""
    return code.co_filename.startswith("<")


def _has_code(function: object, code: CodeType) -> bool:
    return inspect.isfunction(function) and function.__code__ is code


def _wrapped_functions(symbol: Any) -> list[FunctionType]:
    """Return the Python functions in a chain of wrappers, from the outermost in."""
    chain = [symbol]
    with suppress(Exception):
        while len(chain) < _LONGEST_CHAIN:
            chain.append(chain[-1].__wrapped__)
    return [each for each in chain if inspect.isfunction(each)]

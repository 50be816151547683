"""Import some packages, and walk them for their public classes, functions and methods."""

import ast
import functools
import inspect
import pkgutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from enum import Enum
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from docwire.options import policy
from docwire.options.policy import PublicName
from docwire.options.wrappers import overloads, undecorated
from docwire.project.modules import is_module, is_test_module

Report = Callable[[str, str], None]
"""A callback that takes the dotted name of something that cannot be read, and the cause."""

Importer = Callable[[str], ModuleType]
"""Imports a module that nobody has asked for by name, and which may therefore be a script."""


class Export(NamedTuple):
    """A public callable, under one of its paths."""

    path: str
    value: Any
    has_receiver: bool = False
    """Whether its first parameter takes the instance or the class."""
    overloads: tuple[FunctionType, ...] = ()
    """Other functions that a call of it may run instead."""


class ImportedApi:
    """Learns the names that modules offer, and gives each symbol its shortest public path."""

    def __init__(self, importer: Importer, *, exports_only: bool) -> None:
        self._importer = importer
        self._exports_only = exports_only
        self._names: dict[int, set[PublicName]] = {}
        self._kept: list[Any] = []
        """Keeps each symbol alive, so that no other object gets its id."""

    def submodules(
        self, package: ModuleType, is_wanted: Callable[[str], bool], report: Report
    ) -> Iterator[ModuleType]:
        """Import and yield a package and the wanted modules below it, but no test or script."""
        yield package
        for name, path in _children(package).items():
            if name.endswith(".__main__") or is_test_module(name, str(path)) or not is_wanted(name):
                continue
            try:
                module = self._importer(name)
            except KeyboardInterrupt:
                raise
            except BaseException as error:  # A script may exit, or call `pytest.skip`.
                report(name, f"importing it fails with {type(error).__name__}: {error}")
            else:
                yield from self.submodules(module, is_wanted, report)

    def exported(self, module: ModuleType, report: Report) -> Iterator[tuple[str, Any]]:
        """Yield the names in `__all__`, or else the public names that the package defines."""
        if not hasattr(module, "__all__"):
            package = _package_of(module.__name__)
            for name, value in _public_attributes(module):
                if _package_of(_module_of(value)) == package:
                    yield name, value
            return
        for name in module.__all__:
            path = f"{module.__name__}.{name}"
            try:
                is_submodule = hasattr(module, "__path__") and not hasattr(module, name)
                value = self._importer(path) if is_submodule else getattr(module, name)
            except Exception as error:
                report(path, f"it is in `__all__`, but fails with {type(error).__name__}: {error}")
            else:
                yield name, undecorated(value, name)

    def learn(self, modules: Iterable[ModuleType], report: Report) -> list[Any]:
        """Note the names that some public modules offer, and return the symbols behind them."""
        found = []
        for module in modules:
            is_listed = hasattr(module, "__all__")
            for name, value in self._offered(module, report):
                path, defined_as = f"{module.__name__}.{name}", getattr(value, "__name__", "")
                public = PublicName(path, defined_as, is_listed)
                self._names.setdefault(id(value), set()).add(public)
                found.append(value)
        self._kept += found
        return found

    def paths_of(self, value: object) -> list[str]:
        """Return the public paths of a symbol, with the shortest first."""
        return [each.path for each in sorted(self._names.get(id(value), ()), key=lambda x: x.rank)]

    def with_members(self, symbols: Iterable[Any]) -> Iterator[Export]:
        """Yield each of some learnt symbols once, and the methods and classes inside it."""
        unique = {id(each): Export(self.paths_of(each)[0], each) for each in symbols}
        for export in sorted(unique.values(), key=lambda x: (x.path.count("."), x.path)):
            yield export
            if inspect.isclass(export.value):
                yield from _class_members(export.path, export.value, set(unique))

    def _offered(self, module: ModuleType, report: Report) -> Iterator[tuple[str, Any]]:
        is_listed = hasattr(module, "__all__")
        if self._exports_only and not is_listed:
            return
        symbols = [
            (name, value)
            for name, value in self.exported(module, report)
            if policy.is_public(name)
            and not policy.is_hook_function(name)
            and is_symbol(value, with_exceptions=True)
            and _package_of(_module_of(value)) not in sys.stdlib_module_names
        ]
        is_facade = all(_module_of(value) != module.__name__ for _, value in symbols)
        used = functools.cache(lambda: _names_read_in(module))
        for name, value in symbols:
            origin = _module_of(value)
            if (
                is_listed
                or origin == module.__name__
                or policy.is_reexport(
                    module.__name__,
                    origin,
                    is_package=hasattr(module, "__path__"),
                    is_facade=is_facade,
                    is_used=lambda name=name: name in used(),  # type: ignore[misc]
                )
            ):
                yield name, value


def is_symbol(value: object, *, with_exceptions: bool = False) -> bool:
    """Whether an exported value can take options, which enums, protocols and aliases cannot."""
    if not inspect.isclass(value):
        return callable(value) and type(value).__module__ not in ("typing", "types")
    if getattr(value, "_is_protocol", False) or issubclass(value, Enum):
        return False
    return with_exceptions or not issubclass(value, BaseException)


def method(owner: type, name: str, path: str) -> Export | None:
    """Return the function behind an attribute of a class, or None if it is no method."""
    value = outer = inspect.getattr_static(owner, name, None)
    if type(value) is functools.singledispatchmethod:
        value = value.func
    is_static = isinstance(value, staticmethod)
    if isinstance(value, classmethod | staticmethod):
        function = undecorated(value.__func__, name)
        is_method = callable(function)
    else:
        function = undecorated(value, name)
        is_method = callable(function) and inspect.isfunction(inspect.unwrap(function))
        is_method &= not inspect.isclass(function)
    return Export(path, function, not is_static, overloads(outer)) if is_method else None


def _class_members(path: str, owner: type, public: set[int]) -> Iterator[Export]:
    """Yield a class's methods and nested classes, except those inherited from a public base."""
    listed_elsewhere = {
        each for base in owner.__mro__[1:] if id(base) in public for each in base.__mro__
    }
    package = _package_of(owner.__module__)
    foreign = [x.__module__ for x in owner.__mro__ if _package_of(x.__module__) != package]
    seen: set[str] = set()
    for base in owner.__mro__:
        names = [name for name in vars(base) if name not in seen]
        seen.update(names)
        if base in listed_elsewhere or base.__module__ in foreign:
            continue
        for name in (name for name in names if policy.is_public_method(name, foreign)):
            value, member = vars(base)[name], f"{path}.{name}"
            if inspect.isclass(value):
                is_nested = value.__qualname__ == f"{base.__qualname__}.{name}"
                if is_nested and is_symbol(value, with_exceptions=True):
                    yield Export(member, value)
                    yield from _class_members(member, value, public)
            elif found := method(base, name, member):
                yield found


def _children(package: ModuleType) -> dict[str, Path]:
    """Return the modules in a package's folders. `pkgutil` omits a folder with no `__init__`."""
    found: dict[str, Path] = {}
    for folder in map(Path, getattr(package, "__path__", ())):
        names = {each.name: each.ispkg for each in pkgutil.iter_modules([str(folder)])}
        inside = folder.iterdir() if folder.is_dir() else ()
        names = {each.name: True for each in inside if each.is_dir() and is_module(each)} | names
        for name, is_folder in sorted(names.items()):
            path = folder / (name if is_folder else f"{name}.py")
            found.setdefault(f"{package.__name__}.{name}", path)
    return found


def _public_attributes(module: ModuleType) -> Iterator[tuple[str, Any]]:
    """Yield what a module has under public names, and what its `__getattr__` serves."""
    namespace = vars(module)
    lazy: dict[str, str] = {}
    if "__getattr__" in namespace:
        lazy = policy.lazy_names(_tree(module), namespace.get("__file__") or "-")
    for name in filter(policy.is_public, dict.fromkeys([*namespace, *lazy])):
        is_bound = name in namespace
        try:
            value = undecorated(getattr(module, name), name)  # This resolves a `lazy import`.
            is_meant = is_bound or value.__name__ == lazy[name]  # Not a deprecated alias.
        except Exception:
            continue
        if is_meant:
            yield name, value


def _names_read_in(module: ModuleType) -> set[str]:
    names = (each for each in ast.walk(_tree(module)) if isinstance(each, ast.Name))
    return {each.id for each in names if isinstance(each.ctx, ast.Load)}


def _tree(module: ModuleType) -> ast.AST:
    with suppress(OSError, TypeError, SyntaxError):  # The module has no Python source.
        return ast.parse(inspect.getsource(module))
    return ast.Module([], [])


def _module_of(value: object) -> str:
    try:
        return str(getattr(value, "__module__", ""))
    except Exception:  # A proxy object may raise for every attribute until it is bound.
        return ""


def _package_of(module: str) -> str:
    return module.partition(".")[0]

"""Walk a package for its public classes, functions and methods."""

import importlib
import inspect
import pkgutil
import sys
from collections.abc import Callable, Iterator
from enum import Enum
from types import ModuleType
from typing import Any, NamedTuple

Report = Callable[[str, str], None]
"""A callback that takes the dotted name of something that cannot be read, and the cause."""

Importer = Callable[[str], ModuleType]
"""Imports a module that nobody has asked for by name, and which may therefore be a script."""


class Export(NamedTuple):
    """A public callable, under one of its paths."""

    path: str
    value: Any
    is_method: bool = False


def is_test_module(name: str) -> bool:
    """Whether a dotted name is a test module, which some packages ship with their code."""
    parts = name.split(".")[1:]
    return any(part in ("tests", "conftest") or part.startswith("test_") for part in parts)


def submodules(
    package: ModuleType, is_wanted: Callable[[str], bool], report: Report, importer: Importer
) -> Iterator[ModuleType]:
    """Import and yield a package and the wanted modules below it, but never a test or script."""
    yield package
    for found in pkgutil.iter_modules(getattr(package, "__path__", ())):
        name = f"{package.__name__}.{found.name}"
        if found.name == "__main__" or is_test_module(name) or not is_wanted(name):
            continue
        try:
            module = importer(name)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # A script may exit, and a plugin may call `pytest.skip`.
            report(name, f"importing it fails with {type(error).__name__}: {error}")
        else:
            yield from submodules(module, is_wanted, report, importer)


def exported(module: ModuleType, report: Report) -> Iterator[tuple[str, Any]]:
    """Yield the names in `__all__`, or else the public names that the module's package defines."""
    if not hasattr(module, "__all__"):
        package = _package_of(module.__name__)
        for name, value in list(vars(module).items()):
            if name[0] != "_" and _package_of(_module_of(value)) == package:
                yield name, value
        return
    for name in module.__all__:
        path = f"{module.__name__}.{name}"
        try:
            is_submodule = hasattr(module, "__path__") and not hasattr(module, name)
            yield name, importlib.import_module(path) if is_submodule else getattr(module, name)
        except Exception as error:
            report(path, f"it is in `__all__`, but fails with {type(error).__name__}: {error}")


def is_symbol(value: object, *, with_exceptions: bool = False) -> bool:
    """Whether an exported value can take options, which enums, protocols and aliases cannot."""
    if not inspect.isclass(value):
        return callable(value) and type(value).__module__ not in ("typing", "types")
    if getattr(value, "_is_protocol", False) or issubclass(value, Enum):
        return False
    return with_exceptions or not issubclass(value, BaseException)


def public_api(
    package: ModuleType, is_ignored: Callable[[str], bool], report: Report, importer: Importer
) -> Iterator[Export]:
    """Yield each public callable of a package once, under its shortest public path."""

    def is_wanted(name: str) -> bool:
        return name.rpartition(".")[2][0] != "_" and not is_ignored(name)

    exports = [
        Export(f"{module.__name__}.{name}", value)
        for module in submodules(package, is_wanted, report, importer)
        for name, value in _offered(module, report)
    ]
    shortest: dict[int, Export] = {}
    for export in sorted(exports, key=_preference):
        shortest.setdefault(id(export.value), export)
    for export in shortest.values():
        yield export
        if inspect.isclass(export.value):
            yield from _class_members(export.path, export.value, set(shortest))


def _offered(module: ModuleType, report: Report) -> Iterator[tuple[str, Any]]:
    symbols = [
        (name, value)
        for name, value in exported(module, report)
        if is_symbol(value, with_exceptions=True)
        and _package_of(_module_of(value)) not in sys.stdlib_module_names
    ]
    own = [each for each in symbols if _module_of(each[1]) == module.__name__]
    # Without `__all__`, a module that has symbols of its own imports others only to use them.
    is_facade = hasattr(module, "__all__") or hasattr(module, "__path__") or not own
    yield from symbols if is_facade else own


def _preference(export: Export) -> tuple[int, bool, int, str]:
    is_alias = export.path.rpartition(".")[2] != getattr(export.value, "__name__", "")
    return export.path.count("."), is_alias, len(export.path), export.path


def _class_members(path: str, owner: type, public: set[int]) -> Iterator[Export]:
    """Yield a class's methods and nested classes, except those inherited from a public base."""
    listed_elsewhere = {
        each for base in owner.__mro__[1:] if id(base) in public for each in base.__mro__
    }
    seen: set[str] = set()
    for base in owner.__mro__:
        names = [name for name in vars(base) if name not in seen]
        seen.update(names)
        if base in listed_elsewhere or _package_of(base.__module__) != _package_of(
            owner.__module__
        ):
            continue
        for name in (name for name in names if name[0] != "_" or name == "__call__"):
            value, member = vars(base)[name], f"{path}.{name}"
            if isinstance(value, classmethod | staticmethod):
                if callable(value.__func__):
                    yield Export(member, value.__func__, isinstance(value, classmethod))
            elif inspect.isclass(value):
                is_nested = value.__qualname__ == f"{base.__qualname__}.{name}"
                if is_nested and is_symbol(value, with_exceptions=True):
                    yield Export(member, value)
                    yield from _class_members(member, value, public)
            elif callable(value) and inspect.isfunction(inspect.unwrap(value)):
                yield Export(member, value, is_method=True)


def _module_of(value: object) -> str:
    try:
        return str(getattr(value, "__module__", ""))
    except Exception:  # A proxy object may raise for every attribute until it is bound.
        return ""


def _package_of(module: str) -> str:
    return module.partition(".")[0]

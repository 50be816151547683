"""Import the library, and find the symbols that the configuration names."""

import functools
import importlib
import inspect
import pkgutil
import sys
import typing
from collections.abc import Iterator
from enum import Enum
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from docwire.findings import UsageError
from docwire.library.signatures import Signature
from docwire.project.settings import CatalogSettings, Settings


class Entry(NamedTuple):
    """A live symbol."""

    path: str
    signature: Signature


class Library:
    """The catalogued symbols, as objects."""

    def __init__(self, settings: Settings, catalog: CatalogSettings) -> None:
        self._settings = settings
        self._entries: dict[int, Entry] = {}
        for name in catalog.symbols:
            self._add_named(name)
        for name in catalog.subclasses_of:
            for subclass in _subclasses(self._class(name, "subclasses-of", object)):
                self._add(_public_path(subclass), subclass)
        self.refusals = tuple(
            self._class(name, "refusals", BaseException) for name in catalog.refusals
        )

    @property
    def entries(self) -> list[Entry]:
        """Every symbol, by path."""
        return sorted(self._entries.values(), key=lambda entry: entry.path)

    def entry(self, value: object) -> Entry | None:
        """Return the symbol that `value` is, under whatever name it came."""
        if type(value) is MethodType:
            value = value.__func__
        elif type(value).__name__.endswith("GenericAlias"):
            value = typing.get_origin(value)
        return self._entries.get(id(value))

    def resolve(self, name: str, key: str) -> Any:
        """Import what the configuration names under `key`."""
        try:
            return resolve(name)
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {error}"
            where = self._settings.locate(name)
            raise UsageError(f"{where}: `{key}` names `{name}`, which fails: {cause}") from None

    def _class(self, name: str, key: str, base: type) -> type:
        found = self.resolve(name, key)
        if not (inspect.isclass(found) and issubclass(found, base)):
            kind = "a class" if base is object else "an exception class"
            raise UsageError(f"{self._settings.locate(name)}: `{name}` in `{key}` is not {kind}")
        if base is object:
            self._import_package_of(found, name)
        return found

    def _import_package_of(self, base: type, name: str) -> None:
        """A subclass in a module that nothing imports must not be left out."""
        pending = [sys.modules[base.__module__.partition(".")[0]]]
        while pending:
            package = pending.pop()
            for found in pkgutil.iter_modules(getattr(package, "__path__", ())):
                if found.name in ("__main__", "tests", "conftest"):
                    continue
                module = f"{package.__name__}.{found.name}"
                try:
                    pending.append(importlib.import_module(module))
                except (Exception, SystemExit) as error:
                    raise UsageError(
                        f"{self._settings.locate(name)}: cannot look for subclasses of `{name}`, "
                        f"because importing {module} fails: {type(error).__name__}: {error}"
                    ) from None

    def _add_named(self, name: str) -> None:
        found = self.resolve(name, "symbols")
        if isinstance(found, ModuleType):
            for export in _exports(found):
                value = self.resolve(f"{name}:{export}", "symbols")
                if _is_symbol(value):
                    self._add(f"{name}.{export}", value)
        elif callable(found):
            owner = resolve(name.rpartition(".")[0])
            static = inspect.getattr_static(owner, name.rpartition(".")[2], None)
            is_method = inspect.isclass(owner) and isinstance(static, FunctionType)
            self._add(name, found, is_method=is_method)
        else:
            where = self._settings.locate(name)
            raise UsageError(f"{where}: `{name}` in `symbols` is neither callable nor a module")

    def _add(self, path: str, symbol: Any, *, is_method: bool = False) -> None:
        if type(symbol) is MethodType:
            symbol, is_method = symbol.__func__, True
        self._entries.setdefault(id(symbol), Entry(path, Signature(symbol, is_method=is_method)))


def resolve(name: str) -> Any:
    """Import a dotted name. Unlike `pkgutil.resolve_name`, this keeps a module's own error."""
    module, _, attributes = name.partition(":")
    head, *path = module.split(".")
    found = importlib.import_module(head)
    for part in path:
        if hasattr(found, "__path__") and not hasattr(found, part):
            found = importlib.import_module(f"{found.__name__}.{part}")
        else:
            found = getattr(found, part)
    return functools.reduce(getattr, attributes.split("."), found) if attributes else found


def _exports(module: ModuleType) -> list[str]:
    if hasattr(module, "__all__"):
        return list(module.__all__)
    package = module.__name__.partition(".")[0]
    return [
        name
        for name, value in vars(module).items()
        if name[0] != "_" and str(getattr(value, "__module__", "")).partition(".")[0] == package
    ]


def _is_symbol(value: object) -> bool:
    """Exceptions, enums, protocols and type aliases are exported too, but take no options."""
    if inspect.isclass(value):
        is_protocol = getattr(value, "_is_protocol", False)
        return not (is_protocol or issubclass(value, BaseException | Enum))
    return callable(value) and type(value).__module__ not in ("typing", "types")


def _subclasses(base: type) -> Iterator[type]:
    subclass: type
    for subclass in type.__subclasses__(base):
        # A slotted dataclass leaves its first, unslotted class behind, bound to no name.
        module: Any = sys.modules.get(subclass.__module__)
        names = subclass.__qualname__.split(".")
        bound = functools.reduce(lambda owner, name: getattr(owner, name, None), names, module)
        if bound is subclass and names[-1][0] != "_" and not inspect.isabstract(subclass):
            yield subclass
        yield from _subclasses(subclass)


def _public_path(subclass: type) -> str:
    """Name a class by the nearest enclosing package whose `__all__` has it."""
    name, package = subclass.__name__, subclass.__module__
    while package:
        module = sys.modules[package]
        exported = name in getattr(module, "__all__", ()) and getattr(module, name) is subclass
        if exported and hasattr(module, "__path__"):
            return f"{package}.{name}"
        package = package.rpartition(".")[0]
    return f"{subclass.__module__}.{subclass.__qualname__}"

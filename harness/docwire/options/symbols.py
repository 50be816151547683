"""Import the library, and find the symbols that the configuration names."""

import functools
import importlib
import inspect
import sys
import typing
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from docwire.findings import UsageError
from docwire.options import public_api
from docwire.options.model import Gap
from docwire.options.signatures import Signature
from docwire.project.settings import CatalogSettings, Settings


class Entry(NamedTuple):
    """A catalogued symbol, with the imported object in its signature."""

    path: str
    signature: Signature


class Library:
    """The imported classes and functions that the catalog covers."""

    def __init__(
        self,
        settings: Settings,
        catalog: CatalogSettings,
        importer: public_api.Importer = importlib.import_module,
    ) -> None:
        self.gaps: list[Gap] = []
        self.settings = settings
        self._catalog = catalog
        self._importer = importer
        self._entries: dict[int, Entry] = {}
        # A deprecated name warns when it is looked up, and the project may make that an error.
        with warnings.catch_warnings(action="ignore"):
            for name in catalog.symbols:
                self._add_named(name)
            for name in catalog.subclasses_of:
                for subclass in _subclasses(self._class(name, "subclasses-of", object)):
                    self._add(_public_path(subclass), subclass)
            for name in catalog.packages:
                self._add_package(name)
        self._by_path = {entry.path: entry for entry in self._entries.values()}
        self.refusals = tuple(
            self._class(name, "refusals", BaseException) for name in catalog.refusals
        )

    @property
    def entries(self) -> list[Entry]:
        """Every symbol, ordered by path."""
        return sorted(self._entries.values(), key=lambda entry: entry.path)

    @functools.cached_property
    def sources(self) -> dict[str, Path]:
        """The folder or file of each top-level package that makes up the library."""
        names = [entry.path for entry in self._entries.values()]
        names += [entry.signature.module for entry in self._entries.values()]
        sources = {}
        for package in sorted({name.partition(".")[0] for name in names}):
            namespace = vars(sys.modules[package]) if package in sys.modules else {}
            if place := next(iter(namespace.get("__path__", ())), namespace.get("__file__")):
                sources[package] = Path(place)
        return sources

    def entry(self, value: object) -> Entry | None:
        """Return the catalog's entry for an object, or None if the object is not catalogued."""
        if type(value) is MethodType:
            value = value.__func__
        elif type(value).__name__.endswith("GenericAlias"):
            value = typing.get_origin(value)
        return self._entries.get(id(value))

    def entry_at(self, path: str) -> Entry:
        """Return the symbol that the catalog lists under a path."""
        return self._by_path[path]

    def resolve(self, name: str, key: str) -> Any:
        """Import a dotted name from the setting `key`, or raise an error that names the setting."""
        try:
            return resolve(name)
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {error}"
            raise self._error(name, f"`{key}` names `{name}`, which fails: {cause}") from None

    def _error(self, name: str, cause: str) -> UsageError:
        is_configured = name in self.settings.text  # Otherwise it came from the command line.
        return UsageError(f"{self.settings.locate(name)}: {cause}" if is_configured else cause)

    def _is_ignored(self, path: str) -> bool:
        return any(f"{path}.".startswith(f"{name}.") for name in self._catalog.ignore)

    def _reporter(self, configured: str) -> public_api.Report:
        def report(path: str, cause: str) -> None:
            if not self._is_ignored(path):
                fix = f'correct it, or add "{path}" to `ignore`'
                self.gaps.append(Gap(configured, f"`{path}` was left out: {cause}", fix))

        return report

    def _class(self, name: str, key: str, base: type) -> type:
        found = self.resolve(name, key)
        if not (inspect.isclass(found) and issubclass(found, base)):
            kind = "a class" if base is object else "an exception class"
            raise self._error(name, f"`{name}` in `{key}` is not {kind}")
        if base is object:
            # Import the whole package, to find subclasses in modules that nothing else imports.
            package = sys.modules[found.__module__.partition(".")[0]]
            list(
                public_api.submodules(package, lambda _: True, self._reporter(name), self._importer)
            )
        return found

    def _add_named(self, name: str) -> None:
        found = self.resolve(name, "symbols")
        if isinstance(found, ModuleType):
            exports = public_api.exported(found, self._reporter(name))
            symbols = [each for each in exports if public_api.is_symbol(each[1])]
            for export, value in symbols:
                self._add(f"{name}.{export}", value)
            if not symbols:
                fix = "give it an `__all__`, or name it in `packages`, which takes in submodules"
                self.gaps.append(Gap(name, f"`{name}` exports no class or function", fix))
        elif callable(found):
            owner = resolve(name.rpartition(".")[0])
            static = inspect.getattr_static(owner, name.rpartition(".")[2], None)
            is_method = inspect.isclass(owner) and isinstance(static, FunctionType)
            self._add(name, found, is_method=is_method)
        else:
            raise self._error(name, f"`{name}` in `symbols` is neither callable nor a module")

    def _add_package(self, name: str) -> None:
        package = self.resolve(name, "packages")
        if not isinstance(package, ModuleType):
            raise self._error(name, f"`{name}` is not a module; name it in `symbols` instead")
        entries = [
            self._add(path, value, is_method=is_method, options_only=True)
            for path, value, is_method in public_api.public_api(
                package, self._is_ignored, self._reporter(name), self._importer
            )
        ]
        if not any(entry.signature.members or entry.signature.is_open for entry in entries):
            cause = f"`{name}` has no public class or function with an option"
            self.gaps.append(Gap(name, cause, "check the name, and what its `__all__` holds"))

    def _add(
        self, path: str, symbol: Any, *, is_method: bool = False, options_only: bool = False
    ) -> Entry:
        if type(symbol) is MethodType:
            symbol, is_method = symbol.__func__, True
        if id(symbol) not in self._entries:
            signature = Signature(symbol, is_method=is_method, options_only=options_only)
            self._entries[id(symbol)] = Entry(path, signature)
        return self._entries[id(symbol)]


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
    """Return a class's path in the nearest enclosing package that has it in `__all__`."""
    name, package = subclass.__name__, subclass.__module__
    while package:
        module = sys.modules[package]
        exported = name in getattr(module, "__all__", ()) and getattr(module, name) is subclass
        if exported and hasattr(module, "__path__"):
            return f"{package}.{name}"
        package = package.rpartition(".")[0]
    return f"{subclass.__module__}.{subclass.__qualname__}"

"""Import the library, and find the symbols that the configuration names."""

import functools
import importlib
import inspect
import re
import sys
import typing
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import MethodType, ModuleType
from typing import Any, NamedTuple

from docwire.findings import UsageError
from docwire.options import imported_api, policy
from docwire.options.imported_api import Export, ImportedApi
from docwire.options.model import Gap
from docwire.options.results import only_returned
from docwire.options.signatures import Signature
from docwire.options.wrappers import undecorated
from docwire.project.modules import module_file, package_roots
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
        importer: imported_api.Importer = importlib.import_module,
    ) -> None:
        self.gaps: list[Gap] = []
        self.settings = settings
        self.other_paths: dict[str, str] = {}
        """The catalog's path for each longer path of a symbol."""
        self.without_parameters: list[str] = []
        """The entries of `packages` in which no class or function has an option."""
        self.catalog = catalog
        self._api = ImportedApi(importer, exports_only=catalog.exports_only)
        self._entries: dict[int, Entry] = {}
        # A deprecated name warns when it is looked up, and the project may make that an error.
        with warnings.catch_warnings(action="ignore"):
            # Every public name must be known before any symbol is given its shortest.
            named = [path for name in catalog.symbols for path in self._named(name)]
            subclasses = [each for name in catalog.subclasses_of for each in self._below(name)]
            packages = {name: self._package(name) for name in catalog.packages}
            for path in named:
                self._add(self._export(path))
            for subclass in subclasses:
                self._add_subclass(subclass)
            for name, symbols in packages.items():
                self._add_package(name, symbols)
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
        """The folder or file of each package that makes up the library. See `package_roots`."""
        names = [*self.catalog.packages, *(entry.path for entry in self._entries.values())]
        names += [entry.signature.module for entry in self._entries.values()]
        sources: dict[str, Path] = {}
        for package in sorted({self._outermost_package(name) for name in names if name}):
            namespace = vars(sys.modules[package]) if package in sys.modules else {}
            places = namespace.get("__path__") or [namespace.get("__file__")]
            if all(places):
                sources |= package_roots(package, map(Path, places))
        return sources

    def _outermost_package(self, path: str) -> str:
        """Pass over a namespace such as `google`, most of which is other people's code."""
        names = list(policy.enclosing(path))[::-1]
        is_own = (x for x in names if module_file(x) or x in self.catalog.packages)
        return next(is_own, names[0])

    def twins(self) -> dict[str, str]:
        """Return the other name under which each of some modules has been imported once more."""
        files = {name: module_file(name) for name in list(sys.modules)}
        own = {x.signature.module for x in self._entries.values()}
        names = {files[name]: name for name in own if files.get(name)}
        twins = ((names.get(file), name) for name, file in files.items() if name not in own)
        return {
            name: other
            for name, other in twins
            if name and sys.modules[name] is not sys.modules[other]
        }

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

    def is_ignored(self, path: str) -> bool:
        """Whether the setting `ignore` covers a path."""
        return any(policy.covers(name, path) for name in self.catalog.ignore)

    def _reporter(self, configured: str) -> imported_api.Report:
        def report(path: str, cause: str) -> None:
            if not self.is_ignored(path):
                fix = f'correct it, or add "{path}" to `ignore`'
                self.gaps.append(Gap(configured, f"`{path}` was left out: {cause}", fix))

        return report

    def _class(self, name: str, key: str, base: type) -> type:
        found = self.resolve(name, key)
        if not (inspect.isclass(found) and issubclass(found, base)):
            kind = "a class" if base is object else "an exception class"
            raise self._error(name, f"`{name}` in `{key}` is not {kind}")
        return found

    def _learn_around(self, name: str) -> None:
        """Learn the names of the packages around a path, which may offer a shorter one."""
        around = (each for each in policy.enclosing(name) if each in sys.modules)
        public = (each for each in around if "._" not in each and not self.is_ignored(each))
        self._api.learn([sys.modules[each] for each in public], lambda *_: None)

    def _named(self, name: str) -> list[str]:
        """Return the paths of the symbols that an entry of `symbols` means."""
        found = self.resolve(name, "symbols")
        self._learn_around(name)
        if isinstance(found, ModuleType):
            exports = self._api.exported(found, self._reporter(name))
            paths = [f"{name}.{each}" for each, value in exports if imported_api.is_symbol(value)]
            if not paths:
                fix = "give it an `__all__`, or name it in `packages`, which takes in submodules"
                self.gaps.append(Gap(name, f"`{name}` exports no class or function", fix))
            return paths
        if not callable(found):
            raise self._error(name, f"`{name}` in `symbols` is neither callable nor a module")
        return [name]

    def _below(self, name: str) -> list[type]:
        """Return the subclasses for an entry of `subclasses-of`."""
        base, report = self._class(name, "subclasses-of", object), self._reporter(name)
        top = self._outermost_package(base.__module__)
        # Import the whole package, to find subclasses in modules that nothing else imports.
        modules = list(self._api.submodules(sys.modules[top], lambda _: True, report))
        self._api.learn((x for x in modules if self._is_wanted(x.__name__, top)), lambda *_: None)
        subclasses = list(subclasses_below(base))
        for subclass in subclasses:
            self._learn_around(subclass.__module__)
        return subclasses

    def _package(self, name: str) -> list[Any]:
        """Return the classes and functions that an entry of `packages` offers."""
        package, report = self.resolve(name, "packages"), self._reporter(name)
        if not isinstance(package, ModuleType):
            raise self._error(name, f"`{name}` is not a module; name it in `symbols` instead")
        self._learn_around(name.rpartition(".")[0])
        modules = self._api.submodules(package, lambda x: self._is_wanted(x, name), report)
        return self._api.learn(modules, report)

    def _is_wanted(self, module: str, package: str) -> bool:
        return policy.is_public_module(module, package) and not self.is_ignored(module)

    def _export(self, path: str) -> Export:
        """Return the symbol at any path, under its shortest public one."""
        holder, name = re.split(r"[.:](?=[^.:]*$)", path) if re.search("[.:]", path) else ("", path)
        owner, value = resolve(holder) if holder else None, resolve(path)
        path = path.replace(":", ".")
        export = Export(path, undecorated(value, name))
        if inspect.isclass(owner):
            inside = f"{self._export(holder).path}.{name}"
            export = imported_api.method(owner, name, inside) or export._replace(path=inside)
        # A method stays with its class, even if a module has another name for its function.
        is_method = inspect.isclass(owner) and not inspect.isclass(export.value)
        paths = [] if is_method else self._api.paths_of(export.value)
        shortest = next(iter(paths), export.path)
        self.other_paths |= {path: shortest} if path != shortest else {}
        return export._replace(path=shortest)

    def _add_subclass(self, subclass: type) -> None:
        outermost = resolve(f"{subclass.__module__}:{subclass.__qualname__.partition('.')[0]}")
        if self._api.paths_of(outermost) or not self.catalog.exports_only:
            self._add(self._export(f"{subclass.__module__}:{subclass.__qualname__}"))

    def _add_package(self, name: str, symbols: list[Any]) -> None:
        entries = [self._add(x, options_only=True) for x in self._api.with_members(symbols)]
        for signature in only_returned([entry.signature for entry in entries]):
            if signature.options_only:
                signature.members.clear()
        if not any(entry.signature.members or entry.signature.is_open for entry in entries):
            self.without_parameters.append(name)

    def _add(self, export: Export, *, options_only: bool = False) -> Entry:
        path, symbol, has_receiver, overloads = export
        if type(symbol) is MethodType:
            symbol, has_receiver = symbol.__func__, True
        if id(symbol) not in self._entries:
            signature = Signature(symbol, is_method=has_receiver, options_only=options_only)
            signature.overloads = overloads
            self._entries[id(symbol)] = Entry(path, signature)
            self.other_paths |= dict.fromkeys(self._api.paths_of(symbol)[1:], path)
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


def subclasses_below(base: type) -> Iterator[type]:
    """Yield the subclasses of a class, at any depth."""
    subclass: type
    for subclass in type.__subclasses__(base):
        # A slotted dataclass leaves its first, unslotted class behind, bound to no name.
        module: Any = sys.modules.get(subclass.__module__)
        names = subclass.__qualname__.split(".")
        bound = functools.reduce(lambda owner, name: getattr(owner, name, None), names, module)
        if bound is subclass and names[-1][0] != "_" and not inspect.isabstract(subclass):
            yield subclass
        yield from subclasses_below(subclass)

"""Find the source of the packages that the user names, without importing them."""

import importlib.util
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from docwire.findings import UsageError
from docwire.project.modules import is_module, package_roots

_NOT_LIBRARIES = {"conftest", "docs", "examples", "noxfile", "setup", "test", "tests"}
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", ".git")
_EXTENDS_PATH = re.compile(rb"\b(extend_path|declare_namespace)\b")


class _Found(NamedTuple):
    module: str
    package: str
    """The outermost package around the module that is not a mere namespace."""
    places: list[Path]
    """The file, or the folders, of that package."""


class Selection(NamedTuple):
    """What to read, and which part of it to report on."""

    roots: dict[str, Path]
    modules: list[str]
    exports_only: tuple[str, ...] = ()
    """The packages in which only what an `__all__` holds is public."""


def select(words: Iterable[str], folder: Path, project: Path) -> Selection:
    """Return the packages for some import names and paths. A whole package is always read."""
    folders: dict[str, list[Path]] = {}
    modules = []
    for word in words:
        is_path = word and os.path.exists(folder / word)
        found = list(_at_path((folder / word).resolve())) if is_path else []
        # A bare word may be a folder here, and also a package that has further folders.
        named = _by_name(word, [folder, project])
        if named and all(x.module == word and x.places[0] in named.places for x in found):
            found = [named]
        if not found:
            raise UsageError(f"`{word}` is neither a folder nor a package with Python source")
        for module, package, places in found:
            known = folders.setdefault(package, [])
            known += [each for each in places if each not in known]
            closed = [each for each in known if not _is_open(each)]
            if len(closed) > 1:
                raise UsageError(f"`{package}` is both {closed[0]} and {closed[1]}")
            modules.append(module)
    roots: dict[str, Path] = {}
    for package, places in folders.items():
        roots |= package_roots(package, places)
    return Selection(roots, modules)


def _at_path(path: Path) -> Iterator[_Found]:
    """Yield the module at a path, or else the packages of the project in that folder."""
    if _is_regular(path) or (path.name != "src" and is_module(path) and not _is_project(path)):
        base = _import_root(path)
        parts = path.relative_to(base).with_suffix("").parts
        if _is_regular(path) or any(path.glob("*.py")) or len(parts) > 1 or base.name == "src":
            steps = [base.joinpath(*parts[:count]) for count in range(1, len(parts))] + [path]
            root = next((each for each in steps if _is_regular(each)), path)
            package = ".".join(parts[: steps.index(root) + 1])
            yield _Found(".".join(parts).removesuffix(".__init__"), package, [root])
            return
    if not path.is_dir():
        return
    source = path / "src" if (path / "src").is_dir() else path
    inside = [x for x in sorted(source.iterdir()) if is_module(x) and x.stem not in _NOT_LIBRARIES]
    chosen = [each for each in inside if _is_regular(each) or source.name == "src"]
    if not any(each.is_dir() for each in chosen):  # The packages may lie in a namespace.
        chosen += [x.parent for each in inside for x in sorted(each.glob("*/__init__.py"))]
    for each in chosen:
        yield from _at_path(each)


def _import_root(path: Path) -> Path:
    """Return the folder from which a module is imported, which may lie above a namespace."""
    root, top = path.parent, path
    for folder in path.parents:
        if folder.name == "src" and not _is_regular(folder):
            return folder
        if _is_regular(folder) and folder.name.isidentifier():
            root, top = folder.parent, folder
        elif _is_project(folder) or not folder.name.isidentifier():
            break
    # Only the package's own imports tell a namespace from a folder such as `lib`.
    files = list(top.rglob("*.py")) if top.is_dir() else [top]
    for folder in root.parents:
        parts = top.relative_to(folder).with_suffix("").parts
        if not parts[0].isidentifier() or _is_project(folder / parts[0]):
            break
        statement = re.compile(rf"(?m)^\s*(from|import) {re.escape('.'.join(parts))}\b".encode())
        if any(statement.search(each.read_bytes()) for each in files[:50] if each.is_file()):
            return folder
    return root


def _by_name(name: str, folders: list[Path]) -> _Found | None:
    """Find a module in the project, or else among the installed ones. This imports nothing."""
    parts = name.split(".")
    if not all(part.isidentifier() for part in parts):
        return None
    own = [each for folder in folders for each in (folder, folder / "src")]
    parents = [each.resolve() for each in (*own, *map(Path, sys.path))]
    if parts[0] != "__main__" and (spec := importlib.util.find_spec(parts[0])):  # It is editable.
        places = list(spec.submodule_search_locations or [spec.origin or ""])
        parents += [Path(each).parent for each in places if os.path.exists(each)]
    found = None
    for count, part in enumerate(parts, 1):
        if not (parents := _places(part, parents)):
            return None
        if not found and (count == len(parts) or _is_regular(parents[0])):
            found = _Found(name, ".".join(parts[:count]), parents)
    return found


def _places(name: str, parents: list[Path]) -> list[Path]:
    """Return the file or the folders that Python would import under a name."""
    paths = (each for parent in parents for each in (parent / name, parent / f"{name}.py"))
    found = list(dict.fromkeys(filter(is_module, paths)))
    first = next(filter(_is_regular, found), None)
    if first is None:
        return found
    further = [each for each in found if each != first and _is_open(each)]
    return [first, *further] if _is_open(first) else [first]


def _is_regular(path: Path) -> bool:
    """Whether a path is a module's file, or a package with an `__init__.py`."""
    return (path / "__init__.py").is_file() or (path.suffix == ".py" and path.is_file())


def _is_open(path: Path) -> bool:
    """Whether a package lets other folders add modules to it."""
    if not _is_regular(path):
        return True
    return path.is_dir() and bool(_EXTENDS_PATH.search((path / "__init__.py").read_bytes()))


def _is_project(folder: Path) -> bool:
    return any((folder / name).exists() for name in _PROJECT_FILES)

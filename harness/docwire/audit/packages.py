"""Find the source of the packages that the user names, without importing them."""

import importlib.util
import os
import sys
from collections.abc import Iterable
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import NamedTuple

from docwire.findings import UsageError

_NOT_LIBRARIES = {"conftest", "docs", "examples", "noxfile", "setup", "test", "tests"}


class Selection(NamedTuple):
    """What to read, and which part of it to report on."""

    roots: dict[str, Path]
    modules: list[str]


def select(words: Iterable[str], folder: Path, project: Path) -> Selection:
    """Return the packages for some import names and paths. A whole package is always read."""
    selection = Selection({}, [])
    for word in words:
        is_path = word and os.path.exists(folder / word)
        found = _at_path((folder / word).resolve()) if is_path else {}
        found = found or _by_name(word, [folder, project])
        if not found:
            raise UsageError(f"`{word}` is neither a folder nor a package with Python source")
        for module, root in found.items():
            top = module.partition(".")[0]
            if selection.roots.setdefault(top, root) != root:
                raise UsageError(f"`{top}` is both {selection.roots[top]} and {root}")
            selection.modules.append(module)
    return selection


def _at_path(path: Path) -> dict[str, Path]:
    """Return the modules at a path, each with the root of its top-level package."""
    if _is_module(path):
        parts, root = [path.stem if path.is_file() else path.name], path
        while (root.parent / "__init__.py").is_file():
            root = root.parent
            parts.insert(0, root.name)
        return {".".join(parts).removesuffix(".__init__"): root}
    if not path.is_dir():
        return {}
    is_project = any((path / name).is_file() for name in ("pyproject.toml", "setup.py"))
    if not is_project and path.name != "src" and any(path.glob("*.py")):
        return {path.name: path}  # A namespace package.
    source = path / "src" if (path / "src").is_dir() else path
    inside = (each for each in sorted(source.iterdir()) if _is_module(each))
    return {each.stem: each for each in inside if each.stem not in _NOT_LIBRARIES}


def _by_name(name: str, folders: list[Path]) -> dict[str, Path]:
    top, *rest = parts = name.split(".")
    if not all(part.isidentifier() for part in parts):
        return {}
    for spec in _specs(top, folders):
        places = spec.submodule_search_locations or [spec.origin or ""]
        for root in map(Path, places):
            inner = root.joinpath(*rest)
            has_source = any(inner.rglob("*.py")) or inner.with_suffix(".py").is_file()
            if has_source and (root.is_dir() or root.suffix == ".py"):
                return {name: root}
    return {}


def _specs(top: str, folders: list[Path]) -> Iterable[ModuleSpec]:
    """Yield where a top-level name is, in the project or else installed. This imports nothing."""
    own = [str(each) for folder in folders for each in (folder, folder / "src")]
    if spec := PathFinder.find_spec(top, own + sys.path):
        yield spec
    if top != "__main__" and (spec := importlib.util.find_spec(top)):  # An editable install.
        yield spec


def _is_module(path: Path) -> bool:
    return (path / "__init__.py").is_file() or (path.suffix == ".py" and path.is_file())

"""Tell a library's Python files from its tests, from installed ones, and from our machinery."""

import functools
import os
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

MACHINERY = {"docwire", "_pytest", "pytest", "pluggy", "xdist", "execnet", "importlib", "coverage"}
"""The packages that run an example without being part of it."""

_INSTALL_FOLDERS = {"site-packages", "dist-packages"}
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_TEST_NAME = re.compile(r"test(_\w*)?|\w+_test")
_TEST_CODE = re.compile(
    rb"(?m)^(\s*(async )?def test|class Test|assert |(from|import) (pytest|unittest)\b)"
)


def module_file(name: str) -> str:
    """Return the file of an imported module, or an empty string if it has none."""
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    return file if isinstance(file, str) else ""


def is_installed(file: str) -> bool:
    """Whether a file belongs to the standard library or to an installed package."""
    return file.startswith(_STANDARD_LIBRARY) or not _INSTALL_FOLDERS.isdisjoint(file.split(os.sep))


@functools.cache
def is_standard(file: str) -> bool:
    """Whether a file belongs to the standard library."""
    return file.startswith(_STANDARD_LIBRARY) and _INSTALL_FOLDERS.isdisjoint(file.split(os.sep))


def is_test_module(name: str, file: str = "") -> bool:
    """Whether a module is a test that ships in its package. An imported one needs no `file`.

    A name such as `ab_test` or `test_tools` is not enough, since a library may have such a module.
    """
    parts = name.split(".")[1:]
    if "tests" in parts or "conftest" in parts:
        return True
    if "test" not in name:
        return False
    path = Path(file or module_file(name))
    path = path.parent if path.stem == "__init__" else path
    places = zip(reversed(parts), (path, *path.parents), strict=False)
    return any(_TEST_NAME.fullmatch(part) and _holds_tests(place) for part, place in places)


@functools.cache
def _holds_tests(path: Path) -> bool:
    if not path.name:  # The module has no file.
        return False
    if path.is_dir():
        return any(_TEST_NAME.fullmatch(each.stem) for each in path.glob("*.py"))
    try:
        return bool(_TEST_CODE.search(path.read_bytes()))
    except OSError:
        return False


def package_roots(name: str, folders: Iterable[Path]) -> dict[str, Path]:
    """Return a package's first folder under its name, and what further folders add under theirs."""
    first, *further = folders
    roots = {name: first}
    for folder in further:
        for path in sorted(folder.iterdir()) if folder.is_dir() else ():
            inner = f"{name}.{path.stem}"
            if not is_module(path) or path.stem == "__init__" or inner in roots:
                continue
            if not (first / path.stem).exists() and not (first / f"{path.stem}.py").exists():
                roots[inner] = path
            elif path.is_dir() and (first / path.name).is_dir():  # A namespace inside a namespace.
                roots |= package_roots(inner, [first / path.name, path])
                del roots[inner]
    return roots


def is_module(path: Path) -> bool:
    """Whether Python can import some source from a file, or from a folder of any depth."""
    if path.is_dir():
        return path.name.isidentifier() and next(path.rglob("*.py"), None) is not None
    return path.suffix == ".py" and "." not in path.stem and path.is_file()


def path_in_library(file: str, roots: Mapping[str, Path]) -> str:
    """Return a file's path from the folder that its package is imported from, if it has one."""
    for name, root in roots.items():
        if f"{file}{os.sep}".startswith(f"{root}{os.sep}"):
            return _path_of_root(name, root) + file.removeprefix(str(root))
    return ""


def library_file(path: str, roots: Mapping[str, Path]) -> str:
    """Return the file at a path that `path_in_library` has given."""
    for name in sorted(roots, key=len, reverse=True):
        start = _path_of_root(name, roots[name])
        if f"{path}{os.sep}".startswith(f"{start}{os.sep}"):
            return f"{roots[name]}{path.removeprefix(start)}"
    return path


def _path_of_root(name: str, root: Path) -> str:
    return name.replace(".", os.sep) + (".py" if root.suffix == ".py" else "")

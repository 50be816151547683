"""Guess from a project's files which packages make up its library, and where its tests are."""

import configparser
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from docwire.audit.packages import select
from docwire.findings import UsageError
from docwire.project.settings import PYPROJECT

_PYTEST_SECTIONS = {"pytest.ini": "pytest", "tox.ini": "pytest", "setup.cfg": "tool:pytest"}
_NO_LIBRARIES = ("conftest", "docs", "noxfile", "test", "tests")
_TEST_FILES = ("test_*.py", "*_test.py")


def guess_packages(root: Path) -> list[str]:
    """Return the package that has the project's name, or else all packages, or else all modules."""
    try:
        roots = select(["."], root, root).roots
    except UsageError:
        return []
    if root in roots.values():  # With no pyproject.toml, the folder was taken for a namespace.
        inside = (x for x in sorted(root.iterdir()) if x.stem not in _NO_LIBRARIES)
        roots = {x.stem: x for x in inside if x.suffix == ".py" or (x / "__init__.py").is_file()}
    roots = {name: path for name, path in roots.items() if not any(map(path.match, _TEST_FILES))}
    title = str(_pyproject(root).get("project", {}).get("name", ""))
    named = [name for name in roots if _plain(name) == _plain(title)]
    return named or [name for name, path in roots.items() if path.is_dir()] or list(roots)


def guess_tests(root: Path, packages: list[str]) -> list[str]:
    """Return pytest's `testpaths`, or else the usual places that hold tests."""
    configured = [path for pattern in _testpaths(root) for path in sorted(root.glob(pattern))]
    inside = [f"{src}{x.replace('.', '/')}/tests" for x in packages for src in ("", "src/")]
    usual = [root / name for name in ("tests", "test", "testing", *inside)]
    loose = sorted(path for pattern in _TEST_FILES for path in root.glob(pattern))
    for places in (configured, usual, loose):
        if found := [path.relative_to(root).as_posix() for path in places if _has_tests(path)]:
            return found
    return []


def _testpaths(root: Path) -> Iterator[str]:
    table = _pyproject(root).get("tool", {}).get("pytest", {})
    paths = table.get("ini_options", table).get("testpaths", [])
    for name, section in _PYTEST_SECTIONS.items():
        parser = configparser.ConfigParser(interpolation=None)
        with suppress(configparser.Error, UnicodeError):
            parser.read(root / name, "utf-8-sig")
            paths = paths or parser.get(section, "testpaths")
    for path in map(Path, paths.split() if isinstance(paths, str) else paths):
        if path.parts and not path.is_absolute():
            yield str(path)


def _has_tests(path: Path) -> bool:
    is_module = path.suffix == ".py" and path.is_file()
    return is_module or any(file for pattern in _TEST_FILES for file in path.rglob(pattern))


def _pyproject(root: Path) -> dict[str, Any]:
    file = root / PYPROJECT
    return tomllib.loads(file.read_text("utf-8-sig")) if file.is_file() else {}


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())

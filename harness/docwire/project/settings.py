"""The `[tool.docwire]` table of pyproject.toml."""

import difflib
import math
import re
import shlex
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from docwire.findings import Location, UsageError, did_you_mean

PYPROJECT = "pyproject.toml"


@dataclass(frozen=True)
class CatalogSettings:
    """`[tool.docwire.catalog]`."""

    page: str = ""
    data: str = ""
    badge: str = ""
    symbols: tuple[str, ...] = ()
    subclasses_of: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()
    exports_only: bool = False
    tests: tuple[str, ...] = ()
    deselect: tuple[str, ...] = ()
    values: bool = False
    areas: Mapping[str, list[str]] = field(default_factory=dict)
    ignore: tuple[str, ...] = ()
    refusals: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()
    removed: str = ""
    require: str = "any"
    known: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Settings:
    """`[tool.docwire]`."""

    paths: tuple[str, ...] | None = None
    exclude: tuple[str, ...] = ()
    site: str = ""
    select: str = "tagged"
    skip_when: Mapping[str, str] = field(default_factory=dict)
    share: str = "none"
    cwd: str = "temp"
    timeout: float = 60
    check_output: bool = True
    lint: bool = False
    runners: Mapping[str, str] = field(default_factory=dict)
    catalog: CatalogSettings | None = None
    text: str = field(default="", repr=False)
    """The file as written, to say on which line a key or value stands."""

    def locate(self, word: str) -> Location:
        """Return the line of our table that holds `word`."""
        return _locate(self.text, word)


class _Shape(NamedTuple):
    description: str
    fits: Callable[[Any], bool]


def _one_of(*choices: str) -> _Shape:
    return _Shape(" or ".join(f'"{choice}"' for choice in choices), lambda value: value in choices)


def _table_of(shape: _Shape) -> _Shape:
    return _Shape(
        f"a table whose values are each {shape.description}",
        lambda value: isinstance(value, dict) and all(map(shape.fits, value.values())),
    )


def host_and_port(server: str) -> tuple[str, int] | None:
    """Return the parts of `host:port` or `[address]:port`, or None if it is neither."""
    found = re.fullmatch(r"(?:\[([\da-fA-F:.]+)\]|([\w.-]+)):(\d{1,5})", server.strip())
    return (found[1] or found[2], int(found[3])) if found and 0 < int(found[3]) < 2**16 else None


def _is_command(value: Any) -> bool:
    try:
        return isinstance(value, str) and any("{file}" in word for word in shlex.split(value))
    except ValueError:
        return False


_TEXT = _Shape("a non-empty string", lambda value: isinstance(value, str) and bool(value.strip()))
_TEXTS = _Shape(
    "a list of non-empty strings",
    lambda value: isinstance(value, list) and all(map(_TEXT.fits, value)),
)
_FLAG = _Shape("true or false", lambda value: isinstance(value, bool))
_CHOICES = ("select", "share", "cwd", "require")
"""The keys whose value is one of a few words, in any letter case."""
_KEYS = {
    "paths": _TEXTS,
    "exclude": _TEXTS,
    "site": _TEXT,
    "select": _one_of("tagged", "all"),
    "skip-when": _table_of(_Shape("a glob pattern", lambda value: isinstance(value, str))),
    "share": _one_of("none", "page"),
    "cwd": _one_of("temp", "root", "page"),
    "timeout": _Shape(
        "a positive number of seconds",
        lambda value: type(value) in (int, float) and 0 < value < math.inf,
    ),
    "check-output": _FLAG,
    "lint": _FLAG,
    "runners": _table_of(_Shape("a command line with {file} in it", _is_command)),
    "catalog": _Shape("a table", lambda value: isinstance(value, dict)),
}
_CATALOG_KEYS = {
    "page": _TEXT,
    "data": _TEXT,
    "badge": _TEXT,
    "symbols": _TEXTS,
    "subclasses-of": _TEXTS,
    "packages": _TEXTS,
    "exports-only": _FLAG,
    "tests": _TEXTS,
    "deselect": _TEXTS,
    "values": _FLAG,
    "areas": _table_of(_TEXTS),
    "ignore": _TEXTS,
    "refusals": _TEXTS,
    "allow": _Shape(
        'a list of servers, each "host:port" or the absolute path of a Unix socket',
        lambda value: _TEXTS.fits(value) and all(x[0] == "/" or host_and_port(x) for x in value),
    ),
    "removed": _TEXT,
    "require": _one_of("any", "wired"),
    "known": _table_of(_TEXT),
}


def read_settings(root: Path) -> Settings | None:
    """Return the settings in `root`, or None if it has no `[tool.docwire]` table."""
    file = root / PYPROJECT
    if not file.is_file():
        return None
    text = ""
    try:
        text = file.read_text(encoding="utf-8-sig")
        document = tomllib.loads(text)
    except (OSError, ValueError) as error:
        named = re.search(r"at line (\d+)", str(error))
        line = named[1] if named else len(text.splitlines()) or 1
        raise UsageError(f"{PYPROJECT}:{line}: cannot be read: {error}") from None
    tools = document["tool"] if isinstance(document.get("tool"), dict) else {}
    _refuse_near_miss(document, text)
    if (table := tools.get("docwire")) is None:
        return None
    if not isinstance(table, dict):
        raise UsageError(f"{_locate(text, 'docwire')}: `tool.docwire` must be a table")
    values = _checked(table, _KEYS, "tool.docwire", text)
    if "site" in values and not (root / values["site"]).is_file():
        raise UsageError(f"{_locate(text, 'site')}: `site` must name a mkdocs.yml or zensical.toml")
    if "catalog" in values:
        values["catalog"] = _catalog(values["catalog"], root, text)
    for key in ("runners", "skip_when"):
        values[key] = {name.lower(): value for name, value in values.get(key, {}).items()}
    return Settings(**values, text=text)


def _refuse_near_miss(document: dict[str, Any], text: str) -> None:
    """Report a table that was meant as ours. Otherwise its settings would be ignored in silence."""
    paths: list[tuple[str, ...]] = [(name,) for name in document]
    for parent, tables in document.items():
        if parent.lower() in ("tool", "tools") and isinstance(tables, dict):
            paths += [(parent, name) for name in tables]
    for path in paths:
        word = re.sub(r"[\W_]", "", path[-1].lower()).removesuffix("catalog")
        is_near = difflib.SequenceMatcher(None, word, "docwire").ratio() >= 0.85
        if is_near and path != ("tool", "docwire"):
            meant = "tool.docwire.catalog" if "catalog" in path[-1] else "tool.docwire"
            header = re.search(rf"(?m)^[ \t]*\[[^\n\]]*{re.escape(path[-1])}", text)
            where = Location(PYPROJECT, text.count("\n", 0, header.start() if header else 0) + 1)
            raise UsageError(f"{where}: [{'.'.join(path)}] is not read (did you mean [{meant}]?)")


def _catalog(table: dict[str, Any], root: Path, text: str) -> CatalogSettings:
    catalog = CatalogSettings(**_checked(table, _CATALOG_KEYS, "tool.docwire.catalog", text))
    if not (catalog.packages or catalog.symbols or catalog.subclasses_of):
        raise UsageError(
            f"{_locate(text, 'catalog')}: the catalog is empty; "
            "set `packages`, `symbols` or `subclasses-of`"
        )
    for path in (catalog.page, catalog.data, catalog.badge):
        if not (root / path).resolve().is_relative_to(root):
            raise UsageError(f"{_locate(text, path)}: `{path}` is outside the project")
    return catalog


def _checked(
    table: dict[str, Any], shapes: dict[str, _Shape], name: str, text: str
) -> dict[str, Any]:
    table = {
        key: value.lower() if key in _CHOICES and isinstance(value, str) else value
        for key, value in table.items()
    }
    for key, value in table.items():
        if key not in shapes:
            hint = did_you_mean(key, shapes) or f" (the keys are {', '.join(shapes)})"
            raise UsageError(f"{_locate(text, key)}: unknown key `{key}` in [{name}]{hint}")
        if not shapes[key].fits(value):
            raise UsageError(
                f"{_locate(text, key)}: `{key}` must be {shapes[key].description}, not {value!r}"
            )
    return {
        key.replace("-", "_"): tuple(value) if isinstance(value, list) else value
        for key, value in table.items()
    }


def _locate(text: str, word: str) -> Location:
    table = max(text.find("[tool.docwire"), 0)
    found = re.compile(rf"(?m)^[^#\n]*?(?<![\w-]){re.escape(word)}(?![\w-])").search(text, table)
    return Location(PYPROJECT, text.count("\n", 0, found.start() if found else table) + 1)

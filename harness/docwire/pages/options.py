"""A contract's options."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from docwire.findings import did_you_mean
from docwire.pages.tags import RENDERER_OPTIONS, Attribute

PYTHON_VERSION = re.compile(r"\d+(?:\.\d+){1,2}")
# No package has such a name, so the contract would be skipped everywhere.
_NO_PACKAGE = re.compile(
    r"(?i)(py|python)?[\d.]+|os[_.]name|(sys|platform)[_.](platform|system|machine|release|version)"
    r"|(platform_)?python_implementation|implementation_(name|version)|linux|windows|macos"
)


@dataclass(frozen=True, slots=True)
class Options:
    """The options on a tag. An empty string means that the option is not set."""

    id: str = ""
    group: str = ""
    raises: str = ""
    match: str = ""
    skip: str = ""
    xfail: str = ""
    requires: str = ""
    fixtures: tuple[str, ...] = ()
    timeout: float | None = None
    hidden: bool = False
    measure: bool = True


def _text(value: str | None) -> str:
    if not value or not value.strip():
        raise ValueError("needs a value")
    if value[0] in "\"'" and value[0] not in value[1:]:
        raise ValueError("has a quote that is never closed")
    return value


def _reason(value: str | None) -> str:
    if not value:
        raise ValueError("needs a reason in quotes")
    return _text(value)


def _shaped(pattern: str, description: str) -> Callable[[str | None], str]:
    def check(value: str | None) -> str:
        if not re.fullmatch(pattern, text := _text(value)):
            raise ValueError(f"must be {description}, not `{text}`")
        return text

    return check


def _pattern(value: str | None) -> str:
    try:
        return re.compile(_text(value)).pattern
    except re.error as error:
        raise ValueError(f"is not a regular expression: {error}") from None


def _requirement(value: str | None) -> str:
    from packaging.markers import InvalidMarker, Marker
    from packaging.requirements import InvalidRequirement, Requirement

    if PYTHON_VERSION.fullmatch(text := _text(value)):
        return text
    with suppress(InvalidMarker):
        Marker(text)
        return text
    with suppress(InvalidRequirement):
        if not _NO_PACKAGE.fullmatch(Requirement(text).name):
            return text
    raise ValueError(f"must be like `3.12`, `numpy>=2` or `sys_platform == 'linux'`, not `{value}`")


def _names(value: str | None) -> tuple[str, ...]:
    text = _shaped(r"[\w\s,]+", "names with commas between them")(value)
    return tuple(text.replace(",", " ").split())


def _seconds(value: str | None) -> float:
    seconds = float(_shaped(r"\d*\.?\d+", "a number of seconds")(value))
    if not 0 < seconds < math.inf:
        raise ValueError("must be above zero")
    return seconds


def _flag(value: str | None) -> bool:
    return value is None or _shaped("(?i)true|false", "true or false")(value).lower() == "true"


READERS: dict[str, Callable[[str | None], Any]] = {
    "id": _shaped(r"[\w.-]+", "letters, digits, dots and hyphens"),
    "group": _text,
    "raises": _shaped(r"\w+(\.\w+)*", "the name of an exception"),
    "match": _pattern,
    "skip": _reason,
    "xfail": _reason,
    "requires": _requirement,
    "fixtures": _names,
    "timeout": _seconds,
    "hidden": _flag,
    "measure": _flag,
}
NO_OPTIONS = Options()


def read_options(
    attributes: Iterable[Attribute], skip_when: Mapping[str, str], *, tagged: bool
) -> tuple[Options, str]:
    """Return the options that can be read, and the first problem with the others.

    An untagged block may carry another tool's options too.
    """
    values: dict[str, Any] = {}
    seen, problems = set(), []
    for written, value in attributes:
        key = written.lower()
        if tagged and key in seen:
            problems.append(f"the option `{key}` is given twice")
        seen.add(key)
        if key in skip_when and fnmatchcase(value or "", skip_when[key]):
            values["skip"] = key if value is None else f'{key}="{value}"'
        elif key in READERS:
            try:
                values[key] = READERS[key](value)
            except ValueError as error:
                problems.append(f"the option `{key}` {error}")
        elif tagged and not (key in skip_when or key in RENDERER_OPTIONS or key[:5] == "data-"):
            hint = did_you_mean(key, [*READERS, *RENDERER_OPTIONS])
            problems.append(f"unknown option `{written}`{hint}")
    if "match" in values and "raises" not in values:
        problems.append("the option `match` needs `raises`")
    return Options(**values) if values else NO_OPTIONS, problems[0] if problems else ""

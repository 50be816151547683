"""The `requires` option."""

import platform
import sys
from contextlib import suppress
from functools import cache
from importlib import metadata, util

from docwire.pages.options import PYTHON_VERSION

_NAMES_OF_PYTHON = ("python", "python_version", "python_full_version")


@cache
def unmet(requirement: str) -> str:
    """Return why this environment does not meet a requirement, or "" if it does."""
    if not requirement:
        return ""
    if PYTHON_VERSION.fullmatch(requirement):
        if sys.version_info[:3] >= tuple(map(int, requirement.split("."))):
            return ""
        return f"requires Python {requirement}, and this is {platform.python_version()}"
    from packaging.markers import InvalidMarker, Marker
    from packaging.requirements import Requirement

    with suppress(InvalidMarker):
        return "" if Marker(requirement).evaluate() else f"requires {requirement}"
    wanted = Requirement(requirement)
    if wanted.marker and not wanted.marker.evaluate():
        return ""
    try:
        version = _version(wanted.name)
    except metadata.PackageNotFoundError:
        # Authors also write the name that they import, such as `yaml` or `sqlite3`.
        if not wanted.specifier and wanted.name.isidentifier() and util.find_spec(wanted.name):
            return ""
        return f"requires {requirement}, which is not installed"
    if wanted.specifier.contains(version, prereleases=True):
        return ""
    return f"requires {requirement}, and {version} is installed"


def _version(name: str) -> str:
    if name.lower() not in _NAMES_OF_PYTHON:
        return metadata.version(name)
    return ".".join(map(str, sys.version_info[: 2 if name == "python_version" else 3]))

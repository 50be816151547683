"""The `requires` option."""

import platform
import sys
from functools import cache
from importlib import metadata

from docwire.pages.options import PYTHON_VERSION


@cache
def unmet(requirement: str) -> str:
    """Return why this environment does not meet a requirement, or nothing if it does."""
    if not requirement:
        return ""
    if PYTHON_VERSION.fullmatch(requirement):
        if sys.version_info[:3] >= tuple(map(int, requirement.split("."))):
            return ""
        return f"requires Python {requirement}, and this is {platform.python_version()}"
    from packaging.requirements import Requirement

    wanted = Requirement(requirement)
    if wanted.marker and not wanted.marker.evaluate():
        return ""
    try:
        version = metadata.version(wanted.name)
    except metadata.PackageNotFoundError:
        return f"requires {requirement}, which is not installed"
    if wanted.specifier.contains(version, prereleases=True):
        return ""
    return f"requires {requirement}, and {version} is installed"

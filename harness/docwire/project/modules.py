"""Tell a project's own Python files from installed ones, and from those that run its examples."""

import functools
import os
import sys

MACHINERY = {"docwire", "_pytest", "pytest", "pluggy", "xdist", "execnet", "importlib", "coverage"}
"""The packages that run an example without being part of it."""

_INSTALL_FOLDERS = {"site-packages", "dist-packages"}
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep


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

"""Fingerprint a file, a folder or an environment variable, as a short text."""

import hashlib
import os
import stat
from collections.abc import Iterable
from importlib.machinery import all_suffixes
from os import stat as unwatched_stat

from docwire.cache.model import EVERY_VARIABLE, Key, Kind
from docwire.project.modules import is_installed

UNKNOWN = ""
"""The fingerprint of something that changed during a run. It never matches."""

_CACHES = {"__pycache__", ".pytest_cache"}
_IMPORTABLE = (*all_suffixes(), ".dist-info", ".egg-info", ".pth")
_SHELL_VARIABLES = {"_", "OLDPWD", "SHLVL"}


def fingerprint(key: Key) -> str:
    """Return a text that changes whenever the input that a key names changes."""
    kind, name = key
    if kind is Kind.VARIABLE:
        names = os.environ.keys() - _SHELL_VARIABLES if name == EVERY_VARIABLE else [name]
        return digest((each, os.environ.get(each)) for each in sorted(names))
    try:
        status = unwatched_stat(name)
        if kind in (Kind.LISTING, Kind.IMPORTABLE) and stat.S_ISDIR(status.st_mode):
            return digest(sorted(_entries(name, only_modules=kind is Kind.IMPORTABLE)))
    except (OSError, ValueError) as error:
        return type(error).__name__
    if kind is Kind.EXISTENCE or not stat.S_ISREG(status.st_mode):
        return oct(status.st_mode)
    return f"{changed_at(name, status)} {status.st_size} {status.st_ino}"


def changed_at(file: str, status: os.stat_result) -> int:
    """Return the time of a file's last change, in nanoseconds.

    A program can set the mtime back, but not the ctime. However, uv shares an installed file
    between environments through hard links, and each link that comes or goes moves the ctime.
    """
    is_shared = status.st_nlink > 1 and is_installed(file)
    return status.st_mtime_ns if is_shared else status.st_ctime_ns


def digest(values: Iterable[object]) -> str:
    """Return a hash of some values. Storing hashes keeps the cache small and free of secrets."""
    return hashlib.sha256(ascii(list(values)).encode()).hexdigest()


def _entries(folder: str, *, only_modules: bool) -> Iterable[tuple[str, bool]]:
    for entry in os.scandir(folder):
        is_module = entry.name.endswith(_IMPORTABLE) or (entry.is_dir() and "." not in entry.name)
        if entry.name not in _CACHES and (is_module or not only_modules):
            yield entry.name, entry.is_dir()

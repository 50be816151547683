"""Tell a project's own files from the environments, repositories and bulk data beside them."""

import os
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

_TOOL_CACHES = {".pytest_cache", ".mypy_cache", ".ruff_cache", ".import_linter_cache"}
_FOREIGN_FOLDERS = {".git", ".hg", ".svn", ".tox", ".nox", "node_modules"}
_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
_CODE_MARKERS = ("__init__.py", "conftest.py")

# Sizes are in bytes, and each file counts as at least this many, since many small files are slow.
_LEAST_SIZE = 20_000
_LARGEST_PART = 50_000_000
_LARGEST_WHOLE = 300_000_000


class Entry(NamedTuple):
    """A file, folder or link in a project."""

    path: str
    is_own: bool
    """False for an environment, a repository, or data that is too large to copy or to compare."""


def project_entries(
    root: str, needed: Collection[str] = (), left_out: Collection[str] = ()
) -> Iterator[Entry]:
    """Yield what a project holds, each folder before its contents. Links are not followed.

    Only own folders are entered. Those on the way to a `needed` path are own, whatever their size.
    """
    room = _LARGEST_WHOLE
    pending = deque([(root, False)])
    while pending:
        folder, is_counted = pending.popleft()
        for each in _listing(folder):
            if each.path in left_out or each.name in _TOOL_CACHES:
                continue
            is_folder = each.is_dir(follow_symlinks=False)
            if is_folder and _is_foreign(each.path):
                yield Entry(each.path, is_own=False)
                continue
            is_needed = not is_counted and _is_needed(each, needed)
            size = 0 if is_counted or is_needed else _size(each, left_out)
            is_own = size <= min(room, _LARGEST_PART)
            room -= size if is_own else 0
            yield Entry(each.path, is_own)
            if is_own and is_folder:
                pending.append((each.path, not is_needed))


def _listing(folder: str) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return sorted(entries, key=lambda each: each.name)
    return []


def _is_foreign(folder: str) -> bool:
    return os.path.basename(folder) in _FOREIGN_FOLDERS or _holds(folder, _ENVIRONMENT_MARKERS)


def _is_needed(entry: os.DirEntry[str], needed: Collection[str]) -> bool:
    if not entry.is_dir(follow_symlinks=False):
        return entry.name.endswith(".py")
    is_on_the_way = any(f"{path}{os.sep}".startswith(entry.path + os.sep) for path in needed)
    return is_on_the_way or entry.name == "src" or _holds(entry.path, _CODE_MARKERS)


def _holds(folder: str, names: Collection[str]) -> bool:
    return any(os.path.lexists(os.path.join(folder, name)) for name in names)


def _size(top: os.DirEntry[str], left_out: Collection[str]) -> int:
    """Return the size of a file or folder, but stop counting once it is known to be too large."""
    total, pending = 0, [top]
    while pending and total + len(pending) * _LEAST_SIZE <= _LARGEST_PART:
        entry = pending.pop()
        with suppress(OSError):
            total += max(entry.stat(follow_symlinks=False).st_size, _LEAST_SIZE)
        is_folder = entry.is_dir(follow_symlinks=False)
        if is_folder and entry.path not in left_out and not _is_foreign(entry.path):
            pending += _listing(entry.path)
    return total + len(pending) * _LEAST_SIZE

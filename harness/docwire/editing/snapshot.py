"""Files as they were when an edit was worked out, so that it is never applied to other text."""

from collections.abc import Iterable
from pathlib import Path


class FileChangedError(Exception):
    """The file that this names was saved after docwire had read it."""


class Snapshot:
    """The bytes of some files of a project at one moment."""

    def __init__(self, root: Path, paths: Iterable[str]) -> None:
        self._root = root
        self._contents = {path: self._read(path) for path in paths}

    @property
    def paths(self) -> list[str]:
        """The files, as paths from the project's root."""
        return list(self._contents)

    def require_unchanged(self, paths: Iterable[str]) -> None:
        """Raise `FileChangedError` unless each file is in the snapshot and still the same."""
        for path in paths:
            if path not in self._contents or self._contents[path] != self._read(path):
                raise FileChangedError(path)

    def _read(self, path: str) -> bytes | None:
        try:
            return (self._root / path).read_bytes()
        except OSError:
            return None

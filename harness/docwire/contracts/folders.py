"""The temporary folders that contracts run in."""

import os
import shutil
import tempfile
from contextlib import suppress
from itertools import count


class Folders:
    """Hands out empty folders. Removing one is slow, so one that was left empty is renamed."""

    def __init__(self) -> None:
        self._spare = ""
        self._numbers = count()

    def take(self, scratch: str | None) -> str:
        """Return an empty folder under `scratch`, with a name that has not been used before."""
        spare, self._spare = self._spare, ""
        with suppress(OSError):
            if spare and os.stat(spare).st_mode & 0o7777 == 0o700:
                os.rename(spare, folder := f"{spare.rpartition('-')[0]}-{next(self._numbers)}")
                return folder
        if spare:
            _remove(spare)
        return os.path.realpath(tempfile.mkdtemp("-first", "contract-", scratch))

    def give_back(self, folder: str) -> None:
        """Remove a folder, or keep it if it is empty."""
        with suppress(OSError):
            if not self._spare and not os.listdir(folder):
                self._spare = folder
                return
        _remove(folder)

    def clear(self) -> None:
        """Remove the empty folder that was kept for reuse."""
        if self._spare:
            _remove(self._spare)
        self._spare = ""


def _remove(folder: str) -> None:
    try:
        os.rmdir(folder)
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)

"""Note the files that a run writes, so that two runs can be compared."""

import hashlib
import os
import re
import stat
from contextlib import suppress

from docwire.measure.confinement.workspace import Workspace
from docwire.measure.observations import WrittenFile

_RANDOM_NAME = re.compile(r"\b(tmp)\w{8}\b|\b(contract-)[\w-]+")
_CACHES = re.compile(r"/(__pycache__|\.pytest_cache|\.hypothesis)(/|$)")
_MOST_BYTES = 10_000_000


class WrittenFiles:
    """The files of one run. They are read when it removes them, or else once it has ended."""

    def __init__(self, workspace: Workspace) -> None:
        self.found: list[WrittenFile] = []
        self._workspace = workspace

    def add(self, path: str) -> None:
        """Note a file or folder as it is now."""
        if not _CACHES.search(path):
            self.found.append(WrittenFile(steady(path, self._workspace), self._digest(path)))

    def _digest(self, path: str) -> str:
        with suppress(OSError):
            status = os.lstat(path)
            if not stat.S_ISREG(status.st_mode):
                return oct(status.st_mode)
            with open(path, "rb") as file:
                content = file.read(_MOST_BYTES).decode("latin-1")
            text = f"{status.st_mode} {max(status.st_size, _MOST_BYTES)} {content}"
            return hashlib.sha256(steady(text, self._workspace).encode("latin-1")).hexdigest()
        return "absent"


def steady(text: str, workspace: Workspace) -> str:
    """Return a text without the paths and names of folders that differ in every run."""
    text = workspace.copy.real(text)
    if workspace.temporary not in text:
        return text
    return _RANDOM_NAME.sub(r"\1\2", text.replace(workspace.temporary, "<temporary folder>"))

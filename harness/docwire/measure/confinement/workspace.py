"""Put the parts of confinement together, around the one folder that a worker may change."""

import os
import sys
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path

import psutil

from docwire.contracts import processes
from docwire.measure.confinement import kernel
from docwire.measure.confinement.checkpoint import Checkpoint
from docwire.measure.confinement.guard import Guard
from docwire.measure.confinement.project_copy import ProjectCopy
from docwire.measure.confinement.servers import AllowedServers

_SHARED_MEMORY = "/dev/shm"


class Workspace:
    """A worker's copy of the project and its temporary folder. Making one confines the process."""

    def __init__(
        self, root: Path, folder: str, needed: Collection[str], allow: Collection[str]
    ) -> None:
        """Take the real project, an empty folder in the run's scratch folder, and `allow`."""
        self.copy = ProjectCopy(root, f"{folder}/copy", needed, os.path.dirname(folder))
        self.copy.enter()
        self.temporary = os.environ["TMPDIR"] = tempfile.tempdir = f"{folder}/tmp"
        os.mkdir(self.temporary)
        sys.dont_write_bytecode = True
        self._checkpoints = [
            Checkpoint(each, f"{each}-kept", self.copy.real)
            for each in (self.copy.folder, self.temporary)
        ]
        self._kept_processes: set[psutil.Process] = set()
        # multiprocessing keeps its locks in shared memory.
        is_free = os.path.isdir(_SHARED_MEMORY) and not root.is_relative_to(_SHARED_MEMORY)
        writable = [folder, _SHARED_MEMORY] if is_free else [folder]
        servers = AllowedServers(allow)
        kernel.adopt_orphans()
        self.limits = kernel.restrict(writable, servers)
        self.guard = Guard(writable, servers, self.limits)
        self.guard.install()

    def shortened(self, text: str) -> str:
        """Return a text in which paths start from the project or from the home folder."""
        text = self.copy.real(text).replace(self.copy.real(f"{self.copy.root}/"), "")
        home = os.path.expanduser("~").rstrip("/")
        return text.replace(f"{home}/", "~/") if home else text

    def keep(self, *, only_additions: bool = False) -> None:
        """Have each trial start from the files and processes that imports have left."""
        self._kept_processes = processes.descendants()
        for checkpoint in self._checkpoints:
            checkpoint.keep(only_additions=only_additions)

    def is_untouched(self) -> bool:
        """Whether a trial has left no file to restore."""
        return all(checkpoint.is_untouched() for checkpoint in self._checkpoints)

    def restore(self, on_written: Callable[[str], object] = lambda _: None) -> None:
        """End a trial's processes and undo its changes. `on_written` sees each changed path."""
        ended: set[psutil.Process] = set()
        while left := processes.descendants() - self._kept_processes - ended:
            processes.end(left)
            psutil.wait_procs(left, timeout=1)
            ended |= left
        for checkpoint in self._checkpoints:
            checkpoint.restore(on_written)

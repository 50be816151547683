"""Give a group its own module and directory, and restore the process afterwards."""

import os
import sys
from collections.abc import Callable, Coroutine
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from docwire.contracts import processes
from docwire.contracts.environment import EnvironmentChanges
from docwire.contracts.folders import Folders
from docwire.contracts.logs import LoggingChanges
from docwire.contracts.sources import Sources
from docwire.contracts.spawning import SpawnSupport

if TYPE_CHECKING:
    import asyncio

CoroutineRunner = Callable[[Coroutine[Any, Any, Any]], Any]


class IsolatedModule:
    """Keeps one group from affecting the next. It is no sandbox: code has the user's rights."""

    def __init__(self, directory: Path | None, folders: Folders, scratch: str | None) -> None:
        """Enter `directory`, or else a new folder under `scratch`."""
        self.module = ModuleType("__main__")
        self.sources = Sources()
        self.logging = LoggingChanges(vars(self.module))
        self.other_loop: Callable[[], CoroutineRunner | None] = lambda: None
        """Returns a way to run on the event loop of the group's async fixtures, if it has any."""
        self._loop: asyncio.Runner | None = None
        self._folders = None if directory else folders
        self._folder = folder = str(directory) if directory else folders.take(scratch)
        self._home = os.getcwd()
        self._main, self._modules = sys.modules["__main__"], len(sys.modules)
        self._environment = EnvironmentChanges()
        self._system = sys.path, sys.argv, sys.stdin, sys.displayhook
        self._earlier_processes = processes.descendants()
        os.chdir(folder)
        # A spawned child knows the main module by the second name, and so do its results.
        sys.modules["__main__"] = sys.modules["__mp_main__"] = self.module
        self._spawning = SpawnSupport(self.sources.texts, scratch)
        sys.path, sys.argv = [folder, *sys.path], ["contract"]

    def wait_for(self, coroutine: Coroutine[Any, Any, Any]) -> Any:
        """Run a coroutine on the group's one event loop."""
        if run := self.other_loop():
            return run(coroutine)
        if self._loop is None:
            import asyncio

            self._loop = asyncio.Runner()
        return self._loop.run(coroutine)

    def end_processes(self) -> None:
        """Kill what the group has started."""
        processes.end(processes.descendants() - self._earlier_processes)

    def close(self) -> None:
        """Restore the directory, the environment and the rest, and end what the group started."""
        try:
            if self._loop:
                self._loop.close()
            self.end_processes()
        finally:
            sys.path, sys.argv, sys.stdin, sys.displayhook = self._system
            sys.modules["__main__"] = sys.modules["__mp_main__"] = self._main
            self._spawning.close()
            self.logging.undo()
            self.sources.withdraw()
            self._environment.undo()
            os.chdir(self._home)
            if self._folders:
                _forget_modules_under(self._folder, self._modules)
                self._folders.give_back(self._folder)


def _forget_modules_under(folder: str, earlier_count: int) -> None:
    """Unload modules from a temporary folder: the next group may reuse their names."""
    sys.path_importer_cache.pop(folder, None)
    if len(sys.modules) == earlier_count:
        return
    for name, module in list(sys.modules.items()):
        # getattr would make a lazy module load itself.
        if issubclass(type(module), ModuleType):
            namespace = object.__getattribute__(module, "__dict__")
            if str(namespace.get("__file__")).startswith(folder + os.sep):
                del sys.modules[name]

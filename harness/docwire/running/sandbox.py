"""The module and directory that a group runs in, and putting things back afterwards."""

import os
import shutil
import sys
import tempfile
from collections.abc import Coroutine
from contextlib import ExitStack
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from docwire.running import processes
from docwire.running.sources import Sources

if TYPE_CHECKING:
    import asyncio


class Sandbox:
    """Isolation between contracts. It is no defence: they run with the user's rights."""

    def __init__(self, directory: Path | None, scratch: str | None) -> None:
        """Enter `directory`, or else a new folder under `scratch`."""
        self.module = ModuleType("__main__")
        self.sources = Sources()
        self._loop: asyncio.Runner | None = None
        self._undo = undo = ExitStack()
        if directory is None:
            folder = os.path.realpath(tempfile.mkdtemp(prefix="contract-", dir=scratch))
            undo.callback(_remove, folder)
            undo.callback(_forget_modules_under, folder, len(sys.modules))
        else:
            folder = str(directory)
        undo.callback(os.chdir, os.getcwd())
        undo.callback(_restore_environment, os.environ.copy())
        undo.callback(self.sources.withdraw)
        undo.callback(sys.modules.__setitem__, "__main__", sys.modules["__main__"])
        for name in ("path", "argv", "stdin", "displayhook"):
            undo.callback(setattr, sys, name, getattr(sys, name))
        self._earlier_processes = processes.descendants()
        undo.callback(self.end_processes)
        os.chdir(folder)
        sys.modules["__main__"] = self.module
        sys.path, sys.argv = [folder, *sys.path], ["contract"]

    def wait_for(self, coroutine: Coroutine[Any, Any, Any]) -> Any:
        """Run a coroutine on the group's one event loop."""
        if self._loop is None:
            import asyncio

            self._loop = self._undo.enter_context(asyncio.Runner())
        return self._loop.run(coroutine)

    def end_processes(self) -> None:
        """Kill what the group has started."""
        processes.end(processes.descendants() - self._earlier_processes)

    def close(self) -> None:
        """Put everything back."""
        self._undo.close()


def _restore_environment(saved: dict[str, str]) -> None:
    now = os.environ.copy()
    if now != saved:
        for name in now.keys() - saved.keys():
            del os.environ[name]
        os.environ.update(saved.items() - now.items())


def _forget_modules_under(folder: str, earlier_count: int) -> None:
    """The next contract may write a different module of the same name."""
    sys.path_importer_cache.pop(folder, None)
    if len(sys.modules) == earlier_count:
        return
    for name, module in list(sys.modules.items()):
        # Not getattr: that would wake lazy modules.
        if issubclass(type(module), ModuleType):
            namespace = object.__getattribute__(module, "__dict__")
            if str(namespace.get("__file__")).startswith(folder + os.sep):
                del sys.modules[name]


def _remove(folder: str) -> None:
    try:
        os.rmdir(folder)
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)

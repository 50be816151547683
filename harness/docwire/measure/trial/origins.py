"""Tell whose code a frame runs: the library's, its user's, or someone else's."""

import sys
from collections.abc import Callable, Container, Mapping, Sequence
from enum import Enum
from pathlib import Path

from docwire.options.policy import covers, enclosing
from docwire.project.modules import (
    MACHINERY,
    is_installed,
    is_standard,
    is_test_module,
    module_file,
    path_in_library,
)

_SHIMS = "docwire.measure.trial.shims"


class Origin(Enum):
    """Whose code a module holds."""

    LIBRARY = "the library that is measured"
    USER = "an example, a test, or a helper of theirs"
    FOREIGN = "someone else's code that matters to every trial, as a symbol's base class does"
    INSTALLED = "the rest of the installed packages, which matter only to masks"
    STANDARD = "the rest of the standard library, which a trial need not follow"
    MACHINERY = "docwire, pytest or the import system"


class Origins(dict[object, Origin]):
    """The origin of each module, by name. Generated code goes by the module it was made for."""

    def __init__(self, sources: Mapping[str, Path], ours: Sequence[str] = ("docwire",)) -> None:
        """Take the library's packages, and the modules that run the trial, which are never its."""
        super().__init__({"__main__": Origin.USER, _SHIMS: Origin.FOREIGN})
        self.on_change: Callable[[], None] | None = None
        """Called when a module that was of no interest comes to be followed."""
        self.examined: Container[str] = sys.modules
        """Only these modules can be `INSTALLED`. One imported later may subclass a symbol."""
        self._sources, self._ours = sources, ours
        self._paths: dict[str, str] = {}

    def __missing__(self, module: object) -> Origin:
        origin = self[module] = self._classify(module) if type(module) is str else Origin.FOREIGN
        return origin

    def follow(self, module: object) -> None:
        """Have trials follow a module even if it is installed, or in the standard library."""
        if self[module] in (Origin.STANDARD, Origin.INSTALLED):
            self[module] = Origin.FOREIGN
            if self.on_change:
                self.on_change()

    def library_path(self, filename: str) -> str:
        """Return a file's path from the folder that holds its package; nothing for other files."""
        if filename not in self._paths:
            self._paths[filename] = path_in_library(filename, self._sources)
        return self._paths[filename]

    def _classify(self, module: str) -> Origin:
        package = module.partition(".")[0]
        if any(covers(name, module) for name in self._ours):
            return Origin.MACHINERY
        if any(name in self._sources for name in enclosing(module)):
            return Origin.USER if is_test_module(module) else Origin.LIBRARY
        if package in MACHINERY:
            return Origin.MACHINERY
        if not (file := module_file(module)):
            return Origin.FOREIGN
        if is_standard(file):
            return Origin.STANDARD
        if not is_installed(file):
            return Origin.USER
        return Origin.INSTALLED if module in self.examined else Origin.FOREIGN

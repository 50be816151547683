"""The static facts about some packages, in one place."""

from collections.abc import Mapping
from pathlib import Path

from docwire.analysis.classes import Classes
from docwire.analysis.construction import Construction
from docwire.analysis.index import Index
from docwire.analysis.names import Names
from docwire.analysis.receivers import Receivers
from docwire.analysis.variables import Frames


class Code:
    """The syntax, names, classes and inferred types of some packages."""

    def __init__(self, roots: Mapping[str, Path], like: Index | None = None) -> None:
        self.index = Index(roots, like)
        self.frames = Frames(self.index)
        self.names = Names(self.index)
        self.classes = Classes(self.index, self.names)
        self.construction = Construction(self.names, self.classes)
        self.receivers = Receivers(self.index, self.names, self.classes)

"""The static facts about some packages, in one place."""

from collections.abc import Mapping
from pathlib import Path

from docwire.flow.classes import Classes
from docwire.flow.index import Index
from docwire.flow.names import Names
from docwire.flow.receivers import Receivers


class Code:
    """The syntax, names, classes and inferred types of some packages."""

    def __init__(self, roots: Mapping[str, Path]) -> None:
        self.index = Index(roots)
        self.names = Names(self.index)
        self.classes = Classes(self.index, self.names)
        self.receivers = Receivers(self.index, self.names, self.classes)

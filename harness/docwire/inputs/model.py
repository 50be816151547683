"""What a result depends on."""

from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

EVERY_VARIABLE = "*"
"""Stands for the whole environment, when code has gone through all of it."""


class Kind(Enum):
    """What a run has asked about a name."""

    CONTENT = "the content, size or time of a file"
    EXISTENCE = "whether a path is a file, a folder or nothing"
    LISTING = "the names in a folder"
    IMPORTABLE = "the modules and distributions in a folder that imports search"
    SOURCE = "a Python file that was imported, and is not part of an installed package"
    VARIABLE = "an environment variable"


class Key(NamedTuple):
    """One thing that a run has looked at."""

    kind: Kind
    name: str


@dataclass
class Inputs:
    """Everything that a run has looked at or executed."""

    keys: set[Key] = field(default_factory=set)
    functions: set[tuple[str, int]] | None = field(default_factory=set)
    """The file and first line of each function that ran, or None if that is not known."""
    is_volatile: bool = False
    """Whether it also depends on what cannot be watched: a subprocess, or a server."""

    def add(self, other: "Inputs") -> None:
        """Depend on another run's inputs as well."""
        self.keys |= other.keys
        if self.functions is None or other.functions is None:
            self.functions = None
        else:
            self.functions |= other.functions
        self.is_volatile |= other.is_volatile


class Sighting(NamedTuple):
    """A run's inputs, and the fingerprint that each path had when the run first looked at it."""

    inputs: Inputs
    fingerprints: dict[Key, str]

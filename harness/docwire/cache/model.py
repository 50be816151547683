"""The inputs on which the result of a run depends, as plain values."""

from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

EVERY_VARIABLE = "*"
"""The name that stands for every environment variable, when code iterates over them all."""


class Kind(Enum):
    """The aspect of a path or a variable on which a run depends."""

    CONTENT = "the content, size or time of a file"
    EXISTENCE = "whether a path is a file, a folder or nothing"
    LISTING = "the names in a folder"
    IMPORTABLE = "the modules and distributions in a folder that imports search"
    SOURCE = "a Python file that was imported, and is not part of an installed package"
    VARIABLE = "an environment variable"


class Key(NamedTuple):
    """One input of a run, such as the content of a particular file."""

    kind: Kind
    name: str


@dataclass
class Inputs:
    """Everything that a run has looked at or executed."""

    keys: set[Key] = field(default_factory=set)
    functions: set[tuple[str, int]] | None = field(default_factory=set)
    """The file and first line of each function that ran, or None if that is not known."""
    is_volatile: bool = False
    """Whether the run also depends on a subprocess or a server, which cannot be watched."""
    is_partial: bool = False
    """Whether the run was killed, so that it may have depended on anything."""

    def add(self, other: "Inputs") -> None:
        """Add another run's inputs to these."""
        self.keys |= other.keys
        if self.functions is None or other.functions is None:
            self.functions = None
        else:
            self.functions |= other.functions
        self.is_volatile |= other.is_volatile
        self.is_partial |= other.is_partial


class ObservedInputs(NamedTuple):
    """A run's inputs, and the fingerprint that each path had when the run first looked at it."""

    inputs: Inputs
    fingerprints: dict[Key, str]

    def add(self, other: "ObservedInputs") -> None:
        """Add what another run has looked at."""
        self.inputs.add(other.inputs)
        for key, seen in other.fingerprints.items():
            self.fingerprints.setdefault(key, seen)

"""The flow graph: the places that a value can reach, and what happens to it in each."""

import ast
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from docwire.analysis.model import Unknown
from docwire.analysis.scopes import Scope


class Layer(Enum):
    """Something between an expression and the value, other than a mapping with a literal key."""

    ITEM = auto()
    """A container that has it at an unknown position."""
    OBJECT = auto()
    """An object that has the value in one of its attributes."""
    UNKNOWN = auto()
    """Something that may be the value, may contain it, or may be unrelated."""


Shape = tuple[str | Layer, ...]
"""The layers around the value, outermost first. A string is a key: `{"a": [x]}` is ("a", ITEM)."""

VALUE: Shape = ()
OBJECT: Shape = (Layer.OBJECT,)
UNKNOWN: Shape = (Layer.UNKNOWN,)


@dataclass(frozen=True, slots=True)
class Parameter:
    """A parameter of a function."""

    function: Scope
    name: str
    shape: Shape = VALUE


@dataclass(frozen=True, slots=True)
class Attribute:
    """An attribute of the instances of a class."""

    owner: Scope
    name: str
    shape: Shape = VALUE


@dataclass(frozen=True, slots=True)
class Read:
    """An expression that takes the value from where it is stored."""

    node: ast.AST
    shape: Shape
    name: str = ""
    """The attribute that it was stored in."""


@dataclass(frozen=True, slots=True)
class Instances:
    """The objects of a class, which hold the value and may be handed to other code."""

    owner: Scope


@dataclass(frozen=True, slots=True)
class Reflection:
    """The code that reads attributes by computed names, from objects of unknown class."""


Place = Parameter | Attribute | Read | Instances | Reflection


class Link(NamedTuple):
    """An edge of the graph."""

    place: Place
    is_direct: bool = False
    """Whether the value always takes this edge while it is being received."""


@dataclass(slots=True)
class Summary:
    """What happens to the value in one place."""

    uses: list[ast.AST] = field(default_factory=list)
    escapes: list[ast.AST] = field(default_factory=list)
    checks: list[ast.stmt] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    returns: list[tuple[ast.AST, Shape]] = field(default_factory=list)
    givers: list[Scope] = field(default_factory=list)
    """The functions that return or display the stored value, whatever else they do."""
    getters: list[Scope] = field(default_factory=list)
    unseen: tuple[Unknown, ...] = ()
    """What may read the value on no line of the package."""

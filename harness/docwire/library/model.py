"""A description of the library, as plain values that can pass between processes."""

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True, slots=True)
class Member:
    """A named parameter of a symbol."""

    name: str
    type: str = ""
    default: str | None = None
    """As source text; None where the member is required."""
    description: str = ""


@dataclass(frozen=True, slots=True)
class Symbol:
    """A catalogued class, decorator or function."""

    path: str
    module: str
    summary: str
    members: tuple[Member, ...]
    is_open: bool
    is_nested: bool
    attributes: frozenset[str]
    """Other names that prose may use, such as a nested enum or an ignored parameter."""
    likely_receiver: str = ""
    """A first parameter whose name says that it receives the decorated object."""
    possible_receiver: str = ""
    """A first parameter that does so if contracts use the symbol as a bare decorator."""


@dataclass(frozen=True, slots=True)
class Removal:
    """An entry of the library's table of removed names."""

    path: str
    use: tuple[str, ...]
    since: str
    note: str
    still_imports: bool


@dataclass(frozen=True, slots=True)
class Inventory:
    """What the library holds."""

    symbols: tuple[Symbol, ...]
    removals: tuple[Removal, ...]
    aliases: dict[str, str]
    """The catalogued path behind each other name that the configuration or a removal uses."""


class Target(NamedTuple):
    """A member, or with an empty `member` the symbol itself."""

    symbol: str
    member: str = ""

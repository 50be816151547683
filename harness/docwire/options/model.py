"""A description of the library, as plain values that can pass between processes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from types import FrameType
from typing import NamedTuple

from docwire.analysis import Span


@dataclass(frozen=True, slots=True)
class Member:
    """An option of a symbol: a named parameter, a declared key or a class keyword."""

    name: str
    type: str = ""
    default: str | None = None
    """The default as source text, or None if the member is required."""
    description: str = ""
    values: tuple[str, ...] = ()
    """The enum members or literals, other than the default, that each need their own proof."""
    inherited_default: str = ""
    """For a key of `**kwargs`, which has no default of its own, that of a base class."""


@dataclass(frozen=True, slots=True)
class Symbol:
    """A catalogued class, decorator or function."""

    path: str
    module: str
    summary: str
    members: tuple[Member, ...]
    is_open: bool
    """Whether the symbol also takes keywords that it does not declare."""
    is_nested: bool
    attributes: frozenset[str]
    """The symbol's other names that the docs may mention, such as a nested enum or a method."""
    likely_receiver: str = ""
    """A first parameter whose name says that it receives the decorated object."""
    possible_receiver: str = ""
    """A first parameter that receives the decorated object if the symbol is a bare decorator."""
    needs_members: bool = False
    """Whether the catalog leaves the symbol out if it has no members."""
    is_method: bool = False
    """Whether the symbol is a function in a class, be it an instance, class or static method."""


@dataclass(frozen=True, slots=True)
class Removal:
    """An entry of the library's table of removed names."""

    path: str
    use: tuple[str, ...]
    since: str
    note: str
    still_imports: bool


class Gap(NamedTuple):
    """A part of the library that could not be catalogued."""

    configured: str
    """The name in the configuration that covers this part."""
    cause: str
    fix: str


@dataclass(frozen=True, slots=True)
class Inventory:
    """The library's symbols and removed names, and the parts that could not be read."""

    symbols: tuple[Symbol, ...]
    removals: tuple[Removal, ...]
    aliases: dict[str, str]
    """Maps each name that the user or a removed name mentions to its path in the catalog."""
    gaps: tuple[Gap, ...]
    sources: dict[str, Path]
    """The folder or file of each of the library's packages. See `package_roots`."""
    framework_options: tuple["FrameworkOption", ...] = ()
    """The flags, variables and keys among the members."""
    passed_over: tuple[str, ...] = ()
    """A sentence on each kind of option that could not be listed."""

    def exemption(self, target: "Target", known: Mapping[str, str]) -> str:
        """Return the reason that the `known` setting gives for a target, or nothing."""
        reasons = {self.aliases.get(name, name): why for name, why in known.items()}
        names = (str(target), str(target.whole), target.symbol)
        return next(filter(None, map(reasons.get, names)), "")

    def with_paths(self, convert: Callable[[str], str]) -> "Inventory":
        """Return the inventory with each text that may hold a file's path converted."""
        gaps = tuple(gap._replace(cause=convert(gap.cause)) for gap in self.gaps)
        sources = {name: Path(convert(str(path))) for name, path in self.sources.items()}
        return replace(self, gaps=gaps, sources=sources)


class Target(NamedTuple):
    """What a verdict is about: a symbol itself, one of its members, or one value of a member."""

    symbol: str
    member: str = ""
    value: str = ""

    def __str__(self) -> str:
        path = f"{self.symbol}.{self.member}" if self.member else self.symbol
        return f"{path}={self.value}" if self.value else path

    @property
    def whole(self) -> "Target":
        """The same target without its value, which is the member as a whole."""
        return Target(self.symbol, self.member)


class FrameworkOption(NamedTuple):
    """A flag, a variable or a key, with what a trial needs to know it by."""

    symbol: str
    member: Member
    framework: str
    module: str
    """The module that declares it."""
    spellings: tuple[str, ...]
    sites: tuple[Span, ...]
    """The lines of the `sites` of its declarations, with paths as `path_in_library` gives."""

    @property
    def target(self) -> Target:
        """The option, as what a verdict is about."""
        return Target(self.symbol, self.member.name)

    @property
    def package(self) -> str:
        """The top-level package that declares it."""
        return self.module.partition(".")[0]

    def is_on_line(self, path: str, line: int) -> bool:
        """Whether a line of a file belongs to one of the sites."""
        return any(x.first <= line <= x.last and path.endswith(f"/{x.path}") for x in self.sites)

    def is_at(self, frame: FrameType) -> bool:
        """Whether a frame is executing one of the sites."""
        return self.is_on_line(frame.f_code.co_filename, frame.f_lineno)

"""The plain values that pass between the command and the workers that rerun contracts."""

from dataclasses import dataclass, field
from enum import Enum, StrEnum
from typing import NamedTuple

CallKey = tuple[int, int]
"""A place in a group's code, and how often the run had been there before."""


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


class Way(Enum):
    """How a target is knocked out."""

    DROP = "drop"
    REPLACE = "replace"
    LEAVE_OFF = "leave off"
    IDLE = "idle"


class Knockout(NamedTuple):
    """One rerun. A control takes the same path with the real value."""

    target: Target
    way: Way
    replacement: int = 0
    is_control: bool = False


class Echo(NamedTuple):
    """Where an object merely stores what a contract passed, and what stood there."""

    path: tuple[str, ...]
    value: bytes | None
    first_value: bytes | None
    """The value after the path's first step. Either is None if it could not be copied."""


@dataclass(slots=True)
class Use:
    """How one group sets a target."""

    contract: str
    ways: set[Way] = field(default_factory=set)
    replacements: int = 0


@dataclass(slots=True)
class Recording:
    """What a group does with the catalogued symbols when nothing is knocked out."""

    uses: dict[Target, Use] = field(default_factory=dict)
    excuses: dict[Target, str] = field(default_factory=dict)
    """Why a target that the group sets can give no evidence."""
    bare_decorators: set[str] = field(default_factory=set)
    plain_calls: set[str] = field(default_factory=set)
    """Symbols whose first parameter was given something other than an object to decorate."""
    raised: set[CallKey] = field(default_factory=set)
    spared: set[CallKey] = field(default_factory=set)
    """Calls that returned a decorator which then raised."""
    refused: set[CallKey] = field(default_factory=set)
    wrappers: set[CallKey] = field(default_factory=set)
    """Calls such as `spec(function)` that gave back a callable."""
    echoes: dict[CallKey, dict[Target, list[Echo]]] = field(default_factory=dict)
    seconds: float = 0


class Result(NamedTuple):
    """How a rerun ended."""

    failed_in: str = ""
    """The id of the contract that failed; empty if all passed."""
    spoiled: str = ""
    """Why the rerun says nothing either way."""


class Verdict(StrEnum):
    """What is known of a target."""

    PROVEN = "proven"
    NO_EFFECT = "no-effect"
    UNVERIFIED = "unverified"


class Evidence(NamedTuple):
    """A verdict, with the id of the contract behind it or the reason why there is none."""

    verdict: Verdict
    contract: str = ""
    reason: str = ""


class Reason(StrEnum):
    """Why there is no evidence. Each reads on after "unverified:"."""

    NOT_SET = "no passing contract sets it"
    NOT_USED = "no passing contract uses it"
    DEFAULT = "contracts only pass its default value"
    RAISED = "it is only set in calls that raise"
    REFUSED = "the library refuses the knock-out, and validation is not an effect"
    NO_REPLACEMENT = "it is required, and its value has no stand-in"
    NETWORK = "the rerun reached for a host beyond loopback"
    UNSTABLE = "the contract that sets it does not pass the same way when it is rerun alone"
    READ_BACK = "the contract reads it back from a value that cannot be copied"
    NOT_REACHED = "the rerun skipped the contract, or never reached the call"

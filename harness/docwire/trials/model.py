"""The plain values that pass between the command and the workers that rerun contracts."""

from dataclasses import dataclass, field
from enum import Enum, StrEnum
from typing import NamedTuple

from docwire.library.model import Target

CallKey = tuple[int, int]
"""A place in a group's code, and how often the run had been there before."""


class Mutation(Enum):
    """How a target is knocked out."""

    DROP = "drop"
    REPLACE = "replace"
    LEAVE_OFF = "leave off"
    IDLE = "idle"


class Knockout(NamedTuple):
    """One rerun. A control takes the same path with the real value."""

    target: Target
    way: Mutation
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
    ways: set[Mutation] = field(default_factory=set)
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
